"""Evaluates trees of up to 64 leaves on large batches without following their paths, as QuickScorer does.

For each input and cell, a table has one bitmask per tree: the leaves that the cell permits. The AND of a row's
bitmasks over all inputs has one bit per tree, which is the leaf that the row reaches.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.trees.cells import CellEnsemble
from bmllint.families.trees.nodes import LeafWeights, NodeArrays
from bmllint.families.trees.thresholds import ThresholdIndex

_MAX_LEAVES = 64
# Per table row. Each split adds about one row, so wide rows are faster, and narrow ones take less memory.
_WIDE_ROW_BYTES, _NARROW_ROW_BYTES = 512, 128
_CHUNK_ROWS = 512  # few enough for the bitmasks to stay in the CPU cache
_MAX_BYTES = 2**27
_BYTES_PER_STEP = 40  # of bitmasks, that take as long as one step down a tree


class _Block(NamedTuple):
    trees: slice
    masks: Array  # (cells, trees)
    inputs: list[int]
    cell_maps: list[Array]  # per item of `inputs`: from the cells of all trees to the rows of `masks`
    leaf_nodes: Array
    first_leaves: Array  # (trees,): indices in `leaf_nodes`


class BitmaskEvaluator:
    def __init__(
        self, trees: NodeArrays, thresholds: dict[int, Array], mask_type: np.dtype[np.unsignedinteger], block_size: int
    ) -> None:
        """`thresholds` has the sorted, distinct thresholds of each input. `block_size` counts trees."""
        self._indices = {column: ThresholdIndex(values) for column, values in thresholds.items()}
        blocks = (slice(first, first + block_size) for first in range(0, len(trees.roots), block_size))
        self._blocks = [self._build_block(trees, block, mask_type) for block in blocks]

    def _build_block(self, trees: NodeArrays, block: slice, mask_type: np.dtype[np.unsignedinteger]) -> _Block:
        limits = np.full(trees.input_count, np.inf)
        ensemble = CellEnsemble(trees, trees.roots[block], (-limits, limits))
        leaf_start, leaf_end, cell_start, cell_end = ensemble.branches
        first_leaves, bounds = ensemble.tree_bounds[:-1], ensemble.cell_bounds
        columns = first_leaves.searchsorted(leaf_start, "right") - 1
        sizes, shifts = (
            values.astype(np.uint64) for values in (leaf_end - leaf_start, leaf_start - first_leaves[columns])
        )
        other_leaves = ~(((np.uint64(1) << sizes) - np.uint64(1)) << shifts).astype(mask_type)

        # The leaves of a branch are excluded from its last cell upwards, and from its first cell downwards.
        masks, lower_masks = np.full((2, bounds[-1], len(first_leaves)), np.iinfo(mask_type).max, mask_type)
        above, below = cell_end < bounds[ensemble.branch_variables + 1], cell_start > bounds[ensemble.branch_variables]
        np.bitwise_and.at(masks, (cell_end[above], columns[above]), other_leaves[above])
        np.bitwise_and.at(lower_masks, (cell_start[below] - 1, columns[below]), other_leaves[below])
        inputs, cell_maps = ensemble.variables.tolist(), []
        for index, (start, end) in zip(inputs, pairwise(bounds.tolist())):
            np.bitwise_and.accumulate(masks[start:end], out=masks[start:end])
            masks[start:end] &= np.bitwise_and.accumulate(lower_masks[start:end][::-1])[::-1]
            cell_maps.append(
                start + ensemble.upper_limits[start : end - 1].searchsorted(self._indices[index].thresholds)
            )
        return _Block(block, masks.copy(), inputs, cell_maps, ensemble.leaf_nodes, first_leaves)

    def sum_leaves(self, inputs: Array, weights: LeafWeights) -> Array:
        """Return the sums of the `weights` of the reached leaves, shape (rows, scores). `inputs` must have no nan."""
        total = np.zeros((len(inputs), weights.score_count))
        cells = {column: index.count_below(inputs[:, column].copy()) for column, index in self._indices.items()}
        chunk_rows = max(_CHUNK_ROWS // weights.values[0].size, 8)
        for block in self._blocks:
            values, ones = weights.values[block.leaf_nodes], np.ones(len(block.first_leaves))
            buffer = np.empty((chunk_rows, len(ones), *values.shape[1:]))
            for rows, leaves in _iter_leaves(block, cells, len(inputs), chunk_rows):
                reached = values.take(leaves, axis=0, out=buffer[: len(leaves)], mode="wrap")
                if weights.tree_scores is not None:
                    total[rows] += reached @ weights.tree_scores[block.trees]
                else:
                    total[rows] += (reached @ ones)[:, None] if values.ndim == 1 else ones @ reached
        return total


def _iter_leaves(
    block: _Block, cells: dict[int, Array], row_count: int, chunk_rows: int
) -> Iterator[tuple[slice, Array]]:
    """Yield chunks of rows with their indices in `block.leaf_nodes`, shape (rows, trees), in a reused array."""
    table_rows = [cell_map.take(cells[index]) for index, cell_map in zip(block.inputs, block.cell_maps)]
    buffers = np.empty((2, chunk_rows, len(block.first_leaves)), block.masks.dtype)
    leaves = np.empty(buffers.shape[1:], np.intp)
    first_leaves = np.tile(block.first_leaves.astype(np.uint16), (chunk_rows, 1))
    for start in range(0, row_count, chunk_rows):
        rows, (masks, gathered) = slice(start, start + chunk_rows), buffers[:, : row_count - start]
        masks.fill(np.iinfo(masks.dtype).max)
        for indices in table_rows:
            masks &= block.masks.take(indices[rows], axis=0, out=gathered, mode="wrap")  # "raise" would copy `out`
        # The bits above a tree's last leaf stay set, so count the zeros below the lowest set bit.
        np.subtract(masks, 1, out=gathered)
        gathered &= np.invert(masks, out=masks)
        leaves[: len(masks)] = first_leaves[: len(masks)] + np.bitwise_count(gathered)
        yield rows, leaves[: len(masks)]


def create_bitmask_evaluator(trees: NodeArrays) -> BitmaskEvaluator | None:
    """Return None if a tree is too large, if the tables would be, or if following the paths is faster."""
    sizes = np.diff(np.sort(trees.roots), append=len(trees.is_leaf))
    max_leaves, splits = (int(sizes.max()) + 1) // 2, np.flatnonzero(~trees.is_leaf)
    row_bytes = _WIDE_ROW_BYTES if len(splits) * _WIDE_ROW_BYTES <= _MAX_BYTES / 2 else _NARROW_ROW_BYTES
    if max_leaves > _MAX_LEAVES or not 0 < len(splits) * row_bytes <= _MAX_BYTES:
        return None
    mask_type = np.dtype(np.min_scalar_type(2**max_leaves - 1))
    block_count = -(-len(sizes) * mask_type.itemsize // row_bytes)
    splits = splits[np.argsort(trees.split_inputs[splits], kind="stable")]
    inputs, starts = np.unique(trees.split_inputs[splits], return_index=True)
    if min(len(inputs), len(splits) / block_count) * mask_type.itemsize > _BYTES_PER_STEP * (np.log2(max_leaves) + 2):
        return None
    thresholds = [np.unique(np.append(part, np.inf)) for part in np.split(trees.thresholds[splits], starts[1:])]
    if len(splits) * row_bytes + 8 * block_count * sum(map(len, thresholds)) > _MAX_BYTES:
        return None
    return BitmaskEvaluator(trees, dict(zip(inputs.tolist(), thresholds)), mask_type, row_bytes // mask_type.itemsize)
