"""GitLab's Code Quality report."""

from bmllint.diagnostics.finding import Severity
from bmllint.reports.common import iter_fingerprints, to_json
from bmllint.reports.locations import format_full_message
from bmllint.reports.repository_paths import rebase_related_paths, to_repository_path
from bmllint.results.check_result import RunResult

_SEVERITIES = {Severity.ERROR: "critical", Severity.WARNING: "minor", Severity.INFO: "info"}


def render(result: RunResult) -> str:
    return to_json(
        [
            {
                "description": f"{finding.rule}: {format_full_message(rebase_related_paths(finding), '; ')}",
                "check_name": finding.rule,
                "fingerprint": fingerprint,
                "severity": _SEVERITIES[finding.severity],
                "location": {"path": to_repository_path(finding.path), "lines": {"begin": finding.line}},
            }
            for finding, fingerprint in iter_fingerprints(result)
        ]
    )
