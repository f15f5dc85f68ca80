"""Merges the bounds of all engines of a merged file."""

import math
from collections.abc import Sequence

from bmllint.verification.result import Bounds, OutputBounds


def merge_bounds(results: Sequence[Bounds]) -> Bounds:
    outputs = tuple(_merge_output_bounds(item) for item in zip(*(result.outputs for result in results)))
    interrupted = any(result.interrupted for result in results)
    if results[0].possible_labels is None:
        return Bounds(outputs, interrupted=interrupted)
    possible = {label for result in results for label in result.possible_labels or ()}
    reached = {item.label: item for result in reversed(results) for item in result.reached_labels}
    return Bounds(outputs, tuple(sorted(possible)), tuple(sorted(reached.values())), interrupted)


def _merge_output_bounds(results: Sequence[OutputBounds]) -> OutputBounds:
    lowest = max(results, key=lambda result: (math.isnan(result.reached_low), -result.reached_low))
    highest = max(results, key=lambda result: (math.isnan(result.reached_high), result.reached_high))
    low, high = min(result.low for result in results), max(result.high for result in results)
    return OutputBounds(
        low, high, lowest.reached_low, highest.reached_high, lowest.reached_low_at, highest.reached_high_at
    )
