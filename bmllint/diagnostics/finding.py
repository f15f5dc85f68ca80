"""Findings, their locations and their fixes."""

from collections.abc import Callable, Mapping, Sequence
from enum import Enum, StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from lxml.etree import _Element


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"

    @property
    def rank(self) -> int:
        return ("info", "warning", "error").index(self)


class Evidence(StrEnum):
    MANUAL = "manual"
    OBSERVED = "observed"
    INFERRED = "inferred"


class LocationPart(Enum):
    WHOLE = "whole"
    NAME = "name"
    VALUE = "value"
    CLOSING_NAME = "closing name"
    FOLLOWING_TEXT = "following text"


class Location(NamedTuple):
    """An XML element, one of its attributes, or an item (from 0) of that attribute's list."""

    element: _Element
    attribute: str | None = None
    item: int | None = None
    part: LocationPart = LocationPart.WHOLE


class Span(NamedTuple):
    """Character offsets, for files that have no element tree."""

    start: int
    end: int


class FileLine(NamedTuple):
    """A line of another file, such as the vectors."""

    path: str
    line: int


class TextLocation(NamedTuple):
    """A span of another text file, such as PLC source. `anchor` identifies it independently of its line number."""

    path: str
    text: str  # of the whole file
    span: Span
    anchor: str = ""


class GraphLocation(NamedTuple):
    """A node or tensor of a computation graph, in a file that has no lines."""

    part: str


type AnyLocation = Location | Span | TextLocation | GraphLocation


class Edit(NamedTuple):
    """Replaces the text at `place` with `new`, which is a string or a function of the old text."""

    place: Location | Span
    new: str | Callable[[str], str]


class Finding(NamedTuple):
    """One diagnostic of a rule. Provide `fix` only if the correction is unambiguous."""

    message: str
    place: AnyLocation | None = None
    related: Sequence[tuple[AnyLocation | FileLine, str]] = ()
    help: str | None = None
    fix: Sequence[Edit] = ()
    data: Mapping[str, Any] | None = None  # JSON values that the message abbreviates


def rename(location: Location, name: str) -> list[Edit]:
    """Return the edits that rename the attribute at `location`, or both tags of the element, to `name`."""
    parts = [LocationPart.NAME] if location.attribute else [LocationPart.NAME, LocationPart.CLOSING_NAME]
    return [Edit(Location(location.element, location.attribute, None, part), name) for part in parts]


def set_value(location: Location, value: str) -> list[Edit]:
    return [Edit(location._replace(part=LocationPart.VALUE), value)]


class SourceRange(NamedTuple):
    """A resolved location. Lines and columns count from 1; the end is exclusive.

    `excerpt` is the text before, inside and after the range.
    """

    line: int = 1
    column: int = 1
    end_line: int = 1
    end_column: int = 1
    excerpt: tuple[str, str, str] | None = None
    part: str = ""  # identifies the location in a file without lines, such as a node of an ONNX graph


class RelatedLocation(NamedTuple):
    message: str
    location: SourceRange
    path: str | None = None  # None means the file of the finding

    @property
    def line(self) -> int:
        return self.location.line

    @property
    def column(self) -> int:
        return self.location.column


class ReportedFinding(NamedTuple):
    """A finding with its rule and its position in the file `path`."""

    rule: str
    name: str
    severity: Severity
    message: str
    path: str
    location: SourceRange
    related: Sequence[RelatedLocation] = ()
    help: str | None = None
    fixable: bool = False
    anchor: str = ""  # identifies the location without a line number, so it is stable under unrelated edits
    data: Mapping[str, Any] | None = None  # JSON values that the message abbreviates

    @property
    def line(self) -> int:
        return self.location.line

    @property
    def column(self) -> int:
        return self.location.column

    def get_sort_key(self) -> tuple[int, int, int, str]:
        """Order the findings of a file by descending severity, then by position and rule code."""
        return -self.severity.rank, self.line, self.column, self.rule

    def __hash__(self) -> int:
        """`related` and `data` are not hashable."""
        return hash((self.rule, self.message, self.path, self.location))

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}: {self.severity}[{self.rule}] {self.message}"
