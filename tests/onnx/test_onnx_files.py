"""An ONNX file as a model: the commands, damaged files, and external data."""

import os

import numpy as np
import onnx
import pytest

import bmllint
from bmllint.onnx import external_data
from corpus import onnx_writer as graphs
from corpus import xml_writer as writer
from corpus.onnx_writer import make_node
from tests.support.onnx_pairs import FOREST, HIDDEN, LAYERS, RAW, build_network_xml, collect_findings

LINE = graphs.build_network([([[2.0, -1.0]], [0.5], "identity")])
NETWORK = graphs.build_network(LAYERS)


def test_every_command_takes_an_onnx_file(cli, write):
    write("m.onnx", LINE), write("m.vectors.csv", "in0,in1,out0\n3,1,5.5\n"), write("wrong.csv", "3,1,7.25\n")
    assert cli("check", "m.onnx", "--format", "json").json["summary"]["vectors"] == 1
    assert cli("check", "m.onnx", "--vectors", "wrong.csv", "--format", "json").rules == ["VEC001"]
    assert cli("check", "m.onnx", "--input-range", "0:1", "--output-range", "-1:3").code == 0
    assert cli("check", "m.onnx", "--input-range", "0:1", "--output-range", "-1:2").code == 1
    assert cli("eval", "m.onnx", "--inputs", "wrong.csv").out.endswith(",5.5\n")
    assert "2.5 at [1, 0]" in cli("bounds", "m.onnx", "--input-range", "0:1").out
    assert "2 -> 1 identity" in cli("info", "m.onnx").out
    assert bmllint.load(onnx.load_from_string(LINE)).predict([[3, 1]]).tolist() == [[5.5]]


def test_a_numeric_finding_names_the_tensor(cli, write):
    write("m.onnx", graphs.build_network([HIDDEN, ([[0.0, 0.0, 0.0]], [0.5], "identity")]))
    assert '--> m.onnx: tensor "w2"' in cli("check", "m.onnx").out


def test_idle_neuron_finding_has_a_graph_location(cli, write):
    write("m.onnx", graphs.build_network([HIDDEN, ([[1.0, 0.0, 2.0]], [0.5], "identity")]))
    [finding] = cli("check", "m.onnx", "--format", "json").findings
    assert (finding["rule"], finding["part"]) == ("NUM020", 'tensor "w1"')


@pytest.mark.parametrize(
    ("graph", "expected_text"),
    [
        (graphs.build_network([HIDDEN, ([[1, np.inf, 1]], [0], "identity")]), 'tensor "w2" contains inf at [1, 0]'),
        (
            graphs.build_network(LAYERS, [make_node("Div", "raw s", "x")], inputs=RAW, s=[1.0, 0.0]),
            "the input scaler contains inf",
        ),
        (graphs.build_network([([[1e39, 1]], [0], "identity")], dtype=np.float64), 'tensor "w1" contains inf'),
    ],
    ids=["stored", "divided by zero", "too large for fp32"],
)
def test_numbers_that_are_not_finite(graph, expected_text):
    [error] = [finding for finding in bmllint.check(graph, config=False) if finding.severity == "error"]
    assert error.rule == "ONX011" and expected_text in error.message


def build_short_tensor_model():
    model = onnx.load_from_string(NETWORK)
    model.graph.initializer[0].dims[0] = 10**12
    return model.SerializeToString()


def build_forest(**attributes):
    return graphs.build_forest(FOREST[1:], 2, **attributes)


def build_identity_chain(count, width):
    nodes = [make_node("Identity", f"t{step}", f"t{step + 1}") for step in range(count)]
    return graphs.build_graph(nodes, {"t0": [1, width]}, f"t{count}")


DAMAGED = {
    "the file is empty": lambda: b"",
    "truncated": lambda: NETWORK[:-40],
    "not an ONNX": lambda: b"<html>Not found</html>",
    "git lfs pull": lambda: b"version https://git-lfs.github.com/spec/v1\n",
    "has 6 values, but its shape requires 3,000,000,000,000": build_short_tensor_model,
    'takes the tensor "x", which no node produces': lambda: graphs.build_network(LAYERS, inputs=RAW),
    "node 7 of tree 0, which it does not have": lambda: build_forest(nodes_truenodeids=[7, 0, 0]),
    "do not form trees": lambda: build_forest(nodes_truenodeids=[2, 0, 0]),
    "differ in length": lambda: build_forest(nodes_values=[1.0]),
    "an input that does not exist": lambda: build_forest(nodes_featureids=[-1, 0, 0]),
    "one rho for each pair": lambda: graphs.build_graph(
        [graphs.make_svm_node([[1.0]], [[1.0]], [0.0, 1.0])], {"x": [1, 1]}
    ),
    "the limit is 20,000": lambda: build_identity_chain(20_001, 1),
    "the same large tensors so often": lambda: build_identity_chain(300, 100_000),
}


@pytest.mark.parametrize("expected_text", DAMAGED)
def test_invalid_or_oversized_file_is_reported(cli, write, expected_text):
    write("m.onnx", DAMAGED[expected_text]()), write("m.xml", build_network_xml())
    runs = [
        cli("check", *paths, "--format", "json") for paths in (["m.onnx"], ["m.xml"], ["m.xml", "--onnx", "m.onnx"])
    ]
    assert [(run.code, run.rules) for run in runs] == [(1, ["ONX010"]), (1, ["ONX005"]), (2, ["RUN001"])]
    assert all(expected_text in run.findings[0]["message"] for run in runs)


@pytest.mark.parametrize("graph", [NETWORK, graphs.build_forest(FOREST, 2)], ids=["network", "forest"])
def test_single_byte_mutations_do_not_crash(graph):
    rng = np.random.default_rng(0)
    for offset in rng.integers(1, len(graph), 150):
        changed = graph[:offset] + bytes([rng.integers(256)]) + graph[offset + 1 :]
        assert "RUN002" not in [finding.rule for finding in collect_findings(changed)]


def save_with_data(write, location, data_path=None, layers=LAYERS):
    """Write m/axis.onnx, with its tensors stored consecutively in the external data file `location`."""
    model, data = onnx.load_from_string(graphs.build_network(layers)), b""
    for tensor in model.graph.initializer:
        onnx.external_data_helper.set_external_data(tensor, location, len(data), len(tensor.raw_data))
        data += tensor.raw_data
        tensor.ClearField("raw_data")
    write("m/axis.onnx", model.SerializeToString())
    return write(data_path or f"m/{location}", data)


@pytest.mark.parametrize("location", ["axis.onnx.data", "weights/axis.bin", "weights\\axis.bin"])
def test_hook_and_overwrite_guard_track_external_data(cli, write, location):
    path = "m/" + location.replace("\\", "/")
    data = save_with_data(write, location, path)
    original, _ = data.read_bytes(), write("m/axis.xml", build_network_xml())
    assert "ONX002" in cli("check", "--skip-non-models", path).out
    for model in ("m/axis.xml", "m/axis.onnx"):
        assert cli("check", model, "--report", f"json:{path}").code == 2
        assert cli("eval", model, "--output", path, "--force").code == 2
    assert data.read_bytes() == original
    save_with_data(write, location, path, [HIDDEN, (LAYERS[1][0], [0.25, 7.0], "identity")])
    assert cli("check", "--skip-non-models", path, "--format", "json").rules == ["ONX001"]


@pytest.mark.parametrize("location", ["../outside.bin", "..\\outside.bin", "{}/outside.bin", "C:outside.bin"])
def test_external_data_outside_model_directory_is_rejected(cli, write, tmp_path, location):
    save_with_data(write, location.format(tmp_path), "outside.bin")
    assert "only from the model's directory or below" in cli("check", "m/axis.onnx", "--format", "json").out


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
def test_symlink_outside_model_directory_is_rejected(cli, write):
    os.symlink(save_with_data(write, "axis.data", "outside.bin"), "m/axis.data")
    assert "a link to another directory" in cli("check", "m/axis.onnx").out


def test_oversized_truncated_or_missing_external_data(cli, write, monkeypatch):
    data = save_with_data(write, "axis.data")
    monkeypatch.setattr(external_data, "MAX_FILE_BYTES", 60)
    assert "larger than the limit" in cli("check", "m/axis.onnx").out
    data.write_bytes(data.read_bytes()[:30])
    assert "which has 30" in cli("check", "m/axis.onnx").out
    data.unlink()
    assert "missing from its directory" in cli("check", "m/axis.onnx").out


def test_vectors_with_transformations_are_skipped_for_onnx(cli, write):
    core = writer.build_mlp([([[2.0, -1.0]], [0.5], "identity")])
    write("m.onnx", LINE), write("m.vectors.csv", "in0,in1,out0\n3,1,55\n")
    write("m.xml", writer.render_document(core, after=([10], [0])))
    result = cli("check", "m.onnx")
    assert result.code == 0 and "m.vectors.csv, since it includes the transformations of m.xml" in result.out
    write("m.xml", writer.render_document(core, custom=['<OutputTransformation str_note="planned"/>']))
    assert cli("check", "m.onnx", "--format", "json").rules == ["VEC001"]
