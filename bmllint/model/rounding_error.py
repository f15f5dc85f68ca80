"""The rounding error model of a family, from which the default comparison tolerances are derived."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from bmllint.core.array_types import Array, Box
from bmllint.core.sampling import sample_around_origin

FP32_ROUNDING = 2.0**-24  # unit roundoff
EXPORTED_ROUNDING = 5e-13  # Beckhoff's exporters print 13 digits of an fp64 number
# Errors are summed as independent variables, because the worst case would accept almost any output. A typical
# rounding error is under half of the unit roundoff, so this factor allows more than six standard deviations.
SAFETY_FACTOR = 3
_MAX_INPUT_GROUPS = 32
_MAX_CORNERS = 16
_MARGIN = 1.1  # the maximum effect may occur in the interior of the box


class RoundingModel(ABC):
    stores_fp32: bool  # whether the parameters are fp32 values, regardless of their type in the file
    always_rounds_inputs = False  # whether other implementations always round the transformed inputs to fp32

    @abstractmethod
    def estimate_decision_error(self, inputs: Array, in_fp32: Array) -> Array:
        """Estimate the difference between the decision function and that of another correct implementation.

        `inputs` is transformed, shape (rows, inputs). `in_fp32`, shape (rows, 1), marks the rows computed in fp32.
        """

    def estimate_input_effect(self, decision_function: Callable[[Array], Array], inputs: Array, box: Box) -> Array:
        """Estimate the maximum change of `decision_function` while each row of `inputs` stays in its row of `box`.

        The estimate is the larger of the summed effects of perturbing each input group alone, and the effect of
        perturbing all groups together. The latter dominates for a convex function such as an exponential.
        """
        lower, upper = box
        width = inputs.shape[1]
        groups = np.arange(width) % _MAX_INPUT_GROUPS == np.arange(min(width, _MAX_INPUT_GROUPS))[:, None]
        groups = groups[
            (groups & (lower < upper).any(axis=0)).any(axis=1)
        ]  # (groups, inputs); only the groups with a nonzero width
        baseline = decision_function(inputs)
        if not len(groups):
            return np.zeros_like(baseline)

        def compute_changes(points: Array) -> Array:
            return decision_function(points.reshape(-1, width)).reshape(*points.shape[:-1], -1) - baseline

        # The inputs of a group are perturbed in mixed directions, as by rounding.
        upwards = sample_around_origin(1, width) > 0
        endpoints = np.array([np.where(upwards, upper, lower), np.where(upwards, lower, upper)])
        group_changes = compute_changes(
            np.where(groups[:, None, None], endpoints, inputs)
        )  # (groups, 2, rows, decision values)
        first_end_increases = (group_changes[:, 0] > group_changes[:, 1])[
            ..., :_MAX_CORNERS
        ].T @ groups  # (decision values, rows, inputs)
        joint_changes = compute_changes(np.where(first_end_increases[:, None], endpoints, endpoints[::-1]))
        return _MARGIN * np.maximum(
            np.abs(group_changes).max(axis=1).sum(axis=0), np.abs(joint_changes).max(axis=(0, 1))
        )

    def find_possible_labels(self, decision_values: Array, error: Array) -> Array:
        """Return a mask, shape (rows, labels), of the labels that decision values within `error` can produce."""
        raise NotImplementedError("this family has no labels")

    def get_storage_error(self, in_fp32: Array) -> Array:
        """Return the relative error of a stored parameter, per row."""
        return np.where(in_fp32 | self.stores_fp32, FP32_ROUNDING, EXPORTED_ROUNDING)


def has_fp32_values(*arrays: Array) -> bool:
    """Return True if a sample of `arrays` consists of fp32 numbers printed with at least nine digits."""
    samples = np.concatenate([array.ravel()[:: max(array.size // 500, 1)] for array in arrays])
    with np.errstate(all="ignore"):
        return bool((np.abs(samples - samples.astype(np.float32)) <= 5e-9 * np.abs(samples)).all())
