"""The dependency graph of the PLC projects in a repository."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial

from bmllint.core.directory_cache import DirectoryCache
from bmllint.plc.model_resolver import count_common_directories
from bmllint.plc.syntax.plcproj import LibraryIdentity, LibraryReference
from bmllint.plc.syntax.source_index import SourceIndex


class LibraryGraph:
    """Resolves library references to the .plcproj files in `paths`. Any other library is unread."""

    def __init__(self, paths: Iterable[str], directory_cache: DirectoryCache) -> None:
        self.get_project = cache(partial(SourceIndex, directory_cache=directory_cache))
        self._by_title: dict[str, list[SourceIndex]] = {}
        self._references: dict[SourceIndex, list[tuple[LibraryReference, SourceIndex | None]]] = {}
        for project in map(self.get_project, paths):
            if title := project.manifest.identity.title:
                self._by_title.setdefault(title, []).append(project)

    def resolve_references(self, project: SourceIndex) -> Sequence[tuple[LibraryReference, SourceIndex | None]]:
        """Return each reference of `project` with its library project, or with None if that is unread."""
        if project not in self._references:
            self._references[project] = [
                (reference, self._find_library(reference.identity, project))
                for reference in project.manifest.references
            ]
        return self._references[project]

    def list_closure(self, project: SourceIndex) -> list[SourceIndex]:
        """Return `project` and its transitive libraries in breadth-first order."""
        closure = [project]
        for member in closure:
            libraries = dict.fromkeys(library for _, library in self.resolve_references(member))
            closure += [library for library in libraries if library and library not in closure]
        return closure

    def find_libraries(self, projects: Sequence[SourceIndex]) -> set[SourceIndex]:
        """Return the projects that an application in `projects` references, directly or not."""
        dependencies = {project: self.list_closure(project)[1:] for project in projects}
        referenced = {library for libraries in dependencies.values() for library in libraries}
        return {library for project in projects if project not in referenced for library in dependencies[project]}

    def iter_visible_projects(self, project: SourceIndex, is_client: bool = False) -> Iterator[SourceIndex]:
        """Yield the libraries whose symbols need no namespace in `project`, or else in its clients."""
        pending, seen = [(project, is_client)], {project}
        for member, needs_publication in pending:
            for reference, library in self.resolve_references(member):
                is_visible = reference.is_published if needs_publication else not reference.is_qualified_only
                if library and is_visible and library not in seen:
                    seen.add(library)
                    pending.append((library, True))
                    yield library

    def _find_library(self, identity: LibraryIdentity, client: SourceIndex) -> SourceIndex | None:
        """Of the projects with the title and company of `identity`, prefer its version, then the nearest one."""

        def compute_rank(library: SourceIndex) -> tuple[bool, int]:
            has_version = library.manifest.identity.version == identity.version
            return has_version, count_common_directories(library.path, client.path)

        candidates = (
            library
            for library in self._by_title.get(identity.title, ())
            if library is not client and len({library.manifest.identity.company, identity.company} - {""}) < 2
        )
        return max(candidates, key=compute_rank, default=None)
