"""Rule subjects that are produced by pipeline stages instead of being read from the model."""

from collections.abc import Sequence
from typing import NamedTuple

from bmllint.diagnostics.finding import Location, TextLocation
from bmllint.model.engine import Engine


class Crash(NamedTuple):
    component: str
    error: str


class NotEvaluated(NamedTuple):
    reason: str
    location: Location | None = None


class BuiltEngines(NamedTuple):
    """All successfully built engines of a file."""

    engines: Sequence[Engine]


class UnusedSuppression(NamedTuple):
    """A comment that suppresses the rule `code`, which ran and has no finding on that line."""

    code: str
    location: TextLocation


class InvalidSuppression(NamedTuple):
    """A suppression comment without a known rule, or else without a reason. `rule` is as written, or empty."""

    rule: str
    is_known_rule: bool
    known_names: Sequence[str]
    location: TextLocation


class MissingEvidence(NamedTuple):
    """`require` lists `kind`, but `engines` have no such evidence. Empty `engines` means the whole model."""

    kind: str
    engines: Sequence[str]
    disabled_rule: str | None  # code of the disabled rule that would have checked the evidence
    snapshot: str | None = None  # a vectors file of these engines that `bmllint eval` wrote
