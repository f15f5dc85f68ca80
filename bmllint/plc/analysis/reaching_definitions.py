"""Reaching definitions: a backward search from a use through the control-flow graphs of its callees and callers."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from bmllint.plc.analysis.abstract_values import AccessPath, CallContext, CallFrame, make_static_context
from bmllint.plc.analysis.callers import CallerFinder
from bmllint.plc.analysis.control_flow import ENTRY, EXIT, ControlFlowGraph
from bmllint.plc.analysis.definitions import Definition, DefinitionFinder
from bmllint.plc.analysis.name_resolution import NameResolver, Routine
from bmllint.plc.analysis.queries import QueryCache
from bmllint.plc.syntax.ast import CallExpression, Operation
from bmllint.plc.syntax.def_use import NameUse, StatementSite
from bmllint.plc.syntax.project import PlcProject
from bmllint.plc.syntax.statements import ExpressionStatement
from bmllint.plc.syntax.symbols import Scope, ScopeKind

_MAX_CALLERS = 300  # with more, the search stops and every definition counts as reaching


class ReachingSet(NamedTuple):
    definitions: Iterable[Definition]
    includes_entry: bool  # the initial value, or the argument of a parameter, also reaches the use


class _BodyGraph(NamedTuple):
    graph: ControlFlowGraph
    calls: dict[int, list[NameUse]]  # by node: the calls that may run code of the project
    unconditional_calls: dict[int, CallExpression]  # by node: the call that is the whole statement or assigned value


type _Node = tuple[Scope, int]


class _WriteIndex:
    """The definitions of one variable, indexed so that a search costs only as much as the nodes that it visits."""

    def __init__(self, access_path: AccessPath, writes: Sequence[Definition]) -> None:
        self.access_path = access_path
        self.owner_keys = {"super", *(variable.key for variable in access_path.variables[:-1])}
        self.by_node: dict[_Node, dict[CallFrame, list[Definition]]] = {}
        self.by_call: dict[_Node, list[Definition]] = {}  # by each call on the stack of the write
        self.by_outermost_frame: dict[CallFrame, list[Definition]] = {}
        self.callees: dict[tuple[CallFrame, int], dict[CallFrame, None]] = {}  # by caller and node
        self.constructors: dict[CallFrame, None] = {}
        self.always_assigns: dict[CallFrame, bool] = {}
        for write in writes:
            frame, site = write.context.frame, write.context.site
            if site.branch:
                self.by_node.setdefault((site.scope, site.start), {}).setdefault(frame, []).append(write)
            stack = frame.get_call_stack()
            self.by_outermost_frame.setdefault(stack[-1], []).append(write)
            self.constructors |= {callee: None for callee in stack if callee.scope.key == "fb_init"}
            for callee in stack:
                if (caller := callee.caller) and caller.site.branch:
                    self.by_call.setdefault((caller.site.scope, caller.site.start), []).append(write)
                    self.callees.setdefault((caller.frame, caller.site.start), {})[callee] = None


class ReachingDefinitions:
    def __init__(
        self,
        project: PlcProject,
        queries: QueryCache,
        names: NameResolver,
        callers: CallerFinder,
        definitions: DefinitionFinder,
    ) -> None:
        self._project = project
        self._queries = queries
        self._names = names
        self._callers = callers
        self._definitions = definitions
        self._graphs: dict[Scope, _BodyGraph] = {}
        self._write_indexes: dict[AccessPath, _WriteIndex] = {}

    def find_reaching_definitions(
        self, access_path: AccessPath, writes: Sequence[Definition], context: CallContext | None, follows_callers: bool
    ) -> ReachingSet:
        """Return the `writes` that reach `context`, or all of them if `context` is None."""
        if not (writes and context and context.site.branch):
            return ReachingSet(writes, True)
        index = self._get_write_index(access_path, writes)
        found: list[Definition] = []
        pending, visited, includes_entry = [context], set[CallFrame](), False
        for current in pending:
            if not self._search_body(index, current, found) or current.frame in visited:
                continue
            visited.add(current.frame)
            if current.frame == access_path.root:
                includes_entry = True
                continue
            callers = self._find_all_callers(current.frame) if follows_callers else []
            if not callers or len(pending) + len(callers) > _MAX_CALLERS:
                return ReachingSet((self._propagate_index_bindings(write, context) for write in writes), True)
            pending += (caller for caller in callers if not _apply_inputs(index, caller, current.frame, found))
        if found or includes_entry:
            return ReachingSet(dict.fromkeys(found), includes_entry)
        return ReachingSet(writes, True)  # nothing reaches the code after an unconditional RETURN

    def is_assigned_by_constructor(self, access_path: AccessPath, writes: Sequence[Definition]) -> bool:
        """Return True if an FB_init assigns `access_path` on every path."""
        index = self._get_write_index(access_path, writes)
        return any(self._always_assigns(index, frame) for frame in index.constructors)

    def make_exit_context(self, frame: CallFrame) -> CallContext:
        top = self._project.get_def_use_index(frame.scope).top
        return CallContext(frame, StatementSite(frame.scope, top, EXIT, EXIT))

    def _find_all_callers(self, frame: CallFrame) -> list[CallContext]:
        """Return the callers of `frame`, or [] if some are unknown."""
        if frame.scope.kind is ScopeKind.PROGRAM and self._callers.list_calling_tasks(frame.scope):
            return []
        callers, is_complete = self._callers.find_callers(frame)
        return [caller.context for caller in callers] if is_complete else []

    def _get_write_index(self, access_path: AccessPath, writes: Sequence[Definition]) -> _WriteIndex:
        if access_path not in self._write_indexes:
            self._write_indexes[access_path] = _WriteIndex(access_path, writes)
        return self._write_indexes[access_path]

    def _search_body(self, index: _WriteIndex, context: CallContext, found: list[Definition]) -> bool:
        """Add the definitions between the start of the body and `context` to `found`. Return True on reaching ENTRY."""
        body = self._get_body_graph(context.site.scope)
        predecessors, start = body.graph.predecessors, context.site.start
        call_nodes = [start] if len(body.calls.get(start, ())) > 1 else []  # their order is not known
        pending, visited = sorted(predecessors[start]), set(predecessors[start])
        for node in pending:
            writes = _get_node_writes(index, context.frame, node)
            found += (self._propagate_index_bindings(write, context) for write in writes)
            killing = [write for write in writes if _is_killing(write, context)]
            if all(write.is_input for write in killing) and (node in body.calls or node in body.graph.unparsed_nodes):
                call_nodes.append(node)
            if not (killing or self._is_killed_by_callee(index, context, node)):
                pending += sorted(predecessors[node] - visited)
                visited |= predecessors[node]
        self._queries.count_steps(len(visited) // 16)
        found += self._iter_callee_writes(index, context.frame, pending + call_nodes, bool(call_nodes))
        return ENTRY in visited

    def _iter_callee_writes(
        self, index: _WriteIndex, frame: CallFrame, nodes: Iterable[int], has_call: bool
    ) -> Iterator[Definition]:
        """Yield the writes in other frames that the `nodes` of `frame` may execute."""
        for node in nodes:
            yield from index.by_call.get((frame.scope, node), ())
        own_root = frame.get_call_stack()[-1]
        for root, writes in index.by_outermost_frame.items():
            # A getter is called without brackets, so its callers are not indexed.
            is_accessor = root.scope.parent and root.scope.parent.kind is ScopeKind.PROPERTY
            if is_accessor or (has_call and root != own_root and not self._is_entry_program(root)):
                yield from writes

    def _is_entry_program(self, frame: CallFrame) -> bool:
        return frame.scope.kind is ScopeKind.PROGRAM and not self._callers.may_be_called_by_code(frame.scope)

    def _is_killed_by_callee(self, index: _WriteIndex, context: CallContext, node: int) -> bool:
        call = self._get_body_graph(context.site.scope).unconditional_calls.get(node)
        callees = [
            frame
            for frame in index.callees.get((context.frame, node), ())
            if frame.is_sure and frame.caller and not frame.caller.bound
            if frame.scope.key == "set" or (call and call.callee is frame.callee)
        ]
        if call and (body := self._find_called_body(index, context, call, node)):
            callees.append(body)
        return any(self._always_assigns(index, frame) for frame in callees)

    def _find_called_body(
        self, index: _WriteIndex, context: CallContext, call: CallExpression, node: int
    ) -> CallFrame | None:
        """Return the frame of the body that `call` always runs, if the variable is a member of its instance."""
        for use in self._get_body_graph(context.site.scope).calls.get(node, ()):
            if use.other is call and use.target.key in index.owner_keys:
                match self._names.resolve_callees(use.target, CallContext(context.frame, use.site)):
                    case [Routine(scope, this)] if this and () not in this.steps and scope.parent is None:
                        return CallFrame(scope, this)
        return None

    def _always_assigns(self, index: _WriteIndex, frame: CallFrame) -> bool:
        if frame not in index.always_assigns:
            index.always_assigns[frame] = False  # for a recursive call
            index.always_assigns[frame] = not self._search_body(index, self.make_exit_context(frame), [])
        return index.always_assigns[frame]

    def _get_body_graph(self, scope: Scope) -> _BodyGraph:
        if scope not in self._graphs:
            statements = self._project.get_body(scope)
            body = _BodyGraph(ControlFlowGraph(statements), {}, {})
            for use in self._project.get_def_use_index(scope).calls:
                routines = self._names.resolve_callees(use.target, make_static_context(use.site))
                if use.site.branch and (use.target.key == "super" or any(routine.scope.path for routine in routines)):
                    body.calls.setdefault(use.site.start, []).append(use)
            for statement in statements.walk():
                match statement:
                    case ExpressionStatement(
                        (CallExpression() as call) | Operation(":=", (_, CallExpression() as call))
                    ):
                        if not statement.is_conditional:
                            body.unconditional_calls[statement.start] = call
            self._graphs[scope] = body
        return self._graphs[scope]

    def _propagate_index_bindings(self, write: Definition, context: CallContext) -> Definition:
        """Apply the index bindings of `context` to the earlier `write`, except for indices assigned in between."""
        origin = write.context
        if not (context.bound and origin.frame == context.frame and origin.site.end <= context.site.start):
            return write
        kept = tuple(
            (access_path, number)
            for access_path, number in context.bound
            if not any(
                other.context.frame == origin.frame
                and origin.site.start <= other.context.site.start < context.site.start
                for other in self._definitions.find_definitions(access_path).known
            )
        )
        return write._replace(context=origin._replace(bound=kept + origin.bound))


def _get_node_writes(index: _WriteIndex, frame: CallFrame, node: int) -> list[Definition]:
    """Return the writes of `node` in `frame`. A frame that evaluates a call's result uses those of its instance."""
    by_frame = index.by_node.get((frame.scope, node), {})
    return by_frame.get(frame) or [
        write for other, writes in by_frame.items() if other.this == frame.this for write in writes
    ]


def _apply_inputs(index: _WriteIndex, caller: CallContext, callee: CallFrame, found: list[Definition]) -> bool:
    """Add the definitions by the arguments of `caller` to `found`. Return True if they assign the variable."""
    writes = [write for write in _get_node_writes(index, caller.frame, caller.site.start) if write.is_input]
    found += writes
    is_own_input = callee.this is not None and index.access_path.get_prefix(len(callee.this.steps)) == callee.this
    return any((write.is_must_write or is_own_input) and _has_same_indices(write, caller) for write in writes)


def _has_same_indices(write: Definition, context: CallContext) -> bool:
    return write.context.frame == context.frame and set(write.context.bound) <= set(context.bound)


def _is_killing(write: Definition, context: CallContext) -> bool:
    """Return True if `write` hides earlier definitions from `context`. With an index, only in the same iteration."""
    site = write.context.site
    is_same_iteration = site.end <= context.site.start and site.branch in context.site.get_enclosing_blocks()
    return write.is_must_write and _has_same_indices(write, context) and (is_same_iteration or not write.context.bound)
