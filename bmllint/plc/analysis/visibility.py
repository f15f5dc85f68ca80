"""Finds the files that can refer to a variable. Only those are parsed, which keeps large projects fast."""

from collections.abc import Iterable, Iterator

from bmllint.plc.analysis.abstract_values import AccessPath, make_static_context
from bmllint.plc.analysis.instance_tree import InstanceTree
from bmllint.plc.analysis.name_resolution import NameResolver
from bmllint.plc.analysis.queries import QueryCache
from bmllint.plc.analysis.symbol_resolution import SymbolResolver
from bmllint.plc.analysis.type_resolution import TypeResolver
from bmllint.plc.analysis.types import is_kind
from bmllint.plc.syntax.ast import ArrayType, Expression, MemberAccess, Name, NamedType, PointerType, TypeExpression
from bmllint.plc.syntax.def_use import NameUse, UseKind
from bmllint.plc.syntax.project import PlcProject
from bmllint.plc.syntax.symbols import Scope, ScopeKind, Variable

_ESCAPING_USES = (UseKind.PASSED, UseKind.COPIED, UseKind.SHARED)


class VisibilityAnalysis:
    def __init__(
        self,
        project: PlcProject,
        queries: QueryCache,
        symbols: SymbolResolver,
        types: TypeResolver,
        names: NameResolver,
        instances: InstanceTree,
    ) -> None:
        self._project = project
        self._queries = queries
        self._symbols = symbols
        self._types = types
        self._names = names
        self._instances = instances

    def find_uses(self, key: str, files: Iterable[str] | None) -> Iterator[NameUse]:
        """Yield the uses of `key` in `files`, or in all files if `files` is None."""
        for scope in self._project.find_scopes_with_name(key, files):
            yield from self._project.get_def_use_index(scope).uses.get(key, ())

    def may_refer_to(self, use: NameUse, variable: Variable) -> bool:
        """Return True if the last identifier of `use` resolves to `variable`."""
        return any(variables[-1] is variable for variables in self.resolve_declarations(use))

    def resolve_declarations(self, use: NameUse) -> list[list[Variable]]:
        """Return the variables that `use` names, outermost first, for each of its meanings."""
        return self._queries.memoize([], self._compute_declarations, use)

    def find_referring_files(self, access_path: AccessPath, member: str = "") -> tuple[str, ...]:
        """Return the files that can refer to `access_path`, or to its `member`."""
        return self._queries.memoize((), self._compute_referring_files, access_path.erase_subscripts(), member)

    def _compute_referring_files(self, access_path: AccessPath, member: str) -> tuple[str, ...]:
        files = list(self._find_direct_referrers(access_path, member))
        if self.has_escaped(access_path):
            keys = (*(variable.key for variable in access_path.variables), member)
            for scope in self._get_path_supertypes(access_path):
                if scope.kind not in (ScopeKind.PROGRAM, ScopeKind.GLOBALS) and any(
                    self._symbols.find_member(scope, key) for key in keys
                ):
                    files += self._queries.memoize(
                        [], self._find_indirect_referrers, scope.key, scope.kind is ScopeKind.INTERFACE
                    )
        return tuple(filter(None, dict.fromkeys(files)))

    def has_escaped(self, access_path: AccessPath) -> bool:
        """Return True if a reference to a block instance on `access_path` escapes to other code."""
        return any(
            self._queries.memoize(True, self._may_escape, access_path.get_prefix(length).erase_subscripts())
            for length in range(1, len(access_path.steps) + 1)
            if is_kind(self._types.get_path_type(access_path.get_prefix(length)), ScopeKind.BLOCK)
        )

    def _find_direct_referrers(self, access_path: AccessPath, member: str = "") -> tuple[str, ...]:
        root, first = access_path.root, next(iter(access_path.variables), None)
        files = [scope.path for scope in self._get_path_blocks(access_path)] + ([first.scope.path] if first else [])
        if isinstance(root, Scope) and root.kind in (ScopeKind.PROGRAM, ScopeKind.GLOBALS):
            files += self._queries.memoize(
                [], self._find_global_referrers, root, first.key if first else member or root.key
            )
        elif isinstance(root, Scope):
            files += [
                scope.path
                for instance in self._instances.find_instances(root.owner)
                for scope in self._get_path_blocks(instance)
            ]
        return tuple(filter(None, dict.fromkeys(files)))

    def _find_global_referrers(self, owner: Scope, key: str) -> list[str]:
        if owner.kind is ScopeKind.PROGRAM:
            return self._project.find_files_with_member(owner.key, key)
        files = self._project.find_files_with_name(key)
        return (
            self._project.find_files_with_member(owner.key, key, files) if "qualified_only" in owner.pragmas else files
        )

    def _find_indirect_referrers(self, type_key: str, is_indirect: bool) -> list[str]:
        """Return the files that can refer to a pointer, reference or interface of the type `type_key`."""
        files: list[str] = []
        for scope in self._project.find_scopes_with_name(type_key):
            if (
                scope.kind is ScopeKind.ALIAS
                and scope.result
                and (levels := _get_type_constructors(scope.result.type, type_key))
            ):
                files += self._queries.memoize(
                    [], self._find_indirect_referrers, scope.key, is_indirect or PointerType in levels
                )
            for variable in scope.variables.values():
                if (levels := _get_type_constructors(variable.type, type_key)) and (
                    is_indirect or PointerType in levels
                ):
                    is_local = scope.kind in (ScopeKind.METHOD, ScopeKind.FUNCTION) and variable.section != "result"
                    files += [scope.path] if is_local else self._project.find_files_with_name(variable.key)
        return files

    def _get_path_supertypes(self, access_path: AccessPath) -> list[Scope]:
        """Return the type of each prefix of `access_path`, with its supertypes."""
        types = (
            self._types.get_path_type(access_path.get_prefix(length)) for length in range(len(access_path.steps) + 1)
        )
        return [
            scope
            for prefix_type in types
            if isinstance(prefix_type, Scope)
            for scope in self._symbols.get_supertypes(prefix_type)
        ]

    def _get_path_blocks(self, access_path: AccessPath) -> list[Scope]:
        return [
            scope
            for scope in self._get_path_supertypes(access_path)
            if scope.kind not in (ScopeKind.STRUCT, ScopeKind.INTERFACE)
        ]

    def _may_escape(self, block: AccessPath) -> bool:
        """Return True if `block` may escape. The test is by declaration, so it does not distinguish instances."""
        files = self._find_direct_referrers(block)
        for variable in block.variables:
            if any(
                use.role in _ESCAPING_USES and self.may_refer_to(use, variable)
                for use in self.find_uses(variable.key, files)
            ):
                return True
        block_files = [scope.path for scope in self._get_path_blocks(block) if scope.path]
        return any(use.role in _ESCAPING_USES for use in self.find_uses("this", block_files))

    def _compute_declarations(self, use: NameUse) -> list[list[Variable]]:
        target: Expression = use.target
        while not isinstance(target, Name | MemberAccess) and target.get_children():
            target = target.get_children()[0]
        meanings = self._names.resolve_symbols(target, make_static_context(use.site))
        return [symbol.variables for symbol in meanings if isinstance(symbol, AccessPath) and symbol.variables]


def _get_type_constructors(type_expression: TypeExpression, key: str) -> list[type]:
    """Return the type constructors applied to the type named `key`, or [] if the base type is another."""
    levels: list[type] = [NamedType]
    while isinstance(type_expression, ArrayType | PointerType):
        levels.append(type(type_expression))
        type_expression = type_expression.element if isinstance(type_expression, ArrayType) else type_expression.target
    return levels if isinstance(type_expression, NamedType) and type_expression.name.lower() == key else []
