"""Parse errors that the reader records. Rules convert them to findings.

`custom` is True for an error inside CustomAttributes.
"""

from collections.abc import Sequence
from typing import NamedTuple

from bmllint.diagnostics.finding import Location
from bmllint.xml.number_parser import InvalidItems


class MissingElement(NamedTuple):
    parent: Location
    name: str


class MissingAttribute(NamedTuple):
    parent: Location
    name: str


class RepeatedElement(NamedTuple):
    location: Location
    first: Location
    name: str


class MisplacedElement(NamedTuple):
    location: Location
    expected_parent: str


class UnknownName(NamedTuple):
    """An element or attribute that the schema does not allow at this location."""

    location: Location
    expected: Sequence[str]


class MisspeltName(NamedTuple):
    """A name that is read as `correction`. If `certain` is False, the correction is only a suggestion."""

    location: Location
    correction: str
    certain: bool


class OutOfOrder(NamedTuple):
    location: Location
    after: Location


class Misnumbered(NamedTuple):
    """The first numbering error in Row1, Row2, ...: the name is `actual` where the number `expected` is due."""

    location: Location
    stem: str
    actual: str
    expected: int
    duplicate: Location | None


class StrayText(NamedTuple):
    location: Location
    text: str
    custom: bool


class WrongPrefix(NamedTuple):
    """`prefix` is empty if it is missing. `correction` is None for a custom attribute."""

    location: Location
    prefix: str
    correction: str | None
    certain: bool = False


class RepeatedAttribute(NamedTuple):
    location: Location
    first: Location
    name: str


class InvalidValue(NamedTuple):
    location: Location
    type: str
    items: InvalidItems
    custom: bool = False


class InvalidRows(NamedTuple):
    """Many lists of one matrix or table that are invalid for the same reason."""

    first: InvalidValue
    others: Sequence[InvalidValue]


class ListUnderScalar(NamedTuple):
    location: Location
    text: str
    list_allowed: bool


class UnknownKeyword(NamedTuple):
    location: Location
    text: str
    keywords: tuple[str, ...]


class SchemaViolation(NamedTuple):
    location: Location
    message: str
