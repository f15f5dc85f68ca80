"""The plots of each model, with their captions, within a budget for the whole report."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from bmllint.core.formatting import format_count, format_exact, format_list, format_number
from bmllint.core.signal_names import SignalNames
from bmllint.reports.html.labels import format_output_bounds, format_property_title, format_range
from bmllint.reports.html.plots import LIMIT_DASHES, SERIES_DASHES, Plot, Plotter
from bmllint.reports.markup import HtmlContent, Markup, render_note, render_tag
from bmllint.results.check_result import FileResult
from bmllint.results.plot_data import EnginePlotData, ParityPlot, ProvedRange, RecordingPlots, ResponsePlot, SignalPlot

MAX_PLOTS = 240

_RANGE_SOURCE_NOTES = {
    "range": "Each plot varies one input over its range. The other inputs stay in the middle of their ranges.",
    "vectors": "Each plot varies one input over its values in the vectors. The other inputs stay at their median.",
    "samples": "There is no input range and there are no vectors, so bmllint guessed the range from the parameters.",
}


def render_plots(files: Sequence[FileResult]) -> list[list[Markup]]:
    """Return each file's engine plots, up to MAX_PLOTS in total. Engines are taken round-robin across `files`."""
    requested = [
        (engine_index, file_index, engine)
        for file_index, file in enumerate(files)
        if file.plot_data
        for engine_index, engine in enumerate(file.plot_data.engines)
    ]
    drawn: list[list[Markup]] = [[] for _ in files]
    with ExitStack() as cleanup:
        plotter = Plotter(cleanup)
        for _, file_index, engine in sorted(requested, key=lambda entry: entry[:2]):
            if plotter.plot_count + engine.plot_count > MAX_PLOTS:
                break
            drawn[file_index].append(render_tag("div", _render_engine(engine, plotter), class_="behaviour"))
    return drawn


def _render_engine(engine: EnginePlotData, plotter: Plotter) -> Iterator[HtmlContent]:
    yield render_tag("h3", f"Behaviour of {engine.label}" if engine.label else "Behaviour")
    yield (
        render_tag("div", _render_response_curves(sweep, engine, plotter), class_="whole")
        for sweep in engine.response_plots
        if sweep.curves
    )
    figures = [_render_agreement(agreement, plotter) for agreement in engine.parity_plots]
    figures += [_render_proved_range(proved, engine.names, plotter) for proved in engine.ranges]
    yield render_tag("div", figures, class_="figures")
    inputs = {curve.input for sweep in engine.response_plots for curve in sweep.curves}
    outputs = {output for sweep in engine.response_plots for output in sweep.outputs}
    counts = (
        ("input", len(inputs), engine.input_count),
        ("output", len(outputs), engine.output_count),
        ("proved range", len(engine.ranges), engine.range_count),
    )
    if partial_counts := [f"{drawn} of {format_count(count, noun)}" for noun, drawn, count in counts if drawn < count]:
        yield render_note(f"The plots show {format_list(partial_counts)}.")
    yield (_render_recording(recording, plotter) for recording in engine.recordings)
    if len(engine.recordings) < engine.recording_count:
        yield render_note(f"The plots show {len(engine.recordings)} of {engine.recording_count:,} recordings.")


def _render_recording(recording: RecordingPlots, plotter: Plotter) -> Iterator[HtmlContent]:
    yield render_tag("h3", f"Recording {recording.path}")
    note = f"The horizontal axis is the {recording.time_label}."
    if recording.lag:
        note += f" The computed outputs are delayed by the lag of {format_count(recording.lag, 'sample')}."
    if recording.plot_count < recording.signal_count:
        note += f" The plots show {recording.plot_count} of {recording.signal_count:,} signals."
    yield render_note(note)
    yield [_render_signal(signal, plotter) for signal in recording.outputs]
    yield render_tag("div", [_render_signal(signal, plotter) for signal in recording.inputs], class_="figures")


def _render_signal(signal: SignalPlot, plotter: Plotter) -> Markup:
    title, keys, problem = f"Recorded {signal.name.removeprefix('the ')}", [], "not finite"
    if signal.is_output:
        keys += [_render_legend_key("bar", "recorded"), _render_line_key("ink", (), "computed")]
        problem = "outside the tolerance"
    elif signal.limits:
        keys.append(_render_line_key("red", LIMIT_DASHES, f"range: {format_range(signal.limits)}"))
        problem = "not within it"
    if signal.flagged_count:
        keys.append(_render_legend_key("cross", f"{format_count(signal.flagged_count, 'row')} {problem}"))
    return _render_figure(title, plotter.plot_signal(signal, title), keys)


def _render_response_curves(sweep: ResponsePlot, engine: EnginePlotData, plotter: Plotter) -> Iterator[HtmlContent]:
    names = engine.names
    keys = [
        _render_line_key(f"series{series}", SERIES_DASHES[series], names.format_output(output))
        for series, output in enumerate(sweep.outputs)
    ]
    if sweep.limits:
        keys.append(_render_line_key("red", LIMIT_DASHES, f"allowed: {format_range(sweep.limits)}"))
    if sweep.gate:
        keys.append(_render_legend_key("ring", "worst input"))
        if sweep.limits:
            outcome = f"{names.format_output(sweep.outputs[0])} reaches {format_number(sweep.reached)}"
        else:
            outcome = f"the label can be {sweep.gate.classes.format_label(sweep.reached)}"
        yield render_tag("h4", f"{format_property_title(sweep.gate)}: {outcome}")
        yield render_note(
            "Each plot varies one input. It passes through the worst input found: "
            f"{names.format_input_vector(sweep.base_point)}"
        )
    else:
        yield render_note(_RANGE_SOURCE_NOTES[engine.span_source])
    titles = [f"Response to {names.format_input(curve.input)}" for curve in sweep.curves]
    figures = [
        _render_figure(title, plotter.plot_response(curve, sweep, title)) for title, curve in zip(titles, sweep.curves)
    ]
    yield render_tag("div", keys, class_="legend")
    yield render_tag("div", figures, class_="figures")


def _render_figure(title: str, plot: Plot, *legend: HtmlContent) -> Markup:
    offsets = [
        render_note(f"{name} axis: add {format_exact(axis.offset)}")
        for name, axis in (("Horizontal", plot.x), ("Vertical", plot.y))
        if axis.offset
    ]
    return render_tag(
        "figure", render_tag("figcaption", title), plot.svg, offsets, render_tag("div", legend, class_="legend")
    )


def _render_legend_key(kind: str, text: str) -> Markup:
    return render_tag("span", text, class_=f"key {kind}")


def _render_line_key(colour: str, dashes: Sequence[float], text: str) -> Markup:
    pattern = " ".join(str(2 * length) for length in dashes) or None
    line = render_tag("path", d="M0 4h34", stroke=f"var(--{colour})", stroke_width=2, stroke_dasharray=pattern)
    return render_tag("span", render_tag("svg", line, width=40, height=8, aria_hidden="true"), text)


def _render_agreement(agreement: ParityPlot, plotter: Plotter) -> Markup:
    title = f"Agreement with {agreement.path}"
    match_count = agreement.row_count - agreement.mismatch_count - agreement.undecided_count
    qualifier = "at least " if agreement.undecided_count else ""
    legend = [
        _render_legend_key("point", f"{qualifier}{match_count:,} of {format_count(agreement.row_count, 'row')} agree")
    ]
    if agreement.mismatch_count:
        legend.append(_render_legend_key("cross", f"{qualifier}{agreement.mismatch_count:,} outside the tolerance"))
    if len(agreement.mismatch_mask) < agreement.row_count:
        legend.append(render_tag("span", f"{len(agreement.mismatch_mask):,} rows drawn"))
    return _render_figure(title, plotter.plot_agreement(agreement, title), legend)


def _render_proved_range(proved: ProvedRange, names: SignalNames, plotter: Plotter) -> Markup:
    title = f"Range of {names.format_output(proved.output)}"
    if proved.gate and proved.gate.name:
        title = f"{format_property_title(proved.gate)}: {names.format_output(proved.output)}"
    reached, bounds = format_output_bounds(proved.bounds)
    keys = [
        _render_legend_key("bar", bounds),
        _render_line_key("series0", (), reached),
        _render_line_key("red", LIMIT_DASHES, f"allowed: {format_range(proved.limits)}") if proved.limits else None,
    ]
    return _render_figure(title, plotter.plot_proved_range(proved, title), keys)
