"""One call of `bmllint.check`, which can be repeated with more detail for the HTML report."""

import os
from collections.abc import Iterable, Mapping
from contextlib import chdir
from typing import Any, NamedTuple

from bmllint.api.call_setup import ConfigArgument, start_call
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import STDIN, InMemoryFile
from bmllint.core.formatting import format_list, quote_text
from bmllint.results.check_result import DetailLevel, RunResult
from bmllint.runner.scheduler import run_checks
from bmllint.runner.worker import CheckRunner, CheckTask
from bmllint.workspace.discovery import Discovery
from bmllint.workspace.registry import resolve_model_inputs

type FileStates = dict[str, tuple[int, int] | None]  # size and modification time by path; None for a missing file


class CheckCall(NamedTuple):
    source: str | InMemoryFile
    config: ConfigArgument
    fields: Mapping[str, Any]
    plugins: tuple[str, ...]
    working_directory: str

    def run_checks(self, detail: DetailLevel) -> tuple[RunResult, FileStates]:
        """Return the result, and the state of each model and evidence file before the check."""
        source = self.source
        workspace = start_call([source], self.config, self.fields)
        if isinstance(source, InMemoryFile):
            discovery = Discovery([STDIN], workspace)
            tasks = [CheckTask(source.name, workspace.settings, source.content)]
        else:
            discovery = Discovery([source], workspace)
            models = self._select_models(discovery.models)
            tasks = [CheckTask.from_inputs(resolve_model_inputs(model, workspace)) for model in models]
        file_states = {path: _get_file_state(path) for task in tasks for path in task.inputs.list_files()}
        return run_checks(CheckRunner(self.plugins, detail=detail), tasks, discovery), file_states

    def repeat_with_plots(self, earlier: RunResult, earlier_states: FileStates) -> RunResult:
        """Return `earlier` with records and plots. Raise UsageError if its inputs have changed."""
        fields = dict(self.fields)
        if baseline := fields.pop("write_baseline", None):
            fields["baseline"] = baseline
        with chdir(self.working_directory):
            changed = [path for path, state in earlier_states.items() if _get_file_state(path) != state]
            if not changed:
                result, _ = self._replace(fields=fields).run_checks(DetailLevel.PLOTS)
                if [file.findings for file in result.files] == [file.findings for file in earlier.files]:
                    return result
        raise UsageError(f"{format_list(changed) or 'an input'} changed after the check; call bmllint.check again")

    def _select_models(self, models: Iterable[str]) -> Iterable[str]:
        if (patterns := self.fields.get("files")) is None:
            return models
        if not (selected := list(filter(patterns.match, models))):
            raise UsageError(
                f"files: no model in {self.source} matches {format_list(map(quote_text, patterns.source_texts))}"
            )
        return selected


def _get_file_state(path: str) -> tuple[int, int] | None:
    try:
        stat = os.stat(path)
    except OSError:
        return None
    return stat.st_size, stat.st_mtime_ns
