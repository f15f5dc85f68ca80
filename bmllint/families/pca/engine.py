"""PCA inference in fp64: y = (x - mean) @ components.T * whitening."""

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.formatting import format_count
from bmllint.core.sampling import sample_around_origin
from bmllint.families.pca.declaration import Pca
from bmllint.model.engine import Engine, InputSamples, ParameterFactor

# Sampling scales, as multiples of the estimated standard deviation of the training data.
_NEAR, _WIDE = (1.0, 0.3, 3.0, 2.0), (1.0, 0.1, 3.0, 10.0, 30.0)


class PcaEngine(Engine):
    declared: Pca

    def __init__(self, declared: Pca) -> None:
        self.components: Array = declared.components.values.astype(np.float64)  # (outputs, inputs)
        self.mean: Array = declared.mean.get("values")
        self.whitening: Array = declared.whitening.get("values")  # all 1 without whitening
        super().__init__(declared, len(self.mean), len(self.components))
        self.weights = self.components * self.whitening[:, None]
        self.multiply_adds = self.components.size
        self.max_width = max(self.components.shape)
        self.block_rows = max(256, 2**17 // self.max_width)

    def evaluate_batch(self, inputs: Array) -> Array:
        return (inputs - self.mean) @ self.weights.T

    def sample_inputs(self, count: int, wide: bool = False) -> InputSamples:
        deviation = 1 / (np.abs(self.whitening).min() or 1)
        unit = sample_around_origin(count, self.input_count, _WIDE if wide else _NEAR)
        return InputSamples(self.mean + deviation * unit, slice(0))

    def get_factors(self) -> list[ParameterFactor]:
        return [ParameterFactor("components", self.weights, self.declared.components)]

    def compute_input_effects(self) -> Array:
        return np.abs(self.weights).max(axis=0)

    def arrays(self) -> dict[str, Array]:
        return {"components": self.components, "mean": self.mean, "whitening factors": self.whitening}

    def describe_architecture(self) -> str:
        unit = "whitened component" if self.declared.is_whitened else "component"
        return f"{format_count(self.output_count, unit)} of {format_count(self.input_count, 'input')}"
