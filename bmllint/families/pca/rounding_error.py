"""Estimates the rounding error of a PCA."""

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.pca.engine import PcaEngine
from bmllint.model.rounding_error import SAFETY_FACTOR, RoundingModel, has_fp32_values


class PcaRoundingModel(RoundingModel):
    def __init__(self, engine: PcaEngine) -> None:
        self._engine = engine
        self.stores_fp32 = has_fp32_values(engine.components, engine.mean)

    def estimate_decision_error(self, inputs: Array, in_fp32: Array) -> Array:
        """scikit-learn projects the input and the mean separately, so the error scales with both magnitudes."""
        engine = self._engine
        magnitudes = (np.abs(inputs) + np.abs(engine.mean)) @ np.abs(engine.weights).T
        return 2 * SAFETY_FACTOR * self.get_storage_error(in_fp32) * magnitudes
