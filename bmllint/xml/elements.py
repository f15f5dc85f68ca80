"""Reads the element tree against the schema in a single traversal."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from sys import intern

from lxml import etree

from bmllint.core.formatting import find_closest_match
from bmllint.diagnostics.finding import Location, LocationPart
from bmllint.xml.attributes import MAX_ERRORS_WITH_SUGGESTIONS, read_attributes
from bmllint.xml.custom_attributes import CustomAttribute, read_schemaless_tree
from bmllint.xml.node import Elements, LazyChildren, Node
from bmllint.xml.numbered_attributes import read_table
from bmllint.xml.parse_errors import (
    Misnumbered,
    MisplacedElement,
    MissingAttribute,
    MissingElement,
    MisspeltName,
    OutOfOrder,
    RepeatedElement,
    StrayText,
    UnknownName,
)
from bmllint.xml.schema_model import DIGITS, NUMBER, ElementSpec, Numbering, load_element_spec, map_expected_parents
from bmllint.xml.tree import Element, get_tag
from bmllint.xml.values import ListText, read_series

_STRAY_TEXT = etree.XPath("descendant::text()[normalize-space()]")
_FAMILY_SECTIONS = ("Configuration", "Parameters")

# Takes the model node before its sections are read, and returns the XSD type of each section with a known layout.
LayoutSelector = Callable[[Node], dict[Node, str]]


class TreeReader:
    """Recursion follows the schema, so its depth does not depend on the input file."""

    def __init__(self, choose_layout: LayoutSelector, release_memory: bool) -> None:
        self.max_matrix_size = 0
        self._release_memory = release_memory
        self.parse_errors: list[object] = []
        self.custom_attributes: list[CustomAttribute] = []
        self._choose_layout = choose_layout
        self._misplaced: set[str] = set()

    def read_tree(self, root: Element) -> Node:
        tag = get_tag(root)
        has_sections = tag != "MLlib_XML_File" and root.find("Parameters") is not None
        is_model = tag == "MachineLearningModel" or (
            has_sections and find_closest_match(tag, ("MachineLearningModel",))
        )
        node = Node(root, "MachineLearningModel" if is_model else "MLlib_XML_File")
        if tag != node.name:
            self.parse_errors.append(
                MisspeltName(Location(root), node.name, find_closest_match(tag, (node.name,)) is not None)
            )
        self._read_node(node, load_element_spec(node.name))
        self._find_stray_text(node)
        if self._misplaced:
            self.parse_errors[:] = [
                error
                for error in self.parse_errors
                if not (type(error) is MissingElement and error.name in self._misplaced)
            ]
        return node

    def _read_node(self, node: Node, spec: ElementSpec) -> None:
        if spec.numbered_attributes:
            read_table(node, spec.numbered_attributes, self.parse_errors, self._release_memory)
        else:
            read_attributes(node, spec, self.parse_errors)
        if spec.numbered_children:
            self._read_numbered_children(node, spec.numbered_children)
        elif spec.children or len(node.element):
            self._read_children(node, spec)

    def _read_children(self, node: Node, spec: ElementSpec) -> None:
        elements = node.element[:]
        names = _match_expected_tags(spec, *map(get_tag, elements)) if len(elements) <= len(spec.children) else None
        node.children = self._read_irregular_children(node, spec) if names is None else list(map(Node, elements, names))
        layout = self._choose_layout(node) if node.name == "MachineLearningModel" else {}
        for child in node.children:
            if child.name == "CustomAttributes":
                self.custom_attributes = read_schemaless_tree(child.element, self.parse_errors, custom=True)
            elif child.name in _FAMILY_SECTIONS and child not in layout:
                self._read_unknown_layout(child)
            else:
                self._read_node(child, load_element_spec(layout.get(child) or spec.children[child.name].type))

    def _read_unknown_layout(self, section: Node) -> None:
        for attribute in read_schemaless_tree(section.element, self.parse_errors, custom=False):
            if attribute.group.parent is None:
                section.values[attribute.name] = attribute.value if attribute.prefix == "str" else None
                section.raw_names[attribute.name] = f"{attribute.prefix}_{attribute.name}"
        if section.name == "Parameters" and section.element.get("str_engine") is None:
            self.parse_errors.append(MissingAttribute(section.at(), "str_engine"))

    def _read_irregular_children(self, node: Node, spec: ElementSpec) -> list[Node]:
        elements = list(node.element)
        names = [get_tag(element) for element in elements]
        unknown_indices = [index for index, name in enumerate(names) if name not in spec.children]
        present = set(names)
        for index in unknown_indices:
            names[index] = self._resolve_unknown_element(elements[index], spec, present, len(unknown_indices) == 1)
            present.add(names[index])
        children: list[Node] = []
        seen: dict[str, Node] = {}
        previous: Node | None = None
        in_order = True
        for element, name in zip(elements, names):
            if name not in spec.children:
                continue
            child = Node(element, intern(name))
            if seen.setdefault(name, child) is not child and not spec.children[name].repeats:
                self.parse_errors.append(RepeatedElement(child.at(), seen[name].at(), name))
                continue
            if in_order and previous and spec.children[name].rank < spec.children[previous.name].rank:
                self.parse_errors.append(OutOfOrder(child.at(), previous.at()))
                in_order = False
            children.append(previous := child)
        for name, expected in spec.children.items():
            if expected.required and name not in seen:
                self.parse_errors.append(MissingElement(node.at(), name))
        return children

    def _resolve_unknown_element(
        self, element: Element, spec: ElementSpec, present: set[str], is_only_unknown: bool
    ) -> str:
        """Record an error for the unknown `element`. Return the tag to read it as, or "" to skip it."""
        tag, location = get_tag(element), Location(element)
        if self._report_if_misplaced(element):
            return ""
        if len(self.parse_errors) >= MAX_ERRORS_WITH_SUGGESTIONS:
            self.parse_errors.append(UnknownName(location, ()))
            return ""
        absent = tuple(name for name, child in spec.children.items() if child.repeats or name not in present)
        missing = [name for name in absent if spec.children[name].required and name not in present]
        suggestion = find_closest_match(tag, absent)
        is_wrapper = any(child.tag in spec.children for child in element)
        if not is_wrapper and (
            suggestion or (is_only_unknown and len(missing) == 1 and (len(element) or element.keys()))
        ):
            # A misspelling of InputTransformation is also similar to OutputTransformation, and vice versa.
            alternatives = tuple(name for name in absent if name != suggestion)
            is_certain = bool(
                suggestion and (tag.lower() == suggestion.lower() or not find_closest_match(tag, alternatives, 0.85))
            )
            self.parse_errors.append(MisspeltName(location, suggestion or missing[0], is_certain))
            return suggestion or missing[0]
        self.parse_errors.append(UnknownName(location, absent))
        self._misplaced.update(map(get_tag, element))
        return ""

    def _report_if_misplaced(self, element: Element) -> bool:
        tag = get_tag(element)
        stem = tag.rstrip(DIGITS)
        expected_parent = map_expected_parents().get(tag if stem == tag else stem + NUMBER)
        if expected_parent is None:
            return False
        self.parse_errors.append(MisplacedElement(Location(element), expected_parent))
        self._misplaced.update([tag, *map(get_tag, element)])
        return True

    def _read_numbered_children(self, node: Node, numbering: Numbering) -> None:
        stem, first, type_name = numbering
        elements: Elements = LazyChildren(node.element)
        numbers: Sequence[int] = range(first, first + len(elements))
        for element, number in zip(elements, numbers):
            if element.tag != f"{stem}{number}":
                elements, numbers = self._resolve_numbering(node, numbering, list(elements))
                break
        if not numbers and node.in_sequence:
            self.parse_errors.append(MissingElement(node.at(), f"{stem}{first}"))
            node.in_sequence = False
        spec = load_element_spec(type_name)
        if spec.has_lists:
            prefix = next(iter(spec.attributes.values())).prefix
            rows = node.series["vals"] = read_series(
                elements, self._iter_row_texts(elements, spec), prefix, self.parse_errors
            )
            self.max_matrix_size = max(self.max_matrix_size, len(rows.values))
            return
        node.numbered = [Node(element, intern(f"{stem}{n}"), n) for element, n in zip(elements, numbers)]
        for child in node.numbered:
            self._read_node(child, spec)

    def _iter_row_texts(self, rows: Elements, spec: ElementSpec) -> Iterator[ListText]:
        """Yield (attribute name, text) per row. For speed, a Node is built only for an irregular row."""
        for row in rows:
            if len(names := row.keys()) == 1 and names[0] in spec.attributes and not len(row):
                yield intern(names[0]), row.values()[0]
            else:
                node = Node(row, get_tag(row))
                self._read_node(node, spec)
                raw_name = node.raw_names.get("vals", "")
                usable = raw_name in spec.attributes and node.get("vals") is not None
                yield raw_name if usable else None, row.get(raw_name, "") if usable else ""

    def _resolve_numbering(
        self, node: Node, numbering: Numbering, elements: list[Element]
    ) -> tuple[list[Element], list[int]]:
        stem, first, _ = numbering
        by_number: list[tuple[int, Element]] = []
        for element in elements:
            tag, expected = get_tag(element), first + len(by_number)
            letters = tag.rstrip(DIGITS)
            digits = tag[len(letters) :]
            if letters == stem and 0 < len(digits) < 19 and digits == str(int(digits)):
                by_number.append((int(digits), element))
            elif letters != stem and self._report_if_misplaced(element):
                node.in_sequence = False
            elif len(self.parse_errors) < MAX_ERRORS_WITH_SUGGESTIONS and find_closest_match(letters, (stem,), 0.55):
                is_certain = (
                    digits.lstrip("0") == str(expected).lstrip("0") and find_closest_match(letters, (stem,)) is not None
                )
                self.parse_errors.append(MisspeltName(Location(element), f"{stem}{expected}", is_certain))
                by_number.append((expected, element))
            else:
                self.parse_errors.append(UnknownName(Location(element), [f"{stem}{expected}"]))
                node.in_sequence = False
        mismatch_index = next((index for index, (number, _) in enumerate(by_number) if number != first + index), None)
        if mismatch_index is not None and node.in_sequence:
            number, element = by_number[mismatch_index]
            if sorted(number for number, _ in by_number) == list(range(first, first + len(by_number))):
                expected_element = next(element for number, element in by_number if number == first + mismatch_index)
                self.parse_errors.append(OutOfOrder(Location(expected_element), Location(element)))
                by_number.sort(key=lambda entry: entry[0])
            else:
                duplicate = next((Location(e) for n, e in by_number if n == number and e is not element), None)
                self.parse_errors.append(
                    Misnumbered(Location(element), stem, get_tag(element), first + mismatch_index, duplicate)
                )
                node.in_sequence = False
        return [element for _, element in by_number], [number for number, _ in by_number]

    def _find_stray_text(self, root: Node) -> None:
        if not (texts := _STRAY_TEXT(root.element)):
            return
        model = root.find_child("MachineLearningModel") or root
        custom = model.find_child("CustomAttributes")
        inside_custom = set(custom.element.iter()) if custom else set()
        for text in texts:
            anchor = text.getparent()
            parent = anchor.getparent() if text.is_tail else anchor
            while text.is_tail and len(anchor):
                anchor = anchor[-1]
            location = Location(anchor, part=LocationPart.FOLLOWING_TEXT)
            self.parse_errors.append(StrayText(location, str(text).strip(" \t\r\n"), parent in inside_custom))


@lru_cache(maxsize=256)
def _match_expected_tags(spec: ElementSpec, *tags: str) -> tuple[str, ...] | None:
    """Return `tags` if they are the children that `spec` expects, in order; otherwise None."""
    names = tuple(name for name, child in spec.children.items() if child.required or name in tags)
    return names if names == tags else None
