"""MLP inference in fp32."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.sampling import sample_around_origin
from bmllint.diagnostics.finding import Location
from bmllint.families.mlp.activations import ACTIVATIONS, SOFTMAX_ACTIVATIONS, Activation
from bmllint.families.mlp.declaration import Mlp
from bmllint.families.mlp.outliers import find_outliers, is_diverged_neuron
from bmllint.model.engine import (
    MIN_OUTLIER_MAGNITUDE,
    Engine,
    InputSamples,
    OutputKind,
    ParameterFactor,
    ParameterOutlier,
)

# Sampling scales, as multiples of the estimated input scale.
_NEAR = (1.0, 0.3, 3.0, 2.0)
_WIDE = (1.0, 0.1, 3.0, 0.3, 10.0, 2.0, 30.0)
_WIDE_WHEN_STANDARDISED = (1.0, 0.1, 3.0, 0.3, 6.0, 2.0, 4.0)


class DenseLayer(NamedTuple):
    weights: Array  # (neurons, inputs)
    bias: Array | None
    activation: Activation

    @classmethod
    def from_matrix(cls, matrix: Array, uses_bias: bool, activation: Activation) -> DenseLayer:
        if uses_bias:
            return cls(matrix[:, :-1].astype(np.float32), matrix[:, -1].astype(np.float32), activation)
        return cls(matrix.astype(np.float32), None, activation)

    def apply(self, activations: Array) -> Array:
        pre_activations = activations.dot(self.weights.T)
        if self.bias is not None:
            pre_activations += self.bias
        return self.activation.apply(pre_activations)


class MlpEngine(Engine):
    declared: Mlp
    precision = "fp32"

    def __init__(self, declared: Mlp, layers: list[DenseLayer]) -> None:
        super().__init__(declared, layers[0].weights.shape[1], len(layers[-1].weights))
        self.layers = layers
        self.multiply_adds = sum([layer.weights.size for layer in layers])
        self.max_width = max([max(layer.weights.shape) for layer in layers])
        self.block_rows = max(256, 2**17 // self.max_width)

    @classmethod
    def build(cls, mlp: Mlp) -> MlpEngine:
        uses_bias = mlp.node.get("usesBias")
        layers = [
            DenseLayer.from_matrix(matrix.values, uses_bias, ACTIVATIONS[layer.node.get("activationFunction")])
            for layer, matrix in zip(mlp.layers, mlp.get_matrices())
        ]
        return cls(mlp, layers)

    def evaluate_batch(self, inputs: Array) -> Array:
        activations = inputs.astype(self.layers[0].weights.dtype)
        for layer in self.layers:
            activations = layer.apply(activations)
        return activations

    def iter_activations(self, inputs: Array) -> Iterator[Array]:
        """Yield the activations of each layer, shape (rows, neurons)."""
        activations = inputs.astype(np.float32)
        for layer in self.layers:
            yield (activations := layer.apply(activations))

    @property
    def output_kind(self) -> OutputKind:
        score_activations = SOFTMAX_ACTIVATIONS if self.output_count > 1 else ("sigmoid",)
        return OutputKind.SCORES if self.layers[-1].activation.name in score_activations else OutputKind.VALUES

    @cached_property
    def max_column_weights(self) -> list[Array]:
        """Per layer, the maximum absolute weight of each input column."""
        return [np.maximum.reduce(np.abs(layer.weights)) for layer in self.layers]

    @cached_property
    def max_weights(self) -> list[float]:
        """Per layer, the maximum absolute weight."""
        return [max(peaks.tolist()) for peaks in self.max_column_weights]

    def get_factors(self) -> list[ParameterFactor]:
        matrices = self.declared.get_matrices()
        return [ParameterFactor(f"weights of {m.title}", layer.weights, m) for layer, m in zip(self.layers, matrices)]

    def find_outliers(self) -> Iterator[ParameterOutlier]:
        matrices = self.declared.get_matrices()
        for layer, peak, matrix, previous in zip(self.layers, self.max_weights, matrices, [None, *matrices]):
            # The last layer's bias is the output offset, which may have any magnitude.
            biases = [] if layer.bias is None or layer is self.layers[-1] else layer.bias.tolist()
            if max(map(abs, [peak, *biases])) > MIN_OUTLIER_MAGNITUDE:
                is_linear_fit = len(self.layers) == 1 == self.output_count
                candidates = find_outliers(matrix, matrix.values if biases else layer.weights, is_linear_fit)
                yield from (
                    outlier for outlier in candidates if not (previous and is_diverged_neuron(outlier, previous))
                )

    def compute_input_effects(self) -> Array:
        return self.max_column_weights[0]

    def locate_overflow(self, point: Array) -> tuple[Location, str]:
        for activations, matrix, layer in zip(self.iter_activations(point), self.declared.get_matrices(), self.layers):
            if not np.isfinite(activations).all():
                neuron = int(np.argmin(np.isfinite(activations[0])))
                cause = f"neuron {neuron + 1} of {matrix.title} ({layer.activation.name}) overflows fp32"
                return matrix.at(neuron), cause
        return super().locate_overflow(point)

    def arrays(self) -> dict[str, Array]:
        arrays = {}
        for number, layer in enumerate(self.layers, 1):
            arrays[f"layer {number} weights"] = layer.weights
            if layer.bias is not None:
                arrays[f"layer {number} biases"] = layer.bias
        return arrays

    def describe_architecture(self) -> str:
        return " -> ".join([str(self.input_count), *(f"{len(d.weights)} {d.activation.name}" for d in self.layers)])

    def sample_inputs(self, count: int, wide: bool = False) -> InputSamples:
        if self._is_standardised:
            points = sample_around_origin(count, self.input_count, _WIDE_WHEN_STANDARDISED if wide else _NEAR)
            # Only an input transform with offsets gives the location of the training data.
            centred = self.input_transform is not None and any(self.input_transform.offsets.tolist())
            return InputSamples(points, slice(1, None, 4) if centred and not wide else slice(0))
        unit = sample_around_origin(count, self.input_count, _WIDE if wide else _NEAR)
        points = unit * self._natural_scale
        if wide:  # large weights may also model steep steps at unit-scale inputs
            points[1::3] = unit[1::3]
        if wide and (centre := self._estimate_data_centre()) is not None:
            points[::3] += centre
        return InputSamples(points, slice(0))

    @cached_property
    def _natural_scale(self) -> Array:
        """The input magnitudes at which the first layer's pre-activations are about 1."""
        peaks = self.max_column_weights[0].astype(np.float64)
        return 2 / math.sqrt(self.input_count) / np.where(peaks > 1e-20, peaks, 1)

    @property
    def _is_standardised(self) -> bool:
        return self.input_transform is not None and 1e-2 < self.max_weights[0] < 1e2

    def _estimate_data_centre(self) -> Array | None:
        """Solve W x + b = 0 by least squares, if large first-layer biases indicate a folded-in standardisation."""
        weights, bias, activation = self.layers[0]
        if bias is None or np.abs(bias).max() < 3 or weights.size * min(weights.shape) > 5e7:
            return None
        if activation.name == "relu" and len(bias) >= 6 and (bias < 0).all():  # centring gives both signs
            return None
        scaled = weights * self._natural_scale
        centre = np.linalg.lstsq(scaled, -bias.astype(np.float64), rcond=None)[0]
        explains_bias = np.abs(scaled @ centre + bias).max() < max(0.2 * np.abs(bias).max(), 3)
        return centre * self._natural_scale if explains_bias else None
