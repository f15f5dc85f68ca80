"""Verified eigenvalue bounds. Each includes its fp64 rounding error, and is NaN if a factorization fails."""

from math import comb

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.svm.engine import compute_power
from bmllint.families.svm.verification.polynomials import get_monomials
from bmllint.model.engine import FP64_ROUNDING

_BLOCK_ELEMENTS = 2**18


def estimate_eigen_cost(size: int) -> float:
    return 0.35 * size**3 + 130 * size**2 + 2e5


def bound_largest_eigenvalue(matrix: Array) -> float:
    """Return an upper bound on the largest eigenvalue of the symmetric part of `matrix`.

    LAPACK's eigenvalue is only an estimate. It is verified by a Cholesky factorization of the shifted matrix, whose
    backward error has a known bound (Rump's test of positive definiteness).
    """
    size, matrix = len(matrix), (matrix + matrix.T) / 2
    margin = 8 * (size + 2) ** 2 * FP64_ROUNDING * (size * np.abs(matrix).max() + 1e-290)
    if not np.isfinite(margin):
        return np.nan
    try:
        estimate = np.linalg.eigvalsh(matrix)[-1]
        np.linalg.cholesky((estimate + margin) * np.eye(size) - matrix)
    except np.linalg.LinAlgError:
        return np.nan
    return float(estimate + 2 * margin)


def compute_dominating_factor(gram: Array, error: float) -> Array:
    """Return L such that L L' - G is positive semidefinite, where G is the exact Gram matrix.

    The entries of `gram` are at most 1 and within `error` of those of G.
    """
    size = len(gram)
    try:
        return np.linalg.cholesky(gram + size * (2 * error + 8 * (size + 2) * FP64_ROUNDING) * np.eye(size))
    except np.linalg.LinAlgError:
        return np.full_like(gram, np.nan)


def count_factor_columns(vector_count: int, variable_count: int, degree: int) -> int:
    return min(comb(variable_count + degree - 1, degree), vector_count)


def bound_power_sum(units: Array, weights: Array, degree: int, fold: int) -> float:
    """Bound |sum_i weights[i] (units[i] . t)^degree| for |t| = 1. `units` has unit rows, shape (vectors, variables).

    The sum is a symmetric tensor. The bound is the spectral norm of its unfolding with `fold` indices on one side.
    fold = degree // 2 is tightest, and fold = 0 is cheapest.
    """
    vector_count, variable_count = units.shape
    error = 8 * degree * (variable_count + 8) * FP64_ROUNDING
    if count_factor_columns(vector_count, variable_count, fold) < vector_count:
        terms = get_monomials(variable_count, fold)
        factor = (terms.evaluate_at(units) * terms.normalizers)[:, terms.of_degree[fold]]
    else:
        factor = compute_dominating_factor(compute_power(units @ units.T, fold), error)
    factor *= weights[:, None]
    square = np.zeros((factor.shape[1],) * 2)
    block_size = max(_BLOCK_ELEMENTS // vector_count, 128)
    for start in range(0, vector_count, block_size):
        rows = slice(start, start + block_size)
        square += factor[rows].T @ (compute_power(units[rows] @ units.T, degree - fold) @ factor)
    allowance = (2 * error + 8 * vector_count * FP64_ROUNDING) * np.square(np.abs(weights).sum())
    return float(np.sqrt(bound_largest_eigenvalue(square) + allowance))
