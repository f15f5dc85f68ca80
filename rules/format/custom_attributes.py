"""Custom attributes and references that the PLC program cannot read."""

from bmllint import CustomAttribute, Finding, Location, Model, rule
from bmllint.plugin import PLC_STRING_LENGTH, quote_text
from bmllint.plugin.xml import StrayText

from ..common import (
    INFERRED,
    WARNING,
    Findings,
    describe_plc_string_overflow,
    format_name,
    format_remaining_count,
    format_tag,
)


@rule("TYP011", "unreadable-path", WARNING, evidence=INFERRED)
def check_unreadable_path(model: Model) -> Findings:
    """A custom attribute needs a name, and a path of at most 255 bytes.

    Why: The PLC program asks for an attribute by its path, and passes that path in a string of 255 bytes.
    Example: str_="no name", or a path through dozens of long tags
    Cure: Give it a name, shorten the tags, or nest fewer elements.
    """
    too_long = []
    for attribute in model.custom_attributes:
        if not attribute.name:
            yield Finding(f"{format_name(attribute.place)} has a prefix but no name", attribute.place)
        elif attribute.group.path_bytes + len(attribute.name.encode()) > PLC_STRING_LENGTH:
            too_long.append(attribute)
    if too_long:
        path = too_long[0].path
        message = (
            f"the path {quote_text(path)} {describe_plc_string_overflow(path)}"
            f"{format_remaining_count(len(too_long), 'path')}"
        )
        yield Finding(message, too_long[0].place)


@rule("TYP012", "long-string", WARNING, evidence=INFERRED)
def check_long_string(attribute: CustomAttribute) -> Findings:
    """A custom string should have at most 255 bytes.

    Why: The PLC receives it in a string of 255 bytes, so the rest is lost. bmllint counts UTF-8 bytes: an umlaut
    takes two.
    Example: str_Notes="..." with 300 characters
    Cure: Shorten it, or split it over several attributes.
    """
    if attribute.prefix == "str" and (excess := describe_plc_string_overflow(attribute.value)):
        yield Finding(f"{format_name(attribute.place)} {excess}", attribute.place)


@rule("TYP013", "ambiguous-path", WARNING, evidence=INFERRED)
def check_ambiguous_path(model: Model) -> Findings:
    """In CustomAttributes, elements with the same parent should have different names.

    Why: Their paths are the same, so the PLC program cannot say which one it means.
    Example: <Axis str_Name="x"/><Axis str_Name="y"/>
    Cure: Number them: Axis1, Axis2.
    """
    for parent in model.custom.element.iter() if model.custom else ():
        siblings: dict[object, Location] = {}
        for element in parent:
            location = Location(element)
            if (first := siblings.setdefault(element.tag, location)) is not location:
                message = (
                    f"{format_tag(location)} occurs twice in the same parent, so the PLC cannot tell the two apart"
                )
                yield Finding(message, location, [(first, "the other occurrence")])


@rule("TYP014", "custom-text", WARNING, evidence=INFERRED)
def check_custom_text(error: StrayText) -> Findings:
    """Custom data belongs in attributes, not between tags.

    Why: The GetCustomAttribute methods of the PLC read only attributes.
    Example: <Plant>Verl</Plant>
    Cure: Write <Line str_Plant="Verl"/>.
    """
    if error.custom:
        yield Finding(
            f"the text {quote_text(error.text)} is between tags, where the PLC cannot read it", error.location
        )
