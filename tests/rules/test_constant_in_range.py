"""Models whose output is constant over the declared input range."""

import numpy as np
import pytest
from sklearn.svm import SVC, SVR, OneClassSVM

import bmllint
from corpus import xml_writer as writer

X = np.random.default_rng(0).normal(size=(80, 3))
STEP = writer.build_trees([([5.0, 10, 20], [0, 0, 0], [1, 0, 0], [2, 0, 0])], 1)
TANH = writer.build_mlp([([[1.0], [0.5]], [0, 0.1], "tanh"), ([[1, 2]], [0], "identity")])
SIGMOID = writer.build_mlp([([[-1.0]], [0], "sigmoid")])
RELU = writer.build_mlp([([[1.0], [2.0]], [0, 0], "relu"), ([[1, 2], [3, -1]], [0, 1], "identity")])
REGRESSOR = writer.convert_sklearn(SVR().fit(X, X.sum(axis=1)))
CLASSIFIER = writer.convert_sklearn(SVC(kernel="linear").fit(X, X[:, 0] > 0))
ONE_CLASS = writer.convert_sklearn(OneClassSVM(nu=0.1).fit(X))


@pytest.fixture
def check_model(write):
    def check(core, input_range, before=None, **options):
        path = write("m.xml", writer.render_document(core, before=before))
        findings = bmllint.check(path, input_range=input_range, **options)
        return {finding.rule: finding.message for finding in findings if finding.severity != "info"}

    return check


@pytest.mark.parametrize(
    ("core", "input_range", "value"),
    [
        (TANH, "900:1100", "3"),
        (SIGMOID, "30:60", "2.862"),  # falls from 1e-13 to 1e-26
        (STEP, "0:5", "10"),
        (STEP, "5.001:9", "20"),
        (REGRESSOR, "900:1100", ""),
        (CLASSIFIER, "10:20,-1:1,-1:1", "1"),
    ],
)
def test_a_constant_is_reported(check_model, core, input_range, value):
    assert check_model(core, input_range)["NUM018"].startswith(f"output 0 is constant ({value}")


@pytest.mark.parametrize(
    ("core", "input_range"),
    [
        (TANH, "-1:1"),
        (TANH, "0.5:0.501"),
        (TANH, "900:900"),
        (STEP, "-1e9:5.000001"),  # no sample would find the second leaf
        (REGRESSOR, "-1e6:3e6"),  # no sample would be near the training data
        (CLASSIFIER, "-1:1000,-1:1,-1:1"),
        (ONE_CLASS, "-1000:3000"),
    ],
)
def test_output_that_varies_anywhere_in_range_passes(check_model, core, input_range):
    assert check_model(core, input_range) == {}


def test_the_range_passes_through_the_input_transformation(check_model):
    assert check_model(TANH, "900:1100", before=([-0.01], [10])) == {}
    assert list(check_model(TANH, "900:1100", before=([0.0], [1]))) == ["NUM003"]


def test_label_property_allows_constant_output(check_model):
    assert list(check_model(RELU, "-2:-1")) == ["NUM016"]
    assert check_model(RELU, "-2:-1", labels="1") == {}
    assert check_model(CLASSIFIER, "10:20,-1:1,-1:1", labels="1") == {}


def test_signal_names_appear(cli, write):
    write("m.xml", writer.render_document(TANH))
    write("bmllint.toml", '[[models]]\nfiles = ["m.xml"]\noutputs = ["torque"]\ninput-range = "900:1100"\n')
    assert "output 0 (torque) is constant" in cli("check").out
