"""Lookup of global names across projects: the own project first, then its libraries, then the stubs."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

from bmllint.plc.syntax.libraries import LibraryGraph
from bmllint.plc.syntax.library_stubs import load_library_stubs
from bmllint.plc.syntax.source_index import SourceIndex
from bmllint.plc.syntax.symbols import Scope, ScopeKind, Variable


class GlobalSymbolTable:
    """In every lookup, `origin` is the project that contains the name. An ambiguous name gives None."""

    def __init__(self, graph: LibraryGraph, parse_file: Callable[[str], Scope]) -> None:
        self._graph = graph
        self._parse_file = parse_file
        self.find_object = cache(self._find_object)
        self.find_symbol = cache(self._find_symbol)

    def is_namespace(self, keys: Sequence[str], origin: SourceIndex) -> bool:
        library = self._resolve_namespace(keys[:-1], origin)
        return bool(library and keys) and keys[-1] in self._get_namespaces(library or origin)

    def _find_declaring_scopes(self, key: str, suffix: str, projects: Iterable[SourceIndex]) -> list[Scope]:
        paths = dict.fromkeys(path for project in projects for path in project.find_files(key, suffix=suffix))
        return [scope for scope in map(self._parse_file, paths) if key in scope.variables]

    def _find_object(self, qualified_key: str, origin: SourceIndex) -> Scope | None:
        *namespace, key = qualified_key.split(".")
        for level in self._list_search_levels(namespace, origin):
            if objects := self._find_objects(key, level):
                return objects[0] if len(objects) == 1 else None
        return load_library_stubs().get(key)

    def _find_symbol(self, key: str, origin: SourceIndex, namespace: tuple[str, ...]) -> Variable | Scope | None:
        fallback: list[Variable] = []  # members of qualified_only lists, for source that omits the qualifier
        for level in self._list_search_levels(namespace, origin):
            lists = self._find_declaring_scopes(key, ".tcgvl", level)
            symbols: Sequence[Variable | Scope] = (
                _get_unqualified_members(key, lists)
                or self._find_objects(key, level)
                or _get_unqualified_members(key, self._find_declaring_scopes(key, ".tcdut", level))
            )
            if symbols:
                return symbols[0] if len(symbols) == 1 else None
            fallback = fallback or [scope.variables[key] for scope in lists]
        if stub := load_library_stubs().get(key):
            return stub
        members = _get_unqualified_members(key, load_library_stubs().values()) or fallback
        return members[0] if len(members) == 1 else None

    def _find_objects(self, key: str, projects: Iterable[SourceIndex]) -> list[Scope]:
        paths = dict.fromkeys(project.paths_by_object.get(key.encode()) for project in projects)
        return [self._parse_file(path) for path in paths if path]

    def _list_search_levels(self, namespace: Sequence[str], origin: SourceIndex) -> list[list[SourceIndex]]:
        """Return groups of projects, in the order in which they shadow each other."""
        project = self._resolve_namespace(namespace, origin)
        return [[project], list(self._graph.iter_visible_projects(project, bool(namespace)))] if project else []

    def _resolve_namespace(self, keys: Sequence[str], origin: SourceIndex) -> SourceIndex | None:
        project: SourceIndex | None = origin
        for key in keys:
            project = project and self._get_namespaces(project).get(key)
        return project

    def _get_namespaces(self, project: SourceIndex) -> dict[str, SourceIndex | None]:
        libraries = {reference.namespace: library for reference, library in self._graph.resolve_references(project)}
        return {project.manifest.namespace: project, **libraries}


def _get_unqualified_members(key: str, scopes: Iterable[Scope]) -> list[Variable]:
    """Return the global variables and enumeration members named `key` that need no qualifier."""
    return [
        scope.variables[key]
        for scope in scopes
        if scope.kind in (ScopeKind.GLOBALS, ScopeKind.ALIAS)
        and key in scope.variables
        and "qualified_only" not in scope.pragmas
    ]
