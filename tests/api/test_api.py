"""What a notebook does with bmllint. The expected outputs of hand-mlp are worked out in corpus/valid_models.py."""

import numpy as np
import onnx
import pandas as pd
import pytest
from lxml import html

import bmllint
from tests.conftest import ROOT, VALID, read_valid_model

XML = read_valid_model("hand-mlp").encode()
X, Y = np.array([[2, 1], [0, 0], [-4, 2]]), np.array([12.25, 52.25, -12.75])
FIRST, SECOND = (ROOT / "corpus" / "hand-over" / directory for directory in ("plant/models", "retrained"))


def get_errors(findings):
    return [finding.rule for finding in findings if finding.severity == "error"]


def test_options_are_keywords():
    [finding] = bmllint.check(VALID / "axis.xml", runtime_version="3.1.200902.0", onnx=False)
    assert (finding.rule, finding.severity, finding.line) == ("VER004", "error", 9)
    assert get_errors(bmllint.check(VALID / "axis.xml", runtime_version="3.1.200902.0", ignore=["VER"])) == []


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        (VALID / "missing.xml", {}, "cannot read"),
        (XML, {"vektors": "x.csv"}, 'did you mean "vectors"'),
        (XML, {"format": "json"}, "option of the command"),
        (XML.decode(), {}, "give XML as bytes"),
        (7, {}, "not int"),
    ],
    ids=["path", "keyword", "report", "text", "number"],
)
def test_wrong_usage_is_explained(model, options, words):
    with pytest.raises(bmllint.UsageError, match=words):
        bmllint.check(model, **options)


@pytest.mark.parametrize(
    "as_vectors",
    [
        lambda y: (X, y),
        lambda y: (X.astype(np.float32), y[:, None]),
        lambda y: (pd.DataFrame(X, columns=["a", "b"]), pd.Series(y)),
        lambda y: pd.DataFrame({"out0": y, "in1": X[:, 1], "in0": X[:, 0]}),
    ],
)
def test_vectors_in_memory(as_vectors):
    assert bmllint.check(XML, vectors=as_vectors(Y)) == []
    assert get_errors(bmllint.check(XML, vectors=as_vectors(Y + np.array([0, 0.01, 0])))) == ["VEC001"]


def test_written_vectors_keep_every_digit(tmp_path):
    x = np.random.default_rng(0).normal(size=(5, 2)) * [1e-9, 1e12]
    bmllint.write_vectors(tmp_path / "v.csv", x, x[:, 0] / 3)
    assert np.loadtxt(tmp_path / "v.csv", delimiter=",", skiprows=1).tolist() == np.c_[x, x[:, 0] / 3].tolist()


def test_a_model_proto_is_a_model_or_a_source():
    first, second = (onnx.load(directory / "torque.onnx") for directory in (FIRST, SECOND))
    xml, predictions = (FIRST / "torque.xml").read_bytes(), pd.read_csv(FIRST.parent / "predictions.csv")
    assert get_errors(bmllint.check(xml, onnx=first)) == []
    assert get_errors(bmllint.check(xml, onnx=second)) == ["ONX001"]
    assert get_errors(bmllint.check(second, vectors=predictions)) == ["VEC001"]
    computed = bmllint.load(first).predict(predictions[["speed", "load"]])
    assert computed[:, 0] == pytest.approx(predictions["torque"], abs=1e-4)


def test_diff_takes_any_kind_of_model():
    xml = (FIRST / "torque.xml").read_bytes()
    assert not bmllint.diff(xml, onnx.load(FIRST / "torque.onnx")).changed
    limited = [bmllint.diff(xml, SECOND / "torque.xml", input_range="-3:3,0:1", max_change=x) for x in (2, 6)]
    assert [(difference.changed, difference.acceptable) for difference in limited] == [(True, False), (True, True)]


def test_findings_are_a_list_that_shows_as_a_table():
    findings = bmllint.check(XML.replace(b"0.5,2,-1", b"0.5,&lt;b&gt;,-1"))
    page = html.fromstring(findings._repr_html_())
    assert isinstance(findings, list)
    assert len(page.xpath("//tbody/tr")) == len(findings) == 1
    assert "<b>" in page.xpath("string(//tbody)")
    assert "Passed" in bmllint.check(XML)._repr_html_()


def test_an_onnx_model_is_its_own_required_source():
    assert get_errors(bmllint.check(onnx.load(FIRST / "torque.onnx"), require=["onnx"])) == []
    assert get_errors(bmllint.check(XML, require=["onnx"])) == ["RUN004"]
