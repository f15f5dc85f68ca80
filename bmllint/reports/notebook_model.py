"""A loaded model as tables in a notebook."""

from collections.abc import Sequence

from bmllint.model.metadata import AttributeMetadata, ModelMetadata
from bmllint.reports.markup import HtmlContent, render_labelled_rows, render_table
from bmllint.reports.metadata import format_attribute_cells, format_engine_cells, format_metadata_rows
from bmllint.reports.notebook_markup import render_lines, render_output

_MAX_ROWS = 50


def render_model(path: str, metadata: ModelMetadata, attributes: Sequence[AttributeMetadata]) -> str:
    engines = metadata.engines if len(metadata.engines) > 1 else ()
    return render_output(
        path,
        render_labelled_rows((label, render_lines([text])) for label, text in format_metadata_rows(metadata)),
        _render_rows(("Engine", "Reference", "Architecture"), [format_engine_cells(e, metadata) for e in engines]),
        _render_rows(("Attribute", "Type", "Value", "Getter"), list(map(format_attribute_cells, attributes))),
    )


def _render_rows(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> HtmlContent:
    notes = [f"The table shows the first {_MAX_ROWS} of {len(rows):,} rows."] * (len(rows) > _MAX_ROWS)
    return [render_table(headings, rows[:_MAX_ROWS]), render_lines(notes)] if rows else None
