"""Reads an element's attributes according to the schema."""

from sys import intern

from bmllint.core.formatting import find_closest_match
from bmllint.diagnostics.finding import Location
from bmllint.xml.custom_attributes import XSI_NAMESPACE
from bmllint.xml.node import Node
from bmllint.xml.parse_errors import MissingAttribute, MisspeltName, RepeatedAttribute, UnknownName, WrongPrefix
from bmllint.xml.schema_model import ElementSpec
from bmllint.xml.tree import list_attributes
from bmllint.xml.values import PREFIXES, read_value

# Fuzzy matching is slow, so no corrections are suggested after this many parse errors.
MAX_ERRORS_WITH_SUGGESTIONS = 1000


def read_attributes(node: Node, spec: ElementSpec, parse_errors: list[object]) -> None:
    element, raw_names, values = node.element, node.raw_names, node.values
    unknown_attributes = []
    for raw_name, text in list_attributes(element):
        attribute_spec = spec.attributes.get(raw_name)
        if attribute_spec is None or attribute_spec.name in raw_names:
            unknown_attributes.append((raw_name, text))
        else:
            raw_names[attribute_spec.name] = intern(raw_name)
            values[attribute_spec.name] = read_value(element, raw_name, text, attribute_spec, parse_errors)
    for raw_name, text in unknown_attributes:
        if not raw_name.startswith(XSI_NAMESPACE):
            _read_unknown_attribute(
                node, spec, raw_name, text, parse_errors, is_only_unknown=len(unknown_attributes) == 1
            )
    for name in spec.required:
        if name not in raw_names:
            parse_errors.append(MissingAttribute(node.at(), _choose_raw_name(node, spec.list_raw_names(name), "")))


def _choose_raw_name(node: Node, raw_names: list[str], text: str) -> str:
    """Return the entry of `raw_names` that fits the value `text` and the prefixes that `node` already uses."""
    candidates = [s for s in raw_names if s.startswith("arr") or "," not in text] or raw_names
    used_prefixes = {raw_name.partition("_")[0] for raw_name in node.raw_names.values()}
    return next((s for s in candidates if s.partition("_")[0] in used_prefixes), candidates[0])


def _read_unknown_attribute(
    node: Node, spec: ElementSpec, raw_name: str, text: str, parse_errors: list[object], is_only_unknown: bool
) -> None:
    location = Location(node.element, raw_name)
    names = dict.fromkeys(attribute.name for attribute in spec.attributes.values())
    prefix, _, name = ("", "", raw_name) if raw_name in names or "_" not in raw_name else raw_name.partition("_")
    if name in node.raw_names:
        parse_errors.append(RepeatedAttribute(location, node.at(name), name))
        return
    absent = tuple(candidate for candidate in names if candidate not in node.raw_names)
    suggestion = name if name in names else None
    if suggestion is None and len(parse_errors) < MAX_ERRORS_WITH_SUGGESTIONS:
        suggestion = find_closest_match(name, absent) or find_closest_match(raw_name, absent)
    missing = [candidate for candidate in spec.required if candidate in absent]
    is_certain = suggestion is not None
    if suggestion is None and is_only_unknown and len(missing) == 1 and f"{prefix}_{missing[0]}" in spec.attributes:
        suggestion = missing[0]
    if suggestion is None:
        parse_errors.append(UnknownName(location, [spec.list_raw_names(candidate)[0] for candidate in absent]))
        return
    correction = f"{prefix}_{suggestion}"
    if correction not in spec.attributes:
        correction = _choose_raw_name(node, spec.list_raw_names(suggestion), text)
    attribute_spec = spec.attributes[correction]
    value_errors: list[object] = []
    node.raw_names[suggestion] = raw_name
    value = read_value(node.element, raw_name, text, attribute_spec, value_errors)
    node.values[suggestion] = value if is_certain else None
    if suggestion == name and correction != name:
        # Changing the bit width would change the values of trained parameters.
        preserves_values = not (attribute_spec.is_list and prefix in PREFIXES)
        parse_errors.append(WrongPrefix(location, prefix, correction, not value_errors and preserves_values))
    else:
        # A name similar to an optional attribute may be an unrelated name, so the cutoff is stricter.
        is_close = suggestion in spec.required or find_closest_match(name, (suggestion,), 0.9) is not None
        parse_errors.append(MisspeltName(location, correction, is_certain and is_close and not value_errors))
