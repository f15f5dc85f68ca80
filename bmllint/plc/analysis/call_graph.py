"""The call graph: the call frames of each routine."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product

from bmllint.plc.analysis.abstract_values import (
    MAX_VALUES,
    AccessPath,
    CallContext,
    CallFrame,
    Evaluator,
    get_integers,
    make_static_context,
    may_alias,
)
from bmllint.plc.analysis.initializers import InitializerResolver
from bmllint.plc.analysis.instance_tree import InstanceTree
from bmllint.plc.analysis.name_resolution import NameResolver, Routine, can_call
from bmllint.plc.analysis.queries import QueryCache
from bmllint.plc.analysis.symbol_resolution import SymbolResolver
from bmllint.plc.analysis.type_resolution import TypeResolver
from bmllint.plc.analysis.types import PlcArray, PlcType, is_registry
from bmllint.plc.analysis.visibility import VisibilityAnalysis
from bmllint.plc.syntax.ast import (
    ArrayInitializer,
    CallArgument,
    CallExpression,
    Expression,
    IndexExpression,
    Operation,
    Reference,
    StructInitializer,
)
from bmllint.plc.syntax.def_use import NameUse, UseKind, get_constructor_arguments
from bmllint.plc.syntax.project import PlcProject
from bmllint.plc.syntax.symbols import Scope, ScopeKind, Variable


class CallGraph:
    def __init__(
        self,
        project: PlcProject,
        queries: QueryCache,
        symbols: SymbolResolver,
        types: TypeResolver,
        names: NameResolver,
        initializers: InitializerResolver,
        instances: InstanceTree,
        visibility: VisibilityAnalysis,
        evaluator: Evaluator,
    ) -> None:
        self._project = project
        self._queries = queries
        self._symbols = symbols
        self._types = types
        self._names = names
        self._initializers = initializers
        self._instances = instances
        self._visibility = visibility
        self._evaluator = evaluator

    def find_frames(self, scope: Scope) -> list[CallFrame]:
        """Return every call frame in which `scope` can run."""
        return self._queries.memoize([], self._compute_frames, scope)

    def enumerate_contexts(self, use: NameUse, frame: CallFrame) -> list[CallContext]:
        """Return one context per value of the index variables of `use`, so that a[i].x := b[i] pairs the elements."""
        unbound = CallContext(frame, use.site)
        choices: dict[AccessPath, Iterable[int]] = {}
        count = 1
        is_call = use.role is UseKind.CALLED
        for index in (use.other if is_call else use.target).walk():
            for position, expression in enumerate(index.indices if isinstance(index, IndexExpression) else ()):
                for access_path, numbers in self._iter_index_values(index, position, expression, unbound, is_call):
                    if access_path not in choices and count * len(numbers) <= MAX_VALUES:
                        choices[access_path] = numbers
                        count *= len(numbers)
        return [unbound._replace(bound=tuple(zip(choices, numbers))) for numbers in product(*choices.values())]

    def _iter_index_values(
        self, index: Expression, position: int, expression: Expression, context: CallContext, is_call: bool
    ) -> Iterator[tuple[AccessPath, list[int]]]:
        assert isinstance(index, IndexExpression)
        if isinstance(expression, Operation):
            for operand in expression.operands:
                yield from self._iter_index_values(index, -1, operand, context, is_call)
        elif isinstance(expression, Reference) and len(paths := self._names.resolve_paths(expression, context)) == 1:
            values = self._evaluator.read_path(paths[0], context)
            numbers = None if any(value.uses_initial_value for value in values) else get_integers(values)
            array = next(map(self._types.get_path_type, self._names.resolve_paths(index.base, context)), None)
            if is_registry(array) and (is_call or not numbers):
                return
            if not numbers and isinstance(array, PlcArray) and array.bounds and 0 <= position < len(array.bounds):
                numbers = list(array.bounds[position][: MAX_VALUES + 1])
            if numbers and len(numbers) > 1 and paths[0].is_known:
                yield paths[0], numbers

    def _compute_frames(self, scope: Scope) -> list[CallFrame]:
        if scope.kind is ScopeKind.FUNCTION:
            return list(self._iter_call_frames(scope, scope, None)) or [CallFrame(scope)]
        instances = self._instances.find_instances(scope.owner)
        if scope.parent is None:
            return [CallFrame(scope, this) for this in instances if self._can_run_body(scope, this)]
        if scope.key == "fb_init":
            return [self._make_constructor_frame(scope, this) for this in instances]
        method = scope.parent if scope.parent.kind is ScopeKind.PROPERTY else scope
        files = dict.fromkeys(
            path for this in instances for path in self._visibility.find_referring_files(this, method.key)
        )
        calls = [] if scope.key == "get" and method is not scope else list(self._iter_call_frames(scope, method, files))
        calls += (frame for this in instances for frame in self._iter_initializer_setters(scope, method, this))
        has_unresolved_call = any(frame.this is None or not frame.this.is_known for frame in calls)
        calls_by_target: dict[AccessPath, list[CallFrame]] = {}
        for frame in calls:
            if frame.this:
                calls_by_target.setdefault(frame.this, []).append(frame)
        wildcard_targets = [target for target in calls_by_target if () in target.steps]
        frames = []
        for this in instances:
            targets = calls_by_target if () in this.steps else dict.fromkeys((this, *wildcard_targets))
            instance_frames = [
                replace(frame, this=this)
                for target in targets
                if may_alias(target, this)
                for frame in calls_by_target.get(target, ())
            ]
            is_dispatch_target = self._find_method(self._types.get_path_type(this), method.key) is method
            # A method with no call in the project may be called by external code.
            if len(instance_frames) > MAX_VALUES or (
                is_dispatch_target and (not calls or has_unresolved_call) and scope.path
            ):
                instance_frames = [*instance_frames[:MAX_VALUES], CallFrame(scope, this)]
            frames += instance_frames
        self._queries.count_steps(len(instances) + len(frames))
        return frames + [frame for frame in calls if not scope.path and not (frame.this and frame.this.is_known)]

    def _find_method(self, block: PlcType, key: str) -> Variable | Scope | None:
        return self._symbols.find_member(block, key) if isinstance(block, Scope) else None

    def _can_run_body(self, scope: Scope, this: AccessPath) -> bool:
        """Return True if `this` runs the body of `scope`. A derived block does so only through SUPER^()."""
        actual = self._types.get_path_type(this)
        for derived in self._symbols.get_base_classes(actual) if isinstance(actual, Scope) else ():
            if derived is scope:
                break
            calls = (use for nested in derived.list_scopes() for use in self._project.get_def_use_index(nested).calls)
            if derived.source_object.body.text.strip() and not any(use.target.key == "super" for use in calls):
                return False
        return True

    def _iter_call_frames(self, scope: Scope, method: Scope, files: Iterable[str] | None) -> Iterator[CallFrame]:
        """Yield a frame per call of `method`. `this` is None in the frame of an unresolved call."""
        roles = (UseKind.CALLED,) if method is scope else (UseKind.ASSIGNED, UseKind.BOUND)
        for use in self._visibility.find_uses(method.key, files):
            if use.role is UseKind.UNPARSED:
                yield CallFrame(
                    scope, None, None if scope.kind is ScopeKind.FUNCTION else make_static_context(use.site)
                )
            elif use.role in roles and use.site.branch and self._may_call(use, method):
                actual = use.other.arguments if isinstance(use.other, CallExpression) and method is scope else None
                arguments = (CallArgument(None, use.other),) if actual is None else tuple(actual)
                for context in (
                    c for frame in self.find_frames(use.site.scope) for c in self.enumerate_contexts(use, frame)
                ):
                    routines = [
                        symbol
                        for symbol in self._names.resolve_symbols(use.target, context)
                        if isinstance(symbol, Routine)
                    ]
                    for routine in routines:
                        if routine.scope is method or (routine.this and not routine.this.is_known):
                            caller = context if can_call(context, scope) else None
                            yield CallFrame(scope, routine.this, caller, arguments, use.target, len(routines) == 1)
            elif use.role in roles and self._may_call(use, method):
                yield CallFrame(scope)

    def _may_call(self, use: NameUse, method: Scope) -> bool:
        for symbol in self._names.resolve_symbols(use.target, make_static_context(use.site)):
            if isinstance(symbol, Routine):
                owner = symbol.scope.owner
                if owner in self._symbols.get_base_classes(method.owner) or (
                    owner.kind is ScopeKind.INTERFACE and method.path
                ):
                    return True
        return False

    def _make_constructor_frame(self, scope: Scope, this: AccessPath) -> CallFrame:
        """Return the FB_init frame of `this`. A base block's FB_init receives the same arguments."""
        if not this.steps:
            return CallFrame(scope, this)
        actual, context = this.variables[-1].constructor, self._initializers.get_declaration_context(this)
        if isinstance(actual, ArrayInitializer):
            actual = self._initializers.find_array_item(actual, this, context)
        outermost = self._find_method(self._types.get_path_type(this), "fb_init")
        if actual is None or not isinstance(outermost, Scope):
            return CallFrame(scope, this)
        names = [parameter.key for parameter in self._symbols.get_inputs(outermost)]
        arguments = tuple(
            argument._replace(key=argument.key or name)
            for argument, name in zip(get_constructor_arguments(actual), names)
        )
        return CallFrame(scope, this, context, arguments)

    def _iter_initializer_setters(self, scope: Scope, method: Scope, this: AccessPath) -> Iterator[CallFrame]:
        """Yield a setter frame if the initializer of `this` assigns the property `method`."""
        if method is not scope and scope.key == "set" and (initializer := self._initializers.find_initializer(this)):
            expression, context, rest, _ = initializer
            for field in expression.arguments if isinstance(expression, StructInitializer) and not rest else ():
                if field.key == method.key:
                    yield CallFrame(scope, this, context, (field,))
