"""Findings that a run has suppressed, and baseline entries that match no finding."""

from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from bmllint.diagnostics.finding import ReportedFinding

if TYPE_CHECKING:
    from bmllint.results.baseline import BaselineEntry


class SuppressionKind(StrEnum):
    """The values are public."""

    BASELINE = "baseline"
    COMMENT = "comment"
    PER_FILE_IGNORES = "per-file-ignores"


class SuppressedFinding(NamedTuple):
    finding: ReportedFinding
    kind: SuppressionKind
    origin: str  # the path of the baseline, the PLC source or the configuration file
    reason: str = ""
    entry: BaselineEntry | None = None


class ObsoleteEntry(NamedTuple):
    baseline: str
    path: str  # the entry's file, relative to the working directory
    entry: BaselineEntry


class WrittenBaseline(NamedTuple):
    path: str
    entry_count: int
    added_count: int
    removed_count: int
