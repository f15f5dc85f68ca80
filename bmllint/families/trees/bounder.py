"""Bounds on a tree ensemble: the sums over all trees of the minimum and maximum leaf that a box reaches."""

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.trees.engine import BoxTraversal, ForkVisits, TreeEngine
from bmllint.families.trees.link import bound_exp
from bmllint.model.bounder import Bounder, BoxBounds, ObjectiveSearch, Splits
from bmllint.model.engine import FP64_ROUNDING

_VISIT_COST = 35
_LEVEL_COST = 2.5e4


class TreeBounder(Bounder):
    def __init__(self, engine: TreeEngine) -> None:
        self._engine = engine
        self.labels = np.empty(0)
        depth = len(engine.levels)
        self.row_cost = 6.0 * len(engine.roots) * (depth + 4)
        self.call_cost = 6e3 * (depth + 4)

    def compute_class_margins(self, inputs: Array, outputs: Array) -> Array:
        return np.empty((len(inputs), 0))

    def compute_bounds(self, lower: Array, upper: Array) -> BoxBounds:
        engine, box_count = self._engine, len(lower)
        traversal = engine.traverse_boxes(engine.roots, lower, upper)
        splits = choose_splits(
            engine, traversal.forks, (traversal.max_leaves - traversal.min_leaves).ravel(), box_count
        )
        totals = self._sum_leaves(traversal.min_leaves, -1), self._sum_leaves(traversal.max_leaves, 1)
        if engine.has_exp_link:
            totals = bound_exp(totals[0], -1), bound_exp(totals[1], 1)
        slopes = np.zeros((box_count, 1, engine.input_count))
        return BoxBounds(*totals, np.empty((box_count, 0)), slopes, splits, *estimate_traversal_cost(traversal))

    def create_searches(self, objectives: Array, lower: Array, upper: Array) -> dict[int, ObjectiveSearch]:
        from bmllint.families.trees.verification.objective_search import EnsembleCache, OutputSearch

        cache = EnsembleCache(self._engine, (lower, upper))
        return {index: OutputSearch(self._engine, cache, 1 - 2 * index) for index in objectives.tolist()}

    def find_extreme_points(self, lower: Array, upper: Array, starts: Array, restart_count: int) -> Array:
        from bmllint.families.trees.verification.objective_search import find_extreme_points

        return find_extreme_points(self._engine, (lower, upper), starts, restart_count)

    def _sum_leaves(self, leaves: Array, direction: int) -> Array:
        """Return base + sum(leaves), shifted in `direction` (-1 or 1) by 8 * (trees - 1) * u * sum(|terms|).

        Rounding is monotonic, so only the sum of the extreme leaves needs an allowance. One tree needs none.
        """
        base = self._engine.base[0]
        magnitude = np.abs(leaves).sum(axis=1, keepdims=True) + abs(base)
        return (
            leaves.sum(axis=1, keepdims=True) + base + direction * 8 * (leaves.shape[1] - 1) * FP64_ROUNDING * magnitude
        )


def choose_splits(engine: TreeEngine, forks: ForkVisits, leaf_ranges: Array, box_count: int) -> Splits:
    """Split the input with the highest fork weight, at the threshold closest to the weighted mean.

    A fork's weight is its tree's leaf range / (1 + depth)^4, which favours shallow forks.
    """
    box, inputs = forks.pair // len(engine.roots), engine.split_inputs[forks.node]
    weights = np.fmin(leaf_ranges[forks.pair], 1e100) / (1.0 + forks.depth) ** 4
    split_scores = np.bincount(box * engine.input_count + inputs, weights, box_count * engine.input_count).reshape(
        box_count, -1
    )
    chosen = split_scores.argmax(axis=1)
    on_chosen = np.flatnonzero(inputs == chosen[box])
    box, weights, thresholds = box[on_chosen], weights[on_chosen], engine.thresholds[forks.node[on_chosen]]
    means = np.bincount(box, weights * thresholds, box_count) / split_scores.max(axis=1)
    distances, nearest = np.fmin(np.abs(thresholds - means[box]), np.inf), np.full(box_count, np.inf)
    np.minimum.at(nearest, box, distances)
    split_values, is_nearest = np.full(box_count, np.nan), distances == nearest[box]
    np.fmin.at(split_values, box[is_nearest], thresholds[is_nearest])
    return Splits(chosen, split_values)


def estimate_traversal_cost(traversal: BoxTraversal) -> tuple[Array, float]:
    """Return the cost of each box, in proportion to its reachable leaves, and the overhead."""
    total = _VISIT_COST * (traversal.visit_count + len(traversal.forks.node))
    return total * traversal.leaf_counts / traversal.leaf_counts.sum(), traversal.level_count * _LEVEL_COST
