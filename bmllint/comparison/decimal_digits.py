"""Decimal digit arithmetic on arrays.

The *exponent* of a digit is its power of ten: in 12.25 the leading exponent is 1 and the trailing exponent is -2.
A value's *error bound* is its maximum distance from the number that was rounded to it: 0.005 for 12.25.
"""

import numpy as np

from bmllint.core.array_types import Array

FULL_DIGITS = 14  # the most significant digits that fp64 arithmetic counts reliably


def compute_leading_exponent(values: Array) -> Array:
    """Return floor(log10(|values|)). The floor of 1e-290 keeps later powers of ten from underflowing."""
    return np.floor(np.log10(np.maximum(np.abs(values), 1e-290)))


def compute_trailing_exponent(values: Array) -> Array:
    """Return the exponent of the last nonzero digit, or infinity for zero."""
    exponent = compute_leading_exponent(values) + 1 - FULL_DIGITS
    digits = np.rint(np.abs(values) / 10**exponent)
    for step in (8, 4, 2, 1):
        shorter = digits / 10**step
        ends_in_zeros = shorter == np.rint(shorter)
        digits = np.where(ends_in_zeros, shorter, digits)
        exponent += step * ends_in_zeros
    return np.where(values == 0, np.inf, exponent)


def count_significant_digits(exponent: Array, values: Array) -> Array:
    """Return the number of significant digits of each value when printed down to `exponent`."""
    return compute_leading_exponent(values) + 1 - exponent


def compute_digit_exponent(digit_count: Array | float, values: Array) -> Array:
    """Return the exponent of the last digit of each value when printed with `digit_count` significant digits."""
    return compute_leading_exponent(values) + 1 - digit_count


def compute_half_unit(exponent: Array) -> Array:
    """Return slightly more than 10**exponent / 2, so that a tie such as 12.25 may round to 12.2 or 12.3."""
    return 0.5000001 * 10.0**exponent


def is_near_fp32(values: Array, error_bound: Array | None = None) -> Array:
    """Return a mask of values within `error_bound` (default: half a unit of the last digit) of an fp32 number."""
    distance = np.abs(values - values.astype(np.float32))
    if not distance.any():
        return distance == 0
    return distance <= (compute_half_unit(compute_trailing_exponent(values)) if error_bound is None else error_bound)
