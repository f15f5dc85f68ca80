"""Deterministic pseudo-random sampling, independent of the numpy version and without importing numpy.random."""

from functools import lru_cache

import numpy as np

from bmllint.core.array_types import Array


def sample_uniform(row_count: int, column_count: int, seed: int = 0) -> Array:
    """Return an array of shape (row_count, column_count), uniform in [-1, 1).

    Element i (from 1) is the SplitMix64 hash of i + seed * 2**40, without the final xorshift. The constants are
    SplitMix64's. The top 53 bits of the hash are scaled to the interval.
    """
    state = (np.arange(1, row_count * column_count + 1, dtype=np.uint64) + np.uint64(seed << 40)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state ^= state >> np.uint64(shift)
        state *= np.uint64(factor)
    return ((state >> np.uint64(11)) * 2.0**-52 - 1).reshape(row_count, column_count)


@lru_cache(maxsize=32)
def sample_around_origin(row_count: int, column_count: int, scales: tuple[float, ...] = (1.0,)) -> Array:
    """Return a read-only array of shape (row_count, column_count) with row i uniform in +-scales[i % len(scales)].

    With several scales, every fifth row is non-negative, as sensor values often are.
    """
    points = sample_uniform(row_count, column_count)
    if len(scales) > 1:
        points[4::5] = np.abs(points[4::5])
    points *= np.resize(scales, row_count)[:, None]
    points.flags.writeable = False
    return points


def sample_box(lower: Array, upper: Array, row_count: int) -> Array:
    """Return points of the box [lower, upper], with shape (row_count, len(lower)).

    The rows are the centre, `lower`, `upper`, random vertices up to row_count // 3, and then interior points.
    """
    unit = sample_around_origin(row_count, len(lower)).copy()
    unit[3 : row_count // 3] = np.sign(unit[3 : row_count // 3])
    unit[:3] = np.array([[0], [-1], [1]])[:row_count]
    fraction = (unit + 1) / 2
    return np.clip(lower * (1 - fraction) + upper * fraction, lower, upper)
