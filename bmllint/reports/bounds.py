"""The text and JSON reports of `bmllint bounds`."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from bmllint.config.ranges import LimitPair
from bmllint.core.class_labels import ClassLabels
from bmllint.core.formatting import format_count, format_exact, format_number, quote_text
from bmllint.core.signal_names import SignalNames
from bmllint.core.terminal import StyledLine
from bmllint.reports.common import to_json, to_json_number
from bmllint.verification.formatting import format_proved_range
from bmllint.verification.merge import merge_bounds
from bmllint.verification.result import Bounds, OutputBounds

_MAX_SHOWN_INPUTS = 40


class EngineBounds(NamedTuple):
    id: int
    reference: str | None
    input_box: Sequence[LimitPair]
    bounds: Bounds


class BoundsReport(NamedTuple):
    """After an interrupt, `engines` may have fewer than `requested_count` items, and `overall` is None."""

    engines: Sequence[EngineBounds]
    requested_count: int
    names: SignalNames
    classes: ClassLabels = ClassLabels()

    @property
    def interrupted(self) -> bool:
        return len(self.engines) < self.requested_count or self.engines[-1].bounds.interrupted

    @property
    def overall(self) -> Bounds | None:
        return (
            merge_bounds([engine.bounds for engine in self.engines])
            if len(self.engines) == self.requested_count
            else None
        )

    def render_json(self) -> str:
        content = self._serialize_bounds(overall) if (overall := self.overall) else {}
        if self.names.inputs:
            content["input_names"] = self.names.inputs
        if self.requested_count > 1:
            content["engines"] = [
                {"id": e.id, "reference": e.reference, **self._serialize_bounds(e.bounds)} for e in self.engines
            ]
        return to_json(content | ({"interrupted": True} if self.interrupted else {}))

    def render_lines(self, with_input_range: bool) -> Iterator[StyledLine]:
        indent = "  " if self.requested_count > 1 else ""
        for engine in self.engines:
            if indent:
                yield [
                    (f"engine {engine.id}" + (f" {quote_text(engine.reference)}" if engine.reference else ""), "bold")
                ]
            if with_input_range:
                yield [(f"{indent}input range: {self._format_ranges(engine.input_box)}", "")]
            yield from ([(indent, ""), *line] for line in self._render_bounds(engine.bounds))
        if indent and (overall := self.overall):
            yield [(f"all {format_count(self.requested_count, 'engine')}", "bold")]
            yield from ([(indent, ""), *line] for line in self._render_bounds(overall))
        if self.interrupted:
            missing = self.requested_count - len(self.engines)
            rest = f"there are none for {format_count(missing, 'engine')}" if missing else "a full run may tighten them"
            yield [("Interrupted", "bold yellow"), (f": the bounds shown are proved; {rest}", "")]

    def _serialize_bounds(self, bounds: Bounds) -> dict[str, Any]:
        outputs: list[dict[str, Any]] = [
            {
                "low": to_json_number(output_bounds.low),
                "high": to_json_number(output_bounds.high),
                "reached_low": to_json_number(output_bounds.reached_low),
                "reached_high": to_json_number(output_bounds.reached_high),
                "reached_low_at": output_bounds.reached_low_at,
                "reached_high_at": output_bounds.reached_high_at,
            }
            for output_bounds in bounds.outputs
        ]
        for fields, name in zip(outputs, self.names.outputs):
            fields["name"] = name
        if bounds.possible_labels is None:
            return {"outputs": outputs}
        possible = [to_json_number(label) for label in bounds.possible_labels]
        reached = [{"label": to_json_number(label), "at": point} for label, point in bounds.reached_labels]
        words = {"words": dict(zip(self.classes.words, self.classes.numbers))} if self.classes.words else {}
        return {"outputs": outputs, "labels": {"possible": possible, "reached": reached, **words}}

    def _render_bounds(self, bounds: Bounds) -> Iterator[StyledLine]:
        for output, result in enumerate(bounds.outputs):
            span = format_proved_range(result.low, result.high)
            yield [(self.names.format_output(output), "bold"), (": proved within ", ""), (span, "bold")]
            yield [
                (
                    f"  lowest reached   {format_number(result.reached_low)} at "
                    f"{self._format_input(result.reached_low_at)}",
                    "",
                )
            ]
            yield [
                (
                    f"  highest reached  {format_number(result.reached_high)} at "
                    f"{self._format_input(result.reached_high_at)}",
                    "",
                )
            ]
            yield [(f"  gap              {_format_gap(result)}", "")]
        if bounds.possible_labels is not None:
            reached = {label: f"reached at {self._format_input(point)}" for label, point in bounds.reached_labels}
            yield [
                ("labels", "bold"),
                (": proved to be among " + ", ".join(map(self.classes.format_label, bounds.possible_labels)), ""),
            ]
            for label in bounds.possible_labels:
                outcome = reached.get(label, "neither reached nor excluded")
                yield [(f"  {self.classes.format_label(label)} {outcome}", "")]

    def _format_input(self, values: Sequence[float]) -> str:
        """Use full precision, because a tree's output or a label can change at the last digit."""
        return self.names.format_input_vector(values, _MAX_SHOWN_INPUTS, 17)

    def _format_ranges(self, box: Sequence[LimitPair]) -> str:
        spans = [f"{format_exact(low)}:{format_exact(high)}" for low, high in box[:_MAX_SHOWN_INPUTS]]
        more = [f"... {len(box) - len(spans):,} more"] if len(box) > len(spans) else []
        return ", ".join([*(map("=".join, zip(self.names.inputs, spans)) if self.names.inputs else spans), *more])


def _format_gap(output_bounds: OutputBounds) -> str:
    if not (math.isfinite(output_bounds.low) and math.isfinite(output_bounds.high)):
        return "unbounded: the arithmetic may overflow in this input range"
    below, above = output_bounds.reached_low - output_bounds.low, output_bounds.high - output_bounds.reached_high
    width = output_bounds.reached_high - output_bounds.reached_low
    relative_gap = f" ({(below + above) / width:.1%} of the reached range)" if width else ""
    return f"{format_number(below, 3)} below, {format_number(above, 3)} above{relative_gap}"
