"""Reduces a recording to the points that the HTML report plots."""

import numpy as np

from bmllint.comparison.recording_results import RecordingResult
from bmllint.core.array_types import Array
from bmllint.linter.response_curves import MAX_PLOTTED_OUTPUTS
from bmllint.results.plot_data import RecordingPlots, SignalPlot

_MAX_PLOTTED_INPUTS = 24
_BUCKET_COUNT = 150
_MAX_MARKERS = 60


def build_recording_plots(result: RecordingResult) -> RecordingPlots:
    """Signals with findings come first, so that the limit on the number of plots does not hide them."""
    recording, engine, samples = result.recording, result.engine, result.recording.samples
    if samples.times is not None and samples.times.dtype.kind == "f":
        times, time_label = samples.times, f"time in {samples.unit}" if samples.unit else "time"
    else:
        times, time_label = samples.lines.astype(np.float64), "row of the file"

    output_plots = []
    if outputs := result.outputs:
        recorded, computed, mismatch_mask = (
            outputs.result.expected,
            outputs.result.computed,
            outputs.result.mismatch_mask,
        )
        for signal in np.argsort(~mismatch_mask.any(axis=0), kind="stable")[:MAX_PLOTTED_OUTPUTS].tolist():
            name = "the class" if outputs.result.compares_classes else engine.names.format_output(signal)
            series = np.column_stack([recorded[:, signal], computed[:, signal]])
            output_plots.append(_build_signal_plot(name, times, outputs.rows, series, mismatch_mask[:, signal], None))

    input_plots, rows = [], result.checked_rows
    violations = [*result.non_finite_inputs, *result.out_of_range_inputs]
    signals = list(dict.fromkeys([*(violation.signal for violation in violations), *range(engine.input_count)]))
    for signal in signals[:_MAX_PLOTTED_INPUTS] if len(rows) else ():
        is_flagged = np.zeros(len(times), bool)
        for violation in violations:
            is_flagged[violation.rows] |= violation.signal == signal
        box = result.input_box
        limits = (float(box[0][signal]), float(box[1][signal])) if box else None
        name, series = engine.names.format_input(signal), recording.inputs[rows, signal, None]
        input_plots.append(_build_signal_plot(name, times, rows, series, is_flagged[rows], limits))
    signal_count = engine.input_count + len(recording.columns.outputs)
    return RecordingPlots(
        recording.path, time_label, outputs.lag if outputs else 0, output_plots, input_plots, signal_count
    )


def _build_signal_plot(
    name: str, times: Array, rows: Array, series: Array, is_flagged: Array, limits: tuple[float, float] | None
) -> SignalPlot:
    """`series` and `is_flagged` have one entry for each of `rows`, which index `times`."""
    kept = _select_extremes(series)
    flagged = np.flatnonzero(is_flagged)
    marked = flagged[:: len(flagged) // _MAX_MARKERS + 1]
    # A line must not bridge rows that were left out, unless they are too few to see.
    skipped_counts = np.diff(rows[kept]) - np.diff(kept)
    gaps = np.flatnonzero(skipped_counts > len(times) // (2 * _BUCKET_COUNT)) + 1
    return SignalPlot(
        name,
        np.insert(times[rows[kept]], gaps, np.nan),
        np.insert(series[kept], gaps, np.nan, axis=0),
        times[rows[marked]],
        series[marked, 0],
        len(flagged),
        limits,
    )


def _select_extremes(series: Array) -> Array:
    """Return the indices of each column's minimum and maximum in each bucket of rows, which keeps every spike."""
    if len(series) <= 2 * _BUCKET_COUNT:
        return np.arange(len(series))
    indices, start = [np.array([0, len(series) - 1])], 0
    for bucket in np.array_split(series, _BUCKET_COUNT):
        is_finite = np.isfinite(bucket)
        indices.append(start + np.where(is_finite, bucket, np.inf).argmin(axis=0))
        indices.append(start + np.where(is_finite, bucket, -np.inf).argmax(axis=0))
        start += len(bucket)
    return np.unique(np.concatenate(indices))
