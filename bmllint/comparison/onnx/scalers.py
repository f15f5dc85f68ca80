"""Compares a transformation with the source's scaler by its effect on the scaled values."""

from typing import NamedTuple

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.formatting import format_distinct_pair
from bmllint.model.engine import AffineTransform, Engine
from bmllint.model.parameter_comparison import MAX_EXAMPLES, ComparisonCounts, ParameterDifference, sum_counts
from bmllint.xml.node import Node

_FIVE_DIGITS = 5e-5  # relative; a transformation is often entered manually
_FP32_EPSILON = 2.0**-23
_MAX_RANGE_FRACTION = 2e-3  # limits the tolerance for a large offset to this fraction of the scaled range
_EXACT_RANGE_FRACTION = 1e-6
_DEVIATIONS_PER_RANGE = 6
_SAMPLE_COUNT = 64


class ScalerComparison(NamedTuple):
    counts: ComparisonCounts
    is_exact: bool  # whether the two differ by no more than the rounding to fp32


def compare_scalers(
    engine: Engine, direction: str, declared: AffineTransform, expected: AffineTransform, node: Node
) -> ScalerComparison:
    """Compare the `declared` transformation of `engine`, at `node`, with the `expected` scaler of its source."""
    actual = AffineTransform(*(np.broadcast_to(values, expected.scalings.shape) for values in declared))
    if all(map(np.array_equal, actual, expected)):
        return ScalerComparison(ComparisonCounts(2 * len(expected.scalings)), True)
    unscaled = _estimate_unscaled_range(engine, direction, expected)
    scaled = expected.apply(unscaled)
    scaled_range = np.where(expected.scalings == 0, 1, np.abs(scaled[-1] - scaled[0]))
    # An offset is only as precise as fp32. An output needs no more than five digits of its own magnitude.
    offset_precision = np.abs(expected.offsets) * (_FP32_EPSILON if direction == "input" else _FIVE_DIGITS)
    # Five digits of both terms, but a term counts only up to the range: large terms cancel, and their errors do not.
    terms = np.abs(expected.scalings * unscaled), np.abs(expected.offsets)
    magnitude = np.minimum(terms[0], scaled_range) + np.minimum(terms[1], scaled_range)
    tolerance = _FIVE_DIGITS * np.maximum(magnitude, scaled_range / _DEVIATIONS_PER_RANGE)
    tolerance += np.minimum(offset_precision, _MAX_RANGE_FRACTION * scaled_range)
    scaling_errors, offset_errors = actual.scalings - expected.scalings, actual.offsets - expected.offsets
    effects = np.abs(scaling_errors * unscaled + offset_errors)
    effect, is_exceeded = effects.max(axis=0), ~(effects <= tolerance)
    field_effects = np.abs(scaling_errors * unscaled), np.abs(offset_errors)
    format_signal = engine.names.format_input if direction == "input" else engine.names.format_output
    field_counts = []
    for field_index, name in enumerate(AffineTransform._fields):
        differing = np.flatnonzero((is_exceeded & ~(field_effects[field_index] <= tolerance / 2)).any(axis=0))
        examples = [
            ParameterDifference(
                f"the {name[:-1]} of {format_signal(index)} in the {direction} transformation",
                *format_distinct_pair(actual[field_index][index], expected[field_index][index]),
                node.at(name, index % len(declared[field_index])),
            )
            for index in differing[:MAX_EXAMPLES].tolist()
        ]
        isolated_count = len(differing) * (2 * len(differing) < len(effect))
        field_counts.append(ComparisonCounts(len(effect), len(differing), isolated_count, examples))
    is_exact = (
        (np.abs(scaling_errors) <= _FP32_EPSILON * np.abs(expected.scalings))
        & (np.abs(offset_errors) <= _FP32_EPSILON * (2 * np.abs(expected.offsets) + scaled_range / 8))
        & (effect <= _EXACT_RANGE_FRACTION * (scaled_range + np.abs(expected.offsets) * (direction == "output")))
    )
    return ScalerComparison(sum_counts(field_counts), bool(is_exact.all()))


def _estimate_unscaled_range(engine: Engine, direction: str, scaler: AffineTransform) -> Array:
    """Return the minimum, center and maximum that the parameters imply for each operand of `scaler`."""
    values = engine.sample_inputs(_SAMPLE_COUNT).points
    if direction == "output":
        values = np.nan_to_num(engine.predict_core(values), posinf=0, neginf=0)
    lower, upper = values.min(axis=0), values.max(axis=0)
    points = np.linspace(lower, np.where(upper > lower, upper, lower + 1), 3)
    return scaler.invert(points) if direction == "input" else points
