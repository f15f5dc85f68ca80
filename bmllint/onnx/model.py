"""An ONNX file as a standalone model."""

from collections.abc import Iterable, Iterator

import numpy as np

from bmllint.core.formatting import quote_text
from bmllint.diagnostics.finding import GraphLocation
from bmllint.families import trees
from bmllint.model.declaration import AnyModel
from bmllint.model.engine import AffineTransform
from bmllint.model.parameters import Dimension, Parameters
from bmllint.onnx.conversion import ClassifiedNode, Conversion, NodeRole, NonFiniteValues, UnsupportedPart
from bmllint.onnx.graph import Graph
from bmllint.onnx.interpreter.declarations import DeclarationBuilder
from bmllint.onnx.interpreter.operator_support import classify_nodes
from bmllint.onnx.interpreter.pipeline import Pipeline, extract_pipelines
from bmllint.onnx.interpreter.symbolic_executor import GraphTrace
from bmllint.xml.node import Node

_THRESHOLD_ATTRIBUTES = ("nodes_values", "nodes_values_as_tensor", "nodes_splits")


class PipelineModel(AnyModel):
    """One pipeline of a graph, with the declarations that an equivalent XML file would have."""

    def __init__(self, pipeline: Pipeline | None) -> None:
        self._builder = DeclarationBuilder()
        self.root = self.node = self._builder.create_node("MachineLearningModel", "the graph", modelName="unknown")
        self.configuration = self._builder.create_node("Configuration", "the graph")
        declaration = (
            pipeline.estimator.build_declaration(self._builder)
            if pipeline
            else Parameters(self.node, self.configuration)
        )
        self.parameters = [declaration]
        if pipeline:
            self.family, self.configuration = pipeline.estimator.family, declaration.configuration
            self.node.values["modelName"] = getattr(self.family, "model_name", self.family.key)
            declaration.class_labels = pipeline.class_labels or declaration.class_labels
            self.input_transformation = self._declare_transformation("Input", pipeline.input_transform)
            self.output_transformation = self._declare_transformation("Output", pipeline.output_transform)

    def _declare_transformation(self, direction: str, scaling: AffineTransform | None) -> Node | None:
        part = f"the {direction.lower()} scaler"
        return scaling and self._builder.create_node(f"{direction}Transformation", part, (), **scaling._asdict())


class OnnxModel(PipelineModel):
    """The pipeline that computes the graph's last output. `further_outputs` names the other outputs."""

    def __init__(self, trace: GraphTrace) -> None:
        graph = trace.graph
        pipelines, unsupported = extract_pipelines(trace)
        pipeline = pipelines[0].restore_input_order(trace.width) if pipelines else None
        if pipeline and any(
            reason.node and reason.node.node_index > pipeline.estimator.node.node_index for reason in unsupported
        ):
            pipeline = None  # it computes only intermediate features of the unsupported output
        super().__init__(pipeline)
        self.trace, self.pipeline = trace, pipeline
        self.pti = self._builder.create_node(
            "PTI", "the graph", producer=graph.producer or None, producerVersion=graph.producer_version or None
        )
        reason = next(iter(unsupported), None)
        location = GraphLocation(reason.node.part if reason and reason.node else "the graph")
        if reason and not pipeline:
            self.unsupported_layout = reason.description, location
            self.parameters[0].inputs = Dimension(trace.width, self.node.at()) if _has_fixed_width(graph) else None
            if reason.convertible and reason.node and reason.node.operator.startswith("TreeEnsemble"):
                self.family = trees.FAMILY
        nodes: dict[NodeRole, list[ClassifiedNode]] = {role: [] for role in NodeRole}
        for role, node in classify_nodes(trace, pipeline):
            nodes[role].append(ClassifiedNode(node.operator, GraphLocation(node.part)))
        self.conversion = Conversion(
            nodes,
            UnsupportedPart(reason.description, location, reason.convertible) if reason else None,
            # Finite stored values can still produce non-finite parameters, as in a scaler that divides by zero.
            list(self._find_non_finite(_iter_stored_values(graph)))
            or list(self._find_non_finite(self._builder.declared_values)),
            graph.producer,
            [graph_input.name for graph_input in graph.inputs],
        )
        self.infinite_thresholds = list(self._find_non_finite(_iter_thresholds(graph)))
        self.further_outputs = [name for name in graph.outputs if pipeline and name not in pipeline.outputs]

    def _find_non_finite(self, named_values: Iterable[tuple[str, object]]) -> Iterator[NonFiniteValues]:
        for part, stored in named_values:
            values = np.asarray(stored)
            if values.dtype.kind == "f" and not np.isfinite(values).all():
                non_finite_mask = ~np.isfinite(values)
                index = tuple(map(int, np.unravel_index(non_finite_mask.argmax(), non_finite_mask.shape)))
                location = GraphLocation(part)
                yield NonFiniteValues(
                    part, location, float(values[index]), index, int(non_finite_mask.sum()), values.size
                )


def _iter_stored_values(graph: Graph) -> Iterator[tuple[str, object]]:
    yield from ((f"tensor {quote_text(name)}", values) for name, values in graph.tensors.items())
    for node in graph.nodes:
        for name, values in node.attributes.items():
            if isinstance(values, np.ndarray):  # a scalar nan can be a valid setting, as in Imputer
                checked = (
                    np.where(np.isinf(values), 0, values)
                    if name in _THRESHOLD_ATTRIBUTES and values.dtype.kind == "f"
                    else values
                )
                yield f"{quote_text(name)[1:-1]} of {node.part}", checked


def _iter_thresholds(graph: Graph) -> Iterator[tuple[str, object]]:
    """Yield the split thresholds of each tree ensemble, in which inf is valid, with nan replaced by 0."""
    for node in graph.nodes:
        for name in _THRESHOLD_ATTRIBUTES:
            if isinstance(values := node.attributes.get(name), np.ndarray) and values.dtype.kind == "f":
                yield f"{name} of {node.part}", np.where(np.isnan(values), 0, values)


def _has_fixed_width(graph: Graph) -> bool:
    return bool(graph.inputs) and all(
        len(graph_input.shape) == 2 and graph_input.shape[1] for graph_input in graph.inputs
    )
