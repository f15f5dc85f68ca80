"""Reads TreeEnsembleClassifier, and chooses its label as onnxruntime does."""

from dataclasses import dataclass

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.class_labels import ClassLabels
from bmllint.families import tree_classifier
from bmllint.families.tree_classifier.declaration import TreeClassifier
from bmllint.families.trees.nodes import LeafWeights
from bmllint.model.engine import AffineTransform
from bmllint.onnx.graph import GraphNode, InvalidGraphError
from bmllint.onnx.interpreter.declarations import DeclarationBuilder
from bmllint.onnx.interpreter.operator_declaration import ML_DOMAIN, SIGNED_TYPES, Operator
from bmllint.onnx.interpreter.symbolic_values import (
    SvmScores,
    SymbolicTensor,
    UnsupportedGraphError,
    create_output,
)
from bmllint.onnx.interpreter.tree_nodes import LeafEntries, TreeNodeTable, get_list_attribute, read_node_lists
from bmllint.onnx.interpreter.tree_operators import SHARED_ATTRIBUTES, TreeEstimator, get_input_mapping

_MAX_WEIGHTS = 200_000_000  # in the dense array of nodes by classes


@dataclass(frozen=True, eq=False, kw_only=True)
class TreeClassifierEstimator(TreeEstimator):
    family = tree_classifier.FAMILY
    weights: LeafWeights
    class_bases: Array  # in the type in which the scores are summed
    class_labels: ClassLabels

    @property
    def has_label_output(self) -> bool:
        return True

    def fold_output_scaling(self, scaling: AffineTransform) -> None:
        return None

    def build_declaration(self, builder: DeclarationBuilder) -> TreeClassifier:
        post_transform = self.node.attributes.get("post_transform", "NONE")
        trees = self._declare_trees(builder)
        return TreeClassifier(trees, self.weights, self.class_bases, self.class_labels, post_transform)


def apply_tree_classifier(node: GraphNode, tensor: SymbolicTensor) -> tuple[SymbolicTensor, SvmScores]:
    table, leaves = read_node_lists(node, "class", tensor.is_fp32)
    input_mapping, base = get_input_mapping(node, tensor, table), get_list_attribute(node, "base_values")
    words = get_list_attribute(node, "classlabels_strings")
    labels = (words if len(words) else get_list_attribute(node, "classlabels_int64s")).tolist()
    if not labels or ((leaves.targets < 0) | (leaves.targets >= len(labels))).any():
        raise InvalidGraphError(f"{node.part} has weights for a class that it has no label for")
    if len(labels) == 1 or len(set(labels)) < len(labels):
        raise UnsupportedGraphError("a tree classifier with only one label, or with a repeated label", convertible=True)
    if len(labels) == 2:
        leaves, base = _convert_binary_scores(leaves, base)
    elif not len(base):
        _check_scores_exist(table, leaves, len(labels))
        base = np.zeros(len(labels))
    if len(base) != len(labels):
        raise InvalidGraphError(f"{node.part} has {len(base):,} base_values for {len(labels):,} classes")
    weights = _collect_weights(table, leaves, len(labels))
    if weights.values.ndim == 1:
        table = table._replace(values=np.where(table.left_children == 0, weights.values, table.values))
    estimator = TreeClassifierEstimator(
        node,
        input_mapping,
        False,
        table,
        np.zeros(1),
        len(input_mapping),
        tensor.is_fp32,
        weights=weights,
        class_bases=base.astype(np.float64 if tensor.dtype == np.float64 else np.float32),
        class_labels=ClassLabels.from_values(labels),
    )
    return create_output(estimator, (1,)), SvmScores()


def _convert_binary_scores(leaves: LeafEntries, base: Array) -> tuple[LeafEntries, Array]:
    """Return two class scores: a constant cutoff, and the one score that exporters write.

    The cutoff is 0.5 if no weight is negative, and otherwise 0.
    """
    is_second = leaves.targets == 1
    if is_second.any() and (len(base) or not is_second.all()):
        raise UnsupportedGraphError(
            "a binary tree classifier with two scores, whose label in onnxruntime is not that of the higher score",
            convertible=True,
        )
    cutoff = 0.0 if (leaves.weights < 0).any() else 0.5
    return leaves._replace(targets=np.ones_like(leaves.targets)), np.array([cutoff, base[:1].sum()])


def _check_scores_exist(table: TreeNodeTable, leaves: LeafEntries, class_count: int) -> None:
    """Without base values, onnxruntime skips a class that gets no weight, which differs from a score of 0.

    The two agree if every class always gets a weight, or if the highest score is always positive.
    """
    is_leaf, trees = table.left_children == 0, table.is_root.cumsum() - 1
    leaf_counts = np.bincount(trees, is_leaf)
    pairs, counts = np.unique(trees[leaves.nodes] * class_count + leaves.targets, return_counts=True)
    if len(np.unique(pairs[counts >= leaf_counts[pairs // class_count]] % class_count)) == class_count:
        return
    is_positive = np.bincount(leaves.nodes, leaves.weights, len(trees)) > 0
    if (leaves.weights < 0).any() or not (np.bincount(trees, is_positive) == leaf_counts).any():
        raise UnsupportedGraphError("a tree classifier in which a class can have no score", convertible=True)


def _collect_weights(table: TreeNodeTable, leaves: LeafEntries, class_count: int) -> LeafWeights:
    """Return scalar leaves if each tree adds to one class, as in boosting, and otherwise one weight per class."""
    node_count, trees = len(table.values), (table.is_root.cumsum() - 1)[leaves.nodes]
    tree_classes = np.zeros(table.is_root.sum(), np.intp)
    tree_classes[trees] = leaves.targets
    is_scalar = np.array_equal(tree_classes[trees], leaves.targets)
    if (len(tree_classes) if is_scalar else node_count) * class_count > _MAX_WEIGHTS:
        raise UnsupportedGraphError(f"a tree classifier with more than {_MAX_WEIGHTS:,} weights", convertible=True)
    if is_scalar:
        tree_scores = (tree_classes[:, None] == np.arange(class_count)).astype(np.float64)
        return LeafWeights(np.bincount(leaves.nodes, leaves.weights, node_count).astype(np.float64), tree_scores)
    weights = np.bincount(leaves.nodes * class_count + leaves.targets, leaves.weights, node_count * class_count)
    return LeafWeights(weights.reshape(node_count, class_count))


OPERATORS = (
    Operator(
        "TreeEnsembleClassifier",
        apply_tree_classifier,
        f"{SHARED_ATTRIBUTES} class_ids class_nodeids class_treeids class_weights class_weights_as_tensor "
        "classlabels_int64s classlabels_strings",
        domain=ML_DOMAIN,
        element_types=SIGNED_TYPES,
        output_count=2,
        output_type="int64",
        joins_operands=True,
    ),
)
