"""Numeric faults that are detectable from the parameters alone, and valid models that resemble them."""

import copy
import itertools

import numpy as np
import pytest
from sklearn.svm import SVC, NuSVC, OneClassSVM

import bmllint
from corpus import xml_writer as writer
from tests.support.synthetic_models import generate_mlp_layers
from tests.support.trained_models import train


@pytest.fixture
def check_model(write):
    def check(*cores, options=None, **settings):
        findings = bmllint.check(write("m.xml", writer.render_document(*cores, **settings)), **options or {})
        return {finding.rule: finding.message for finding in findings if finding.severity != "info"}

    return check


@pytest.fixture
def layers():
    return generate_mlp_layers(np.random.default_rng(0), [3, 12, 10, 2], "relu")


@pytest.mark.parametrize("seed", range(100, 140))
def test_trained_models_have_no_false_positives(write, seed):
    trained = next(filter(None, map(train, itertools.count(seed, 1000))))
    write("m.vectors.csv", writer.render_vectors(trained.inputs, trained.expected))
    codes = [finding.rule for finding in bmllint.check(write("m.xml", trained.xml)) if finding.severity != "info"]
    assert codes == ["VEC001"] * int(trained.is_ruined)


def test_every_engine_is_examined(check_model, layers):
    broken = copy.deepcopy(layers)
    broken[1][0][:] = 0
    assert check_model(writer.build_mlp(layers), writer.build_mlp(broken), references=["a", "b"]) == {
        "NUM001": 'engine 1 ("b"): all weights of layer 2 are zero, so the output is constant'
    }


@pytest.mark.parametrize(("layer", "index"), [(0, (4, 1)), (1, (0, 0)), (2, (1, 9))])
def test_corrupt_exponent_is_located(check_model, layers, layer, index):
    layers[layer][0][index] = -3e4
    assert check_model(writer.build_mlp(layers))["NUM013"].startswith(
        f"value {index[1] + 1} in row {index[0] + 1} of layer {layer + 1} is -30000"
    )


def test_outlier_bias_is_reported_only_in_hidden_layers(check_model, layers):
    layers[2][1][0] = 1e5
    assert check_model(writer.build_mlp(layers)) == {}
    layers[1][1][3] = 1e5
    assert "value 13 in row 4 of layer 2" in check_model(writer.build_mlp(layers))["NUM013"]


def test_units_and_weight_decay_are_not_outliers(check_model, layers):
    layers[0][0][:, 1] *= 1e7  # an input in tiny units
    layers[2][0][0] *= 1e7  # an output in huge ones
    assert check_model(writer.build_mlp(layers)) == {}
    decayed = [([[0.8], [1e-25], [1e-30]], [0, 0, 0], "tanh"), ([[1.5, 1e-20, 1e-22]], [0], "identity")]
    assert check_model(writer.build_mlp(decayed)) == {}
    assert check_model(writer.build_mlp([([[2e5, 0.1, 0.3]], [7], "identity")])) == {}  # a linear fit on raw inputs
    assert check_model(writer.build_mlp([([[3e3, 1.2e7]], [7], "identity")]), before=([2, 2], [1, 1])) == {}


def test_corrupt_support_vector_is_reported(check_model):
    vectors = np.random.default_rng(0).normal(size=(8, 3))
    vectors[5, 2] = 4e8
    assert (
        "value 3 in row 6"
        in check_model(writer.build_svm("nu_regression", "rbf", vectors, [1, -1] * 4, 0, gamma=1))["NUM013"]
    )


def test_overflow_is_reported_only_in_operating_range(check_model):
    growth = writer.build_mlp([([[1]], [0], "exp")])
    assert check_model(growth) == {}
    assert check_model(growth, options={"input_range": "0:80"}) == {}
    assert "neuron 1 of layer 1 (exp) overflows" in check_model(growth, options={"input_range": "0:100"})["NUM006"]
    # The input is a year, so its centring has been folded into a bias of 101.
    assert check_model(writer.build_mlp([([[-0.05]], [101], "exp")])) == {}
    assert "NUM006" in check_model(
        writer.build_mlp([([[900]], [0], "exp")]), before=([0.1], [-3]), options={"input_range": "30:40"}
    )


def test_overflow_in_a_kernel_or_a_transformation_is_named(check_model):
    steep = writer.build_svm("nu_regression", "polynomial", [[30], [-20]], [1, -1], 0, gamma=1, coef0=0, degree=300)
    assert "kernel" in check_model(steep)["NUM006"]
    assert (
        "output transformation"
        in check_model(writer.build_mlp([([[1]], [0], "tanh"), ([[1]], [50], "identity")]), after=([1e307], [0]))[
            "NUM006"
        ]
    )


def test_a_relu_layer_is_dead_only_for_plausible_inputs(check_model, layers):
    layers[0][1][:] = -1000
    assert "layer 1" in check_model(writer.build_mlp(layers))["NUM016"]
    assert check_model(writer.build_mlp(layers), options={"input_range": "-5000:5000"}) == {}
    # Standardisation of inputs near 1,000, folded into the first layer.
    assert check_model(writer.build_mlp([([[1], [2]], [-1000, -2001], "relu"), ([[1, -1]], [0], "identity")])) == {}


def test_steep_steps_among_ordinary_inputs_are_not_constant(check_model):
    steps = [([[-2e6], [-7e5], [-3e6]], [5e5, -9e5, 9e5], "sigmoid"), ([[1, 2, 3]], [0], "identity")]
    assert check_model(writer.build_mlp(steps), before=([0.9], [-4])) == {}


def test_one_constant_output_among_several(check_model, layers):
    layers[2][0][1], layers[2][1][1] = 0, 0.5
    assert check_model(writer.build_mlp(layers)) == {"NUM017": "output 1 is constant (0.5) for every input tried"}


def test_trees_are_constant_only_if_all_leaves_are_equal(check_model):
    def build_tree(*leaves):
        return [0, leaves[0], 1e-9, *leaves[1:]], [0] * 5, [1, 0, 3, 0, 0], [2, 0, 4, 0, 0]

    assert check_model(writer.build_trees([build_tree(1, 2, 1)], 1)) == {}  # a branch too narrow for any probe
    assert "constant (3)" in check_model(writer.build_trees([build_tree(1, 1, 1), build_tree(2, 2, 2)], 1))["NUM017"]


def test_degenerate_svms(check_model):
    assert (
        "coefficients"
        in check_model(writer.build_svm("nu_regression", "rbf", [[1], [2]], [0, 0], 1, gamma=1))["NUM001"]
    )
    assert "vectors" in check_model(writer.build_svm("nu_regression", "linear", [[0], [0]], [1, -1], 1))["NUM001"]
    assert (
        "degree"
        in check_model(
            writer.build_svm("nu_regression", "polynomial", [[1], [2]], [1, -1], 1, gamma=1, coef0=1, degree=0)
        )["NUM004"]
    )
    assert "negative" in check_model(writer.build_svm("one_class", "rbf", [[1], [2]], [1, -0.5], 1, gamma=1))["NUM014"]
    assert (
        "input scaling"
        in check_model(writer.build_svm("nu_regression", "linear", [[1], [2]], [1, -1], 1), before=([0], [1]))["NUM003"]
    )


@pytest.mark.parametrize("rows", [100, 2500])
@pytest.mark.parametrize(
    "svm", [SVC(gamma=0.3), NuSVC(gamma=0.3), OneClassSVM(gamma=0.3)], ids=lambda m: type(m).__name__
)
def test_optimality_exposes_a_wrong_gamma_rho_or_sign(check_model, svm, rows):
    rng = np.random.default_rng(2)
    x = rng.normal(size=(rows, 4))
    svm.fit(x, x[:, 0] + rng.normal(0, 0.7, rows) > 0)
    assert check_model(writer.convert_sklearn(svm)) == {}
    flipped = {"dual_coef_": -svm.dual_coef_, "intercept_": -svm.intercept_}
    shifts = [{"intercept_": svm.intercept_ + shift} for shift in (0.2, -0.2)]
    for changes in [{"_gamma": 0.6}, flipped, *shifts]:
        changed = copy.copy(svm)
        vars(changed).update(changes)
        assert set(check_model(writer.convert_sklearn(changed))) in ({"NUM014"}, {"NUM015"}), changes.keys()


def test_margin_below_one_is_valid_if_all_vectors_are_bounded(check_model):
    x = np.random.default_rng(0).normal(size=(40, 2))
    y = np.argsort(np.argsort(x[:, 0])) < 20
    for weights in (None, np.where(np.arange(40) % 2, 1.0, 3.0)[np.argsort(np.argsort(x[:, 0]))]):
        svm = SVC(C=2**-10).fit(x, y, sample_weight=weights)
        assert np.abs(svm.decision_function(x)).max() < 0.5
        assert check_model(writer.convert_sklearn(svm)) == {}


def test_the_same_file_gives_the_same_findings(write, layers):
    layers[1][1][:5] = -90
    path = write("m.xml", writer.render_document(writer.build_mlp(layers)))
    first = bmllint.check(path)
    assert [finding.rule for finding in first] == ["NUM020"]
    assert bmllint.check(path) == first


def generate_inputs(cli, write, core, **settings):
    lines = cli("eval", write("m.xml", writer.render_document(core, **settings))).out.splitlines()
    return np.loadtxt(lines[1:], delimiter=",")[:, :-1]


def test_sample_inputs_are_derived_from_parameters(cli, write):
    steps = writer.build_trees([([1000, 1, 1100, 2, 3], [0] * 5, [1, 0, 3, 0, 0], [2, 0, 4, 0, 0])], 1)
    x = generate_inputs(cli, write, steps)
    assert 985 < x.min() < 1000 < 1100 < x.max() < 1115
    x = generate_inputs(cli, write, writer.build_trees([([1000, 1, 2], [0] * 3, [1, 0, 0], [2, 0, 0])], 1))
    assert 400 < x.min() < 900 < 1100 < x.max() < 1600
    x = generate_inputs(
        cli, write, writer.build_svm("nu_regression", "rbf", [[500, 7], [540, 7]], [1, -1], 0, gamma=1e-3)
    )
    assert {500, 540} < set(x[:, 0])
    assert (x[:, 0].min(), x[:, 0].max(), np.ptp(x[:, 1]) > 8) == (500, 540, True)
    x = generate_inputs(cli, write, writer.build_mlp([(np.full((1, 16), 1e-3), None, "tanh")]))
    assert 1000 < np.abs(x).max() <= 1500
    x = generate_inputs(cli, write, writer.build_mlp([([[1, 1]], None, "tanh")]), before=([0.1, 0], [-30, 5]))
    assert 270 <= x[:, 0].min() < 290 < 310 < x[:, 0].max() <= 330
    assert np.isfinite(x).all()


def test_overflow_in_the_middle_of_the_scaled_range_is_an_error(check_model):
    steep = writer.build_mlp([([[50]], [0], "identity"), ([[50]], [0], "exp")])
    assert "NUM006" in check_model(steep, before=([0.1], [-3]))
    assert check_model(steep, before=([0.1], [0])) == check_model(steep) == {}
    assert (
        "input transformation"
        in check_model(steep, before=([1e300], [0]), options={"input_range": "1e10:1e11"})["NUM006"]
    )


def test_wrong_rho_is_detected_by_small_margin(check_model):
    def build_svm(coefficients, rho):
        return writer.build_svm("one_class", "linear", [[1], [2]], coefficients, rho)

    assert check_model(build_svm([1, 0.3712], 3.4848)) == {}  # f(x) = 1.7424 x - rho
    assert "is -0.2" in check_model(build_svm([1, 0.3712], 3.6848))["NUM015"]
    assert check_model(build_svm([1, 1], 6.2)) == {}  # both may be at their bound


def test_a_nu_classifier_may_end_with_a_negative_margin_or_a_magnified_error(check_model):
    def build_svm(kind, coefficients, rho):
        return writer.build_svm(kind, "linear", [[1], [-1]], coefficients, rho, [0, 1], [1, 1], nu=0.5)

    # The sigmoid kernel is not positive definite: f(1) = 1 and f(-1) = -1, from coefficients of the opposite sign.
    size = 0.5 / np.tanh(1)
    assert (
        check_model(
            writer.build_svm(
                "nu_classifier", "sigmoid", [[1], [-1]], [-size, size], 0, [0, 1], [1, 1], gamma=-1, coef0=0
            )
        )
        == {}
    )
    assert "NUM015" in check_model(build_svm("nu_classifier", [-0.5, 0.5], 0))
    close = [[0.05], [-0.05]], [200, -200], 0.2, [0, 1], [1, 1]
    assert check_model(writer.build_svm("nu_classifier", "linear", *close, nu=0.5)) == {}
    assert "NUM015" in check_model(writer.build_svm("c_classifier", "linear", *close))


def test_an_input_without_effect_in_each_family(write):
    cores = {
        writer.build_mlp([([[1, 0]], None, "tanh")]): ["NUM021"],
        writer.build_svm("nu_regression", "linear", [[1, 0], [2, 0]], [1, -1], 0): ["NUM021"],
        writer.build_svm("nu_regression", "rbf", [[1, 0], [2, 0]], [1, -1], 0, gamma=1): [],
    }
    for core, expected in cores.items():
        assert [finding.rule for finding in bmllint.check(write("m.xml", writer.render_document(core)))] == expected


def test_neuron_active_only_for_large_inputs_is_not_idle(write):
    core = writer.build_mlp([([[1], [-1], [1]], [0, 0, -20], "relu"), ([[1, 2, 3]], [0], "identity")])
    assert bmllint.check(write("m.xml", writer.render_document(core))) == []


def test_output_varying_only_for_large_inputs_is_not_constant(check_model):
    far_out = [([[1], [-1]], [-5000, -9000], "sigmoid"), ([[1, 2]], [0.5], "identity")]
    assert check_model(writer.build_mlp(far_out), before=([2], [1])) == {}


@pytest.mark.parametrize("seed", range(12))
def test_a_loose_tol_passes_but_a_shift_of_the_same_size_does_not(check_model, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(200, 4))
    y = x[:, 0] + rng.normal(size=200) > 0
    for svm in (SVC(tol=0.1), NuSVC(tol=0.1), OneClassSVM(tol=0.1), SVC(tol=0.1, class_weight={0: 3})):
        assert check_model(writer.convert_sklearn(svm.fit(x, y))) == {}
    shifted = SVC().fit(x, y)
    shifted.intercept_ = shifted.intercept_ + 0.06
    assert list(check_model(writer.convert_sklearn(shifted))) == ["NUM015"]


@pytest.mark.parametrize(("into_neuron", "rules"), [([2292.5, -6102.9], []), ([0.5, -0.1], ["NUM013"])])
def test_neuron_with_uniformly_large_weights_is_not_an_outlier(into_neuron, rules):
    weight, bias = into_neuron
    hidden = ([[0.3], [weight], [-0.8]], [0.1, bias, 0.2], "relu")
    model = writer.render_document(writer.build_mlp([hidden, ([[0.2, -4934.0, -2.7]], [1.0], "identity")]))
    assert [finding.rule for finding in bmllint.check(model.encode()) if finding.severity != "info"] == rules
