"""Reports range gates: output limits and allowed labels, verified over an entire input range."""

from collections.abc import Sequence

import numpy as np

from bmllint import Context, Finding, rule
from bmllint.plugin import FP32_ROUNDING, FileLine, format_count, format_distinct_pair, format_number
from bmllint.plugin.ranges import (
    BoundCheck,
    DeclaredRange,
    GateEvent,
    GateResult,
    GateStatus,
    InvalidRangeAttribute,
    format_proved_bound,
    format_proved_range,
)

from ..common import ERROR, INFERRED, INFO, MANUAL, Findings

_MAX_LISTED_INPUTS = 64
_ROUNDING_GAP = 1e-5  # relative to the output's magnitude; more effort does not close a smaller gap
_VIOLATION_HELP = "train again, narrow the input range, or guard the output in the PLC program"
_SEVERITY_HELP = 'to let an undecided gate pass, set RNG002 = "warning" under [severity]'


def _format_prefix(result: GateResult) -> str:
    """Return the gate's display name as a message prefix, or "" for the model's default gate."""
    return "" if result.name is None and result.origin is None else f"{result.display_name}: "


def _format_input(result: GateResult, witness: Sequence[float]) -> str:
    """Format `witness` in full precision, since a tree output or a label can change at the last digit."""
    return f"the input {result.signals.format_input_vector(witness, _MAX_LISTED_INPUTS, 17)}"


@rule("RNG001", "output-out-of-range", ERROR, evidence=INFERRED)
def check_output_out_of_range(gate: GateEvent) -> Findings:
    """No input in the input range may take an output outside its limits, or make it nan.

    Why: With the input in the message, the model gives a value that you have ruled out. The message shows the worst
    value that was found. Each violated limit is a separate finding.
    Example: A torque of 93, where the output range is -80:80
    Cure: Train again, narrow the input range, or limit the output in the PLC program.
    """
    engine, result = gate
    for output in result.nan_outputs:
        witness = _format_input(result, result.bounds.outputs[output].reached_high_at)
        yield Finding(
            f"{_format_prefix(result)}{engine.names.format_output(output)} is nan for {witness}",
            engine.declared.locate_output(output),
        )
    for bound_check in result.iter_bound_checks():
        if bound_check.status is GateStatus.BROKEN:
            value, limit = format_distinct_pair(bound_check.reached, bound_check.limit)
            yield Finding(
                f"{_format_prefix(result)}{engine.names.format_output(bound_check.output)} reaches {value}, "
                f"{'above' if bound_check.is_upper else 'below'} the allowed {limit}, "
                f"for {_format_input(result, bound_check.witness)}",
                engine.declared.locate_output(bound_check.output),
                help=_VIOLATION_HELP,
            )


@rule("RNG002", "range-undecided", ERROR, evidence=INFERRED)
def check_range_undecided(gate: GateEvent) -> Findings:
    """A gate must end proved or broken.

    Why: No input was found that breaks this gate, but the proof could not exclude one. So the gate may be broken.
    Example: The output reached 78, the limit is 80, and only 85 is proved.
    Cure: Raise --effort, narrow the input range, or move the limit to the proved value. If you accept the risk, set
    RNG002 = "warning" under [severity].
    """
    engine, result = gate
    for bound_check in result.iter_bound_checks():
        if bound_check.status is GateStatus.UNDECIDED:
            (reached, limit), proved = (
                format_distinct_pair(bound_check.reached, bound_check.limit),
                format_proved_bound(bound_check.proved, bound_check.is_upper),
            )
            bound = "at most" if bound_check.is_upper else "at least"
            known = f"only {bound} {proved} is proved" if np.isfinite(bound_check.proved) else "no bound is proved"
            yield Finding(
                f"{_format_prefix(result)}it is undecided whether "
                f"{engine.names.format_output(bound_check.output)} is {bound} {limit}: "
                f"it reached {reached}, and {known}",
                engine.declared.locate_output(bound_check.output),
                help=_format_undecided_help(result, bound_check),
            )
    if result.undecided_labels:
        yield Finding(
            f"{_format_prefix(result)}it is undecided whether the label can be "
            f"{result.classes.format_labels(result.undecided_labels)}: "
            "no such input was found, and none was excluded by proof",
            engine.declared.node.at(),
            help=_format_undecided_help(result),
        )


def _format_undecided_help(result: GateResult, bound_check: BoundCheck | None = None) -> str:
    if result.bounds.interrupted:
        return "the proof was interrupted; let it run to its end"
    effort_help = f"try --effort {format_number(result.effort * 10)} or a narrower input range"
    if bound_check is None:
        return f"{effort_help}; {_SEVERITY_HELP}"
    if not np.isfinite(bound_check.proved):
        return f"the arithmetic may overflow in this input range, so narrow it; {_SEVERITY_HELP}"
    limit_help = f"move the limit to {format_proved_bound(bound_check.proved, bound_check.is_upper)}"
    output_bounds = result.bounds.outputs[bound_check.output]
    if abs(bound_check.proved - bound_check.reached) <= _ROUNDING_GAP * max(
        -output_bounds.reached_low, output_bounds.reached_high
    ):
        return f"the output comes so close to the limit that rounding could pass it, so {limit_help}; {_SEVERITY_HELP}"
    return f"{effort_help}, or {limit_help}; {_SEVERITY_HELP}"


@rule("RNG003", "range-proved", INFO, evidence=INFERRED)
def check_range_proved(gate: GateEvent) -> Findings:
    """A gate is proved: the outputs stay within their limits, or the label is always an allowed one.

    Why: The proof holds for every input in the input range, and it allows for the engine's rounding.
    Example: bmllint check axis.xml --input-range -1:1 --output-range -80:80
    Cure: None is needed. The PLC program must keep the inputs within the input range.
    """
    engine, result = gate
    if result.status is not GateStatus.PROVED:
        return
    if result.labels:
        claim = f"the label is always {result.classes.format_labels(result.bounds.possible_labels or result.labels)}"
    else:
        limited = sorted({bound_check.output for bound_check in result.iter_bound_checks()}) or range(
            engine.output_count
        )
        spans = [
            f"{engine.names.format_output(output)} within {format_proved_range(*result.bounds.outputs[output][:2])}"
            for output in limited
        ]
        claim = ", ".join(spans[:6]) + (f" and {len(spans) - 6:,} more" if len(spans) > 6 else "")
    determiner = "its" if result.name else "the"
    yield Finding(
        f"{_format_prefix(result)}proved for {determiner} whole input range: {claim}", engine.declared.node.at()
    )


@rule("RNG004", "unusable-range-attribute", ERROR, evidence=MANUAL)
def check_unusable_range_attribute(problem: InvalidRangeAttribute, context: Context) -> Findings:
    """A custom attribute that is named as the input range must exist and hold low, high pairs.

    Why: Without it, no range can be proved. A PLC program that reads it gets nothing usable.
    Example: --input-range MetaInfo/InputRange for a model without that attribute
    Cure: Add <MetaInfo arrfp64_InputRange="LOW,HIGH"/> to CustomAttributes, with one pair or a pair per input.
    """
    yield Finding(problem.message, (context.model.custom or context.model.node).at())


@rule("RNG005", "label-not-allowed", ERROR, evidence=INFERRED)
def check_label_not_allowed(gate: GateEvent) -> Findings:
    """No input in the input range may give a label other than the allowed ones.

    Why: With the input in the message, the model gives an answer that you have ruled out. The label of an MLP with
    several outputs is the index of the largest output, from 0, unless its ONNX graph maps that index to a label.
    Example: A hot part gets the label 1, where only 2 and 3 are allowed.
    Cure: Train again, narrow the input range, or overrule the answer in the PLC program.
    """
    engine, result = gate
    for label, witness in result.forbidden_labels:
        index = result.classes.numbers.index(label)
        is_one_output = engine.output_count > 1 and result.classes.numbers.count(label) == 1
        shows_output = is_one_output and (engine.names.outputs or index != label)
        meaning = f", since {engine.names.format_output(index)} is the largest" if shows_output else ""
        yield Finding(
            f"{_format_prefix(result)}the label is {result.classes.format_label(label)} "
            f"for {_format_input(result, witness)}{meaning}; "
            f"only {result.classes.format_labels(result.labels or ())} is allowed",
            engine.declared.node.at(),
            help=_VIOLATION_HELP,
        )


@rule("RNG006", "vectors-outside-input-range", INFO, evidence=INFERRED)
def check_vectors_outside_input_range(declared: DeclaredRange) -> Findings:
    """Some of the model's vectors have inputs outside its input range.

    Why: Vectors often come from the machine. If they leave the input range, the PLC's inputs may leave it too, and
    no proof covers those inputs.
    Example: The input range is 0:100, and a row of the vectors has 120.
    Cure: Widen the input range, or limit the inputs in the PLC program.
    """
    engine, (low, high), comparisons = declared
    tolerance = 2 * FP32_ROUNDING * np.maximum(-low, high)  # an input on the boundary may have been rounded to fp32
    for comparison in comparisons:
        outside = (comparison.inputs < low - tolerance) | (comparison.inputs > high + tolerance)
        if len(rows := np.flatnonzero(outside.any(axis=1))):
            row, index = rows[0], int(outside[rows[0]].argmax())
            line = int(comparison.lines[row])
            message = (
                f"the input range leaves out {len(rows):,} of {format_count(len(outside), 'row')} of vectors; "
                f"in row {line}, {engine.names.format_input(index)} is "
                f"{format_number(comparison.inputs[row, index], 9)}, "
                f"not within {format_number(low[index], 9)} to {format_number(high[index], 9)}"
            )
            related = [(FileLine(comparison.path, line), "the first such row")] if comparison.is_file else []
            yield Finding(message, engine.declared.node.at(), related)
