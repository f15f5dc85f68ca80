"""Summarizes one FB_MllPrediction instance: its model paths, its calls, and what is unknown."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from bmllint.diagnostics.coverage import Coverage, PlcCall
from bmllint.plc.analysis.abstract_values import (
    AbstractValue,
    AccessPath,
    CallContext,
    CallFrame,
    StringValue,
    get_unknown_reason,
)
from bmllint.plc.analysis.analyzer import Analyzer
from bmllint.plc.analysis.arguments import collect_origins, evaluate_arguments, make_argument, make_origin
from bmllint.plc.analysis.control_dependence import CallDependence, PathDependence, covers_all_elements
from bmllint.plc.analysis.execution import ExecutionAnalysis
from bmllint.plc.analysis.lifecycle import LifecycleAnalysis, find_temporary_variable
from bmllint.plc.call_sites import DATA_TYPES, PREDICTIONS, Argument, Buffer, CallSite, ModelPath, PredictionInstance
from bmllint.plc.coverage import PlcReason, locate_call, make_unchecked_record
from bmllint.plc.syntax.def_use import StatementSite
from bmllint.plc.syntax.library_stubs import METHODS, PARAMETERS, PREDICTION_BLOCK, load_library_stubs

BLOCK = load_library_stubs()[PREDICTION_BLOCK]
CHECKED_METHODS = [BLOCK.children[name.lower()] for name in METHODS]

_COUNTS = {"pDataInp": "nDataInpDim", "pDataOut": "nDataOutDim"}
_SETTINGS = BLOCK.variables["stpredictionparameter"]
_PATH, _CONCURRENCY = load_library_stubs()[PARAMETERS].variables.values()


class InstanceReader:
    def __init__(
        self,
        analyzer: Analyzer,
        execution: ExecutionAnalysis,
        lifecycle: LifecycleAnalysis,
        access_path: AccessPath,
        frames: Sequence[CallFrame],
    ) -> None:
        self.analyzer = analyzer
        self.execution = execution
        self.lifecycle = lifecycle
        self.access_path = access_path
        self.name = access_path.qualified_name
        self.frames = [frame for frame in frames if analyzer.online_reachability.is_reachable(frame.caller)]
        self.values = analyzer.read_path(access_path.append_selectors(_SETTINGS, _PATH), None)
        self.texts = [
            value
            for value in self.values
            if isinstance(value.content, StringValue) and value.content.tail and value.trace and not value.is_default
        ]

    def build_instance(self, shared: set[AccessPath]) -> PredictionInstance:
        """`shared` contains the variables through which the model paths of several instances flow."""
        access_path = self.access_path
        if any(variable.is_conditional for variable in access_path.variables):
            unchecked = self._make_unanalysed_records(
                (locate_frame(self.name, frame), "an instance declared under {IF}") for frame in self.frames
            )
            return PredictionInstance(self.name, path_unknown_because="it is declared under {IF}", unchecked=unchecked)
        calls = self._add_lifecycle_faults(list(self._iter_call_sites()))
        unchecked = self._make_unanalysed_records(self._iter_unanalysed_calls())
        unchecked += (
            make_unchecked_record(reason, parameter, locate_call(self.name, call.method, call.place), cause=cause)
            for call in calls
            for reason, parameter, cause in _iter_unknown_arguments(call)
        )
        concurrency = self._evaluate_max_concurrency()
        if concurrency and concurrency.unknown_because:
            unchecked.append(
                make_unchecked_record(PlcReason.UNKNOWN_CONCURRENCY, self.name, cause=concurrency.unknown_because)
            )
        paths = [self._make_model_path(value, shared) for value in self.texts]
        reason = get_unknown_reason(self.values) or (None if paths else "its path is empty")
        is_executed = self.execution.may_use_instance(access_path)
        is_test = any(self.analyzer.project.is_test_scope(variable.scope) for variable in access_path.variables)
        return PredictionInstance(self.name, paths, reason, concurrency, calls, unchecked, is_executed, is_test)

    @cached_property
    def _predictions(self) -> list[CallFrame]:
        return [
            frame
            for frame in self.frames
            if frame.scope.name in PREDICTIONS and frame.caller and not frame.caller.site.unknown_reason
        ]

    def _add_lifecycle_faults(self, calls: list[CallSite]) -> list[CallSite]:
        """Attach the faults of the whole instance to its first prediction."""
        first = next((index for index, call in enumerate(calls) if call.method in PREDICTIONS), None)
        if first is None:
            return calls
        if variable := find_temporary_variable(self.access_path):
            calls[first] = calls[first]._replace(temporary_variable=(variable.location, variable.name))
        elif self.lifecycle.is_never_configured(self.access_path, self._predictions):
            calls[first] = calls[first]._replace(lacks_configure=True)
        return calls

    def find_shared_variables(self) -> set[AccessPath]:
        """Return the variables through which more than one of the instance's model paths flows."""
        seen: set[AccessPath] = set()
        twice: set[AccessPath] = set()
        for value in self.texts:
            variables = {source.access_path for source in value.trace}
            twice |= variables & seen
            seen |= variables
        return twice

    def _make_model_path(self, value: AbstractValue, shared: set[AccessPath]) -> ModelPath:
        assert isinstance(value.content, StringValue)
        tail, is_whole, _, cut = value.content
        text_location = make_origin(value.trace[-1])[0]._replace(anchor=f"{self.name}@{_PATH.name}")
        origins = collect_origins([value._replace(trace=value.trace[:-1])])
        is_shared = any(step.access_path in shared for step in value.trace)
        is_executed = all(
            self.execution.may_run(CallFrame(step.site.scope)) for step in value.trace if step.site.branch
        )
        return ModelPath(tail, is_whole, text_location, origins, cut, is_shared, value.uses_initial_value, is_executed)

    def _evaluate_max_concurrency(self) -> Argument[int] | None:
        """Return MaxConcurrency, or None if only the library's default applies."""
        values = self.analyzer.read_path(self.access_path.append_selectors(_SETTINGS, _CONCURRENCY), None)
        explicit_values = tuple(value for value in values if not value.trace or value.trace[0].site.scope.path)
        return (
            make_argument(self.analyzer, _CONCURRENCY, explicit_values, _CONCURRENCY.location)
            if explicit_values
            else None
        )

    def _make_unanalysed_records(self, calls: Iterable[tuple[PlcCall | None, str]]) -> list[Coverage]:
        return [
            make_unchecked_record(PlcReason.UNANALYSED_CODE, self.name, call, cause=cause)
            for call, cause in dict.fromkeys(calls)
        ]

    def _iter_unanalysed_calls(self) -> Iterator[tuple[PlcCall | None, str]]:
        """Yield (call, cause) for each call in code with an unknown effect. `call` is None if it has no location."""
        for frame in self.frames:
            if cause := frame.caller.site.unknown_reason if frame.caller else "a chain of calls that is too long":
                yield locate_frame(self.name, frame), cause
        for use in self.analyzer.uses.find_path_uses(self.access_path):
            if use.site.unknown_reason and not use.site.branch:
                yield None, use.site.unknown_reason

    def _iter_call_sites(self) -> Iterator[CallSite]:
        """Yield one call site per call stack, so that a correct caller does not mask an incorrect one."""
        frames_by_stack: dict[tuple[object, tuple[StatementSite, ...]], list[CallFrame]] = {}
        for frame in self.frames:
            if frame.caller and not frame.caller.site.unknown_reason:
                frames_by_stack.setdefault((frame.callee, _get_call_stack_sites(frame.caller)), []).append(frame)
        predictions = [sites for (_, sites), frames in frames_by_stack.items() if frames[0].scope.name in PREDICTIONS]
        call_dependence = CallDependence(self.analyzer, self.access_path, predictions)
        path_dependence = PathDependence(self.analyzer.project, self.texts)
        conflicts = self.lifecycle.find_task_conflicts(self._predictions)
        seen = set()
        for (_, sites), frames in frames_by_stack.items():
            method, caller, callee = frames[0].scope, frames[0].caller, frames[0].callee
            assert caller and callee
            anchor = f"{self.name}.{method.name}"
            arguments = evaluate_arguments(self.analyzer, self.execution, frames, anchor)
            is_selective = path_dependence.is_selective(sites)
            is_sure = all(frame.is_sure for frame in frames)
            if method.name in PREDICTIONS:
                is_sure &= not call_dependence.is_selective(sites)
                is_sure &= all(covers_all_elements(self.analyzer, context) for context in _get_caller_contexts(caller))
            conflict = next(filter(None, map(conflicts.get, frames)), None)
            is_executed = self.execution.may_run(frames[0])
            contents = ((entry.values, entry.loop_values, entry.pointer_fault) for entry in arguments.values())
            if (key := (callee, conflict, is_executed, *contents)) not in seen:
                seen.add(key)
                yield CallSite(
                    method.name,
                    caller.site.get_location(callee, anchor),
                    arguments,
                    is_selective,
                    is_sure,
                    is_executed,
                    conflict,
                )


def locate_frame(instance: str, frame: CallFrame) -> PlcCall | None:
    """Return the call that creates `frame`, or None if its caller is unknown."""
    if not (caller := frame.caller):
        return None
    site = caller.site
    location = site.get_location(frame.callee) if frame.callee else site.code.get_location(site.start, site.end, "")
    return locate_call(instance, frame.scope.name, location)


def _iter_unknown_arguments(call: CallSite) -> Iterator[tuple[PlcReason, str, str]]:
    """Yield (reason, parameter, cause) for each unknown argument or buffer length of `call`."""
    for parameter, argument in call.arguments.items():
        if argument.unknown_because:
            yield PlcReason.UNKNOWN_ARGUMENT, parameter, argument.unknown_because
        count = call.arguments.get(_COUNTS.get(parameter, ""))
        for buffer in (value for value in argument.values if isinstance(value, Buffer) and value.rest):
            sizes = (kind.size for kind in DATA_TYPES.values() if buffer.segments[0].type in kind.plc_types)
            if not (count and count.values and max(count.values) * next(sizes, 8) <= buffer.size):
                yield PlcReason.UNKNOWN_BUFFER_LENGTH, parameter, buffer.rest or ""


def _get_caller_contexts(call: CallContext) -> list[CallContext]:
    return [call, *(frame.caller for frame in call.frame.get_call_stack() if frame.caller)]


def _get_call_stack_sites(call: CallContext) -> tuple[StatementSite, ...]:
    return tuple(context.site for context in _get_caller_contexts(call))
