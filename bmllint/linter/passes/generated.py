"""Checks that the code generated for a model is up to date."""

import os
import re
import shlex
from collections.abc import Sequence

from bmllint.core.errors import UsageError
from bmllint.linter.checker import Checker, UsedEvidence
from bmllint.linter.fingerprints import compute_fingerprints
from bmllint.plc.generated_header import Aspect, GeneratedFile
from bmllint.workspace.generated_problems import EditedCode, StaleCode
from bmllint.workspace.model_inputs import GeneratedCode
from bmllint.workspace.problems import CannotCheck


def check_generated_code(checker: Checker, code: GeneratedCode) -> None:
    checker.evidence += [UsedEvidence("plc", file.path, ()) for file in code.files]
    if checker.is_broken or not checker.engines:  # the cause has its own finding
        return
    current = _compute_current_fingerprints(checker, code)
    blocks: dict[tuple[str, str], list[GeneratedFile]] = {}
    for file in code.files:
        blocks.setdefault((os.path.dirname(file.path), file.name), []).append(file)
    for (_, name), files in blocks.items():
        stale_fields = [
            (file, aspect)
            for file in files
            for aspect, fingerprint in file.fingerprints.items()
            if current.get(aspect, fingerprint) != fingerprint
        ]
        edited = [file for file in files if file.is_edited]
        if stale_fields:
            aspects = list(dict.fromkeys(aspect.value for _, aspect in stale_fields))
            locations = {file.path: file.locate_field(aspect) for file, aspect in reversed(stale_fields)}
            command = _format_command(checker.context.path, files, code.config)
            checker.run_rules(StaleCode(name, aspects, list(locations.values())[::-1], command, bool(edited)))
        checker.run_rules_on_each(EditedCode(file.locate_field("checksum")) for file in edited)


def _compute_current_fingerprints(checker: Checker, code: GeneratedCode) -> dict[Aspect, str]:
    """Omit an aspect that cannot be read. Its own pass reports the cause, unless an option has replaced it."""
    context = checker.context
    current: dict[Aspect, str] = {}
    for aspect in dict.fromkeys(aspect for file in code.files for aspect in file.fingerprints):
        try:
            current |= compute_fingerprints(context, code.settings, [aspect])
        except UsageError as error:
            if (context.settings.vectors, context.settings.input_range) != (
                code.settings.vectors,
                code.settings.input_range,
            ):
                checker.report_incomplete(CannotCheck(f"cannot check the generated code: {error}"))
    return current


def _format_command(model: str, files: Sequence[GeneratedFile], config: str | None) -> str:
    """Double quotes work in cmd, PowerShell and POSIX shells. Only single quotes prevent the expansion of $."""
    directory = os.path.dirname(files[0].path) or os.curdir
    arguments = [model, "--output-directory", directory, "--name", files[0].name]
    arguments += ["--tests"] * any(Aspect.VECTORS in file.fingerprints for file in files)
    arguments += ["--config", config] if config else []
    return " ".join(["bmllint generate", *map(_quote_argument, arguments)])


def _quote_argument(argument: str) -> str:
    if re.fullmatch(r"[\w./:-]+", argument.replace(os.sep, "/")):
        return argument
    if re.search(r'[$`"!]', argument):
        return shlex.quote(argument)
    return f'"{argument}"'
