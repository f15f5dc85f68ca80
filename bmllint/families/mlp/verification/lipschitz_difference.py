"""Bound |new(x) - old(x)| for two MLPs of the same architecture by layer-wise Lipschitz propagation.

The bound is coarse, but proportional to the parameter differences, so it decides a small change for any input count.
"""

from typing import NamedTuple

import numpy as np

from bmllint.core.array_types import Array, Box
from bmllint.families.mlp.activations import Activation
from bmllint.families.mlp.engine import MlpEngine
from bmllint.families.mlp.verification.activation_relaxation import (
    FP32_TINY,
    bound_activation_error,
    bound_softmax_error,
    relax_activation,
)
from bmllint.families.mlp.verification.affine_layer import AffineLayer
from bmllint.model.difference import bound_sum_rounding_error, compute_difference_coefficients
from bmllint.model.engine import FP32_ROUNDING, FP64_ROUNDING

_LIPSCHITZ_CONSTANTS = {"sigmoid": 0.25} | dict.fromkeys(
    ["identity", "relu", "abs", "tanh", "softplus", "softsign", "sin", "cos"], 1
)


class DifferenceBounds(NamedTuple):
    """The fp32 values of both networks lie in [lower, upper] and differ by at most `gap`. Shapes: (neurons,)."""

    lower: Array
    upper: Array
    gap: Array


def bound_deviation(new: MlpEngine, old: MlpEngine, box: Box) -> Array | None:
    """Return the bound on `box`, shape (outputs,), with NaN where a sum may overflow.

    Return None if the architectures differ or an activation has no Lipschitz constant.
    """
    shapes = [[(layer.weights.shape, layer.activation.name) for layer in engine.layers] for engine in (new, old)]
    if shapes[0] != shapes[1]:
        return None
    bounds = bound_input_difference(new, old, box)
    for new_layer, old_layer in zip(map(AffineLayer.from_dense, new.layers), map(AffineLayer.from_dense, old.layers)):
        if new_layer.activation.name not in ("softmax", *_LIPSCHITZ_CONSTANTS):
            return None
        bounds = bound_activation_difference(
            new_layer.activation, bound_affine_difference(new_layer, old_layer, bounds)
        )
    new_scale, old_scale, constant = compute_difference_coefficients(new, old)
    magnitude = np.maximum(-bounds.lower, bounds.upper)
    output_error = bound_sum_rounding_error(new, 0, magnitude.max()) + bound_sum_rounding_error(old, 0, magnitude.max())
    return np.abs(new_scale) * bounds.gap + np.abs(new_scale + old_scale) * magnitude + np.abs(constant) + output_error


def bound_input_difference(new: MlpEngine, old: MlpEngine, box: Box) -> DifferenceBounds:
    """Bound the inputs of the first layers, after the fp64 input transforms and the cast to fp32."""
    # The transforms are affine, so their exact difference is largest at an endpoint of each input's range.
    corners = np.array([engine.apply_input_transform(np.array(box)) for engine in (new, old)])
    abs_offsets = sum(np.abs(engine.input_transform.offsets) for engine in (new, old) if engine.input_transform)
    error = 2 * FP32_ROUNDING * np.abs(corners).max(axis=(0, 1)) + 8 * FP64_ROUNDING * abs_offsets + FP32_TINY
    gap = np.abs(corners[0] - corners[1]).max(axis=0) + 2 * error
    return DifferenceBounds(corners.min(axis=(0, 1)) - error, corners.max(axis=(0, 1)) + error, gap)


def bound_affine_difference(new: AffineLayer, old: AffineLayer, inputs: DifferenceBounds) -> DifferenceBounds:
    """Bound the pre-activations: |W x + b - (W' x' + b')| <= |W| |x - x'| + |W - W'| |x'| + |b - b'| + rounding."""
    lower, upper, gap = inputs
    magnitude = np.maximum(-lower, upper)
    change = np.abs(new.weights - old.weights) @ magnitude + np.abs(new.bias - old.bias)
    error = new.bound_rounding_error(magnitude) + old.bound_rounding_error(magnitude)
    centre = new.weights @ (lower + upper) / 2 + new.bias
    radius = new.abs_weights @ (upper - lower) / 2 + change + error
    return DifferenceBounds(centre - radius, centre + radius, new.abs_weights @ gap + change + error)


def bound_activation_difference(activation: Activation, pre_activations: DifferenceBounds) -> DifferenceBounds:
    """Bound the activations: |f(z) - f(z')| <= L |z - z'| + rounding. For softmax, L is 1/2 in the maximum norm."""
    lower, upper, gap = pre_activations
    if activation.name == "softmax":
        gap = np.full_like(gap, gap.max() / 2 + 4 * bound_softmax_error(len(gap)))
        return DifferenceBounds(np.zeros_like(gap), np.ones_like(gap), gap)
    relaxation = relax_activation(activation, lower[None], upper[None])
    lower, upper = relaxation.lower[0], relaxation.upper[0]
    error = 2 * bound_activation_error(np.maximum(-lower, upper) + 1)  # + 1: sin and cos have an absolute error
    return DifferenceBounds(
        lower, upper, np.minimum(_LIPSCHITZ_CONSTANTS[activation.name] * gap + error, upper - lower)
    )
