"""bmllint.check and bmllint.diff. This module does not import numpy, so parsing can overlap with that import."""

import os
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from bmllint.api.call_setup import ConfigArgument, PathLike, start_call
from bmllint.api.check_call import CheckCall
from bmllint.api.keywords import parse_keywords
from bmllint.api.model_source import ModelSource, resolve_model_source
from bmllint.config.validators import parse_file_path
from bmllint.core.errors import UsageError
from bmllint.reports.notebook import Findings
from bmllint.results.check_result import DetailLevel

if TYPE_CHECKING:
    from bmllint.model_diff.result import Difference


def check(
    path: ModelSource, *, config: ConfigArgument = None, plugins: PathLike | Iterable[PathLike] = (), **options: Any
) -> Findings:
    """Return the findings for a file, a directory, the bytes of a model, or an onnx.ModelProto.

    Keywords are the command's options and the keys of a [[models]] table, with underscores.
    For a path, configuration is read as by the command; `config` names the only file to read, and False reads none.
    Raises UsageError where the command would exit with 2 for a wrong path or option.
    """
    if report_options := {"format", "output", "report"} & options.keys():
        raise UsageError(f"{min(report_options)} is an option of the command; bmllint.check returns the findings")
    source = resolve_model_source(path)
    plugin_paths = tuple(map(parse_file_path, [plugins] if isinstance(plugins, str | os.PathLike) else plugins))
    # No worker processes unless the caller passes `jobs`.
    call = CheckCall(source, config, parse_keywords({"jobs": 1} | options), plugin_paths, os.getcwd())
    result, file_states = call.run_checks(DetailLevel.FINDINGS)
    for finding in (findings := Findings(result, partial(call.repeat_with_plots, result, file_states))):
        if finding.name == "cannot-check":
            raise UsageError(finding.message)
    return findings


def diff(
    old: ModelSource,
    new: ModelSource,
    *,
    config: ConfigArgument = None,
    max_change: Any = None,
    allow_unproved: bool | None = None,
    **options: Any,
) -> "Difference":  # noqa: UP037 - inspect.signature would evaluate it
    """Return the semantic differences between two models. Keywords are as for `check`."""
    from bmllint.model_diff.changeset import compare_files  # loads numpy
    from bmllint.model_diff.gate_settings import parse_gate_options
    from bmllint.reports.diff.notebook import NotebookDifference

    old_source, new_source = resolve_model_source(old, "old"), resolve_model_source(new, "new")
    fields = parse_keywords(options) | parse_gate_options(max_change, allow_unproved, as_keywords=True)
    workspace = start_call([old_source, new_source], config, fields)
    return NotebookDifference(*compare_files(old_source, new_source, workspace))
