"""Aligns recorded outputs with the recorded inputs, and compares them with an engine's."""

import numpy as np

from bmllint.comparison.outputs import (
    NO_USER_TOLERANCE,
    UserTolerance,
    compare_outputs,
    has_class_indices,
    predict_outputs,
)
from bmllint.comparison.permutation_search import find_reordering
from bmllint.comparison.print_precision import PrintPrecision
from bmllint.comparison.recording_results import RecordedOutputs
from bmllint.comparison.results import ComparisonResult, Reordering, compute_differences
from bmllint.comparison.tolerance import DefaultTolerance
from bmllint.comparison.vectors import find_coarsest_output, format_class_column_error
from bmllint.core.array_types import Array
from bmllint.core.errors import TableError
from bmllint.model.engine import Engine, OutputKind
from bmllint.vectors.recording_reader import LoadedRecording

MAX_DETECTED_LAG = 16
_MIN_ROWS_PER_LAG = 3  # a lag that leaves few rows could fit by chance
_MAX_LAG_TRIALS = 3
_MAX_REORDERING_LAG = 3
_SCORE_ROWS, _TRIAL_ROWS, _FORMAT_ROWS = 4096, 256, 2048
_MAX_EXACT_ROWS = 10_000  # of a failed comparison, for which the full tolerance is computed
_CERTAIN_MISMATCH_FACTOR = 10


class RecordedOutputComparer:
    """Compares the valid rows of `recording` whose inputs belong to `engine`, as the mask `is_selected` states."""

    def __init__(
        self, recording: LoadedRecording, engine: Engine, is_selected: Array, user_tolerance: UserTolerance
    ) -> None:
        self._recording, self._engine, self._is_selected = recording, engine, is_selected
        self._user_tolerance = user_tolerance
        self._valid_rows = np.flatnonzero(recording.is_valid)
        self.recorded = recording.outputs
        self._as_classes = self.recorded.shape[1] != engine.output_count
        if self._as_classes:
            self.recorded = self._convert_class_column()
        rows = slice(None) if is_selected.all() else is_selected
        self._computed = np.full(self.recorded.shape, np.nan)
        self._computed[rows] = predict_outputs(engine, recording.inputs[rows], self._as_classes)
        self._precision = self._infer_precision(list(range(engine.input_count)), list(range(self.recorded.shape[1])))

    def select_rows(self, lag: int) -> Array:
        """Return the output rows that are compared at `lag`."""
        rows = self._valid_rows[self._valid_rows >= lag]
        return rows[self._is_selected[rows - lag]] if len(rows) else rows

    def compare(self, lag: int | None) -> RecordedOutputs | None:
        """Compare at `lag`, or at the detected lag if it is None. Return None if no row remains."""
        lags = self._rank_lags() if lag is None else [lag]
        if not (lags := [candidate for candidate in lags if len(self.select_rows(candidate))]):
            return None
        for index, candidate in enumerate(lags, 1):  # the last candidate is the one to report if all fail
            trial_rows = _subsample(self.select_rows(candidate), _TRIAL_ROWS)
            if index < len(lags) and self._compare_rows(trial_rows, candidate).mismatch_mask.any():
                continue
            outputs = self._compare_at(candidate)
            if not outputs.summary.mismatch_count:
                return self._add_coarse_output(outputs)
        # Signals in the wrong order also prevent the detection of a lag.
        is_lag_known = lag is not None or outputs.lag
        for candidate in [outputs.lag] if is_lag_known else range(_MAX_REORDERING_LAG + 1):
            if reordering := self._find_reordering(candidate):
                return (outputs if candidate == outputs.lag else self._compare_at(candidate))._replace(
                    reordering=reordering
                )
        return outputs

    def _convert_class_column(self) -> Array:
        """Return the labels of a single column that holds labels or class indices."""
        valid_classes, labels = self.recorded[self._valid_rows], self._engine.class_labels.numbers
        if not has_class_indices(self._engine, valid_classes):
            columns = self._recording.columns
            raise TableError(format_class_column_error(self._engine, columns.titles[columns.outputs[0]]))
        if np.isin(valid_classes, labels).all():
            return self.recorded
        return np.take(labels, np.where(self._recording.is_valid[:, None], self.recorded, 0).astype(np.intp))

    def _infer_precision(self, input_order: list[int], output_order: list[int]) -> PrintPrecision:
        recording = self._recording
        rows = _subsample(self._valid_rows if len(self._valid_rows) else np.arange(len(self.recorded)), _FORMAT_ROWS)
        cells = [recording.first_cells[column] for column in input_order + [len(input_order) + c for c in output_order]]
        inputs, outputs = (
            np.nan_to_num(values[np.ix_(rows, order)], posinf=0, neginf=0)
            for values, order in ((recording.inputs, input_order), (self.recorded, output_order))
        )
        return PrintPrecision(cells, inputs, outputs)

    def _rank_lags(self) -> list[int]:
        """Return the smallest lags that fit about as well as the best one, followed by the lag to report."""
        max_lag = min(MAX_DETECTED_LAG, len(self._valid_rows) // _MIN_ROWS_PER_LAG)
        if not max_lag:
            return [0]
        # All lags are scored on the same rows, so that none gains by leaving out the first rows.
        rows = self._valid_rows[self._valid_rows >= max_lag]
        # A wrong lag shows before or after a change of the output, which may be rare.
        is_change = (self.recorded[1:] != self.recorded[:-1]).any(axis=1)
        changes = _subsample(rows[is_change[rows - 1]], _SCORE_ROWS)
        before = changes[(changes > max_lag) & self._recording.is_valid[changes - 1]] - 1
        rows = np.concatenate([_subsample(rows, _SCORE_ROWS), changes, before])
        recorded = self.recorded[rows]
        spread = np.ptp(np.nan_to_num(recorded, posinf=0, neginf=0), axis=0) + 1e-100
        scores = np.ones(max_lag + 1)
        for lag in range(max_lag + 1):
            if (is_paired := self._is_selected[rows - lag]).any():
                differences = compute_differences(self._computed[rows - lag], recorded)[is_paired]
                scores[lag] = np.minimum(differences / spread, 1).mean()
        best = int(scores.argmin())
        reported = best if scores[best] < scores[0] / 2 else 0
        trials = np.flatnonzero(scores <= 2 * scores[best])[:_MAX_LAG_TRIALS].tolist()
        return [reported] if trials == [reported] else [*sorted({*trials, best}), reported]

    def _compare_rows(self, rows: Array, lag: int) -> ComparisonResult:
        return compare_outputs(
            self._engine,
            self._recording.inputs[rows - lag],
            self.recorded[rows],
            self._user_tolerance,
            self._precision,
            as_classes=self._as_classes,
            computed=self._computed[rows - lag],
        )

    def _compare_at(self, lag: int) -> RecordedOutputs:
        """The full tolerance costs many predictions per row, so it is computed only where it can matter."""
        rows = self.select_rows(lag)
        recorded, computed = self.recorded[rows], self._computed[rows - lag]
        difference = compute_differences(computed, recorded)
        tolerance = self._compute_minimum_tolerance(recorded, difference)
        mismatch_mask = difference > tolerance

        def refine(indices: Array) -> ComparisonResult:
            refined = self._compare_rows(rows[indices], lag)
            refined.mismatch_mask[np.isinf(difference[indices])] = True  # no tolerance excuses NaN or infinity
            tolerance[indices], mismatch_mask[indices] = refined.tolerance, refined.mismatch_mask
            return refined

        pending = np.flatnonzero(mismatch_mask.any(axis=1))
        if len(pending) > _MAX_EXACT_ROWS and (trial := refine(_subsample(pending, _TRIAL_ROWS))).mismatch_mask.any():
            # The comparison has failed. A row far beyond the sampled tolerances is counted without its own.
            ceiling = trial.tolerance.max(axis=0)
            is_certain = (difference[pending] > _CERTAIN_MISMATCH_FACTOR * ceiling).any(axis=1)
            certain, pending = pending[is_certain], pending[~is_certain]
            mismatch_mask[certain] &= difference[certain] > ceiling
        if len(pending):
            refine(pending)
        compared_as = refine(np.array([difference.argmax() // difference.shape[1]])).compared_as
        while mismatch_mask.any() and not refine(np.array([mismatch_mask.any(axis=1).argmax()])).mismatch_mask.any():
            pass  # until the first mismatching row is confirmed with its own tolerance
        result = ComparisonResult(recorded, computed, tolerance, mismatch_mask, compared_as)
        return RecordedOutputs(rows, lag, result, result.summarize())

    def _compute_minimum_tolerance(self, recorded: Array, difference: Array) -> Array:
        """Return a lower bound of each value's tolerance, without evaluating the model."""
        if self._as_classes or self._engine.output_kind is OutputKind.LABEL:
            return np.zeros_like(recorded)
        finite = np.nan_to_num(recorded, posinf=0, neginf=0)
        if self._user_tolerance != NO_USER_TOLERANCE:
            return (self._user_tolerance[0] or 0) + (self._user_tolerance[1] or 0) * np.abs(finite)
        default = DefaultTolerance(self._engine, self._precision)
        tolerance = default.compute_base_term(finite)
        if (pending := (difference > tolerance).any(axis=1)).any():
            tolerance[pending] = default.compute_lower_bound(finite[pending])
        return tolerance

    def _add_coarse_output(self, outputs: RecordedOutputs) -> RecordedOutputs:
        if outputs.result.compared_as != "numbers" or self._user_tolerance != NO_USER_TOLERANCE:
            return outputs
        rows = _subsample(outputs.rows, _SCORE_ROWS)
        inputs, recorded = self._recording.inputs[rows - outputs.lag], self.recorded[rows]
        if self._precision.has_fine_resolution(inputs, recorded):
            return outputs
        sample = outputs.result._replace(expected=recorded, computed=self._computed[rows - outputs.lag])
        coarse = find_coarsest_output(self._engine, inputs, sample, self._precision)
        # A machine at rest has a small spread, so few digits must also be coarse for the size of the values.
        is_coarse = coarse and coarse.allowed_error > 0.01 * np.abs(recorded[:, coarse.output]).max() > 0
        return outputs._replace(coarse=coarse if is_coarse else None)

    def _find_reordering(self, lag: int) -> Reordering | None:
        """Return an order of the signals in which a sample of the rows agrees at `lag`."""
        rows = _subsample(self.select_rows(lag), _TRIAL_ROWS)
        inputs, recorded = self._recording.inputs[rows - lag], self.recorded[rows]
        if not (len(rows) and np.isfinite(inputs).all() and np.isfinite(recorded).all()):
            return None
        result = self._compare_rows(rows, lag)
        if not result.mismatch_mask.any():
            return None
        if not (reordering := find_reordering(self._engine, inputs, result, self._recording.columns.inputs)):
            return None
        input_order, output_order = list(range(inputs.shape[1])), list(range(recorded.shape[1]))
        (input_order if reordering.direction == "inputs" else output_order)[:] = reordering.order
        reordered = compare_outputs(
            self._engine,
            inputs[:, input_order],
            recorded[:, output_order],
            self._user_tolerance,
            self._infer_precision(input_order, output_order),
            as_classes=self._as_classes,
        )
        return None if reordered.mismatch_mask.any() else reordering


def _subsample(rows: Array, max_rows: int) -> Array:
    return rows[:: len(rows) // max_rows + 1]
