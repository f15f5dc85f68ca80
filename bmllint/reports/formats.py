"""The report formats of `check`. Renderers are imported on demand, to keep start-up time low."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from bmllint.results.check_result import DetailLevel, RunResult

_ENDS_WITH_SUMMARY = rb"(?m)^(Passed|Failed|Incomplete): [\d,]+ errors?, [\d,]+ warnings?.*\s*\Z"


class ReportFormat(NamedTuple):
    render: Callable[[RunResult], str]
    signature: bytes  # regular expression that matches only reports written by bmllint
    detail: DetailLevel = DetailLevel.FINDINGS
    has_summary: bool = True  # if False, the command prints the summary on standard error


def _render_text(result: RunResult) -> str:
    from bmllint.reports.text import render

    return render(result)


def _render_json(result: RunResult) -> str:
    from bmllint.reports.json import render

    return render(result)


def _render_sarif(result: RunResult) -> str:
    from bmllint.reports.sarif import render

    return render(result)


def _render_junit(result: RunResult) -> str:
    from bmllint.reports.junit import render

    return render(result)


def _render_github(result: RunResult) -> str:
    from bmllint.reports.github import render

    return render(result)


def _render_gitlab(result: RunResult) -> str:
    from bmllint.reports.gitlab import render

    return render(result)


def _render_azure(result: RunResult) -> str:
    from bmllint.reports.azure import render

    return render(result)


def _render_msvc(result: RunResult) -> str:
    from bmllint.reports.msvc import render

    return render(result)


def _render_html(result: RunResult) -> str:
    from bmllint.reports.html.page import render

    return render(result)


FORMATS = {
    "text": ReportFormat(_render_text, _ENDS_WITH_SUMMARY),
    "json": ReportFormat(_render_json, rb'\A\{\s*"version": "[^"]*",\s*"files": \[', DetailLevel.RECORD),
    "sarif": ReportFormat(_render_sarif, rb'\A\{\s*"\$schema"[^{]*\{\s*"tool": \{\s*"driver": \{\s*"name": "bmllint"'),
    "junit": ReportFormat(_render_junit, rb'\A<\?xml[^>]*>\s*<testsuites name="bmllint"'),
    "github": ReportFormat(_render_github, _ENDS_WITH_SUMMARY),
    "gitlab": ReportFormat(
        _render_gitlab, rb'\A\[(\]\s*\Z|\s*\{\s*"description": "(\w+): .*\s*"check_name": "\2")', has_summary=False
    ),
    "azure": ReportFormat(_render_azure, _ENDS_WITH_SUMMARY),
    "msvc": ReportFormat(_render_msvc, _ENDS_WITH_SUMMARY),
    "html": ReportFormat(
        _render_html, rb"\A<!DOCTYPE html>\s*<html[^\n]{0,600}<title>Model check: ", DetailLevel.PLOTS
    ),
}


def render_report(format_name: str, result: RunResult) -> bytes:
    return FORMATS[format_name].render(result).encode(errors="backslashreplace")


def get_required_detail(format_names: Iterable[str]) -> DetailLevel:
    """Return the highest level of detail that any of `format_names` needs."""
    return max(FORMATS[name].detail for name in format_names)


def is_report(content: bytes) -> bool:
    """Return True if `content` is a report written by any version of bmllint, in any format."""
    return any(re.search(report_format.signature, content) for report_format in FORMATS.values())
