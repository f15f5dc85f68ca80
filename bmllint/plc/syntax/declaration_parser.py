"""Parser for declarations. A declaration with a syntax error is skipped, and its variables are unknown."""

import re

from bmllint.plc.syntax.ast import (
    Expression,
    LiteralExpression,
    NamedType,
    Operation,
    PointerType,
    StructInitializer,
    TypeExpression,
)
from bmllint.plc.syntax.expression_parser import ExpressionParser
from bmllint.plc.syntax.lexer import SourceError
from bmllint.plc.syntax.symbols import InstanceConfiguration, Scope, ScopeKind, SkippedCode, Variable
from bmllint.plc.syntax.twincat_xml import SourceObject

_KINDS = {
    "program": ScopeKind.PROGRAM,
    "function_block": ScopeKind.BLOCK,
    "functionblock": ScopeKind.BLOCK,
    "function": ScopeKind.FUNCTION,
    "interface": ScopeKind.INTERFACE,
    "method": ScopeKind.METHOD,
    "property": ScopeKind.PROPERTY,
    "type": ScopeKind.ALIAS,
}
_MODIFIERS = ("public", "private", "protected", "internal", "final", "abstract")
_QUALIFIERS = ("constant", "retain", "non_retain", "persistent")
_SECTION = re.compile(r"var(?:_(?:input|output|in_out|global|temp|stat|inst|external|config|generic))?")
_SECTION_ENDS = frozenset(("end_var", "end_struct", "end_union"))
_SET_FROM_OUTSIDE = ("tcinitsymbol", "tclinkto", "tcretain", "tcpersistent", "'noinit'", "'no_init'")


def parse_scope(source_object: SourceObject, parent: Scope | None = None) -> Scope:
    scope = Scope(source_object, parent)
    try:
        _DeclarationParser(scope).parse()
    except SourceError as error:
        raise SourceError(
            error.reason, source_object.declaration.get_location(error.offset, error.offset).span.start
        ) from None
    if parent and parent.result and parent.kind is ScopeKind.PROPERTY:
        value = Variable(scope, parent.name, "result" if source_object.tag == "Get" else "var_input")
        value.type = parent.result.type
        scope.variables[value.key] = scope.result = value
    scope.children = {child.name.lower(): parse_scope(child, scope) for child in source_object.children}
    return scope


class _DeclarationParser(ExpressionParser):
    in_declaration = True

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope.source_object.declaration.text)
        self.scope = scope

    def parse(self) -> None:
        scope = self.scope
        scope.pragmas = self.pragmas
        if scope.source_object.tag == "GVL":
            scope.kind = ScopeKind.GLOBALS
        elif scope.parent is None or self.token.key in _KINDS:
            self._parse_header()
        while self.token.kind != "end":
            if _SECTION.fullmatch(section := self.advance().key):
                self._parse_section(section)
            elif self.token.key == ":":
                self._skip_declaration(
                    self.position - 1, self.make_error("the declaration stands outside VAR and END_VAR")
                )

    def _parse_header(self) -> None:
        scope = self.scope
        if self.token.key not in _KINDS:
            raise self.make_error("PROGRAM, FUNCTION_BLOCK, FUNCTION or TYPE is expected")
        scope.kind = _KINDS[self.advance().key]
        while self.token.key in _MODIFIERS:
            scope.is_abstract |= self.advance().key == "abstract"
        name = self.parse_identifier()
        scope.name = self.get_token_text(name)
        if self.accept("var_generic"):
            self._parse_section("var_generic")
        if self.accept("extends"):
            scope.extends = self.parse_type_name().key
        while self.accept("implements", ","):
            scope.interfaces.append(self.parse_type_name().key)
        if not self.accept(":"):
            return
        if scope.kind is ScopeKind.ALIAS and self.token.key in ("struct", "union"):
            scope.kind = ScopeKind.STRUCT if self.advance().key == "struct" else ScopeKind.UNION
            self._parse_section("var")
            return
        scope.result = result = Variable(scope, scope.name, "result", name.start)
        if scope.kind is ScopeKind.ALIAS:
            result.type = self._parse_enumeration() if self.token.key == "(" else self._parse_type(result)
            result.initial = self.parse_expression() if self.accept(":=") else None
            result.is_conditional = self.is_conditional(name.start, len(self.text))
            self.skip_to(frozenset())
        else:
            result.type = self._parse_type(result)
            scope.variables[result.key] = result

    def _parse_enumeration(self) -> TypeExpression:
        """Parse an enumeration, and declare its members as constants of the scope."""
        self.expect("(")
        last: Expression = LiteralExpression(0)
        distance = 0
        while not self.accept(")"):
            name = self.parse_identifier()
            if self.accept(":="):
                last, distance = self.parse_expression(), 0
            member = Variable(self.scope, self.get_token_text(name), "var", name.start)
            member.type, member.is_constant = NamedType("LINT"), True
            member.initial = Operation("+", last, LiteralExpression(distance))
            member.initial.start, member.initial.end = name.start, name.end
            if self.is_conditional(0, name.end) or self.is_conditional(name.start, len(self.text)):
                member.unknown_because = "is declared near {IF}"
            self.scope.variables.setdefault(member.key, member)
            distance += 1
            self.accept(",")
        return NamedType(self.get_token_text(self.advance()) if self.token.kind == "name" else "INT")

    def _parse_section(self, section: str) -> None:
        qualifiers = set()
        while self.token.key in _QUALIFIERS:
            qualifiers.add(self.advance().key)
        while not self.accept(*_SECTION_ENDS):
            if self.token.kind == "end":
                raise self.make_error("END_VAR or END_STRUCT is expected")
            if self.accept(";"):
                continue
            if section == "var_config":
                self._parse_instance_configuration()
            else:
                self._parse_declaration(section, qualifiers)

    def _parse_declaration(self, section: str, qualifiers: set[str]) -> None:
        first, pragmas = self.position, self.pragmas
        variables: list[Variable] = []
        reason = None
        if section == "var_generic" or any(attribute in pragmas for attribute in _SET_FROM_OUTSIDE):
            reason = "is set from outside"
        elif qualifiers & {"retain", "persistent"}:
            reason = "is persistent"
        try:
            while not variables or self.accept(","):
                name = self.parse_identifier()
                variables.append(Variable(self.scope, self.get_token_text(name), section, name.start))
                if self.accept("at"):
                    self.advance()
                    reason = "is mapped to I/O"
            self.expect(":")
            self._parse_type_and_initializer(variables)
        except SourceError as error:
            self._skip_declaration(first, error)
            reason = "has a declaration that cannot be read"
        is_conditional = self.is_conditional(self.tokens[first].start, self.previous_end)
        for variable in variables if section != "var_external" else ():
            variable.is_constant = "constant" in qualifiers and not variable.is_input
            variable.is_read_only = "constant" in qualifiers
            variable.is_conditional = is_conditional
            variable.unknown_because = "is declared under {IF}" if is_conditional else reason
            self.scope.variables.setdefault(variable.key, variable)

    def _parse_type_and_initializer(self, variables: list[Variable]) -> None:
        first = variables[0]
        declared_type = self._parse_type(first)
        if self.accept("ref"):
            self.expect("=")
            first.initial = self.parse_expression()
        elif self.accept(":="):
            first.initial = self.parse_expression()
        if self.token.key not in _SECTION_ENDS:
            self.expect(";")
        for variable in variables:
            variable.type = PointerType(declared_type, True) if variable.section == "var_in_out" else declared_type
            variable.initial, variable.constructor = first.initial, first.constructor

    def _skip_declaration(self, first: int, error: SourceError) -> None:
        self.skip_to(_SECTION_ENDS | {";"})
        words = " ".join(token.key for token in self.tokens[first : self.position])
        location = self.scope.source_object.declaration.get_location(error.offset, error.offset)
        self.scope.skipped.append(SkippedCode(error.reason, location, words, True))

    def _parse_type(self, variable: Variable) -> TypeExpression:
        """Parse the type of `variable` and the FB_init arguments that follow it."""
        declared_type = self.parse_type()
        if self.accept("("):  # a subrange has the same syntax; its value is never used
            variable.constructor = StructInitializer(self.parse_arguments())
        elif self.token.key == "[":
            variable.constructor = self.parse_expression()
        return declared_type

    def _parse_instance_configuration(self) -> None:
        """Parse an entry of VAR_CONFIG, such as `MAIN.fbAxis.nPosition AT %IW0 : INT`."""
        first = self.position
        try:
            target = self.parse_operand()
            if is_mapped := self.accept("at"):
                self.advance()
            self.expect(":")
            self._parse_type_and_initializer([variable := Variable(self.scope, "", "var_config")])
        except SourceError as error:
            self._skip_declaration(first, error)
        else:
            self.scope.instance_configurations.append(InstanceConfiguration(target, is_mapped, variable.initial))
