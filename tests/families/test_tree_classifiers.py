"""Tree models from each exporter, against onnxruntime."""

import numpy as np
import pytest

import bmllint

onnxruntime = pytest.importorskip("onnxruntime")
skl2onnx = pytest.importorskip("skl2onnx")
INPUT_COUNT = 4


def create_dataset(class_count, has_gaps=False):
    random = np.random.default_rng(class_count)
    inputs = random.uniform(-1, 1, (400, INPUT_COUNT)).round(1).astype(np.float32)
    signal = inputs[:, 0] + inputs[:, 1] * inputs[:, 2] + random.normal(0, 0.4, len(inputs))
    targets = signal.argsort().argsort() * class_count // len(signal) if class_count else np.exp(signal)
    if has_gaps:
        inputs[random.random(inputs.shape) < 0.1] = np.nan
    return inputs, targets


def export_model(name, class_count, has_gaps=False, options=None):
    inputs, targets = create_dataset(class_count, has_gaps)
    if name.startswith(("XGB", "LGBM")):
        onnxmltools = pytest.importorskip("onnxmltools")
        from onnxmltools.convert.common.data_types import FloatTensorType

        types = [("X", FloatTensorType([None, INPUT_COUNT]))]
        if name == "XGBClassifier":
            model = pytest.importorskip("xgboost").XGBClassifier(n_estimators=10, max_depth=3, n_jobs=1)
            return onnxmltools.convert_xgboost(model.fit(inputs, targets), initial_types=types)
        objective = None if class_count else "gamma"
        model = getattr(pytest.importorskip("lightgbm"), name)(
            n_estimators=10, verbose=-1, objective=objective, n_jobs=1
        )
        return onnxmltools.convert_lightgbm(model.fit(inputs, targets), initial_types=types, zipmap=False)
    from sklearn import ensemble, tree

    model = getattr(ensemble, name)(n_estimators=10) if hasattr(ensemble, name) else getattr(tree, name)()
    model.set_params(random_state=0).fit(inputs, 5 + 10 * targets)
    options = ({"zipmap": False} if class_count else {}) | (options or {})
    return skl2onnx.to_onnx(model, inputs[:1], options=options)


def run_onnxruntime(graph, inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    return session.run(None, {"X": inputs.astype(np.float32)})[0].ravel()


def load_graph(graph, directory):
    (path := directory / "model.onnx").write_bytes(graph.SerializeToString())
    return bmllint.load(path)


def sample_inputs():
    """Return fp64 inputs, of which half are on the grid of the thresholds."""
    inputs = np.random.default_rng(0).uniform(-1, 1, (3000, INPUT_COUNT))
    inputs[::2] = (inputs[::2] * 20).round() / 20
    return inputs


@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize(
    "name",
    [
        "DecisionTreeClassifier",
        "RandomForestClassifier",
        "GradientBoostingClassifier",
        "XGBClassifier",
        "LGBMClassifier",
    ],
)
def test_labels_equal_onnxruntime(tmp_path, name, class_count):
    """Forests of 10 trees have many tied votes, which fp32 summation decides."""
    graph, inputs = export_model(name, class_count), sample_inputs()
    model, expected = load_graph(graph, tmp_path), run_onnxruntime(graph, inputs)
    np.testing.assert_array_equal(model.predict(inputs).ravel(), expected)
    np.testing.assert_array_equal([model.predict(row[None]).item() for row in inputs[:100]], expected[:100])


@pytest.mark.parametrize("name", ["RandomForestClassifier", "XGBClassifier", "LGBMClassifier"])
def test_missing_values_take_the_stored_direction(tmp_path, name):
    graph, inputs = export_model(name, 3, has_gaps=True), create_dataset(3, has_gaps=True)[0].astype(np.float64)

    np.testing.assert_array_equal(load_graph(graph, tmp_path).predict(inputs).ravel(), run_onnxruntime(graph, inputs))


def test_gamma_objective_applies_exp(tmp_path):
    graph, inputs = export_model("LGBMRegressor", 0), sample_inputs()
    np.testing.assert_allclose(
        load_graph(graph, tmp_path).predict(inputs).ravel(), run_onnxruntime(graph, inputs), 1e-5
    )


@pytest.mark.parametrize("option", ["decision_path", "decision_leaf"])
@pytest.mark.parametrize(
    ("name", "class_count"),
    [
        ("DecisionTreeRegressor", 0),
        ("RandomForestRegressor", 0),
        ("DecisionTreeClassifier", 2),
        ("RandomForestClassifier", 3),
    ],
)
def test_path_trees_are_not_the_model(tmp_path, name, class_count, option):
    graph, inputs = export_model(name, class_count, options={option: True}), sample_inputs()
    np.testing.assert_allclose(
        load_graph(graph, tmp_path).predict(inputs).ravel(), run_onnxruntime(graph, inputs), 1e-5
    )
