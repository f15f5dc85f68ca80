"""Selects the rows of a TcUnit suite from a model's vectors, and computes their tolerances."""

import os
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bmllint.codegen.interface import BlockInterface
from bmllint.codegen.literals import FloatType
from bmllint.comparison.outputs import NO_USER_TOLERANCE, find_ambiguous_rows
from bmllint.comparison.results import VectorsComparison
from bmllint.comparison.tolerance import DefaultTolerance, replace_non_finite
from bmllint.core.array_types import Array
from bmllint.core.errors import UsageError
from bmllint.core.formatting import format_count
from bmllint.linter.context import Context
from bmllint.model.rounding_error import FP32_ROUNDING

_MAX_ROWS = 1000
_MAX_LITERALS = 30_000
_LABEL_TOLERANCE = 4 * FP32_ROUNDING  # relative; an output transformation can make a label fractional


class SuiteRow(NamedTuple):
    origin: str  # the file name and line
    engine_id: int
    inputs: Array
    is_out_of_range: bool
    expected: Array
    tolerances: Array
    class_index: int  # -1 if the outputs are compared with `expected`


class SuiteRows(NamedTuple):
    rows: list[SuiteRow]
    sampled_count: int  # includes the rows that were then left out
    total_count: int

    def describe_selection(self) -> list[str]:
        """Return sentences that say which rows the suite runs."""
        total = format_count(self.total_count, "row")
        if len(self.rows) == self.total_count:
            return [f"The suite runs all of the vectors: {total}."]
        sentences = [f"The suite runs a subset of the vectors: {len(self.rows):,} of {total}."]
        if self.sampled_count < self.total_count:
            sentences.append("Rows are taken at even intervals, to limit the size of the program.")
        if omitted_count := self.sampled_count - len(self.rows):
            sentences.append(
                f"Left out: {format_count(omitted_count, 'row')} in which rounding decides the class, "
                "or an input exceeds the data type."
            )
        return sentences


def select_suite_rows(context: Context, interface: BlockInterface) -> SuiteRows:
    """Sample `context.comparisons`. Each gets an equal share of the rows, and at least one."""
    comparisons = context.comparisons
    max_rows = min(_MAX_ROWS, _MAX_LITERALS // (interface.inputs.size + 2 * interface.outputs.size))
    total_count = sum(len(comparison.inputs) for comparison in comparisons)
    share = total_count if total_count <= max_rows else max(max_rows // len(comparisons), 1)
    rows: list[SuiteRow] = []
    sampled_count = 0
    for comparison in comparisons:
        row_count = len(comparison.inputs)
        indices = np.linspace(0, row_count - 1, min(share, row_count)).round().astype(np.intp)
        sampled_count += len(indices)
        with np.errstate(all="ignore"):
            rows += _iter_rows(comparison, indices, context, interface)
    if all(row.is_out_of_range for row in rows):
        raise UsageError(
            f"the suite would test no prediction: {context.name} has no usable vector within its input range"
        )
    return SuiteRows(rows, sampled_count, total_count)


def _iter_rows(
    comparison: VectorsComparison, indices: Array, context: Context, interface: BlockInterface
) -> Iterator[SuiteRow]:
    engine, result, data_type = comparison.engine, comparison.result, interface.data_type
    inputs, expected = comparison.inputs[indices], result.expected[indices]
    rounded = data_type.round_values(inputs)
    lower, upper = interface.limits[engine.id] or (-np.inf, np.inf)
    is_out_of_range = ((rounded < lower) | (rounded > upper)).any(axis=1)
    is_omitted = (np.abs(inputs) > data_type.max_value).any(axis=1)
    runtime = DefaultTolerance(engine, from_fp32=data_type is FloatType.REAL)
    class_indices = np.full(len(indices), -1)
    if result.compared_as == "numbers":
        settings = context.get_engine_settings(engine)
        tolerances = result.tolerance[indices] + np.finfo(data_type.dtype).eps * np.abs(expected)
        # The comparison's tolerance separates the vectors from exact arithmetic. The runtime adds its own rounding.
        if (settings.atol, settings.rtol) == NO_USER_TOLERANCE:
            tolerances += replace_non_finite(runtime.compute_arithmetic_term(inputs, expected))
            tolerances += replace_non_finite(runtime.compute_input_term(inputs, expected))
    else:
        tolerances = np.minimum(_LABEL_TOLERANCE * np.abs(expected), 0.25)
        is_tie = find_ambiguous_rows(runtime, inputs, expected, result.compares_classes)
        agrees = ~result.mismatch_mask[indices, 0]
        is_tie |= agrees & (np.abs(result.computed[indices] - expected) > tolerances)[:, 0]
        is_omitted |= is_tie & agrees & ~is_out_of_range
        if result.compares_classes:
            class_indices = (expected == np.array(engine.class_labels.numbers)).argmax(axis=1)
            expected = tolerances = np.zeros((len(indices), engine.output_count))
    for row in np.flatnonzero(~is_omitted):
        yield SuiteRow(
            f"{os.path.basename(comparison.path)}:{comparison.lines[indices[row]]}",
            engine.id,
            rounded[row],
            bool(is_out_of_range[row]),
            FloatType.LREAL.round_values(expected[row]),
            FloatType.LREAL.round_values(tolerances[row]),
            int(class_indices[row]),
        )
