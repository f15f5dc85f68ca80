"""Finds the columns of a table by name, or by the PLC symbol that was recorded in them."""

import re
from collections.abc import Sequence
from functools import cached_property

from bmllint.core.errors import TableError
from bmllint.core.formatting import format_list, format_suggestion, quote_text
from bmllint.core.plc_identifiers import make_member_names
from bmllint.vectors.csv_reader import TableHead
from bmllint.vectors.headers import escape_column_name, normalize_column_name

_GENERATED_STRUCTS = {"in": "stInputs", "out": "stOutputs"}  # the variables of the block that `generate` writes


class HeaderIndex:
    """Looks up a name exactly, in the escaped form that `eval` writes, in normalized form, then as a symbol's end."""

    def __init__(self, head: TableHead) -> None:
        self._header = head.header or []
        channels = head.scope.channels if head.scope else {}
        self._symbols = [
            (channels[column].symbol if column in channels else "") or name for column, name in enumerate(self._header)
        ]
        self._exact: dict[str, list[int]] = {}
        self._normalized: dict[str, list[int]] = {}
        for column, name in enumerate(self._header):
            if column in channels or not channels:
                self._exact.setdefault(name, []).append(column)
                self._normalized.setdefault(normalize_column_name(name), []).append(column)

    @cached_property
    def _by_suffix(self) -> dict[str, list[int]]:
        """The columns by each normalized suffix of their name or symbol that starts at a component."""
        columns: dict[str, list[int]] = {}
        for column, paths in enumerate(zip(self._header, self._symbols)):
            split_paths = [normalize_column_name(path).split(".") for path in paths if path]
            for suffix in {".".join(parts[start:]) for parts in split_paths for start in range(len(parts))}:
                columns.setdefault(suffix, []).append(column)
        return columns

    def find_matches(self, name: str) -> list[int]:
        return (
            self._exact.get(name)
            or self._exact.get(escape_column_name(name))
            or self._normalized.get(normalize_column_name(name))
            or self._by_suffix.get(normalize_column_name(name), [])
        )

    def find_column(self, name: str) -> int:
        return self.select_column(name, self.find_matches(name))

    def match_signals(self, direction: str, signal_names: Sequence[str]) -> list[list[int]]:
        """Return the matching columns of each signal. A signal also matches its member in the generated struct."""
        matches = list(map(self.find_matches, signal_names))
        if all(len(columns) == 1 for columns in matches):
            return matches
        struct = _GENERATED_STRUCTS[direction]
        return [
            columns
            if len(columns) == 1
            else self._match_member(f"{struct}.{member}") or columns or self._match_member(member)
            for columns, member in zip(matches, make_member_names(signal_names))
        ]

    def _match_member(self, path: str) -> list[int]:
        """Underscores distinguish generated members, such as fX_2 and fX2, so only letter case is ignored."""
        suffix = f".{path.lower()}"
        return [
            column
            for column in self._by_suffix.get(normalize_column_name(path), ())
            if any(f".{name.lower()}".endswith(suffix) for name in (self._header[column], self._symbols[column]))
        ]

    def find_array_elements(self, direction: str) -> list[int]:
        """Return the columns of the generated struct's array, in the order of their indices."""
        pattern = re.compile(rf"(?:^|\.){_GENERATED_STRUCTS[direction]}\.\w+\[([0-9]{{1,9}})\]$", re.IGNORECASE)
        matches = ((pattern.search(symbol), column) for column, symbol in enumerate(self._symbols))
        return [column for _, column in sorted((int(match[1]), column) for match, column in matches if match)]

    def select_column(self, name: str, matches: Sequence[int]) -> int:
        """Return the only item of `matches`. Otherwise raise TableError about the column `name`."""
        header = list(filter(None, self._header))
        if len(matches) == 1:
            return matches[0]
        if len(symbols := {self._symbols[column]: None for column in matches}) > 1:
            raise TableError(
                f"{quote_text(name)} matches the columns {format_list(map(quote_text, symbols))}; "
                "name the right ones in full with --input-columns and --output-columns"
            )
        if matches:
            raise TableError(f"the header has the column {quote_text(name)} twice")
        if not name.isascii() and "\ufffd" in "".join(header):
            raise TableError(f"it has no column {quote_text(name)}, and its header is not UTF-8; save it as CSV UTF-8")
        detail = (
            format_suggestion(name, header, 0.7) or f"; it has {format_list(map(quote_text, header)) or 'no header'}"
        )
        raise TableError(f"it has no column {quote_text(name)}{detail}")
