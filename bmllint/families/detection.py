"""Detects the family of an XML model, and reads the file with that family's XSD types."""

from collections.abc import Sequence

from bmllint.core.formatting import quote_text
from bmllint.diagnostics.finding import Location
from bmllint.families.registry import load_xml_families
from bmllint.model.family import XmlFamily
from bmllint.xml.custom_attributes import CustomAttribute
from bmllint.xml.elements import TreeReader
from bmllint.xml.node import Node
from bmllint.xml.schema_model import load_element_spec
from bmllint.xml.schema_validation import validate_schema
from bmllint.xml.tree import Element


class LayoutDetector:
    """`family` is None if it is unknown. `unsupported_layout` is the reason and location of an unreadable layout."""

    def __init__(self, root: Element, frugal: bool) -> None:
        self.family: XmlFamily | None = None
        self.unsupported_layout: tuple[str, Location] | None = None
        self.foreign_sections: list[tuple[Node, XmlFamily]] = []  # sections written for another family
        reader = TreeReader(self._choose_layout, frugal)
        self.root = reader.read_tree(root)
        validate_schema(self.root, reader.parse_errors, is_large=reader.max_matrix_size > 10_000)
        self.parse_errors = reader.parse_errors
        self.custom_attributes: Sequence[CustomAttribute] = reader.custom_attributes

    def _choose_layout(self, node: Node) -> dict[Node, str]:
        configuration = node.find_child("Configuration")
        parameters = [child.element for child in node.children if child.name == "Parameters"]
        self.family = _identify_family(node.get("modelName"), configuration, parameters)
        if self.family is None:
            if node.get("modelName") is not None:
                self.unsupported_layout = (
                    f"the model family {quote_text(node.get('modelName'))}",
                    node.at("modelName"),
                )
            return {}
        self.unsupported_layout = self.family.declaration_class.find_unsupported_variant(
            (configuration or node).element, parameters
        )
        if self.unsupported_layout:
            return {}
        layout = {}
        for section in node.children:
            if section.name in ("Configuration", "Parameters"):
                family = _infer_section_family(section, self.family)
                if family is not self.family:
                    self.foreign_sections.append((section, family))
                layout[section] = family.xsd_prefix + section.name
        return layout


def _infer_section_family(section: Node, expected: XmlFamily) -> XmlFamily:
    """Return the family whose names `section` uses. One name of the `expected` family is sufficient."""
    if _count_known_names(section, expected):
        return expected
    return max((expected, *load_xml_families()), key=lambda family: _count_known_names(section, family))


def _count_known_names(section: Node, family: XmlFamily) -> int:
    spec, element = load_element_spec(family.xsd_prefix + section.name), section.element
    attributes = [name for name in element.keys() if name in spec.attributes and name != "str_engine"]  # noqa: SIM118
    return len(attributes or [child for child in element if child.tag in spec.children])


def _find_by_model_name(model_name: str) -> XmlFamily | None:
    return next((family for family in load_xml_families() if family.model_name == model_name), None)


def _find_by_engine_type(engine_type: str) -> XmlFamily | None:
    return next((family for family in load_xml_families() if family.engine_type == engine_type), None)


def _identify_family(model_name: str | None, configuration: Node | None, parameters: list[Element]) -> XmlFamily | None:
    """If modelName and the engine type disagree, Configuration decides, so that one fault gives one finding."""
    by_name = _find_by_model_name((model_name or "").lower())
    by_engine = None
    for element in parameters:
        if by_engine := _find_by_engine_type(element.get("str_engine", "").partition("::")[0]):
            break
    if by_name is None or by_engine is None or by_name is by_engine or configuration is None:
        return by_engine or by_name
    return by_name if _infer_section_family(configuration, by_engine) is by_name else by_engine
