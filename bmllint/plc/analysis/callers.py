"""Finds the callers of a call frame. The frame of a block's or program's body is shared by all its callers."""

from collections.abc import Iterator
from typing import NamedTuple

from bmllint.plc.analysis.abstract_values import AccessPath, CallContext, CallFrame, make_static_context, may_alias
from bmllint.plc.analysis.call_graph import CallGraph
from bmllint.plc.analysis.name_resolution import NameResolver
from bmllint.plc.analysis.queries import QueryCache
from bmllint.plc.analysis.symbol_resolution import SymbolResolver
from bmllint.plc.analysis.type_resolution import TypeResolver
from bmllint.plc.analysis.uses import UseResolver
from bmllint.plc.analysis.visibility import VisibilityAnalysis
from bmllint.plc.syntax.def_use import NameUse, UseKind
from bmllint.plc.syntax.project import PlcProject
from bmllint.plc.syntax.symbols import Scope, ScopeKind


class Caller(NamedTuple):
    context: CallContext
    is_sure: bool  # False if the call may be for another instance


class CallerSet(NamedTuple):
    """Unless `is_complete`, a task or unanalysed code may also be a caller."""

    known: tuple[Caller, ...] = ()
    is_complete: bool = False


type _CallerIndex = dict[AccessPath | None, list[Caller]]  # by instance; None for an unknown instance


class CallerFinder:
    def __init__(
        self,
        project: PlcProject,
        queries: QueryCache,
        symbols: SymbolResolver,
        types: TypeResolver,
        names: NameResolver,
        visibility: VisibilityAnalysis,
        call_graph: CallGraph,
        uses: UseResolver,
    ) -> None:
        self._project = project
        self._queries = queries
        self._symbols = symbols
        self._types = types
        self._names = names
        self._visibility = visibility
        self._call_graph = call_graph
        self._uses = uses

    def find_callers(self, frame: CallFrame) -> CallerSet:
        if caller := frame.caller:
            return CallerSet((Caller(caller, frame.is_sure),), bool(caller.site.branch))
        if frame.this and frame.this.is_known and frame.scope.kind in (ScopeKind.BLOCK, ScopeKind.PROGRAM):
            return self._queries.memoize(CallerSet(), self._compute_body_callers, frame.scope, frame.this)
        return CallerSet()

    def list_calling_tasks(self, scope: Scope) -> list[str]:
        """Return the names of the tasks that call the program `scope` directly."""
        return [task.name for task in self._project.tasks if scope.key in task.programs]

    def may_be_called_by_code(self, program: Scope) -> bool:
        uses = self._uses.find_path_uses(AccessPath(program))
        return any(use.role in (UseKind.CALLED, UseKind.UNPARSED) for use in uses)

    def _compute_body_callers(self, scope: Scope, this: AccessPath) -> CallerSet:
        callers: list[Caller] = []
        is_complete = not self.list_calling_tasks(scope)
        for use in dict.fromkeys(self._iter_candidate_calls(scope, this)):
            index: _CallerIndex = self._queries.memoize({None: []}, self._index_callers, use, scope)
            is_complete &= None not in index
            if this in index:
                callers += index[this]
            elif () in this.steps or any(path and () in path.steps for path in index):
                aliases = (path for path in index if path and may_alias(path, this))
                callers += (Caller(caller.context, False) for path in aliases for caller in index[path])
        return CallerSet(tuple(callers), is_complete and bool(callers))

    def _iter_candidate_calls(self, scope: Scope, this: AccessPath) -> Iterator[NameUse]:
        """Yield the uses that may call the body of `scope`: by name, through THIS or SUPER, or through a pointer."""
        uses = list(self._uses.find_path_uses(this))
        actual = self._types.get_path_type(this)
        lineage = self._symbols.get_base_classes(actual) if isinstance(actual, Scope) else []
        for key in ("this", "super"):
            uses += self._visibility.find_uses(key, [block.path for block in lineage if block.path])
        yield from (use for use in uses if use.role in (UseKind.CALLED, UseKind.UNPARSED))
        if self._visibility.has_escaped(this):
            for path in self._visibility.find_referring_files(this, *(variable.key for variable in scope.inputs[:1])):
                yield from self._queries.memoize(list[NameUse](), self._find_indirect_calls, path, scope)

    def _find_indirect_calls(self, path: str, scope: Scope) -> list[NameUse]:
        """Return the calls in the file `path` whose declared callee is `scope` or one of its base classes."""
        lineage = self._symbols.get_base_classes(scope)
        return [
            use
            for nested in self._project.get_file_scope(path).list_scopes()
            for use in self._project.get_def_use_index(nested).calls
            for routine in self._names.resolve_callees(use.target, make_static_context(use.site))
            if routine.scope in lineage
        ]

    def _index_callers(self, use: NameUse, scope: Scope) -> _CallerIndex:
        if use.site.unknown_reason or not (frames := self._call_graph.find_frames(use.site.scope)):
            return {None: []}
        index: _CallerIndex = {}
        for frame in frames:
            for context in self._call_graph.enumerate_contexts(use, frame):
                routines = self._names.resolve_callees(use.target, context)
                for routine in routines:
                    if routine.this and not routine.this.is_known:
                        index[None] = []
                    elif self._symbols.find_body(routine.scope) is scope:
                        index.setdefault(routine.this, []).append(Caller(context, len(routines) == 1))
        return index
