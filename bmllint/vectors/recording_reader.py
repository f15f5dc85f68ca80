"""Reads a recording: a table whose rows are consecutive samples of a model's signals on the PLC."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bmllint.config.settings import Recording, Settings
from bmllint.core.array_types import Array
from bmllint.core.errors import TableError
from bmllint.core.filesystem import read_bytes
from bmllint.core.formatting import format_exact, quote_text
from bmllint.model.engine import Engine, OutputKind
from bmllint.model.engine_index import EngineIndex
from bmllint.vectors.cell_parser import CellParser
from bmllint.vectors.channels import iter_sample_blocks
from bmllint.vectors.columns import (
    ColumnAssignment,
    find_engine_column,
    find_ignored_columns,
    find_named_columns,
    format_ambiguity_error,
    make_column_titles,
    make_name_predicate,
    require_column_count,
)
from bmllint.vectors.csv_reader import CsvTable, TableHead, is_numeric_text
from bmllint.vectors.header_index import HeaderIndex
from bmllint.vectors.reader import parse_engine_ids

_TIME_NAME = re.compile(r"(?:t|time|time[ _]?stamp|zeit)(?:[ _]*[\[(].*|_[mun]?s)?", re.IGNORECASE)
_VALID_NAME = "bValid"  # the output of the block that `generate` writes
_MIN_FILETIME, _FILETIME_PER_MILLISECOND = 1e17, 1e4
_EXACT_NUMBER = "1.00000000e-30"  # a cell whose format has all the digits of a REAL


class SampleTimes(NamedTuple):
    """The line and, if the table has a time column, the time of each row. `times` may hold text."""

    lines: Array
    times: Array | None
    unit: str  # "ms" for a Scope export, otherwise unknown and empty

    def format_time(self, row: int) -> str:
        """Return a phrase such as "at 70 ms (row 20)", where the row is the line of the file."""
        if self.times is None:
            return f"in row {self.lines[row]}"
        time = self.times[row]
        text = quote_text(time) if isinstance(time, str) else format_exact(time)
        return f"at {f'{text} {self.unit}' if self.unit else f'time {text}'} (row {self.lines[row]})"


class LoadedRecording(NamedTuple):
    """Arrays with one entry per row. Values may be non-finite; `outputs` has no columns if none were recorded."""

    path: str
    samples: SampleTimes
    engine_ids: Array
    inputs: Array
    outputs: Array
    is_valid: Array
    columns: ColumnAssignment
    first_cells: Sequence[Sequence[str]]  # of each input column, then of each output column
    valid_column: str | None
    unused_valid_column: str | None  # a column that looks like the valid column, if none is configured


def read_recording(recording: Recording, engine: Engine, engine_index: EngineIndex) -> LoadedRecording:
    """Read all rows. `engine` is that of the rows, unless a column names it. Raise TableError if they are malformed."""
    settings = Settings(
        input_columns=recording.input_columns,
        output_columns=recording.output_columns,
        engine_column=recording.engine_column,
    )
    table = CsvTable(read_bytes(recording.file), make_name_predicate(engine, settings))
    head, header_index = table.head, HeaderIndex(table.head)
    valid_columns = [header_index.find_column(recording.valid_column)] if recording.valid_column else []
    flag_columns = valid_columns or header_index.find_matches(_VALID_NAME)
    columns = _assign_columns(head, engine, engine_index, settings, flag_columns)
    time_column = _find_time_column(head, columns)
    is_text_time = time_column is not None and not all(map(is_numeric_text, head.get_cells(time_column)))
    time_columns = [] if time_column is None or is_text_time else [time_column]
    groups = (columns.inputs, columns.outputs, valid_columns, time_columns)
    numeric_columns = [column for group in groups for column in group]

    parser = CellParser(table, columns.titles, is_recorded=True)
    line_parts, id_parts, number_parts = [], [], []
    time_texts: list[str] = []
    for block in iter_sample_blocks(table, columns.used + valid_columns):
        lines = block.lines
        line_parts.append(np.arange(lines.start, lines.stop) if isinstance(lines, range) else np.array(lines))
        id_parts.append(parse_engine_ids(block, table, columns.engine, engine_index, engine.id))
        number_parts.append(parser.parse_columns(block, numeric_columns))
        if is_text_time:
            time_texts += block.cells[time_column :: table.width]
    inputs, outputs, flags, times = np.hsplit(np.concatenate(number_parts), np.cumsum(list(map(len, groups[:-1]))))
    sample_times = np.array(time_texts, object) if is_text_time else times[:, 0] if time_columns else None
    if table.scope and time_columns and times[0, 0] > _MIN_FILETIME:  # the export option "full time stamp"
        sample_times = np.round((times[:, 0] - times[0, 0]) / _FILETIME_PER_MILLISECOND, 2)
    flag_name = columns.names[flag_columns[0]] if flag_columns else None
    return LoadedRecording(
        recording.file,
        SampleTimes(np.concatenate(line_parts), sample_times, "ms" if table.scope else ""),
        np.concatenate(id_parts),
        inputs,
        outputs,
        (flags != 0).all(axis=1),
        columns,
        _list_first_cells(head, columns, outputs),
        flag_name if valid_columns else None,
        None if valid_columns else flag_name,
    )


def _assign_columns(
    head: TableHead, engine: Engine, engine_index: EngineIndex, settings: Settings, flag_columns: Sequence[int]
) -> ColumnAssignment:
    """Assign columns as for vectors, except that the outputs are optional and that times and flags have no role."""
    titles, names = make_column_titles(head)
    inputs = find_named_columns(head, "in", settings.input_columns, engine.names.inputs)
    try:
        outputs = find_named_columns(head, "out", settings.output_columns, engine.names.outputs)
        lacks_named_outputs = False
    except TableError:
        has_some_outputs = any(HeaderIndex(head).match_signals("out", engine.names.outputs))
        if settings.output_columns or has_some_outputs or not engine.names.outputs:
            raise
        outputs, lacks_named_outputs = [], True
    engine_column = find_engine_column(head, engine, engine_index, settings, inputs + outputs)
    assigned = {*inputs, *outputs, engine_column, *flag_columns, *find_ignored_columns(head), *_list_time_columns(head)}
    unassigned = [column for column in range(head.width) if column not in assigned]
    if by_position := not inputs:
        if len(unassigned) - engine.input_count not in (0, 0 if outputs else engine.output_count):
            raise TableError(format_ambiguity_error(titles, unassigned, engine))
        inputs, unassigned = unassigned[: engine.input_count], unassigned[engine.input_count :]
    if not (outputs or lacks_named_outputs) and len(unassigned) == engine.output_count:
        outputs, unassigned, by_position = unassigned, [], True
    require_column_count(inputs, titles, "input", [engine.input_count])
    class_column_count = 1 if engine.output_kind is OutputKind.SCORES else 0
    require_column_count(outputs, titles, "output", [engine.output_count, class_column_count, 0])
    if shared := set(inputs) & set(outputs):
        raise TableError(f"the column {titles[min(shared)]} is taken both as an input and as an output")
    return ColumnAssignment(inputs, outputs, engine_column, titles, names, by_position, unassigned)


def _list_time_columns(head: TableHead) -> list[int]:
    return [] if head.scope else [column for column, name in enumerate(head.header or ()) if _TIME_NAME.fullmatch(name)]


def _find_time_column(head: TableHead, columns: ColumnAssignment) -> int | None:
    if head.scope:
        return head.scope.channels[columns.inputs[0]].time_column
    return next((column for column in _list_time_columns(head) if column not in columns.used), None)


def _list_first_cells(head: TableHead, columns: ColumnAssignment, outputs: Array) -> list[list[str]]:
    """Return the cells from which the number formats are inferred.

    Whole outputs would count as rounded, which lets an output that is stuck at 0 pass. They are exact if they are
    all 0, or if Scope recorded them from a floating-point variable.
    """
    cells = [
        [cell for cell in head.get_cells(column) if is_numeric_text(cell) and any(map(str.isdigit, cell))] or ["0"]
        for column in columns.inputs + columns.outputs
    ]
    for column, column_cells, values in zip(columns.outputs, cells[len(columns.inputs) :], outputs.T):
        is_real = head.scope and "INT" not in head.scope.channels[column].data_type
        if not values.any() or (is_real and (values == np.rint(values)).all()):
            column_cells.append(_EXACT_NUMBER)
    return cells
