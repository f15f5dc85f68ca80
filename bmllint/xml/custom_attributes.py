"""Reads subtrees in which any name may occur: custom attributes and unsupported layouts."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from bmllint.diagnostics.finding import Location
from bmllint.xml.parse_errors import RepeatedAttribute, WrongPrefix
from bmllint.xml.schema_model import AttributeSpec
from bmllint.xml.tree import Element, get_tag, list_attributes
from bmllint.xml.values import PREFIXES, normalize_prefix, read_value

# Editors add xsi: attributes. Their schema locations are never loaded; schema validation checks them.
XSI_NAMESPACE = "{http://www.w3.org/2001/XMLSchema-instance}"


class AttributeGroup(NamedTuple):
    """An element of a schemaless subtree. `path` is computed on demand; storing it is quadratic in the depth."""

    element: Element
    parent: AttributeGroup | None
    path_bytes: int  # UTF-8 length of `path`, with its trailing slash

    @property
    def path(self) -> str:
        tags, group = [], self
        while group.parent is not None:
            tags.append(get_tag(group.element))
            group = group.parent
        return "".join(f"{tag}/" for tag in reversed(tags))


class CustomAttribute(NamedTuple):
    """A user-defined attribute. `value` is None if its text is invalid."""

    group: AttributeGroup
    prefix: str
    name: str
    value: Any

    @property
    def path(self) -> str:
        return self.group.path + self.name

    @property
    def place(self) -> Location:
        return Location(self.group.element, f"{self.prefix}_{self.name}")

    @property
    def type(self) -> str:
        """The prefix, with int normalized to int64."""
        return normalize_prefix(self.prefix)

    @property
    def getter(self) -> str | None:
        """The name of the PLC method that reads this attribute, if there is one."""
        if self.prefix not in PREFIXES or self.prefix == "bool":
            return None
        return "GetCustomAttribute_" + {"a": "array", "s": "str", "i": "int64", "f": "fp64"}[self.prefix[0]]


def read_schemaless_tree(root: Element, parse_errors: list[object], custom: bool) -> list[CustomAttribute]:
    attributes: list[CustomAttribute] = []
    pending = [AttributeGroup(root, None, 0)]
    while pending:
        group = pending.pop()
        attributes += _read_attributes(group, parse_errors, custom)
        pending += [
            AttributeGroup(e, group, group.path_bytes + len(get_tag(e).encode()) + 1) for e in reversed(group.element)
        ]
    return attributes


def _read_attributes(group: AttributeGroup, parse_errors: list[object], custom: bool) -> Iterator[CustomAttribute]:
    element = group.element
    raw_names: dict[str, str] = {}
    for raw_name, text in list_attributes(element):
        prefix, underscore, name = raw_name.partition("_")
        if raw_name.startswith(XSI_NAMESPACE):
            continue
        if not (prefix and underscore):
            parse_errors.append(WrongPrefix(Location(element, raw_name), "", None))
        elif raw_names.setdefault(name, raw_name) != raw_name:
            parse_errors.append(
                RepeatedAttribute(Location(element, raw_name), Location(element, raw_names[name]), name)
            )
        elif prefix in PREFIXES:
            value = read_value(element, raw_name, text, AttributeSpec(name, prefix), parse_errors, custom)
            yield CustomAttribute(group, prefix, name, value)
        else:
            parse_errors.append(WrongPrefix(Location(element, raw_name), prefix, None))
            yield CustomAttribute(group, prefix, name, text)
