"""Bounds the lead of one class over its rivals by the Lagrangian dual."""

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.tree_classifier.engine import TreeClassifierEngine
from bmllint.families.trees.cells import CellEnsemble
from bmllint.families.trees.verification.objective_search import EnsembleCache, TreeObjectiveSearch

_MAX_RIVALS = 8


class MarginSearch(TreeObjectiveSearch):
    """Any subset of the rivals gives a valid bound. The search uses the classes that it has seen win."""

    def __init__(self, engine: TreeClassifierEngine, cache: EnsembleCache, class_index: int) -> None:
        super().__init__(cache)
        self._engine, self._class_index = engine, class_index
        self._rivals: list[int] = []

    def advance(self, threshold: float, may_settle: bool, starts: Array) -> Array:
        points = super().advance(threshold, may_settle, starts)
        if len(points) and len(self._rivals) < min(_MAX_RIVALS, len(self._engine.labels) - 1):
            scores = self._engine.compute_decision_function(points)
            beats_rivals = scores[:, self._class_index] >= scores[:, self._rivals].max(axis=1)
            if self._add_rivals(scores[beats_rivals]):  # the current rivals cannot exclude the class
                self._search, self.is_stalled = None, False
        return points

    def _add_rivals(self, scores: Array) -> bool:
        """Add the classes that win most often in `scores`, and return whether there were new ones."""
        win_counts = np.bincount(scores.argmax(axis=1), minlength=scores.shape[1])
        win_counts[[self._class_index, *self._rivals]] = 0
        winners = np.argsort(-win_counts, kind="stable")[: np.count_nonzero(win_counts)]
        self._rivals = [*self._rivals, *winners.tolist()][:_MAX_RIVALS]
        return bool(len(winners))

    def _select_trees(self, starts: Array) -> Array:
        engine = self._engine
        if not self._rivals:
            scores = engine.compute_decision_function(starts)
            scores[:, self._class_index] = -np.inf
            self._add_rivals(scores)
        if not self._rivals or not np.isfinite(engine.score_errors).all():
            return np.zeros(0, np.intp)
        if engine.tree_classes is None:
            return np.arange(len(engine.trees.roots))
        return np.flatnonzero(np.isin(engine.tree_classes, [self._class_index, *self._rivals]))

    def _compute_leaf_values(self, ensemble: CellEnsemble) -> tuple[Array, Array]:
        engine, classes = self._engine, np.array([self._class_index, *self._rivals])
        weights = engine.weights.values[ensemble.leaf_nodes]
        if engine.tree_classes is None:
            weights = weights[:, classes].T
        else:
            trees = engine.trees.roots.searchsorted(ensemble.leaf_nodes, "right") - 1
            weights = weights * (engine.tree_classes[trees] == classes[:, None])
        # The fp64 term of `score_errors` also covers the rounding of these differences.
        base, errors = engine.base[classes], engine.score_errors[classes]
        return np.ascontiguousarray(weights[0] - weights[1:]), base[0] - base[1:] + (errors[0] + errors[1:])

    def _convert_threshold(self, threshold: float) -> float:
        return threshold

    def _convert_bound(self, bound: float) -> float:
        return bound
