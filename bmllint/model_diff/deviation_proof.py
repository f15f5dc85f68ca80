"""Proves |new(x) - old(x)| <= limit for every x in a box, or finds a counterexample."""

import numpy as np

from bmllint.core.array_types import Array, Box
from bmllint.model.bounder import Bounder, BoxBounds, compute_midpoint
from bmllint.model.difference import bound_deviation, subtract_engines
from bmllint.model.engine import FP64_ROUNDING, Engine
from bmllint.model.family import DifferenceEngine
from bmllint.model_diff.deviation_search import DeviationSearch
from bmllint.verification.branch_and_bound import ROUND_OVERHEAD, BoxBatch, BoxBranchAndBound, is_valid_split
from bmllint.verification.specification import Specification
from bmllint.verification.verifier import BUDGET, prove_bounds

# Per unit of effort. For a larger engine, one round takes seconds and decides nothing.
_MAX_MULTIPLY_ADDS = 2_000_000


def prove_limits(search: DeviationSearch, box: Box, limits: Array, effort: float) -> Array:
    """Return whether each output's limit is proved. `search` records the worst inputs that are evaluated."""
    old, new = search.old, search.new
    proved = limits == np.inf
    if (bound := bound_deviation(new, old, box)) is not None:
        proved |= bound <= limits
    if proved.all() or max(old.multiply_adds, new.multiply_adds) > _MAX_MULTIPLY_ADDS * effort:
        return proved
    limits = np.where(proved, np.inf, limits)
    if subtraction := subtract_engines(new, old, box):
        return proved | _prove_with_difference_engine(subtraction, search, box, limits, effort)
    return proved | _prove_with_separate_bounds(search, box, limits, BUDGET * effort)


def _prove_with_difference_engine(
    subtraction: DifferenceEngine, search: DeviationSearch, box: Box, limits: Array, effort: float
) -> Array:
    """Verify the difference engine. Shared terms cancel, so its bounds are much tighter than separate bounds."""
    reduced_limits = limits - subtraction.allowance
    specification = Specification([(-limit, limit) for limit in np.fmax(reduced_limits, 0).tolist()])
    bounds = prove_bounds(subtraction.engine, *box, specification, effort, known_inputs=search.points)
    if bounds.interrupted:
        raise KeyboardInterrupt
    search.evaluate_candidates(
        np.array([point for output in bounds.outputs for point in (output.reached_low_at, output.reached_high_at)])
    )
    return np.array([(-output.low, output.high) for output in bounds.outputs]).max(axis=1) <= reduced_limits


def _prove_with_separate_bounds(search: DeviationSearch, box: Box, limits: Array, budget: float) -> Array:
    """Bound the two engines separately, and split `box` until their bounds are within `limits` of each other."""
    solver = _DeviationBranchAndBound(search, box, limits)
    while solver.cost < budget and (search.max_deviations <= limits).all() and solver.run_round():
        pass
    return solver.upper_bounds <= limits


class _DeviationBranchAndBound(BoxBranchAndBound):
    """Branch and bound on |new(x) - old(x)| per output, over raw inputs."""

    def __init__(self, search: DeviationSearch, box: Box, limits: Array) -> None:
        self._search, self._limits = search, limits
        self._old_bounder, self._new_bounder = search.old.create_bounder(), search.new.create_bounder()
        super().__init__(box)

    def _bound_boxes(self, lower: Array, upper: Array) -> tuple[BoxBatch, Array]:
        old, new = self._search.old, self._search.new
        old_range, old_bounds = _bound_outputs(old, self._old_bounder, lower, upper)
        new_range, new_bounds = _bound_outputs(new, self._new_bounder, lower, upper)
        # The factor covers the rounding of the subtraction and of the multiplication itself.
        deviations = np.maximum(new_range[1] - old_range[0], old_range[1] - new_range[0]) * (1 + 4 * FP64_ROUNDING)
        deviations[np.isnan(deviations)] = np.inf

        # Use the split of the engine with the wider bounds, or the midpoint if that split is invalid in raw inputs.
        old_is_wider = np.ptp(old_range, axis=0).sum(axis=1) > np.ptp(new_range, axis=0).sum(axis=1)
        split_input = np.where(old_is_wider, old_bounds.splits.input, new_bounds.splits.input)
        split_value = np.where(old_is_wider, _to_raw_splits(old, old_bounds), _to_raw_splits(new, new_bounds))
        for fallback in (compute_midpoint(lower, upper)[np.arange(len(lower)), split_input], np.nan):
            split_value = np.where(is_valid_split(lower, upper, split_input, split_value), split_value, fallback)

        cost = old_bounds.cost + new_bounds.cost
        self.cost += cost.sum() + old_bounds.overhead + new_bounds.overhead + ROUND_OVERHEAD
        return BoxBatch(lower, upper, deviations, split_input, split_value, cost), np.empty(0)

    def _compute_priorities(self, objective_bounds: Array) -> Array:
        return np.where(objective_bounds > self._limits, objective_bounds - self._limits, 0)

    def _search_counterexamples(self, boxes: BoxBatch, slopes: Array) -> None:
        self._search.evaluate_candidates(compute_midpoint(boxes.lower, boxes.upper))


def _bound_outputs(engine: Engine, bounder: Bounder, lower: Array, upper: Array) -> tuple[Array, BoxBounds]:
    """Return the output range on raw boxes, shape (2, boxes, outputs), and the bounder's result.

    Rounding is monotonic, so the transformed endpoints of an interval enclose all of its transformed values.
    """
    bounds = bounder.compute_bounds(
        *np.sort([engine.apply_input_transform(lower), engine.apply_input_transform(upper)], axis=0)
    )
    endpoints = engine.apply_output_transform(bounds.lower), engine.apply_output_transform(bounds.upper)
    return np.array([np.minimum(*endpoints), np.maximum(*endpoints)]), bounds


def _to_raw_splits(engine: Engine, bounds: BoxBounds) -> Array:
    inputs, values = bounds.splits
    return engine.invert_input_transform(values[:, None].repeat(engine.input_count, axis=1))[
        np.arange(len(values)), inputs
    ]
