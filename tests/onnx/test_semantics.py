"""A graph is read with the meaning that the ONNX standard gives it, or is refused."""

import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto

import bmllint
from corpus.onnx_writer import build_graph, build_network, make_node, make_svm_node
from tests.support.onnx_pairs import HIDDEN, LAYERS, OUTPUT, RAW, build_network_xml, collect_findings, is_exact

ROWS = np.array([[0.5, -1.0], [2.0, 0.25], [-1.5, 3.0]])
LOGITS = np.tanh(ROWS @ HIDDEN[0].T + HIDDEN[1]) @ OUTPUT[0].T + OUTPUT[1]
STATISTICS = {"gain": [1.0, 2.0], "shift": [0.0, 1.0], "mean": [0.5, 0.5], "variance": [1.0, 4.0]}


def edit_model(data, opset=None, input_type=None, metadata=None):
    model = onnx.load_from_string(data)
    model.opset_import[0].version = opset or model.opset_import[0].version
    model.graph.input[0].type.tensor_type.elem_type = input_type or TensorProto.FLOAT
    onnx.helper.set_model_props(model, {key: json.dumps(value) for key, value in (metadata or {}).items()})
    return model.SerializeToString()


def build_with_prefix(*nodes, **tensors):
    return build_network(LAYERS, nodes, inputs=RAW, **tensors)


def build_with_input_type(node, input_type, constant):
    graph = build_with_prefix(node, make_node("Cast", "t", "x", to=TensorProto.FLOAT), c=constant)
    return edit_model(graph, input_type=input_type)


UNSUPPORTED_GRAPHS = {
    "Dropout in training mode": build_with_prefix(make_node("Dropout", "raw r t", "x"), r=0.5, t=True),
    "output 1 of Dropout": build_with_prefix(make_node("Dropout", "raw", "unused x")),
    "BatchNormalization": build_with_prefix(
        make_node("BatchNormalization", "raw gain shift mean variance", "x", training_mode=1), **STATISTICS
    ),
    "Div in int64": build_with_input_type(make_node("Div", "raw c", "t"), TensorProto.INT64, 4),
    "Sub in uint8": build_with_input_type(make_node("Sub", "raw c", "t"), TensorProto.UINT8, np.uint8(128)),
    "rounds its values": build_with_prefix(make_node("CastLike", "raw like", "x"), like=1),
    'attribute "slope"': build_network(LAYERS, after=[make_node("Relu", "y", "z", slope=0.1)], outputs="z"),
    "MatMul of opset 999": edit_model(build_network(LAYERS), opset=999),
    "tie to the last class": build_network(
        LAYERS, after=[make_node("ArgMax", "y", "z", axis=1, select_last_index=1)], outputs="z"
    ),
}


@pytest.mark.parametrize("description", UNSUPPORTED_GRAPHS)
def test_unsupported_semantics_are_named_and_not_evaluated(description):
    graph = UNSUPPORTED_GRAPHS[description]
    assert any(description in finding.message for finding in collect_findings(graph))
    with pytest.raises(bmllint.ModelError):
        bmllint.load(graph)


def test_source_with_dropout_in_training_mode_disagrees():
    pytest.importorskip("onnxruntime")
    findings = collect_findings(build_network_xml(), UNSUPPORTED_GRAPHS["Dropout in training mode"])
    assert [finding.rule for finding in findings] == ["ONX001"]


def test_newer_opset_is_read_if_the_definitions_are_unchanged(monkeypatch):
    from bmllint.onnx.graph import REVIEWED_OPSETS

    monkeypatch.setitem(REVIEWED_OPSETS, "", 16)  # Identity changed in opset 19
    assert is_exact(build_network_xml(), edit_model(build_network(LAYERS), opset=18))
    with pytest.raises(bmllint.ModelError, match="Identity of opset 19"):
        bmllint.load(edit_model(build_network(LAYERS), opset=19))


def test_softmax_before_opset_13_normalizes_all_trailing_axes():
    nodes = [make_node("Reshape", "y shape", "cube"), make_node("Softmax", "cube", "z", axis=1)]
    graph = build_network(LAYERS, after=nodes, outputs="z", shape=[-1, 1, 2])
    expected = np.exp(LOGITS) / np.exp(LOGITS).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(bmllint.load(edit_model(graph, opset=11)).predict(ROWS), expected, atol=1e-6)
    with pytest.raises(bmllint.ModelError):
        bmllint.load(edit_model(graph, opset=13))


def test_constant_integer_division_truncates():
    nodes = [make_node("Div", "a b", "q"), make_node("Cast", "q", "w", to=1), make_node("MatMul", "x w", "y")]
    graph = build_graph(nodes, {"x": ["rows", 1]}, a=[[-7, 7]], b=2)
    assert bmllint.load(graph).predict([1.0]).tolist() == [-3, 3]


def test_unsorted_nodes_are_read_and_a_cycle_is_reported():
    model = onnx.load_from_string(build_network(LAYERS))
    model.graph.node.reverse()
    assert is_exact(build_network_xml(), model.SerializeToString())
    model.graph.node[-1].input[0] = "y"
    [finding] = collect_findings(model.SerializeToString())
    assert finding.rule == "ONX010" and "cycle" in finding.message


def test_external_data_without_length_has_the_size_of_its_shape(tmp_path):
    path = tmp_path / "model.onnx"
    onnx.save(onnx.load_from_string(build_network(LAYERS)), path, save_as_external_data=True, size_threshold=0)
    model = onnx.load(path, load_external_data=False)
    for tensor in model.graph.initializer:
        tensor.external_data.remove(next(entry for entry in tensor.external_data if entry.key == "length"))
    path.write_bytes(model.SerializeToString())
    np.testing.assert_allclose(bmllint.load(path).predict(ROWS), LOGITS, atol=1e-6)


@pytest.mark.parametrize("indices", [[1, 2], [[0, 1], [1, 0]]], ids=["linear", "coordinates"])
def test_sparse_initializer_is_read(indices):
    model = onnx.load_from_string(build_graph([make_node("MatMul", "x w", "y")], {"x": ["rows", 2]}))
    values = onnx.numpy_helper.from_array(np.array([2, 3], np.float32), "w")
    sparse = onnx.helper.make_sparse_tensor(values, onnx.numpy_helper.from_array(np.array(indices)), [2, 2])
    model.graph.sparse_initializer.append(sparse)
    assert bmllint.load(model).predict([1.0, 10.0]).tolist() == [30, 2]


def get_labels(graph):
    return bmllint.load(graph).get_engine().class_labels.values


def test_label_nodes_give_the_labels_of_a_network():
    nodes = [make_node("ArgMax", "y", "i", axis=1), make_node("ArrayFeatureExtractor", "classes i", "label")]
    assert get_labels(build_network(LAYERS, after=nodes, outputs="label y", classes=[7, 3])) == (7, 3)
    encoder = onnx.helper.make_node(
        "LabelEncoder", ["label"], ["word"], domain="ai.onnx.ml", keys_int64s=[3, 7], values_strings=["ok", "worn"]
    )
    assert get_labels(build_network(LAYERS, after=[*nodes, encoder], outputs="word", classes=[7, 3])) == ("worn", "ok")


def test_thresholded_probability_selects_a_label():
    nodes = [make_node("Greater", "y half", "f"), make_node("Cast", "f", "i", to=7), make_node("Gather", "c i", "z")]
    graph = build_network([([[1.0, 2.0]], [0.0], "sigmoid")], after=nodes, outputs="z", half=0.5, c=[4, 9])
    assert get_labels(graph) == (4, 9)


def test_svm_has_its_string_labels():
    node = make_svm_node([[1.0], [-1.0]], [[0.5, -0.5]], [0.0], ["worn", "ok"], [1, 1])
    assert get_labels(build_graph([node], {"x": ["rows", 1]}, "y scores")) == ("worn", "ok")


def test_recorded_scalers_and_labels_belong_to_the_model():
    scaler = {"scalings": [2, 4], "offsets": [1, -1]}
    metadata = {"bmllint.input_transform": scaler, "bmllint.output_transform": scaler, "bmllint.labels": ["a", "b"]}
    graph = edit_model(build_network(LAYERS), metadata=metadata)
    np.testing.assert_allclose(bmllint.load(graph).predict((ROWS - [1, -1]) / [2, 4]), LOGITS * [2, 4] + [1, -1], 1e-5)
    assert get_labels(graph) == ("a", "b")
    assert [finding.rule for finding in collect_findings(build_network_xml(), graph)] == ["ONX003", "ONX003"]
    [finding] = collect_findings(edit_model(graph, metadata={"bmllint.labels": [1, 2, 3]}))
    assert "records 3 labels, but the graph needs 2" in finding.message
