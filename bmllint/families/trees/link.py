"""Bounds on the link function that follows the sum of the leaves."""

import numpy as np

from bmllint.core.array_types import Array
from bmllint.model.bounder import FP64_TINY
from bmllint.model.engine import FP64_ROUNDING


def bound_exp(exponents: Array, direction: int) -> Array:
    """Bound exp(exponents) from `direction` (-1 or 1). exp is accurate to a few ulps, but need not be monotonic."""
    return np.maximum(np.exp(exponents) * (1 + direction * 16 * FP64_ROUNDING) + direction * FP64_TINY, 0)
