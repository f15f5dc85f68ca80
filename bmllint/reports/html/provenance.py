"""The provenance sections of a file: results, conditions and evidence."""

from collections.abc import Iterator, Sequence

from bmllint.comparison.results import DEFAULT_TOLERANCE
from bmllint.config.ranges import LimitPair
from bmllint.core.class_labels import format_label_value
from bmllint.core.formatting import format_exact, format_list, quote_text
from bmllint.core.signal_names import SignalNames
from bmllint.diagnostics.finding import Severity
from bmllint.model.declaration import EngineAddress
from bmllint.reports.counterexamples import Counterexample, iter_counterexamples
from bmllint.reports.engine_status import compute_engine_statuses
from bmllint.reports.html.labels import format_output_bounds, format_property_title, format_range, render_badge
from bmllint.reports.html.recordings import render_recordings
from bmllint.reports.html.tables import MAX_ROWS, render_table_section
from bmllint.reports.markup import HtmlContent, render_labelled_rows, render_note, render_tag
from bmllint.reports.summary import SNAPSHOT_NOTE, format_rounding_only_count
from bmllint.results.check_result import CheckStatus, FileResult
from bmllint.results.gate_result import GateResult, GateStatus
from bmllint.results.provenance import (
    CheckConditions,
    EvidenceFile,
    ProvenanceRecord,
    RequirementRecord,
    SignalRanges,
    VectorsResult,
)

_MAX_SIGNALS = 100
_EVIDENCE_LABELS = {
    "onnx": "ONNX source",
    "plc": "PLC source",
    "model": "related model",
    "related-configuration": "configuration of a related model",
}
_REACHED_AND_PROVED = (
    "Reached: an input with this output was found. Proved: no input gives an output outside this range."
)


def render_provenance(file: FileResult, record: ProvenanceRecord, fail_on: Severity) -> Iterator[HtmlContent]:
    merged = len(record.engines) > 1
    if merged:
        yield _render_engines(file, record, fail_on)
    results = sorted(file.gates, key=lambda result: result.status is GateStatus.PROVED)
    rows = [_render_property(result, record.names, merged) for result in results[:MAX_ROWS]]
    verified = {result.name for result in results}
    unverified = [requirement for requirement in record.requirements if requirement.name not in verified]
    rows = [*(_render_requirement(requirement, record.names) for requirement in unverified), *rows][:MAX_ROWS]
    headings = ("Result", "What", "Input range", "Outputs")
    yield render_table_section("Limits and requirements", headings, rows, len(results) + len(unverified))
    yield render_note(_REACHED_AND_PROVED) if any(result.limits for result in results) else None
    violations = [(result, counterexample) for result in results for counterexample in iter_counterexamples(result)]
    rows = [_render_counterexample(*violation, merged) for violation in violations[:MAX_ROWS]]
    yield render_table_section("Counterexamples", ("What", "Violation", "Input"), rows, len(violations))
    comparisons = sorted(file.comparisons, key=lambda vectors: not vectors.tightness.mismatch_count)
    rows = [_render_comparison(vectors, merged) for vectors in comparisons[:MAX_ROWS]]
    yield render_table_section("Vectors", ("File", "Columns", "Rows", "Difference"), rows, len(comparisons))
    yield render_recordings(file.coverage)
    yield render_tag("h3", "Conditions")
    yield render_labelled_rows(_render_conditions(record))
    rows = [_render_evidence(evidence, record) for evidence in record.evidence[:MAX_ROWS]]
    yield render_table_section("Files used", ("Kind", "File", "SHA-256"), rows, len(record.evidence))


def _render_lines(texts: Sequence[HtmlContent]) -> HtmlContent:
    rest = [f"and {len(texts) - _MAX_SIGNALS:,} more; see the JSON report"] if len(texts) > _MAX_SIGNALS else []
    return [render_tag("div", text) for text in (*texts[:_MAX_SIGNALS], *rest)]


def _render_ranges(spans: SignalRanges, direction: str, names: SignalNames) -> HtmlContent:
    signal_names, get_name = (
        (names.inputs, names.format_input) if direction == "input" else (names.outputs, names.format_output)
    )
    if len(set(spans)) == 1 and not (len(spans) == 1 and signal_names):
        return f"every {direction}: {format_range(spans[0])}"
    return _render_lines([f"{get_name(index)}: {format_range(span)}" for index, span in enumerate(spans)])


def _render_engines(file: FileResult, record: ProvenanceRecord, fail_on: Severity) -> HtmlContent:
    ranks = list(CheckStatus)
    ranked = sorted(
        zip(compute_engine_statuses(file, record, fail_on), record.engines), key=lambda pair: ranks.index(pair[0])
    )
    rows = [
        (
            render_badge(status),
            engine.label,
            ", ".join(engine.rules) or ("a finding about the whole file" if status is CheckStatus.FAILED else "none"),
            format_list(engine.evidence) or "nothing" if engine.evaluated else "not evaluated",
        )
        for status, engine in ranked[:MAX_ROWS]
    ]
    return render_table_section("Engines", ("Result", "Engine", "Findings", "Checked against"), rows, len(ranked))


def _render_property(result: GateResult, names: SignalNames, merged: bool) -> Sequence[HtmlContent]:
    outcomes: list[HtmlContent] = [
        [
            render_tag("b", names.format_output(output)),
            _render_lines([f"allowed: {format_range(limits)}", *format_output_bounds(bounds)]),
        ]
        for output, (limits, bounds) in enumerate(zip(result.limits or (), result.bounds.outputs))
    ]
    if result.labels:
        reached = [label for label, _ in result.bounds.reached_labels]
        sets = (("allowed", result.labels), ("reached", reached), ("not excluded", result.bounds.possible_labels or ()))
        allowed, *others = (
            f"labels {title}: {result.classes.format_labels(labels, 'and', 30)}" for title, labels in sets if labels
        )
        outcomes += [render_tag("b", allowed), *others]
    return (
        render_badge(result.status),
        _render_gate_title(result, merged),
        _render_ranges(result.input_box, "input", names),
        _render_lines(outcomes),
    )


def _render_requirement(requirement: RequirementRecord, names: SignalNames) -> Sequence[HtmlContent]:
    """Render a requirement that was not verified, as it is configured."""

    def render_limits(spans: SignalRanges | dict[str, LimitPair] | None, direction: str) -> HtmlContent:
        if isinstance(spans, dict):
            return _render_lines([f"{name}: {format_range(span)}" for name, span in spans.items()])
        if not spans:
            return None
        signal_count = len(names.inputs if direction == "input" else names.outputs)
        return _render_ranges(spans, direction, names if signal_count == len(spans) else SignalNames())

    labels = (
        f"labels allowed: {format_list(map(format_label_value, requirement.labels), 30)}"
        if requirement.labels
        else None
    )
    return (
        render_tag("span", "Not checked", class_="badge warnings"),
        f"Requirement {quote_text(requirement.name, 120)}",
        render_limits(requirement.input_range, "input") or "that of the model",
        [render_limits(requirement.output_range, "output"), labels],
    )


def _render_gate_title(result: GateResult, merged: bool) -> HtmlContent:
    engine = render_tag("div", str(EngineAddress(result.engine, result.reference))) if merged else None
    return [format_property_title(result), engine]


def _render_counterexample(result: GateResult, counterexample: Counterexample, merged: bool) -> Sequence[HtmlContent]:
    """Show every input at full precision, because a tree's output or a label can change at the last digit."""
    point, value, output, limit = counterexample
    if output is None:
        violation = f"the label is {result.classes.format_label(value)}"
    else:
        violation = f"{result.signals.format_output(output)} is {format_exact(value)}"
    if limit is not None:
        violation += f", {'above' if value > limit else 'below'} {format_exact(limit)}"
    values = [format_exact(number) for number in point]
    if len(names := result.signals.inputs) == len(values):
        values = [f"{name}={text}" for name, text in zip(names, values)]
    return _render_gate_title(result, merged), violation, render_tag("code", ", ".join(values))


def _render_comparison(vectors: VectorsResult, merged: bool) -> Sequence[HtmlContent]:
    statistics = vectors.tightness
    agreeing = f"{statistics.row_count - statistics.mismatch_count:,} of {statistics.row_count:,} agree"
    if statistics.undecided_count:
        agreeing = f"at least {statistics.mismatch_count:,} of {statistics.row_count:,} disagree"
    source = [vectors.path, *[str(vectors.engine)] * merged, *[SNAPSHOT_NOTE] * vectors.is_snapshot]
    columns = [
        f"{direction}: {format_list(names, _MAX_SIGNALS)}"
        for direction, names in (("inputs", vectors.input_columns), ("outputs", vectors.output_columns))
        if names
    ]
    rounding = [format_rounding_only_count(vectors)] if vectors.rounding_only_count else []
    return _render_lines(source), _render_lines(columns), _render_lines([agreeing, *rounding]), str(statistics)


def _render_conditions(record: ProvenanceRecord) -> Iterator[tuple[str, HtmlContent]]:
    shared = dict(_render_engine_conditions(record.conditions, record.names))
    yield from shared.items()
    for engine in [engine for engine in record.engines if engine.conditions != record.conditions][:MAX_ROWS]:
        engine_conditions = _render_engine_conditions(engine.conditions, record.names)
        yield (
            "Engine settings",
            [
                engine.label,
                [
                    render_tag("div", render_tag("b", f"{key}: "), text)
                    for key, text in engine_conditions
                    if text != shared.get(key)
                ],
            ],
        )
    yield "Runtime version", record.runtime_version or "not given"
    yield "Configuration", _render_lines(record.configuration_files) or "no file"
    if record.required:
        yield "Required evidence", format_list(record.required)
    if record.severities:
        yield "Severities changed", ", ".join(f"{rule}: {severity}" for rule, severity in record.severities.items())


def _render_engine_conditions(conditions: CheckConditions, names: SignalNames) -> Iterator[tuple[str, HtmlContent]]:
    attribute = conditions.input_range_attribute
    yield (
        "Input range",
        [
            _render_ranges(conditions.input_range, "input", names)
            if conditions.input_range
            else None
            if attribute
            else "none",
            render_tag("div", f"from the custom attribute {quote_text(attribute)}") if attribute else None,
        ],
    )
    yield (
        "Output limits",
        _render_ranges(conditions.output_range, "output", names) if conditions.output_range else "none",
    )
    if conditions.labels:
        yield "Allowed labels", format_list(map(format_label_value, conditions.labels), 30)
    tolerances = (("absolute", conditions.atol), ("relative", conditions.rtol))
    yield (
        "Tolerance",
        ", ".join(f"{kind} {format_exact(size)}" for kind, size in tolerances if size is not None) or DEFAULT_TOLERANCE,
    )
    if conditions.effort != 1:
        yield "Effort of proofs", format_exact(conditions.effort)


def _render_evidence(evidence: EvidenceFile, record: ProvenanceRecord) -> Sequence[HtmlContent]:
    digest = render_tag("code", evidence.sha256) if evidence.sha256 else "not known: a stream cannot be read twice"
    return _EVIDENCE_LABELS.get(evidence.kind, evidence.kind), evidence.path or "passed in from Python", digest
