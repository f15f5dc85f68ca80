"""Constant propagation for variables: the values of the definitions that reach a use."""

from collections.abc import Iterable, Sequence

from bmllint.plc.analysis.abstract_values import (
    INITIAL_VALUE,
    LOOP_COUNTER,
    MAX_TRACE_LENGTH,
    MAX_VALUES,
    AbstractValue,
    AccessPath,
    Address,
    CallContext,
    CallFrame,
    Evaluator,
    Selector,
    StringValue,
    TraceStep,
    Unknown,
    UnknownObject,
    ValueSet,
    get_integers,
    join_values,
    make_unknown,
)
from bmllint.plc.analysis.constant_folding import convert_constant, make_string_value
from bmllint.plc.analysis.definitions import Definition, DefinitionFinder
from bmllint.plc.analysis.initializers import InitializerResolver
from bmllint.plc.analysis.name_resolution import NameResolver
from bmllint.plc.analysis.queries import QueryCache
from bmllint.plc.analysis.reachability import ReachabilityAnalysis
from bmllint.plc.analysis.reaching_definitions import ReachingDefinitions
from bmllint.plc.analysis.symbol_resolution import SymbolResolver
from bmllint.plc.analysis.type_resolution import TypeResolver
from bmllint.plc.analysis.types import PlcPointer, PlcScalar, PlcString, is_block_handle, is_kind, is_reference
from bmllint.plc.call_sites import Truncation
from bmllint.plc.syntax.ast import Expression
from bmllint.plc.syntax.def_use import ForHeader
from bmllint.plc.syntax.symbols import ScopeKind


class VariableEvaluator:
    def __init__(
        self,
        queries: QueryCache,
        symbols: SymbolResolver,
        types: TypeResolver,
        names: NameResolver,
        initializers: InitializerResolver,
        definitions: DefinitionFinder,
        reachability: ReachabilityAnalysis,
        online_reachability: ReachabilityAnalysis,
        flow: ReachingDefinitions,
        evaluator: Evaluator,
    ) -> None:
        self._queries = queries
        self._symbols = symbols
        self._types = types
        self._names = names
        self._initializers = initializers
        self._definitions = definitions
        self._reachability = reachability
        self._online_reachability = online_reachability
        self._flow = flow
        self._active_assignments: set[tuple[AccessPath, Expression]] = set()
        self._evaluator = evaluator

    def read_paths(self, access_paths: Iterable[AccessPath], context: CallContext) -> ValueSet:
        return join_values(value for access_path in access_paths for value in self.read_path(access_path, context))

    def read_path(self, access_path: AccessPath, context: CallContext | None) -> ValueSet:
        """Return the values of `access_path` in `context`, or at any time if `context` is None."""
        if isinstance(access_path.root, UnknownObject):
            return make_unknown(access_path.root.reason)
        if is_kind(self._types.get_path_type(access_path), ScopeKind.BLOCK, ScopeKind.PROGRAM):
            return (AbstractValue(Address(access_path)),)  # for an interface
        if context and (fixed := self._read_index_variable(access_path, context)):
            return fixed
        if reason := self._get_opaque_reason(access_path):
            return make_unknown(reason)
        if any(variable.is_constant for variable in access_path.variables):
            return self._evaluate_initializer(access_path) or self._get_default_value(access_path)
        writes, unknown_reason = self._definitions.find_definitions(access_path)
        if unknown_reason:
            return make_unknown(unknown_reason)
        return self._read_definitions(access_path, writes, self._get_read_context(access_path, context))

    def _read_definitions(
        self, access_path: AccessPath, writes: Sequence[Definition], context: CallContext | None
    ) -> ValueSet:
        declared = self._types.get_path_type(access_path)
        # The callers of a body are found through block handles, so a handle must not depend on them.
        follows_callers = not (is_block_handle(declared) or is_reference(declared))
        reaching, includes_entry = self._flow.find_reaching_definitions(access_path, writes, context, follows_callers)
        values: list[AbstractValue] = []
        unreachable = []
        for write in reaching:
            if not self._reachability.is_reachable(write.context):
                unreachable.append(write)
                continue
            values += self._evaluate_definition(access_path, write)
            if (
                isinstance(declared, PlcScalar)
                and values
                and isinstance(values[-1].content, Unknown)
                and not values[-1].is_default
            ):
                return join_values(values)  # a number is unknown as soon as one of its values is
        includes_entry &= not (values and self._is_initial_value_killed(access_path, writes))
        entry_values = self._evaluate_entry_values(access_path) if includes_entry else ()
        # A definition that only an online write enables counts if it is the only one, or if the use needs that too.
        if unreachable and not ((values or entry_values) and self._reachability.is_reachable(context)):
            online = (write for write in unreachable if self._online_reachability.is_reachable(write.context))
            values += (value for write in online for value in self._evaluate_definition(access_path, write))
        if isinstance(declared, PlcScalar) and declared.name == "BOOL":
            values[:0] = entry_values  # the join keeps the first trace, and conditions look for an initial FALSE in it
        values += entry_values or (self._get_default_value(access_path) if includes_entry and values else ())
        unset_pointer = access_path if isinstance(declared, PlcPointer) and not writes else None
        unknown = Unknown(f"nothing in the source sets {access_path.qualified_name}", unset_pointer)
        return join_values(values) or (AbstractValue(unknown),)

    def _is_initial_value_killed(self, access_path: AccessPath, writes: Sequence[Definition]) -> bool:
        """Return True if FB_init overwrites the initial value. An instance's initializer is applied after FB_init."""
        if not self._flow.is_assigned_by_constructor(access_path, writes):
            return False
        initial = self._initializers.find_initializer(access_path)
        return initial is None or initial.is_own_declaration

    def _get_opaque_reason(self, access_path: AccessPath) -> str | None:
        if not access_path.variables:
            return f"{access_path.qualified_name} is no variable"
        for variable in access_path.variables:
            # The code of a persistent block still runs, so only its initial values are unknown.
            if variable.unknown_because and not is_kind(self._types.get_variable_type(variable), ScopeKind.BLOCK):
                return f"{variable.name} {variable.unknown_because}"
            if self._symbols.is_configured_by_instance_path(variable) and not variable.is_constant:
                return f"{variable.name} is set in VAR_CONFIG"
            if variable.scope.kind is ScopeKind.UNION:
                return f"{variable.name} is part of a union"
        return None

    def _read_index_variable(self, access_path: AccessPath, context: CallContext) -> ValueSet:
        """Return the values of a bound index or of an enclosing loop's counter, else ()."""
        if (number := dict(context.bound).get(access_path)) is not None:
            return (AbstractValue(number),)
        for branch in context.site.get_enclosing_blocks():
            if (counter := branch.counter) and getattr(counter.variable, "key", "") == _get_last_key(access_path):
                head = context._replace(site=counter.site)
                if access_path in self._names.resolve_paths(counter.variable, head):
                    return self._evaluate_loop_counter(access_path, counter, head)
        return ()

    def _evaluate_loop_counter(self, access_path: AccessPath, counter: ForHeader, context: CallContext) -> ValueSet:
        limits = [
            self._evaluator.evaluate_expression(part, context) for part in (counter.first, counter.last, counter.step)
        ]
        firsts, lasts, steps = map(get_integers, limits)
        if not (firsts and lasts and steps) or 0 in steps or len(firsts) * len(steps) > MAX_VALUES:
            return make_unknown(f"the limits of the loop over {access_path.qualified_name} are not known")
        source = (TraceStep(access_path, LOOP_COUNTER, counter.site, counter.first),)
        ranges = (
            range(first, max(lasts) + 1 if step > 0 else min(lasts) - 1, step) for first in firsts for step in steps
        )
        return join_values(
            AbstractValue(number, source) for counter_range in ranges for number in counter_range
        ) or make_unknown("the loop never runs")

    def _get_read_context(self, access_path: AccessPath, context: CallContext | None) -> CallContext | None:
        """Return the context for reading `access_path`. A call's result is read at the end of the callee."""
        root = access_path.root
        if not isinstance(root, CallFrame) or (context and context.frame == root):
            return context
        is_result = access_path.variables[0].section in ("result", "var_output")
        return self._flow.make_exit_context(root) if is_result else None

    def _evaluate_definition(self, access_path: AccessPath, write: Definition) -> ValueSet:
        if write.unknown_reason:
            return make_unknown(write.unknown_reason)
        how = "is passed" if write.is_input else "is set to"
        return self._evaluate_assignment(
            TraceStep(access_path, how, write.context.site, write.value), write.context, write.rest
        )

    def _evaluate_entry_values(self, access_path: AccessPath) -> ValueSet:
        """Return the values on entry: the call's argument, or the initial value."""
        root, first = access_path.root, access_path.variables[0]
        if isinstance(root, CallFrame) and first.is_input:
            if root.caller is None or root.caller.site.unknown_reason:
                return make_unknown(f"it is not known what calls {root.scope.qualified_name}")
            if actual := self._symbols.find_argument(root, first):
                return self._evaluate_assignment(
                    TraceStep(access_path, "is passed", root.caller.site, actual), root.caller, access_path.steps[1:]
                )
        elif first.is_input and first.scope.kind is ScopeKind.BLOCK:
            return make_unknown(f"{first.scope.name} has no instance")
        return self._evaluate_initializer(access_path)

    def _evaluate_initializer(self, access_path: AccessPath) -> ValueSet:
        if (initial := self._initializers.find_initializer(access_path)) is None:
            return ()
        variables = access_path.variables
        if initial.context.site.scope.path and (
            opaque_variable := next((variable for variable in variables if variable.unknown_because), None)
        ):
            return make_unknown(f"{opaque_variable.name} {opaque_variable.unknown_because}")
        source = TraceStep(access_path, INITIAL_VALUE, initial.context.site, initial.expression)
        values = self._evaluate_assignment(source, initial.context, initial.rest)
        is_for_instance = not initial.is_own_declaration and any(
            variable.scope.kind is ScopeKind.BLOCK for variable in variables
        )
        if is_for_instance or any(variable.is_constant for variable in variables):
            return values
        return tuple(value._replace(uses_initial_value=True) for value in values)

    def _get_default_value(self, access_path: AccessPath) -> ValueSet:
        is_constant = any(variable.is_constant for variable in access_path.variables)
        content = make_string_value("") if isinstance(self._types.get_path_type(access_path), PlcString) else 0
        return (AbstractValue(content, (), not is_constant, not is_constant),)

    def _evaluate_assignment(self, source: TraceStep, context: CallContext, rest: tuple[Selector, ...]) -> ValueSet:
        cycle_result = make_unknown(f"{source.access_path.qualified_name} depends on itself")
        # An assignment such as n := n + 1 would otherwise recurse once for each of its call frames.
        if (key := (source.access_path, source.expression)) in self._active_assignments:
            return cycle_result
        self._active_assignments.add(key)
        values = self._queries.memoize(
            cycle_result, self._compute_assigned_values, source, context, rest, self._reachability.in_condition
        )
        self._active_assignments.remove(key)
        return values

    def _compute_assigned_values(
        self, source: TraceStep, context: CallContext, rest: tuple[Selector, ...], in_condition: bool
    ) -> ValueSet:
        """`in_condition` is only a cache key: it separates the less precise results computed for conditions."""
        access_path, expression = source.access_path, source.expression
        declared = self._types.get_path_type(access_path)
        if rest:
            values = self.read_paths(
                (path.append_selectors(*rest) for path in self._names.resolve_paths(expression, context)), context
            )
        elif is_reference(declared):
            values = join_values(
                AbstractValue(Address(path)) for path in self._names.resolve_paths(expression, context)
            )
        else:
            values = self._evaluator.evaluate_expression(expression, context)
        return join_values(self._convert_to_target_type(value, source) for value in values)

    def _convert_to_target_type(self, value: AbstractValue, source: TraceStep) -> AbstractValue:
        content, declared = value.content, self._types.get_path_type(source.access_path)
        if isinstance(content, StringValue) and isinstance(declared, PlcString) and declared.capacity is not None:
            if content.cut is None and content.min_length > declared.capacity:
                variable = source.access_path.variables[-1]
                origin = (variable.location, f"holds {declared.capacity} characters") if variable.scope.path else None
                content = content._replace(cut=Truncation(variable.name, declared.capacity, content.min_length, origin))
        elif isinstance(content, int | float) and isinstance(declared, PlcScalar) and declared.name != "BOOL":
            content = convert_constant(content, declared.name.lower())
        return value._replace(content=content, trace=(*value.trace[1 - MAX_TRACE_LENGTH :], source))


def _get_last_key(access_path: AccessPath) -> str | None:
    return access_path.variables[-1].key if access_path.variables else None
