"""Check the bound of every subdomain of an MLP search, since one unsound subdomain seldom changes the result."""

from contextlib import ExitStack, contextmanager
from functools import partialmethod
from unittest.mock import patch

import numpy as np

from bmllint.families.mlp.verification.input_split import InputSplitSearch
from bmllint.families.mlp.verification.neuron_split import NeuronSplitSearch


def run_in_fp32(objective, points):
    """Return the inputs and pre-activations, shape (intervals, points), and the objective, shape (points,)."""
    activations, rows = points, [points]
    for (weights, bias), relaxation in zip(objective.layers_fp32, objective.relaxations):
        rows.append(weights @ activations + bias)
        activations = relaxation.apply(rows[-1].copy())
    return np.vstack(rows), (objective.last.weights @ activations + objective.last.bias[:, None]).min(axis=0)


def audit_subdomains(search, bound_subdomains, known_points, lower, upper, state):
    layer_lower, layer_upper = np.vstack(lower), np.vstack(upper)
    result = bound_subdomains(search, lower, upper, state)
    # The bounds are nearly tight at the candidates of the search.
    points = np.hstack([result.points[:, :: 1 + result.points.shape[1] // 32], known_points], dtype=np.float32)
    pre_activations, values = run_in_fp32(search.objective, points)
    point_indices, subdomain_indices = (
        ((layer_lower[:, None] <= pre_activations[:, :, None]) & (pre_activations[:, :, None] <= layer_upper[:, None]))
        .all(axis=0)
        .nonzero()
    )
    is_kept = (np.vstack(lower)[:, subdomain_indices] <= pre_activations[:, point_indices]) & (
        pre_activations[:, point_indices] <= np.vstack(upper)[:, subdomain_indices]
    )
    assert is_kept.all(), "a pre-activation is outside its tightened bounds"
    displacements = (
        points[:, point_indices] - (layer_lower + layer_upper)[: search.input_count, subdomain_indices] / 2
    )[:, None]
    linear_bounds = result.linear_bounds.at_centre[:, subdomain_indices] + (
        result.linear_bounds.slopes[:, :, subdomain_indices] * displacements
    ).sum(axis=0)
    assert not (values[point_indices] > np.vstack([linear_bounds, result.upper_bounds[subdomain_indices]])).any(), (
        "the objective exceeds the upper bound of its subdomain"
    )
    return result


@contextmanager
def enable_subdomain_audit(known_points):
    """Audit each subdomain at `known_points`, transformed inputs of shape (points, inputs)."""
    with ExitStack() as stack:
        for search in (InputSplitSearch, NeuronSplitSearch):
            stack.enter_context(
                patch.object(
                    search, "bound_subdomains", partialmethod(audit_subdomains, search.bound_subdomains, known_points.T)
                )
            )
        yield
