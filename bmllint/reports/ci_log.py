"""Reports that a CI agent parses from the job log: one command per finding, then the summary."""

from collections.abc import Callable

from bmllint.core.terminal import render_plain_text
from bmllint.diagnostics.finding import ReportedFinding
from bmllint.reports.common import annotate_omitted_counts
from bmllint.reports.summary import render_summary
from bmllint.results.check_result import RunResult


def render_job_log(result: RunResult, format_command: Callable[[ReportedFinding], str]) -> str:
    findings = (finding for file in result.files for finding in annotate_omitted_counts(file))
    return "".join(map(format_command, filter(result.is_printed, findings))) + render_plain_text(render_summary(result))
