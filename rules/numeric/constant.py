"""Outputs that do not depend on the inputs. The large probe set is evaluated only if the small one is constant."""

import numpy as np

from bmllint import Context, Engine, Finding, MlpEngine, rule
from bmllint.plugin import Array, OutputKind, format_list, format_number

from ..common import INFERRED, WARNING, Findings, format_signals
from .precedence import SUSPECT

_INPUT_SCALES = (1e-4, 1e-2, 1e2, 1e4)
_CONSTANT_RTOL = 1e-6  # relative to the output's typical variation


def _find_constant_on_probes(engine: Engine, context: Context) -> Array:
    constant = context.probes(engine).constant
    return constant & context.probes(engine, wide=True).constant if np.count_nonzero(constant) else constant


def _sample_from_parameters(engine: Engine, context: Context, wide: bool = True) -> Array:
    """Return core inputs derived from the parameters, regardless of the declared range."""
    return engine.sample_inputs(len(context.probes(engine, wide).points), wide).points


@rule("NUM016", "dead-relu-layer", WARNING, evidence=INFERRED, gives_way_to=SUSPECT)
def check_dead_relu_layer(engine: MlpEngine, context: Context) -> Findings:
    """A ReLU layer should be active for some inputs.

    Why: If all its neurons give 0, the output is constant. Single inactive neurons are normal.
    Example: Every bias of a ReLU layer is -1000.
    Cure: Check the input transformation, or train again with a lower learning rate.
    """
    if not _find_constant_on_probes(engine, context).all():
        return
    # The input range of a label property is chosen so that the label is constant.
    points = (
        _sample_from_parameters(engine, context)
        if context.has_label_gate(engine)
        else context.probes(engine, wide=True).points
    )
    for activations, layer, matrix in zip(
        engine.iter_activations(points), engine.layers, engine.declared.get_matrices()
    ):
        if layer.activation.name == "relu" and not activations.any():
            message = (
                f"every neuron of {matrix.title} (ReLU) gives 0 for all {len(points):,} sample inputs, "
                "so the output is constant there"
            )
            yield Finding(message, matrix.node.at())
            return


def _find_constant_outputs(engine: Engine, context: Context) -> Array:
    if (is_constant := engine.is_constant()) is not None:
        return np.full(engine.output_count, is_constant)
    constant = _find_constant_on_probes(engine, context)
    if np.count_nonzero(constant):
        # Inputs on the wrong scale can saturate a healthy model, so try every scale.
        points = _sample_from_parameters(engine, context)
        rescaled = points * np.resize(_INPUT_SCALES, len(points))[:, None]
        responses = np.concatenate(
            [engine.compute_decision_function(points), engine.compute_decision_function(rescaled)]
        )
        return constant & (responses == context.probes(engine).response[0]).all(axis=0)
    return constant


def _predict_first_probe(engine: Engine, context: Context) -> Array:
    return engine.apply_output_transform(engine.predict_core(context.probes(engine).points[:1]))[0]


def _ignores_all_inputs(engine: Engine) -> bool:
    """If True, another rule reports the cause. A user who ignores that rule intends the constant output."""
    effects = engine.compute_input_effects()
    return effects is not None and not effects.any()


@rule("NUM017", "constant-output", WARNING, evidence=INFERRED, gives_way_to=(*SUSPECT, "NUM016"))
def check_constant_output(engine: Engine, context: Context) -> Findings:
    """An output should depend on the inputs.

    Why: A constant output tells the PLC nothing. bmllint tries very small to very large inputs before it reports this.
    For an SVM classifier it looks at the decision value, because a healthy one may give one label almost everywhere.
    Example: A sigmoid after a bias of 1000, or trees whose leaves are all equal
    Cure: Check that the training converged, and that the training targets vary.
    """
    constant = _find_constant_outputs(engine, context)
    if not (
        constant.all() if engine.output_kind is OutputKind.LABEL else np.count_nonzero(constant)
    ) or _ignores_all_inputs(engine):
        return
    outputs = np.flatnonzero(constant[: engine.output_count]).tolist()
    values = _predict_first_probe(engine, context)[outputs]
    if np.isfinite(values).all():
        subject = format_signals("output", outputs, engine.names.outputs, "is", "are")
        message = f"{subject} constant ({format_list(map(format_number, values))}) for every input tried"
        yield Finding(message, engine.declared.locate_output(outputs[0]))


def _is_nearly_constant(engine: Engine, context: Context, lower: Array, upper: Array) -> bool:
    """Compare with a tolerance: a saturated neuron or a distant kernel still varies slightly."""
    typical = engine.compute_decision_function(_sample_from_parameters(engine, context, wide=False))
    # Use the median deviation, because a steep model can produce a few very large values.
    tolerance = _CONSTANT_RTOL * np.sort(np.abs(typical - typical[0]), axis=0)[len(typical) // 2]
    if not (np.ptp(context.probes(engine).response, axis=0) <= tolerance).all():
        return False
    # In a very wide range, the probes can miss the small region of the training data.
    inside = engine.compute_decision_function(np.clip(_sample_from_parameters(engine, context), lower, upper))
    responses = np.concatenate([context.probes(engine, wide=True).response, inside])
    return bool((np.ptp(responses, axis=0) <= tolerance).all())


def _has_one_label(engine: Engine, context: Context, lower: Array, upper: Array) -> bool:
    """Require a proof, because sampling can miss a class that occupies a tiny part of the range."""
    for wide in (False, True):
        points = [
            context.probes(engine, wide).points,
            np.clip(_sample_from_parameters(engine, context, wide), lower, upper),
        ]
        if np.ptp(engine.predict_core(np.concatenate(points))) != 0:
            return False
    bounds = context.bounds(engine)
    return bounds is not None and len(bounds.possible_labels or ()) == 1


@rule("NUM018", "constant-in-range", WARNING, evidence=INFERRED, gives_way_to=(*SUSPECT, "NUM016", "NUM017"))
def check_constant_in_range(engine: Engine, context: Context) -> Findings:
    """The outputs should change over the declared input range.

    Why: Otherwise the model returns the same output for every measurement. Usually the input transformation is
    missing, or the range is in other units than the training data. The rule does not apply when labels are declared.
    Example: A tanh network that was trained on inputs from -1 to 1, with --input-range 900:1100
    Cure: Add the input transformation, or correct the range.
    """
    box = context.get_input_box(engine)
    if box is None or context.has_label_gate(engine):
        return
    lower, upper = np.sort([engine.apply_input_transform(end) for end in box], axis=0)
    if (lower == upper).all() or _ignores_all_inputs(engine):  # a single point, or inputs that are all scaled by zero
        return
    constant = engine.is_constant((lower, upper))
    if constant is None:
        constant = _is_nearly_constant(engine, context, lower, upper)
    if constant or (engine.output_kind is OutputKind.LABEL and _has_one_label(engine, context, lower, upper)):
        subject = format_signals("output", range(engine.output_count), engine.names.outputs, "is", "are")
        values = format_list(map(format_number, _predict_first_probe(engine, context)))
        scaling = context.model.input_transformation
        yield Finding(
            f"{subject} constant ({values}) over the declared input range",
            scaling.at("scalings") if scaling else engine.declared.node.at(),
            help=f"check the units of the range, and {'the' if scaling else 'whether the model needs an'} "
            "input transformation",
        )
