"""Control dependence of model paths, calls and array indices on branch conditions."""

from collections.abc import Iterable, Sequence

from bmllint.plc.analysis.abstract_values import LOOP_COUNTER, AbstractValue, AccessPath, CallContext
from bmllint.plc.analysis.analyzer import Analyzer
from bmllint.plc.syntax.ast import Expression, IndexExpression, Reference
from bmllint.plc.syntax.def_use import StatementBlock, StatementSite, UseKind
from bmllint.plc.syntax.project import PlcProject
from bmllint.plc.syntax.symbols import ScopeKind


class PathDependence:
    def __init__(self, project: PlcProject, paths: Sequence[AbstractValue]) -> None:
        block_sets = [
            {branch for source in path.trace for branch in source.site.get_enclosing_blocks()} for path in paths
        ] or [set()]
        trace = [source for path in paths for source in path.trace]
        self._branches = set.union(*block_sets) - set.intersection(
            *block_sets
        )  # branches that control only some of the paths
        indices = (part for source in trace for part in source.expression.walk() if isinstance(part, IndexExpression))
        self._names = _collect_tested_names(self._branches) | _collect_names(
            index for part in indices for index in part.indices
        )
        for scope in {source.site.scope for source in trace}:  # a flag assigned in such a branch carries the dependence
            for key, uses in project.get_def_use_index(scope).uses.items():
                if any(use.role is UseKind.ASSIGNED and use.site.branch in self._branches for use in uses):
                    self._names.add(key)
        self._is_made_by_callers = any(branch.parent is None for branch in self._branches)

    def is_selective(self, sites: Sequence[StatementSite]) -> bool:
        """Return True if a call may run for only some of the model paths. `sites` is its call stack."""
        branches = {branch for site in sites for branch in site.get_enclosing_blocks()}
        return self._is_made_by_callers or bool(
            branches & self._branches or self._names & _collect_tested_names(branches)
        )


class CallDependence:
    """Detects predictions that may be intended for another model.

    A block with several instances may select a prediction by an input, and any program by the model's dimensions.
    """

    def __init__(
        self, analyzer: Analyzer, instance: AccessPath, predictions: Sequence[Sequence[StatementSite]]
    ) -> None:
        holders = (variable.scope for variable in instance.variables)
        blocks = (
            scope
            for scope in holders
            if scope.kind is ScopeKind.BLOCK and len(analyzer.instances.find_instances(scope)) > 1
        )
        self._names = {variable.key for block in blocks for variable in analyzer.symbols.get_inputs(block)}
        for key in ("getinputdim", "getoutputdim") if len(predictions) > 1 else ():
            calls = (
                use.other
                for use in analyzer.visibility.find_uses(key, analyzer.visibility.find_referring_files(instance))
            )
            self._names |= _collect_names(argument for call in calls for argument in call.get_children()[1:])
        self._has_alternatives = len(set(filter(None, map(self._find_selecting_blocks, predictions)))) > 1

    def is_selective(self, sites: Sequence[StatementSite]) -> bool:
        return self._has_alternatives and bool(self._find_selecting_blocks(sites))

    def _find_selecting_blocks(self, sites: Sequence[StatementSite]) -> frozenset[StatementBlock]:
        return frozenset(
            branch
            for site in sites
            for branch in site.get_enclosing_blocks()
            if self._names & _collect_tested_names([branch])
        )


def covers_all_elements(analyzer: Analyzer, call: CallContext) -> bool:
    """Return True if every index of `call` is a loop counter that no enclosing condition tests."""
    tested = _collect_tested_names(call.site.get_enclosing_blocks())
    for index, _ in call.bound:
        values = analyzer.read_path(index, call._replace(bound=()))
        is_counter = all(value.trace and value.trace[0].how == LOOP_COUNTER for value in values)
        if not is_counter or index.variables[-1].key in tested:
            return False
    return True


def _collect_tested_names(branches: Iterable[StatementBlock]) -> set[str]:
    return _collect_names(condition.test for branch in branches for condition in branch.conditions)


def _collect_names(expressions: Iterable[Expression]) -> set[str]:
    return {part.key for expression in expressions for part in expression.walk() if isinstance(part, Reference)}
