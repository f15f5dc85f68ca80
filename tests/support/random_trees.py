"""Small random tree ensembles, built without a file, and their exact values on every combination of cells."""

from fractions import Fraction
from itertools import product

import numpy as np

from bmllint.core.class_labels import ClassLabels
from bmllint.families.trees.nodes import LeafWeights
from bmllint.onnx.interpreter.declarations import DeclarationBuilder
from bmllint.onnx.interpreter.tree_classifier_operators import TreeClassifierEstimator
from bmllint.onnx.interpreter.tree_nodes import TreeNodeTable
from bmllint.onnx.interpreter.tree_operators import TreeEstimator

THRESHOLDS = (-0.5, 0.25)
CELL_POINTS = (-0.75, 0.0, 0.75)


class _Node:
    part, attributes = "the trees", {}


def generate_table(rng, tree_count, input_count, depth, thresholds=THRESHOLDS):
    rows = []

    def add_subtree(root, remaining_depth):
        index = len(rows)
        rows.append([index == root, rng.normal(), 0, 0, 0, False, False])
        if remaining_depth and rng.random() < 0.9:
            test = thresholds[rng.integers(len(thresholds))], rng.integers(input_count)
            rows[index][1:5] = *test, add_subtree(root, remaining_depth - 1), add_subtree(root, remaining_depth - 1)
        return index - root

    for _ in range(tree_count):
        add_subtree(len(rows), depth)
    return TreeNodeTable(*map(np.array, zip(*rows)))


def _build_engine(estimator):
    engine = estimator.family.build_engine(estimator.build_declaration(DeclarationBuilder()))
    engine.family = estimator.family
    return engine


def build_regressor(table, input_count, base=0.0, **options):
    options = {"rounds_inputs": False} | options
    return _build_engine(TreeEstimator(_Node(), None, False, table, np.array([base]), input_count, **options))


def build_classifier(rng, table, input_count, class_count, is_forest):
    """A forest's weights are tenths in fp32, so that ties and near ties are common."""
    if is_forest:
        votes = np.eye(class_count)[rng.integers(class_count, size=len(table.values))]
        weights, base = LeafWeights(votes * float(np.float32(0.1))), np.zeros(class_count)
    else:
        table = table._replace(values=table.values.clip(-1e38, 1e38).astype(np.float32).astype(np.float64))
        weights = LeafWeights(table.values, np.eye(class_count)[np.arange(table.is_root.sum()) % class_count])
        base = rng.normal(0, 3, class_count)
    fields = {"weights": weights, "class_bases": base.astype(np.float32)}
    labels = ClassLabels.from_values(range(class_count))
    return _build_engine(
        TreeClassifierEstimator(
            _Node(), None, False, table, np.zeros(1), input_count, True, class_labels=labels, **fields
        )
    )


def enumerate_cell_points(input_count):
    return np.array(list(product(CELL_POINTS, repeat=input_count)))


def find_leaves(table, points):
    """Return the leaf of each tree for each point, shape (points, trees), independently of the engine."""
    roots = np.flatnonzero(table.is_root)
    nodes = np.tile(roots, (len(points), 1))
    while (is_split := table.left_children[nodes] > 0).any():
        goes_left = np.take_along_axis(points, table.inputs[nodes], 1) <= table.values[nodes]
        children = np.where(goes_left, table.left_children[nodes], table.right_children[nodes])
        nodes = np.where(is_split, roots + children, nodes)
    return nodes


def sum_exactly(values):
    return sum(map(Fraction, np.ravel(values).tolist()), Fraction(0))
