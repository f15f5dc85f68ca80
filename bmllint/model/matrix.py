"""A matrix as the file declares it."""

from bmllint.core.array_types import Array
from bmllint.diagnostics.finding import Location
from bmllint.xml.node import Node


class Matrix:
    """`height` and `width` are None unless the declared count and the content agree."""

    __slots__ = ("height", "node", "row_lengths", "rows", "title", "width")

    def __init__(self, node: Node, title: str) -> None:
        self.node = node
        self.title = title
        self.rows = node.series["vals"]
        lengths = self.rows.lengths
        if self.rows.unreadable:
            lengths = [length for row, length in enumerate(lengths) if row not in self.rows.unreadable]
        self.row_lengths = tuple(set(lengths))  # distinct values
        rows, columns = node.get("rows"), node.get("columns")
        self.height: int | None = rows if rows == len(self.rows.lengths) else None
        self.width: int | None = columns if columns in self.row_lengths else None

    @classmethod
    def from_child(cls, parent: Node, name: str, title: str | None = None) -> Matrix | None:
        node = parent.find_child(name)
        return cls(node, title or name) if node else None

    @property
    def values(self) -> Array:
        """The values, shape (height, width). Valid only if the matrix has no blocking finding."""
        return self.rows.values.reshape(len(self.rows.lengths), -1)

    def at(self, row: int, column: int | None = None) -> Location:
        return self.rows.at(row, column)
