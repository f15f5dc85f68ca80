"""Rule subjects for problems with the files of a run, other than a model's content."""

from collections.abc import Sequence
from typing import NamedTuple

from bmllint.diagnostics.finding import Location, TextLocation


class OrphanedVectors(NamedTuple):
    stem: str
    models_without_vectors: Sequence[str]  # in the same directory


class UnmatchedTable(NamedTuple):
    patterns: Sequence[str]
    location: TextLocation


class CannotCheck(NamedTuple):
    """A file or option that the check needs is unusable."""

    message: str
    location: Location | None = None
