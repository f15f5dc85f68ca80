"""Finds the uses of a variable, and the access paths that each use denotes in each call frame."""

from collections.abc import Iterable
from typing import NamedTuple

from bmllint.plc.analysis.abstract_values import AccessPath, CallContext, CallFrame, make_static_context
from bmllint.plc.analysis.call_graph import CallGraph
from bmllint.plc.analysis.name_resolution import NameResolver
from bmllint.plc.analysis.queries import QueryCache
from bmllint.plc.analysis.visibility import VisibilityAnalysis
from bmllint.plc.syntax.def_use import NameUse
from bmllint.plc.syntax.project import PlcProject
from bmllint.plc.syntax.symbols import Scope, ScopeKind, Variable


class UseTarget(NamedTuple):
    """`is_unique` is False if the use may denote another access path in `context`."""

    context: CallContext
    access_path: AccessPath
    is_unique: bool


type _UseIndex = dict[Variable | None, list[NameUse]]  # by the variable before the last dot, if the use names one
type _TargetIndex = dict[AccessPath | None, list[UseTarget]]  # by variable; None for those that may be any variable


class UseResolver:
    def __init__(
        self,
        project: PlcProject,
        queries: QueryCache,
        names: NameResolver,
        visibility: VisibilityAnalysis,
        call_graph: CallGraph,
    ) -> None:
        self._project = project
        self._queries = queries
        self._names = names
        self._visibility = visibility
        self._call_graph = call_graph

    def find_path_uses(self, access_path: AccessPath) -> list[NameUse]:
        """Return the uses whose last identifier is the last variable of `access_path`."""
        if not access_path.variables:
            root = access_path.root
            if isinstance(root, Scope) and root.kind is ScopeKind.PROGRAM:
                return self._queries.memoize([], self._find_program_uses, root)
            return []
        variable = access_path.variables[-1]
        if isinstance(access_path.root, CallFrame) and len(access_path.variables) == 1:
            return self._project.get_def_use_index(variable.scope).uses.get(variable.key, [])
        files = self._visibility.find_referring_files(access_path)
        index: _UseIndex = self._queries.memoize({}, self._index_uses, variable, files)
        owners = (None, *access_path.variables[-2:-1])
        return list(dict.fromkeys(use for owner in owners for use in index.get(owner, ())))

    def find_targets(self, use: NameUse, holder: AccessPath) -> list[UseTarget]:
        """Return the targets of `use` that may be the variable `holder` or one of its elements."""
        root = holder.root
        is_local = isinstance(root, CallFrame) and root.scope is use.site.scope  # visible only in its own frame
        index: _TargetIndex = self._queries.memoize({}, self._index_targets, use, root if is_local else None)
        if () in holder.steps:
            return [target for targets in index.values() for target in targets]
        return index.get(holder, []) + index.get(None, [])

    def _find_program_uses(self, program: Scope) -> list[NameUse]:
        files = self._visibility.find_referring_files(AccessPath(program))
        return list(self._visibility.find_uses(program.key, files))

    def _index_uses(self, variable: Variable, files: Iterable[str]) -> _UseIndex:
        index: _UseIndex = {}
        for use in self._visibility.find_uses(variable.key, files):
            for *owners, last in self._visibility.resolve_declarations(use):
                if last is variable:
                    index.setdefault(owners[-1] if owners else None, []).append(use)
        return index

    def _index_targets(self, use: NameUse, local_frame: CallFrame | None) -> _TargetIndex:
        frames = [local_frame] if local_frame else self._call_graph.find_frames(use.site.scope)
        if not frames and use.site.branch is None:
            frames = [make_static_context(use.site).frame]
        index: _TargetIndex = {}
        for frame in frames:
            for context in self._call_graph.enumerate_contexts(use, frame):
                paths = self._names.resolve_lvalues(use.target, context)
                for path in paths:
                    holder = path.strip_subscripts()
                    key = holder if holder.is_known and () not in holder.steps else None
                    index.setdefault(key, []).append(UseTarget(context, path, len(paths) == 1 and () not in path.steps))
        return index
