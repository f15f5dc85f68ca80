"""The suppressed findings of a file, and the notes on the baseline."""

from bmllint.core.formatting import escape_control_characters
from bmllint.reports.html.tables import MAX_ROWS, render_table_section
from bmllint.reports.locations import format_location
from bmllint.reports.markup import HtmlContent, render_note
from bmllint.reports.suppressions import format_origin, format_suppressed_counts, iter_baseline_notes
from bmllint.results.check_result import FileResult, RunResult


def render_suppressed(file: FileResult) -> HtmlContent:
    rows = [
        (
            f"{each.finding.severity} {each.finding.rule}",
            format_location(each.finding.path, each.finding.location),
            each.finding.message,
            format_origin(each),
            escape_control_characters(each.reason),
        )
        for each in file.suppressed[:MAX_ROWS]
    ]
    headings = ("Rule", "Location", "Finding", "Suppressed by", "Reason")
    return render_table_section("Suppressed findings", headings, rows, len(file.suppressed))


def render_suppression_notes(result: RunResult) -> HtmlContent:
    return [render_note(note) for note in (*format_suppressed_counts(result), *iter_baseline_notes(result))]
