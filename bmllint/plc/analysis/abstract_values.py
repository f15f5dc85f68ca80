"""The abstract domain: access paths, values and call contexts."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple, Protocol

from bmllint.plc.analysis.types import PlcArray, PlcType
from bmllint.plc.call_sites import Truncation
from bmllint.plc.syntax.ast import CallArgument, Expression
from bmllint.plc.syntax.def_use import StatementSite
from bmllint.plc.syntax.symbols import Scope, ScopeKind, Variable

MAX_VALUES = 256  # a larger value set is widened to Unknown
MAX_TRACE_LENGTH = 16  # definitions kept per value, for related locations
LOOP_COUNTER = "counts from"
INITIAL_VALUE = "starts as"

type Subscript = tuple[int, ...]  # empty for any element
type Selector = Variable | Subscript


class UnknownObject(NamedTuple):
    """An object of which only the type is known."""

    type: PlcType
    reason: str
    reference: Variable | None = None  # the reference through which it is accessed


class AccessPath(NamedTuple):
    """A root plus member and index selectors.

    The root is a program, a global variable list, a function block without an instance, or one call of a method or
    function.
    """

    root: Scope | CallFrame | UnknownObject
    steps: tuple[Selector, ...] = ()

    def append_selectors(self, *steps: Selector) -> AccessPath:
        return AccessPath(self.root, self.steps + steps)

    def get_prefix(self, length: int) -> AccessPath:
        return AccessPath(self.root, self.steps[:length])

    def strip_subscripts(self) -> AccessPath:
        """Return the path of the last variable, without the subscripts that follow it."""
        length = len(self.steps)
        while length and not isinstance(self.steps[length - 1], Variable):
            length -= 1
        return self.get_prefix(length)

    def erase_subscripts(self) -> AccessPath:
        """Return the path with "any element" for each subscript."""
        return AccessPath(self.root, tuple(step if isinstance(step, Variable) else () for step in self.steps))

    def list_holders(self) -> list[AccessPath]:
        """Return the root and each prefix that ends in a variable."""
        lengths = (length for length, step in enumerate(self.steps, 1) if isinstance(step, Variable))
        return [self.get_prefix(length) for length in (0, *lengths)]

    @property
    def variables(self) -> list[Variable]:
        return [step for step in self.steps if isinstance(step, Variable)]

    @property
    def is_known(self) -> bool:
        return not isinstance(self.root, UnknownObject)

    @property
    def qualified_name(self) -> str:
        """Such as MAIN.aAxes[2].fbModel."""
        match self.root:
            case CallFrame(scope, this):
                start = f"{this.qualified_name}.{scope.name}" if this else scope.qualified_name
            case root:
                start = root.qualified_name if isinstance(root, Scope) else "?"
        return start + format_selectors(self.steps)


@dataclass(frozen=True)  # mypy does not terminate if these mutually recursive types are all NamedTuples
class CallFrame:
    """An activation of `scope` for the instance `this`. If `caller` is None, its inputs are unknown."""

    scope: Scope
    this: AccessPath | None = None
    caller: CallContext | None = None
    arguments: tuple[CallArgument, ...] = ()
    callee: Expression | None = None
    is_sure: bool = True  # False where the call may be for another instance

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.scope, self.this, self.caller, self.callee))

    def get_call_stack(self) -> list[CallFrame]:
        """Return this frame and its callers, innermost first."""
        return [self, *self.caller.frame.get_call_stack()] if self.caller else [self]


class CallContext(NamedTuple):
    """A statement in a call frame. `bound` gives the values of the variables that it uses as indices."""

    frame: CallFrame
    site: StatementSite
    bound: tuple[tuple[AccessPath, int], ...] = ()
    is_static: bool = False  # resolve declarations only; do not evaluate indices or pointers
    keeps_invalid_index: bool = False  # an index outside the bounds denotes the memory there, not any element


class StringValue(NamedTuple):
    """A string that ends in `tail`. Unless `is_whole`, its prefix is unknown. Truncation is recorded, not applied."""

    tail: str
    is_whole: bool
    min_length: int
    cut: Truncation | None = None


class Address(NamedTuple):
    access_path: AccessPath
    offset: int = 0  # in bytes


class Unknown(NamedTuple):
    reason: str
    unset_pointer: AccessPath | None = None  # the value is that of this pointer, which the source never assigns


class TraceStep(NamedTuple):
    """One definition in a value's trace. `how` is INITIAL_VALUE, "is set to", "is passed" or LOOP_COUNTER."""

    access_path: AccessPath
    how: str
    site: StatementSite
    expression: Expression


class AbstractValue(NamedTuple):
    content: float | StringValue | Address | Unknown
    trace: tuple[TraceStep, ...] = ()  # the last one is nearest to the use
    uses_initial_value: bool = False  # depends on an initial value, which an operator can change at run time
    is_default: bool = False  # depends on a variable that has not been assigned yet


type ValueSet = tuple[AbstractValue, ...]


class Evaluator(Protocol):
    """The queries that make the analysis recursive: an array bound, an index or a pointer needs a value."""

    def evaluate_constant(self, expression: Expression, scope: Scope) -> int | None:
        """Return the value of a constant integer expression in a declaration, or None if it is unknown."""

    def evaluate_expression(self, expression: Expression, context: CallContext) -> ValueSet: ...

    def read_path(self, access_path: AccessPath, context: CallContext | None) -> ValueSet: ...


def make_unknown(reason: str) -> ValueSet:
    return (AbstractValue(Unknown(reason)),)


def join_values(values: Iterable[AbstractValue]) -> ValueSet:
    """Return the lattice join: one value per content, preferring an assigned value to a default."""
    by_content: dict[object, AbstractValue] = {}
    for value in values:
        content = value.content
        first = by_content.setdefault(key := Unknown if isinstance(content, Unknown) else content, value)
        if isinstance(first.content, Unknown) and first.content.unset_pointer and first is not value:
            by_content[key] = value._replace(is_default=first.is_default and value.is_default)
        elif first.is_default and not value.is_default:
            by_content[key] = value._replace(uses_initial_value=True)
        elif value.uses_initial_value and not first.uses_initial_value:
            by_content[key] = first._replace(uses_initial_value=True)
        if len(by_content) > MAX_VALUES:
            return make_unknown(f"it can have more than {MAX_VALUES} values")
    return tuple(by_content.values())


def get_integers(values: ValueSet) -> list[int] | None:
    """Return the contents of `values` if all are integers, else None."""
    contents: list[object] = [value.content for value in values]
    numbers = [content for content in contents if isinstance(content, int)]
    return numbers if len(numbers) == len(values) else None


def get_unknown_reason(values: ValueSet) -> str | None:
    return next((value.content.reason for value in values if isinstance(value.content, Unknown)), None)


def may_overlap(first: Iterable[Selector], second: Iterable[Selector]) -> bool:
    """Return True if one selector sequence is a prefix of the other. An empty subscript matches any."""
    return all(one == other or () in (one, other) for one, other in zip(first, second))


def may_alias(first: AccessPath, second: AccessPath) -> bool:
    is_same_depth = len(first.steps) == len(second.steps)
    return is_same_depth and first.root == second.root and may_overlap(first.steps, second.steps)


def format_selectors(steps: Iterable[Selector]) -> str:
    return "".join(
        f".{step.name}" if isinstance(step, Variable) else f"[{', '.join(map(str, step)) or '*'}]" for step in steps
    )


def make_unknown_path(type_: PlcType, reason: str) -> AccessPath:
    return AccessPath(UnknownObject(type_, reason))


def make_static_context(site: StatementSite) -> CallContext:
    owner = site.scope.owner
    this = (
        AccessPath(owner)
        if owner.kind is ScopeKind.PROGRAM
        else make_unknown_path(owner, f"no instance of {owner.name} is meant")
    )
    return CallContext(CallFrame(site.scope, this), site, is_static=True)


def list_subscripts(array: PlcArray) -> list[Subscript]:
    return list(product(*array.bounds)) if array.bounds and (array.length or 0) <= MAX_VALUES else [()]
