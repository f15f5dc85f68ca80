"""Subdomains cover their parents, and the fast paths of input splitting keep the bounds valid."""

import numpy as np
import pytest
from scipy.special import log_softmax

import bmllint
from bmllint.verification.bisection import subdivide_boxes
from bmllint.verification.verifier import prove_bounds
from corpus import xml_writer as writer
from tests.support.synthetic_models import generate_mlp_layers


def load_engine(layers):
    return bmllint.load(writer.render_document(writer.build_mlp(layers)).encode()).get_engine(0)


@pytest.mark.parametrize("width", [0, 5e-324, 1, 1e308])
def test_children_cover_their_own_parent(width):
    lower = np.array([[0.0, -1, 3], [-width, 2, 3]])
    upper = lower + np.array([width, 2, 0])
    child_lower, child_upper = (
        side.reshape(32, 2, 3) for side in subdivide_boxes(lower, upper, 5, np.array([width or 1, 2, 1]))
    )
    assert ((lower <= child_lower) & (child_lower <= child_upper) & (child_upper <= upper)).all()
    fractions = np.vstack([np.random.default_rng(0).random((500, 3)), np.zeros(3), np.ones(3)])
    points = (lower + fractions[:, None] * (upper - lower))[:, None]
    assert ((child_lower <= points) & (points <= child_upper)).all(axis=3).any(axis=1).all()


@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_small_network_is_bounded_within_one_percent_of_a_dense_grid(activation):
    engine = load_engine(generate_mlp_layers(np.random.default_rng(1), [2, 8, 1], activation))
    outputs = engine.predict(np.dstack(np.meshgrid(*[np.linspace(-1, 1, 301)] * 2)).reshape(-1, 2))
    [bounds] = prove_bounds(engine, -np.ones(2), np.ones(2)).outputs
    assert bounds.low <= outputs.min() < outputs.max() <= bounds.high
    assert bounds.high - bounds.low <= 1.011 * np.ptp(outputs)


@pytest.mark.parametrize("scale", [0.1, 10, 2000])
def test_wide_log_softmax_is_tight_at_a_point(scale):
    """With a large `scale`, one class dominates, and subtracting its term from the total would cancel."""
    biases = np.random.default_rng(2).normal(size=50).astype(np.float32) * np.float32(scale)
    engine = load_engine([(np.zeros((50, 1)), biases, "logsoftmax")])
    with np.errstate(all="ignore"):
        bounds = engine.create_bounder().compute_bounds(np.zeros((1, 1)), np.zeros((1, 1)))
    exact = log_softmax(biases.astype(np.float64))
    assert ((bounds.lower <= exact) & (exact <= bounds.upper)).all()
    assert (bounds.upper - bounds.lower).max() < 1e-4 * (1 + scale)
