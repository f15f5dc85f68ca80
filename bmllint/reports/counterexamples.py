"""The inputs that violate a gate. A finding's message abbreviates them; the JSON and HTML reports do not."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bmllint.results.gate_result import GateResult, GateStatus


class Counterexample(NamedTuple):
    input: Sequence[float]
    value: float  # the output or label at `input`
    output: int | None = None  # None for a forbidden label
    limit: float | None = None  # None for a forbidden label or a NaN output


def iter_counterexamples(gate: GateResult) -> Iterator[Counterexample]:
    for check in gate.iter_bound_checks():
        if check.status is GateStatus.BROKEN:
            yield Counterexample(check.witness, check.reached, check.output, check.limit)
    for output in gate.nan_outputs:
        yield Counterexample(gate.bounds.outputs[output].reached_high_at, math.nan, output)
    for label, point in gate.forbidden_labels:
        yield Counterexample(point, label)
