"""Cutting planes for a first layer of ReLUs over an input box (Anderson et al. 2020).

A ReLU meets its chord only at two corners of the box, so the chord's hyperplane can be rotated about the line through
them and remain an upper bound. All neurons share one `cut_direction` in [-1, 1] per input, so only matrix products are
needed. The cut lowers the upper bounds on that side of the box.
"""

import numpy as np

from bmllint.core.array_types import Array


class AndersonCut:
    """Adds angle * (balance * W t - |W| (cut_direction * t)) to each upper line, with t = x - centre.

    Each weight thus gets a separate slope. `angle` keeps these slopes in [0, 1], and `balance` preserves their weighted
    mean, so the line's offset remains valid if it is valid for every pre-activation that the box can produce.
    W has shape (neurons, inputs); `centre`, `radius` and `cut_direction` have shape (inputs, subdomains).
    """

    def __init__(self, weights: Array, centre: Array, radius: Array) -> None:
        self._weights, self._abs_weights, self._centre, self._radius = weights, np.abs(weights), centre, radius
        self.sum_radius = self._abs_weights @ radius  # of each pre-activation
        self._inverse_radius = 1 / np.maximum(self.sum_radius, np.finfo(radius.dtype).tiny)

    def update_cut(self, cut_direction: Array, slope: Array, coefficients: Array) -> Array:
        """Maximize `angle` for the neurons that use their upper line. Return the change of the input coefficients."""
        self._balance = balance = self._weights @ (cut_direction * self._radius) * self._inverse_radius
        # |balance| <= 1, so 1.001 keeps both denominators positive.
        self.angle = np.minimum((1 - slope) / (1.001 + balance), slope / (1.001 - balance)) * (coefficients > 0)
        weighted = self.angle * coefficients
        self.sensitivity = self._abs_weights.T @ weighted  # of the input coefficients to cut_direction
        return self._weights.T @ (weighted * balance) - self.sensitivity * cut_direction

    def evaluate_cut(self, cut_direction: Array, points: Array) -> Array:
        """Return the term added to each neuron's upper line at `points`, shape (neurons, subdomains)."""
        displacements = points - self._centre
        return self.angle * (
            self._balance * (self._weights @ displacements) - self._abs_weights @ (cut_direction * displacements)
        )

    def take_step(self, cut_direction: Array, points: Array, rate: Array) -> Array:
        """Move `cut_direction` towards `points` in place. Return the change of the input coefficients."""
        step = np.minimum(
            np.maximum(rate * (points - self._centre) / (self.sensitivity + 1e-20), -1 - cut_direction),
            1 - cut_direction,
        )
        cut_direction += step
        return step * self.sensitivity
