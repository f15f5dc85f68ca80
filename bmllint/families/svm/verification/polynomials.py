"""Polynomials in several variables, as coefficients along the last axis of an array."""

from functools import cached_property, lru_cache
from itertools import combinations_with_replacement, pairwise
from math import comb, factorial

import numpy as np

from bmllint.core.array_types import Array

_MAX_TERMS = 130
_MAX_ORDER = 6


def select_taylor_order(variable_count: int) -> int:
    orders = range(_MAX_ORDER, 1, -1)
    return next((order for order in orders if comb(variable_count + order, order) <= _MAX_TERMS), 1)


def bound_quadratic(linear: Array, square: Array) -> tuple[Array, Array]:
    """Return the exact range of sum(linear * t + square * t^2) over the last axis, for each t in [-1, 1]."""
    abs_linear = np.abs(linear)
    has_interior_vertex, vertex_value = abs_linear < 2 * np.abs(square), -linear * (linear / (4 * square))
    lower = np.where(has_interior_vertex & (square > 0), vertex_value, square - abs_linear)
    upper = np.where(has_interior_vertex & (square < 0), vertex_value, square + abs_linear)
    return lower.sum(axis=-1), upper.sum(axis=-1)


class Monomials:
    """The monomials of degree <= `order`, in graded lexicographic order."""

    def __init__(self, variable_count: int, order: int) -> None:
        self.variables, self.order = variable_count, order
        terms = [t for degree in range(order + 1) for t in combinations_with_replacement(range(variable_count), degree)]
        self._index = {term: index for index, term in enumerate(terms)}
        self.count = len(terms)
        starts = [0, *(comb(variable_count + degree, degree) for degree in range(order + 1))]
        self.of_degree = [slice(start, end) for start, end in pairwise(starts)]
        self._parent = np.array([self._index[term[:-1]] for term in terms])
        self._last = np.array([term[-1] if term else 0 for term in terms])
        self._last_power = np.array([term.count(term[-1]) if term else 1 for term in terms])
        self._squares = [self._index[variable, variable] for variable in range(variable_count) if order > 1]
        self._is_even = np.array([all(term.count(variable) % 2 == 0 for variable in term) for term in terms])
        self._is_mixed = np.arange(self.count) > variable_count  # neither constant, nor linear, nor a square
        self._is_mixed[self._squares] = False
        self._products: dict[tuple[int, int], Array] = {}

    def evaluate_at(self, points: Array, over_factorials: bool = False) -> Array:
        """Return shape (points, monomials). With `over_factorials`, these are the coefficients of exp(point . t)."""
        values = np.ones((len(points), self.count))
        for terms in self.of_degree[1:]:
            values[:, terms] = values[:, self._parent[terms]] * points[:, self._last[terms]]
            if over_factorials:
                values[:, terms] /= self._last_power[terms]
        return values

    @cached_property
    def exponents(self) -> Array:
        """Shape (monomials, variables)."""
        return np.array([np.bincount(np.array(term, int), minlength=self.variables) for term in self._index])

    @cached_property
    def normalizers(self) -> Array:
        """With these factors, the monomials of degree p at x and at y have the scalar product (x . y)^p."""
        arrangements = np.array([factorial(len(term)) for term in self._index], float)
        return np.sqrt(arrangements * self.evaluate_at(np.ones((1, self.variables)), over_factorials=True)[0])

    @cached_property
    def product_ids(self) -> Array:
        """An ID per pair of monomials, flattened. Pairs with the same product have the same ID."""
        padded = np.array([(*term, *[self.variables] * (self.order - len(term))) for term in self._index])
        factors = np.sort(np.concatenate(np.broadcast_arrays(padded[:, None], padded[None]), axis=2), axis=2)
        codes = factors @ (self.variables + 1) ** np.arange(2 * self.order)
        return np.unique(codes.ravel(), return_inverse=True)[1]

    def multiply_by_series(self, coefficients: Array, variable: int, series: list[Array]) -> Array:
        """Multiply by 1 + series[0] t + series[1] t^2 + ..., where t is `variable`, and truncate at `order`."""
        product = coefficients.copy()
        for power, factor in enumerate(series, 1):
            targets = self._get_product_indices(variable, power)
            product[..., targets] += coefficients[..., : len(targets)] * factor
        return product

    def _get_product_indices(self, variable: int, power: int) -> Array:
        if (variable, power) not in self._products:
            terms = list(self._index)[: self.of_degree[self.order - power].stop]
            self._products[variable, power] = np.array(
                [self._index[tuple(sorted(t + (variable,) * power))] for t in terms]
            )
        return self._products[variable, power]

    def bound_range(self, coefficients: Array) -> tuple[Array, Array]:
        """Bound the polynomial on [-1, 1]^n. The linear terms and pure squares are bounded exactly."""
        linear = coefficients[..., self.of_degree[1]]
        lower, upper = bound_quadratic(linear, coefficients[..., self._squares] if self._squares else 0 * linear)
        # An even monomial lies in [0, 1], and any other in [-1, 1].
        centre = coefficients[..., 0] + coefficients @ (self._is_mixed * self._is_even / 2)
        radius = np.abs(coefficients) @ (self._is_mixed * (1 - self._is_even / 2))
        return lower + centre - radius, upper + centre + radius


@lru_cache(maxsize=8)
def get_monomials(variable_count: int, order: int) -> Monomials:
    return Monomials(variable_count, order)
