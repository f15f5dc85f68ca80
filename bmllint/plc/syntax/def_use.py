"""The def-use index of a scope: where and how each name is used."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from bmllint.diagnostics.finding import TextLocation
from bmllint.plc.syntax.ast import (
    UNKNOWN_VALUE,
    ArrayInitializer,
    CallArgument,
    CallExpression,
    Expression,
    IndexExpression,
    InputParameter,
    MemberAccess,
    Name,
    Operation,
    Reference,
    StructInitializer,
)
from bmllint.plc.syntax.expression_parser import ASSIGNMENTS
from bmllint.plc.syntax.statement_parser import describe_unreadable_statement
from bmllint.plc.syntax.statements import (
    CaseStatement,
    Clause,
    ExpressionStatement,
    ForStatement,
    IfStatement,
    LoopStatement,
    RepeatStatement,
    Statement,
    StatementList,
    TryStatement,
    UnparsedStatement,
)
from bmllint.plc.syntax.symbols import Scope, SkippedCode, Variable
from bmllint.plc.syntax.twincat_xml import CodeText

_MAX_NEGATED_CONDITIONS = 32  # negated conditions kept per ELSE; omitting some over-approximates reachability
_SUBSCRIPT = re.compile(r"\[[^\[\]]*\]|\^")
_DOTTED_NAME = re.compile(r"\b[^\W\d]\w*(?:\s*\.\s*[^\W\d]\w*)*")


class Condition(NamedTuple):
    test: Expression
    holds: bool
    site: StatementSite


class ForHeader(NamedTuple):
    """The head of a FOR loop."""

    variable: Expression
    first: Expression
    last: Expression
    step: Expression
    site: StatementSite


class StatementBlock:
    """A statement sequence: a whole body, a branch of IF or CASE, or a loop body."""

    def __init__(self, parent: StatementBlock | None, start: int, conditions: Sequence[Condition] = ()) -> None:
        self.parent = parent
        self.start = self.end = start
        self.conditions = conditions
        self.counter: ForHeader | None = None

    def iter_ancestors(self) -> Iterator[StatementBlock]:
        branch: StatementBlock | None = self
        while branch:
            yield branch
            branch = branch.parent


class StatementSite(NamedTuple):
    """A statement, or a declaration if `branch` is None. `unknown_reason` is set if its effect is unknown."""

    scope: Scope
    branch: StatementBlock | None = None
    start: int = 0
    end: int = 0
    unknown_reason: str | None = None

    @property
    def code(self) -> CodeText:
        return self.scope.source_object.body if self.branch else self.scope.source_object.declaration

    def get_enclosing_blocks(self) -> list[StatementBlock]:
        return list(self.branch.iter_ancestors()) if self.branch else []

    def get_location(self, expression: Expression, anchor: str = "") -> TextLocation:
        return self.code.get_location(expression.start, expression.end, anchor or self.scope.qualified_name)

    def get_source_text(self, expression: Expression) -> str:
        return " ".join(self.code.text[expression.start : expression.end].split())


class UseKind(Enum):
    ASSIGNED = auto()  # `other` is the value
    BOUND = auto()  # as ASSIGNED, but with REF=
    INPUT = auto()  # block.input in a call of the block; `other` is the value
    OUTPUT = auto()  # the target of =>; `other` is the call
    CALLED = auto()  # `other` is the call
    PASSED = auto()  # `other` is the call
    COPIED = auto()  # `other` is the variable that it is assigned to
    SHARED = auto()  # as COPIED, but with REF= or in an initializer
    UNPARSED = auto()  # in code that was not parsed


class NameUse(NamedTuple):
    role: UseKind
    target: Reference
    site: StatementSite
    other: Expression = UNKNOWN_VALUE
    argument: CallArgument | None = None


class DefUseIndex:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.top = StatementBlock(None, 0)
        self.uses: dict[str, list[NameUse]] = {}
        self.calls: list[NameUse] = []
        self.skipped: list[SkippedCode] = []
        for variable in scope.variables.values():
            self._add_declaration(variable)
        for skipped in scope.skipped:
            self.add_skipped(skipped, f"a declaration of {scope.qualified_name} that cannot be read")

    def add_statement(self, statement: Expression, site: StatementSite) -> None:
        for expression in statement.walk():
            match expression:
                case Operation(operator, (Reference() as target, value)) if operator in ASSIGNMENTS:
                    binds = operator == "ref="
                    value = value if operator in (":=", "ref=") else UNKNOWN_VALUE
                    self._add_use(NameUse(UseKind.BOUND if binds else UseKind.ASSIGNED, target, site, value))
                    if isinstance(value, Reference):
                        self._add_use(NameUse(UseKind.SHARED if binds else UseKind.COPIED, value, site, target))
                case CallExpression(Reference() as callee):
                    self._add_call(expression, callee, site)

    def add_skipped(self, skipped: SkippedCode, unknown_reason: str) -> None:
        self.skipped.append(skipped)
        site = StatementSite(self.scope, unknown_reason=unknown_reason)
        for dotted in dict.fromkeys(_DOTTED_NAME.findall(_SUBSCRIPT.sub("", _SUBSCRIPT.sub("", skipped.words)))):
            first, *keys = (key.strip() for key in dotted.split(".")[:20])
            target: Reference = Name(first)
            for key in keys:
                target = MemberAccess(target, key)
            self._add_use(NameUse(UseKind.UNPARSED, target, site))

    def _add_use(self, use: NameUse) -> None:
        self.uses.setdefault(use.target.key, []).append(use)

    def _add_call(self, call: CallExpression, callee: Reference, site: StatementSite) -> None:
        self.calls.append(use := NameUse(UseKind.CALLED, callee, site, call))
        self._add_use(use)
        for argument in call.arguments:
            if argument.key and not argument.is_output:
                self._add_use(NameUse(UseKind.INPUT, InputParameter(callee, argument.key), site, argument.value))
            if isinstance(argument.value, Reference):
                self._add_use(
                    NameUse(
                        UseKind.OUTPUT if argument.is_output else UseKind.PASSED, argument.value, site, call, argument
                    )
                )

    def _add_declaration(self, variable: Variable) -> None:
        """Index the initializers of `variable`, through which an address can escape."""
        site = StatementSite(self.scope)
        if variable.constructor:
            parts = (
                variable.constructor.get_children()
                if isinstance(variable.constructor, ArrayInitializer)
                else [variable.constructor]
            )
            for part in parts:
                self.add_statement(
                    CallExpression(MemberAccess(Name(variable.key), "fb_init"), get_constructor_arguments(part)), site
                )
        if variable.initial:
            self.add_statement(variable.initial, site)
            self._add_initializer(Name(variable.key), variable.initial, site)

    def _add_initializer(self, target: Reference, value: Expression, site: StatementSite) -> None:
        if isinstance(value, Reference):
            self._add_use(NameUse(UseKind.SHARED, value, site, target))
        elif isinstance(value, StructInitializer):
            for field in value.arguments:
                self._add_initializer(MemberAccess(target, field.key), field.value, site)
        elif isinstance(value, ArrayInitializer):
            for item in value.items:
                self._add_initializer(IndexExpression(target, [UNKNOWN_VALUE]), item, site)


def build_def_use_index(scope: Scope, body: StatementList) -> DefUseIndex:
    index = DefUseIndex(scope)
    _IndexBuilder(index).add_statements(body, index.top)
    return index


class _IndexBuilder:
    """Walks the statement AST, and adds each expression to `index` with the conditions under which it runs."""

    def __init__(self, index: DefUseIndex) -> None:
        self._index = index

    def add_statements(self, body: StatementList, block: StatementBlock) -> None:
        for statement in body.statements:
            self._add_statement(statement, block)

    def _add_statement(self, statement: Statement, block: StatementBlock) -> None:
        match statement:
            case ExpressionStatement(expression):
                self._add_clause(Clause(expression, statement.start, statement.end, statement.is_conditional), block)
            case IfStatement():
                tests: list[Condition] = []
                for test, body in statement.branches:
                    negated = _negate_conditions(tests)
                    tests.append(self._add_clause(test, block))
                    self._add_block(body, block, [*negated, tests[-1]])
                self._add_block(statement.else_body, block, _negate_conditions(tests))
            case CaseStatement():
                selector, tests = self._add_clause(statement.selector, block), []
                for labels, body in statement.arms:
                    tests.append(selector._replace(test=Operation("in", selector.test, *labels)))
                    self._add_block(body, block, tests[-1:])
                self._add_block(statement.else_body, block, _negate_conditions(tests))
            case LoopStatement():
                self._add_loop(statement, block)
            case TryStatement():
                if clause := statement.exception:
                    assignment = Operation(":=", clause.expression, UNKNOWN_VALUE)
                    self._add_clause(clause._replace(expression=assignment), block)
                for body in statement.get_bodies():
                    self._add_block(body, block, ())
            case UnparsedStatement():
                self._index.add_skipped(statement.skipped, statement.reason)

    def _add_loop(self, statement: LoopStatement, parent: StatementBlock) -> None:
        loop = StatementBlock(parent, statement.body.start)
        loop.end = statement.end
        header, _, site = self._add_clause(statement.clause, loop if isinstance(statement, RepeatStatement) else parent)
        if isinstance(statement, ForStatement) and isinstance(header, Operation):
            variable, first, last, step = header.operands
            # The counter's value is unknown outside the loop.
            self._index.add_statement(Operation(":=", variable, UNKNOWN_VALUE), site)
            loop.counter = None if site.unknown_reason else ForHeader(variable, first, last, step, site)
        self.add_statements(statement.body, loop)

    def _add_block(self, body: StatementList | None, parent: StatementBlock, conditions: Sequence[Condition]) -> None:
        if body:
            block = StatementBlock(parent, body.start, conditions)
            block.end = body.end
            self.add_statements(body, block)

    def _add_clause(self, clause: Clause, block: StatementBlock) -> Condition:
        scope = self._index.scope
        if clause.skipped:
            self._index.add_skipped(clause.skipped, describe_unreadable_statement(scope))
            return Condition(UNKNOWN_VALUE, True, StatementSite(scope))
        unknown_reason = f"code under {{IF}} in {scope.qualified_name}" if clause.is_conditional else None
        site = StatementSite(scope, block, clause.start, clause.end, unknown_reason)
        self._index.add_statement(clause.expression, site)
        return Condition(clause.expression, True, site)


def _negate_conditions(conditions: Sequence[Condition]) -> list[Condition]:
    return [condition._replace(holds=False) for condition in conditions[-_MAX_NEGATED_CONDITIONS:]]


def get_constructor_arguments(constructor: Expression) -> Sequence[CallArgument]:
    """Return the FB_init arguments. A single parenthesized argument is parsed as a plain expression."""
    return constructor.arguments if isinstance(constructor, StructInitializer) else [CallArgument(None, constructor)]
