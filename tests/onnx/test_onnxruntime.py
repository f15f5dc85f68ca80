"""Sources that bmllint cannot read are sampled in onnxruntime."""

import sys
from importlib.util import find_spec

import numpy as np
import pytest
from skl2onnx import to_onnx
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC, SVR, OneClassSVM

from corpus import onnx_writer as graphs
from corpus import xml_writer as writer
from corpus.onnx_writer import make_node
from tests.support.onnx_pairs import HIDDEN, LAYERS, OUTPUT, RAW, SCALER, build_network_xml, get_message

pytestmark = pytest.mark.filterwarnings("ignore")
needs_onnxruntime = pytest.mark.skipif(not find_spec("onnxruntime"), reason="needs onnxruntime")

X = np.random.default_rng(0).normal(size=(200, 2)).astype(np.float32)
STRING_LABELS = np.array(["broken", "fine", "worn"])


def build_unsupported_graph(layers=LAYERS, **settings):
    return graphs.insert_unsupported_operator(graphs.build_network(layers, **settings))


def train_and_export(trainer, target, **options):
    source = to_onnx(trainer.fit(X, target), X[:1], options=options or None).SerializeToString()
    if target.dtype.kind == "U":
        trainer.classes_ = np.arange(len(trainer.classes_))
    return writer.render_document(writer.convert_sklearn(trainer)), graphs.insert_unsupported_operator(source)


@needs_onnxruntime
@pytest.mark.parametrize("shape", [["rows", 2], [None, None], [1, 2], [7, 2], [2], [1, 1, 2]])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_batch_sizes_and_precisions(shape, dtype):
    layers = [(HIDDEN[0], HIDDEN[1], "relu"), OUTPUT]
    source = build_unsupported_graph(layers, inputs={"x": shape}, dtype=dtype)
    assert "on 512 sampled inputs" in get_message(build_network_xml(layers), source)
    mismatch = get_message(build_network_xml([layers[0], (OUTPUT[0], [0.25, -0.601], "identity")]), source)
    assert mismatch.startswith("ONX001") and "output 1 is" in mismatch


@needs_onnxruntime
def test_source_may_include_some_transformations():
    source = build_unsupported_graph(
        before=[make_node("Mul", "raw k", "m"), make_node("Add", "m c", "x")], inputs=RAW, k=SCALER[0], c=SCALER[1]
    )
    result = get_message(build_network_xml(before=SCALER, after=SCALER), source)
    assert result.startswith("ONX002") and result.endswith("only vectors can confirm the output transformation")


@needs_onnxruntime
def test_tolerance_is_per_output():
    def build_layers(small):
        return [([[1e6, 0.0], [0.0, small]], None, "identity")]

    assert get_message(
        build_network_xml(build_layers(1.001e-6)), build_unsupported_graph(build_layers(1e-6))
    ).startswith("ONX001")
    assert get_message(
        build_network_xml(build_layers(1.001e-6)), build_unsupported_graph(build_layers(1e-6)), rtol=0.01
    ).startswith("ONX002")


@needs_onnxruntime
def test_samples_come_from_the_input_range():
    rectified, linear = ([(np.eye(2), None, name)] for name in ("relu", "identity"))
    assert get_message(build_network_xml(linear), build_unsupported_graph(rectified), input_range="0:5").startswith(
        "ONX002"
    )
    assert get_message(build_network_xml(linear), build_unsupported_graph(rectified), input_range="-1:5").startswith(
        "ONX001"
    )


@needs_onnxruntime
def test_source_with_only_class_output():
    source = build_unsupported_graph(after=[make_node("ArgMax", "y", "label", axis=1)], outputs="label")
    assert "(compared as classes)" in get_message(build_network_xml(), source)
    assert get_message(build_network_xml([HIDDEN, (OUTPUT[0], [1.25, -0.6], "identity")]), source).startswith("ONX001")


@needs_onnxruntime
@pytest.mark.parametrize(
    ("trainer", "target", "options"),
    [
        (SVC(), STRING_LABELS[np.digitize(X[:, 0], [-0.5, 0.5])], {}),
        (OneClassSVM(gamma=1e-7), X[:, 0], {}),  # its decision value is often exactly 0 in fp32
        (SVR(C=100, gamma=2), np.sin(9 * X[:, 0] * X[:, 1]), {}),  # whose sums cancel
        (MLPClassifier(hidden_layer_sizes=(3,), max_iter=5), (X[:, 0] > 0) * 1, {"zipmap": True}),
        (MLPClassifier(hidden_layer_sizes=(3,), max_iter=5), (X[:, 0] > 0) * 1, {"zipmap": "columns"}),
    ],
    ids=["words", "one-class", "cancellation", "zipmap", "columns"],
)
def test_valid_models_agree(trainer, target, options):
    result = get_message(*train_and_export(trainer, target, **options))
    assert result.startswith("ONX002") and "onnxruntime" in result


@needs_onnxruntime
def test_a_sigmoid_near_zero_has_an_absolute_error():
    layers = [HIDDEN, ([[0.3, -0.2, 0.1]], [-14.0], "sigmoid")]
    assert get_message(build_network_xml(layers), build_unsupported_graph(layers)).startswith("ONX002")


@needs_onnxruntime
@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (build_unsupported_graph([([[1, 2, 3]], None, "identity")]), "it takes 3 inputs, but the XML has 2"),
        (build_unsupported_graph([HIDDEN]), "it has 3 numeric outputs, but the XML has 2"),
        (build_unsupported_graph(inputs={"x": [10**12, 2]}), "rows at a time"),
    ],
    ids=["inputs", "outputs", "batch"],
)
def test_incomparable_source_is_not_reported_as_stale(cli, write, source, reason):
    write("m.xml", build_network_xml()), write("m.onnx", source)
    result, named = (cli("check", "m.xml", "--format", "json", *more) for more in ((), ("--onnx", "m.onnx")))
    assert (result.code, result.rules, named.code, named.rules) == (0, ["ONX006"], 1, ["ONX005"])
    assert all(reason in run.out and "stale" not in run.out for run in (result, named))


@needs_onnxruntime
def test_onnxruntime_prints_nothing_into_the_report(cli, write):
    write("m.xml", build_network_xml()), write("m.onnx", build_unsupported_graph().replace(b"Min", b"M\xa3n"))
    assert cli("check", "m.xml", "--format", "json").rules == ["ONX006"]


def test_without_onnxruntime_the_message_says_how_to_install_it(cli, write, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    write("m.xml", build_network_xml()), write("m.onnx", build_unsupported_graph())
    result, named = cli("check", "m.xml"), cli("check", "m.xml", "--onnx", "m.onnx")
    assert (result.code, named.code) == (0, 2)
    assert "warning[ONX006]" in result.out and "bmllint[onnx]" in result.out and "bmllint[onnx]" in named.out
