"""AST nodes for statements. Nodes are compared by identity; `start` and `end` are offsets in the body's text."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bmllint.plc.syntax.ast import Expression
from bmllint.plc.syntax.symbols import SkippedCode


class Clause(NamedTuple):
    """The header of a compound statement. If it has a syntax error, `skipped` is set and `expression` is unknown."""

    expression: Expression
    start: int
    end: int
    is_conditional: bool = False  # under an {IF} pragma
    skipped: SkippedCode | None = None


class Statement:
    start = end = 0
    is_conditional = False  # overlaps an {IF} pragma

    def get_expressions(self) -> Sequence[Expression]:
        """Return the expressions of this statement, without those of nested statements."""
        return ()

    def get_bodies(self) -> Sequence[StatementList]:
        return ()


class StatementList:
    """A whole body, a branch of IF or CASE, or a loop body."""

    def __init__(self, start: int) -> None:
        self.statements: list[Statement] = []
        self.start = self.end = start

    def walk(self) -> Iterator[Statement]:
        """Yield all statements, including nested ones, in source order."""
        for statement in self.statements:
            yield statement
            for body in statement.get_bodies():
                yield from body.walk()


class ExpressionStatement(Statement):
    """A call or an assignment. An assignment is an Operation, since it can also be an operand."""

    __match_args__ = ("expression",)

    def __init__(self, expression: Expression) -> None:
        self.expression = expression

    def get_expressions(self) -> Sequence[Expression]:
        return (self.expression,)


class IfBranch(NamedTuple):
    test: Clause
    body: StatementList


class IfStatement(Statement):
    def __init__(self, branches: Sequence[IfBranch], else_body: StatementList | None) -> None:
        self.branches = branches
        self.else_body = else_body

    def get_expressions(self) -> Sequence[Expression]:
        return [branch.test.expression for branch in self.branches]

    def get_bodies(self) -> Sequence[StatementList]:
        return list(filter(None, (*(branch.body for branch in self.branches), self.else_body)))


class CaseArm(NamedTuple):
    """A label that cannot be read is an unknown expression."""

    labels: Sequence[Expression]
    body: StatementList


class CaseStatement(Statement):
    def __init__(self, selector: Clause, arms: Sequence[CaseArm], else_body: StatementList | None) -> None:
        self.selector = selector
        self.arms = arms
        self.else_body = else_body

    def get_expressions(self) -> Sequence[Expression]:
        return (self.selector.expression, *(label for arm in self.arms for label in arm.labels))

    def get_bodies(self) -> Sequence[StatementList]:
        return list(filter(None, (*(arm.body for arm in self.arms), self.else_body)))


class LoopStatement(Statement):
    def __init__(self, clause: Clause, body: StatementList) -> None:
        self.clause = clause
        self.body = body

    def get_expressions(self) -> Sequence[Expression]:
        return (self.clause.expression,)

    def get_bodies(self) -> Sequence[StatementList]:
        return (self.body,)


class ForStatement(LoopStatement):
    @property
    def header(self) -> Clause:
        """Unless it is skipped, its expression is Operation("for", variable, first, last, step)."""
        return self.clause


class WhileStatement(LoopStatement):
    @property
    def test(self) -> Clause:
        return self.clause


class RepeatStatement(LoopStatement):
    @property
    def test(self) -> Clause:
        """The condition after UNTIL."""
        return self.clause


class TryStatement(Statement):
    """`exception` is the variable that __CATCH assigns."""

    def __init__(
        self,
        body: StatementList,
        exception: Clause | None,
        handler: StatementList | None,
        final_body: StatementList | None,
    ) -> None:
        self.body = body
        self.exception = exception
        self.handler = handler
        self.final_body = final_body

    def get_expressions(self) -> Sequence[Expression]:
        return (self.exception.expression,) if self.exception else ()

    def get_bodies(self) -> Sequence[StatementList]:
        return list(filter(None, (self.body, self.handler, self.final_body)))


class ReturnStatement(Statement):
    pass


class ExitStatement(Statement):
    pass


class ContinueStatement(Statement):
    pass


class JumpStatement(Statement):
    def __init__(self, label: str) -> None:
        self.label = label


class LabelStatement(Statement):
    def __init__(self, label: str) -> None:
        self.label = label


class UnparsedStatement(Statement):
    """A statement with a syntax error, or a whole body that is graphical or unreadable. `reason` describes it."""

    def __init__(self, skipped: SkippedCode, reason: str) -> None:
        self.skipped = skipped
        self.reason = reason
