"""bmllint bounds, and its counterpart in Python."""

import pytest

import bmllint
from bmllint.verification.branch_and_bound import OutputBranchAndBound
from corpus.xml_writer import build_mlp, build_svm, build_trees, render_document
from tests.conftest import VALID, read_valid_model

SUM = build_mlp([([[1, 10]], [0], "identity")])
NAMED = '[[models]]\nfiles = ["sum.xml"]\ninputs = ["speed", "load"]\noutputs = ["torque"]\ninput-range = "0:1,0:2"\n'


@pytest.fixture
def merged(write):
    return write(
        "merged.xml", render_document(*(build_mlp([([[gain]], [0], "identity")]) for gain in (1, -3)), references="ab")
    )


def test_json_covers_all_engines_or_one(cli, merged):
    arguments = ("bounds", merged, "--input-range", "0:1", "--format", "json")
    report = cli(*arguments).json
    (overall,) = report["outputs"]
    assert (overall["reached_low"], overall["reached_high"], overall["reached_low_at"]) == (-3, 1, [1])
    assert -3.001 < overall["low"] <= -3 and 1 <= overall["high"] < 1.001
    assert [(engine["id"], engine["reference"]) for engine in report["engines"]] == [(0, "a"), (1, "b")]
    assert cli(*arguments, "--engine", "b").json == {"outputs": report["engines"][1]["outputs"]}


def test_an_overflow_is_reached_and_unbounded(cli, write):
    path = write("exp.xml", render_document(build_mlp([([[1]], [0], "exp")])))
    (entry,) = cli("bounds", path, "--input-range", "0:100", "--format", "json").json["outputs"]
    assert (entry["high"], entry["reached_high"], entry["reached_low"]) == (None, None, 1)
    assert "to inf" in cli("bounds", path, "--input-range", "0:100").out


def test_text_rounds_proved_bounds_outwards(cli, write):
    path = write(
        "tree.xml", render_document(build_trees([([0, 0.12345678, 0.98765432], [0] * 3, [1, 0, 0], [2, 0, 0])], 1))
    )
    run = cli("bounds", path, "--input-range", "-1:1")
    assert run.code == 0
    assert "output 0: proved within 0.1234567 to 0.9876544\n  lowest reached   0.1234568 at [0]\n" in run.out
    assert "0 below, 0 above" in run.out


def test_the_command_shows_labels(cli):
    arguments = ("bounds", VALID / "hand-svc.xml", "--input-range", "0:2")
    assert "labels: proved to be among 7, 8\n  7 reached at [" in cli(*arguments).out
    labels = cli(*arguments, "--format", "json").json["labels"]
    assert labels["possible"] == [entry["label"] for entry in labels["reached"]] == [7, 8]


@pytest.mark.parametrize("box", ["0:1,0:1,0:1", "1:0", "0:inf", "No/Such", None])
def test_an_unusable_range_is_a_usage_error(cli, box):
    run = cli("bounds", VALID / "axis.xml", *(["--input-range", box] if box else []))
    assert (run.code, run.out) == (2, "") and "range" in run.err


def test_the_range_and_the_names_come_from_the_configuration(cli, write):
    write("sum.xml", render_document(SUM))
    write("bmllint.toml", NAMED)
    text = cli("bounds", "sum.xml").out
    assert "input range: speed=0:1, load=0:2\noutput 0 (torque): proved" in text
    assert "highest reached  21 at [speed=1, load=2]" in text
    report = cli("bounds", "sum.xml", "--input-range", "0:3", "--format", "json").json
    assert report["input_names"] == ["speed", "load"]
    assert (report["outputs"][0]["name"], report["outputs"][0]["reached_high"]) == ("torque", 33)


def test_per_engine_input_range(cli, write, merged):
    table = '[[models]]\nfiles = ["merged.xml"]\ninput-range = "0:1"\nper-engine.b.input-range = "0:2"\n'
    write("bmllint.toml", table)
    (overall,) = cli("bounds", "merged.xml", "--format", "json").json["outputs"]
    assert (overall["reached_low"], overall["reached_high"]) == (-6, 1)


def test_vectors_are_tried_and_broken_ones_are_only_noted(cli, write):
    # The effort is too low for a search, so only the vectors can find the narrow peak.
    path = write("m.xml", render_document(build_mlp([([[1e4]], [-1234], "abs"), ([[-1]], [1], "relu")])))
    arguments = ("bounds", path, "--input-range", "0:1", "--effort", "1e-9", "--format", "json")
    write("m.vectors.csv", "in0,out0\n0.1234,1\n")
    assert cli(*arguments).json["outputs"][0]["reached_high"] == pytest.approx(1, abs=1e-3)
    write("m.vectors.csv", "in0,out0\nwhat,1\n")
    run = cli(*arguments)
    assert run.code == 0 and run.json["outputs"][0]["reached_high"] == 0 and "vectors were not tried" in run.err


@pytest.fixture
def interrupted_search(monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(OutputBranchAndBound, OutputBranchAndBound.refine.__name__, raise_interrupt)


def test_interrupted_proof_prints_partial_results(cli, merged, capsys, interrupted_search):
    with pytest.raises(KeyboardInterrupt):
        cli("bounds", merged, "--input-range", "0:1")
    text = capsys.readouterr().out
    assert 'engine 0 "a"\n  output 0: proved within' in text and "none for 1 engine" in text
    assert "all 2 engines" not in text
    with pytest.raises(KeyboardInterrupt):
        bmllint.load(merged).bounds("0:1")


def test_effort_in_python():
    peaks = build_svm("nu_regression", "rbf", [[0.3, 0.3], [-0.4, 0.1]], [1, -1], 0, gamma=3)
    model = bmllint.load(render_document(peaks).encode())
    assert model.bounds("-1:1").outputs[0].high < model.bounds("-1:1", effort=1e-9).outputs[0].high
    with pytest.raises(bmllint.UsageError, match="effort"):
        model.bounds("-1:1", effort=0)


def test_load_accepts_bytes_and_rejects_invalid_input():
    assert bmllint.load(bytearray(render_document(SUM).encode())).predict([1, 2]) == [21]
    with pytest.raises(bmllint.ModelError, match="<model> cannot be evaluated"):
        bmllint.load(read_valid_model("axis").encode()[:500])
    with pytest.raises(bmllint.UsageError, match="as bytes"):
        bmllint.load(read_valid_model("axis"))
    with pytest.raises(bmllint.UsageError, match="not int"):
        bmllint.load(3)


def test_load_takes_an_onnx_model():
    import numpy as np
    from onnx import TensorProto, helper, numpy_helper

    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, size]) for name, size in (("x", 2), ("y", 1)))
    weights = numpy_helper.from_array(np.array([[1], [10]], np.float32), "w")
    graph = helper.make_graph([helper.make_node("MatMul", ["x", "w"], ["y"])], "sum", [x], [y], [weights])
    assert bmllint.load(helper.make_model(graph)).predict([1, 2]) == [21]
