"""Declarations for a graph's model. They have the names and values of the XML format, and graph locations."""

from collections.abc import Mapping, Sequence
from typing import Any

from bmllint.core.array_types import Array
from bmllint.diagnostics.finding import GraphLocation
from bmllint.xml.node import Node, NumberSeries


class GraphDeclaration(Node):
    """A declaration that comes from the graph node or tensor at `location`."""

    __slots__ = ("location",)

    def __init__(self, name: str, location: GraphLocation) -> None:
        super().__init__(None, name)
        self.location = location

    def at(self, name: str | None = None, item: int | None = None) -> GraphLocation:  # type: ignore[override]
        return self.location


class GraphSeries(NumberSeries):
    """Lists of values from the tensor at `location`. `item_locations` has the columns from other tensors."""

    location: GraphLocation
    item_locations: Mapping[int | None, GraphLocation]

    def at(self, index: int, item: int | None = None) -> GraphLocation:  # type: ignore[override]
        return self.item_locations.get(item, self.location)


class DeclarationBuilder:
    """Creates declarations, and records each declared value with its part for the check on non-finite values."""

    def __init__(self) -> None:
        self.declared_values: list[tuple[str, object]] = []

    def create_node(self, name: str, part: str, children: Sequence[Node] = (), **values: Any) -> GraphDeclaration:
        """`name` and `values` are an element and its attributes in the XML format. `part` is the location."""
        node = GraphDeclaration(name, GraphLocation(part))
        node.values, node.raw_names, node.children = values, {key: key for key in values}, list(children)
        self.declared_values += [(part, value) for value in values.values()]
        return node

    def add_numbered(self, parent: Node, children: Sequence[Node]) -> Node:
        for number, child in enumerate(children, 1):
            child.number = number
        parent.numbered = children
        return parent

    def add_series(
        self, node: GraphDeclaration, name: str, values: Array, lengths: list[int], item_parts: Mapping[int, str] = {}
    ) -> Node:
        """`values` is the concatenation of lists with the given `lengths`."""
        series = node.series[name] = GraphSeries(values, lengths, set(), (), ())
        series.location = node.location
        series.item_locations = {item: GraphLocation(part) for item, part in item_parts.items()}
        if node.name != "SplitValues":  # a threshold may be infinite, and stored leaves are checked in the graph
            self.declared_values.append((node.location.part, values))
        return node

    def create_matrix(self, name: str, part: str, values: Array, column_parts: Mapping[int, str] = {}) -> Node:
        """`column_parts` locates the columns that come from another tensor, such as the bias."""
        row_count, column_count = values.shape
        node = self.create_node(name, part, rows=row_count, columns=column_count)
        return self.add_series(node, "vals", values.ravel(), [column_count] * row_count, column_parts)
