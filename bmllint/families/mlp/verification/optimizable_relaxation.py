"""Relaxations of monotonic activations with optimizable slopes (alpha-CROWN, Xu et al. 2021).

Soundness depends on `compute_lines`, `bound_outputs` and `bound_offset`. A `LineOptimizer` only proposes slopes.
All arrays have shape (neurons, subdomains).
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.mlp.activations import Activation
from bmllint.families.mlp.verification.activation_relaxation import (
    bound_activation_error,
    build_curve,
    relax_activation,
)

_TINY = 1e-20  # keeps quotients finite
_LOWER_LINE_SCORE = 1e-4  # branching score of a ReLU that uses its lower line, relative to its upper line
_MAX_TANGENT_STEP = 0.3  # fraction of the distance from the tangent point to the pre-activation
_SPLIT_BIAS = 0.3  # fraction by which a split moves from the middle of the chord towards the pre-activation


class BoundingLines(NamedTuple):
    """slope * x + offset <= f(x) <= (slope + slope_gap) * x + offset + offset_gap."""

    slope: Array
    offset: Array
    slope_gap: Array
    offset_gap: Array


class LineOptimizer(Protocol):
    """One line per neuron and subdomain: an upper bound where its coefficient is positive, else a lower bound."""

    def select_line(self, alpha: Array, coefficients: Array) -> tuple[Array, Array]:
        """Return the slope and offset for the parameter `alpha`."""

    def take_step(self, alpha: Array, coefficients: Array, pre_activations: Array, rate: Array) -> Array:
        """Update `alpha` to tighten the line at `pre_activations`. Return the change of coefficients * slope."""

    def score_splits(self, coefficients: Array, pre_activations: Array) -> tuple[Array, Array]:
        """Return the estimated improvement from splitting each neuron's interval, and the split value."""


class ReluRelaxation:
    """ReLU, or the identity if `left_slope` is 1. Both are exact in fp32."""

    cost = 1.0  # per neuron, relative to a ReLU

    def __init__(self, activation: Activation) -> None:
        self.apply = activation.apply
        self.left_slope = float(activation.name == "identity")

    def compute_derivative(self, pre_activations: Array) -> Array:
        return np.maximum(pre_activations > 0, self.left_slope, dtype=pre_activations.dtype)

    def bound_outputs(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        return self.apply(lower.copy()), self.apply(upper.copy())

    def estimate_gap(self, lower: Array, upper: Array) -> Array:
        return np.maximum(np.minimum(-lower, upper), 0) * (1 - self.left_slope)

    def compute_chord(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        if self.left_slope:
            return np.ones_like(lower), np.zeros_like(lower)
        below, above = np.maximum(-lower, 0), np.maximum(upper, 0)
        slope = above / np.maximum(above + below, np.finfo(lower.dtype).tiny)
        return slope, slope * below

    def compute_lines(self, lower: Array, upper: Array) -> BoundingLines:
        chord, offset = self.compute_chord(lower, upper)
        slope = self.compute_derivative(lower + upper)
        return BoundingLines(slope, np.zeros_like(lower), chord - slope, offset)

    def bound_offset(self, slope: Array, coefficients: Array, lower: Array, upper: Array) -> Array:
        """Return the maximum of coefficients * (f(x) - slope * x) for x in [lower, upper]."""
        candidates = (lower, upper, np.minimum(np.maximum(lower, 0), upper))
        first, last, kink = (coefficients * (self.apply(x.copy()) - slope * x) for x in candidates)
        return np.maximum(np.maximum(first, last), kink)

    def create_optimizer(self, lower: Array, upper: Array) -> LineOptimizer:
        return _ReluLineOptimizer(self, lower, upper)


class _ReluLineOptimizer:
    """The upper line is the chord. `alpha` is the slope of the lower line, which passes through the origin."""

    def __init__(self, relaxation: ReluRelaxation, lower: Array, upper: Array) -> None:
        self._chord, self._offset = relaxation.compute_chord(lower, upper)
        self._min_slope, self._max_slope = np.floor(self._chord), np.ceil(self._chord)

    def select_line(self, alpha: Array, coefficients: Array) -> tuple[Array, Array]:
        np.minimum(np.maximum(alpha, self._min_slope, out=alpha), self._max_slope, out=alpha)
        is_above = (coefficients > 0).astype(coefficients.dtype)
        return alpha + is_above * (self._chord - alpha), is_above * self._offset

    def take_step(self, alpha: Array, coefficients: Array, pre_activations: Array, rate: Array) -> Array:
        negative_part = np.maximum(-coefficients, 0)
        step = np.minimum(
            np.maximum(rate * pre_activations / (negative_part + _TINY), self._min_slope - alpha),
            self._max_slope - alpha,
        )
        alpha += step
        return step * negative_part

    def score_splits(self, coefficients: Array, pre_activations: Array) -> tuple[Array, Array]:
        # The lower line has no gap to close, but a split still helps the multipliers converge.
        return (np.maximum(coefficients, _LOWER_LINE_SCORE * -coefficients) + _TINY) * self._offset, np.zeros_like(
            pre_activations
        )


class SmoothRelaxation:
    """A smooth, increasing activation that is convex below `inflection` and concave above it."""

    cost = 2.0

    def __init__(self, activation: Activation, slope_from: Callable[[Array], Array], inflection: float) -> None:
        self._activation, self.curve = activation, build_curve(activation)
        self.apply, self.slope_from, self.inflection = activation.apply, slope_from, inflection

    def compute_derivative(self, pre_activations: Array) -> Array:
        return self.slope_from(self.apply(pre_activations.copy()))

    def bound_outputs(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        output_lower, output_upper = self.apply(lower.copy()), self.apply(upper.copy())
        return output_lower - bound_activation_error(output_lower), output_upper + bound_activation_error(output_upper)

    def estimate_gap(self, lower: Array, upper: Array) -> Array:
        return (self.apply(upper.copy()) - self.apply(lower.copy())) * (upper - lower)

    def compute_lines(self, lower: Array, upper: Array) -> BoundingLines:
        relaxed_bounds = relax_activation(self._activation, lower, upper)
        return BoundingLines(
            relaxed_bounds.slope,
            relaxed_bounds.offset - relaxed_bounds.radius,
            np.zeros_like(lower),
            2 * relaxed_bounds.radius,
        )

    def bound_offset(self, slope: Array, coefficients: Array, lower: Array, upper: Array) -> Array:
        """Bound coefficients * (f(x) - slope * x) from above for x in [lower, upper], including fp32 rounding."""
        output_lower, output_upper = self.apply(lower.copy()), self.apply(upper.copy())
        below, above = self.curve.compute_residual_bounds(slope, lower, upper, output_lower, output_upper)
        return np.maximum(coefficients * below, coefficients * above) + np.abs(coefficients) * bound_activation_error(
            np.maximum(-output_lower, output_upper)
        )

    def create_optimizer(self, lower: Array, upper: Array) -> LineOptimizer:
        return _SmoothLineOptimizer(self, lower, upper)


class _SmoothLineOptimizer:
    """`alpha` is the tangent point. Where no tangent is a valid bound on the interval, the chord is used."""

    def __init__(self, relaxation: SmoothRelaxation, lower: Array, upper: Array) -> None:
        self._relaxation, self._lower, self._upper = relaxation, lower, upper
        self._first_above, self._steepest_above = self._find_tangent_point(lower, upper, 1)
        self._last_below, self._steepest_below = self._find_tangent_point(upper, lower, -1)

    def _find_tangent_point(self, end: Array, far_end: Array, side: int) -> tuple[Array, Array]:
        """Return the point whose tangent passes through (end, f(end)), and the chord slope if it is past `far_end`."""
        apply, inflection = self._relaxation.apply, self._relaxation.inflection
        at_end, tangent_point = apply(end.copy()), np.full_like(end, inflection)
        if inflection == 0:
            tangent_point = -end / 2
            for _ in range(2):
                slope = (apply(tangent_point.copy()) - at_end) / (tangent_point - end)
                tangent_point = side * np.fmax(np.abs(self._relaxation.curve.critical_points(slope, end)[0]), 0)
            tangent_point = np.where(side * end < 0, tangent_point, end)
        tangent_point = np.minimum(np.maximum(tangent_point, self._lower), self._upper)
        chord = (apply(far_end.copy()) - at_end) / (far_end - end)
        return tangent_point, np.where((tangent_point == far_end) & (chord >= 0), chord, 1 / _TINY)

    def select_line(self, alpha: Array, coefficients: Array) -> tuple[Array, Array]:
        is_above = (coefficients > 0).astype(coefficients.dtype)
        first = self._lower + is_above * (self._first_above - self._lower)
        last = self._last_below + is_above * (self._upper - self._last_below)
        x = np.minimum(np.maximum(alpha, first), last)
        value = self._relaxation.apply(x.copy())
        steepest = is_above * self._steepest_above + (1 - is_above) * self._steepest_below
        slope = np.minimum(self._relaxation.slope_from(value), steepest)
        return slope, value - slope * x

    def take_step(self, alpha: Array, coefficients: Array, pre_activations: Array, rate: Array) -> Array:
        curvature = np.abs(coefficients) / 2
        step = (pre_activations - alpha) * np.minimum(rate / (rate + curvature + _TINY), _MAX_TANGENT_STEP)
        alpha += step
        return step * curvature

    def score_splits(self, coefficients: Array, pre_activations: Array) -> tuple[Array, Array]:
        """Split in the segment under the chord, where the relaxation gap is."""
        apply, is_above = self._relaxation.apply, coefficients > 0
        start = np.where(is_above, self._lower, self._last_below)
        end = np.where(is_above, self._first_above, self._upper)
        at_start, middle = apply(start.copy()), (start + end) / 2
        slope = (apply(end.copy()) - at_start) / (end - start + _TINY)
        nearest = np.minimum(np.maximum(pre_activations, start), end)
        gap = sum(np.abs(at_start + slope * (x - start) - apply(x.copy())) for x in (nearest, middle))
        return np.abs(coefficients) * gap, middle + _SPLIT_BIAS * (nearest - middle)


type NeuronRelaxation = ReluRelaxation | SmoothRelaxation

# The derivative as a function of the output, and the inflection point.
_SMOOTH: dict[str, tuple[Callable[[Array], Array], float]] = {
    "tanh": (lambda value: 1 - value * value, 0),
    "sigmoid": (lambda value: value - value * value, 0),
    "softsign": (lambda value: (1 - np.abs(value)) ** 2, 0),
    "softplus": (lambda value: 1 - np.exp(-value), np.inf),
    "exp": (lambda value: value, np.inf),
}
_PIECEWISE_LINEAR = ("relu", "identity")
MONOTONIC_ACTIVATIONS = (*_PIECEWISE_LINEAR, *_SMOOTH)


def create_relaxation(activation: Activation) -> NeuronRelaxation:
    return (
        ReluRelaxation(activation)
        if activation.name in _PIECEWISE_LINEAR
        else SmoothRelaxation(activation, *_SMOOTH[activation.name])
    )
