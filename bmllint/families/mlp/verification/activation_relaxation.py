"""Linear relaxations of the activations, including the rounding error of an fp32 engine."""

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.mlp.activations import Activation
from bmllint.model.engine import FP32_ROUNDING
from bmllint.verification.relaxation import (
    EXP,
    TANH,
    CriticalPoints,
    LinearRelaxation,
    ScalarFunction,
    make_symmetric_pair,
)

FP32_MAX = float(np.finfo(np.float32).max)
FP32_TINY = float(np.finfo(np.float32).tiny)  # anything smaller may be flushed to zero

_ACTIVATION_ERROR = 16 * FP32_ROUNDING  # relative; 8 ulp
_MAX_PERIODIC_WIDTH = 6  # less than 2 pi, so each stationary point occurs at most once
_PERIODIC = ("sin", "cos")


def _build_periodic_solver(phase: float) -> CriticalPoints:
    """Return a solver for cos(x + phase) = slope, for x in [start, start + 2 pi)."""

    def find_stationary_points(slope: Array, start: Array) -> list[Array]:
        return [start + (x - phase - start) % (2 * np.pi) for x in make_symmetric_pair(np.arccos(slope))]

    return find_stationary_points


_STATIONARY_POINTS: dict[str, CriticalPoints] = {
    "abs": lambda slope, _: [0.0],
    "tanh": TANH.critical_points,
    "sigmoid": lambda slope, _: make_symmetric_pair(2 * np.arccosh(0.5 / np.sqrt(slope))),
    "exp": EXP.critical_points,
    "softplus": lambda slope, _: [np.log(slope / (1 - slope))],
    "softsign": lambda slope, _: make_symmetric_pair(1 / np.sqrt(slope) - 1),
    "sin": _build_periodic_solver(0),
    "cos": _build_periodic_solver(np.pi / 2),
}
_NONNEGATIVE_RANGES = {"sigmoid": (0, 1), "exp": (0, np.inf), "softplus": (0, np.inf)}


def build_curve(activation: Activation) -> ScalarFunction:
    return ScalarFunction(
        activation.apply, _STATIONARY_POINTS[activation.name], is_increasing=activation.name not in ("abs", *_PERIODIC)
    )


def bound_activation_error(values: Array) -> Array:
    """Bound the fp32 error of a smooth, non-periodic activation whose exact outputs are `values`."""
    return _ACTIVATION_ERROR * np.abs(values) + FP32_TINY


def relax_activation(activation: Activation, lower: Array, upper: Array) -> LinearRelaxation:
    """Relax an element-wise activation f: |f(z) - slope * z - offset| <= radius for z in [lower, upper]."""
    name = activation.name
    if name == "identity":
        return LinearRelaxation(np.ones_like(lower), np.zeros_like(lower), np.zeros_like(lower), lower, upper)
    if name == "sign":
        return LinearRelaxation.from_interval(np.sign(lower), np.sign(upper))
    if name == "relu":
        output_lower, output_upper = np.maximum(lower, 0), np.maximum(upper, 0)
        slope = (output_upper - output_lower) / (upper - lower)
        half_gap = slope * (output_lower - lower) / 2
        return LinearRelaxation(slope, half_gap, half_gap, output_lower, output_upper)
    relaxed_bounds = build_curve(activation).relax(lower, upper)
    if name == "abs":  # exact in fp32
        return relaxed_bounds
    if name in _PERIODIC:  # the stationary points are computed for one period only
        full_range = LinearRelaxation.from_interval(-np.ones_like(lower), np.ones_like(lower))
        relaxed_bounds = _select_relaxation(upper - lower > _MAX_PERIODIC_WIDTH, full_range, relaxed_bounds)
    below, above = (
        bound_activation_error(endpoints) + _ACTIVATION_ERROR * (name in _PERIODIC)
        for endpoints in (relaxed_bounds.lower, relaxed_bounds.upper)
    )
    range_min, range_max = _NONNEGATIVE_RANGES.get(name, (-1, 1))
    lower, upper = (
        np.maximum(relaxed_bounds.lower - below, range_min),
        np.minimum(relaxed_bounds.upper + above, range_max),
    )
    if name == "exp":
        lower, upper = np.fmin(lower, FP32_MAX), np.where(upper > FP32_MAX, np.inf, upper)
    return LinearRelaxation(
        relaxed_bounds.slope, relaxed_bounds.offset, relaxed_bounds.radius + np.maximum(below, above), lower, upper
    )


def relax_softmax(
    activation: Activation, lower: Array, upper: Array, log_lower: Array, log_upper: Array
) -> tuple[LinearRelaxation, Array]:
    """Relax softmax or log-softmax, given bounds on the logits z and on the exact log-probabilities.

    Return the relaxation, which is linear in z - mix . z, and `mix`, the gradient of logsumexp at the centre of the
    box. All arrays have shape (boxes, neurons).
    """
    centre, radius = (lower + upper) / 2, (upper - lower) / 2
    log_sum = compute_logsumexp(centre)
    mix = np.exp(centre - log_sum)
    # logsumexp is convex. Hoeffding's lemma and log(t) <= t - 1 each bound its distance from the tangent.
    exponential_gap = (np.exp(upper - log_sum) - mix * (1 + radius)).sum(axis=1, keepdims=True)
    tangent_gap = np.fmin(radius.max(axis=1, keepdims=True) ** 2 / 2, exponential_gap)
    error = _bound_log_probability_error(log_lower)
    offset = (mix * centre).sum(axis=1, keepdims=True) - log_sum - tangent_gap / 2
    endpoints = _widen_log_probabilities(log_lower, log_upper)
    relaxed_bounds = LinearRelaxation(np.ones_like(lower), offset, tangent_gap / 2 + error, *endpoints)
    if activation.name == "softmax":
        outer = EXP.relax(*endpoints)
        radius = outer.radius + outer.slope * relaxed_bounds.radius + FP32_TINY
        relaxed_bounds = LinearRelaxation(outer.slope, outer.offset + outer.slope * offset, radius, *endpoints)
    constant = LinearRelaxation.from_interval(*bound_softmax(activation, log_lower, log_upper))
    relaxed_bounds = relaxed_bounds._replace(lower=constant.lower, upper=constant.upper)
    return _select_relaxation(relaxed_bounds.radius < constant.radius, relaxed_bounds, constant), mix


def bound_softmax(activation: Activation, log_lower: Array, log_upper: Array) -> tuple[Array, Array]:
    """Bound the fp32 outputs of softmax or log-softmax, given bounds on the exact log-probabilities."""
    lower, upper = _widen_log_probabilities(log_lower, log_upper)
    if activation.name == "softmax":
        return np.maximum(np.exp(lower) - FP32_TINY, 0), np.minimum(np.exp(upper) + FP32_TINY, 1)
    return lower, upper


def _widen_log_probabilities(log_lower: Array, log_upper: Array) -> tuple[Array, Array]:
    upper = np.minimum(log_upper * (1 - _ACTIVATION_ERROR) + bound_softmax_error(log_upper.shape[1]), 0)
    return log_lower - _bound_log_probability_error(log_lower), upper


def _bound_log_probability_error(log_lower: Array) -> Array:
    return _ACTIVATION_ERROR * np.abs(log_lower) + bound_softmax_error(log_lower.shape[1])


def compute_logsumexp(values: Array) -> Array:
    """Reduce shape (boxes, neurons) to (boxes, 1). This is ten times as fast as `np.logaddexp.reduce`."""
    peaks = values.max(axis=1, keepdims=True)
    return np.log(np.exp(values - peaks).sum(axis=1, keepdims=True)) + peaks


def _select_relaxation(condition: Array, chosen: LinearRelaxation, otherwise: LinearRelaxation) -> LinearRelaxation:
    return LinearRelaxation(*(np.where(condition, first, second) for first, second in zip(chosen, otherwise)))


def bound_softmax_error(neuron_count: int) -> float:
    """Bound the fp32 error of a log-probability, from the exponentials, their sum and the division."""
    return 3 * _ACTIVATION_ERROR + 2 * neuron_count * FP32_ROUNDING
