"""The data of the HTML report's plots. All types are picklable and of bounded size."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from bmllint.core.array_types import Array
from bmllint.core.signal_names import SignalNames
from bmllint.model.metadata import AttributeMetadata, ModelMetadata
from bmllint.model.parameters import PipelineStage
from bmllint.results.gate_result import GateResult
from bmllint.verification.result import OutputBounds

MAX_PLOTTED_ENGINES = 4  # plotted per file


class ResponseCurve(NamedTuple):
    input: int
    x: Array
    y: Array  # shape (len(x), plotted outputs)


class ResponsePlot(NamedTuple):
    """Response curves through one input point. For a gate, that is the worst-case input, and `reached` its output."""

    outputs: Sequence[int]
    base_point: Sequence[float]
    gate: GateResult | None = None
    limits: tuple[float, float] | None = None
    reached: float = math.nan
    curves: Sequence[ResponseCurve] = ()


class ParityPlot(NamedTuple):
    """A subsample of one vectors file, as arrays of shape (points, outputs). The counts cover all its rows."""

    path: str
    row_count: int
    mismatch_count: int
    expected: Array
    computed: Array
    mismatch_mask: Array
    undecided_count: int = 0  # rows that count neither as matches nor as mismatches, and are not drawn


class ProvedRange(NamedTuple):
    output: int
    bounds: OutputBounds
    limits: tuple[float, float] | None = None
    gate: GateResult | None = None

    @property
    def is_within_limits(self) -> bool:
        return self.limits is None or self.limits[0] <= self.bounds.low <= self.bounds.high <= self.limits[1]


class SignalPlot(NamedTuple):
    """One recorded signal over time. `series` has a column of recorded values and, for an output, of computed ones."""

    name: str
    times: Array
    series: Array
    flagged_times: Array  # a subsample of the rows with a finding
    flagged_values: Array
    flagged_count: int
    limits: tuple[float, float] | None

    @property
    def is_output(self) -> bool:
        return self.series.shape[1] > 1


class RecordingPlots(NamedTuple):
    path: str
    time_label: str
    lag: int
    outputs: Sequence[SignalPlot]
    inputs: Sequence[SignalPlot]
    signal_count: int  # including the signals without a plot

    @property
    def plot_count(self) -> int:
        return len(self.outputs) + len(self.inputs)


class EnginePlotData(NamedTuple):
    label: str  # empty where the file has one engine
    input_count: int
    output_count: int
    names: SignalNames
    span_source: str  # "range", "vectors" or "samples"
    response_plots: Sequence[ResponsePlot]
    parity_plots: Sequence[ParityPlot]
    ranges: Sequence[ProvedRange]
    range_count: int
    recordings: Sequence[RecordingPlots] = ()
    recording_count: int = 0

    @property
    def plot_count(self) -> int:
        curve_count = sum(len(sweep.curves) for sweep in self.response_plots)
        signal_count = sum(recording.plot_count for recording in self.recordings)
        return curve_count + len(self.parity_plots) + len(self.ranges) + signal_count


class PlotData(NamedTuple):
    metadata: ModelMetadata
    stages: Sequence[PipelineStage]
    attributes: Sequence[AttributeMetadata]
    attribute_count: int
    engines: Sequence[EnginePlotData]
