"""Finds the component of a structured initializer that belongs to an access path."""

from collections.abc import Iterator
from typing import NamedTuple

from bmllint.plc.analysis.abstract_values import (
    AccessPath,
    CallContext,
    CallFrame,
    Evaluator,
    Selector,
    make_static_context,
)
from bmllint.plc.analysis.name_resolution import NameResolver
from bmllint.plc.analysis.queries import QueryCache
from bmllint.plc.analysis.symbol_resolution import SymbolResolver
from bmllint.plc.analysis.type_resolution import TypeResolver
from bmllint.plc.analysis.types import PlcArray, is_registry
from bmllint.plc.syntax.ast import (
    UNKNOWN_VALUE,
    ArrayInitializer,
    CallExpression,
    Expression,
    Operation,
    Reference,
    StructInitializer,
)
from bmllint.plc.syntax.def_use import StatementSite
from bmllint.plc.syntax.symbols import Variable

ANY_OPERAND = "any"  # the operator of an expression that has the value of any of its operands


class Initializer(NamedTuple):
    """The component `rest` of `expression`. `is_own_declaration` is False if an enclosing declaration gives it."""

    expression: Expression
    context: CallContext
    rest: tuple[Selector, ...]
    is_own_declaration: bool


class InitializerResolver:
    def __init__(
        self,
        queries: QueryCache,
        symbols: SymbolResolver,
        types: TypeResolver,
        names: NameResolver,
        evaluator: Evaluator,
    ) -> None:
        self._queries = queries
        self._symbols = symbols
        self._types = types
        self._names = names
        self._evaluator = evaluator

    def get_declaration_context(self, access_path: AccessPath) -> CallContext:
        """Return the context in which the declaration of the last variable is evaluated."""
        scope = access_path.variables[-1].scope
        owner = access_path.get_prefix(
            max(index for index, step in enumerate(access_path.steps) if isinstance(step, Variable))
        )
        is_local = isinstance(owner.root, CallFrame) and not owner.steps
        return CallContext(owner.root if is_local else CallFrame(scope, owner), StatementSite(scope))  # type: ignore[arg-type]

    def find_initializer(self, access_path: AccessPath) -> Initializer | None:
        """Return the initializer from the outermost declaration that gives `access_path` a value."""
        for expression, context, length in self._iter_initializers(access_path):
            if component := self._select_component(expression, context, access_path, length):
                return Initializer(
                    component[0],
                    context,
                    access_path.steps[component[1] :],
                    len(access_path.get_prefix(length).variables) == len(access_path.variables),
                )
        return None

    def find_array_item(self, items: ArrayInitializer, element: AccessPath, context: CallContext) -> Expression | None:
        array, subscript = self._types.get_path_type(element.get_prefix(-1)), element.steps[-1]
        if is_registry(array) and not subscript:
            return Operation(ANY_OPERAND, *items.items)
        if not (isinstance(array, PlcArray) and array.bounds and isinstance(subscript, tuple) and subscript):
            return UNKNOWN_VALUE
        position = array.get_flat_index(subscript)
        self._queries.count_steps(min(position, len(items.items)) // 16)
        for item in items.items:
            count, value = self._split_repetition(item, context)
            if count is None:
                return UNKNOWN_VALUE
            if (position := position - count) < 0:
                return value
        return None

    def _split_repetition(self, item: Expression, context: CallContext) -> tuple[int | None, Expression | None]:
        """Return (count, value), distinguishing the repetitions 3(0) and cCount(0) from a function call."""
        if not isinstance(item, CallExpression):
            return 1, item
        if isinstance(item.callee, Reference):
            meanings = self._names.resolve_symbols(item.callee, make_static_context(context.site))
            if not any(isinstance(symbol, AccessPath) and symbol.steps for symbol in meanings):
                return 1, item
        arguments = item.arguments
        value = (
            StructInitializer(arguments) if arguments and arguments[0].key else next((a.value for a in arguments), None)
        )
        return self._evaluator.evaluate_constant(item.callee, context.site.scope), value

    def _iter_initializers(self, access_path: AccessPath) -> Iterator[tuple[Expression, CallContext, int]]:
        for length, step in enumerate(access_path.steps, 1):
            if isinstance(step, Variable):
                if step.initial:
                    yield step.initial, self.get_declaration_context(access_path.get_prefix(length)), length
                for alias in self._symbols.iter_aliases(step):
                    if alias.initial:
                        yield alias.initial, CallContext(CallFrame(alias.scope), StatementSite(alias.scope)), length

    def _select_component(
        self, expression: Expression, context: CallContext, access_path: AccessPath, length: int
    ) -> tuple[Expression, int] | None:
        component: Expression | None = expression
        while (
            component
            and length < len(access_path.steps)
            and isinstance(component, StructInitializer | ArrayInitializer)
        ):
            step, length = access_path.steps[length], length + 1
            if isinstance(component, ArrayInitializer):
                component = self.find_array_item(component, access_path.get_prefix(length), context)
            else:
                key = step.key if isinstance(step, Variable) else ""
                component = next((field.value for field in component.arguments if field.key == key), None)
        return (component, length) if component else None
