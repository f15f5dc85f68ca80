"""Finds the definitions of an access path: assignments, call inputs and outputs, and escapes of its address."""

from collections.abc import Iterator
from typing import NamedTuple

from bmllint.plc.analysis.abstract_values import (
    AccessPath,
    CallContext,
    Selector,
    make_static_context,
    may_overlap,
)
from bmllint.plc.analysis.escape_analysis import EscapeAnalysis
from bmllint.plc.analysis.name_resolution import NameResolver
from bmllint.plc.analysis.queries import QueryCache
from bmllint.plc.analysis.symbol_resolution import SymbolResolver
from bmllint.plc.analysis.type_resolution import TypeResolver
from bmllint.plc.analysis.types import get_element_type, is_reference
from bmllint.plc.analysis.uses import UseResolver
from bmllint.plc.analysis.visibility import VisibilityAnalysis
from bmllint.plc.syntax.ast import UNKNOWN_VALUE, BitAccess, CallExpression, Expression, OutputParameter
from bmllint.plc.syntax.def_use import NameUse, UseKind
from bmllint.plc.syntax.symbols import Scope, Variable


class Definition(NamedTuple):
    """An assignment of the component `rest` of `value`. `is_must_write` is False if it may write elsewhere."""

    context: CallContext
    value: Expression
    rest: tuple[Selector, ...]
    is_must_write: bool
    is_input: bool = False
    unknown_reason: str | None = None


class DefinitionSet(NamedTuple):
    """If `unknown_reason` is set, the definitions cannot be enumerated."""

    known: tuple[Definition, ...] = ()
    unknown_reason: str | None = None


class DefinitionFinder:
    def __init__(
        self,
        queries: QueryCache,
        symbols: SymbolResolver,
        types: TypeResolver,
        names: NameResolver,
        visibility: VisibilityAnalysis,
        uses: UseResolver,
        escapes: EscapeAnalysis,
    ) -> None:
        self._queries = queries
        self._symbols = symbols
        self._types = types
        self._names = names
        self._visibility = visibility
        self._uses = uses
        self._escapes = escapes

    def find_definitions(self, access_path: AccessPath) -> DefinitionSet:
        return self._queries.memoize(
            DefinitionSet((), f"{access_path.qualified_name} depends on itself"), self._compute_definitions, access_path
        )

    def _compute_definitions(self, access_path: AccessPath) -> DefinitionSet:
        known: list[Definition] = []
        is_root_relevant = any(variable.is_input for variable in access_path.variables[:1])  # a call sets only inputs
        for holder in access_path.list_holders()[0 if is_root_relevant else 1 :]:
            for use in self._uses.find_path_uses(holder):
                if not (reason := self._escapes.get_escape_reason(use, access_path)):
                    known += self._iter_use_definitions(use, holder, access_path)
                # The address of one element exposes the whole array.
                elif any(
                    self._get_relative_path(access_path, target.access_path.strip_subscripts()) is not None
                    for target in self._uses.find_targets(use, holder)
                ):
                    return DefinitionSet((), reason)
        return DefinitionSet(tuple(known))

    def _get_relative_path(self, access_path: AccessPath, target: AccessPath) -> tuple[Selector, ...] | None:
        """Return the selectors from `target` to `access_path`, or None if `target` does not contain it."""
        if target.is_known:
            is_within = target.root == access_path.root and may_overlap(target.steps, access_path.steps)
            return (
                access_path.steps[len(target.steps) :]
                if is_within and len(target.steps) <= len(access_path.steps)
                else None
            )
        # The target is a member of an unknown instance, which may alias this one if it has escaped.
        first = target.steps[0] if target.steps else None
        if isinstance(first, Variable) and first in access_path.steps:
            index = access_path.steps.index(first)
            if may_overlap(target.steps, access_path.steps[index:]) and self._visibility.has_escaped(
                access_path.get_prefix(index)
            ):
                return access_path.steps[index + len(target.steps) :]
        return None

    def _iter_use_definitions(self, use: NameUse, holder: AccessPath, access_path: AccessPath) -> Iterator[Definition]:
        role = use.role
        if role in (UseKind.PASSED, UseKind.COPIED, UseKind.SHARED):
            return
        if role is UseKind.CALLED and not any(actual.key is None for actual in getattr(use.other, "arguments", ())):
            return
        if (
            role is UseKind.ASSIGNED
            and not use.site.unknown_reason
            and self._queries.memoize(False, self._is_write_through_reference, use)
        ):
            return
        targets = self._uses.find_targets(use, holder)
        self._queries.count_steps(len(targets) // 8)
        for context, target, is_unique in targets:
            if (rest := self._get_relative_path(access_path, target)) is not None:
                reason = None if target.is_known else f"{access_path.qualified_name} may be set through a pointer"
                is_must_write = is_unique and target.is_known and () not in access_path.steps[: len(target.steps)]
                yield from self._refine_definition(
                    use, Definition(context, use.other, rest, is_must_write, unknown_reason=reason), target
                )

    def _refine_definition(self, use: NameUse, write: Definition, target: AccessPath) -> Iterator[Definition]:
        first = write.rest[0] if write.rest else None
        if use.role in (UseKind.CALLED, UseKind.UNPARSED):
            block = get_element_type(self._types.get_path_type(target))
            inputs = self._symbols.get_inputs(block) if isinstance(block, Scope) else []
            if use.role is UseKind.UNPARSED and any(step in inputs for step in write.rest[:3]):
                yield write._replace(
                    is_must_write=False, unknown_reason=f"{target.qualified_name} is used in {use.site.unknown_reason}"
                )
            elif isinstance(use.other, CallExpression) and isinstance(block, Scope):
                positional = [actual.value for actual in use.other.arguments if actual.key is None]
                for parameter, value in zip(inputs, positional):
                    if parameter is first:
                        yield write._replace(value=value, rest=write.rest[1:], is_input=True)
        elif isinstance(use.target, BitAccess):
            yield write._replace(value=UNKNOWN_VALUE)
        elif use.role is UseKind.OUTPUT and isinstance(use.other, CallExpression) and use.argument:
            output = OutputParameter(use.other, use.argument.key)
            output.start, output.end = use.other.start, use.other.end
            yield write._replace(value=output)
        else:
            yield write._replace(is_input=use.role is UseKind.INPUT)

    def _is_write_through_reference(self, use: NameUse) -> bool:
        """Return True if `use` assigns to a reference, which changes the referent."""
        return any(
            is_reference(self._types.get_path_type(lvalue))
            for lvalue in self._names.resolve_lvalues(use.target, make_static_context(use.site))
        )
