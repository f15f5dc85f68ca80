"""Projected gradient ascent (PGD) with momentum, which searches for counterexamples."""

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.mlp.verification.objective import Objective

STEP_COUNT = 30
_MOMENTUM = 0.6
_STEP_DECAY, _STEP_DECAY_AT_REVERSAL = np.float32(0.97), np.float32(0.7)


def compute_value_and_gradient(objective: Objective, points: Array) -> tuple[Array, Array]:
    """Return the objective, shape (points,), and its gradient at `points`, shape (inputs, points)."""
    *hidden, (last_weights, last_bias) = objective.layers_fp32
    activations, slopes = points, []
    for (weights, bias), relaxation in zip(hidden, objective.relaxations):
        pre_activations = weights @ activations + bias
        slopes.append(relaxation.compute_derivative(pre_activations))
        activations = relaxation.apply(pre_activations)
    pre_activations = last_weights @ activations + last_bias
    gradient = last_weights[pre_activations.argmin(axis=0)].T
    for (weights, _), slope in zip(reversed(hidden), reversed(slopes)):
        gradient = weights.T @ (gradient * slope)
    return pre_activations.min(axis=0), gradient


def run_gradient_ascent(objective: Objective, points: Array, step_sizes: Array, lower: Array, upper: Array) -> Array:
    """Return the best iterate of each column of `points`. Each coordinate has a separate, decaying step size."""
    best, best_values = points, np.full(points.shape[1], -np.inf)
    momentum, magnitude = np.zeros_like(points), np.full_like(points, 1e-30)
    for _ in range(STEP_COUNT):
        values, gradient = compute_value_and_gradient(objective, points)
        best, best_values = np.where(values > best_values, points, best), np.fmax(values, best_values)
        previous, momentum, magnitude = (
            momentum,
            _MOMENTUM * momentum + gradient,
            _MOMENTUM * magnitude + np.abs(gradient),
        )
        step_sizes = step_sizes * np.where(momentum * previous < 0, _STEP_DECAY_AT_REVERSAL, _STEP_DECAY)
        points = np.fmin(np.fmax(points + step_sizes * (momentum / magnitude), lower), upper)
    return best
