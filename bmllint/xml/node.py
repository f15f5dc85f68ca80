"""Elements with their typed values."""

from collections.abc import Iterator, Sequence, Set
from typing import Any, NamedTuple

from bmllint.core.array_types import Array
from bmllint.diagnostics.finding import Location
from bmllint.xml.tree import Element


class LazyChildren:
    """An element's children, listed on first indexing: an lxml proxy uses more memory than a row's numbers."""

    __slots__ = ("_listed", "_parent")

    def __init__(self, parent: Element) -> None:
        self._parent = parent
        self._listed: Sequence[Element] = ()

    def __iter__(self) -> Iterator[Element]:
        return iter(self._parent)

    def __len__(self) -> int:
        return len(self._parent)

    def __getitem__(self, index: int) -> Element:
        self._listed = self._listed or list(self._parent)  # indexing an lxml element is O(n)
        return self._listed[index]


Elements = Sequence[Element] | LazyChildren


class NumberSeries(NamedTuple):
    """The rows of a matrix or the trees of a table, concatenated in the one-dimensional array `values`."""

    values: Array
    lengths: list[int]
    unreadable: Set[int]  # indices into `lengths` of the invalid lists, whose values are zeros
    elements: Elements
    attributes: Sequence[str | None]

    def at(self, index: int, item: int | None = None) -> Location:
        return Location(self.elements[index], self.attributes[index], item)


class Node:
    """A declaration with typed attribute values, keyed by attribute name without the type prefix.

    A value is None if it is absent or invalid; the reader then records a parse error where one applies.
    A subclass for a format other than XML passes `element=None` and overrides `at`.
    """

    __slots__ = ("children", "element", "in_sequence", "name", "number", "numbered", "raw_names", "series", "values")

    def __init__(self, element: Element | None, name: str, number: int = 0) -> None:
        if element is not None:
            self.element = element
        self.name = name
        self.number = number
        self.values: dict[str, Any] = {}
        self.raw_names: dict[str, str] = {}
        self.children: Sequence[Node] = ()
        self.numbered: Sequence[Node] = ()
        self.series: dict[str, NumberSeries] = {}
        # False if the numbered children or attributes have a gap, a duplicate or an unknown name.
        self.in_sequence = True

    def get(self, name: str) -> Any:
        return self.values.get(name)

    def has_attribute(self, name: str) -> bool:
        """Return True if the attribute `name` is present, even with an invalid value."""
        return name in self.raw_names

    def at(self, name: str | None = None, item: int | None = None) -> Location:
        raw_name = self.raw_names.get(name or "")
        return Location(self.element, raw_name, item if raw_name else None)

    def find_child(self, name: str) -> Node | None:
        for child in self.children:
            if child.name == name:
                return child
        return None
