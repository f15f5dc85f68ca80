"""Subjects for the rules on input ranges and gates."""

from collections.abc import Sequence
from typing import NamedTuple

from bmllint.comparison.results import VectorsComparison
from bmllint.core.array_types import Box
from bmllint.model.engine import Engine
from bmllint.results.gate_result import GateResult


class InvalidRangeAttribute(NamedTuple):
    """A custom attribute that does not contain a valid input range."""

    message: str


class DeclaredRange(NamedTuple):
    """An engine's input range and its comparisons with vectors."""

    engine: Engine
    box: Box
    comparisons: Sequence[VectorsComparison]


class GateEvent(NamedTuple):
    engine: Engine
    result: GateResult
