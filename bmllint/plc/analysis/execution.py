"""Finds the programs and tasks that run a call frame."""

from bmllint.plc.analysis.abstract_values import AccessPath, CallFrame
from bmllint.plc.analysis.analyzer import Analyzer
from bmllint.plc.analysis.control_dependence import covers_all_elements
from bmllint.plc.syntax.ast import Reference
from bmllint.plc.syntax.symbols import Scope, ScopeKind


class ExecutionAnalysis:
    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        self._project = analyzer.project
        self._queries = analyzer.queries

    def find_calling_programs(self, frame: CallFrame) -> frozenset[Scope]:
        """Return the programs from whose body a chain of calls certainly leads to `frame`."""
        return self._queries.memoize(frozenset[Scope](), self._compute_calling_programs, frame)

    def find_tasks(self, frame: CallFrame) -> set[str]:
        programs = self.find_calling_programs(frame)
        return {task for program in programs for task in self._analyzer.callers.list_calling_tasks(program)}

    def may_run(self, frame: CallFrame) -> bool:
        """Return False if `frame` runs only in programs that nothing calls. Without tasks, every program may run."""
        if not self._project.tasks or self._project.has_unread_code:
            return True
        return self._queries.memoize(True, self._compute_may_run, frame.get_call_stack()[-1])

    def may_use_instance(self, instance: AccessPath) -> bool:
        """Return False if `instance` belongs to a program or call that never runs."""
        root = instance.root
        if isinstance(root, Scope) and root.kind is ScopeKind.PROGRAM:
            return self.may_run(CallFrame(root, AccessPath(root)))
        return not isinstance(root, CallFrame) or self.may_run(root)

    def _compute_calling_programs(self, frame: CallFrame) -> frozenset[Scope]:
        programs = frozenset([frame.scope] if frame.scope.kind is ScopeKind.PROGRAM else [])
        for context, is_sure in self._analyzer.callers.find_callers(frame).known:
            if (
                is_sure
                and self._analyzer.reachability.is_reachable(context)
                and covers_all_elements(self._analyzer, context)
            ):
                programs |= self.find_calling_programs(context.frame)
        return programs

    def _compute_may_run(self, frame: CallFrame) -> bool:
        if frame.scope.owner.kind is ScopeKind.PROGRAM:
            return self._queries.memoize(False, self._is_program_called, frame.scope.owner)
        if frame.this and not self.may_use_instance(frame.this):
            return False
        is_global = frame.this and isinstance(root := frame.this.root, Scope) and root.kind is ScopeKind.GLOBALS
        if is_global and (callers := self._analyzer.callers.find_callers(frame)).is_complete:
            return any(self.may_run(caller.context.frame) for caller in callers.known)
        return True

    def _is_program_called(self, program: Scope) -> bool:
        """Return True if a task calls `program`, or code that may run calls it or one of its members."""
        if self._analyzer.callers.list_calling_tasks(program):
            return True
        for scope in self._project.find_scopes_with_name(program.key):
            owner, index = scope.owner, self._project.get_def_use_index(scope)
            callees = (part for use in index.calls for part in use.target.walk() if isinstance(part, Reference))
            has_call = any(part.key == program.key for part in callees) or any(
                program.key in code.words for code in index.skipped
            )
            if has_call and owner is not program and self.may_run(CallFrame(owner)):
                return True
        return False
