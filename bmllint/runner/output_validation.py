"""Prevents reports from overwriting inputs, and removes stale reports after a failed run."""

import os
import stat
from collections.abc import Iterable, Sequence
from typing import Literal

from bmllint.core.errors import UsageError
from bmllint.core.filesystem import is_same_file, is_stream, reject_input_overwrite
from bmllint.workspace.registry import detect_file_type
from bmllint.workspace.xml import contains_model

_STDOUT_FD = 1


def exclude_empty_reports(models: list[str], outputs: Sequence[str]) -> list[str]:
    """Drop empty output files from `models`: the shell creates one for "> junit.xml" before the run."""
    output_stats = filter(None, [*map(_try_stat, outputs), _try_stat(_STDOUT_FD)])
    empty = [
        output_stat for output_stat in output_stats if stat.S_ISREG(output_stat.st_mode) and not output_stat.st_size
    ]
    return [
        path
        for path in models
        if not (
            empty
            and (model_stat := _try_stat(path))
            and any(os.path.samestat(model_stat, output_stat) for output_stat in empty)
        )
    ]


def _try_stat(file: str | int) -> os.stat_result | None:
    try:
        return os.stat(file)
    except OSError:
        return None


def validate_output_paths(outputs: Sequence[str], inputs: Iterable[str]) -> None:
    outputs = [output for output in outputs if not is_stream(output)]
    inputs = list(inputs) if any(map(os.path.isfile, outputs)) else []
    for index, output in enumerate(outputs):
        reject_input_overwrite(output, inputs)
        if any(is_same_file(output, other) for other in outputs[:index]):
            raise UsageError(f"two reports would be written to {output}")
        reject_protected_output(output, "report")


def reject_protected_output(output: str, content: Literal["report", "vectors"]) -> None:
    """Raise UsageError if `output` is, or links to, a model, ONNX, PLC source or configuration file.

    A vectors file is protected too, unless the `content` to write is vectors.
    """
    if is_stream(output) or not os.path.isfile(output):
        return
    file_types = filter(None, map(detect_file_type, (output, os.path.realpath(output))))
    descriptions = [each.display_name for each in file_types if each.name != content and each.is_protected(output)]
    if descriptions or contains_model(output):
        raise UsageError(f"{output} is {next(iter(descriptions), 'a model')}; choose another file for the {content}")
