"""Builds an MLP from matrix products, additions and activations."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families import mlp
from bmllint.families.mlp.activations import SOFTMAX_ACTIVATIONS
from bmllint.families.mlp.declaration import Mlp
from bmllint.model.engine import AffineTransform
from bmllint.onnx.graph import GraphNode
from bmllint.onnx.interpreter.declarations import DeclarationBuilder
from bmllint.onnx.interpreter.operator_declaration import Operator
from bmllint.onnx.interpreter.shape_operators import get_constant
from bmllint.onnx.interpreter.symbolic_values import (
    ConstantTensor,
    Estimator,
    ExecutionState,
    SymbolicLabel,
    SymbolicTensor,
    SymbolicValue,
    UnsupportedGraphError,
    create_output,
    extract_scaling,
    is_in_order,
    scatter_columns,
)

ACTIVATION_OPERATORS = "Tanh Sigmoid Relu Softmax Exp Softplus Softsign Sin Cos Abs LogSoftmax Sign".split()  # noqa: SIM905
_SINGLE_AXIS_SOFTMAX_OPSET = 13
_SOFTPLUS_LINEAR_THRESHOLD = 17  # softplus(x) rounds to x in fp32 for x at or above this


class GraphLayer(NamedTuple):
    weights: ConstantTensor  # shape (neurons, inputs)
    node: GraphNode  # the activation node, or the MatMul or Gemm node if there is none
    bias: ConstantTensor | None = None
    activation: str = "identity"

    def replace_parameters(self, weights: Array, bias: Array) -> GraphLayer:
        bias_source = self.bias or self.weights
        return self._replace(weights=self.weights._replace(values=weights), bias=bias_source._replace(values=bias))

    @property
    def biases(self) -> Array:
        return self.bias.values if self.bias else np.zeros(len(self.weights.values), np.float32)

    def fold_input_scaling(self, scaling: AffineTransform) -> GraphLayer:
        """W (s * x + o) + b = (W * s) x + (b + W o), for the scalings s and offsets o."""
        weights = self.weights.values
        return self.replace_parameters(weights * scaling.scalings, self.biases + weights @ scaling.offsets)


@dataclass(frozen=True, eq=False)
class MlpEstimator(Estimator):
    family = mlp.FAMILY
    layers: tuple[GraphLayer, ...]

    @property
    def output_count(self) -> int:
        return len(self.layers[-1].weights.values)

    @property
    def has_probability_output(self) -> bool:
        return self.layers[-1].activation == "sigmoid"

    def replace_last_layer(self, layer: GraphLayer) -> Self:
        return replace(self, layers=(*self.layers[:-1], layer))

    def select_outputs(self, columns: Array) -> Self:
        last = self.layers[-1]
        if last.activation in SOFTMAX_ACTIVATIONS and sorted(columns) != list(range(self.output_count)):
            raise UnsupportedGraphError(f"a network that outputs only a part of its {last.activation}")
        return self.replace_last_layer(last.replace_parameters(last.weights.values[columns], last.biases[columns]))

    def fold_input_scaling(self, scaling: AffineTransform) -> Self:
        return replace(self, layers=(self.layers[0].fold_input_scaling(scaling), *self.layers[1:]), is_derived=True)

    def fold_output_scaling(self, scaling: AffineTransform) -> Self | None:
        last = self.layers[-1]
        if last.activation != "identity":
            return None
        scaled = last.replace_parameters(last.weights.values * scaling.scalings[:, None], scaling.apply(last.biases))
        return replace(self.replace_last_layer(scaled), is_derived=True)

    def remap_inputs(self, columns: Array, width: int) -> Self:
        first = self.layers[0]
        weights = first.weights._replace(values=scatter_columns(first.weights.values, columns, width))
        return replace(self, layers=(first._replace(weights=weights), *self.layers[1:]))

    def build_declaration(self, builder: DeclarationBuilder) -> Mlp:
        shared = {"numLayers": len(self.layers), "usesBias": any(layer.bias for layer in self.layers)}
        configured, layers = [], []
        for layer_number, layer in enumerate(self.layers, 1):
            weights, name = layer.weights.values, f"MlpLayer{layer_number}"
            values = np.empty((len(weights), weights.shape[1] + shared["usesBias"]), np.float32)
            values[:, -1] = layer.biases
            values[:, : weights.shape[1]] = weights
            bias_column = {weights.shape[1]: layer.bias.part} if layer.bias else {}
            matrix = builder.create_matrix("WeightMatrix", layer.weights.part, values, bias_column)
            activation = f"ACT_FN_{layer.activation.upper()}"
            layers.append(builder.create_node(name, layer.node.part, [matrix], activationFunction=activation))
            configured.append(
                builder.create_node(name, layer.node.part, numNeurons=len(weights), activationFunction=activation)
            )
        first = self.layers[0].weights
        configuration = builder.create_node(
            "Configuration", first.part, (), numInputNeurons=first.values.shape[1], **shared
        )
        node = builder.create_node("Parameters", self.node.part, (), engine=self.family.engine_type, **shared)
        return Mlp(builder.add_numbered(node, layers), builder.add_numbered(configuration, configured))


def apply_matmul(
    node: GraphNode, left: SymbolicValue, right: SymbolicValue, bias: SymbolicValue | None = None
) -> SymbolicTensor:
    """Start a dense layer from MatMul or Gemm. If the weights are the left operand, samples are columns."""
    attributes = node.attributes
    transpose_left, transpose_right = attributes.get("transA"), attributes.get("transB")
    match left, right:
        case SymbolicTensor() as tensor, ConstantTensor() as matrix:
            elements = tensor.elements.mT if transpose_left and tensor.elements.ndim > 1 else tensor.elements
            values = matrix.values if transpose_right else matrix.values.T
        case ConstantTensor() as matrix, SymbolicTensor(elements=elements) as tensor if elements.ndim <= 2:
            elements = elements if transpose_right else elements.T
            values = matrix.values.T if transpose_left else matrix.values
        case _:
            raise UnsupportedGraphError("a graph whose matrix product is not that of a dense layer")
    if not (values.ndim in (1, 2) and values.size and values.dtype.kind == "f"):
        raise UnsupportedGraphError("a network whose weights are not a floating-point matrix")
    weights = np.atleast_2d(values)
    alpha, beta = attributes.get("alpha", 1), attributes.get("beta", 1)
    layer = GraphLayer(matrix._replace(values=weights if alpha == 1 else alpha * weights), node)
    if bias is not None and beta:
        layer = layer._replace(bias=_broadcast_bias(bias, len(weights), beta))
    network = _append_layer(tensor.source, tensor._replace(elements=elements).get_row(weights.shape[1]), layer)
    shape = (*elements.shape[:-1], *values.shape[:-1])
    shape = shape if tensor is left else shape[::-1]
    if layer.bias and bias and np.broadcast_shapes(shape, get_constant(bias).shape) != shape:
        raise UnsupportedGraphError("a network whose bias differs between the rows of a batch")
    return create_output(network, shape)


def _append_layer(source: Estimator | None, elements: Array, layer: GraphLayer) -> MlpEstimator:
    if source is None:
        return MlpEstimator(layer.node, elements, False, (layer,))
    if not isinstance(source, MlpEstimator):
        raise UnsupportedGraphError("a graph that feeds one model into another")
    if not is_in_order(elements, source.output_count):
        source = source.select_outputs(elements["column"])
    if scaling := extract_scaling(elements):  # such as a batch normalisation between two layers
        layer, source = layer.fold_input_scaling(scaling), replace(source, is_derived=True)
    return replace(source, node=layer.node, layers=(*source.layers, layer))


def add_bias(node: GraphNode, first: SymbolicValue, second: SymbolicValue) -> SymbolicTensor | None:
    """Return None if the addition is not the bias of the preceding matrix product."""
    tensor, bias = (second, first) if isinstance(first, ConstantTensor) else (first, second)
    if not (
        isinstance(tensor, SymbolicTensor) and isinstance(network := tensor.source, MlpEstimator) and tensor.is_identity
    ):
        return None
    last = network.layers[-1]
    if last.bias or last.activation != "identity" or not isinstance(bias, ConstantTensor):
        return None
    biased = network.replace_last_layer(last._replace(bias=_broadcast_bias(bias, network.output_count)))
    return create_output(replace(biased, node=node), np.broadcast_shapes(tensor.elements.shape, bias.values.shape))


def _broadcast_bias(bias: SymbolicValue, neuron_count: int, factor: float = 1) -> ConstantTensor:
    if not isinstance(bias, ConstantTensor):
        raise UnsupportedGraphError("a graph that combines several branches")
    return bias._replace(values=factor * np.broadcast_to(bias.values.ravel(), neuron_count))


def match_relu(
    node: GraphNode, first: SymbolicValue, second: SymbolicValue | None = None, upper: SymbolicValue | None = None
) -> SymbolicTensor | None:
    """Match Max(x, 0) and Clip(x, 0) as ReLU. Return None for any other use."""
    tensor, lower = (second, first) if node.operator == "Max" and isinstance(first, ConstantTensor) else (first, second)
    if (
        isinstance(tensor, SymbolicTensor)
        and isinstance(lower, ConstantTensor)
        and upper is None
        and not lower.values.any()
        and np.broadcast_shapes(tensor.elements.shape, lower.values.shape) == tensor.elements.shape
    ):
        return apply_activation(node, tensor, name="relu")
    return None


def apply_activation(node: GraphNode, tensor: SymbolicTensor, *, name: str = "") -> SymbolicTensor:
    name, network, elements = name or node.operator.lower(), tensor.source, tensor.elements
    if not isinstance(network, MlpEstimator) or network.layers[-1].activation != "identity":
        raise UnsupportedGraphError(f"a graph in which {node.operator} does not follow a dense layer")
    if name in SOFTMAX_ACTIVATIONS and _get_softmax_size(node, elements.shape) != elements.size:
        raise UnsupportedGraphError(f"a network whose {node.operator} is not applied along the neuron axis")
    if not is_in_order(elements.ravel(), network.output_count):
        network = network.select_outputs(elements["column"].ravel())
    if scaling := extract_scaling(elements.ravel()):
        network = network.fold_output_scaling(scaling) or network
    return _set_activation(node, network, name, elements.shape)


def _get_softmax_size(node: GraphNode, shape: tuple[int, ...]) -> int:
    """Return how many values are normalized together. Before opset 13, that includes all axes after `axis`."""
    if node.opset < _SINGLE_AXIS_SOFTMAX_OPSET:
        return math.prod(shape[node.attributes.get("axis", 1) :])
    return shape[int(node.attributes.get("axis", -1))]


def _set_activation(node: GraphNode, network: MlpEstimator, name: str, shape: tuple[int, ...]) -> SymbolicTensor:
    last = network.layers[-1]._replace(activation=name, node=node)
    return create_output(replace(network.replace_last_layer(last), node=node), shape)


def match_composite_activation(node: GraphNode, trace: ExecutionState, *_: SymbolicValue) -> SymbolicTensor | None:
    """Match PyTorch's softsign, x / (abs(x) + 1), and softplus, where(x > 20, x, softplus(x))."""
    producers, values = trace.producers, trace.values

    def is_produced_by(name: str, operator: str, *inputs: str) -> bool:
        return name in producers and producers[name].operator == operator and producers[name].inputs[:1] == [*inputs]

    if node.operator == "Div":
        pre_activation, divisor = node.inputs
        producer, shifted = producers.get(divisor), values[divisor]
        if not (
            producer
            and isinstance(shifted, SymbolicTensor)
            and any(is_produced_by(name, "Abs", pre_activation) for name in producer.inputs)
        ):
            return None
        is_softsign = (shifted.elements["scale"] == 1).all() and (shifted.elements["offset"] == 1).all()
        if is_softsign and isinstance(shifted.source, MlpEstimator) and producer.operator == "Add":
            return _set_activation(node, shifted.source, "softsign", shifted.elements.shape)
        return None
    condition, pre_activation, softplus_name = node.inputs
    if (
        isinstance(values[condition], SymbolicLabel)
        and is_produced_by(condition, "Greater", pre_activation)
        and is_produced_by(softplus_name, "Softplus", pre_activation)
    ):
        softplus = values[softplus_name]
        if (
            isinstance(softplus, SymbolicTensor)
            and (get_constant(values[producers[condition].inputs[1]]) >= _SOFTPLUS_LINEAR_THRESHOLD).all()
        ):
            return softplus
    return None


OPERATORS = (
    Operator("MatMul", apply_matmul),
    Operator("Gemm", apply_matmul, "alpha beta broadcast transA transB"),
    Operator("Add", add_bias, "broadcast"),
    Operator("Max", match_relu),
    Operator("Clip", match_relu, min_opset=11),
    Operator("Div", match_composite_activation, takes_trace=True),
    Operator("Where", match_composite_activation, takes_trace=True),
    *(Operator(name, apply_activation, "axis" if "Softmax" in name else "") for name in ACTIVATION_OPERATORS),
)
