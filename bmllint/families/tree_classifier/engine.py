"""The arithmetic of a tree classifier: the label of the highest class score, or of the first class in a tie."""

from functools import cached_property

import numpy as np

from bmllint.core.array_types import Array, Box
from bmllint.families.tree_classifier.declaration import TreeClassifier
from bmllint.families.trees.engine import BoxTraversal, TreeEngine
from bmllint.model.engine import FP64_ROUNDING, Engine, InputSamples


class TreeClassifierEngine(Engine):
    """The label depends on scores that are summed in tree order and in the graph's type, as in onnxruntime.

    That order decides a tied vote of a forest. Only rows near a tie are summed that way, because it is slower.
    """

    declared: TreeClassifier
    labels: Array
    is_smooth = False

    def __init__(self, declared: TreeClassifier) -> None:
        self.trees = TreeEngine.build(declared.trees)
        super().__init__(declared, self.trees.input_count, 1)
        self.weights, self.base = declared.weights, declared.base.astype(np.float64)
        self.labels = np.array(declared.class_labels.numbers, np.float64)
        self.score_type = declared.base.dtype
        self.tree_classes = None if self.weights.tree_scores is None else self.weights.tree_scores.argmax(axis=1)
        self.multiply_adds = len(self.trees.roots) * self.weights.values[0].size
        self.max_width = max(self.input_count, len(self.labels))
        self.block_rows = self.trees.block_rows

    def evaluate_batch(self, inputs: Array) -> Array:
        scores = self.compute_decision_function(inputs)
        winners = scores.argmax(axis=1)
        min_winning_scores = scores[np.arange(len(scores)), winners] - self.score_errors[winners]
        is_near_tie = np.count_nonzero(scores + self.score_errors >= min_winning_scores[:, None], axis=1) > 1
        if is_near_tie.any():
            winners[is_near_tie] = self._compute_ordered_scores(inputs[is_near_tie]).argmax(axis=1)
        return self.labels[winners][:, None]

    def compute_decision_function(self, inputs: Array) -> Array:
        return self.trees.sum_leaves(inputs, self.weights) + self.base

    def _compute_ordered_scores(self, inputs: Array) -> Array:
        totals = np.zeros((len(inputs), len(self.labels)), self.score_type)
        for trees, leaves in self.trees.iter_leaves(inputs):
            totals = self.accumulate_weights(totals, self.weights.values.take(leaves, axis=0), trees)
        return totals + self.base.astype(self.score_type)

    def accumulate_weights(self, totals: Array, weights: Array, trees: slice) -> Array:
        """Add one leaf of each of `trees` to `totals`, shape (rows, classes), in order and in the type of `totals`.

        `weights` has shape (trees, rows), or (trees, rows, classes) if leaves have one weight per class.
        """

        def add_in_order(start: Array, terms: Array) -> Array:
            return np.add.accumulate(np.concatenate([start[None], terms], dtype=totals.dtype))[-1]

        if self.tree_classes is None:
            return add_in_order(totals, weights)
        classes = self.tree_classes[trees]
        return np.stack([add_in_order(total, weights[classes == index]) for index, total in enumerate(totals.T)], 1)

    def sum_by_class(self, weights: Array, trees: slice = slice(None)) -> Array:
        """Sum `weights`, shaped as for `accumulate_weights`, in fp64 and in any order."""
        tree_scores = self.weights.tree_scores
        return weights.sum(axis=0) if tree_scores is None else weights.T @ tree_scores[trees]

    def find_extreme_weights(self, traversal: BoxTraversal) -> tuple[Array, Array]:
        """Return the minimum and maximum reachable weights, with one row per box, shaped for `accumulate_weights`."""
        if self.tree_classes is not None:
            return traversal.min_leaves.T, traversal.max_leaves.T
        order = np.argsort(traversal.leaf_pairs, kind="stable")
        starts = np.flatnonzero(np.diff(traversal.leaf_pairs[order], prepend=-1))
        weights, shape = self.weights.values[traversal.leaf_nodes[order]], (*traversal.min_leaves.shape, -1)
        minima, maxima = np.minimum.reduceat(weights, starts), np.maximum.reduceat(weights, starts)
        return minima.reshape(shape).swapaxes(0, 1), maxima.reshape(shape).swapaxes(0, 1)

    def sum_extreme_weights(self, min_weights: Array, max_weights: Array) -> tuple[Array, Array]:
        """Bound the scores, shape (rows, classes). Rounding is monotonic, so ordered sums need no allowance."""
        zeros = np.zeros((min_weights.shape[1], len(self.labels)), self.score_type)
        min_scores, max_scores = (
            self.accumulate_weights(zeros, weights, slice(None)) + self.base.astype(self.score_type)
            for weights in (min_weights, max_weights)
        )
        return min_scores.astype(np.float64), max_scores.astype(np.float64)

    @cached_property
    def can_win(self) -> Array:
        """Per class, False if no combination of leaves gives it the highest score."""
        can_win: Array = compare_classes(*self.sum_extreme_weights(*self.weight_ranges))[1][0]
        return can_win

    @cached_property
    def weight_ranges(self) -> tuple[Array, Array]:
        """The minimum and maximum leaf weights of each tree, as one row for `accumulate_weights`."""
        weights = self.weights.values[self.trees.is_leaf]
        starts = (self.trees.is_leaf.cumsum() - self.trees.is_leaf)[self.trees.roots]
        return np.minimum.reduceat(weights, starts)[:, None], np.maximum.reduceat(weights, starts)[:, None]

    @cached_property
    def score_errors(self) -> Array:
        """Per class, a bound on the distance of the ordered sum from the exact score and from the fp64 score.

        A sum that rounds n times errs by at most ((1 + u)^n - 1) * sum(|terms|).
        """
        magnitudes = self.sum_by_class(np.abs(self.weight_ranges).max(axis=0))[0] + np.abs(self.base)
        tree_counts = len(self.trees.roots) if self.weights.tree_scores is None else self.weights.tree_scores.sum(0)
        limits = np.finfo(self.score_type)
        # Two more roundings convert the terms and add the base value. The fp64 term also covers this formula.
        errors = np.expm1((tree_counts + 2) * (float(limits.eps) / 2 + 4 * FP64_ROUNDING)) * magnitudes
        errors += (tree_counts + 2) * float(limits.smallest_subnormal)
        return np.where(magnitudes + errors < float(limits.max), errors, np.inf)

    @property
    def row_cost(self) -> int:
        return self.trees.row_cost

    def sample_inputs(self, count: int, wide: bool = False) -> InputSamples:
        return self.trees.sample_inputs(count, wide)

    def compute_input_effects(self) -> Array:
        return self.trees.compute_input_effects()

    def is_constant(self, box: Box | None = None) -> bool:
        """Return True if the scores are constant."""
        if box is None:
            return np.array_equal(*self.weight_ranges)
        traversal = self.trees.traverse_boxes(self.trees.roots, box[0][None], box[1][None])
        return np.array_equal(*self.find_extreme_weights(traversal))

    def arrays(self) -> dict[str, Array]:
        arrays = self.trees.arrays() | {"base value": self.base, "leaf values": self.weights.values[self.trees.is_leaf]}
        if self.tree_classes is not None:
            arrays["classes of the trees"] = self.tree_classes
        return arrays | {"class labels": self.labels}

    def describe_architecture(self) -> str:
        return f"classifier of {len(self.labels):,} classes, {self.trees.describe_architecture()}"


def compare_classes(min_scores: Array, max_scores: Array) -> tuple[Array, Array]:
    """Return each class's maximum lead over its best rival, and whether it can win. All have shape (rows, classes)."""
    earlier, later = np.full((2, *min_scores.shape), -np.inf)
    earlier[:, 1:] = np.maximum.accumulate(min_scores[:, :-1], axis=1)
    later[:, :-1] = np.maximum.accumulate(min_scores[:, :0:-1], axis=1)[:, ::-1]
    loses = (max_scores <= earlier) | (max_scores < later)
    loses[:, 0] = max_scores[:, 0] < later[:, 0]  # the first class wins a tie at -inf too
    return max_scores - np.maximum(earlier, later), ~loses
