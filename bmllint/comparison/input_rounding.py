"""Detects vectors that a tree ensemble reproduces only from inputs rounded to fp32."""

import numpy as np

from bmllint.comparison.outputs import predict_outputs
from bmllint.comparison.results import VectorsComparison, compute_differences
from bmllint.core.array_types import Array


@np.errstate(all="ignore")
def find_fp32_only_rows(comparison: VectorsComparison) -> Array:
    """Return the indices of the rows that reach the expected leaves only if the inputs are rounded to fp32.

    The result is empty if any row mismatches, or if rounding moves another row away from its expected output.
    """
    engine, result = comparison.engine, comparison.result
    if engine.is_smooth or not result.rounding_only_count or result.mismatch_mask.any():
        return np.empty(0, np.intp)
    rounded_inputs = comparison.inputs.astype(np.float32).astype(np.float64)
    rounded_outputs = predict_outputs(engine, rounded_inputs, result.compares_classes)
    exact_error, rounded_error = (
        compute_differences(outputs, result.expected).max(axis=1) for outputs in (result.computed, rounded_outputs)
    )
    return np.flatnonzero((rounded_error < exact_error) & (rounded_error <= exact_error).all())
