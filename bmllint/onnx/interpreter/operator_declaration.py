"""The declaration of what the interpreter understands of one ONNX operator."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from bmllint.core.formatting import quote_text
from bmllint.onnx.graph import ML_DOMAIN as ML_DOMAIN
from bmllint.onnx.graph import REVIEWED_OPSETS, GraphNode
from bmllint.onnx.interpreter.symbolic_values import SymbolicTensor, UnsupportedGraphError

FLOAT_TYPES = ("float32", "float64")
SIGNED_TYPES = (*FLOAT_TYPES, "int32", "int64")  # narrower and unsigned integers wrap around at ordinary values
ALL_TYPES = (*SIGNED_TYPES, "float16", "int8", "int16", "uint8", "uint16", "uint32", "uint64", "bool")


class Operator(NamedTuple):
    """One interpretation of the operator `name`. A node with anything that is not listed here is unsupported.

    `apply(node, *operands)` returns a symbolic value, or a tuple with one per output. It returns None to pass the node
    on to the next interpretation, and raises UnsupportedGraphError for an attribute value that it does not implement.
    """

    name: str
    apply: Callable[..., Any]
    attributes: str = ""  # space-separated names
    min_opset: int = 1  # every definition from this opset to REVIEWED_OPSETS is implemented
    domain: str = ""
    element_types: Sequence[str] = FLOAT_TYPES  # of the operands that depend on the graph's inputs
    output_count: int | None = 1  # further outputs are unsupported; None allows any number
    output_type: str | None = None  # of a result without a dtype; None means that of the first such operand
    joins_operands: bool = False  # for a DataFrame, skl2onnx passes one tensor per column in place of one tensor
    takes_trace: bool = False  # call `apply(node, trace, *operands)`, for a pattern of several nodes

    def find_violation(self, node: GraphNode, operands: Sequence[object]) -> UnsupportedGraphError | None:
        """Return the error for the first property of `node` that this declaration does not list."""
        if node.domain != self.domain:
            return UnsupportedGraphError(
                f"a graph with {self.name} in the domain {quote_text(node.domain or 'ai.onnx')}"
            )
        if node.opset < self.min_opset or not _has_reviewed_definition(node):
            return UnsupportedGraphError(f"a graph with {self.name} of opset {node.opset}", convertible=True)
        if unknown := sorted(node.attributes.keys() - self.attributes.split()):
            return UnsupportedGraphError(f"a graph whose {self.name} has the attribute {quote_text(unknown[0])}")
        for operand in operands:
            dtype = operand.dtype if isinstance(operand, SymbolicTensor) else None
            if dtype is not None and dtype.name not in self.element_types:
                return UnsupportedGraphError(
                    f"a graph that computes {self.name} in {dtype.name}", convertible=dtype == np.float16
                )
        return None


def _has_reviewed_definition(node: GraphNode) -> bool:
    """Return True if the node's opset is reviewed, or if the installed onnx shows its definition to be unchanged."""
    reviewed_opset = REVIEWED_OPSETS[node.domain]
    if node.opset <= reviewed_opset:
        return True
    from onnx import defs

    latest_opset = defs.onnx_ml_opset_version() if node.domain == ML_DOMAIN else defs.onnx_opset_version()
    return (
        node.opset <= latest_opset
        and defs.get_schema(node.operator, node.opset, node.domain).since_version <= reviewed_opset
    )
