"""Classifies the nodes of a graph against the converter's operator list."""

from collections.abc import Iterator, Sequence

from bmllint.onnx.conversion import KMEANS_METADATA, NodeRole
from bmllint.onnx.graph import GraphNode
from bmllint.onnx.interpreter.kmeans_operators import DISTANCE_OPERATORS, KMeansEstimator
from bmllint.onnx.interpreter.label_operators import LABEL_OPERATORS
from bmllint.onnx.interpreter.mlp_operators import ACTIVATION_OPERATORS, MlpEstimator
from bmllint.onnx.interpreter.pca_operators import PcaEstimator
from bmllint.onnx.interpreter.pipeline import Pipeline
from bmllint.onnx.interpreter.shape_operators import SHAPE_OPERATORS
from bmllint.onnx.interpreter.symbolic_executor import GraphTrace
from bmllint.onnx.interpreter.symbolic_values import (
    ConstantTensor,
    PartialResult,
    SvmScores,
    SymbolicLabel,
    SymbolicTensor,
    SymbolicValue,
)
from bmllint.onnx.interpreter.tree_operators import TreeEstimator

_ESTIMATOR_OPERATORS = (
    "MatMul",
    "Gemm",
    "SVMRegressor",
    "SVMClassifier",
    "TreeEnsembleRegressor",
    "TreeEnsembleClassifier",
    "TreeEnsemble",
)
_LISTED_OPERATORS = {*_ESTIMATOR_OPERATORS, *ACTIVATION_OPERATORS, "Cast", "CastLike", "Reshape", "Identity", "ZipMap"}
_SCALING_OPERATORS = {"Add", "Sub", "Mul", "Div", "Neg", "Scaler"}
_SELECTION_OPERATORS = {"Concat", "Slice", "Split", "Gather", "ArrayFeatureExtractor", "FeatureVectorizer"}
_DATA_MOVEMENT_OPERATORS = {*SHAPE_OPERATORS, *_SELECTION_OPERATORS, "Shape"}


def classify_nodes(trace: GraphTrace, pipeline: Pipeline | None) -> Iterator[tuple[NodeRole, GraphNode]]:
    """Yield each node that needs a finding, with its role. `pipeline` is the model that the graph computes."""
    nodes = trace.graph.nodes
    has_label_output = any(isinstance(value, SymbolicLabel) for value in trace.outputs.values())
    operators, estimator = {node.operator for node in nodes}, pipeline.estimator if pipeline else None
    family_nodes = _find_family_nodes(trace, pipeline)
    ancestors = _find_ancestors(nodes, pipeline.outputs) if pipeline else None
    for node in nodes:
        result = trace.values[node.outputs[0]] if node.outputs else None
        if isinstance(result, SvmScores) and "SVMClassifier" not in operators:
            result = None  # derived from the scores or decision paths of trees, so only the operator name is known
        is_label_node = has_label_output and isinstance(result, SymbolicLabel)
        if node.node_index in family_nodes:
            continue
        if node.operator == "TreeEnsemble":
            yield NodeRole.UNLISTED_TREES, node
        if node.operator == "ZipMap" and operators & {"TreeEnsembleClassifier", "TreeEnsemble"}:
            yield NodeRole.TREE_ZIPMAP, node
        elif isinstance(estimator, MlpEstimator) and (node.operator == "ZipMap" or is_label_node):
            yield NodeRole.MLP_LABEL, node
        elif node.operator in _ESTIMATOR_OPERATORS and ancestors is not None and node.node_index not in ancestors:
            yield NodeRole.SECOND_BRANCH, node
        elif node.operator.startswith(("SVM", "TreeEnsemble")) and len(node.inputs) > 1:
            yield NodeRole.JOINS_INPUTS, node
        elif node.operator not in _LISTED_OPERATORS and (
            role := _classify_unlisted_node(node, result, pipeline, has_label_output)
        ):
            yield role, node
    if isinstance(estimator, KMeansEstimator) and not KMEANS_METADATA.items() <= trace.graph.metadata.items():
        yield NodeRole.UNTAGGED_KMEANS, estimator.node
    if pipeline and isinstance(pipeline.estimator, TreeEstimator) and pipeline.estimator.table.is_strict.any():
        yield NodeRole.STRICT_SPLITS, pipeline.estimator.node


def _find_family_nodes(trace: GraphTrace, pipeline: Pipeline | None) -> set[int]:
    """Return the indices of the nodes that the converter accepts only as parts of a PCA or a k-means."""
    nodes = trace.graph.nodes
    if pipeline and isinstance(pipeline.estimator, PcaEstimator):
        indices = pipeline.estimator.own_nodes
        operands = {name for index in indices for name in nodes[index].inputs}
        roots = (node for node in nodes if node.operator == "Sqrt" and operands.intersection(node.outputs))
        return {*indices, *(node.node_index for node in roots)}  # whitening divides by the root of the variances
    # A k-means after an unsupported node has no estimator, but its own nodes are not the fault.
    has_kmeans = {"ReduceSumSquare", "ArgMin"} <= {node.operator for node in nodes}
    return {
        node.node_index
        for node in (nodes if has_kmeans else ())
        if node.operator in DISTANCE_OPERATORS
        or any(isinstance(trace.values[name], PartialResult) for name in node.outputs)
    }


def _classify_unlisted_node(
    node: GraphNode, result: SymbolicValue | None, pipeline: Pipeline | None, has_label_output: bool
) -> NodeRole | None:
    operator = node.operator
    match result:
        case ConstantTensor():
            return NodeRole.CONSTANT if operator == "Constant" else NodeRole.RESHAPES
        case SymbolicLabel():
            return None
        case SvmScores():
            return None if operator in _DATA_MOVEMENT_OPERATORS else NodeRole.ONE_VS_REST
        case SymbolicTensor(source=None) if operator in _SELECTION_OPERATORS:
            return NodeRole.JOINS_INPUTS
        case SymbolicTensor() if operator in _DATA_MOVEMENT_OPERATORS:
            return None if has_label_output and operator in _SELECTION_OPERATORS else NodeRole.RESHAPES
        case SymbolicTensor() if operator == "Imputer":
            return NodeRole.UNLISTED
        case SymbolicTensor(source=None):
            return NodeRole.SCALER
        case SymbolicTensor(source=estimator) if estimator and estimator.node is node:
            # A bias, or the last node of a composite activation.
            return None if operator == "Add" else NodeRole.UNLISTED
        case SymbolicTensor(source=estimator) if estimator and pipeline and estimator.node is pipeline.estimator.node:
            return NodeRole.SCALER if pipeline.output_transform else None
        case SymbolicTensor():  # scaling between two layers
            return NodeRole.UNLISTED
    # Downstream of an unsupported node, only the operator name is known.
    return (
        None
        if operator in _SCALING_OPERATORS or operator in _DATA_MOVEMENT_OPERATORS or operator in LABEL_OPERATORS
        else NodeRole.UNLISTED
    )


def _find_ancestors(nodes: Sequence[GraphNode], outputs: Sequence[str]) -> set[int]:
    required_tensors, node_indices = set(outputs), set()
    for node in reversed(nodes):
        if required_tensors.intersection(node.outputs):
            node_indices.add(node.node_index)
            required_tensors.update(node.inputs)
    return node_indices
