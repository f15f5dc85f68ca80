"""The classes that a tree classifier can predict on a box, from the extreme reachable weights of each tree."""

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.tree_classifier.engine import TreeClassifierEngine, compare_classes
from bmllint.families.trees.bounder import TreeBounder, choose_splits, estimate_traversal_cost
from bmllint.model.bounder import Bounder, BoxBounds, ObjectiveSearch, apply_margin_signs

_CLASS_COST = 0.3  # per class, relative to the traversal, if leaves have one weight per class


class TreeClassifierBounder(Bounder):
    def __init__(self, engine: TreeClassifierEngine) -> None:
        self._engine = engine
        self.labels = engine.labels
        regressor = TreeBounder(engine.trees)
        self.row_cost, self.call_cost = 2 * regressor.row_cost + 4 * engine.multiply_adds, 3 * regressor.call_cost

    def compute_class_margins(self, inputs: Array, outputs: Array) -> Array:
        scores = self._engine.compute_decision_function(inputs)
        return apply_margin_signs(compare_classes(scores, scores)[0], outputs == self.labels)

    def compute_bounds(self, lower: Array, upper: Array) -> BoxBounds:
        engine, box_count = self._engine, len(lower)
        traversal = engine.trees.traverse_boxes(engine.trees.roots, lower, upper)
        min_weights, max_weights = engine.find_extreme_weights(traversal)
        margins, can_win = compare_classes(*engine.sum_extreme_weights(min_weights, max_weights))
        cost, overhead = estimate_traversal_cost(traversal)
        if engine.tree_classes is None:
            weight_ranges = ((max_weights - min_weights) * can_win).sum(axis=2).T
            cost = cost * (1 + _CLASS_COST * len(self.labels))
        else:
            weight_ranges = (max_weights - min_weights).T * can_win[:, engine.tree_classes]
        return BoxBounds(
            np.where(can_win, self.labels, np.inf).min(axis=1, keepdims=True),
            np.where(can_win, self.labels, -np.inf).max(axis=1, keepdims=True),
            apply_margin_signs(margins, can_win),
            np.zeros((box_count, 1, engine.input_count)),
            choose_splits(engine.trees, traversal.forks, weight_ranges.ravel(), box_count),
            cost,
            overhead + self.call_cost,
        )

    def create_searches(self, objectives: Array, lower: Array, upper: Array) -> dict[int, ObjectiveSearch]:
        from bmllint.families.tree_classifier.margin_search import MarginSearch
        from bmllint.families.trees.verification.objective_search import EnsembleCache

        cache = EnsembleCache(self._engine.trees, (lower, upper))
        # The first two objectives are the output and its negation.
        return {index: MarginSearch(self._engine, cache, index - 2) for index in objectives.tolist() if index >= 2}
