"""Each test fails if one rounding allowance of --max-change or of the SVM series is zero.

The oracle is exact rational arithmetic. Adjacent allowances overlap, so most are checked at the stage that adds them.
"""

from fractions import Fraction
from itertools import permutations, product
from math import factorial

import numpy as np
import pytest

import bmllint
from bmllint.families.mlp.activations import ACTIVATIONS
from bmllint.families.mlp.engine import DenseLayer
from bmllint.families.mlp.verification.affine_layer import IDENTITY, AffineLayer
from bmllint.families.mlp.verification.lipschitz_difference import (
    DifferenceBounds,
    bound_activation_difference,
    bound_affine_difference,
    bound_input_difference,
)
from bmllint.families.svm.verification import sum_of_squares
from bmllint.families.svm.verification.dot_product_kernels import PolynomialBounder
from bmllint.families.svm.verification.eigenvalue_bounds import (
    bound_largest_eigenvalue,
    bound_power_sum,
    compute_dominating_factor,
)
from bmllint.families.svm.verification.polynomials import get_monomials
from bmllint.families.svm.verification.power_series import (
    EffortLevel,
    PowerSeries,
    SeriesBounds,
    bound_damped_values,
)
from bmllint.families.svm.verification.rbf_kernel import RbfBounder
from bmllint.families.svm.verification.sum_of_squares import SosCertificate, find_certificate
from bmllint.model.difference import bound_deviation, subtract_engines
from bmllint.verification.verifier import prove_bounds
from corpus.xml_writer import build_mlp, build_svm, render_document

CANCELLING_WEIGHTS = list(permutations([2.0**53, 0.75, -(2.0**53)]))  # the exact sum is 0.75


@pytest.fixture(autouse=True)
def ignore_floating_point_errors():
    with np.errstate(all="ignore"):
        yield


def to_fractions(values):
    return np.vectorize(Fraction, otypes=[object])(np.asarray(values, np.float64))


def compute_exp(argument):
    """Return exp(argument) within 1e-40, for |argument| <= 5."""
    assert abs(argument) <= 5
    return sum(argument**degree / factorial(degree) for degree in range(70))


def load_engine(core, **transforms):
    return bmllint.load(render_document(core, **transforms).encode()).get_engine()


def load_affine_engine(bias, **transforms):
    return load_engine(build_mlp([([[1]], [bias], "identity")]), **transforms)


def load_regressor(kernel, vectors, coefficients, **parameters):
    return load_engine(build_svm("nu_regression", kernel, vectors, coefficients, 0, **parameters))


def compute_deviation(new, old, points):
    return abs(to_fractions(new.predict(points)) - to_fractions(old.predict(points))).max()


def assert_subtraction_is_sound(new, old, points):
    box = points.min(axis=0), points.max(axis=0)
    engine, allowance = subtract_engines(new, old, box)
    (output,) = prove_bounds(engine, *box, effort=0.01).outputs
    assert compute_deviation(new, old, points) <= Fraction(max(-output.low, output.high)) + Fraction(allowance)


def assert_difference_is_bounded(bounds, new_values, old_values):
    lower, upper, gap = map(to_fractions, bounds)
    values = to_fractions([new_values, old_values])
    assert ((lower <= values) & (values <= upper)).all()
    assert (abs(values[0] - values[1]) <= gap).all()


def test_mlp_deviation_bounds_include_output_transform_error():
    # fp64 numbers above 2^52 are integers, so 0.499 rounds down and 0.501 rounds up.
    new, old = (load_affine_engine(bias, after=([1], [2.0**52])) for bias in (0.501, 0.499))
    points = np.array([[0], [1e-4]])
    assert 1 == compute_deviation(new, old, points) <= Fraction(bound_deviation(new, old, tuple(points))[0])
    assert_subtraction_is_sound(new, old, points)


@pytest.mark.parametrize("value", [0.1, 1e-50], ids=["rounding", "underflow"])
def test_input_difference_includes_fp32_cast_error(value):
    engine, point = load_affine_engine(0), np.array([value])
    bounds = bound_input_difference(engine, engine, (point, point))
    assert_difference_is_bounded(bounds, point.astype(np.float32), point.astype(np.float32))


def test_input_difference_includes_rounding_in_opposite_directions():
    new, old = (load_affine_engine(0, before=([1], [2.0**-24 + shift])) for shift in (1e-12, -1e-12))
    point = np.ones(1)
    values = [engine.apply_input_transform(point).astype(np.float32) for engine in (new, old)]
    assert values[0] != values[1]
    assert_difference_is_bounded(bound_input_difference(new, old, (point, point)), *values)


def test_input_difference_includes_cancellation_in_input_transform():
    # The products are rounded before the offset cancels them, so the deviation may be largest between the endpoints.
    points = 1.25 * 2.0**40 + 2.0**-12 * np.arange(8)[:, None]
    for scaling in np.random.default_rng(0).uniform(1, 2, 10):
        scalings = scaling, np.nextafter(scaling, 2)
        new, old = (load_affine_engine(0, before=([value], [-scaling * points[0, 0]])) for value in scalings)
        for start in range(len(points) - 2):
            window = points[start : start + 3]
            bounds = bound_input_difference(new, old, (window[0], window[-1]))
            assert_difference_is_bounded(
                bounds, *(engine.apply_input_transform(window).astype(np.float32) for engine in (new, old))
            )


def test_affine_difference_includes_fp32_summation_error():
    # fp32 numbers above 2^24 are 2 apart, so 0.99 rounds down and 1.01 rounds up.
    dense = DenseLayer(np.ones((1, 1), np.float32), np.full(1, 2**24, np.float32), IDENTITY)
    layer, inputs = AffineLayer.from_dense(dense), np.array([[0.99], [1.01]], np.float32)
    lower, upper = inputs.astype(np.float64)
    bounds = bound_affine_difference(layer, layer, DifferenceBounds(lower, upper, upper - lower))
    assert_difference_is_bounded(bounds, *dense.apply(inputs))


@pytest.mark.parametrize("name", ["SIGMOID", "SOFTPLUS", "COS", "SOFTMAX"])
def test_activation_difference_includes_fp32_activation_error(name):
    # The inputs are 2^-30 apart, but outputs near 0.5 change in steps of 2^-24.
    activation, gap = ACTIVATIONS[f"ACT_FN_{name}"], np.full(2, 2.0**-30)
    inputs = np.column_stack([2.0**-8 + gap[0] * np.arange(-(2**14), 2**14), np.zeros(2**15)]).astype(np.float32)
    outputs = activation.apply(inputs)
    index = np.abs(np.diff(outputs[:, 0])).argmax()
    bounds = bound_activation_difference(activation, DifferenceBounds(-np.ones(2), np.ones(2), gap))
    assert_difference_is_bounded(bounds, outputs[index], outputs[index + 1])


@pytest.mark.parametrize(
    ("kernel", "parameters"),
    [
        ("linear", {}),
        ("rbf", {"gamma": 1e-30}),
        ("sigmoid", {"gamma": 1, "coef0": 30}),
        ("polynomial", {"gamma": 1, "coef0": 0, "degree": 2}),
    ],
)
def test_svm_subtraction_includes_error_of_cancelled_vectors(kernel, parameters):
    # The first vector cancels in the merged engine, but makes both engines round to even integers.
    new, old = (load_regressor(kernel, [[1], [-1]], [1.5 * 2**53, weight], **parameters) for weight in (1.01, 0.99))
    points = np.ones((1, 1))
    assert compute_deviation(new, old, points) == 2
    assert_subtraction_is_sound(new, old, points)


def test_svm_subtraction_includes_error_of_long_sums():
    # Terms below half an ulp are lost if they are added after the large term.
    coefficients = np.array([2.0**53, *[0.99] * 20_000])
    vectors = np.ones((len(coefficients), 1))
    new, old = (load_regressor("linear", vectors, values) for values in (coefficients, coefficients[::-1]))
    exact, point = to_fractions(coefficients).sum(), np.ones(1)
    error = sum(abs(Fraction(engine.predict(point[None])[0, 0]) - exact) for engine in (new, old))
    assert error <= Fraction(subtract_engines(new, old, (point, point)).allowance)


def test_svm_subtraction_includes_error_of_expanded_rbf_distances():
    # The vectors with coefficient 0 move the point around which `new` expands the squared distances.
    new = load_regressor("rbf", [[0.1], [1e6], [1e6]], [1, 0, 0], gamma=0.5)
    old = load_regressor("rbf", [[0.1]], [1], gamma=0.5)
    assert_subtraction_is_sound(new, old, np.linspace(0, 1, 20)[:, None])


def evaluate_series(series, displacement):
    products = to_fractions(series.directions) @ displacement
    polynomial = sum(weights @ products**degree for degree, weights in enumerate(to_fractions(series.weights)))
    return compute_exp(-Fraction(series.decay) * (displacement @ displacement)) * polynomial


def assert_series_bound_is_sound(series):
    bounds = SeriesBounds(series)
    sum(bounds.tighten_bounds(1, EffortLevel(1, 12, 1e9)))
    exact = evaluate_series(series, to_fractions(series.radius)) + Fraction(series.error_bound)
    assert exact <= Fraction(bounds.get_upper_bound(1))


@pytest.mark.parametrize("weights", CANCELLING_WEIGHTS)
def test_series_bound_includes_cancellation_error(weights):
    assert_series_bound_is_sound(PowerSeries(np.ones((3, 1)), np.array([weights, [0] * 3, [0] * 3]), np.ones(1), 0, 0))


def test_series_bound_includes_truncation_error():
    assert_series_bound_is_sound(PowerSeries(np.ones((1, 1)), np.ones((3, 1)), np.ones(1), 0, 100))


def test_series_bound_includes_underflow():
    # The square of the direction underflows, so its computed norm is 0.
    weights = np.array([[0], [0], [0], [1e300]])
    assert_series_bound_is_sound(PowerSeries(np.full((1, 1), 1e-170), weights, np.full(1, 1e50), 0, 0))


def test_series_intervals_cover_box():
    for radius in np.random.default_rng(0).uniform(0.1, 2, 20):
        bounds = SeriesBounds(PowerSeries(np.ones((1, 7)), np.ones((3, 1)), np.full(7, radius), 0, 0))
        squared_radii, edges = to_fractions(bounds._squared_radii), to_fractions(bounds._edges[-20:])
        assert (Fraction(radius) ** 2 <= squared_radii).all()
        assert squared_radii.sum() <= edges[-1]
        assert (np.minimum(edges, squared_radii.sum()) <= to_fractions(bounds._max_norms[-20:]) ** 2).all()


def test_damped_values_include_error_of_exp():
    values, exponents = np.random.default_rng(0).normal(size=40), np.linspace(0, 4, 41)
    exact = np.array([compute_exp(-exponent) for exponent in to_fractions(exponents)])
    bounds = to_fractions(bound_damped_values(values, np.exp(-exponents)))
    assert (np.maximum(to_fractions(values) * exact[:-1], to_fractions(values) * exact[1:]) <= bounds).all()


def test_polynomial_series_includes_coefficient_error():
    engine = load_regressor("polynomial", [[0.7]], [1.3], gamma=0.3, coef0=0.1, degree=5)
    series = PolynomialBounder(engine).build_series(engine.coefficients[0], np.array([0.9]), np.array([0.2]))
    exact = Fraction(1.3) * (Fraction(0.3) * Fraction(0.7) * (Fraction(0.9) + Fraction(0.2)) + Fraction(0.1)) ** 5
    assert abs(evaluate_series(series, to_fractions([1])) - exact) <= Fraction(series.error_bound)


@pytest.mark.parametrize(
    ("radius", "other_vector"),
    [([1e-7, 0], 0), ([1e-7, 9e-10], 0), ([0.003, 0], 0), ([1e-7, 0], 1e6)],
    ids=["rounding", "constant-input", "truncation", "distant-vectors"],
)
def test_rbf_series_includes_error(radius, other_vector):
    # With gamma = 0.5, the normalized coordinates have scale 1.
    vectors, centre = np.array([[0.1, 0.2], *[[other_vector] * 2] * 2]), np.array([0.7, 1.1])
    engine = load_regressor("rbf", vectors, [1, 0, 0], gamma=0.5)
    series = RbfBounder(engine).build_series(engine.coefficients[0], centre, np.array(radius))
    for sign in (1, -1):
        point = centre + sign * np.array(radius)
        value = evaluate_series(series, (to_fractions(point) - to_fractions(centre))[:1])
        exact = compute_exp(-((to_fractions(point) - to_fractions(vectors[0])) ** 2).sum() / 2)
        for expected in (exact, Fraction(engine.predict(point[None])[0, 0])):
            assert abs(value - expected) <= Fraction(series.error_bound)


@pytest.mark.parametrize("sign", [1, -1])
def test_certificate_evaluation_includes_rounding_error(sign):
    edges = np.sort(np.random.default_rng(0).uniform(0, 1, 50))
    bounds = SosCertificate(0.3, sign * np.array([0.1, 0.7]), np.zeros((1, 1))).bound_intervals(np.ones(1), edges)
    exact = sign * (Fraction(0.1) + Fraction(0.7) * to_fractions(edges) / Fraction(0.3))
    assert (np.maximum(exact[:-1], exact[1:]) <= to_fractions(bounds)).all()


def test_certificate_includes_error_of_matrix_scaling(monkeypatch):
    # The mock is exact for a diagonal matrix, so no eigenvalue margin hides the error.
    monkeypatch.setattr(sum_of_squares, "bound_largest_eigenvalue", np.max)
    for coefficient, shell in np.random.default_rng(0).uniform(0.1, 1, (20, 2)):
        with pytest.raises(StopIteration) as stop:
            next(find_certificate(np.diag([0, coefficient]), get_monomials(1, 1), np.ones(1), shell, steps=0))
        assert Fraction(coefficient) * Fraction(shell) <= Fraction(stop.value.value.by_degree[1])


def is_positive_semidefinite(matrix):
    (a, b), (c, d) = matrix
    return a >= 0 and d >= 0 and a * d >= b * c


def test_largest_eigenvalue_includes_rounding_error():
    for a, b, d in np.random.default_rng(0).normal(size=(50, 3)):
        matrix = np.array([[a, b], [b, d]])
        shift = Fraction(bound_largest_eigenvalue(matrix)) * to_fractions(np.eye(2))
        assert is_positive_semidefinite(shift - to_fractions(matrix))


def test_dominating_factor_includes_entry_and_rounding_errors():
    for entry, error in product(np.linspace(0.1, 0.9, 9), [0, 1e-6]):
        factor = to_fractions(compute_dominating_factor(np.array([[1, entry], [entry, 1]]), error))
        exact = to_fractions([[1, entry], [entry, 1]]) + Fraction(error)
        assert is_positive_semidefinite(factor @ factor.T - exact)


@pytest.mark.parametrize("weights", CANCELLING_WEIGHTS)
def test_power_sum_includes_cancellation_error(weights):
    assert to_fractions(weights).sum() <= Fraction(bound_power_sum(np.ones((3, 1)), np.array(weights), 3, 0))
