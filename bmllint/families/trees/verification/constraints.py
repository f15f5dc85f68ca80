"""The constraints that couple the leaves of a tree ensemble to the cells of its inputs."""

from typing import NamedTuple

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.trees.cells import CellEnsemble

_MAX_NEIGHBOURS = 24  # branches on either side of a branch that may join its constraint


class Constraints(NamedTuple):
    """If a leaf of constraint i is reached, an input lies in a cell of [cell_start[i], cell_end[i]).

    The leaves of constraint i are the ranges [leaf_start[j], leaf_end[j]) with owners[j] == i. They are disjoint and
    belong to one tree, so at most one of them is reached.
    """

    cell_start: Array
    cell_end: Array
    owners: Array
    leaf_start: Array
    leaf_end: Array


def build_constraints(ensemble: CellEnsemble) -> Constraints:
    """Create one constraint per tree and interval of cells, for all branches of the tree that imply that interval.

    This relaxation is tighter than that with one constraint per branch, if a tree tests an input in several subtrees.
    """
    trees = ensemble.tree_bounds.searchsorted(ensemble.branches.leaf_start, "right")
    groups = ensemble.branch_variables * len(ensemble.tree_bounds) + trees
    order = np.lexsort((-ensemble.branches.leaf_end, ensemble.branches.leaf_start, groups))  # pre-order in each group
    groups, (leaf_start, leaf_end, cell_start, cell_end) = groups[order], (array[order] for array in ensemble.branches)
    indices = np.arange(len(order))
    first = np.maximum(groups.searchsorted(groups, "left"), indices - _MAX_NEIGHBOURS)
    counts = np.minimum(groups.searchsorted(groups, "right"), indices + _MAX_NEIGHBOURS + 1) - first
    owners = indices.repeat(counts)
    members = np.arange(len(owners)) + (first - counts.cumsum() + counts)[owners]
    start_margins, end_margins = cell_start[members] - cell_start[owners], cell_end[owners] - cell_end[members]
    is_duplicate = np.zeros(len(order), bool)
    is_duplicate[owners[(start_margins == 0) & (end_margins == 0) & (members < owners)]] = True
    is_member = (start_margins >= 0) & (end_margins >= 0) & ~is_duplicate[owners]
    owners, members = owners[is_member], members[is_member]

    # Drop each branch that lies below an earlier member.
    offsets = owners * (len(ensemble.leaf_nodes) + 1)
    is_disjoint = leaf_start[members] + offsets >= np.maximum.accumulate(np.append(0, leaf_end[members] + offsets))[:-1]
    owners, members = (np.cumsum(~is_duplicate) - 1)[owners[is_disjoint]], members[is_disjoint]
    return Constraints(
        cell_start[~is_duplicate], cell_end[~is_duplicate], owners, leaf_start[members], leaf_end[members]
    )
