"""Labels from the graph, in gates, reports and diff."""

import pytest

import bmllint
from bmllint.core.class_labels import ClassLabels
from corpus import onnx_writer, xml_writer
from corpus.onnx_writer import make_node
from tests.model_diff.test_many_models import commit_all

# The scores are (1 - x, 0.2, x - 2): class 0 up to x = 0.8, class 1 up to 2.2, then class 2.
LAYERS = [([[-1], [0], [1]], [1, 0.2, -2], "softmax")]
WORDS = ["new", "used", "worn"]
SVM = {"vectors": [[1.0], [-1.0]], "coefficients": [[0.5, -0.5]], "rho": [0.0], "class_sizes": [1, 1]}


def build_classifier(labels):
    nodes = [make_node("ArgMax", "y", "index", axis=1), make_node("ArrayFeatureExtractor", "classes index", "label")]
    return onnx_writer.build_network(LAYERS, after=nodes, outputs="label y", classes=labels)


def build_svm_graph(labels, **attributes):
    node = onnx_writer.make_svm_node(labels=labels, **SVM, **attributes)
    return onnx_writer.build_graph([node], {"x": ["rows", 1]}, "y scores")


def render_mlp():
    return xml_writer.render_document(xml_writer.build_mlp(LAYERS))


def render_svm(labels):
    return xml_writer.render_document(xml_writer.build_svm("c_classifier", "linear", labels=labels, cost=1, **SVM))


@pytest.mark.parametrize(
    ("values", "label", "expected"),
    [
        (WORDS, "worn", 2),
        (WORDS, 1.0, 1),
        (WORDS, "Worn", None),
        ([b"1", b"2"], 1.0, 0),
        (["1", "2"], 0.0, None),
        ([1, 2, 3], "3", 3),
        ([1, 2, 3], 0.0, None),
    ],
)
def test_find_number(values, label, expected):
    assert ClassLabels.from_values(values).find_number(label) == expected


@pytest.mark.parametrize("model", ["m.onnx", "m.xml"])
@pytest.mark.parametrize(
    ("labels", "allowed", "code", "expected"),
    [
        ([1, 2, 3], "2", 0, "the label is always 2"),
        ([1, 2, 3], "1", 1, "the label is 2 for"),
        ([1, 2, 3], "0", 2, "its answer is 1, 2 or 3"),
        (WORDS, "used", 0, 'the label is always "used" (1)'),
        (WORDS, "1", 0, 'the label is always "used" (1)'),
        (WORDS, "new,worn", 1, 'only "new" (0) or "worn" (2) is allowed'),
        (WORDS, "usde", 2, 'did you mean "used"'),
    ],
)
def test_gate_uses_graph_labels(cli, write, model, labels, allowed, code, expected):
    write("m.onnx", build_classifier(labels))
    write("m.xml", render_mlp())
    run = cli("check", model, "--input-range", "1:2", "--labels", allowed)
    assert (run.code, expected in run.out) == (code, True), run.out


def test_svm_takes_words_from_its_source_in_every_report(cli, write):
    write("m.onnx", build_svm_graph(["positive", "negative"]))
    write("m.xml", render_svm([0, 1]))
    write("bmllint.toml", '[[models]]\nfiles = ["m.xml"]\ninput-range = "-2:-1"\nlabels = ["negative"]')
    for command in ("check", "bounds", "info"):
        run = cli(command, "m.xml")
        assert (run.code, '"negative" (1)' in run.out) == (0, True), run.out
    assert "negative" in cli("check", "m.xml", "--format", "html").out
    assert cli("bounds", "m.xml", "--format", "json").json["labels"]["words"] == {"positive": 0, "negative": 1}
    assert bmllint.load("m.xml").labels == {"positive": 0, "negative": 1}


@pytest.mark.parametrize(
    ("old", "new", "verb"),
    [
        (build_classifier([1, 2, 3]), build_classifier([3, 2, 1]), "reordered"),
        (build_classifier(WORDS), build_classifier(["new", "used", "broken"]), "changed"),
        (build_svm_graph(["a", "b"]), build_svm_graph(["b", "a"]), "reordered"),
        (render_svm([1, 2]).encode(), render_svm([2, 1]).encode(), "reordered"),
    ],
    ids=["mlp-numbers", "mlp-words", "svm-words", "svm-xml"],
)
def test_label_change_is_breaking(old, new, verb):
    assert [change.what for change in bmllint.diff(old, new).breaking] == [f"{verb} its class labels"]


def test_xml_without_source_equals_its_labelled_graph():
    assert not bmllint.diff(build_classifier(WORDS), render_mlp().encode()).changed


@pytest.mark.parametrize("paths", [(), ("m.xml",)])
def test_label_change_in_the_source_is_breaking_for_the_xml(cli, write, tmp_path, paths):
    write("m.xml", render_mlp())
    write("m.onnx", build_classifier(WORDS))
    commit_all(tmp_path)
    write("m.onnx", build_classifier(WORDS[::-1]))
    run = cli("diff", "--against", "HEAD", *paths)
    assert (run.code, "reordered its class labels" in run.out) == (1, True), run


def test_changed_further_output_is_unmeasured():
    def build_graph(weight):
        nodes = [make_node("MatMul", "x v", "first"), make_node("MatMul", "x w", "second")]
        return onnx_writer.build_graph(nodes, {"x": ["rows", 1]}, "first second", v=[[weight]], w=[[1.0]])

    difference = bmllint.diff(build_graph(1.0), build_graph(10.0), max_change=1, input_range="0:1")
    assert (difference.changed, difference.max_change) == (True, "unmeasured")


def test_changed_scores_are_a_change_although_the_labels_agree():
    assert bmllint.diff(build_svm_graph([0, 1]), build_svm_graph([0, 1], post_transform="LOGISTIC")).changed
