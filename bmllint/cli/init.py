"""bmllint init"""

import json
import os
from argparse import Namespace
from collections.abc import Iterator
from glob import escape

from bmllint.cli.arguments import CommandParser
from bmllint.config.loader import CONFIG_NAME
from bmllint.core import terminal
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import make_absolute_path, read_bytes, write_atomically
from bmllint.core.formatting import format_count
from bmllint.core.signal_names import SignalNames
from bmllint.linter.checker import Checker
from bmllint.linter.pipeline import load_structure
from bmllint.model.declaration import AnyModel
from bmllint.model.engine_index import EngineIndex
from bmllint.plc.call_events import ModelCallers
from bmllint.vectors.loader import read_header_names
from bmllint.workspace.discovery import Discovery
from bmllint.workspace.model_inputs import ModelInputs
from bmllint.workspace.registry import resolve_model_inputs
from bmllint.workspace.workspace import Workspace

_MAX_ATTRIBUTES = 50
_FILE_HEADER = """\
# Settings for bmllint. Keys are spelt like its options, and paths are relative to this file.

# The version of the ML library on the PLC:
# runtime-version = "3.1.230301.0"

# Each table states what the PLC program expects of its files. Initial values match the current models.
# Remove the attributes that the program does not read. Names of signals must be in the PLC's order.
"""
EXAMPLES = "init"


def add_arguments(parser: CommandParser) -> None:
    """`init` takes no arguments."""


def run_command(arguments: Namespace) -> int:
    workspace = Workspace({})
    _reject_existing_configuration(workspace)
    paths = Discovery([], workspace).models
    if not paths:
        raise UsageError("no model found below this directory")
    tables, invalid_paths = [], []
    for path in paths:
        checker = load_structure(path, read_bytes(path))
        if checker.model and not checker.is_broken:
            inputs = resolve_model_inputs(path, workspace)
            names = _infer_signal_names(checker, inputs)
            tables.append("\n".join(_render_model_table(path, checker.model, names, inputs.callers)))
        else:
            invalid_paths.append(path)
    write_atomically(
        CONFIG_NAME, [(_FILE_HEADER + "".join(f"\n{table}\n" for table in tables)).encode(errors="replace")]
    )
    terminal.print_lines(
        [[(f"Wrote {CONFIG_NAME} with {format_count(len(tables), 'model')}.", "")]]
        + [
            [("note: ", "bold"), (f"{path} has errors and was left out; bmllint check shows them", "")]
            for path in invalid_paths
        ]
    )
    return 0


def _reject_existing_configuration(workspace: Workspace) -> None:
    """Raise UsageError if a new file would override one. Inside a git repository it extends the parent files."""
    existing = workspace.configurations.working_config
    if (
        existing
        and existing.directory != make_absolute_path(os.curdir)
        and workspace.find_repository_root(existing.directory)
    ):
        existing = None
    if existing or os.path.lexists(CONFIG_NAME):
        path = existing.path if existing else CONFIG_NAME
        raise UsageError(f"{path} already configures this directory; init overwrites nothing")


def _infer_signal_names(checker: Checker, inputs: ModelInputs) -> SignalNames:
    """Return the configured names, else those in the vectors' header, else the ONNX model's input names."""
    if not (checker.model and checker.engines):
        return SignalNames()
    path, settings = inputs.path, inputs.settings
    engine, names = checker.engines[0], settings.names
    if not any(names) and isinstance(vectors := settings.vectors or inputs.paired_vectors, str):
        names = read_header_names(vectors, engine, EngineIndex(checker.model.addresses.values()))
    onnx = path if path.lower().endswith(".onnx") else settings.onnx or inputs.paired_onnx
    if not names.inputs and isinstance(onnx, str):
        from bmllint.onnx.graph import read_input_names

        names = names._replace(inputs=read_input_names(onnx))
    return names.drop_mismatched(engine.input_count, engine.output_count)


def _format_toml_value(value: object) -> str:
    """JSON strings and lists are valid TOML once DEL is escaped."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _render_model_table(path: str, model: AnyModel, names: SignalNames, callers: ModelCallers | None) -> Iterator[str]:
    """Yield the lines of a [[models]] table, omitting what the calls in the PLC source already specify."""
    yield "[[models]]"
    pattern = escape(path).replace(os.sep, "/")
    yield f"files = {_format_toml_value(['/' * pattern.startswith('!') + pattern])}"
    if model.family:
        yield f"family = {_format_toml_value(model.family.key)}"
    sides = {"inputs": (model.inputs, "nDataInpDim"), "outputs": (model.outputs, "nDataOutDim")}
    for (key, (side, parameter)), signal_names in zip(sides.items(), names):
        if side and (signal_names or not (callers and callers.has_known_argument(parameter))):
            yield f"{key} = {_format_toml_value(signal_names or side.size)}"
    if model.distributor and not (callers and callers.has_known_argument("sEngineRef")):
        yield f"engines = {_format_toml_value([slot.reference or '' for slot in model.addresses.values()])}"
    readable = [attribute for attribute in model.custom_attributes if attribute.getter][:_MAX_ATTRIBUTES]
    types = {attribute.path: attribute.type for attribute in reversed(readable)}
    if types and not (callers and _are_attribute_names_known(callers)):
        yield "[models.attributes]"
        yield from (
            f"{_format_toml_value(path)} = {_format_toml_value(type_name)}"
            for path, type_name in reversed(types.items())
        )


def _are_attribute_names_known(callers: ModelCallers) -> bool:
    """Return True if the name of every custom attribute that the PLC program reads is known statically."""
    sites = [site for link in callers.links for site in link.instance.calls]
    name_arguments = [name for site in sites if (name := site.arguments.get("sCustomAttributeName"))]
    return bool(sites) and all(name.values for name in name_arguments)
