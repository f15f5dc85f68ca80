"""Titled tables that collapse or omit their later rows."""

from collections.abc import Sequence

from bmllint.reports.markup import HtmlContent, render_note, render_table, render_tag

MAX_ROWS = 1000
_EXPANDED_ROW_COUNT = 20


def render_table_section(
    title: str, headings: Sequence[str], rows: Sequence[Sequence[HtmlContent]], total: int
) -> HtmlContent:
    if not rows:
        return None
    expanded, collapsed = rows[:_EXPANDED_ROW_COUNT], rows[_EXPANDED_ROW_COUNT:]
    return [
        render_tag("h3", title),
        render_table(headings, expanded),
        render_tag("details", render_tag("summary", f"{len(collapsed):,} more"), render_table(headings, collapsed))
        if collapsed
        else None,
        render_note(f"{total - len(rows):,} more are left out; the JSON report lists all.")
        if total > len(rows)
        else None,
    ]
