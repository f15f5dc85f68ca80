"""Helpers for the lxml element tree, and the error for a file that has none."""

from typing import NamedTuple

from lxml import etree

from bmllint.diagnostics.finding import Edit, Location, Span
from bmllint.xml.chunked_tables import get_chunks

Element = etree._Element

MAX_DEPTH = 500

_ALL_VALUES = etree.XPath("@*", smart_strings=False)


class UnreadableFile(NamedTuple):
    """Why a file has no element tree."""

    cause: str  # "syntax", "not-a-model", "doctype" or "limit"
    message: str
    location: Span | Location | None = None
    help: str | None = None
    fix: tuple[Edit, ...] = ()
    related: tuple[tuple[Span, str], ...] = ()


def list_attributes(element: Element) -> list[tuple[str, str]]:
    # lxml's items() is quadratic, and tree tables have tens of thousands of attributes.
    if len(element.attrib) < 50:
        return element.items()
    return [pair for part in (element, *get_chunks(element)) for pair in zip(part.keys(), _ALL_VALUES(part))]


def get_tag(element: Element) -> str:
    return str(element.tag)
