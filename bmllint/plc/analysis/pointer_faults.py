"""Finds buffer arguments that are no buffer: a null pointer, or the address of a pointer."""

from collections.abc import Sequence

from bmllint.plc.analysis.abstract_values import AbstractValue, Address, CallContext, Unknown, ValueSet
from bmllint.plc.analysis.analyzer import Analyzer
from bmllint.plc.analysis.execution import ExecutionAnalysis
from bmllint.plc.analysis.loop_iterations import collect_tested_names
from bmllint.plc.analysis.types import PlcPointer, get_element_type
from bmllint.plc.analysis.unread_code import is_owner_exposed
from bmllint.plc.call_sites import PointerFault


def find_pointer_fault(
    analyzer: Analyzer, execution: ExecutionAnalysis, values: ValueSet, callers: Sequence[CallContext]
) -> PointerFault | None:
    addresses = [value.content for value in values if not _is_null(value)]
    if not addresses:
        is_proved = all(_is_proved_null(analyzer, value, callers[0]) for value in values)
        return (
            PointerFault(None)
            if is_proved and any(execution.find_calling_programs(call.frame) for call in callers)
            else None
        )
    pointers = [
        address.access_path.variables[-1]
        for address in addresses
        if isinstance(address, Address) and address.access_path.variables and _points_to_pointer(analyzer, address)
    ]
    return PointerFault(pointers[0].name, pointers[0].location) if len(pointers) == len(addresses) else None


def _is_null(value: AbstractValue) -> bool:
    return value.content == 0 or (isinstance(value.content, Unknown) and value.content.unset_pointer is not None)


def _points_to_pointer(analyzer: Analyzer, address: Address) -> bool:
    declared = get_element_type(analyzer.types.get_path_type(address.access_path))
    return isinstance(declared, PlcPointer) and not declared.is_reference and not address.offset


def _is_proved_null(analyzer: Analyzer, value: AbstractValue, call: CallContext) -> bool:
    """Return False if unread code may set a pointer that carries `value`, or if a condition may guard the call."""
    pointers = [step.access_path for step in value.trace]
    if isinstance(value.content, Unknown) and value.content.unset_pointer:
        pointers.append(value.content.unset_pointer)
    elif value.is_default:
        return not value.trace  # alone, it implies an assignment, which is another of the values
    scopes = {frame.scope for frame in call.frame.get_call_stack()} | {step.site.scope for step in value.trace}
    tested = set[str]().union(*(collect_tested_names(analyzer, scope) for scope in scopes))
    return not any(pointer.variables[-1].key in tested or is_owner_exposed(analyzer, pointer) for pointer in pointers)
