"""Detect weights that are orders of magnitude larger than the others in their row and column."""

from collections.abc import Iterator

import numpy as np

from bmllint.core.array_types import Array
from bmllint.model.engine import MIN_OUTLIER_MAGNITUDE, ParameterOutlier
from bmllint.model.matrix import Matrix

_RATIO = 1000
_MAX_PER_MATRIX = 3


def find_outliers(matrix: Matrix, weights: Array, is_linear_fit: bool) -> Iterator[ParameterOutlier]:
    """Yield isolated large entries. A whole row or column may be large, because inputs and outputs have units."""
    # A linear fit's weights may differ by any factor, and a single neighbour may be near zero by chance.
    ratio = _RATIO**3 if is_linear_fit else _RATIO**2 if weights.size == 2 else _RATIO
    magnitudes = np.abs(weights)
    row_peaks = magnitudes.max(axis=1)
    for row in np.argsort(-row_peaks)[:_MAX_PER_MATRIX].tolist():
        column = int(magnitudes[row].argmax())
        neighbours = max(
            _compute_max_of_others(magnitudes[row], column), _compute_max_of_others(magnitudes[:, column], row)
        )
        if row_peaks[row] > max(MIN_OUTLIER_MAGNITUDE, ratio * neighbours) and neighbours > 0:
            yield ParameterOutlier(matrix, row, column, neighbours)


def is_diverged_neuron(outlier: ParameterOutlier, previous: Matrix) -> bool:
    """Return True if the source neuron has a still larger parameter, which indicates divergence, not corruption."""
    matrix, row, column, _ = outlier
    return column < len(previous.values) and bool(
        np.abs(previous.values[column]).max() > abs(matrix.values[row, column])
    )


def _compute_max_of_others(magnitudes: Array, index: int) -> float:
    """Return the maximum without entry `index`. With more than 8 other entries, ignore a second outlier too."""
    others = np.sort(np.delete(magnitudes, index))
    return float(others[-2 if len(others) > 8 else -1]) if len(others) else 0.0
