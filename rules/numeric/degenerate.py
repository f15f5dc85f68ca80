"""Parameter values that make a model, or a part of it, degenerate."""

from collections.abc import Iterator

import numpy as np

from bmllint import AnyModel, Context, Engine, Finding, MlpEngine, Node, SvmEngine, TreeEngine, rule
from bmllint.plugin import BuiltEngines, format_count, format_list, format_number
from bmllint.plugin.families import SOFTMAX_ACTIVATIONS

from ..common import ERROR, INFERRED, OBSERVED, WARNING, Findings, format_signals

_CONSTANT_SUFFIX = "so the output is constant"


@rule("NUM001", "zero-weights", ERROR, evidence=INFERRED)
def check_zero_weights(engine: Engine) -> Findings:
    """A layer's weights, or an SVM's coefficients, must not all be zero.

    Why: Otherwise the inputs have no effect, and the output is constant.
    Example: A network whose training started from weights of zero
    Cure: Train again, from random initial weights.
    """
    if zero_factors := [factor for factor in engine.get_factors() if not factor.values.any()]:
        message = f"all {format_list(factor.title for factor in zero_factors)} are zero, {_CONSTANT_SUFFIX}"
        related = [(factor.matrix.node.at(), "also zero") for factor in zero_factors[1:]]
        yield Finding(
            message, zero_factors[0].matrix.node.at(), related, "train again; do not start from weights of zero"
        )


@rule("NUM002", "softmax-on-one-neuron", ERROR, evidence=INFERRED)
def check_softmax_on_one_neuron(engine: MlpEngine) -> Findings:
    """Softmax needs at least two neurons.

    Why: It scales a layer's values to a sum of 1, so a single neuron gives 1 for every input.
    Example: <MlpLayer2 int_numNeurons="1" str_activationFunction="ACT_FN_SOFTMAX"/>
    Cure: Train again with a sigmoid on one neuron, or a softmax on two.
    """
    for dense, (layer_number, node, configured, _) in zip(engine.layers, engine.declared.layers):
        if len(dense.weights) == 1 and dense.activation.name in SOFTMAX_ACTIVATIONS and configured:
            value = 1 if dense.activation.name == "softmax" else 0
            yield Finding(
                f"layer {layer_number} applies {dense.activation.name} to one neuron, "
                f"which always gives {value}, {_CONSTANT_SUFFIX}",
                configured.at("activationFunction"),
                [(node.at("activationFunction"), "also here")],
                "use a sigmoid on one neuron, or a softmax on two",
            )


def _find_zero_scalings(model: AnyModel) -> Iterator[tuple[Node, str, list[int], bool]]:
    for node, direction in ((model.input_transformation, "input"), (model.output_transformation, "output")):
        scalings = node.get("scalings") if node else None
        if node and scalings is not None and np.count_nonzero(scalings) < len(scalings):
            zeros = np.flatnonzero(scalings == 0).tolist()
            yield node, direction, zeros, len(zeros) == len(scalings)


@rule("NUM003", "zero-scaling", ERROR, evidence=INFERRED)
def check_zero_scaling(model: AnyModel) -> Findings:
    """The scalings of a transformation must not all be zero.

    Why: y = x * 0 + offset is the same for every x, so the output is constant.
    Example: <OutputTransformation fp64_offsets="1" fp64_scalings="0" .../>
    Cure: Export again; the offset and the scaling may be swapped.
    """
    for node, direction, _, is_all_zero in _find_zero_scalings(model):
        if is_all_zero:
            help_text = "check whether the offsets and the scalings are swapped"
            yield Finding(f"every {direction} scaling is zero, {_CONSTANT_SUFFIX}", node.at("scalings"), help=help_text)


@rule("NUM004", "constant-kernel", ERROR, evidence=INFERRED)
def check_constant_kernel(engine: SvmEngine) -> Findings:
    """A kernel's gamma and degree must not be zero.

    Why: The kernel then has one value for every input, so the output is constant.
    Example: fp64_gamma="0.0", which is how the default gamma of scikit-learn 0.21 gets exported
    Cure: Train with gamma given as a number, and export again.
    """
    configuration = engine.declared.configuration
    if engine.kernel.gamma == 0:
        help_text = 'a default such as gamma="auto" can be exported as 0; train with gamma given as a number'
        yield Finding(f"gamma is zero, {_CONSTANT_SUFFIX}", configuration.at("gamma"), help=help_text)
    elif engine.kernel.degree == 0:
        yield Finding(f"the polynomial's degree is zero, {_CONSTANT_SUFFIX}", configuration.at("degree"))


@rule("NUM005", "negative-gamma", ERROR, evidence=INFERRED)
def check_negative_gamma(engine: SvmEngine) -> Findings:
    """An RBF kernel's gamma must be positive.

    Why: Otherwise the kernel grows without limit with the distance from the data. No trainer accepts such a gamma.
    Example: fp64_gamma="-0.5"
    Cure: Export the model again. The minus sign of exp(-gamma * d) is not part of gamma.
    """
    if engine.kernel.name == "rbf" and engine.kernel.gamma < 0:
        message = f"gamma is negative ({format_number(engine.kernel.gamma)}), so the RBF kernel grows without limit"
        yield Finding(message, engine.declared.configuration.at("gamma"))


@rule("NUM010", "single-leaf-trees", WARNING, evidence=OBSERVED)
def check_single_leaf_trees(engine: TreeEngine) -> Findings:
    """At least one tree should have a split.

    Why: Otherwise the output is constant. This is only a warning, because a constant can be intended.
    Example: Every tree has int64_ND_k="1".
    Cure: Check that the training targets vary. If the constant is intended, ignore this rule for the file.
    """
    if len(engine.values) == len(engine.roots):
        value = format_number(engine.apply_output_transform(engine.base + engine.values.sum())[0])
        message = f"every tree is a single leaf, so the output is constant: {value}"
        yield Finding(message, engine.declared.locate_item("ChildNodes", 0))


@rule("NUM011", "partly-zero-scaling", WARNING, evidence=INFERRED)
def check_partly_zero_scaling(model: AnyModel, context: Context) -> Findings:
    """No input or output should have a scaling of 0.

    Why: The model ignores that input, or that output is constant. Scalers do not produce 0, but it may be intended.
    Example: arrfp64_scalings="0.5,0,1.2"
    Cure: Check the scaler, and export again.
    """
    for node, direction, zeros, is_all_zero in _find_zero_scalings(model):
        if not is_all_zero:
            names = context.settings.names.inputs if direction == "input" else context.settings.names.outputs
            signal_names = names if len(names) == len(node.get("scalings")) else ()
            subject, is_single = format_signals(direction, zeros, signal_names, "has", "have"), len(zeros) == 1
            effect = f"the model ignores {'it' if is_single else 'them'}"
            if direction == "output":
                effect = f"{'it is' if is_single else 'they are'} constant"
            yield Finding(f"{subject} a scaling of 0, so {effect}", node.at("scalings", zeros[0]))


@rule("NUM012", "identical-engines", WARNING, evidence=INFERRED)
def check_identical_engines(engines: BuiltEngines) -> Findings:
    """Merged engines should differ.

    Why: Two trainings never give the same numbers. Probably one model was merged twice, and another is missing.
    Example: The engines "left" and "right" have the same weights.
    Cure: Merge the models again, from the right files.
    """
    engines_by_parameters: dict[tuple[bytes, ...], list[Engine]] = {}
    for engine in engines.engines if len(engines.engines) > 1 else ():
        engines_by_parameters.setdefault(tuple((array + 0).tobytes() for array in engine.arrays().values()), []).append(
            engine
        )
    for first, *duplicates in engines_by_parameters.values():
        if duplicates:
            subject = (
                f"engine {duplicates[0].id} has"
                if len(duplicates) == 1
                else f"{format_count(len(duplicates), 'engine')} have"
            )
            message = f"{subject} the same parameters as engine {first.id}"
            related = [
                (engine.declared.node.at("engine"), f"engine {engine.id}") for engine in (first, *duplicates[1:])
            ]
            yield Finding(message, duplicates[0].declared.node.at("engine"), related)
