"""Exact coordinate ascent with annealing: each step evaluates the ensemble on every cell of one input."""

from itertools import pairwise

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.sampling import sample_uniform
from bmllint.families.trees.cells import CellEnsemble, sum_over_ranges

_MAX_GREEDY_SWEEPS = 6
_FINAL_TEMPERATURE = 0.15  # relative to the first
_STEP_COST, _TEST_COST, _ROW_COST, _ACTIVE_COST, _CELL_COST = 4e4, 12, 0.6, 14, 12
SETUP_COST = 60  # per test


def count_leaf_tests(ensemble: CellEnsemble) -> int:
    """Return the sum of the depths of all leaves, which determines the time and memory of `CoordinateAscent`."""
    return int((ensemble.branches.leaf_end - ensemble.branches.leaf_start).sum())


class CoordinateAscent:
    """Stores the interval of cells that each leaf requires of each variable on its path."""

    def __init__(self, ensemble: CellEnsemble) -> None:
        self._ensemble, branches = ensemble, ensemble.branches
        sizes, leaf_count = branches.leaf_end - branches.leaf_start, len(ensemble.leaf_nodes)
        owners = np.arange(len(sizes)).repeat(sizes)
        keys = (ensemble.branch_variables * leaf_count + branches.leaf_end - sizes.cumsum())[owners]
        keys += np.arange(len(keys))
        order = np.argsort(keys, kind="stable")
        keys, owners = keys[order], owners[order]
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        variables, leaves = np.divmod(keys[firsts], leaf_count)
        offsets = ensemble.cell_bounds[variables]
        starts = np.maximum.reduceat(branches.cell_start[owners], firsts) - offsets
        widths = np.maximum(np.minimum.reduceat(branches.cell_end[owners], firsts) - offsets - starts, 0)
        self._cell_counts = np.diff(ensemble.cell_bounds)
        self._cell_type = np.min_scalar_type(self._cell_counts.max(initial=1))
        self._count_type = np.min_scalar_type(np.bincount(leaves).max(initial=1))
        starts, widths = starts.astype(self._cell_type)[:, None], widths.astype(self._cell_type)[:, None]
        limits = variables.searchsorted(np.arange(len(ensemble.variables) + 1))
        self._intervals = [(leaves[a:b], starts[a:b], widths[a:b]) for a, b in pairwise(limits)]
        self._test_count = len(leaves)

    def estimate_sweep_cost(self, row_count: int, score_count: int) -> float:
        """Return the cost of one step along every variable. About a tenth of the leaves contribute to a step."""
        row_cost = self._test_count * (_ROW_COST + score_count * _ACTIVE_COST / 10)
        row_cost += score_count * _CELL_COST * int(self._cell_counts.sum())
        return _STEP_COST * len(self._intervals) + _TEST_COST * self._test_count + row_count * row_cost

    def maximize(
        self, values: Array, offsets: Array, cells: Array, temperature: float, sweep_count: int, seed: int
    ) -> tuple[Array, Array, int]:
        """Maximize min over k of (offsets[k] + the sum of values[k] over the reached leaves) from each row of `cells`.

        `sweep_count` sweeps of Gibbs sampling, cooling from `temperature`, precede the greedy sweeps. Return the final
        cells, their approximate objectives, and the number of sweeps.
        """
        first_cells = self._ensemble.cell_bounds[:-1]
        current = np.ascontiguousarray((cells - first_cells).T, self._cell_type)  # (variables, rows)
        violations = np.zeros((values.shape[1], len(cells)), self._count_type)
        for (leaves, starts, widths), cell in zip(self._intervals, current):
            violations[leaves] += cell - starts >= widths  # the unsigned difference wraps around below `starts`
        scores = offsets[:, None] + np.array([values[:, counts == 0].sum(axis=1) for counts in violations.T]).T
        temperatures = temperature * np.geomspace(1, _FINAL_TEMPERATURE, sweep_count)
        if sweep_count:
            uniform = sample_uniform(len(cells), 2 * int(self._cell_counts.max(initial=1)), seed) / 2 + 0.5
            gumbel_noise = -np.log(-np.log(uniform.clip(1e-12, 1 - 1e-12)))
        for sweep in range(sweep_count + _MAX_GREEDY_SWEEPS):
            previous = scores.min(axis=0)
            for variable, size in enumerate(self._cell_counts.tolist()):
                noise: Array | float = 0.0
                if sweep < sweep_count:
                    shift = (sweep * 7919 + variable * 104729) % (gumbel_noise.shape[1] - size + 1)
                    noise = temperatures[sweep] * np.roll(gumbel_noise[:, shift : shift + size], sweep + variable, 0)
                scores = self._step_along(variable, values, current, violations, scores, noise)
            if sweep >= sweep_count and not (scores.min(axis=0) > previous + 1e-9 * np.abs(previous)).any():
                break
        return current.T + first_cells, scores.min(axis=0), sweep + 2

    def _step_along(
        self, variable: int, values: Array, current: Array, violations: Array, scores: Array, noise: Array | float
    ) -> Array:
        """Move each row to the best cell of `variable`, update `current` and `violations`, and return the scores."""
        (leaves, starts, widths), size = self._intervals[variable], int(self._cell_counts[variable])
        rows = np.arange(current.shape[1])
        other_violations = violations.take(leaves, axis=0)
        other_violations -= current[variable] - starts >= widths
        tests, test_rows = np.divmod(np.flatnonzero(other_violations == 0), len(rows))
        first = test_rows * size + starts.take(tests)
        last, weights = first + widths.take(tests), values.take(leaves.take(tests), axis=1)
        profiles = np.array([sum_over_ranges(first, last, len(rows) * size, row) for row in weights], np.float64)
        profiles = profiles.reshape(len(values), len(rows), size)
        profiles += (scores - profiles[:, rows, current[variable]])[..., None]
        current[variable] = chosen = (profiles.min(axis=0) + noise).argmax(axis=1)
        other_violations += current[variable] - starts >= widths
        violations[leaves] = other_violations
        return profiles[:, rows, chosen]
