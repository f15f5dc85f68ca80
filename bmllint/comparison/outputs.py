"""Compares an engine's outputs with expected outputs, row by row."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from bmllint.comparison.print_precision import PrintPrecision
from bmllint.comparison.results import ComparisonResult, compute_differences
from bmllint.comparison.tolerance import DefaultTolerance, replace_non_finite
from bmllint.core.array_types import Array
from bmllint.model.engine import Engine, OutputKind
from bmllint.model.rounding_error import FP32_ROUNDING

type UserTolerance = tuple[float | None, float | None]  # absolute and relative
type ToleranceTerm = Callable[[Array, Array], Array]  # of (inputs, expected)
NO_USER_TOLERANCE = (None, None)
_MIN_BATCH_ROWS = 4
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def has_class_indices(engine: Engine, expected: Array) -> bool:
    """Return True if `expected` is one column of labels or class indices, to compare with the outputs' argmax."""
    if (
        expected.shape[1] != 1
        or engine.output_transform
        or not (engine.output_count > 1 or engine.output_kind is OutputKind.SCORES)
    ):
        return False
    labels = engine.class_labels.numbers
    return bool(np.isin(expected, labels).all() or np.isin(expected, range(len(labels))).all())


def predict_outputs(engine: Engine, inputs: Array, as_classes: bool) -> Array:
    """Return the engine's outputs, or the label of their argmax with shape (rows, 1) if `as_classes`."""
    outputs = engine.predict(inputs)
    if not as_classes:
        return outputs
    labels = np.take(engine.class_labels.numbers, _expand_class_scores(outputs).argmax(axis=1))
    return np.where(np.isnan(outputs).any(axis=1), np.nan, labels)[:, None]


@np.errstate(all="ignore")
def compare_outputs(
    engine: Engine,
    inputs: Array,
    expected: Array,
    user_tolerance: UserTolerance = NO_USER_TOLERANCE,
    precision: PrintPrecision | None = None,
    from_fp32: bool = False,
    *,
    as_classes: bool | None = None,
    computed: Array | None = None,
    mismatch_limit: int | None = None,
) -> ComparisonResult:
    """Compare predictions for `inputs` (rows, inputs) with `expected` (rows, outputs or 1).

    `user_tolerance` replaces the default tolerance. `from_fp32` states that `expected` was computed in fp32.
    By default, `as_classes` is inferred from `expected`, and `computed` is the result of `predict_outputs`.
    The tolerance of a differing row costs many predictions, so rows may stay undecided once `mismatch_limit` rows fail.
    """
    if as_classes is None:
        as_classes = has_class_indices(engine, expected)
    if as_classes and not np.isin(expected, labels := engine.class_labels.numbers).all():
        expected = np.take(labels, expected.astype(np.intp))
    if computed is None:
        computed = predict_outputs(engine, inputs, as_classes)
    if as_classes or engine.output_kind is OutputKind.LABEL:
        tolerance = DefaultTolerance(engine, precision, from_fp32)
        return _compare_labels(tolerance, inputs, expected, computed, as_classes, mismatch_limit)
    if user_tolerance == NO_USER_TOLERANCE:
        tolerance = DefaultTolerance(engine, precision, from_fp32)
        base_tolerance = tolerance.compute_base_term(expected)
        arithmetic_terms = [tolerance.compute_arithmetic_term]
        rounding_terms = [tolerance.compute_output_digits_term, tolerance.compute_input_term]
    else:
        tolerance = DefaultTolerance(engine)
        base_tolerance = (user_tolerance[0] or 0) + (user_tolerance[1] or 0) * np.abs(expected)
        arithmetic_terms = []
        rounding_terms = [tolerance.compute_input_term] if tolerance.rounding.always_rounds_inputs else []
    return _compare_numbers(
        inputs,
        expected,
        computed,
        base_tolerance,
        arithmetic_terms,
        rounding_terms,
        tolerance.block_rows,
        mismatch_limit,
    )


@np.errstate(all="ignore")
def find_ambiguous_rows(tolerance: DefaultTolerance, inputs: Array, expected: Array, as_classes: bool) -> Array:
    """Return a mask of the rows in which rounding error allows more than one label."""
    is_ambiguous = np.ones(len(inputs), bool)
    for rows in _iter_row_blocks(np.arange(len(inputs)), tolerance.block_rows):
        is_ambiguous[rows] = _find_possible_labels(tolerance, inputs[rows], expected[rows], as_classes).sum(axis=1) > 1
    return is_ambiguous


def _compare_numbers(
    inputs: Array,
    expected: Array,
    computed: Array,
    base_tolerance: Array,
    arithmetic_terms: Sequence[ToleranceTerm],
    rounding_terms: Sequence[ToleranceTerm],
    block_rows: int,
    mismatch_limit: int | None,
) -> ComparisonResult:
    """Compare with tolerance = `base_tolerance` + all terms, and count the rows that need `rounding_terms`.

    The terms are expensive, so each is computed only for rows that still mismatch and for the reported row.
    """
    difference = compute_differences(computed, expected)
    tolerance = replace_non_finite(base_tolerance)
    reported_row = difference.max(axis=1).argmax()
    is_rounding_only = np.zeros(len(inputs), bool)

    def find_mismatches(rows: Array) -> Array:
        return (difference[rows] > tolerance[rows]).any(axis=1)

    def add_terms(terms: Sequence[ToleranceTerm], rows: Array) -> Array:
        """Add `terms` to `tolerance`, and return a mask of the `rows` that still mismatch."""
        for compute_term in terms:
            for block in _iter_row_blocks(rows[find_mismatches(rows) | (rows == reported_row)], block_rows):
                tolerance[block] += replace_non_finite(compute_term(inputs[block], expected[block]))
        return find_mismatches(rows)

    def decide_rows(rows: Array) -> Array:
        exact_mismatches, mismatches = add_terms(arithmetic_terms, rows), add_terms(rounding_terms, rows)
        is_rounding_only[rows] = exact_mismatches & ~mismatches
        return mismatches

    is_pending = (difference > tolerance).any(axis=1)
    is_pending[reported_row] = True
    undecided_rows = _decide_until_limit(np.flatnonzero(is_pending), difference, decide_rows, mismatch_limit)
    mismatch_mask = difference > tolerance
    mismatch_mask[undecided_rows] = False
    rounding_only_count = int(is_rounding_only.sum())
    return ComparisonResult(
        expected, computed, tolerance, mismatch_mask, "numbers", rounding_only_count, undecided_rows
    )


def _compare_labels(
    tolerance: DefaultTolerance,
    inputs: Array,
    expected: Array,
    computed: Array,
    as_classes: bool,
    mismatch_limit: int | None,
) -> ComparisonResult:
    """Accept a different label only if rounding error can change the decision."""
    labels = np.array(tolerance.engine.class_labels.numbers)
    # An output transformation can make a label fractional: allow 4 fp32 roundings, plus fp64 noise.
    margin = 4 * FP32_ROUNDING * np.abs(expected) * (expected % 1 != 0) + 1e-12 * np.abs(labels).max()
    difference = compute_differences(computed, expected)
    mismatch_mask = np.zeros(difference.shape, bool)

    def decide_rows(rows: Array) -> Array:
        for block in _iter_row_blocks(rows, tolerance.block_rows):
            possible = _find_possible_labels(tolerance, inputs[block], expected[block], as_classes)
            is_expected = np.abs(labels - expected[block]) <= margin[block]
            mismatch_mask[block, 0] = ~(possible & is_expected).any(axis=1)
        return mismatch_mask[rows, 0]

    pending_rows = np.flatnonzero(difference > margin)
    undecided_rows = _decide_until_limit(pending_rows, difference, decide_rows, mismatch_limit)
    return ComparisonResult(
        expected,
        computed,
        np.zeros_like(expected),
        mismatch_mask,
        "classes" if as_classes else "labels",
        len(pending_rows) - len(undecided_rows) - int(mismatch_mask.sum()),
        undecided_rows,
    )


def _decide_until_limit(
    rows: Array, difference: Array, decide_rows: Callable[[Array], Array], mismatch_limit: int | None
) -> Array:
    """Call `decide_rows` until its masks have `mismatch_limit` mismatches. Return the `rows` that it never received.

    The rows with the largest `difference` come first, since one of them is reported. The others follow in a
    low-discrepancy order, so that the decided rows are spread over the file.
    """
    if mismatch_limit is None or len(rows) <= max(2 * mismatch_limit, _MIN_BATCH_ROWS):
        decide_rows(rows)
        return rows[:0]
    sort_keys = np.arange(len(rows)) * _GOLDEN_RATIO % 1
    sort_keys[np.argsort(-difference[rows].max(axis=1), kind="stable")[: mismatch_limit // 4 + 1]] = -1
    rows, batch_size = rows[np.argsort(sort_keys, kind="stable")], max(mismatch_limit, _MIN_BATCH_ROWS)
    while len(rows) and mismatch_limit > 0:
        mismatch_limit -= int(decide_rows(np.sort(rows[:batch_size])).sum())
        rows, batch_size = rows[batch_size:], batch_size * 3 // 2
    return np.sort(rows)


def _find_possible_labels(tolerance: DefaultTolerance, inputs: Array, expected: Array, as_classes: bool) -> Array:
    """Return a mask of shape (rows, labels). A row with a non-finite decision value has no possible label."""
    engine = tolerance.engine
    decision_values = engine.compute_decision_function(engine.apply_input_transform(inputs))
    error = tolerance.compute_decision_tolerance(inputs, expected)
    possible = (
        _find_possible_classes(decision_values, error)
        if as_classes
        else tolerance.rounding.find_possible_labels(decision_values, error)
    )
    return possible & np.isfinite(decision_values).all(axis=1, keepdims=True)


def _expand_class_scores(outputs: Array) -> Array:
    """Return one score per class. A single output is the probability of class 1."""
    return np.hstack([1 - outputs, outputs]) if outputs.shape[1] == 1 else outputs


def _find_possible_classes(outputs: Array, error: Array) -> Array:
    scores = _expand_class_scores(outputs)
    return scores + error >= (scores - error).max(axis=1, keepdims=True)


def _iter_row_blocks(rows: Array, block_rows: int) -> Iterator[Array]:
    return (rows[start : start + block_rows] for start in range(0, len(rows), block_rows))
