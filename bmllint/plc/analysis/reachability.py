"""Finds the statements that are unreachable for an instance, given its inputs and constants."""

from bmllint.plc.analysis.abstract_values import (
    INITIAL_VALUE,
    AbstractValue,
    AccessPath,
    CallContext,
    Evaluator,
    get_integers,
    make_static_context,
)
from bmllint.plc.analysis.name_resolution import NameResolver
from bmllint.plc.analysis.queries import QueryCache
from bmllint.plc.syntax.ast import CallExpression, Expression, LiteralExpression, Operation, Reference
from bmllint.plc.syntax.symbols import ScopeKind


class ReachabilityAnalysis:
    """Unless `trusts_initial_false`, a variable that an instance's initializer sets to FALSE may become TRUE."""

    def __init__(
        self, queries: QueryCache, names: NameResolver, evaluator: Evaluator, trusts_initial_false: bool
    ) -> None:
        self._trusts_initial_false = trusts_initial_false
        self._queries = queries
        self._names = names
        self._evaluator = evaluator
        self.in_condition = False  # while a condition is evaluated, every statement counts as live

    def is_reachable(self, context: CallContext | None) -> bool:
        return context is None or self.in_condition or self._queries.memoize(True, self._compute_reachability, context)

    def evaluate_condition(self, test: Expression, context: CallContext) -> bool | None:
        """Return the value of `test`, or None if it can be either True or False."""
        match test:
            case Operation("not", (operand,)):
                return None if (holds := self.evaluate_condition(operand, context)) is None else not holds
            case Operation("and" | "or" as operator, operands):
                deciding = operator == "or"
                operand_results = {self.evaluate_condition(operand, context) for operand in operands}
                return deciding if deciding in operand_results else None if None in operand_results else not deciding
            case Operation("in", (selector, *labels)):
                numbers = self.evaluate_static_integers(selector, context)
                limits = [self._evaluate_case_label(label, context) for label in labels] if numbers else []
                if not numbers or None in limits:
                    return None
                outcomes = {any(number in label_range for label_range in limits if label_range) for number in numbers}
            case _:
                outcomes = set(map(bool, self.evaluate_static_integers(test, context) or (0, 1)))
        return outcomes.pop() if len(outcomes) == 1 else None

    def evaluate_static_integers(self, expression: Expression, context: CallContext) -> list[int] | None:
        """Return the values of `expression` if the source alone determines them.

        An operator can change any program variable at run time.
        """
        if not self._is_static_expression(expression, context):
            return None
        was_in_condition, self.in_condition = self.in_condition, True
        try:
            values = self._evaluator.evaluate_expression(expression, context)
        finally:
            self.in_condition = was_in_condition
        may_change = any(
            value.uses_initial_value or (not self._trusts_initial_false and _is_initially_false(value))
            for value in values
        )
        return None if may_change else get_integers(values)

    def _compute_reachability(self, context: CallContext) -> bool:
        for branch in context.site.get_enclosing_blocks():
            for test, holds, site in branch.conditions:
                if not site.unknown_reason and self.evaluate_condition(test, context._replace(site=site)) is (
                    not holds
                ):
                    return False
        return self.is_reachable(context.frame.caller)

    def _evaluate_case_label(self, label: Expression, context: CallContext) -> range | None:
        ends = label.operands if isinstance(label, Operation) and label.operator == ".." else (label, label)
        low, high = (self.evaluate_static_integers(end, context) for end in ends)
        return range(low[0], high[0] + 1) if low and high and len(low) == len(high) == 1 else None

    def _is_static_expression(self, expression: Expression, context: CallContext) -> bool:
        """Return True if the source may determine `expression`.

        This avoids searching for the definitions of globals.
        """
        if not isinstance(expression, Reference):
            is_plain = isinstance(expression, LiteralExpression | Operation)
            return is_plain and all(self._is_static_expression(part, context) for part in expression.get_children())
        if any(isinstance(part, CallExpression) for part in expression.walk()):
            return False
        bound = [access_path.variables[-1] for access_path, _ in context.bound]
        for symbol in self._names.resolve_symbols(expression, make_static_context(context.site)):
            if not (isinstance(symbol, AccessPath) and symbol.variables):
                return False
            first = symbol.variables[0]
            is_local = (
                first.scope.kind in (ScopeKind.BLOCK, ScopeKind.METHOD, ScopeKind.FUNCTION)
                and first.section != "var_output"
            )
            if not (is_local or first.is_constant or symbol.variables[-1] in bound):
                return False
        return True


def _is_initially_false(value: AbstractValue) -> bool:
    return any(
        step.how == INITIAL_VALUE
        and isinstance(step.expression, LiteralExpression)
        and step.expression.value == 0
        and not any(variable.is_constant for variable in step.access_path.variables)
        for step in value.trace
    )
