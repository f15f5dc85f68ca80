"""The arithmetic of a tree ensemble, in fp64."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bmllint.core.array_types import Array, Box
from bmllint.core.formatting import format_count
from bmllint.core.sampling import sample_around_origin
from bmllint.families.trees.declaration import Trees
from bmllint.families.trees.nodes import LeafWeights
from bmllint.families.trees.thresholds import FP32_MAX, widen_for_fp32_inputs
from bmllint.model.engine import Engine, InputSamples

if TYPE_CHECKING:
    from bmllint.families.trees.bitmask import BitmaskEvaluator

_MIN_BITMASK_ROWS = 4096  # repays the construction of the tables
_BATCH_PAIRS = 2**15  # (row, tree) pairs per batch, few enough to fit in the CPU cache
_STEPS_PER_COMPACTION = 4
_DENSE_LEVELS = 4
_MIN_DENSE_ROWS = 256


class ForkVisits(NamedTuple):
    """Split nodes at which a box takes both branches."""

    pair: Array  # box index * tree count + tree index
    node: Array
    depth: Array  # the number of forks above the node


class BoxTraversal(NamedTuple):
    min_leaves: Array  # (boxes, trees): the smallest reachable leaf value
    max_leaves: Array
    leaf_counts: Array  # (boxes,): reachable leaves in all trees
    leaf_pairs: Array  # per reachable leaf: box index * tree count + tree index
    leaf_nodes: Array
    forks: ForkVisits
    visit_count: int
    level_count: int


class TreeEngine(Engine):
    """The nodes of all trees are concatenated. x <= threshold selects `children[node, 1]`; a leaf links to itself.

    `values` has the stored thresholds and the leaf values. `thresholds` applies to fp64 inputs: it differs from
    `values` if the model rounds its inputs to fp32 before it compares them.
    """

    declared: Trees
    is_smooth = False
    has_exp_link = False  # whether the output is exp(sum), as for a gamma or Poisson objective
    nan_takes_first: Array | None = None  # per node; None if a nan always takes the second child

    def __init__(
        self,
        declared: Trees,
        inputs: int,
        base: Array,
        roots: Array,
        values: Array,
        split_inputs: Array,
        children: Array,
    ) -> None:
        super().__init__(declared, inputs, 1)
        self.base = base
        self.roots = roots
        self.values = self.thresholds = values
        self.split_inputs = split_inputs
        self.children = children
        self.is_leaf = children[:, 0] == children[:, 1]
        self.multiply_adds = len(roots)
        self.max_width = inputs
        self.block_rows = 4096

    @classmethod
    def build(cls, trees: Trees) -> TreeEngine:
        nodes, inputs = trees.nodes, trees.inputs
        assert nodes and inputs
        is_leaf = nodes.is_leaf
        children = np.empty((len(is_leaf), 2), np.intp)
        children[:, 0], children[:, 1] = nodes.second, nodes.first
        children += (np.arange(len(is_leaf)) - nodes.local * ~is_leaf)[:, None]
        split_inputs = nodes.input * ~is_leaf if nodes.input[is_leaf].any() else nodes.input
        roots = (nodes.local == 0).nonzero()[0]
        engine = cls(trees, inputs.size, trees.base.get("BaseValues"), roots, nodes.value, split_inputs, children)
        engine.has_exp_link, engine.nan_takes_first = trees.has_exp_link, trees.nan_takes_first
        if trees.rounds_inputs:
            engine.thresholds = widen_for_fp32_inputs(engine.values)
        return engine

    def evaluate_batch(self, inputs: Array) -> Array:
        return self.apply_link(self.sum_leaves(inputs, LeafWeights(self.values)) + self.base)

    def apply_link(self, sums: Array) -> Array:
        return np.exp(sums) if self.has_exp_link else sums

    def sum_leaves(self, inputs: Array, weights: LeafWeights) -> Array:
        """Return the sums of the `weights` of the leaves that each row reaches, shape (rows, scores)."""
        if len(inputs) >= _MIN_BITMASK_ROWS and self._bitmask_evaluator and not np.isnan(inputs).any():
            return self._bitmask_evaluator.sum_leaves(inputs, weights)
        total = np.zeros((len(inputs), weights.score_count))
        for trees, leaves in self.iter_leaves(inputs):
            values = weights.values.take(leaves, axis=0)
            if weights.tree_scores is None:
                total += values.sum(axis=0).reshape(total.shape)
            else:
                total += values.T @ weights.tree_scores[trees]
        return total

    @cached_property
    def _bitmask_evaluator(self) -> BitmaskEvaluator | None:
        from bmllint.families.trees.bitmask import create_bitmask_evaluator

        return create_bitmask_evaluator(self)

    def iter_leaves(self, inputs: Array) -> Iterator[tuple[slice, Array]]:
        """Yield consecutive batches of trees, each with the leaves that the rows reach, shape (trees, rows)."""
        flat = np.ascontiguousarray(inputs).ravel()
        row_starts = np.arange(len(inputs)) * self.input_count
        nan_takes_first = self.nan_takes_first if self.has_nan_route(inputs) else None
        is_dense = len(inputs) >= _MIN_DENSE_ROWS and nan_takes_first is None
        by_input = np.ascontiguousarray(inputs.T) if is_dense else None
        step = max(_BATCH_PAIRS // max(len(inputs), 1), 1)
        for first in range(0, len(self.roots), step):
            roots = self.roots[first : first + step]
            nodes, done = (
                (roots.repeat(len(inputs)), False) if by_input is None else self._evaluate_top_levels(roots, by_input)
            )
            if not done:
                pair_starts = row_starts[None].repeat(len(roots), 0).ravel()
                nodes = self._descend_to_leaves(nodes, pair_starts, flat, nan_takes_first)
            yield slice(first, first + step), nodes.reshape(len(roots), len(inputs))

    def has_nan_route(self, inputs: Array) -> bool:
        """Return True if a nan in `inputs` can take a first child, although it fails every comparison."""
        return self.nan_takes_first is not None and bool(np.isnan(inputs).any())

    def _evaluate_top_levels(self, roots: Array, by_input: Array) -> tuple[Array, bool]:
        """Return the node that each (tree, row) pair reaches after the top levels, and whether all are leaves.

        Near the root, evaluating every split for all rows is cheaper than following each row's path.
        """
        levels = [roots[:, None]]
        while len(levels) <= _DENSE_LEVELS and not (len(levels) > 1 and self.is_leaf[levels[-1]].all()):
            levels.append(self.children[levels[-1]].reshape(len(roots), -1))
        exits = levels.pop()
        chosen = np.arange(exits.shape[1], dtype=np.uint8)[None, :, None]
        for nodes in reversed(levels):
            takes_first = by_input[self.split_inputs[nodes]] <= self.thresholds[nodes][..., None]
            chosen = chosen[:, ::2] + takes_first.view(np.uint8) * (chosen[:, 1::2] - chosen[:, ::2])
        starts = np.arange(0, exits.size, exits.shape[1])[:, None]
        return exits.take(chosen[:, 0] + starts).ravel(), bool(self.is_leaf[exits].all())

    def _descend_to_leaves(
        self, nodes: Array, row_starts: Array, flat_inputs: Array, nan_takes_first: Array | None
    ) -> Array:
        leaves, active_pairs = nodes, None
        children = self.children.ravel()
        while True:
            for _ in range(_STEPS_PER_COMPACTION):
                indices = self.split_inputs.take(nodes)
                indices += row_starts
                tested = flat_inputs.take(indices)
                takes_first = tested <= self.thresholds.take(nodes)
                if nan_takes_first is not None:
                    takes_first |= np.isnan(tested) & nan_takes_first.take(nodes)
                nodes = children.take(2 * nodes + takes_first)
            if active_pairs is None:
                leaves = nodes
            else:
                leaves[active_pairs] = nodes
            unfinished = (~self.is_leaf.take(nodes)).nonzero()[0]
            if not len(unfinished):
                return leaves
            nodes, row_starts = nodes.take(unfinished), row_starts.take(unfinished)
            active_pairs = unfinished if active_pairs is None else active_pairs.take(unfinished)

    @cached_property
    def levels(self) -> list[Array]:
        """The splitting nodes at each depth."""
        levels, nodes = [], self.roots
        while len(nodes := nodes[~self.is_leaf[nodes]]):
            levels.append(nodes)
            nodes = self.children[nodes].ravel()
        return levels

    @property
    def row_cost(self) -> int:
        return 1000 * len(self.roots)  # a step down a tree costs about a hundred multiply-adds

    def sample_inputs(self, count: int, wide: bool = False) -> InputSamples:
        splits = ~self.is_leaf & (np.abs(self.values) < FP32_MAX)
        tested, thresholds = self.split_inputs[splits], self.values[splits]
        lower, upper = np.full(self.input_count, np.inf), np.full(self.input_count, -np.inf)
        np.minimum.at(lower, tested, thresholds)
        np.maximum.at(upper, tested, thresholds)
        unused = lower > upper
        lower[unused] = upper[unused] = 0
        radius = np.where(upper > lower, 0.6 * upper - 0.6 * lower, 0.5 * np.abs(upper) + (upper == 0))
        return InputSamples(
            sample_around_origin(count, self.input_count) * radius + (lower / 2 + upper / 2), slice(None)
        )

    def compute_input_effects(self) -> Array:
        return np.bincount(self.split_inputs[~self.is_leaf], minlength=self.input_count)

    def is_constant(self, box: Box | None = None) -> bool:
        """Decide from the reachable leaves, because sampled inputs could miss a narrow branch."""
        if box is None:
            leaves = np.where(self.is_leaf, self.values, np.nan)
            return bool((np.fmin.reduceat(leaves, self.roots) == np.fmax.reduceat(leaves, self.roots)).all())
        traversal = self.traverse_boxes(self.roots, box[0][None], box[1][None])
        return np.array_equal(traversal.min_leaves, traversal.max_leaves)

    def traverse_boxes(self, roots: Array, lower: Array, upper: Array) -> BoxTraversal:
        """Follow every branch of the trees at `roots` that a point of each box takes, breadth first.

        `lower` and `upper` have shape (boxes, inputs).
        """
        shape = len(lower), len(roots)
        children, lower, upper = self.children.ravel(), lower.ravel(), upper.ravel()
        row_starts = np.repeat(np.arange(0, len(lower), self.input_count), len(roots))
        pairs, nodes = np.arange(len(row_starts)), np.tile(roots, shape[0])
        fork_counts = np.zeros(len(pairs), np.int32)
        leaves, forks, visit_count = [], [], 0
        while len(nodes):
            visit_count += len(nodes)
            is_leaf = self.is_leaf.take(nodes)
            finished, active = is_leaf.nonzero()[0], (~is_leaf).nonzero()[0]
            leaves.append((pairs.take(finished), nodes.take(finished)))
            pairs, nodes, fork_counts = pairs.take(active), nodes.take(active), fork_counts.take(active)
            indices, thresholds = row_starts.take(pairs) + self.split_inputs.take(nodes), self.thresholds.take(nodes)
            takes_first = lower.take(indices) <= thresholds
            takes_both = takes_first & (upper.take(indices) > thresholds)
            both = takes_both.nonzero()[0]
            forks.append(fork := ForkVisits(pairs.take(both), nodes.take(both), fork_counts.take(both)))
            pairs = np.concatenate([pairs, fork.pair])
            nodes = children.take(np.concatenate([2 * nodes + takes_first, 2 * fork.node]))
            fork_counts = np.concatenate([fork_counts + takes_both, fork.depth + 1])
        leaf_pairs, leaf_nodes = map(np.concatenate, zip(*leaves))
        min_leaves, max_leaves = np.full(len(row_starts), np.inf), np.full(len(row_starts), -np.inf)
        np.minimum.at(min_leaves, leaf_pairs, values := self.values[leaf_nodes])
        np.maximum.at(max_leaves, leaf_pairs, values)
        return BoxTraversal(
            min_leaves.reshape(shape),
            max_leaves.reshape(shape),
            np.bincount(leaf_pairs // len(roots), minlength=shape[0]),
            leaf_pairs,
            leaf_nodes,
            ForkVisits(*map(np.concatenate, zip(*forks))),
            visit_count,
            len(leaves),
        )

    def arrays(self) -> dict[str, Array]:
        splits = ~self.is_leaf
        arrays = {
            "base value": self.base,
            "leaf values": self.values[self.is_leaf],
            "thresholds": self.values[splits],
            "split inputs": self.split_inputs[splits],
            "child links": self.children[splits],
        }
        if self.nan_takes_first is not None:
            arrays["missing-value directions"] = self.nan_takes_first[splits].astype(np.int8)
        return arrays

    def describe_architecture(self) -> str:
        return (
            f"{format_count(len(self.roots), 'tree')}, {format_count(len(self.values), 'node')}, "
            f"depth {len(self.levels)}{', followed by exp' if self.has_exp_link else ''}"
        )
