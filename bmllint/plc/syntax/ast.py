"""AST nodes for expressions and types. A `key` is an identifier in lower case."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Expression:
    """Base node, compared by identity. `start` and `end` are offsets in the source text."""

    start = end = 0

    def get_children(self) -> Sequence[Expression]:
        return ()

    def walk(self) -> Iterator[Expression]:
        pending = [self]
        while pending:
            yield (expression := pending.pop())
            pending += expression.get_children()


class LiteralExpression(Expression):
    """`value` is None for literals that the analysis ignores, such as durations."""

    def __init__(self, value: float | str | None) -> None:
        self.value = value


UNKNOWN_VALUE = LiteralExpression(None)


class Reference(Expression):
    """An expression that denotes a variable or a component of one. `key` is its last identifier."""

    key: str


class Name(Reference):
    __match_args__ = ("key",)

    def __init__(self, key: str) -> None:
        self.key = key


class GlobalName(Name):
    """.key, which is looked up only in the global scope."""


class PostfixExpression(Reference):
    __match_args__ = ("base",)

    def __init__(self, base: Expression, key: str | None = None) -> None:
        self.base = base
        self.key = key or (base.key if isinstance(base, Reference) else "")

    def get_children(self) -> Sequence[Expression]:
        return (self.base,)


class MemberAccess(PostfixExpression):
    """base.key"""


class InputParameter(MemberAccess):
    """The input `key` in a call of `base`."""


class OutputParameter(MemberAccess):
    """The output `key => variable` of the call `base`."""


class Dereference(PostfixExpression):
    """base^"""


class BitAccess(PostfixExpression):
    """base.3 or base.%B0"""


class IndexExpression(PostfixExpression):
    def __init__(self, base: Expression, indices: Sequence[Expression]) -> None:
        super().__init__(base)
        self.indices = indices

    def get_children(self) -> Sequence[Expression]:
        return (self.base, *self.indices)


class Operation(Expression):
    """Besides the usual operators: ".." for a range, "in" for the labels of a CASE, and the assignments."""

    __match_args__ = ("operator", "operands")

    def __init__(self, operator: str, *operands: Expression) -> None:
        self.operator = operator
        self.operands = operands

    def get_children(self) -> Sequence[Expression]:
        return self.operands


class CallArgument(NamedTuple):
    """A call argument. `key` is None for a positional argument."""

    key: str | None
    value: Expression
    is_output: bool = False


class CallExpression(Expression):
    __match_args__ = ("callee", "arguments")

    def __init__(self, callee: Expression, arguments: Sequence[CallArgument]) -> None:
        self.callee = callee
        self.arguments = arguments

    def get_children(self) -> Sequence[Expression]:
        return (self.callee, *(argument.value for argument in self.arguments))


class StructInitializer(Expression):
    """The initializer of a struct or a function block."""

    def __init__(self, arguments: Sequence[CallArgument]) -> None:
        self.arguments = arguments

    def get_children(self) -> Sequence[Expression]:
        return [argument.value for argument in self.arguments]


class ArrayInitializer(Expression):
    """The initializer of an array. A repetition such as 3(0) is parsed as a CallExpression."""

    def __init__(self, items: Sequence[Expression]) -> None:
        self.items = items

    def get_children(self) -> Sequence[Expression]:
        return self.items


class TypeOperand(Expression):
    """A type that is not a plain name, as the operand of SIZEOF or __NEW."""

    __match_args__ = ("type",)

    def __init__(self, type_expression: TypeExpression) -> None:
        self.type = type_expression


class NamedType(NamedTuple):
    name: str  # as written, without its namespace
    namespace: tuple[str, ...] = ()  # in lower case

    @property
    def key(self) -> str:
        """The qualified name in lower case, such as inference.st_sample."""
        return ".".join((*self.namespace, self.name.lower()))


class StringType(NamedTuple):
    length: Expression | None
    is_wide: bool


class ArrayType(NamedTuple):
    ranges: Sequence[Expression]  # empty for ARRAY[*]
    element: TypeExpression


class PointerType(NamedTuple):
    target: TypeExpression
    is_reference: bool


type TypeExpression = NamedType | StringType | ArrayType | PointerType
