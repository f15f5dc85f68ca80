"""Compares the content of two XML elements, ignoring formatting and equivalent spellings.

This works on the XML itself, so it also covers broken files and layouts that bmllint does not know.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.formatting import format_count, format_distinct_pair, format_number, format_value, quote_text
from bmllint.families.registry import normalize_attribute_value
from bmllint.model_diff.result import Change
from bmllint.xml.custom_attributes import XSI_NAMESPACE
from bmllint.xml.number_parser import FP32, NUMBER_TYPES, parse_lists
from bmllint.xml.tree import Element, get_tag, list_attributes
from bmllint.xml.values import PREFIXES, normalize_prefix

_MAY_BE_EMPTY = ("AuxiliarySpecifications", "IOModification", "ModelDescription")
_TEXT, _ELEMENT = "text", "element"  # pseudo-prefixes for content that is not an attribute
_MAX_LISTED_VALUES = 6


class XmlEntry(NamedTuple):
    prefix: str
    text: str

    @property
    def type(self) -> str:
        return normalize_prefix(self.prefix)

    @property
    def is_attribute(self) -> bool:
        return self.prefix in PREFIXES

    def parse_value(self) -> Any:
        """Return a numeric value as the array that a reader of its type gets, and any other value as text."""
        number_type = NUMBER_TYPES.get(self.prefix.removeprefix("arr"))
        if number_type is None:
            return self.text.strip() if self.prefix == "bool" else self.text
        lists = parse_lists([self.text], number_type)
        if lists.invalid:
            return ",".join(item.strip() for item in self.text.split(","))
        return lists.values.astype(np.float32) if number_type is FP32 else lists.values

    def __str__(self) -> str:
        if self.prefix == _ELEMENT:
            return "an empty element"
        value = self.parse_value()
        if isinstance(value, np.ndarray):
            return format_value(value.item() if len(value) == 1 else value.tolist())
        return value if self.prefix == "bool" and value in ("true", "false") else quote_text(value)


type FlatXml = dict[str, XmlEntry]


def flatten_xml(top: Element | None, skip: Collection[Element] = (), free: bool = False) -> FlatXml:
    """Return the content of `top` by path, such as "Line/Plant". With `free`, values are not normalized."""
    content: FlatXml = {}
    pending = [] if top is None else [(top, "")]
    while pending:
        element, path = pending.pop()
        entries = _read_entries(element, free)
        if path and not (entries or len(element)) and (free or element.tag not in _MAY_BE_EMPTY):
            content[path] = XmlEntry(_ELEMENT, "")
        content.update((path + name, entry) for name, entry in entries.items())
        seen: Counter[str] = Counter()
        children = []
        for child in element:
            if child not in skip:
                seen[tag := get_tag(child)] += 1
                children.append((child, f"{path}{tag}/" if seen[tag] == 1 else f"{path}{tag}[{seen[tag]}]/"))
        pending += reversed(children)
    return content


def _read_entries(element: Element, free: bool) -> FlatXml:
    entries: FlatXml = {}
    for raw_name, text in list_attributes(element):
        if raw_name.startswith(XSI_NAMESPACE):
            continue
        prefix, _, name = raw_name.partition("_") if "_" in raw_name else ("", "", raw_name)
        while name in entries:  # one name under two prefixes
            name += "[again]"
        entries[name] = XmlEntry(prefix, text if free else normalize_attribute_value(get_tag(element), raw_name, text))
    if words := " ".join(filter(None, [element.text, *(child.tail for child in element)])).split():
        entries["(text)"] = XmlEntry(_TEXT, " ".join(words))
    return entries


def find_xml_changes(
    old: Mapping[str, XmlEntry], new: Mapping[str, XmlEntry], path_prefix: str = ""
) -> Iterator[Change]:
    for path, before in old.items():
        if path not in new:
            yield Change(path_prefix + path, "removed", str(before))
        elif before != new[path] and (change := _compare_entries(path_prefix + path, before, new[path])):
            yield change
    for path, after in new.items():
        if path not in old:
            yield Change(path_prefix + path, "added", None, str(after))


def _compare_entries(subject: str, old: XmlEntry, new: XmlEntry) -> Change | None:
    before, after = old.parse_value(), new.parse_value()
    if isinstance(before, np.ndarray) and isinstance(after, np.ndarray):
        change = find_array_change(subject, before, after)
        # The width of an integer type, and the prefix arr on a single value, do not change the type.
        same_type = before.dtype == after.dtype and all(
            len(values) == 1 or entry.prefix.startswith("arr") or old.type == new.type
            for entry, values in ((old, before), (new, after))
        )
    else:
        same = isinstance(before, str) and isinstance(after, str) and before == after
        change = None if same else Change(subject, "changed", *_format_distinct_pair(old, new))
        same_type = old.type == new.type
    return change or (None if same_type else Change(subject, "changed its type", old.type, new.type))


def _format_distinct_pair(old: XmlEntry, new: XmlEntry) -> tuple[str, str]:
    """Format two entries so that truncation does not hide their first difference."""
    if str(old) != str(new):
        return str(old), str(new)
    differing = (index for index, (first, second) in enumerate(zip(old.text, new.text)) if first != second)
    start = max(next(differing, min(len(old.text), len(new.text))) - 20, 0)
    return quote_text(f"...{old.text[start : start + 50]}..."), quote_text(f"...{new.text[start : start + 50]}...")


def find_array_change(subject: str, old: Array, new: Array) -> Change | None:
    if np.array_equal(old, new):
        return None
    if old.size == new.size == 1:
        pair = old.item(), new.item()
        return Change(subject, "changed", *(format_distinct_pair(*pair) if old.dtype.kind == "f" else map(str, pair)))
    if old.ndim == new.ndim == 1 and max(old.size, new.size) <= _MAX_LISTED_VALUES and min(old.size, new.size):
        formatted = format_value(old.tolist()), format_value(new.tolist())
        if formatted[0] != formatted[1]:
            return Change(subject, "changed", *formatted)
    if old.shape != new.shape:
        return Change(subject, "changed size", *(" x ".join(f"{n:,}" for n in array.shape) for array in (old, new)))
    count = f"{np.count_nonzero(old != new):,} of {format_count(old.size, 'value')}"
    if old.dtype.kind != "f":
        return Change(subject, f"differ in {count}")
    deviations = np.subtract(new, old, dtype=np.float64)
    np.abs(deviations, out=deviations)
    index = np.unravel_index(deviations.argmax(), deviations.shape)
    position = f"row {index[0] + 1}, column {index[1] + 1}" if len(index) == 2 else f"value {index[0] + 1}"
    return Change(
        subject,
        f"moved in {count}, most by {format_number(deviations[index], 3)} at {position}",
        *format_distinct_pair(old[index], new[index]),
    )
