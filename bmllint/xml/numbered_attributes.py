"""Reads the numbered attributes of a tree table: ND_0, TR_0, ND_1, ..."""

from collections.abc import Iterator

from bmllint.core.formatting import find_closest_match
from bmllint.diagnostics.finding import Location
from bmllint.xml.attributes import MAX_ERRORS_WITH_SUGGESTIONS
from bmllint.xml.chunked_tables import get_chunks
from bmllint.xml.custom_attributes import XSI_NAMESPACE
from bmllint.xml.node import Node
from bmllint.xml.parse_errors import (
    Misnumbered,
    MissingAttribute,
    MisspeltName,
    RepeatedAttribute,
    UnknownName,
    WrongPrefix,
)
from bmllint.xml.schema_model import DIGITS, AttributeSpec
from bmllint.xml.tree import list_attributes
from bmllint.xml.values import ListText, read_series


class _AttributeColumn:
    """The attributes with one stem, in file order. The text of a misnamed attribute is None."""

    def __init__(self, stem: str, spec: AttributeSpec) -> None:
        self.stem = stem
        self.spec = spec
        self.names: list[str] = []
        self.texts: list[str | None] = []
        self.irregular_numbers: dict[int, str] = {}  # index -> number, where the two differ

    def index_by_number(self, node: Node, parse_errors: list[object]) -> dict[str, int]:
        index_by_number: dict[str, int] = {}
        for index, raw_name in enumerate(self.names):
            number = self.irregular_numbers.get(index) or str(index)
            if (first := index_by_number.setdefault(number, index)) != index:
                locations = Location(node.element, raw_name), Location(node.element, self.names[first])
                parse_errors.append(RepeatedAttribute(*locations, self.spec.name + number))
        return index_by_number

    def iter_lists(self, order: range | list[int | None]) -> Iterator[ListText]:
        for index in order:
            text = None if index is None else self.texts[index]
            if index is None or text is None:
                yield None, ""
            else:
                self.texts[index] = None  # release the text once it is parsed
                yield self.names[index], text


def read_table(node: Node, stems: dict[str, AttributeSpec], parse_errors: list[object], release_memory: bool) -> None:
    """Add one series per stem to `node`. With `release_memory`, discard the text of a large table after reading."""
    columns: dict[str, _AttributeColumn] = {}
    by_stem = {stem: columns.setdefault(spec.name, _AttributeColumn(stem, spec)) for stem, spec in stems.items()}
    for raw_name, text in list_attributes(node.element):
        stem = raw_name.rstrip(DIGITS)
        column, number = by_stem.get(stem), raw_name[len(stem) :]
        misnamed = column is None or not number
        if misnamed:
            column = by_stem.get(_resolve_unknown_stem(node, stems, raw_name, parse_errors))
        if column is not None:
            if number != str(len(column.names)):
                column.irregular_numbers[len(column.names)] = number
            column.names.append(raw_name)
            column.texts.append(None if misnamed else text)
    if release_memory:
        # libxml2 holds three times the size of the text. On 40,000 trees, this lowers the peak from 259 to 206 MB.
        get_chunks(node.element).clear()
    for column, order in zip(columns.values(), _compute_column_orders(node, list(columns.values()), parse_errors)):
        series = read_series([node.element] * len(order), column.iter_lists(order), column.spec.prefix, parse_errors)
        node.series[column.spec.name.rstrip("_")] = series


def _compute_column_orders(
    node: Node, columns: list[_AttributeColumn], parse_errors: list[object]
) -> list[range | list[int | None]]:
    """Return, per column, the attribute index of each tree. Attributes may occur in any order."""
    if len({len(column.names) for column in columns}) == 1 and not any(column.irregular_numbers for column in columns):
        return [range(len(column.names)) for column in columns]
    column_indices = [column.index_by_number(node, parse_errors) for column in columns]
    numbers = list(map(str, range(max(map(len, column_indices)))))
    for column, index_by_number in zip(columns, column_indices):
        if node.in_sequence and (gap := next((number for number in numbers if number not in index_by_number), None)):
            node.in_sequence = False
            if unexpected_numbers := index_by_number.keys() - numbers:
                unexpected_number, name = min(unexpected_numbers), column.spec.name
                location = Location(node.element, column.names[index_by_number[unexpected_number]])
                parse_errors.append(Misnumbered(location, name, name + unexpected_number, int(gap), None))
            else:
                parse_errors.append(MissingAttribute(node.at(), column.stem + gap))
    return [[index_by_number.get(number) for number in numbers] for index_by_number in column_indices]


def _resolve_unknown_stem(
    node: Node, stems: dict[str, AttributeSpec], raw_name: str, parse_errors: list[object]
) -> str:
    """Record an error for the unknown attribute `raw_name`. Return its probable stem, or ""."""
    if raw_name.startswith(XSI_NAMESPACE):
        return ""
    location, stem = Location(node.element, raw_name), raw_name.rstrip(DIGITS)
    number = raw_name[len(stem) :]
    for raw_stem, spec in stems.items():
        if number and spec.name in (stem, stem.partition("_")[2]):
            parse_errors.append(WrongPrefix(location, stem.removesuffix(spec.name).rstrip("_"), raw_stem + number))
            return raw_stem
    suggestion = (
        find_closest_match(stem, tuple(stems)) if number and len(parse_errors) < MAX_ERRORS_WITH_SUGGESTIONS else None
    )
    parse_errors.append(
        MisspeltName(location, suggestion + number, False) if suggestion else UnknownName(location, ["ND_k", "TR_k"])
    )
    node.in_sequence &= suggestion is not None
    return suggestion or ""
