"""Compares two tree ensembles node by node from the roots, independently of the node numbering."""

import copy
from collections.abc import Callable
from functools import partial

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.formatting import format_distinct_pair, format_exact
from bmllint.diagnostics.finding import Location
from bmllint.families.trees.engine import TreeEngine
from bmllint.families.trees.thresholds import round_down_to_fp32
from bmllint.model.parameter_comparison import (
    MAX_EXAMPLES,
    ComparisonCounts,
    InputSteering,
    ParameterDifference,
    compare_matrices,
    find_mismatches,
    match_keys,
    sum_counts,
)

_MAX_TIES = 20


def has_different_structure(actual: TreeEngine, expected: TreeEngine) -> bool:
    return len(actual.roots) != len(expected.roots) or actual.has_exp_link != expected.has_exp_link


def compare_ensembles(actual: TreeEngine, expected: TreeEngine, tolerance: float) -> ComparisonCounts:
    def describe_base(*_: int) -> tuple[str, Location, InputSteering]:
        return "the base value", actual.declared.base.at("BaseValues"), lambda points: points[:0]

    actual_nodes, expected_nodes = _pair_nodes(actual, expected)
    leaves = actual.is_leaf[actual_nodes] & expected.is_leaf[expected_nodes]
    splits = (
        ~actual.is_leaf[actual_nodes]
        & ~expected.is_leaf[expected_nodes]
        & (actual.split_inputs[actual_nodes] == expected.split_inputs[expected_nodes])
    )
    mismatched = ~leaves & ~splits
    unpaired = len(actual.values) - len(actual_nodes)
    examples = [
        _describe_node_mismatch(actual, expected, *pair)
        for pair in np.c_[actual_nodes[mismatched], expected_nodes[mismatched]][:MAX_EXAMPLES].tolist()
    ]
    return sum_counts(
        [
            _compare_thresholds(actual, expected, actual_nodes[splits], expected_nodes[splits], tolerance),
            ComparisonCounts(int(mismatched.sum()) + unpaired, int(mismatched.sum()) + unpaired, 0, examples),
            _compare_leaves(actual, expected, actual_nodes[leaves], expected_nodes[leaves], tolerance),
            compare_matrices(actual.base[:1, None], expected.base[:1, None], tolerance, describe_base),
        ]
    )


def reorder_trees(actual: TreeEngine, expected: TreeEngine) -> TreeEngine:
    reordered = copy.copy(expected)
    reordered.roots = expected.roots[match_keys(_compute_tree_keys(actual), _compute_tree_keys(expected))]
    return reordered


def _compute_tree_keys(engine: TreeEngine) -> list[tuple[int, int]]:
    """Return, per tree, the sum of the leaves' fp32 bit patterns and the node count."""
    bits = (engine.values.astype(np.float32) + 0).view(np.uint32) * engine.is_leaf
    sums = np.add.reduceat(bits.astype(np.int64), engine.roots)
    return list(zip(sums.tolist(), np.diff(engine.roots, append=len(bits)).tolist()))


def _pair_nodes(actual: TreeEngine, expected: TreeEngine) -> tuple[Array, Array]:
    """Return the node pairs that equal paths from the roots reach, in breadth-first order."""
    actual_nodes, expected_nodes = [actual.roots], [expected.roots]
    while (deeper := ~actual.is_leaf[actual_nodes[-1]] & ~expected.is_leaf[expected_nodes[-1]]).any():
        actual_nodes.append(actual.children[actual_nodes[-1][deeper]].ravel())
        expected_nodes.append(expected.children[expected_nodes[-1][deeper]].ravel())
    return np.concatenate(actual_nodes), np.concatenate(expected_nodes)


def _compare_leaves(
    actual: TreeEngine, expected: TreeEngine, actual_nodes: Array, expected_nodes: Array, tolerance: float
) -> ComparisonCounts:
    def describe(index: int) -> ParameterDifference:
        title, location = _describe_node(actual, actual_nodes[index])
        values = format_distinct_pair(actual.values[actual_nodes[index]], expected.values[expected_nodes[index]])
        return ParameterDifference(
            f"the leaf at {title}", *values, location, partial(_steer_to_node, actual, actual_nodes[index], ())
        )

    differs = find_mismatches(actual.values[actual_nodes], expected.values[expected_nodes], tolerance)
    return _count_differences(differs, lambda: np.searchsorted(actual.roots, actual_nodes, "right"), describe)


def _compare_thresholds(
    actual: TreeEngine, expected: TreeEngine, actual_nodes: Array, expected_nodes: Array, tolerance: float
) -> ComparisonCounts:
    """If the source tests x < t, `expected` stores the largest number below t."""
    thresholds, reference = actual.values[actual_nodes], expected.values[expected_nodes]
    strict = expected.declared.node.get("strict")[expected_nodes]
    reference_fp32 = reference.astype(np.float32)
    original = np.nextafter(reference_fp32 if np.array_equal(reference_fp32, reference) else reference, np.inf).astype(
        np.float64
    )
    is_just_below = (thresholds < original) & (thresholds >= original - 4 * np.abs(np.spacing(original)))
    copied = strict & (thresholds.astype(np.float32) == original.astype(np.float32)) & ~is_just_below
    # skl2onnx rounds a threshold down, so that every fp32 input takes the same branch as before.
    actual_limits, expected_limits = round_down_to_fp32(thresholds), round_down_to_fp32(reference)
    is_separated = actual_limits != expected_limits  # by an fp32 input
    is_finite = np.isfinite(thresholds) & np.isfinite(reference)
    is_mismatch = find_mismatches(np.where(is_finite, thresholds, 0), np.where(is_finite, reference, 0), tolerance)
    differs = ~copied & is_separated & (is_mismatch | ~is_finite)
    # Thresholds that agree within their print precision can still disagree on one fp32 input.
    is_tie = copied | (is_separated & ~differs & (tolerance == 0))
    tie_inputs = np.where(copied, np.minimum(thresholds, original), np.maximum(actual_limits, expected_limits))
    displayed = np.where(strict, original, reference)

    def describe(index: int, values: tuple[float, ...] = ()) -> ParameterDifference:
        title, location = _describe_node(actual, actual_nodes[index])
        values = values or (
            thresholds[index],
            reference[index],
            (thresholds[index] + reference[index]) / 2,
            max(actual_limits[index], expected_limits[index]),
        )
        steer_inputs = partial(_steer_to_node, actual, actual_nodes[index], values)
        return ParameterDifference(
            f"the threshold at {title}",
            *format_distinct_pair(thresholds[index], displayed[index]),
            location,
            steer_inputs,
        )

    ties = [
        describe(index, (tie_inputs[index],))._replace(
            actual=format_exact(thresholds[index]),
            expected=f"{'<' if strict[index] else '<='} {format_exact(displayed[index])}",
        )
        for index in np.flatnonzero(is_tie)[:_MAX_TIES].tolist()
    ]
    return _count_differences(differs, lambda: actual.split_inputs[actual_nodes], describe)._replace(
        ties=int(is_tie.sum()), tie_examples=ties
    )


def _count_differences(
    differs: Array, groups: Callable[[], Array], describe: Callable[[int], ParameterDifference]
) -> ComparisonCounts:
    """Count the differences. One is isolated if at least half of its group is equal."""
    if not differs.any():
        return ComparisonCounts(len(differs))
    group = groups()
    isolated = differs & (2 * np.bincount(group, differs) <= np.bincount(group))[group]
    example_indices = np.flatnonzero(isolated if isolated.any() else differs)[:MAX_EXAMPLES]
    return ComparisonCounts(
        len(differs), int(differs.sum()), int(isolated.sum()), [describe(index) for index in example_indices.tolist()]
    )


def _describe_node_mismatch(
    actual: TreeEngine, expected: TreeEngine, actual_node: int, expected_node: int
) -> ParameterDifference:
    kinds = (
        "a leaf" if engine.is_leaf[node] else f"a test of {actual.names.format_input(engine.split_inputs[node])}"
        for engine, node in ((actual, actual_node), (expected, expected_node))
    )
    title, location = _describe_node(actual, actual_node, "SplitVars")
    return ParameterDifference(
        title, next(kinds), next(kinds), location, partial(_steer_to_node, actual, actual_node, ())
    )


def _describe_node(engine: TreeEngine, node: int, table: str = "SplitValues") -> tuple[str, Location]:
    tree = int(np.searchsorted(engine.roots, node, "right")) - 1
    local = int(node - engine.roots[tree])
    return f"node {local} of tree {tree}", engine.declared.locate_item(table, tree, local)


def _steer_to_node(engine: TreeEngine, node: int, values: tuple[float, ...], points: Array) -> Array:
    """Project `points` onto the box that reaches `node`, with `values` cycled through the node's split input."""
    lower, upper = np.full(engine.input_count, -np.inf), np.full(engine.input_count, np.inf)
    root = engine.roots[np.searchsorted(engine.roots, node, "right") - 1]
    end = next(iter(engine.roots[engine.roots > root]), len(engine.values))
    splits = root + np.flatnonzero(~engine.is_leaf[root:end])
    parents = np.zeros(end - root, np.intp)
    parents[engine.children[splits] - root] = splits[:, None]
    child = node
    while child != root:
        parent = parents[child - root]
        tested, limit = engine.split_inputs[parent], round_down_to_fp32(engine.values[parent])
        if engine.children[parent, 1] == child:
            upper[tested] = min(upper[tested], np.nextafter(limit, -np.inf))
        else:
            lower[tested] = max(lower[tested], np.nextafter(np.nextafter(limit, np.inf), np.inf))
        child = parent
    steered = points.copy()
    if values:
        steered[:, engine.split_inputs[node]] = np.resize(np.nan_to_num(values), len(steered))
    return steered.clip(lower, np.maximum(lower, upper))
