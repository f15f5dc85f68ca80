"""Workflow commands for GitHub Actions."""

from bmllint.core.formatting import escape_control_characters
from bmllint.diagnostics.finding import ReportedFinding, Severity
from bmllint.reports.ci_log import render_job_log
from bmllint.reports.locations import format_detail_lines, format_location
from bmllint.reports.repository_paths import rebase_related_paths, to_repository_path
from bmllint.results.check_result import RunResult

_COMMANDS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "notice"}
_MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = _MESSAGE_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


def render(result: RunResult) -> str:
    return render_job_log(result, _format_command)


def _format_command(finding: ReportedFinding) -> str:
    path, location = to_repository_path(finding.path), finding.location
    properties: dict[str, object] = {"file": escape_control_characters(path)}
    if not location.part:
        properties |= {"line": location.line, "endLine": location.end_line}
        if location.line == location.end_line:  # GitHub refuses columns on a span of several lines
            properties |= {"col": location.column, "endColumn": location.end_column}
    properties["title"] = f"{finding.rule} {finding.name}"
    property_text = ",".join(f"{key}={str(value).translate(_PROPERTY_ESCAPES)}" for key, value in properties.items())
    # The job log shows only the message, so the message repeats the location.
    message = "\n".join(
        [
            f"{format_location(path, location)}: {finding.rule} {finding.message}",
            *format_detail_lines(rebase_related_paths(finding)),
        ]
    )
    return f"::{_COMMANDS[finding.severity]} {property_text}::{message.translate(_MESSAGE_ESCAPES)}\n"
