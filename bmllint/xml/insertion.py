"""Edits that insert elements into the source text, with the file's indentation and line endings."""

import re
from collections.abc import Sequence

from bmllint.diagnostics.finding import Edit, Location, LocationPart, Span
from bmllint.xml.node import Node
from bmllint.xml.source_map import SourceMap


def wrap_lines(tag: str, lines: Sequence[str]) -> list[str]:
    """Return `lines` inside the element `tag`. Each leading tab stands for one level of indentation."""
    return [f"<{tag}>", *(f"\t{line}" for line in lines), f"</{tag}>"]


def insert_before(source: SourceMap, sibling: Node, lines: Sequence[str]) -> Edit:
    start = _find_tag_start(source, sibling)
    return Edit(Span(start, start), _join_lines(source, sibling, [*lines, ""]))


def append_children(source: SourceMap, parent: Node, lines: Sequence[str]) -> Edit:
    """`parent` must have no attributes."""
    assert parent.element is not None
    children_and_end_tag = _join_lines(source, parent, ["", *wrap_lines(parent.name, lines)[1:]])
    closing_name = source.find_span(Location(parent.element, part=LocationPart.CLOSING_NAME))
    if closing_name is None:
        start = _find_tag_start(source, parent)
        return Edit(Span(start, source.text.index(">", start) + 1), f"<{parent.name}>{children_and_end_tag}")
    content_end = len(source.text[: closing_name.start - len("</")].rstrip())
    return Edit(Span(content_end, source.text.index(">", closing_name.end) + 1), children_and_end_tag)


def _find_tag_start(source: SourceMap, node: Node) -> int:
    assert node.element is not None
    name = source.find_span(Location(node.element))
    assert name
    return name.start - 1


def _join_lines(source: SourceMap, node: Node, lines: Sequence[str]) -> str:
    """Join `lines` at the indentation of `node`, or without line breaks if `node` does not start a line."""
    assert node.element is not None
    start = _find_tag_start(source, node)
    line_start = source.text.rfind("\n", 0, start) + 1
    indentation = source.text[line_start:start]
    if not line_start or indentation.strip():
        return "".join(line.lstrip("\t") for line in lines)
    depth = len(list(node.element.iterancestors()))
    unit = indentation[: len(indentation) // max(depth, 1)]
    newline = "\r\n" if source.text.startswith("\r\n", line_start - 2) else "\n"
    return (newline + indentation).join(re.sub(r"\t", unit, line) for line in lines)
