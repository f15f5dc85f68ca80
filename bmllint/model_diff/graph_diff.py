"""Finds the changes between two ONNX graphs that their engines do not show."""

from collections.abc import Iterator
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np

from bmllint.core.formatting import format_list, quote_text
from bmllint.model_diff.interface_diff import ClassifiedChange
from bmllint.model_diff.result import Change
from bmllint.model_diff.snapshot import ModelSnapshot
from bmllint.onnx.external_data import create_external_reader
from bmllint.onnx.graph import Graph, read_graph
from bmllint.onnx.interpreter.symbolic_executor import trace_graph
from bmllint.onnx.interpreter.symbolic_values import SymbolicTensor
from bmllint.onnx.model import OnnxModel


class _GraphOutputs(NamedTuple):
    graph: Graph
    digests: dict[str, bytes]  # by output name, in graph order
    further_outputs: list[str]

    @classmethod
    def read(cls, snapshot: ModelSnapshot, omits_engine: bool) -> _GraphOutputs:
        """With `omits_engine`, the digests do not depend on the nodes that compute the engine's outputs."""
        assert isinstance(snapshot.model, OnnxModel)
        graph = read_graph(snapshot.data, create_external_reader(snapshot.file_path))
        further_outputs = snapshot.model.further_outputs
        engine_outputs = {*graph.outputs} - {*further_outputs} if omits_engine else set()
        return cls(graph, _hash_outputs(graph, _find_ancestors(graph, engine_outputs)), further_outputs)

    def list_digests(self, of_engine: bool) -> list[bytes]:
        return [digest for name, digest in self.digests.items() if (name not in self.further_outputs) == of_engine]

    def is_engine_output(self, output_count: int) -> bool:
        """Return True if the engine's outputs are those of the graph, without label nodes, scores or complements."""
        outputs = trace_graph(self.graph).outputs
        values = [value for name, value in outputs.items() if name not in self.further_outputs]
        tensors = [value for value in values if isinstance(value, SymbolicTensor)]
        return len(tensors) == len(values) and sum(tensor.elements.size for tensor in tensors) == output_count


def find_graph_changes(old: ModelSnapshot, new: ModelSnapshot, engine_changed: bool) -> Iterator[ClassifiedChange]:
    """Yield changes to the outputs of two evaluable graphs whose size cannot be measured."""
    if old.read_contents() == new.read_contents():
        return
    before, after = _GraphOutputs.read(old, engine_changed), _GraphOutputs.read(new, engine_changed)
    old_names, new_names = (format_list(map(quote_text, side.digests)) for side in (before, after))
    if len(before.further_outputs) != len(after.further_outputs):
        yield True, Change("the graph's outputs", "changed", old_names, new_names)
        return
    for old_name, name in zip(before.further_outputs, after.further_outputs):
        if before.digests[old_name] != after.digests[name]:
            yield False, Change(f"the graph's output {quote_text(name)}", "has other nodes or parameters")
    if [name in before.further_outputs for name in before.digests] != [
        name in after.further_outputs for name in after.digests
    ] and len(before.digests) == len(after.digests):
        yield True, Change("the graph's outputs", "were reordered", old_names, new_names)
    if engine_changed or before.list_digests(of_engine=True) == after.list_digests(of_engine=True):
        return
    old_types, new_types = (
        format_list(dict.fromkeys(str(item.dtype) for item in side.graph.inputs)) for side in (before, after)
    )
    engine = new.engines[0]
    if old_types != new_types and not engine.is_smooth:  # rounding the inputs moves them across thresholds
        yield False, Change("the graph's input type", "changed", old_types, new_types)
    elif not all(side.is_engine_output(engine.output_count) for side in (before, after)):
        yield False, Change("the graph's labels or scores", "are computed by other nodes or attributes")


def _find_ancestors(graph: Graph, outputs: set[str]) -> set[int]:
    """Return the indices of the nodes on which the tensors `outputs` depend."""
    tensors, ancestors = set(outputs), set()
    for node in reversed(graph.nodes):
        if not tensors.isdisjoint(node.outputs):
            tensors.update(filter(None, node.inputs))
            ancestors.add(node.node_index)
    return ancestors


def _hash_outputs(graph: Graph, omitted_nodes: set[int]) -> dict[str, bytes]:
    """Return a Merkle hash of each output's subgraph. Names, Identity nodes and `omitted_nodes` do not affect it."""
    digests = {name: _hash_value(tensor) for name, tensor in graph.tensors.items()}
    digests |= {item.name: _hash_value((index, str(item.dtype))) for index, item in enumerate(graph.inputs)}
    for node in graph.nodes:
        if node.node_index in omitted_nodes:
            digests |= {name: _hash_value(index) for index, name in enumerate(node.outputs)}
            continue
        operands = [digests.get(name, b"") for name in node.inputs]
        attributes = [(name, _hash_value(node.attributes[name])) for name in sorted(node.attributes)]
        for index, name in enumerate(node.outputs):
            is_copy = node.operator == "Identity" and operands
            digests[name] = operands[0] if is_copy else _hash_value((node.operator, index, operands, attributes))
    return {name: digests.get(name, b"") for name in graph.outputs}


def _hash_value(value: Any) -> bytes:
    if isinstance(value, np.ndarray):
        value = (
            value.dtype.str,
            value.shape,
            value.tolist() if value.dtype == object else sha256(value.tobytes()).digest(),
        )
    return sha256(repr(value).encode()).digest()
