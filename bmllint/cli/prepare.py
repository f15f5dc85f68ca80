"""bmllint prepare"""

import sys
from argparse import Namespace

from bmllint.api.preparation import prepare
from bmllint.cli.arguments import CommandParser
from bmllint.core import terminal
from bmllint.core.terminal import StyledLine
from bmllint.onnx.removed_steps import TRANSFORM_KEYS
from bmllint.reports.text import render_finding

EXAMPLES = "prepare pipeline.onnx --output core.onnx"


def add_arguments(parser: CommandParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="the exported ONNX model; it is never changed")
    parser.add_argument("--output", metavar="CORE", required=True, help="write the model for the converter here")
    parser.add_argument("--force", action="store_true", help="replace an existing file that prepare did not write")


def run_command(arguments: Namespace) -> int:
    result = prepare(arguments.source, arguments.output, force=arguments.force)
    lines: list[StyledLine] = [line for finding in result.findings for line in render_finding(finding, None)]
    lines.append([(f"Wrote {arguments.output}", "bold")])
    notes = [
        *(result.changes or ["the graph needed no change"]),
        f"verified: with what its metadata records, it computes the outputs of {arguments.source}",
    ]
    if any(entry.key in TRANSFORM_KEYS for entry in result.model.metadata_props):
        notes.append(f'the converted XML needs this scaling, which "bmllint info {arguments.output}" shows')
        notes.append(f'"bmllint check NAME.xml --onnx {arguments.output} --fix" adds it to an XML of a known layout')
    terminal.print_lines([*lines, *([(f"  {note}", "")] for note in notes)], sys.stdout)
    return 0
