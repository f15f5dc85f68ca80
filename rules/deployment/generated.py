"""Rules on the Structured Text that `bmllint generate` wrote."""

import os

from bmllint import Finding, rule
from bmllint.plugin import format_list, quote_text
from bmllint.plugin.codegen import EditedCode, OrphanedCode, StaleCode

from ..common import ERROR, INFERRED, INFO, Findings


@rule("GEN001", "stale-generated-code", ERROR, evidence=INFERRED)
def check_stale_code(stale: StaleCode) -> Findings:
    """Generated code must have the model's current signals, input range, engines and vectors.

    Why: An old block passes signals in the wrong order, enforces another input range than the proofs assume, or
    addresses another engine. An old suite tests another model. New weights alone do not affect the block.
    Example: inputs = ["load", "speed"], after FB_Force was generated for ["speed", "load"]
    Cure: Run the command that the finding gives.
    """
    first, *others = stale.locations
    aspects = format_list(aspect.replace("-", " ") for aspect in stale.aspects)
    message = f"{os.path.basename(first.path)} is out of date: the model's {aspects} changed after it was generated"
    prefix = "save your edits, then add --force to this command" if stale.is_edited else "run"
    related = [(location, "also out of date") for location in others]
    yield Finding(message, first, related, f"{prefix}: {stale.command}")


@rule("GEN002", "orphaned-generated-code", ERROR, evidence=INFERRED)
def check_orphaned_code(orphan: OrphanedCode) -> Findings:
    """The model of generated code must exist.

    Why: Without the model, nothing shows that the code is up to date.
    Example: FB_Force.TcPOU, after force.xml was renamed to press.xml
    Cure: Generate the code again from the model's new path, or delete it. If the model is kept in another
    repository, exclude the generated files.
    """
    message = f"FB_{orphan.name} was generated for {quote_text(orphan.model_path, 120)}, which does not exist"
    help_text = f"run bmllint generate with the model's new path and --name {orphan.name}, or delete the files"
    yield Finding(message, orphan.location, help=help_text)


@rule("GEN003", "edited-generated-code", INFO, evidence=INFERRED)
def check_edited_code(edited: EditedCode) -> Findings:
    """Generated code should not be edited.

    Why: An edited block may no longer enforce the input range, and generate does not replace it without --force.
    Example: a limit that was changed in FB_Force.TcPOU instead of bmllint.toml
    Cure: Move the change to the configuration or to the calling code, and run generate with --force.
    """
    name = os.path.basename(edited.location.path)
    yield Finding(f"{name} was edited after it was generated, so its comment may no longer hold", edited.location)
