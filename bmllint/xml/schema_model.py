"""The format's elements and attributes, as the XSD declares them."""

from functools import cache
from typing import NamedTuple

from bmllint_schemas import XSD_PATH
from lxml import etree

from bmllint.xml.tree import Element

XS = "{http://www.w3.org/2001/XMLSchema}"
NOTE = "{urn:bmllint:schema-notes}"
DIGITS = "0123456789"
NUMBER = "#"  # placeholder for the number after a stem


class AttributeSpec(NamedTuple):
    """One prefixed form of an attribute. `name` has no prefix; `is_list` is True for every form of a list."""

    name: str
    prefix: str
    is_list: bool = False
    keywords: tuple[str, ...] = ()
    any_case: bool = False


class ChildSpec(NamedTuple):
    type: str
    rank: int
    required: bool
    repeats: bool = False


class Numbering(NamedTuple):
    stem: str
    first: int
    type: str


class ElementSpec:
    def __init__(self) -> None:
        self.attributes: dict[str, AttributeSpec] = {}
        self.required: list[str] = []
        self.children: dict[str, ChildSpec] = {}
        self.numbered_children: Numbering | None = None
        self.numbered_attributes: dict[str, AttributeSpec] = {}
        self.has_lists = False

    def list_raw_names(self, name: str) -> list[str]:
        return [raw_name for raw_name, attribute in self.attributes.items() if attribute.name == name]


@cache
def load_schema() -> Element:
    with open(XSD_PATH, "rb") as file:
        return etree.fromstring(file.read())


@cache
def _index_declarations(kind: str) -> dict[str, Element]:
    return {declaration.attrib["name"]: declaration for declaration in load_schema().iterchildren(XS + kind)}


@cache
def load_element_spec(type_name: str) -> ElementSpec:
    declaration = _index_declarations("complexType")[type_name]
    spec = ElementSpec()
    _read_attributes(declaration, spec)
    _read_children(declaration, spec)
    return spec


def _build_attribute_spec(raw_name: str, siblings: list[str], type_name: str = "") -> AttributeSpec:
    prefix, _, name = raw_name.partition("_") if "_" in raw_name else ("str", "", raw_name)
    is_list = any(sibling.startswith("arr") and sibling.partition("_")[2] == name for sibling in siblings)
    simple_type = _index_declarations("simpleType").get(type_name)
    if simple_type is None:
        return AttributeSpec(name, prefix, is_list)
    if keyword := simple_type.get(NOTE + "keyword"):
        return AttributeSpec(name, prefix, keywords=(keyword,), any_case=True)
    keywords = tuple(choice.attrib["value"] for choice in simple_type.iter(XS + "enumeration"))
    return AttributeSpec(name, prefix, is_list, keywords)


def _read_attributes(declaration: Element, spec: ElementSpec) -> None:
    uses = {use.get("name") or use.attrib["ref"]: use for use in declaration.iter(XS + "attribute")}
    for raw_name, use in uses.items():
        type_name = use.get("type") or _index_declarations("attribute")[raw_name].attrib["type"]
        spec.attributes[raw_name] = attribute = _build_attribute_spec(raw_name, list(uses), type_name)
        spec.has_lists |= attribute.is_list
        if "required" in (use.get("use"), use.get(NOTE + "use")):
            spec.required.append(attribute.name)
    for wildcard in declaration.iter(XS + "anyAttribute"):
        stems = wildcard.get(NOTE + "numbered", "").split()
        spec.numbered_attributes = {stem: _build_attribute_spec(stem, stems) for stem in stems}


def _read_children(declaration: Element, spec: ElementSpec) -> None:
    if outline := declaration.get(NOTE + "children"):
        for rank, entry in enumerate(outline.split()):
            name = entry.rstrip("?+")
            spec.children[name] = ChildSpec(name, rank, not entry.endswith("?"), entry.endswith("+"))
        return
    for rank, child in enumerate(declaration.iter(XS + "element")):
        name = child.get("name") or child.attrib["ref"]
        type_name = child.get("type") or _index_declarations("element")[name].attrib["type"]
        spec.children[name] = ChildSpec(type_name, rank, child.get("minOccurs") != "0")
    for wildcard in declaration.iter(XS + "any"):
        if stem := wildcard.get(NOTE + "numbered"):
            first, type_name = wildcard.attrib[NOTE + "first"], wildcard.attrib[NOTE + "type"]
            spec.numbered_children = Numbering(stem, int(first), type_name)


@cache
def map_expected_parents() -> dict[str, str]:
    """Return a description of the valid parent elements for each tag, such as PTI or Row#."""
    descriptions = {
        "Layer": "a layer",
        "Matrix": "a matrix",
        "Configuration": "<Configuration>",
        "Parameters": "<Parameters>",
    }
    parents_by_tag: dict[str, dict[str, None]] = {}
    for type_name in _index_declarations("complexType"):
        spec = load_element_spec(type_name)
        parent = next((descriptions[part] for part in descriptions if part in type_name), f"<{type_name}>")
        for tag in [spec.numbered_children.stem + NUMBER] if spec.numbered_children else spec.children:
            parents_by_tag.setdefault(tag, {})[parent] = None
    return {tag: " or ".join(parents) for tag, parents in parents_by_tag.items()}


def is_format_tag(tag: str) -> bool:
    stem = tag.rstrip(DIGITS)
    return tag == "MLlib_XML_File" or stem in map_expected_parents() or stem + NUMBER in map_expected_parents()
