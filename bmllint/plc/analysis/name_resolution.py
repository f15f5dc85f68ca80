"""Resolves an expression to the access paths, methods and functions that it may denote."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

from bmllint.plc.analysis.abstract_values import (
    MAX_VALUES,
    AccessPath,
    Address,
    CallContext,
    CallFrame,
    Evaluator,
    UnknownObject,
    get_integers,
    get_unknown_reason,
    make_unknown_path,
)
from bmllint.plc.analysis.queries import QueryCache
from bmllint.plc.analysis.symbol_resolution import SymbolResolver
from bmllint.plc.analysis.type_resolution import TypeResolver
from bmllint.plc.analysis.types import (
    OpaqueType,
    PlcArray,
    PlcPointer,
    PlcType,
    get_element_type,
    is_kind,
    is_reference,
    is_registry,
)
from bmllint.plc.syntax.ast import (
    BitAccess,
    CallExpression,
    Dereference,
    Expression,
    IndexExpression,
    InputParameter,
    MemberAccess,
    Name,
    OutputParameter,
)
from bmllint.plc.syntax.symbols import Scope, ScopeKind, Variable

MAX_CALL_DEPTH = 10


class Routine(NamedTuple):
    """A function, or a method or property of the instance `this`."""

    scope: Scope
    this: AccessPath | None


type Symbol = AccessPath | Routine


class NameResolver:
    def __init__(self, queries: QueryCache, symbols: SymbolResolver, types: TypeResolver, evaluator: Evaluator) -> None:
        self._queries = queries
        self._symbols = symbols
        self._types = types
        self._evaluator = evaluator

    def resolve_paths(self, expression: Expression, context: CallContext) -> list[AccessPath]:
        """Return the access paths of `expression`. References are followed; a call or property denotes its result."""
        return [
            target
            for lvalue in self.resolve_lvalues(expression, context)
            for target in self._follow_reference(lvalue, context)
        ]

    def resolve_lvalues(self, expression: Expression, context: CallContext) -> list[AccessPath]:
        """As `resolve_paths`, but do not follow a final reference."""
        return [
            symbol if isinstance(symbol, AccessPath) else self._resolve_result(symbol, expression, context)
            for symbol in self.resolve_symbols(expression, context)
        ]

    def resolve_symbols(self, expression: Expression, context: CallContext) -> list[Symbol]:
        self._queries.count_steps(1)
        match expression:
            case Name():
                return self._resolve_name(expression, context)
            case OutputParameter(CallExpression(callee) as call):
                routines = self.resolve_callees(callee, context)
                target = [
                    candidate
                    for routine in routines
                    for candidate in self._resolve_output(routine, call, expression.key, context)
                ]
                return target or [
                    make_unknown_path(OpaqueType(""), f"{context.site.get_source_text(callee)} is not in the project")
                ]
            case InputParameter(base):
                return list(self._resolve_parameters(base, expression.key, context))
            case MemberAccess():
                return list(self._resolve_member_access(expression, context))
            case Dereference(Name("this" | "super") as base):
                return self.resolve_symbols(base, context)
            case Dereference(base):
                return [
                    target
                    for candidate in self.resolve_paths(base, context)
                    for target in self.dereference_pointer(candidate, context)
                ]
            case IndexExpression(base):
                arrays = self.resolve_paths(base, context)
                return [element for array in arrays for element in self._resolve_elements(array, expression, context)]
            case BitAccess(base):
                return list(self.resolve_paths(base, context))
            case CallExpression(callee):
                return [
                    self._resolve_result(routine, expression, context)
                    for routine in self.resolve_callees(callee, context)
                ]
        return [make_unknown_path(OpaqueType(""), "it is no variable")]

    def resolve_callees(self, callee: Expression, context: CallContext) -> list[Routine]:
        """Return the routines that `callee` may invoke: the body for a block or program, none outside the project."""
        routines = []
        for symbol in self.resolve_symbols(callee, context):
            if isinstance(symbol, Routine):
                routines.append(symbol)
                continue
            for access_path in self._follow_reference(symbol, context):
                if isinstance(scope := self._get_dispatch_type(callee, access_path, context), Scope):
                    routines += (
                        [Routine(scope, access_path)] if scope.kind in (ScopeKind.BLOCK, ScopeKind.PROGRAM) else []
                    )
        return routines

    def dereference_pointer(self, pointer: AccessPath, context: CallContext) -> list[AccessPath]:
        """Return the points-to set of a pointer, reference or interface."""
        declared = self._types.get_path_type(pointer)
        target = declared.target if isinstance(declared, PlcPointer) else declared
        if context.is_static:
            return [make_unknown_path(target, "")]
        values = tuple(value for value in self._evaluator.read_path(pointer, context) if not value.is_default)
        addresses = [value.content for value in values if isinstance(value.content, Address)]
        is_cast = isinstance(declared, PlcPointer) and not declared.is_reference
        targets = [
            access_path
            for access_path, offset in addresses
            if not offset and (not is_cast or self._is_subtype(self._types.get_path_type(access_path), target))
        ]
        if targets and len(targets) == sum(value.content != 0 for value in values):
            return targets
        reason = get_unknown_reason(values) or f"it is not known where {pointer.qualified_name} points"
        reference = pointer.variables[-1] if is_reference(declared) and pointer.variables else None
        return [*targets, AccessPath(UnknownObject(target, reason, reference))]

    def _is_subtype(self, actual: PlcType, declared: PlcType) -> bool:
        return actual == declared or (isinstance(actual, Scope) and declared in self._symbols.get_base_classes(actual))

    def _follow_reference(self, access_path: AccessPath, context: CallContext) -> list[AccessPath]:
        return (
            self.dereference_pointer(access_path, context)
            if is_reference(self._types.get_path_type(access_path))
            else [access_path]
        )

    def _resolve_name(self, name: Name, context: CallContext) -> list[Symbol]:
        frame = context.frame
        if name.key in ("this", "super") and frame.this:
            return [frame.this]
        symbol = self._symbols.lookup_symbol(name, frame.scope)
        if symbol is None:
            text = context.site.get_source_text(name) or name.key
            return [make_unknown_path(OpaqueType(text), f"{text} is not declared in the project")]
        meanings = [self._bind_symbol(symbol, context)]
        if (
            isinstance(symbol, Variable)
            and self._symbols.may_be_shadowed(name, symbol, frame.scope)
            # A member of the same name would not have the methods that the code calls on a global instance.
            and not is_kind(get_element_type(self._types.get_variable_type(symbol)), ScopeKind.BLOCK)
        ):
            meanings.append(make_unknown_path(OpaqueType(""), f"{symbol.name} may be inherited from a library's block"))
        return meanings

    def _bind_symbol(self, symbol: Variable | Scope, context: CallContext) -> Symbol:
        """Return what the declaration `symbol` denotes in the frame of `context`."""
        frame = context.frame
        if isinstance(symbol, Scope):
            if symbol.parent and frame.this:
                return next(
                    self._resolve_member(frame.this, self._types.get_path_type(frame.this), symbol.key, context)
                )
            return Routine(symbol, None) if symbol.kind is ScopeKind.FUNCTION else AccessPath(symbol)
        if symbol.scope.kind in (ScopeKind.METHOD, ScopeKind.FUNCTION) and symbol.section not in (
            "var_inst",
            "var_stat",
        ):
            return AccessPath(frame, (symbol,))
        is_member = symbol.section == "var_inst" or symbol.scope.kind in (
            ScopeKind.BLOCK,
            ScopeKind.STRUCT,
            ScopeKind.UNION,
        )
        return _make_member_path(frame.this if is_member and frame.this else AccessPath(symbol.scope), symbol)

    def _resolve_member_access(self, access: MemberAccess, context: CallContext) -> Iterator[Symbol]:
        if symbol := self._symbols.lookup_qualified_symbol(access, context.frame.scope):
            yield self._bind_symbol(symbol, context)
            return
        for owner in self.resolve_paths(access.base, context):
            yield from self._resolve_member(
                owner, self._get_dispatch_type(access.base, owner, context), access.key, context
            )

    def _resolve_parameters(self, callee: Expression, key: str, context: CallContext) -> Iterator[Symbol]:
        """Resolve the parameter `key`. An action shares its block's; a method's are local to the call."""
        for routine in self.resolve_callees(callee, context):
            if routine.this and routine.scope.source_object.tag != "Method":
                yield from self._resolve_member(
                    routine.this, self._get_dispatch_type(callee, routine.this, context), key, context
                )

    def _get_dispatch_type(self, expression: Expression, access_path: AccessPath, context: CallContext) -> PlcType:
        """Return the type in which a method call is looked up."""
        if isinstance(expression, Dereference) and expression.key == "super":
            bases = self._symbols.get_base_classes(context.frame.scope.owner)[1:]
            return bases[0] if bases else OpaqueType("a library's block")
        return self._types.get_path_type(access_path)

    def _resolve_member(self, owner: AccessPath, declared: PlcType, key: str, context: CallContext) -> Iterator[Symbol]:
        """Resolve the member `key`.

        Arrays and pointers are traversed, since unparsed code has no subscripts or carets.
        """
        if isinstance(declared, PlcArray):
            yield from self._resolve_member(owner.append_selectors(()), declared.element, key, context)
        elif isinstance(declared, PlcPointer) or (is_kind(declared, ScopeKind.INTERFACE) and owner.steps):
            for target in self.dereference_pointer(owner, context):
                yield from self._resolve_member(target, self._types.get_path_type(target), key, context)
        elif isinstance(declared, Scope) and (symbol := self._symbols.find_member(declared, key)):
            yield Routine(symbol, owner) if isinstance(symbol, Scope) else _make_member_path(owner, symbol)
        elif isinstance(owner.root, UnknownObject):
            yield make_unknown_path(OpaqueType(""), owner.root.reason)
        else:
            yield make_unknown_path(OpaqueType(""), f"{owner.qualified_name} has a library's type")

    def _resolve_elements(self, array: AccessPath, index: IndexExpression, context: CallContext) -> list[AccessPath]:
        declared = self._types.get_path_type(array)
        if not isinstance(declared, PlcArray):
            target = declared.target if isinstance(declared, PlcPointer) else OpaqueType("")
            return [make_unknown_path(target, f"{array.qualified_name} is no array of the project's")]
        if context.is_static or not declared.bounds or len(declared.bounds) != len(index.indices):
            return [array.append_selectors(())]
        choices: list[range | list[int]] = []
        count = 1
        for expression, bounds in zip(index.indices, declared.bounds):
            values = self._evaluator.evaluate_expression(expression, context)
            numbers = None if any(value.uses_initial_value for value in values) else get_integers(values)
            inside = [number for number in numbers or () if number in bounds or context.keeps_invalid_index]
            choices.append(inside or bounds)
            count *= len(inside) or bounds.stop - bounds.start
        self._queries.count_steps(min(count, MAX_VALUES))
        return (
            [array.append_selectors(subscript) for subscript in product(*choices)]
            if count <= (1 if is_registry(declared) else MAX_VALUES)
            else [array.append_selectors(())]
        )

    def _resolve_output(
        self, routine: Routine, call: CallExpression, key: str, context: CallContext
    ) -> Iterable[Symbol]:
        if routine.scope.kind is ScopeKind.FUNCTION or routine.scope.source_object.tag == "Method":
            return [self._resolve_result(routine, call, context, key)]
        return self._resolve_parameters(call.callee, key, context)

    def _resolve_result(
        self, routine: Routine, expression: Expression, context: CallContext, output: str = ""
    ) -> AccessPath:
        scope = routine.scope.children.get("get", routine.scope)
        result = scope.variables.get(output) if output else scope.result
        if result is None or scope.kind is ScopeKind.PROPERTY:
            return make_unknown_path(OpaqueType(""), f"{scope.qualified_name} has no such result")
        if context.is_static or not can_call(context, scope) or (routine.this and not routine.this.is_known):
            return make_unknown_path(
                self._types.get_variable_type(result), f"the call of {scope.qualified_name} is not followed"
            )
        arguments = tuple(expression.arguments) if isinstance(expression, CallExpression) else ()
        return AccessPath(CallFrame(scope, routine.this, context, arguments), (result,))


def can_call(context: CallContext, scope: Scope) -> bool:
    """Return False if a call of `scope` would be recursive or exceed MAX_CALL_DEPTH."""
    chain = context.frame.get_call_stack()
    return len(chain) < MAX_CALL_DEPTH and all(frame.scope is not scope for frame in chain)


def _make_member_path(owner: AccessPath, variable: Variable) -> AccessPath:
    """Return the access path of `variable` in `owner`. All instances share a VAR_STAT or a constant."""
    is_shared = variable.section == "var_stat" or (variable.is_constant and variable.scope.kind is ScopeKind.BLOCK)
    return AccessPath(variable.scope, (variable,)) if is_shared else owner.append_selectors(variable)
