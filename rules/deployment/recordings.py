"""Checks an engine against signals that were recorded on the PLC."""

import os

from bmllint import Finding, rule
from bmllint.plugin import FileLine, format_count, format_distinct_pair, format_list, format_number, quote_text
from bmllint.plugin.recordings import RecordingResult, UnreadableRecording

from ..common import ERROR, INFERRED, INFO, WARNING, Findings
from .vectors import describe_reordering, format_compared_values, format_mismatch_extent


def _create_finding(result: RecordingResult, message: str, row: int, remark: str, help_text: str) -> Finding:
    recording = result.recording
    return Finding(
        "; ".join(filter(None, [message, recording.columns.position_note])),
        result.engine.declared.node.at(),
        [(FileLine(recording.path, int(recording.samples.lines[row])), remark)],
        help_text,
    )


def _format_sample(result: RecordingResult, row: int) -> str:
    return f"{result.recording.samples.format_time(row)} of {os.path.basename(result.recording.path)}"


def _format_input(result: RecordingResult, signal: int) -> str:
    """Return the input's label, with the column's name if the input has none."""
    columns, names = result.recording.columns, result.engine.names
    return names.format_input(signal) + ("" if names.inputs else f" ({columns.titles[columns.inputs[signal]]})")


def _format_output(result: RecordingResult, signal: int) -> str:
    columns, names = result.recording.columns, result.engine.names
    if len(columns.outputs) != result.engine.output_count:
        return f"the class ({columns.titles[columns.outputs[0]]})"
    return names.format_output(signal) + ("" if names.outputs else f" ({columns.titles[columns.outputs[signal]]})")


def _format_excess(value: float, low: float, high: float) -> tuple[str, str]:
    """Return the text of `value`, and a phrase such as "above 1"."""
    value_text, limit_text = format_distinct_pair(value, high if value > high else low)
    return value_text, f"{'above' if value > high else 'below'} {limit_text}"


@rule("REC001", "recording-mismatch", ERROR, evidence=INFERRED)
def check_recording_mismatch(result: RecordingResult) -> Findings:
    """The outputs that the PLC recorded must be those that the model computes from the recorded inputs.

    Why: Otherwise the controller runs another model than this file, or the program passes it other inputs.
    Example: A controller that still has the previous model in its boot directory
    Cure: Copy this file to the controller and reload it. Check the order of the signals in the program.
    """
    outputs, recording, engine = result.outputs, result.recording, result.engine
    if not (outputs and outputs.summary.mismatch_count):
        return
    comparison = outputs.result
    index, signal = divmod(int(comparison.mismatch_mask.argmax()), comparison.mismatch_mask.shape[1])
    row = int(outputs.rows[index])
    recorded, computed = format_compared_values(engine, comparison, index, signal)
    message = (
        f"{_format_output(result, signal)} is {recorded} {_format_sample(result, row)}, but the model computes "
        f"{computed} ({format_mismatch_extent(comparison, index, signal, 'row')})"
    )
    if outputs.lag or result.is_lag_given:
        message += f", with a lag of {format_count(outputs.lag, 'sample')}"
    help_text = "check that the controller has loaded this file, and that the channels hold the values of the call"
    if reordering := outputs.reordering:
        message += f"; a sample of the rows agrees when {describe_reordering(engine, reordering)}"
        help_text = f"check the order of the {reordering.direction} in the PLC program, and the recording's columns"
    elif recording.unused_valid_column:
        help_text += (
            f"; if {quote_text(recording.unused_valid_column)} marks the valid outputs, give it as valid-column"
        )
    elif result.is_lag_given:
        help_text += "; without the option lag, bmllint detects the lag"
    remark = f"input {engine.names.format_input_vector(recording.inputs[row - outputs.lag], 8)}"
    yield _create_finding(result, message, row, remark, help_text)


@rule("REC002", "unreadable-recording", ERROR, evidence=INFERRED)
def check_unreadable_recording(recording: UnreadableRecording) -> Findings:
    """A recording must fit the model, and must be readable without guessing.

    Why: If samples were misread or paired wrongly, the result would say nothing about the PLC.
    Example: A Scope export whose inputs were sampled every 10 ms, and its output every 100 ms
    Cure: Record all signals with one sample time, or name the columns with input-columns and output-columns.
    """
    related = [(FileLine(recording.path, recording.line or 1), "the recording")]
    yield Finding(f"cannot use {os.path.basename(recording.path)}: {recording.message}", None, related)


@rule("REC003", "recorded-input-out-of-range", ERROR, evidence=INFERRED)
def check_recorded_input_out_of_range(result: RecordingResult) -> Findings:
    """A recorded input must lie within the model's input range.

    Why: Every proof assumes that range. Outside it, the model extrapolates and its limits are not proved.
    Example: A load in newtons, for a model that was trained on kilonewtons
    Cure: Check the signal's unit and scaling. If the machine does reach these values, widen the range and retrain.
    """
    for signal, rows in result.out_of_range_inputs:
        assert result.input_box
        values = result.recording.inputs[rows, signal]
        low, high = (float(limits[signal]) for limits in result.input_box)
        value, excess = _format_excess(values[0], low, high)
        extreme = max(values.min(), values.max(), key=lambda candidate: max(low - candidate, candidate - high))
        message = (
            f"{_format_input(result, signal)} is {value} {_format_sample(result, rows[0])}, {excess}; it is outside "
            f"the input range {format_number(low)}:{format_number(high)} in {len(rows):,} of "
            f"{format_count(len(result.checked_rows), 'row')}, and reaches {format_number(extreme)}"
        )
        help_text = "check the signal's unit and scaling; no proof covers inputs outside the range"
        yield _create_finding(result, message, rows[0], "the first such row", help_text)


@rule("REC004", "recorded-input-not-finite", ERROR, evidence=INFERRED)
def check_recorded_input_not_finite(result: RecordingResult) -> Findings:
    """A recorded input must be finite.

    Why: A model gives no meaningful output for NaN or infinity, and a tree does not even show it.
    Example: A speed that is computed by dividing by a cycle time of 0
    Cure: Correct the calculation or the sensor that gives the input.
    """
    for signal, rows in result.non_finite_inputs:
        message = (
            f"{_format_input(result, signal)} is {format_number(result.recording.inputs[rows[0], signal])} "
            f"{_format_sample(result, rows[0])}; it is not finite in {len(rows):,} of "
            f"{format_count(len(result.checked_rows), 'row')}"
        )
        yield _create_finding(result, message, rows[0], "the first such row", "check what computes this input")


@rule("REC005", "recorded-output-breaks-limit", ERROR, evidence=INFERRED)
def check_recorded_output_breaks_limit(result: RecordingResult) -> Findings:
    """A recorded output must meet output-range, labels and every requirement that applies to its inputs.

    Why: The limit was broken on the machine, whatever was proved for the file.
    Example: A recorded force of 92, with output-range = "-80:80"
    Cure: Correct the other findings on this recording first: they show a wrong model, or inputs outside the range.
    """
    classes = result.engine.class_labels
    for title, signal, rows, values, limits, labels in result.limit_violations:
        if limits:
            subject, (value, excess) = _format_output(result, signal), _format_excess(values[0], *limits)
        else:
            subject, value, excess = (
                "the label",
                classes.format_label(values[0]),
                f"not {classes.format_labels(labels)}",
            )
        message = (
            f"{subject} is {value} {_format_sample(result, rows[0])}, {excess}; "
            f"the recording breaks {title} in {format_count(len(rows), 'row')}"
        )
        help_text = "check the model on the controller, and the inputs at that time"
        yield _create_finding(result, message, rows[0], "the first such row", help_text)


@rule("REC006", "constant-recorded-input", INFO, evidence=INFERRED)
def check_constant_recorded_input(result: RecordingResult) -> Findings:
    """An input has one value throughout a recording.

    Why: The recording then does not test how the model responds to it. The input may also never be assigned.
    Example: An angle that is 0 in every row
    Cure: None is needed if the input was meant to be constant. Otherwise check its assignment in the program.
    """
    if result.constant_inputs:
        values = result.recording.inputs[result.checked_rows[0]]
        statements = format_list(
            f"{_format_input(result, signal)} is {format_number(values[signal])}" for signal in result.constant_inputs
        )
        scope = f"{format_count(len(result.checked_rows), 'checked row')} of {os.path.basename(result.recording.path)}"
        yield Finding(f"constant in all {scope}: {statements}", result.engine.declared.node.at())


@rule("REC007", "recording-without-valid-rows", ERROR, evidence=INFERRED)
def check_recording_without_valid_rows(result: RecordingResult) -> Findings:
    """A recording must have a row whose outputs can be compared.

    Why: Otherwise it shows nothing about the model. Usually the model was never loaded.
    Example: A recording in which bValid is always FALSE
    Cure: Record while the model predicts. Check valid-column and lag.
    """
    recording = result.recording
    if result.outputs or not recording.columns.outputs:
        return
    causes = []
    if result.invalid_count:
        causes.append(
            f"{quote_text(recording.valid_column or '')} is false in {format_count(result.invalid_count, 'row')}"
        )
    if result.lag_count or not causes:
        causes.append(f"the lag leaves out {format_count(result.lag_count, 'row')}")
    message = f"no row of {os.path.basename(recording.path)} remains to compare: {', and '.join(causes)}"
    help_text = "record while the model predicts, and check valid-column and lag"
    yield _create_finding(result, message, 0, "the first row", help_text)


@rule("REC008", "recording-too-coarse", WARNING, evidence=INFERRED)
def check_recording_too_coarse(result: RecordingResult) -> Findings:
    """A recording should have enough digits to show an error of a tenth of an output's spread.

    Why: A number with few digits may have been rounded, so the tolerance grows. A wrong model can then pass.
    Example: Outputs between 0.1 and 0.4, logged with one decimal
    Cure: Export the recording with all digits, or set the tolerance with --atol.
    """
    if result.outputs and (coarse := result.outputs.coarse):
        message = (
            f"{os.path.basename(result.recording.path)} has too few digits to test "
            f"{_format_output(result, coarse.output)}: "
            f"they allow an error of {format_number(coarse.allowed_error, 2)}, "
            f"and the recorded values have a spread of {format_number(coarse.spread, 3)}"
        )
        yield Finding(message, result.engine.declared.node.at(), help="export it with all digits, or set --atol")
