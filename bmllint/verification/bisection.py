"""Divides boxes. Row i of a result belongs to box i modulo the number of boxes."""

import numpy as np

from bmllint.core.array_types import Array, Box
from bmllint.model.bounder import Splits


def bisect_boxes(lower: Array, upper: Array, splits: Splits) -> Box:
    """Return the children with x[input] <= value, then the others."""
    rows = np.arange(len(lower))
    lower, upper = np.concatenate([lower, lower]), np.concatenate([upper, upper])
    upper[rows, splits.input] = splits.value
    lower[rows + len(rows), splits.input] = np.nextafter(splits.value, np.inf)
    return lower, upper


def subdivide_boxes(lower: Array, upper: Array, level_count: int, scales: Array) -> Box:
    """Halve each finite box `level_count` times, along its widest input in units of `scales`.

    The children share their faces, so they cover a box of any width.
    """
    for _ in range(level_count):
        is_split = np.arange(len(scales)) == ((upper - lower) / scales).argmax(axis=1)[:, None]
        centres = np.minimum(lower + (upper - lower) / 2, upper)
        lower, upper = (
            np.concatenate([lower, np.where(is_split, centres, lower)]),
            np.concatenate([np.where(is_split, centres, upper), upper]),
        )
    return lower, upper
