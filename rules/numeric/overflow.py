"""Outputs that are inf or nan."""

import numpy as np

from bmllint import Context, Engine, Finding, Location, rule
from bmllint.plugin import Array, OutputKind

from ..common import ERROR, INFERRED, Findings
from .precedence import DEGENERATE

_MIN_OVERFLOW_FRACTION = 0.75  # of the probes, if no typical input overflows


@rule("NUM006", "non-finite-output", ERROR, evidence=INFERRED, gives_way_to=DEGENERATE)
def check_non_finite_output(engine: Engine, context: Context) -> Findings:
    """The output must be a finite number for the inputs that the model is meant for.

    Why: Otherwise inf or nan reaches the machine. bmllint tries inputs in the declared range. Without a range it tries
    support vectors, inputs near the thresholds, or the middle of the scaled range. If the file has none of these, it
    reports only a model that overflows for most inputs of every size.
    Example: ACT_FN_EXP after a bias of 200
    Cure: Look for a damaged number or a missing input transformation, or train the model again.
    """
    probes = context.probes(engine, wide=context.get_input_box(engine) is not None)
    outputs = (
        probes.response if engine.output_kind is OutputKind.LABEL else engine.apply_output_transform(probes.response)
    )
    if np.isfinite(outputs).all():
        return
    non_finite_mask: Array = ~np.asarray(np.isfinite(outputs).all(axis=1))
    rows = np.arange(len(non_finite_mask))[probes.typical]
    rows = rows[non_finite_mask[rows]]
    if not len(rows):
        wide = context.probes(engine, wide=True)
        if (
            min(non_finite_mask.mean(), (~np.isfinite(engine.apply_output_transform(wide.response)).all(axis=1)).mean())
            < _MIN_OVERFLOW_FRACTION
        ):
            return
        rows = np.flatnonzero(non_finite_mask)
    row = int(rows[0])
    column = int(np.argmin(np.isfinite(outputs[row])))
    location, cause = _find_overflow_cause(engine, context, probes.points[row : row + 1])
    output = engine.names.format_output(column if engine.output_kind is not OutputKind.LABEL else 0)
    point = engine.names.format_input_vector(engine.invert_input_transform(probes.points[row]).tolist())
    yield Finding(f"{output} is not finite ({outputs[row, column]}) for the input {point}: {cause}", location)


def _find_overflow_cause(engine: Engine, context: Context, probe: Array) -> tuple[Location, str]:
    model = context.model
    if model.input_transformation and not np.isfinite(probe).all():
        return model.input_transformation.at("scalings"), "the input transformation overflows"
    if model.output_transformation and np.isfinite(engine.compute_decision_function(probe)).all():
        return model.output_transformation.at("scalings"), "the output transformation overflows"
    return engine.locate_overflow(probe)
