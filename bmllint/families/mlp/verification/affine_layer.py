"""A dense layer with fp64 parameters and a bound on its fp32 rounding error."""

from typing import NamedTuple

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.mlp.activations import ACTIVATIONS, Activation
from bmllint.families.mlp.engine import DenseLayer
from bmllint.families.mlp.verification.activation_relaxation import FP32_MAX, FP32_TINY
from bmllint.model.engine import FP32_ROUNDING

IDENTITY = ACTIVATIONS["ACT_FN_IDENTITY"]
_SHIFT_ERROR_WEIGHT = 1e-6  # a shift is rounded only in fp64; this weight covers 1000 such roundings


class AffineLayer(NamedTuple):
    """z = weights @ x + bias. Shapes: weights (neurons, inputs), bias (neurons,)."""

    weights: Array
    bias: Array
    activation: Activation
    abs_weights: Array
    abs_bias: Array
    rounding_count: int  # the maximum number of roundings of one term of a sum, plus one

    @classmethod
    def from_dense(cls, dense: DenseLayer) -> AffineLayer:
        weights = dense.weights.astype(np.float64)
        bias = np.zeros(len(weights)) if dense.bias is None else dense.bias.astype(np.float64)
        terms = int(np.count_nonzero(weights, axis=1).max())
        return cls(weights, bias, dense.activation, np.abs(weights), np.abs(bias), terms + 2)

    def combine_rows(self, rows: Array, shift: Array | float = 0.0) -> AffineLayer:
        """Return the layer rows @ z + shift, which accumulates the rounding errors of the z that it uses."""
        magnitudes = np.abs(rows)
        weights, bias = rows @ self.weights, rows @ self.bias + shift
        abs_bias = magnitudes @ self.abs_bias + _SHIFT_ERROR_WEIGHT * np.abs(shift)
        return AffineLayer(weights, bias, IDENTITY, magnitudes @ self.abs_weights, abs_bias, self.rounding_count)

    def bound_rounding_error(self, abs_inputs: Array) -> Array:
        """Bound |fp32(z) - z| by ((1 + u)^n - 1) (|W| |x| + |b|), with unit roundoff u and n = rounding_count.

        Maps shape (..., inputs) to (..., neurons), with NaN where z may overflow. The bound holds for any summation
        order. The extra rounding in n covers the verifier's fp64 arithmetic.
        """
        size = abs_inputs @ self.abs_weights.T + self.abs_bias
        error = size * np.expm1(self.rounding_count * FP32_ROUNDING) + self.rounding_count * FP32_TINY
        return error if size.max() < FP32_MAX / 4 else np.where(size + error < FP32_MAX / 2, error, np.nan)
