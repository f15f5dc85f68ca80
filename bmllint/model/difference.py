"""Bounds on new(x) - old(x) for two engines of one family."""

import numpy as np

from bmllint.core.array_types import Array, Box
from bmllint.model.engine import FP64_ROUNDING, AffineTransform, Engine
from bmllint.model.family import DifferenceEngine


def subtract_engines(new: Engine, old: Engine, box: Box) -> DifferenceEngine[Engine] | None:
    """Return one engine that computes new(x) - old(x) on `box`, or None if the two cannot be merged."""
    subtraction = new.family.subtract_engines(new, old, box) if new.family is old.family else None
    if subtraction:
        subtraction.engine.family = new.family
    return subtraction


def bound_deviation(new: Engine, old: Engine, box: Box) -> Array | None:
    """Return a cheap upper bound on |new(x) - old(x)| over `box`, shape (outputs,), if the family has one."""
    return new.family.bound_deviation(new, old, box) if new.family is old.family else None


def expand_transform(transform: AffineTransform | None, size: int) -> AffineTransform:
    """Return `transform` with `size` fp64 values per field. A scalar is broadcast, and None is the identity."""
    return AffineTransform(*(np.broadcast_to(values, size).astype(np.float64) for values in transform or (1, 0)))


def has_same_input_transform(first: Engine, second: Engine) -> bool:
    return np.array_equal(
        expand_transform(first.input_transform, first.input_count),
        expand_transform(second.input_transform, second.input_count),
    )


def compute_difference_coefficients(new: Engine, old: Engine) -> tuple[Array, Array, Array]:
    """Return a, b, c, each of shape (outputs,), with new(x) - old(x) = a * core_new(x) + b * core_old(x) + c."""
    new_transform, old_transform = (
        expand_transform(new.output_transform, new.output_count),
        expand_transform(old.output_transform, old.output_count),
    )
    return new_transform.scalings, -old_transform.scalings, new_transform.offsets - old_transform.offsets


def bound_sum_rounding_error(engine: Engine, step_count: float, magnitude: float) -> float:
    """Bound the fp64 error of an output whose core rounds `step_count` times, with sum(|terms|) <= `magnitude`.

    This is the bound n * u * sum(|terms|) of recursive summation (Higham, Accuracy and Stability of Numerical
    Algorithms, section 4.2), with 4 more steps for the output transformation.
    """
    scalings, offsets = np.abs(expand_transform(engine.output_transform, engine.output_count)).max(axis=1)
    # The factor 8 covers the same error in the difference engine, and the rounding of this formula.
    return float(8 * (step_count + 4) * FP64_ROUNDING * (magnitude * scalings + offsets))
