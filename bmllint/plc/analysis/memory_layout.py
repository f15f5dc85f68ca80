"""Memory layout of variables, and the buffer that starts at an address."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from bmllint.plc.analysis.abstract_values import AccessPath, Address, UnknownObject, format_selectors
from bmllint.plc.analysis.queries import QueryCache
from bmllint.plc.analysis.symbol_resolution import SymbolResolver
from bmllint.plc.analysis.type_resolution import TypeResolver
from bmllint.plc.analysis.types import OpaqueType, PlcArray, PlcScalar, PlcString, PlcType, is_kind
from bmllint.plc.call_sites import ArrayMember, Buffer, MemorySegment
from bmllint.plc.syntax.symbols import Scope, ScopeKind, Variable

PADDING = "padding"

_PACK_MODE = re.compile(r"'pack_mode'\s*:=\s*'(\d)'")
_MAX_SEGMENTS = 8


class TypeLayout(NamedTuple):
    """Size, alignment and member offsets in bytes. Unless `is_exact`, `size` is an estimate for later offsets."""

    size: int = 8
    alignment: int = 8
    is_exact: bool = False
    offsets: tuple[tuple[Variable, int], ...] = ()


class _ByteRange(NamedTuple):
    start: int
    end: int
    type: str | None
    variable: Variable
    is_known: bool = True


class MemoryLayout:
    def __init__(self, queries: QueryCache, symbols: SymbolResolver, types: TypeResolver) -> None:
        self._queries = queries
        self._symbols = symbols
        self._types = types

    def get_size(self, type_: PlcType) -> int | None:
        shape = self._get_layout(type_)
        return shape.size if shape.is_exact else None

    def describe_buffer(self, address: Address) -> Buffer | str:
        """Return the buffer from `address` to the end of the outermost struct or array, or why it is unknown."""
        access_path = address.access_path
        root, outer = access_path.root, self.find_outermost_aggregate(access_path)
        if isinstance(root, UnknownObject):
            # A scalar reference may point into an array; a reference to an array or struct has a known size.
            if not (root.reference and _is_composite(root.type)):
                return root.reason
            outer, variable = access_path.get_prefix(0), root.reference
        elif outer.variables:
            variable = outer.variables[-1]
        else:
            return "it is no address of a variable"
        start = self._compute_offset(outer, access_path) + address.offset
        if start < 0:
            return "it points before its variable"
        runs: list[_ByteRange] = []
        is_complete, rest = True, None
        for run in self._iter_ranges(self._types.get_path_type(outer), 0, start, variable):
            rest = None if run.is_known else f"{run.variable.name} has {run.type}"
            if rest and not runs:
                return rest
            if rest or len(runs) >= _MAX_SEGMENTS:
                is_complete = False
                break
            _append_range(runs, run._replace(start=max(run.start, start)))
        segments = tuple(MemorySegment(r.type, r.end - r.start, r.variable.name, r.variable.location) for r in runs)
        name = (
            variable.name
            + format_selectors(access_path.steps[len(outer.steps) :])
            + f" + {address.offset}" * bool(address.offset)
        )
        segments = segments or (MemorySegment(None, 0, variable.name, variable.location),)
        leading = takewhile(
            lambda element: isinstance(element.steps[-1], Variable) and element != outer, self.iter_elements(address)
        )
        members = tuple(element.variables[-1].name for element in leading)
        return Buffer(name, segments, is_complete, rest, members, self._find_array_member(outer, access_path, start))

    def iter_elements(self, address: Address) -> Iterator[AccessPath]:
        """Yield the consecutive scalars from `address` to the end of the outermost struct or array."""
        outer = self.find_outermost_aggregate(address.access_path)
        elements = self._iter_leaves(outer, self._compute_offset(outer, address.access_path) + address.offset)
        return takewhile(
            lambda path: bool(path.steps) and isinstance(self._types.get_path_type(path), PlcScalar), elements
        )

    def _iter_leaves(self, access_path: AccessPath, start: int) -> Iterator[AccessPath]:
        """Yield the innermost components of `access_path` that end after its byte offset `start`."""
        declared = self._types.get_path_type(access_path)
        shape = self._get_layout(declared)
        if start >= shape.size:
            return
        if isinstance(declared, PlcArray) and declared.length:
            size = max(self._get_layout(declared.element).size, 1)
            for position in range(max(start, 0) // size, declared.length):
                yield from self._iter_leaves(
                    access_path.append_selectors(declared.get_subscript(position)), start - position * size
                )
        elif is_kind(declared, ScopeKind.STRUCT) and shape.offsets:
            for member, offset in shape.offsets:
                yield from self._iter_leaves(access_path.append_selectors(member), start - offset)
        else:
            yield access_path

    def _find_array_member(self, outer: AccessPath, access_path: AccessPath, start: int) -> ArrayMember | None:
        """Describe the array that `access_path` names or indexes, if it is a struct's member with memory after it."""
        array = access_path.strip_subscripts()
        declared = self._types.get_path_type(array)
        size = self.get_size(declared)
        if not (size and isinstance(declared, PlcArray) and len(array.steps) > len(outer.steps)):
            return None
        variable = array.variables[-1]
        following = next(self.iter_elements(Address(array, size)), None)
        remaining = self._compute_offset(outer, array) + size - start
        if following is None or remaining <= 0 or variable.scope.kind is ScopeKind.UNION:
            return None
        return ArrayMember(variable.name, remaining, variable.location, following.variables[-1].name)

    def find_outermost_aggregate(self, access_path: AccessPath) -> AccessPath:
        length = len(access_path.steps)
        while length > 1:
            holder = self._types.get_path_type(access_path.get_prefix(length - 1))
            if not (isinstance(holder, OpaqueType) or _is_composite(holder)):
                break
            length -= 1
        return access_path.get_prefix(length)

    def _compute_offset(self, outer: AccessPath, access_path: AccessPath) -> int:
        """Return the byte offset in `outer`. An unknown index counts as the first, which leaves the largest buffer."""
        offset = 0
        for length in range(len(outer.steps), len(access_path.steps)):
            holder, step = self._types.get_path_type(access_path.get_prefix(length)), access_path.steps[length]
            if isinstance(step, Variable):
                offset += dict(self._get_layout(holder).offsets).get(step, 0)
            elif isinstance(holder, PlcArray):
                offset += holder.get_flat_index(step) * self._get_layout(holder.element).size
        return offset

    def _iter_ranges(self, type_: PlcType, base_offset: int, start: int, variable: Variable) -> Iterator[_ByteRange]:
        """Yield the byte ranges of a value at `base_offset` that end after `start`."""
        self._queries.count_steps(1)
        shape = self._get_layout(type_)
        end = base_offset + shape.size
        if end <= start and (shape.is_exact or base_offset < start):
            return
        if isinstance(type_, PlcArray) and type_.length:
            yield from self._iter_array_ranges(type_, base_offset, start, variable)
        elif isinstance(type_, PlcArray) and isinstance(type_.element, PlcScalar) and base_offset >= start:
            yield _ByteRange(base_offset, base_offset + type_.element.size, type_.element.name, variable)
            yield _ByteRange(base_offset, end, "bounds that are not known", variable, is_known=False)
        elif isinstance(type_, Scope) and type_.kind is ScopeKind.STRUCT and shape.offsets:
            for member, offset in shape.offsets:
                yield from self._iter_ranges(self._types.get_variable_type(member), base_offset + offset, start, member)
        elif shape.is_exact:
            name = type_.name if isinstance(type_, PlcScalar) else "STRING" if isinstance(type_, PlcString) else None
            yield _ByteRange(base_offset, end, name, variable)
        else:
            is_foreign = isinstance(type_, OpaqueType) and type_.name.isidentifier()
            what = f"the type {getattr(type_, 'name', '')} of a library" if is_foreign else "a size that is not known"
            yield _ByteRange(base_offset, end, what, variable, is_known=False)

    def _iter_array_ranges(
        self, array: PlcArray, base_offset: int, start: int, variable: Variable
    ) -> Iterator[_ByteRange]:
        size, length = max(self._get_layout(array.element).size, 1), array.length or 0
        whole: list[_ByteRange] = []
        for run in self._iter_ranges(array.element, 0, 0, variable):
            _append_range(whole, run)
            if len(whole) > 1:
                break
        if len(whole) == 1 and whole[0].end == size:
            yield whole[0]._replace(start=base_offset, end=base_offset + size * length)
            return
        for position in range(max(start - base_offset, 0) // size, length):
            yield from self._iter_ranges(array.element, base_offset + position * size, start, variable)

    def _get_layout(self, type_: PlcType) -> TypeLayout:
        match type_:
            case PlcScalar(_, size):
                return TypeLayout(size, size, True)
            case PlcString(int(capacity), is_wide):
                return TypeLayout((capacity + 1) * (1 + is_wide), 1 + is_wide, True)
            case PlcArray(_, element) if type_.length:
                shape = self._get_layout(element)
                return TypeLayout(shape.size * type_.length, shape.alignment, shape.is_exact)
            case PlcArray(_, element):
                return TypeLayout(alignment=self._get_layout(element).alignment)
            case Scope() if type_.kind in (ScopeKind.STRUCT, ScopeKind.UNION):
                return self._queries.memoize(TypeLayout(), self._compute_struct_layout, type_)
        return TypeLayout()

    def _compute_struct_layout(self, struct: Scope) -> TypeLayout:
        lineage = self._symbols.get_base_classes(struct)
        if lineage[-1].extends or any(scope.skipped for scope in lineage):
            return TypeLayout()
        packing = _PACK_MODE.search(struct.pragmas)
        max_alignment = max(int(packing[1]), 1) if packing else 8
        end, alignment, is_exact, offsets = 0, 1, True, []
        for scope in reversed(lineage):
            for member in scope.variables.values():
                shape = self._get_layout(self._types.get_variable_type(member))
                member_alignment = min(shape.alignment, max_alignment)
                offset = 0 if struct.kind is ScopeKind.UNION else end + -end % member_alignment
                offsets.append((member, offset))
                end, alignment, is_exact = (
                    max(end, offset + shape.size),
                    max(alignment, member_alignment),
                    is_exact and shape.is_exact,
                )
            end += -end % alignment
        return TypeLayout(end, alignment, is_exact and end > 0, tuple(offsets))


def _is_composite(type_: PlcType) -> bool:
    return isinstance(type_, PlcArray) or is_kind(type_, ScopeKind.STRUCT, ScopeKind.UNION)


def _append_range(runs: list[_ByteRange], run: _ByteRange) -> None:
    """Append or merge `run`. Padding before a member of another type counts as part of that member."""
    last = runs[-1] if runs else run._replace(end=run.start, type="")
    if (not runs and run.is_known) or last.type != run.type or not run.is_known:
        runs.append(run._replace(start=last.end))
    elif last.end == run.start:
        runs[-1] = last._replace(end=run.end)
    else:
        runs += [run._replace(start=last.end, end=run.start, type=PADDING), run]
