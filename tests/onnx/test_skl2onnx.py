"""Graphs exported by skl2onnx. scikit-learn is the oracle."""

import copy

import numpy as np
import pandas as pd
import pytest
from skl2onnx import to_onnx
from sklearn.cluster import KMeans
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor, IsolationForest, RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler
from sklearn.svm import SVC, SVR, OneClassSVM

import bmllint
from corpus import xml_writer as writer
from tests.support.onnx_pairs import collect_findings, get_message, is_exact

pytestmark = pytest.mark.filterwarnings("ignore")

X = np.random.default_rng(0).normal(3, 2, size=(60, 3)).astype(np.float32)
TABLE = pd.DataFrame(X, columns=["speed", "load", "heat"])
STRING_LABELS = np.array(["broken", "fine", "worn"])
SMALL = {"hidden_layer_sizes": (5,), "random_state": 0, "max_iter": 20}


def make_labels(count):
    return np.argsort(np.argsort(X[:, 0])) * count // len(X)


def export_onnx(model, example=X, **options):
    return to_onnx(
        model, example[:1], options=options or None, target_opset={"": 18, "ai.onnx.ml": 3}
    ).SerializeToString()


def export_xml(model, **settings):
    return writer.render_document(writer.convert_sklearn(model), **settings)


@pytest.mark.parametrize(
    ("trainer", "count"),
    [
        (MLPRegressor(**SMALL), 3),
        (MLPClassifier(**SMALL), 3),
        (MLPClassifier(**SMALL), 2),
        (SVC(), 3),
        (SVC(kernel="linear"), 2),
        (SVC(kernel="poly", coef0=1, decision_function_shape="ovo"), 4),
        (SVR(kernel="sigmoid", gamma=0.01), 3),
        (OneClassSVM(nu=0.3), 2),
        (RandomForestRegressor(4, random_state=0), 3),
        (GradientBoostingRegressor(n_estimators=5, random_state=0), 3),
    ],
    ids=str,
)
def test_each_family_is_read_and_a_retrained_one_is_stale(trainer, count):
    labels = 5 * make_labels(count) - 2
    model, graph, rows = export_xml(trainer.fit(X, labels)), export_onnx(trainer), X + np.float32(0.37)
    is_network = isinstance(trainer, MLPClassifier)
    expected = trainer.predict_proba(rows)[:, count == 2 :] if is_network else trainer.predict(rows)[:, None]
    np.testing.assert_allclose(bmllint.load(graph).predict(rows), expected, atol=1e-4)
    assert is_exact(model, graph)
    retrained = get_message(model, export_onnx(trainer.fit(X[:, ::-1] + 1, labels)))
    assert retrained.startswith("ONX001") and "stale" in retrained and "damaged" not in retrained


@pytest.mark.parametrize("zipmap", [True, False, "columns"])
@pytest.mark.parametrize(
    "labels", [make_labels(2), make_labels(3), STRING_LABELS[make_labels(2)], STRING_LABELS[make_labels(3)]]
)
def test_probability_output_formats(zipmap, labels):
    network = MLPClassifier(**SMALL).fit(X, labels)
    graph = export_onnx(network, zipmap=zipmap)
    assert is_exact(export_xml(network), graph)
    assert [finding.rule for finding in collect_findings(graph)] == ["ONX022"]
    assert bmllint.load(graph).get_engine().class_labels.values == tuple(network.classes_)


def test_string_labels_map_to_indices():
    string_svc = SVC().fit(X, STRING_LABELS[make_labels(3)])
    integer_svc = copy.copy(string_svc)
    integer_svc.classes_ = np.arange(3)
    assert is_exact(export_xml(integer_svc), export_onnx(string_svc))


@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler((-1, 1)), RobustScaler()], ids=str)
@pytest.mark.parametrize("data", [X, X.astype(np.float64), TABLE], ids=["fp32", "fp64", "columns"])
def test_pipelines(scaler, data):
    first = ColumnTransformer([("all", scaler, [0, 1, 2])]) if isinstance(scaler, MinMaxScaler) else scaler
    pipeline = make_pipeline(first, SVR()).fit(data, X[:, 0])
    offsets, ones = scaler.fit(X.astype(np.float64)).transform([[0, 0, 0], [1, 1, 1]])
    graph = export_onnx(pipeline, data)
    assert is_exact(export_xml(pipeline[1], before=(ones - offsets, offsets)), graph)
    assert get_message(export_xml(pipeline[1]), graph).startswith("ONX003")


@pytest.mark.parametrize(
    ("trainer", "options", "rules", "expected_text"),
    [
        (SVC(), {}, ["ONX015"], '"ovo"'),
        (SVC(decision_function_shape="ovo"), {}, [], ""),
        (RandomForestClassifier(2), {}, ["ONX014"], '"zipmap": False'),
        (RandomForestClassifier(2), {"zipmap": False}, [], ""),
        (PCA(2), {}, [], ""),
        (PCA(2, whiten=True), {}, [], ""),
        (KMeans(2), {}, ["ONX021"], "metadata"),
        (IsolationForest(n_estimators=2), {}, ["ONX012", "ONX018"], "isolation forest"),
        (Ridge(), {}, ["ONX012"], 'kernel="linear"'),
        (make_pipeline(PCA(2), SVR()), {}, ["ONX013", "ONX017"], "feeds one model into another"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_conversion_findings_and_help(trainer, options, rules, expected_text):
    reported = collect_findings(export_onnx(trainer.fit(X, make_labels(3)), **options))
    assert sorted(finding.rule for finding in reported) == rules
    assert expected_text in "".join(f"{finding.message} {finding.help}" for finding in reported)
