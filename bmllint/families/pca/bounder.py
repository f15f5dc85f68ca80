"""Exact bounds for a PCA: an affine function has its extrema at the vertices of a box."""

import numpy as np

from bmllint.core.array_types import Array, Box
from bmllint.families.pca.engine import PcaEngine
from bmllint.model.bounder import FP64_TINY, Bounder, BoxBounds, choose_midpoint_splits, compute_centre_and_radius
from bmllint.model.difference import expand_transform
from bmllint.model.engine import FP64_ROUNDING


class PcaBounder(Bounder):
    def __init__(self, engine: PcaEngine) -> None:
        self._engine = engine
        self._magnitudes = np.abs(engine.weights)
        self.labels = np.empty(0)
        self.row_cost = 0.1 * engine.multiply_adds + 2 * engine.max_width
        self.call_cost = 2e4 + engine.multiply_adds

    def compute_bounds(self, lower: Array, upper: Array) -> BoxBounds:
        engine = self._engine
        centre, radius = compute_centre_and_radius(lower - engine.mean, upper - engine.mean)
        rounding_error = _get_relative_error(engine) * (np.abs(centre) + radius)
        values, spread = centre @ engine.weights.T, (radius + rounding_error) @ self._magnitudes.T + FP64_TINY
        return BoxBounds(
            values - spread,
            values + spread,
            np.empty((len(lower), 0)),
            np.broadcast_to(engine.weights, (len(lower), *engine.weights.shape)),
            choose_midpoint_splits(lower, upper, radius * self._magnitudes.max(axis=0)),
            np.full(len(lower), 4 * self.row_cost + engine.multiply_adds),
            1e5,
        )

    def compute_class_margins(self, inputs: Array, outputs: Array) -> Array:
        return np.empty((len(inputs), 0))


def bound_deviation(new: PcaEngine, old: PcaEngine, box: Box) -> Array:
    """Return the maximum of |new(x) - old(x)| over `box`, shape (outputs,), plus an allowance for rounding."""
    centre, radius = compute_centre_and_radius(*box)
    (new_slopes, new_error), (old_slopes, old_error) = (
        _linearize_engine(engine, np.abs(centre) + radius) for engine in (new, old)
    )
    at_centre = np.abs(new.predict(centre[None]) - old.predict(centre[None]))[0]
    return at_centre + np.abs(new_slopes - old_slopes) @ radius + new_error + old_error


def _linearize_engine(engine: PcaEngine, max_inputs: Array) -> tuple[Array, Array]:
    """Return the Jacobian of `engine.predict`, and a bound on its rounding error for |x| <= `max_inputs`."""
    before = expand_transform(engine.input_transform, engine.input_count)
    after = expand_transform(engine.output_transform, engine.output_count)
    weights = after.scalings[:, None] * engine.weights
    max_centred = max_inputs * np.abs(before.scalings) + np.abs(before.offsets) + np.abs(engine.mean)
    error = _get_relative_error(engine) * (np.abs(weights) @ max_centred + np.abs(after.offsets))
    return weights * before.scalings, error


def _get_relative_error(engine: PcaEngine) -> float:
    """The bound n * u of a dot product. The factor 4 covers both the engine and the computation of the bounds."""
    return 4 * (engine.input_count + 6) * FP64_ROUNDING
