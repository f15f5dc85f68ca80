"""Builds the provenance record of a check: its evidence, settings and per-engine results."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from bmllint.config.ranges import LimitPair, SignalRange
from bmllint.config.settings import Settings
from bmllint.core.errors import UsageError
from bmllint.core.read_log import ReadLog
from bmllint.diagnostics.finding import Severity
from bmllint.linter.checker import Checker, PendingFinding
from bmllint.linter.context import Context
from bmllint.linter.passes.registry import GATE, ONNX, PLC, RUNTIME, VECTORS
from bmllint.model.declaration import EngineAddress
from bmllint.model.engine import Engine
from bmllint.model.input_box import resolve_input_box
from bmllint.results.check_result import DetailLevel
from bmllint.results.provenance import (
    CheckConditions,
    EngineRecord,
    ProvenanceRecord,
    RequirementRecord,
    SignalRanges,
    VectorsResult,
)
from bmllint.xml.document import DocumentFormat


def build_result_details(checker: Checker, detail: DetailLevel, read_log: ReadLog | None) -> dict[str, Any]:
    """Return the optional fields of FileResult that the level `detail` requires."""
    context = checker.context
    # The vector count is 0 if VEC001 is disabled; the comparisons are then not reported.
    comparisons = [
        VectorsResult(
            EngineAddress(comparison.engine.id, comparison.engine.reference),
            comparison.path,
            comparison.result.summarize(),
            comparison.input_columns,
            comparison.output_columns,
            comparison.result.rounding_only_count,
            comparison.is_snapshot,
        )
        for comparison in context.comparisons
        if checker.vector_count
    ]
    fields: dict[str, Any] = {"comparisons": comparisons, "gates": context.gates}
    if detail >= DetailLevel.RECORD:
        fields["record"] = _build_record(checker, read_log or ReadLog())
    if detail >= DetailLevel.PLOTS:
        from bmllint.linter.plot_data import build_plot_data

        fields["plot_data"] = build_plot_data(checker)
    return fields


def _build_record(checker: Checker, read_log: ReadLog) -> ProvenanceRecord:
    from hashlib import sha256

    from bmllint.linter.evidence_files import list_evidence_files

    context, settings, data = checker.context, checker.context.settings, checker.document.data
    first = next(iter(context.engines), None)
    used = {evidence.kind for evidence in checker.evidence if evidence.engines}
    if settings.runtime_version:
        used.add(RUNTIME.name)
    if checker.model and checker.document.format is DocumentFormat.ONNX:  # an ONNX model is its own ONNX source
        used.add(ONNX.name)
    by_engine: defaultdict[str, list[PendingFinding]] = defaultdict(list)
    for entry in checker.pending_findings:
        if entry.severity in (Severity.ERROR, Severity.WARNING):
            for label in entry.affected_engines or [entry.engine]:
                by_engine[label].append(entry)
    conditions = _build_conditions(settings, first, context)
    return ProvenanceRecord(
        sha256(data).hexdigest(),
        len(data),
        first.names if first else settings.names,
        conditions,
        settings.runtime_version.text if settings.runtime_version else None,
        settings.require,
        {rule: severity for table in settings.severity for rule, severity in table},
        list_evidence_files(checker, read_log),
        [kind.name for kind in (VECTORS, ONNX, GATE, PLC, RUNTIME) if kind.name not in used],
        list(_iter_engine_records(checker, conditions, by_engine)),
        _collect_severities(by_engine[""]),
        [
            RequirementRecord(name, _convert_range(input_range), _convert_range(output_range), labels)
            for name, input_range, output_range, labels in settings.requirements
        ],
    )


def _convert_range(configured: SignalRange | None) -> SignalRanges | dict[str, LimitPair] | None:
    if configured and configured.names:
        return dict(zip(configured.names, configured.pairs))
    return (configured.pairs or None) if configured else None


def _order_by_signal(configured: SignalRange | None, noun: str, names: Sequence[str]) -> SignalRanges | None:
    """Return the configured pairs without an engine, or None if a table has a key that is not in `names`."""
    if configured and configured.names:
        with suppress(UsageError):
            return configured.expand_pairs(len(names), noun, names)
        return None
    return configured.pairs if configured else None


def _build_conditions(settings: Settings, engine: Engine | None, context: Context) -> CheckConditions:
    """Ranges are expanded to one pair per signal if they fit `engine`, and otherwise kept as configured."""
    inputs, outputs = settings.input_range, settings.output_range
    input_range = _order_by_signal(inputs, "input", settings.names.inputs)
    output_range = _order_by_signal(outputs, "output", settings.names.outputs)
    if engine and inputs:
        with suppress(UsageError):
            input_range = tuple(map(tuple, np.transpose(resolve_input_box(inputs, context.model, engine)).tolist()))
    if engine and outputs:
        with suppress(UsageError):
            output_range = outputs.expand_pairs(engine.output_count, "output", engine.names.outputs)
    attribute = inputs.attribute if inputs else None
    return CheckConditions(
        input_range, attribute, output_range, settings.labels, settings.atol, settings.rtol, settings.effort
    )


def _iter_engine_records(
    checker: Checker, shared: CheckConditions, findings: dict[str, list[PendingFinding]]
) -> Iterator[EngineRecord]:
    from bmllint.model.metadata import list_engine_entries

    context = checker.context
    kinds: defaultdict[int, dict[str, None]] = defaultdict(dict)
    for evidence in checker.evidence:
        for engine_id in evidence.engines:
            kinds[engine_id][evidence.kind] = None
    for member in list_engine_entries(checker.model, context.engines) if checker.model else ():
        engine, engine_findings = member.engine, findings[context.model.format_engine_label(member.declared)]
        settings = context.settings.apply_engine_overrides(member.address.reference if member.address else None)
        yield EngineRecord(
            member.address,
            str(member),
            engine is not None,
            list(dict.fromkeys(entry.rule.code for entry in engine_findings)),
            _collect_severities(engine_findings),
            list(kinds[member.address.id]) if member.address else [],
            shared if settings is context.settings else _build_conditions(settings, engine, context),
        )


def _collect_severities(findings: Iterable[PendingFinding]) -> frozenset[Severity]:
    return frozenset(entry.severity for entry in findings if entry.severity)
