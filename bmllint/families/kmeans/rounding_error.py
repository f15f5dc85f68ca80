"""Estimates the rounding error of the scores of a k-means, and the labels that are possible within it."""

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.kmeans.engine import KMeansEngine
from bmllint.model.rounding_error import SAFETY_FACTOR, RoundingModel, has_fp32_values


class KMeansRoundingModel(RoundingModel):
    def __init__(self, engine: KMeansEngine) -> None:
        self._engine = engine
        self.stores_fp32 = has_fp32_values(engine.centroids, engine.squared_norms)

    def estimate_decision_error(self, inputs: Array, in_fp32: Array) -> Array:
        """The error of |x|^2 - 2 c.x + |c|^2 scales with its terms, which can be far larger than their sum."""
        engine = self._engine
        magnitudes = np.abs(inputs) @ np.abs(engine.weights).T + np.abs(engine.squared_norms)
        input_norms = np.square(inputs).sum(axis=1, keepdims=True)
        return SAFETY_FACTOR * self.get_storage_error(in_fp32) * (magnitudes + in_fp32 * input_norms)

    def find_possible_labels(self, decision_values: Array, error: Array) -> Array:
        return decision_values + error >= (decision_values - error).max(axis=1, keepdims=True)
