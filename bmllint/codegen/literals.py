"""Formats numbers, strings and comments as Structured Text."""

import re
from collections.abc import Iterable, Sequence
from enum import Enum
from typing import Any

import numpy as np

from bmllint.core.array_types import Array, Box
from bmllint.core.formatting import escape_control_characters

_MAX_STRING_LENGTH = 255
# The positions inside a comment, pragma or CDATA delimiter, or inside a directive to bmllint.
_DELIMITER_GAPS = re.compile(r"(?<=\]\])(?=>)|(?<=\*)(?=\))|(?<=\()(?=\*)|(?<=bmllint)(?=[:-])", re.IGNORECASE)


class FloatType(Enum):
    """A PLC data type. `max_value` is the largest literal that the manual allows."""

    REAL = np.float32, 8, 3.402823e38, "DWORD", "16#7F800000", "E_MLLDT_FP32_REAL"
    LREAL = np.float64, 16, 1.7976931348623157e308, "LWORD", "16#7FF0000000000000", "E_MLLDT_FP64_LREAL"

    def __init__(
        self, dtype: Any, decimals: int, max_value: float, bits_type: str, exponent_mask: str, library_type: str
    ) -> None:
        self.dtype = dtype
        self.decimals = decimals
        self.max_value = max_value
        self.bits_type = bits_type
        self.exponent_mask = exponent_mask
        self.library_type = library_type

    def format_literal(self, value: float) -> str:
        """Return a literal that converts back to `value`, which must be a result of `round_values`."""
        if abs(value) >= float(self.dtype(self.max_value)):
            return f"{'-' * (value < 0)}{self.max_value!r}".upper()
        return f"{value:.{self.decimals}E}"

    def round_values(self, values: Array) -> Array:
        """Return the nearest values that have a literal, as fp64. Subnormal values become 0."""
        rounded = np.clip(values, -self.max_value, self.max_value).astype(self.dtype)
        return np.where(np.abs(rounded) < np.finfo(self.dtype).tiny, 0, rounded).astype(np.float64)

    def round_inwards(self, box: Box) -> Box:
        """Return the largest box within `box` whose limits have literals. It may be empty."""
        return self._round_up(box[0]), 0 - self._round_up(-box[1])

    @np.errstate(over="ignore")
    def _round_up(self, values: Array) -> Array:
        rounded = self.round_values(values).astype(self.dtype)
        successors = np.where(rounded == 0, np.finfo(self.dtype).tiny, np.nextafter(rounded, self.dtype(np.inf)))
        return np.where(rounded < values, successors, rounded).astype(np.float64)


def format_string_literal(text: str) -> str | None:
    """Return an ASCII literal for `text`, or None if a STRING(255) in Windows-1252 cannot hold it."""
    try:
        data = text.encode("cp1252")
    except UnicodeEncodeError:
        return None
    escaped = re.sub(rb"[^\w .:\\/+-]", lambda match: b"$%02X" % match[0][0], data)
    return f"'{escaped.decode()}'" if len(data) <= _MAX_STRING_LENGTH else None


def escape_comment(text: str) -> str:
    """Return `text` on one line, without anything that starts or ends a comment, a pragma or a CDATA section."""
    return _DELIMITER_GAPS.sub(" ", escape_control_characters(text).replace("{", "(").replace("}", ")"))


def format_initializer(rows: Sequence[Iterable[str]], comments: Sequence[str]) -> str:
    """Return the items of an array initializer: one line for each of `rows`, with its comment unless that is empty."""
    lines = [f"\t\t{', '.join(row)}{',' * (index < len(rows))}" for index, row in enumerate(rows, 1)]
    return "\n".join(f"{line} // {escape_comment(text)}" if text else line for line, text in zip(lines, comments))
