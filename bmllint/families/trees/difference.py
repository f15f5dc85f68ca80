"""A tree ensemble that computes new(x) - old(x). Unchanged trees cancel."""

from itertools import pairwise

import numpy as np

from bmllint.core.array_types import Array, Box
from bmllint.families.trees.engine import TreeEngine
from bmllint.model.difference import bound_sum_rounding_error, compute_difference_coefficients, has_same_input_transform
from bmllint.model.family import DifferenceEngine


def subtract_ensembles(new: TreeEngine, old: TreeEngine, box: Box) -> DifferenceEngine | None:
    if new.has_exp_link or old.has_exp_link or not has_same_input_transform(new, old):
        return None
    new_scale, old_scale, constant = compute_difference_coefficients(new, old)
    # Trees with equal splits merge into one tree, whose leaves are the signed sums.
    merged: dict[bytes, tuple[Array, Array, Array, Array]] = {}
    for engine, factor in ((new, new_scale), (old, old_scale)):
        thresholds = np.where(engine.is_leaf, 0, engine.thresholds)
        leaves = np.where(engine.is_leaf, engine.values * factor, 0)
        for start, end in pairwise([*engine.roots.tolist(), len(leaves)]):
            splits = thresholds[start:end], engine.split_inputs[start:end], engine.children[start:end] - start
            key = b"".join([array.tobytes() for array in splits])
            merged[key] = (*splits, leaves[start:end] + (merged[key][3] if key in merged else 0))
    trees = [tree for tree in merged.values() if tree[3].any()] or [merged[key]]
    thresholds, split_inputs, children, leaves = map(np.concatenate, zip(*trees))
    sizes = np.array([len(tree[0]) for tree in trees])
    roots = sizes.cumsum() - sizes
    base = new.base * new_scale + old.base * old_scale + constant
    children += roots.repeat(sizes)[:, None]
    difference = TreeEngine(new.declared, new.input_count, base, roots, thresholds + leaves, split_inputs, children)
    difference.input_transform = new.input_transform
    return DifferenceEngine(difference, _bound_rounding_error(new) + _bound_rounding_error(old))


def _bound_rounding_error(engine: TreeEngine) -> float:
    """Bound the rounding error of the engine's sum of leaves, and of merging its trees."""
    largest_leaves = np.maximum.reduceat(np.abs(engine.values) * engine.is_leaf, engine.roots)
    return bound_sum_rounding_error(engine, len(engine.roots), largest_leaves.sum() + abs(engine.base[0]))
