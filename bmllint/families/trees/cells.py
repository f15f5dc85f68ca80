"""A tree ensemble on a box, as a discrete problem: choose one leaf per tree and one cell per input.

The thresholds divide each input into cells. Leaves are numbered in pre-order and cells in ascending order, so the
leaves below a branch are contiguous, and so are the cells that it allows.
"""

from typing import NamedTuple

import numpy as np

from bmllint.core.array_types import Array, Box
from bmllint.families.trees.nodes import NodeArrays
from bmllint.model.bounder import compute_midpoint

_MAX_ANCESTORS = 32  # whose tests narrow the cells of a branch


class Branches(NamedTuple):
    """If a leaf in [leaf_start, leaf_end) is reached, an input lies in a cell of [cell_start, cell_end)."""

    leaf_start: Array
    leaf_end: Array
    cell_start: Array
    cell_end: Array


class CellEnsemble:
    """The trees at `roots`, restricted to `box`. A variable is an input that has a threshold inside the box."""

    def __init__(self, trees: NodeArrays, roots: Array, box: Box) -> None:
        self._box = box
        nodes, parents, level_ends = _find_reachable_nodes(trees, roots, box)
        is_leaf = trees.is_leaf[nodes]
        leaf_starts, leaf_counts, is_second = _number_leaves(is_leaf, parents, level_ends)
        self.leaf_nodes = np.empty(np.count_nonzero(is_leaf), np.intp)
        self.leaf_nodes[leaf_starts[is_leaf]] = nodes[is_leaf]
        self.tree_bounds = np.append(leaf_starts[: len(roots)], len(self.leaf_nodes))

        children = np.arange(len(roots), len(nodes))
        children = children[leaf_counts[children] < leaf_counts[parents[children]]]  # those with a reachable sibling
        splits = nodes[parents[children]]
        self.variables, variables = np.unique(trees.split_inputs[splits], return_inverse=True)
        boundaries = self._create_cells(variables, trees.thresholds[splits])
        cell_start = np.where(is_second[children], boundaries, self.cell_bounds[variables])
        cell_end = np.where(is_second[children], self.cell_bounds[variables + 1], boundaries)
        _intersect_with_ancestors(children, parents, variables, cell_start, cell_end)
        leaf_start = leaf_starts[children]
        self.branches = Branches(leaf_start, leaf_start + leaf_counts[children], cell_start, cell_end)
        self.branch_variables = variables

    def _create_cells(self, variables: Array, thresholds: Array) -> Array:
        """Return the index of the first cell above each of `thresholds`. A cell includes its upper limit."""
        order = np.lexsort((thresholds, variables))
        variables, thresholds = variables[order], thresholds[order]
        is_new = np.ones(len(order), bool)
        is_new[1:] = (variables[1:] != variables[:-1]) | (thresholds[1:] != thresholds[:-1])
        sizes = np.bincount(variables[is_new], minlength=len(self.variables)) + 1
        self.cell_bounds = np.append(0, sizes.cumsum())
        boundaries = np.empty(len(order), np.intp)
        boundaries[order] = is_new.cumsum() + variables
        lower, self.upper_limits = (limits[self.variables].repeat(sizes) for limits in self._box)
        lower[boundaries[order]] = self.upper_limits[boundaries[order] - 1] = thresholds
        midpoints = compute_midpoint(lower, self.upper_limits)
        self._centres = np.where((lower < midpoints) & (midpoints < self.upper_limits), midpoints, self.upper_limits)
        return boundaries

    def locate_cells(self, points: Array) -> Array:
        """Map `points`, shape (rows, inputs), to the cells that contain them, shape (rows, variables)."""
        cells = np.empty((len(points), len(self.variables)), np.intp)
        for variable, (start, end) in enumerate(zip(self.cell_bounds, self.cell_bounds[1:])):
            cells[:, variable] = start + self.upper_limits[start : end - 1].searchsorted(
                points[:, self.variables[variable]]
            )
        return cells

    def create_points(self, cells: Array) -> Array:
        """Return a point of the box in each row of `cells`."""
        points = np.tile(compute_midpoint(*self._box), (len(cells), 1))
        points[:, self.variables] = self._centres[cells]
        return points


def _find_reachable_nodes(trees: NodeArrays, roots: Array, box: Box) -> tuple[Array, Array, list[int]]:
    """Return the nodes in breadth-first order, the index of each one's parent (-1 for a root), and the level ends."""
    levels, parents, level_ends = [roots], [np.full(len(roots), -1)], [len(roots)]
    while len(splits := np.flatnonzero(~trees.is_leaf[levels[-1]])):
        nodes = levels[-1][splits]
        inputs, thresholds = trees.split_inputs[nodes], trees.thresholds[nodes]
        takes_first = box[0][inputs] <= thresholds
        is_reachable = np.stack([takes_first, ~takes_first | (box[1][inputs] > thresholds)], axis=1).ravel()
        parents.append((level_ends[-1] - len(levels[-1]) + splits).repeat(2)[is_reachable])
        levels.append(trees.children[nodes, ::-1].ravel()[is_reachable])
        level_ends.append(level_ends[-1] + len(levels[-1]))
    return np.concatenate(levels), np.concatenate(parents), level_ends


def _number_leaves(is_leaf: Array, parents: Array, level_ends: list[int]) -> tuple[Array, Array, Array]:
    """Return each node's first leaf in pre-order, its leaf count, and whether it follows a sibling."""
    levels = list(map(slice, level_ends, level_ends[1:]))
    counts = is_leaf.astype(np.intp)
    for level in reversed(levels):
        np.add.at(counts, parents[level], counts[level].copy())
    is_second = np.diff(parents, prepend=-2) == 0
    starts = counts.cumsum() - counts  # correct for the roots
    for level in levels:
        starts[level] = starts[parents[level]] + is_second[level] * (counts[parents[level]] - counts[level])
    return starts, counts, is_second


def _intersect_with_ancestors(nodes: Array, parents: Array, variables: Array, start: Array, end: Array) -> None:
    """Narrow the cell range [start, end) of the branch to each of `nodes`, in place. An empty one has end == start."""
    branch_of_node = np.full(len(parents), -1)
    branch_of_node[nodes] = pending = np.arange(len(nodes))
    for _ in range(_MAX_ANCESTORS):
        nodes = parents[nodes]
        pending, nodes = pending[nodes >= 0], nodes[nodes >= 0]
        if not len(nodes):
            break
        ancestors = branch_of_node[nodes]
        is_same = (ancestors >= 0) & (variables[ancestors] == variables[pending])
        narrowed, ancestors = pending[is_same], ancestors[is_same]
        start[narrowed] = np.maximum(start[narrowed], start[ancestors])
        end[narrowed] = np.minimum(end[narrowed], end[ancestors])
    np.maximum(start, end, out=end)


def sum_over_ranges(starts: Array, ends: Array, size: int, weights: Array | None = None) -> Array:
    """Return, for each index below `size`, the sum of the `weights` of the ranges [start, end) that contain it."""
    steps = np.bincount(starts, weights, size + 1)
    steps -= np.bincount(ends, weights, size + 1)
    return steps[:size].cumsum()
