"""The reason codes of the recordings pass. Every record has `files`, and `subject` is the engine's label."""

from enum import StrEnum


class RecordingReason(StrEnum):
    # engine, row_count, mismatch_count, difference, tolerance, compared_as, lag, is_lag_given, invalid_count,
    # lag_count, output_columns, valid_column
    OUTPUTS_COMPARED = "recording-outputs-compared"
    INPUTS_CHECKED = "recording-inputs-checked"  # engine, row_count, has_range, input_columns
    NO_OUTPUTS = "recording-without-outputs"  # engine, unused_columns
    NO_ROWS = "recording-without-rows"  # engine
    NO_RANGE = "recording-without-input-range"  # engine
    UNREADABLE = "recording-unreadable"
    NO_RECORDING = "recording-absent-for-engines"  # labels; no files
