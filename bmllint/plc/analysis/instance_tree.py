"""Enumerates the instances of each function block."""

from collections.abc import Callable, Iterator

from bmllint.plc.analysis.abstract_values import (
    AccessPath,
    CallFrame,
    list_subscripts,
)
from bmllint.plc.analysis.queries import AnalysisLimitError, QueryCache
from bmllint.plc.analysis.type_resolution import TypeResolver
from bmllint.plc.analysis.types import PlcArray
from bmllint.plc.syntax.ast import ArrayType, NamedType
from bmllint.plc.syntax.project import PlcProject
from bmllint.plc.syntax.symbols import Scope, ScopeKind, Variable

MAX_INSTANCES = 1000


class InstanceTree:
    def __init__(
        self,
        project: PlcProject,
        queries: QueryCache,
        types: TypeResolver,
        find_frames: Callable[[Scope], list[CallFrame]],
    ) -> None:
        self._project = project
        self._queries = queries
        self._types = types
        self._find_frames = find_frames

    def find_instances(self, scope: Scope) -> list[AccessPath]:
        """Return the instances of `scope` and its subtypes.

        A concrete block of the application without any gets one synthetic instance, whose inputs are unknown.
        """
        return self._queries.memoize([], self._compute_instances, scope)

    def _compute_instances(self, scope: Scope) -> list[AccessPath]:
        if scope.kind in (ScopeKind.PROGRAM, ScopeKind.GLOBALS):
            return [AccessPath(scope)]
        instances: list[AccessPath] = []
        for user in self._project.find_scopes_with_name(scope.key):
            if self._extends_block(user, scope) or (
                user.kind is ScopeKind.ALIAS and user.result and self._has_base_type(user.result, scope)
            ):
                instances += self.find_instances(user)
            for variable in user.variables.values():
                if self._has_base_type(variable, scope) and variable.section != "result":
                    instances += (
                        block for holder in self._find_variable_paths(variable) for block in self._expand_arrays(holder)
                    )
            if len(instances) > MAX_INSTANCES:
                raise AnalysisLimitError
        is_concrete = scope.kind is ScopeKind.BLOCK and scope.path and not scope.is_abstract
        return instances or ([AccessPath(scope)] if is_concrete and not self._project.is_library_scope(scope) else [])

    def _find_variable_paths(self, variable: Variable) -> list[AccessPath]:
        scope = variable.scope
        if variable.section == "var_stat":
            return [AccessPath(scope, (variable,))]
        if scope.kind in (ScopeKind.METHOD, ScopeKind.FUNCTION) and variable.section != "var_inst":
            return [AccessPath(frame, (variable,)) for frame in self._find_frames(scope)]
        return [
            owner.append_selectors(variable)
            for owner in self.find_instances(scope.owner)
            if variable not in owner.steps
        ]

    def _expand_arrays(self, access_path: AccessPath) -> Iterator[AccessPath]:
        self._queries.count_steps(1)
        if isinstance(declared := self._types.get_path_type(access_path), PlcArray):
            for subscript in list_subscripts(declared):
                yield from self._expand_arrays(access_path.append_selectors(subscript))
        else:
            yield access_path

    def _extends_block(self, derived: Scope, base: Scope) -> bool:
        key = derived.extends or ""
        return key.endswith(base.key) and self._project.find_scope(key, derived) is base

    def _has_base_type(self, variable: Variable, scope: Scope) -> bool:
        named = variable.type
        while isinstance(named, ArrayType):
            named = named.element
        if not (isinstance(named, NamedType) and named.name.lower() == scope.key):
            return False
        return self._project.find_scope(named.key, variable.scope) is scope
