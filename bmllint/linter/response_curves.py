"""Computes response curves: the outputs as one input varies, through the median or a worst-case input."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from bmllint.core.array_types import Array
from bmllint.model.engine import Engine
from bmllint.results.gate_result import BoundCheck, GateResult, GateStatus
from bmllint.results.plot_data import ResponseCurve, ResponsePlot

MAX_PLOTTED_OUTPUTS = 6
_MAX_INPUTS = 6
_MAX_GATE_PLOTS = 6
_MAX_CANDIDATES = 64
_CURVE_STEPS, _TRIAL_STEPS = 81, 9
_BUDGET = 2e9  # multiply-adds for ranking the inputs of one engine


def compute_response_plots(engine: Engine, points: Array, gates: Sequence[GateResult]) -> list[ResponsePlot]:
    """`points`, of shape (rows, inputs), defines the input ranges for outputs that no gate limits."""
    ranked = sorted((entry for gate in gates for entry in _iter_worst_cases(gate, engine)), key=lambda entry: -entry[0])
    plots = [plot for _, plot in ranked[:_MAX_GATE_PLOTS]]
    plotted_outputs = {output for plot in plots if plot.gate and not plot.gate.name for output in plot.outputs}
    if others := [output for output in range(engine.output_count) if output not in plotted_outputs]:
        plots.append(ResponsePlot(others[:MAX_PLOTTED_OUTPUTS], np.median(points, axis=0).tolist()))
    max_inputs = _MAX_INPUTS if len(plots) <= 2 else _MAX_INPUTS // 2
    finished = []
    for plot in plots:
        span = np.transpose(plot.gate.input_box) if plot.gate else points
        curves = _compute_curves(engine, plot, span.min(axis=0), span.max(axis=0), max_inputs, _BUDGET / len(plots))
        finished.append(plot._replace(curves=curves))
    return finished


def _iter_worst_cases(gate: GateResult, engine: Engine) -> Iterator[tuple[float, ResponsePlot]]:
    """Yield (relative violation, plot) for each violated limit of an output, or else for its closest limit."""

    def compute_excess(bound_check: BoundCheck) -> float:
        bounds = gate.bounds.outputs[bound_check.output]
        violation = (
            bound_check.reached - bound_check.limit if bound_check.is_upper else bound_check.limit - bound_check.reached
        )
        return float(np.nan_to_num(violation / (bounds.reached_high - bounds.reached_low or 1), nan=np.inf))

    for label, witness in gate.forbidden_labels:
        yield math.inf, ResponsePlot(range(min(engine.output_count, MAX_PLOTTED_OUTPUTS)), witness, gate, None, label)
    plotted_outputs = set()
    for bound_check in sorted(gate.iter_bound_checks(), key=compute_excess, reverse=True):
        if gate.limits and (bound_check.status is GateStatus.BROKEN or bound_check.output not in plotted_outputs):
            plotted_outputs.add(bound_check.output)
            yield (
                compute_excess(bound_check),
                ResponsePlot(
                    [bound_check.output],
                    bound_check.witness,
                    gate,
                    gate.limits[bound_check.output],
                    bound_check.reached,
                ),
            )


def _compute_curves(
    engine: Engine, plot: ResponsePlot, lower: Array, upper: Array, max_curves: int, budget: float
) -> list[ResponseCurve]:
    """Return the curves of the `max_curves` inputs that change the outputs most."""

    def compute_curve(input_index: int, steps: int) -> ResponseCurve:
        fraction = np.linspace(0, 1, steps)
        x = np.unique(
            [*(lower[input_index] * (1 - fraction) + upper[input_index] * fraction), plot.base_point[input_index]]
        )
        inputs = np.tile(plot.base_point, (len(x), 1))
        inputs[:, input_index] = x
        return ResponseCurve(input_index, x, engine.predict(inputs)[:, list(plot.outputs)])

    def compute_sensitivity(input_index: int) -> float:
        return float(np.nan_to_num(np.ptp(compute_curve(input_index, _TRIAL_STEPS).y, axis=0).max(), nan=np.inf))

    candidate_count = engine.compute_row_limit(_MAX_CANDIDATES, budget / _TRIAL_STEPS, max_curves)
    candidates = np.flatnonzero(lower < upper)[:candidate_count].tolist()
    if len(candidates) > max_curves:
        candidates = sorted(sorted(candidates, key=compute_sensitivity, reverse=True)[:max_curves])
    return [compute_curve(input_index, _CURVE_STEPS) for input_index in candidates]
