"""Bound a polynomial on a box by a sum-of-squares (SOS) certificate.

The polynomial is z' M z, where z holds the normalized monomials of t; those of degree p have squared norm |t|^(2p).
If D - M is positive semidefinite for a diagonal D, then z' D z is an upper bound. Gradient descent optimizes D for one
value of |t|^2 (the shell), and adds to M a matrix N from the null space, z' N z = 0.
"""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.svm.verification.eigenvalue_bounds import bound_largest_eigenvalue, estimate_eigen_cost
from bmllint.families.svm.verification.polynomials import Monomials
from bmllint.model.engine import FP64_ROUNDING

_INITIAL_STEP, _FINAL_STEP = 0.1, 0.002
_INITIAL_TEMPERATURE, _FINAL_TEMPERATURE = 0.1, 0.005  # of the softmax over the eigenvalues
_NULL_STEP_SCALE, _BOX_STEP_SCALE = 8.0, 2.5  # multiples of the step size
_ADAM_BETA1, _ADAM_BETA2 = 0.6, 0.95


def solve_knapsack(gains: Array, squared_radii: Array, totals: Array) -> Array:
    """Solve the fractional knapsack max gains . y, with 0 <= y <= squared_radii and sum(y) = total, for each total."""
    order = np.argsort(-gains)
    return np.interp(totals, np.cumsum([0, *squared_radii[order]]), np.cumsum([0, *(gains * squared_radii)[order]]))


class SosCertificate(NamedTuple):
    """With u = |t|^2 / shell, the polynomial is at most the sum over degrees p of

    by_degree[p] u^p + (by_variable[p] . t^2 / shell) u^(p - 1).
    """

    shell: float
    by_degree: Array
    by_variable: Array  # (order, variables), starting at degree 1; non-negative

    def bound_intervals(self, squared_radii: Array, edges: Array) -> Array:
        """Return an upper bound for each interval of |t|^2 between consecutive `edges`."""
        powers = (edges / self.shell) ** np.arange(len(self.by_degree))[:, None]
        positive_part = np.maximum(self.by_degree, 0) @ powers
        for gains, power in zip(self.by_variable, powers):
            positive_part += solve_knapsack(gains, squared_radii, edges) / self.shell * power
        negative_part = np.maximum(-self.by_degree, 0) @ powers
        relative_error = 16 * (len(squared_radii) + 16) * FP64_ROUNDING
        return positive_part[1:] * (1 + relative_error) - negative_part[:-1] * (1 - relative_error)


def find_certificate(
    matrix: Array, terms: Monomials, squared_radii: Array, shell: float, steps: int
) -> Generator[float, None, SosCertificate]:
    """Yield the cost of each step. The certificate is valid on the whole box and tightest near |t|^2 = `shell`."""
    degrees = terms.exponents.sum(axis=1)
    scales = np.sqrt(shell) ** degrees
    matrix = matrix * np.outer(scales, scales)
    scale = np.sqrt(np.linalg.norm(matrix @ matrix)) + 1e-100  # an upper bound on the spectral norm
    by_degree = np.eye(terms.order + 1)[degrees].T
    by_variable = [terms.exponents.T * by_degree[degree] / degree for degree in range(1, terms.order + 1)]
    # Per multiplier: its contribution to the diagonal (rows) and to the bound on the shell (costs).
    rows, free_count = np.vstack([by_degree, *by_variable]), len(by_degree)
    costs = np.concatenate([np.ones(free_count), np.tile(squared_radii / shell, terms.order)])
    # A narrow input needs a large multiplier.
    step_scales = np.concatenate(
        [np.ones(free_count), np.tile(_BOX_STEP_SCALE * np.sqrt(squared_radii.max() / squared_radii), terms.order)]
    )

    multipliers, null_matrix = yield from _optimize_multipliers(matrix / scale, terms, rows, costs, step_scales, steps)
    multipliers, null_matrix = multipliers * scale, null_matrix * scale
    diagonal = multipliers @ rows
    excess = bound_largest_eigenvalue(matrix + _project_onto_null_space(null_matrix, terms) - np.diag(diagonal))
    extent = np.abs(matrix).max() + np.abs(null_matrix).max() + (np.abs(multipliers) @ rows).max()
    excess += 64 * terms.count**2 * FP64_ROUNDING * extent
    return SosCertificate(shell, multipliers[:free_count] + excess, multipliers[free_count:].reshape(terms.order, -1))


def _project_onto_null_space(matrix: Array, terms: Monomials) -> Array:
    """Return the nearest matrix N, in the Frobenius norm, with z' N z = 0 for all t."""
    ids, weights = terms.product_ids, np.outer(terms.normalizers, terms.normalizers).ravel()
    components = np.bincount(ids, matrix.ravel() * weights) / np.bincount(ids, weights * weights)
    return matrix - (weights * components[ids]).reshape(matrix.shape)


def _optimize_multipliers(
    matrix: Array, terms: Monomials, rows: Array, costs: Array, step_scales: Array, steps: int
) -> Generator[float, None, tuple[Array, Array]]:
    """Minimize the bound on the shell with Adam, with a softmax for the largest eigenvalue. Any result is sound."""
    free_count = terms.order + 1
    multipliers, null_matrix = np.zeros(len(rows)), np.zeros_like(matrix)
    multiplier_optimizer, null_optimizer = _Adam(), _Adam()
    best, best_bound = (multipliers, null_matrix), np.inf
    for progress in np.linspace(0, 1, steps):
        try:
            values, vectors = np.linalg.eigh(matrix + null_matrix - np.diag(multipliers @ rows))
        except np.linalg.LinAlgError:
            break
        if (bound := free_count * values[-1] + multipliers @ costs) < best_bound:
            best, best_bound = (multipliers, null_matrix), bound
        softmax_weights = np.exp(
            (values - values[-1]) / (_INITIAL_TEMPERATURE * (_FINAL_TEMPERATURE / _INITIAL_TEMPERATURE) ** progress)
        )
        slope = (vectors * (free_count * softmax_weights / softmax_weights.sum())) @ vectors.T
        step_size = _INITIAL_STEP + (_FINAL_STEP - _INITIAL_STEP) * progress
        gradient = costs - rows @ slope.diagonal()
        multipliers = multipliers - step_size * step_scales * multiplier_optimizer.compute_direction(
            gradient, np.square(gradient)
        )
        multipliers[free_count:] = np.maximum(multipliers[free_count:], 0)
        gradient = _project_onto_null_space(slope, terms)
        null_matrix = null_matrix - step_size * _NULL_STEP_SCALE * null_optimizer.compute_direction(
            gradient, np.square(gradient).sum()
        )
        yield 1.2 * estimate_eigen_cost(terms.count)
    return best


class _Adam:
    def __init__(self) -> None:
        self._mean: Array | float = 0.0
        self._square: Array | float = 0.0
        self._weight = 0.0

    def compute_direction(self, gradient: Array, square: Array) -> Array:
        self._mean = _ADAM_BETA1 * self._mean + (1 - _ADAM_BETA1) * gradient
        self._square = _ADAM_BETA2 * self._square + (1 - _ADAM_BETA2) * square
        self._weight = _ADAM_BETA2 * self._weight + 1 - _ADAM_BETA2
        return self._mean / np.sqrt(self._square / self._weight + 1e-12)
