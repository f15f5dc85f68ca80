"""The counts of a tree ensemble, and the two copies of its leaves."""

from itertools import accumulate

import numpy as np

from bmllint import Finding, Trees, rule
from bmllint.plugin import format_count, format_distinct_pair, format_list
from bmllint.plugin.families import TABLES

from ..common import ERROR, EXPORT_AGAIN, INFERRED, OBSERVED, Findings, format_remaining_count

_MAX_INPUTS = 100_000
_LEAF_RTOL = 1e-7  # one copy may have been rounded to fp32


@rule("TRE001", "tree-count", ERROR, evidence=OBSERVED, blocking=True)
def check_tree_count(trees: Trees) -> Findings:
    """Each of the three tables must hold numTrees trees.

    Why: The output is a sum over all trees, so a lost tree changes it.
    Example: int64_numTrees="12" above TR_0 to TR_10
    Cure: Export the model again.
    """
    declared = trees.configuration.get("numTrees")
    counts = {name: len(table.series["TR"].lengths) for name, table in trees.tables.items()}
    mismatches = [name for name, count in counts.items() if count != declared and trees.tables[name].in_sequence]
    if declared is not None and mismatches:
        message = (
            f"numTrees is {declared:,}, but {format_list(f'{name} holds {counts[name]:,}' for name in mismatches)}"
        )
        related = [(trees.configuration.at("numTrees"), "declared here")]
        yield Finding(message, trees.tables[mismatches[0]].at(), related, EXPORT_AGAIN)


@rule("TRE002", "node-count", ERROR, evidence=OBSERVED, blocking=True)
def check_node_count(trees: Trees) -> Findings:
    """ND_k must agree with TR_k and across the tables. ChildNodes has two values per node.

    Why: The three lists of a tree are parallel arrays, indexed by node.
    Example: int64_ND_0="5" with four values in TR_0
    Cure: Export the model again.
    """
    node_counts: dict[str, list[int | None]] = {}
    for name, table in trees.tables.items():
        counts, lists = table.series["ND"], table.series["TR"]
        values = counts.values.tolist()
        declared = [values[end - 1] for end in accumulate(counts.lengths)]
        sizes = node_counts[name] = [None] * len(declared)
        for tree, (nodes, length) in enumerate(zip(declared, lists.lengths)):
            if tree in counts.unreadable or tree in lists.unreadable:
                continue
            if nodes * TABLES[name] == length:
                sizes[tree] = nodes
            else:
                requirement = f", which need {2 * nodes:,} values" if TABLES[name] == 2 else ""
                message = (
                    f"tree {tree} declares {format_count(nodes, 'node')} in {name}{requirement}, "
                    f"but its list has {length:,}"
                )
                yield Finding(message, lists.at(tree), [(counts.at(tree), "declared here")], EXPORT_AGAIN)
    for tree, tree_node_counts in enumerate(zip(*node_counts.values())):
        if len(set(tree_node_counts) - {None}) > 1:
            known = {name: nodes for name, nodes in zip(node_counts, tree_node_counts) if nodes is not None}
            first, *others = (trees.tables[name].series["ND"].at(tree) for name in known)
            message = f"tree {tree} has {format_list(f'{nodes:,} nodes in {name}' for name, nodes in known.items())}"
            yield Finding(message, first, [(location, "also declared here") for location in others], EXPORT_AGAIN)


@rule("TRE003", "base-value-count", ERROR, evidence=OBSERVED, blocking=True)
def check_base_value_count(trees: Trees) -> Findings:
    """A regressor has one base value, and its N is 1.

    Why: The engine has one output, and the base value is its constant term.
    Example: <BaseValues int64_N="2" fp64_BaseValues="0.5"/>
    Cure: Export the model again.
    """
    declared, values = trees.base.get("N"), trees.base.get("BaseValues")
    if values is not None and len(values) != 1:
        yield Finding(f"there are {len(values):,} base values, but a regressor has 1", trees.base.at("BaseValues"))
    elif declared not in (None, 1):
        yield Finding(f"N of <BaseValues> is {declared:,}, but a regressor has 1 base value", trees.base.at("N"))


@rule("TRE004", "leaf-count", ERROR, evidence=OBSERVED, blocking=True)
def check_leaf_count(trees: Trees) -> Findings:
    """LF and N of ClassWeights must equal the number of its values.

    Why: The file contradicts itself about the number of leaves.
    Example: int64_LF="12" with 11 weights
    Cure: Export the model again.
    """
    node, weights = trees.leaf_copy, trees.leaf_copy.get("Weights")
    mismatches = [key for key in ("LF", "N") if weights is not None and node.get(key) not in (None, len(weights))]
    if mismatches:
        claims = format_list(f"{key} is {node.get(key):,}" for key in mismatches)
        yield Finding(
            f"{claims}, but <ClassWeights> holds {format_count(len(weights), 'value')}", node.at(mismatches[0])
        )


@rule("TRE005", "leaf-copies", ERROR, evidence=OBSERVED, blocking=True)
def check_leaf_copies(trees: Trees) -> Findings:
    """ClassWeights must repeat the leaf values of SplitValues, in tree and node order.

    Why: Each leaf is stored twice, and it is not known which copy the PLC uses.
    Example: A leaf is 0.5 in SplitValues and 0.7 in ClassWeights.
    Cure: Export the model again.
    """
    nodes, weights = trees.nodes, trees.leaf_copy.get("Weights")
    if nodes is None or weights is None or len(weights) not in (trees.leaf_copy.get("LF"), trees.leaf_copy.get("N")):
        return
    # The two copies can be aligned only up to the first invalid tree.
    leaves = nodes.is_leaf.nonzero()[0]
    is_valid_tree = np.zeros(max(len(table.series["TR"].lengths) for table in trees.tables.values()) + 1, bool)
    is_valid_tree[nodes.tree] = True
    is_valid_tree[nodes.tree[(nodes.first == 0) != (nodes.second == 0)]] = False
    first_invalid = int(is_valid_tree.argmin())
    if first_invalid == len(is_valid_tree) - 1 == trees.configuration.get("numTrees") and len(leaves) != len(weights):
        message = (
            f"the trees have {format_count(len(leaves), 'leaf', 'leaves')}, but <ClassWeights> holds {len(weights):,}"
        )
        yield Finding(
            message, trees.leaf_copy.at("Weights"), [(trees.tables["ChildNodes"].at(), "the trees")], EXPORT_AGAIN
        )
        return
    leaves = leaves[nodes.tree[leaves] < first_invalid][: len(weights)]
    values = nodes.value[leaves]
    differing = (np.abs(values - weights[: len(leaves)]) > _LEAF_RTOL * np.abs(values)).nonzero()[0]
    for item in differing.tolist() if len(differing) <= 3 else differing[:1].tolist():
        tree, node = nodes.tree[leaves[item]], nodes.local[leaves[item]]
        leaf_value, copy = format_distinct_pair(values[item], weights[item])
        more = format_remaining_count(len(differing), "value") if len(differing) > 3 else ""
        message = f"leaf {node} of tree {tree} is {leaf_value} in SplitValues, but {copy} in ClassWeights{more}"
        related = [(trees.leaf_copy.at("Weights", item), "the other copy")]
        yield Finding(message, trees.locate_item("SplitValues", tree, node), related, EXPORT_AGAIN)


@rule("TRE011", "too-many-inputs", ERROR, evidence=INFERRED, blocking=True)
def check_too_many_inputs(trees: Trees) -> Findings:
    """A tree ensemble may declare at most 100,000 inputs.

    Why: A larger count is almost certainly corrupt, and no other part of the file can confirm it.
    Example: int64_inputDimension="1000000000000"
    Cure: Export the model again.
    """
    if trees.inputs and trees.inputs.size > _MAX_INPUTS:
        message = f"inputDimension is {trees.inputs.size:,}, which is more than bmllint's limit of {_MAX_INPUTS:,}"
        yield Finding(message, trees.inputs.place)
