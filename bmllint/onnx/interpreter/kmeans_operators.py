"""Recognises a k-means as argmin over k of |x|^2 - 2 c_k.x + |c_k|^2, with the terms added in any order."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families import kmeans
from bmllint.families.kmeans.declaration import KMeans
from bmllint.onnx.graph import GraphNode, get_dtype
from bmllint.onnx.interpreter.declarations import DeclarationBuilder
from bmllint.onnx.interpreter.mlp_operators import MlpEstimator, apply_matmul
from bmllint.onnx.interpreter.operator_declaration import Operator
from bmllint.onnx.interpreter.symbolic_values import (
    ConstantTensor,
    Estimator,
    PartialResult,
    SymbolicTensor,
    UnsupportedGraphError,
    create_output,
    scatter_columns,
)

DISTANCE_OPERATORS = ("ReduceSumSquare", "ArgMin", "Sqrt")  # those that only a k-means uses


@dataclass(frozen=True, eq=False)
class KMeansEstimator(Estimator):
    family = kmeans.FAMILY
    centroids: ConstantTensor  # shape (clusters, inputs)
    squared_norms: ConstantTensor

    @property
    def has_label_output(self) -> bool:
        return True

    def remap_inputs(self, columns: Array, width: int) -> Self:
        centroids = scatter_columns(self.centroids.values, columns, width)
        return replace(self, centroids=self.centroids._replace(values=centroids))

    def build_declaration(self, builder: DeclarationBuilder) -> KMeans:
        stored = np.append(self.centroids.values, self.squared_norms.values)
        is_fp32 = np.array_equal(stored, stored.astype(np.float32))
        children = [
            builder.create_matrix("Centroids", self.centroids.part, self.centroids.values),
            builder.create_node("SquaredNorms", self.squared_norms.part, values=self.squared_norms.values),
        ]
        return KMeans(
            builder.create_node("Parameters", self.node.part, children),
            builder.create_node("Configuration", self.node.part, fp32=is_fp32),
        )


@dataclass(frozen=True, eq=False)
class QuadraticForm(PartialResult):
    """One row of norm_factor * |x|^2 + weights @ x + bias, or its square root, where x is `input_mapping`."""

    input_mapping: Array
    norm_factor: float
    weights: ConstantTensor  # shape (columns, inputs)
    bias: ConstantTensor  # shape (columns,)
    is_square_root: bool = False


def match_distance_operator(node: GraphNode, *arguments: Any) -> QuadraticForm | SymbolicTensor | None:
    """Apply `node` if it starts or continues a distance computation. Otherwise return None."""
    match node.operator, arguments:
        case "ReduceSumSquare", [SymbolicTensor() as tensor, *axes]:
            return _sum_squares(node, tensor, *axes)
        case _ if not any(isinstance(argument, QuadraticForm) for argument in arguments):
            return None
        case "Identity", [QuadraticForm() as form]:
            return form
        case "Cast", [QuadraticForm() as form] if get_dtype(node.attributes["to"]) in (np.dtype("f4"), np.dtype("f8")):
            return form
        case "ArgMin", [form]:
            return _select_nearest(node, form)
        case _ if any(isinstance(argument, QuadraticForm) and argument.is_square_root for argument in arguments):
            raise UnsupportedGraphError("a graph that computes further values from the distances of a k-means")
        case "Sqrt", [QuadraticForm() as form]:
            return replace(form, is_square_root=True)
        case "Mul", ([form, ConstantTensor(factor)] | [ConstantTensor(factor), form]) if factor.size == 1:
            return _scale_form(form, factor.item())
        case "Add", [first, second]:
            return _add_terms(first, second)
        case "Sub", [first, second]:
            return _add_terms(first, second, -1)
        case "Gemm", [SymbolicTensor() as tensor, ConstantTensor() as matrix, form]:
            return _add_terms(apply_matmul(node, tensor, matrix), form, node.attributes.get("beta", 1))
    raise UnsupportedGraphError(f"a graph that uses {node.operator} on a sum of squares")


def _sum_squares(node: GraphNode, tensor: SymbolicTensor, axes_input: ConstantTensor | None = None) -> QuadraticForm:
    if tensor.source is not None:
        raise UnsupportedGraphError("a graph that feeds one model into another")
    axes = np.ravel(axes_input.values if axes_input else node.attributes.get("axes", ())).tolist()
    if tensor.elements.ndim != 2 or axes not in ([1], [-1]) or not node.attributes.get("keepdims", 1):
        raise UnsupportedGraphError("a graph whose ReduceSumSquare does not give one column of squared norms")
    return replace(_create_constant_form(tensor.get_row(), ConstantTensor(np.zeros(1), node.part)), norm_factor=1)


def _create_constant_form(input_mapping: Array, bias: ConstantTensor) -> QuadraticForm:
    return QuadraticForm(input_mapping, 0, bias._replace(values=np.zeros((1, len(input_mapping)))), bias)


def _convert_term(term: Any, input_mapping: Array) -> QuadraticForm:
    """Convert a row of constants, or a dense layer without an activation. It must read `input_mapping`."""
    match term:
        case ConstantTensor(values) if values.shape in ((), (values.size,), (1, values.size)):
            term = _create_constant_form(input_mapping, term._replace(values=values.ravel().astype(np.float64)))
        case SymbolicTensor(MlpEstimator(layers=[layer]) as network, elements) if (
            layer.activation == "identity" and elements.shape == (1, elements.size)
        ):
            [row] = elements
            weights = layer.weights._replace(values=layer.weights.values[row["column"]] * row["scale"][:, None])
            bias = layer.biases[row["column"]] * row["scale"] + row["offset"]
            term = QuadraticForm(network.input_mapping, 0, weights, (layer.bias or weights)._replace(values=bias))
    if isinstance(term, QuadraticForm) and term.input_mapping.tobytes() == input_mapping.tobytes():
        return term
    raise UnsupportedGraphError("a graph that combines several branches")


def _scale_form(form: QuadraticForm, factor: float) -> QuadraticForm:
    weights, bias = (tensor._replace(values=factor * tensor.values) for tensor in (form.weights, form.bias))
    return QuadraticForm(form.input_mapping, factor * form.norm_factor, weights, bias)


def _add_terms(first: Any, second: Any, second_factor: float = 1) -> QuadraticForm:
    input_mapping = (first if isinstance(first, QuadraticForm) else second).input_mapping
    left, right = _convert_term(first, input_mapping), _scale_form(_convert_term(second, input_mapping), second_factor)
    weights, bias = _add_tensors(left.weights, right.weights), _add_tensors(left.bias, right.bias)
    return QuadraticForm(input_mapping, left.norm_factor + right.norm_factor, weights, bias)


def _add_tensors(first: ConstantTensor, second: ConstantTensor) -> ConstantTensor:
    """The sum has the location of the term with more nonzero values."""
    main = max(first, second, key=lambda tensor: (int(np.count_nonzero(tensor.values)), tensor.values.size))
    return main._replace(values=first.values + second.values)


def _select_nearest(node: GraphNode, form: QuadraticForm) -> SymbolicTensor:
    if node.attributes.get("axis", 0) not in (1, -1) or node.attributes.get("select_last_index"):
        raise UnsupportedGraphError("a graph whose ArgMin does not select the first nearest centroid of each row")
    if not form.norm_factor > 0:
        raise UnsupportedGraphError("a graph whose ArgMin does not compare distances")
    form = _scale_form(form, 1 / form.norm_factor)
    weights, bias = form.weights, form.bias
    centroids = weights._replace(values=weights.values / -2)
    squared_norms = bias._replace(values=np.broadcast_to(bias.values, len(weights.values)))
    estimator = KMeansEstimator(node, form.input_mapping, False, centroids, squared_norms)
    return create_output(estimator, (1, 1) if node.attributes.get("keepdims", 1) else (1,))


OPERATORS = (
    Operator("ReduceSumSquare", match_distance_operator, "axes keepdims noop_with_empty_axes"),
    Operator("ArgMin", match_distance_operator, "axis keepdims select_last_index", output_type="int64"),
    Operator("Gemm", match_distance_operator, "alpha beta transA transB", min_opset=7),
    Operator("Cast", match_distance_operator, "round_mode saturate to", min_opset=6),
    *(Operator(name, match_distance_operator, min_opset=7) for name in ("Add", "Sub", "Mul")),
    *(Operator(name, match_distance_operator) for name in ("Identity", "Sqrt")),
)
