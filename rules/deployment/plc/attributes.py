"""Rules on the custom attributes that a program reads."""

from bmllint import CustomAttribute, rule
from bmllint.plugin import format_count, format_suggestion, quote_text
from bmllint.plugin.plc import DATA_TYPES, DataType, ModelCall

from ...common import ERROR, INFERRED, MANUAL, Findings
from .messages import find_mismatched_segment, format_alternatives, get_declaration_note, make_argument_finding

_NAME = "sCustomAttributeName"
_ARRAY_GETTER = "GetCustomAttribute_array"
_ELEMENT_TYPES = {"int8": 10, "int16": 20, "int32": 30, "int64": 40, "fp32": 60, "fp64": 70}


def _find_attributes(call: ModelCall) -> list[CustomAttribute]:
    return [attribute for path in call.argument(_NAME).values if (attribute := call.model.attribute(path))]


def _get_element_type(attribute: CustomAttribute) -> DataType | None:
    return DATA_TYPES.get(_ELEMENT_TYPES.get(attribute.type.removeprefix("arr"), -1))


def _get_element_count(attribute: CustomAttribute) -> int:
    return len(attribute.value) if attribute.type.startswith("arr") and attribute.value is not None else 1


def _is_compatible_getter(call: ModelCall, attribute: CustomAttribute) -> bool:
    """Return True if the getter can read `attribute`. A one-element array and a scalar are interchangeable."""
    if call.method == attribute.getter:
        return True
    single = "GetCustomAttribute_fp64" if "fp" in attribute.type else "GetCustomAttribute_int64"
    return (
        bool(_get_element_type(attribute))
        and _get_element_count(attribute) == 1
        and call.method in (single, _ARRAY_GETTER)
    )


@rule("PLC016", "call-attribute", ERROR, evidence=MANUAL)
def check_call_attribute(call: ModelCall) -> Findings:
    """A custom attribute that the program reads must exist.

    Why: The getter fails, and the program continues with the old value of its variable.
    Example: GetCustomAttribute_fp64('Line/Gian', fGain) for a model with <Line fp64_Gain="2"/>
    Cure: Correct the path, or add the attribute when exporting. A path has no type prefix.
    """
    argument, model = call.argument(_NAME), call.model
    if argument.values and not _find_attributes(call):
        paths = [attribute.path for attribute in model.custom_attributes[:1000]]
        message = (
            f"{call.instance} reads the custom attribute "
            f"{format_alternatives(tuple(map(quote_text, argument.values)))}, "
            f"which {call.model_path} does not have{format_suggestion(argument.values[0], paths)}"
        )
        related = (
            (model.custom or model.node).at(),
            f"has {format_count(len(model.custom_attributes), 'custom attribute')}",
        )
        yield make_argument_finding(argument, message, "correct the path, or add the attribute when exporting", related)


@rule("PLC017", "call-attribute-type", ERROR, evidence=MANUAL)
def check_call_attribute_type(call: ModelCall) -> Findings:
    """A custom attribute must be read with the getter for its type, and an array into elements of its type.

    Why: Each getter reads one type. The array getter copies the elements as they are.
    Example: GetCustomAttribute_fp64('Line/Plant', fPlant) for <Line str_Plant="Verl"/>
    Cure: Use the getter and the element type that match the attribute's prefix.
    """
    attributes, pointer = _find_attributes(call), call.argument("pDataBuffer")
    compatible = [attribute for attribute in attributes if _is_compatible_getter(call, attribute)]
    if attributes and not compatible:
        attribute = attributes[0]
        message = (
            f"{call.instance} reads {quote_text(attribute.path)} with {call.method}, "
            f"but in {call.model_path} it is {attribute.type}"
        )
        help_text = (
            f"use {attribute.getter}" if attribute.getter else "no getter reads this type; store the value as int64"
        )
        yield make_argument_finding(call.argument(_NAME), message, help_text, (attribute.place, "declared here"))
    faults = [
        (attribute, element_type, find_mismatched_segment(buffer, element_type, _get_element_count(attribute)))
        for attribute in compatible
        for buffer in pointer.values
        if (element_type := _get_element_type(attribute))
    ]
    if faults and all(segment for _, _, segment in faults) and (segment := faults[0][2]):
        attribute, element_type, _ = faults[0]
        message = (
            f"{call.instance} reads {quote_text(attribute.path)} into {segment.name}, which is {segment.type}, "
            f"but in {call.model_path} it is {attribute.type}"
        )
        others = (segment.place, f"{segment.name} is declared here"), (attribute.place, "declared here")
        yield make_argument_finding(pointer, message, f"declare {segment.name} as {element_type.plc_types[0]}", *others)


@rule("PLC018", "call-attribute-size", ERROR, evidence=INFERRED, gives_way_to=("PLC017",))
def check_call_attribute_size(call: ModelCall) -> Findings:
    """A custom array or string must fit the variable that the program reads it into.

    Why: Otherwise the program gets only a part of it, or the getter overwrites the memory after the variable.
    Example: an attribute of 8 values, read into an ARRAY[1..6] OF LREAL
    Cure: Make the variable larger. nDataBufferLen counts bytes, so pass SIZEOF of the array.
    """
    sizes = [
        (_get_byte_size(attribute), attribute)
        for attribute in _find_attributes(call)
        if _is_compatible_getter(call, attribute) and attribute.value is not None
    ]
    if not sizes:
        return
    size, attribute = min(sizes, key=lambda pair: pair[0])
    element_type = _get_element_type(attribute)
    element_size = element_type.size if element_type else 1
    size_text = format_count(size // element_size, "value") if element_type else format_count(size - 1, "character")
    start = f"{call.instance} reads {quote_text(attribute.path)}, which has {size_text} in {call.model_path}"
    pointer, length = call.argument("pDataBuffer" if element_type else "result"), call.argument("nDataBufferLen")
    if pointer.values and not any(buffer.can_hold(size) for buffer in pointer.values):
        buffer = pointer.values[0]
        message = f"{start}, but {buffer.name} has room for {buffer.size // element_size - (element_type is None):,}"
        help_text = f"make room for {size_text}"
        yield make_argument_finding(
            pointer, message, help_text, get_declaration_note(buffer), (attribute.place, "declared here")
        )
    elif length.values and max(length.values) < size:
        message = f"{start}; that is {size:,} bytes, but nDataBufferLen is {format_alternatives(length.values)}"
        yield make_argument_finding(
            length, message, "it counts bytes; pass SIZEOF of the array", (attribute.place, "declared here")
        )


def _get_byte_size(attribute: CustomAttribute) -> int:
    """Return the size of `attribute` in bytes, including a string's terminating zero."""
    element_type = _get_element_type(attribute)
    return element_type.size * _get_element_count(attribute) if element_type else len(attribute.value) + 1
