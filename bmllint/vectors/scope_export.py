"""Parses the header of a CSV file that TwinCAT Scope exported.

The file has four lines about the export, one row per channel property, the samples, and an optional line EOF. Every
property row repeats its key above each time column, which applies to the channels up to the next time column.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bmllint.core.errors import TableError
from bmllint.core.formatting import format_list, quote_text

MAX_HEADER_LINES = 400  # symbol comments may span lines
_NAME_ROW = re.compile(r'"?Name"?([\t :;,])')
_PROPERTY_ROW = re.compile(r'"?(Data-Type|SampleTime\[ms\]|SymbolName|SymbolBased|VariableSize|Port)"?[\t :;,]')
_EXPORT_TIME_ROW = re.compile(r'"?(?:Start|End)time of export')
_SAMPLE_ROW = re.compile(r'[\s:;,"]*[-+]?[0-9]')
_TRAILER = re.compile(rb'(?<=\n)"?EOF"?[\s:;,]*\Z')


class ScopeChannel(NamedTuple):
    """The properties are empty if the export omits them."""

    name: str
    column: int
    time_column: int
    symbol: str
    data_type: str
    sample_time: str  # in milliseconds


class ScopeHeader(NamedTuple):
    delimiter: str
    channels: dict[int, ScopeChannel]  # by column
    body_line: int

    @property
    def column_names(self) -> list[str]:
        """The name of each column; that of a time column is empty."""
        return [self.channels[c].name if c in self.channels else "" for c in range(max(self.channels) + 1)]

    def require_common_sample_time(self, columns: Sequence[int]) -> None:
        """Raise TableError if the channels in `columns` have different sample times."""
        names_by_time: dict[str, list[str]] = {}
        for channel in map(self.channels.__getitem__, columns):
            if channel.sample_time:
                names_by_time.setdefault(channel.sample_time, []).append(quote_text(channel.name))
        if len(names_by_time) > 1:
            groups = "; ".join(f"{time} ms for {format_list(names)}" for time, names in names_by_time.items())
            raise TableError(f"the channels have different sample times ({groups}); record them with one sample time")


def parse_scope_header(text: str) -> ScopeHeader | None:
    """Return None unless `text`, the first MAX_HEADER_LINES lines of a file, is from a Scope export."""
    if not (first_row := _NAME_ROW.match(text)):
        return None
    lines, delimiter = text.split("\n"), first_row[1]
    # The first row of each property applies: later ones belong to a concatenated export, which is an error.
    properties = {match[1]: index for index, line in [*enumerate(lines)][::-1] if (match := _PROPERTY_ROW.match(line))}
    start = max((index + 1 for index, line in enumerate(lines[:8]) if _EXPORT_TIME_ROW.match(line)), default=0)
    if not (start or len(properties) > 1):
        return None
    name_index = next((index for index in range(start, len(lines)) if _NAME_ROW.match(lines[index])), None)
    if name_index is None:
        raise TableError("the Scope export has no row with the channels' names; export it with the full header")
    end = max(name_index, *properties.values(), 0) + 1
    body_index = next((index for index in range(end, len(lines)) if _SAMPLE_ROW.match(lines[index])), None)
    if body_index is None:
        raise TableError("the Scope export has no samples")
    rows = {key: _split_groups(lines[index], key, delimiter) for key, index in properties.items()}
    rows["Name"] = _split_groups(lines[name_index], "Name", delimiter)
    return ScopeHeader(delimiter, _build_channels(rows, delimiter, name_index + 1), body_index + 1)


def _split_groups(line: str, key: str, delimiter: str) -> list[list[str]]:
    """Return the cells that follow each occurrence of `key`. Scope does not quote a name such as in_x[0,0]."""
    groups: list[list[str]] = []
    cell_pattern = rf'("[^"]*"|(?:\[[0-9, ]*\]|[^{delimiter}])*){delimiter}'
    for cell in re.findall(cell_pattern, line.rstrip(delimiter + " ") + delimiter):
        if (cell := cell.strip().strip('"')) == key or not groups:
            groups.append([])
        else:
            groups[-1].append(cell)
    return groups


def _build_channels(rows: dict[str, list[list[str]]], delimiter: str, name_line: int) -> dict[int, ScopeChannel]:
    # A name may contain the delimiter, so the rows with fixed spellings give the number of channels.
    layout = next(rows[key] for key in ("Data-Type", "Port", "SymbolBased", "VariableSize", "Name") if key in rows)
    channels: dict[int, ScopeChannel] = {}
    time_column = 0
    for group, channel_count in enumerate(map(len, layout)):
        names, symbols, data_types, sample_times = (
            _fit_cells(rows[key][group], channel_count, delimiter) if len(rows.get(key, ())) == len(layout) else None
            for key in ("Name", "SymbolName", "Data-Type", "SampleTime[ms]")
        )
        if (names := names or symbols) is None:
            raise TableError("the channels' names contain the separator; export with tabs", name_line)
        for index, name in enumerate(names):
            symbol, data_type, sample_time = (row[index] if row else "" for row in (symbols, data_types, sample_times))
            column = time_column + 1 + index
            sample_time = re.sub(r"\.0*$", "", sample_time.replace(",", "."))
            channels[column] = ScopeChannel(name, column, time_column, symbol, data_type, sample_time)
        time_column += 1 + channel_count
    if not channels:
        raise TableError("the Scope export has no channels", name_line)
    return channels


def _fit_cells(cells: list[str], channel_count: int, delimiter: str) -> list[str] | None:
    """Return one cell per channel, or None if delimiters within the cells make that ambiguous."""
    if channel_count == 1:
        return [delimiter.join(cells)]
    return cells if len(cells) == channel_count else None


def find_samples_end(data: bytes) -> int:
    """Return the offset of the line EOF, or the length of `data` if it has none."""
    trailer = _TRAILER.search(data, max(len(data) - 1000, 0))
    return trailer.start() if trailer else len(data)


def convert_spaces_to_tabs(samples: bytes, width: int) -> bytes:
    """Scope writes a missing sample as a space. Where spaces also separate cells, such a row exceeds `width`."""
    if b"  " in samples and any(line.rstrip().count(b" ") >= width for line in samples.splitlines()):
        samples = samples.replace(b"  ", b" ")
    return samples.replace(b" ", b"\t")
