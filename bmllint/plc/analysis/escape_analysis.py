"""Finds the uses through which unanalysed code can modify a variable."""

from bmllint.plc.analysis.abstract_values import AccessPath, CallFrame, make_static_context
from bmllint.plc.analysis.name_resolution import NameResolver, Routine
from bmllint.plc.analysis.queries import QueryCache
from bmllint.plc.analysis.symbol_resolution import SymbolResolver
from bmllint.plc.analysis.type_resolution import TypeResolver
from bmllint.plc.analysis.types import OpaqueType, PlcType, get_element_type, is_kind, is_reference
from bmllint.plc.syntax.ast import CallExpression, Reference
from bmllint.plc.syntax.def_use import NameUse, UseKind
from bmllint.plc.syntax.library_stubs import BY_VALUE
from bmllint.plc.syntax.symbols import ScopeKind


class EscapeAnalysis:
    def __init__(self, queries: QueryCache, symbols: SymbolResolver, types: TypeResolver, names: NameResolver) -> None:
        self._queries = queries
        self._symbols = symbols
        self._types = types
        self._names = names

    def _resolve_static_callees(self, use: NameUse) -> list[Routine]:
        assert isinstance(use.other, CallExpression)
        return self._names.resolve_callees(use.other.callee, make_static_context(use.site))

    def get_escape_reason(self, use: NameUse, access_path: AccessPath) -> str | None:
        """Return how `use` lets unanalysed code modify `access_path`, or None if it does not."""
        how = self.describe_escape(use)
        return how and f"{use.site.get_source_text(use.target) or access_path.qualified_name} {how}"

    def describe_escape(self, use: NameUse) -> str | None:
        return self._queries.memoize(None, self._compute_escape, use)

    def _compute_escape(self, use: NameUse) -> str | None:
        role, site = use.role, use.site
        static = make_static_context(site)
        declared = [
            self._types.get_path_type(candidate) for candidate in self._names.resolve_lvalues(use.target, static)
        ]
        # Writes to a block are found by member name, and a callee cannot rebind a reference.
        if any(
            is_kind(get_element_type(candidate), ScopeKind.BLOCK, ScopeKind.PROGRAM, ScopeKind.GLOBALS)
            for candidate in declared
        ):
            return None
        if any(map(is_reference, declared)) and role is not UseKind.UNPARSED:
            return None
        if role is UseKind.UNPARSED or (
            site.unknown_reason and role in (UseKind.ASSIGNED, UseKind.BOUND, UseKind.INPUT, UseKind.OUTPUT)
        ):
            return f"is {'used' if role is UseKind.UNPARSED else 'set'} in {site.unknown_reason}"
        if role is UseKind.PASSED:
            return self._describe_argument_escape(use)
        if role in (UseKind.SHARED, UseKind.COPIED):
            meanings = self._names.resolve_symbols(use.other, static)
            binds = role is UseKind.SHARED or any(isinstance(symbol, Routine) for symbol in meanings)
            receivers = (self._get_receiver_type(symbol) for symbol in meanings)
            if binds and (any(map(is_reference, receivers)) or (role is UseKind.SHARED and site.branch)):
                return "has a reference to it"
        return None

    def _get_receiver_type(self, symbol: AccessPath | Routine) -> PlcType:
        if isinstance(symbol, AccessPath):
            return self._types.get_path_type(symbol)
        return self._types.get_variable_type(symbol.scope.result) if symbol.scope.result else OpaqueType("")

    def _describe_argument_escape(self, use: NameUse) -> str | None:
        call, actual = use.other, use.argument
        assert isinstance(call, CallExpression) and isinstance(call.callee, Reference) and actual
        callee, key = use.site.get_source_text(call.callee) or "FB_init", call.callee.key
        if routines := self._resolve_static_callees(use):
            frames = [CallFrame(routine.scope, arguments=tuple(call.arguments)) for routine in routines]
            inputs = [
                parameter
                for frame in frames
                for parameter in self._symbols.get_inputs(frame.scope)
                if self._symbols.find_argument(frame, parameter) is actual.value
            ]
            if inputs and all(
                candidate.is_read_only or not is_reference(self._types.get_variable_type(candidate))
                for candidate in inputs
            ):
                return None
            return f"is passed by reference to {callee}"
        if key == "adr":
            return "has its address taken"
        # An instance of a library's block is known by its type.
        declared = (
            self._types.get_path_type(candidate)
            for candidate in self._names.resolve_paths(call.callee, make_static_context(use.site))
            if candidate.steps
        )
        name = next((candidate.name.lower() for candidate in declared if isinstance(candidate, OpaqueType)), key)
        return None if BY_VALUE.fullmatch(name) else f"is passed to {callee}, which may change it"
