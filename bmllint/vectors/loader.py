"""Loads all test vectors from a file or from in-memory arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bmllint.config.settings import Settings
from bmllint.core.array_types import Array
from bmllint.core.errors import TableError, UsageError
from bmllint.core.filesystem import InMemoryFile
from bmllint.core.signal_names import SignalNames
from bmllint.model.engine import Engine
from bmllint.model.engine_index import EngineIndex
from bmllint.model.evidence_sources import list_evidence_sources
from bmllint.vectors.arrays import ColumnArrays, convert_to_columns, convert_xy_pair, is_data_frame
from bmllint.vectors.columns import (
    ColumnAssignment,
    assign_columns,
    find_named_columns,
    list_output_counts,
    require_column_count,
)
from bmllint.vectors.csv_reader import TableHead, is_numeric_text
from bmllint.vectors.headers import is_standard_name
from bmllint.vectors.label_cells import has_label_words, parse_label_cells
from bmllint.vectors.reader import VectorsReader, group_rows_by_engine, resolve_engine_ids

type VectorsSource = str | InMemoryFile

_TEXT_SAMPLE_ROWS = 60


class LoadedVectors(NamedTuple):
    lines: Array  # line numbers for a file, row indices for arrays
    engine_ids: Array
    inputs: Array
    outputs: Array
    columns: ColumnAssignment
    first_cells: Sequence[Sequence[str]]  # the first cells of each input column, then of each output column, as text
    is_snapshot: bool = False


class LoadedInputs(NamedTuple):
    values: Array
    engine_ids: Array | None  # None without an engine column


def get_source_name(source: VectorsSource) -> str:
    return source if isinstance(source, str) else source.name


def read_vectors(
    source: VectorsSource, engine: Engine, engine_index: EngineIndex, settings: Settings, outputs: bool = True
) -> LoadedVectors:
    """Read all rows of `source`. Raise TableError if they are malformed or ambiguous."""
    if isinstance(source, InMemoryFile):
        return _read_from_memory(source.content, engine, engine_index, settings, outputs)
    reader = VectorsReader(source, engine, engine_index, settings, outputs)
    lines, engine_ids, inputs, expected = (np.concatenate(parts) for parts in zip(*reader))
    return LoadedVectors(lines, engine_ids, inputs, expected, reader.columns, reader.first_cells, reader.is_snapshot)


def read_inputs(source: VectorsSource, engine: Engine, engine_index: EngineIndex, settings: Settings) -> LoadedInputs:
    try:
        vectors = read_vectors(source, engine, engine_index, settings, outputs=False)
    except TableError as error:
        raise UsageError(f"cannot use {get_source_name(source)}: {error}") from None
    return LoadedInputs(vectors.inputs, None if vectors.columns.engine is None else vectors.engine_ids)


def read_inputs_by_engine(
    engines: Sequence[Engine], engine_index: EngineIndex, settings: Settings, paired_path: str | None
) -> dict[int, Array]:
    """Return the inputs of all configured vectors, or else of `paired_path`, by engine ID."""
    arrays_by_engine: dict[int, list[Array]] = {}
    for source, source_settings in list_evidence_sources("vectors", settings, engines, paired_path):
        values, engine_ids = read_inputs(source, engines[0], engine_index, source_settings)
        groups = (
            [(engine_index.find_engine_id(source_settings.default_engine), slice(None))]
            if engine_ids is None
            else group_rows_by_engine(engine_ids)
        )
        for engine_id, rows in groups:
            arrays_by_engine.setdefault(engine_id, []).append(values[rows])
    return {engine_id: np.concatenate(arrays) for engine_id, arrays in arrays_by_engine.items()}


def read_header_names(path: str, engine: Engine, engine_index: EngineIndex) -> SignalNames:
    """Return the custom signal names in the header. Absent or ambiguous input or output names are empty."""
    try:
        reader = VectorsReader(path, engine, engine_index, Settings(), outputs=True)
    except TableError, UsageError:
        return SignalNames()
    header = reader.table.header or []

    def get_custom_names(columns: list[int]) -> tuple[str, ...]:
        names = tuple(header[column] for column in columns) if header else ()
        are_valid = all(name and header.count(name) == 1 and not is_numeric_text(name) for name in names)
        return names if are_valid and not all(map(is_standard_name, names)) and "\ufffd" not in "".join(names) else ()

    names = SignalNames(get_custom_names(reader.columns.inputs), get_custom_names(reader.columns.outputs))
    return names.drop_mismatched(engine.input_count, engine.output_count)


def _read_from_memory(
    content: Any, engine: Engine, engine_index: EngineIndex, settings: Settings, outputs: bool
) -> LoadedVectors:
    if is_data_frame(content):
        frame = convert_to_columns(content, "the DataFrame")
        columns = assign_columns(TableHead(frame.header, len(frame.columns)), engine, engine_index, settings, outputs)
    else:
        frame, columns = _join_inputs_and_outputs(*convert_xy_pair(content), engine, settings)
    engine_ids = np.full(frame.row_count, engine_index.find_engine_id(settings.default_engine))
    if columns.engine is not None:
        cells = [str(cell) for cell in frame.columns[columns.engine].tolist()]
        engine_ids = resolve_engine_ids(cells, engine_index, _make_row_error)
    if len(columns.outputs) == 1 and engine.class_labels.words:
        cells = [str(cell) for cell in frame.columns[columns.outputs[0]].tolist()]
        if has_label_words(cells[:_TEXT_SAMPLE_ROWS], engine.class_labels):
            frame.columns[columns.outputs[0]] = parse_label_cells(cells, engine.class_labels, _make_row_error)
    inputs, expected = frame.to_float_array(columns.inputs), frame.to_float_array(columns.outputs)
    # Infer the precision of rounded arrays from the text that `write_vectors` would write.
    first_cells = [
        list(map(repr, column)) for values in (inputs, expected) for column in values[:_TEXT_SAMPLE_ROWS].T.tolist()
    ]
    return LoadedVectors(np.arange(frame.row_count), engine_ids, inputs, expected, columns, first_cells)


def _make_row_error(row: int, message: str) -> TableError:
    return TableError(f"row {row}: {message}")


def _join_inputs_and_outputs(
    x: ColumnArrays, y: ColumnArrays, engine: Engine, settings: Settings
) -> tuple[ColumnArrays, ColumnAssignment]:
    """Select DataFrame columns by name if names are known; otherwise use all columns in order."""
    input_columns = (
        find_named_columns(TableHead(x.header, len(x.columns)), "in", settings.input_columns, engine.names.inputs)
        if x.header
        else []
    )
    has_single_output = len(y.columns) == 1
    output_columns = (
        []
        if has_single_output or not y.header
        else find_named_columns(
            TableHead(y.header, len(y.columns)), "out", settings.output_columns, engine.names.outputs
        )
    )
    input_columns, output_columns = (
        input_columns or list(range(len(x.columns))),
        output_columns or list(range(len(y.columns))),
    )
    require_column_count(input_columns, x.titles, "input", [engine.input_count])
    require_column_count(output_columns, y.titles, "output", list_output_counts(engine))
    combined = ColumnArrays(x.titles + y.titles, None, x.columns + y.columns)
    output_columns = [len(x.columns) + column for column in output_columns]
    names = [*(x.header or x.titles), *(y.header or y.titles)]
    return combined, ColumnAssignment(input_columns, output_columns, None, combined.titles, names, False)
