"""Reads test vectors from arrays or a DataFrame, without importing pandas."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.errors import TableError
from bmllint.core.formatting import format_count, quote_text


class ColumnArrays(NamedTuple):
    """Equal-length columns, each with its original dtype."""

    titles: list[str]  # for messages
    header: list[str] | None
    columns: list[Array]

    @property
    def row_count(self) -> int:
        return len(self.columns[0])

    def to_float_array(self, column_indices: Sequence[int]) -> Array:
        """Return the selected columns as an fp64 array of shape (rows, columns). Raise TableError if not finite."""
        values = np.empty((len(column_indices), self.row_count))
        for numbers, column in zip(values, column_indices):
            cells = self.columns[column]
            numbers[:] = cells if cells.dtype.kind in "fiub" else [_parse_cell(cell) for cell in cells]
            if not (is_finite := np.isfinite(numbers)).all():
                row = int(is_finite.argmin())
                title, cell = self.titles[column], quote_text(str(cells[row]))
                raise TableError(f"row {row}: {title} is {cell}, which is not a finite number")
        return values.T


def _parse_cell(cell: Any) -> float:
    try:
        return float(str(cell))
    except ValueError:
        return np.nan


def is_data_frame(content: Any) -> bool:
    return hasattr(content, "columns") and hasattr(content, "to_numpy")


def convert_to_columns(content: Any, label: str) -> ColumnArrays:
    """Convert `content` to columns; a 1-D array is one column. `label` names it in error messages."""
    header = None
    if is_data_frame(content):
        header = [str(name) for name in content.columns]
        if len(set(header)) < len(header):
            raise TableError(f"{label} has the column {quote_text(max(header, key=header.count))} twice")
        columns = [np.asarray(content[name]) for name in content.columns]
    else:
        try:
            array = np.asarray(content)
        except (ValueError, TypeError, RuntimeError) as error:
            raise TableError(f"{label} is not a numeric table: {error}") from None
        if array.ndim not in (1, 2):
            description = f"has the shape {array.shape}" if array.ndim else f"is of type {type(content).__name__}"
            raise TableError(f"{label} {description}; it must be an array with one row per vector")
        columns = [array] if array.ndim == 1 else list(array.T)
        if array.ndim == 1 and isinstance(name := getattr(content, "name", None), str) and name:  # a Series
            header = [name]
    if not columns or not len(columns[0]):
        raise TableError(f"{label} is empty")
    if header:
        return ColumnArrays([quote_text(name, 30) for name in header], header, columns)
    return ColumnArrays(
        [f"{label}[:, {index}]" for index in range(len(columns))] if len(columns) > 1 else [label], None, columns
    )


def convert_xy_pair(content: Any) -> tuple[ColumnArrays, ColumnArrays]:
    """Convert `(x, y)` to the input columns and the expected-output columns."""
    if not isinstance(content, tuple | list) or len(content) != 2:
        raise TableError(f"it is of type {type(content).__name__}; give a path, a pair (x, y) or a DataFrame")
    x, y = convert_to_columns(content[0], "x"), convert_to_columns(content[1], "y")
    if x.row_count != y.row_count:
        raise TableError(
            f"x has {format_count(x.row_count, 'row')}, but y has {y.row_count:,}; each needs one row per vector"
        )
    return x, y
