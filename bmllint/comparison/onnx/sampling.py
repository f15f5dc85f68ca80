"""Runs an engine and its source on the same inputs."""

import copy
from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from bmllint.comparison.onnx.results import ParitySample
from bmllint.comparison.onnx.runtime import ComparisonError
from bmllint.comparison.outputs import compare_outputs, has_class_indices
from bmllint.core.array_types import Array, Box
from bmllint.core.formatting import format_count
from bmllint.core.sampling import sample_box
from bmllint.model.class_boundary import bisect_class_boundary
from bmllint.model.engine import Engine, OutputKind
from bmllint.model.parameter_comparison import ParameterDifference

_MIN_ROWS, _MAX_ROWS = 32, 512
_COST_BUDGET = 2e9  # multiply-adds
_TARGETED_START_POINTS = 24
_BISECTION_STEPS = 14

type Predict = Callable[[Array], list[Array]]  # maps input rows to each output of the source
type Tolerances = tuple[float | None, float | None]


def sample_points(
    engine: Engine, box: Box | None, differences: Sequence[ParameterDifference] = (), wide: bool = False
) -> Array:
    """Return inputs of the core model, some of which target `differences`. All lie in `box`, if it is given."""
    count = engine.compute_row_limit(_MAX_ROWS, _COST_BUDGET, _MIN_ROWS)
    points = engine.apply_input_transform(sample_box(*box, count)) if box else engine.sample_inputs(count, wide).points
    start_points = points[:: max(len(points) // _TARGETED_START_POINTS, 1)]
    targeted = np.concatenate([points[:0], *(difference.steer_inputs(start_points) for difference in differences)])
    targeted = targeted[np.isfinite(targeted).all(axis=1)]
    if engine.output_kind is OutputKind.LABEL:
        targeted = np.concatenate([targeted, _find_boundary_points(engine, np.concatenate([targeted, points[::4]]))])
    return np.concatenate([points, targeted.clip(points.min(axis=0), points.max(axis=0)) if box else targeted])


def _find_boundary_points(engine: Engine, points: Array) -> Array:
    """Return points on both sides of the engine's class boundaries, where a shifted boundary changes the label."""
    labels = engine.predict_core(points)
    is_other = labels != labels.T
    partners = (is_other.astype(int) + np.triu(is_other)).argmax(axis=1)  # the next point with another label
    near, far = bisect_class_boundary(engine.predict_core, points, points[partners], labels, _BISECTION_STEPS)
    return np.concatenate([near, far])


def list_transform_subsets(engine: Engine) -> list[tuple[str, ...]]:
    """Return each subset of the transformations that the source may lack, the full set (the usual case) first."""
    transforms = (("input", engine.input_transform), ("output", engine.output_transform))
    choices = [[(direction,), ()] if scaling else [()] for direction, scaling in transforms]
    return [before + after for before, after in product(*choices)]


def compare_on_points(
    engine: Engine,
    predict: Predict,
    points: Array,
    omitted_transforms: tuple[str, ...],
    tolerances: Tolerances,
    integer_columns: Array | bool = False,
) -> ParitySample:
    """Compare with the source's closest output. Raises ComparisonError if none has the engine's output count."""
    reduced = copy.copy(engine)
    reduced.input_transform = None if "input" in omitted_transforms else engine.input_transform
    reduced.output_transform = None if "output" in omitted_transforms else engine.output_transform
    raw = reduced.invert_input_transform(points)
    inputs = np.where(integer_columns, raw.round(), raw).astype(np.float32).astype(np.float64)
    outputs, is_finite = predict(inputs), np.isfinite(reduced.predict(inputs)).all(axis=1)
    samples = []
    for expected in _select_candidate_outputs(outputs, reduced):
        usable = is_finite | np.isfinite(expected).all(axis=1)  # skip rows on which both overflow
        if not usable.any():
            raise ComparisonError("neither it nor the XML gives a finite output")
        comparison = compare_outputs(
            reduced, inputs[usable], expected[usable].astype(np.float64), tolerances, from_fp32=True
        )
        samples.append(ParitySample(inputs[usable], comparison, omitted_transforms))
    if not samples:
        output_count = format_count(max((output.shape[1] for output in outputs), default=0), "numeric output")
        raise ComparisonError(f"it has {output_count}, but the XML has {engine.output_count:,}")
    return select_closest(samples)


def apply_source_tolerance(source_engine: Engine, sampled: ParitySample, tolerances: Tolerances) -> ParitySample:
    """Also accept `sampled` within the tolerance of `source_engine`, whose rounding error may be larger."""
    comparison = sampled.comparison
    if (
        sampled.agrees
        or comparison.compared_as != "numbers"
        or source_engine.output_count != comparison.computed.shape[1]
    ):
        return sampled
    reverse = compare_outputs(source_engine, sampled.inputs, comparison.computed, tolerances, from_fp32=True)
    if reverse.mismatch_mask.any():
        return sampled
    return sampled._replace(
        comparison=comparison._replace(mismatch_mask=reverse.mismatch_mask, tolerance=reverse.tolerance)
    )


def select_closest(samples: Sequence[ParitySample]) -> ParitySample:
    def measure_distance(sampled: ParitySample) -> tuple[bool, float]:
        expected, computed = np.nan_to_num(sampled.comparison.expected), np.nan_to_num(sampled.comparison.computed)
        return not sampled.agrees, np.abs(computed - expected).mean() / (expected.std() + computed.std() + 1e-300)

    return min(samples, key=measure_distance)


def _select_candidate_outputs(outputs: list[Array], engine: Engine) -> list[Array]:
    """Return the source outputs that may correspond to the engine's, or else those with only a class index."""
    float_outputs = [output for output in outputs if output.dtype.kind == "f"]
    integer_outputs = [output for output in outputs if output.dtype.kind != "f"]
    if engine.output_kind is OutputKind.LABEL:
        candidates = integer_outputs + float_outputs
    else:
        candidates = [*float_outputs, *([np.hstack(float_outputs)] if len(float_outputs) > 1 else [])]
        # A binary classifier may output one probability or both.
        if engine.output_kind is OutputKind.SCORES and engine.output_count == 1:
            candidates += [output[:, 1:] for output in float_outputs if output.shape[1] == 2]
        elif engine.output_kind is OutputKind.SCORES:
            candidates += [np.hstack([1 - output, output]) for output in float_outputs if output.shape[1] == 1]
    matching = [candidate for candidate in candidates if candidate.shape[1] == engine.output_count]
    return matching or [output for output in integer_outputs if not float_outputs and has_class_indices(engine, output)]
