"""Checks how an instance is used over time: whether it keeps a loaded model, and which tasks share it."""

from collections.abc import Sequence

from bmllint.diagnostics.finding import TextLocation
from bmllint.plc.analysis.abstract_values import AccessPath, CallFrame, get_integers
from bmllint.plc.analysis.analyzer import Analyzer
from bmllint.plc.analysis.execution import ExecutionAnalysis
from bmllint.plc.analysis.unread_code import is_exposed
from bmllint.plc.call_sites import TaskConflict
from bmllint.plc.syntax.def_use import UseKind
from bmllint.plc.syntax.library_stubs import PREDICTION_BLOCK, load_library_stubs
from bmllint.plc.syntax.symbols import ScopeKind, Variable

_CONFIGURE = load_library_stubs()[PREDICTION_BLOCK].children["configure"]


def find_temporary_variable(instance: AccessPath) -> Variable | None:
    """Return the variable that contains `instance` and is initialized anew in every call, if any."""
    for variable in instance.variables:
        is_local = variable.scope.kind in (ScopeKind.METHOD, ScopeKind.FUNCTION) and variable.section == "var"
        if is_local or variable.section == "var_temp":
            return variable
    return None


class LifecycleAnalysis:
    def __init__(self, analyzer: Analyzer, execution: ExecutionAnalysis) -> None:
        self._analyzer = analyzer
        self._execution = execution
        self._configured = {frame.this for frame in analyzer.call_graph.find_frames(_CONFIGURE)}

    def is_never_configured(self, instance: AccessPath, predictions: Sequence[CallFrame]) -> bool:
        """Return True if the source proves that `instance` predicts and that nothing calls its Configure."""
        if instance in self._configured or None in self._configured:
            return False
        analyzer = self._analyzer
        if analyzer.visibility.has_escaped(instance) and not all(this and this.is_known for this in self._configured):
            return False
        # An unread base class can call a method that contains Configure, also for an instance that the source omits.
        if self._configured and any(
            analyzer.project.has_unread_base(variable.scope) for variable in instance.variables
        ):
            return False
        if not any(map(self._execution.find_calling_programs, predictions)):
            return False
        return not (self._may_be_copy(instance) or is_exposed(analyzer, instance))

    def find_task_conflicts(self, predictions: Sequence[CallFrame]) -> dict[CallFrame, TaskConflict]:
        """Return, for each concurrency ID that two tasks pass, the later of two such calls."""
        if len(self._analyzer.project.tasks) < 2:
            return {}
        first_users: dict[int, tuple[str, TextLocation]] = {}
        conflicts: dict[int, tuple[CallFrame, TaskConflict]] = {}
        for frame in predictions:
            if identified := self._evaluate_concurrency_id(frame):
                number, location = identified
                for task in sorted(self._execution.find_tasks(frame)):
                    other_task, other_location = first_users.setdefault(number, (task, location))
                    if other_task != task:
                        conflicts.setdefault(number, (frame, TaskConflict(number, task, other_task, other_location)))
        return dict(conflicts.values())

    def _evaluate_concurrency_id(self, frame: CallFrame) -> tuple[int, TextLocation] | None:
        """Return the ID and its location, if `frame` always has the same one."""
        actual = self._analyzer.symbols.find_argument(frame, frame.scope.variables["nconcurrencyid"])
        if not (actual and frame.caller):
            return None
        numbers = get_integers(self._analyzer.evaluate_expression(actual, frame.caller))
        return (numbers[0], frame.caller.site.get_location(actual)) if numbers and len(numbers) == 1 else None

    def _may_be_copy(self, instance: AccessPath) -> bool:
        uses = (use for holder in instance.list_holders()[1:] for use in self._analyzer.uses.find_path_uses(holder))
        is_assigned = any(use.role in (UseKind.ASSIGNED, UseKind.OUTPUT) for use in uses)
        return is_assigned or any(variable.is_input or variable.section == "result" for variable in instance.variables)
