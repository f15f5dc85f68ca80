"""Turns the coverage records of recordings into sentences."""

from collections.abc import Mapping
from typing import Any

from bmllint.comparison.results import ComparisonSummary
from bmllint.core.formatting import format_count, format_list, quote_text
from bmllint.results.coverage import Coverage
from bmllint.results.recordings import RecordingReason


def format_recording_coverage(record: Coverage) -> str:
    """Return the phrase that follows "checked" or "not checked" for `record`."""
    parameters, path = record.parameters, ", ".join(record.files)
    source = f"the recording {path}" + (f", for {record.subject}" if record.subject else "")
    match RecordingReason(record.reason):
        case RecordingReason.OUTPUTS_COMPARED:
            agreement = f"{format_agreement(parameters)} ({format_difference(parameters)})"
            return f"the runtime's behaviour on {source}: {'; '.join([agreement, *list_alignment(parameters)])}"
        case RecordingReason.INPUTS_CHECKED:
            criterion = "against the input range" if parameters["has_range"] else "for values that are not finite"
            return f"the inputs in {format_count(parameters['row_count'], 'row')} of {source}, {criterion}"
        case RecordingReason.NO_OUTPUTS:
            unused = format_list(map(quote_text, parameters["unused_columns"]))
            hint = f"; if they are among {unused}, name them with output-columns" if unused else ""
            return f"the runtime's outputs, since none were found in {source}{hint}"
        case RecordingReason.NO_ROWS:
            return f"the outputs in {source}, since no row remains to compare"
        case RecordingReason.NO_RANGE:
            return f"the range of the inputs in {source}, since the model has no input range"
        case RecordingReason.UNREADABLE:
            return f"{source}, which cannot be used"
        case RecordingReason.NO_RECORDING:
            return f"{format_list(parameters['labels'])} against a recording"


def format_agreement(parameters: Mapping[str, Any]) -> str:
    row_count = parameters["row_count"]
    return f"{row_count - parameters['mismatch_count']:,} of {format_count(row_count, 'row')} agree"


def format_difference(parameters: Mapping[str, Any]) -> str:
    difference = float("inf") if parameters["difference"] is None else parameters["difference"]
    counts = parameters["row_count"], parameters["mismatch_count"]
    return str(ComparisonSummary(*counts, 0, difference, parameters["tolerance"], parameters["compared_as"]))


def list_alignment(parameters: Mapping[str, Any]) -> list[str]:
    """Return the statements about the lag and about the rows that were left out of the comparison."""
    lag, origin = parameters["lag"], "as given" if parameters["is_lag_given"] else "detected"
    no_lag = "no lag found" if parameters["mismatch_count"] else "no lag"
    has_lag = lag or parameters["is_lag_given"]
    statements = [f"lag of {format_count(lag, 'sample')}, {origin}" if has_lag else no_lag]
    if count := parameters["invalid_count"]:
        statements.append(
            f"{format_count(count, 'row')} left out where {quote_text(parameters['valid_column'])} is false"
        )
    if count := parameters["lag_count"]:
        statements.append(f"{format_count(count, 'row')} left out for the lag")
    return statements
