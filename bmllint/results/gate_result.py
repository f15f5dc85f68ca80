"""The picklable result of verifying one gate for one engine."""

import math
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from bmllint.config.ranges import LimitPair
from bmllint.core.class_labels import ClassLabels
from bmllint.core.formatting import quote_text
from bmllint.core.signal_names import SignalNames
from bmllint.verification.result import Bounds, ReachedLabel


class GateStatus(StrEnum):
    PROVED = "proved"
    BROKEN = "broken"
    UNDECIDED = "undecided"


class BoundCheck(NamedTuple):
    """The upper or lower limit of one output, with the proved bound, the most extreme value reached and its input."""

    output: int
    is_upper: bool
    limit: float
    proved: float
    reached: float
    witness: tuple[float, ...]

    @property
    def status(self) -> GateStatus:
        if not self._is_within_limit(self.reached):
            return GateStatus.BROKEN
        return GateStatus.PROVED if self._is_within_limit(self.proved) else GateStatus.UNDECIDED

    def _is_within_limit(self, value: float) -> bool:
        return value <= self.limit if self.is_upper else value >= self.limit


class GateResult(NamedTuple):
    """A gate has either `limits`, with a pair for each output, or the allowed `labels`."""

    name: str | None  # the requirement's name, if the gate is one
    origin: str | None  # the outer configuration file that sets the gate
    engine: int
    reference: str | None
    signals: SignalNames
    input_box: Sequence[LimitPair]
    limits: Sequence[LimitPair] | None
    labels: Sequence[float] | None
    effort: float
    bounds: Bounds
    classes: ClassLabels = ClassLabels()  # the engine's labels, for their words

    @property
    def display_name(self) -> str:
        return format_gate_name(self.name, self.origin, self.labels is not None)

    @property
    def status(self) -> GateStatus:
        statuses = {bound_check.status for bound_check in self.iter_bound_checks()}
        if GateStatus.BROKEN in statuses or self.forbidden_labels or self.nan_outputs:
            return GateStatus.BROKEN
        return GateStatus.UNDECIDED if GateStatus.UNDECIDED in statuses or self.undecided_labels else GateStatus.PROVED

    def iter_bound_checks(self) -> Iterator[BoundCheck]:
        """Yield a check for each finite limit, except on `nan_outputs`."""
        for output, (bounds, (lower, upper)) in enumerate(zip(self.bounds.outputs, self.limits or ())):
            if math.isnan(bounds.reached_high):
                continue
            if upper < math.inf:
                yield BoundCheck(output, True, upper, bounds.high, bounds.reached_high, bounds.reached_high_at)
            if lower > -math.inf:
                yield BoundCheck(output, False, lower, bounds.low, bounds.reached_low, bounds.reached_low_at)

    @property
    def nan_outputs(self) -> list[int]:
        """Indices of outputs that reached NaN, which violates any gate. `reached_high_at` is the input."""
        return [output for output, bounds in enumerate(self.bounds.outputs) if math.isnan(bounds.reached_high)]

    @property
    def forbidden_labels(self) -> list[ReachedLabel]:
        """The forbidden labels that were reached, each with its input."""
        return [reached for reached in self.bounds.reached_labels if self.labels and reached.label not in self.labels]

    @property
    def undecided_labels(self) -> list[float]:
        """Forbidden labels that were neither reached nor excluded."""
        if self.labels is None:
            return []
        decided = {*self.labels, *(reached.label for reached in self.bounds.reached_labels)}
        return [label for label in self.bounds.possible_labels or () if label not in decided]


def format_gate_name(name: str | None, origin: str | None, has_labels: bool) -> str:
    if name is not None:
        return f"requirement {quote_text(name, 120)}"
    return ("the labels" if has_labels else "the output range") + (f" set by {origin}" if origin else "")
