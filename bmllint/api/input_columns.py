"""Converts the argument of `predict` to an array in the model's input order, without importing pandas."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.errors import TableError, UsageError
from bmllint.core.formatting import format_count
from bmllint.model.declaration import AnyModel
from bmllint.vectors.arrays import is_data_frame
from bmllint.vectors.columns import find_named_columns, has_column_names
from bmllint.vectors.csv_reader import TableHead


def list_graph_input_names(model: AnyModel, input_count: int) -> tuple[str, ...]:
    """Return the input names of an ONNX graph with several inputs of one column each."""
    trace = getattr(model, "trace", None)  # importing OnnxModel would load onnx
    names = tuple(graph_input.name for graph_input in trace.graph.inputs) if trace else ()
    return names if len(names) == input_count > 1 else ()


def list_column_labels(x: Any) -> list[Any]:
    """Return the columns of a DataFrame, or the keys of a Series or dict. Empty for an array."""
    return list(x.columns if is_data_frame(x) else x.keys() if hasattr(x, "keys") else ())


def convert_inputs(x: Any, signal_names: Sequence[str], column_names: Sequence[str], input_count: int) -> Array:
    """Return `x` as float64. Labelled columns are selected by `signal_names`, or by the configured `column_names`."""
    labels = list_column_labels(x)
    try:
        if indices := _find_columns(labels, signal_names, column_names, input_count):
            return np.stack([np.asarray(x[labels[index]], dtype=np.float64) for index in indices], axis=-1)
        return np.asarray(x, dtype=np.float64)
    except TableError as error:
        raise UsageError(
            f"cannot select the inputs from x by name: {error}; x.to_numpy() passes them by position"
        ) from None
    except (TypeError, ValueError) as error:
        raise UsageError(f"x is not numeric: {error}") from None


def _find_columns(
    labels: Sequence[Any], signal_names: Sequence[str], column_names: Sequence[str], input_count: int
) -> list[int]:
    """Return the index in `labels` of each input, or an empty list if the columns are positional."""
    header = list(map(str, labels))
    if not (any(isinstance(label, str) for label in labels) and has_column_names(header)):
        return []
    if signal_names and not set(column_names) <= set(header):
        column_names = ()
    indices = find_named_columns(TableHead(header, len(header)), "in", column_names, signal_names)
    if indices and len(indices) != input_count:
        raise TableError(
            f"the names select {format_count(len(indices), 'column')}, "
            f"but the model has {format_count(input_count, 'input')}"
        )
    return indices
