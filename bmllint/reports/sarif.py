"""SARIF 2.1.0, within the limits of GitHub code scanning."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from bmllint.core.formatting import escape_control_characters
from bmllint.core.version import VERSION
from bmllint.diagnostics.finding import ReportedFinding, Severity, SourceRange
from bmllint.reports.common import iter_fingerprints, to_json
from bmllint.reports.locations import format_primary_message
from bmllint.reports.repository_paths import to_repository_path
from bmllint.reports.summary import collect_notes
from bmllint.reports.suppressions import format_origin
from bmllint.results.check_result import RuleDocumentation, RunResult
from bmllint.results.suppression import SuppressedFinding, SuppressionKind

_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "note"}


def render(result: RunResult) -> str:
    indices = {code: index for index, code in enumerate(result.rules)}
    suppressed = result.list_suppressed()
    results = [
        _serialize_result(finding, indices[finding.rule], fingerprint)
        for finding, fingerprint in iter_fingerprints(result, (each.finding for each in suppressed))
    ]
    for serialized, each in zip(results[len(results) - len(suppressed) :], suppressed):
        serialized["suppressions"] = [_serialize_suppression(each)]
    run = {
        "tool": {
            "driver": {
                "name": "bmllint",
                "version": VERSION,
                "rules": list(map(_serialize_rule, result.rules.values())),
            }
        },
        "invocations": [_serialize_invocation(result)],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return to_json({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})


def _serialize_invocation(result: RunResult) -> dict[str, Any]:
    notes = collect_notes(result)
    return {
        "executionSuccessful": result.exit_code != 2,
        "exitCode": result.exit_code,
        "toolExecutionNotifications": [
            {"level": "note", "message": _serialize_message(escape_control_characters(note))} for note in notes
        ],
    }


def _serialize_suppression(suppressed: SuppressedFinding) -> dict[str, str]:
    return {
        "kind": "inSource" if suppressed.kind is SuppressionKind.COMMENT else "external",
        "status": "accepted",
        "justification": suppressed.reason or f"suppressed by {format_origin(suppressed)}",
    }


def _serialize_rule(rule: RuleDocumentation) -> dict[str, Any]:
    sections = [f"{title}: {body}" for title, body in rule.sections.items()]
    return {
        "id": rule.code,
        "name": rule.name,
        "shortDescription": {"text": rule.summary[:1024]},
        "fullDescription": {"text": f"{rule.summary} {rule.sections.get('Why', '')}".strip()[:1024]},
        "help": {"text": "\n\n".join([rule.summary, *sections])},
        "defaultConfiguration": {"level": _LEVELS[rule.severity]},
    }


def _serialize_message(text: str) -> dict[str, str]:
    # In SARIF, [text](target) is a link and {0} is a placeholder.
    return {"text": text.replace("](", "\\](").replace("{", "{{").replace("}", "}}")}


def _serialize_location(path: str, location: SourceRange) -> dict[str, Any]:
    path = to_repository_path(path)
    uri = Path(path).as_uri() if os.path.isabs(path) else quote(os.fsencode(path))  # absolute on another Windows drive
    file = {"artifactLocation": {"uri": uri}}
    if location.part:
        return {"physicalLocation": file, "logicalLocations": [{"name": location.part}]}
    region = {
        "startLine": location.line,
        "startColumn": location.column,
        "endLine": location.end_line,
        "endColumn": location.end_column,
    }
    return {"physicalLocation": file | {"region": region}}


def _serialize_result(finding: ReportedFinding, rule_index: int, fingerprint: str) -> dict[str, Any]:
    return {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": _LEVELS[finding.severity],
        "message": _serialize_message(
            format_primary_message(finding) + (f"\nhelp: {finding.help}" if finding.help else "")
        ),
        "locations": [_serialize_location(finding.path, finding.location)],
        "relatedLocations": [
            {"id": number, "message": _serialize_message(related.message)}
            | _serialize_location(related.path or finding.path, related.location)
            for number, related in enumerate(finding.related, 1)
        ],
        # GitHub reads only the second.
        "partialFingerprints": {"bmllint/v1": fingerprint, "primaryLocationLineHash": fingerprint},
    }
