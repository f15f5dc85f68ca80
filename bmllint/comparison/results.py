"""Results of comparing an engine with expected outputs. These are rule subjects."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.formatting import format_number
from bmllint.model.engine import AffineTransform, Engine

DEFAULT_TOLERANCE = "for each row, what its printed digits and the rounding in the model's arithmetic can explain"


@np.errstate(invalid="ignore")
def compute_differences(computed: Array, expected: Array) -> Array:
    """Return |computed - expected|, with infinity for NaN and 0 for equal infinities."""
    difference = np.abs(computed - expected)
    if not (is_number := np.isfinite(difference)).all():
        return np.where(is_number, difference, np.where(computed == expected, 0, np.inf))
    return difference


class ComparisonSummary(NamedTuple):
    """The largest difference of a comparison, and the tolerance of that value."""

    row_count: int
    mismatch_count: int
    output: int
    difference: float
    tolerance: float
    compared_as: str
    undecided_count: int = 0  # if nonzero, `mismatch_count` is a lower bound

    def __str__(self) -> str:
        if self.compared_as != "numbers":
            return f"compared as {self.compared_as}"
        return f"largest difference {format_number(self.difference, 2)}, tolerance {format_number(self.tolerance, 2)}"


class ComparisonResult(NamedTuple):
    """Arrays of shape (rows, outputs).

    `tolerance` includes all terms only for mismatching rows and for the row with the largest difference.
    `undecided_rows` differ, but their tolerance was not computed because many rows had already failed. They are False
    in `mismatch_mask`, which is then a lower bound.
    """

    expected: Array
    computed: Array
    tolerance: Array
    mismatch_mask: Array
    compared_as: str = "numbers"  # or an SVM's "labels", or a network's most likely "classes"
    rounding_only_count: int = 0  # rows that agree only through rounding
    undecided_rows: Array = np.empty(0, np.intp)

    def list_matching_rows(self) -> Array:
        is_matching = ~self.mismatch_mask.any(axis=1)
        is_matching[self.undecided_rows] = False
        return np.flatnonzero(is_matching)

    @property
    def compares_classes(self) -> bool:
        return self.compared_as == "classes"

    @np.errstate(all="ignore")
    def find_worst_entry(self) -> tuple[int, int]:
        """Return (row, output) of the largest difference / tolerance, or of the largest difference if all agree."""
        excess = compute_differences(self.computed, self.expected)
        if self.mismatch_mask.any():
            excess = np.where(self.mismatch_mask, excess / np.maximum(self.tolerance, 1e-100), -1)
        return divmod(int(excess.argmax()), excess.shape[1])

    def summarize(self) -> ComparisonSummary:
        difference = compute_differences(self.computed, self.expected)
        index = divmod(int(difference.argmax()), difference.shape[1])
        row_count, mismatch_count = len(self.mismatch_mask), int(self.mismatch_mask.any(axis=1).sum())
        return ComparisonSummary(
            row_count,
            mismatch_count,
            index[1],
            float(difference[index]),
            float(self.tolerance[index]),
            self.compared_as,
            len(self.undecided_rows),
        )


class Reordering(NamedTuple):
    """A permutation under which the vectors agree: signal i takes the column of signal `order[i]`."""

    direction: str  # "inputs" or "outputs"
    order: Sequence[int]


class TransformMistakeKind(Enum):
    SWAPPED = auto()  # the offsets and the scalings
    RECIPROCAL_SCALING = auto()
    OFFSET_SIGN = auto()
    UNSCALED_OFFSET = auto()


class TransformMistake(NamedTuple):
    """A mistake in the "input" or "output" transformation. The vectors agree with `corrected`."""

    direction: str
    kind: TransformMistakeKind
    corrected: AffineTransform


class CoarseOutput(NamedTuple):
    """An output whose printed digits hide a large error."""

    output: int
    allowed_error: float
    spread: float


class AmbiguousLabels(NamedTuple):
    """Rounding allows more than one label in `ambiguous_count` of `row_count` rows, which may be a sample."""

    ambiguous_count: int
    row_count: int


class VectorsComparison(NamedTuple):
    """The comparison of one engine with its rows of vectors."""

    path: str
    engine: Engine
    lines: Array  # line numbers for a file, row indices for arrays
    inputs: Array
    result: ComparisonResult
    output_names: Sequence[str]  # of the columns
    position_note: str  # describes the column assignment if it was by position
    is_file: bool = True
    reordering: Reordering | None = None
    agrees_if_rounded: bool = False  # if inputs that count as exact are treated as rounded
    agrees_in_fp32: bool = False  # if the full fp32 rounding error of this model is allowed
    coarse: CoarseOutput | None = None
    ambiguous_labels: AmbiguousLabels | None = None
    is_snapshot: bool = False  # if `eval` computed the expected outputs
    input_columns: Sequence[str] = ()  # the verbatim column names, or "column N" if there is no header
    output_columns: Sequence[str] = ()
    transform_mistake: TransformMistake | None = None
    matches_decision_function: bool = False  # if the expected values are decision values instead of labels


class UnreadableVectors(NamedTuple):
    path: str
    message: str
    line: int | None
    is_file: bool = True


class UncoveredEngines(NamedTuple):
    engines: Sequence[Engine]
