"""Linear relaxation of a scalar function between two parallel lines."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from bmllint.core.array_types import Array

# Maps a slope and the start of an interval to the points where f has that slope or is not differentiable.
# A point that is nan or outside the interval is clipped to the interval.
CriticalPoints = Callable[[Array, Array], Sequence[Array | float]]


class LinearRelaxation(NamedTuple):
    """On the interval, |f(x) - (slope * x + offset)| <= radius and lower <= f(x) <= upper."""

    slope: Array
    offset: Array
    radius: Array
    lower: Array
    upper: Array

    @classmethod
    def from_interval(cls, lower: Array, upper: Array) -> LinearRelaxation:
        return cls(np.zeros_like(lower), (lower + upper) / 2, (upper - lower) / 2, lower, upper)


class ScalarFunction(NamedTuple):
    apply: Callable[[Array], Array]  # may overwrite its argument
    critical_points: CriticalPoints
    is_increasing: bool = True

    def relax(self, start: Array, end: Array) -> LinearRelaxation:
        """Relax f on [start, end], elementwise, with the slope of the chord."""
        at_start, at_end = self.apply(start.copy()), self.apply(end.copy())
        slope = (at_end - at_start) / (end - start)
        slope[~np.isfinite(slope)] = 0
        min_residual, max_residual = self.compute_residual_bounds(slope, start, end, at_start, at_end)
        lower, upper = (
            (at_start, at_end)
            if self.is_increasing
            else self.compute_residual_bounds(0 * slope, start, end, at_start, at_end)
        )
        return LinearRelaxation(
            slope, (min_residual + max_residual) / 2, (max_residual - min_residual) / 2, lower, upper
        )

    def compute_residual_bounds(
        self, slope: Array, start: Array, end: Array, at_start: Array, at_end: Array
    ) -> tuple[Array, Array]:
        """Return the minimum and maximum of f(x) - slope * x, which occur at an endpoint or a critical point."""
        first, last = at_start - slope * start, at_end - slope * end
        min_residual, max_residual = np.minimum(first, last), np.maximum(first, last)
        for critical_point in self.critical_points(slope, start):
            x = np.fmin(np.fmax(critical_point, start), end)
            line = slope * x
            residual = self.apply(x) - line
            min_residual, max_residual = np.minimum(min_residual, residual), np.maximum(max_residual, residual)
        return min_residual, max_residual


def make_symmetric_pair(x: Array) -> tuple[Array, Array]:
    return x, -x


TANH = ScalarFunction(np.tanh, lambda slope, _: make_symmetric_pair(np.arccosh(1 / np.sqrt(slope))))
EXP = ScalarFunction(np.exp, lambda slope, _: [np.log(slope)])
