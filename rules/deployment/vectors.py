"""Checks an engine against its test vectors."""

import os

from bmllint import Context, Engine, Finding, rule
from bmllint.plugin import FileLine, format_count, format_distinct_pair, format_list, format_number
from bmllint.plugin.vectors import (
    ComparisonResult,
    Reordering,
    TransformMistake,
    TransformMistakeKind,
    UncoveredEngines,
    UnreadableVectors,
    VectorsComparison,
)

from ..common import ERROR, INFERRED, WARNING, Findings

_PRECISION_HELP = "save the vectors with all digits, as bmllint.write_vectors does, or set --atol"
_LABEL_PRECISION_HELP = (
    "save the inputs with all digits, as bmllint.write_vectors does; "
    "if they are exact, add trailing zeros, as in 5.100000"
)


_MISTAKES = {
    ("input", TransformMistakeKind.RECIPROCAL_SCALING): "has the deviation as its scaling, instead of 1 / deviation",
    ("output", TransformMistakeKind.RECIPROCAL_SCALING): "has 1 / deviation as its scaling, instead of the deviation",
    TransformMistakeKind.SWAPPED: "has offset and scaling swapped",
    TransformMistakeKind.OFFSET_SIGN: "has offsets of the wrong sign",
    TransformMistakeKind.UNSCALED_OFFSET: "has an offset that is meant to apply before the scaling, such as the mean",
}


def format_compared_values(engine: Engine, result: ComparisonResult, row: int, output: int) -> tuple[str, str]:
    """Format the expected and the computed value of one entry. A label that has a word is shown with it."""
    expected, computed = float(result.expected[row, output]), float(result.computed[row, output])
    if result.compared_as != "numbers" and (labels := engine.class_labels).words:
        return labels.format_label(expected), labels.format_label(computed)
    return format_distinct_pair(expected, computed)


def format_mismatch_extent(result: ComparisonResult, row: int, output: int, noun: str) -> str:
    difference = abs(result.computed[row, output] - result.expected[row, output])
    tolerance = result.tolerance[row, output]
    size = f"off by {format_number(difference, 3)}, tolerance {format_number(tolerance, 2)}; " if tolerance > 0 else ""
    mismatch_count = int(result.mismatch_mask.any(axis=1).sum())
    extent = f"{mismatch_count:,} of {format_count(len(result.mismatch_mask), noun)} disagree"
    if undecided_count := len(result.undecided_rows):
        extent = f"at least {extent}, and at most {mismatch_count + undecided_count:,}"
    return size + extent


@rule("VEC001", "vector-mismatch", ERROR, evidence=INFERRED)
def check_vector_mismatch(comparison: VectorsComparison, context: Context) -> Findings:
    """The model must reproduce its test vectors.

    Why: The vectors hold what the trained model computed. If the file computes something else, the PLC runs a model
    that nobody has tested. Only vectors can show a wrong transformation, or inputs in the wrong order.
    Example: An export in which the offsets and the scalings are swapped
    Cure: Export the model again. If it was retrained on purpose, write new vectors from the trained model.
    """
    result, engine, model = comparison.result, comparison.engine, context.model
    if not result.mismatch_mask.any():
        return
    row, output = result.find_worst_entry()
    expected, computed = format_compared_values(engine, result, row, output)
    subject = "the most likely class" if result.compares_classes else engine.names.format_output(output)
    line, location = int(comparison.lines[row]), engine.declared.node.at()
    engine_prefix = "engine 0: " if len(model.parameters) == 1 else ""
    message = (
        f"{engine_prefix}{subject} is {computed}, but row {line} of {os.path.basename(comparison.path)} "
        f"expects {expected} in {comparison.output_names[output]} "
        f"({format_mismatch_extent(result, row, output, 'row')})"
    )
    cause, help_text = _describe_cause(comparison)
    scalings = [node for node in (model.input_transformation, model.output_transformation) if node and not cause]
    inputs = f"input {engine.names.format_input_vector(comparison.inputs[row], 8)}"
    yield Finding(
        "; ".join(filter(None, [message, cause, comparison.position_note])),
        location,
        [(FileLine(comparison.path, line) if comparison.is_file else location, inputs)]
        + [(node.at(), "applied as x * scaling + offset") for node in scalings],
        help_text,
    )


def _describe_cause(comparison: VectorsComparison) -> tuple[str, str]:
    if reordering := comparison.reordering:
        return (
            f"all rows agree when {describe_reordering(comparison.engine, reordering)}",
            f"the model has its {reordering.direction} in another order than the vectors; "
            "check the order of the columns "
            "in training, and the order in the PLC program",
        )
    if comparison.transform_mistake:
        return _describe_transform_mistake(comparison.transform_mistake)
    if comparison.matches_decision_function:
        return (
            "the expected values match the model's decision function, but the PLC gets the label",
            "save the result of predict instead of decision_function",
        )
    if comparison.agrees_if_rounded:
        return (
            "the rows agree only if the inputs are read as rounded, but whole or short inputs count as exact",
            "if the inputs were rounded, save them with all digits; if not, the model differs from the trained one",
        )
    if comparison.agrees_in_fp32:
        return (
            "the rounding errors of fp32 could explain this",
            "compute the expected outputs in fp64; if the parameters were rounded to fp32 in the export, "
            "export them in fp64, or train on scaled inputs",
        )
    if comparison.is_snapshot:
        return (
            "",
            "the vectors are a snapshot of an earlier model file; "
            "if the change is intended, replace them with bmllint eval --force",
        )
    return "", "check that the file and the vectors come from the same training, and check the transformations"


def _describe_transform_mistake(mistake: TransformMistake) -> tuple[str, str]:
    description = _MISTAKES.get((mistake.direction, mistake.kind)) or _MISTAKES[mistake.kind]
    scalings, offsets = (format_list(map(format_number, values)) for values in mistake.corrected)
    return (
        f"the {mistake.direction} transformation {description}: all rows agree when that is corrected",
        f"the PLC computes x * scaling + offset; the vectors agree with the scalings {scalings}, "
        f"and the offsets {offsets}",
    )


def describe_reordering(engine: Engine, reordering: Reordering) -> str:
    names, order = engine.names, reordering.order
    format_signal = names.format_input if reordering.direction == "inputs" else names.format_output
    moved = [(index, source) for index, source in enumerate(order) if index != source]
    if len(moved) > 4 and list(order) == sorted(order, reverse=True):
        return f"the {reordering.direction} are in reverse order"
    if all(order[source] == index for index, source in moved):
        changes = [
            f"{format_signal(index)} and {format_signal(source)} are swapped"
            for index, source in moved
            if index < source
        ]
    else:
        changes = [f"{format_signal(source)} goes to position {index}" for index, source in moved]
    rest = f", and so on for {len(changes) - 6:,} more" if len(changes) > 6 else ""
    return ", ".join(changes[:6]) + rest


@rule("VEC002", "unreadable-vectors", ERROR, evidence=INFERRED)
def check_unreadable_vectors(vectors: UnreadableVectors) -> Findings:
    """Vectors must fit the model, and must be readable without guessing.

    Why: If rows were left out or misread, a wrong model could pass.
    Example: A file with the columns in0 and in1, but no out0
    Cure: Correct the row that the message names, or name the columns with --input-columns and --output-columns.
    """
    related = [(FileLine(vectors.path, vectors.line or 1), "the vectors")] if vectors.is_file else []
    yield Finding(f"cannot use {os.path.basename(vectors.path)}: {vectors.message}", None, related)


@rule("VEC003", "engines-without-vectors", WARNING, evidence=INFERRED)
def check_engines_without_vectors(uncovered: UncoveredEngines, context: Context) -> Findings:
    """The vectors of a merged file should cover every engine.

    Why: An engine without rows is not compared with anything.
    Example: Vectors without an engine column, so that all rows are for engine 0
    Cure: Add rows with an engine column, or give --engine to check only one engine.
    """
    engine_list = format_list(context.model.addresses[engine.declared] for engine in uncovered.engines)
    help_text = "add rows with an engine column, or pass --engine"
    yield Finding(
        f"the vectors have no rows for {engine_list}", uncovered.engines[0].declared.node.at("engine"), help=help_text
    )


@rule("VEC004", "vectors-all-zero", WARNING, evidence=INFERRED)
def check_vectors_all_zero(comparison: VectorsComparison) -> Findings:
    """The expected values of an output should not all be zero.

    Why: They were probably rounded to zero. Then they agree with any model whose outputs are small.
    Example: Outputs near 1e-9, saved with six decimals
    Cure: Save the vectors with all digits.
    """
    if (coarse := comparison.coarse) and coarse.spread == 0:
        column, file = comparison.output_names[coarse.output], os.path.basename(comparison.path)
        message = (
            f"{column} is always zero in {file}, so any output up to {format_number(coarse.allowed_error, 2)} passes"
        )
        yield Finding(message, comparison.engine.declared.node.at(), help=_PRECISION_HELP)


@rule("VEC005", "vectors-too-coarse", WARNING, evidence=INFERRED)
def check_vectors_too_coarse(comparison: VectorsComparison) -> Findings:
    """Vectors should have enough digits to show an error of a tenth of an output's spread.

    Why: A number with few digits may have been rounded, so the tolerance grows. A wrong model can then pass.
    The spread is the maximum expected value minus the minimum. If all are equal, it is their absolute value.
    Labels get this warning if rounding allows another label in more than a tenth of the rows.
    Example: The expected outputs 1, 2, 3 and 4, which allow an error of 0.5
    Cure: Save the vectors with all digits. If the short numbers are exact, set the tolerance with --atol.
    That option does not apply to labels: write exact inputs with trailing zeros, such as 5.100000.
    """
    if (coarse := comparison.coarse) and coarse.spread > 0:
        file, output = os.path.basename(comparison.path), comparison.engine.names.format_output(coarse.output)
        message = (
            f"{file} has too few digits to test {output}: "
            f"they allow an error of {format_number(coarse.allowed_error, 2)}, "
            f"and the expected values have a spread of {format_number(coarse.spread, 3)}"
        )
        yield Finding(message, comparison.engine.declared.node.at(), help=_PRECISION_HELP)
    if labels := comparison.ambiguous_labels:
        noun = "row" if labels.row_count == len(comparison.inputs) else "sampled row"
        message = (
            f"{os.path.basename(comparison.path)} has too few digits to test the labels: "
            f"rounding allows another label in {labels.ambiguous_count:,} of {format_count(labels.row_count, noun)}"
        )
        if rounding_only_count := comparison.result.rounding_only_count:
            message += f", and the model gives another label in {format_count(rounding_only_count, 'row')}"
        yield Finding(message, comparison.engine.declared.node.at(), help=_LABEL_PRECISION_HELP)
