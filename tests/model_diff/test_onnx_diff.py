import os
import shutil

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper, save_model

import bmllint
from corpus import xml_writer as writer
from tests.model_diff.test_many_models import commit_all, get_statuses


def make_graph(weights, activation="Relu"):
    """Two inputs, one neuron."""
    nodes = [helper.make_node("MatMul", ["x", "w"], ["sum"]), helper.make_node(activation, ["sum"], ["y"])]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, size]) for name, size in (("x", 2), ("y", 1)))
    matrix = numpy_helper.from_array(np.float32(weights)[:, None], "w")
    return helper.make_model(helper.make_graph(nodes, "net", [x], [y], [matrix]))


def make_xml(weights):
    return writer.render_document(
        writer.build_mlp([([weights], [0], "relu")]), custom=['<In arrfp64_Range="0,1,0,2"/>']
    ).encode()


def test_a_converted_model_is_no_change():
    for pair in ((make_xml([0.1, 0.7]), make_graph([0.1, 0.7])), (make_graph([0.1, 0.7]), make_xml([0.1, 0.7]))):
        assert not bmllint.diff(*pair).changed


@pytest.mark.parametrize(("old", "new"), [(make_xml, make_graph), (make_graph, make_xml), (make_graph, make_graph)])
def test_changed_weight_and_its_deviation_are_reported(old, new):
    input_range = "0:1,0:2" if old is new else "In/Range"
    difference = bmllint.diff(old([1, 2]), new([1, 2.5]), input_range=input_range, max_change=1.01)
    [engine] = difference.engines
    assert [(change.old, change.new) for change in engine.changes] == [("2", "2.5")]
    assert (difference.breaking, difference.max_change) == ([], "proved")
    assert engine.outputs[0].largest == pytest.approx(1)


def test_a_graph_that_cannot_be_read_is_compared_by_its_bytes():
    assert not bmllint.diff(make_graph([1, 2], "Erf"), make_graph([1, 2], "Erf")).changed
    difference = bmllint.diff(make_graph([1, 2], "Erf"), make_graph([1, 3], "Erf"))
    assert (bool(difference.breaking), difference.unchanged_engines) == (True, 0)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_against_git_with_external_data(cli, write, tmp_path):
    def export(weights):
        write("m/axis.onnx.data", "")
        save_model(
            make_graph(weights), "m/axis.onnx", save_as_external_data=True, location="axis.onnx.data", size_threshold=0
        )

    def run_diff_against(*paths):
        return cli("diff", "--against", "HEAD", *paths, "--format", "json")

    export([1, 2])
    write("m/axis.vectors.csv", "in0,in1,out0\n1,4,9\n")
    write("camera.onnx", make_graph([1, 1]).SerializeToString())
    commit_all(tmp_path)
    export([1, 3])
    os.remove("camera.onnx")
    assert run_diff_against("m/axis.onnx").json["engines"][0]["outputs"][0]["largest"] == 4
    assert get_statuses(run_diff_against()) == {"m/axis.onnx": "changed"}
    shutil.rmtree("m")
    assert get_statuses(run_diff_against()) == {"m/axis.onnx": "deleted"}


@pytest.mark.parametrize("weight", [0.7, 1.0, -3e5, 0.0])
def test_weights_that_differ_by_one_ulp(cli, write, weight):
    old_weight = np.float32(weight)
    new_weight = np.nextafter(old_weight, np.float32(np.inf))
    write("old.onnx", make_graph([0.1, old_weight]).SerializeToString())
    write("new.onnx", make_graph([0.1, new_weight]).SerializeToString())
    arguments = ["diff", "old.onnx", "new.onnx"]
    run = cli(*arguments, "--format", "json")
    assert (run.code, run.json["breaking"]) == (1, [])
    [change] = run.json["engines"][0]["changes"]
    assert (np.float32(change["old"]), np.float32(change["new"])) == (old_weight, new_weight)
    for output_format in ("text", "markdown"):
        run = cli(*arguments, "--input-range", "-1:1", "--max-change", "10", "--format", output_format)
        assert (run.code, "proved for the whole input range" in run.out) == (0, True)
