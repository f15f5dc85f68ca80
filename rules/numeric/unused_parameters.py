"""Parameters of a valid model that have no effect on its output."""

import numpy as np

from bmllint import Context, Engine, Finding, Location, MlpEngine, TreeEngine, rule
from bmllint.plugin import Array, format_list, format_number

from ..common import INFERRED, INFO, OBSERVED, Findings, format_remaining_count, format_signals
from .precedence import CONSTANT

_MAX_ANCESTORS = 32  # the number of ancestors that each split is compared with


def _find_idle_neurons(engine: MlpEngine, points: Array | None) -> list[Array]:
    """Return a mask per hidden layer: neurons with zero outgoing weights, and ReLUs that are 0 on all `points`."""
    idle = [peaks == 0 for peaks in engine.max_column_weights[1:]]
    for layer_index, activations in zip(
        range(len(idle)), engine.iter_activations(points) if points is not None else ()
    ):
        if engine.layers[layer_index].activation.name == "relu":
            idle[layer_index] |= np.maximum.reduce(activations) == 0
    return idle


@rule("NUM020", "idle-neurons", INFO, evidence=OBSERVED, gives_way_to=CONSTANT)
def check_idle_neurons(engine: MlpEngine, context: Context) -> Findings:
    """Some neurons give 0 for all sample inputs, or the next layer does not use them.

    Why: They cost cycle time and have no effect. Healthy networks often have many.
    Example: A ReLU neuron with negative weights after another ReLU layer
    Cure: None is needed. A smaller network may do the same job.
    """
    has_relu = any(layer.activation.name == "relu" for layer in engine.layers[:-1])
    idle = _find_idle_neurons(engine, context.probes(engine).points if has_relu else None)
    if not any(map(np.count_nonzero, idle)):
        return
    points = context.probes(engine, wide=True).points if has_relu else None
    idle = [small_mask & large_mask for small_mask, large_mask in zip(idle, _find_idle_neurons(engine, points))]
    layers = [(matrix, mask) for matrix, mask in zip(engine.declared.get_matrices(), idle) if mask.any()]
    if layers:
        counts = format_list(f"{mask.sum():,} of {len(mask):,} in {matrix.title}" for matrix, mask in layers)
        basis = f" on {len(points):,} sample inputs" if points is not None else ""
        matrix, mask = layers[0]
        location = matrix.at(int(mask.argmax()))
        if isinstance(location, Location):  # highlight the whole row element, not its attribute
            location = location._replace(attribute=None)
        yield Finding(f"neurons that are idle{basis}: {counts}", location)


@rule("NUM021", "unused-input", INFO, evidence=INFERRED, gives_way_to=CONSTANT)
def check_unused_input(engine: Engine) -> Findings:
    """Some inputs have no effect: all their weights are zero, or no tree tests them.

    Why: The PLC supplies values that change nothing. That is normal for a feature without information.
    Example: inputDimension is 3, and the trees test only inputs 0 and 2.
    Cure: None is needed, unless you expected the input to matter.
    """
    effects = engine.compute_input_effects()
    if effects is not None and np.count_nonzero(effects) < len(effects) and engine.declared.inputs:
        unused = np.flatnonzero(effects == 0).tolist()
        subject = format_signals("input", unused, engine.names.inputs, "has", "have")
        yield Finding(f"{subject} no effect on the output", engine.declared.inputs.place)


@rule("NUM022", "unreachable-branch", INFO, evidence=INFERRED)
def check_unreachable_branch(engine: TreeEngine) -> Findings:
    """Some tree branches cannot be reached, because a split above them has already decided their test.

    Why: Their leaves are never used. The cause can be rounded thresholds, or a damaged threshold.
    Example: A test of x <= 5 below the first branch of x <= 3
    Cure: None is needed. If there are many, export the model again.
    """
    splits = np.flatnonzero(~engine.is_leaf)
    parents = np.full(len(engine.values), -1)
    parents[engine.children[splits]] = splits[:, None]
    deciding_ancestors: dict[int, int] = {}
    descendants = splits
    for _ in range(_MAX_ANCESTORS):
        has_parent = parents[descendants] >= 0
        splits, descendants = splits[has_parent], descendants[has_parent]
        if not len(splits):
            break
        ancestors = parents[descendants]
        thresholds, ancestor_thresholds = engine.values[splits], engine.values[ancestors]
        redundant = np.where(
            engine.children[ancestors, 1] == descendants,
            thresholds >= ancestor_thresholds,
            thresholds <= ancestor_thresholds,
        )
        redundant &= engine.split_inputs[splits] == engine.split_inputs[ancestors]
        deciding_ancestors |= zip(splits[redundant].tolist(), ancestors[redundant].tolist())
        descendants = ancestors
    if deciding_ancestors and (nodes := engine.declared.nodes):
        node, ancestor = min(deciding_ancestors.items())
        tree, trees = nodes.tree[node], engine.declared
        yield Finding(
            f"one branch of node {nodes.local[node]} in tree {tree} is unreachable: its test of input "
            f"{nodes.input[node]} at {format_number(nodes.value[node])} is already decided "
            f"by a node above it{format_remaining_count(len(deciding_ancestors), 'node')}",
            trees.locate_item("SplitValues", tree, nodes.local[node]),
            [(trees.locate_item("SplitValues", tree, nodes.local[ancestor]), "decided here")],
        )
