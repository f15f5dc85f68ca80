"""Runs a graph that the interpreter does not support in onnxruntime."""

import math
from typing import Any

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.errors import UsageError
from bmllint.core.formatting import format_count, truncate_text
from bmllint.onnx.graph import Graph, GraphInput

_MAX_BATCH_VALUES = 10_000_000


class ComparisonError(Exception):
    """The message is a clause about the source, such as "it takes 3 inputs"."""


class RuntimeSession:
    def __init__(self, source: str | bytes, graph: Graph, display_name: str, description: str) -> None:
        if not graph.inputs or any(
            graph_input.dtype is None or graph_input.dtype.kind == "S" for graph_input in graph.inputs
        ):
            raise ComparisonError("it does not take numeric tensors")
        try:
            import onnxruntime
        except ImportError:
            raise UsageError(
                f"{display_name} contains {description}, which only onnxruntime can run: "
                "install the extra bmllint[onnx], "
                'by running pip install ".[onnx]" in a clone of bmllint, or pip install onnxruntime'
            ) from None
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # fatal errors only
        # The optimizer removes a Dropout even in training mode.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        try:
            # The provider fallback prints to stdout, which would corrupt the report.
            self._session = onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"], enable_fallback=0)
        except Exception as error:  # onnxruntime's errors share no base class
            raise UsageError(f"onnxruntime cannot load {display_name}: {truncate_text(str(error), 300)}") from None
        self._graph = graph
        self._is_one_class = {"SVMRegressor", "Sign"} <= {node.operator for node in graph.nodes}

    def predict(self, inputs: Array) -> list[Array]:
        """Return each numeric output, with the shape (len(inputs), output width)."""
        shapes = self._get_row_shapes(inputs.shape[1])
        batch = _get_batch_size(self._graph.inputs[0], shapes[0]) or len(inputs)
        if batch * inputs.shape[1] > _MAX_BATCH_VALUES:
            raise ComparisonError(f"it takes {batch:,} rows at a time, which is too many")
        padded = np.resize(inputs, (-(-len(inputs) // batch) * batch, inputs.shape[1]))
        ends = np.cumsum([math.prod(shape) for shape in shapes])
        batch_outputs = []
        for start in range(0, len(padded), batch):
            input_mapping = {
                graph_input.name: block.astype(graph_input.dtype).reshape(
                    (batch, *shape) if len(graph_input.shape) > len(shape) else shape
                )
                for graph_input, shape, block in zip(
                    self._graph.inputs, shapes, np.hsplit(padded[start : start + batch], ends)
                )
            }
            try:
                results = [self._convert_result(result) for result in self._session.run(None, input_mapping)]
            except Exception as error:
                raise ComparisonError(f"onnxruntime cannot run it: {truncate_text(str(error), 200)}") from None
            batch_outputs.append(
                [
                    result.reshape(batch, -1)
                    for result in results
                    if result.dtype.kind in "fiub" and result.size % batch == 0
                ]
            )
        return [np.concatenate(output)[: len(inputs)] for output in zip(*batch_outputs)]

    def find_integer_columns(self, width: int) -> Array:
        """Return a mask of the input columns that the graph takes as integers."""
        sizes = [math.prod(shape) for shape in self._get_row_shapes(width)]
        return np.repeat(
            [bool(graph_input.dtype and graph_input.dtype.kind != "f") for graph_input in self._graph.inputs], sizes
        )

    def _get_row_shapes(self, width: int) -> list[tuple[int, ...]]:
        """Return each input's shape without the batch axis.

        A single input may lack the batch axis, and may have a dynamic last dimension.
        """
        inputs = self._graph.inputs
        shapes = [tuple(size or 1 for size in graph_input.shape[1:]) for graph_input in inputs]
        match inputs:
            case [GraphInput(shape=(size,))] if size == width or (size is None and width > 1):
                shapes = [(width,)]
            case [GraphInput(shape=(_, *_, None))]:
                shapes = [(*shapes[0][:-1], width)]
        if (input_count := sum(map(math.prod, shapes))) != width:
            raise ComparisonError(f"it takes {format_count(input_count, 'input')}, but the XML has {width:,}")
        return shapes

    def _convert_result(self, result: Any) -> Array:
        if isinstance(result, list) and result and isinstance(result[0], dict):  # a ZipMap of probabilities
            return np.array([[row[label] for label in sorted(row)] for row in result])
        values = np.asarray(result)
        if values.dtype == object and (labels := self._find_string_labels()):
            return np.array([labels.index(label.encode()) for label in values.ravel()])
        if self._is_one_class and values.dtype.kind == "i":  # Sign is 0 on the boundary, which counts as an outlier
            return np.where(values == 0, -1, values)
        return values

    def _find_string_labels(self) -> list[bytes]:
        attribute_labels = [node.attributes.get("classlabels_strings") for node in self._graph.nodes]
        string_arrays = (
            array
            for array in (*attribute_labels, *self._graph.tensors.values())
            if array is not None and array.dtype.kind == "S"
        )
        return next((labels.ravel().tolist() for labels in string_arrays), [])


def _get_batch_size(graph_input: GraphInput, row_shape: tuple[int, ...]) -> int | None:
    return graph_input.shape[0] if len(graph_input.shape) > len(row_shape) else 1
