"""Fills the templates. In a template, the lines `#if [not] NAME` and `#endif` enclose conditional text."""

import os
import re
import uuid
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from itertools import batched
from string import Template
from typing import Any

import numpy as np

from bmllint.codegen.interface import BlockInterface, Signals
from bmllint.codegen.literals import FloatType, escape_comment, format_initializer, format_string_literal
from bmllint.codegen.suite_rows import SuiteRows
from bmllint.linter.context import Context
from bmllint.linter.fingerprints import compute_fingerprints
from bmllint.plc.generated_header import Aspect, format_header, insert_checksum

_BOOT_DIRECTORY = "C:\\TwinCAT\\3.1\\Boot\\"
_INNERMOST_CONDITIONAL = re.compile(r"^#if (not )?(\w+)\n((?:(?!#if ).*\n)*?)#endif\n", re.MULTILINE)
_BLOCK_ASPECTS = (Aspect.INPUTS, Aspect.OUTPUTS, Aspect.INPUT_RANGE, Aspect.ENGINES)
_ITEMS_PER_LINE = 10


def format_default_path(model: str) -> str | None:
    """Return the literal of the model's path in the boot directory, or None if a PLC string cannot hold it."""
    stem, suffix = os.path.splitext(os.path.basename(model))
    return format_string_literal(_BOOT_DIRECTORY + stem + (suffix if suffix.lower() == ".xml" else ".xml"))


class Renderer:
    """Each render method returns a file name and the file's content. `model_path` is relative to those files."""

    def __init__(self, name: str, model_path: str, context: Context, interface: BlockInterface) -> None:
        self._name = name
        self._model_path = model_path
        self._context = context
        self._interface = interface

    def render_struct(self, aspect: Aspect) -> tuple[str, bytes]:
        signals = self._interface.inputs if aspect is Aspect.INPUTS else self._interface.outputs
        data_type, comments = self._interface.data_type.name, list(map(escape_comment, signals.names))
        lines = [f"\t{member} : {data_type}; // {comment}" for member, comment in zip(signals.members, comments)] or [
            *(f"\t// [{index}] {comment}" for index, comment in enumerate(comments)),
            f"\taValues : ARRAY[0..{signals.size - 1}] OF {data_type};",
        ]
        fields = {"direction": aspect.value, "members": "\n".join(lines)}
        return self._render_file("signals", f"ST_{self._name}{aspect.capitalize()}.TcDUT", [aspect], fields)

    def render_block(self) -> tuple[str, bytes]:
        interface, data_type = self._interface, self._interface.data_type
        fields = {
            "has_range": any(interface.limits),
            "engine_count": len(interface.limits),
            "engine_comments": "\n".join(
                f"\t// {engine.id}: {escape_comment(engine.reference or 'no reference')}"
                for engine in self._context.engines
            ),
            "engine_argument": "nEngineId" if interface.is_merged else "0",
            "bits_type": data_type.bits_type,
            "exponent_mask": data_type.exponent_mask,
            "library_type": data_type.library_type,
            "limit_bounds": "0..cEngineCount - 1, " * interface.is_merged + "0..cInputCount - 1",
            "lower_limits": self._format_limits(0),
            "upper_limits": self._format_limits(1),
            "read_inputs": _format_copy(interface.inputs, "aInputs[{index}] := stInputs.{member};", "cInputCount"),
            "write_outputs": _format_copy(
                interface.outputs, "stOutputs.{member} := aOutputs[{index}];", "cOutputCount"
            ),
        }
        return self._render_file("block", f"FB_{self._name}.TcPOU", _BLOCK_ASPECTS, fields)

    def render_suite(self, suite: SuiteRows) -> tuple[str, bytes]:
        interface, rows = self._interface, suite.rows
        numbers = [f"row {number}" for number in range(1, len(rows) + 1)]
        fields = {
            "row_summary": "\n".join(f"// {sentence}" for sentence in suite.describe_selection()),
            "row_count": len(rows),
            "has_classes": any(row.class_index >= 0 for row in rows),
            "has_one_output": interface.outputs.size == 1,
            "inputs": format_initializer(
                [map(interface.data_type.format_literal, row.inputs.tolist()) for row in rows],
                [f"{number}: {row.origin}" for number, row in zip(numbers, rows)],
            ),
            "expected": format_initializer(
                [map(FloatType.LREAL.format_literal, row.expected.tolist()) for row in rows], numbers
            ),
            # Three digits of 101% of a tolerance are never below it, and hide the last bits of the arithmetic.
            "tolerances": format_initializer([map("{:.2E}".format, row.tolerances * 1.01) for row in rows], numbers),
            "engine_ids": _format_column(str(row.engine_id) for row in rows),
            "out_of_range": _format_column(str(row.is_out_of_range).upper() for row in rows),
            "classes": _format_column(str(row.class_index) for row in rows),
            "engine_argument": ", nEngineId := cEngineIds[nRow]" * interface.is_merged,
            "write_inputs": _format_copy(
                interface.inputs, "stInputs.{member} := cInputs[nRow, {index}];", "cInputCount"
            ),
            "read_outputs": _format_copy(
                interface.outputs, "aOutputs[{index}] := fbModel.stOutputs.{member};", "cOutputCount"
            ),
        }
        return self._render_file("suite", f"FB_{self._name}Tests.TcPOU", list(Aspect), fields)

    def _format_limits(self, side: int) -> str:
        """Return the initializer of the lower (`side` 0) or upper (`side` 1) limits."""
        interface, data_type = self._interface, self._interface.data_type
        unlimited = np.full(interface.inputs.size, (-data_type.max_value, data_type.max_value)[side])
        rows, comments = [], []
        for engine_id, box in enumerate(interface.limits):
            for index, limit in enumerate((box[side] if box else unlimited).tolist()):
                name = interface.inputs.names[index] if interface.inputs.names else f"input {index}"
                rows.append([data_type.format_literal(limit)])
                comments.append(f"engine {engine_id}, " * interface.is_merged + name + ", no input range" * (not box))
        return format_initializer(rows, comments)

    def _render_file(
        self, template: str, file_name: str, aspects: Sequence[Aspect], fields: Mapping[str, Any]
    ) -> tuple[str, bytes]:
        context, interface, object_name = self._context, self._interface, os.path.splitext(file_name)[0]
        fingerprints = compute_fingerprints(context, context.settings, aspects)
        common = {
            "name": self._name,
            "object_name": object_name,
            "guid": f"{{{uuid.uuid5(uuid.NAMESPACE_URL, f'bmllint:{object_name}')}}}",
            "header": format_header(self._name, self._model_path, fingerprints),
            "model_name": escape_comment(os.path.basename(context.path)),
            "model_path": format_default_path(context.path) or "''",
            "data_type": interface.data_type.name,
            "input_count": interface.inputs.size,
            "output_count": interface.outputs.size,
            "is_merged": interface.is_merged,
        }
        text = insert_checksum(_fill_template(template, {**common, **fields}))
        return file_name, text.replace("\n", "\r\n").encode("utf-8-sig")  # as TwinCAT writes it


def _fill_template(name: str, fields: Mapping[str, Any]) -> str:
    text = files("bmllint.codegen").joinpath("templates", f"{name}.template").read_text(encoding="utf-8")
    while match := _INNERMOST_CONDITIONAL.search(text):
        is_included = bool(fields[match[2]]) != bool(match[1])
        text = text[: match.start()] + match[3] * is_included + text[match.end() :]
    return Template(text).substitute(fields)


def _format_copy(signals: Signals, assignment: str, count_constant: str) -> str:
    """Return the statements that apply `assignment`, with its fields `index` and `member`, to every signal."""
    if members := signals.members:
        return "\n".join(assignment.format(index=index, member=member) for index, member in enumerate(members))
    statement = assignment.format(index="nIndex", member="aValues[nIndex]")
    return f"FOR nIndex := 0 TO {count_constant} - 1 DO\n\t{statement}\nEND_FOR"


def _format_column(items: Iterable[str]) -> str:
    lines = list(batched(items, _ITEMS_PER_LINE, strict=False))
    return format_initializer(lines, [""] * len(lines))
