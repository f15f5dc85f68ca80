"""Recognises and formats column names."""

import re
from collections.abc import Sequence
from functools import lru_cache

from bmllint.core.errors import TableError
from bmllint.core.formatting import escape_control_characters
from bmllint.vectors.csv_reader import is_numeric_text

_STANDARD = re.compile(r"(in|out)(?:put)?([0-9]{1,9})")
# Spreadsheets evaluate a cell with this prefix as a formula. Some locales use a semicolon as the delimiter.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+\-@])""")


@lru_cache(maxsize=1024)
def normalize_column_name(name: str) -> str:
    """Fold case and remove whitespace and punctuation."""
    return re.sub(r"[\s_\[\]#'-]", "", name.casefold())


def is_standard_name(name: str) -> bool:
    return bool(_STANDARD.fullmatch(normalize_column_name(name)))


def make_standard_names(direction: str, count: int) -> list[str]:
    return [f"{direction}{index}" for index in range(count)]


def find_numbered_columns(header: Sequence[str], direction: str) -> list[int]:
    """Return the indices of the columns in0, in1, ..., sorted by number. Numbering starts at 0 or 1."""
    matches = [(_STANDARD.fullmatch(normalize_column_name(name)), column) for column, name in enumerate(header)]
    numbered = sorted((int(match[2]), column) for match, column in matches if match and match[1] == direction)
    first = min(numbered[0][0], 1) if numbered else 0
    for expected, (number, _) in enumerate(numbered, first):
        if number != expected:
            raise TableError(
                f"the header has {direction}{number} twice"
                if number < expected
                else f"the header lacks {direction}{expected}"
            )
    return [column for _, column in numbered]


def escape_formula(text: str) -> str:
    """Escape `text` so that it is one line and is not parsed as a spreadsheet formula."""
    return _FORMULA.sub(r"\1'", escape_control_characters(text).strip())


def quote_cell(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;|]', text) else text


def escape_column_name(name: str) -> str:
    """Escape `name` so that it is not parsed as a spreadsheet formula, a number or a comment."""
    text = escape_formula(name)
    return f"'{text}" if is_numeric_text(text) or text.startswith("#") else text


def format_header_line(inputs: Sequence[str], outputs: Sequence[str], engine_column: str | None = None) -> bytes:
    """Format the header row. If names are empty or duplicated, use in0, ..., out0, ... instead."""
    engine_names = [engine_column] if engine_column else []
    names = [escape_column_name(name) for name in (*engine_names, *inputs, *outputs)]
    if len(set(names) - {""}) < len(names):
        names = [
            *map(escape_column_name, engine_names),
            *make_standard_names("in", len(inputs)),
            *make_standard_names("out", len(outputs)),
        ]
    return f"{','.join(map(quote_cell, names))}\n".encode()
