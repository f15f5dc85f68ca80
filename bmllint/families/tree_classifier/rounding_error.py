"""The rounding error of a tree classifier's scores, and the labels that are possible within it."""

from collections.abc import Callable

import numpy as np

from bmllint.core.array_types import Array, Box
from bmllint.families.tree_classifier.engine import TreeClassifierEngine
from bmllint.families.trees.rounding_error import BATCH_PAIRS, estimate_rounding_count
from bmllint.model.rounding_error import RoundingModel, has_fp32_values


class TreeClassifierRoundingModel(RoundingModel):
    always_rounds_inputs = True  # as scikit-learn and ONNX do

    def __init__(self, engine: TreeClassifierEngine) -> None:
        self._engine = engine
        self.stores_fp32 = has_fp32_values(engine.weights.values[engine.trees.is_leaf])
        self._magnitudes = engine.weights._replace(values=np.abs(engine.weights.values))

    def estimate_decision_error(self, inputs: Array, in_fp32: Array) -> Array:
        trees = self._engine.trees
        magnitudes = trees.sum_leaves(inputs, self._magnitudes) + np.abs(self._engine.base)
        return estimate_rounding_count(len(trees.roots)) * self.get_storage_error(in_fp32) * magnitudes

    def estimate_input_effect(self, decision_function: Callable[[Array], Array], inputs: Array, box: Box) -> Array:
        """Follow both branches of each split whose threshold lies within a row's box."""
        engine, scores = self._engine, decision_function(inputs)
        min_sums, max_sums = np.zeros((2, *scores.shape))
        step = max(BATCH_PAIRS // len(inputs), 1)
        for first in range(0, len(engine.trees.roots), step):
            trees = slice(first, first + step)
            minima, maxima = engine.find_extreme_weights(engine.trees.traverse_boxes(engine.trees.roots[trees], *box))
            min_sums += engine.sum_by_class(minima, trees)
            max_sums += engine.sum_by_class(maxima, trees)
        sums = scores - engine.base
        return np.where(min_sums < max_sums, np.maximum(sums - min_sums, max_sums - sums), 0)

    def find_possible_labels(self, decision_values: Array, error: Array) -> Array:
        return decision_values + error >= (decision_values - error).max(axis=1, keepdims=True)
