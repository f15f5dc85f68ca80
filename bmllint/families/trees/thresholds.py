"""The test x <= threshold: the effect of fp32 inputs, and the search among sorted thresholds."""

import numpy as np

from bmllint.core.array_types import Array

FP32_MAX = float(np.finfo(np.float32).max)
_FP32_OVERFLOW = 2.0**128  # the successor of FP32_MAX if the exponent were unbounded
_BUCKETS_PER_THRESHOLD, _MAX_BUCKETS = 8, 2**15


def round_down_to_fp32(values: Array) -> Array:
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
        return np.where(single > values, np.nextafter(single, -np.inf), single)


def widen_for_fp32_inputs(thresholds: Array) -> Array:
    """Return fp64 limits such that x <= limit if and only if float32(x) <= threshold, for every fp64 x."""
    below = round_down_to_fp32(thresholds)
    with np.errstate(over="ignore"):
        neighbours = np.array([below, np.nextafter(below, np.inf)], np.float64)
        midpoints = neighbours.clip(-_FP32_OVERFLOW, _FP32_OVERFLOW).mean(axis=0)
        limits = np.where(midpoints.astype(np.float32) > below, np.nextafter(midpoints, -np.inf), midpoints)
    return np.where(below == np.inf, np.inf, limits)


class ThresholdIndex:
    """Computes `thresholds.searchsorted(x)` several times faster, by a grid lookup and a short binary search."""

    def __init__(self, thresholds: Array) -> None:
        """`thresholds` is sorted and has no nan."""
        self.thresholds = thresholds
        self._bucket_count = min(_BUCKETS_PER_THRESHOLD * len(thresholds), _MAX_BUCKETS)
        finite = thresholds[np.abs(thresholds) < FP32_MAX].tolist() or [0.0]
        self._origin, self._scale = finite[0], self._bucket_count / max(finite[-1] - finite[0], 1e-300)
        counts = np.bincount(self._find_buckets(thresholds), minlength=self._bucket_count + 1)
        self._first_indices = counts.cumsum() - counts
        self._steps = [1 << bit for bit in reversed(range(int(counts.max()).bit_length()))]
        self._padded = np.append(thresholds, np.full(2 * self._steps[0], np.inf))

    def _find_buckets(self, values: Array) -> Array:
        """The map is monotonic, so a threshold in another bucket compares with a value as the buckets do."""
        with np.errstate(over="ignore"):
            return ((values - self._origin) * self._scale).clip(0, self._bucket_count).astype(np.intp)

    def count_below(self, values: Array) -> Array:
        """Return the number of thresholds below each of `values`, which must not be nan."""
        indices = self._first_indices.take(self._find_buckets(values))
        for step in self._steps:
            is_above = values > self._padded[step - 1 :].take(indices)
            indices += is_above * step if step > 1 else is_above
        return indices
