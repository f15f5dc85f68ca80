"""Formats findings and their locations. A location in an ONNX graph has a part name instead of a line."""

from bmllint.core.formatting import escape_control_characters
from bmllint.diagnostics.finding import RelatedLocation, ReportedFinding, SourceRange


def format_location(path: str, location: SourceRange, with_column: bool = True) -> str:
    position = (
        f" {location.part}" if location.part else f"{location.line}:{location.column}" if with_column else location.line
    )
    return escape_control_characters(f"{path}:{position}")


def format_related(finding: ReportedFinding, related: RelatedLocation) -> str:
    return f"{format_location(related.path or finding.path, related.location, with_column=False)}: {related.message}"


def format_primary_message(finding: ReportedFinding) -> str:
    """Return the message, prefixed with the graph part, for formats whose locations can only be lines."""
    return (
        f"{escape_control_characters(finding.location.part)}: {finding.message}"
        if finding.location.part
        else finding.message
    )


def format_detail_lines(finding: ReportedFinding) -> list[str]:
    lines = [format_related(finding, related) for related in finding.related]
    return [*lines, f"help: {finding.help}"] if finding.help else lines


def format_full_message(finding: ReportedFinding, separator: str = "\n") -> str:
    return separator.join([format_primary_message(finding), *format_detail_lines(finding)])
