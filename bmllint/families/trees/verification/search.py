"""Best-first branch and bound over the cells of a tree ensemble, with Lagrangian dual bounds."""

import heapq
from itertools import count
from typing import NamedTuple

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.sampling import sample_uniform
from bmllint.families.trees.cells import CellEnsemble
from bmllint.families.trees.verification.ascent import CoordinateAscent
from bmllint.families.trees.verification.constraints import build_constraints
from bmllint.families.trees.verification.dual import DualProblem, DualSolution, Multipliers

# Temperatures are fractions of the gap per tree: for the root that of the best leaves, and below it the parent's.
_ROOT_TEMPERATURES = (0.15, 0.015)
_CHILD_TEMPERATURES = (0.28, 0.16)
_ROOT_STAGES, _ROOT_ITERATIONS, _ITERATIONS = 4, 25, 16
_SUBDOMAIN_ITERATIONS = 4  # the cost of restricting, proving and splitting, in iterations
_MAX_STORED_BYTES = 2**26
_ROW_COUNT = 16
_ANNEALING_TEMPERATURE = 1.0  # in typical leaf ranges
_MAX_SWEEPS, _ASCENT_BUDGET = 24, 1e8
_ASCENT_FRACTION = 0.12  # of the cost of a search


class _Subdomain(NamedTuple):
    negated_bound: float
    serial_number: int  # breaks ties in the heap
    packed_states: Array  # one bit per state of the root problem
    constraint_ids: Array  # of the nonzero multipliers
    multipliers: Multipliers
    stage: int  # the number of optimizations that it has inherited

    @property
    def byte_count(self) -> int:
        return sum(array.nbytes + 200 for array in (self.packed_states, self.constraint_ids, *self.multipliers))


class CellSearch:
    """Bounds the maximum of min over k of (offsets[k] + the sum of values[k] over the reached leaves).

    `values` has one column per leaf of `ensemble`. Between calls, `upper_bound` is proved for exact arithmetic.
    """

    def __init__(self, ensemble: CellEnsemble, ascent: CoordinateAscent, values: Array, offsets: Array) -> None:
        self._ensemble, self._ascent = ensemble, ascent
        self._root = DualProblem.from_constraints(ensemble, build_constraints(ensemble), values, offsets)
        self.cost = self._ascent_cost = 0.0
        self._best_score, self._best_cells = -np.inf, ensemble.cell_bounds[:-1]
        self._closed_bound = -np.inf
        self._serial_numbers = count()
        tree_starts = ensemble.tree_bounds[:-1]
        maxima, minima = (extreme.reduceat(values, tree_starts, axis=1) for extreme in (np.maximum, np.minimum))
        self._naive_bound = float((maxima.sum(axis=1) + offsets).min())
        self._leaf_range = float((maxima - minima).max(axis=0).mean())
        self._queue: list[_Subdomain] = []
        self._stored_bytes = 0
        multipliers = Multipliers(
            np.zeros(0), np.full(len(values), 1 / len(values)), np.zeros(ensemble.cell_bounds[-1])
        )
        self._push(np.inf, np.ones(self._root.state_count, bool), np.zeros(0, np.int32), multipliers, 0)

    @property
    def upper_bound(self) -> float:
        return max(self._closed_bound, -self._queue[0].negated_bound) if self._queue else self._closed_bound

    @property
    def is_finished(self) -> bool:
        return not self._queue or self._stored_bytes > _MAX_STORED_BYTES

    def search_from_points(self, points: Array) -> Array:
        """Run an annealed coordinate ascent from the first of `points`, and return the best points that it finds."""
        cells = self._ensemble.locate_cells(points[:_ROW_COUNT])
        return self._run_ascent(np.resize(cells, (_ROW_COUNT, cells.shape[1])), _ANNEALING_TEMPERATURE)

    def advance(self, threshold: float) -> Array | None:
        """Bound and split the subdomain with the highest bound. Return candidate points, if there are new ones.

        Everything whose bound is at most `threshold` is closed.
        """
        subdomain = heapq.heappop(self._queue)
        self._stored_bytes -= subdomain.byte_count
        is_kept = np.unpackbits(subdomain.packed_states, count=self._root.state_count).view(bool)
        self.cost += self._root.iteration_cost
        if (problem := self._root.restrict(is_kept)) is None:
            return None
        solution = self._optimize(problem, subdomain, threshold)
        state_bounds = np.minimum(problem.prove_state_bounds(solution.multipliers), -subdomain.negated_bound)
        # Without constraints the bound is exact, apart from the allowance and the choice of the mixture.
        is_open = (state_bounds > threshold) & bool(len(problem.constraint_ids))
        if is_open.any():
            self._queue_children(problem, solution, np.where(is_open, state_bounds, -np.inf), subdomain.stage + 1)
        self._closed_bound = max(self._closed_bound, float(state_bounds[~is_open].max(initial=-np.inf)))
        is_due = subdomain.stage + 1 >= _ROOT_STAGES and self._ascent_cost < _ASCENT_FRACTION * self.cost
        if state_bounds.max() <= threshold or not (is_due or not is_open.any() or subdomain.stage + 1 == _ROOT_STAGES):
            return None
        cells = self._sample_cells(problem, solution.masses)
        return self._run_ascent(cells, _ANNEALING_TEMPERATURE / 2 if is_open.any() else 0)

    def _optimize(self, problem: DualProblem, subdomain: _Subdomain, threshold: float) -> DualSolution:
        multipliers = np.zeros(len(self._root.constraint_ids))
        multipliers[subdomain.constraint_ids] = subdomain.multipliers.constraints
        if subdomain.stage < _ROOT_STAGES:
            schedule = np.geomspace(*_ROOT_TEMPERATURES, _ROOT_STAGES * _ROOT_ITERATIONS).reshape(_ROOT_STAGES, -1)
            temperatures = schedule[subdomain.stage] * (self._naive_bound - self._best_score)
        else:
            temperatures = np.geomspace(*_CHILD_TEMPERATURES, _ITERATIONS) * (
                -subdomain.negated_bound - self._best_score
            )
        temperatures = np.fmax(temperatures / problem.tree_count, 1e-9 * self._leaf_range + 1e-300)
        cell_logits = subdomain.multipliers.cell_logits[self._get_cell_ids(problem)]
        start = Multipliers(multipliers[problem.constraint_ids], subdomain.multipliers.mixture, cell_logits)
        solution = problem.optimize(start, temperatures, threshold - 1e-6 * self._leaf_range)
        self.cost += (solution.iteration_count + _SUBDOMAIN_ITERATIONS) * problem.iteration_cost
        return solution

    def _queue_children(self, problem: DualProblem, solution: DualSolution, state_bounds: Array, stage: int) -> None:
        """`state_bounds` is -inf for closed states. The root is queued again until its last stage."""
        nonzero = np.flatnonzero(solution.multipliers.constraints)
        cell_logits = np.zeros(self._root.state_count - self._root.leaf_count)
        cell_logits[self._get_cell_ids(problem)] = solution.multipliers.cell_logits
        multipliers = Multipliers(solution.multipliers.constraints[nonzero], solution.multipliers.mixture, cell_logits)
        constraint_ids = problem.constraint_ids[nonzero].astype(np.int32)
        start, middle, end = problem.choose_split(solution) if stage >= _ROOT_STAGES else (0, 0, problem.state_count)
        for kept, removed in ((slice(start, middle), slice(middle, end)), (slice(middle, end), slice(start, middle))):
            if (bound := float(state_bounds[kept].max(initial=-np.inf))) > -np.inf:
                is_kept = np.zeros(self._root.state_count, bool)
                is_kept[problem.state_ids] = state_bounds > -np.inf
                is_kept[problem.state_ids[removed]] = False
                self._push(bound, is_kept, constraint_ids, multipliers, stage)

    def _get_cell_ids(self, problem: DualProblem) -> Array:
        return problem.state_ids[problem.leaf_count :] - self._root.leaf_count

    def _push(self, bound: float, is_kept: Array, constraint_ids: Array, multipliers: Multipliers, stage: int) -> None:
        subdomain = _Subdomain(
            -bound, next(self._serial_numbers), np.packbits(is_kept), constraint_ids, multipliers, stage
        )
        heapq.heappush(self._queue, subdomain)
        self._stored_bytes += subdomain.byte_count

    def _sample_cells(self, problem: DualProblem, masses: Array) -> Array:
        """Draw rows of cells from the dual's softmax weights. The first row is the best one so far."""
        bounds = problem.group_bounds[problem.tree_count :] - problem.leaf_count
        draws = sample_uniform(_ROW_COUNT, len(bounds) - 1, next(self._serial_numbers)) / 2 + 0.5
        cells = masses[problem.leaf_count :].cumsum().searchsorted(draws + np.arange(len(bounds) - 1))
        cells = self._get_cell_ids(problem)[cells.clip(bounds[:-1], bounds[1:] - 1)]
        cells[0] = self._best_cells
        return cells

    def _run_ascent(self, cells: Array, temperature: float) -> Array:
        root = self._root
        sweep_cost = self._ascent.estimate_sweep_cost(len(cells), len(root.values))
        sweep_count = int(min(_ASCENT_BUDGET // max(sweep_cost, 1), _MAX_SWEEPS)) if temperature else 0
        cells, scores, sweep_count = self._ascent.maximize(
            root.values, root.offsets, cells, temperature * self._leaf_range, sweep_count, next(self._serial_numbers)
        )
        self.cost += sweep_count * sweep_cost
        self._ascent_cost += sweep_count * sweep_cost
        best_rows = np.argsort(-scores, kind="stable")[:4]
        if scores[best_rows[0]] > self._best_score:
            self._best_score, self._best_cells = float(scores[best_rows[0]]), cells[best_rows[0]]
        return self._ensemble.create_points(cells[best_rows])
