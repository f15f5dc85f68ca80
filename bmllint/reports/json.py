"""The JSON report of `check`. Every key is public, and is written out so that renaming a field cannot change it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from bmllint.core.version import VERSION
from bmllint.diagnostics.finding import ReportedFinding, Severity, SourceRange
from bmllint.reports.common import to_json, to_json_number
from bmllint.reports.coverage import format_coverage, list_checked, list_notes, list_unchecked
from bmllint.reports.engine_status import compute_engine_statuses
from bmllint.reports.suppressions import count_suppressed
from bmllint.results.check_result import FileResult, RunResult
from bmllint.results.coverage import Coverage
from bmllint.results.suppression import ObsoleteEntry, SuppressedFinding

if TYPE_CHECKING:
    from bmllint.config.ranges import LimitPair
    from bmllint.results.gate_result import GateResult
    from bmllint.results.provenance import CheckConditions, ProvenanceRecord, SignalRanges, VectorsResult


def render(result: RunResult) -> str:
    summary = {
        "files": result.model_count,
        "skipped": result.skipped,
        "engines": result.engine_count,
        "vectors": result.vector_count,
        "errors": result.count_findings(Severity.ERROR),
        "warnings": result.count_findings(Severity.WARNING),
        "infos": result.count_findings(Severity.INFO),
        "unchecked": list_unchecked(result.coverage),
        "fail_on": result.fail_on,
        "exit_code": result.exit_code,
        "coverage": list(map(_serialize_coverage, result.coverage)),
        "excluded_files": [{"path": file.path, "excluded_by": file.origin} for file in result.excluded_files],
        "skipped_files": result.skipped_files,
        "suppressed": count_suppressed(result),
        "obsolete_baseline_entries": list(map(_serialize_obsolete_entry, result.obsolete_entries)),
    }
    files = [_serialize_file(file, result.fail_on) for file in result.files]
    return to_json({"version": VERSION, "files": files, "summary": summary})


def _serialize_file(file: FileResult, fail_on: Severity) -> dict[str, Any]:
    return {
        "path": file.path,
        "is_model": file.is_model,
        "result": file.get_status(fail_on),
        "findings": list(map(_serialize_finding, file.findings)),
        "elsewhere": list(map(_serialize_finding, file.elsewhere)),
        "suppressed": list(map(_serialize_suppressed, file.suppressed)),
        "omitted": {omitted.rule: omitted.finding_count for omitted in file.omitted},
        "checked": list_checked(file),
        "unchecked": list_unchecked(file.coverage),
        "notes": list_notes(file),
        "engines": file.engine_count,
        "vectors": file.vector_count,
        "fixed": file.fixed,
        "comparisons": list(map(_serialize_comparison, file.comparisons)),
        "gates": list(map(_serialize_property, file.gates)),
        "coverage": list(map(_serialize_coverage, file.coverage)),
        **(_serialize_provenance(file, file.record, fail_on) if file.record else {}),
    }


def _serialize_coverage(record: Coverage) -> dict[str, Any]:
    call = record.call
    return {
        "check": record.check,
        "status": record.status,
        "reason": record.reason,
        "engine": record.engine,
        "subject": record.subject,
        "parameters": dict(record.parameters),
        "files": record.files,
        "call": {"instance": call.instance, "method": call.method, "path": call.path}
        | _serialize_location(call.location)
        if call
        else None,
        "text": format_coverage(record),
    }


def _serialize_finding(finding: ReportedFinding) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "name": finding.name,
        "severity": finding.severity,
        "message": finding.message,
        "path": finding.path,
        **_serialize_location(finding.location),
        "end_line": finding.location.end_line,
        "end_column": finding.location.end_column,
        "related": [
            _serialize_location(related.location)
            | {"message": related.message}
            | ({"path": related.path} if related.path else {})
            for related in finding.related
        ],
        "help": finding.help,
        "fixable": finding.fixable,
    } | ({"data": dict(finding.data)} if finding.data else {})


def _serialize_suppressed(suppressed: SuppressedFinding) -> dict[str, Any]:
    details = {"suppressed_by": suppressed.kind, "origin": suppressed.origin, "reason": suppressed.reason}
    return _serialize_finding(suppressed.finding) | details


def _serialize_obsolete_entry(obsolete: ObsoleteEntry) -> dict[str, Any]:
    entry = obsolete.entry
    return {"baseline": obsolete.baseline, "path": obsolete.path, "rule": entry.rule, "message": entry.message}


def _serialize_location(location: SourceRange) -> dict[str, Any]:
    return {"line": location.line, "column": location.column} | ({"part": location.part} if location.part else {})


def _serialize_numbers(values: Iterable[float]) -> list[float | None]:
    return list(map(to_json_number, values))


def _serialize_ranges(spans: SignalRanges | None) -> list[list[float | None]] | None:
    return list(map(_serialize_numbers, spans)) if spans else None


def _serialize_limits(spans: SignalRanges | dict[str, LimitPair] | None) -> object:
    if isinstance(spans, dict):
        return {name: _serialize_numbers(span) for name, span in spans.items()}
    return _serialize_ranges(spans)


def _serialize_comparison(vectors: VectorsResult) -> dict[str, Any]:
    statistics = vectors.tightness
    is_numeric = statistics.compared_as == "numbers"
    return {
        "engine": vectors.engine.id,
        "path": vectors.path,
        "rows": statistics.row_count,
        "wrong_rows": statistics.mismatch_count,
        "wrong_rows_is_lower_bound": bool(statistics.undecided_count),
        "undecided_rows": statistics.undecided_count,
        "compared_as": statistics.compared_as,
        "largest_difference": to_json_number(statistics.difference) if is_numeric else None,
        "tolerance": to_json_number(statistics.tolerance) if is_numeric else None,
        "input_columns": vectors.input_columns,
        "output_columns": vectors.output_columns,
        "rounding_only_rows": vectors.rounding_only_count,
        "snapshot": vectors.is_snapshot,
    }


def _serialize_property(result: GateResult) -> dict[str, Any]:
    from bmllint.reports.counterexamples import iter_counterexamples

    bounds = result.bounds
    return {
        "engine": result.engine,
        "name": result.name,
        "origin": result.origin,
        "result": result.status,
        "input_range": _serialize_ranges(result.input_box),
        "output_range": _serialize_ranges(result.limits),
        "labels": result.labels,
        "proved": _serialize_ranges([(output.low, output.high) for output in bounds.outputs]),
        "reached": _serialize_ranges([(output.reached_low, output.reached_high) for output in bounds.outputs]),
        "possible_labels": bounds.possible_labels,
        "label_words": dict(zip(result.classes.words, result.classes.numbers)) or None,
        "counterexamples": [
            {
                "input": _serialize_numbers(counterexample.input),
                "output": counterexample.output,
                "value": to_json_number(counterexample.value),
                "limit": counterexample.limit,
            }
            for counterexample in iter_counterexamples(result)
        ],
    }


def _serialize_conditions(conditions: CheckConditions) -> dict[str, Any]:
    return {
        "input_range": _serialize_ranges(conditions.input_range),
        "input_range_attribute": conditions.input_range_attribute,
        "output_range": _serialize_ranges(conditions.output_range),
        "labels": conditions.labels,
        "atol": conditions.atol,
        "rtol": conditions.rtol,
        "effort": conditions.effort,
    }


def _serialize_provenance(file: FileResult, record: ProvenanceRecord, fail_on: Severity) -> dict[str, Any]:
    return {
        "sha256": record.sha256,
        "conditions": {
            **_serialize_conditions(record.conditions),
            "input_names": record.names.inputs,
            "output_names": record.names.outputs,
            "runtime_version": record.runtime_version,
            "require": record.required,
            "severity": record.severities,
            "configuration_files": record.configuration_files,
            "requirements": [
                {
                    "name": requirement.name,
                    "input_range": _serialize_limits(requirement.input_range),
                    "output_range": _serialize_limits(requirement.output_range),
                    "labels": requirement.labels,
                }
                for requirement in record.requirements
            ],
        },
        "evidence": [
            {"kind": evidence.kind, "path": evidence.path, "sha256": evidence.sha256} for evidence in record.evidence
        ],
        "missing_evidence": record.missing,
        "engine_results": [
            {
                "id": engine.address.id if engine.address else None,
                "reference": engine.address.reference if engine.address else None,
                "result": status,
                "evaluated": engine.evaluated,
                "rules": engine.rules,
                "evidence": engine.evidence,
                "conditions": _serialize_conditions(engine.conditions)
                if engine.conditions != record.conditions
                else None,
            }
            for engine, status in zip(record.engines, compute_engine_statuses(file, record, fail_on))
        ],
    }
