"""bmllint generate"""

import os
import re
import sys
from argparse import Namespace

from bmllint.api.loaded_model import build_model_error
from bmllint.cli.arguments import CommandParser
from bmllint.codegen.interface import build_interface
from bmllint.codegen.renderer import Renderer, format_default_path
from bmllint.codegen.suite_rows import select_suite_rows
from bmllint.codegen.writer import write_files
from bmllint.comparison.vectors import compare_vectors
from bmllint.core import terminal
from bmllint.core.errors import TableError, UsageError
from bmllint.core.filesystem import is_stream, make_relative_path, read_bytes
from bmllint.core.formatting import format_count, format_list, quote_text
from bmllint.core.plc_identifiers import convert_to_pascal_case
from bmllint.linter.context import Context
from bmllint.linter.passes.source import substitute_source_engine
from bmllint.linter.pipeline import load_structure
from bmllint.model.engine_index import EngineIndex
from bmllint.model.evidence_sources import list_evidence_sources
from bmllint.plc.generated_header import Aspect
from bmllint.vectors.loader import read_vectors
from bmllint.workspace.registry import resolve_model_inputs
from bmllint.workspace.workspace import Workspace

EXAMPLES = """generate models/force.xml --output-directory Plc/Force
generate models/force.onnx --output-directory Plc/Force --name Press --tests"""

_LIBRARY_BLOCKS = ("mllprediction", "testsuite")


def add_arguments(parser: CommandParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="an XML or ONNX model")
    parser.add_argument("--output-directory", metavar="DIR", required=True, help="write the files here")
    parser.add_argument("--name", help="write FB_NAME, ST_NAMEInputs and ST_NAMEOutputs (default: the model's name)")
    parser.add_argument("--tests", action="store_true", help="also write a TcUnit suite that runs the model's vectors")
    parser.add_argument("--force", action="store_true", help="replace files that were edited or not generated")
    parser.add_config()


def run_command(arguments: Namespace) -> int:
    model, directory = arguments.model, arguments.output_directory
    name = _choose_name(arguments.name, model)
    workspace = Workspace({}, arguments.config)
    context = _load_model(model, workspace)
    interface = build_interface(context)
    model_path = make_relative_path(workspace.get_canonical_path(model), os.path.realpath(directory))
    renderer = Renderer(name, model_path.replace(os.sep, "/"), context, interface)
    files = [renderer.render_block(), renderer.render_struct(Aspect.INPUTS), renderer.render_struct(Aspect.OUTPUTS)]
    libraries, notes = ["Tc3_MLL"], []
    if unlimited := [str(engine_id) for engine_id, box in enumerate(interface.limits) if not box]:
        scope = f"engine {format_list(unlimited)}" if any(interface.limits) else "the model"
        notes.append(f"No input-range is configured for {scope}, so the block only rejects inputs that are not finite.")
    if format_default_path(model) is None:
        notes.append("A PLC string cannot hold the model's file name, so sModelPath has no default.")
    if arguments.tests:
        _load_vectors(context)
        suite = select_suite_rows(context, interface)
        files.append(renderer.render_suite(suite))
        libraries += ["Tc2_Standard", "TcUnit"]
        notes += suite.describe_selection()
        if count := sum(int(each.result.mismatch_mask.any(axis=1).sum()) for each in context.comparisons):
            notes.append(f'The model disagrees with its vectors in {format_count(count, "row")}; run "bmllint check".')
    contents = {os.path.join(directory, file_name): content for file_name, content in files}
    changed = write_files(contents, model, workspace, arguments.force)
    lines = [f"{'Wrote' if path in changed else 'Unchanged:'} {path}" for path in contents]
    lines += [*notes, f"Add the files to the PLC project, which must reference {format_list(libraries)}."]
    terminal.print_lines([[(line, "")] for line in lines], sys.stdout)
    return 0


def _choose_name(option: str | None, model: str) -> str:
    if option is None:
        name = convert_to_pascal_case(os.path.splitext(os.path.basename(model))[0]) or "Model"
    elif not re.fullmatch("[A-Za-z0-9]+(?:_[A-Za-z0-9]+)*", name := option.removeprefix("FB_")):
        raise UsageError(f"--name {quote_text(option)} must be ASCII letters and digits, joined by single underscores")
    if name.lower() in _LIBRARY_BLOCKS:
        raise UsageError(f"FB_{name} is the name of a library's function block; choose another with --name")
    return name


def _load_model(path: str, workspace: Workspace) -> Context:
    """Return a context with the configured settings and every engine. Raise ModelError if one cannot be built."""
    if path == "-" or (is_stream(path) and not os.path.isdir(path)):
        raise UsageError("MODEL must be a file, because the generated code refers to it")
    inputs = resolve_model_inputs(path, workspace, ("vectors", "onnx"))
    checker = load_structure(path, read_bytes(path), inputs.settings, source=inputs.onnx_source)
    substitute_source_engine(checker)
    if checker.is_broken or not checker.engines:
        raise build_model_error(checker, path)
    checker.context.settings, checker.context.inputs = inputs.settings, inputs
    return checker.context


def _load_vectors(context: Context) -> None:
    """Fill `context.comparisons`."""
    engines, engine_index = context.engines, EngineIndex(context.model.addresses.values())
    sources = list_evidence_sources("vectors", context.settings, engines, context.inputs.paired_vectors)
    if not sources:
        expected_path = f"{os.path.splitext(context.path)[0]}.vectors.csv"
        raise UsageError(f"--tests needs vectors; add {expected_path}, or configure vectors")
    for path, settings in sources:
        try:
            engine = engines[engine_index.find_engine_id(settings.default_engine)]
            vectors = read_vectors(path, engine, engine_index, settings)
            context.comparisons += compare_vectors(path, vectors, engines, context.get_engine_settings)
        except TableError as error:
            raise UsageError(f"cannot use {path}: {error}") from None
