"""Compares the engines of a model with one source of vectors, and diagnoses mismatches."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np

from bmllint.comparison.outputs import (
    NO_USER_TOLERANCE,
    UserTolerance,
    compare_outputs,
    find_ambiguous_rows,
    has_class_indices,
)
from bmllint.comparison.permutation_search import find_reordering
from bmllint.comparison.print_precision import PrintPrecision, RoundedInputPrecision
from bmllint.comparison.results import (
    AmbiguousLabels,
    CoarseOutput,
    ComparisonResult,
    VectorsComparison,
    compute_differences,
)
from bmllint.comparison.tolerance import DefaultTolerance
from bmllint.comparison.usual_mistakes import find_transform_mistake, matches_decision_function
from bmllint.config.settings import Settings
from bmllint.core.array_types import Array
from bmllint.core.errors import TableError
from bmllint.core.formatting import format_number
from bmllint.model.engine import Engine
from bmllint.vectors.loader import LoadedVectors, VectorsSource, get_source_name
from bmllint.vectors.reader import group_rows_by_engine

_COARSE_FRACTION = 0.1  # of an output's spread
_CLOSE_FRACTION = 1e-4
_MAX_AMBIGUOUS_FRACTION = 0.1  # of the rows
_MIN_LABEL_ROWS, _MAX_LABEL_ROWS = 64, 1024  # the sample in which ambiguous labels are counted
_MAX_SUM_ERROR, _FP32_SUM_ERROR = 0.1, 1e-6  # of two class probabilities
_TRIAL_ROWS = 16
_TRIAL_COST = 2e7
# The count of mismatching rows is exact up to twice the limit that these values give, and a lower bound above it.
_MIN_MISMATCH_LIMIT, _MAX_MISMATCH_LIMIT, _MISMATCH_LIMIT_COST = 64, 2048, 2e6
_MAX_DIAGNOSES = 20  # per source of vectors; a report shows no more findings of one rule

type _PrecisionFactory = Callable[[bool, tuple[int, ...]], PrintPrecision]


def compare_vectors(
    source: VectorsSource, vectors: LoadedVectors, engines: Sequence[Engine], get_settings: Callable[[Engine], Settings]
) -> Iterator[VectorsComparison]:
    """Yield one comparison for each engine that has rows."""
    by_id = {engine.id: engine for engine in engines}
    if len(vectors.columns.outputs) > engines[0].output_count:
        vectors = _drop_complement_column(vectors)
    titles = [vectors.columns.titles[column] for column in vectors.columns.outputs]
    input_columns = [vectors.columns.names[column] for column in vectors.columns.inputs]
    output_columns = [vectors.columns.names[column] for column in vectors.columns.outputs]
    precision = PrintPrecision(vectors.first_cells, vectors.inputs, vectors.outputs)
    diagnosis_count = 0

    @cache
    def infer_precision(rounds_all_inputs: bool, columns: tuple[int, ...]) -> PrintPrecision:
        """`columns` is a permutation of the inputs, followed by one of the outputs, numbered after the inputs."""
        input_count = vectors.inputs.shape[1]
        input_order, output_order = np.split(np.array(columns), [input_count])
        cells = [vectors.first_cells[column] for column in columns]
        precision_type = RoundedInputPrecision if rounds_all_inputs else PrintPrecision
        return precision_type(cells, vectors.inputs[:, input_order], vectors.outputs[:, output_order - input_count])

    for engine_id, rows in group_rows_by_engine(vectors.engine_ids):
        if (engine := by_id.get(engine_id)) is None:
            continue
        inputs, expected = vectors.inputs[rows], vectors.outputs[rows]
        if len(titles) != engine.output_count and not has_class_indices(engine, expected):
            raise TableError(format_class_column_error(engine, titles[0]))
        settings = get_settings(engine)
        user_tolerance = (settings.atol, settings.rtol)
        limit = min(max(int(_MISMATCH_LIMIT_COST / max(engine.row_cost, 1)), _MIN_MISMATCH_LIMIT), _MAX_MISMATCH_LIMIT)
        result = compare_outputs(engine, inputs, expected, user_tolerance, precision, mismatch_limit=limit)
        lines, column_note = vectors.lines[rows], vectors.columns.position_note
        comparison = VectorsComparison(
            get_source_name(source),
            engine,
            lines,
            inputs,
            result,
            titles,
            column_note,
            isinstance(source, str),
            is_snapshot=vectors.is_snapshot,
            input_columns=input_columns,
            output_columns=output_columns,
        )
        if result.mismatch_mask.any():
            diagnosis_count += 1
            if diagnosis_count <= _MAX_DIAGNOSES:
                comparison = _diagnose_mismatch(comparison, vectors, precision, infer_precision, user_tolerance)
            yield comparison
        elif result.compared_as != "numbers":
            yield comparison._replace(ambiguous_labels=_count_ambiguous_labels(engine, inputs, result, precision))
        elif user_tolerance == NO_USER_TOLERANCE and not precision.has_fine_resolution(inputs, expected):
            yield comparison._replace(coarse=find_coarsest_output(engine, inputs, result, precision))
        else:
            yield comparison


def _drop_complement_column(vectors: LoadedVectors) -> LoadedVectors:
    """Keep the second of two class probabilities. Raise TableError unless each row's sum is 1."""
    columns, outputs = vectors.columns, vectors.outputs
    error = PrintPrecision(vectors.first_cells, vectors.inputs, outputs).compute_output_error(outputs).sum(axis=1)
    sums = outputs.sum(axis=1)
    if len(rows := np.flatnonzero(np.abs(sums - 1) > np.minimum(error, _MAX_SUM_ERROR) + _FP32_SUM_ERROR)):
        first, second = (columns.titles[column] for column in columns.outputs)
        raise TableError(
            f"it has 2 output columns ({first} and {second}), but the model has 1; they are not the probabilities "
            f"of two classes, since their sum is {format_number(sums[rows[0]])}; name the right one with "
            "--output-columns",
            int(vectors.lines[rows[0]]),
        )
    return vectors._replace(
        outputs=outputs[:, 1:],
        columns=columns._replace(outputs=columns.outputs[1:]),
        first_cells=[*vectors.first_cells[:-2], vectors.first_cells[-1]],
    )


def format_class_column_error(engine: Engine, title: str) -> str:
    labels = engine.class_labels
    reason = f"a single column must hold class indices from 0 to {engine.output_count - 1}"
    if labels.values != tuple(range(engine.output_count)):
        reason += f", or the labels {labels.format_labels(labels.numbers, 'and')}"
    if engine.output_transform:
        reason = "a model with an output transformation is not compared as classes"
    return f"it has one output column ({title}), but the model has {engine.output_count} outputs; {reason}"


def _diagnose_mismatch(
    failed: VectorsComparison,
    vectors: LoadedVectors,
    precision: PrintPrecision,
    infer_precision: _PrecisionFactory,
    user_tolerance: UserTolerance,
) -> VectorsComparison:
    """Record the first explanation, such as a permutation or fp32 arithmetic, under which all rows agree."""
    engine, inputs, expected = failed.engine, failed.inputs, failed.result.expected
    trial_rows = np.flatnonzero(failed.result.mismatch_mask.any(axis=1))[:_TRIAL_ROWS]

    def is_match(
        inputs: Array, expected: Array, precision: PrintPrecision, from_fp32: bool = False, engine: Engine = engine
    ) -> bool:
        return not any(
            compare_outputs(
                engine, inputs[rows], expected[rows], user_tolerance, precision, from_fp32, mismatch_limit=1
            ).mismatch_mask.any()
            for rows in (trial_rows, slice(None))
        )

    if matches_decision_function(engine, inputs, expected, precision):
        return failed._replace(matches_decision_function=True)
    if reordering := find_reordering(engine, inputs, failed.result, vectors.columns.inputs):
        input_order, output_order = list(range(inputs.shape[1])), list(range(expected.shape[1]))
        (input_order if reordering.direction == "inputs" else output_order)[:] = reordering.order
        columns = (*input_order, *(len(input_order) + column for column in output_order))
        if is_match(inputs[:, input_order], expected[:, output_order], infer_precision(False, columns)):
            return failed._replace(reordering=reordering)
    if is_match(inputs, expected, infer_precision(True, tuple(range(len(vectors.first_cells))))):
        return failed._replace(agrees_if_rounded=True)
    if is_match(inputs, expected, precision, from_fp32=True):
        return failed._replace(agrees_in_fp32=True)
    if failed.result.compared_as != "numbers" and (len(inputs) < _TRIAL_ROWS or not np.ptp(expected)):
        return failed  # a few labels, or equal ones, fit a wrong transformation by chance
    mistake = find_transform_mistake(engine, lambda variant: is_match(inputs, expected, precision, engine=variant))
    return failed._replace(transform_mistake=mistake)


def _count_ambiguous_labels(
    engine: Engine, inputs: Array, result: ComparisonResult, precision: PrintPrecision
) -> AmbiguousLabels | None:
    """Return the count of rows in which rounding allows another label, if it exceeds _MAX_AMBIGUOUS_FRACTION."""
    counts = [AmbiguousLabels(result.rounding_only_count, len(inputs))]
    if not precision.has_fine_input_resolution(inputs):
        sample_size = min(engine.compute_row_limit(_MAX_LABEL_ROWS, _TRIAL_COST, _MIN_LABEL_ROWS), len(inputs))
        rows = np.linspace(0, len(inputs) - 1, sample_size).round().astype(np.intp)
        expected, as_classes = result.expected, result.compares_classes
        rows = rows[find_ambiguous_rows(DefaultTolerance(engine, precision), inputs[rows], expected[rows], as_classes)]
        # More digits cannot resolve a tie that exact inputs also have.
        is_tie = find_ambiguous_rows(DefaultTolerance(engine), inputs[rows], expected[rows], as_classes)
        counts.append(AmbiguousLabels(int((~is_tie).sum()), sample_size))
    worst = max(counts, key=lambda count: count.ambiguous_count / count.row_count)
    return worst if worst.ambiguous_count / worst.row_count > _MAX_AMBIGUOUS_FRACTION else None


def find_coarsest_output(
    engine: Engine, inputs: Array, result: ComparisonResult, precision: PrintPrecision
) -> CoarseOutput | None:
    """Return the output, if any, whose printed precision allows an error above _COARSE_FRACTION of its spread."""
    expected = result.expected
    lowest, highest = expected.min(axis=0), expected.max(axis=0)
    spreads = np.where(highest > lowest, highest - lowest, np.abs(highest))
    # Use the median over rows: a tree model always has a few rows next to a threshold.
    sample_rows = slice(None, None, len(inputs) // engine.compute_row_limit(_TRIAL_ROWS, _TRIAL_COST, 3) + 1)
    input_error = np.median(
        DefaultTolerance(engine, precision).compute_input_digits_term(inputs[sample_rows], expected[sample_rows]),
        axis=0,
    )
    allowed_error = precision.compute_output_error(np.array([lowest, highest])).max(axis=0) + input_error
    is_coarse = allowed_error > _COARSE_FRACTION * spreads
    if is_coarse.any() and precision.has_long_numbers:
        # If the format keeps many digits and the model reproduces a short output, that output was not rounded.
        is_coarse &= compute_differences(result.computed, expected).max(axis=0) > _CLOSE_FRACTION * spreads
    if not is_coarse.any():
        return None
    output = int(np.where(is_coarse, allowed_error / spreads, 0).argmax())
    return CoarseOutput(output, float(allowed_error[output]), float(spreads[output]))
