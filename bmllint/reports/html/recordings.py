"""The table of the recordings that a model was checked against."""

from collections.abc import Sequence

from bmllint.core.formatting import format_count, format_list
from bmllint.reports.html.tables import MAX_ROWS, render_table_section
from bmllint.reports.markup import HtmlContent, render_tag
from bmllint.reports.recordings import format_agreement, format_difference, list_alignment
from bmllint.results.coverage import Coverage
from bmllint.results.recordings import RecordingReason

_MAX_COLUMNS = 100


def render_recordings(coverage: Sequence[Coverage]) -> HtmlContent:
    rows, outputs = [], None
    for record in coverage:  # the record of the outputs, if any, precedes that of the same recording's inputs
        if record.reason is RecordingReason.OUTPUTS_COMPARED:
            outputs = record
        elif record.reason is RecordingReason.INPUTS_CHECKED:
            rows.append(_render_recording(record, outputs))
            outputs = None
    return render_table_section("Recordings", ("File", "Columns", "Rows", "Difference"), rows[:MAX_ROWS], len(rows))


def _render_recording(inputs: Coverage, outputs: Coverage | None) -> Sequence[HtmlContent]:
    columns = [f"inputs: {format_list(inputs.parameters['input_columns'], _MAX_COLUMNS)}"]
    counts = [f"inputs checked in {format_count(inputs.parameters['row_count'], 'row')}"]
    if outputs:
        columns.append(f"outputs: {format_list(outputs.parameters['output_columns'], _MAX_COLUMNS)}")
        counts = [format_agreement(outputs.parameters), *list_alignment(outputs.parameters), *counts]
    cells = ([*inputs.files, inputs.subject], columns, counts)
    difference = format_difference(outputs.parameters) if outputs else "no outputs were compared"
    return [*([render_tag("div", line) for line in lines if line] for lines in cells), difference]
