"""The summary of a run: what passed, what was not checked, and the overall status."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from bmllint.core.formatting import format_count
from bmllint.core.terminal import StyledLine
from bmllint.diagnostics.finding import Severity
from bmllint.reports.coverage import NO_VECTORS, format_skipped_counts, is_missing_vectors, list_notes, list_unchecked
from bmllint.reports.suppressions import format_suppressed_counts, iter_baseline_notes
from bmllint.results.check_result import FileResult, RunResult

if TYPE_CHECKING:
    from bmllint.results.provenance import VectorsResult

SNAPSHOT_NOTE = "a snapshot that bmllint eval wrote, not outputs of the trained model"
_MAX_NAMED_FILES = 5
_MAX_COMPARISONS = 5


def render_summary(result: RunResult) -> Iterator[StyledLine]:
    for note in () if result.is_quiet else collect_notes(result):
        yield [("note: ", "bold"), (note, "")]
    errors, warnings, infos = map(result.count_findings, Severity)
    counts = f"{format_count(errors, 'error')}, {format_count(warnings, 'warning')}" + (
        f", {infos:,} info" if infos else ""
    )
    scope = (
        f"{format_count(result.model_count, 'file')}, {format_count(result.engine_count, 'engine')}, "
        f"{format_count(result.vector_count, 'vector')}"
    )
    skipped = "".join(f"; {count}" for count in (*format_skipped_counts(result), *format_suppressed_counts(result)))
    style = "bold red" if result.exit_code else "bold green"
    yield [(result.status.title(), style), (f": {counts} ({scope}{skipped})", "")]


def collect_notes(result: RunResult) -> list[str]:
    return [*collect_run_notes(result), *collect_unchecked_notes(result), *iter_baseline_notes(result)]


def collect_run_notes(result: RunResult) -> list[str]:
    """With more than _MAX_COMPARISONS passing comparisons, only the one closest to its tolerance is reported."""
    notes = list(_group_by_message(result, _collect_statements))
    passing = [(file, vectors) for file in result.files for vectors in _get_passing_comparisons(file)]
    if len(passing) <= _MAX_COMPARISONS:
        return notes + [f"{file.path}: {_format_agreement(file, vectors)}" for file, vectors in passing]
    file, vectors = max(passing, key=lambda pair: pair[1].tightness.difference / (pair[1].tightness.tolerance or 1))
    among = f"{len(passing):,} sets of vectors agree; nearest to its tolerance is"
    notes.append(f"{among} {file.path}: {_format_agreement(file, vectors)}")
    return [*notes, *_group_by_message(result, _collect_vectors_caveats)]


def _collect_vectors_caveats(file: FileResult) -> Iterator[str]:
    for vectors in _get_passing_comparisons(file):
        if vectors.rounding_only_count:
            yield format_rounding_only_count(vectors)
        if vectors.is_snapshot:
            yield f"the vectors are {SNAPSHOT_NOTE}"


def collect_file_notes(file: FileResult) -> list[str]:
    return [
        *_collect_statements(file),
        *(_format_agreement(file, vectors) for vectors in _get_passing_comparisons(file)),
    ]


def _get_passing_comparisons(file: FileResult) -> list[VectorsResult]:
    return [vectors for vectors in file.comparisons if not vectors.tightness.mismatch_count]


def _format_agreement(file: FileResult, vectors: VectorsResult) -> str:
    prefix = f"{vectors.engine}: " if file.engine_count > 1 else ""
    agreeing = format_count(vectors.tightness.row_count, "vector agrees", "vectors agree")
    rounding = f"; {format_rounding_only_count(vectors)}" if vectors.rounding_only_count else ""
    return f"{prefix}{agreeing} ({vectors.tightness}){rounding}" + f"; {SNAPSHOT_NOTE}" * vectors.is_snapshot


def format_rounding_only_count(vectors: VectorsResult) -> str:
    return f"{format_count(vectors.rounding_only_count, 'row agrees', 'rows agree')} only through rounding"


def _collect_statements(file: FileResult) -> list[str]:
    """A requirement on a merged file takes the worst status of its engines."""
    verdicts: dict[str, set[str]] = {}
    for result in file.gates:
        if result.name:
            verdicts.setdefault(result.display_name, set()).add(result.status)
    worst = {title: min(statuses, key=("broken", "undecided", "proved").index) for title, statuses in verdicts.items()}
    return [*list_notes(file), *(f"{title} is {verdict}" for title, verdict in worst.items())]


def collect_unchecked_notes(result: RunResult) -> list[str]:
    notes = list(
        _group_by_message(
            result, lambda file: [f"not checked: {x}" for x in list_unchecked(file.coverage) if x != NO_VECTORS]
        )
    )
    notes += [f"not checked: {what}" for what in list_unchecked(result.coverage)]
    if count_without_vectors := sum(any(map(is_missing_vectors, file.coverage)) for file in result.files):
        prefix = (
            "the model has"
            if result.model_count == 1
            else format_count(count_without_vectors, "model has", "models have")
        )
        notes.append(f"{prefix} no vectors, so agreement with the trained model was not checked")
    return notes


def _group_by_message(result: RunResult, get_messages: Callable[[FileResult], Iterable[str]]) -> Iterator[str]:
    """Yield each distinct message once, prefixed with the files that it applies to."""
    paths: dict[str, list[str]] = {}
    for file in result.files:
        for message in dict.fromkeys(get_messages(file)):
            paths.setdefault(message, []).append(file.path)
    for message, files in paths.items():
        more = len(files) - _MAX_NAMED_FILES
        yield f"{', '.join(files[:_MAX_NAMED_FILES])}{f' and {more:,} more' * (more > 0)}: {message}"
