"""Reads attribute values by their type prefix."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from bmllint.diagnostics.finding import Location
from bmllint.xml.node import Elements, NumberSeries
from bmllint.xml.number_parser import FP32, NUMBER_TYPES, InvalidItems, NumberErrorKind, parse_lists, parse_number
from bmllint.xml.parse_errors import InvalidRows, InvalidValue, ListUnderScalar, UnknownKeyword
from bmllint.xml.schema_model import AttributeSpec
from bmllint.xml.tree import Element

PREFIXES = frozenset(["str", "bool", *NUMBER_TYPES, *(f"arr{name}" for name in NUMBER_TYPES)])

_BOOLS = {"true": True, "false": False}
_MAX_SEPARATE_ROW_ERRORS = 3
_NO_INDICES: frozenset[int] = frozenset()

# (attribute name, text) of a list. The name is None if the list is missing, which has already been reported.
ListText = tuple[str | None, str]


def read_value(
    element: Element, raw_name: str, text: str, spec: AttributeSpec, parse_errors: list[object], custom: bool = False
) -> Any:
    """Parse `text` according to `spec`. If it is invalid, append to `parse_errors` and return None."""
    prefix = spec.prefix
    if prefix == "str":
        if not spec.keywords or (text.lower() if spec.any_case else text) in spec.keywords:
            return text
        parse_errors.append(UnknownKeyword(Location(element, raw_name), text, spec.keywords))
        return None
    if prefix == "bool":
        value = _BOOLS.get(text.strip(" \t\r\n"))
        if value is None:
            parse_errors.append(
                InvalidValue(
                    Location(element, raw_name), prefix, InvalidItems(NumberErrorKind.MALFORMED, 0, text, 1, 1), custom
                )
            )
        return value
    number_type = NUMBER_TYPES.get(prefix)
    if number_type is not None and "," in text:
        parse_errors.append(ListUnderScalar(Location(element, raw_name), text, spec.is_list or custom))
        return None
    if number_type is not None and not spec.is_list:
        number = parse_number(text, number_type)
        if not isinstance(number, NumberErrorKind):
            return number
        parse_errors.append(
            InvalidValue(
                Location(element, raw_name), number_type.name, InvalidItems(number, 0, text.strip(" "), 1, 1), custom
            )
        )
        return None
    number_type = number_type or NUMBER_TYPES[prefix[3:]]
    lists = parse_lists((text,), number_type)
    if lists.invalid:
        parse_errors.append(
            InvalidValue(Location(element, raw_name, lists.invalid[0].item), number_type.name, lists.invalid[0], custom)
        )
        return None
    return lists.values


def read_series(elements: Elements, lists: Iterable[ListText], prefix: str, parse_errors: list[object]) -> NumberSeries:
    """Parse `lists` lazily into one series, so the text of a large matrix is never in memory twice."""
    attributes: list[str | None] = []
    unreadable: set[int] = set()
    number_type = NUMBER_TYPES[prefix.removeprefix("arr")]

    def iter_texts() -> Iterator[str]:
        for raw_name, text in lists:
            if raw_name is None or (raw_name[0] != "a" and "," in text):
                if raw_name is not None:
                    parse_errors.append(ListUnderScalar(Location(elements[len(attributes)], raw_name), text, True))
                unreadable.add(len(attributes))
                text = "0"
            attributes.append(raw_name)
            yield text

    values, lengths, invalid = parse_lists(iter_texts(), number_type)
    values = values.astype(np.float32) if number_type is FP32 else values
    series = NumberSeries(
        values, lengths, unreadable.union(invalid) if unreadable or invalid else _NO_INDICES, elements, attributes
    )
    for problem in NumberErrorKind if invalid else ():
        errors = [
            InvalidValue(series.at(index, items.item), number_type.name, items)
            for index, items in sorted(invalid.items())
            if items.problem is problem
        ]
        parse_errors += errors if len(errors) <= _MAX_SEPARATE_ROW_ERRORS else [InvalidRows(errors[0], errors[1:])]
    return series


def to_python_value(value: Any) -> Any:
    """Convert an array to a list; return any other `value` unchanged."""
    return value.tolist() if isinstance(value, np.ndarray) else value


def normalize_prefix(prefix: str) -> str:
    """Return the type name of `prefix`, in which int is an alias of int64."""
    return prefix + "64" if prefix.endswith("int") else prefix
