"""Rule subjects about the files that `bmllint generate` wrote."""

from collections.abc import Sequence
from typing import NamedTuple

from bmllint.diagnostics.finding import TextLocation


class StaleCode(NamedTuple):
    """Each of `locations` is in one file of the block `name`, which has outdated `aspects` such as "input-range"."""

    name: str
    aspects: Sequence[str]
    locations: Sequence[TextLocation]
    command: str  # regenerates the files
    is_edited: bool


class OrphanedCode(NamedTuple):
    name: str
    model_path: str
    location: TextLocation


class EditedCode(NamedTuple):
    location: TextLocation
