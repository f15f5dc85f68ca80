"""Best-first branch and bound with input splitting, over batches of boxes."""

import math
from abc import ABC, abstractmethod
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bmllint.core.array_types import Array, Box
from bmllint.model.bounder import FP64_TINY, Splits, compute_midpoint
from bmllint.verification.bisection import bisect_boxes, subdivide_boxes
from bmllint.verification.falsifier import Falsifier
from bmllint.verification.thresholds import TerminationThresholds

# Costs are in the units of BoxBounds.cost.
_ROUND_BUDGET = 1e7  # also limits the memory of a batch
ROUND_OVERHEAD = 3e5
_SORT_COST, _COPY_COST = 150, 6  # per open subdomain, and per stored number
_AMORTIZATION = 16  # the minimum cost of splitting in a round, as a multiple of the cost of copying the open subdomains
_SUBDOMAIN_COST, _COLUMN_COST = 300, 30  # bookkeeping per new subdomain, and per input or objective of it
_MAX_STORED_NUMBERS = 2**22
_CHUNK_NUMBERS = 2**16  # temporary arrays of this size stay in the CPU cache
_CLASS_PRIORITY = 0.02  # an undecided class has the priority of a gap of this fraction of an output's range
_NOISE_MARGIN = 1.5  # the rounding allowance near the best point may exceed the one at that point
_GRID_MAX_INPUTS, _GRID_MAX_ROUNDS = 7, 12
_GRID_MIN_LEVELS, _GRID_MAX_LEVELS = 4, 8  # of splits per round; the minimum must be affordable at the root
_GRID_MAX_GROWTH = 4  # the subdomains of round n cost up to min(n, 4) * ROUND_OVERHEAD


class BoxBatch(NamedTuple):
    """Subdomains with their bounds. Every array has one row per subdomain."""

    lower: Array  # (boxes, inputs)
    upper: Array  # (boxes, inputs)
    objective_bounds: Array  # (boxes, objectives): proved upper bounds, never nan
    split_input: Array
    split_value: Array  # nan if the subdomain cannot be split
    cost: Array

    def select_rows(self, rows: Array) -> BoxBatch:
        return BoxBatch(*(column[rows] for column in self))


class BoxBranchAndBound(ABC):
    """Tightens proved upper bounds on several objectives over one box. Subclasses define the objectives."""

    def __init__(self, box: Box) -> None:
        self.cost = 0.0
        self._subdomains, _ = self._bound_boxes(box[0][None], box[1][None])
        self._closed_bounds = np.full(self._subdomains.objective_bounds.shape[1], -np.inf)

    @property
    def upper_bounds(self) -> Array:
        """The proved upper bound of each objective over the whole box."""
        return np.maximum(self._closed_bounds, self._subdomains.objective_bounds.max(axis=0, initial=-np.inf))

    def run_round(self) -> bool:
        """Split the subdomains with the highest priority. Return False if none is open, or too many are."""
        subdomains = self._subdomains
        step = max(_CHUNK_NUMBERS // len(self._closed_bounds), 1)
        chunks = (subdomains.objective_bounds[start : start + step] for start in range(0, len(subdomains.cost), step))
        priorities = np.concatenate([self._compute_priorities(chunk).max(axis=1) for chunk in chunks])
        is_open = (priorities > 0) & ~np.isnan(subdomains.split_value)
        order = np.flatnonzero(is_open)
        order = order[np.argsort(-priorities[order], kind="stable")]
        stored_count = len(order) * (2 * subdomains.lower.shape[1] + len(self._closed_bounds))
        if not len(order) or stored_count > _MAX_STORED_NUMBERS:
            return False
        # The children cost twice as much as their parents. A large queue is worth sorting only for several batches.
        batch_count = max(int(_AMORTIZATION * _COPY_COST * stored_count / _ROUND_BUDGET), 1)
        limits = np.arange(1, batch_count + 1) * (_ROUND_BUDGET / 2)
        ends = np.maximum(np.searchsorted(np.cumsum(subdomains.cost[order]), limits), 1).tolist()
        children = [
            self._split_boxes(subdomains.select_rows(order[start:end]))
            for start, end in pairwise([0, *ends])
            if start < end
        ]
        closed_bounds = subdomains.objective_bounds[~is_open].max(axis=0, initial=-np.inf)
        self._closed_bounds = np.maximum(self._closed_bounds, closed_bounds)
        self._subdomains = BoxBatch(*map(np.concatenate, zip(subdomains.select_rows(order[ends[-1] :]), *children)))
        self.cost += _SORT_COST * len(order) + _COPY_COST * stored_count
        return True

    def _split_boxes(self, parents: BoxBatch) -> BoxBatch:
        """Return children that cover `parents`. Each inherits its parent's bounds."""
        children, slopes = self._bound_boxes(*self._divide_boxes(parents))
        by_parent = children.objective_bounds.reshape(-1, *parents.objective_bounds.shape)
        inherited = np.minimum(by_parent, parents.objective_bounds).reshape(children.objective_bounds.shape)
        children = children._replace(objective_bounds=inherited)
        self._search_counterexamples(children, slopes)
        return children

    def _divide_boxes(self, parents: BoxBatch) -> Box:
        """Return boxes that cover `parents`, in which row i belongs to parent i modulo the number of parents."""
        return bisect_boxes(parents.lower, parents.upper, Splits(parents.split_input, parents.split_value))

    @abstractmethod
    def _bound_boxes(self, lower: Array, upper: Array) -> tuple[BoxBatch, Array]:
        """Bound the objectives on each box and add up the cost. Also return slopes, shape (boxes, outputs, inputs)."""

    @abstractmethod
    def _compute_priorities(self, objective_bounds: Array) -> Array:
        """Return priorities of shape (boxes, objectives), positive only where the bound must still be tightened."""

    @abstractmethod
    def _search_counterexamples(self, boxes: BoxBatch, slopes: Array) -> None:
        """Evaluate promising points of the new subdomains."""


def is_valid_split(lower: Array, upper: Array, split_input: Array, split_value: Array) -> Array:
    """Return, per box, whether both children would be non-empty."""
    rows = np.arange(len(lower))
    return (lower[rows, split_input] <= split_value) & (split_value < upper[rows, split_input])


class OutputBranchAndBound(BoxBranchAndBound):
    """Branch and bound on the objectives of a `Falsifier`: outputs, negated outputs and class margins."""

    def __init__(self, falsifier: Falsifier, thresholds: TerminationThresholds, box: Box) -> None:
        """`box` bounds the transformed inputs."""
        self._engine, self._bounder = falsifier.engine, falsifier.bounder
        self._falsifier, self._thresholds = falsifier, thresholds
        self.ignored = np.zeros(falsifier.objective_count, bool)  # objectives that an ObjectiveSearch handles
        self._tolerance = 0.0
        self._grid_scales: Array | None = None  # the widths of the root, during `try_grid_refinement`
        self._grid_round_cost = ROUND_OVERHEAD
        super().__init__(box)
        self._root_margins = self._subdomains.objective_bounds[0, thresholds.bound_count :]
        self._root_cost = self._subdomains.cost[0]

    def refine(self, tolerance: float) -> bool:
        """Run one round. Return False once each gap is at most `tolerance` times its output's reached range."""
        self._tolerance = tolerance
        return self.run_round()

    def try_grid_refinement(self, tolerance: float, budget: float) -> bool:
        """Split the root by several levels per round. Unless that closes all gaps, restore it and return False.

        On a small model, the fixed cost of a round exceeds that of its subdomains, so a few wide rounds are faster.
        The extra splits ignore the model, so keeping them could multiply the work of a long proof.
        """
        root, closed_bounds = self._subdomains, self._closed_bounds
        widths = root.upper[0] - root.lower[0]
        is_small = np.count_nonzero(widths) <= _GRID_MAX_INPUTS
        is_small &= self._root_cost * 2**_GRID_MIN_LEVELS <= ROUND_OVERHEAD
        if not (is_small and self._engine.is_smooth and np.isfinite(widths).all()):
            return False
        self._grid_scales = np.where(widths > 0, widths, 1)
        for round_number in range(1, _GRID_MAX_ROUNDS + 1):
            self._grid_round_cost = min(round_number, _GRID_MAX_GROWTH) * ROUND_OVERHEAD
            if self.cost > budget or not self.refine(tolerance):
                break
        self._grid_scales = None
        if is_open := (self.upper_bounds > self._thresholds.compute_thresholds(tolerance)).any():
            self._subdomains, self._closed_bounds = root, closed_bounds
        return not is_open

    def _divide_boxes(self, parents: BoxBatch) -> Box:
        lower, upper = super()._divide_boxes(parents)
        if self._grid_scales is None:
            return lower, upper
        level_count = min(int(math.log2(self._grid_round_cost / parents.cost.sum())), _GRID_MAX_LEVELS)
        return subdivide_boxes(lower, upper, level_count - 1, self._grid_scales)

    def measure_noise(self, objectives: Array, budget: float) -> None:
        """Record the rounding allowance at each objective's best point, which is a gap that no split can close."""
        max_count = min(budget, _ROUND_BUDGET) // (self._root_cost + self._bounder.call_cost)
        objectives = objectives[objectives < self._thresholds.bound_count][: int(max_count)]
        if len(objectives):
            points = self._engine.apply_input_transform(self._falsifier.points[objectives])
            bounds = self._bound_boxes(points, points)[0].objective_bounds
            gaps = bounds[np.arange(len(objectives)), objectives] - self._falsifier.scores[objectives]
            self._thresholds.noise[objectives] = np.where(np.isfinite(gaps), _NOISE_MARGIN * gaps, 0)

    def _compute_priorities(self, objective_bounds: Array) -> Array:
        count, widths = self._thresholds.bound_count, self._thresholds.widths
        priorities = objective_bounds - self._falsifier.scores
        gaps, class_priorities = priorities[:, :count], priorities[:, count:]
        gaps /= np.where(widths > 0, widths, 1)  # while the reached range has width 0, absolute gaps define the order
        gaps += FP64_TINY
        if class_priorities.size:
            relative_margins = np.fmin(np.abs(objective_bounds[:, count:] / self._root_margins), 1)
            class_priorities[:] = _CLASS_PRIORITY * (1 + relative_margins)
        thresholds = np.where(self.ignored, np.inf, self._thresholds.compute_thresholds(self._tolerance))
        return np.where(objective_bounds > thresholds, priorities, 0)

    def _search_counterexamples(self, boxes: BoxBatch, slopes: Array) -> None:
        """Evaluate each open box's centre, and the corner that maximizes its highest-priority objective's slope."""
        priorities = self._compute_priorities(boxes.objective_bounds)
        rows = np.flatnonzero(priorities.any(axis=1))
        if len(rows):
            objectives, lower, upper = priorities[rows].argmax(axis=1), boxes.lower[rows], boxes.upper[rows]
            signs = np.where(objectives < self._engine.output_count, 1, -1)[:, None]
            gradients, centres = (
                slopes[rows, objectives % self._engine.output_count] * signs,
                compute_midpoint(lower, upper),
            )
            corners = np.where(gradients > 0, upper, np.where(gradients < 0, lower, centres))
            self._falsifier.evaluate_candidates(
                self._engine.invert_input_transform(np.concatenate([centres, corners[gradients.any(axis=1)]]))
            )

    def _bound_boxes(self, lower: Array, upper: Array) -> tuple[BoxBatch, Array]:
        engine, bounds = self._engine, self._bounder.compute_bounds(lower, upper)
        endpoints = engine.apply_output_transform(bounds.lower), engine.apply_output_transform(bounds.upper)
        objective_bounds = np.concatenate(
            [np.maximum(*endpoints), -np.minimum(*endpoints), bounds.class_margins], axis=1
        )
        objective_bounds[np.isnan(objective_bounds)] = np.inf
        split_input, split_value = bounds.splits
        split_value = np.where(is_valid_split(lower, upper, split_input, split_value), split_value, np.nan)
        cost = bounds.cost + _SUBDOMAIN_COST + _COLUMN_COST * (engine.input_count + self._falsifier.objective_count)
        self.cost += cost.sum() + bounds.overhead + ROUND_OVERHEAD
        slopes = bounds.slopes * engine.output_transform.scalings[:, None] if engine.output_transform else bounds.slopes
        return BoxBatch(lower, upper, objective_bounds, split_input, split_value, cost), slopes
