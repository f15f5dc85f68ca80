"""Decides whether code that the analysis has not read can reach a variable, so that no absence can be proved."""

from collections.abc import Iterable

from bmllint.plc.analysis.abstract_values import AccessPath, CallFrame, make_static_context
from bmllint.plc.analysis.analyzer import Analyzer
from bmllint.plc.syntax.ast import CallExpression, Reference
from bmllint.plc.syntax.def_use import NameUse, UseKind
from bmllint.plc.syntax.symbols import Scope, ScopeKind, Variable


def is_exposed(analyzer: Analyzer, access_path: AccessPath) -> bool:
    """Return True if unread code may get `access_path` or an object that contains it."""
    root = access_path.root
    is_synthetic = isinstance(root, Scope) and root.kind is ScopeKind.BLOCK  # its instances are not known
    if analyzer.project.has_unread_code or is_synthetic:
        return True
    for holder in access_path.list_holders():
        uses = list(analyzer.uses.find_path_uses(holder)) if holder.steps else []
        if isinstance(block := analyzer.types.get_path_type(holder), Scope) and block.kind is ScopeKind.BLOCK:
            files = [base.path for base in analyzer.symbols.get_base_classes(block) if base.path]
            uses += analyzer.visibility.find_uses("this", files)
        if _has_exposing_use(analyzer, uses):
            return True
    return False


def is_owner_exposed(analyzer: Analyzer, access_path: AccessPath) -> bool:
    """Return True if unread code may name the last variable of `access_path`, or get an object that contains it."""
    owner = access_path.strip_subscripts().get_prefix(-1)
    return is_exposed(analyzer, owner) if owner.steps else analyzer.project.has_unread_code


def _has_exposing_use(analyzer: Analyzer, uses: Iterable[NameUse]) -> bool:
    return any(
        use.site.unknown_reason
        or use.role in (UseKind.COPIED, UseKind.SHARED)
        or (use.role is UseKind.PASSED and _is_exposed_by_call(analyzer, use))
        for use in uses
    )


def _is_exposed_by_call(analyzer: Analyzer, use: NameUse) -> bool:
    call = use.other
    assert isinstance(call, CallExpression) and isinstance(call.callee, Reference)
    routines = analyzer.names.resolve_callees(call.callee, make_static_context(use.site))
    if not routines:
        return call.callee.key not in ("sizeof", "xsizeof", "__isvalidref")
    for routine in routines:
        frame = CallFrame(routine.scope, arguments=tuple(call.arguments))
        inputs = analyzer.symbols.get_inputs(routine.scope)
        parameter = next(
            (entry for entry in inputs if analyzer.symbols.find_argument(frame, entry) is use.target), None
        )
        if parameter is None or routine.scope.owner.kind is ScopeKind.INTERFACE:
            return True
        if analyzer.queries.memoize(False, _is_parameter_exposed, analyzer, parameter):
            return True
    return False


def _is_parameter_exposed(analyzer: Analyzer, parameter: Variable) -> bool:
    scope = parameter.scope
    files = [scope.path] if scope.kind in (ScopeKind.METHOD, ScopeKind.FUNCTION) else None
    uses = analyzer.visibility.find_uses(parameter.key, files) if scope.path else ()
    return _has_exposing_use(analyzer, (use for use in uses if analyzer.visibility.may_refer_to(use, parameter)))
