"""Draws plots with matplotlib, as inline SVG. Captions are HTML, so model text never reaches matplotlib."""

import logging
from contextlib import ExitStack
from functools import cached_property
from io import BytesIO
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bmllint.config.ranges import LimitPair
from bmllint.core.array_types import Array
from bmllint.reports.html.axis import Axis, build_axis
from bmllint.reports.html.svg import get_color, to_inline_svg
from bmllint.reports.markup import Markup
from bmllint.results.plot_data import ParityPlot, ProvedRange, ResponseCurve, ResponsePlot, SignalPlot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Lengths of dash and gap, in line widths: curves must differ on a black and white printer too.
SERIES_DASHES = ((), (4, 1.5), (1, 1.2), (5, 1.2, 1, 1.2), (2, 2.5), (5, 1.2, 1, 1.2, 1, 1.2))
LIMIT_DASHES = (7, 2.5)
# Figure size in inches, and the axes' (left, bottom, width, height) as fractions of the figure.
_PANEL = (3.1, 1.9), (0.19, 0.14, 0.73, 0.82)
_WIDE_PANEL = (9.6, 1.9), (0.061, 0.14, 0.913, 0.82)
_STRIP = (3.1, 0.6), (0.08, 0.38, 0.84, 0.58)
_LABEL_GAP = 4  # points
_GAP = (np.nan, np.nan)
_STYLE: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "bmllint", "font.size": 8, "figure.dpi": 72}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


class Plot(NamedTuple):
    svg: Markup
    x: Axis
    y: Axis


class Plotter:
    """Reuses one figure, because creating a figure costs more than drawing it."""

    def __init__(self, cleanup: ExitStack) -> None:
        """matplotlib is imported for the first plot. The report's style stays active until `cleanup` closes."""
        self._cleanup = cleanup
        self.plot_count = 0

    def plot_response(self, curve: ResponseCurve, sweep: ResponsePlot, label: str) -> Plot:
        """All curves of `sweep` share one vertical scale, so that the effects of the inputs are comparable."""
        axes = self._reset_axes(*_PANEL)
        limits = _get_finite_limits(sweep.limits)
        x = build_axis(curve.x, 0.02)
        y = build_axis(np.concatenate([limits, *(other.y.ravel() for other in sweep.curves)]))
        for series, output in enumerate(curve.y.T):
            dashes = SERIES_DASHES[series]
            axes.plot(
                x.normalize(curve.x), y.normalize(output), color=get_color(f"series{series}"), lw=1.4, dashes=dashes
            )
        for limit in y.normalize(limits):
            axes.plot([0, 1], [limit, limit], color=get_color("red"), lw=1, dashes=LIMIT_DASHES)
        if sweep.gate:
            marker_values = curve.y[curve.x == sweep.base_point[curve.input]][0]
            ring: dict[str, Any] = {"markerfacecolor": "none", "markeredgecolor": get_color("ink"), "clip_on": False}
            axes.plot(
                x.normalize(np.full(len(marker_values), sweep.base_point[curve.input])),
                y.normalize(marker_values),
                "o",
                markersize=6,
                **ring,
            )
        return self._render_plot(x, y, label)

    def plot_agreement(self, agreement: ParityPlot, label: str) -> Plot:
        axes = self._reset_axes(*_PANEL)
        axis = build_axis(np.concatenate([agreement.expected, agreement.computed]))
        expected, computed, mismatch_mask = (
            axis.normalize(agreement.expected),
            axis.normalize(agreement.computed),
            agreement.mismatch_mask,
        )
        muted = get_color("muted")
        axes.plot([0, 1], [0, 1], color=muted, lw=0.6)
        axes.plot(
            expected[~mismatch_mask],
            computed[~mismatch_mask],
            "o",
            color=get_color("series0"),
            markersize=3,
            markeredgewidth=0,
        )
        axes.plot(expected[mismatch_mask], computed[mismatch_mask], "x", color=get_color("red"), markersize=4)
        axes.text(0.02, 0.9, "computed", color=muted)
        axes.text(0.98, 0.04, "expected", color=muted, horizontalalignment="right")
        return self._render_plot(axis, axis, label)

    def plot_signal(self, signal: SignalPlot, label: str) -> Plot:
        """The recorded output is a wide line, so that it stays visible beneath an equal computed one."""
        axes = self._reset_axes(*_WIDE_PANEL if signal.is_output else _PANEL)
        limits = _get_finite_limits(signal.limits)
        x, y = build_axis(signal.times, 0.02), build_axis(np.concatenate([limits, signal.series.ravel()]))
        styles = [("proved", 2.6), ("ink", 0.6)] if signal.is_output else [("series0", 0.8)]
        marker = "o" if len(signal.times) == 1 else ""
        for values, (color, width) in zip(signal.series.T, styles):
            axes.plot(
                x.normalize(signal.times), y.normalize(values), color=get_color(color), lw=width, marker=marker, ms=3
            )
        for limit in y.normalize(limits):
            axes.plot([0, 1], [limit, limit], color=get_color("red"), lw=1, dashes=LIMIT_DASHES)
        heights = np.nan_to_num(y.normalize(signal.flagged_values), nan=0.97)  # non-finite values go to the top edge
        axes.plot(x.normalize(signal.flagged_times), heights, "x", color=get_color("red"), markersize=4)
        return self._render_plot(x, y, label)

    def plot_proved_range(self, proved: ProvedRange, label: str) -> Plot:
        axes = self._reset_axes(*_STRIP)
        ends, limits = np.array(proved.bounds[:4]), _get_finite_limits(proved.limits)
        x = build_axis(np.concatenate([ends, limits]), 0.08)
        bars = np.where(
            np.isnan(x.normalize(ends)), ends > 0, x.normalize(ends)
        )  # a side without a bound runs to the edge
        axes.plot(bars[:2], [0.5, 0.5], color=get_color("proved"), lw=16, solid_capstyle="butt")
        axes.plot(bars[2:], [0.5, 0.5], "|-", color=get_color("series0"), lw=4, markersize=9, solid_capstyle="butt")
        for limit in x.normalize(limits):
            axes.plot([limit, limit], [0, 1], color=get_color("red"), lw=1, dashes=LIMIT_DASHES)
        return self._render_plot(x, Axis(), label)

    @cached_property
    def _axes(self) -> Axes:
        # matplotlib logs when it builds its font cache, or has no cache directory.
        logging.getLogger("matplotlib").setLevel(logging.ERROR)
        from matplotlib import style
        from matplotlib.backends.backend_svg import FigureCanvasSVG
        from matplotlib.figure import Figure

        self._cleanup.enter_context(style.context(["default", _STYLE]))  # overrides the user's matplotlibrc
        axes = FigureCanvasSVG(Figure(frameon=False)).figure.add_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(0, 1))
        axes.set_axis_off()  # _render_plot draws the grid and labels, which is faster than matplotlib's ticks
        axes.set_title("", y=1)  # a fixed y skips matplotlib's slow automatic title layout
        return axes

    def _reset_axes(self, inches: tuple[float, float], frame: tuple[float, float, float, float]) -> Axes:
        axes = self._axes
        for artist in [*axes.lines, *axes.texts]:
            artist.remove()
        axes.figure.figure.set_size_inches(inches)
        axes.set_position(frame)
        return axes

    def _render_plot(self, x: Axis, y: Axis, label: str) -> Plot:
        axes, muted = self._axes, get_color("muted")
        x_ticks, y_ticks = x.normalize(np.array(x.ticks)), y.normalize(np.array(y.ticks))
        # A single polyline, with NaN between its segments.
        grid = [point for tick in (0, *x_ticks, 1) for point in ((tick, 0), (tick, 1), _GAP)]
        grid += [point for tick in (0, *y_ticks, 1) for point in ((0, tick), (1, tick), _GAP)]
        axes.plot(*zip(*grid), color=get_color("line"), lw=0.6, zorder=0, clip_on=False)
        for tick, text in zip(x_ticks, x.labels):
            axes.text(tick, -_LABEL_GAP / axes.bbox.height, text, color=muted, ha="center", va="top")
        for tick, text in zip(y_ticks, y.labels):
            axes.text(-_LABEL_GAP / axes.bbox.width, tick, text, color=muted, ha="right", va="center_baseline")
        axes.figure.canvas.print_svg(drawing := BytesIO(), metadata=_NO_METADATA)  # type: ignore[attr-defined]
        self.plot_count += 1
        return Plot(to_inline_svg(drawing.getvalue(), f"plot{self.plot_count}-", label), x, y)


def _get_finite_limits(limits: LimitPair | None) -> Array:
    return np.array([limit for limit in limits or () if np.isfinite(limit)])
