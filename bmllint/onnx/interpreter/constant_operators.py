"""Constant nodes, and the constant folding that exporters omit, such as the square root of a variance."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from bmllint.core.array_types import Array
from bmllint.onnx.graph import GraphNode
from bmllint.onnx.interpreter.operator_declaration import ALL_TYPES, Operator
from bmllint.onnx.interpreter.symbolic_values import ConstantTensor, SymbolicValue, UnsupportedGraphError


def _divide_arrays(dividend: Array, divisor: Array) -> Array:
    """Integer division truncates towards zero."""
    return dividend / divisor if dividend.dtype.kind == "f" else (dividend - np.fmod(dividend, divisor)) // divisor


_UNARY_FUNCTIONS = {"Neg": np.negative, "Sqrt": np.sqrt, "Reciprocal": np.reciprocal, "Abs": np.abs, "Exp": np.exp}
_BINARY_FUNCTIONS: dict[str, Callable[[Array, Array], Array]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": _divide_arrays,
    "Pow": np.power,
    "Max": np.maximum,
    "Min": np.minimum,
}


def fold_constants(node: GraphNode, *operands: SymbolicValue) -> ConstantTensor | None:
    arrays = [operand.values for operand in operands if isinstance(operand, ConstantTensor)]
    if len(arrays) < len(operands):
        return None
    if np.broadcast(*arrays).size > max(array.size for array in arrays):
        raise UnsupportedGraphError("a graph that computes its own weights")
    if node.operator in _UNARY_FUNCTIONS:
        [array] = arrays
        result = _UNARY_FUNCTIONS[node.operator](array)
    else:
        result = reduce(_BINARY_FUNCTIONS[node.operator], arrays)
    return ConstantTensor(np.asarray(result).astype(arrays[0].dtype, copy=False), node.part)


def apply_constant(node: GraphNode) -> ConstantTensor:
    [(name, value)] = node.attributes.items()
    if value is None:
        raise UnsupportedGraphError("a graph with a constant of an unsupported type")
    return ConstantTensor(np.asarray(value, np.float32 if name == "value_float" else None), node.part)


OPERATORS = (
    Operator("Constant", apply_constant, "value value_float value_floats value_int value_ints value_strings"),
    *(Operator(name, fold_constants, element_types=ALL_TYPES) for name in (*_UNARY_FUNCTIONS, *_BINARY_FUNCTIONS)),
)
