"""The interface between a family's bound computation and the verifier. Every array has one row per box."""

from typing import NamedTuple, Protocol

import numpy as np

from bmllint.core.array_types import Array

FP64_MAX = float(np.finfo(np.float64).max)
FP64_TINY = float(np.finfo(np.float64).tiny)


class Splits(NamedTuple):
    """The split of each box into x[input] <= value and x[input] > value."""

    input: Array
    value: Array


class BoxBounds(NamedTuple):
    """Proved bounds; nan means unknown. One unit of cost is about one arithmetic operation on one array element."""

    lower: Array  # (boxes, outputs)
    upper: Array
    class_margins: Array  # (boxes, classes): negative only if the class cannot be predicted
    slopes: Array  # (boxes, outputs, inputs): approximate gradients, for choosing candidate corners
    splits: Splits
    cost: Array
    overhead: float  # the cost that is independent of the number of boxes


class ObjectiveSearch(Protocol):
    """A family-specific search for one objective, which is stronger than input splitting for all objectives."""

    upper_bound: float  # proved at all times; includes the output transformation
    cost: float
    is_stalled: bool  # further rounds cannot improve the bound, so input splitting may take over
    has_local_search: bool  # whether it runs its own local search for counterexamples

    def advance(self, threshold: float, may_settle: bool, starts: Array) -> Array:
        """Run one round towards an upper bound of `threshold`, and return transformed candidate inputs.

        With `may_settle`, the search may aim at a higher bound. `starts` has start points for the local search.
        """


class Bounder(Protocol):
    """Bounds on an engine's core: the inputs are transformed, and the outputs are not yet transformed."""

    labels: Array  # per class; empty unless the model is a classifier
    row_cost: float  # of evaluating one row
    call_cost: float  # of one evaluation call, independent of the row count

    def compute_bounds(self, lower: Array, upper: Array) -> BoxBounds:
        """Bound the core's outputs, including its rounding errors, on boxes of shape (boxes, inputs)."""

    def compute_class_margins(self, inputs: Array, outputs: Array) -> Array:
        """Return margins of shape (rows, classes): negative for all but the predicted class, and never nan."""

    def as_classifier(self) -> Bounder:
        """Return a bounder for a specification on labels, which treats several outputs as class scores."""
        return self

    def create_searches(self, objectives: Array, lower: Array, upper: Array) -> dict[int, ObjectiveSearch]:
        """Return a search over one box for each of the `objectives` that the family supports."""
        return {}

    def find_extreme_points(self, lower: Array, upper: Array, starts: Array, restart_count: int) -> Array:
        """Return candidates for the extremes of the outputs on one box, if the family has its own local search."""
        return starts[:0]


def compute_midpoint(lower: Array, upper: Array) -> Array:
    """Return the midpoint, which is finite even if a limit is infinite."""
    return np.clip(lower, -FP64_MAX, FP64_MAX) / 2 + np.clip(upper, -FP64_MAX, FP64_MAX) / 2


def compute_centre_and_radius(lower: Array, upper: Array) -> tuple[Array, Array]:
    centre = compute_midpoint(lower, upper)
    return centre, np.maximum(upper - centre, centre - lower)


def choose_midpoint_splits(lower: Array, upper: Array, split_scores: Array) -> Splits:
    """Split each box in the middle of the input with the highest `split_scores`, or of the widest without scores."""
    has_scores = np.isfinite(split_scores).all(axis=1, keepdims=True) & split_scores.any(axis=1, keepdims=True)
    centre = compute_midpoint(lower, upper)
    priorities = np.where(has_scores, split_scores, upper / 2 - lower / 2)
    chosen = np.where((lower < centre) & (centre < upper), priorities, -1).argmax(axis=1)
    return Splits(chosen, centre[np.arange(len(lower)), chosen])


def apply_margin_signs(margins: Array, can_win: Array) -> Array:
    """Return `margins` clamped to be non-negative where `can_win`, and negative elsewhere."""
    return np.where(can_win, np.fmax(margins, 0), np.fmin(margins, -FP64_TINY))
