"""Rewrites an ONNX model into the core model that the converter takes."""

from collections.abc import Iterable, Sequence

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper, shape_inference, utils

from bmllint.core.class_labels import format_label_value
from bmllint.core.formatting import format_count, format_list
from bmllint.onnx.conversion import KMEANS_METADATA, NodeRole
from bmllint.onnx.graph import GraphNode
from bmllint.onnx.interpreter.operator_support import classify_nodes
from bmllint.onnx.interpreter.pipeline import Pipeline
from bmllint.onnx.interpreter.symbolic_executor import GraphTrace
from bmllint.onnx.interpreter.symbolic_values import ConstantTensor, SymbolicTensor
from bmllint.onnx.removed_steps import TRANSFORM_KEYS, RemovedSteps, serialize_removed_steps

PREPARED_KEY = "bmllint.prepared"  # the metadata entry that marks a generated file
_MIN_IR_VERSION = 4  # earlier versions require each initializer to be a graph input too


class CoreGraphBuilder:
    """Edits `model` in place. `trace` and `pipeline` describe it before any edit. `changes` lists the edits."""

    def __init__(self, model: ModelProto, trace: GraphTrace, pipeline: Pipeline) -> None:
        self._model, self._trace, self._pipeline = model, trace, pipeline
        self._nodes = {node.node_index: model.graph.node[node.file_index] for node in trace.graph.nodes}
        self._roles: dict[NodeRole, list[GraphNode]] = {role: [] for role in NodeRole}
        for role, node in classify_nodes(trace, pipeline):
            self._roles[role].append(node)
        self._outputs = list(trace.graph.outputs)
        self._aliases: dict[str, str] = {}  # the output of each bypassed node -> its input
        self.changes: list[str] = []

    def build_model(self, labels: Sequence[float | str]) -> ModelProto:
        """Return the core model. `labels` are those of the source, in class order."""
        self._replace_constants()
        self._remove_scalers()
        self._remove_label_nodes()
        self._remove_zipmaps()
        core = self._extract_graph()
        metadata = self._trace.graph.metadata.copy()
        if self._roles[NodeRole.UNTAGGED_KMEANS]:
            metadata |= KMEANS_METADATA
            self.changes += [f'added the metadata entry {key} = "{value}"' for key, value in KMEANS_METADATA.items()]
        # The pipeline includes the transformations that an earlier run recorded. Recorded labels stay as they are.
        steps = RemovedSteps(self._pipeline.input_transform, self._pipeline.output_transform)
        if self._roles[NodeRole.MLP_LABEL] and labels:
            steps = steps._replace(labels=tuple(labels))
            self.changes.append(
                f"recorded the class labels {format_list(map(format_label_value, labels))} in the metadata"
            )
        kept = {key: value for key, value in metadata.items() if key not in TRANSFORM_KEYS}
        entries = kept | serialize_removed_steps(steps) | {PREPARED_KEY: "true"}
        helper.set_model_props(core, dict(sorted(entries.items())))
        return core

    def _replace_constants(self) -> None:
        nodes = [node for node in self._trace.graph.nodes if node.operator == "Constant"]
        for node in nodes:
            if isinstance(constant := self._trace.values[node.outputs[0]], ConstantTensor):
                values = constant.values
                if "value_float" in node.attributes:
                    values = values.astype(np.float32)
                values = values.astype(object) if values.dtype.kind == "S" else values
                self._model.graph.initializer.append(numpy_helper.from_array(values, node.outputs[0]))
                del self._nodes[node.node_index]
        if nodes:
            self.changes.append(f"replaced {format_count(len(nodes), 'Constant node')} by initializers")

    def _remove_scalers(self) -> None:
        by_direction: dict[str, list[GraphNode]] = {"input": [], "output": []}
        for node in self._roles[NodeRole.SCALER]:
            result = self._trace.values[node.outputs[0]]
            by_direction["output" if isinstance(result, SymbolicTensor) and result.source else "input"].append(node)
            self._bypass_node(node)
        for direction, nodes in by_direction.items():
            if nodes:
                self.changes.append(
                    f"removed the {direction} scaler ({_format_operators(nodes)}), and recorded it in the metadata"
                )
        for graph_input in self._model.graph.input if by_direction["input"] else ():
            tensor = self._trace.values.get(graph_input.name)
            if isinstance(tensor, SymbolicTensor) and tensor.dtype and tensor.dtype.kind != "f":
                graph_input.type.tensor_type.elem_type = TensorProto.FLOAT
                self.changes.append("changed an integer input to float32, because it now takes scaled values")

    def _remove_label_nodes(self) -> None:
        if nodes := self._roles[NodeRole.MLP_LABEL]:
            other_outputs = [name for name in self._outputs if name not in self._pipeline.outputs]
            self._outputs = [self._pipeline.estimator.node.outputs[0], *other_outputs]
            self.changes.append(f"removed the label nodes after the last activation ({_format_operators(nodes)})")

    def _remove_zipmaps(self) -> None:
        nodes = [node for node in self._trace.graph.nodes if node.operator == "ZipMap"]
        for node in nodes:
            self._bypass_node(node)
        if nodes and not self._roles[NodeRole.MLP_LABEL]:
            self.changes.append("removed ZipMap")

    def _bypass_node(self, node: GraphNode) -> None:
        operands = [name for name in node.inputs if name and not isinstance(self._trace.values[name], ConstantTensor)]
        if len(operands) > 1:  # skl2onnx passes the columns of a DataFrame to a Scaler separately
            self._nodes[node.node_index] = helper.make_node("Concat", operands, node.outputs[:1], node.name, axis=1)
        else:
            self._aliases[node.outputs[0]] = operands[0]
            del self._nodes[node.node_index]

    def _resolve_name(self, name: str) -> str:
        while name in self._aliases:
            name = self._aliases[name]
        return name

    def _extract_graph(self) -> ModelProto:
        """Apply the edits, and drop the nodes and initializers on which no output depends."""
        model, graph = self._model, self._model.graph
        nodes = [NodeProto.FromString(node.SerializeToString()) for node in self._nodes.values()]
        for node in nodes:
            node.input[:] = [self._resolve_name(name) for name in node.input]
        outputs = list(dict.fromkeys(map(self._resolve_name, self._outputs)))
        declared = {value.name: value for value in graph.output if value.type.tensor_type.HasField("shape")}
        for field in ("node", "output", "value_info"):
            graph.ClearField(field)
        graph.node.extend(nodes)
        model.ir_version = max(model.ir_version, _MIN_IR_VERSION)
        inferred = shape_inference.infer_shapes(model)
        types = {value.name: value for value in inferred.graph.value_info} | declared
        for name in outputs:
            output = inferred.graph.output.add()
            output.CopyFrom(types.get(name) or helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
            if not output.type.tensor_type.HasField("shape"):  # onnx cannot infer it for some ai.onnx.ml operators
                output.type.tensor_type.shape.dim.add()
                output.type.tensor_type.shape.dim.add()
        inferred.graph.ClearField("value_info")
        input_names = [graph_input.name for graph_input in self._trace.graph.inputs]
        extracted = utils.Extractor(inferred).extract_model(input_names, outputs).graph
        extracted.name = graph.name or "model"
        graph.CopyFrom(extracted)
        return model


def _format_operators(nodes: Iterable[GraphNode]) -> str:
    return format_list(dict.fromkeys(node.operator for node in nodes))
