"""Merges the findings that one line of PLC source causes in several instances."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from bmllint.core.formatting import format_list
from bmllint.diagnostics.finding import TextLocation
from bmllint.linter.checker import PendingFinding

_MAX_LISTED_INSTANCES = 24
_MIN_RANGE_LENGTH = 5
_LAST_SUBSCRIPT = re.compile(r"(.*\[)(-?\d+)(\][^\[]*)")


def merge_across_instances(pending_findings: Sequence[PendingFinding]) -> list[PendingFinding]:
    """Merge findings with the same rule, location and first related location, whose messages differ by instance."""
    groups: dict[object, list[PendingFinding]] = {}
    for index, entry in enumerate(pending_findings):
        groups.setdefault(_make_group_key(entry) if entry.instance else index, []).append(entry)
    merged = []
    for first, *others in groups.values():
        if names := list(dict.fromkeys(entry.instance for entry in others if entry.instance != first.instance)):
            instances = format_list(_abbreviate_array_elements(names), _MAX_LISTED_INSTANCES)
            message = f"{first.finding.message}; the same applies to {instances}"
            first = first._replace(finding=first.finding._replace(message=message))
        merged.append(first)
    return merged


def _make_group_key(entry: PendingFinding) -> object:
    finding = entry.finding
    locations = (finding.place, *(location for location, _ in finding.related[:1]))
    spans = tuple((each.path, each.span) if isinstance(each, TextLocation) else each for each in locations)
    return entry.rule.code, entry.severity, finding.message.replace(entry.instance, ""), spans


def _abbreviate_array_elements(names: Sequence[str]) -> Iterator[str]:
    """Yield `names`, with a long run of consecutive array elements as one name, such as MAIN.aStations[2..20]."""

    def get_run_key(position: int) -> object:
        match = _LAST_SUBSCRIPT.fullmatch(names[position])
        return (match[1], int(match[2]) - position, match[3]) if match else position

    for key, group in groupby(range(len(names)), get_run_key):
        positions = list(group)
        if isinstance(key, tuple) and len(positions) >= _MIN_RANGE_LENGTH:
            prefix, offset, suffix = key
            yield f"{prefix}{positions[0] + offset}..{positions[-1] + offset}{suffix}"
        else:
            yield from (names[position] for position in positions)
