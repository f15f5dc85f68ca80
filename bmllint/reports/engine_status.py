"""The result of each engine in a file."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from bmllint.diagnostics.finding import Severity
from bmllint.results.check_result import CheckStatus, FileResult

if TYPE_CHECKING:
    from bmllint.results.provenance import ProvenanceRecord


def compute_engine_statuses(file: FileResult, record: ProvenanceRecord, fail_on: Severity) -> Iterator[CheckStatus]:
    """Yield each engine's status. A failing finding that is not specific to an engine fails all engines."""
    for engine in record.engines:
        if file.incomplete:
            yield CheckStatus.INCOMPLETE
        elif {Severity.ERROR, fail_on} & {*record.shared_severities, *engine.severities}:
            yield CheckStatus.FAILED
        else:
            yield (
                CheckStatus.WARNINGS
                if Severity.WARNING in engine.severities or not engine.evaluated
                else CheckStatus.PASSED
            )
