"""Finds the elements of an input buffer that the source never assigns, although it assigns others."""

from collections.abc import Iterator, Sequence
from itertools import islice

from bmllint.plc.analysis.abstract_values import AbstractValue, AccessPath, Address, format_selectors, may_overlap
from bmllint.plc.analysis.analyzer import Analyzer
from bmllint.plc.analysis.unread_code import is_owner_exposed
from bmllint.plc.call_sites import PREDICTIONS, UnassignedElements
from bmllint.plc.syntax.ast import CallExpression, Expression, MemberAccess, Name
from bmllint.plc.syntax.def_use import NameUse, UseKind
from bmllint.plc.syntax.symbols import ScopeKind

_MAX_ELEMENTS = 4096
_WRITES = (UseKind.ASSIGNED, UseKind.INPUT, UseKind.OUTPUT)
_PREDICTION_KEYS = {name.lower() for name in PREDICTIONS}


def find_unassigned_elements(analyzer: Analyzer, pointer: AbstractValue, count: int) -> UnassignedElements | None:
    """Check the first `count` elements at `pointer`. Return None if none or all are assigned, or if that is unknown."""
    address = pointer.content
    if not (isinstance(address, Address) and address.access_path.is_known and () not in address.access_path.steps):
        return None
    elements = list(islice(analyzer.layout.iter_elements(address), min(count, _MAX_ELEMENTS)))
    holders = dict.fromkeys(holder for element in elements for holder in element.list_holders()[1:])
    variables = [holder.variables[-1] for holder in holders]
    if any(variable.unknown_because or variable.scope.kind is ScopeKind.UNION for variable in variables):
        return None
    uses = [(holder, use) for holder in holders for use in analyzer.uses.find_path_uses(holder)]
    writes = {
        path: use for holder, use in uses if use.role in _WRITES for path in _iter_written_paths(analyzer, use, holder)
    }
    if not writes or not all(path.is_known for path in writes):
        return None
    unassigned = list(_iter_unassigned(analyzer, elements, writes))
    if not unassigned or _may_be_written_indirectly(analyzer, pointer, [use for _, use in uses]):
        return None
    block = analyzer.layout.find_outermost_aggregate(address.access_path).strip_subscripts()
    if _may_be_set_by_caller(analyzer, unassigned[0]) or is_owner_exposed(analyzer, block):
        return None
    start = len(block.steps) - 1
    names = tuple(format_selectors(element.steps[start:])[1:] for element in unassigned)
    example = next(iter(writes.values()))
    return UnassignedElements(names, example.site.get_location(example.target))


def _iter_written_paths(analyzer: Analyzer, use: NameUse, holder: AccessPath) -> Iterator[AccessPath]:
    """Yield the targets of `use`. An index outside the bounds assigns no element."""
    targets = analyzer.uses.find_targets(use, holder)
    yield from (target.access_path for target in targets if target.is_unique)
    for context in dict.fromkeys(target.context for target in targets if not target.is_unique):
        yield from analyzer.names.resolve_lvalues(use.target, context._replace(keeps_invalid_index=True))


def _may_be_set_by_caller(analyzer: Analyzer, element: AccessPath) -> bool:
    """Return True if `element` is part of a parameter, or of an input that a call passes by position."""
    first = element.variables[0]
    is_parameter = first.is_input and first.scope.kind is not ScopeKind.PROGRAM
    return is_parameter or _has_positional_call(analyzer, element)


def _has_positional_call(analyzer: Analyzer, element: AccessPath) -> bool:
    uses = (use for holder in element.list_holders() for use in analyzer.uses.find_path_uses(holder))
    calls = (use.other for use in uses if use.role is UseKind.CALLED and isinstance(use.other, CallExpression))
    has_input = any(variable.is_input for variable in element.variables)
    return has_input and any(argument.key is None for call in calls for argument in call.arguments)


def _iter_unassigned(
    analyzer: Analyzer, elements: Sequence[AccessPath], writes: dict[AccessPath, NameUse]
) -> Iterator[AccessPath]:
    wildcards = [path for path in writes if () in path.steps]
    for element in elements:
        if not (
            any(element.get_prefix(length + 1) in writes for length in range(len(element.steps)))
            or any(path.root == element.root and may_overlap(path.steps, element.steps) for path in wildcards)
            or analyzer.initializers.find_initializer(element)
        ):
            yield element


def _may_be_written_indirectly(analyzer: Analyzer, pointer: AbstractValue, uses: Sequence[NameUse]) -> bool:
    """Return True unless the buffer's address flows only to the input of predictions."""
    forwarded = {step.expression for step in pointer.trace}

    def is_forwarded(expression: Expression, use: NameUse) -> bool:
        return expression in forwarded or expression in _iter_prediction_inputs(analyzer, use)

    for use in uses:
        is_address = isinstance(use.other, CallExpression) and getattr(use.other.callee, "key", "") == "adr"
        if analyzer.escapes.describe_escape(use) and not (is_address and is_forwarded(use.other, use)):
            return True
    for use in (use for step in pointer.trace for use in analyzer.uses.find_path_uses(step.access_path)):
        is_rebinding = use.role in _WRITES and isinstance(use.target, Name | MemberAccess)
        if not (is_rebinding or is_forwarded(use.target, use)):
            return True
    return False


def _iter_prediction_inputs(analyzer: Analyzer, use: NameUse) -> Iterator[Expression]:
    """Yield pDataInp of the predictions in the statement of `use`."""
    index = analyzer.project.get_def_use_index(use.site.scope)
    for call in (call for key in _PREDICTION_KEYS for call in index.uses.get(key, ())):
        if call.site == use.site and call.role is UseKind.CALLED and isinstance(call.other, CallExpression):
            for position, argument in enumerate(call.other.arguments):
                if argument.key == "pdatainp" or (argument.key is None and position == 0):
                    yield argument.value
