"""Express a verification target as the minimum of affine functions of the last hidden layer."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.mlp.activations import SOFTMAX_ACTIVATIONS
from bmllint.families.mlp.engine import DenseLayer
from bmllint.families.mlp.verification.activation_relaxation import FP32_MAX, bound_softmax_error, relax_activation
from bmllint.families.mlp.verification.affine_layer import IDENTITY, AffineLayer
from bmllint.families.mlp.verification.optimizable_relaxation import MONOTONIC_ACTIVATIONS, create_relaxation
from bmllint.model.engine import FP64_ROUNDING, AffineTransform

_GRID = np.linspace(0, 1, 257)
_GRID_ROUNDS = 5  # one geometric grid, then four refinements of 8 bits each
_MAX_EXPONENT = 160  # 1e-30 * 2^160 is about 1e18, the search range for an upper bound of 0
_MAX_OFFSET_RATIO = 1e6  # up to this |offset| / scaling, the fp64 transform cannot merge distinct fp32 scores


class Objective:
    """min_i z_i over the pre-activations z (the terms) of the layer `last`.

    `convert_to_target` is non-decreasing and maps an upper bound on the objective to an upper bound on the target.
    """

    def __init__(
        self, hidden: list[AffineLayer], last: AffineLayer, convert_to_target: Callable[[Array], Array]
    ) -> None:
        self.hidden, self.last, self.convert_to_target = hidden, last, convert_to_target
        self.relaxations = [create_relaxation(layer.activation) for layer in hidden]
        self.widths = [(hidden or [last])[0].weights.shape[1], *(len(layer.weights) for layer in hidden)]
        self.starts_with_relu = bool(hidden) and hidden[0].activation.name == "relu"
        self.multiply_adds = sum(layer.weights.size for layer in (*hidden, last))
        # For the heuristics, on which soundness does not depend.
        self.layers_fp32 = [(w.astype(np.float32), b.astype(np.float32)[:, None]) for w, b, *_ in (*hidden, last)]

    def create_layer_objective(self, depth: int) -> Objective:
        """Return the objective whose terms are [z, -z], for the pre-activations z of hidden layer `depth`."""
        identity = np.eye(self.widths[depth + 1])
        return Objective(
            self.hidden[:depth],
            self.hidden[depth].combine_rows(np.vstack([identity, -identity])),
            self.convert_to_target,
        )

    def find_cutoff(self, threshold: float, upper_bound: float) -> float:
        """Return the largest value <= `upper_bound` that maps to a target <= `threshold`, or -inf if none does."""
        candidates = upper_bound - (abs(upper_bound) + 1e-30) * np.append(2.0 ** np.arange(_MAX_EXPONENT, -1, -1), 0)
        candidates = np.maximum(candidates, -FP32_MAX)
        cutoff = -np.inf
        for _ in range(_GRID_ROUNDS):
            feasible = np.flatnonzero(self.convert_to_target(candidates) <= threshold)
            if not len(feasible):
                break
            last = int(feasible[-1])
            cutoff, next_candidate = candidates[last], candidates[min(last + 1, len(candidates) - 1)]
            candidates = cutoff + (next_candidate - cutoff) * _GRID
        return float(cutoff)


def create_objective(target: int, layers: list[AffineLayer], output_transform: AffineTransform) -> Objective | None:
    """Return None for an unsupported activation. `output_transform` has one value per output.

    Targets are numbered: the outputs, the negated outputs, then the class margins.
    """
    *hidden, last = layers
    output_count = len(last.weights)
    if any(layer.activation.name not in MONOTONIC_ACTIVATIONS for layer in hidden):
        return None
    if target >= 2 * output_count and output_count > 1:
        return _create_margin_objective(target - 2 * output_count, hidden, last, output_transform)
    if last.activation.name not in MONOTONIC_ACTIVATIONS:
        return None
    output, sign = target % output_count, 1 if target < output_count else -1
    scaling, offset = sign * output_transform.scalings[output], sign * output_transform.offsets[output]
    if target >= 2 * output_count:  # a single probability: class 0 wins below 0.5
        scaling, offset = (-1, 0.5) if target == 2 else (1, -0.5)
    direction = 1 if scaling > 0 else -1

    def convert_to_target(upper_bounds: Array) -> Array:
        relaxed_bounds = relax_activation(last.activation, direction * upper_bounds, direction * upper_bounds)
        return (relaxed_bounds.upper if direction > 0 else relaxed_bounds.lower) * scaling + offset

    return Objective(hidden, last.combine_rows(direction * np.eye(1, output_count, output)), convert_to_target)


def preserves_order(output_transform: AffineTransform) -> bool:
    """Return True if `output_transform` preserves the order of outputs that differ by more than fp32 rounding."""
    scalings, offsets = output_transform
    return bool(not np.ptp(scalings) and not np.ptp(offsets) and abs(offsets[0]) < _MAX_OFFSET_RATIO * scalings[0])


def _create_margin_objective(
    label: int, hidden: list[AffineLayer], last: AffineLayer, output_transform: AffineTransform
) -> Objective | None:
    """Return min over j != label of (output[label] - output[j]). The class can win only where this is >= 0."""
    identity = np.eye(len(last.weights))
    differences = np.delete(identity[label] - identity, label, axis=0)
    if last.activation.name in SOFTMAX_ACTIVATIONS and preserves_order(output_transform):
        tie_margin = 2 * bound_softmax_error(len(identity))  # close logits may round to equal outputs
        return Objective(hidden, last.combine_rows(differences), partial(np.add, tie_margin))
    if last.activation.name not in MONOTONIC_ACTIVATIONS:
        return None
    if last.activation.name != "identity":
        hidden, last = [*hidden, last], AffineLayer.from_dense(DenseLayer(identity, None, IDENTITY))
    tie_margin = 8 * FP64_ROUNDING * np.abs(output_transform.offsets).max()
    rows, shift = differences * output_transform.scalings, differences @ output_transform.offsets
    return Objective(hidden, last.combine_rows(rows, shift), partial(np.add, tie_margin))
