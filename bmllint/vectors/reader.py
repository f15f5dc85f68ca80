"""Reads a vectors file into blocks of numbers."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bmllint.config.settings import Settings
from bmllint.core.array_types import Array
from bmllint.core.errors import TableError, UsageError
from bmllint.core.filesystem import read_bytes
from bmllint.model.engine import Engine
from bmllint.model.engine_index import EngineIndex
from bmllint.vectors.cell_parser import CellParser
from bmllint.vectors.channels import iter_sample_blocks
from bmllint.vectors.columns import assign_columns, make_name_predicate
from bmllint.vectors.csv_reader import Block, CsvTable
from bmllint.vectors.label_cells import has_label_words, parse_label_cells
from bmllint.vectors.snapshot import has_snapshot_title


class VectorBlock(NamedTuple):
    lines: Sequence[int]
    engine_ids: Array
    inputs: Array
    outputs: Array


class VectorsReader:
    def __init__(self, path: str, engine: Engine, engine_index: EngineIndex, settings: Settings, outputs: bool) -> None:
        self._engine_index = engine_index
        self._default_id = engine_index.find_engine_id(settings.default_engine)
        self.table = CsvTable(read_bytes(path), make_name_predicate(engine, settings))
        self.columns = assign_columns(self.table.head, engine, engine_index, settings, outputs)
        self._parser = CellParser(self.table, self.columns.titles)
        self._labels = engine.class_labels
        self.is_snapshot = has_snapshot_title(self.table.preamble)
        self._has_label_words = (
            len(self.columns.outputs) == 1
            and not self.is_snapshot  # `eval` writes the numbers of the labels
            and has_label_words(self.table.head.get_cells(self.columns.outputs[0]), self._labels)
        )

    @property
    def first_cells(self) -> list[list[str]]:
        """The source text of the first cells of each input column, then of each output column."""
        cells = list(map(self.table.head.get_cells, self.columns.inputs + self.columns.outputs))
        return [*cells[:-1], ["0"]] if self._has_label_words else cells

    def __iter__(self) -> Iterator[VectorBlock]:
        for block in iter_sample_blocks(self.table, self.columns.used):
            if self._has_label_words:
                inputs, outputs = self._parser.parse_columns(block, self.columns.inputs), self._parse_labels(block)
            else:
                numbers = self._parser.parse_columns(block, self.columns.inputs + self.columns.outputs)
                inputs, outputs = np.hsplit(numbers, [len(self.columns.inputs)])
            engine_ids = parse_engine_ids(block, self.table, self.columns.engine, self._engine_index, self._default_id)
            yield VectorBlock(block.lines, engine_ids, inputs, outputs)

    def _parse_labels(self, block: Block) -> Array:
        cells = block.cells[self.columns.outputs[0] :: self.table.width]
        labels = parse_label_cells(cells, self._labels, lambda row, message: TableError(message, block.lines[row]))
        return labels[:, None]


def parse_engine_ids(
    block: Block, table: CsvTable, column: int | None, engine_index: EngineIndex, default_id: int
) -> Array:
    """Return the engine ID of each row: that in `column`, or `default_id` if the table has no engine column."""
    if column is None:
        return np.full(len(block.lines), default_id)
    cells = block.cells[column :: table.width]
    return resolve_engine_ids(cells, engine_index, lambda row, message: TableError(message, block.lines[row]))


def resolve_engine_ids(
    cells: list[str], engine_index: EngineIndex, make_error: Callable[[int, str], TableError]
) -> Array:
    """Resolve each cell to an engine ID. `make_error(row, message)` creates the error for an unknown engine."""
    ids = {}
    for cell in dict.fromkeys(cells):
        try:
            ids[cell] = engine_index.find_engine_id(cell.strip())
        except UsageError as error:
            raise make_error(cells.index(cell), str(error)) from None
    return np.fromiter(map(ids.__getitem__, cells), np.intp, len(cells))


def group_rows_by_engine(engine_ids: Array) -> Iterator[tuple[int, Array]]:
    order = np.argsort(engine_ids, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(engine_ids[order])) + 1):
        yield int(engine_ids[rows[0]]), rows
