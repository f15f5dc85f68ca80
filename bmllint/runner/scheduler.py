"""Schedules the checks of many models and merges their results."""

import gc
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from threading import Thread
from typing import TYPE_CHECKING

from bmllint.config.loader import Configuration
from bmllint.config.validators import make_choice_parser, parse_with_label
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import STDIN
from bmllint.core.progress import track_progress
from bmllint.core.read_log import get_active_read_log
from bmllint.diagnostics.finding import ReportedFinding, Severity
from bmllint.families.registry import FAMILY_KEYS
from bmllint.linter.registry import get_rule_set, load_registry
from bmllint.results.check_result import ExcludedFile, FileResult, RunResult
from bmllint.results.coverage import CheckKind, Coverage, CoverageStatus, FileReason
from bmllint.runner.disabled_checks import find_disabled_checks
from bmllint.runner.process_pool import choose_worker_count, flat_map_in_processes
from bmllint.runner.suppressions import RunSuppressions
from bmllint.runner.worker import CheckInterrupted, CheckRunner, CheckTask
from bmllint.workspace.configuration import list_covered_configurations
from bmllint.workspace.discovery import Discovery
from bmllint.workspace.file_type import FileSubject

if TYPE_CHECKING:
    from bmllint.xml.document import Document

_OVERLAP_BYTES = 1_000_000  # minimum file size for parsing concurrently with the imports
_BATCH_BYTES, _BATCH_FILES = 500_000, 100
_INTERRUPTED = Coverage(CheckKind.FILE, CoverageStatus.NOT_CHECKED, FileReason.INTERRUPTED)


class NoModelError(UsageError):
    """The run found no model. `coverage` lists what it skipped."""

    def __init__(self, message: str, coverage: Sequence[Coverage] = ()) -> None:
        super().__init__(message)
        self.coverage = coverage


def run_checks(runner: CheckRunner, tasks: Sequence[CheckTask], discovery: Discovery) -> RunResult:
    settings = discovery.workspace.settings
    problems = list(discovery.check_other_files())
    suppressions = RunSuppressions(discovery.workspace, runner.plugins, tasks)
    tasks = list(map(suppressions.attach_scope, tasks))
    files: list[FileResult] = []
    interrupted = False
    try:
        for result in track_progress(_iter_results(runner, tasks, discovery), len(tasks)) if tasks else ():
            files.append(result)
    except KeyboardInterrupt as interrupt:
        interrupted = True
        files += [interrupt.result] if isinstance(interrupt, CheckInterrupted) else []
        files += [FileResult(t.path, coverage=[_INTERRUPTED], incomplete=True) for t in tasks[len(files) :]]
    suppressions.set_results(files, problems)
    other_files = _check_other_files(runner, problems, discovery, suppressions)
    if comment_problems := list(suppressions.iter_comment_problems(other_files)):
        other_files = _check_other_files(runner, [*problems, *comment_problems], discovery, suppressions)
    files = _group_findings_by_file(_hash_shared_files(files), other_files)
    records = [*problems, *find_disabled_checks(tasks, discovery, runner.plugins)]
    coverage = [record for record in records if isinstance(record, Coverage)]
    if not (tasks or settings.skip_non_models or any(file.count_findings(Severity.ERROR) for file in files)):
        others = [f"{discovery.skipped:,} other XML files were skipped"] * bool(discovery.skipped)
        others += [finding.message for file in files for finding in file.findings][:3]
        raise NoModelError("\n".join(["no model found; a gate does not pass by checking nothing", *others]), coverage)
    codes = {finding.rule for file in files for finding in file.findings}
    codes |= {each.finding.rule for file in files for each in file.suppressed}
    rule_docs = {code: load_registry(runner.plugins).describe_rule(code) for code in sorted(codes)}
    skipped = discovery.list_skipped_files()
    run_result = RunResult(
        files,
        discovery.skipped,
        settings.fail_on,
        rule_docs,
        coverage,
        [ExcludedFile(file.path, file.configuration) for file in skipped if file.configuration],
        [file.path for file in skipped if not file.configuration],
    )
    if interrupted:
        raise CheckInterrupted(run_result)
    if settings.write_baseline:
        return run_result._replace(written_baseline=suppressions.write_baseline(files))
    return run_result._replace(obsolete_entries=suppressions.find_obsolete_entries(files))


def _hash_shared_files(files: list[FileResult]) -> list[FileResult]:
    if not any(file.record for file in files):
        return files
    from bmllint.linter.evidence_files import RunHasher

    hasher = RunHasher(get_active_read_log())
    return [file._replace(record=hasher.complete_record(file.record)) if file.record else file for file in files]


def _iter_results(runner: CheckRunner, tasks: Sequence[CheckTask], discovery: Discovery) -> Iterator[FileResult]:
    sizes = [_get_file_size(task.path) for task in tasks]
    workers = (
        1
        if any(task.path == STDIN for task in tasks)
        else choose_worker_count(sizes, discovery.workspace.settings.jobs)
    )
    first = _read_while_importing(tasks[0]) if workers <= 1 and sizes[0] >= _OVERLAP_BYTES else None
    _import_stages()
    for configuration in list_covered_configurations(discovery.models, discovery.workspace):
        parse_with_label(
            configuration.path, lambda each: _validate_configured_names(each, runner.plugins), configuration
        )
    get_rule_set(discovery.workspace.settings, runner.plugins)
    if first:
        yield runner.check_model(tasks[0], first)
        first, tasks, sizes = None, tasks[1:], sizes[1:]
    # A fix may modify a file that the same batch has read through another path.
    batches = [[task] for task in tasks] if runner.fix else list(_iter_batches(tasks, sizes, workers))
    yield from flat_map_in_processes(runner.check_batch, batches, workers)


def _iter_batches(tasks: Sequence[CheckTask], sizes: Sequence[int], workers: int) -> Iterator[list[CheckTask]]:
    """Group small files. Batches shrink towards the end, so that all workers finish at about the same time."""
    batch: list[CheckTask] = []
    remaining_bytes = _BATCH_BYTES
    for index, (task, size) in enumerate(zip(tasks, sizes)):
        if batch and (size > remaining_bytes or len(batch) * 2 * workers >= len(tasks) - index):
            yield batch
            batch, remaining_bytes = [], _BATCH_BYTES
        batch.append(task)
        remaining_bytes -= max(size, _BATCH_BYTES // _BATCH_FILES)
    if batch:
        yield batch


def _get_file_size(path: str) -> int:
    try:
        return os.path.getsize(path)
    except OSError:
        return 0


def _import_stages() -> None:
    """Import with the garbage collector disabled, which saves 5% of the first check from Python."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        import_module("bmllint.linter.pipeline")
        load_registry(())
    finally:
        if was_enabled:
            gc.enable()


def _read_while_importing(task: CheckTask) -> Document | None:
    """Parse while another thread imports numpy and the rules; lxml releases the GIL."""
    import_module("bmllint.workspace.document_loader")  # first, so that numpy does not delay parsing

    def import_quietly() -> None:
        with suppress(Exception):  # raised again in the main thread
            _import_stages()

    (importer := Thread(target=import_quietly, daemon=True)).start()
    try:
        return task.read_document()
    except Exception:  # raised again, and reported, by the check
        return None
    finally:
        importer.join()


def _validate_configured_names(configuration: Configuration, plugins: tuple[str, ...]) -> None:
    for selector in configuration.iter_rule_selectors():
        load_registry(plugins).match_selector(selector)
    for family in filter(None, (table.contract.family for table in configuration.tables)):
        parse_with_label("family", make_choice_parser(*FAMILY_KEYS), family)


def _check_other_files(
    runner: CheckRunner, problems: Sequence[FileSubject | Coverage], discovery: Discovery, suppressions: RunSuppressions
) -> list[FileResult]:
    subjects: dict[str, list[object]] = {}
    for problem in problems:
        if isinstance(problem, FileSubject):
            subjects.setdefault(problem.path, []).append(problem.subject)
    return [
        runner.check_subjects(
            suppressions.attach_scope(CheckTask(path, discovery.workspace.get_settings(path))), file_subjects
        )
        for path, file_subjects in subjects.items()
    ]


def _group_findings_by_file(models: list[FileResult], others: list[FileResult]) -> list[FileResult]:
    """Move each finding located in another file, such as PLC source, to that file's result."""
    by_path = {file.path: file for file in others}
    for index, model in enumerate(models):
        if elsewhere := [finding for finding in model.findings if finding.path != model.path]:
            local_findings = [finding for finding in model.findings if finding.path == model.path]
            models[index] = model._replace(findings=local_findings, elsewhere=elsewhere)
        for finding in elsewhere:
            file_result = by_path.get(finding.path) or FileResult(finding.path, is_model=False)
            if finding not in file_result.findings:
                by_path[finding.path] = file_result._replace(
                    findings=sorted([*file_result.findings, finding], key=ReportedFinding.get_sort_key)
                )
    return [*models, *(file for file in by_path.values() if file.findings or file.suppressed)]
