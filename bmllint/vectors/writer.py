"""Writes vectors files with round-trip precision."""

import os
from itertools import chain
from typing import Any

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.errors import TableError, UsageError
from bmllint.core.filesystem import write_atomically
from bmllint.vectors.arrays import ColumnArrays, convert_xy_pair
from bmllint.vectors.csv_reader import is_numeric_text
from bmllint.vectors.headers import escape_formula, format_header_line, make_standard_names, quote_cell

_VALUES_PER_BLOCK = 2**17


def write_vectors(path: str | os.PathLike[str], x: Any, y: Any) -> None:
    """Saves inputs `x` and expected outputs `y`, one row per vector. The columns of a DataFrame keep their names."""
    try:
        inputs, outputs = convert_xy_pair((x, y))
        words = _format_label_words(outputs)
        frames = (inputs,) if words else (inputs, outputs)
        table = np.hstack([frame.to_float_array(range(len(frame.columns))) for frame in frames])
    except TableError as error:
        raise UsageError(f"cannot write {os.fspath(path)}: {error}") from None
    block_rows = max(_VALUES_PER_BLOCK // table.shape[1], 1)
    rows = (format_csv_rows(table[start : start + block_rows]) for start in range(0, len(table), block_rows))
    if words:
        lines = chain.from_iterable(map(bytes.splitlines, rows))
        rows = (b"%s,%s\n" % pair for pair in zip(lines, words))
    write_atomically(
        os.fspath(path),
        chain([format_header_line(_choose_column_names(inputs, "in"), _choose_column_names(outputs, "out"))], rows),
    )


def _format_label_words(outputs: ColumnArrays) -> list[bytes] | None:
    """Return the CSV cells of `outputs` if it is one column of class labels that are words."""
    if len(outputs.columns) > 1 or outputs.columns[0].dtype.kind in "fiub":
        return None
    words = outputs.columns[0].tolist()
    if not all(isinstance(word, str) and word.strip() for word in words) or all(map(is_numeric_text, set(words))):
        return None
    cells = {word: quote_cell(escape_formula(word)).encode() for word in set(words)}
    return [cells[word] for word in words]


def _choose_column_names(frame: ColumnArrays, direction: str) -> list[str]:
    is_named = frame.header and not all(map(is_numeric_text, frame.header))
    return frame.header if frame.header and is_named else make_standard_names(direction, len(frame.columns))


def format_csv_rows(table: Array) -> bytes:
    try:
        import orjson
    except ImportError:  # it has no wheel for Python 3.15
        return _format_with_repr(table)
    if not np.isfinite(table).all():  # JSON has no nan
        return _format_with_repr(table)
    # orjson prints the shortest round-trip digits ten times faster than repr. Each row's last comma becomes LF.
    text = np.frombuffer(orjson.dumps(table.ravel(), option=orjson.OPT_SERIALIZE_NUMPY), np.uint8)[1:].copy()
    text[np.flatnonzero(text == ord(","))[table.shape[1] - 1 :: table.shape[1]]] = text[-1] = ord("\n")
    return text.tobytes()


def _format_with_repr(table: Array) -> bytes:
    return ((",".join(["%r"] * table.shape[1]) + "\n") * len(table) % tuple(table.ravel().tolist())).encode()
