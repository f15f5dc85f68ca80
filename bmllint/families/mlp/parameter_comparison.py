"""Compares two MLPs, weight by weight."""

from functools import partial

import numpy as np

from bmllint.core.array_types import Array
from bmllint.diagnostics.finding import Location
from bmllint.families.mlp.engine import DenseLayer, MlpEngine
from bmllint.model.matrix import Matrix
from bmllint.model.parameter_comparison import (
    ComparisonCounts,
    InputSteering,
    compare_matrices,
    compare_settings,
    compute_row_keys,
    match_keys,
    sum_counts,
)

_PROBE_SCALES = np.array([0.3, 1, 3, 10, -1, -3])[:, None]


def structures_differ(actual: MlpEngine, expected: MlpEngine) -> bool:
    return [layer.weights.shape for layer in actual.layers] != [layer.weights.shape for layer in expected.layers]


def compare_parameters(actual: MlpEngine, expected: MlpEngine, tolerance: float) -> ComparisonCounts:
    counts = []
    for layer_index, (actual_layer, expected_layer, declared) in enumerate(
        zip(actual.layers, expected.layers, actual.declared.layers)
    ):
        description, location = f"the activation of layer {layer_index + 1}", declared.node.at("activationFunction")
        counts.append(
            compare_settings(description, actual_layer.activation.name, expected_layer.activation.name, location)
        )
        matrix = actual.declared.get_matrices()[layer_index]
        if np.array_equal(actual_layer.weights, expected_layer.weights) and np.array_equal(
            _get_biases(actual_layer), _get_biases(expected_layer)
        ):
            counts.append(ComparisonCounts(matrix.values.size))
        else:
            expected_values = _append_biases(expected_layer)
            actual_values = _restore_printed_values(_append_biases(actual_layer), expected_values, matrix)
            counts.append(
                compare_matrices(
                    actual_values, expected_values, tolerance, partial(_describe_weight, actual, layer_index)
                )
            )
    return sum_counts(counts)


def align_parameters(actual: MlpEngine, expected: MlpEngine) -> MlpEngine:
    layers = list(expected.layers)
    for layer_index, actual_layer in enumerate(actual.layers[:-1]):
        layer, next_layer = layers[layer_index : layer_index + 2]
        order = match_keys(compute_row_keys(_append_biases(actual_layer)), compute_row_keys(_append_biases(layer)))
        layers[layer_index] = layer._replace(weights=layer.weights[order], bias=_get_biases(layer)[order])
        layers[layer_index + 1] = next_layer._replace(weights=next_layer.weights[:, order])
    return MlpEngine(expected.declared, layers)


def _get_biases(layer: DenseLayer) -> Array:
    """Return zeros for a missing bias, since exporters omit biases that are all zero."""
    return np.zeros(len(layer.weights), np.float32) if layer.bias is None else layer.bias


def _append_biases(layer: DenseLayer) -> Array:
    return np.column_stack([layer.weights, _get_biases(layer)])


def _restore_printed_values(values: Array, expected_values: Array, matrix: Matrix) -> Array:
    """Re-read in fp64 the rows of `values` that have an entry 1 ulp from `expected_values`.

    An fp64 weight that is printed and then cast to fp32 is rounded twice, and may differ by 1 ulp from a direct cast.
    Only the digits in the file distinguish this from a real change.
    """
    rows = np.flatnonzero(
        ((values != expected_values) & (np.nextafter(values, expected_values) == expected_values)).any(axis=1)
    )
    actual_values = values.astype(np.float64) if len(rows) else values
    for row in rows.tolist():
        location = matrix.at(row)
        if isinstance(location, Location) and (text := location.element.get(location.attribute or "")):
            items = text.split(",")
            actual_values[row, : len(items)] = list(map(float, items))
    return actual_values


def _describe_weight(
    engine: MlpEngine, layer_index: int, neuron: int, column: int
) -> tuple[str, Location, InputSteering]:
    layer = engine.layers[layer_index]
    is_bias = column == layer.weights.shape[1]
    source = (
        f"neuron {column + 1} of layer {layer_index}"
        if layer_index
        else ""
        if is_bias
        else engine.names.format_input(column)
    )
    neuron_name = f"neuron {neuron + 1} in layer {layer_index + 1}"
    description = f"the bias of {neuron_name}" if is_bias else f"the weight from {source} to {neuron_name}"
    location = engine.declared.get_matrices()[layer_index].at(
        neuron, None if is_bias and layer.bias is None else column
    )
    source_neurons = [(layer_index - 1, column)] if layer_index and not is_bias else []
    return description, location, partial(_generate_probe_inputs, engine, [(layer_index, neuron), *source_neurons])


def _generate_probe_inputs(engine: MlpEngine, neurons: list[tuple[int, int]], points: Array) -> Array:
    """Return inputs that would maximize or minimize each (layer index, neuron) if the earlier layers were linear."""
    lower, upper = points.min(axis=0), points.max(axis=0)
    probes = []
    for layer_index, neuron in neurons:
        direction = engine.layers[layer_index].weights[neuron]
        for layer in reversed(engine.layers[:layer_index]):
            direction = direction @ layer.weights
        probes.append((lower + upper) / 2 + _PROBE_SCALES * np.sign(direction) * (upper - lower) / 2)
    return np.concatenate(probes)
