"""Verdicts, table keywords, named columns and notebook output. hand-mlp is worked out in corpus/valid_models.py."""

import pickle

import numpy as np
import pandas as pd
import pytest
from lxml import html
from onnx import TensorProto, helper, numpy_helper

import bmllint
from tests.conftest import VALID, read_valid_model

XML = read_valid_model("hand-mlp").encode()
X, Y = np.array([[2, 1], [0, 0], [-4, 2]]), np.array([12.25, 52.25, -12.75])
NAMES = ["speed", "load"]
FRAME = pd.DataFrame({"part": ["a", "b", "c"], "load": X[:, 1], "speed": X[:, 0]})


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.xml").write_bytes(XML)


def list_errors(source=XML, **keywords):
    return [finding.name for finding in bmllint.check(source, **keywords) if finding.severity == "error"]


def test_raise_for_errors_follows_passed():
    passing, failing = (bmllint.check(XML, vectors=(X, y)) for y in (Y, Y + 1))
    assert (passing.passed, failing.passed) == (True, False)
    passing.raise_for_errors()
    with pytest.raises(bmllint.ModelError, match=r"(?s)Failed: 1 error.*VEC001") as raised:
        pickle.loads(pickle.dumps(failing)).raise_for_errors()
    assert [finding.rule for finding in raised.value.findings] == ["VEC001"]


def test_to_html_is_the_full_report(tmp_path, monkeypatch):
    findings = bmllint.check("m.xml", vectors=(X, Y))
    monkeypatch.chdir(VALID)
    report = findings.to_html(tmp_path / "report.html")
    assert report.startswith("<!DOCTYPE html>")
    assert "<svg" in report
    assert (tmp_path / "report.html").read_bytes() == report.encode()
    assert "VEC001" in bmllint.check(XML, vectors=(X, Y + 1)).to_html()
    with pytest.raises(bmllint.UsageError, match=r"must end in \.html"):
        findings.to_html(tmp_path / "m.xml")


def test_to_html_rejects_changed_inputs(tmp_path):
    y = Y.copy()
    from_file, from_memory = bmllint.check("m.xml"), bmllint.check(XML, vectors=(X, y))
    (tmp_path / "m.xml").write_bytes(XML + b"\n")
    y += 1
    for findings in (from_file, from_memory):
        with pytest.raises(bmllint.UsageError, match="changed after the check"):
            findings.to_html()


def test_baseline_findings_are_listed_as_suppressed():
    assert "Model check" in bmllint.check("m.xml", inputs=3, write_baseline="baseline.json").to_html()
    findings = bmllint.check("m.xml", inputs=3, baseline="baseline.json")
    assert findings.passed
    assert [each.kind for each in findings.suppressed] == ["baseline"]


@pytest.mark.parametrize(
    ("keywords", "table"),
    [
        ({"family": "svm"}, 'family = "svm"'),
        ({"inputs": ("a", "b", "c")}, 'inputs = ["a", "b", "c"]'),
        ({"outputs": np.int64(2)}, "outputs = 2"),
        ({"engines": ["left"]}, 'engines = ["left"]'),
        ({"attributes": {"Line/Plant_ID": "str"}}, 'attributes = {"Line/Plant_ID" = "str"}'),
        (
            {
                "inputs": pd.Index(NAMES),
                "input_range": (-5, 5),
                "requirements": [{"name": "idle", "input_range": {"speed": (0, 0)}, "output_range": (0, 1)}],
            },
            'inputs = ["speed", "load"]\ninput-range = "-5:5"\n'
            'requirements = [{name = "idle", input-range = {speed = "0:0"}, output-range = "0:1"}]',
        ),
    ],
)
def test_keywords_equal_a_models_table(keywords, table, write):
    errors = list_errors(**keywords)
    write("bmllint.toml", f'[[models]]\nfiles = ["m.xml"]\n{table}\n')
    assert errors == list_errors("m.xml") != []


def test_per_engine_vectors_add_to_those_of_the_model():
    path = VALID / "merged-axes.xml"
    left, right = (bmllint.load(path).predict(X, engine) for engine in ("left", "right"))
    for y, is_correct in ((right, True), (right + 1, False)):
        assert bmllint.check(path, vectors=(X, left), per_engine={"right": {"vectors": (X, y)}}).passed is is_correct


def test_recordings_keyword(tmp_path):
    for y, is_correct in ((Y, True), (Y + 1, False)):
        FRAME.assign(force=y).to_csv(path := tmp_path / "run.csv", index=False)
        findings = bmllint.check(XML, inputs=NAMES, outputs=["force"], recordings=[{"file": path, "lag": 0}])
        assert findings.passed is is_correct


def test_files_selects_models(write):
    write("broken.xml", XML.decode().replace("0.5,2,-1", "x"))
    assert (bmllint.check(".").passed, bmllint.check(".", files=["m*.xml"]).passed) == (False, True)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"family": "mpl"}, "family: expected mlp"),
        ({"inputs": ["a", "a"]}, "used twice"),
        ({"requirement": []}, 'did you mean "requirements"'),
        ({"requirements": {"name": "a"}}, "a list of dicts"),
        ({"requirements": [{"name": "a", "output_rang": "0:1"}]}, 'did you mean "output_range"'),
        ({"files": ["other.xml"]}, "no model"),
    ],
)
def test_invalid_table_keywords(keywords, message):
    with pytest.raises(bmllint.UsageError, match=message):
        bmllint.check("m.xml", **keywords)


@pytest.mark.parametrize("keyword", ["inputs", "input_columns"])
def test_predict_selects_columns_by_name(keyword):
    model = bmllint.load(XML, **{keyword: NAMES})
    for x in (FRAME, FRAME.to_dict("list"), pd.DataFrame(X), X):
        assert model.predict(x)[:, 0] == pytest.approx(Y)
    assert model.predict(FRAME.iloc[0]) == pytest.approx(Y[:1])


@pytest.mark.parametrize("columns", [["load", "part"], ["load", "speed", "speed"]])
def test_predict_rejects_missing_or_repeated_columns(columns):
    with pytest.raises(bmllint.UsageError, match="speed"):
        bmllint.load(XML, inputs=NAMES).predict(FRAME[columns])


def test_predict_rejects_a_wrong_number_of_names(write):
    with pytest.raises(bmllint.UsageError, match="1 input, but the model has 2"):
        bmllint.load(XML, inputs=["speed"])
    write("bmllint.toml", '[[models]]\nfiles = ["m.xml"]\ninputs = ["speed"]\n')
    with pytest.raises(bmllint.UsageError, match="1 column, but the model has 2"):
        bmllint.load("m.xml").predict(FRAME[["load", "speed"]])


def test_predict_uses_the_header_of_the_vectors(write):
    write("m.vectors.csv", "speed,load,force\n2,1,12.25\n")
    for x in (FRAME, pd.DataFrame(X, columns=["a", "b"])):
        assert bmllint.load("m.xml").predict(x)[:, 0] == pytest.approx(Y)


def test_predict_uses_the_input_names_of_a_graph():
    graph = helper.make_graph(
        [helper.make_node("Concat", NAMES, ["x"], axis=1), helper.make_node("MatMul", ["x", "w"], ["y"])],
        "linear",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, 1]) for name in NAMES],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [None, 1])],
        [numpy_helper.from_array(np.array([[1], [10]], np.float32), "w")],
    )
    model = bmllint.load(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]))
    assert model.predict(FRAME)[:, 0].tolist() == [12, 0, 16]


def test_model_and_difference_display_as_escaped_tables():
    model = bmllint.load(VALID / "merged-axes.xml", inputs=["<b>", "load"])
    difference = bmllint.diff(XML, VALID / "axis.xml", inputs=["<b>", "load"], input_range=(0, 1))
    assert isinstance(difference, bmllint.Difference)
    for result, text in ((model, '"right"'), (difference, "moves by up to")):
        tables = "".join(html.fromstring(result._repr_html_()).xpath("//table//text()"))
        assert text in tables
        assert "<b>" in tables


def test_plugin_uses_a_dimension_as_an_integer(write):
    write(
        "house.py",
        """import numpy
from bmllint import Finding, Model, Severity, rule

@rule("ACME001", "input-count", Severity.ERROR)
def check_input_count(model: Model):
    size, place = model.inputs
    if model.inputs > 1 and model.inputs == model.inputs.size == size == len(numpy.zeros(model.inputs)):
        yield Finding(f"{model.inputs} {model.inputs + model.outputs:,} {[*range(model.inputs)]}", model.inputs.place)
""",
    )
    assert [finding.message for finding in bmllint.check(XML, plugins="house.py")] == ["2 3 [0, 1]"]
