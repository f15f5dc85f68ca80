"""Parses an ONNX file into plain nodes and numpy arrays."""

import heapq
import math
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]
from onnx import (
    AttributeProto,
    ModelProto,
    NodeProto,
    SparseTensorProto,
    TensorProto,
    ValueInfoProto,
    helper,
    numpy_helper,
)

from bmllint.core.array_types import Array
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import LFS_POINTER, read_bytes
from bmllint.core.formatting import format_count, quote_text
from bmllint.onnx.external_data import ExternalData, ExternalDataReader, get_data_path, is_contained_path

# FLOAT, the integers of 8 to 64 bits, STRING, BOOL, FLOAT16 and DOUBLE.
_SUPPORTED_TENSOR_TYPES = range(TensorProto.FLOAT, TensorProto.UINT64 + 1)
_LIST_ATTRIBUTE_DTYPES = {AttributeProto.FLOATS: "f4", AttributeProto.INTS: "i8", AttributeProto.STRINGS: "S"}
_MAX_SPARSE_TENSOR_SIZE = 10_000_000
ML_DOMAIN = "ai.onnx.ml"
# Per domain, the latest opset whose operator definitions the interpreter was checked against.
REVIEWED_OPSETS = {"": 29, ML_DOMAIN: 5}


class InvalidGraphError(Exception):
    """The file is not valid ONNX, or exceeds a limit. The message can follow "cannot read NAME: "."""


class GraphNode(NamedTuple):
    node_index: int  # in topological order
    operator: str
    name: str
    inputs: Sequence[str]  # "" for an omitted optional input
    outputs: Sequence[str]
    attributes: dict[str, Any]
    domain: str  # "" for ai.onnx
    opset: int  # the version of `domain` that the model imports
    file_index: int  # in the file's node list

    @property
    def part(self) -> str:
        """The description of the node in a finding. An unnamed node is identified by its index."""
        name = quote_text(self.name) if self.name else self.file_index
        return f"node {name} ({quote_text(self.operator)[1:-1]})"


class GraphInput(NamedTuple):
    name: str
    dtype: np.dtype[Any] | None
    shape: tuple[int | None, ...]  # None for a dynamic dimension


class Graph(NamedTuple):
    nodes: list[GraphNode]
    tensors: dict[str, Array | None]  # the initializers; None for an unsupported element type
    inputs: list[GraphInput]
    outputs: list[str]
    producer: str
    producer_version: str
    external_files: list[str]  # relative to the model's directory
    metadata: dict[str, str]  # metadata_props


def load_model(data: bytes, read_external: ExternalDataReader) -> ModelProto:
    """Parse `data`, and inline its external data."""
    _inline_external_data(model := _parse_model(data), read_external)
    return model


def _inline_external_data(model: ModelProto, read_external: ExternalDataReader) -> list[str]:
    """Return the names of the files that were read."""
    # onnx's own loader has no size limit, and cannot read from a git revision.
    external_data = ExternalData(read_external)
    try:
        for tensor in _iter_external_tensors(model):
            tensor.raw_data = external_data.read_tensor(_get_external_entries(tensor), _compute_byte_count(tensor))
            tensor.data_location = TensorProto.DEFAULT
            tensor.ClearField("external_data")
    except UsageError as error:
        raise InvalidGraphError(str(error)) from None
    return list(external_data.files)


def read_graph(data: bytes, read_external: ExternalDataReader) -> Graph:
    external_files = _inline_external_data(model := _parse_model(data), read_external)
    opsets = REVIEWED_OPSETS | {_normalize_domain(entry.domain): entry.version for entry in model.opset_import}
    return Graph(
        _sort_nodes([_convert_node(index, node, opsets) for index, node in enumerate(model.graph.node)]),
        {_decode_text(tensor.name): _convert_tensor(tensor) for tensor in model.graph.initializer}
        | {_decode_text(sparse.values.name): _densify_tensor(sparse) for sparse in model.graph.sparse_initializer},
        _convert_inputs(model),
        [_decode_text(output.name) for output in model.graph.output],
        _decode_text(model.producer_name),
        _decode_text(model.producer_version),
        external_files,
        {_decode_text(entry.key): _decode_text(entry.value) for entry in model.metadata_props},
    )


def list_external_files(path: str) -> list[str]:
    """Return the paths of the external data files of the model at `path`; none if it is unreadable."""
    model = _try_load_model(path)
    names = [get_data_path(_get_external_entries(tensor)) for tensor in _iter_external_tensors(model)] if model else []
    return [os.path.join(os.path.dirname(path), name) for name in dict.fromkeys(names) if is_contained_path(name)]


def read_input_names(path: str) -> tuple[str, ...]:
    """Return the input names of the model at `path` if it has one graph input per column, else ()."""
    model = _try_load_model(path)
    inputs = _convert_inputs(model) if model else []
    is_per_column = len(inputs) > 1 and all(set(graph_input.shape[1:]) <= {1} for graph_input in inputs)
    return tuple(graph_input.name for graph_input in inputs) if is_per_column else ()


def get_dtype(tensor_type: int) -> np.dtype[Any] | None:
    """Return the dtype for a TensorProto.DataType, or None if it is unsupported. Strings are byte strings."""
    if tensor_type not in _SUPPORTED_TENSOR_TYPES:
        return None
    return np.dtype("S") if tensor_type == TensorProto.STRING else helper.tensor_dtype_to_np_dtype(tensor_type)


def _parse_model(data: bytes) -> ModelProto:
    if not data:
        raise InvalidGraphError("the file is empty")
    if data.startswith(LFS_POINTER):
        raise InvalidGraphError('it is a Git LFS pointer; run "git lfs pull"')
    try:
        model = ModelProto.FromString(data)
    except DecodeError:
        raise InvalidGraphError("it is truncated, corrupt, or not an ONNX file") from None
    if not (model.graph.node and model.graph.output and model.opset_import):
        raise InvalidGraphError("it has no complete graph, so it is truncated or not an ONNX model")
    return model


def _try_load_model(path: str) -> ModelProto | None:
    try:
        return _parse_model(read_bytes(path))
    except InvalidGraphError, UsageError:
        return None


def _iter_external_tensors(message: Any) -> Iterator[TensorProto]:
    """Include tensors in attributes, subgraphs and functions, because onnxruntime would open their paths too."""
    if isinstance(message, TensorProto):
        yield from [message] if message.data_location == TensorProto.EXTERNAL else []
        return
    for field, value in message.ListFields():
        if field.message_type and field.message_type.name != "ValueInfoProto":
            for child in value if field.is_repeated else [value]:
                yield from _iter_external_tensors(child)


def _get_external_entries(tensor: TensorProto) -> dict[str, str]:
    return {_decode_text(entry.key): _decode_text(entry.value) for entry in tensor.external_data}


def _convert_inputs(model: ModelProto) -> list[GraphInput]:
    initializers = {tensor.name for tensor in model.graph.initializer}  # before IR version 4 they are inputs too
    return [_convert_input(value) for value in model.graph.input if value.name not in initializers]


def _convert_input(value: ValueInfoProto) -> GraphInput:
    tensor_type = value.type.tensor_type
    shape = tuple(size.dim_value if size.dim_value > 0 else None for size in tensor_type.shape.dim)
    dtype = get_dtype(tensor_type.elem_type)
    return GraphInput(_decode_text(value.name), dtype, shape if tensor_type.HasField("shape") else (None, None))


def _compute_byte_count(tensor: TensorProto) -> int | None:
    """Return the size of the tensor's raw data, or None for an unsupported element type."""
    dtype = get_dtype(tensor.data_type)
    return None if dtype is None else math.prod(max(size, 0) for size in tensor.dims) * dtype.itemsize


def _normalize_domain(domain: str) -> str:
    return "" if domain == "ai.onnx" else _decode_text(domain)


def _sort_nodes(nodes: list[GraphNode]) -> list[GraphNode]:
    """Sort topologically, and otherwise keep the file's order. graphlib's order is not stable."""
    producers = {name: node.file_index for node in nodes for name in node.outputs if name}
    consumers: list[list[int]] = [[] for _ in nodes]
    pending_counts = []
    for node in nodes:
        predecessors = {producers[name] for name in node.inputs if name in producers}
        pending_counts.append(len(predecessors))
        for predecessor in predecessors:
            consumers[predecessor].append(node.file_index)
    ready = [index for index, count in enumerate(pending_counts) if not count]
    ordered: list[GraphNode] = []
    while ready:
        index = heapq.heappop(ready)
        ordered.append(nodes[index]._replace(node_index=len(ordered)))
        for consumer in consumers[index]:
            pending_counts[consumer] -= 1
            if not pending_counts[consumer]:
                heapq.heappush(ready, consumer)
    if len(ordered) < len(nodes):
        blocked = next(node for node, count in zip(nodes, pending_counts) if count)
        raise InvalidGraphError(f"its nodes form a cycle, on which {blocked.part} depends")
    return ordered


def _convert_node(index: int, node: NodeProto, opsets: dict[str, int]) -> GraphNode:
    domain = _normalize_domain(node.domain)
    operator = ("" if domain in REVIEWED_OPSETS else f"{domain}.") + _decode_text(node.op_type)
    attributes = {_decode_text(attribute.name): _convert_attribute(attribute) for attribute in node.attribute}
    inputs, outputs = [*map(_decode_text, node.input)], [*map(_decode_text, node.output)]
    return GraphNode(
        index, operator, _decode_text(node.name), inputs, outputs, attributes, domain, opsets.get(domain, 0), index
    )


def _convert_attribute(attribute: AttributeProto) -> Any:
    """Return a number, a string or an array; None for any other attribute type."""
    attribute.ClearField("ref_attr_name")  # meaningful only in a function body; onnx raises if it is set
    match attribute.type:
        case AttributeProto.FLOAT | AttributeProto.INT:
            return helper.get_attribute_value(attribute)
        case AttributeProto.STRING:
            return _decode_text(attribute.s)
        case AttributeProto.TENSOR:
            return _convert_tensor(attribute.t)
        case list_type if list_type in _LIST_ATTRIBUTE_DTYPES:
            return np.array(helper.get_attribute_value(attribute), _LIST_ATTRIBUTE_DTYPES[list_type])
    return None


def _convert_tensor(tensor: TensorProto) -> Array | None:
    if (dtype := get_dtype(tensor.data_type)) is None:
        return None
    # Decode as a flat array, so that a shape mismatch can be reported with both sizes.
    shape = tuple(tensor.dims)
    values: Array
    if dtype.kind == "S":  # numpy_helper rejects class labels that are not UTF-8
        values = np.array(tensor.string_data, dtype)
    else:
        count = len(tensor.raw_data) // dtype.itemsize
        if not count:
            tensor.ClearField("raw_data")
        tensor.dims[:] = [count or len(getattr(tensor, helper.tensor_dtype_to_field(tensor.data_type)))]
        try:
            values = numpy_helper.to_array(tensor)
        except ValueError as error:
            raise InvalidGraphError(
                f"tensor {quote_text(_decode_text(tensor.name))} cannot be decoded: {error}"
            ) from None
    try:
        return values.reshape([max(size, 0) for size in shape])
    except ValueError:
        name, actual = quote_text(_decode_text(tensor.name)), format_count(values.size, "value")
        raise InvalidGraphError(f"tensor {name} has {actual}, but its shape requires {math.prod(shape):,}") from None


def _densify_tensor(sparse: SparseTensorProto) -> Array | None:
    """Return None for an unsupported element type, or for more than _MAX_SPARSE_TENSOR_SIZE elements."""
    values, indices, shape = _convert_tensor(sparse.values), _convert_tensor(sparse.indices), tuple(sparse.dims)
    if values is None or indices is None or math.prod(shape) > _MAX_SPARSE_TENSOR_SIZE:
        return None
    try:
        dense = np.zeros(shape, values.dtype)
        coordinates = tuple(indices.T) if indices.ndim == 2 else np.unravel_index(indices, shape)
        dense[coordinates] = values
    except IndexError, TypeError, ValueError:
        name = quote_text(_decode_text(sparse.values.name))
        raise InvalidGraphError(f"the indices of the sparse tensor {name} do not match its shape") from None
    return dense


def _decode_text(value: str | bytes) -> str:
    """protobuf returns a string field as bytes if it is not valid UTF-8."""
    return value if isinstance(value, str) else value.decode(errors="replace")
