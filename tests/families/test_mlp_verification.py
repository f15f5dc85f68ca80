"""Branch and bound for MLPs with many inputs or many layers."""

import itertools

import numpy as np
import pytest
from sklearn.neural_network import MLPRegressor

import bmllint
from bmllint.families.mlp.activations import ACTIVATIONS
from bmllint.families.mlp.verification.crown import LinearBounds
from bmllint.families.mlp.verification.cutting_planes import AndersonCut
from bmllint.families.mlp.verification.optimizable_relaxation import MONOTONIC_ACTIVATIONS, create_relaxation
from bmllint.families.mlp.verification.subdomain_search import shrink_boxes
from bmllint.verification.specification import Specification
from bmllint.verification.verifier import prove_bounds
from corpus.xml_writer import build_mlp, convert_sklearn, render_document
from tests.support.extrema_oracle import solve_extrema
from tests.support.soundness import assert_sound, verify_without_falsifier
from tests.support.synthetic_models import generate_mlp_layers

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::sklearn.exceptions.ConvergenceWarning")


def load_engine(core):
    return bmllint.load(render_document(core).encode()).get_engine()


@pytest.mark.parametrize("name", MONOTONIC_ACTIVATIONS)
def test_relaxation_is_sound_and_tight_for_any_slope(name):
    rng, activation = np.random.default_rng(0), ACTIVATIONS[f"ACT_FN_{name.upper()}"]
    endpoints = np.sort(rng.normal(size=(2, 300)) * rng.choice([0.01, 1, 5], 300), axis=0).astype(np.float32)
    x = np.vstack([np.linspace(*endpoints, 2001), np.clip(0, *endpoints)]).clip(*endpoints)
    values, (lower, upper) = activation.apply(x.copy()).astype(np.float64), endpoints.astype(np.float64)
    relaxation, slope, coefficients = create_relaxation(activation), rng.uniform(-0.2, 1.2, 300), rng.normal(size=300)
    with np.errstate(all="ignore"):
        offset, lines = (
            relaxation.bound_offset(slope, coefficients, lower, upper),
            relaxation.compute_lines(lower, upper),
        )
    needed = (coefficients * (values - slope * x)).max(axis=0)
    assert (needed <= offset).all()
    assert (offset - needed < 1e-3 + 1e-5 * values.max(axis=0)).all()
    below = lines.slope * x + lines.offset
    assert (below <= values + 1e-12).all() and (values <= below + lines.slope_gap * x + lines.offset_gap + 1e-12).all()


def test_shrink_boxes_keeps_region_above_cutoff():
    # From -1 to 1, 2 x - 4 y + 0 z reaches 5 only where x is 0.5 or more, and y is -0.75 or less.
    lower, upper = -np.ones((3, 1)), np.ones((3, 1))
    with np.errstate(all="ignore"):
        shrink_boxes(
            lower, upper, LinearBounds(np.array([2.0, -4, 0])[:, None, None], np.zeros((1, 1)), np.full((1, 1), 6.0)), 5
        )
    assert np.hstack([lower, upper]).tolist() == [[0.5, 1], [-1, -0.75], [-1, 1]]


def test_anderson_cut_bounds_relu_at_every_corner():
    rng = np.random.default_rng(0)
    weights, bias = rng.normal(size=(20, 6)), rng.normal(size=(20, 1)) / 2
    centre, radius, cut_direction = rng.normal(size=(6, 1)) / 4, rng.uniform(0.5, 2, (6, 1)), rng.uniform(-1, 1, (6, 1))
    corners = centre + radius * np.array(list(itertools.product([-1, 1], repeat=6))).T
    pre_activations = weights @ corners + bias
    lower, upper = pre_activations.min(axis=1, keepdims=True), pre_activations.max(axis=1, keepdims=True)
    slope, cut = upper / (upper - lower), AndersonCut(weights, centre, radius)
    coefficients = cut.update_cut(cut_direction, slope, np.ones_like(slope))
    gains = cut.evaluate_cut(cut_direction, corners)
    assert (slope * (pre_activations - lower) + gains >= np.maximum(pre_activations, 0) - 1e-12).all()
    assert (cut.evaluate_cut(cut_direction, centre + radius * cut_direction) < 0).all()
    np.testing.assert_allclose(gains.sum(axis=0), coefficients[:, 0] @ (corners - centre), atol=1e-12)


@pytest.mark.parametrize("widths", [(14, 12, 6, 1), (10, 24, 1), (4, 6, 6, 6, 6, 1)], ids=str)
def test_relu_bounds_are_within_one_percent_of_exact_range(widths):
    engine, upper = (
        load_engine(build_mlp(generate_mlp_layers(np.random.default_rng(1), widths, "relu"))),
        np.ones(widths[0]),
    )
    points = solve_extrema(engine, -upper, upper)
    maximum, minimum = engine.predict(points)[:, 0]
    margin = (maximum - minimum) / 200
    bounds = prove_bounds(engine, -upper, upper, Specification([(minimum - margin, maximum + margin)]))
    assert (
        minimum - margin <= bounds.outputs[0].low <= minimum and maximum <= bounds.outputs[0].high <= maximum + margin
    )
    violated = Specification([(minimum + margin / 10, maximum - margin / 10)])
    assert_sound(engine, verify_without_falsifier(engine, -upper, upper, violated, 0.1), -upper, upper, points)
    (output,) = prove_bounds(engine, -upper, upper, violated).outputs
    assert output.reached_low < minimum + margin / 10 and output.reached_high > maximum - margin / 10


@pytest.mark.parametrize(("activation", "gap"), [("relu", 0.01), ("tanh", 0.1)])
def test_bounds_are_tight_for_trained_network_with_14_inputs(activation, gap):
    x = np.random.default_rng(4).uniform(-1, 1, (600, 14))
    trainer = MLPRegressor(hidden_layer_sizes=(32, 16), activation=activation, max_iter=100, random_state=0)
    engine = load_engine(convert_sklearn(trainer.fit(x, np.sin(x[:, :4].sum(axis=1)) + x[:, 4] * x[:, 5])))
    (output,) = prove_bounds(engine, -np.ones(14), np.ones(14), effort=0.5).outputs
    assert output.low <= trainer.predict(x).min() and trainer.predict(x).max() <= output.high
    assert output.high - output.low <= (1 + gap) * (output.reached_high - output.reached_low)


@pytest.mark.parametrize("inputs", [2, 10])
def test_bounds_include_fp32_cancellation_error(inputs):
    # Exactly, the first output is the mean of the inputs. But fp32 numbers near 2^24 are 2 apart, so 1.1 becomes 2.
    layers = [(np.full((1, inputs), 1 / inputs), [2**24], "relu"), ([[1]], [-(2**24)], "relu")]
    engine = load_engine(build_mlp([*layers, ([[1], [0]], [0, 1.9], "identity")]))
    lower, upper = np.full(inputs, 1.1), np.full(inputs, 1.2)
    assert (
        verify_without_falsifier(engine, lower, upper, Specification([(-np.inf, 1.9)] * 2), 0.05).outputs[0].high >= 2
    )
    assert 0 in verify_without_falsifier(engine, lower, upper, Specification(labels=[1]), 0.05).possible_labels
