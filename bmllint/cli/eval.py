"""bmllint eval"""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from bmllint.api.loaded_model import LoadedModel, load_with_settings
from bmllint.cli.arguments import COLUMN_OPTIONS, CommandParser, load_model_inputs
from bmllint.config.settings import Settings
from bmllint.core import terminal
from bmllint.core.array_types import Array
from bmllint.core.errors import TableError, UsageError
from bmllint.core.filesystem import (
    STDIN,
    VECTORS_SUFFIX,
    is_same_file,
    is_stream,
    reject_input_overwrite,
    write_atomically,
)
from bmllint.core.formatting import format_count, format_list
from bmllint.linter.context import Context
from bmllint.model.engine import Engine
from bmllint.model.evidence_sources import list_evidence_sources
from bmllint.model.input_box import resolve_input_box
from bmllint.runner.output_validation import reject_protected_output
from bmllint.vectors.columns import ColumnAssignment, has_column_names
from bmllint.vectors.generator import generate_csv_rows, sample_inputs
from bmllint.vectors.headers import format_header_line, make_standard_names
from bmllint.vectors.loader import get_source_name
from bmllint.vectors.reader import VectorsReader
from bmllint.vectors.snapshot import SNAPSHOT_TITLE_LINE
from bmllint.workspace.model_inputs import ModelInputs

EXAMPLES = """eval axis.xml --inputs inputs.csv
eval axis.xml --output axis.vectors.csv     save the current outputs as vectors"""

type InputBlocks = Iterator[tuple[Array, Array]]  # (engine IDs of shape (rows,), inputs of shape (rows, inputs))


def add_arguments(parser: CommandParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    text = "rows to evaluate (default: the configuration's vectors, else inputs that bmllint chooses)"
    parser.add_argument("--inputs", metavar="CSV", help=text)
    parser.add_options("input-range", help="choose inputs within this range")
    parser.add_options(*COLUMN_OPTIONS)
    parser.add_options("engine", help="the engine for rows that name none")
    parser.add_options("output", help="write the vectors here")
    parser.add_argument("--force", action="store_true", help="replace an existing file")
    parser.add_config()


def run_command(arguments: Namespace) -> int:
    if arguments.inputs and arguments.input_range:
        raise UsageError("--input-range is for inputs that bmllint chooses, so it does not go with --inputs")
    # The configuration's `output` is for the report of `check`.
    output = None if arguments.output == STDIN else arguments.output
    inputs = load_model_inputs(arguments, arguments.model, ("vectors", "onnx"))
    settings = inputs.settings
    model = load_with_settings(arguments.model, settings)
    sources = _find_input_sources(arguments, model, settings, output)
    if output and not is_stream(output):
        protected = set(inputs.list_files()) - set(inputs.list_vectors_files())
        reject_input_overwrite(output, [*protected, *(path for path, _ in sources)])
        reject_protected_output(output, "vectors")
        if os.path.isfile(output) and os.path.getsize(output) and not arguments.force:
            raise UsageError(f"{output} exists, and may be evidence from training; use --force to replace it")
    if sources:
        blocks: InputBlocks = chain.from_iterable(_read_input_blocks(model, *source) for source in sources)
    else:
        blocks = _sample_input_blocks(model, settings, arguments.engine)
    rows = generate_csv_rows(blocks, model.get_engine, model.engine_index)
    first_rows = next(rows)  # a file that cannot be read must fail before anything is written
    # The column options apply only to --inputs, so the header follows the configuration.
    configured = load_model_inputs(Namespace(options={}, config=arguments.config), arguments.model).settings
    title = SNAPSHOT_TITLE_LINE if _is_vectors_output(output, inputs) else b""
    text = chain(
        [title + _format_header(model, model.get_engine(settings.default_engine), configured), first_rows], rows
    )
    write_atomically(output, text) if output else terminal.write_stdout(text)
    return 0


def _is_vectors_output(output: str | None, inputs: ModelInputs) -> bool:
    """Return True if `output` is a NAME.vectors.csv, or if it or a redirected stdout is a vectors file of the model."""
    if output:
        has_suffix = any(path.lower().endswith(VECTORS_SUFFIX) for path in (output, os.path.realpath(output)))
        return has_suffix or any(is_same_file(path, output) for path in inputs.list_vectors_files())
    try:
        stdout_stat = os.fstat(sys.stdout.fileno())
    except OSError:  # stdout has no file descriptor
        return False
    return any(
        os.path.samestat(stdout_stat, os.stat(path)) for path in inputs.list_vectors_files() if os.path.isfile(path)
    )


def _find_input_sources(
    arguments: Namespace, model: LoadedModel, settings: Settings, output: str | None
) -> list[tuple[str, Settings]]:
    if arguments.inputs:
        return [(arguments.inputs, _get_default_engine_settings(model, settings))]
    if arguments.input_range:
        return []
    sources = [
        (get_source_name(source), source_settings)
        for source, source_settings in list_evidence_sources("vectors", settings, model.get_engines(arguments.engine))
    ]
    # The output file is never an input.
    return [(path, source_settings) for path, source_settings in sources if not (output and is_same_file(path, output))]


def _get_default_engine_settings(model: LoadedModel, settings: Settings) -> Settings:
    if settings.engine is None:
        return settings
    return Context(model.path, settings).get_engine_settings(model.get_engine(settings.engine))


def _read_input_blocks(model: LoadedModel, path: str, settings: Settings) -> InputBlocks:
    try:
        reader = VectorsReader(
            path, model.get_engine(settings.default_engine), model.engine_index, settings, outputs=False
        )
        if reader.columns.by_position and has_column_names(reader.table.header or []):
            _check_positional_columns(path, reader.columns)
        for rows in reader:
            yield rows.engine_ids, rows.inputs
    except TableError as error:
        raise UsageError(f"cannot use {path}: {error}") from None


def _check_positional_columns(path: str, columns: ColumnAssignment) -> None:
    """Raise TableError if more named columns than inputs make the positions ambiguous; otherwise print the mapping."""
    if columns.surplus:
        titles = [columns.titles[column] for column in (*columns.inputs, *columns.surplus)]
        raise TableError(
            f"it has {len(titles):,} named columns ({format_list(titles)}), but the model has "
            f"{format_count(len(columns.inputs), 'input')}; select the inputs with --input-columns"
        )
    text = f"{path}: {columns.position_note}; --input-columns selects another order"
    terminal.print_lines([[("note: ", "bold"), (text, "")]], sys.stderr)


def _sample_input_blocks(model: LoadedModel, settings: Settings, engine_name: str | None) -> InputBlocks:
    settings_for = Context(model.path, settings).get_engine_settings
    for engine in model.get_engines(engine_name):
        input_range = settings_for(engine).input_range
        inputs = sample_inputs(
            engine, resolve_input_box(input_range, model.declaration, engine) if input_range else None
        )
        yield np.full(len(inputs), engine.id), inputs


def _format_header(model: LoadedModel, engine: Engine, configured: Settings) -> bytes:
    """Return the CSV header, with the column names that `check` expects."""

    def choose_names(prefix: str, count: int, *choices: Sequence[str]) -> Sequence[str]:
        return next((choice for choice in choices if len(choice) == count), make_standard_names(prefix, count))

    return format_header_line(
        choose_names("in", engine.input_count, configured.input_columns, engine.names.inputs),
        choose_names("out", engine.output_count, configured.output_columns, engine.names.outputs),
        (configured.engine_column or "engine") if len(model.references) > 1 else None,
    )
