"""Bisection for the decision boundary of a classifier."""

from collections.abc import Callable

import numpy as np

from bmllint.core.array_types import Array


def bisect_class_boundary(
    predict: Callable[[Array], Array], inside: Array, outside: Array, labels: Array, step_count: int
) -> tuple[Array, Array]:
    """Halve each segment from `inside` to `outside` `step_count` times, and return its two ends.

    `inside` and `outside` have shape (rows, inputs). `labels` is predict(inside), shape (rows, 1), and the first end
    keeps that label. If `outside` has another label, a class boundary lies between the returned ends.
    """
    for _ in range(step_count):
        midpoints = inside / 2 + outside / 2
        has_same_label = predict(midpoints) == labels
        inside, outside = np.where(has_same_label, midpoints, inside), np.where(has_same_label, outside, midpoints)
    return inside, outside
