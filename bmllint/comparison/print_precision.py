"""Infers which numbers of a table are exact, and bounds the rounding error of the others.

An expected output always counts as rounded. An input is exact if the formats show that it was not rounded:

    1500                  exact, unless the other inputs show a format of so few digits, as 20.37 and 0.5172 do
    0.5 beside 12.2537    exact, since the writer would have kept more digits
    0.5 beside 12.3       rounded
    0.517, 20.37, 1.23e7  rounded, beside any number
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from bmllint.comparison.decimal_digits import (
    FULL_DIGITS,
    compute_digit_exponent,
    compute_half_unit,
    count_significant_digits,
)
from bmllint.comparison.number_format import ColumnFormats
from bmllint.core.array_types import Array
from bmllint.model.rounding_error import FP32_ROUNDING

# An input with at least this many digits or decimals is assumed to be rounded.
_LONG_DIGITS, _LONG_DECIMALS = 4, 3
_MIN_FORMAT_DIGITS = 3
_FP32_DIGITS = 9
_MIN_FINE_STEPS = 1e6


class PrintPrecision:
    """Rounding error bounds of printed values. Each depends only on the value's row and on the column formats."""

    def __init__(self, first_cells: Sequence[Sequence[str]], inputs: Array, outputs: Array) -> None:
        """`first_cells` holds the first cells of each input column, then of each output column."""
        self._inputs = ColumnFormats(first_cells[: inputs.shape[1]], inputs)
        self._outputs = ColumnFormats(first_cells[inputs.shape[1] :], outputs)
        # With one or two rows, all values of a column may have an omitted trailing zero.
        self._hidden_zeros = 1 if len(inputs) <= 2 else 0

    @property
    def has_long_numbers(self) -> bool:
        """Whether some column has enough digits to round-trip an fp32 number."""
        all_formats = (self._inputs, self._outputs)
        return any((formats.digits_in_use[~formats.is_integer] >= _FP32_DIGITS).any() for formats in all_formats)

    def compute_output_error(self, outputs: Array) -> Array:
        return self._outputs.compute_error_bound(outputs)

    def can_identify_output_type(self, outputs: Array) -> Array:
        """Return a mask of the outputs with enough digits to distinguish fp32 from fp64."""
        return compute_half_unit(self._outputs.compute_last_exponent(outputs)) <= FP32_ROUNDING * np.abs(outputs)

    def compute_input_error(self, inputs: Array, outputs: Array) -> Array:
        exponent = self._inputs.compute_last_exponent(inputs)
        digits = count_significant_digits(exponent, inputs)
        is_long = (digits >= _LONG_DIGITS) | (-exponent >= _LONG_DECIMALS) | self._inputs.is_scientific
        error_bound = np.where(digits > FULL_DIGITS, 0, self._inputs.compute_error_bound(inputs))
        if not is_long.all():
            error_bound = np.where(is_long, error_bound, self._compute_short_input_error(inputs, outputs))
        if self._inputs.is_integer.any():
            error_bound = np.where(self._inputs.is_integer, self._compute_integer_input_error(inputs), error_bound)
        return error_bound

    def has_fine_resolution(self, inputs: Array, outputs: Array) -> bool:
        """Return True if every column spans at least _MIN_FINE_STEPS units of its last digit."""
        return self.has_fine_input_resolution(inputs) and self._outputs.count_min_steps(outputs) >= _MIN_FINE_STEPS

    def has_fine_input_resolution(self, inputs: Array) -> bool:
        """Return True if every input column spans at least _MIN_FINE_STEPS units of its last digit."""
        return self._inputs.count_min_steps(inputs) >= _MIN_FINE_STEPS

    def _compute_short_input_error(self, inputs: Array, outputs: Array) -> Array:
        """Return error bounds, which are 0 if the row's longest numbers show that the format keeps more digits."""
        row = np.hstack([inputs, outputs])
        exponents = np.hstack(
            [self._inputs.compute_last_exponent(inputs), self._outputs.compute_last_exponent(outputs)]
        )
        has_fractions = ~np.concatenate([self._inputs.is_integer, self._outputs.is_integer])
        min_exponent = exponents.min(axis=1, keepdims=True, where=has_fractions, initial=np.inf)
        max_digits = count_significant_digits(exponents, row).max(
            axis=1, keepdims=True, where=has_fractions, initial=-np.inf
        )
        # The format keeps either that many decimals or that many significant digits.
        format_exponent = np.maximum(min_exponent, compute_digit_exponent(max_digits, inputs))
        is_rounded = exponents[:, : inputs.shape[1]] - self._hidden_zeros <= format_exponent
        return np.where(is_rounded, compute_half_unit(format_exponent), 0)

    def _compute_integer_input_error(self, inputs: Array) -> Array:
        """Return error bounds, which are 0 unless the format has no digits left for a fraction."""
        exponent = compute_digit_exponent(self._common_input_digits, inputs)
        return np.where(exponent >= 0, compute_half_unit(exponent), 0)

    @cached_property
    def _common_input_digits(self) -> float:
        """The N of a format %.Ng that the fractional inputs show and all inputs fit, or else infinity."""
        in_use, has_fractions = self._inputs.digits_in_use, ~self._inputs.is_integer
        digits = in_use[has_fractions].max(initial=0)
        is_format = max(in_use.max(), _MIN_FORMAT_DIGITS) <= digits < FULL_DIGITS
        is_format = is_format and not any(map(self._inputs.has_fixed_decimals, np.flatnonzero(has_fractions).tolist()))
        return digits if is_format else np.inf


class RoundedInputPrecision(PrintPrecision):
    """The same formats, with every input treated as rounded."""

    def compute_input_error(self, inputs: Array, outputs: Array) -> Array:
        integer_error_bound = compute_half_unit(
            np.maximum(compute_digit_exponent(self._inputs.digits_in_use, inputs), 0)
        )
        return np.where(self._inputs.is_integer, integer_error_bound, self._inputs.compute_error_bound(inputs))
