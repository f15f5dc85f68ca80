"""The data types of Structured Text."""

import math
from typing import NamedTuple

from bmllint.plc.syntax.symbols import Scope, ScopeKind

_MAX_SEPARATE_HANDLES = 16
_NAMES_BY_SIZE = {
    1: "BOOL BYTE SINT USINT",
    2: "WORD INT UINT",
    4: "DWORD DINT UDINT REAL TIME DATE DT TOD DATE_AND_TIME TIME_OF_DAY HRESULT",
    8: "LWORD LINT ULINT LREAL LTIME LDATE LDT LTOD",
}
SCALAR_SIZES = {name: size for size, names in _NAMES_BY_SIZE.items() for name in names.split()}


class PlcScalar(NamedTuple):
    name: str
    size: int


class PlcString(NamedTuple):
    capacity: int | None
    is_wide: bool


class PlcArray(NamedTuple):
    bounds: tuple[range, ...] | None
    element: PlcType

    @property
    def length(self) -> int | None:
        return math.prod(bounds.stop - bounds.start for bounds in self.bounds) if self.bounds else None

    def get_subscript(self, flat_index: int) -> tuple[int, ...]:
        indices: list[int] = []
        for bounds in reversed(self.bounds or ()):
            flat_index, position = divmod(flat_index, bounds.stop - bounds.start)
            indices.insert(0, bounds.start + position)
        return tuple(indices)

    def get_flat_index(self, subscript: tuple[int, ...]) -> int:
        position = 0
        for index, bounds in zip(subscript, self.bounds or ()):
            position = position * (bounds.stop - bounds.start) + index - bounds.start
        return position


class PlcPointer(NamedTuple):
    target: PlcType
    is_reference: bool


class OpaqueType(NamedTuple):
    """A library's type, or one that cannot be worked out."""

    name: str


type PlcType = PlcScalar | PlcString | PlcArray | PlcPointer | OpaqueType | Scope


def is_kind(type_: PlcType | None, *kinds: ScopeKind) -> bool:
    return isinstance(type_, Scope) and type_.kind in kinds


def is_reference(type_: PlcType) -> bool:
    return isinstance(type_, PlcPointer) and type_.is_reference


def is_block_handle(type_: PlcType) -> bool:
    """Return True for an interface, and for a pointer or reference to a function block."""
    return (
        is_kind(type_.target, ScopeKind.BLOCK) if isinstance(type_, PlcPointer) else is_kind(type_, ScopeKind.INTERFACE)
    )


def is_registry(type_: PlcType | None) -> bool:
    """Return True for a long array of block handles. Its elements are merged, which keeps the analysis linear."""
    return (
        isinstance(type_, PlcArray) and is_block_handle(type_.element) and (type_.length or 0) > _MAX_SEPARATE_HANDLES
    )


def get_element_type(type_: PlcType) -> PlcType:
    """Return the innermost element type of an array, or `type_` itself."""
    return get_element_type(type_.element) if isinstance(type_, PlcArray) else type_
