"""Precedence-climbing parser for expressions, initializers and types."""

import re
from collections.abc import Callable

from bmllint.plc.syntax.ast import (
    ArrayInitializer,
    ArrayType,
    BitAccess,
    CallArgument,
    CallExpression,
    Dereference,
    Expression,
    GlobalName,
    IndexExpression,
    LiteralExpression,
    MemberAccess,
    Name,
    NamedType,
    Operation,
    PointerType,
    StringType,
    StructInitializer,
    TypeExpression,
    TypeOperand,
)
from bmllint.plc.syntax.lexer import TokenStream

ASSIGNMENTS = (":=", "ref=", "s=", "r=")

_LEVELS = ("..", "or or_else", "xor", "and and_then &", "= <>", "< > <= >=", "+ -", "* / mod", "**")
_PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS, 1) for operator in operators.split()}
_SYNONYMS = {"or_else": "or", "and_then": "and", "&": "and"}
_TYPE_STARTS = {("pointer", "to"), ("reference", "to"), ("array", "["), ("string", "("), ("wstring", "(")}
_MAX_REAL = 1e308
_ESCAPE = re.compile(r"\$([0-9a-f]{2}|.)", re.IGNORECASE)
_CONTROLS = {"l": "\n", "n": "\n", "p": "\f", "r": "\r", "t": "\t"}


class ExpressionParser(TokenStream):
    in_declaration = False  # in a declaration, "(a := 1)" is a struct initializer, not an assignment

    def parse_expression(self) -> Expression:
        with self.enter_nesting_level():
            start, target = self.token.start, self._parse_binary(1)
            operator = self.token.key
            if operator + self.peek().key in ASSIGNMENTS[1:]:
                operator += "="
                self.advance()
            elif operator != ":=" or self.in_declaration:
                return target
            self.advance()
            return self._set_span(Operation(operator, target, self.parse_expression()), start)

    def parse_operand(self) -> Expression:
        """Parse an expression without consuming an assignment operator."""
        return self._parse_binary(1)

    def parse_arguments(self) -> list[CallArgument]:
        """Parse an argument list, starting after the opening parenthesis."""
        return [argument for argument in self.parse_list(self._parse_argument, ")") if argument]

    def parse_list[T](self, parse_item: Callable[[], T], closer: str) -> list[T]:
        items = []
        while not self.accept(closer):
            items.append(parse_item())
            if self.token.key != closer:
                self.expect(",")
        return items

    def parse_type_name(self) -> NamedType:
        names = [self.parse_identifier()]
        while self.accept("."):
            names.append(self.parse_identifier())
        if self.accept("<"):  # the values of generic constants
            self.skip_to(frozenset((">", ";")))
            self.expect(">")
        return NamedType(self.get_token_text(names[-1]), tuple(name.key for name in names[:-1]))

    def parse_type(self) -> TypeExpression:
        with self.enter_nesting_level():
            key = self.token.key
            if self.accept("array"):
                self.expect("[")
                ranges = self.parse_list(lambda: None if self.accept("*") else self.parse_expression(), "]")
                self.expect("of")
                return ArrayType([bounds for bounds in ranges if bounds], self.parse_type())
            if self.accept("pointer", "reference"):
                self.expect("to")
                return PointerType(self.parse_type(), key == "reference")
            if self.accept("string", "wstring"):
                length = self.parse_expression() if self.accept("(", "[") else None
                if length and not self.accept(")", "]"):
                    raise self.make_error(") is expected")
                return StringType(length, key == "wstring")
            if self.accept("("):  # an anonymous enumeration
                self.parse_arguments()
                return NamedType(self.get_token_text(self.advance()) if self.token.kind == "name" else "INT")
            return self.parse_type_name()

    def _parse_argument(self) -> CallArgument | None:
        if self.token.kind != "name" or self.peek().key not in (":=", "=>"):
            return CallArgument(None, self.parse_expression())
        key, arrow = self.advance().key, self.advance().key
        # The TwinCAT editor inserts every parameter name, so an argument may have no value.
        return None if self.token.key in (",", ")") else CallArgument(key, self.parse_expression(), arrow == "=>")

    def _set_span(self, expression: Expression, start: int) -> Expression:
        expression.start, expression.end = start, self.previous_end
        return expression

    def _parse_binary(self, min_precedence: int) -> Expression:
        start, left = self.token.start, self._parse_unary()
        while (level := _PRECEDENCE.get(self.token.key, 0)) >= min_precedence:
            operator = self.advance().key
            left = self._set_span(
                Operation(_SYNONYMS.get(operator, operator), left, self._parse_binary(level + 1)), start
            )
        return left

    def _parse_unary(self) -> Expression:
        start = self.token.start
        if self.token.key not in ("-", "+", "not"):
            return self._parse_postfix(self._parse_primary(), start)
        with self.enter_nesting_level():
            operator = self.advance().key
            operands = () if operator == "not" else (LiteralExpression(0),)
            return self._set_span(Operation(operator, *operands, self._parse_unary()), start)

    def _parse_primary(self) -> Expression:
        token = self.token
        node: Expression
        if token.kind == "name" and self.peek().key == "#":
            node = self._parse_typed_literal()
        elif token.key in ("true", "false"):
            node = LiteralExpression(int(self.advance().key == "true"))
        elif token.kind == "number":
            node = LiteralExpression(_parse_number(self.advance().key))
        elif token.kind == "string":
            node = LiteralExpression(_ESCAPE.sub(_unescape, self.get_token_text(self.advance())[1:-1]))
        elif token.kind in ("time", "address"):
            self.advance()
            node = LiteralExpression(None)
        elif self.accept("["):
            node = ArrayInitializer(self.parse_list(self.parse_expression, "]"))
        elif self.accept("("):
            node = self._parse_parenthesized()
        elif self.in_declaration and self.accept("struct"):
            self.expect("(")
            node = StructInitializer(self.parse_arguments())
        elif (token.key, self.peek().key) in _TYPE_STARTS:
            node = TypeOperand(self.parse_type())
        elif self.accept("."):
            node = GlobalName(self.parse_identifier().key)
        else:
            node = Name(self.parse_identifier().key)
        return self._set_span(node, token.start)

    def _parse_typed_literal(self) -> Expression:
        """Parse UDINT#4, or an enumeration member such as E_Mode#Auto."""
        prefix = self.advance().key
        self.advance()
        if self.token.kind == "name" and self.token.key not in ("true", "false"):
            return MemberAccess(Name(prefix), self.advance().key)
        with self.enter_nesting_level():
            literal = self._parse_unary()
        if prefix in ("real", "lreal"):
            for part in literal.walk():
                if isinstance(part, LiteralExpression) and isinstance(part.value, int) and part.value < _MAX_REAL:
                    part.value = float(part.value)
        return literal

    def _parse_parenthesized(self) -> Expression:
        if not self.in_declaration:
            inner = self.parse_expression()
            self.expect(")")
            return inner
        arguments = self.parse_arguments()
        return arguments[0].value if len(arguments) == 1 and arguments[0].key is None else StructInitializer(arguments)

    def _parse_postfix(self, base: Expression, start: int) -> Expression:
        while True:
            if self.accept("^"):
                base = Dereference(base)
            elif self.accept("["):
                base = IndexExpression(base, self.parse_list(self.parse_expression, "]"))
            elif self.accept("("):
                base = CallExpression(base, self.parse_arguments())
            elif not self.accept("."):
                return base
            elif self.token.kind in ("name", "number", "address"):
                token = self.advance()
                base = MemberAccess(base, token.key) if token.kind == "name" else BitAccess(base)
            else:
                raise self.make_error("a name is expected")
            self._set_span(base, start)


def _parse_number(text: str) -> float | None:
    base, _, digits = text.replace("_", "").rpartition("#")
    try:
        return int(digits, int(base or 10)) if base or digits.isdigit() else float(digits)
    except ValueError, OverflowError:
        return None


def _unescape(escape: re.Match[str]) -> str:
    code = escape[1]
    return bytes.fromhex(code).decode("cp1252", "replace") if len(code) == 2 else _CONTROLS.get(code.lower(), code)
