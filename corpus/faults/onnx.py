"""Models that do not fit their ONNX source, and ONNX files that will not convert."""

import numpy as np
from onnx import load_from_string, numpy_helper

from corpus import onnx_writer as graphs
from corpus import xml_writer as writer
from corpus.onnx_writer import make_node

from .fault import Fault

_HIDDEN = ([[0.5, -1.0], [1.5, 0.25], [-0.75, 2.0]], [0.1, -0.2, 0.3], "tanh")
_OUTPUT = ([[1.0, -2.0, 0.5]], [0.25], "identity")
_LAYERS = [_HIDDEN, _OUTPUT]
_STUMP = [([2.0, -1.0, 1.0], [0, 0, 0], [1, 0, 0], [2, 0, 0])]
_RAW = {"raw": ["rows", 2]}


def _make_pair_fault(core, source, at, *arguments):
    return Fault(writer.render_document(core), at, arguments, ((".onnx", source),))


def _generate_parity_faults():
    network = writer.build_mlp(_LAYERS)
    edited = graphs.build_network([_HIDDEN, ([[1.0, -2.5, 0.5]], [0.25], "identity")])
    yield "ONX001-onnx-mismatch", _make_pair_fault(network, edited, '"1,-2,0.5,0.25"')
    scaled = graphs.build_network(
        _LAYERS, [make_node("Scaler", "raw", "x", offset=[1.0, 20.0], scale=[2.0, 0.5])], inputs=_RAW
    )
    yield "ONX003-scaler-missing", _make_pair_fault(network, scaled, "<Parameters")
    strict = graphs.build_forest(_STUMP, 1, mode="BRANCH_LT")
    yield "ONX004-threshold-copied", _make_pair_fault(writer.build_trees(_STUMP, 1), strict, "<SplitValues")
    string_graph = graphs.build_graph([make_node("StringNormalizer", "x", "y")], {"x": [1]}, dtype=str)
    yield "ONX005-onnx-not-comparable", _make_pair_fault(network, string_graph, None, "--onnx", "{}.onnx")
    yield "ONX006-pair-not-comparable", _make_pair_fault(network, string_graph, None)
    columns = {"speed": ["rows", 1], "load": ["rows", 1]}
    swapped = graphs.build_network(_LAYERS, [make_node("Concat", "load speed", "x", axis=1)], inputs=columns)
    yield "ONX007-other-input-order", _make_pair_fault(network, swapped, "<Parameters")


def _generate_conversion_faults():
    yield "ONX010-damaged-onnx", graphs.build_network(_LAYERS)[:100]
    yield "ONX011-onnx-not-finite", graphs.build_network([_HIDDEN, ([[1.0, np.nan, 0.5]], [0.25], "identity")])
    yield "ONX012-operator-not-converted", graphs.build_network([(*_HIDDEN[:2], "leakyrelu"), _OUTPUT])
    skip = [make_node("Add", "y layer1", "z")]
    yield "ONX013-graph-not-converted", graphs.build_network(_LAYERS, after=skip, outputs="z")
    classifier = graphs.make_tree_classifier_node(_STUMP)
    zipmap = make_node("ZipMap", "scores", "map", classlabels_int64s=[0, 1])
    yield "ONX014-zipmap-after-trees", graphs.build_graph([classifier, zipmap], {"x": ["rows", 1]}, "y map")
    svm_node = graphs.make_svm_node([[1.0], [-1.0]], [[0.5, -0.5]], [0.0], [0, 1], [1, 1])
    votes = [svm_node, make_node("Less", "scores zero", "lost"), make_node("Cast", "lost", "votes", to=1)]
    yield "ONX015-one-vs-rest", graphs.build_graph(votes, {"x": ["rows", 1]}, "y votes", zero=0.0)
    view = [make_node("Constant", "", "shape", value_ints=[-1, 2]), make_node("Reshape", "raw shape", "x")]
    yield "ONX016-constant-node", graphs.build_network(_LAYERS, view, inputs=_RAW)
    yield (
        "ONX017-scaler-in-graph",
        graphs.build_network(_LAYERS, [make_node("Sub", "raw mean", "x")], inputs=_RAW, mean=[1.0, 2.0]),
    )
    yield "ONX018-unlisted-wiring", graphs.build_network(_LAYERS, [make_node("Flatten", "raw", "x")], inputs=_RAW)
    transformed_svm = graphs.make_svm_node([[1.0], [-1.0]], [[0.5, -0.5]], [0.0], post_transform="PROBIT")
    yield "ONX019-unchecked-graph", graphs.build_graph([transformed_svm], {"x": ["rows", 1]})
    yield "ONX020-strict-splits", graphs.build_forest(_STUMP, 1, mode="BRANCH_LT")
    layers, arg_max = [_HIDDEN, (np.eye(3), None, "softmax")], make_node("ArgMax", "y", "label", axis=1)
    yield "ONX022-mlp-label-nodes", graphs.build_network(layers, after=[arg_max], outputs="label y")
    yield "ONX023-unlisted-tree-operator", _build_opset5_stump()


def _build_opset5_stump():
    links = {f"nodes_{branch}nodeids": [leaf] for leaf, branch in enumerate(("true", "false"))}
    node = make_node(
        "TreeEnsemble",
        "x",
        "y",
        n_targets=1,
        tree_roots=[0],
        nodes_featureids=[0],
        nodes_modes=numpy_helper.from_array(np.zeros(1, np.uint8)),
        nodes_splits=numpy_helper.from_array(np.float32([2])),
        nodes_trueleafs=[1],
        nodes_falseleafs=[1],
        leaf_targetids=[0, 0],
        leaf_weights=numpy_helper.from_array(np.float32([-1, 1])),
        **links,
    )
    model = load_from_string(graphs.build_graph([node], {"x": ["rows", 1]}))
    model.opset_import[1].version = 5
    return model.SerializeToString()


def generate_faults(*_):
    yield from _generate_parity_faults()
    for name, graph in _generate_conversion_faults():
        yield name, Fault(graph, None, (), checked=".onnx", suffix=".onnx")
