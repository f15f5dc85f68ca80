"""The indices that link a tree's nodes to each other and to the inputs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bmllint import Context, Finding, Trees, rule
from bmllint.plugin import Array, format_count, format_list
from bmllint.plugin.families import TreeNodes

from ..common import ERROR, EXPORT_AGAIN, INFERRED, OBSERVED, WARNING, Findings, format_remaining_count


def _select_reported_nodes(faulty: Array) -> Iterator[tuple[int, str]]:
    """Yield (node index, message suffix). More than 3 faulty nodes are reported as one finding."""
    indices = faulty.nonzero()[0]
    if len(indices) > 3:
        yield int(indices[0]), format_remaining_count(len(indices), "node")
    else:
        yield from ((index, "") for index in indices.tolist())


def _find_invalid_links(nodes: TreeNodes) -> Array:
    """Return a mask of the split nodes with a child index outside 1 to size - 1."""
    lowest, highest = np.minimum(nodes.first, nodes.second), np.maximum(nodes.first, nodes.second)
    return ~nodes.is_leaf & ((lowest <= 0) | (highest >= nodes.size))


@rule("TRE006", "child-index", ERROR, evidence=OBSERVED, blocking=True)
def check_child_index(trees: Trees) -> Findings:
    """A node must have two children in its own tree. A leaf has 0 for both.

    Why: Any other index leads out of the tree, or back to its root.
    Example: The child 99 in a tree of 7 nodes
    Cure: Export the model again.
    """
    if (nodes := trees.nodes) is None:
        return
    for index, more in _select_reported_nodes(_find_invalid_links(nodes)):
        tree, node, size = nodes.tree[index], nodes.local[index], nodes.size[index]
        first, second = nodes.first[index], nodes.second[index]
        points_at_first = not 0 < first < size and (first != 0 or 0 < second < size)
        child = first if points_at_first else second
        reason = (
            "either both are 0, for a leaf, or neither is" if child == 0 else f"the tree's nodes are 0 to {size - 1}"
        )
        message = f"node {node} of tree {tree} has the children {first} and {second}, but {reason}{more}"
        yield Finding(
            message, trees.locate_item("ChildNodes", tree, node if points_at_first else size + node), help=EXPORT_AGAIN
        )


@rule("TRE007", "input-index", ERROR, evidence=OBSERVED, blocking=True)
def check_input_index(trees: Trees) -> Findings:
    """A split must test an input that exists.

    Why: Any other index reads a value that is not an input of the model.
    Example: The input 3 with int64_inputDimension="3"
    Cure: Export the model again.
    """
    nodes, inputs = trees.nodes, trees.inputs
    if nodes is None or inputs is None:
        return
    outside = (nodes.input < 0) | (nodes.input >= inputs.size)
    for index, more in _select_reported_nodes(outside):
        tree, node = nodes.tree[index], nodes.local[index]
        message = (
            f"node {node} of tree {tree} tests input {nodes.input[index]}, "
            f"but the inputs are 0 to {inputs.size - 1}{more}"
        )
        yield Finding(
            message, trees.locate_item("SplitVars", tree, node), [(inputs.place, "declared here")], EXPORT_AGAIN
        )


class _TreeDefects(NamedTuple):
    """The result of a depth-first traversal. A link is an index into the tree's list in ChildNodes."""

    tree: int
    cycle: tuple[int, int, int] | None  # link, node, ancestor
    shared: tuple[int, int] | None  # link, child
    unreachable: list[int]


def _find_tree_defects(trees: Trees) -> list[_TreeDefects]:
    if (nodes := trees.nodes) is None or not len(nodes.tree):
        return []
    has_bad_link = np.zeros(nodes.tree[-1] + 1, bool)
    has_bad_link[nodes.tree[_find_invalid_links(nodes)]] = True
    skipped = has_bad_link[nodes.tree]
    splits = (~(nodes.is_leaf | skipped)).nonzero()[0]
    local, first, second = nodes.local[splits], nodes.first[splits], nodes.second[splits]
    roots = splits - local
    parents = np.bincount(np.concatenate([roots + first, roots + second]), minlength=len(skipped))
    # With one parent each, and children after their parents, the nodes can only form a tree.
    needs_traversal = (parents != (nodes.local > 0)) & ~skipped
    needs_traversal[splits] |= np.minimum(first, second) <= local
    all_defects = []
    for start in sorted(set((needs_traversal.nonzero()[0] - nodes.local[needs_traversal]).tolist())):
        node_slice = slice(start, start + nodes.size[start])
        all_defects.append(
            _traverse_tree(int(nodes.tree[start]), nodes.first[node_slice].tolist() + nodes.second[node_slice].tolist())
        )
    return all_defects


def _traverse_tree(tree: int, links: list[int]) -> _TreeDefects:
    size = len(links) // 2
    cycle = shared = None
    seen, on_path = {0}, {0}
    stack = [(0, 0)]
    while stack:
        node, child_slot = stack.pop()
        if child_slot == 2 or links[node] == 0:
            on_path.remove(node)
            continue
        stack.append((node, child_slot + 1))
        child = links[link := child_slot * size + node]
        if child in on_path:
            cycle = cycle or (link, node, child)
        elif child in seen:
            shared = shared or (link, child)
        else:
            seen.add(child)
            on_path.add(child)
            stack.append((child, 0))
    return _TreeDefects(tree, cycle, shared, [node for node in range(size) if node not in seen])


@rule("TRE008", "cycle", ERROR, evidence=OBSERVED, blocking=True)
def check_cycle(trees: Trees, context: Context) -> Findings:
    """A tree must have no cycle.

    Why: Some input would never reach a leaf, and the prediction would never end.
    Example: Node 2 has itself as a child.
    Cure: Export the model again.
    """
    for defects in context.compute_once(_find_tree_defects, trees):
        if defects.cycle:
            link, node, ancestor = defects.cycle
            message = f"tree {defects.tree} has a cycle: node {node} leads back to node {ancestor}"
            yield Finding(message, trees.locate_item("ChildNodes", defects.tree, link), help=EXPORT_AGAIN)


@rule("TRE009", "unreachable-node", ERROR, evidence=OBSERVED, blocking=True)
def check_unreachable_node(trees: Trees, context: Context) -> Findings:
    """Every node except the root must have exactly one parent.

    Why: Otherwise an index is corrupt, and some inputs end in the wrong leaf.
    Example: Node 0 has the children 1 and 1.
    Cure: Export the model again.
    """
    for tree, has_cycle, shared, unreachable in context.compute_once(_find_tree_defects, trees):
        faults = [f"node {shared[1]} has two parents"] if shared else []
        if unreachable:
            faults.append(f"{format_count(len(unreachable), 'node')} cannot be reached ({format_list(unreachable)})")
        if faults and not has_cycle:
            location = trees.locate_item("ChildNodes", tree, shared[0] if shared else None)
            yield Finding(f"in tree {tree}, {' and '.join(faults)}", location, help=EXPORT_AGAIN)


@rule("TRE010", "input-at-leaf", WARNING, evidence=INFERRED)
def check_input_at_leaf(trees: Trees) -> Findings:
    """A leaf's entry in SplitVars should be 0.

    Why: The value has no effect on the output. But the converter always writes 0, so the file was changed.
    Example: The input 2 at a leaf
    Cure: Export the model again.
    """
    nodes, inputs = trees.nodes, trees.inputs
    if nodes is None or inputs is None:
        return
    has_input = nodes.is_leaf & (nodes.input > 0) & (nodes.input < inputs.size)
    for index, more in _select_reported_nodes(has_input):
        tree, node = nodes.tree[index], nodes.local[index]
        message = f"node {node} of tree {tree} is a leaf, but names input {nodes.input[index]}{more}"
        yield Finding(
            message,
            trees.locate_item("SplitVars", tree, node),
            [(trees.locate_item("ChildNodes", tree, node), "a leaf")],
        )
