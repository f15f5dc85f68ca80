"""Bound a kernel sum on a whole box by its power series in the displacement t from the centre.

Input splitting is ineffective above about ten inputs. Here the low degrees are bounded jointly by a sum-of-squares
certificate, and each higher degree by a tensor norm. Both give a function of |t|^2, whose maximum is the bound.
"""

from collections.abc import Generator, Iterator
from math import comb
from typing import NamedTuple

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.svm.verification.eigenvalue_bounds import (
    bound_power_sum,
    count_factor_columns,
    estimate_eigen_cost,
)
from bmllint.families.svm.verification.polynomials import Monomials, get_monomials
from bmllint.families.svm.verification.sum_of_squares import find_certificate, solve_knapsack
from bmllint.model.engine import FP64_ROUNDING

MAX_DEGREE = 48
_MAX_MONOMIALS = 700
_MAX_FOLD_WIDTH = 600
_INTERVAL_COUNT = 4096
_MAX_SHELLS = 6
_NEGLIGIBLE = 0.004  # relative to the bound
_MIN_RELATIVE_RADIUS = 0.01  # of the widest input; smaller radii make the optimization ill-conditioned
_DAMPING_ERROR = 1e-12  # relative; covers the fp64 error of exp(-decay |t|^2) and of the product with it
_UNDERFLOW = 1e-70  # covers every term whose square underflows in fp64


class PowerSeries(NamedTuple):
    """exp(-decay |t|^2) sum_{k, i} weights[k, i] (directions[i] . t)^k, within `error_bound` for |t_j| <= radius[j].

    Shapes: directions (vectors, variables), weights (degrees, vectors), radius (variables,).
    """

    directions: Array
    weights: Array
    radius: Array
    decay: float
    error_bound: float


class EffortLevel(NamedTuple):
    """A sum-of-squares certificate of order p covers the degrees up to 2p."""

    order: int
    steps: int  # of each certificate's optimization
    fold_products: float  # the multiplication budget per tail degree


def bound_damped_values(values: Array, damping: Array) -> Array:
    """Bound values[i] * d from above for d in [damping[i + 1], damping[i]]. `damping` is positive and decreasing."""
    products = values * np.where(values > 0, damping[:-1], damping[1:])
    return products + _DAMPING_ERROR * np.abs(products)


class SeriesBounds:
    """Upper bounds on a series and on its negation, for each interval of |t|^2."""

    LEVELS = (EffortLevel(1, 36, 2e8), EffortLevel(2, 36, 6e9), EffortLevel(2, 120, 6e9), EffortLevel(3, 36, 6e9))

    def __init__(self, series: PowerSeries) -> None:
        self._series = series
        radius = np.maximum(series.radius, _MIN_RELATIVE_RADIUS * series.radius.max())
        self._squared_radii = np.square(radius) * (1 + 4 * FP64_ROUNDING)
        relative_error = 16 * (sum(series.directions.shape) + MAX_DEGREE) * FP64_ROUNDING
        self._edges = (
            np.square(np.linspace(0, 1, _INTERVAL_COUNT + 1)) * self._squared_radii.sum() * (1 + relative_error)
        )
        self._damping = np.exp(-series.decay * self._edges)
        self._degrees = np.arange(len(series.weights))

        # For the tail, narrow inputs are scaled up and the directions scaled down by the same factor.
        stretch = radius.max() / radius
        shrunk = series.directions / np.sqrt(stretch)
        lengths = np.linalg.norm(shrunk, axis=1)
        self._units = shrunk / np.maximum(lengths, 1e-150)[:, None]
        self._unit_weights = series.weights * lengths ** self._degrees[:, None]
        self._max_norms = np.sqrt(solve_knapsack(stretch, self._squared_radii, self._edges[1:]) * (1 + relative_error))
        self._peaks: dict[tuple[int, int], float] = {}  # by degree and fold

        magnitudes = np.abs(series.weights) * np.linalg.norm(series.directions, axis=1) ** self._degrees[:, None]
        self._arithmetic_error = relative_error * np.polyval(magnitudes.sum(axis=1)[::-1], np.sqrt(self._edges[1:]))
        self._error_bound = series.error_bound + _UNDERFLOW * (1 + np.abs(series.weights).sum())
        self._upper_bounds = {sign: np.full(_INTERVAL_COUNT, np.inf) for sign in (1, -1)}

    def get_upper_bound(self, sign: int) -> float:
        return float(self._upper_bounds[sign].max()) + self._error_bound

    def tighten_bounds(self, sign: int, level: EffortLevel) -> Iterator[float]:
        """Decrease `get_upper_bound(sign)`. Yield the cost of each step."""
        order = level.order
        if 2 * order > len(self._degrees) or comb(len(self._squared_radii) + order, order) > _MAX_MONOMIALS:
            return
        terms = get_monomials(len(self._squared_radii), order)
        matrix = sign * self._build_gram_matrix(terms)
        yield 0.1 * len(self._units) * terms.count**2 + 300 * terms.count**2 + 100 * _INTERVAL_COUNT
        tail = yield from self._bound_tail(2 * order + 1, level.fold_products)
        upper_bounds = self._upper_bounds[sign]
        if not (np.isfinite(matrix).all() and np.isfinite(tail).all()):
            return
        for _ in range(_MAX_SHELLS):
            # A shell is a value of |t|^2. The first is the middle edge; later ones are at the largest bound.
            worst = int(upper_bounds.argmax()) if np.isfinite(upper_bounds).all() else _INTERVAL_COUNT // 2
            shell = self._edges[max(worst, _INTERVAL_COUNT // 32)]
            certificate = yield from find_certificate(matrix, terms, self._squared_radii, shell, level.steps)
            sums = certificate.bound_intervals(self._squared_radii, self._edges) + tail + self._arithmetic_error
            previous = upper_bounds[worst]
            np.fmin(upper_bounds, bound_damped_values(sums, self._damping), out=upper_bounds)
            yield 2 * estimate_eigen_cost(terms.count) + 400 * _INTERVAL_COUNT
            if not previous - upper_bounds[worst] > _NEGLIGIBLE * (upper_bounds[worst] - matrix[0, 0]):
                return

    def _build_gram_matrix(self, terms: Monomials) -> Array:
        """Return the symmetric M for which z' M z is the series up to degree 2 * order, with normalized monomials z."""
        values = terms.evaluate_at(self._series.directions) * terms.normalizers
        matrix = np.zeros((terms.count, terms.count))
        for degree, weights in enumerate(self._series.weights[: 2 * terms.order + 1]):
            rows, columns = terms.of_degree[degree // 2], terms.of_degree[(degree + 1) // 2]
            matrix[rows, columns] = (values[:, rows].T * weights) @ values[:, columns]
        return (matrix + matrix.T) / 2

    def _bound_tail(self, first: int, products: float) -> Generator[float, None, Array]:
        """Bound the absolute sum of the degrees >= `first` per interval. Negligible degrees get the cheapest bound."""
        vector_count, variable_count = self._units.shape
        total = np.zeros(_INTERVAL_COUNT)
        for degree in range(first, len(self._degrees)):
            weights, growth = self._unit_weights[degree], self._max_norms**degree
            peak = float(np.abs(weights).sum())
            allowed = _NEGLIGIBLE * (total * self._damping[1:]).max() / (growth * self._damping[1:]).max()
            for fold in (0, self._select_fold(degree, products)):
                if peak > allowed and (degree, fold) not in self._peaks:
                    self._peaks[degree, fold] = bound_power_sum(self._units, weights, degree, fold)
                    width = count_factor_columns(vector_count, variable_count, fold)
                    yield vector_count**2 * (10 + 0.1 * (variable_count + width)) + 2 * estimate_eigen_cost(width)
                peak = float(np.fmin(peak, self._peaks.get((degree, fold), np.inf)))
            total += peak * growth
        return total

    def _select_fold(self, degree: int, products: float) -> int:
        vector_count, variable_count = self._units.shape
        widest = np.clip(products / vector_count**2, 1, _MAX_FOLD_WIDTH)
        return max(
            fold
            for fold in range(degree // 2 + 1)
            if count_factor_columns(vector_count, variable_count, fold) <= widest
        )
