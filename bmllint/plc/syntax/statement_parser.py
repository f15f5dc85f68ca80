"""Recursive-descent parser for statements. A statement with a syntax error becomes an UnparsedStatement."""

from collections.abc import Callable

from bmllint.plc.syntax.ast import UNKNOWN_VALUE, Expression, LiteralExpression, Name, Operation
from bmllint.plc.syntax.expression_parser import ExpressionParser
from bmllint.plc.syntax.lexer import MAX_NESTING, STRUCTURE_WORDS, SourceError
from bmllint.plc.syntax.statements import (
    CaseArm,
    CaseStatement,
    Clause,
    ContinueStatement,
    ExitStatement,
    ExpressionStatement,
    ForStatement,
    IfBranch,
    IfStatement,
    JumpStatement,
    LabelStatement,
    RepeatStatement,
    ReturnStatement,
    Statement,
    StatementList,
    TryStatement,
    UnparsedStatement,
    WhileStatement,
)
from bmllint.plc.syntax.symbols import Scope, SkippedCode

_ALTERNATIVES = frozenset(("elsif", "else", "__catch", "__finally"))
_TERMINATORS = _ALTERNATIVES | {"end_if", "end_case", "end_for", "end_while", "until", "end_repeat", "__endtry", ""}
_STOPS = STRUCTURE_WORDS | {";"}


def parse_body(scope: Scope) -> StatementList:
    """Parse the body of `scope`. A graphical body, or one with unbalanced keywords, is one UnparsedStatement."""
    code = scope.source_object.body
    if scope.source_object.is_graphical:
        skipped = SkippedCode("it is graphical", code.get_location(0, 0), code.text.lower(), False)
        reason = f"the graphical body of {scope.qualified_name}"
    else:
        try:
            return _StatementParser(scope).parse()
        except SourceError as error:
            # The concatenated branches of an {IF} pragma need not be valid syntax.
            is_syntax_error = "{end_if" not in code.text.lower() or "conflict" in error.reason
            location = code.get_location(error.offset, error.offset)
            skipped = SkippedCode(error.reason, location, code.text.lower(), is_syntax_error)
            name = scope.qualified_name
            reason = f"the body of {name}, which cannot be read" if is_syntax_error else f"{{IF}} in {name}"
    body = StatementList(0)
    body.statements.append(statement := UnparsedStatement(skipped, reason))
    body.end = statement.end = len(code.text)
    return body


def describe_unreadable_statement(scope: Scope) -> str:
    return f"a statement of {scope.qualified_name} that cannot be read"


class _StatementParser(ExpressionParser):
    def __init__(self, scope: Scope) -> None:
        super().__init__(scope.source_object.body.text)
        self._scope = scope
        self._compound_depth = 0
        self._compound_parsers: dict[str, Callable[[], Statement]] = {
            "if": self._parse_if,
            "case": self._parse_case,
            "for": self._parse_for,
            "while": self._parse_while,
            "repeat": self._parse_repeat,
            "__try": self._parse_try,
        }

    def parse(self) -> StatementList:
        body = self._parse_statement_list()
        if self.token.kind != "end":
            opener = "IF, CASE or __TRY" if self.token.key in _ALTERNATIVES else "opening keyword"
            raise self.make_error(f"{self.token.key.upper()} has no matching {opener}")
        body.start, body.end = 0, len(self.text)
        return body

    def _parse_statement_list(self, arms: list[CaseArm] | None = None) -> StatementList:
        """Parse statements up to a terminating keyword. In a CASE, each label list appends a new arm to `arms`."""
        first_body = body = StatementList(self.previous_end)
        while self.token.key not in _TERMINATORS:
            if self.accept(";"):
                continue
            start = self.token.start
            statement = self._parse_statement(arms is not None)
            if isinstance(statement, Statement):
                statement.start, statement.end = start, self.previous_end
                statement.is_conditional = self.is_conditional(start, self.previous_end)
                body.statements.append(statement)
            elif arms is not None:
                body.end = start
                arms.append(CaseArm(statement, body := StatementList(self.previous_end)))
        body.end = self.previous_end
        return first_body

    def _parse_statement(self, is_in_case: bool) -> Statement | list[Expression]:
        """Return the next statement, or the labels of the next arm if `is_in_case`."""
        if parse_compound := self._compound_parsers.get(self.token.key):
            if self._compound_depth >= MAX_NESTING:
                raise self.make_error(f"it is nested more than {MAX_NESTING} levels deep")
            self.advance()
            self._compound_depth += 1
            statement = parse_compound()
            self._compound_depth -= 1
            return statement
        first = self.position
        try:
            return self._parse_simple_statement(is_in_case)
        except SourceError as error:
            return UnparsedStatement(self._skip_code(first, error), describe_unreadable_statement(self._scope))

    def _parse_simple_statement(self, is_in_case: bool) -> Statement | list[Expression]:
        if self.token.key in ("return", "jmp"):
            return self._parse_jump()
        if self.accept("exit"):
            return ExitStatement()
        if self.accept("continue"):
            return ContinueStatement()
        expressions = [self.parse_expression()]
        while self.accept(","):
            expressions.append(self.parse_operand())
        if is_in_case and self.accept(":"):
            return expressions
        if len(expressions) == 1:
            if isinstance(expressions[0], Name) and self.accept(":"):
                return LabelStatement(expressions[0].key)
            if self.token.key in _STOPS or self.token.kind == "end":
                return ExpressionStatement(expressions[0])
        raise self.make_error("; is expected")

    def _parse_jump(self) -> Statement:
        """Parse RETURN or JMP. With a condition, as in `JMP (bRetry) again`, it becomes an IF statement."""
        keyword = self.advance()
        test = self._parse_clause(self.parse_expression, ")") if self.accept("(") else None
        jump = ReturnStatement() if keyword.key == "return" else JumpStatement(self.parse_identifier().key)
        if test is None:
            return jump
        body = StatementList(test.end)
        jump.start, jump.end, jump.is_conditional = test.end, self.previous_end, test.is_conditional
        body.statements, body.end = [jump], jump.end
        return IfStatement([IfBranch(test, body)], None)

    def _parse_clause(self, parse: Callable[[], Expression], closer: str = "") -> Clause:
        first, start = self.position, self.token.start
        try:
            expression = parse()
            if closer:
                self.expect(closer)
        except SourceError as error:
            skipped = self._skip_code(first, error, closer)
            return Clause(UNKNOWN_VALUE, start, self.previous_end, not skipped.is_syntax_error, skipped)
        return Clause(expression, start, self.previous_end, self.is_conditional(start, self.previous_end))

    def _skip_code(self, first: int, error: SourceError, closer: str = "") -> SkippedCode:
        """Recover from `error` in the code that starts at token index `first`, and consume `closer` if it follows."""
        self.skip_to(_STOPS)
        if self.position == first or self.token.key == closer:
            self.advance()
        words = " ".join(token.key for token in self.tokens[first : self.position])
        location = self._scope.source_object.body.get_location(error.offset, error.offset)
        is_conditional = self.is_conditional(self.tokens[first].start, self.previous_end)
        return SkippedCode(error.reason, location, words, not is_conditional)

    def _parse_optional_body(self, keyword: str) -> StatementList | None:
        return self._parse_statement_list() if self.accept(keyword) else None

    def _parse_closed_body(self, closer: str) -> StatementList:
        body = self._parse_statement_list()
        self.expect(closer)
        return body

    def _parse_if(self) -> Statement:
        branches: list[IfBranch] = []
        while not branches or self.accept("elsif"):
            branches.append(IfBranch(self._parse_clause(self.parse_expression, "then"), self._parse_statement_list()))
        else_body = self._parse_optional_body("else")
        self.expect("end_if")
        return IfStatement(branches, else_body)

    def _parse_case(self) -> Statement:
        selector = self._parse_clause(self.parse_expression, "of")
        arms: list[CaseArm] = []
        if (unlabelled := self._parse_statement_list(arms)).statements:
            arms.insert(0, CaseArm([UNKNOWN_VALUE], unlabelled))
        else_body = self._parse_optional_body("else")
        self.expect("end_case")
        return CaseStatement(selector, arms, else_body)

    def _parse_for(self) -> Statement:
        return ForStatement(self._parse_clause(self._parse_for_header, "do"), self._parse_closed_body("end_for"))

    def _parse_for_header(self) -> Expression:
        variable = self.parse_operand()
        self.expect(":=")
        first = self.parse_operand()
        self.expect("to")
        last, step = self.parse_operand(), self.parse_operand() if self.accept("by") else LiteralExpression(1)
        return Operation("for", variable, first, last, step)

    def _parse_while(self) -> Statement:
        return WhileStatement(self._parse_clause(self.parse_expression, "do"), self._parse_closed_body("end_while"))

    def _parse_repeat(self) -> Statement:
        body = self._parse_closed_body("until")
        test = self._parse_clause(self.parse_expression)
        self.accept(";")
        self.expect("end_repeat")
        return RepeatStatement(test, body)

    def _parse_try(self) -> Statement:
        body, exception, handler = self._parse_statement_list(), None, None
        if self.accept("__catch"):
            if self.accept("(") and not self.accept(")"):
                exception = self._parse_clause(self.parse_operand, ")")
            handler = self._parse_statement_list()
        final_body = self._parse_optional_body("__finally")
        self.expect("__endtry")
        return TryStatement(body, exception, handler, final_body)
