"""Bounds on SVMs with many inputs, which are proved on the whole box at once."""

import itertools

import numpy as np
import pytest
from sklearn.svm import SVC, SVR

import bmllint
from bmllint.families.svm.verification.eigenvalue_bounds import bound_largest_eigenvalue, bound_power_sum
from bmllint.families.svm.verification.power_series import EffortLevel, SeriesBounds
from bmllint.verification.specification import Specification
from bmllint.verification.verifier import prove_bounds
from corpus.xml_writer import build_svm, convert_sklearn, render_document

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def load_engine(core, **options):
    return bmllint.load(render_document(core, **options).encode()).get_engine()


def compute_kernel_sum(kernel, vectors, weights, points, gamma, coef0=0, degree=1):
    if kernel == "rbf":
        return np.exp(-gamma * np.square(points[:, None] - vectors).sum(axis=2)) @ weights
    return (gamma * points @ vectors.T + coef0) ** degree @ weights


def test_largest_eigenvalue_bound_is_sound_and_tight():
    # The eigenvalues are 1 and 3.
    assert 3 <= bound_largest_eigenvalue(np.array([[2.0, 1], [1, 2]])) < 3 + 1e-12
    assert 0 <= bound_largest_eigenvalue(np.zeros((3, 3))) < 1e-200
    assert np.isnan(bound_largest_eigenvalue(np.array([[np.inf, 0], [0, 1]])))


@pytest.mark.parametrize(("degree", "fold", "peak"), [(3, 0, 13**0.5), (3, 1, 3), (4, 2, 3), (9, 4, 3)])
def test_power_sum_bound_for_orthogonal_directions(degree, fold, peak):
    # On the unit sphere, 2 x^k - 3 y^k peaks at 3. With fold 0 the bound is the length of (2, -3).
    assert peak <= bound_power_sum(np.eye(3)[:2], np.array([2.0, -3]), degree, fold) < peak + 1e-6


@pytest.mark.parametrize("seed", range(24))
def test_series_bound_holds_on_dense_grid(seed):
    """With two or three inputs a grid finds the extremes, and the bound is close enough for an error to show."""
    rng = np.random.default_rng(seed)
    inputs, count = rng.integers(2, 4), rng.choice([1, 3, 12])
    vectors, weights = rng.normal(size=(count, inputs)) + 50 * (seed % 5 == 0), rng.normal(size=count)
    kernel, settings = "rbf", {"gamma": 10 ** rng.uniform(-2, 0.3)}
    if seed % 3 == 0:
        kernel, settings = "polynomial", settings | {"coef0": rng.normal(), "degree": rng.integers(2, 9)}
    centre, radius = vectors[0] + rng.normal(size=inputs) / 2, rng.choice([0.003, 0.4, 1, 2], inputs)
    grid = centre + radius * np.array(list(itertools.product(np.linspace(-1, 1, 21), repeat=inputs)))
    values = compute_kernel_sum(kernel, vectors, weights, grid, **settings)

    kernel_bounder = (
        load_engine(build_svm("nu_regression", kernel, vectors, weights, 0, **settings)).create_bounder().kernel_bounder
    )
    with np.errstate(all="ignore"):
        bounds = SeriesBounds(kernel_bounder.build_series(weights, centre, radius))
        for sign, order in itertools.product((1, -1), (1, 2, 3)):
            sum(bounds.tighten_bounds(sign, EffortLevel(order, 12, 1e9)))
            assert (sign * values).max() <= bounds.get_upper_bound(sign) < np.inf
        minimum, maximum, _ = kernel_bounder.bound_globally(weights)
    assert minimum <= values.min() and values.max() <= maximum


@pytest.mark.parametrize("scaling", [2.0, -2.0])
def test_bounds_are_tight_for_single_rbf_with_10_inputs(scaling):
    # The sum is 5 at the vector, and 5 exp(-0.05 * 10 * 1.5^2) at the furthest corner.
    engine = load_engine(build_svm("nu_regression", "rbf", [[0.5] * 10], [5], 1, gamma=0.05), after=([scaling], [3.0]))
    minimum, maximum = sorted(scaling * (value - 1) + 3 for value in (5, 5 * np.exp(-1.125)))
    (output,) = prove_bounds(engine, -np.ones(10), np.ones(10), effort=0.1).outputs
    assert minimum - 0.1 * (maximum - minimum) < output.low <= minimum and maximum <= output.high < maximum + 0.1 * (
        maximum - minimum
    )
    assert (output.reached_low, output.reached_high) == pytest.approx((minimum, maximum), abs=1e-3)


@pytest.mark.parametrize(
    "estimator", [SVR(C=3), SVR(C=100, gamma=0.05), SVR(gamma=2), SVR(kernel="poly", coef0=1)], ids=str
)
def test_output_range_is_proved_with_14_inputs(estimator):
    rng = np.random.default_rng(8)
    x = rng.uniform(-1, 1, (150, 14))
    engine = load_engine(convert_sklearn(estimator.fit(x, np.sin(x[:, :4].sum(axis=1)) + x[:, 4] * x[:, 5])))
    lower, upper = -np.ones(14), np.ones(14)
    (reached,) = prove_bounds(engine, lower, upper, effort=0.05).outputs
    width = reached.reached_high - reached.reached_low
    limits = (reached.reached_low - width / 2, reached.reached_high + width / 2)

    (output,) = prove_bounds(engine, lower, upper, Specification([limits])).outputs
    values = estimator.predict(np.vstack([x, rng.choice([-1.0, 1.0], (3000, 14)), [output.reached_high_at]]))
    assert limits[0] <= output.low <= values.min() and values.max() <= output.high <= limits[1]


def test_class_is_excluded_with_14_inputs():
    rng = np.random.default_rng(3)
    x = rng.uniform(-1, 1, (200, 14))
    x[:, 0] = rng.choice([-3, 0, 3], 200) + rng.normal(0, 0.3, 200)
    estimator = SVC(gamma=0.1, decision_function_shape="ovo").fit(x, np.digitize(x[:, 0], [-1.5, 1.5]) + 7)
    lower, upper = np.array([2, *[-1] * 13]), np.array([3, *[1] * 13])
    bounds = prove_bounds(load_engine(convert_sklearn(estimator)), lower, upper, Specification(labels=[8, 9]))
    assert set(estimator.predict(rng.uniform(lower, upper, (2000, 14)))) <= set(bounds.possible_labels) <= {8, 9}
