"""Symbol lookup: locals, inherited members, globals and library namespaces."""

from collections.abc import Iterator
from functools import cached_property

from bmllint.plc.analysis.abstract_values import CallFrame
from bmllint.plc.analysis.queries import QueryCache
from bmllint.plc.analysis.types import SCALAR_SIZES
from bmllint.plc.syntax.ast import (
    Expression,
    GlobalName,
    MemberAccess,
    Name,
    NamedType,
    Reference,
)
from bmllint.plc.syntax.library_stubs import DATA_TYPE, load_library_stubs
from bmllint.plc.syntax.project import PlcProject
from bmllint.plc.syntax.symbols import Scope, ScopeKind, Variable


class SymbolResolver:
    def __init__(self, project: PlcProject, queries: QueryCache) -> None:
        self._project = project
        self._queries = queries

    def get_base_classes(self, scope: Scope) -> list[Scope]:
        """Return `scope` followed by its EXTENDS chain, as far as the project declares it."""
        return self._queries.memoize([scope], self._project.get_base_classes, scope)

    def get_supertypes(self, scope: Scope) -> list[Scope]:
        """Return `scope` with all its base classes and interfaces."""
        supertypes = [scope]
        for supertype in supertypes:
            keys = filter(None, (supertype.extends, *supertype.interfaces))
            bases = (self._project.find_scope(key, supertype) for key in keys)
            supertypes += [base for base in bases if base and base not in supertypes]
        return supertypes

    def find_member(self, scope: Scope, key: str) -> Variable | Scope | None:
        scopes = self.get_supertypes(scope) if scope.kind is ScopeKind.INTERFACE else self.get_base_classes(scope)
        return next(
            filter(None, (supertype.children.get(key) or supertype.variables.get(key) for supertype in scopes)), None
        )

    def find_body(self, block: Scope) -> Scope:
        """Return the block whose body a call of `block` is taken to run: the nearest one with a body."""
        return next((base for base in self.get_base_classes(block) if base.source_object.body.text.strip()), block)

    def lookup_symbol(self, name: Name, scope: Scope) -> Variable | Scope | None:
        """Look up `name` in the order of TwinCAT: local variables, members, then the global scope."""
        if not isinstance(name, GlobalName) and (
            symbol := scope.variables.get(name.key) or self.find_member(scope.owner, name.key)
        ):
            return symbol
        return self._queries.memoize(None, self._project.find_global, name.key, scope.owner)

    def lookup_qualified_symbol(self, access: MemberAccess, scope: Scope) -> Variable | Scope | None:
        """Return the symbol if `access` has the form Library.symbol."""
        keys: list[str] = []
        base = access.base
        while isinstance(base, MemberAccess):
            keys.insert(0, base.key)
            base = base.base
        if not isinstance(base, Name) or isinstance(first := self.lookup_symbol(base, scope), Variable):
            return None
        if self._project.is_namespace(keys := [base.key, *keys], scope):
            return self._project.find_global(access.key, scope, keys) or (None if first else _find_stub(access.key))
        return None if first or len(keys) > 1 else _find_stub(access.key)

    def may_be_shadowed(self, name: Name, symbol: Variable, scope: Scope) -> bool:
        """Return True if `name` denotes the global `symbol` only unless an unread base class has such a member."""
        is_global = symbol.scope.kind is ScopeKind.GLOBALS and not isinstance(name, GlobalName)
        return is_global and scope.owner.kind is ScopeKind.BLOCK and self._project.has_unread_base(scope)

    def iter_aliases(self, variable: Variable) -> Iterator[Variable]:
        """Yield the alias definitions through which the type of `variable` resolves."""
        seen = set()
        while isinstance(variable.type, NamedType) and variable.type.name.upper() not in SCALAR_SIZES:
            scope = self._project.find_scope(variable.type.key, variable.scope)
            if scope is None or scope.kind is not ScopeKind.ALIAS or scope.result is None or scope in seen:
                return
            seen.add(scope)
            yield (variable := scope.result)

    def is_configured_by_instance_path(self, variable: Variable) -> bool:
        """Return True if VAR_CONFIG may give `variable` an initial value."""
        return variable.key in self._configured_keys

    @cached_property
    def _configured_keys(self) -> set[str]:
        scopes = self._project.find_scopes_with_name("var_config", self._project.global_list_files)
        entries = (entry for scope in scopes for entry in scope.instance_configurations if entry.initial)
        return {entry.target.key for entry in entries if isinstance(entry.target, Reference)}

    def find_argument(self, frame: CallFrame, parameter: Variable) -> Expression | None:
        for actual in frame.arguments:
            if actual.key == parameter.key:
                return actual.value
        positional = [actual.value for actual in frame.arguments if actual.key is None]
        return dict(zip(self.get_inputs(frame.scope), positional)).get(parameter)

    def get_inputs(self, scope: Scope) -> list[Variable]:
        """Return the inputs in positional order, without the two that the runtime passes to FB_init."""
        inputs = [variable for base in reversed(self.get_base_classes(scope)) for variable in base.inputs]
        return [variable for variable in inputs if variable.key not in ("binitretains", "bincopycode")]


def _find_stub(key: str) -> Variable | Scope | None:
    stubs = load_library_stubs()
    return stubs.get(key) or stubs[DATA_TYPE].variables.get(key)
