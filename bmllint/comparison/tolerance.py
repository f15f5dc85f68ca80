"""The default tolerance between a model's outputs and one row of expected outputs.

The tolerance is the sum of four terms, each of which depends only on that row and the model:

    compute_base_term           a small fraction of the expected value
    compute_output_digits_term  the rounding of the expected value when it was printed
    compute_arithmetic_term     the rounding error of the model's parameters and arithmetic
    compute_input_term          the change of the output while the inputs vary within their rounding error

The *decision function* is the output before the output transformation, or the decision values of a classifier.
"""

from functools import cached_property

import numpy as np

from bmllint.comparison.decimal_digits import compute_half_unit, compute_trailing_exponent, is_near_fp32
from bmllint.comparison.print_precision import PrintPrecision
from bmllint.core.array_types import Array, Box
from bmllint.model.engine import Engine
from bmllint.model.rounding_error import EXPORTED_ROUNDING, FP32_ROUNDING, RoundingModel

_FP32_RTOL, _FP64_RTOL = 5e-6, 1e-9  # independent of the model
_SCALER_ROUNDINGS = 3  # of the input, the scaler's parameters and the result
# fp32 cannot represent inputs such as timestamps, so a cast is assumed only up to this error in a scaled input.
_MAX_ASSUMED_INPUT_ERROR = 1e-3
_MAX_ASSUMED_ERROR_FRACTION, _MAX_ERROR_FRACTION = 1e-3, 0.1  # of the typical spread of the decision function
_MAX_RELATIVE_ERROR = 1e-3  # for a row that lies far outside that spread
_SAMPLE_ROWS = 16
_VALUES_PER_BLOCK = 2**18


class DefaultTolerance:
    """Methods take raw `inputs` (rows, inputs) and `expected` (rows, outputs), exact if `precision` is None."""

    def __init__(self, engine: Engine, precision: PrintPrecision | None = None, from_fp32: bool = False) -> None:
        """`from_fp32` states that the expected outputs were computed in fp32."""
        self.engine = engine
        self._precision = precision
        self._from_fp32 = from_fp32

    @cached_property
    def rounding(self) -> RoundingModel:
        return self.engine.create_rounding_model()

    @property
    def block_rows(self) -> int:
        """The number of rows per block that bounds the size of intermediate arrays."""
        return max(_VALUES_PER_BLOCK // (self.engine.max_width * min(self.engine.input_count, 32)), 16)

    def compute_base_term(self, expected: Array) -> Array:
        """Return rtol * |expected - output offset|. Including the offset would hide errors in a small signal."""
        engine = self.engine
        rtol = _FP32_RTOL if self._from_fp32 or engine.precision == "fp32" else _FP64_RTOL
        return rtol * np.abs(expected - engine.output_transform.offsets if engine.output_transform else expected)

    def compute_lower_bound(self, expected: Array) -> Array:
        """Return the part of the tolerance that needs no evaluation of the model. It is 0 where it overflows."""
        bound = self.compute_base_term(expected) + self._compute_output_rounding(expected, is_near_fp32(expected))
        return replace_non_finite(bound + self._precision.compute_output_error(expected) if self._precision else bound)

    def compute_output_digits_term(self, inputs: Array, expected: Array) -> Array:
        return self._precision.compute_output_error(expected) if self._precision else np.zeros_like(expected)

    def compute_arithmetic_term(self, inputs: Array, expected: Array) -> Array:
        is_fp32 = is_near_fp32(expected)
        may_be_fp32 = (is_fp32 | self._was_fp32_before_scaling(expected)).all(axis=1, keepdims=True)
        shows_type = self._precision.can_identify_output_type(expected) if self._precision else np.ones_like(is_fp32)
        error = self._compute_decision_error(inputs, may_be_fp32, shows_type.all(axis=1, keepdims=True))
        return self._scale_output_error(error) + self._compute_output_rounding(expected, is_fp32)

    def compute_input_term(self, inputs: Array, expected: Array) -> Array:
        return self._scale_output_error(
            self._propagate_input_error(inputs, self._compute_transformed_input_box(inputs, expected))
        )

    def compute_input_digits_term(self, inputs: Array, expected: Array) -> Array:
        """Return the part of the input term that is due to the printed precision of the inputs."""
        points, error_bound = (
            self.engine.apply_input_transform(inputs),
            self._scale_input_error(self._compute_input_error(inputs, expected)),
        )
        return self._scale_output_error(
            self._propagate_input_error(inputs, (points - error_bound, points + error_bound))
        )

    def compute_decision_tolerance(self, inputs: Array, expected: Array) -> Array:
        """Return the total error bound of the decision values from which a label or class is chosen."""
        every_row = np.ones((len(inputs), 1), bool)
        arithmetic_error = self._compute_decision_error(inputs, may_be_fp32=every_row, shows_type=~every_row)
        return arithmetic_error + self._propagate_input_error(
            inputs, self._compute_transformed_input_box(inputs, expected)
        )

    def _compute_decision_error(self, inputs: Array, may_be_fp32: Array, shows_type: Array) -> Array:
        """The masks, of shape (rows, 1), say whether `expected` may be fp32 and has enough digits to show it."""
        points, rounding = self.engine.apply_input_transform(inputs), self.rounding
        in_fp32 = self._from_fp32 | (may_be_fp32 & (shows_type | rounding.stores_fp32))
        error = replace_non_finite(rounding.estimate_decision_error(points, in_fp32))
        if self._from_fp32 or self.engine.precision == "fp32":
            return error
        # A label or a short number may come from fp32 without showing it. Assume so only up to a small error.
        if (is_ambiguous := may_be_fp32 & ~in_fp32).any():
            fp32_error = replace_non_finite(rounding.estimate_decision_error(points, is_ambiguous))
            error = np.maximum(error, np.fmin(fp32_error, _MAX_ASSUMED_ERROR_FRACTION * self._typical_spread))
        # Catastrophic cancellation in fp32 is a real difference from an fp64 model, so cap the allowance.
        if (error > (max_error := _MAX_ERROR_FRACTION * self._typical_spread)).any():
            error = np.fmin(
                error, max_error + _MAX_RELATIVE_ERROR * np.abs(self.engine.compute_decision_function(points))
            )
        return error

    @cached_property
    def _typical_spread(self) -> Array:
        """The peak-to-peak range of the decision function on the engine's sample inputs."""
        return np.ptp(self.engine.compute_decision_function(self.engine.sample_inputs(_SAMPLE_ROWS).points), axis=0)

    def _was_fp32_before_scaling(self, expected: Array) -> Array:
        """A pipeline may run the model in fp32, and its output transformation in fp64."""
        if not (output_transform := self.engine.output_transform):
            return np.zeros_like(expected, bool)
        error_bound = compute_half_unit(compute_trailing_exponent(expected)) + EXPORTED_ROUNDING * np.abs(
            output_transform.offsets
        )
        return is_near_fp32(output_transform.invert(expected), error_bound / np.abs(output_transform.scalings))

    def _compute_output_rounding(self, expected: Array, is_fp32: Array) -> Array:
        """Return the rounding error of the output offset and of its addition: 2 * u * (|expected| + |offset|)."""
        magnitude = np.abs(expected)
        if output_transform := self.engine.output_transform:
            magnitude = magnitude + np.abs(output_transform.offsets)
            is_fp32 = is_fp32 | (is_near_fp32(output_transform.offsets) & (output_transform.offsets % 1 != 0))
        return 2 * np.where(is_fp32, FP32_ROUNDING, EXPORTED_ROUNDING) * magnitude

    def _compute_transformed_input_box(self, inputs: Array, expected: Array) -> Box:
        """Bound the transformed inputs of the trained model, allowing for printing and fp32 scaling or casts."""
        input_transform, points, error_bound = (
            self.engine.input_transform,
            self.engine.apply_input_transform(inputs),
            self._compute_input_error(inputs, expected),
        )
        is_fp32 = is_near_fp32(inputs)
        is_exact_integer = (error_bound == 0) & (inputs == np.rint(inputs))
        is_fp32 &= ~is_exact_integer | (inputs == inputs.astype(np.float32))
        magnitude = self._scale_input_error(np.abs(inputs)) + (
            np.abs(input_transform.offsets) if input_transform else 0
        )
        fp32_error = _SCALER_ROUNDINGS * FP32_ROUNDING * magnitude
        is_negligible = fp32_error <= _MAX_ASSUMED_INPUT_ERROR
        error_bound = self._scale_input_error(error_bound)
        if input_transform:
            error_bound = error_bound + fp32_error * (is_negligible | is_fp32.all(axis=1, keepdims=True))
        lower, upper = points - error_bound, points + error_bound
        is_cast = is_fp32 | is_negligible | self.rounding.always_rounds_inputs
        return (
            np.where(is_cast, np.minimum(lower, lower.astype(np.float32)), lower),
            np.where(is_cast, np.maximum(upper, upper.astype(np.float32)), upper),
        )

    def _compute_input_error(self, inputs: Array, expected: Array) -> Array:
        return self._precision.compute_input_error(inputs, expected) if self._precision else np.zeros_like(inputs)

    def _scale_input_error(self, magnitude: Array) -> Array:
        return magnitude * np.abs(self.engine.input_transform.scalings) if self.engine.input_transform else magnitude

    def _propagate_input_error(self, inputs: Array, box: Box) -> Array:
        return replace_non_finite(
            self.rounding.estimate_input_effect(
                self.engine.compute_decision_function, self.engine.apply_input_transform(inputs), box
            )
        )

    def _scale_output_error(self, error: Array) -> Array:
        return error * np.abs(self.engine.output_transform.scalings) if self.engine.output_transform else error


def replace_non_finite(error: Array) -> Array:
    """Replace non-finite error bounds with 0, so that an overflow never widens the tolerance."""
    return np.where(np.isfinite(error), error, 0)
