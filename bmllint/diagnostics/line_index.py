"""Converts character offsets to lines, columns and excerpts."""

import re
from collections.abc import Iterable

from bmllint.diagnostics.finding import SourceRange, Span

EXCERPT_WIDTH = 110


def resolve_spans(text: str, spans: Iterable[Span]) -> dict[Span, SourceRange]:
    """Return the source range of each of `spans`, in one pass over `text`."""
    unique_spans = set(spans)
    positions = {}
    newline = "\r" if "\n" not in text else "\n"
    line, line_start, previous = 1, int(text.startswith("\ufeff")), 0
    for offset in sorted({offset for span in unique_spans for offset in span}):
        if (last := text.rfind(newline, previous, offset)) >= 0:
            line += text.count(newline, previous, offset)
            line_start = last + 1
        positions[offset] = (line, max(offset - line_start, 0) + 1)
        previous = offset
    return {
        span: SourceRange(
            *positions[span.start], *positions[span.end], _extract_excerpt(text, span, positions[span.start][1])
        )
        for span in unique_spans
    }


def _extract_excerpt(text: str, span: Span, column: int) -> tuple[str, str, str]:
    before = text[span.start - min(column - 1, 2 * EXCERPT_WIDTH) : span.start].lstrip(" \t")
    rest = re.split(r"[\r\n]", text[span.start : span.start + 2 * EXCERPT_WIDTH], maxsplit=1)[0]
    marked = rest[: min(span.end - span.start, 60)]
    after = rest[len(marked) :]
    context_width = EXCERPT_WIDTH - len(marked)
    if len(before) > (before_width := max(context_width - len(after), context_width * 2 // 3)):
        before = "..." + before[3 - before_width :]
    if len(after) > context_width - len(before):
        after = after[: max(context_width - len(before) - 3, 0)] + "..."
    return before.replace("\t", " "), marked.replace("\t", " "), after.replace("\t", " ")
