"""The summary at the top of the page: each file's result and its reason, the filters, and what was not checked."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from bmllint.core.formatting import format_count, truncate_text
from bmllint.diagnostics.finding import Severity
from bmllint.reports.coverage import list_unchecked
from bmllint.reports.html.coverage import render_calls, render_skipped_files
from bmllint.reports.html.labels import render_badge
from bmllint.reports.html.suppressions import render_suppression_notes
from bmllint.reports.markup import HtmlContent, Markup, render_list, render_tag
from bmllint.reports.summary import collect_unchecked_notes
from bmllint.results.check_result import FileResult, RunResult

_COUNT_COLUMNS = ("Vectors", "Errors", "Warnings")


def make_file_id(path: str) -> str:
    """Return an element ID that depends only on `path`, so that links stay valid across reports."""
    return "file-" + quote(os.fsencode(path.replace(os.sep, "/")))


def render_overview(files: Sequence[FileResult], result: RunResult) -> Iterator[HtmlContent]:
    if len(files) > 1:
        yield _render_filters(files, result)
        titles = ("Result", "File", "Model", *_COUNT_COLUMNS)
        head = render_tag(
            "tr", (render_tag("th", title, class_="count" if title in _COUNT_COLUMNS else None) for title in titles)
        )
        yield render_tag(
            "table",
            render_tag("thead", head),
            (_render_file_row(file, result.fail_on) for file in files),
            id="overview",
        )
    elif files and (reason := _render_reason(files[0], result.fail_on)):
        yield render_tag("p", reason, class_="reason")
    yield render_suppression_notes(result)
    if notes := collect_unchecked_notes(result) if len(files) > 1 else list_unchecked(result.coverage):
        yield render_tag("h3", "Not checked in this run")
        yield render_list((note.replace("not checked: ", "", 1) for note in notes), "unchecked")
    yield render_calls("Other PLC calls", result.coverage)
    yield render_skipped_files(result)


def _render_filters(files: Sequence[FileResult], result: RunResult) -> Markup:
    """The filters are hidden until the script runs, because some viewers disable scripts."""
    statuses = Counter(file.get_status(result.fail_on) for file in files)
    by_status = [
        render_tag("option", f"{status.title()} ({count:,})", value=status) for status, count in statuses.items()
    ]
    by_rule = [render_tag("option", f"{code} {result.rules[code].name}", value=code) for code in sorted(result.rules)]
    return render_tag(
        "div",
        render_tag(
            "input", type="search", id="search", placeholder="File, model, rule code or rule name", aria_label="Search"
        ),
        render_tag("select", render_tag("option", "Any result", value=""), by_status, id="status", aria_label="Result"),
        render_tag("select", render_tag("option", "Any rule", value=""), by_rule, id="rule", aria_label="Rule"),
        render_tag("button", "Clear filters", type="button", id="clear"),
        render_tag("output", id="shown"),
        id="filters",
        hidden="",
    )


def _render_file_row(file: FileResult, fail_on: Severity) -> Markup:
    description = ""
    if file.plot_data:
        metadata = file.plot_data.metadata
        shape = f"{metadata.inputs:,} in, {metadata.outputs:,} out" if metadata.inputs and metadata.outputs else None
        engines = format_count(len(metadata.engines), "engine") if len(metadata.engines) > 1 else None
        parts = (metadata.name, metadata.family_title or metadata.model_name, shape, engines)
        description = ", ".join(truncate_text(part) for part in parts if part)
    status, reason = file.get_status(fail_on), _render_reason(file, fail_on)
    counts = (file.vector_count, file.count_findings(Severity.ERROR), file.count_findings(Severity.WARNING))
    row = render_tag(
        "tr",
        render_tag("td", render_badge(status)),
        render_tag("td", render_tag("a", file.path, href=f"#{make_file_id(file.path)}")),
        render_tag("td", description, class_="about"),
        (render_tag("td", f"{count:,}", class_="count" if count else "count zero") for count in counts),
    )
    rules = {word for finding in (*file.findings, *file.elsewhere) for word in (finding.rule, finding.name)}
    reason_row = (
        render_tag("tr", render_tag("td"), render_tag("td", reason, colspan=2 + len(counts), class_="reason"))
        if reason
        else None
    )
    return render_tag("tbody", row, reason_row, data_status=status, data_rules=" ".join(sorted(rules)))


def _render_reason(file: FileResult, fail_on: Severity) -> HtmlContent:
    """Render the first finding that fails `file`, or else its first warning."""
    findings = file.get_failures(fail_on) or file.get_failures(Severity.WARNING)
    if not findings:
        return None
    first, *others = findings
    codes = ", ".join(dict.fromkeys(finding.rule for finding in others))
    suffix = f" (and {len(others):,} more: {codes})" if others else ""
    return [render_tag("b", first.rule), " ", truncate_text(first.message, 240), suffix]
