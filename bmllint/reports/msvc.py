"""One line for each finding, which the output window of Visual Studio and TwinCAT turns into a link."""

import os

from bmllint.core.formatting import escape_control_characters
from bmllint.diagnostics.finding import ReportedFinding
from bmllint.reports.ci_log import render_job_log
from bmllint.reports.locations import format_full_message
from bmllint.results.check_result import RunResult


def render(result: RunResult) -> str:
    return render_job_log(result, _format_line)


def _format_line(finding: ReportedFinding) -> str:
    # The output window does not know the working directory.
    path = os.path.abspath(finding.path) if os.path.exists(finding.path) else finding.path
    position = "" if finding.location.part else f"({finding.line},{finding.column})"
    return (
        f"{escape_control_characters(path)}{position}: {finding.severity} {finding.rule}: "
        f"{format_full_message(finding, '; ')}\n"
    )
