"""Merge two support vector regressors into one that computes new(x) - old(x). Unchanged vectors cancel."""

import numpy as np

from bmllint.core.array_types import Box
from bmllint.families.svm.engine import SvmEngine
from bmllint.model.difference import (
    bound_sum_rounding_error,
    compute_difference_coefficients,
    has_same_input_transform,
)
from bmllint.model.family import DifferenceEngine


def subtract_engines(new: SvmEngine, old: SvmEngine, box: Box) -> DifferenceEngine | None:
    has_labels = new.labels is not None or old.labels is not None
    if has_labels or new.kernel != old.kernel or not has_same_input_transform(new, old):
        return None
    new_scale, old_scale, constant = compute_difference_coefficients(new, old)
    vectors, unique_indices = np.unique(np.concatenate([new.vectors, old.vectors]), axis=0, return_inverse=True)
    coefficients = np.bincount(
        unique_indices, np.concatenate([new.coefficients[0] * new_scale, old.coefficients[0] * old_scale])
    )
    kept = np.flatnonzero(coefficients) if coefficients.any() else np.arange(1)
    rho = new.rho * new_scale + old.rho * old_scale - constant
    difference = SvmEngine(new.declared, new.kernel, vectors[kept], coefficients[None, kept], rho, None, None)
    difference.input_transform = new.input_transform
    return DifferenceEngine(difference, _bound_rounding_error(new, box) + _bound_rounding_error(old, box))


def _bound_rounding_error(engine: SvmEngine, box: Box) -> float:
    """Bound the fp64 error of evaluating `engine` on `box` and of merging its coefficients."""
    name, gamma, coef0, degree = engine.kernel
    rounding_count = engine.input_count + 4.0
    if name == "rbf":
        # Distances are expanded around a point among the vectors, so their error grows with the vectors' spread.
        rounding_count *= 1 + 8 * gamma * np.square(np.ptp(engine.vectors, axis=0)).sum()
        kernel_bounds = np.full(len(engine.vectors), 1.0 if gamma >= 0 else np.inf)
    else:
        kernel_bounds = np.abs(engine.vectors) @ np.abs(engine.apply_input_transform(np.array(box))).max(axis=0)
        if name != "linear":
            kernel_bounds = abs(gamma) * kernel_bounds + abs(coef0)
        if name == "polynomial":
            kernel_bounds, rounding_count = kernel_bounds**degree, rounding_count * degree
    magnitude = np.abs(engine.coefficients[0]) @ kernel_bounds + abs(engine.rho[0])
    return bound_sum_rounding_error(engine, abs(rounding_count) + len(engine.vectors), magnitude)
