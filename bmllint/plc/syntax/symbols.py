"""Symbol tables: scopes and their variables."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from bmllint.diagnostics.finding import TextLocation
from bmllint.plc.syntax.ast import Expression, NamedType, TypeExpression
from bmllint.plc.syntax.twincat_xml import SourceObject


class ScopeKind(Enum):
    PROGRAM = auto()
    BLOCK = auto()
    FUNCTION = auto()
    INTERFACE = auto()
    METHOD = auto()  # also an action, and the Get and Set of a property
    PROPERTY = auto()
    GLOBALS = auto()
    STRUCT = auto()
    UNION = auto()
    ALIAS = auto()  # also an enumeration, whose members are its variables


class Variable:
    """`section` is a keyword such as var_input, or "result"."""

    def __init__(self, scope: Scope, name: str, section: str, start: int = 0) -> None:
        self.scope = scope
        self.name = name
        self.key = name.lower()
        self.section = section
        self.start = start
        self.type: TypeExpression = NamedType("")
        self.initial: Expression | None = None
        self.constructor: Expression | None = None  # the arguments for FB_init
        self.is_constant = False
        self.is_read_only = False  # also VAR_IN_OUT CONSTANT
        self.is_conditional = False
        self.unknown_because: str | None = None  # a predicate to follow the name, such as "is persistent"

    @property
    def is_input(self) -> bool:
        return self.section in ("var_input", "var_in_out")

    @property
    def location(self) -> TextLocation:
        return self.scope.source_object.declaration.get_location(
            self.start, self.start + len(self.name), f"{self.scope.qualified_name}.{self.name}"
        )


class SkippedCode(NamedTuple):
    """Code that was not parsed. `words` is its text in lower case."""

    reason: str
    location: TextLocation
    words: str
    is_syntax_error: bool  # False for valid code that is never parsed, such as a graphical body


class InstanceConfiguration(NamedTuple):
    """An entry of VAR_CONFIG, which gives the variable `target` an I/O address or an initial value."""

    target: Expression
    is_mapped: bool
    initial: Expression | None


class Scope:
    """A POU, method, global variable list or data type, with its symbol table."""

    def __init__(self, source_object: SourceObject, parent: Scope | None) -> None:
        self.source_object = source_object
        self.parent = parent
        self.name = source_object.name
        self.kind = ScopeKind.METHOD
        self.variables: dict[str, Variable] = {}
        self.children: dict[str, Scope] = {}
        self.extends: str | None = None  # a qualified name in lower case, like each of `interfaces`
        self.interfaces: list[str] = []
        self.is_abstract = False
        self.instance_configurations: list[InstanceConfiguration] = []
        self.result: Variable | None = None  # of an alias: its base type and initial value
        self.pragmas = ""
        self.skipped: list[SkippedCode] = []

    @property
    def key(self) -> str:
        return self.name.lower()

    @property
    def path(self) -> str:
        return self.source_object.body.file.path

    @property
    def qualified_name(self) -> str:
        return f"{self.parent.qualified_name}.{self.name}" if self.parent else self.name

    @property
    def owner(self) -> Scope:
        """The top-level scope of the file."""
        return self.parent.owner if self.parent else self

    @property
    def inputs(self) -> Sequence[Variable]:
        return [variable for variable in self.variables.values() if variable.is_input]

    def list_scopes(self) -> list[Scope]:
        """Return this scope and all nested scopes."""
        return [self, *(scope for child in self.children.values() for scope in child.list_scopes())]
