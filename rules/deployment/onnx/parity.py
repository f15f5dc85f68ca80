"""Rules that check an engine against its ONNX source."""

import math
from typing import Any

from bmllint import Engine, Finding, rule
from bmllint.plugin import format_count, format_distinct_pair, format_list, format_vector
from bmllint.plugin.onnx import (
    CopiedThresholds,
    IncomparableSource,
    InfiniteThresholds,
    InputOrderMismatch,
    MissingScaler,
    OnnxAgreement,
    OnnxMismatch,
    ParitySample,
)

from ...common import ERROR, INFERRED, INFO, OBSERVED, WARNING, Findings
from ..vectors import format_mismatch_extent

_CONVERT_AGAIN = "convert the ONNX file again"


def _format_transformations(directions: tuple[str, ...]) -> str:
    return "transformations" if len(directions) > 1 else f"{directions[0]} transformation"


def _format_worst_input(engine: Engine, sample: ParitySample) -> str:
    """Describe the input of `sample` with the largest deviation, and both outputs."""
    comparison = sample.comparison
    row, output = comparison.find_worst_entry()
    computed, expected = format_distinct_pair(comparison.computed[row, output], comparison.expected[row, output])
    # 17 digits identify an fp64 value, which matters at a split threshold; 9 identify an fp32 value.
    values = engine.names.format_input_vector(sample.inputs[row].tolist(), digits=9 if engine.is_smooth else 17)
    notes = (
        [f"without the XML's {_format_transformations(sample.omitted_transforms)}"] if sample.omitted_transforms else []
    )
    notes += ["outside the input range"] if sample.is_outside_range else []
    note = f" ({', '.join(notes)})" if notes else ""
    return (
        f"for the input {values}{note}, {engine.names.format_output(output)} is {computed}, "
        f"but the source gives {expected}"
    )


def _serialize_worst_input(sample: ParitySample | None) -> dict[str, Any] | None:
    """Return the complete input that `_format_worst_input` describes, and both outputs. JSON has no nan or inf."""
    if sample is None:
        return None
    comparison = sample.comparison
    row, _ = comparison.find_worst_entry()
    arrays = {"inputs": sample.inputs, "outputs": comparison.computed, "source_outputs": comparison.expected}
    rows = {
        key: [value if math.isfinite(value) else None for value in array[row].tolist()] for key, array in arrays.items()
    }
    return rows | {"omitted_transformations": list(sample.omitted_transforms)}


@rule("ONX001", "onnx-mismatch", ERROR, evidence=INFERRED)
def check_onnx_mismatch(mismatch: OnnxMismatch) -> Findings:
    """The model must have the parameters of its ONNX source.

    Why: Otherwise the PLC runs a different model from the one that was tested. If most parameters differ, one file is
    from another training. If only a few do, one file was damaged or edited.
    Example: The ONNX file was retrained, but not converted again.
    Cure: Convert the ONNX file again.
    """
    source, engine, counts, sample, reason = mismatch
    if counts is None and sample is None:
        yield Finding(f"{source} is a different model: {reason}", engine.declared.node.at(), help=_CONVERT_AGAIN)
    elif counts is None and sample:
        row, output = sample.comparison.find_worst_entry()
        size = format_mismatch_extent(sample.comparison, row, output, "sampled input")
        message = (
            f"the XML is stale, or was not converted from {source}: {_format_worst_input(engine, sample)} ({size})"
        )
        yield Finding(
            message, engine.declared.node.at(), help=f"{reason}; {_CONVERT_AGAIN}", data=_serialize_worst_input(sample)
        )
    elif counts:
        first, *others = counts.examples
        count = (
            f"{counts.differing:,} of {format_count(counts.total, 'parameter')} differ{'s' * (counts.differing == 1)}"
        )
        is_damaged = counts.differing <= max(2, counts.total / 10)
        effect = (
            _format_worst_input(engine, sample) if sample else "no input was found for which the outputs differ clearly"
        )
        yield Finding(
            f"{first.description} is {first.actual}, but {first.expected} in {source} "
            f"({count}, so the XML is {'damaged' if is_damaged else 'stale'}); {effect}",
            first.location,
            [
                (other.location, f"{other.description} is {other.expected} in the source")
                for other in others
                if is_damaged
            ],
            _CONVERT_AGAIN,
            data=_serialize_worst_input(sample),
        )


@rule("ONX002", "onnx-agrees", INFO, evidence=INFERRED)
def check_onnx_agrees(agreement: OnnxAgreement) -> Findings:
    """The model agrees with its ONNX source. The finding says how that was shown.

    Why: Equal parameters agree for every input, and a sample only for the inputs that were tried. A source without
    scalers says nothing about the XML's transformations.
    Example: axis.onnx next to axis.xml
    Cure: None is needed. Add vectors to confirm the transformations.
    """
    source, engine, parameter_count, unconfirmed, sample, reason, rounded, excludes_nan = agreement
    subject = "the core model" if unconfirmed else "the model"
    if not unconfirmed and (engine.input_transform or engine.output_transform):
        subject = "the model with its transformations included"
    evidence = f"for every input{' without nan' if excludes_nan else ''}: all {parameter_count:,} parameters are equal"
    if rounded:
        evidence = (
            f"to five digits: all parameters are equal, apart from rounding in the {_format_transformations(rounded)}"
        )
    if sample:
        evidence = f"on {format_count(len(sample.inputs), 'sampled input')} ({sample.comparison.summarize()}); {reason}"
    caveat = f"; only vectors can confirm the {_format_transformations(unconfirmed)}" if unconfirmed else ""
    yield Finding(f"{subject} agrees with {source} {evidence}{caveat}", engine.declared.node.at())


@rule("ONX003", "scaler-missing", ERROR, evidence=INFERRED)
def check_scaler_missing(missing: MissingScaler) -> Findings:
    """A scaler in the ONNX source must be a transformation in the XML.

    Why: Otherwise the model gets unscaled inputs on the PLC, or gives unscaled outputs.
    Example: A pipeline with StandardScaler, and an XML without InputTransformation
    Cure: Run check --fix, which inserts the transformation if all other parameters are equal and the vectors then
    agree. Or add it with the numbers that the finding gives: scaling = 1 / deviation, offset = -mean / deviation.
    """
    source, engine, direction, (scalings, offsets), is_only_fault, fix = missing
    tag = f"{direction.title()}Transformation"
    rest = "; all other parameters are equal" if is_only_fault else ""
    yield Finding(
        f"{source} scales its {direction}s, but the XML has no {tag}{rest}",
        engine.declared.node.at(),
        help=(
            f"add an {tag} with the scalings {format_vector(scalings, 12)} and the offsets {format_vector(offsets, 12)}"
            + ("; --fix inserts it unless vectors then disagree" if fix else "")
        ),
        fix=fix,
    )


@rule("ONX004", "threshold-copied", WARNING, evidence=INFERRED)
def check_threshold_copied(copied: CopiedThresholds) -> Findings:
    """Where the source tests x < t, the XML's threshold should be the largest number below t.

    Why: The XML tests x <= threshold. With the same t, an input that equals it takes the other branch. XGBoost takes
    its thresholds from the data, so with integer inputs that happens often. A threshold that was printed with too few
    digits is reported too, if an fp32 input lies between it and the source's.
    Example: An XGBoost model whose thresholds were copied unchanged
    Cure: Lower each threshold by one fp32 step. Test an input on a threshold on the PLC.
    """
    source, engine, count, example, sample = copied
    effect = f": {_format_worst_input(engine, sample)}" if sample else ""
    is_strict = example.expected.startswith("< ")
    cause = "copied unchanged" if is_strict else "rounded"
    cure = "lower each of these thresholds by one fp32 step" if is_strict else "write the thresholds with 17 digits"
    yield Finding(
        f"{source} tests x {example.expected} and the XML tests x <= {example.actual} "
        f"({example.description}; {format_count(count, 'threshold')} {cause}), "
        f"so an input that equals a threshold takes the other branch{effect}",
        example.location,
        help=f"all parameters are equal otherwise; {cure}",
        data=_serialize_worst_input(sample),
    )


@rule("ONX005", "onnx-not-comparable", ERROR, evidence=INFERRED)
def check_onnx_not_comparable(file: IncomparableSource) -> Findings:
    """An ONNX source must be intact, and one that you name must be comparable with the model.

    Why: The comparison did not run, so a stale XML file would pass.
    Example: axis.onnx next to axis.xml is a Git LFS pointer, or bmllint check axis.xml --onnx camera.onnx
    Cure: Restore the file, for example with git lfs pull, or name the file that the XML was converted from.
    """
    if file.is_damaged:
        yield Finding(file.reason, help="restore the file; if it is not this model's source, set onnx = false")
    elif file.is_requested:
        yield Finding(f"{file.source} cannot be compared with this model: {file.reason}")


@rule("ONX006", "pair-not-comparable", WARNING, evidence=INFERRED)
def check_pair_not_comparable(file: IncomparableSource) -> Findings:
    """The ONNX file with the model's name should be one that can be compared with it.

    Why: It looks like the model's source, but says nothing about the model.
    Example: axis.onnx next to axis.xml takes text as its input.
    Cure: If it is not the source, rename it or set onnx = false.
    """
    if not (file.is_requested or file.is_damaged):
        cure = "if it is not this model's source, set onnx = false"
        yield Finding(f"{file.source} cannot be compared with this model: {file.reason}", help=cure)


@rule("ONX007", "other-input-order", WARNING, evidence=INFERRED)
def check_other_input_order(order: InputOrderMismatch) -> Findings:
    """The XML should take its inputs in the order in which they are listed.

    Why: A pipeline can reorder its columns before the model. The PLC program must then pass them in the model's order.
    Example: A ColumnTransformer that scales the last column and passes the others through
    Cure: Check the order in the PLC program, and list it under inputs in the [[models]] table.
    """
    yield Finding(
        f"according to {order.source}, the XML takes its inputs in the order {format_list(order.actual, 24)}, "
        f"but {order.origin} lists {format_list(order.expected, 24)}",
        order.engine.declared.node.at(),
        help="the PLC must pass them in the XML's order; list that under inputs in the [[models]] table",
    )


@rule("ONX008", "infinite-threshold", WARNING, evidence=OBSERVED)
def check_infinite_threshold(thresholds: InfiniteThresholds) -> Findings:
    """The split thresholds of a tree ensemble should be finite.

    Why: A tree separates missing values from all numbers with the threshold inf. The model is healthy, but it is not
    known whether the converter and the PLC accept that threshold, and the XML has no direction for missing values.
    Example: A HistGradientBoostingRegressor that was trained on data with nan
    Cure: Fill or drop the missing values, and train again.
    """
    yield Finding(
        f"the trees have {format_count(thresholds.infinite_count, 'infinite threshold')}, which only missing values "
        "can cross; it is not known whether the PLC accepts that",
        thresholds.location,
        help="fill or drop the missing values in the training data, and train again",
    )
