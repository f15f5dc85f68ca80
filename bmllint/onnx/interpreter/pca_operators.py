"""Recognises a PCA among the graphs that compute one dense layer."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families import pca
from bmllint.families.pca.declaration import Pca
from bmllint.onnx.graph import GraphNode
from bmllint.onnx.interpreter.declarations import DeclarationBuilder
from bmllint.onnx.interpreter.mlp_operators import MlpEstimator
from bmllint.onnx.interpreter.symbolic_values import (
    ConstantTensor,
    Estimator,
    SymbolicTensor,
    SymbolicValue,
    create_elements,
    is_in_order,
    scatter_columns,
)

_UNIT_LENGTH_TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False)
class PcaEstimator(Estimator):
    family = pca.FAMILY
    components: ConstantTensor  # shape (outputs, inputs)
    mean: ConstantTensor
    whitening: ConstantTensor | None  # one factor per component
    own_nodes: frozenset[int]  # the indices of the nodes that centre and whiten, which are not scalers

    @property
    def output_count(self) -> int:
        return len(self.components.values)

    def select_outputs(self, columns: Array) -> Self:
        return replace(
            self,
            components=self.components._replace(values=self.components.values[columns]),
            whitening=self.whitening and self.whitening._replace(values=self.whitening.values[columns]),
        )

    def remap_inputs(self, columns: Array, width: int) -> Self:
        return replace(
            self,
            components=self.components._replace(values=scatter_columns(self.components.values, columns, width)),
            mean=self.mean._replace(values=scatter_columns(self.mean.values[None], columns, width)[0]),
        )

    def build_declaration(self, builder: DeclarationBuilder) -> Pca:
        whitening = self.whitening or ConstantTensor(np.ones(self.output_count), self.node.part)
        children = [
            builder.create_matrix("Components", self.components.part, self.components.values),
            builder.create_node("Mean", self.mean.part, values=self.mean.values),
            builder.create_node("Whitening", whitening.part, values=whitening.values),
        ]
        return Pca(
            builder.create_node("Parameters", self.node.part, children),
            builder.create_node("Configuration", self.node.part, whiten=bool(self.whitening)),
        )


def recognize_pca(
    producers: dict[str, GraphNode], values: dict[str, SymbolicValue], estimator: Estimator, elements: Array
) -> tuple[Estimator, Array]:
    """Return `estimator` and its output `elements` as a PCA, or unchanged if they are none.

    A PCA subtracts a mean, projects onto unit vectors without a bias, and may divide each result by a constant.
    """
    if not isinstance(estimator, MlpEstimator) or len(estimator.layers) > 1:
        return estimator, elements
    [layer] = estimator.layers
    if layer.bias or layer.activation != "identity" or not _has_unit_rows(layer.weights):
        return estimator, elements
    centring = _find_producer(layer.node.inputs[0], producers)
    match [values.get(name) for name in centring.inputs] if centring and centring.operator == "Sub" else None:
        case [SymbolicTensor(source=None) as uncentred, ConstantTensor() as mean] if centring:
            input_mapping, own_nodes = uncentred.elements.ravel(), {centring.node_index}
        case _:
            return estimator, elements
    mean = mean._replace(values=np.broadcast_to(mean.values.ravel(), len(input_mapping)).astype(np.float64))
    whitening = None
    for node in producers.values():
        result = values[node.outputs[0]]
        if (
            node.operator == "Div"
            and isinstance(result, SymbolicTensor)
            and result.source is estimator
            and _find_producer(node.inputs[0], producers) is layer.node
            and is_in_order(result.elements.ravel(), estimator.output_count)
        ):
            whitening = ConstantTensor(result.elements["scale"].ravel(), node.part)
            own_nodes.add(node.node_index)
            factors, remaining = whitening.values[elements["column"]], create_elements(elements["column"])
            np.divide(elements["scale"], factors, out=remaining["scale"], where=elements["scale"] != factors)
            remaining["offset"] = np.where(np.isfinite(factors), elements["offset"], 0)
            elements = remaining
            break
    return PcaEstimator(
        layer.node, input_mapping, False, layer.weights, mean, whitening, frozenset(own_nodes)
    ), elements


def _has_unit_rows(weights: ConstantTensor) -> bool:
    """Half of the rows suffice, so that the numeric rules see a damaged PCA. So does skl2onnx's name for the matrix."""
    lengths = np.linalg.norm(weights.values.astype(np.float64), axis=1)
    return bool(np.mean(np.abs(lengths - 1) < _UNIT_LENGTH_TOLERANCE) >= 0.5) or "transform_matrix" in weights.part


def _find_producer(name: str, producers: dict[str, GraphNode]) -> GraphNode | None:
    """Return the node that computes the tensor `name`, skipping Cast and Identity."""
    node = producers.get(name)
    while node and node.operator in ("Cast", "Identity"):
        node = producers.get(node.inputs[0])
    return node
