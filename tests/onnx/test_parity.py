"""Parity by parameter comparison, and by sampling if the XML parameterises its source differently."""

import re

import numpy as np
import pytest

import bmllint
from corpus import onnx_writer as graphs
from corpus import xml_writer as writer
from corpus.onnx_writer import make_node
from tests.conftest import EXTERNAL_DATA, VALID, needs_external_data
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

(W1, B1, _), (W2, B2, _) = LAYERS
NETWORK = graphs.build_network(LAYERS)
SCALED = graphs.build_network(
    LAYERS, [make_node("Mul", "raw k", "m"), make_node("Add", "m c", "x")], inputs=RAW, k=SCALER[0], c=SCALER[1]
)
FOLDED = [(W1 * SCALER[0], B1 + W1 @ SCALER[1], "tanh"), OUTPUT]
SVM = {
    "vectors": np.array([[0.1, 1.2], [-1.3, 0.4], [0.8, -0.9], [2.1, 1.7]]),
    "coefficients": np.array([[0.7, 0.3, -1.0, -0.6], [0.2, 0.4, 0.9, -0.9]]),
    "rho": np.array([0.1, -0.2, 0.05]),
    "labels": [3, 5, 9],
    "class_sizes": [2, 1, 1],
}
SVM_GRAPH = graphs.build_graph(
    [graphs.make_svm_node(**SVM, kernel_type="RBF", kernel_params=[0.3, 0.0, 3.0])], {"x": ["rows", 2]}
)


def build_svm_xml(**changes):
    return writer.render_document(writer.build_svm("c_classifier", "rbf", **{"gamma": 0.3, "cost": 1} | SVM | changes))


def build_forest_xml(forest=FOREST, base=0.0):
    return writer.render_document(writer.build_trees(forest, 2, base))


def add_fp32_steps(values, index, steps=1):
    """Return a copy of `values` with the element at `index` increased by `steps` fp32 ULPs."""
    changed = np.array(values, np.float32)
    changed[index] += steps * np.abs(np.spacing(changed[index]))
    return changed.astype(np.float64)


def assert_damaged(message, parameter_name):
    assert message.startswith(f"ONX001 {parameter_name} is ")
    assert re.search(r"\(1 of \d+ parameters differs, so the XML is damaged\)", message)


def test_one_ulp_change_in_any_weight_is_reported():
    for number, (weights, bias, activation) in enumerate(LAYERS, 1):
        for neuron, column in np.ndindex(len(weights), weights.shape[1] + 1):
            matrix = add_fp32_steps(np.column_stack([weights, bias]), (neuron, column))
            layers = [*LAYERS]
            layers[number - 1] = matrix[:, :-1], matrix[:, -1], activation
            source = f"input {column}" if number == 1 else f"neuron {column + 1} of layer 1"
            parameter_name = "the bias of" if column == weights.shape[1] else f"the weight from {source} to"
            assert_damaged(
                get_message(build_network_xml(layers), NETWORK),
                f"{parameter_name} neuron {neuron + 1} in layer {number}",
            )


def test_the_finding_has_both_values_and_an_input_that_shows_it():
    rare = [([[1.0, 0.0], [0.0, 1.0]], [0.0, -8.0], "relu"), ([[1.0, 1.0]], [0.0], "identity")]
    message = get_message(build_network_xml([rare[0], ([[1.0, 3.0]], [0.0], "identity")]), graphs.build_network(rare))
    assert "neuron 2 of layer 1 to neuron 1 in layer 2 is 3, but 1 in" in message
    first, second, actual, expected = map(
        float, re.search(r"\[(.+), (.+)\], .* is (.+), but .* (.+)$", message).groups()
    )
    assert second > 8
    assert [actual, expected] == pytest.approx([max(first, 0) + factor * (second - 8) for factor in (3, 1)], rel=1e-5)


def test_changed_inactive_neuron_is_reported():
    def build_layers(factor):
        hidden = np.array([[1.0, 0.5, 0.0], [0.7, -1.0, 0.2], [0.1 * factor, 0.2 * factor, -90 * factor]])
        return [(hidden[:, :2], hidden[:, 2], "relu"), OUTPUT]

    message = get_message(build_network_xml(build_layers(2)), graphs.build_network(build_layers(1)), input_range="-1:1")
    assert message.startswith("ONX001 the weight from input 0 to neuron 3 in layer 1 is 0.2, but 0.1")


def test_another_activation():
    message = get_message(build_network_xml([(W1, B1, "sigmoid"), OUTPUT]), NETWORK)
    assert message.startswith("ONX001 the activation of layer 1 is sigmoid, but tanh")


def test_a_retrained_network_is_stale():
    message = get_message(
        build_network_xml([(W1 * 1.01, B1 + 0.01, "tanh"), (W2 * 0.99, B2 + 0.01, "identity")]), NETWORK
    )
    assert "(17 of 17 parameters differ, so the XML is stale)" in message


def test_fp64_weights_in_the_exporters_dialect_equal_their_fp32_values():
    text = build_network_xml(dialect=writer.EXPORTER).replace(f"{np.float32(-1.1):16.12e}", f"{-1.1:16.12e}")
    assert "-1.100000000000e+00" in text
    assert is_exact(text, NETWORK)


def test_change_in_any_svm_parameter_is_reported():
    assert is_exact(build_svm_xml(), SVM_GRAPH)
    names = {
        "vectors": lambda vector, column: f"input {column} of support vector {vector + 1}",
        "coefficients": lambda row, vector: f"coefficient {row + 1} of support vector {vector + 1}",
        "rho": lambda pair: "rho of the classes " + ["0 and 1", "0 and 2", "1 and 2"][pair],
    }
    for name, title in names.items():
        for index in np.ndindex(SVM[name].shape):
            assert_damaged(
                get_message(build_svm_xml(**{name: add_fp32_steps(SVM[name], index)}), SVM_GRAPH), title(*index)
            )
    assert_damaged(get_message(build_svm_xml(gamma=0.3001), SVM_GRAPH), "gamma")
    assert_damaged(get_message(build_svm_xml(labels=[3, 6, 9]), SVM_GRAPH), "the label of class 1")
    assert "per class is 1, 2, 1, but 2, 1, 1" in get_message(build_svm_xml(class_sizes=[1, 2, 1]), SVM_GRAPH)


def test_extra_support_vector_is_detected_near_decision_boundary():
    extra = {"vectors": [[0.0, 0.0], *SVM["vectors"]], "coefficients": np.c_[[0.002, 0.002], SVM["coefficients"]]}
    assert get_message(build_svm_xml(**extra, class_sizes=[3, 1, 1]), SVM_GRAPH).startswith("ONX001 the XML is stale")


def test_change_in_any_tree_parameter_is_reported():
    source = graphs.build_forest(FOREST, 2)
    assert is_exact(build_forest_xml(), source)
    for number, (values, *rest) in enumerate(FOREST):
        for node_index, child in enumerate(rest[1]):
            forest = [*FOREST]
            forest[number] = add_fp32_steps(values, node_index), *rest
            parameter_name = f"the {'threshold' if child else 'leaf'} at node {node_index} of tree {number}"
            assert_damaged(get_message(build_forest_xml(forest), source), parameter_name)
    assert_damaged(get_message(build_forest_xml(base=1e-9), source), "the base value")
    other_input = [FOREST[0], (FOREST[1][0], [0, 0, 0], *FOREST[1][2:])]
    assert "node 0 of tree 1 is a test of input 0, but a test of input 1" in get_message(
        build_forest_xml(other_input), source
    )


def test_the_input_for_a_wrong_threshold_still_reaches_its_node():
    def build_nested_tree(threshold):
        return [([5.0, threshold, -1.0, 1.0, 7.0], [0] * 5, [1, 2, 0, 0, 0], [4, 3, 0, 0, 0])]

    message = get_message(build_forest_xml(build_nested_tree(4990.0)), graphs.build_forest(build_nested_tree(4.99), 2))
    assert 4.99 < float(re.search(r"for the input \[(.+?),", message)[1]) <= 5


def test_thresholds_of_a_source_that_tests_less_than():
    stump = [2.0, -1.0, 1.0], [0, 0, 0], [1, 0, 0], [2, 0, 0]
    source = graphs.build_forest([stump], 2, mode="BRANCH_LT")

    def build_stump_xml(value):
        return build_forest_xml([([value, -1.0, 1.0], *stump[1:])])

    assert is_exact(build_stump_xml(2 - 2**-23), source)
    assert is_exact(build_stump_xml(2 - 2**-52), source)
    assert_damaged(get_message(build_stump_xml(2 - 2**-22), source), "the threshold at node 0 of tree 0")
    copied = get_message(build_stump_xml(2), source)
    assert re.fullmatch(r"ONX004 .* x < 2 .* x <= 2 .*input \[2, .*\], output 0 is -1, but the source gives 1", copied)


def test_source_without_scalers_leaves_transformations_unconfirmed():
    message = get_message(build_network_xml(before=SCALER, after=SCALER), NETWORK)
    assert message.startswith("ONX002 the core model agrees")
    assert message.endswith("only vectors can confirm the transformations")


def test_a_scaler_in_the_source_is_compared_with_the_transformation():
    assert "with its transformations included" in get_message(build_network_xml(before=SCALER), SCALED)
    mismatch = get_message(build_network_xml(before=(SCALER[0], [-3.0, 0.7001])), SCALED)
    assert_damaged(mismatch, "the offset of input 1 in the input transformation")
    [missing] = collect_findings(build_network_xml(), SCALED)
    assert missing.message.endswith("the XML has no InputTransformation; all other parameters are equal")
    assert "the scalings [2, 0.125] and the offsets [-3, 0.69999998" in missing.help


def build_folded_offset_pair():
    return build_network_xml(after=([1, 1], [3, -2])), graphs.build_network(
        [HIDDEN, (W2, B2 + np.array([3, -2]), "identity")]
    )


def build_folded_threshold_pair():
    nodes = [make_node("Mul", "raw k", "m"), make_node("Add", "m c", "x"), graphs.make_tree_regressor_node(FOREST)]
    raw = [([2.5, -0.3, 2.4, 0.7, 1.9], *FOREST[0][1:]), ([-13.6, 0.2, -0.4], *FOREST[1][1:])]
    return build_forest_xml(raw), graphs.build_graph(nodes, RAW, k=SCALER[0], c=SCALER[1])


def build_collapsed_svm_pair():
    vectors, coefficients = [[100.1, 50.3], [100.2, 50.1]], [[3.0, -3.0]]
    model = writer.build_svm("epsilon_regression", "linear", [[-0.3, 0.6]], [[1]], [0.0], cost=1, epsilon=0.1)
    return writer.render_document(model), graphs.build_graph(
        [graphs.make_svm_node(vectors, coefficients, [0.0])], {"x": ["rows", 2]}
    )


EQUIVALENT_PAIRS = {
    "neurons in another order": (
        build_network_xml([(W1[::-1], B1[::-1], "tanh"), (W2[:, ::-1], B2, "identity")]),
        NETWORK,
    ),
    "a further layer": (build_network_xml([*LAYERS, (np.eye(2), [0, 0], "identity")]), NETWORK),
    "the scaler in the XML's weights": (build_network_xml(FOLDED), SCALED),
    "the scaler in the source's weights": (build_network_xml(before=SCALER), graphs.build_network(FOLDED)),
    "the output offset in the source's bias": build_folded_offset_pair(),
    "the scaler in the thresholds": build_folded_threshold_pair(),
    "trees in another order": (build_forest_xml(FOREST[::-1]), graphs.build_forest(FOREST, 2)),
    "one vector for a linear kernel": build_collapsed_svm_pair(),
}


@pytest.mark.parametrize("name", EQUIVALENT_PAIRS)
def test_equivalent_parameterisation_agrees_by_sampling(name):
    assert re.match(
        r"ONX002 .* on \d+ sampled inputs \(largest difference .*, tolerance", get_message(*EQUIVALENT_PAIRS[name])
    )


def test_changed_weight_is_reported_after_neuron_permutation():
    reordered = [(W1[::-1], B1[::-1], "tanh"), (add_fp32_steps(W2[:, ::-1], (0, 1)), B2, "identity")]
    assert_damaged(
        get_message(build_network_xml(reordered), NETWORK), "the weight from neuron 2 of layer 1 to neuron 1 in layer 2"
    )


def test_other_dimensions_are_another_model():
    assert "takes 3 inputs" in get_message(
        build_network_xml(), graphs.build_network([([[1, 2, 3]] * 2, None, "identity")])
    )
    assert "has 3 numeric outputs" in get_message(build_network_xml(), graphs.build_network([HIDDEN]))


def test_columns_in_another_order_can_be_confirmed_by_name(write):
    source = graphs.build_network(LAYERS, [make_node("Concat", "b a", "x", axis=1)], inputs={"a": [1, 1], "b": [1, 1]})
    model, _ = write("m.xml", build_network_xml()), write("m.onnx", source)
    assert {finding.rule for finding in bmllint.check(model)} == {"ONX002", "ONX007"}
    config = write("bmllint.toml", '[[models]]\nfiles = ["m.xml"]\ninputs = ["b", "a"]\n')
    assert {finding.rule for finding in bmllint.check(model, config=config)} == {"ONX002"}


@pytest.mark.parametrize(
    "model",
    [
        VALID / "axis",
        *(
            pytest.param(EXTERNAL_DATA / "models" / "good" / name, marks=needs_external_data)
            for name in ("planning-policy", "every-optional-section", "trees-gradient-boosting")
        ),
    ],
    ids=lambda path: path.name,
)
def test_real_sources(model):
    assert is_exact(model.with_suffix(".xml").read_bytes(), model.with_suffix(".onnx"))


def test_constant_label_is_not_accepted_as_folded_scaler():
    """Far from its vectors the source gives one label, and with this rho the XML gives that label everywhere."""
    parameters = {"vectors": [[1.0, 1.0], [-1.0, -1.0]], "coefficients": [[1.0, -1.0]], "class_sizes": [1, 1]}
    svm_node = graphs.make_svm_node(
        **parameters, rho=np.array([0.1]), labels=[0, 1], kernel_type="RBF", kernel_params=[1.0, 0.0, 3.0]
    )
    core = writer.build_svm("c_classifier", "rbf", **parameters, rho=[100.0], labels=[0, 1], gamma=1.0, cost=1)
    xml = writer.render_document(core, before=([0.001, 0.001], [-50, -50]))
    assert_damaged(get_message(xml, graphs.build_graph([svm_node], {"x": ["rows", 2]})), "rho")
