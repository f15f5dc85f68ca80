"""Base class for bounds on the kernel sums sum_i coefficient_i K(x, s_i), per box and class pair."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.svm.engine import SvmEngine, sum_pairs
from bmllint.families.svm.verification.polynomials import get_monomials
from bmllint.families.svm.verification.power_series import PowerSeries
from bmllint.model.bounder import compute_centre_and_radius
from bmllint.model.engine import FP64_ROUNDING


class KernelSumBounds(NamedTuple):
    """Each (lower, upper) in `ranges` has shape (boxes, pairs), and is independently sound or NaN."""

    ranges: list[tuple[Array, Array]]
    slopes: Array
    split_scores: Array
    may_overflow: Array


class KernelBounder(ABC):
    vector_cost: float  # per box and support vector

    def __init__(self, engine: SvmEngine, vectors: Array, order: int) -> None:
        self.engine = engine
        self.vectors = vectors  # (vectors, inputs), scaled for the kernel
        self.terms = get_monomials(engine.input_count, order)
        self.abs_coefficients = np.abs(engine.coefficients)
        self.vector_weights = self.abs_coefficients.sum(axis=0)
        # Relative to the sum of absolute terms. It covers the arithmetic of both the verifier and the engine.
        self.relative_error = 8 * (len(vectors) + engine.input_count + 64) * FP64_ROUNDING

    def bound_sums(self, lower: Array, upper: Array) -> KernelSumBounds:
        return self._bound_sums(*compute_centre_and_radius(lower, upper))

    @abstractmethod
    def _bound_sums(self, centre: Array, radius: Array) -> KernelSumBounds: ...

    @abstractmethod
    def compute_value_and_gradient(self, weights: Array, points: Array) -> tuple[Array, Array]:
        """Evaluate one kernel sum at `points` (rows, inputs). The gradient may be scaled by any positive factor."""

    def build_series(self, weights: Array, centre: Array, radius: Array) -> PowerSeries | None:
        """Return the power series of one kernel sum on one box, or None if the kernel has no usable series there."""
        return None

    def bound_globally(self, weights: Array) -> tuple[float, float, float]:
        """Return lower and upper bounds on one kernel sum that hold for all inputs, and their cost."""
        return -np.inf, np.inf, 0.0

    @cached_property
    def powers(self) -> Array:
        """Per support vector, the coefficients of exp(vector . t)."""
        return self.terms.evaluate_at(self.vectors, over_factorials=True)

    def sum_weighted(self, values: Array) -> Array:
        return self.engine.sum_by_class_pair(values, self.engine.coefficients)

    def sum_abs_weighted(self, sizes: Array) -> Array:
        return self.engine.sum_by_class_pair(sizes, self.abs_coefficients)

    def bound_weighted_sum(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        """Bound the kernel sums by interval arithmetic, from bounds of shape (boxes, vectors) on the kernel values."""
        centre = self.sum_weighted(lower + upper) / 2
        radius = self.sum_abs_weighted((upper - lower) / 2 + self.relative_error * np.maximum(-lower, upper))
        return centre - radius, centre + radius

    def compute_moments(self, values: Array, table: Array) -> Array:
        """Return sum_i coefficient_i values[:, i] table[i], shape (boxes, pairs, table columns)."""
        engine = self.engine

        def compute_class_moments(members: slice) -> Array:
            weighted = values[:, None, members] * engine.coefficients[:, members]
            box_count, row_count, vector_count = weighted.shape
            return (weighted.reshape(box_count * row_count, vector_count) @ table[members]).reshape(
                box_count, row_count, -1
            )

        if len(engine.rho) == 1:
            return compute_class_moments(slice(None))
        return sum_pairs(np.array([compute_class_moments(members) for members in engine.class_slices]))
