"""The arrays that the algorithms on tree ensembles share."""

from typing import NamedTuple, Protocol

from bmllint.core.array_types import Array


class NodeArrays(Protocol):
    """The splits of all trees, as `TreeEngine` stores them."""

    input_count: int
    roots: Array
    thresholds: Array
    split_inputs: Array
    children: Array
    is_leaf: Array


class LeafWeights(NamedTuple):
    """The contribution of each leaf to one or more scores."""

    values: Array  # (nodes,), or (nodes, scores) if a leaf contributes to several scores
    tree_scores: Array | None = None  # (trees, scores), one-hot: the score to which a tree adds its scalar leaf

    @property
    def score_count(self) -> int:
        return self.values[:1].size if self.tree_scores is None else self.tree_scores.shape[1]
