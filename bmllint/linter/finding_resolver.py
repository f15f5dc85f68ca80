"""Resolves pending findings to reported findings with lines and columns."""

from collections import Counter
from itertools import islice
from typing import Any

from bmllint.core.formatting import escape_control_characters, format_count, truncate_text
from bmllint.diagnostics.finding import (
    AnyLocation,
    FileLine,
    GraphLocation,
    Location,
    RelatedLocation,
    ReportedFinding,
    Severity,
    SourceRange,
    Span,
    TextLocation,
)
from bmllint.diagnostics.line_index import resolve_spans
from bmllint.linter.checker import Checker, PendingFinding
from bmllint.linter.coverage import apply_rule_selection
from bmllint.linter.instance_findings import merge_across_instances
from bmllint.results.check_result import FileResult, OmittedFindings
from bmllint.xml.document import Document
from bmllint.xml.tree import get_tag

MAX_FINDINGS_PER_RULE = 10
_MAX_GATE_FINDINGS = 200  # higher, since each finding is about a limit that the user configured
_MAX_RELATED = 4
_MAX_SEPARATE_DUPLICATES = 3


def resolve_findings(checker: Checker) -> tuple[list[ReportedFinding], list[OmittedFindings]]:
    displayed: list[PendingFinding] = []
    counts: Counter[tuple[str, Severity]] = Counter()
    for entry in _merge_duplicates(
        _merge_across_engines(merge_across_instances([entry for entry in checker.pending_findings if entry.severity]))
    ):
        key = (entry.rule.code, entry.severity or Severity.INFO)
        counts[key] += 1
        if counts[key] <= _get_finding_limit(entry.rule.code):
            displayed.append(entry)
    findings = sorted(resolve_each(displayed, checker), key=ReportedFinding.get_sort_key)
    surplus = {(code, severity): count - _get_finding_limit(code) for (code, severity), count in counts.items()}
    return findings, [OmittedFindings(*key, count) for key, count in surplus.items() if count > 0]


def resolve_each(entries: list[PendingFinding], checker: Checker) -> list[ReportedFinding]:
    """Return one finding for each of `entries`, in order, without merging or a limit."""
    locations: list[object] = [entry.finding.place for entry in entries]
    locations += [location for entry in entries for location, _ in entry.finding.related[:_MAX_RELATED]]
    source_ranges = _resolve_locations(locations, checker.document)
    return [_build_reported_finding(entry, checker.context.name, source_ranges) for entry in entries]


def _get_finding_limit(code: str) -> int:
    return _MAX_GATE_FINDINGS if code.startswith("RNG") else MAX_FINDINGS_PER_RULE


def _merge_across_engines(pending_findings: list[PendingFinding]) -> list[PendingFinding]:
    """Merge the findings that several engines report for the same error in the shared Configuration."""
    groups: dict[object, list[PendingFinding]] = {}
    for index, entry in enumerate(pending_findings):
        message, location, related, *_ = entry.finding
        shared = next(
            (p for p in (location, *(p for p, _ in related)) if entry.engine and _is_shared_by_engines(p)), None
        )
        groups.setdefault((entry.rule.code, message, shared) if shared else index, []).append(entry)
    merged = []
    for first, *others in groups.values():
        if others:
            locations = [
                (other_location, e.engine)
                for e in others
                if (other_location := e.finding.place) and other_location != first.finding.place
            ]
            finding = first.finding._replace(related=[*first.finding.related, *locations])
            first = first._replace(finding=finding, engine=f"{first.engine} and {format_count(len(others), 'other')}")
        merged.append(first)
    return merged


def _merge_duplicates(pending_findings: list[PendingFinding]) -> list[PendingFinding]:
    """Merge findings with the same rule, message and engine, such as one error in every row."""
    groups: dict[object, list[PendingFinding]] = {}
    for entry in pending_findings:
        groups.setdefault((entry.rule.code, entry.finding.message, entry.engine), []).append(entry)
    merged = []
    for first, *others in groups.values():
        if len(others) < _MAX_SEPARATE_DUPLICATES:
            merged += [first, *others]
        else:
            locations = [
                (other_location, "also here") for entry in others[:2] if (other_location := entry.finding.place)
            ]
            message = f"{first.finding.message} (and in {len(others):,} more places)"
            merged.append(first._replace(finding=first.finding._replace(message=message, related=locations)))
    return merged


def _is_shared_by_engines(location: object) -> bool:
    if not isinstance(location, Location):
        return False
    return location.element.tag != "Parameters" and next(location.element.iterancestors("Parameters"), None) is None


def _resolve_locations(locations: list[object], document: Document) -> dict[object, SourceRange]:
    in_document = [location for location in locations if isinstance(location, Location | Span)]
    source_ranges: dict[object, SourceRange] = dict(document.resolve_locations(in_document).items())
    source_ranges |= {node: SourceRange(part=node.part) for node in locations if isinstance(node, GraphLocation)}
    external = [location for location in locations if isinstance(location, TextLocation)]
    for text in {location.text for location in external}:
        ranges_by_span = resolve_spans(text, (location.span for location in external if location.text == text))
        source_ranges |= {location: ranges_by_span[location.span] for location in external if location.text == text}
    return source_ranges | {
        row: SourceRange(row.line, 1, row.line, 1) for row in locations if isinstance(row, FileLine)
    }


def _build_reported_finding(
    entry: PendingFinding, checked_path: str, source_ranges: dict[object, SourceRange]
) -> ReportedFinding:
    def get_path(location: object) -> str:
        return location.path if isinstance(location, TextLocation | FileLine) else checked_path

    finding = entry.finding
    path = get_path(finding.place)
    related = [
        RelatedLocation(
            escape_control_characters(note),
            source_ranges.get(location, SourceRange()),
            None if get_path(location) == path else get_path(location),
        )
        for location, note in finding.related[:_MAX_RELATED]
    ]
    message = f"{entry.engine}: {finding.message}" if entry.engine else finding.message
    return ReportedFinding(
        entry.rule.code,
        entry.rule.name,
        entry.severity or entry.rule.severity,
        escape_control_characters(truncate_text(message, 2000)),
        path,
        source_ranges.get(finding.place, SourceRange()),
        related,
        escape_control_characters(truncate_text(finding.help, 600)) if finding.help else None,
        bool(finding.fix),
        source_ranges.get(finding.place, SourceRange()).part or _build_anchor(finding.place),
        finding.data,
    )


def _build_anchor(location: AnyLocation | None) -> str:
    if isinstance(location, TextLocation):
        return location.anchor
    if not isinstance(location, Location):
        return ""
    ancestors = [location.element, *islice(location.element.iterancestors(), 8)]
    steps = [get_tag(element) + element.get("str_engine", "") for element in reversed(ancestors)]
    return truncate_text(f"{'/'.join(steps)}@{location.attribute or ''}", 400)


def build_file_result(checker: Checker, **fields: Any) -> FileResult:
    findings, omitted = resolve_findings(checker) if checker.pending_findings else ((), ())
    return FileResult(
        checker.context.name,
        findings,
        omitted,
        engine_count=len(checker.engines),
        vector_count=checker.vector_count,
        incomplete=checker.incomplete,
        coverage=apply_rule_selection(checker.coverage, checker.rules),
        **fields,
    )
