"""Converts abstract values to the arguments that rules receive."""

from collections.abc import Iterator, Sequence
from typing import Any

from bmllint.core.formatting import truncate_text
from bmllint.diagnostics.finding import TextLocation
from bmllint.plc.analysis.abstract_values import (
    AbstractValue,
    Address,
    CallFrame,
    StringValue,
    TraceStep,
    Unknown,
    ValueSet,
    format_selectors,
    join_values,
)
from bmllint.plc.analysis.analyzer import Analyzer
from bmllint.plc.analysis.constant_folding import make_string_value
from bmllint.plc.analysis.element_assignments import find_unassigned_elements
from bmllint.plc.analysis.execution import ExecutionAnalysis
from bmllint.plc.analysis.loop_iterations import iter_extreme_values
from bmllint.plc.analysis.pointer_faults import find_pointer_fault
from bmllint.plc.analysis.types import PlcPointer, PlcString
from bmllint.plc.call_sites import Argument, Buffer, MemorySegment, Origin
from bmllint.plc.syntax.ast import CallExpression, Expression
from bmllint.plc.syntax.symbols import Variable

_MAX_ORIGINS = 3


def evaluate_arguments(
    analyzer: Analyzer, execution: ExecutionAnalysis, frames: Sequence[CallFrame], anchor: str
) -> dict[str, Argument[Any]]:
    """Return the arguments by parameter name. `frames` are one call with different index values."""
    first = frames[0]
    arguments: dict[str, Argument[Any]] = {}
    inputs: ValueSet = ()
    callers = [frame.caller for frame in frames if frame.caller]
    for parameter in first.scope.inputs:
        if parameter.name != "fmtAttributeDataType" and (actual := analyzer.symbols.find_argument(first, parameter)):
            values = join_values(value for caller in callers for value in analyzer.evaluate_expression(actual, caller))
            text_location = callers[0].site.get_location(actual, f"{anchor}@{parameter.name}")
            argument = make_argument(analyzer, parameter, values, text_location)
            if parameter.name in ("pDataInp", "pDataOut"):
                if fault := find_pointer_fault(analyzer, execution, values, callers):
                    argument = Argument(text_location, (), collect_origins(values), pointer_fault=fault)
                if _may_vary_in_loop(values):
                    argument = argument._replace(loop_values=_evaluate_loop_buffers(analyzer, first, actual))
                inputs = values if parameter.name == "pDataInp" else inputs
            arguments[parameter.name] = argument
    assigned_inputs = [value for value in inputs if not value.is_default]
    if len(assigned_inputs) == 1 and (count := arguments.get("nDataInpDim")) and count.values:
        unassigned = find_unassigned_elements(analyzer, assigned_inputs[0], max(min(count.values), 0))
        arguments["pDataInp"] = arguments["pDataInp"]._replace(unassigned=unassigned)
    if first.scope.name == "GetCustomAttribute_str":
        arguments |= dict(_find_string_result(analyzer, first, anchor))
    return arguments


def make_argument(
    analyzer: Analyzer, parameter: Variable, values: ValueSet, text_location: TextLocation
) -> Argument[Any]:
    is_pointer = isinstance(analyzer.types.get_variable_type(parameter), PlcPointer)
    # A pointer is null, and a variable for a name is empty, only until it is set.
    unset = 0 if is_pointer else make_string_value("")
    assigned = [value for value in values if value.content != unset or not (is_pointer or value.trace)]
    converted_values = [(_convert_value(analyzer, parameter, value), value) for value in assigned]
    known = [
        (content, value)
        for content, value in converted_values
        if not (isinstance(content, Unknown) or value.is_default)
    ]
    reason = next(
        (
            content.reason
            for content, value in converted_values
            if isinstance(content, Unknown) and not value.is_default
        ),
        None,
    )
    if reason or not known:
        return Argument(
            text_location, (), unknown_because=reason or ("it is a null pointer" if is_pointer else "it is empty")
        )
    defaults = tuple(
        content for content, value in converted_values if value.is_default and not isinstance(content, Unknown)
    )
    origins = collect_origins([value for _, value in known])
    return Argument(text_location, tuple(dict.fromkeys(content for content, _ in known)), origins, None, defaults)


def collect_origins(values: Sequence[AbstractValue]) -> tuple[Origin, ...]:
    """Return the first definition of each value; for a single value, also the rest of its trace."""
    trace = [value.trace[0] for value in values if value.trace]
    if len(values) == 1:
        trace += reversed(values[0].trace[1:])
    shown = [source for source in dict.fromkeys(trace) if source.site.scope.path and source.expression.end]
    return tuple(dict(map(make_origin, shown[:_MAX_ORIGINS])).items())


def make_origin(source: TraceStep) -> Origin:
    access_path, how, site, expression = source
    name = format_selectors(access_path.steps[access_path.steps.index(access_path.variables[-1]) :])[1:]
    return site.get_location(expression), f"{name} {how} {truncate_text(site.get_source_text(expression), 40)}"


def _may_vary_in_loop(pointers: ValueSet) -> bool:
    match [value.content for value in pointers if not value.is_default]:
        case [Address(access_path)]:
            return () in access_path.steps or access_path != access_path.strip_subscripts()
    return True


def _evaluate_loop_buffers(analyzer: Analyzer, call: CallFrame, pointer: Expression) -> tuple[Buffer, ...]:
    """Return the buffers that `pointer` certainly denotes in the first and last iteration of the enclosing loops."""
    buffers = []
    for values in iter_extreme_values(analyzer, call, pointer):
        match [value.content for value in values if not value.is_default]:
            case [Address() as address] if isinstance(buffer := analyzer.layout.describe_buffer(address), Buffer):
                buffers.append(buffer)
    return tuple(dict.fromkeys(buffers))


def _convert_value(analyzer: Analyzer, parameter: Variable, value: AbstractValue) -> int | str | Buffer | Unknown:
    match analyzer.types.get_variable_type(parameter), value.content:
        case _, Unknown() as content:
            return content
        case PlcPointer(), Address() as address:
            buffer = analyzer.layout.describe_buffer(address)
            return Unknown(buffer) if isinstance(buffer, str) else buffer
        case PlcString(), StringValue(tail, True, _, cut):
            return tail[: cut.capacity] if cut else tail
        case PlcString(), StringValue():
            return Unknown("its start is put together at run time")
        case PlcString() | PlcPointer(), _:
            pass
        case _, int(number):
            return number
    return Unknown("its value has another type")


def _find_string_result(analyzer: Analyzer, frame: CallFrame, anchor: str) -> Iterator[tuple[str, Argument[Buffer]]]:
    """Yield the first string argument after the attribute name, regardless of its parameter name."""
    name = analyzer.symbols.find_argument(frame, frame.scope.inputs[0])
    for actual in (argument.value for argument in frame.arguments if argument.value is not name):
        if frame.caller is None:
            return
        is_address = isinstance(actual, CallExpression) and getattr(actual.callee, "key", "") == "adr"
        buffers = []
        for access_path in analyzer.names.resolve_paths(
            actual.get_children()[-1] if is_address else actual, frame.caller
        ):
            if (
                isinstance(declared := analyzer.types.get_path_type(access_path), PlcString)
                and declared.capacity
                and access_path.variables
            ):
                variable = access_path.variables[-1]
                segment = MemorySegment("STRING", declared.capacity + 1, variable.name, variable.location)
                buffers.append(Buffer(variable.name, (segment,)))
        if buffers:
            yield "result", Argument(frame.caller.site.get_location(actual, f"{anchor}@result"), tuple(buffers))
            return
