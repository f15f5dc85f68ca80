"""Infers the number format of each column of a table.

One cell is not enough: "0.5" among long numbers has only lost its trailing zeros. A column's precision is therefore
the maximum over its cells.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bmllint.comparison.decimal_digits import (
    compute_digit_exponent,
    compute_half_unit,
    compute_leading_exponent,
    compute_trailing_exponent,
    count_significant_digits,
)
from bmllint.core.array_types import Array

_MAX_SAMPLED_VALUES = 100_000
_DEFAULT_DIGITS = 6  # the default of %g, and the minimum that a spreadsheet keeps
_MAX_SPREADSHEET_DIGITS = 11
_MIN_MANTISSA_DIGITS = 3  # 1e+05 and 1.5e+05 are abbreviations, not evidence of a format


class _ColumnFormat(NamedTuple):
    """A fixed number of decimals (%.3f) or of significant digits (%.3g)."""

    decimals: float
    significant: float  # infinite where every number has the same decimals
    is_scientific: bool  # as 1.235e+07
    is_padded: bool  # with zeros after the point, as 1.50


def _infer_format(first_cells: Sequence[str], sample: Array, is_integer: bool) -> _ColumnFormat:
    """Infer a format from `first_cells`, the only evidence of trailing zeros, and a `sample` of all rows."""
    all_decimals, significant = set(), 1
    has_exponents = is_scientific = is_padded = False
    for cell in "\0".join(first_cells).lower().replace(",", ".").replace("\u2212", "-").split("\0"):
        mantissa, _, exponent = cell.strip().partition("e")
        integer_part, _, fraction = mantissa.partition(".")
        digits = (integer_part + fraction).lstrip("+-0")
        count = len(digits)
        if exponent:
            # A format that prints 0.00e+00 prints any nonzero number as nonzero, so this zero is exact.
            all_decimals.add(len(fraction) - float(exponent) if digits else np.inf)
            has_exponents = True
            is_scientific |= count >= _MIN_MANTISSA_DIGITS
        else:
            all_decimals.add(len(fraction))
            is_padded |= fraction.endswith("0")
            if fraction in ("", "0"):  # 1234570000.0 is how pandas saves 1.23457e+09 again
                count = max(len(digits.rstrip("0")), min(count, _DEFAULT_DIGITS))
        significant = max(significant, count)
    decimals = max(all_decimals)
    is_fixed = len(all_decimals) == 1 and not has_exponents and not is_integer
    if len(sample) > len(first_cells):
        last = compute_trailing_exponent(sample)
        is_fixed &= -last.min() <= decimals
        decimals = max(decimals, -last.min())
        significant = max(significant, count_significant_digits(last, sample).max())
    return _ColumnFormat(decimals, np.inf if is_fixed else significant, is_scientific, is_padded)


class ColumnFormats:
    """The formats of the input columns or of the output columns. Each field has one entry per column."""

    def __init__(self, first_cells: Sequence[Sequence[str]], values: Array) -> None:
        self._sample = values[:: values.size // _MAX_SAMPLED_VALUES + 1]
        is_integer = (values == np.rint(values)).all(axis=0)
        formats = map(_infer_format, first_cells, self._sample.T, is_integer)
        self._decimals, self._significant, self.is_scientific, self._is_padded = map(np.array, zip(*formats))
        self.is_integer = is_integer & ~self.is_scientific  # 1500 or 1500.0, in every row

    @cached_property
    def digits_in_use(self) -> Array:
        """The maximum number of significant digits per column, excluding trailing zeros."""
        return count_significant_digits(compute_trailing_exponent(self._sample), self._sample).max(axis=0, initial=1)

    def has_fixed_decimals(self, column: int) -> bool:
        """Return True if `column` shows fixed decimals, as 1.50 does, or 9.5 together with 20.5."""
        values = self._sample[self._sample[:, column] != 0, column]
        first, last = compute_leading_exponent(values), compute_trailing_exponent(values)
        is_small = first < first.max(initial=-np.inf)
        return bool(self._is_padded[column] or (is_small.sum() >= 2 and last[is_small].min() >= last[~is_small].min()))

    def compute_last_exponent(self, values: Array) -> Array:
        """Return the exponent of the last digit that the format keeps for each value."""
        return np.maximum(compute_digit_exponent(self._significant, values), -self._decimals)

    def count_min_steps(self, values: Array) -> float:
        """Return the minimum over columns of (max - min) in units of the last printed digit."""
        low, high = values.min(axis=0), values.max(axis=0)
        return ((high - low) / 10 ** self.compute_last_exponent(np.maximum(high, -low))).min()

    def compute_error_bound(self, values: Array) -> Array:
        """Return the rounding error bound of each value, assuming that it was rounded."""
        trailing_exponents = compute_trailing_exponent(values)
        exponents = np.minimum(self.compute_last_exponent(values), trailing_exponents)
        # A spreadsheet prints to a fixed cell width, so the digit count varies within a column.
        may_be_truncated = (self._significant <= _MAX_SPREADSHEET_DIGITS) & (values != np.rint(values))
        spreadsheet_exponents = np.minimum(trailing_exponents, compute_digit_exponent(_DEFAULT_DIGITS, values))
        return compute_half_unit(np.where(may_be_truncated, np.maximum(exponents, spreadsheet_exponents), exponents))
