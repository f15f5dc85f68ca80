"""Resolves the declared types of variables and access paths."""

from bmllint.plc.analysis.abstract_values import (
    AccessPath,
    CallFrame,
    Evaluator,
    UnknownObject,
)
from bmllint.plc.analysis.queries import QueryCache
from bmllint.plc.analysis.types import SCALAR_SIZES, OpaqueType, PlcArray, PlcPointer, PlcScalar, PlcString, PlcType
from bmllint.plc.syntax.ast import (
    ArrayType,
    Expression,
    NamedType,
    Operation,
    PointerType,
    StringType,
    TypeExpression,
)
from bmllint.plc.syntax.library_stubs import PARAMETERS, load_library_stubs
from bmllint.plc.syntax.project import PlcProject
from bmllint.plc.syntax.symbols import Scope, ScopeKind, Variable

_DEFAULT_STRING_LENGTH = 80


class TypeResolver:
    def __init__(self, project: PlcProject, queries: QueryCache, evaluator: Evaluator) -> None:
        self._project = project
        self._queries = queries
        self._evaluator = evaluator

    def get_variable_type(self, variable: Variable) -> PlcType:
        cycle_result: PlcType = OpaqueType("a type that holds itself")
        return self._queries.memoize(cycle_result, self._resolve_variable_type, variable)

    def resolve_alias(self, scope: Scope) -> PlcType:
        return self.get_variable_type(scope.result) if scope.kind is ScopeKind.ALIAS and scope.result else scope

    def _resolve_named_type(self, named: NamedType, origin: Scope) -> PlcType:
        name = named.name
        if size := SCALAR_SIZES.get(name.upper()):
            return PlcScalar(name.upper(), size)
        scope = self._project.find_scope(named.key, origin)
        if scope is None:
            # The manual is our only source for this struct, and its name has more than one spelling.
            return load_library_stubs()[PARAMETERS] if "predictionparam" in name.lower() else OpaqueType(name)
        return OpaqueType(name) if scope.kind is ScopeKind.METHOD else self.resolve_alias(scope)

    def _resolve_variable_type(self, variable: Variable) -> PlcType:
        if variable.is_conditional:
            return OpaqueType("a type declared under {IF}")
        return self.resolve_type(variable.type, variable.scope)

    def resolve_type(self, type_expression: TypeExpression, scope: Scope) -> PlcType:
        match type_expression:
            case StringType(length, is_wide):
                return PlcString(
                    self._evaluator.evaluate_constant(length, scope) if length else _DEFAULT_STRING_LENGTH, is_wide
                )
            case PointerType(target, is_reference):
                return PlcPointer(self.resolve_type(target, scope), is_reference)
            case ArrayType(ranges, element):
                bounds = [self._evaluate_bounds(expression, scope) for expression in ranges]
                known = tuple(filter(None, bounds))
                return PlcArray(
                    known if known and len(known) == len(bounds) else None, self.resolve_type(element, scope)
                )
        return self._resolve_named_type(type_expression, scope)

    def _evaluate_bounds(self, expression: Expression, scope: Scope) -> range | None:
        if not (isinstance(expression, Operation) and expression.operator == ".."):
            return None
        low, high = (self._evaluator.evaluate_constant(limit, scope) for limit in expression.operands)
        return None if low is None or high is None else range(low, high + 1)

    def get_path_type(self, access_path: AccessPath) -> PlcType:
        if not access_path.steps:
            root = access_path.root
            return root.type if isinstance(root, UnknownObject) else root.scope if isinstance(root, CallFrame) else root
        if isinstance(last := access_path.steps[-1], Variable):
            return self.get_variable_type(last)
        array = self.get_path_type(access_path.get_prefix(-1))
        return array.element if isinstance(array, PlcArray) else OpaqueType("")
