"""Splits a CSV file, including spreadsheet and TwinCAT Scope exports, into a header and blocks of cells."""

import codecs
import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import simdjson

from bmllint.core.array_types import Array
from bmllint.core.errors import TableError
from bmllint.core.filesystem import LFS_POINTER, decode_text
from bmllint.core.formatting import format_count, quote_text
from bmllint.vectors.scope_export import (
    MAX_HEADER_LINES,
    ScopeHeader,
    convert_spaces_to_tabs,
    find_samples_end,
    parse_scope_header,
)

_BLOCK_BYTES = 1 << 18
_BLOCK_ROWS = 8192
_SAMPLE_LINES = 60
_DELIMITERS = "\t;|,"
_NUMBER_LIKE = re.compile(r"\s*[+\u2212-]?(?:[.,]?[0-9][0-9.,]*(?:e[+-]?[0-9]+)?|nan|inf)\s*", re.IGNORECASE)
_ONLY_NUMBERS = re.compile(r"[-+0-9.eE,;|\s]+")
_UNIT = re.compile(r"\[(?![-+0-9.,e ]{2,}\]).{0,30}\]\s*")
_ALL_BYTES = bytes(range(256))
_QUOTED = re.compile(r'"[^"]*"')

_NumberedRow = tuple[int, list[str]]  # the number of the row's last line, and its cells


class TableHead(NamedTuple):
    """The header and first rows of a table, from which the column roles are inferred."""

    header: list[str] | None
    width: int
    rows: Sequence[list[str]] = ()  # the first data rows
    scope: ScopeHeader | None = None

    def get_cells(self, column: int) -> list[str]:
        """Return the cells of `column` in the first rows, except blank ones."""
        return [row[column] for row in self.rows if column < len(row) and row[column].strip()]


class CsvBlock:
    """Complete rows. `lines` has the number of each row's last line."""

    def __init__(self, lines: Sequence[int], cells: list[str]) -> None:
        self.lines = lines
        self.cells = cells  # in row-major order


class RegularBlock:
    """Consecutive lines of `width` unquoted cells each. No line is blank. They are split only on demand."""

    def __init__(self, lines: range, data: bytes, delimiter: str, numbers: Array | None) -> None:
        self.lines = lines
        self.data = data  # each line ends in LF or CRLF
        self.numbers = numbers  # shape (rows, width), if all cells are finite numbers with either decimal mark
        self._delimiter = delimiter

    @cached_property
    def cells(self) -> list[str]:
        return _decode_lines(self.data).replace("\n", self._delimiter).split(self._delimiter)[:-1]


type Block = CsvBlock | RegularBlock


def is_numeric_text(cell: str) -> bool:
    return bool(_NUMBER_LIKE.fullmatch(cell))


class CsvTable:
    """A CSV file with a detected delimiter and header. `is_known_name` distinguishes the header from title rows."""

    def __init__(self, data: bytes, is_known_name: Callable[[str], bool]) -> None:
        if data.startswith(LFS_POINTER):
            raise TableError('the file is a Git LFS pointer; run "git lfs pull"')
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise TableError("the file is an Excel workbook; save it as CSV")
        data = data.removeprefix(codecs.BOM_UTF8)
        if json.detect_encoding(data) != "utf-8":
            data = decode_text(data).encode()
        self._data = data.rstrip(b"\x1a")  # UTF-8; it is decoded in blocks, which halves the time for a large file
        if re.search(rb"\r[^\n]", self._data[:_BLOCK_BYTES]):
            self._data = _decode_lines(self._data).encode()
        self._end = len(self._data)
        self._parse_json: Any = simdjson.Parser().parse
        self.header: list[str] | None = None
        self._body_line = 1
        self.scope = parse_scope_header(self._read_lines(1, MAX_HEADER_LINES)) if b"Name" in self._data[:5] else None
        if self.scope:
            self.header, self._body_line = self.scope.column_names, self.scope.body_line
            self.delimiter = self.scope.delimiter
            if self.delimiter == " ":
                start, self.delimiter = self._find_line_offset(self._body_line), "\t"
                self._data = self._data[:start] + convert_spaces_to_tabs(self._data[start:], len(self.header))
            self._end = find_samples_end(self._data)
            sample = self._parse_first_rows()
        else:
            self.delimiter = self._choose_delimiter(is_known_name)
            sample = self._extract_header(self._parse_first_rows(), is_known_name)
        if not sample:
            raise TableError("the file has a header, but no rows" if self.header else "the file has no rows")
        self.width = len(self.header) if self.header else _find_modal_width(sample)
        self.head = TableHead(self.header, self.width, [cells for _, cells in sample], self.scope)

    @property
    def preamble(self) -> str:
        """The text above the first data row: titles, header and units."""
        return self._read_lines(1, self._body_line - 1)

    def iter_blocks(self) -> Iterator[Block]:
        data, line = self._data, self._body_line
        start = self._find_line_offset(line)
        if data.find(b'"', start) >= 0:  # a quoted cell may span lines, so the text cannot be cut at any line's end
            rows = self._parse_rows(_decode_lines(data[start : self._end]), line - 1)
            while batch := list(islice(rows, _BLOCK_ROWS)):
                yield self._build_block(batch)
            return
        while start < self._end:
            end = data.find(b"\n", start + _BLOCK_BYTES, self._end) + 1 or self._end
            chunk, start = data[start:end], end
            if block := self._build_regular_block(chunk, line):
                yield block
                line += len(block.lines)
                continue
            text = _decode_lines(chunk)
            if batch := list(self._parse_rows(text, line - 1)):
                yield self._build_block(batch)
            line += text.count("\n")

    def _build_regular_block(self, chunk: bytes, first_line: int) -> RegularBlock | None:
        """Return None unless every line of `chunk` has `width` cells and no line is blank."""
        delimiter, newline = self.delimiter.encode(), b"\r\n" if b"\r" in chunk else b"\n"
        if not chunk.endswith(b"\n"):
            chunk += newline
        if chunk.endswith(delimiter + newline) and chunk.count(delimiter) == self.width * chunk.count(b"\n"):
            chunk = chunk.replace(delimiter + newline, newline)  # every line ends in a delimiter
        separators = delimiter * (self.width - 1) + newline
        skeleton = chunk.translate(None, _ALL_BYTES.translate(None, delimiter + b"\r\n"))
        row_count = len(skeleton) // len(separators)
        if skeleton != separators * row_count:
            return None
        numbers = self._parse_numbers(chunk)
        if numbers is not None and len(numbers) != row_count:  # a blank line of one column is an empty list
            return None
        if numbers is None and (
            b"\n" + separators in b"\n" + chunk.replace(b" ", b"") or chunk.count(newline) != row_count
        ):
            return None
        return RegularBlock(range(first_line, first_line + row_count), chunk, self.delimiter, numbers)

    def _parse_numbers(self, chunk: bytes) -> Array | None:
        """Parse the regular lines of `chunk` as one list. Return None unless every cell is a JSON number."""
        if b"[" in chunk or not self.delimiter.isascii():  # simdjson would flatten nested brackets
            return None
        table = bytes.maketrans(b",\r\n" + self.delimiter.encode(), b". ,,")  # the last entry for a byte applies
        json_text = b"".join([b"[", memoryview(chunk.translate(table))[:-1], b"]"])
        try:
            return np.frombuffer(self._parse_json(json_text).as_buffer(of_type="d")).reshape(-1, self.width)
        except ValueError, TypeError, RuntimeError:
            return None

    def _parse_first_rows(self) -> list[_NumberedRow]:
        text = self._read_lines(self._body_line, 20 * _SAMPLE_LINES)
        return list(islice(self._parse_rows(text, self._body_line - 1), _SAMPLE_LINES))

    def _read_lines(self, first_line: int, line_count: int) -> str:
        start, end = map(self._find_line_offset, (first_line, first_line + line_count))
        return _decode_lines(self._data[start : min(end, self._end)])

    def _find_line_offset(self, line: int) -> int:
        offset = 0
        for _ in range(line - 1):
            if not (offset := self._data.find(b"\n", offset) + 1):
                return len(self._data)
        return offset

    def _parse_rows(self, text: str, lines_before: int) -> Iterator[_NumberedRow]:
        """Yield the non-blank rows, without trailing blank cells."""
        reader = csv.reader(io.StringIO(text), delimiter=self.delimiter, skipinitialspace=True)
        start = lines_before + 1
        try:
            for cells in reader:
                while cells and not cells[-1].strip():
                    cells.pop()
                line = lines_before + reader.line_num
                # An unclosed quote makes the following rows part of one cell.
                if line > start and any(cell.count(self.delimiter) and "\n" in cell for cell in cells):
                    continuation_lines = (part for cell in cells for part in cell.split("\n")[1:])
                    if any(sum(map(is_numeric_text, part.split(self.delimiter))) > 1 for part in continuation_lines):
                        raise TableError("a quote opens here and is not closed in this row", start)
                if cells:
                    yield line, cells
                start = line + 1
        except csv.Error as error:
            raise TableError(f"it cannot be read as CSV: {error}", start) from None

    def _build_block(self, rows: list[_NumberedRow]) -> CsvBlock:
        cells: list[str] = []
        for line, row in rows:
            if len(row) > self.width:
                hint = "; decimal commas need semicolons between the cells" if self.delimiter == "," else ""
                reference = "the header has" if self.header else "other rows have"
                raise TableError(f"it has {format_count(len(row), 'cell')}, but {reference} {self.width}{hint}", line)
            cells += row + [""] * (self.width - len(row))
        return CsvBlock([line for line, _ in rows], cells)

    def _choose_delimiter(self, is_known_name: Callable[[str], bool]) -> str:
        head = self._read_lines(1, _SAMPLE_LINES - 1)
        if sep_directive := re.match(r'"?sep=([^"\n])', head, re.IGNORECASE):
            return sep_directive[1]
        lines = [line for line in head.split("\n") if line.strip(_DELIMITERS + ' "')]
        # In a single-column file, commas are decimal separators.
        if any(is_known_name(line.strip('"')) for line in lines[:-1] if not _ONLY_NUMBERS.fullmatch(line)):
            return ";"
        data = [_QUOTED.sub("", line) for line in lines[len(lines) // 2 :]]
        for delimiter in _DELIMITERS:
            if 2 * sum(delimiter in line for line in data) > len(data) or (data and delimiter in data[-1] + data[0]):
                return delimiter
        if data and len(data[-1].split()) > 1:  # as numpy.savetxt writes by default
            text = re.sub(r"(?m)^(?:# *| +)|(?<! ) +$", "", _decode_lines(self._data))
            self._data = re.sub(r" +", "\t", text).encode()
            self._end = len(self._data)
            return "\t"
        return ","

    def _extract_header(self, rows: list[_NumberedRow], is_known_name: Callable[[str], bool]) -> list[_NumberedRow]:
        """Set `header`, if present, and return the data rows."""
        if not rows:
            return rows
        width = _find_modal_width(rows)
        first_data = next((index for index, (_, cells) in enumerate(rows) if _is_data(cells, width)), len(rows))
        leading_rows = rows[:first_data]
        header = next((index for index, (_, cells) in enumerate(leading_rows) if any(map(is_known_name, cells))), None)
        if header is None and leading_rows and len(leading_rows[-1][1]) >= width:
            header = first_data - 1
        if header is None and first_data < len(rows) and _is_pandas_default_header(rows[first_data:]):
            header = first_data
        title_row_count = first_data if header is None else header
        for line, cells in rows[:title_row_count]:
            if all(map(is_numeric_text, cells)) and (len(cells) > 1 or header is None):
                raise TableError(
                    f"it has only {format_count(len(cells), 'cell')}: {quote_text(self.delimiter.join(cells))}", line
                )
        if header is not None:
            self.header = [name.lstrip("#").strip() for name in rows[header][1]]
        skipped = title_row_count + (header is not None)
        if skipped < len(rows) and header is not None and _is_units_row(rows[skipped][1]):
            skipped += 1
        self._body_line = rows[skipped - 1][0] + 1 if skipped else 1
        return rows[skipped:]


def _decode_lines(data: bytes) -> str:
    text = data.decode(errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _find_modal_width(rows: list[_NumberedRow]) -> int:
    return Counter(len(cells) for _, cells in rows[len(rows) // 2 :]).most_common(1)[0][0]


def _is_data(cells: list[str], width: int) -> bool:
    """Return True for a data row, including a malformed one, which must be reported and not skipped as a title."""
    numbers = sum(map(is_numeric_text, cells))
    return numbers > 0 and not cells[0].startswith("# ") and (len(cells) >= width or numbers > 1)


def _is_units_row(cells: list[str]) -> bool:
    """Return True for a row such as [rpm],[°C],-. Units without brackets look like a malformed row."""
    return any(map(_UNIT.fullmatch, cells)) and all(_UNIT.fullmatch(cell) or not cell.strip("- ") for cell in cells)


def _is_pandas_default_header(rows: list[_NumberedRow]) -> bool:
    """Return True if the first row is 0,1,2,... and is distinguishable from the data rows."""
    cells = rows[0][1]
    names = cells[1:] if cells[0] == "" else cells
    if len(rows) < 2 or names != [str(index) for index in range(len(names))]:
        return False
    return cells[0] == "" or (len(names) > 2 and not any(cell.isdigit() for _, row in rows[1:] for cell in row))
