"""Constants and message formatting shared by the rule modules."""

from collections.abc import Iterator, Sequence

from bmllint import Evidence, Finding, Location, Severity
from bmllint.plugin import PLC_STRING_LENGTH, format_list, truncate_text

Findings = Iterator[Finding]

ERROR, WARNING, INFO = Severity.ERROR, Severity.WARNING, Severity.INFO
MANUAL, OBSERVED, INFERRED = Evidence.MANUAL, Evidence.OBSERVED, Evidence.INFERRED

EXPORT_AGAIN = "export the model again"
DIFFERENT_NETWORKS = "export the model again; Configuration and Parameters describe different models"


def format_tag(location: Location) -> str:
    return f"<{truncate_text(str(location.element.tag))}>"


def format_name(location: Location) -> str:
    return truncate_text(location.attribute) if location.attribute else format_tag(location)


def format_remaining_count(count: int, noun: str) -> str:
    """Return the suffix of a finding that represents `count` faults of one kind."""
    return f" (and {count - 1:,} more {noun}{'s' * (count > 2)})" if count > 1 else ""


def format_signals(noun: str, indices: Sequence[int], names: Sequence[str], verb: str, plural_verb: str) -> str:
    """Return a phrase such as "input 0 (speed) is" or "inputs 0 and 2 are"."""
    listed = format_list(f"{index} ({truncate_text(names[index], 40)})" if names else index for index in indices)
    return f"{noun} {listed} {verb}" if len(indices) == 1 else f"{noun}s {listed} {plural_verb}"


def describe_plc_string_overflow(text: str) -> str:
    """Describe how `text` exceeds a PLC string, or return "" if it fits."""
    if (size := len(text.encode())) <= PLC_STRING_LENGTH:
        return ""
    characters = f" in UTF-8 ({len(text):,} characters)" if size > len(text) else ""
    return f"has {size:,} bytes{characters}, but a PLC string holds {PLC_STRING_LENGTH}"
