"""Proved output ranges: the proof and the Python API."""

import itertools
import math
import pickle

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR

import bmllint
from bmllint.verification.specification import Specification
from bmllint.verification.verifier import prove_bounds
from corpus.xml_writer import build_mlp, build_svm, convert_sklearn, render_document
from tests.conftest import VALID
from tests.support.extrema_oracle import draw_box_samples
from tests.support.random_models import (
    ACTIVATIONS,
    KERNELS,
    OPERATIONS,
    generate_box,
    generate_mlp,
    generate_scaling,
    generate_svm,
    generate_trees,
)
from tests.support.soundness import assert_sound

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SMALL_EFFORT = 0.01


@pytest.fixture
def loaded(write):
    return lambda *cores, **parts: bmllint.load(write("model.xml", render_document(*cores, **parts)))


def sample_densely(rng, low, high):
    return draw_box_samples(rng, low, high, 1500)


def check_generated(loaded, seed, generate, *choices):
    rng = np.random.default_rng([seed, *"".join(choices).encode()])
    inputs = int(rng.choice([1, 2, 3, 4, 6]))
    core = generate(rng, inputs, *choices)
    scalings = {"before": generate_scaling(rng, inputs), "after": generate_scaling(rng, loaded(core).outputs)}
    engine = loaded(core, **scalings).get_engine()
    for size in (0, 1e-6, 0.03, 0.4, 3, 10 ** rng.uniform(1, 40), 1e300):
        low, high = generate_box(rng, engine, size)
        points = sample_densely(rng, low, high)
        for effort in (0, SMALL_EFFORT):  # with effort 0, only the root box is bounded
            assert_sound(engine, prove_bounds(engine, low, high, effort=effort), low, high, points)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_mlp_bounds_contain_all_samples(loaded, activation):
    check_generated(loaded, 0, generate_mlp, activation, "identity")
    check_generated(loaded, 0, generate_mlp, "tanh", activation)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("operation", OPERATIONS)
def test_svm_bounds_contain_all_samples(loaded, operation, kernel):
    check_generated(loaded, 0, generate_svm, operation, kernel)


@pytest.mark.parametrize("seed", range(6))
def test_tree_bounds_contain_all_samples(loaded, seed):
    check_generated(loaded, seed, generate_trees)


def test_bounds_include_fp32_cancellation_error(loaded):
    # In exact arithmetic this is the identity, but fp32 numbers near 2^24 are 2 apart.
    model = loaded(build_mlp([([[1]], [2**24], "identity"), ([[1]], [-(2**24)], "identity")]))
    (result,) = model.bounds("1.1:1.2").outputs
    assert result.low <= result.reached_low == result.reached_high == 2 <= result.high


@pytest.mark.parametrize(
    ("name", "box", "low", "high"),
    [
        # The hidden layer is (0.5 x + 2.5, 0, 0) at y = 0, so the output is 10 x + 52.25.
        ("hand-mlp", "0:2,0:0", 52.25, 72.25),
        # -0.375 x^2 + 1.5 x - 0.25 peaks at x = 2.
        ("hand-svr", "-2:3", -4.75, 1.25),
        ("hand-trees", "-5:5", 111, 132),
        ("hand-trees", "0:0.5,-1:9", 112, 112),  # a threshold belongs to the first child
        ("hand-svc", "1.5:9", 8, 9),
    ],
)
def test_bounds_match_analytic_ranges(name, box, low, high):
    (result,) = bmllint.load(VALID / f"{name}.xml").bounds(box).outputs
    assert result.low <= low and high <= result.high
    assert result[:4] == pytest.approx((low, high, low, high), abs=0.006 * (high - low) + 1e-9)


def test_narrow_peak_missed_by_sampling_is_reached(loaded):
    needle = build_svm("nu_regression", "rbf", [[0.123, -0.456, 0.789], [5, 5, 5]], [7, -1], 0, gamma=1e6)
    (result,) = loaded(needle).bounds("-1:1").outputs
    assert 6.9 < result.reached_high <= 7 <= result.high < 7.1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "learner",
    [
        SVR(C=1e4, gamma=0.2, max_iter=50_000),
        SVR(kernel="poly", degree=4, coef0=1, C=10, max_iter=50_000),
        SVR(kernel="sigmoid", gamma=0.2, coef0=-1, C=30),
        MLPRegressor(
            hidden_layer_sizes=(32, 32), activation="relu", learning_rate_init=0.02, max_iter=40, random_state=0
        ),
        MLPRegressor(
            hidden_layer_sizes=(32, 32), activation="tanh", learning_rate_init=0.02, max_iter=40, random_state=0
        ),
        RandomForestRegressor(20, random_state=0),
        GradientBoostingRegressor(n_estimators=50, random_state=0),
    ],
    ids=lambda learner: type(learner).__name__,
)
def test_gap_is_within_ten_percent_for_four_inputs(loaded, learner):
    rng = np.random.default_rng(5)
    x = rng.uniform(-2, 2, (200, 4))
    model = loaded(convert_sklearn(learner.fit(x, np.sin(x[:, 0] * x[:, 1]) + np.cos(x[:, 2] - x[:, 3]))))
    bounds, low, high = model.bounds("-2:2"), np.full(4, -2.0), np.full(4, 2.0)
    assert_sound(model.get_engine(), bounds, low, high, sample_densely(rng, low, high))
    (result,) = bounds.outputs
    assert result.high - result.low <= 1.1 * (result.reached_high - result.reached_low)


@pytest.mark.parametrize("activation", ["relu", "tanh", "softmax", "sin"])
def test_each_box_of_a_batch_is_enclosed_through_many_layers(loaded, activation):
    rng = np.random.default_rng(3)
    widths, names = [2, 3, 4, 3, 4, 3, 2], ["relu", *[activation] * 4, "identity"]
    layers = [
        (rng.normal(size=(rows, columns)), rng.normal(size=rows) / 2, name)
        for (columns, rows), name in zip(itertools.pairwise(widths), names)
    ]
    engine = loaded(build_mlp(layers)).get_engine()
    centres, radii = rng.normal(size=(60, 2)), 10 ** rng.uniform(-2, 0.3, (60, 2))
    with np.errstate(all="ignore"):
        result = engine.create_bounder().compute_bounds(centres - radii, centres + radii)
    for low, high, least, most in zip(centres - radii, centres + radii, result.lower, result.upper):
        outputs = engine.predict(sample_densely(rng, low, high))
        assert (least <= outputs).all() and (outputs <= most).all()


def test_identical_paths_cancel_after_several_layers(loaded):
    # relu(x) is copied twice and the copies are subtracted, so the next layer sees 0 and the output is relu(-0.1).
    weights = [[[1]], [[1], [1]], [[1, -1]], [[1]], [[1]]]
    biases = [[0], [5, 5], [-0.1], [0], [0]]
    engine = loaded(build_mlp(zip(weights, biases, ["relu"] * 4 + ["identity"]))).get_engine()
    (result,) = prove_bounds(engine, np.array([-1.0]), np.array([1.0]), effort=0).outputs
    assert -1e-5 < result.low <= 0 <= result.high < 1e-5


def test_a_wide_softmax_and_many_inputs_are_sound(loaded):
    rng = np.random.default_rng(2)
    layers = [
        (rng.normal(size=(50, 150)) / 12, np.zeros(50), "relu"),
        (rng.normal(size=(40, 50)), np.ones(40), "softmax"),
    ]
    engine, low, high = loaded(build_mlp(layers)).get_engine(), np.full(150, 0.49), np.full(150, 0.51)
    bounds = prove_bounds(engine, low, high, effort=SMALL_EFFORT)
    assert_sound(engine, bounds, low, high, rng.choice([0.49, 0.5, 0.51], (500, 150)))
    assert len(bounds.possible_labels) < 40


@pytest.mark.parametrize(("box", "labels"), [("-9:0.9", [7]), ("0:2", [7, 8]), ("-9:9", [7, 8, 9])])
def test_svm_labels(box, labels):
    bounds = bmllint.load(VALID / "hand-svc.xml").bounds(box)
    assert list(bounds.possible_labels) == [result.label for result in bounds.reached_labels] == labels


@pytest.mark.parametrize(
    ("layer", "box", "labels"),
    [
        (([[-1], [0], [1]], [0, 0.5, 0], "softmax"), "0:3", [1, 2]),
        (([[-1], [0], [1]], [0, -0.5, 0], "logsoftmax"), "-3:3", [0, 2]),
        (([[2]], [-1], "sigmoid"), "0.6:3", [1]),
        (([[2]], [-1], "sigmoid"), "0:3", [0, 1]),
    ],
)
def test_argmax_labels(loaded, layer, box, labels):
    bounds = loaded(build_mlp([layer])).bounds(box)
    assert list(bounds.possible_labels) == [result.label for result in bounds.reached_labels] == labels


def test_api_returns_deterministic_plain_data():
    model = bmllint.load(VALID / "axis.xml")
    bounds = model.bounds([(-3, 3), (0, 100)])
    assert bounds == model.bounds("MetaInfo/InputRange") == pickle.loads(pickle.dumps(bounds))
    assert bounds.possible_labels is None
    assert {type(value) for value in (*bounds.outputs[0][:4], *bounds.outputs[0].reached_low_at)} == {float}


def test_nan_violates_any_limit(loaded):
    engine = loaded(build_mlp([([[1], [1]], [0, 0], "exp"), ([[1, -1]], [0], "tanh")])).get_engine()
    (result,) = prove_bounds(engine, np.array([0.0]), np.array([100.0]), Specification([(-5, 5)])).outputs
    assert math.isnan(result.reached_high) and (result.low, result.high) == (-math.inf, math.inf)
