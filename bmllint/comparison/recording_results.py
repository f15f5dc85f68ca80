"""Results of checking an engine against a recording. These are rule subjects."""

from collections.abc import Sequence
from typing import NamedTuple

from bmllint.comparison.results import CoarseOutput, ComparisonResult, ComparisonSummary, Reordering
from bmllint.core.array_types import Array, Box
from bmllint.model.engine import Engine
from bmllint.vectors.recording_reader import LoadedRecording


class RecordedOutputs(NamedTuple):
    """The comparison of the recorded outputs in `rows` with those computed from the inputs in `rows - lag`.

    `result.tolerance` includes all terms only for the first mismatching row and the row with the largest difference.
    """

    rows: Array
    lag: int
    result: ComparisonResult
    summary: ComparisonSummary
    reordering: Reordering | None = None
    coarse: CoarseOutput | None = None


class RangeViolation(NamedTuple):
    """The `rows` in which the input with the index `signal` is not finite, or is outside its range."""

    signal: int
    rows: Array


class LimitViolation(NamedTuple):
    """The `rows` that break the gate `title`. It has `limits` for the output `signal`, or else allows `labels`."""

    title: str
    signal: int
    rows: Array
    values: Array  # one per row
    limits: tuple[float, float] | None = None
    labels: Sequence[float] = ()


class RecordingResult(NamedTuple):
    """The check of one engine against its rows of a recording."""

    recording: LoadedRecording
    engine: Engine
    input_box: Box | None
    checked_rows: Array  # the rows of the range check
    non_finite_inputs: Sequence[RangeViolation]
    out_of_range_inputs: Sequence[RangeViolation]
    constant_inputs: Sequence[int]
    outputs: RecordedOutputs | None  # None if no outputs were recorded, or if no row remains
    limit_violations: Sequence[LimitViolation]
    is_lag_given: bool
    invalid_count: int  # rows left out because the valid column is false
    lag_count: int  # valid rows left out because their inputs precede the recording

    @property
    def has_errors(self) -> bool:
        mismatch_count = self.outputs.summary.mismatch_count if self.outputs else 0
        return bool(mismatch_count or self.non_finite_inputs or self.out_of_range_inputs or self.limit_violations)


class UnreadableRecording(NamedTuple):
    path: str
    message: str
    line: int | None
