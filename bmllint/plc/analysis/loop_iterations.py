"""Finds the first and the last iteration of the FOR loops around a call, in which an address is extreme."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice, product

from bmllint.plc.analysis.abstract_values import AccessPath, CallContext, CallFrame, ValueSet, get_integers
from bmllint.plc.analysis.analyzer import Analyzer
from bmllint.plc.syntax.ast import Expression, IndexExpression, Reference
from bmllint.plc.syntax.def_use import ForHeader, StatementBlock, UseKind
from bmllint.plc.syntax.statements import CaseStatement, IfStatement, WhileStatement
from bmllint.plc.syntax.symbols import Scope

_MAX_ITERATIONS = 16  # both ends of four nested loops


def iter_extreme_values(analyzer: Analyzer, call: CallFrame, argument: Expression) -> Iterator[ValueSet]:
    """Yield the values of `argument` of `call` in the first and last iterations of the loops that certainly run it."""
    for context in islice(_iter_call_iterations(analyzer, call), _MAX_ITERATIONS):
        if _has_bound_counter(context):
            yield analyzer.evaluate_expression(argument, context._replace(keeps_invalid_index=True))
    if call.caller and isinstance(argument, Reference):
        yield from _iter_input_values(analyzer, call.caller, argument)


def collect_tested_names(analyzer: Analyzer, scope: Scope, loop: StatementBlock | None = None) -> set[str]:
    """Return the names that a condition in `loop`, or in all of `scope`, tests other than as a subscript."""
    return {
        key
        for statement in analyzer.project.get_body(scope).walk()
        if isinstance(statement, IfStatement | CaseStatement | WhileStatement)
        and (loop is None or loop.start <= statement.start < loop.end)
        for test in statement.get_expressions()
        for key in _iter_operand_names(test)
    }


def _has_bound_counter(context: CallContext) -> bool:
    return bool(context.bound) or bool(context.frame.caller and _has_bound_counter(context.frame.caller))


def _iter_call_iterations(analyzer: Analyzer, call: CallFrame) -> Iterator[CallContext]:
    """Yield the extreme iterations of the caller of `call` in which the callee has the same instance."""
    if not (call.caller and call.callee and call.is_sure):
        yield from [call.caller._replace(bound=())] if call.caller else []
        return
    for context in _iter_iterations(analyzer, call.caller):
        if [routine.this for routine in analyzer.names.resolve_callees(call.callee, context)] == [call.this]:
            yield context


def _iter_iterations(analyzer: Analyzer, statement: CallContext) -> Iterator[CallContext]:
    """Yield `statement` with the counters of its loops, and of its callers' loops, bound to their extreme values."""
    frame = statement.frame
    frames: Iterable[CallFrame] = [frame]
    if frame.caller and _tests_parameter(analyzer, frame.scope):  # the test may skip an iteration of the caller
        frames = [replace(frame, caller=frame.caller._replace(bound=()))]
    elif frame.caller:
        frames = (replace(frame, caller=caller) for caller in _iter_call_iterations(analyzer, frame))
    for variant in frames:
        context = statement._replace(frame=variant, bound=())
        loops = (_find_counter_limits(analyzer, loop, context) for loop in statement.site.get_enclosing_blocks())
        limits = dict(filter(None, loops))
        yield from (context._replace(bound=tuple(zip(limits, numbers))) for numbers in product(*limits.values()))


def _iter_input_values(analyzer: Analyzer, use: CallContext, argument: Reference) -> Iterator[ValueSet]:
    """Yield the extreme values of `argument` if it is a block's input, and a loop calls the block with it."""
    body = use.frame.get_call_stack()[-1]
    paths = analyzer.names.resolve_paths(argument, use)
    if body.scope.parent or len(paths) != 1 or not paths[0].is_known or paths[0].get_prefix(-1) != body.this:
        return
    writes = analyzer.definitions.find_definitions(paths[0]).known
    if not all(write.is_input and write.is_must_write and not (write.rest or write.context.bound) for write in writes):
        return
    tested = set[str]().union(*(collect_tested_names(analyzer, frame.scope) for frame in use.frame.get_call_stack()))
    for write in (write for write in writes if analyzer.reachability.is_reachable(write.context)):
        for context in islice(_iter_iterations(analyzer, write.context), _MAX_ITERATIONS):
            keys = [counter.variables[-1].key for counter, _ in context.bound]
            if keys and not any(
                tested & (_collect_dependent_names(analyzer, context.site.scope, key) - {key, argument.key})
                for key in keys
            ):
                yield analyzer.evaluate_expression(write.value, context._replace(keeps_invalid_index=True))


def _tests_parameter(analyzer: Analyzer, scope: Scope) -> bool:
    tested = collect_tested_names(analyzer, scope)
    return any(tested & _collect_dependent_names(analyzer, scope, parameter.key) for parameter in scope.inputs)


def _find_counter_limits(
    analyzer: Analyzer, loop: StatementBlock, context: CallContext
) -> tuple[AccessPath, tuple[int, int]] | None:
    """Return the counter with its first and last value, unless the loop's body may skip or change one."""
    if not ((header := loop.counter) and isinstance(header.variable, Reference)):
        return None
    scope, key, head = context.site.scope, header.variable.key, context._replace(site=header.site)
    uses = analyzer.project.get_def_use_index(scope).uses.get(key, ())
    if any(use.role is UseKind.ASSIGNED and loop in use.site.get_enclosing_blocks() for use in uses):
        return None
    if collect_tested_names(analyzer, scope, loop) & _collect_dependent_names(analyzer, scope, key):
        return None
    counters, numbers = analyzer.names.resolve_paths(header.variable, head), _evaluate_range(analyzer, header, head)
    return (counters[0], (numbers[0], numbers[-1])) if numbers and len(counters) == 1 else None


def _evaluate_range(analyzer: Analyzer, header: ForHeader, context: CallContext) -> range | None:
    limits = (analyzer.evaluate_expression(part, context) for part in (header.first, header.last, header.step))
    match [get_integers(tuple(value for value in values if not value.is_default)) for values in limits]:
        case [[int(first)], [int(last)], [int(step)]] if step:
            return range(first, last + (1 if step > 0 else -1), step)
    return None


def _collect_dependent_names(analyzer: Analyzer, scope: Scope, key: str) -> set[str]:
    """Return `key` and the names of the variables that `scope` computes from it."""
    uses = analyzer.project.get_def_use_index(scope).uses.values()
    sources = [
        (use.target.key, set(_iter_operand_names(use.other)))
        for group in uses
        for use in group
        if use.role in (UseKind.ASSIGNED, UseKind.INPUT)
    ]
    names = {key}
    while added := {target for target, operands in sources if operands & names} - names:
        names |= added
    return names


def _iter_operand_names(expression: Expression) -> Iterator[str]:
    if isinstance(expression, Reference):
        yield expression.key
    for child in () if isinstance(expression, IndexExpression) else expression.get_children():
        yield from _iter_operand_names(child)
