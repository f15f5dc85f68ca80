"""Summarizes all FB_MllPrediction instances of a project."""

from collections import Counter

from bmllint.diagnostics.coverage import Coverage, PlcCall
from bmllint.plc.analysis.abstract_values import AccessPath, CallFrame, UnknownObject
from bmllint.plc.analysis.analyzer import Analyzer
from bmllint.plc.analysis.execution import ExecutionAnalysis
from bmllint.plc.analysis.instance_summary import BLOCK, CHECKED_METHODS, InstanceReader, locate_frame
from bmllint.plc.analysis.lifecycle import LifecycleAnalysis
from bmllint.plc.call_sites import PredictionInstance
from bmllint.plc.coverage import PlcReason, make_unchecked_record
from bmllint.plc.syntax.library_stubs import PREDICTION_BLOCK
from bmllint.plc.syntax.symbols import Scope, ScopeKind


def summarize_instances(analyzer: Analyzer) -> tuple[list[PredictionInstance], list[Coverage]]:
    if analyzer.project.find_scope(PREDICTION_BLOCK) is not BLOCK:
        return [], [make_unchecked_record(PlcReason.SHADOWED_BLOCK, BLOCK.name)]
    calls: dict[AccessPath, list[CallFrame]] = {
        access_path: [] for access_path in analyzer.instances.find_instances(BLOCK)
    }
    unchecked: dict[tuple[PlcCall | None, str | None], None] = {}
    for frame in (frame for method in CHECKED_METHODS for frame in analyzer.call_graph.find_frames(method)):
        if frame.this in calls:
            calls[frame.this].append(frame)
        elif caller := frame.caller:
            root = frame.this and frame.this.root
            cause = (
                f"{caller.site.scope.qualified_name}, since {root.reason}"
                if isinstance(root, UnknownObject)
                else caller.site.unknown_reason
            )
            unchecked[locate_frame("", frame), cause] = None
    execution = ExecutionAnalysis(analyzer)
    lifecycle = LifecycleAnalysis(analyzer, execution)
    readers = [
        InstanceReader(analyzer, execution, lifecycle, access_path, frames) for access_path, frames in calls.items()
    ]
    carriers = Counter(variable for reader in readers for variable in reader.find_shared_variables())
    shared = {variable for variable, count in carriers.items() if count > 1}
    records = [make_unchecked_record(PlcReason.UNKNOWN_INSTANCE, call=call, cause=cause) for call, cause in unchecked]
    return [reader.build_instance(shared) for reader in readers], records


def collect_wrapper_names(analyzer: Analyzer) -> set[str]:
    """Return the names of the blocks that contain an instance, and of their instances."""
    holders = (
        instance.get_prefix(length)
        for instance in analyzer.instances.find_instances(BLOCK)
        for length in range(len(instance.steps))
    )
    names = set()
    for holder in holders:
        if isinstance(block := analyzer.types.get_path_type(holder), Scope) and block.kind is ScopeKind.BLOCK:
            names |= {block.key, *(variable.key for variable in holder.variables[-1:])}
    return names
