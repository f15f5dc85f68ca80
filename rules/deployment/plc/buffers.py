"""Rules on the input and output buffers of a prediction."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from bmllint import Location, rule
from bmllint.plugin import format_count, format_list
from bmllint.plugin.plc import DATA_TYPES, Argument, Buffer, Call, DataType, ModelCall

from ...common import ERROR, INFERRED, WARNING, Findings
from .messages import find_mismatched_segment, get_declaration_note, make_argument_finding

_HEADER = "_header_do_not_change"


class _BufferArguments(NamedTuple):
    noun: str
    pointer: Argument[Buffer]
    data_type: Argument[Any]
    element_count: int | None
    model_location: Location | None

    def get_data_types(self, buffer: Buffer) -> list[DataType]:
        """Return the data types that the call states or, if those are unknown, the types that match `buffer`."""
        if self.data_type.values:
            return [DATA_TYPES[n] for n in self.data_type.values if n in DATA_TYPES and DATA_TYPES[n].size]
        element_types = [element_type for element_type in DATA_TYPES.values() if element_type.size]
        return [
            element_type for element_type in element_types if buffer.segments[0].type in element_type.plc_types
        ] or element_types

    def list_typed_buffers(self) -> list[tuple[Buffer, DataType]]:
        return [
            (buffer, element_type) for buffer in self.pointer.values for element_type in self.get_data_types(buffer)
        ]

    def find_short_buffer(self, buffers: Sequence[Buffer]) -> tuple[Buffer, DataType] | None:
        """Return the first of the `buffers` with the stated type, if none of those has room for the elements."""
        pairs = [
            (buffer, kind)
            for buffer in buffers
            for kind in self.get_data_types(buffer)
            if self.has_right_type(buffer, kind)
        ]
        has_room = any(buffer.can_hold((self.element_count or 0) * kind.size) for buffer, kind in pairs)
        return pairs[0] if pairs and not has_room else None

    def has_right_type(self, buffer: Buffer, element_type: DataType) -> bool:
        return not find_mismatched_segment(buffer, element_type, self.element_count or 1)


def _iter_buffer_arguments(call: Call) -> Iterator[_BufferArguments]:
    """Yield the input and output arguments. If the call's count differs from the model's, use the smaller."""
    model = call.model if isinstance(call, ModelCall) else None
    for noun, infix, dimension in (
        ("input", "Inp", model and model.inputs),
        ("output", "Out", model and model.outputs),
    ):
        counts = call.argument(f"nData{infix}Dim").values
        if dimension:
            counts = (dimension.size, *(() if dimension.size in counts else counts))
        pointer, data_type = call.argument(f"pData{infix}"), call.argument(f"fmtData{infix}Type")
        yield _BufferArguments(
            noun, pointer, data_type, min(counts, default=None), dimension.place if dimension else None
        )


@rule("PLC011", "buffer-too-short", ERROR, evidence=INFERRED)
def check_buffer_too_short(call: Call) -> Findings:
    """Each buffer of a prediction must have room for all its values, from the address that is passed.

    Why: The buffers are untyped pointers. The PLC reads or overwrites the memory after a short one, without any error.
    In a FOR loop this holds for every iteration.
    Example: pDataInp := ADR(aIn) with aIn : ARRAY[1..3] OF REAL, for 4 inputs
    Cure: Make the array longer, or pass the address of its start.
    """
    for arguments in _iter_buffer_arguments(call):
        short = arguments.find_short_buffer(arguments.pointer.values)
        in_loop = (arguments.find_short_buffer([buffer]) for buffer in arguments.pointer.loop_values)
        if arguments.element_count and (pair := short or next(filter(None, in_loop), None)):
            buffer, element_type = pair
            verb, effect = ("reads", "read") if arguments.noun == "input" else ("writes", "overwritten")
            message = (
                f"{call.instance} {verb} {format_count(arguments.element_count, arguments.noun)} of "
                f"{element_type.plc_types[0]}, but {buffer.name} has room for {buffer.size // element_type.size:,}; "
                f"{'' if short else 'in that iteration of the loop, '}the memory behind it would be {effect}"
            )
            byte_count = arguments.element_count * element_type.size
            help_text = f"make room for {arguments.element_count:,} values ({byte_count:,} bytes) from this address"
            yield make_argument_finding(
                arguments.pointer,
                message,
                help_text,
                get_declaration_note(buffer),
                (arguments.model_location, "declared here"),
            )


@rule("PLC012", "buffer-type", ERROR, evidence=INFERRED)
def check_buffer_type(call: Call) -> Findings:
    """Each buffer of a prediction must hold the data type that the call states.

    Why: The buffers are untyped pointers. Values of another type give wrong numbers, without any error. A generated
    struct starts with a header, so the call needs the address of its member.
    Example: ADR(aIn) with aIn : ARRAY[1..4] OF LREAL, and fmtDataInpType := ETcMllDataType.E_MLLDT_FP32_REAL
    Cure: Declare the buffer with the stated type, or state the buffer's type.
    """
    for arguments in _iter_buffer_arguments(call):
        headers = [candidate for candidate in arguments.pointer.values if candidate.segments[0].name.lower() == _HEADER]
        pairs = arguments.list_typed_buffers() if arguments.data_type.values else []
        if headers and len(headers) == len(arguments.pointer.values):
            buffer = headers[0]
            member = next((f"the member {candidate.name}" for candidate in buffer.segments[1:]), "the member after it")
            message = f"{call.instance} gets the header of the generated struct {buffer.name} as its {arguments.noun}s"
            yield make_argument_finding(
                arguments.pointer, message, f"pass the address of {member}", get_declaration_note(buffer)
            )
        elif pairs and not any(arguments.has_right_type(*pair) for pair in pairs):
            buffer, element_type = pairs[0]
            if segment := find_mismatched_segment(buffer, element_type, arguments.element_count or 1):
                expected = element_type.plc_types[0]
                part = "" if segment.name == buffer.name.partition("[")[0] else f" in {buffer.name}"
                fault = "has padding before it" if segment.type == "padding" else f"is {segment.type}"
                message = (
                    f"{call.instance} takes its {arguments.noun}s to be {expected}, but {segment.name}{part} {fault}"
                )
                actual_type = next((k.name for k in DATA_TYPES.values() if k.plc_types[:1] == (segment.type,)), None)
                help_text = f"declare {segment.name} as {expected}"
                help_text += f", or state {actual_type}" if actual_type and segment is buffer.segments[0] else ""
                others = (
                    (segment.place, f"{segment.name} is declared here"),
                    (arguments.data_type.place, f"states {expected}"),
                )
                yield make_argument_finding(
                    arguments.pointer, message, help_text, *others, (arguments.model_location, "the model")
                )


@rule("PLC033", "buffer-crosses-member", WARNING, evidence=INFERRED, gives_way_to=["PLC011", "PLC012"])
def check_buffer_crosses_member(call: Call) -> Findings:
    """A buffer that starts in an array member of a struct should end in that array.

    Why: The PLC reads or overwrites the next member without any error. If that is intended, pass the address of the
    whole struct.
    Example: pDataOut := ADR(stSample.aResults) with aResults : ARRAY[1..2] OF REAL, for 3 outputs
    Cure: Make the array longer.
    """
    for arguments in _iter_buffer_arguments(call):
        count = arguments.element_count or 0
        for buffers in (arguments.pointer.values, *([buffer] for buffer in arguments.pointer.loop_values)):
            pairs = [(buffer.array_member, kind) for buffer in buffers for kind in arguments.get_data_types(buffer)]
            overruns = [(array, kind) for array, kind in pairs if array and array.size < count * kind.size]
            if overruns and len(overruns) == len(pairs):
                array, kind = overruns[0]
                verb, effect = ("reads", "read") if arguments.noun == "input" else ("writes", "overwritten")
                message = (
                    f"{call.instance} {verb} {format_count(count, arguments.noun)}, but {array.name} has room for "
                    f"{array.size // kind.size:,}; the member {array.next_member} behind it would be {effect}"
                )
                help_text = f"make room for {count:,} values in {array.name}, or pass the address of the whole struct"
                yield make_argument_finding(
                    arguments.pointer, message, help_text, (array.place, f"{array.name} is declared here")
                )
                break


@rule("PLC034", "address-of-pointer", ERROR, evidence=INFERRED)
def check_address_of_pointer(call: Call) -> Findings:
    """A buffer argument must not be the address of a pointer.

    Why: The prediction reads or overwrites the pointer itself and the memory behind it, not its target.
    Example: pDataInp := ADR(pSignals) with pSignals : POINTER TO REAL
    Cure: Pass the pointer without ADR.
    """
    for arguments in _iter_buffer_arguments(call):
        if (fault := arguments.pointer.pointer_fault) and (name := fault.pointer_name):
            message = f"{call.instance} gets the address of the pointer {name} as its {arguments.noun}s"
            yield make_argument_finding(
                arguments.pointer, message, f"pass {name} without ADR", (fault.declaration, f"{name} is declared here")
            )


@rule("PLC035", "null-buffer", ERROR, evidence=INFERRED)
def check_null_buffer(call: Call) -> Findings:
    """A buffer argument must not be a null pointer.

    Why: The prediction has no memory to read or write. It fails, or stops the PLC with an access violation.
    Example: pDataInp := pSignals, while nothing assigns pSignals
    Cure: Assign the address of the buffer to the pointer before the call.
    """
    for arguments in _iter_buffer_arguments(call):
        if (fault := arguments.pointer.pointer_fault) and not fault.pointer_name:
            message = f"{call.instance} gets a null pointer as its {arguments.noun}s"
            yield make_argument_finding(
                arguments.pointer, message, f"pass ADR of the {arguments.noun} buffer, or assign it to the pointer"
            )


@rule(
    "PLC036", "input-never-assigned", WARNING, evidence=INFERRED, gives_way_to=["PLC010", "PLC011", "PLC012", "PLC033"]
)
def check_input_never_assigned(call: Call) -> Findings:
    """If the program assigns some elements of an input buffer, it should assign all that it passes.

    Why: The model gets 0 for the element, and often every other signal is shifted by one. An ADS client may write the
    element, so this is a warning.
    Example: aIn : ARRAY[0..4] OF REAL is filled from aIn[1] to aIn[4], and ADR(aIn) is passed with 4 inputs
    Cure: Correct the indices or the array's bounds. If 0 is intended, give the element an initial value.
    """
    pointer = call.argument("pDataInp")
    if unassigned := pointer.unassigned:
        message = f"{call.instance} reads {format_list(unassigned.names, 4)}, which the program never assigns"
        help_text = "check the indices against the buffer's bounds; if 0 is intended, give the element an initial value"
        yield make_argument_finding(
            pointer, message, help_text, (unassigned.assignment, "another element is assigned here")
        )
