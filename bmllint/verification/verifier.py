"""Schedules falsification and branch and bound for one engine and one input box, within a cost budget."""

from collections.abc import Callable

import numpy as np

from bmllint.core.array_types import Array, Box
from bmllint.model.bounder import ObjectiveSearch
from bmllint.model.engine import Engine
from bmllint.verification.branch_and_bound import OutputBranchAndBound
from bmllint.verification.falsifier import Falsifier
from bmllint.verification.result import Bounds, OutputBounds, ReachedLabel
from bmllint.verification.specification import Specification, get_class_labels
from bmllint.verification.thresholds import TerminationThresholds

BUDGET = 4e9  # in the units of BoxBounds.cost; counted instead of timed, so that results are reproducible

# Gap tolerances, as fractions of the reached range. After a quarter of the budget, the looser one applies.
_TIGHT, _ACCEPTABLE = 0.005, 0.04
_QUICK_ROUNDS, _QUICK_BUDGET = 6, 1e7
_GRID_BUDGET = 3e7


def prove_bounds(
    engine: Engine,
    lower: Array,
    upper: Array,
    specification: Specification | None = None,
    effort: float = 1,
    known_inputs: Array | None = None,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Bounds:
    """Bound the outputs for all raw inputs in [lower, upper]. With a `specification`, stop once it is decided.

    `known_inputs` has rows of raw candidate inputs. `progress` receives the fraction of the budget that is spent.
    """
    # Once glibc has freed a block this large, it reuses the memory of smaller ones instead of mapping it afresh.
    # Twelve ACAS Xu properties take 1.1 s instead of 1.4 s, with a third of the page faults. It is never written.
    np.empty(30_000_000, np.uint8)
    with np.errstate(all="ignore"):
        proof = _Proof(
            engine, (np.asarray(lower, np.float64), np.asarray(upper, np.float64)), specification, effort, progress
        )
        try:
            if known_inputs is not None:
                proof.falsifier.add_seeds(known_inputs)
            proof.run()
        except KeyboardInterrupt:
            return proof.build_result()._replace(interrupted=True)
        return proof.build_result()


class _Proof:
    def __init__(
        self,
        engine: Engine,
        box: Box,
        specification: Specification | None,
        effort: float,
        progress: Callable[[float], None],
    ) -> None:
        bounder = engine.create_bounder()
        self.falsifier = Falsifier(
            engine, bounder.as_classifier() if specification and specification.labels is not None else bounder, *box
        )
        self._thresholds = TerminationThresholds(self.falsifier, specification)
        self._budget, self._progress = BUDGET * effort, progress
        # Phases that do not benefit from a higher effort use at most the default budget.
        self._base_budget = min(self._budget, BUDGET)
        # Rounding is monotonic, so the transformed corners enclose every transformed input.
        self._core_box = tuple(np.sort(engine.apply_input_transform(np.array(box)), axis=0))
        self._splitting = OutputBranchAndBound(self.falsifier, self._thresholds, self._core_box)
        self._searches: dict[int, ObjectiveSearch] = {}

    @property
    def upper_bounds(self) -> Array:
        upper_bounds = self._splitting.upper_bounds
        for objective, search in self._searches.items():
            upper_bounds[objective] = min(upper_bounds[objective], search.upper_bound)
        return upper_bounds

    def run(self) -> None:
        quick_budget, root_cost = min(self._base_budget / 20, _QUICK_BUDGET), self._splitting.cost
        if not self._splitting.try_grid_refinement(_TIGHT, min(self._base_budget / 20, _GRID_BUDGET)):
            self._refine(_TIGHT, quick_budget + (self._splitting.cost - root_cost), _QUICK_ROUNDS)
        self._report_progress(self._cost)
        if len(objectives := self._find_open_objectives(_TIGHT)):
            self._searches = self.falsifier.bounder.create_searches(objectives, *self._core_box)
            self_searching = [objective for objective, search in self._searches.items() if search.has_local_search]
            self.falsifier.run_local_search(
                objectives[~np.isin(objectives, self_searching)], self._base_budget / 10, from_seeds=True
            )
            self._splitting.measure_noise(objectives, self._base_budget / 50)
            self._run_objective_searches()
            self._refine(_TIGHT, self._cost + (self._budget - self._cost) / 4)
            self._refine(_ACCEPTABLE, self._budget * 0.9)
        self._thresholds.refines_violations = True
        self.falsifier.run_local_search(self._find_open_objectives(0), self._base_budget / 20, from_seeds=False)

    def build_result(self) -> Bounds:
        if not self._thresholds.has_specification or self._thresholds.is_violated:
            self.falsifier.round_best_points()
        return _build_result(self.falsifier, self.upper_bounds)

    def _run_objective_searches(self) -> None:
        """Give both methods a trial budget. A search continues only if input splitting has no better bound."""
        trial_budget, boxes = max(self._base_budget / 7, self._budget / 25), self._splitting
        winners: list[int] = []
        if self._advance_searches(list(self._searches), self._cost + trial_budget):
            self._assign_objectives(winners)
            self._refine(_TIGHT, self._cost + trial_budget)
            objectives, splitting_bounds = self._find_open_objectives(_TIGHT), boxes.upper_bounds
            winners = [
                t for t, search in self._searches.items() if not splitting_bounds[t] < search.upper_bound < np.inf
            ]
            fraction = np.isin(objectives, winners).mean() if len(objectives) else 0
            self._advance_searches(winners, self._cost + fraction * (self._budget * 0.9 - self._cost))
        self._assign_objectives(winners)

    def _assign_objectives(self, winners: list[int]) -> None:
        thresholds = self._thresholds.compute_thresholds(_TIGHT)
        for objective, search in self._searches.items():
            self._splitting.ignored[objective] = search.upper_bound <= thresholds[objective] or (
                objective in winners and not search.is_stalled
            )

    @property
    def _cost(self) -> float:
        return self.falsifier.cost + self._splitting.cost + sum(search.cost for search in self._searches.values())

    def _has_budget(self, cost_limit: float) -> bool:
        cost = self._cost
        self._thresholds.refines_violations = cost < self._base_budget / 4
        self._report_progress(cost)
        return cost < cost_limit

    def _report_progress(self, cost: float) -> None:
        self._progress(cost / self._budget if cost < self._budget else 1.0)

    def _find_open_objectives(self, tolerance: float) -> Array:
        return np.flatnonzero(self.upper_bounds > self._thresholds.compute_thresholds(tolerance))

    def _refine(self, tolerance: float, cost_limit: float, rounds: float = np.inf) -> None:
        while rounds > 0 and self._has_budget(cost_limit) and self._splitting.refine(tolerance):
            rounds -= 1

    def _advance_searches(self, objectives: list[int], cost_limit: float) -> bool:
        """Advance the search with the lowest cost so far, so that none starves. Return True if any is unfinished."""
        engine, searches = self.falsifier.engine, self._searches
        starts = engine.apply_input_transform(np.vstack([self.falsifier.points, self.falsifier.seeds]))
        while True:
            # A search stops exactly at its threshold, so the threshold is slightly inside the tolerance.
            thresholds = self._thresholds.compute_thresholds(0.9 * _TIGHT)
            is_open = self.upper_bounds > thresholds
            pending = [
                objective for objective in objectives if is_open[objective] and not searches[objective].is_stalled
            ]
            if not pending or not self._has_budget(cost_limit):
                return bool(pending)
            objective = min(pending, key=lambda objective: searches[objective].cost)
            points = searches[objective].advance(thresholds[objective], not self._thresholds.has_specification, starts)
            if len(points):
                self.falsifier.evaluate_candidates(engine.invert_input_transform(points))


def _build_result(falsifier: Falsifier, upper_bounds: Array) -> Bounds:
    outputs = falsifier.engine.output_count
    points = list(dict.fromkeys(map(tuple, falsifier.points.tolist())))
    # Rounding depends on the batch size, and a user reproduces a reported input as a single row.
    values, margins = map(np.concatenate, zip(*(falsifier.evaluate(np.array([point])) for point in points)))
    output_bounds = []
    for output, column in enumerate(values.T):
        min_row, max_row = column.argmin(), column.argmax()  # both return the first nan, if any
        lower, upper = (
            (-np.inf, np.inf) if np.isnan(column[max_row]) else (-upper_bounds[outputs + output], upper_bounds[output])
        )
        numbers = (float(value) + 0.0 for value in (lower, upper, column[min_row], column[max_row]))
        output_bounds.append(OutputBounds._make([*numbers, points[min_row], points[max_row]]))
    if not margins.shape[1]:
        return Bounds(tuple(output_bounds))
    labels = np.array(get_class_labels(falsifier.engine))
    reached = {label: points[margin.argmax()] for label, margin in zip(labels.tolist(), margins.T) if margin.max() >= 0}
    possible = sorted(set(labels[upper_bounds[2 * outputs :] >= 0].tolist()))
    return Bounds(tuple(output_bounds), tuple(possible), tuple(ReachedLabel(*item) for item in sorted(reached.items())))
