"""The optional second argument of a rule: settings, engines and cached computations."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bmllint.config.settings import Settings
from bmllint.core.array_types import Array, Box
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import STDIN
from bmllint.core.sampling import sample_box
from bmllint.model.declaration import AnyModel
from bmllint.model.engine import Engine
from bmllint.model.input_box import resolve_input_box
from bmllint.workspace.model_inputs import ModelInputs

if TYPE_CHECKING:
    from bmllint.comparison.recording_results import RecordingResult
    from bmllint.comparison.results import VectorsComparison
    from bmllint.results.gate_result import GateResult
    from bmllint.verification.result import Bounds


# Limits on the probe count and on the total evaluation cost, in multiply-adds.
_QUICK_MAX_ROWS, _QUICK_BUDGET = 24, 2e7
_WIDE_MAX_ROWS, _WIDE_BUDGET = 1024, 1e8
_WIDE_MIN_ROWS = 32


class Probes(NamedTuple):
    """Sample inputs after the input transform, and the decision function's values there, one row per sample.

    `typical` selects the rows that are known to be in the model's intended input domain.
    """

    points: Array
    response: Array
    typical: slice
    constant: Array  # one bool per column of `response`


class Context:
    """`engines` is set after the structural rules; `comparisons` and `gates` are set by the evidence passes."""

    def __init__(self, path: str, settings: Settings, inputs: ModelInputs | None = None) -> None:
        self.path = path
        self.inputs = inputs or ModelInputs(path, settings)  # the default has no paired files
        self.name = "<stdin>" if path == STDIN else path
        self.settings = settings
        self.model: AnyModel
        self.engines: list[Engine] = []
        self.comparisons: list[VectorsComparison] = []
        self.gates: list[GateResult] = []
        self.recordings: list[RecordingResult] = []
        self._computed: dict[tuple[Any, ...], Any] = {}
        self._probed: Engine | None = None
        self._probes: dict[bool, Probes] = {}

    @property
    def interrupted(self) -> bool:
        """Whether Ctrl+C interrupted a gate's proof. The run then stops and reports its partial results."""
        return bool(self.gates) and self.gates[-1].bounds.interrupted

    def compute_once[T](self, compute: Callable[..., T], *arguments: Any) -> T:
        """Return `compute(*arguments)`, cached for all rules that check this file."""
        key = (compute, *arguments)
        if key not in self._computed:
            self._computed[key] = compute(*arguments)
        return self._computed[key]

    def get_engine_settings(self, engine: Engine) -> Settings:
        return self.settings.apply_engine_overrides(engine.reference)

    def get_input_box(self, engine: Engine) -> Box | None:
        """Return the configured input range, or None if it is missing or invalid."""
        input_range = self.get_engine_settings(engine).input_range
        try:
            return resolve_input_box(input_range, self.model, engine) if input_range else None
        except UsageError:
            return None

    def has_label_gate(self, engine: Engine) -> bool:
        """Return True if a gate restricts the labels. A constant output is then expected on the input range."""
        settings = self.get_engine_settings(engine)
        return bool(settings.labels) or any(outer.labels for outer in settings.outer_limits)

    def probes(self, engine: Engine, wide: bool = False) -> Probes:
        """Return a few samples, or many if `wide`. They are drawn from the input range if one is configured."""
        if engine is not self._probed:  # cache one engine only: a merged file may have thousands
            self._probed, self._probes = engine, {}
        if wide not in self._probes:
            self._probes[wide] = compute_probes(engine, self.get_input_box(engine), wide)
        return self._probes[wide]

    def bounds(self, engine: Engine) -> Bounds | None:
        """Proved output ranges over the declared input range."""
        return self.compute_once(self._compute_bounds, engine)

    def _compute_bounds(self, engine: Engine) -> Bounds | None:
        box = self.get_input_box(engine)
        return compute_bounds_or_interrupt(engine, box, self.get_engine_settings(engine).effort) if box else None


def compute_bounds_or_interrupt(engine: Engine, box: Box, effort: float) -> Bounds:
    """Compute output bounds over `box`. Raise KeyboardInterrupt instead of returning a partial result."""
    from bmllint.verification.verifier import prove_bounds

    bounds = prove_bounds(engine, *box, effort=effort)
    if bounds.interrupted:
        raise KeyboardInterrupt
    return bounds


def compute_probes(engine: Engine, box: Box | None, wide: bool) -> Probes:
    count = engine.compute_row_limit(
        *((_WIDE_MAX_ROWS, _WIDE_BUDGET, _WIDE_MIN_ROWS) if wide else (_QUICK_MAX_ROWS, _QUICK_BUDGET))
    )
    points, typical = (
        (engine.apply_input_transform(sample_box(*box, count)), slice(None))
        if box
        else engine.sample_inputs(count, wide)
    )
    response = engine.compute_decision_function(points)
    return Probes(points, response, typical, np.logical_and.reduce(response == response[0]))
