"""Decides whether a rule ran in full. Only then does the absence of a finding make a suppression unnecessary."""

import os
from collections.abc import Sequence
from functools import cached_property

from bmllint.config.patterns import normalize_path
from bmllint.core.directory_cache import list_ancestors
from bmllint.core.filesystem import get_canonical_path, make_absolute_path
from bmllint.linter.passes.registry import EVIDENCE_KINDS
from bmllint.linter.registry import get_rule_set
from bmllint.plc.call_sites import UnreadableSource
from bmllint.plc.coverage import PlcReason
from bmllint.results.baseline import BaselineEntry
from bmllint.results.check_result import FileResult
from bmllint.results.coverage import CheckKind, Coverage, NumbersReason, RulesReason
from bmllint.runner.worker import CheckTask
from bmllint.workspace.file_type import FileSubject
from bmllint.workspace.registry import PLC_FILE_TYPE
from bmllint.workspace.workspace import MODEL_SUFFIXES, Workspace

# With these reasons, the enabled rules still ran on every call that they concern.
_HARMLESS_REASONS = (PlcReason.CALL_FOR_OTHER_MODEL, PlcReason.NO_PREDICTION, RulesReason.CHECK_DISABLED)


class RuleCoverage:
    """`results` has the result of each of `tasks`; `problems` are those of the other files of the run."""

    def __init__(
        self,
        tasks: Sequence[CheckTask],
        results: Sequence[FileResult],
        problems: Sequence[FileSubject | Coverage],
        workspace: Workspace,
        plugins: tuple[str, ...],
    ) -> None:
        self._workspace = workspace
        self._plugins = plugins
        self._checks = {get_canonical_path(task.path): (task, result) for task, result in zip(tasks, results)}
        self._run_records = [each for each in problems if isinstance(each, Coverage)]
        records = [*(record for result in results for record in result.coverage), *problems]
        self._plc_records = [each for each in records if isinstance(each, Coverage) and each.check is CheckKind.PLC]
        self._unreadable_sources = {
            each.path
            for each in problems
            if isinstance(each, FileSubject) and isinstance(each.subject, UnreadableSource)
        } | {record.subject for record in self._plc_records if record.reason is PlcReason.UNREADABLE_FILE}

    def covers_entry(self, entry: BaselineEntry, path: str, checked_path: str) -> bool:
        """Return True if the run would have reported the finding of `entry`, had it still existed."""
        check = self._checks.get(get_canonical_path(checked_path))
        if not (check or os.path.lexists(checked_path)):
            return self.is_in_checked_directory(checked_path)
        is_in_source = PLC_FILE_TYPE.matches_path(path)
        unchecked = self._workspace.compute_once(self._find_unchecked_instances, path) if is_in_source else ()
        if any(entry.anchor.lower().startswith((f"{name}.", f"{name}@")) for name in unchecked):
            return False
        if check:
            task, result = check
            if is_in_source:
                return self._covers_model(task, result, entry.rule) and self._covers_callers(task, entry.file)
            return self._covers_model(task, result, entry.rule) and _has_evidence(task, entry.rule)
        if PLC_FILE_TYPE.matches_path(checked_path):
            is_read = (
                self.is_in_checked_directory(checked_path) and self._workspace.get_settings(checked_path).plc is None
            )
            return (is_read or bool(self._list_loaded_models(checked_path))) and self._covers_source(
                checked_path, entry.rule
            )
        return (
            not checked_path.lower().endswith(MODEL_SUFFIXES)
            and self.is_in_checked_directory(checked_path)
            and self._is_enabled(checked_path, entry.rule)
        )

    def covers_line(self, source: str, line: int, code: str) -> bool:
        """Return True if the rule `code` ran in full on the call that precedes `line` of the PLC file `source`."""
        calls = self._instances_by_call_line.get(source, {})
        nearest = max((call_line for call_line in calls if call_line <= line), default=None)
        instances = set().union(*calls.values()) if nearest is None else calls[nearest]
        unchecked = self._workspace.compute_once(self._find_unchecked_instances, source)
        return instances.isdisjoint(unchecked) and self._workspace.compute_once(self._covers_source, source, code)

    def is_in_checked_directory(self, path: str) -> bool:
        ancestors = list_ancestors(get_canonical_path(path))
        return not self._checked_directories.isdisjoint(map(normalize_path, ancestors)) and not (
            self._workspace.is_excluded(path)
        )

    def _covers_source(self, source: str, code: str) -> bool:
        """Return True if the rule `code` ran on every model that the projects of `source` load."""
        checks = [self._checks.get(get_canonical_path(model)) for model in self._list_loaded_models(source)]
        return (
            self._is_enabled(source, code)
            and source not in self._unreadable_sources
            and all(check and self._covers_model(*check, code) and self._covers_callers(check[0]) for check in checks)
        )

    def _find_unchecked_instances(self, source: str) -> set[str]:
        """Return the instances with an unchecked part in the projects of `source`. Other projects may reuse a name."""
        checks = filter(None, (self._checks.get(get_canonical_path(each)) for each in self._list_loaded_models(source)))
        ancestors = list_ancestors(make_absolute_path(source))
        records = [record for _, result in checks for record in result.coverage]
        records += (
            record
            for record in self._run_records
            if os.path.dirname(make_absolute_path(record.parameters.get("project", ""))) in ancestors
            or (record.call and record.call.path == source)
        )
        return {
            (record.call.instance if record.call else record.subject).lower()
            for record in records
            if record.check is CheckKind.PLC and not record.is_checked and record.reason not in _HARMLESS_REASONS
        }

    def _list_loaded_models(self, source: str) -> list[str]:
        return list(self._workspace.compute_once(PLC_FILE_TYPE.find_dependent_models, source, self._workspace))

    def _covers_model(self, task: CheckTask, result: FileResult, code: str) -> bool:
        return (
            code in get_rule_set(task.settings, self._plugins).severities
            and bool(result.engine_count)
            and not result.incomplete
            and not any(record.reason is NumbersReason.INVALID_ENGINES for record in result.coverage)
        )

    def _covers_callers(self, task: CheckTask, source: str = "") -> bool:
        """Return True if the model's PLC projects were read in full. With `plc` patterns, they must have `source`."""
        files = task.inputs.plc_files
        name = os.path.basename(source).lower()
        is_selected = task.settings.plc is None or any(path.lower().endswith(name) for path in files)
        return is_selected and self._unreadable_sources.isdisjoint(files)

    def _is_enabled(self, path: str, code: str) -> bool:
        return code in get_rule_set(self._workspace.get_settings(path), self._plugins).severities

    @cached_property
    def _checked_directories(self) -> set[str]:
        return {normalize_path(get_canonical_path(directory)) for directory in self._workspace.checked_directories}

    @cached_property
    def _instances_by_call_line(self) -> dict[str, dict[int, set[str]]]:
        index: dict[str, dict[int, set[str]]] = {}
        for call in filter(None, (record.call for record in self._plc_records)):
            index.setdefault(call.path, {}).setdefault(call.location.line, set()).add(call.instance.lower())
        return index


def _has_evidence(task: CheckTask, code: str) -> bool:
    """Return False if the rule `code` needs evidence or a setting that this run did not have."""
    if code == "RUN004":
        return bool(task.settings.require)
    if code.startswith("REC"):
        return bool(task.settings.recordings)
    kinds = [kind for kind in EVIDENCE_KINDS if code.startswith(kind.rule_prefixes)]
    return all(kind.is_available(task.inputs) for kind in kinds)
