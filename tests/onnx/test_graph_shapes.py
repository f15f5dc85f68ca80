"""Minimal versions of the graphs of PyTorch, Keras and onnxmltools. ONNX's reference evaluator is the oracle."""

import sys

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import bmllint
from corpus import onnx_writer as graphs
from corpus import xml_writer as writer
from corpus.onnx_writer import make_node
from tests.support.onnx_pairs import (
    FOREST,
    HIDDEN,
    LAYERS,
    OUTPUT,
    RAW,
    SCALER,
    build_network_xml,
    collect_findings,
    get_message,
    is_exact,
)

ROWS = np.random.default_rng(0).normal(0, 2, (6, 2)).astype(np.float32)
(W1, B1, _), (W2, B2, _) = LAYERS
COLUMNS = {"a": ["rows", 1], "b": ["rows", 1]}
BATCH_NORM = {"gain": [1.5, 0.5, 2.0], "shift": [0.1, 0.0, -1.0], "mean": [0.3, -0.2, 1.0], "variance": [4.0, 0.3, 1.1]}


@pytest.fixture(autouse=True)
def without_onnxruntime(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)


def assert_matches_reference(graph, outputs=slice(None)):
    model = onnx.load_from_string(graph)
    evaluator, inputs = ReferenceEvaluator(model), model.graph.input
    expected = []
    for row in ROWS:
        feed = {}
        for graph_input, values in zip(inputs, np.split(row, len(inputs))):
            tensor_type = graph_input.type.tensor_type
            shape = [size.dim_value or 1 for size in tensor_type.shape.dim]
            feed[graph_input.name] = values.reshape(shape).astype(
                onnx.helper.tensor_dtype_to_np_dtype(tensor_type.elem_type)
            )
        expected.append(np.concatenate([np.ravel(result) for result in evaluator.run(None, feed)[outputs]]))
    np.testing.assert_allclose(bmllint.load(graph).predict(ROWS), expected, rtol=1e-5, atol=1e-5)


def build_with_activation(hidden, **tensors):
    """Build two Gemm nodes, with the nodes `hidden` from the pre-activations s to the activations h."""
    nodes = [make_node("Gemm", "x w1 b1", "s", transB=1), *hidden, make_node("Gemm", "h w2 b2", "y", transB=1)]
    return graphs.build_graph(nodes, {"x": ["rows", 2]}, w1=W1, b1=B1, w2=W2, b2=B2, **tensors)


def build_with_prefix(*nodes, inputs=RAW, **tensors):
    return graphs.build_network(LAYERS, nodes, inputs=inputs, **tensors)


def build_with_suffix(*nodes, outputs="z", **tensors):
    return graphs.build_network(LAYERS, after=nodes, outputs=outputs, **tensors)


def build_scaled_gemm():
    first = make_node("Gemm", "x w1 b1", "s", alpha=2.0, beta=4.0)
    nodes = [first, make_node("Tanh", "s", "h"), make_node("Gemm", "h w2 b2", "y")]
    return graphs.build_graph(nodes, {"x": [1, 2]}, w1=W1.T / 2, b1=B1 / 4, w2=W2.T, b2=B2)


def build_left_weights():
    nodes = [make_node("Gemm", "w1 x b1", "s", transB=1), make_node("Tanh", "s", "h"), make_node("MatMul", "w2 h", "p")]
    tensors = {"w1": W1, "b1": B1[:, None], "w2": W2, "b2": B2[:, None]}
    return graphs.build_graph([*nodes, make_node("Add", "b2 p", "y")], {"x": [1, 2]}, **tensors)


# Name -> (graph, codes of the conversion rules that it violates).
SHAPES = {
    "MatMul and Add": (graphs.build_network(LAYERS), ""),
    "Gemm": (build_with_activation([make_node("Tanh", "s", "h")]), ""),
    "Gemm with factors": (build_scaled_gemm(), ""),
    "weights on the left": (build_left_weights(), ""),
    "no batch axis": (graphs.build_network(LAYERS, inputs={"x": [2]}), ""),
    "three axes": (graphs.build_network(LAYERS, inputs={"x": ["rows", 1, 2]}), ""),
    "fp64": (graphs.build_network(LAYERS, dtype=np.float64), ""),
    "casts": (build_with_prefix(make_node("Cast", "raw", "wide", to=11), make_node("CastLike", "wide raw", "x")), ""),
    "reshape": (
        build_with_prefix(make_node("Reshape", "raw shape", "x"), inputs={"raw": ["rows", 2, 1]}, shape=[-1, 2]),
        "",
    ),
    "flatten": (build_with_prefix(make_node("Flatten", "raw", "x"), inputs={"raw": ["rows", 1, 2]}), "ONX018"),
    "view with a free batch": (
        build_with_prefix(
            make_node("Shape", "raw", "sizes"),
            make_node("Gather", "sizes first", "batch"),
            make_node("Constant", "", "rest", value_ints=[-1]),
            make_node("Concat", "batch rest", "shape", axis=0),
            make_node("Reshape", "raw shape", "x"),
            first=[0],
        ),
        "ONX016 ONX018",
    ),
    "joined columns": (build_with_prefix(make_node("Concat", "a b", "x", axis=1), inputs=COLUMNS), "ONX018"),
    "FeatureVectorizer": (
        build_with_prefix(make_node("FeatureVectorizer", "a b", "x", inputdimensions=[1, 1]), inputs=COLUMNS),
        "ONX018",
    ),
    "Imputer": (
        build_with_prefix(make_node("Imputer", "raw", "x", imputed_value_floats=[1.0], replaced_value_float=np.nan)),
        "ONX012",
    ),
    "dropout": (build_with_activation([make_node("Tanh", "s", "t"), make_node("Dropout", "t", "h")]), "ONX018"),
    "an output per neuron": (build_with_suffix(make_node("Split", "y", "p q", axis=1), outputs="p q"), "ONX018"),
}


@pytest.mark.parametrize("name", SHAPES)
def test_equivalent_graphs_of_one_network(name):
    graph, rules = SHAPES[name]
    assert_matches_reference(graph)
    assert is_exact(build_network_xml(), graph)
    assert get_message(build_network_xml([HIDDEN, (W2, [0.25, -0.61], "identity")]), graph).startswith(
        "ONX001 the bias of neuron 2 in layer 2 is -0.61, but -0.6 in"
    )
    assert [finding.rule for finding in collect_findings(graph)] == rules.split()


@pytest.mark.parametrize(
    "name",
    "identity tanh sigmoid relu softmax exp softplus softsign sin cos abs logsoftmax sign".split(),  # noqa: SIM905
)
def test_the_activations_of_the_manual(name):
    layers = [(W1, B1, name), OUTPUT]
    assert_matches_reference(graphs.build_network(layers))
    assert is_exact(build_network_xml(layers), graphs.build_network(layers))
    assert collect_findings(graphs.build_network(layers)) == []


@pytest.mark.parametrize(
    ("name", "nodes"),
    [
        ("softsign", [make_node("Abs", "s", "a"), make_node("Add", "a one", "d"), make_node("Div", "s d", "h")]),
        (
            "softplus",
            [make_node("Softplus", "s", "p"), make_node("Greater", "s large", "g"), make_node("Where", "g s p", "h")],
        ),
        ("relu", [make_node("Max", "zero s", "h")]),
        ("relu", [make_node("Clip", "s zero", "h")]),
    ],
)
def test_composite_activations_are_evaluated_but_not_convertible(name, nodes):
    graph = build_with_activation(nodes, one=1.0, large=20.0, zero=0.0)
    assert_matches_reference(graph)
    assert is_exact(build_network_xml([(W1, B1, name), OUTPUT]), graph)
    assert [finding.rule for finding in collect_findings(graph)] == ["ONX012"]


def test_clip_with_upper_bound_is_not_relu():
    graph = build_with_activation([make_node("Clip", "s zero six", "h")], zero=0.0, six=6.0)
    with pytest.raises(bmllint.UsageError, match="only onnxruntime can run"):
        get_message(build_network_xml([(W1, B1, "relu"), OUTPUT]), graph)


@pytest.mark.parametrize(
    "nodes",
    [
        [make_node("Mul", "raw scale", "m"), make_node("Add", "m offset", "x")],
        [
            make_node("Sub", "raw mean", "m"),
            make_node("Sqrt", "variance", "deviation"),
            make_node("Div", "m deviation", "x"),
        ],
        [make_node("Scaler", "raw", "x", offset=[1.5, -5.6], scale=[2.0, 0.125])],
    ],
)
def test_input_scalers(nodes):
    graph = build_with_prefix(*nodes, scale=SCALER[0], offset=SCALER[1], mean=[1.5, -5.6], variance=[0.25, 64.0])
    assert_matches_reference(graph)
    assert is_exact(build_network_xml(before=SCALER), graph)
    assert "ONX017" in [finding.rule for finding in collect_findings(graph)]


def test_an_output_scaler():
    graph = build_with_suffix(
        make_node("Mul", "y scale", "m"), make_node("Add", "m offset", "z"), scale=SCALER[0], offset=SCALER[1]
    )
    assert_matches_reference(graph)
    assert is_exact(build_network_xml(after=SCALER), graph)


def test_batch_normalization_is_folded_into_layer():
    normalise = make_node("BatchNormalization", "s gain shift mean variance", "n")
    graph = build_with_activation([normalise, make_node("Tanh", "n", "h")], **BATCH_NORM)
    gain, shift, mean, variance = map(np.array, BATCH_NORM.values())
    factor = gain / np.sqrt(variance + 1e-5)
    folded = (W1 * factor[:, None], (B1 - mean) * factor + shift, "tanh")
    np.testing.assert_allclose(
        bmllint.load(graph).predict(ROWS), np.tanh(ROWS @ folded[0].T + folded[1]) @ W2.T + B2, atol=1e-5
    )
    assert get_message(build_network_xml([folded, OUTPUT]), graph).startswith("ONX002")
    assert get_message(build_network_xml(), graph).startswith("ONX001")


def test_the_xml_may_be_either_head_of_a_graph():
    graph = build_with_suffix(
        make_node("MatMul", "layer1 critic", "value"), outputs="y value", critic=[[1.0], [2.0], [3.0]]
    )
    assert_matches_reference(graph, slice(1, 2))
    assert 'the output "y" of' in get_message(build_network_xml(), graph)
    assert is_exact(build_network_xml([HIDDEN, ([[1, 2, 3]], [0], "identity")]), graph)


@pytest.mark.parametrize("shape", [[7, 2], [None, None], None])
def test_fixed_batch_size_or_dynamic_width(shape):
    assert is_exact(build_network_xml(), graphs.build_network(LAYERS, inputs={"x": shape}))


@pytest.mark.parametrize("mode", ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GT", "BRANCH_GTE"])
def test_split_modes_at_and_near_threshold(mode):
    graph = graphs.build_forest(FOREST, 2, base=0.5, mode=mode)
    near = [
        np.nextafter(np.float32(threshold), np.float32(threshold + direction))
        for threshold in (2, 1, -1)
        for direction in (-1, 0, 1)
    ]
    rows = np.array([[first, second] for first in near for second in near])
    [expected] = ReferenceEvaluator(graph).run(None, {"x": rows})
    np.testing.assert_allclose(bmllint.load(graph).predict(rows), expected, atol=1e-6)


def test_trees_in_breadth_first_order_as_xgboost_writes_them():
    by_depth = ([0.5, -1.0, 7.0, 2.0, 3.0], [0, 1, 0, 0, 0], [1, 3, 0, 0, 0], [2, 4, 0, 0, 0])
    in_pre_order = ([0.5, -1.0, 2.0, 3.0, 7.0], [0, 1, 0, 0, 0], [1, 2, 0, 0, 0], [4, 3, 0, 0, 0])
    assert is_exact(writer.render_document(writer.build_trees([in_pre_order], 2)), graphs.build_forest([by_depth], 2))


def test_an_ensemble_that_lightgbm_splits_over_nodes():
    parts = [graphs.make_tree_regressor_node([tree], output=name) for tree, name in zip(FOREST, "pq")]
    graph = graphs.build_graph([*parts, make_node("Sum", "p q", "y")], {"x": ["rows", 2]})
    assert_matches_reference(graph)
    assert is_exact(writer.render_document(writer.build_trees(FOREST, 2)), graph)


def test_a_forest_that_lightgbm_averages_with_a_division():
    graph = graphs.build_graph(
        [graphs.make_tree_regressor_node(FOREST, output="t"), make_node("Div", "t count", "y")],
        {"x": ["rows", 2]},
        count=2.0,
    )
    halved = [(np.where(tree[2], tree[0], np.divide(tree[0], 2)), *tree[1:]) for tree in FOREST]
    assert_matches_reference(graph)
    assert get_message(writer.render_document(writer.build_trees(halved, 2)), graph).startswith("ONX002")
