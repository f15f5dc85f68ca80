"""Helpers shared by several report formats."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from bmllint.core.formatting import CI_COMMAND, format_count
from bmllint.diagnostics.finding import ReportedFinding
from bmllint.reports.repository_paths import to_repository_path
from bmllint.results.check_result import FileResult, RunResult


def to_json(value: Any) -> str:
    """Serialize `value` as ASCII JSON, with CI logging commands escaped."""
    return CI_COMMAND.sub(r"\\u0023", json.dumps(value, indent=2, allow_nan=False)) + "\n"


def to_json_number(value: float) -> float | None:
    return value if math.isfinite(value) else None


def annotate_omitted_counts(file: FileResult) -> Iterator[ReportedFinding]:
    """Yield the findings of `file`. The last one of each rule also states how many were omitted."""
    omitted_counts = {omitted.rule: omitted.finding_count for omitted in file.omitted}
    last_by_rule = {finding.rule: finding for finding in file.findings}
    for finding in file.findings:
        if finding.rule in omitted_counts and last_by_rule[finding.rule] is finding:
            note = f"{format_count(omitted_counts[finding.rule], 'more finding')} of this rule not shown"
            finding = finding._replace(message=f"{finding.message} ({note})")
        yield finding


def iter_fingerprints(
    result: RunResult, further_findings: Iterable[ReportedFinding] = ()
) -> Iterator[tuple[ReportedFinding, str]]:
    """Yield (finding, fingerprint). The hash covers path, rule and anchor, so it survives line and value changes."""
    from hashlib import sha256

    occurrences: Counter[str] = Counter()
    for findings in (*map(annotate_omitted_counts, result.files), further_findings):
        for finding in findings:
            key = "\0".join([to_repository_path(finding.path), finding.rule, finding.anchor or finding.location.part])
            occurrences[key] += 1
            yield finding, sha256(f"{key}\0{occurrences[key]}".encode(errors="backslashreplace")).hexdigest()[:32]
