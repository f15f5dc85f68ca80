"""Bounds for the kernels that are a function of u = gamma x . s + coef0: linear, polynomial and sigmoid."""

from abc import abstractmethod
from functools import lru_cache
from math import comb, factorial, perm

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.svm.engine import SvmEngine, compute_power
from bmllint.families.svm.verification.kernel_bounder import KernelBounder, KernelSumBounds
from bmllint.families.svm.verification.polynomials import select_taylor_order
from bmllint.families.svm.verification.power_series import MAX_DEGREE, PowerSeries
from bmllint.model.bounder import FP64_MAX
from bmllint.model.engine import FP64_ROUNDING
from bmllint.verification.relaxation import TANH


class DotProductBounder(KernelBounder):
    """Bounds by a Taylor expansion at the centre of each box, with the Lagrange remainder."""

    def __init__(self, engine: SvmEngine, order: int) -> None:
        super().__init__(engine, engine.vectors * engine.kernel.gamma, order)
        self._abs_vectors = np.abs(self.vectors)
        self._max_components = np.abs(engine.vectors).max(axis=0) * max(abs(engine.kernel.gamma), 1)
        self.vector_cost = 45 + 9 * order + 0.3 * engine.input_count

    def _bound_sums(self, centre: Array, radius: Array) -> KernelSumBounds:
        coef0, terms, extent = self.engine.kernel.coef0, self.terms, np.abs(centre) + radius
        magnitude = extent @ self._abs_vectors.T + abs(coef0)
        error = 4 * (self.engine.input_count + 8) * FP64_ROUNDING * magnitude
        middle, argument_radius = centre @ self.vectors.T + coef0, radius @ self._abs_vectors.T + error
        lower, upper = middle - argument_radius, middle + argument_radius

        derivatives = zip(self._compute_derivatives(middle), terms.of_degree)
        coefficients = np.concatenate(
            [self.compute_moments(values, self.powers[:, columns]) for values, columns in derivatives], axis=2
        )
        taylor_lower, taylor_upper = terms.bound_range(coefficients * terms.evaluate_at(radius)[:, None])
        order = terms.order + 1
        remainders = (
            self._bound_derivative(order, lower, upper) * compute_power(argument_radius, order) / factorial(order)
        )
        error_bound = self.sum_abs_weighted(
            remainders
            + self._bound_derivative(1, lower, upper) * error
            + self._bound_term_error(middle, argument_radius)
        )
        ranges = [
            (taylor_lower - error_bound, taylor_upper + error_bound),
            *self._bound_directly(lower, upper, radius, error),
        ]

        slopes = coefficients[..., terms.of_degree[1]]
        split_scores = (
            (self.vector_weights * self._bound_derivative(2, lower, upper) * argument_radius)
            @ self._abs_vectors
            * radius
        )
        may_overflow = ~(extent @ self._max_components + abs(coef0) < FP64_MAX / 4)
        return KernelSumBounds(ranges, slopes, split_scores, may_overflow)

    def compute_value_and_gradient(self, weights: Array, points: Array) -> tuple[Array, Array]:
        values, slopes, *_ = self._compute_derivatives(points @ self.vectors.T + self.engine.kernel.coef0)
        return values @ weights, (slopes * weights) @ self.vectors

    @abstractmethod
    def _compute_derivatives(self, arguments: Array) -> list[Array]:
        """Return k(u) and its derivatives up to the expansion order, each of shape (boxes, vectors)."""

    @abstractmethod
    def _bound_derivative(self, order: int, lower: Array, upper: Array) -> Array:
        """Bound the absolute derivative of k of order `order` for u in [lower, upper]."""

    @abstractmethod
    def _bound_term_error(self, middle: Array, argument_radius: Array) -> Array:
        """Bound the fp64 error of each support vector's Taylor terms."""

    @abstractmethod
    def _bound_directly(self, lower: Array, upper: Array, radius: Array, error: Array) -> list[tuple[Array, Array]]:
        """Return bounds that need no expansion. They are tighter on large boxes."""


class PolynomialBounder(DotProductBounder):
    """The linear kernel is the polynomial of degree 1."""

    def __init__(self, engine: SvmEngine) -> None:
        self._degree = int(engine.kernel.degree)
        super().__init__(engine, min(select_taylor_order(engine.input_count), max(self._degree, 1)))
        self.relative_error += 8 * self._degree * FP64_ROUNDING

    def build_series(self, weights: Array, centre: Array, radius: Array) -> PowerSeries | None:
        """Expand (m + d . t)^n = sum_k C(n, k) m^(n - k) (d . t)^k, with each input scaled to t in [-1, 1]."""
        degree, coef0, varies = self._degree, self.engine.kernel.coef0, radius > 0
        if not (1 < degree <= MAX_DEGREE and varies.any()):
            return None
        vectors, weights = self.vectors[weights != 0], weights[weights != 0]
        middle, magnitude = vectors @ centre + coef0, np.abs(vectors) @ (np.abs(centre) + radius) + abs(coef0)
        by_degree = np.array(
            [float(comb(degree, k)) * compute_power(middle, degree - k) * weights for k in range(degree + 1)]
        )
        error = self.relative_error + 16 * degree * (self.engine.input_count + 8) * FP64_ROUNDING
        error_bound = error * np.abs(weights) @ compute_power(magnitude, degree)
        return PowerSeries((vectors * radius)[:, varies], by_degree, np.ones(varies.sum()), 0.0, error_bound)

    def _compute_derivative(self, order: int, arguments: Array) -> Array:
        return float(perm(self._degree, order)) * compute_power(arguments, max(self._degree - order, 0))

    def _compute_derivatives(self, arguments: Array) -> list[Array]:
        return [self._compute_derivative(order, arguments) for order in range(self.terms.order + 1)]

    def _bound_derivative(self, order: int, lower: Array, upper: Array) -> Array:
        return self._compute_derivative(order, np.maximum(-lower, upper))

    def _bound_term_error(self, middle: Array, argument_radius: Array) -> Array:
        return self.relative_error * compute_power(np.abs(middle) + argument_radius, self._degree)

    def _bound_directly(self, lower: Array, upper: Array, radius: Array, error: Array) -> list[tuple[Array, Array]]:
        if self._degree % 2 == 0:
            lower, upper = np.abs(np.clip(0, lower, upper)), np.maximum(-lower, upper)
        return [self.bound_weighted_sum(compute_power(lower, self._degree), compute_power(upper, self._degree))]


class SigmoidBounder(DotProductBounder):
    def __init__(self, engine: SvmEngine) -> None:
        super().__init__(engine, select_taylor_order(engine.input_count))
        self.vector_cost += 70

    def _compute_derivatives(self, arguments: Array) -> list[Array]:
        values = np.tanh(arguments)
        slopes = 1 - values * values
        return [values, *(slopes * np.polyval(_compute_tanh_factor(n), values) for n in range(1, self.terms.order + 1))]

    def _bound_derivative(self, order: int, lower: Array, upper: Array) -> Array:
        min_distance = np.maximum(np.maximum(lower, -upper), 0)
        return _bound_tanh_factor(order) * np.minimum(4 * np.exp(-2 * min_distance), 1)

    def _bound_term_error(self, middle: Array, argument_radius: Array) -> Array:
        return self.relative_error * compute_power(2 + 2 * argument_radius, self.terms.order)

    def _bound_directly(self, lower: Array, upper: Array, radius: Array, error: Array) -> list[tuple[Array, Array]]:
        relaxation = TANH.relax(lower, upper)
        value = self.sum_weighted(relaxation.offset + relaxation.slope * (lower + upper) / 2)
        linear_radius = (np.abs(self.compute_moments(relaxation.slope, self.vectors)) * radius[:, None]).sum(axis=2)
        rounding = relaxation.slope * error + self.relative_error * (1 + relaxation.slope * np.maximum(-lower, upper))
        error_bound = linear_radius + self.sum_abs_weighted(relaxation.radius + rounding)
        return [self.bound_weighted_sum(relaxation.lower, relaxation.upper), (value - error_bound, value + error_bound)]


@lru_cache
def _compute_tanh_factor(order: int) -> Array:
    """Return the coefficients of Q, where the derivative of tanh of order `order` is (1 - tanh^2) Q(tanh)."""
    return np.ones(1) if order == 1 else np.polyder(np.polymul([-1, 0, 1], _compute_tanh_factor(order - 1)))


@lru_cache
def _bound_tanh_factor(order: int) -> float:
    """Bound |Q| on [-1, 1]. By Markov's inequality, it exceeds its maximum on the grid by less than 2%."""
    return 1.02 * float(np.abs(np.polyval(_compute_tanh_factor(order), np.linspace(-1, 1, 4001))).max())
