"""Gives each check its suppressions, and afterwards finds those that were not needed."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING

from bmllint.core.errors import UsageError
from bmllint.core.filesystem import STDIN, decode_text, get_canonical_path
from bmllint.core.read_log import get_active_read_log
from bmllint.diagnostics.finding import TextLocation
from bmllint.linter.registry import load_registry
from bmllint.linter.suppression_scope import FileIgnore, SuppressionScope
from bmllint.results.check_result import FileResult
from bmllint.results.coverage import Coverage
from bmllint.results.suppression import ObsoleteEntry, SuppressionKind, WrittenBaseline
from bmllint.runner.worker import CheckTask
from bmllint.workspace.file_type import FileSubject
from bmllint.workspace.workspace import Workspace

if TYPE_CHECKING:
    from bmllint.runner.baselines import Baseline
    from bmllint.runner.rule_coverage import RuleCoverage


class RunSuppressions:
    """Call `attach_scope` for each check, then `set_results`, and then the other methods."""

    def __init__(self, workspace: Workspace, plugins: tuple[str, ...], tasks: Sequence[CheckTask]) -> None:
        self._workspace = workspace
        self._plugins = plugins
        self._tasks = tasks
        self._baselines: dict[str, Baseline] = {}  # by real path
        self._results: Sequence[FileResult] = ()
        self._problems: Sequence[FileSubject | Coverage] = ()
        if path := workspace.settings.write_baseline:
            if any(task.path == STDIN or task.content is not None for task in tasks):
                raise UsageError("a baseline identifies a model by its path; save the model to a file first")
            self._load_baseline(path)

    def attach_scope(self, task: CheckTask) -> CheckTask:
        scope = SuppressionScope(self._file_ignores)
        if path := self._workspace.settings.write_baseline or task.settings.baseline:
            scope = self._workspace.compute_once(self._load_baseline, path).extend_scope(scope, task.path)
        return task._replace(suppressions=scope)

    def set_results(self, results: Sequence[FileResult], problems: Sequence[FileSubject | Coverage]) -> None:
        self._results, self._problems = results, problems

    def iter_comment_problems(self, other_results: Sequence[FileResult]) -> Iterator[FileSubject]:
        """Yield a subject for each suppression comment that is invalid or unused."""
        if not (sources := dict(self._iter_marked_sources())):
            return
        from bmllint.linter.events import InvalidSuppression, UnusedSuppression
        from bmllint.linter.suppression_comments import parse_suppression_comments

        rules = {
            key.lower(): rule for rule in load_registry(self._plugins).list_rules() for key in (rule.code, rule.name)
        }
        used = {
            (each.origin, each.finding.line, each.finding.rule)
            for file in (*self._results, *other_results)
            for each in file.suppressed
            if each.kind is SuppressionKind.COMMENT
        }
        for path, text in sources.items():
            for comment in parse_suppression_comments(text):
                location, rule = TextLocation(path, text, comment.span), rules.get(comment.rule.lower())
                if not (rule and comment.reason):
                    known_names = () if rule else [key for each in rules.values() for key in (each.code, each.name)]
                    yield FileSubject(path, InvalidSuppression(comment.rule, bool(rule), known_names, location))
                elif (
                    (path, comment.line, rule.code) not in used
                    and rule.subject not in (InvalidSuppression, UnusedSuppression)
                    and self._coverage.covers_line(path, comment.line, rule.code)
                ):
                    yield FileSubject(path, UnusedSuppression(rule.code, location))

    def find_obsolete_entries(self, files: Sequence[FileResult]) -> list[ObsoleteEntry]:
        return [
            entry
            for baseline in self._baselines.values()
            for entry in baseline.find_obsolete_entries(files, self._coverage.covers_entry)
            if self._uses_baseline(entry, baseline)
        ]

    def write_baseline(self, files: Sequence[FileResult]) -> WrittenBaseline:
        [baseline] = self._baselines.values()
        return baseline.write_entries(files, self.find_obsolete_entries(files))

    def _uses_baseline(self, obsolete: ObsoleteEntry, baseline: Baseline) -> bool:
        """Return False if the entry's file was checked against another baseline."""
        from bmllint.results.baseline import from_entry_path

        checked_path = from_entry_path(obsolete.entry.checked_file, baseline.path)
        if baseline.is_writing or not os.path.exists(checked_path):
            return True
        path = self._workspace.get_settings(checked_path).baseline
        return bool(path) and self._baselines.get(get_canonical_path(str(path))) is baseline

    def _load_baseline(self, path: str) -> Baseline:
        from bmllint.runner.baselines import Baseline

        if (key := get_canonical_path(path)) not in self._baselines:
            self._baselines[key] = Baseline(path, bool(self._workspace.settings.write_baseline))
        return self._baselines[key]

    @cached_property
    def _coverage(self) -> RuleCoverage:
        from bmllint.runner.rule_coverage import RuleCoverage

        return RuleCoverage(self._tasks, self._results, self._problems, self._workspace, self._plugins)

    @cached_property
    def _plc_sources(self) -> dict[str, bool]:
        """The files of the models' PLC projects. The value is False if no project of the file loads one of them."""
        callers = [callers for task in self._tasks if (callers := task.inputs.callers)]
        sources: dict[str, bool] = {}
        for is_linked in (False, True):
            for files in {id(each.files): each.files for each in callers if bool(each.links) is is_linked}.values():
                sources |= dict.fromkeys(files, is_linked)
        return sources

    @cached_property
    def _file_ignores(self) -> list[FileIgnore]:
        resolver = self._workspace.configurations
        for path in {os.path.dirname(path): path for path in self._plc_sources}.values():
            self._workspace.is_excluded(path)  # side effect: loads the configuration files down to `path`

        @cache
        def match_codes(selectors: tuple[str, ...]) -> frozenset[str]:
            codes: set[str] = set()
            for selector in selectors:
                with suppress(UsageError):  # a run that the configuration file applies to reports it
                    codes.update(rule.code for rule in load_registry(self._plugins).match_selector(selector))
            return frozenset(codes)

        return [
            FileIgnore(
                each.path, None if each is resolver.working_config else each.directory, files, match_codes(names)
            )
            for each in resolver.list_loaded()
            for files, names in each.per_file_ignores
        ]

    def _iter_marked_sources(self) -> Iterator[tuple[str, str]]:
        """Yield the path and text of each PLC file of the run that may have a suppression comment."""
        marked = {path for task in self._tasks if task.inputs.callers for path in task.inputs.callers.marked_files}
        if not marked:
            return
        from bmllint.plc.syntax.plcproj import read_source

        contents = log.contents if (log := get_active_read_log()) else {}
        for path, is_linked in self._plc_sources.items():
            if path in marked and (is_linked or self._coverage.is_in_checked_directory(path)):
                with suppress(OSError):  # the check of the project reports it
                    data = contents.get(os.path.abspath(path)) or read_source(path)
                    yield path, decode_text(data)
