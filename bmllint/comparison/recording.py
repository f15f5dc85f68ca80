"""Checks one engine against a recording: its inputs, its outputs, and the limits on them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bmllint.comparison.decimal_digits import is_near_fp32
from bmllint.comparison.outputs import UserTolerance
from bmllint.comparison.recorded_outputs import RecordedOutputComparer
from bmllint.comparison.recording_results import LimitViolation, RangeViolation, RecordingResult
from bmllint.core.array_types import Array, Box
from bmllint.model.engine import Engine, OutputKind
from bmllint.vectors.recording_reader import LoadedRecording


class OutputLimit(NamedTuple):
    """A gate with either `limits` or `labels`. If `input_box` is set, it applies only to inputs within it."""

    title: str
    input_box: Box | None
    limits: Sequence[tuple[float, float]] | None
    labels: Sequence[float]


@np.errstate(all="ignore")
def check_recording(
    recording: LoadedRecording,
    engine: Engine,
    input_box: Box | None,
    output_limits: Sequence[OutputLimit],
    user_tolerance: UserTolerance,
    lag: int | None,
) -> RecordingResult:
    """Check the rows of `recording` that belong to `engine`. If `lag` is None, detect it."""
    is_selected, is_lag_given = recording.engine_ids == engine.id, lag is not None
    first_valid_row = int(recording.is_valid.argmax())  # 0 if no row is valid
    rows = first_valid_row + np.flatnonzero(is_selected[first_valid_row:])
    inputs = recording.inputs[first_valid_row:] if is_selected.all() else recording.inputs[rows]
    # A NaN propagates to both extremes, so they select the few columns that need a closer look.
    lowest, highest = inputs.min(axis=0, initial=np.inf), inputs.max(axis=0, initial=-np.inf)
    non_finite, out_of_range = [], []
    for signal, values in enumerate(inputs.T if len(rows) else ()):
        if not np.isfinite([lowest[signal], highest[signal]]).all():
            non_finite.append(RangeViolation(signal, rows[~np.isfinite(values)]))
        if input_box and not input_box[0][signal] <= lowest[signal] <= highest[signal] <= input_box[1][signal]:
            is_outside = _is_outside(values, input_box[0][signal], input_box[1][signal]) & np.isfinite(values)
            out_of_range += [RangeViolation(signal, rows[is_outside])] if is_outside.any() else []
    constant = np.flatnonzero((lowest == highest) & np.isfinite(lowest)).tolist() if len(rows) > 1 else []

    outputs = None
    limit_violations: list[LimitViolation] = []
    if recording.columns.outputs:
        comparer = RecordedOutputComparer(recording, engine, is_selected, user_tolerance)
        outputs = comparer.compare(lag)
        lag = outputs.lag if outputs else lag
    # The first rows have no recorded inputs. They count for the engine of the first row.
    input_rows = np.maximum(np.arange(len(is_selected)) - min(lag or 0, len(is_selected)), 0)
    has_engine = is_selected[input_rows]
    valid_rows = np.flatnonzero(recording.is_valid & has_engine)
    for limit in output_limits if recording.columns.outputs else ():
        limited_rows = valid_rows
        if limit.input_box:
            paired_rows = valid_rows[valid_rows >= (lag or 0)]
            points, (lower, upper) = recording.inputs[input_rows[paired_rows]], limit.input_box
            limited_rows = paired_rows[((points >= lower) & (points <= upper)).all(axis=1)]
        limit_violations += _find_limit_violations(limit, engine, limited_rows, comparer.recorded[limited_rows])
    return RecordingResult(
        recording,
        engine,
        input_box,
        rows,
        non_finite,
        out_of_range,
        constant,
        outputs,
        limit_violations,
        is_lag_given=is_lag_given,
        invalid_count=int(has_engine.sum()) - len(valid_rows),
        lag_count=len(valid_rows) - (len(outputs.rows) if outputs else 0) if recording.columns.outputs else 0,
    )


def _is_outside(values: Array, low: float, high: float) -> Array:
    """Return a mask of the values outside the limits. A REAL that equals a limit rounded to fp32 is inside."""
    is_outside = (values < low) | (values > high)
    rounded_limits = np.array([low, high], np.float32)
    candidates = np.flatnonzero(is_outside & np.isin(values.astype(np.float32), rounded_limits))
    is_rounded_limit = ~np.isin(values[candidates].astype(np.float32).astype(np.float64), (low, high))
    is_outside[candidates] = ~(is_rounded_limit & is_near_fp32(values[candidates]))
    return is_outside


def _find_limit_violations(
    limit: OutputLimit, engine: Engine, rows: Array, recorded: Array
) -> Iterator[LimitViolation]:
    has_all_outputs = recorded.shape[1] == engine.output_count
    for signal, (low, high) in enumerate(limit.limits or () if has_all_outputs else ()):
        if (is_outside := _is_outside(recorded[:, signal], low, high)).any():
            yield LimitViolation(limit.title, signal, rows[is_outside], recorded[is_outside, signal], (low, high))
    if limit.labels:
        classes = np.array(engine.class_labels.numbers)
        if has_all_outputs and engine.output_kind is not OutputKind.LABEL:
            labels = classes[recorded.argmax(axis=1) if engine.output_count > 1 else (recorded[:, 0] > 0.5) * 1]
        else:
            labels = recorded[:, 0]
        # A label that an output transformation made fractional was rounded to a REAL.
        is_allowed = np.isclose(labels[:, None], limit.labels, rtol=1e-6, atol=0).any(axis=1)
        if not is_allowed.all():
            yield LimitViolation(limit.title, 0, rows[~is_allowed], labels[~is_allowed], labels=limit.labels)
