"""bmllint prepare, verified with onnxruntime."""

import json

import numpy as np
import onnx
import pytest
from skl2onnx import to_onnx
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, SVR

import bmllint
from corpus.onnx_writer import build_network, make_node

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore::FutureWarning")

INPUTS = (np.random.default_rng(0).normal(size=(80, 3)) * [1, 20, 0.1] + [0, 50, 3]).astype(np.float32)
CLASSES = np.digitize(INPUTS[:, 0], [-0.5, 0.5])
WORDS = np.array(["good", "scrap", "worn"])
LAYERS = [([[0.5, -1.0], [1.5, 0.25]], [0.1, -0.2], "tanh"), ([[1.0, -2.0]], [0.25], "identity")]
NETWORK = {"hidden_layer_sizes": (6,), "max_iter": 30, "learning_rate_init": 0.05, "random_state": 0}


def run_core_model(model, inputs):
    """Return the first output of `model`, with the transformations of its metadata applied by numpy."""
    session = pytest.importorskip("onnxruntime").InferenceSession(model.SerializeToString())
    metadata = {entry.key: entry.value for entry in model.metadata_props}

    def apply_transform(direction, values):
        transform = json.loads(metadata.get(f"bmllint.{direction}_transform", "null"))
        return values * transform["scalings"] + transform["offsets"] if transform else values

    outputs = session.run(None, {session.get_inputs()[0].name: apply_transform("input", inputs).astype(np.float32)})[0]
    if "bmllint.labels" not in metadata:
        return apply_transform("output", outputs)
    indices = outputs.argmax(axis=1) if outputs.shape[1] > 1 else (outputs[:, 0] > 0.5).astype(int)
    return np.array(json.loads(metadata["bmllint.labels"]))[indices]


@pytest.mark.parametrize("scaler", [None, StandardScaler(), MinMaxScaler()], ids=str)
@pytest.mark.parametrize(
    ("estimator", "targets"),
    [
        (MLPClassifier(**NETWORK), WORDS[CLASSES]),
        (MLPClassifier(**NETWORK), CLASSES + 1),
        (MLPClassifier(**NETWORK), 5 * (CLASSES > 0)),
        (MLPRegressor(**NETWORK), INPUTS[:, 0]),
        (RandomForestClassifier(3, random_state=0), WORDS[CLASSES]),
        (SVC(decision_function_shape="ovo"), CLASSES),
        (SVR(), INPUTS[:, 0]),
        (KMeans(3, random_state=0), None),
        (PCA(2, whiten=True), None),
    ],
    ids=lambda value: type(value).__name__,
)
def test_default_export_becomes_convertible(estimator, targets, scaler):
    pipeline = make_pipeline(*filter(None, [scaler]), estimator).fit(INPUTS, targets)
    prepared = bmllint.prepare(to_onnx(pipeline, INPUTS[:1]))
    assert [finding.rule for finding in bmllint.check(prepared) if finding.severity != "info"] == []
    expected = (pipeline.transform if isinstance(estimator, PCA) else pipeline.predict)(INPUTS)
    actual = run_core_model(prepared.model, INPUTS).reshape(expected.shape)
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, atol=1e-3)
    else:
        assert actual.tolist() == expected.tolist()
    assert bmllint.prepare(prepared).model == prepared.model


def test_constants_and_output_scaler_are_replaced():
    before = [make_node("Constant", "", "shape", value_ints=[-1, 2]), make_node("Reshape", "raw shape", "x")]
    after = [make_node("Constant", "", "gain", value_float=3.0), make_node("Mul", "y gain", "z")]
    prepared = bmllint.prepare(build_network(LAYERS, before, after, {"raw": ["rows", 2]}, "z"))
    assert not {"Constant", "Mul"} & {node.op_type for node in prepared.model.graph.node}
    expected = 3 * (np.tanh(0.1) - 2 * np.tanh(-0.2) + 0.25)
    assert run_core_model(prepared.model, np.zeros((1, 2))).item() == pytest.approx(expected)


def test_unconvertible_model_is_refused(cli, tmp_path):
    onnx.save(to_onnx(Ridge().fit(INPUTS, CLASSES), INPUTS[:1]), tmp_path / "ridge.onnx")
    run = cli("prepare", str(tmp_path / "ridge.onnx"), "--output", str(tmp_path / "core.onnx"))
    assert run.code == 1 and "ONX012" in run.err and not (tmp_path / "core.onnx").exists()


def test_only_generated_files_are_replaced(tmp_path):
    source, other, core = (tmp_path / f"{name}.onnx" for name in ("source", "other", "core"))
    for path in (source, other):
        path.write_bytes(build_network(LAYERS))
    for output, force in ((source, True), (other, False), (tmp_path / "model.xml", True)):
        with pytest.raises(bmllint.UsageError):
            bmllint.prepare(source, output, force=force)
    assert source.read_bytes() == other.read_bytes() == build_network(LAYERS)
    for output, force in ((core, False), (core, False), (other, True)):
        assert bmllint.prepare(source, output, force=force).SerializeToString() == output.read_bytes()


def test_external_data_is_embedded(tmp_path):
    model = onnx.load_from_string(build_network(LAYERS))
    onnx.save(model, tmp_path / "source.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    prepared = bmllint.prepare(tmp_path / "source.onnx")
    assert run_core_model(prepared.model, np.zeros((1, 2))).item() == pytest.approx(0.744419, abs=1e-6)
