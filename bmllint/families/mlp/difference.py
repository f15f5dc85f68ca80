"""Merge two MLPs into one product network that computes new(x) - old(x)."""

import numpy as np

from bmllint.core.array_types import Array, Box
from bmllint.families.mlp.activations import SOFTMAX_ACTIVATIONS
from bmllint.families.mlp.engine import DenseLayer, MlpEngine
from bmllint.families.mlp.verification.affine_layer import IDENTITY
from bmllint.model.difference import (
    bound_sum_rounding_error,
    compute_difference_coefficients,
    expand_transform,
    has_same_input_transform,
)
from bmllint.model.engine import Engine
from bmllint.model.family import DifferenceEngine


def subtract_engines(new: MlpEngine, old: MlpEngine, box: Box) -> DifferenceEngine | None:
    """Return None if the activations differ or include a softmax.

    The verifier bounds each layer's fp32 error for any summation order, which covers both networks. The allowance
    covers the fp64 error of the two output transforms.
    """
    activations = [layer.activation.name for layer in new.layers]
    if activations != [layer.activation.name for layer in old.layers] or set(activations) & set(SOFTMAX_ACTIVATIONS):
        return None
    pairs, layers = list(zip(new.layers, old.layers)), []
    if shares_inputs := has_same_input_transform(new, old):
        # Identical leading layers are shared, so their outputs are equal by construction.
        while len(pairs) > 1 and _are_equal(*pairs[0]):
            layers.append(pairs.pop(0)[0])
    else:
        pairs.insert(0, (_build_input_layer(new), _build_input_layer(old)))
    layers += [_stack_layers(*pair, shares_inputs=index == 0) for index, pair in enumerate(pairs)]
    new_scale, old_scale, constant = compute_difference_coefficients(new, old)
    layers.append(DenseLayer(np.hstack([np.diag(new_scale), np.diag(old_scale)]), constant, IDENTITY))
    engine = MlpEngine(new.declared, layers)
    engine.input_transform = new.input_transform if shares_inputs else None
    return DifferenceEngine(engine, bound_sum_rounding_error(new, 0, 0) + bound_sum_rounding_error(old, 0, 0))


def _are_equal(first: DenseLayer, second: DenseLayer) -> bool:
    return np.array_equal(first.weights, second.weights) and np.array_equal(_get_bias(first), _get_bias(second))


def _build_input_layer(engine: Engine) -> DenseLayer:
    scalings, offsets = expand_transform(engine.input_transform, engine.input_count)
    return DenseLayer(np.diag(scalings), offsets, IDENTITY)


def _stack_layers(first: DenseLayer, second: DenseLayer, shares_inputs: bool) -> DenseLayer:
    """Stack the weights vertically if `shares_inputs`, else block-diagonally."""
    top, bottom = first.weights, second.weights
    if not shares_inputs:
        top, bottom = np.pad(top, ((0, 0), (0, bottom.shape[1]))), np.pad(bottom, ((0, 0), (top.shape[1], 0)))
    return DenseLayer(np.vstack([top, bottom]), np.concatenate([_get_bias(first), _get_bias(second)]), first.activation)


def _get_bias(layer: DenseLayer) -> Array:
    return np.zeros(len(layer.weights), layer.weights.dtype) if layer.bias is None else layer.bias
