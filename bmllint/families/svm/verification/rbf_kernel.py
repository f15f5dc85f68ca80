"""Bounds for the RBF kernel, in coordinates scaled by sqrt(2 gamma), where K(x, s) = exp(-|x - s|^2 / 2)."""

from functools import cached_property
from math import factorial, prod, sqrt

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.svm.engine import SvmEngine
from bmllint.families.svm.verification.eigenvalue_bounds import (
    bound_largest_eigenvalue,
    compute_dominating_factor,
    estimate_eigen_cost,
)
from bmllint.families.svm.verification.kernel_bounder import KernelBounder, KernelSumBounds
from bmllint.families.svm.verification.polynomials import bound_quadratic, select_taylor_order
from bmllint.families.svm.verification.power_series import MAX_DEGREE, PowerSeries
from bmllint.model.bounder import FP64_MAX
from bmllint.model.engine import FP64_ROUNDING
from bmllint.verification.relaxation import EXP, LinearRelaxation

_CRAMER = 1.09  # Cramer's inequality: |He_n(t)| exp(-t^2 / 4) <= _CRAMER * sqrt(n!)
_MAX_NORM_COST = 3e8
_MAX_FACTORED_VECTORS = 1200
_MAX_SERIES_RADIUS = 25.0  # up to this radius, a vector whose weight underflows is negligible
_REMAINDER_MARGIN = 1.001  # covers the fp64 error of the remainder formula
_FIXED_INPUT = 1e-9  # an input with at most this radius is treated as constant
_SMALL_REMAINDER = 1e-8  # relative to the sum of absolute weights


class RbfBounder(KernelBounder):
    def __init__(self, engine: SvmEngine) -> None:
        self._origin = engine.vectors[0] / 2 + engine.vectors[-1] / 2
        self._scale = sqrt(2 * abs(engine.kernel.gamma))
        self._sign = -1.0 if engine.kernel.gamma < 0 else 1.0
        super().__init__(engine, (engine.vectors - self._origin) * self._scale, select_taylor_order(engine.input_count))
        self._columns = np.ascontiguousarray(self.vectors.T)
        # The engine expands the squared distance around the vectors' median, so the error of an exponent u
        # is at most rtol * |u| + atol, where atol grows with the extent of the vectors.
        self._extent = np.ptp(engine.vectors, axis=0)
        self._exponent_rtol = 16 * (engine.input_count + 8) * FP64_ROUNDING
        self._exponent_atol = 4 * self._exponent_rtol * (1 + np.square(self._extent * self._scale).sum())
        # The absolute error of one kernel value.
        self._kernel_error = self.relative_error + np.expm1(2 * self._exponent_atol)
        self.vector_cost = 45 + 5 * engine.input_count

    def _bound_sums(self, centre: Array, radius: Array) -> KernelSumBounds:
        max_product = (np.abs(centre - self._origin) + radius + self._extent) @ self._extent
        may_overflow = ~(max_product < FP64_MAX / 4)
        if self._scale == 0:  # zero times an infinite distance
            may_overflow |= ~(
                np.square(np.abs(centre - self._origin) + radius + self._extent).sum(axis=1) < FP64_MAX / 4
            )
        centre, radius = self._normalize_box(centre, radius)
        nearest, central, furthest = self._compute_half_squared_distances(centre, radius)
        nearest = np.maximum(np.minimum(nearest, FP64_MAX) * (1 - self._exponent_rtol) - self._exponent_atol, 0)
        furthest = furthest * (1 + self._exponent_rtol) + self._exponent_atol
        relaxation = EXP.relax(-furthest, -nearest) if self._sign > 0 else EXP.relax(nearest, furthest)
        chord, slopes = self._bound_by_relaxation(relaxation, centre, radius, central, furthest)
        ranges = [self.bound_weighted_sum(relaxation.lower, relaxation.upper), chord]
        if self._sign > 0:
            ranges.append(self._bound_by_taylor_expansion(relaxation, centre, radius, central))
        return KernelSumBounds(ranges, slopes, radius, may_overflow)

    def _normalize_box(self, centre: Array, radius: Array) -> tuple[Array, Array]:
        centre, radius = (centre - self._origin) * self._scale, radius * self._scale
        return centre, radius + 4 * FP64_ROUNDING * (np.abs(centre) + radius)

    def compute_value_and_gradient(self, weights: Array, points: Array) -> tuple[Array, Array]:
        terms = self.engine.evaluate_kernel(points) * weights
        values = terms.sum(axis=1)
        return values, self._sign * (terms @ self.vectors - values[:, None] * (points - self._origin) * self._scale)

    def build_series(self, weights: Array, centre: Array, radius: Array) -> PowerSeries | None:
        """K(c + t, c + d) = exp(-|t|^2 / 2) exp(-|d|^2 / 2) exp(d . t), and the last factor is expanded."""
        centre, radius = self._normalize_box(centre, radius)
        varies, max_norm = radius > _FIXED_INPUT, np.linalg.norm(radius) * (1 + self.relative_error)
        if self._sign < 0 or not varies.any() or not max_norm < _MAX_SERIES_RADIUS:
            return None
        offsets, weights = self.vectors[weights != 0] - centre, weights[weights != 0]
        distances, abs_weights = np.linalg.norm(offsets, axis=1), np.abs(weights)
        degrees = np.arange(MAX_DEGREE + 2)[:, None]
        factors = np.exp(-np.square(distances) / 2) / np.cumprod(np.maximum(degrees, 1.0), axis=0)

        # Per degree and vector, bound the tail from that degree on. Each term is largest at |t|^2 = degree.
        peak_at = np.minimum(np.sqrt(degrees), max_norm)
        terms = factors * (distances * peak_at) ** degrees * np.exp(-np.square(peak_at) / 2)
        is_geometric = 2 * distances * np.minimum(np.sqrt(degrees + 1), max_norm) <= degrees + 1
        kernel_bounds = np.exp(-np.square(np.maximum(distances - max_norm, 0)) / 2)
        remainders = _REMAINDER_MARGIN * np.fmin(np.where(is_geometric, 2 * terms, np.inf), kernel_bounds) @ abs_weights
        term_count = 3 + int(np.argmin(np.maximum(remainders[3:], _SMALL_REMAINDER * abs_weights.sum())))

        # The kernel is 1-Lipschitz, so treating an input as constant adds at most its radius.
        error = 4 * self._kernel_error + radius[~varies].sum() + self._exponent_rtol * (2 * _MAX_SERIES_RADIUS) ** 2
        error_bound = remainders[term_count] + error * abs_weights.sum()
        return PowerSeries(offsets[:, varies], factors[:term_count] * weights, radius[varies], 0.5, error_bound)

    def bound_globally(self, weights: Array) -> tuple[float, float, float]:
        """Bound the sum as a quadratic form: K is the square of a wider RBF kernel, whose feature vectors have norm 1.

        This is tight for a narrow kernel, for which the power series is loose.
        """
        vectors, weights = self.vectors[weights != 0], weights[weights != 0]
        if self._sign < 0 or not 0 < len(vectors) <= _MAX_FACTORED_VECTORS:
            return super().bound_globally(weights)
        half_norms = np.square(vectors).sum(axis=1) / 2
        gram = np.exp(np.minimum(vectors @ vectors.T - half_norms - half_norms[:, None], 0) / 2)
        factor = compute_dominating_factor(gram, 4 * self._kernel_error)
        form = (factor.T * weights) @ factor
        error_bound = 4 * self._kernel_error * np.abs(weights) @ np.square(factor).sum(axis=1)
        below, above = (np.maximum(bound_largest_eigenvalue(side), 0) + error_bound for side in (-form, form))
        return -below, above, 3 * estimate_eigen_cost(len(vectors))

    def _compute_half_squared_distances(self, centre: Array, radius: Array) -> Array:
        """Return |x - s|^2 / 2 for each box's nearest point, centre and furthest corner: shape (3, boxes, vectors)."""
        squares = np.zeros((3, len(centre), len(self.vectors)))
        for column, coordinate, half_width in zip(self._columns, centre.T, radius.T):
            distances = np.abs(column - coordinate[:, None])
            squares[0] += np.square(np.fmax(distances - half_width[:, None], 0))
            squares[1] += np.square(distances)
            squares[2] += np.square(distances + half_width[:, None])
        return squares / 2

    def _bound_by_relaxation(
        self, relaxation: LinearRelaxation, centre: Array, radius: Array, central: Array, furthest: Array
    ) -> tuple[tuple[Array, Array], Array]:
        """Return bounds and gradients. With each exponential relaxed to a line, the sum is a separable quadratic."""
        coefficient = relaxation.slope * self._sign
        moments = self.compute_moments(coefficient, self.powers[:, : self.engine.input_count + 1])
        slopes = moments[..., 1:] - moments[..., :1] * centre[:, None]
        lower, upper = bound_quadratic(slopes * radius[:, None], -moments[..., :1] * np.square(radius)[:, None] / 2)
        value = self.sum_weighted(relaxation.offset - coefficient * central)
        error = relaxation.slope * (
            (furthest + 1) * 4 * self.relative_error
            + self._exponent_atol * (1 + self.relative_error / self._exponent_rtol)
        )
        error_bound = self.sum_abs_weighted(relaxation.radius + error + self.relative_error * relaxation.upper)
        return (value + lower - error_bound, value + upper + error_bound), slopes

    def _bound_by_taylor_expansion(
        self, relaxation: LinearRelaxation, centre: Array, radius: Array, central: Array
    ) -> tuple[Array, Array]:
        """K(c + t, s) = K(c, s) exp(s . t) exp(-c . t - |t|^2 / 2), and the last factor is a Hermite series per input.

        Large coefficients cancel in the polynomial, whereas interval bounds on the kernel values would accumulate.
        """
        terms, at_centre = self.terms, np.exp(-central)
        coefficients = self.compute_moments(at_centre, self.powers)
        for variable, coordinate in enumerate(centre.T[:, :, None, None]):
            series = [np.ones_like(coordinate), -coordinate]
            for power in range(2, terms.order + 1):
                series.append((-coordinate * series[-1] - series[-2]) / power)
            coefficients = terms.multiply_by_series(coefficients, variable, series[1:])
        lower, upper = terms.bound_range(coefficients * terms.evaluate_at(radius)[:, None])

        order = terms.order + 1
        near_vectors = self.sum_abs_weighted(np.sqrt(relaxation.upper))
        derivative = np.fmin(
            _CRAMER * sqrt(factorial(order)) * near_vectors, sqrt(prod(range(1, 2 * order, 2))) * self._norms
        )
        remainder = derivative * np.linalg.norm(radius, axis=1, keepdims=True) ** order / factorial(order)
        growth = 1 + ((np.abs(centre) + self._extent * self._scale + 1) * radius).sum(axis=1, keepdims=True)
        error_bound = remainder + near_vectors * growth**terms.order * 4 * self._kernel_error
        return lower - error_bound, upper + error_bound

    @cached_property
    def _norms(self) -> Array:
        """The RKHS norm of each kernel sum, shape (pairs,), which bounds all its derivatives globally."""
        engine, vector_count = self.engine, len(self.vectors)
        pair_count = len(engine.rho)
        if vector_count * (vector_count * (5 + 0.1 * engine.input_count) + 20 * pair_count) > _MAX_NORM_COST:
            return np.full(pair_count, np.inf)
        squares = np.zeros(pair_count)
        for start in range(0, vector_count, engine.block_rows):
            block = engine.vectors[start : start + engine.block_rows]
            weights = self.sum_weighted(np.eye(len(block), vector_count, start))
            squares += (weights * self.sum_weighted(engine.evaluate_kernel(block))).sum(axis=0)
        error = np.square(self.sum_abs_weighted(np.ones((1, vector_count)))[0]) * self._kernel_error
        return np.sqrt(squares + error)
