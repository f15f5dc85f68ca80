"""Budgeted local search for a permutation of the signals under which mismatching vectors agree.

`order[i]` is the index of the vectors' input that is passed to input i of the model.
"""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from bmllint.comparison.outputs import predict_outputs
from bmllint.comparison.results import ComparisonResult, Reordering, compute_differences
from bmllint.core.array_types import Array
from bmllint.model.engine import Engine

_MAX_COST, _MAX_VALUES = 6e9, 4e7  # multiply-adds, and input values, of a whole search
_VALUES_PER_BATCH = 2**20
_MAX_ROWS, _MIN_ROWS = 32, 4
_MIN_LABEL_ROWS, _MIN_LABEL_MISMATCHES = 64, 8
_MAX_SIGNALS = 1500
_MAX_EXHAUSTIVE_INPUTS = 6
_MAX_SWAPS = 8
_MIN_SCREENING_COST, _MIN_SCREENING_ROWS = 2e7, 12
_MAX_SWAP_CANDIDATES = 64
_OUTLIER_DISTANCE = 3  # in standard deviations; a column this far from an input's distribution is reassigned


def find_reordering(
    engine: Engine, inputs: Array, result: ComparisonResult, columns: Sequence[int]
) -> Reordering | None:
    """Return a permutation that fits a sample of rows; the caller must verify it on all rows.

    `columns` holds the table column index of each input.
    """
    if max(engine.input_count, engine.output_count) > _MAX_SIGNALS:
        return None
    if result.compared_as != "numbers" and _is_sample_too_small(engine, result):
        return None
    if order := _find_output_permutation(result):
        return Reordering("outputs", order)
    order = (
        _PermutationSearch(engine, inputs, result).find_best_order(columns).tolist() if engine.input_count > 1 else [0]
    )
    return None if order == sorted(order) else Reordering("inputs", order)


def _is_sample_too_small(engine: Engine, result: ComparisonResult) -> bool:
    """Return True if some permutation is likely to fix the few mismatching labels by chance."""
    return len(result.mismatch_mask) < _MIN_LABEL_ROWS and result.mismatch_mask.sum() < min(
        engine.input_count, _MIN_LABEL_MISMATCHES
    )


def _find_output_permutation(result: ComparisonResult) -> list[int] | None:
    rows = np.delete(np.arange(len(result.computed)), result.undecided_rows)[:_MAX_ROWS]
    computed, expected, tolerance = (array[rows] for array in (result.computed, result.expected, result.tolerance))
    fits = np.array([(np.abs(expected - output[:, None]) <= 10 * tolerance.max()).all(axis=0) for output in computed.T])
    order = np.where(fits.diagonal(), np.arange(len(fits)), fits.argmax(axis=1)).tolist()
    is_reordering = fits.any(axis=1).all() and sorted(order) == list(range(len(order))) != order
    return order if is_reordering else None


def _subsample_rows(rows: Array, max_rows: int) -> Array:
    return rows[:: len(rows) // max_rows + 1]


class _PermutationSearch:
    def __init__(self, engine: Engine, inputs: Array, result: ComparisonResult) -> None:
        self._engine, self._as_classes = engine, result.compares_classes
        self._row_budget = min(_MAX_COST / max(engine.row_cost, 1), _MAX_VALUES / engine.input_count)
        mismatch_mask = result.mismatch_mask.any(axis=1)
        if result.compared_as == "numbers":
            rows = _subsample_rows(np.flatnonzero(mismatch_mask), self._choose_trial_row_count(_MAX_ROWS))
        else:  # include matching rows, so that an order cannot win by fixing a few labels and breaking others
            matching_rows = _subsample_rows(
                np.flatnonzero(~mismatch_mask), max(self._choose_trial_row_count(8 * _MAX_ROWS), _MAX_ROWS)
            )
            rows = np.concatenate([_subsample_rows(np.flatnonzero(mismatch_mask), _MAX_ROWS), matching_rows])
        self._inputs, self._expected = inputs[rows], result.expected[rows]
        self._tolerance = np.maximum(result.tolerance[rows], 1e-100)
        self._identity = np.arange(engine.input_count)

    def _choose_trial_row_count(self, max_rows: int) -> int:
        """Return a row count whose budget covers every pair of inputs, or else four trials per input."""
        inputs = self._engine.input_count
        count = int(2 * self._row_budget / inputs**2)
        if count <= _MIN_ROWS:
            count = int(self._row_budget / (4 * inputs))
        return min(max(count, _MIN_ROWS), max_rows)

    def find_best_order(self, columns: Sequence[int]) -> Array:
        """Run greedy pairwise-swap descent from the identity, then from the best initial order."""
        order, loss = self._select_best_order(self._identity[None])
        for start in ([order], self._list_initial_orders(columns)):
            candidate, candidate_loss = self._run_swap_descent(*self._select_best_order(np.array(start)))
            if candidate_loss < loss:
                order, loss = candidate, candidate_loss
            if loss == 0:
                break
        return order

    def _run_swap_descent(self, order: Array, loss: float) -> tuple[Array, float]:
        for _ in range(_MAX_SWAPS):
            if loss == 0 or not len(swaps := self._list_swaps(order)):
                break
            swapped, swapped_loss = self._select_best_order(swaps)
            if swapped_loss >= 0.99 * loss:  # less than 1% improvement
                break
            order, loss = swapped, swapped_loss
        return order, loss

    def _select_best_order(self, orders: Array) -> tuple[Array, float]:
        """Minimise loss = mean(log(max(difference / tolerance, 1))), which is 0 if all rows agree.

        The logarithm limits the influence of outliers.
        """
        orders = orders[: max(int(self._row_budget / len(self._inputs)), 1)]
        # Successive halving: a subset of the rows eliminates most orders.
        for stride, survivor_count in ((16, len(orders) // 4), (4, len(orders) // 16)):
            cost = len(orders) * len(self._inputs) * self._engine.row_cost
            if cost > _MIN_SCREENING_COST and len(self._inputs) >= stride * _MIN_SCREENING_ROWS:
                ranking = self._compute_losses(orders, slice(None, None, stride)).argsort(kind="stable")
                orders = orders[np.sort(ranking[: max(survivor_count, 2)])]
        losses = self._compute_losses(orders, slice(None))
        return orders[losses.argmin()], float(losses.min())

    def _compute_losses(self, orders: Array, rows: slice) -> Array:
        inputs = self._inputs[rows]
        step = max(_VALUES_PER_BATCH // inputs.size, 1)
        batches = (inputs[:, orders[start : start + step]].swapaxes(0, 1) for start in range(0, len(orders), step))
        predictions = np.concatenate([self._predict_trials(batch) for batch in batches])
        excess = compute_differences(predictions, self._expected[rows]) / self._tolerance[rows]
        return np.log(np.clip(excess, 1, 1e30)).mean(axis=(1, 2))

    def _predict_trials(self, trials: Array) -> Array:
        """Map `trials` of shape (trials, rows, inputs) to predictions of shape (trials, rows, outputs)."""
        points = trials.reshape(-1, self._engine.input_count)
        self._row_budget -= len(points)
        return predict_outputs(self._engine, points, self._as_classes).reshape(*trials.shape[:2], -1)

    def _list_initial_orders(self, columns: Sequence[int]) -> list[Array]:
        """Return common misorderings; for few inputs, all permutations sorted by the number of moved inputs."""
        identity, names = self._identity, self._engine.names.inputs
        if len(identity) <= _MAX_EXHAUSTIVE_INPUTS:
            return sorted(map(np.array, permutations(identity)), key=lambda order: (order != identity).sum())
        # Programs sort columns by their names, which also puts in10 before in2.
        as_sorted = [np.argsort(np.array(keys)) for keys in (columns, names or identity.astype(str))]
        return [
            self._match_by_distribution(),
            identity[::-1],
            np.roll(identity, 1),
            np.roll(identity, -1),
            *as_sorted,
            *map(np.argsort, as_sorted),
        ]

    def _match_by_distribution(self) -> Array:
        """Greedily assign each outlying column to the input with the nearest mean and standard deviation."""
        typical_inputs = self._engine.invert_input_transform(self._engine.sample_inputs(_MAX_ROWS).points)
        centres, deviations = typical_inputs.mean(axis=0)[:, None], typical_inputs.std(axis=0)[:, None] + 1e-100
        distances = np.abs(self._inputs.mean(axis=0) - centres) / deviations
        distances += np.abs(np.log((self._inputs.std(axis=0) + 1e-100) / deviations))
        order = self._identity.copy()
        unassigned = np.flatnonzero(distances.diagonal() > _OUTLIER_DISTANCE).tolist()
        for index in sorted(unassigned, key=lambda index: distances[index].min()):
            order[index] = unassigned.pop(distances[index, unassigned].argmin())
        return order

    def _list_swaps(self, order: Array) -> Array:
        """Return `order` with each pair swapped; over budget, only the pairs with the lowest estimated residual."""
        first, second = np.triu_indices(len(order), 1)
        trial_budget = self._row_budget / len(self._inputs)
        if trial_budget < len(first):
            # The estimates cost a trial for each input.
            ranking = (
                self._estimate_swap_residuals(order)[first, second].argsort()
                if trial_budget > len(order)
                else first[:0]
            )
            first, second = first[ranking[:_MAX_SWAP_CANDIDATES]], second[ranking[:_MAX_SWAP_CANDIDATES]]
        swaps = np.tile(order, (len(first), 1))
        trials = np.arange(len(first))
        swaps[trials, first], swaps[trials, second] = order[second], order[first]
        return swaps

    def _estimate_swap_residuals(self, order: Array) -> Array:
        """Estimate the residual after swapping inputs i and j, with finite-difference gradients g.

        Entry (i, j) is the sum over rows of |error + (g[i] - g[j]) * (x[i] - x[j])|.
        """
        inputs = self._inputs[:, order]
        steps = inputs.std(axis=0) / 2 + 1e-100
        [computed] = self._predict_trials(inputs[None])
        output = int((np.abs(self._expected - computed) / self._tolerance).mean(axis=0).argmax())
        perturbed = np.array([self._predict_trials((inputs + step)[None])[0, :, output] for step in np.diag(steps)]).T
        slopes = (perturbed - computed[:, [output]]) / steps
        residuals = np.zeros((len(order), len(order)))
        for slope, row, error in zip(slopes, inputs, (self._expected - computed)[:, output]):
            residuals += np.abs(error + np.subtract.outer(slope, slope) * np.subtract.outer(row, row))
        return residuals
