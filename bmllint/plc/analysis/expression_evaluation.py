"""Constant propagation for expressions: the set of values that an expression can have."""

from collections.abc import Iterator, Sequence
from itertools import product

from bmllint.plc.analysis.abstract_values import (
    MAX_TRACE_LENGTH,
    MAX_VALUES,
    AbstractValue,
    AccessPath,
    Address,
    CallContext,
    CallFrame,
    ValueSet,
    get_integers,
    join_values,
    make_static_context,
    make_unknown,
)
from bmllint.plc.analysis.constant_folding import fold_operation, is_known_operation, make_string_value
from bmllint.plc.analysis.initializers import ANY_OPERAND
from bmllint.plc.analysis.memory_layout import MemoryLayout
from bmllint.plc.analysis.name_resolution import NameResolver
from bmllint.plc.analysis.queries import QueryCache
from bmllint.plc.analysis.reachability import ReachabilityAnalysis
from bmllint.plc.analysis.symbol_resolution import SymbolResolver
from bmllint.plc.analysis.type_resolution import TypeResolver
from bmllint.plc.analysis.types import OpaqueType, PlcArray
from bmllint.plc.analysis.variable_evaluation import VariableEvaluator
from bmllint.plc.syntax.ast import (
    CallExpression,
    Expression,
    LiteralExpression,
    Name,
    NamedType,
    Operation,
    Reference,
    TypeOperand,
)
from bmllint.plc.syntax.def_use import StatementSite
from bmllint.plc.syntax.symbols import Scope, ScopeKind


class ExpressionEvaluator:
    def __init__(
        self,
        queries: QueryCache,
        symbols: SymbolResolver,
        types: TypeResolver,
        layout: MemoryLayout,
        names: NameResolver,
        reachability: ReachabilityAnalysis,
        variables: VariableEvaluator,
    ) -> None:
        self._queries = queries
        self._symbols = symbols
        self._types = types
        self._layout = layout
        self._names = names
        self._reachability = reachability
        self._variables = variables

    def evaluate_constant(self, expression: Expression, scope: Scope) -> int | None:
        numbers = get_integers(
            self.evaluate_expression(
                expression, CallContext(CallFrame(scope, AccessPath(scope.owner)), StatementSite(scope))
            )
        )
        return numbers[0] if numbers and len(numbers) == 1 else None

    def evaluate_expression(self, expression: Expression, context: CallContext) -> ValueSet:
        self._queries.count_steps(1)
        match expression:
            case LiteralExpression() if expression.value is not None:
                value = expression.value
                return (AbstractValue(make_string_value(value) if isinstance(value, str) else value),)
            case Operation(":=", (_, value)):
                return self.evaluate_expression(value, context)
            case Operation(operator, operands) if operator == ANY_OPERAND:
                return self._join_alternatives(operands, context)
            case Operation(operator, operands) if is_known_operation(operator):
                return self._evaluate_operation(operator, operands, context)
            case CallExpression(Reference() as callee) if not self._names.resolve_callees(
                callee, make_static_context(context.site)
            ):
                return self._evaluate_standard_function(callee, expression, context)
            case Reference() | CallExpression():
                return self._variables.read_paths(self._names.resolve_paths(expression, context), context)
        return make_unknown(f"a value in {context.site.scope.qualified_name} is not followed")

    def _evaluate_operation(self, name: str, operands: Sequence[Expression], context: CallContext) -> ValueSet:
        choices = [self.evaluate_expression(operand, context) for operand in operands]
        return join_values(self._fold_combinations(name, choices))

    def _fold_combinations(self, name: str, choices: list[ValueSet]) -> Iterator[AbstractValue]:
        for count, operands in enumerate(product(*choices)):
            self._queries.count_steps(1)
            if count > 4 * MAX_VALUES:
                yield from make_unknown("it can have too many values")
                return
            yield AbstractValue(
                fold_operation(name, [operand.content for operand in operands]),
                tuple(source for operand in reversed(operands) for source in operand.trace)[:MAX_TRACE_LENGTH],
                any(operand.uses_initial_value for operand in operands),
                any(operand.is_default for operand in operands),
            )

    def _evaluate_standard_function(self, callee: Reference, call: CallExpression, context: CallContext) -> ValueSet:
        actual = call.arguments
        if callee.key == "concat" and all(argument.key for argument in actual):
            actual = sorted(actual, key=lambda argument: argument.key or "")
        match callee.key, [argument.value for argument in actual]:
            case "adr", [operand]:
                return join_values(
                    AbstractValue(Address(access_path)) for access_path in self._names.resolve_paths(operand, context)
                )
            case "sizeof" | "xsizeof", [operand]:
                return self._evaluate_sizeof(operand, context)
            case "lower_bound" | "upper_bound", [array, rank]:
                return self._evaluate_array_bound(
                    array, self.evaluate_constant(rank, context.site.scope), callee.key == "upper_bound", context
                )
            case "sel", [test, *options] if len(options) == 2:
                holds = self._reachability.evaluate_condition(test, context)
                return self._join_alternatives(options if holds is None else [options[holds]], context)
            case "mux", [selector, *options] if options:
                numbers = self._reachability.evaluate_static_integers(selector, context) or range(len(options))
                return self._join_alternatives([options[n if 0 <= n < len(options) else -1] for n in numbers], context)
            case "to_string", [operand] if self._is_enumeration(operand, context):
                return make_unknown("the name of an enumeration's member is not followed")
            case name, operands if is_known_operation(name):
                return self._evaluate_operation(name, operands, context)
        return make_unknown(f"{context.site.get_source_text(callee)} is not a function of the project")

    def _join_alternatives(self, options: Sequence[Expression], context: CallContext) -> ValueSet:
        return join_values(value for option in options for value in self.evaluate_expression(option, context))

    def _is_enumeration(self, operand: Expression, context: CallContext) -> bool:
        variables = (path.variables[-1] for path in self._names.resolve_paths(operand, context) if path.variables)
        return any(
            variable.scope.kind is ScopeKind.ALIAS
            or any(alias.scope.variables for alias in self._symbols.iter_aliases(variable))
            for variable in variables
        )

    def _evaluate_sizeof(self, operand: Expression, context: CallContext) -> ValueSet:
        sizes = []
        for access_path in self._names.resolve_paths(operand, context):
            declared = self._types.get_path_type(access_path)
            if isinstance(operand, TypeOperand):
                declared = self._types.resolve_type(operand.type, context.site.scope)
            elif isinstance(declared, Scope) and not access_path.steps:  # the operand names a type
                declared = self._types.resolve_alias(declared)
            elif isinstance(declared, OpaqueType) and isinstance(operand, Name) and not access_path.steps:
                declared = self._types.resolve_type(NamedType(operand.key), context.site.scope)
            sizes.append(self._layout.get_size(declared))
        if None in sizes:
            return make_unknown(f"the size of {context.site.get_source_text(operand)} is not known")
        return join_values(AbstractValue(size or 0) for size in sizes)

    def _evaluate_array_bound(
        self, array: Expression, rank: int | None, is_upper: bool, context: CallContext
    ) -> ValueSet:
        bounds = []
        for declared in map(self._types.get_path_type, self._names.resolve_paths(array, context)):
            if not (isinstance(declared, PlcArray) and declared.bounds and rank and 0 < rank <= len(declared.bounds)):
                return make_unknown(f"the bounds of {context.site.get_source_text(array)} are not known")
            bounds.append(AbstractValue(declared.bounds[rank - 1][-is_upper]))
        return join_values(bounds)
