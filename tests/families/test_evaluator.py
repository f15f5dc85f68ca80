import math
import warnings

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

import bmllint
from corpus import xml_writer as writer
from tests.conftest import VALID, read_valid_model

E = math.e
EXPECTED_ACTIVATIONS = {  # for the pre-activations -1 and 2
    "identity": [-1, 2],
    "tanh": [(1 - E**2) / (1 + E**2), (E**4 - 1) / (E**4 + 1)],
    "sigmoid": [1 / (1 + E), E**2 / (1 + E**2)],
    "relu": [0, 2],
    "softmax": [1 / (1 + E**3), E**3 / (1 + E**3)],
    "exp": [1 / E, E**2],
    "softplus": [math.log(1 + 1 / E), math.log(1 + E**2)],
    "softsign": [-1 / 2, 2 / 3],
    "abs": [1, 2],
    "sign": [-1, 1],
    **dict.fromkeys(["sin", "sine"], (-0.8414709848, 0.9092974268)),
    **dict.fromkeys(["cos", "cosine"], (0.5403023059, -0.4161468365)),
    **dict.fromkeys(["logsoftmax", "log_softmax"], (-math.log(1 + E**3), 3 - math.log(1 + E**3))),
}


@pytest.fixture
def load(write):
    return lambda core, **settings: bmllint.load(write("model.xml", writer.render_document(core, **settings)))


@pytest.mark.parametrize("name", EXPECTED_ACTIVATIONS)
def test_activation(load, name):
    model = load(writer.build_mlp([([[1], [0.5]], [-3, 1], name)]))
    np.testing.assert_allclose(model.predict([2]), EXPECTED_ACTIVATIONS[name], rtol=2e-6)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("softmax", [0, 1]), ("logsoftmax", [-2000, 0]), ("softplus", [0, 1000]), ("sigmoid", [0, 1])],
)
def test_large_sums_do_not_overflow_a_bounded_activation(load, name, expected):
    assert load(writer.build_mlp([([[-1], [1]], None, name)])).predict([1000]).tolist() == expected


def test_an_mlp_computes_in_fp32_and_an_svm_in_fp64(load):
    assert load(writer.build_mlp([([[1]], [1], "identity")])).predict([1e-9])[0] == 1
    assert load(writer.build_svm("nu_regression", "linear", [[1], [0]], [1, -1], -1)).predict([1e-9])[0] == 1 + 1e-9


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "sigmoid"])
@pytest.mark.parametrize("estimator_class", [SVC, NuSVC, OneClassSVM, SVR, NuSVR])
@pytest.mark.parametrize("class_count", [2, 4])
def test_svm_agrees_with_scikit_learn(load, estimator_class, kernel, class_count):
    rng = np.random.default_rng(3)
    x, test_inputs = rng.normal(size=(80, 3)), rng.normal(size=(300, 3))
    labels = np.array([-5, 2, 3, 40])[np.argsort(np.argsort(x.sum(1))) * class_count // len(x)]
    estimator = estimator_class(kernel=kernel, gamma=0.2, coef0=0.3, degree=class_count + 1).fit(x, labels)
    np.testing.assert_allclose(
        load(writer.convert_sklearn(estimator)).predict(test_inputs)[:, 0], estimator.predict(test_inputs), atol=1e-9
    )


def test_rbf_keeps_its_precision_far_from_the_origin(load):
    model = load(writer.build_svm("nu_regression", "rbf", [[1e8], [1e8 + 1]], [1, -1], 0, gamma=1))
    assert model.predict([1e8 + 2])[0] == pytest.approx(E**-4 - E**-1, rel=1e-12)


def test_a_tied_vote_goes_to_the_first_class_and_zero_to_the_second(load):
    # At 0 the decisions are -rho: 5 beats 6, 7 beats 5, 6 beats 7.
    tied = writer.build_svm(
        "c_classifier", "linear", [[1], [2], [3]], [[1, -1, -1], [1, 1, -1]], [-1, 1, -1], [5, 6, 7], [1] * 3
    )
    assert load(tied).predict([0])[0] == 5
    assert load(writer.build_svm("one_class", "linear", [[1]], [1], 2)).predict([[2], [2.5]]).tolist() == [[-1], [1]]


@pytest.mark.parametrize(
    "trainer",
    [RandomForestRegressor(20), GradientBoostingRegressor(n_estimators=40), RandomForestRegressor(9, max_depth=6)],
)
@pytest.mark.parametrize("row_count", [5, 6000])
def test_trees_agree_with_scikit_learn(load, trainer, row_count):
    rng = np.random.default_rng(4)
    x, test_inputs = rng.normal(size=(400, 3)), rng.normal(size=(row_count, 3)).astype(np.float32)
    trainer.set_params(random_state=0).fit(x, np.sin(3 * x[:, 0]) + x[:, 1])
    np.testing.assert_allclose(
        load(writer.convert_sklearn(trainer)).predict(test_inputs)[:, 0], trainer.predict(test_inputs), atol=1e-12
    )


@pytest.mark.parametrize("copies", [1, 3000])
def test_threshold_value_selects_first_child_and_nan_second(copies):
    inputs = [[0.5, -1.5], [np.nextafter(0.5, 1), 2.5], [np.nan, np.nan], [-np.inf, np.inf]]
    outputs = bmllint.load(VALID / "hand-trees.xml").predict(inputs * copies)
    assert outputs[:, 0].tolist() == [111, 122, 132, 112] * copies


def test_nodes_need_not_be_in_pre_order(load):
    model = load(writer.build_trees([([0, 10, 20, 30, 5], [0] * 5, [3, 0, 0, 0, 2], [4, 0, 0, 0, 1])], 1))
    assert model.predict([[-1], [1], [6]] * 2000)[:3, 0].tolist() == [30, 20, 10]


def test_scalar_transform_is_broadcast(load):
    model = load(writer.build_mlp([(np.eye(2), None, "identity")]), before=([2], [1]), after=([10], [-1]))
    assert model.predict([1, 2]).tolist() == [29, 49]


def test_loaded_model_exposes_plc_metadata_and_predict():
    model = bmllint.load(VALID / "hand-mlp.xml")
    assert (model.name, model.family, model.inputs, model.outputs) == ("HandMade", "mlp", 2, 1)
    assert model.attributes == {"Line/Plant": "North", "Line/Axis": 3, "MetaInfo/InputRange": [-1, 1]}
    assert model.attribute("Line/Axis") == 3
    with pytest.raises(KeyError, match="Line/Plant"):
        model.attribute("Line/Plan")
    assert model.predict([2, 1]).tolist() == [12.25]
    assert model.predict([[2, 1], [0, 0]]).tolist() == [[12.25], [52.25]]
    assert model.predict(np.empty((0, 2))).shape == (0, 1)
    with pytest.raises(bmllint.UsageError, match="2 inputs"):
        model.predict([1, 2, 3])


def _build_merged_model(references):
    cores = [writer.build_mlp([([[1]], [10 * number], "identity")]) for number in range(len(references))]
    return writer.render_document(*cores, references=references)


def test_engines_are_addressed_by_distributor_entry(write):
    text = (
        _build_merged_model(["a", "b"])
        .replace('"merge0"', '"x"')
        .replace('"merge1"', '"merge0"')
        .replace('"x"', '"merge1"')
    )
    model = bmllint.load(write("m.xml", text))
    assert [model.predict([1], engine=key)[0] for key in (0, "a", 1, "b", "1")] == [11, 11, 1, 1, 1]
    assert (model.engine_id("b"), model.references) == (1, ["a", "b"])
    with pytest.raises(bmllint.UsageError, match='no engine "c"'):
        model.predict([1], engine="c")


def test_reference_equal_to_another_id_is_ambiguous(cli, write):
    path = write("m.xml", _build_merged_model(["1", "7"]))
    model = bmllint.load(path)
    assert [model.predict([0], key)[0] for key in (1, "id:1", "ref:1", "7")] == [10, 10, 0, 10]
    with pytest.raises(bmllint.UsageError, match="id:1 or ref:1"):
        model.predict([0], "1")
    assert cli("eval", path, "--output", "m.vectors.csv").code == 0
    assert cli("check", path, "--format", "json").rules == []


def test_invalid_engine_does_not_affect_other_engines(write):
    model = bmllint.load(write("m.xml", _build_merged_model(["a", "b"]).replace('"1,10"', '"1,nan"')))
    assert model.predict([3], "a")[0] == 3
    with pytest.raises(bmllint.ModelError, match="not finite") as raised:
        model.predict([3], "b")
    assert [finding.rule for finding in raised.value.findings] == ["TYP007"]


def test_load_rejects_invalid_model_but_accepts_invalid_metadata(write):
    with pytest.raises(bmllint.ModelError, match="line 24"):
        bmllint.load(write("m.xml", read_valid_model("hand-mlp").replace("0.5,2,-1", "0.5,2")))
    assert (
        bmllint.load(write("m.xml", read_valid_model("hand-mlp").replace("str_Plant", "Plant"))).predict([2, 1])[0]
        == 12.25
    )


def test_overflow_returns_inf_without_warning(load):
    with warnings.catch_warnings(action="error"):
        assert load(writer.build_mlp([([[1]], None, "exp")])).predict([1000])[0] == np.inf
