"""Estimate the rounding error of an MLP by random perturbation, since later layers can amplify or cancel it."""

from functools import lru_cache

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.sampling import sample_uniform
from bmllint.families.mlp.engine import DenseLayer, MlpEngine
from bmllint.model.rounding_error import FP32_ROUNDING, RoundingModel

_TRIAL_COUNT = 8
# The maximum perturbation of a pre-activation, relative to the sum of its absolute terms. It exceeds one rounding,
# because a small number of trials can underestimate the effect.
_PERTURBATION = 16 * FP32_ROUNDING
_LONG_SUM = 128  # the term count at which accumulated rounding doubles the variance
# onnxruntime computes small values of these by cancellation near 1, so their error is absolute.
_COMPUTED_NEAR_ONE = ("sigmoid", "softplus", "logsoftmax")
_UNDERFLOW = float(np.finfo(np.float32).smallest_normal)


class MlpRoundingModel(RoundingModel):
    stores_fp32 = True

    def __init__(self, layers: list[DenseLayer]) -> None:
        self._layers = layers

    def estimate_decision_error(self, inputs: Array, in_fp32: Array) -> Array:
        """Return the RMS output change under perturbed pre-activations. All rows use the same noise."""
        activations = inputs.astype(np.float32)[None]  # (trials, rows, neurons); trial 0 is unperturbed
        for layer_index, (weights, bias, activation) in enumerate(self._layers):
            pre_activations = (activations.reshape(-1, weights.shape[1]) @ weights.T).reshape(
                *activations.shape[:2], -1
            )
            abs_sums = np.abs(activations[0]) @ np.abs(weights).T
            if bias is not None:
                pre_activations, abs_sums = pre_activations + bias, abs_sums + np.abs(bias)
            noise = _generate_noise(len(weights), layer_index)
            activations = activation.apply(
                pre_activations + noise * abs_sums * (1 + weights.shape[1] / _LONG_SUM) ** 0.5
            )
            if activation.name in _COMPUTED_NEAR_ONE:
                activations += noise[..., ::-1] / 2
        min_error = 8 * FP32_ROUNDING if activation.name in _COMPUTED_NEAR_ONE else _UNDERFLOW
        return np.sqrt(np.square(activations[1:] - activations[0], dtype=np.float64).mean(axis=0)) + min_error


@lru_cache(maxsize=32)
def _generate_noise(neuron_count: int, layer: int) -> Array:
    noise = _PERTURBATION * sample_uniform(1 + _TRIAL_COUNT, neuron_count, layer).astype(np.float32)
    noise[0] = 0
    return noise[:, None]


def create_rounding_model(engine: MlpEngine) -> MlpRoundingModel:
    return MlpRoundingModel(engine.layers)
