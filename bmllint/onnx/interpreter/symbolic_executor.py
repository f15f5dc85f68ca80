"""Computes a symbolic value for each tensor of a graph, in node order."""

import math
from typing import Any

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.formatting import quote_text
from bmllint.onnx.graph import Graph, GraphInput, GraphNode, InvalidGraphError
from bmllint.onnx.interpreter import shape_operators
from bmllint.onnx.interpreter.operator_declaration import Operator
from bmllint.onnx.interpreter.operator_table import OPERATOR_TABLE
from bmllint.onnx.interpreter.symbolic_values import (
    MAX_TENSOR_SIZE,
    ConstantTensor,
    SvmScores,
    SymbolicTensor,
    SymbolicValue,
    UnsupportedGraphError,
    create_elements,
)

# Limit on the total size of all operands: a small file could reuse a large tensor until memory is exhausted.
_USES_PER_VALUE, _BASE_BUDGET = 16, 20_000_000
_MAX_NODES = 20_000
_MAX_INPUT_RANK = 8


class GraphTrace:
    """The result of symbolic execution. `values` maps tensor names to values; `width` is the size of an input row."""

    def __init__(self, graph: Graph, dynamic_width: int = 1) -> None:
        self.graph = graph
        self.width = 0
        self._budget = _BASE_BUDGET + _USES_PER_VALUE * sum(map(np.size, _collect_arrays(graph)))
        self.producers: dict[str, GraphNode] = {}
        self.values: dict[str, SymbolicValue] = {
            name: _wrap_initializer(name, array) for name, array in graph.tensors.items()
        }
        self.values |= {
            graph_input.name: self._create_input(graph_input, dynamic_width) for graph_input in graph.inputs
        }
        for node in graph.nodes:
            result = self._execute_node(node)
            results = result if type(result) is tuple else [result] * len(node.outputs)
            self.values |= zip(node.outputs, results)
            self.producers |= dict.fromkeys(node.outputs, node)
        self.outputs = {name: self._get_value(name, "the graph's outputs include") for name in graph.outputs}

    def _create_input(self, graph_input: GraphInput, dynamic_width: int) -> SymbolicValue:
        """With two or more axes, the first is the batch axis, and one row of it is traced."""
        shape = [size or 1 for size in graph_input.shape]
        shape[:1] = [1] if len(shape) > 1 else shape[:1]
        if graph_input.shape and graph_input.shape[-1] is None:
            shape[-1] = dynamic_width
        size = math.prod(shape)
        if graph_input.dtype is None or graph_input.dtype.kind not in "fiub":
            return UnsupportedGraphError(f"a graph whose input {quote_text(graph_input.name)} is not numeric")
        if self.width + size > MAX_TENSOR_SIZE or len(shape) > _MAX_INPUT_RANK:
            return UnsupportedGraphError(f"a graph with more than {MAX_TENSOR_SIZE:,} inputs")
        self.width += size
        elements = create_elements(np.arange(self.width - size, self.width).reshape(shape))
        return SymbolicTensor(None, elements, graph_input.dtype, graph_input.dtype == np.float32)

    def _get_value(self, name: str, consumer: str) -> SymbolicValue:
        if name not in self.values:
            raise InvalidGraphError(f"{consumer} the tensor {quote_text(name)}, which no node produces")
        return self.values[name]

    def _execute_node(self, node: GraphNode) -> Any:
        arguments = [self._get_value(name, f"{node.part} takes") if name else None for name in node.inputs]
        for argument in arguments:
            if isinstance(argument, UnsupportedGraphError | SvmScores):
                return argument
        self._charge_budget(node, arguments)
        try:
            return self._apply_operator(node, arguments)
        except UnsupportedGraphError as reason:
            unsupported = reason
        except ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError:
            # The operator functions rely on numpy and Python to reject invalid shapes, types and attributes.
            unsupported = UnsupportedGraphError("a node whose inputs or attributes are invalid")
        unsupported.node = node
        return unsupported

    def _charge_budget(self, node: GraphNode, arguments: list[SymbolicValue | None]) -> None:
        self._budget -= sum(argument.elements.size for argument in arguments if isinstance(argument, SymbolicTensor))
        self._budget -= sum(argument.values.size for argument in arguments if isinstance(argument, ConstantTensor))
        if self._budget < 0:
            raise InvalidGraphError(f"it uses the same large tensors so often that bmllint stopped at {node.part}")

    def _apply_operator(self, node: GraphNode, arguments: list[Any]) -> tuple[SymbolicValue, ...]:
        """Apply the first interpretation that accepts `node`. If none does, the last one determines the error."""
        violation = None
        for operator in OPERATOR_TABLE.get(node.operator, ()):
            if violation := operator.find_violation(node, arguments):
                continue
            operands = arguments
            if operator.joins_operands and len(arguments) > 1:
                operands = [shape_operators.apply_concat(node._replace(attributes={}), *arguments)]
            result = operator.apply(node, self, *operands) if operator.takes_trace else operator.apply(node, *operands)
            if result is not None:
                return _complete_results(operator, node, operands, result if type(result) is tuple else (result,))
        raise violation or UnsupportedGraphError(f"a graph with the operator {quote_text(node.operator)}")


def _complete_results(
    operator: Operator, node: GraphNode, operands: list[Any], results: tuple[SymbolicValue, ...]
) -> tuple[SymbolicValue, ...]:
    """Return one value per output of `node`: `results` with their element types, then an error for each other."""
    operand_types = (operand.dtype for operand in operands if isinstance(operand, SymbolicTensor))
    default_type = np.dtype(operator.output_type) if operator.output_type else next(operand_types, np.dtype(np.float32))
    completed: list[SymbolicValue] = []
    for result in results[: operator.output_count]:
        if isinstance(result, SymbolicTensor):
            dtype = default_type if result.dtype is None else result.dtype
            result = result._replace(dtype=dtype, is_fp32=result.is_fp32 or dtype == np.float32)
        completed.append(result)
    for index in range(len(completed), len(node.outputs)):
        error = UnsupportedGraphError(f"a graph that uses output {index} of {node.operator}")
        error.node = node
        completed.append(error)
    return tuple(completed)


def trace_graph(graph: Graph) -> GraphTrace:
    """Execute `graph`. A dynamic input width is inferred from the first node that requires a specific width."""
    if len(graph.nodes) > _MAX_NODES:
        raise InvalidGraphError(f"it has {len(graph.nodes):,} nodes, and the limit is {_MAX_NODES:,}")
    first = GraphTrace(graph)
    widths = [
        value.required_width
        for value in first.outputs.values()
        if isinstance(value, UnsupportedGraphError) and value.required_width
    ]
    has_dynamic_width = len(graph.inputs) == 1 and graph.inputs[0].shape[-1:] == (None,)
    return GraphTrace(graph, widths[0]) if widths and has_dynamic_width else first


def _collect_arrays(graph: Graph) -> list[Array]:
    values = [*graph.tensors.values(), *(value for node in graph.nodes for value in node.attributes.values())]
    return [value for value in values if isinstance(value, np.ndarray)]


def _wrap_initializer(name: str, array: Any) -> SymbolicValue:
    if array is None:
        return UnsupportedGraphError(f"a graph whose tensor {quote_text(name)} has an unsupported type")
    return ConstantTensor(array, f"tensor {quote_text(name)}")
