"""Computes the data of the HTML report's plots."""

from collections.abc import Iterator, Sequence

import numpy as np

from bmllint.comparison.results import VectorsComparison
from bmllint.diagnostics.finding import Severity
from bmllint.linter.checker import Checker
from bmllint.linter.context import Context
from bmllint.linter.recording_plots import build_recording_plots
from bmllint.linter.response_curves import MAX_PLOTTED_OUTPUTS, compute_response_plots
from bmllint.model.engine import Engine
from bmllint.model.metadata import collect_attribute_metadata, collect_metadata, list_pipeline_stages
from bmllint.results.gate_result import GateResult
from bmllint.results.plot_data import MAX_PLOTTED_ENGINES, EnginePlotData, ParityPlot, PlotData, ProvedRange

_MAX_ATTRIBUTES = 100
_MAX_PARITY_POINTS = 240
_MAX_PLOTTED_RECORDINGS = 4


@np.errstate(all="ignore")
def build_plot_data(checker: Checker) -> PlotData | None:
    model, context = checker.model, checker.context
    if model is None:
        return None
    failing_labels = {entry.engine for entry in checker.pending_findings if entry.severity not in (None, Severity.INFO)}
    plotted_engines = sorted(
        context.engines, key=lambda engine: model.format_engine_label(engine.declared) not in failing_labels
    )[:MAX_PLOTTED_ENGINES]
    return PlotData(
        collect_metadata(model, context.engines),
        list_pipeline_stages(model),
        [collect_attribute_metadata(attribute) for attribute in model.custom_attributes[:_MAX_ATTRIBUTES]],
        len(model.custom_attributes),
        [_build_engine_plot_data(engine, context) for engine in plotted_engines],
    )


def _build_engine_plot_data(engine: Engine, context: Context) -> EnginePlotData:
    gates = [gate for gate in context.gates if gate.engine == engine.id]
    comparisons = [comparison for comparison in context.comparisons if comparison.engine is engine]
    if box := context.get_input_box(engine):
        source, points = "range", np.stack(box)
    elif comparisons:
        source, points = "vectors", np.concatenate([comparison.inputs for comparison in comparisons])
    else:
        probes = context.probes(engine)
        typical = probes.points[probes.typical]
        source, points = "samples", engine.invert_input_transform(typical if len(typical) > 8 else probes.points)
    ranges = sorted(_iter_proved_ranges(engine, gates, context), key=lambda proved: proved.is_within_limits)
    recordings = sorted(
        (result for result in context.recordings if result.engine is engine), key=lambda result: not result.has_errors
    )
    return EnginePlotData(
        context.model.format_engine_label(engine.declared),
        engine.input_count,
        engine.output_count,
        engine.names,
        source,
        compute_response_plots(engine, points, gates),
        [_build_parity_plot(comparison) for comparison in comparisons],
        ranges[:MAX_PLOTTED_OUTPUTS],
        len(ranges),
        list(map(build_recording_plots, recordings[:_MAX_PLOTTED_RECORDINGS])),
        len(recordings),
    )


def _build_parity_plot(comparison: VectorsComparison) -> ParityPlot:
    expected, computed, mismatch_mask = (
        comparison.result.expected,
        comparison.result.computed,
        comparison.result.mismatch_mask,
    )
    row_mismatches = mismatch_mask.any(axis=1)
    # Prefer mismatching outputs and rows, so that subsampling does not hide them.
    outputs = np.sort(np.argsort(~mismatch_mask.any(axis=0), kind="stable")[:MAX_PLOTTED_OUTPUTS])
    worst_row, _ = comparison.result.find_worst_entry()
    count = _MAX_PARITY_POINTS // len(outputs)
    groups = [np.flatnonzero(row_mismatches), comparison.result.list_matching_rows()]
    rows = np.unique(np.concatenate([[worst_row], *(group[:: len(group) // (count + 1) + 1] for group in groups)]))
    selection = np.ix_(rows, outputs)
    return ParityPlot(
        comparison.path,
        len(mismatch_mask),
        len(groups[0]),
        expected[selection],
        computed[selection],
        mismatch_mask[selection],
        len(comparison.result.undecided_rows),
    )


def _iter_proved_ranges(engine: Engine, gates: Sequence[GateResult], context: Context) -> Iterator[ProvedRange]:
    for gate in gates:
        for output, (bounds, limits) in enumerate(zip(gate.bounds.outputs, gate.limits or ())):
            if np.isfinite(limits).any():
                yield ProvedRange(output, bounds, limits, gate)
    if not (gates or context.interrupted) and (engine_bounds := context.bounds(engine)):
        yield from (ProvedRange(*entry) for entry in enumerate(engine_bounds.outputs))
