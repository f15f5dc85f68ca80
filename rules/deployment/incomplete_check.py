"""Reports incomplete checks. These rules cannot be ignored, so a run that checked nothing never passes."""

from bmllint import Finding, rule
from bmllint.plugin import CannotCheck, Crash, MissingEvidence, NotEvaluated, format_list

from ..common import ERROR, Findings

_EVIDENCE = {
    "vectors": ("vectors are", "save inputs and outputs from training as NAME.vectors.csv, beside the model"),
    "onnx": ("an ONNX source is", "put NAME.onnx beside the model, or name the file with onnx"),
    "output-range": ("an output range is", "give input-range and output-range"),
    "plc": ("a call in the PLC program is", "if the path cannot be read from the source, link it with plc-instances"),
    "recording": (
        "a recording is",
        "record the inputs and outputs on the PLC, and name the file in [[models.recordings]] or with --recording",
    ),
}


@rule("RUN001", "cannot-check", ERROR)
def check_cannot_check(reason: CannotCheck) -> Findings:
    """Every file and option that a check needs must be usable. The exit code is 2.

    Why: A check that could not run says nothing about the model.
    Example: bmllint check axis.xml --vectors missing.csv
    Cure: Correct the path or option that the message names.
    """
    yield Finding(reason.message, reason.location)


@rule("RUN002", "crashed", ERROR)
def check_crashed(crash: Crash) -> Findings:
    """A rule, or bmllint itself, failed. The other rules still run, and the exit code is 2.

    Why: The checks of that rule did not run.
    Example: A plugin's rule divides by zero.
    Cure: Fix the plugin or report the bug. Until then, --ignore the rule that crashes.
    """
    yield Finding(f"{crash.component} crashed: {crash.error}", help="this is a fault of the check, not of the model")


@rule("RUN003", "not-evaluated", ERROR)
def check_not_evaluated(event: NotEvaluated) -> Findings:
    """A model that cannot be evaluated fails, even when the finding that says why is hidden.

    Why: Ignoring a rule must not let a broken model through to the machine.
    Example: bmllint check --ignore TYP007 model-with-nan-weights.xml
    Cure: Run without --select and --ignore to see the cause.
    """
    yield Finding(f"the model was not evaluated: {event.reason}", event.location)


@rule("RUN004", "missing-evidence", ERROR)
def check_missing_evidence(missing: MissingEvidence) -> Findings:
    """Each kind of evidence that `require` lists must exist, for every engine.

    Why: Your team has decided that a model without it does not go to the machine.
    Example: require = ["vectors"] for a model without a vectors file
    Cure: Add the evidence that the message names.
    """
    subject, help_text = _EVIDENCE[missing.kind]
    verb = "have" if len(missing.engines) > 1 else "has"
    message = f"{subject} required, but {format_list(missing.engines) or 'this model'} {verb} none"
    if missing.disabled_rule:
        message, help_text = (
            f"{subject} required, but {missing.disabled_rule} is switched off",
            "do not ignore that rule",
        )
    elif missing.snapshot:
        message = f"{subject} required, but {missing.snapshot} is a snapshot that bmllint eval wrote"
        help_text = "save the outputs of the trained model, as bmllint.write_vectors does"
    yield Finding(message, help=help_text)
