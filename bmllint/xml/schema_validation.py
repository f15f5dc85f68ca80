"""Validates against the XSD, and reports the violations that the reader has not detected."""

import copy
from functools import cache
from typing import Any

from lxml import etree

from bmllint.core.formatting import quote_text, truncate_text
from bmllint.diagnostics.finding import Location
from bmllint.xml.custom_attributes import XSI_NAMESPACE
from bmllint.xml.node import Node
from bmllint.xml.parse_errors import SchemaViolation
from bmllint.xml.schema_model import NOTE, XS, load_schema
from bmllint.xml.tree import Element

_MAX_ERRORS = 1000
_CONTENT_ERROR_TYPES = ("SCHEMAV_CVC_COMPLEX_TYPE_3_2_1", "SCHEMAV_CVC_COMPLEX_TYPE_4", "SCHEMAV_ELEMENT_CONTENT")


@cache
def _build_reduced_schema() -> Element:
    """Return the XSD without the constraints that the reader and the rules enforce more cheaply."""
    schema = copy.deepcopy(load_schema())
    for pattern in list(schema.iter(XS + "pattern")):
        if pattern.get(NOTE + "decoded"):
            pattern.tag = "decoded"
    etree.strip_elements(schema, "decoded", XS + "annotation", XS + "key", XS + "unique")
    # Validating a row's text, even as a mere string, copies it.
    for attribute in schema.iter(XS + "any"):
        if attribute.get(NOTE + "numbered") == "Row":
            attribute.set("processContents", "skip")
    return schema


@cache
def _build_lxml_validator() -> etree.XMLSchema:
    return etree.XMLSchema(_build_reduced_schema())


@cache
def _build_xmlschema_validator() -> Any:
    import xmlschema

    return xmlschema.XMLSchema(etree.tostring(_build_reduced_schema(), encoding="unicode"))


def validate_schema(root: Node, parse_errors: list[object], is_large: bool) -> None:
    """Append each violation that the reader has not reported to `parse_errors`, and set its value to None.

    libxml2 copies every value that it validates, so with `is_large` only the outline of the tree is validated.
    """
    if not (parse_errors or is_large) and _build_lxml_validator()(root.element):
        return
    originals: dict[Element, Node] = {}
    outline = _build_outline(root, originals)
    if _build_lxml_validator()(outline):
        return
    has_reader_errors = bool(parse_errors)
    # The outline omits what the reader rejected. Errors caused by those omissions do not justify loading xmlschema.
    if has_reader_errors and all(
        error.type_name in _CONTENT_ERROR_TYPES for error in _build_lxml_validator().error_log
    ):
        return
    for count, error in enumerate(_build_xmlschema_validator().iter_errors(outline, use_location_hints=False)):
        node = originals.get(error.elem)
        if count == _MAX_ERRORS:
            break
        if node and (violation := _convert_error(error, node, has_reader_errors)):
            parse_errors.append(violation)


def _build_outline(node: Node, originals: dict[Element, Node]) -> Element:
    """Copy the valid parts of `node` without the number lists, which xmlschema validates slowly."""
    copied = etree.Element(node.name)
    originals[copied] = node
    for name, value in node.values.items():
        raw_name = node.raw_names[name]
        if isinstance(value, int | float | str) and raw_name.endswith(name) and not raw_name.startswith("{"):
            copied.set(raw_name, node.element.get(raw_name, ""))
    for raw_name in node.element.keys():  # noqa: SIM118 - iterating an element yields its children
        if raw_name.startswith(XSI_NAMESPACE):
            copied.set(raw_name, node.element.get(raw_name, ""))
    copied.extend([_build_outline(child, originals) for child in (*node.children, *node.numbered)])
    if "vals" in node.series:
        etree.SubElement(copied, "Row1")
    return copied


def _convert_error(error: Any, node: Node, has_reader_errors: bool) -> SchemaViolation | None:
    from xmlschema.validators import XsdMinInclusiveFacet

    reason = str(error.reason or error.message)
    tag = truncate_text(str(node.element.tag))
    if isinstance(error.validator, XsdMinInclusiveFacet):
        for name, raw_name in node.raw_names.items():
            if reason.startswith(f"attribute {raw_name}="):
                value, node.values = node.values[name], node.values | {name: None}
                message = f"{name} of <{tag}> is {value}, but must be at least {error.validator.value!s}"
                return SchemaViolation(node.at(name), message)
    for hint in ("type", "nil"):
        if node.element.get(XSI_NAMESPACE + hint) is not None:
            return SchemaViolation(node.at(), f"<{tag}> has the attribute xsi:{hint}, which the format does not allow")
    if has_reader_errors:
        return None
    return SchemaViolation(Location(node.element), f"<{tag}> does not match the schema: {quote_text(reason, 160)}")
