"""Reads the node lists of the tree operators, and normalises each split to x <= threshold."""

from typing import NamedTuple

import numpy as np

from bmllint.core.array_types import Array
from bmllint.onnx.graph import GraphNode, InvalidGraphError
from bmllint.onnx.interpreter.symbolic_values import UnsupportedGraphError

_NODE_LISTS = ("treeids", "nodeids", "featureids", "values", "truenodeids", "falsenodeids", "modes")
_LEAF_LISTS = ("treeids", "nodeids", "ids", "weights")
_SPLIT_LISTS = ("featureids", "splits", "modes", "truenodeids", "falsenodeids", "trueleafs", "falseleafs")
_MODE_NAMES = (b"BRANCH_LEQ", b"BRANCH_LT", b"BRANCH_GTE", b"BRANCH_GT")  # in the order of TreeEnsemble's codes
_LEQ, _LT, _GTE, _GT = range(4)
_MAX_EXPANSION = 16  # TreeEnsemble may share subtrees, which are copied


class TreeNodeTable(NamedTuple):
    """The nodes of all trees, concatenated; each array has the shape (nodes,).

    Each tree starts with its root. Both children of a leaf are 0.
    """

    is_root: Array
    values: Array
    inputs: Array
    left_children: Array  # child index within the tree, for x <= threshold
    right_children: Array
    is_strict: Array  # the file tests x < t; `values` has the largest float below t
    nan_goes_left: Array


class LeafEntries(NamedTuple):
    """Entry i adds `weights[i]` to output or class `targets[i]` at the leaf `nodes[i]` of a `TreeNodeTable`."""

    nodes: Array
    targets: Array
    weights: Array


def get_list_attribute(node: GraphNode, name: str) -> Array:
    """Since ai.onnx.ml opset 3, fp64 values are stored in the attribute NAME_as_tensor."""
    values = node.attributes.get(f"{name}_as_tensor", node.attributes.get(name))
    return np.zeros(0, np.intp) if values is None else np.ravel(values)


def read_node_lists(node: GraphNode, leaf_prefix: str, is_fp32: bool) -> tuple[TreeNodeTable, LeafEntries]:
    """Read TreeEnsembleRegressor or TreeEnsembleClassifier. `is_fp32` says whether its inputs are fp32 values."""
    lists = _read_split_lists(node, _NODE_LISTS)
    leaf_lists = [get_list_attribute(node, f"{leaf_prefix}_{name}") for name in _LEAF_LISTS]
    _check_lengths(node, leaf_lists)
    keys = _pack_node_key(lists[0], lists[1])
    if not (keys[1:] > keys[:-1]).all():
        # The trees keep the order of their first nodes, which is the order in which onnxruntime sums them.
        _, first_indices, tree_numbers = np.unique(lists[0], return_index=True, return_inverse=True)
        order = np.argsort(first_indices[tree_numbers], kind="stable")
        keys, lists = keys[order], [values[order] for values in lists]
    tree_ids, _, inputs, thresholds, if_true, if_false, mode_names, nan_is_true = lists
    key_order = np.argsort(keys, kind="stable")
    sorted_keys = keys[key_order]

    def find_nodes(tree: Array, node_id: Array) -> Array:
        requested_keys = _pack_node_key(tree, node_id)
        indices = np.searchsorted(sorted_keys, requested_keys).clip(max=len(keys) - 1)
        if (missing := sorted_keys[indices] != requested_keys).any():
            missing_index = missing.argmax()
            raise InvalidGraphError(
                f"{node.part} refers to node {node_id[missing_index]} of tree {tree[missing_index]}, "
                "which it does not have"
            )
        return key_order[indices]

    splits = np.flatnonzero(mode_names != b"LEAF")
    children = np.array([find_nodes(tree_ids[splits], ids[splits]) for ids in (if_true, if_false)])
    is_first = np.diff(tree_ids, prepend=tree_ids[0] - 1) != 0
    starts = np.flatnonzero(is_first)
    parent_counts = np.bincount(children.ravel(), minlength=len(keys))
    roots = np.flatnonzero(parent_counts == 0)
    if parent_counts.max() > 1 or not np.array_equal(tree_ids[roots], tree_ids[starts]):
        raise InvalidGraphError(f"the child links of {node.part} do not form trees")
    permutation = np.arange(len(keys))  # permutation that moves each root to the start of its tree
    permutation[starts], permutation[roots] = roots, starts
    split_names = mode_names[splits]
    modes = np.select([split_names == name for name in _MODE_NAMES], range(len(_MODE_NAMES)), -1)
    tests = _SplitTests(inputs[splits], thresholds[splits], modes, nan_is_true[splits])
    table = _build_table(is_first, permutation[splits], permutation[children], tests, is_fp32)
    leaves = LeafEntries(permutation[find_nodes(*leaf_lists[:2])], *leaf_lists[2:])
    at_leaf = table.left_children[leaves.nodes] == 0  # onnxruntime ignores the weights of a split
    return table, LeafEntries(*(column[at_leaf] for column in leaves))


def read_tree_ensemble(node: GraphNode, is_fp32: bool) -> tuple[TreeNodeTable, LeafEntries]:
    """Read the TreeEnsemble operator, which lists splits and leaves separately."""
    inputs, thresholds, modes, *links, nan_is_true = _read_split_lists(node, _SPLIT_LISTS)
    targets, weights = (get_list_attribute(node, f"leaf_{name}") for name in ("targetids", "weights"))
    _check_lengths(node, [targets, weights])
    child_ids, is_leaf_child = np.array(links[:2]), np.array(links[2:]) != 0
    roots = get_list_attribute(node, "tree_roots")
    if not (
        len(roots)
        and ((roots >= 0) & (roots < len(inputs))).all()
        and ((child_ids >= 0) & (child_ids < np.where(is_leaf_child, len(weights), len(inputs)))).all()
    ):
        raise InvalidGraphError(f"{node.part} refers to a node or leaf that it does not have")

    # In breadth-first order, the children of the k-th split are 2k and 2k + 1 after the roots. Leaf i has the id ~i.
    child_ids = np.where(is_leaf_child, ~child_ids, child_ids).T
    levels, level_trees, node_count = [roots], [np.arange(len(roots))], 0
    while (is_split := levels[-1] >= 0).any():
        node_count += len(is_split)
        if len(levels) > len(inputs) or node_count > _MAX_EXPANSION * (len(inputs) + len(roots)):
            raise InvalidGraphError(f"the child links of {node.part} do not form trees")
        levels.append(child_ids[levels[-1][is_split]].ravel())
        level_trees.append(level_trees[-1][is_split].repeat(2))
    ids, trees = np.concatenate(levels), np.concatenate(level_trees)
    order = np.argsort(trees, kind="stable")
    positions, split_ids, leaf_ids = np.argsort(order), ids[ids >= 0], ~ids[ids < 0]
    tests = _SplitTests(inputs[split_ids], thresholds[split_ids], modes[split_ids], nan_is_true[split_ids])
    table = _build_table(
        order < len(roots), positions[ids >= 0], positions[len(roots) :].reshape(-1, 2).T, tests, is_fp32
    )
    return table, LeafEntries(positions[ids < 0], targets[leaf_ids], weights[leaf_ids])


class _SplitTests(NamedTuple):
    inputs: Array
    thresholds: Array
    modes: Array
    nan_is_true: Array


def _build_table(is_root: Array, splits: Array, children: Array, tests: _SplitTests, is_fp32: bool) -> TreeNodeTable:
    """`children`, shape (2, splits), has the true and the false child of each split. All leaf values are 0."""
    if not np.isin(tests.modes, (_LEQ, _LT, _GTE, _GT)).all():
        raise UnsupportedGraphError("a tree ensemble that splits on categories", convertible=True)
    is_reversed, is_strict = tests.modes >= _GTE, (tests.modes == _LT) | (tests.modes == _GTE)
    thresholds = tests.thresholds if is_fp32 else tests.thresholds.astype(np.float64)
    tree_starts = np.flatnonzero(is_root)[is_root.cumsum() - 1]

    def scatter_to_nodes(values: Array) -> Array:
        column = np.zeros(len(is_root), values.dtype)
        column[splits] = values
        return column

    columns = (
        np.where(is_strict, np.nextafter(thresholds, -np.inf), thresholds).astype(np.float64),
        tests.inputs,
        *(np.where(is_reversed, children[::-1], children) - tree_starts[splits]),
        is_strict,
        (tests.nan_is_true != 0) != is_reversed,
    )
    return TreeNodeTable(is_root, *map(scatter_to_nodes, columns))


def _read_split_lists(node: GraphNode, names: tuple[str, ...]) -> list[Array]:
    """Return the lists nodes_NAME, followed by nodes_missing_value_tracks_true, which defaults to 0."""
    lists = [get_list_attribute(node, f"nodes_{name}") for name in names]
    nan_is_true = get_list_attribute(node, "nodes_missing_value_tracks_true")
    lists.append(nan_is_true if len(nan_is_true) else np.zeros(len(lists[0]), bool))
    _check_lengths(node, lists, min_length=1)
    return lists


def _check_lengths(node: GraphNode, lists: list[Array], min_length: int = 0) -> None:
    if len(lists[0]) < min_length or len({*map(len, lists)}) > 1:
        raise InvalidGraphError(f"the lists of {node.part} are empty or differ in length")


def _pack_node_key(tree: Array, node_id: Array) -> Array:
    return (tree << 32) + node_id
