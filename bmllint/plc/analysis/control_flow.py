"""The control-flow graph of a body, built from its statement AST."""

import sys
from collections import defaultdict
from typing import NamedTuple

from bmllint.plc.syntax.statements import (
    CaseStatement,
    ContinueStatement,
    ExitStatement,
    IfStatement,
    JumpStatement,
    LabelStatement,
    LoopStatement,
    RepeatStatement,
    ReturnStatement,
    Statement,
    StatementList,
    TryStatement,
    UnparsedStatement,
)

ENTRY, EXIT = -1, sys.maxsize


class _LoopJumps(NamedTuple):
    exits: set[int]
    continues: set[int]


class ControlFlowGraph:
    """A node is ENTRY, EXIT, or the start offset of a simple statement or of a clause of a compound one."""

    def __init__(self, body: StatementList) -> None:
        self.predecessors: defaultdict[int, set[int]] = defaultdict(set)
        self.unparsed_nodes: set[int] = set()
        self._loops: list[_LoopJumps] = []
        self._jumps: defaultdict[str, set[int]] = defaultdict(set)
        self._labels: list[LabelStatement] = []
        self._add_node(EXIT, self._add_statements(body, {ENTRY}))
        for label in self._labels:
            self._add_node(label.start, self._jumps[label.label.lower()])

    def _add_node(self, node: int, incoming: set[int]) -> set[int]:
        self.predecessors[node] |= incoming
        return {node}

    def _add_statements(self, body: StatementList | None, incoming: set[int]) -> set[int]:
        """Return the nodes from which control passes to the statement after `body`."""
        for statement in body.statements if body else ():
            incoming = self._add_statement(statement, incoming)
        return incoming

    def _add_statement(self, statement: Statement, incoming: set[int]) -> set[int]:
        outgoing: set[int] = set()
        match statement:
            case IfStatement():
                for test, body in statement.branches:
                    incoming = self._add_node(test.start, incoming)
                    outgoing |= self._add_statements(body, incoming)
                return outgoing | self._add_statements(statement.else_body, incoming)
            case CaseStatement():
                selector = self._add_node(statement.selector.start, incoming)
                bodies = (*(arm.body for arm in statement.arms), statement.else_body)
                return outgoing.union(*(self._add_statements(body, selector) for body in bodies))
            case LoopStatement():
                return self._add_loop(statement, incoming)
            case TryStatement():
                return self._add_try(statement, incoming)
        return self._add_simple_statement(statement, self._add_node(statement.start, incoming))

    def _add_simple_statement(self, statement: Statement, node: set[int]) -> set[int]:
        match statement:
            case ReturnStatement():
                self._add_node(EXIT, node)
            case ExitStatement() if self._loops:
                self._loops[-1].exits.update(node)
            case ContinueStatement() if self._loops:
                self._loops[-1].continues.update(node)
            case JumpStatement():
                self._jumps[statement.label.lower()] |= node
            case LabelStatement():
                self._labels.append(statement)
                return node
            case UnparsedStatement():
                self.unparsed_nodes |= node
                return node
            case _:
                return node
        return node if statement.is_conditional else set()  # a jump under {IF} may not be compiled

    def _add_loop(self, loop: LoopStatement, incoming: set[int]) -> set[int]:
        self._loops.append(jumps := _LoopJumps(set(), set()))
        test = {loop.clause.start}
        first_iteration = incoming if isinstance(loop, RepeatStatement) else self._add_node(loop.clause.start, incoming)
        self._add_node(loop.clause.start, self._add_statements(loop.body, first_iteration | test) | jumps.continues)
        return test | self._loops.pop().exits

    def _add_try(self, statement: TryStatement, incoming: set[int]) -> set[int]:
        outgoing = self._add_statements(statement.body, incoming)
        throwing = incoming | {node for node in self.predecessors if statement.body.start <= node < statement.body.end}
        if statement.exception:
            throwing = self._add_node(statement.exception.start, throwing)
        return self._add_statements(statement.final_body, outgoing | self._add_statements(statement.handler, throwing))
