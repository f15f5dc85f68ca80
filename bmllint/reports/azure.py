"""Logging commands for Azure Pipelines."""

from bmllint.core.formatting import escape_control_characters
from bmllint.diagnostics.finding import ReportedFinding, Severity
from bmllint.reports.ci_log import render_job_log
from bmllint.reports.locations import format_full_message, format_location
from bmllint.reports.repository_paths import to_repository_path
from bmllint.results.check_result import RunResult

_MESSAGE_ESCAPES = str.maketrans({"%": "%AZP25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = _MESSAGE_ESCAPES | str.maketrans({"]": "%5D", ";": "%3B"})


def render(result: RunResult) -> str:
    return render_job_log(result, _format_command)


def _format_command(finding: ReportedFinding) -> str:
    if finding.severity is Severity.INFO:  # Azure has no such level
        return f"info: {format_location(finding.path, finding.location)}: [{finding.rule}] {finding.message}\n"
    properties = {
        "type": finding.severity,
        "sourcepath": escape_control_characters(to_repository_path(finding.path)),
        **({} if finding.location.part else {"linenumber": finding.line, "columnnumber": finding.column}),
        "code": finding.rule,
    }
    property_text = "".join(f"{key}={str(value).translate(_PROPERTY_ESCAPES)};" for key, value in properties.items())
    return f"##vso[task.logissue {property_text}]{format_full_message(finding).translate(_MESSAGE_ESCAPES)}\n"
