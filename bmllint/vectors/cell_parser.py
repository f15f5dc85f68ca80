"""Parses the cells of a table as numbers."""

import math
import re
from collections.abc import Sequence

from bmllint.core.array_types import Array
from bmllint.core.errors import TableError
from bmllint.core.formatting import quote_text
from bmllint.vectors.csv_reader import Block, CsvTable, RegularBlock
from bmllint.xml.number_parser import FP64, NumberErrorKind, parse_lists, parse_number

_GROUPED = re.compile(r"\s*[+-]?[1-9][0-9]{0,2}(?:,[0-9]{3})+\s*")
# The spellings of TwinCAT and .NET, in English and German, that `parse_number` does not know.
_RECORDED_WORDS = {"true": 1.0, "false": 0.0, "wahr": 1.0, "falsch": 0.0, "n. def.": math.nan, "#nan": math.nan}
_RECORDED_INFINITY = re.compile(r"[+-]?(?:\u221e|unendlich|#inf)")


class CellParser:
    """`titles` names the columns in errors. If `is_recorded`, non-finite numbers and booleans are valid cells."""

    def __init__(self, table: CsvTable, titles: Sequence[str], is_recorded: bool = False) -> None:
        self._table, self._titles, self._is_recorded = table, titles, is_recorded
        self._decimal_marks: dict[str, tuple[int, str]] = {}  # the line and cell of each mark's first occurrence

    def parse_columns(self, block: Block, columns: list[int]) -> Array:
        """Return an array of shape (rows, columns). Raise TableError for an invalid cell."""
        if isinstance(block, RegularBlock) and block.numbers is not None and self._has_known_decimal_marks(block):
            return block.numbers.take(columns, axis=1)
        cells = [block.cells[column :: self._table.width] for column in columns]
        texts = [",".join(column) for column in cells]
        has_commas = any(text.count(",") >= len(block.lines) for text in texts)
        if not self._table.scope and (has_commas or self._decimal_marks or self._table.delimiter != ","):
            self._check_decimal_marks(cells, block.lines, has_commas)
        if has_commas:
            texts = ["\0".join(column).replace(",", ".").replace("\0", ",") for column in cells]
        texts = [text if text.isascii() else text.replace("\u2212", "-").replace("\xa0", " ") for text in texts]
        values, lengths, invalid = parse_lists(texts, FP64)
        if set(lengths) != {len(block.lines)} and (self._is_recorded or not invalid):
            raise TableError("the file contains NUL bytes, so it is not a text file", block.lines[0])
        for index, items in sorted(invalid.items(), key=lambda entry: entry[1].item):
            row, problem = min(items.item, len(block.lines) - 1), items.problem
            if self._is_recorded:
                recorded = _parse_recorded_cells(texts[index].split(","))
                if None not in recorded:
                    values.reshape(len(columns), -1)[index] = recorded
                    continue
                row, problem = recorded.index(None), NumberErrorKind.MALFORMED
            cell, title = cells[index][row], self._titles[columns[index]]
            description = "not finite" if problem is NumberErrorKind.NON_FINITE else "not a number"
            raise TableError(
                f"{title} is {quote_text(cell)}, which is {description}" if cell.strip() else f"{title} is empty",
                block.lines[row],
            )
        return values.reshape(len(columns), -1).T

    def _has_known_decimal_marks(self, block: RegularBlock) -> bool:
        """Return False if `block` has the first occurrence of a mark that may be a thousands separator."""
        if self._table.scope or self._table.delimiter == ",":
            return True
        return all(mark in self._decimal_marks or mark.encode() not in block.data for mark in ",.")

    def _check_decimal_marks(self, cells: list[list[str]], lines: Sequence[int], has_commas: bool) -> None:
        """Raise TableError if a mark could be either a decimal or a thousands separator."""
        is_first_comma_block = has_commas and "," not in self._decimal_marks
        for mark in ",." if has_commas else ".":
            if mark not in self._decimal_marks:
                marked = ((lines[row], cell) for column in cells for row, cell in enumerate(column) if mark in cell)
                if first := next(marked, None):
                    self._decimal_marks[mark] = first
        if len(self._decimal_marks) == 2:
            (_, comma), (line, point) = self._decimal_marks[","], self._decimal_marks["."]
            formatted = quote_text(point) if point == comma else f"{quote_text(point)} beside {quote_text(comma)}"
            raise TableError(
                f"{formatted} mixes points and commas; save the numbers without thousands separators", line
            )
        commas = (cell for column in cells for cell in column if "," in cell)
        if is_first_comma_block and self._table.delimiter != ";" and all(map(_GROUPED.fullmatch, commas)):
            line, cell = self._decimal_marks[","]
            raise TableError(
                f"the comma in {quote_text(cell)} may mark decimals or thousands; use decimal points", line
            )


def _parse_recorded_cells(cells: list[str]) -> list[float | None]:
    numbers = {cell: _parse_recorded_cell(cell.strip().lower()) for cell in set(cells)}
    return list(map(numbers.__getitem__, cells))


def _parse_recorded_cell(cell: str) -> float | None:
    number = parse_number(cell, FP64)
    if not isinstance(number, NumberErrorKind):
        return number
    if number is NumberErrorKind.MALFORMED and not _RECORDED_INFINITY.fullmatch(cell):
        return _RECORDED_WORDS.get(cell)
    if "nan" in cell or "ind" in cell:
        return math.nan
    return -math.inf if cell.startswith("-") else math.inf
