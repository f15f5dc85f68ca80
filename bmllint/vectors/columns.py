"""Assigns the columns of a table to inputs, outputs and the engine ID."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from bmllint.config.settings import Settings
from bmllint.core.errors import TableError, UsageError
from bmllint.core.formatting import format_count, format_list, quote_text
from bmllint.model.engine import Engine, OutputKind
from bmllint.model.engine_index import EngineIndex
from bmllint.vectors.csv_reader import TableHead
from bmllint.vectors.header_index import HeaderIndex
from bmllint.vectors.headers import find_numbered_columns, is_standard_name, normalize_column_name

_PANDAS_INDEX = ("", "unnamed:0")


class ColumnAssignment(NamedTuple):
    inputs: list[int]
    outputs: list[int]
    engine: int | None
    titles: list[str]  # of all columns, for messages
    names: list[str]  # of all columns, verbatim; the title if a column has no name
    by_position: bool
    surplus: Sequence[int] = ()  # columns without a role, if expected outputs are not read

    @property
    def used(self) -> list[int]:
        return [*self.inputs, *self.outputs, *([] if self.engine is None else [self.engine])]

    @property
    def position_note(self) -> str:
        if not self.by_position:
            return ""
        inputs, outputs = (format_list(self.titles[c] for c in columns) for columns in (self.inputs, self.outputs))
        expected = f", {outputs} as expected outputs" if outputs else ""
        return f"columns were read by position: {inputs} as inputs{expected}"


def make_name_predicate(engine: Engine, settings: Settings) -> Callable[[str], bool]:
    """Return a predicate that recognises column names, which identify the header row."""
    configured = (*settings.input_columns, *settings.output_columns, *engine.names.inputs, *engine.names.outputs)
    known = {normalize_column_name(name) for name in (*configured, settings.engine_column or "engine")} - {""}
    return lambda name: is_standard_name(name) or normalize_column_name(name) in known


def list_output_counts(engine: Engine) -> list[int]:
    """Return the accepted numbers of output columns: the outputs, one label, or both of two class probabilities."""
    is_binary = engine.output_kind is OutputKind.SCORES and engine.output_count == 1 and not engine.output_transform
    return [engine.output_count, 2 if is_binary else 1]


def make_column_titles(head: TableHead) -> tuple[list[str], list[str]]:
    """Return the `titles` and the `names` of a ColumnAssignment."""
    header = head.header or []
    titles = [quote_text(name, 30) for name in header] or [f"column {column + 1}" for column in range(head.width)]
    return titles, [name or f"column {column + 1}" for column, name in enumerate(header)] or titles


def assign_columns(
    head: TableHead, engine: Engine, engine_index: EngineIndex, settings: Settings, outputs: bool
) -> ColumnAssignment:
    """Assign columns by name, else by position. If `outputs` is false, output columns are optional and ignored."""
    titles, names = make_column_titles(head)
    input_columns = find_named_columns(head, "in", settings.input_columns, engine.names.inputs)
    try:
        output_columns = find_named_columns(head, "out", settings.output_columns, engine.names.outputs)
        missing_output = None
    except TableError as error:
        output_columns, missing_output = [], error
    engine_column = find_engine_column(head, engine, engine_index, settings, assigned=input_columns + output_columns)
    assigned = {*input_columns, *output_columns, *find_ignored_columns(head), engine_column}
    unassigned = [column for column in range(head.width) if column not in assigned]
    output_counts = list_output_counts(engine)
    if not outputs and engine.output_kind is not OutputKind.SCORES:
        output_counts = [engine.output_count]
    by_position = not input_columns
    if by_position:
        if len(unassigned) - engine.input_count not in ([0] if output_columns else [0, *output_counts]):
            raise TableError(format_ambiguity_error(titles, unassigned, engine))
        input_columns, unassigned = unassigned[: engine.input_count], unassigned[engine.input_count :]
    require_column_count(input_columns, titles, "input", [engine.input_count])
    if not outputs:
        return ColumnAssignment(input_columns, [], engine_column, titles, names, by_position, unassigned)
    has_other_layout = engine.output_kind is OutputKind.SCORES and len(unassigned) in set(output_counts) - {
        engine.output_count
    }
    if missing_output and (settings.output_columns or not has_other_layout):
        raise missing_output
    if not output_columns and not unassigned:
        raise TableError(
            "it has no expected outputs; add the columns out0, out1, ..., or name yours with --output-columns"
        )
    require_column_count(
        output_columns or unassigned, titles, "output", output_counts, "; name the right ones with --output-columns"
    )
    if shared := set(input_columns) & set(output_columns):
        raise TableError(f"the column {titles[min(shared)]} is taken both as an input and as an output")
    return ColumnAssignment(
        input_columns, output_columns or unassigned, engine_column, titles, names, by_position or not output_columns
    )


def find_named_columns(
    head: TableHead, direction: str, configured_names: Sequence[str], signal_names: Sequence[str]
) -> list[int]:
    """Find columns by `configured_names`, else by `signal_names`, else as in0, in1, ... or out0, out1, ..."""
    header, header_index = head.header or [], HeaderIndex(head)
    if configured_names:
        return [header_index.find_column(name) for name in configured_names]
    matches = header_index.match_signals(direction, signal_names)
    if not (matches and all(matches)):
        if numbered := find_numbered_columns(header, direction) or header_index.find_array_elements(direction):
            return numbered
        if not has_column_names(header):
            return []
    return list(map(header_index.select_column, signal_names, matches))


def has_column_names(header: Sequence[str]) -> bool:
    """Return False if `header` is empty, or is the default of pandas: 0, 1, 2, ..."""
    return [name for name in header if name] != [str(index) for index in range(sum(map(bool, header)))]


def require_column_count(
    columns: Sequence[int], titles: Sequence[str], noun: str, counts: Sequence[int], hint: str = ""
) -> None:
    """Raise TableError unless the number of `columns` is in `counts`, whose first item is the model's count."""
    if len(columns) not in counts:
        column_list = f" ({format_list(titles[column] for column in columns)})" if columns else ""
        raise TableError(
            f"it has {format_count(len(columns), f'{noun} column')}{column_list}, but the model has {counts[0]}{hint}"
        )


def find_engine_column(
    head: TableHead, engine: Engine, engine_index: EngineIndex, settings: Settings, assigned: list[int]
) -> int | None:
    header_index = HeaderIndex(head)
    if settings.engine_column:
        return header_index.find_column(settings.engine_column)
    if not head.header:
        return 0 if _has_leading_engine_column(head, engine, engine_index) else None
    return header_index.find_column("engine") if set(header_index.find_matches("engine")) - set(assigned) else None


def find_ignored_columns(head: TableHead) -> list[int]:
    if head.scope:
        return [column for column in range(head.width) if column not in head.scope.channels]
    header = head.header or []
    empty = [
        column
        for column in range(head.width)
        if not (header and header[column]) and not any("".join(row[column : column + 1]).strip() for row in head.rows)
    ]
    return [0, *empty] if header and header[0].lower().replace(" ", "") in _PANDAS_INDEX else empty


def format_ambiguity_error(titles: list[str], unassigned: list[int], engine: Engine) -> str:
    return (
        f"its {format_count(len(unassigned), 'column')} ({format_list(titles[column] for column in unassigned)}) "
        "cannot be matched with "
        f"{format_count(engine.input_count, 'input')} and {format_count(engine.output_count, 'output')}; "
        "call them in0, "
        "..., out0, ..., "
        "or name them with --input-columns and --output-columns"
    )


def _has_leading_engine_column(head: TableHead, engine: Engine, engine_index: EngineIndex) -> bool:
    if len(engine_index.addresses) < 2 or head.width not in (
        engine.input_count + engine.output_count + 1,
        engine.input_count + 1,
    ):
        return False
    first_cells = {cells[0].strip() for cells in head.rows}
    try:
        for cell in first_cells:
            engine_index.find_engine_id(cell)
    except UsageError:
        return False
    # With only one extra column, a numeric engine ID is indistinguishable from an input followed by an output.
    return head.width > engine.input_count + engine.output_count or not all(map(str.isdigit, first_cells))
