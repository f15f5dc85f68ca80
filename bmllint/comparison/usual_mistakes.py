"""Tests whether a usual mistake explains why vectors fail."""

from collections.abc import Callable, Iterator
from copy import copy

import numpy as np

from bmllint.comparison.print_precision import PrintPrecision
from bmllint.comparison.results import TransformMistake, TransformMistakeKind
from bmllint.comparison.tolerance import DefaultTolerance
from bmllint.core.array_types import Array
from bmllint.model.engine import AffineTransform, Engine, OutputKind

_MAX_DECISION_ROWS = 256
_DECISION_RTOL = 1e-4


def find_transform_mistake(engine: Engine, is_match: Callable[[Engine], bool]) -> TransformMistake | None:
    """Return the mistake whose correction gives an engine that `is_match` accepts."""
    for direction, transform in (("input", engine.input_transform), ("output", engine.output_transform)):
        for kind, corrected in _iter_corrections(transform) if transform else ():
            variant = copy(engine)
            setattr(variant, f"{direction}_transform", corrected)
            if np.isfinite(np.append(*corrected)).all() and is_match(variant):
                return TransformMistake(direction, kind, corrected)
    return None


def _iter_corrections(transform: AffineTransform) -> Iterator[tuple[TransformMistakeKind, AffineTransform]]:
    """For a standard scaler, the correct parameters are scaling = 1 / deviation and offset = -mean / deviation."""
    scalings, offsets = transform
    with np.errstate(all="ignore"):
        # The offsets may be correct, or be the mean, -mean, or -mean * scaling with the wrong scaling.
        for_reciprocals = (offsets, -offsets / scalings, offsets / scalings, offsets / scalings**2)
        reciprocals = 1 / scalings
    yield TransformMistakeKind.SWAPPED, AffineTransform(offsets, scalings)
    for corrected in for_reciprocals:
        yield TransformMistakeKind.RECIPROCAL_SCALING, AffineTransform(reciprocals, corrected)
    yield TransformMistakeKind.OFFSET_SIGN, AffineTransform(scalings, -offsets)
    for sign in (-1, 1):
        yield TransformMistakeKind.UNSCALED_OFFSET, AffineTransform(scalings, sign * offsets * scalings)


@np.errstate(all="ignore")
def matches_decision_function(engine: Engine, inputs: Array, expected: Array, precision: PrintPrecision) -> bool:
    """Return True if `expected` holds the decision values of a binary classifier instead of its labels."""
    if engine.output_kind is not OutputKind.LABEL or np.isin(expected, engine.output_labels).all():
        return False
    rows = slice(None, None, len(inputs) // engine.compute_row_limit(_MAX_DECISION_ROWS, 2e7) + 1)
    inputs, expected = inputs[rows], expected[rows]
    decisions = engine.compute_decision_function(engine.apply_input_transform(inputs))
    if decisions.shape != expected.shape:
        return False
    tolerance = DefaultTolerance(engine, precision).compute_decision_tolerance(inputs, expected)
    tolerance = tolerance + precision.compute_output_error(expected) + _DECISION_RTOL * np.abs(expected).max()
    # For two classes, scikit-learn negates the decision function of LIBSVM.
    return any((np.abs(sign * decisions - expected) <= tolerance).all() for sign in (1, -1))
