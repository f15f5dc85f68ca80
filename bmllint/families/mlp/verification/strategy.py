"""Select the branching strategy for each target of an MLP."""

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.mlp.activations import SOFTMAX_ACTIVATIONS
from bmllint.families.mlp.verification.affine_layer import AffineLayer
from bmllint.families.mlp.verification.input_split import InputSplitSearch
from bmllint.families.mlp.verification.neuron_split import NeuronSplitSearch
from bmllint.families.mlp.verification.objective import create_objective
from bmllint.model.bounder import ObjectiveSearch
from bmllint.model.engine import AffineTransform

_MEMORY_LIMIT = 128e6  # bytes, for the queued subdomains of all searches
_MAX_INPUT_SPLIT_INPUTS = 7
_MAX_WEIGHTS = 300_000
_MAX_TARGETS = 128
_MAX_INTERVALS = 40_000  # targets * intervals per subdomain; above it, too few subdomains fit into _MEMORY_LIMIT


def select_searches(
    targets: Array, layers: list[AffineLayer], output_transform: AffineTransform, lower: Array, upper: Array
) -> dict[int, ObjectiveSearch]:
    """Return a search for each supported target. No pre-activation may overflow on [lower, upper]."""
    weight_count, interval_count = (
        sum(layer.weights.size for layer in layers),
        sum(layer.weights.shape[1] for layer in layers),
    )
    if weight_count > _MAX_WEIGHTS or len(targets) > _MAX_TARGETS or len(targets) * interval_count > _MAX_INTERVALS:
        return {}
    has_few_inputs = np.count_nonzero(lower < upper) <= _MAX_INPUT_SPLIT_INPUTS
    output_count = len(output_transform.scalings)
    searches: dict[int, ObjectiveSearch] = {}
    for target in targets.tolist():
        objective = create_objective(target, layers, output_transform)
        if objective and objective.hidden and not has_few_inputs:
            searches[target] = NeuronSplitSearch(objective, lower, upper, _MEMORY_LIMIT / len(targets))
        elif objective and output_count > 1 and target >= 2 * output_count and _needs_crown_for_classes(layers):
            searches[target] = InputSplitSearch(objective, lower, upper, _MEMORY_LIMIT / len(targets))
    return searches


def _needs_crown_for_classes(layers: list[AffineLayer]) -> bool:
    """With few inputs, zonotopes are as tight and cheaper on smooth networks, but relate only softmax outputs."""
    *hidden, last = layers
    is_relu_network = {layer.activation.name for layer in hidden} - {"identity"} == {"relu"}
    return is_relu_network or last.activation.name not in SOFTMAX_ACTIVATIONS
