"""The terminal report of `check`, with source excerpts."""

from collections.abc import Iterator
from unicodedata import east_asian_width

from bmllint.core.formatting import escape_control_characters, format_count
from bmllint.core.terminal import StyledLine, render_plain_text
from bmllint.diagnostics.finding import ReportedFinding, Severity, SourceRange
from bmllint.reports.locations import format_location, format_related
from bmllint.reports.summary import render_summary
from bmllint.results.check_result import RunResult

SEVERITY_STYLES = {Severity.ERROR: "bold red", Severity.WARNING: "bold yellow", Severity.INFO: "bold cyan"}
_GUTTER = "bold blue"


def render(result: RunResult) -> str:
    return render_plain_text(render_lines(result, None))


def render_lines(result: RunResult, width: int | None) -> Iterator[StyledLine]:
    for file in result.files:
        for finding in filter(result.is_printed, file.findings):
            yield from render_finding(finding, width)
        notes = [
            f"{format_count(omitted.finding_count, 'more finding')} of {omitted.rule} not shown"
            for omitted in file.omitted
        ]
        notes += [f"fixed {format_count(file.fixed, 'finding')}"] if file.fixed else []
        if notes and not result.is_quiet:
            yield from ([("note: ", "bold"), (f"{file.path}: {note}", "")] for note in notes)
            yield []
    yield from render_summary(result)


def render_finding(finding: ReportedFinding, width: int | None) -> Iterator[StyledLine]:
    style = SEVERITY_STYLES[finding.severity]
    inline_related = [related for related in finding.related if related.path is None and related.location.excerpt]
    digits = max(2, *(len(str(line)) for line in (finding.line, *(related.line for related in inline_related))))
    yield [(f"{finding.severity}[{finding.rule}]", style), (f" {finding.message}", "bold")]
    yield [(f"{'':{digits}}--> ", _GUTTER), (format_location(finding.path, finding.location), "")]
    if finding.severity is not Severity.INFO:
        yield from _render_excerpt(finding.location, digits, width, ("^", style), "")
        for related in inline_related:
            yield from _render_excerpt(related.location, digits, width, ("-", _GUTTER), related.message)
        for related in finding.related:
            if related not in inline_related:
                yield [(f"{'':{digits}}--> ", _GUTTER), (format_related(finding, related), "")]
    if finding.help:
        yield [("help: ", "bold green"), (finding.help, "")]
    if finding.fixable:
        yield [("help: ", "bold green"), ("--fix corrects this", "")]
    yield []


def _measure_display_width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (east_asian_width(c) in "WF") for c in text)


def _render_excerpt(
    location: SourceRange, digits: int, width: int | None, marker: tuple[str, str], note: str
) -> Iterator[StyledLine]:
    if location.excerpt is None:
        return
    before, marked, after = map(escape_control_characters, location.excerpt)
    if width and len(before + marked + after) > (available_width := max(width - digits - 3, 20)):
        marked = marked[: available_width // 2]
        prefix_width = max(available_width - len(marked) - max(len(note) + 1, min(len(after), 10)), 4)
        before = before if len(before) <= prefix_width else "..." + before[3 - prefix_width :]
        after = after[: max(available_width - len(before + marked), 0)]
    symbol, style = marker
    yield [(f"{location.line:{digits}} | ", _GUTTER), (before + marked + after, "")]
    underline = " " * _measure_display_width(before) + symbol * max(_measure_display_width(marked), 1)
    yield [(f"{'':{digits}} | ", _GUTTER), (f"{underline} {note}".rstrip(), style)]
