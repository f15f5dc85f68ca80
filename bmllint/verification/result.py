"""The results of a proof, as plain data."""

from collections.abc import Sequence
from typing import NamedTuple


class OutputBounds(NamedTuple):
    """Every output on the box lies in [low, high]. The reached values may be nan or infinite."""

    low: float
    high: float
    reached_low: float
    reached_high: float
    reached_low_at: tuple[float, ...]
    reached_high_at: tuple[float, ...]


class ReachedLabel(NamedTuple):
    label: float
    at: tuple[float, ...]


class Bounds(NamedTuple):
    """Bounds per output. A label is an SVM classifier's output, or the argmax of an MLP's outputs."""

    outputs: Sequence[OutputBounds]
    possible_labels: Sequence[float] | None = None  # all others are excluded by proof
    reached_labels: Sequence[ReachedLabel] = ()
    interrupted: bool = False  # by Ctrl+C; the bounds are valid, but the budget was not used up
