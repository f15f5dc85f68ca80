"""Helpers shared by the rules on PLC calls."""

from typing import Any

from bmllint import Finding, Location
from bmllint.plugin import TextLocation, format_list
from bmllint.plugin.plc import Argument, Buffer, DataType, MemorySegment

_MAX_RELATED_LOCATIONS = 4
_BYTES = ("BYTE", "USINT")


def make_argument_finding(
    argument: Argument[Any], message: str, help_text: str, *others: tuple[TextLocation | Location | None, str]
) -> Finding:
    """Return a finding at `argument`, with its origins and `others` as related locations."""
    locations = [(location, note) for location, note in others if location]
    return Finding(
        message, argument.place, [*argument.origins[: _MAX_RELATED_LOCATIONS - len(locations)], *locations], help_text
    )


def format_alternatives(values: tuple[object, ...]) -> str:
    return format_list(values, 4, "or")


def get_declaration_note(buffer: Buffer) -> tuple[TextLocation, str]:
    first = buffer.segments[0]
    return first.place, f"{first.name} is declared here"


def find_mismatched_segment(buffer: Buffer, data_type: DataType, count: int) -> MemorySegment | None:
    """Return the first segment of another type in the first `count` elements. A byte array matches any type."""
    offset = 0
    for segment in buffer.segments:
        is_untyped = segment.type is None or (segment.type in _BYTES and segment.size >= data_type.size)
        if offset < count * data_type.size and not (is_untyped or segment.type in data_type.plc_types):
            return segment
        offset += segment.size
    return None
