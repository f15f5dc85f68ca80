"""Operators that rearrange values without arithmetic. They apply to constants and to symbolic tensors alike."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bmllint.core.array_types import Array
from bmllint.onnx.graph import GraphNode, get_dtype
from bmllint.onnx.interpreter.operator_declaration import ALL_TYPES, FLOAT_TYPES, ML_DOMAIN, SIGNED_TYPES, Operator
from bmllint.onnx.interpreter.symbolic_values import (
    MAX_TENSOR_SIZE,
    ConstantTensor,
    SymbolicLabel,
    SymbolicTensor,
    SymbolicValue,
    UnsupportedGraphError,
)


def _reshape_array(data: Array, shape: Array, allowzero: int = 0) -> Array:
    sizes = [data.shape[axis] if size == 0 and not allowzero else size for axis, size in enumerate(shape.tolist())]
    if data.dtype.names and len(sizes) > 0 and abs(math.prod(sizes)) > data.size:
        sizes[0] = 1  # the graph has a fixed batch size, but only one row is traced
    return data.reshape(sizes)


def _flatten_array(data: Array, axis: int = 1) -> Array:
    return data.reshape(math.prod(data.shape[:axis]), -1)


def _squeeze_array(data: Array, axes: Array | None = None) -> Array:
    return data.squeeze(None if axes is None else tuple(axes.ravel()))


def _slice_array(
    data: Array, starts: Array, ends: Array, axes: Array | None = None, steps: Array | None = None
) -> Array:
    index = [slice(None)] * data.ndim
    for axis_index, axis in enumerate(range(len(starts)) if axes is None else axes):
        index[axis] = slice(starts[axis_index], ends[axis_index], None if steps is None else steps[axis_index])
    return data[tuple(index)]


def _gather_elements(data: Array, indices: Array, axis: int = 0) -> Array:
    _check_tensor_size(indices.size * data.size // max(data.shape[axis], 1))
    return np.asarray(data.take(indices, axis))


def _apply_inference_dropout(
    data: Array, ratio: Array | float | None = None, training_mode: Array | None = None, seed: int = 0
) -> Array:
    if training_mode is not None and training_mode.any() and (ratio is None or np.any(ratio)):
        raise UnsupportedGraphError("a graph with Dropout in training mode")
    return data


# Older opsets pass as attributes what newer ones pass as inputs, under the same names.
SHAPE_OPERATORS: dict[str, Callable[..., Array]] = {
    "Identity": lambda data: data,
    "Dropout": _apply_inference_dropout,
    "Reshape": _reshape_array,
    "Flatten": _flatten_array,
    "Squeeze": _squeeze_array,
    "Unsqueeze": lambda data, axes: np.expand_dims(data, tuple(axes.ravel())),
    "Transpose": lambda data, perm=None: data.transpose(perm),
    "Slice": _slice_array,
    "Gather": _gather_elements,
    "ArrayFeatureExtractor": lambda data, indices: _gather_elements(data, indices.ravel(), -1),
    "ZipMap": lambda data, **_: data,
}


def apply_shape_operator(node: GraphNode, data: SymbolicValue, *arguments: SymbolicValue | None) -> SymbolicValue:
    constants: list[Any] = [argument and get_constant(argument) for argument in arguments]
    if isinstance(data, SymbolicLabel):  # one value per row, whatever its shape
        return data
    if isinstance(data, SymbolicTensor):
        return data._replace(elements=SHAPE_OPERATORS[node.operator](data.elements, *constants, **node.attributes))
    assert isinstance(data, ConstantTensor)
    return data._replace(values=SHAPE_OPERATORS[node.operator](data.values, *constants, **node.attributes))


def apply_concat(node: GraphNode, *parts: SymbolicValue) -> SymbolicValue:
    axis = node.attributes.get("axis", -1)
    tensors = [part for part in parts if isinstance(part, SymbolicTensor)]
    arrays = [tensor.elements for tensor in tensors] or [get_constant(part) for part in parts]
    if len(arrays) < len(parts) or any(tensor.source is not tensors[0].source for tensor in tensors):
        raise UnsupportedGraphError("a graph that joins several branches")
    _check_tensor_size(sum(array.size for array in arrays))
    joined = np.concatenate(arrays, axis)
    if not tensors:
        return ConstantTensor(joined, node.part)
    return tensors[0]._replace(elements=joined, is_fp32=all(tensor.is_fp32 for tensor in tensors))


def apply_feature_vectorizer(node: GraphNode, *parts: SymbolicTensor) -> SymbolicValue:
    """Concatenate the inputs. skl2onnx uses this operator for the columns of a DataFrame."""
    sizes = node.attributes["inputdimensions"].tolist()
    rows = [
        part._replace(elements=part.get_row(size)[None], dtype=np.dtype(np.float32))
        for part, size in zip(parts, sizes, strict=True)
    ]
    return apply_concat(node, *rows)


def apply_split(
    node: GraphNode, tensor: SymbolicTensor, split_sizes: ConstantTensor | None = None
) -> tuple[SymbolicTensor, ...]:
    axis, count = node.attributes.get("axis", 0), len(node.outputs)
    equal_sizes = np.full(count, -(-tensor.elements.shape[axis] // count))
    sizes = split_sizes.values if split_sizes else node.attributes.get("split", equal_sizes)
    parts = np.split(tensor.elements, sizes.cumsum()[:-1], axis)
    return tuple(tensor._replace(elements=part) for part, _ in zip(parts, node.outputs, strict=True))


def apply_imputer(node: GraphNode, tensor: SymbolicTensor) -> SymbolicTensor:
    """An Imputer that replaces only nan is the identity on finite inputs."""
    if not math.isnan(node.attributes.get("replaced_value_float", 0)):
        raise UnsupportedGraphError("a graph that replaces some of its input values")
    return tensor


def apply_cast_like(node: GraphNode, data: SymbolicValue, other: SymbolicTensor | ConstantTensor) -> SymbolicValue:
    return _cast_value(data, other.values.dtype if isinstance(other, ConstantTensor) else other.dtype)


def apply_cast(node: GraphNode, data: SymbolicValue) -> SymbolicValue:
    return _cast_value(data, get_dtype(node.attributes["to"]))


def _cast_value(data: SymbolicValue, dtype: np.dtype[Any] | None) -> SymbolicValue:
    if isinstance(data, SymbolicLabel) and dtype is not None:
        return data if data.labels is None else data._replace(labels=data.labels.astype(dtype))
    if isinstance(data, ConstantTensor) and dtype is not None:
        return data._replace(values=data.values.astype(dtype, copy=False))
    if isinstance(data, SymbolicTensor) and dtype is not None and data.dtype is not None:
        is_label = data.is_identity and data.source and data.source.has_label_output
        keeps_labels = is_label and (dtype.name in SIGNED_TYPES or dtype.kind == "S")
        if keeps_labels or dtype.name in FLOAT_TYPES or (dtype.kind != "S" and np.can_cast(data.dtype, dtype)):
            return data if dtype.kind == "S" else data._replace(dtype=dtype)
    raise UnsupportedGraphError("a graph that rounds its values with a Cast")


def apply_shape(node: GraphNode, data: SymbolicTensor | ConstantTensor) -> ConstantTensor:
    sizes = (data.elements if isinstance(data, SymbolicTensor) else data.values).shape
    return ConstantTensor(
        np.array(sizes[node.attributes.get("start") : node.attributes.get("end")], np.int64), node.part
    )


def get_constant(value: SymbolicValue) -> Array:
    if not isinstance(value, ConstantTensor):
        raise UnsupportedGraphError("a graph that combines several branches")
    return value.values


def _check_tensor_size(size: int) -> None:
    if size > MAX_TENSOR_SIZE:
        raise UnsupportedGraphError(f"a graph that gathers more than {MAX_TENSOR_SIZE:,} values in one tensor")


_declare_operator = partial(Operator, element_types=ALL_TYPES)
OPERATORS = (
    _declare_operator("Identity", apply_shape_operator),
    _declare_operator("Dropout", apply_shape_operator, "ratio seed", min_opset=7),
    _declare_operator("Reshape", apply_shape_operator, "allowzero shape"),
    _declare_operator("Flatten", apply_shape_operator, "axis"),
    _declare_operator("Squeeze", apply_shape_operator, "axes"),
    _declare_operator("Unsqueeze", apply_shape_operator, "axes"),
    _declare_operator("Transpose", apply_shape_operator, "perm"),
    _declare_operator("Slice", apply_shape_operator, "axes ends starts"),
    _declare_operator("Gather", apply_shape_operator, "axis"),
    _declare_operator("ArrayFeatureExtractor", apply_shape_operator, domain=ML_DOMAIN),
    _declare_operator("ZipMap", apply_shape_operator, "classlabels_int64s classlabels_strings", domain=ML_DOMAIN),
    _declare_operator("Cast", apply_cast, "round_mode saturate to", min_opset=6),  # the first two affect only float8
    _declare_operator("CastLike", apply_cast_like, "round_mode saturate", min_opset=15),
    _declare_operator("Concat", apply_concat, "axis", min_opset=4),
    _declare_operator("FeatureVectorizer", apply_feature_vectorizer, "inputdimensions", domain=ML_DOMAIN),
    _declare_operator("Split", apply_split, "axis num_outputs split", min_opset=2, output_count=None),
    _declare_operator("Shape", apply_shape, "end start"),
    Operator(
        "Imputer",
        apply_imputer,
        "imputed_value_floats imputed_value_int64s replaced_value_float replaced_value_int64",
        domain=ML_DOMAIN,
    ),
)
