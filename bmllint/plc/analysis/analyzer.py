"""Creates and connects the components of the analysis of one project."""

from bmllint.plc.analysis.abstract_values import AccessPath, CallContext, ValueSet
from bmllint.plc.analysis.call_graph import CallGraph
from bmllint.plc.analysis.callers import CallerFinder
from bmllint.plc.analysis.definitions import DefinitionFinder
from bmllint.plc.analysis.escape_analysis import EscapeAnalysis
from bmllint.plc.analysis.expression_evaluation import ExpressionEvaluator
from bmllint.plc.analysis.initializers import InitializerResolver
from bmllint.plc.analysis.instance_tree import InstanceTree
from bmllint.plc.analysis.memory_layout import MemoryLayout
from bmllint.plc.analysis.name_resolution import NameResolver
from bmllint.plc.analysis.queries import QueryCache
from bmllint.plc.analysis.reachability import ReachabilityAnalysis
from bmllint.plc.analysis.reaching_definitions import ReachingDefinitions
from bmllint.plc.analysis.symbol_resolution import SymbolResolver
from bmllint.plc.analysis.type_resolution import TypeResolver
from bmllint.plc.analysis.uses import UseResolver
from bmllint.plc.analysis.variable_evaluation import VariableEvaluator
from bmllint.plc.analysis.visibility import VisibilityAnalysis
from bmllint.plc.syntax.ast import Expression
from bmllint.plc.syntax.project import PlcProject
from bmllint.plc.syntax.symbols import Scope


class Analyzer:
    """Each component receives those that it uses. The analyzer is the `Evaluator` of those that need a value."""

    def __init__(self, project: PlcProject) -> None:
        self.project = project
        self.queries = QueryCache()
        self.symbols = SymbolResolver(project, self.queries)
        self.types = TypeResolver(project, self.queries, self)
        self.layout = MemoryLayout(self.queries, self.symbols, self.types)
        self.names = NameResolver(self.queries, self.symbols, self.types, self)
        self.initializers = InitializerResolver(self.queries, self.symbols, self.types, self.names, self)
        self.instances = InstanceTree(
            project, self.queries, self.types, lambda scope: self.call_graph.find_frames(scope)
        )
        self.visibility = VisibilityAnalysis(
            project, self.queries, self.symbols, self.types, self.names, self.instances
        )
        self.call_graph = CallGraph(
            project,
            self.queries,
            self.symbols,
            self.types,
            self.names,
            self.initializers,
            self.instances,
            self.visibility,
            self,
        )
        self.escapes = EscapeAnalysis(self.queries, self.symbols, self.types, self.names)
        self.uses = UseResolver(project, self.queries, self.names, self.visibility, self.call_graph)
        self.callers = CallerFinder(
            project, self.queries, self.symbols, self.types, self.names, self.visibility, self.call_graph, self.uses
        )
        self.definitions = DefinitionFinder(
            self.queries, self.symbols, self.types, self.names, self.visibility, self.uses, self.escapes
        )
        self.reachability = ReachabilityAnalysis(self.queries, self.names, self, trusts_initial_false=True)
        self.online_reachability = ReachabilityAnalysis(self.queries, self.names, self, trusts_initial_false=False)
        self.flow = ReachingDefinitions(project, self.queries, self.names, self.callers, self.definitions)
        self.variables = VariableEvaluator(
            self.queries,
            self.symbols,
            self.types,
            self.names,
            self.initializers,
            self.definitions,
            self.reachability,
            self.online_reachability,
            self.flow,
            self,
        )
        self.expressions = ExpressionEvaluator(
            self.queries, self.symbols, self.types, self.layout, self.names, self.reachability, self.variables
        )

    def evaluate_constant(self, expression: Expression, scope: Scope) -> int | None:
        return self.expressions.evaluate_constant(expression, scope)

    def evaluate_expression(self, expression: Expression, context: CallContext) -> ValueSet:
        return self.expressions.evaluate_expression(expression, context)

    def read_path(self, access_path: AccessPath, context: CallContext | None) -> ValueSet:
        return self.variables.read_path(access_path, context)
