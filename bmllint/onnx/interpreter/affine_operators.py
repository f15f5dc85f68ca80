"""Operators that apply an elementwise affine map, x * scale + offset, with constant coefficients."""

import numpy as np

from bmllint.core.array_types import Array
from bmllint.onnx.graph import GraphNode
from bmllint.onnx.interpreter.operator_declaration import ML_DOMAIN, SIGNED_TYPES, Operator
from bmllint.onnx.interpreter.shape_operators import get_constant
from bmllint.onnx.interpreter.symbolic_values import (
    SymbolicTensor,
    SymbolicValue,
    UnsupportedGraphError,
)


def apply_affine(tensor: SymbolicTensor, scale: Array | float, offset: Array | float) -> SymbolicTensor:
    shape = np.broadcast_shapes(tensor.elements.shape, np.shape(scale), np.shape(offset))
    if (size := int(np.prod(shape))) != tensor.elements.size:
        raise UnsupportedGraphError(
            f"a node that scales {size:,} values, but gets {tensor.elements.size:,}", required_width=size
        )
    elements = tensor.elements.reshape(shape).copy()
    elements["scale"] *= scale
    elements["offset"] = elements["offset"] * scale + offset
    return tensor._replace(elements=elements, is_fp32=False)


def apply_arithmetic(node: GraphNode, first: SymbolicValue, second: SymbolicValue) -> SymbolicTensor:
    """Apply Add, Sub, Mul or Div to a symbolic tensor and a constant."""
    tensor, other = (first, second) if isinstance(first, SymbolicTensor) else (second, first)
    if isinstance(other, SymbolicTensor):
        example = "SiLU does" if node.operator == "Mul" else "a skip connection does"
        raise UnsupportedGraphError(f"a graph that combines two branches with {node.operator}, as {example}")
    values = get_constant(other).astype(np.float64)
    if not isinstance(tensor, SymbolicTensor) or (node.operator == "Div" and tensor is second):
        raise UnsupportedGraphError(f"a graph that uses {node.operator} for more than scaling")
    match node.operator:
        case "Add":
            return apply_affine(tensor, 1, values)
        case "Sub":
            return apply_affine(tensor, 1, -values) if tensor is first else apply_affine(tensor, -1, values)
    return apply_affine(tensor, values if node.operator == "Mul" else 1 / values, 0)


def apply_neg(node: GraphNode, tensor: SymbolicTensor) -> SymbolicTensor:
    return apply_affine(tensor, -1, 0)


def apply_scaler(node: GraphNode, tensor: SymbolicTensor) -> SymbolicTensor:
    """y = (x - offset) * scale"""
    scale = np.asarray(node.attributes.get("scale", 1), np.float64)
    return apply_affine(tensor, scale, -scale * node.attributes.get("offset", 0))._replace(dtype=np.dtype(np.float32))


def apply_batch_normalization(node: GraphNode, tensor: SymbolicTensor, *statistics: SymbolicValue) -> SymbolicTensor:
    """Inference mode: y = gain * (x - mean) / sqrt(variance + epsilon) + shift"""
    if node.attributes.get("training_mode") or any(node.outputs[1:]):
        raise UnsupportedGraphError("a graph with BatchNormalization in training mode")
    gain, shift, mean, variance = (get_constant(value).astype(np.float64) for value in statistics)
    tensor.get_row(len(gain))
    scale = gain / np.sqrt(variance + node.attributes.get("epsilon", 1e-5))
    return apply_affine(tensor, scale, shift - mean * scale)


OPERATORS = (
    *(Operator(name, apply_arithmetic, "broadcast", element_types=SIGNED_TYPES) for name in ("Add", "Sub", "Mul")),
    Operator("Div", apply_arithmetic, "broadcast"),  # integer division truncates, so it is not affine
    Operator("Neg", apply_neg, element_types=SIGNED_TYPES),
    Operator("Scaler", apply_scaler, "offset scale", domain=ML_DOMAIN, element_types=SIGNED_TYPES, joins_operands=True),
    Operator("BatchNormalization", apply_batch_normalization, "epsilon momentum spatial training_mode", min_opset=7),
)
