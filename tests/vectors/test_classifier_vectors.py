import numpy as np
import pandas as pd
import pytest
from skl2onnx import to_onnx
from sklearn.svm import SVC

import bmllint
from corpus.xml_writer import build_mlp, render_document

X = np.random.default_rng(0).normal(size=(80, 2)).astype(np.float32)


def list_errors(model, vectors):
    return [finding.message for finding in bmllint.check(model, vectors=vectors) if finding.severity == "error"]


def export_classifier(tmp_path, labels):
    classifier = SVC(decision_function_shape="ovo").fit(X, labels)
    (path := tmp_path / "m.onnx").write_bytes(to_onnx(classifier, X[:1]).SerializeToString())
    return classifier, path


@pytest.mark.parametrize("words", [("good", "severe", "=worn, a bit"), ("1", "2", "3")])
def test_labels_may_be_words(tmp_path, words):
    classifier, model = export_classifier(tmp_path, np.take(words, np.digitize(X[:, 0], [-0.5, 0.5])))
    labels = classifier.predict(X)
    bmllint.write_vectors(path := tmp_path / "v.csv", X, labels)
    assert list_errors(model, path) == list_errors(model, (X, labels)) == []
    [message] = list_errors(model, (X, np.where(labels == words[0], words[1], labels)))
    assert f'is "{words[0]}" (' in message and f'expects "{words[1]}" (' in message
    [message] = list_errors(model, (X, ["new", *labels[1:]]))
    assert 'the model has no label "new"' in message


def test_decision_function_is_named(tmp_path):
    classifier, model = export_classifier(tmp_path, (X[:, 0] > 0) * 1)
    [message] = list_errors(model, (X, classifier.decision_function(X)))
    assert "decision function" in message
    [message] = list_errors(model, (X, classifier.decision_function(X) + 0.1))
    assert "decision function" not in message


def test_both_columns_of_binary_probabilities(tmp_path):
    (model := tmp_path / "m.xml").write_text(render_document(build_mlp([([[1, -2]], [0.5], "sigmoid")])))
    positive = 1 / (1 + np.exp(-(X @ [1.0, -2.0] + 0.5)))
    probabilities = np.column_stack([1 - positive, positive])
    pd.DataFrame(np.hstack([X, probabilities]), columns=["a", "b", "p0", "p1"]).to_csv(path := tmp_path / "v.csv")
    assert list_errors(model, path) == list_errors(model, (X, probabilities)) == []
    assert "80 of 80 rows disagree" in list_errors(model, (X, probabilities[:, ::-1]))[0]
    assert "not the probabilities of two classes" in list_errors(model, (X, probabilities * [0.5, 1]))[0]


MEAN, DEVIATION = np.array([3.0, -1.0]), np.array([2.0, 5.0])


@pytest.mark.parametrize(
    ("scalings", "offsets", "cause"),
    [
        (-MEAN / DEVIATION, 1 / DEVIATION, "has offset and scaling swapped"),
        (DEVIATION, -MEAN / DEVIATION, "has the deviation as its scaling"),
        (DEVIATION, MEAN, "has the deviation as its scaling"),
        (1 / DEVIATION, MEAN / DEVIATION, "has offsets of the wrong sign"),
        (1 / DEVIATION, -MEAN, "meant to apply before the scaling"),
        (1.1 / DEVIATION, -MEAN / DEVIATION, None),
    ],
)
def test_usual_scaler_mistake_is_named(tmp_path, scalings, offsets, cause):
    network = build_mlp([([[1, -2]], [0.5], "tanh")])
    (model := tmp_path / "m.xml").write_text(render_document(network, before=(scalings, offsets)))
    [message] = list_errors(model, (X, np.tanh((X - MEAN) / DEVIATION @ [1, -2] + 0.5)))
    assert cause in message if cause else "transformation" not in message
