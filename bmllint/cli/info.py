"""bmllint info"""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from bmllint.api.loaded_model import build_model_error
from bmllint.cli.arguments import CommandParser, load_model_inputs
from bmllint.core import terminal
from bmllint.core.class_labels import ClassLabels
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import read_bytes
from bmllint.core.formatting import escape_control_characters, format_count
from bmllint.core.terminal import StyledLine
from bmllint.diagnostics.finding import Severity
from bmllint.diagnostics.line_index import resolve_spans
from bmllint.linter.checker import Checker
from bmllint.linter.finding_resolver import build_file_result
from bmllint.linter.passes.registry import VECTORS
from bmllint.linter.pipeline import load_structure
from bmllint.model.metadata import (
    AttributeMetadata,
    EngineMetadata,
    ModelMetadata,
    TransformMetadata,
    collect_attribute_metadata,
    collect_metadata,
)
from bmllint.reports.common import to_json
from bmllint.reports.metadata import format_attribute_cells, format_engine_cells, format_metadata_rows
from bmllint.workspace.model_inputs import ModelInputs
from bmllint.xml.custom_attributes import CustomAttribute

_MAX_ENGINES = 6
_MAX_ATTRIBUTES = 12
_MAX_CALLS = 12
_LABEL_WIDTH = 16
EXAMPLES = "info axis.xml"


class _PlcCallRow(NamedTuple):
    instance: str
    method: str | None  # None for an instance that loads the model and never calls it
    path: str | None
    line: int | None


def add_arguments(parser: CommandParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_formats("text", "json")
    parser.add_config()


def run_command(arguments: Namespace) -> int:
    inputs = load_model_inputs(arguments, arguments.model, ["plc", "onnx", "vectors"])
    checker = load_structure(arguments.model, read_bytes(arguments.model), inputs.settings, source=inputs.onnx_source)
    if checker.model is None:
        raise build_model_error(checker, arguments.model)
    result = build_file_result(checker)
    metadata = collect_metadata(checker.model, checker.engines)
    if _needs_fp32_inputs(checker, inputs):
        metadata = metadata._replace(data_type="fp32", needs_fp32_inputs=True)
    attributes, error_count = checker.model.custom_attributes, result.count_findings(Severity.ERROR)
    calls = list(_iter_plc_calls(inputs))
    if arguments.format == "json":
        fields = _serialize_model(result.path, metadata, attributes, calls, error_count)
        terminal.write_stdout([to_json(fields).encode()])
    else:
        terminal.print_lines(_render_lines(result.path, metadata, attributes, calls, error_count))
    return int(error_count > 0)


def _needs_fp32_inputs(checker: Checker, inputs: ModelInputs) -> bool:
    """Return True if the model is a tree ensemble whose vectors agree only with inputs rounded to fp32."""
    if all(engine.is_smooth for engine in checker.engines) or not VECTORS.is_available(inputs):
        return False
    from bmllint.comparison.input_rounding import find_fp32_only_rows
    from bmllint.linter.passes.vectors import check_vectors

    checker.context.settings = inputs.settings
    with suppress(UsageError):  # `check` reports unusable vectors
        check_vectors(checker, inputs.paired_vectors)
    return any(len(find_fp32_only_rows(comparison)) for comparison in checker.context.comparisons)


def _iter_plc_calls(inputs: ModelInputs) -> Iterator[_PlcCallRow]:
    callers = inputs.callers
    for instance in (link.instance for link in callers.links) if callers else ():
        if not instance.calls:
            yield _PlcCallRow(instance.name, None, None, None)
        for site in instance.calls:
            [location] = resolve_spans(site.place.text, [site.place.span]).values()
            yield _PlcCallRow(instance.name, site.method, site.place.path, location.line)


def _serialize_model(
    path: str,
    metadata: ModelMetadata,
    attributes: Sequence[CustomAttribute],
    calls: Sequence[_PlcCallRow],
    error_count: int,
) -> dict[str, Any]:
    """Every key is public, and is written out so that renaming a field cannot change it."""
    return {
        "path": path,
        "errors": error_count,
        "name": metadata.name,
        "description": metadata.description,
        "author": metadata.author,
        "tags": metadata.tags,
        "model_version": metadata.model_version,
        "producer": metadata.producer,
        "producer_version": metadata.producer_version,
        "required_version": metadata.required_version,
        "model_name": metadata.model_name,
        "family": metadata.family,
        "family_title": metadata.family_title,
        "unknown_layout": metadata.unknown_layout,
        "licence": metadata.licence,
        "architecture": metadata.architecture,
        "inputs": metadata.inputs,
        "outputs": metadata.outputs,
        "input_names": metadata.input_names,
        "output_names": metadata.output_names,
        "data_type": metadata.data_type,
        "needs_fp32_inputs": metadata.needs_fp32_inputs,
        "class_labels": metadata.class_labels,
        "graph_labels": _serialize_labels(metadata.graph_labels),
        "input_transformation": _serialize_transformation(metadata.input_transformation),
        "output_transformation": _serialize_transformation(metadata.output_transformation),
        "parameters": metadata.parameters,
        "memory_bytes": metadata.memory_bytes,
        "multiply_adds": metadata.multiply_adds,
        "engines": [_serialize_engine(engine) for engine in metadata.engines],
        "custom_attributes": [_serialize_attribute(collect_attribute_metadata(attribute)) for attribute in attributes],
        "callers": [_serialize_call(call) for call in calls],
    }


def _serialize_labels(labels: ClassLabels) -> list[dict[str, Any]] | None:
    return [{"number": number, "word": labels.find_word(number)} for number in labels.numbers] or None


def _serialize_transformation(transformation: TransformMetadata | None) -> dict[str, Any] | None:
    return {"scalings": transformation.scalings, "offsets": transformation.offsets} if transformation else None


def _serialize_engine(engine: EngineMetadata) -> dict[str, Any]:
    return {
        "id": engine.id,
        "reference": engine.reference,
        "name": engine.name,
        "architecture": engine.architecture,
        "parameters": engine.parameters,
        "memory_bytes": engine.memory_bytes,
        "multiply_adds": engine.multiply_adds,
    }


def _serialize_attribute(attribute: AttributeMetadata) -> dict[str, Any]:
    return {"path": attribute.path, "type": attribute.type, "value": attribute.value, "getter": attribute.getter}


def _serialize_call(call: _PlcCallRow) -> dict[str, Any]:
    return {"instance": call.instance, "method": call.method, "path": call.path, "line": call.line}


def _render_lines(
    path: str,
    metadata: ModelMetadata,
    attributes: Sequence[CustomAttribute],
    calls: Sequence[_PlcCallRow],
    error_count: int,
) -> Iterator[StyledLine]:
    for label, text in [("File", path), *format_metadata_rows(metadata)]:
        yield [(label.ljust(_LABEL_WIDTH), "bold"), (text, "")]
    engines = [format_engine_cells(engine, metadata) for engine in metadata.engines[:_MAX_ENGINES]]
    yield from _render_table("engine", engines, len(metadata.engines))
    attribute_rows = [
        format_attribute_cells(collect_attribute_metadata(attribute)) for attribute in attributes[:_MAX_ATTRIBUTES]
    ]
    yield from _render_table("custom attribute", attribute_rows, len(attributes))
    if calls:
        cells = [
            (name, method, f"{file}:{line}") if method else (name, "no call", "") for name, method, file, line in calls
        ]
        yield from _render_table("PLC call", cells[:_MAX_CALLS], len(calls))
    if error_count:
        yield []
        yield [
            (f"This model has {format_count(error_count, 'error')}", "bold red"),
            (", which bmllint check explains.", ""),
        ]


def _render_table(noun: str, rows: Sequence[Sequence[str]], total: int) -> Iterator[StyledLine]:
    yield []
    yield [(format_count(total, noun), "bold")]
    rows = [list(map(escape_control_characters, row)) for row in rows]
    widths = [min(max(map(len, column)), 32) for column in zip(*rows)]
    for row in rows:
        # The dash prevents model text at the start of a line, which a CI agent could parse as a command.
        yield [("  - ", "dim"), ("  ".join(map(str.ljust, row, widths)).rstrip(), "")]
    if total > len(rows):
        yield [(f"  ... and {total - len(rows):,} more; --format json lists all", "dim")]
