"""Types and functions that the families' parameter comparisons share."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.formatting import format_distinct_pair
from bmllint.diagnostics.finding import Location

MAX_EXAMPLES = 5
_NINE_DIGITS = 5e-9
_THIRTEEN_DIGITS = 1e-12

# Maps transformed inputs to nearby ones at which a parameter difference is likely to change the output.
type InputSteering = Callable[[Array], Array]


class ParameterDifference(NamedTuple):
    description: str  # such as "the bias of neuron 3 in layer 1"
    actual: str
    expected: str
    location: Location
    steer_inputs: InputSteering = lambda points: points[:0]


class ComparisonCounts(NamedTuple):
    """Counts of compared parameters. A reparametrization changes whole rows or trees; corruption is `isolated`."""

    total: int = 0
    differing: int = 0
    isolated: int = 0
    examples: Sequence[ParameterDifference] = ()
    ties: int = 0  # splits that send an input equal to the threshold to the other child
    tie_examples: Sequence[ParameterDifference] = ()
    array_count: int = 1  # the number of matrices or lists that contain differences


def sum_counts(counts: Sequence[ComparisonCounts]) -> ComparisonCounts:
    """Sum `counts`. Examples of isolated differences come first."""
    ranked = sorted(counts, key=lambda item: not item.isolated)
    return ComparisonCounts(
        sum(item.total for item in counts),
        sum(item.differing for item in counts),
        sum(item.isolated for item in counts),
        [example for item in ranked for example in item.examples][:MAX_EXAMPLES],
        sum(item.ties for item in counts),
        [example for item in counts for example in item.tie_examples],
        sum(item.array_count for item in counts if item.differing),
    )


def find_mismatches(actual: Array, expected: Array, tolerance: float = 0) -> Array:
    """Return a mask of the elements that differ by more than the relative `tolerance`.

    With tolerance 0, values are compared in fp32 if either array has fp32 values, and otherwise to 13 digits.
    `actual` may have been printed with only nine digits.
    """
    error, magnitude = np.abs(actual - expected), np.abs(expected)
    if tolerance:
        return ~(error <= tolerance * (magnitude + magnitude.max(axis=0, initial=0) / 10))
    if np.array_equal(expected, expected_fp32 := expected.astype(np.float32)) or _is_mostly_fp32(actual):
        half_ulp = np.abs(np.spacing(expected_fp32)).astype(np.float64) / 2
        return ~(np.abs(actual - expected_fp32) <= half_ulp + _NINE_DIGITS * magnitude) & (
            actual.astype(np.float32) != expected_fp32
        )
    return ~(error <= _THIRTEEN_DIGITS * magnitude)


def _is_mostly_fp32(values: Array) -> bool:
    """Return True if more than half of `values` are fp32 numbers, so that a corrupted value does not matter."""
    return bool(np.mean(np.abs(values - values.astype(np.float32)) <= _NINE_DIGITS * np.abs(values)) > 0.5)


def compare_matrices(
    actual: Array,
    expected: Array,
    tolerance: float,
    describe: Callable[[int, int], tuple[str, Location, InputSteering]],
) -> ComparisonCounts:
    """Compare two matrices of equal shape. `describe(row, column)` identifies a differing element."""
    if np.array_equal(actual, expected) or not (differs := find_mismatches(actual, expected, tolerance)).any():
        return ComparisonCounts(actual.size)
    in_use = (actual != 0) | (expected != 0)
    by_row, by_column = (2 * differs.sum(axis, keepdims=True) > in_use.sum(axis, keepdims=True) for axis in (1, 0))
    isolated = differs & ~by_row & ~by_column
    examples = []
    for row, column in np.argwhere(isolated if isolated.any() else differs)[:MAX_EXAMPLES].tolist():
        description, location, steer_inputs = describe(row, column)
        examples.append(
            ParameterDifference(
                description, *format_distinct_pair(actual[row, column], expected[row, column]), location, steer_inputs
            )
        )
    return ComparisonCounts(actual.size, int(differs.sum()), int(isolated.sum()), examples)


def compare_settings(description: str, actual: str, expected: str, location: Location) -> ComparisonCounts:
    """Compare a setting that is not a learned parameter, such as an activation function."""
    return (
        ComparisonCounts()
        if actual == expected
        else ComparisonCounts(0, 1, 0, [ParameterDifference(description, actual, expected, location)])
    )


def compute_row_keys(matrix: Array) -> list[bytes]:
    return [row.tobytes() for row in matrix.astype(np.float32) + 0]


def match_keys(actual: Sequence[Hashable], expected: Sequence[Hashable]) -> Array:
    """Return, for each key of `actual`, the index of an equal key in `expected`. Unmatched keys pair in order."""
    unmatched: dict[Hashable, list[int]] = {}
    for index in reversed(range(len(expected))):
        unmatched.setdefault(expected[index], []).append(index)
    order = np.array([unmatched[key].pop() if unmatched.get(key) else -1 for key in actual], np.intp)
    order[order < 0] = sorted(index for indices in unmatched.values() for index in indices)
    return order
