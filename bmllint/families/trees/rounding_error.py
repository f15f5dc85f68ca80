"""The rounding error of a tree ensemble: that of the sum, and the other leaves that a rounded input reaches."""

from collections.abc import Callable

import numpy as np

from bmllint.core.array_types import Array, Box
from bmllint.families.trees.engine import TreeEngine
from bmllint.families.trees.nodes import LeafWeights
from bmllint.model.rounding_error import RoundingModel, has_fp32_values

BATCH_PAIRS = 2**16  # (row, tree) pairs per batch


class TreeRoundingModel(RoundingModel):
    always_rounds_inputs = True  # as scikit-learn and ONNX do

    def __init__(self, engine: TreeEngine) -> None:
        self.stores_fp32 = has_fp32_values(engine.values[engine.is_leaf])
        self._engine = engine
        self._magnitudes = LeafWeights(np.abs(engine.values))

    def estimate_decision_error(self, inputs: Array, in_fp32: Array) -> Array:
        engine = self._engine
        magnitudes = engine.sum_leaves(inputs, self._magnitudes) + np.abs(engine.base)
        if engine.has_exp_link:  # an absolute error of the exponent is a relative error of the output
            magnitudes = (magnitudes + 1) * engine.evaluate_batch(inputs)
        return estimate_rounding_count(len(engine.roots)) * self.get_storage_error(in_fp32) * magnitudes

    def estimate_input_effect(self, decision_function: Callable[[Array], Array], inputs: Array, box: Box) -> Array:
        """Follow both branches of each split whose threshold lies within a row's box."""
        engine, (lower, upper) = self._engine, box
        min_sum, max_sum = np.zeros((2, len(inputs)))
        step = max(BATCH_PAIRS // len(inputs), 1)
        for first in range(0, len(engine.roots), step):
            traversal = engine.traverse_boxes(engine.roots[first : first + step], lower, upper)
            min_sum += traversal.min_leaves.sum(axis=1)
            max_sum += traversal.max_leaves.sum(axis=1)
        outputs = decision_function(inputs)[:, 0]
        minimum, maximum = engine.apply_link(min_sum + engine.base), engine.apply_link(max_sum + engine.base)
        return np.where(min_sum < max_sum, np.maximum(outputs - minimum, maximum - outputs), 0)[:, None]


def estimate_rounding_count(tree_count: int) -> float:
    """Return the likely error of a sum that rounds after every tree, in units of one rounding of sum(|terms|)."""
    return float(2 + 2 * np.sqrt(tree_count))
