"""Differences that the default tolerance accepts and rejects."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, SVR

import bmllint
from bmllint.comparison.outputs import compare_outputs
from bmllint.comparison.print_precision import PrintPrecision
from corpus import xml_writer as writer
from tests.support import trained_models as zoo

LINE = writer.render_document(
    writer.build_svm("nu_regression", "linear", [[1.0]], [[1.0]], [-0.1234567891234])
)  # y = x + 0.123...
SUM = writer.render_document(writer.build_svm("nu_regression", "linear", [[1.0, 1.0]], [[1.0]], [-0.1234567891234]))
BIAS = 0.1234567891234


def build_step_model(threshold, inputs=1):
    """0 up to the threshold of input 0, and 100 above it."""
    return writer.render_document(writer.build_trees([([threshold, 0, 100], [0, 0, 0], [1, 0, 0], [2, 0, 0])], inputs))


def format_table(x, y, form="%r"):
    rows = np.column_stack([x, y]).tolist()
    forms = [form] * len(rows[0]) if isinstance(form, str) else form
    return "".join(",".join(form % value for form, value in zip(forms, row)) + "\n" for row in rows)


@pytest.fixture
def check_vectors(write):
    def check(model, text, **options):
        findings = bmllint.check(write("m.xml", model), vectors=write("v.csv", text), **options)
        return {finding.rule: finding.message for finding in findings if finding.rule.startswith("VEC")}

    return check


def build_network(rng):
    first, second = np.float32(rng.normal(size=(6, 2))), np.float32(rng.normal(size=(1, 6)))
    core = writer.build_mlp([(first, None, "relu"), (second, None, "identity")])
    return core, lambda x: np.maximum(x @ first.T, 0) @ second[0] + 0


def build_svr(rng):
    vectors, coefficients = rng.normal(size=(2, 5, 2))[0], rng.normal(size=5)
    core = writer.build_svm("nu_regression", "polynomial", vectors, coefficients, [0.5], gamma=0.5, coef0=1, degree=2)
    return core, lambda x: (0.5 * x @ vectors.T + 1) ** 2 @ coefficients - 0.5


def build_forest(rng):
    leaves = [rng.uniform(1, 2), 1e6 * rng.uniform(1, 2)]
    core = writer.build_trees([([10, *leaves], [0, 0, 0], [1, 0, 0], [2, 0, 0])], 2)
    return core, lambda x: np.where(x[:, 0] <= 10, *leaves)


FAMILIES = [build_network, build_svr, build_forest]


def compute_tolerances(core, x, y, form):
    """Every row gets the wrong sign and is moved away from zero, so that all tolerance terms are computed."""
    cells = [[form % value for value in column] for column in np.column_stack([x, -y - 1 / 3]).T.tolist()]
    inputs, expected = np.hsplit(np.array(cells, float).T, [2])
    engine = bmllint.load(writer.render_document(core).encode()).get_engine()
    result = compare_outputs(engine, inputs, expected, precision=PrintPrecision(cells, inputs, expected))
    assert result.mismatch_mask.all()
    return result.tolerance[:, 0]


@settings(max_examples=60)
@given(
    family=st.sampled_from(FAMILIES),
    form=st.sampled_from(["%r", "%.9g", "%.6g", "%.6e", "%.4f"]),
    seed=st.integers(0, 1000),
    size=st.sampled_from([1e-3, 1e-1, 1e3, 1e6]),
    others=st.sampled_from([1, 5, 300]),
)
def test_other_rows_do_not_change_the_tolerance_of_a_row(family, form, seed, size, others):
    rng = np.random.default_rng(seed)
    core, predict = family(rng)
    x = rng.uniform(1, 3, (12, 2))
    more = np.concatenate([x, size * rng.uniform(1, 3, (others, 2))])
    order = rng.permutation(len(more))
    among_others = compute_tolerances(core, more[order], predict(more)[order], form)[order.argsort()][: len(x)]
    assert among_others == pytest.approx(compute_tolerances(core, x, predict(x), form), rel=0.02, abs=0)


@settings(max_examples=30)
@given(family=st.sampled_from(FAMILIES), seed=st.integers(0, 1000), row=st.integers(0, 399))
def test_wide_tolerance_of_other_rows_hides_no_error(family, seed, row):
    """All other rows are large and rounded, so they need a wide tolerance."""
    rng = np.random.default_rng(seed)
    core, predict = family(rng)
    x = rng.uniform(1e4, 1e5, (400, 2))
    x[row] = rng.uniform(1, 3, 2)
    for error, counts in ((0, []), (0.01, ["1 of 400 rows"])):
        y = predict(x) + error * (np.arange(400) == row)
        x_and_y = np.array([line.split(",") for line in format_table(x, y, "%.6g").split()], float)
        findings = bmllint.check(
            writer.render_document(core).encode(), vectors=np.hsplit(x_and_y, [2]), select=["VEC001"]
        )
        assert [re.search(r"\d+ of \d+ rows", finding.message)[0] for finding in findings] == counts


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("huge", [32767, 1e9, 1e15])
def test_a_huge_row_hides_no_error_in_the_others(check_vectors, family, huge):
    rng = np.random.default_rng(3)
    core, predict = family(rng)
    x = np.concatenate([rng.uniform(1, 3, (20, 2)), [[huge, 1]]])
    y = predict(x)
    assert check_vectors(writer.render_document(core), format_table(x, y)) == {}
    y[:-1] += 1e-3
    assert "20 of 21 rows" in check_vectors(writer.render_document(core), format_table(x, y))["VEC001"]


@pytest.mark.parametrize("form", ["%r", "%.9g", "%.4e"])
@pytest.mark.parametrize("activation", ["exp", "softmax"])
def test_tolerance_is_relative_for_small_outputs(check_vectors, activation, form):
    x = np.random.default_rng(0).uniform(-12, 12, (30, 1))
    y = np.exp(x * [1, -1])
    y /= y.sum(axis=1, keepdims=True) if activation == "softmax" else 1
    model = writer.render_document(writer.build_mlp([([[1], [-1]], None, activation)]))
    assert check_vectors(model, format_table(x, y, form)) == {}
    assert "1 of 30 rows" in check_vectors(model, format_table(x, np.where(y == y.min(), 1.01 * y, y), form))["VEC001"]


def test_a_zero_with_an_exponent_is_exact(check_vectors):
    model = writer.render_document(writer.build_trees([([0, 0.01, 5e8], [0, 0, 0], [1, 0, 0], [2, 0, 0])], 1))
    assert "expects 0 " in check_vectors(model, format_table([-1, 1], [0, 5e8], "%.6e"))["VEC001"]


@pytest.mark.parametrize("form", ["%d", "%.1f", "%.6f", "%.18e", "%.6e", "%g"])
@pytest.mark.parametrize(
    "beside", [[3, 4, 5], [0.5, 1.5, 2.5], [20.5, 21.3, 19.8], [0.123456789, 2.3456789, 3.1], [9.25, 8.75, 20.25]]
)
def test_integer_inputs_are_exact(check_vectors, form, beside):
    x, forms = np.column_stack([[1499, 1500, 1501], beside]), [form, "%r", "%d"]
    assert check_vectors(build_step_model(1500.25, 2), format_table(x, [0, 0, 100], forms)) == {}
    assert "1 of 3 rows" in check_vectors(build_step_model(1500.25, 2), format_table(x, [0, 100, 100], forms))["VEC001"]


@pytest.mark.parametrize("form", ["%d", "%.1f"])
def test_integer_inputs_allow_no_label_mismatch_near_boundary(check_vectors, form):
    x = np.array([(a, b) for a in range(100, 110) for b in range(100, 110)])
    labels = (x.sum(axis=1) > 208).astype(int)
    model = writer.render_document(writer.convert_sklearn(SVC(kernel="linear").fit(x, labels)))
    assert check_vectors(model, format_table(x, labels, form)) == {}
    assert "10 of 100 rows" in check_vectors(model, format_table(x, labels & (x.sum(axis=1) > 209), form))["VEC001"]


@pytest.mark.parametrize(("form", "size"), [("%.4g", 1e3), ("%.6g", 1e5), ("%.6g", 1e7), ("%.3g", 1e3)])
def test_other_inputs_can_show_that_whole_numbers_were_rounded(check_vectors, form, size):
    x = np.random.default_rng(0).uniform(1, 9, (20, 2)) * [size, 1]
    forms = [form, form, "%r"]
    assert check_vectors(SUM, format_table(x, x.sum(axis=1) + BIAS, forms)) == {}
    assert "VEC001" in check_vectors(SUM, format_table(x, x.sum(axis=1) + BIAS + 0.02 * size, forms))


def test_integer_inputs_stay_exact_with_full_precision_inputs(check_vectors):
    x = np.column_stack([1.7e15 + np.array([0, 100, 200]), np.sqrt([2, 3, 5])])
    vectors, y = [[1.7e15 + 100, 0]], np.exp(-1e-4 * (np.array([1e4, 0, 1e4]) + x[:, 1] ** 2)) + BIAS
    model = writer.render_document(writer.build_svm("nu_regression", "rbf", vectors, [[1]], [-BIAS], gamma=1e-4))
    assert check_vectors(model, format_table(x, y)) == {}
    assert "3 of 3 rows" in check_vectors(model, format_table(x, y + 1e-3))["VEC001"]


def test_an_exponent_shows_that_a_whole_number_was_rounded(check_vectors):
    x = np.random.default_rng(0).uniform(1e7, 9e7, 20)
    assert check_vectors(LINE, format_table(x, x + BIAS, ["%.6e", "%r"])) == {}
    assert "VEC001" in check_vectors(LINE, format_table(x, x + BIAS + 12, ["%.6e", "%r"]))


@pytest.mark.parametrize("form", ["%.0f", "%.1f"])
def test_rows_that_agree_only_when_read_as_rounded_say_so(check_vectors, form):
    x = np.random.default_rng(0).uniform(1, 90, 20)
    assert (
        "only if the inputs are read as rounded"
        in check_vectors(LINE, format_table(x, x + BIAS, [form, "%r"]))["VEC001"]
    )
    assert "rounded" not in check_vectors(LINE, format_table(x, x + BIAS + 2, [form, "%r"]))["VEC001"]


def test_result_reports_difference_and_tolerance(cli, write):
    """The second row is off by 0.0034568, and two decimals allow 0.005."""
    arguments = ("check", write("m.xml", LINE), "--vectors", write("v.csv", "1,1.12\n20,20.12\n"))
    assert "2 vectors agree (largest difference 0.0035, tolerance 0.005)" in cli(*arguments).out
    assert "(largest difference 0.0035, tolerance 0.25)" in cli(*arguments, "--atol", 0.25).out
    write("v.csv", "1,1.12\n20,20.15\n")
    assert "off by 0.0265, tolerance 0.005; 1 of 2 rows disagree" in cli(*arguments).out


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        ("1,1\n5,5\n", "an error of 0.5, and the expected values have a spread of 4"),
        ("1,1\n7,7\n", None),
        ("1001,1001\n1003,1003\n", "a spread of 2"),
        ("4,4\n4,4\n", "a spread of 4"),
        ("6,6\n6,6\n", None),
        ("0.1,0.2\n0.5,0.6\n0.3,0.4\n", "an error of 0.1"),  # half of it from the inputs
        ("1,1.12\n2,2.12\n", None),
    ],
)
def test_digits_that_allow_more_than_a_tenth_of_the_spread_get_a_warning(check_vectors, rows, warning):
    findings = check_vectors(LINE, rows)
    assert list(findings) == ["VEC005"] * bool(warning)
    assert not warning or warning in findings["VEC005"]
    assert check_vectors(LINE, rows, atol=0.2) == {}


def test_spread_is_per_output(check_vectors):
    model = writer.render_document(writer.build_mlp([([[100], [0.01]], None, "identity")]))
    assert "output 1" in check_vectors(model, "1,100.00,0.01\n2,200.00,0.02\n3,300.00,0.03\n")["VEC005"]


@pytest.mark.parametrize("labels", [(0, 1), (-1, 1), (3, 7)])
@pytest.mark.parametrize("wrong", [0, -1, 2, 0.5])
def test_no_row_is_dropped_for_its_label(check_vectors, labels, wrong):
    model = writer.render_document(writer.convert_sklearn(SVC(kernel="linear").fit([[-1], [1]], labels)))
    assert "1 of 3 rows" in check_vectors(model, format_table([-2, 2, 3], [*labels, wrong]))["VEC001"]


def test_a_comparison_as_classes_is_stated_and_needs_untransformed_outputs(cli, write, check_vectors):
    core, rows = writer.build_mlp([([[-1], [1]], None, "identity")]), "-0.5,0\n0.25,1\n"
    assert check_vectors(writer.render_document(core), rows) == {}
    assert "2 vectors agree (compared as classes)" in cli("check", "m.xml", "--vectors", "v.csv").out
    assert (
        "not compared as classes" in check_vectors(writer.render_document(core, after=([2, 2], [1, 1])), rows)["VEC002"]
    )
    lone = writer.render_document(writer.build_mlp([([[1]], None, "sigmoid")]), after=([3], [0]))
    assert "output 0 is 1.13" in check_vectors(lone, rows)["VEC001"]


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize("kind", [StandardScaler, MinMaxScaler])
def test_a_scaler_may_have_run_in_fp32(check_vectors, kind, kernel):
    x = np.float32(np.random.default_rng(0).normal([1500, 60, 1], [20, 2, 0.05], (80, 3)))
    scaler = kind().fit(x)
    scaled = scaler.transform(x)
    trained = SVR(kernel=kernel).fit(scaled, np.sin(scaled.sum(axis=1)))
    before = (
        (scaler.scale_, scaler.min_) if kind is MinMaxScaler else (1 / scaler.scale_, -scaler.mean_ / scaler.scale_)
    )
    model = writer.render_document(writer.convert_sklearn(trained), before=before)
    assert check_vectors(model, format_table(x, trained.predict(scaled))) == {}
    assert "VEC001" in check_vectors(model, format_table(x, trained.predict(scaled) + 2e-3))


@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid"])
def test_a_gamma_may_have_been_fp32(check_vectors, kernel):
    x = np.random.default_rng(0).normal(size=(80, 2))
    trained = SVR(kernel=kernel, gamma=float(np.float32(0.3)), C=10).fit(x, np.sin(x.sum(axis=1)))
    y = trained.predict(x)
    for gamma, rules in ((0.3, []), (0.30003, ["VEC001"])):
        trained._gamma = gamma
        assert list(check_vectors(writer.render_document(writer.convert_sklearn(trained)), format_table(x, y))) == rules


@pytest.mark.parametrize(("start", "unit"), [(1.7e9, 3), (1.7e9, 100), (1.7e12, 1000)])
def test_timestamps_are_not_assumed_fp32(check_vectors, start, unit):
    x = start + unit * np.arange(60.0)[:, None]
    trained = SVR(gamma=0.1 / unit**2).fit(x - start, np.sin(np.arange(60) / 7))
    y = trained.predict(x - start)
    trained.support_vectors_ = trained.support_vectors_ + start
    model = writer.render_document(writer.convert_sklearn(trained))
    assert check_vectors(model, format_table(x, y)) == {}
    assert "60 of 60 rows" in check_vectors(model, format_table(x, y + 1e-3))["VEC001"]


def test_fp32_cancellation_in_export_fails(check_vectors):
    """Two nearly equal vectors with huge coefficients give y = x / 2. In fp32 their difference is 18% smaller."""
    vectors, x = np.array([[1000 + 1.49e-4], [1000], [1001]]), np.linspace(999.01, 1001.01, 7)
    coefficients = np.array([1, -1, 0]) * 0.5 / 1.49e-4
    exact = writer.build_svm("nu_regression", "linear", vectors, coefficients, [500])
    rounded = writer.build_svm("nu_regression", "linear", np.float32(vectors), np.float32(coefficients), [500])
    assert check_vectors(writer.render_document(exact), format_table(x, x / 2 - 500)) == {}
    assert (
        "fp32 could explain this"
        in check_vectors(writer.render_document(rounded), format_table(x, x / 2 - 500))["VEC001"]
    )


def test_seven_digits_may_have_come_from_fp32(check_vectors):
    """A linear SVR whose terms cancel, run by onnxruntime."""
    pytest.importorskip("onnxruntime")
    svr = zoo.train(600088)
    assert check_vectors(svr.xml, format_table(svr.inputs, svr.expected, "%.6e")) == {}
    assert "VEC001" in check_vectors(
        svr.xml, format_table(svr.inputs, svr.expected + 0.01 * np.ptp(svr.expected), "%.6e")
    )
