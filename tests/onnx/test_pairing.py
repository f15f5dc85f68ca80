"""Pairing of ONNX files with XML models, and detection of standalone ONNX models."""

import pytest

from corpus import onnx_writer as graphs
from corpus import xml_writer as writer
from tests.support.onnx_pairs import build_network_xml

LEFT, RIGHT, OTHER = ([(weights, None, "identity")] for weights in ([[1, 2]], [[2, 1]], [[2, 1.5]]))
UNCONVERTIBLE = graphs.build_network([([[1, 2]], None, "leakyrelu")])


def run_check(cli, *arguments):
    return [finding["rule"] for finding in cli("check", *arguments, "--format", "json").findings]


@pytest.mark.parametrize(
    ("model", "source"),
    [
        ("axis.xml", "axis.onnx"),
        ("m/Axis.XML", "m/axis.ONNX"),
        ("xml/axis.xml", "onnx/axis.onnx"),
        ("m/XML/axis.v2.xml", "m/Onnx/AXIS.v2.onnx"),
    ],
)
def test_source_is_paired_by_filename(cli, write, model, source):
    write(model, build_network_xml(LEFT)), write(source, graphs.build_network(LEFT))
    assert run_check(cli, ".") == run_check(cli, model) == ["ONX002"]
    write(source, graphs.build_network(RIGHT))
    assert run_check(cli, ".") == run_check(cli, "--skip-non-models", source) == ["ONX001"]


def test_sibling_directories_are_paired_from_inside_one(cli, write, monkeypatch):
    write("xml/axis.xml", build_network_xml(LEFT)), write("onnx/axis.onnx", graphs.build_network(RIGHT))
    monkeypatch.chdir("xml")
    assert run_check(cli, "axis.xml") == ["ONX001"]


def test_explicit_source_overrides_same_directory_and_sibling(cli, write):
    write("xml/axis.xml", build_network_xml(LEFT))
    write("onnx/axis.onnx", graphs.build_network(RIGHT)), write("xml/axis.onnx", graphs.build_network(LEFT))
    assert run_check(cli, ".") == ["ONX002"]
    assert run_check(cli, "xml/axis.xml", "--onnx", "onnx/axis.onnx") == ["ONX001"]


def test_other_directories_are_not_paired(cli, write):
    write("models/axis.xml", build_network_xml(LEFT)), write("onnx/axis.onnx", graphs.build_network(RIGHT))
    assert run_check(cli, ".") == []


@pytest.mark.parametrize("config", ["onnx = false\n", '[[models]]\nfiles = ["axis.xml"]\nonnx = false\n'])
def test_pairing_can_be_turned_off(cli, write, config):
    (
        write("axis.xml", build_network_xml(LEFT)),
        write("axis.onnx", graphs.build_network(RIGHT)),
        write("bmllint.toml", config),
    )
    assert run_check(cli, ".") == run_check(cli, "--skip-non-models", "axis.onnx") == []


def test_a_merged_file(cli, write):
    write("m.xml", writer.render_document(writer.build_mlp(LEFT), writer.build_mlp(RIGHT), references=["a", "b"]))
    write("m.onnx", graphs.build_network(RIGHT))
    result = cli("check", "m.xml")
    assert result.code == 0 and 'not checked: engine 0 ("a") against ONNX' in result.out
    assert run_check(cli, "m.xml", "--onnx", "m.onnx") == ["ONX001"]
    assert run_check(cli, "m.xml", "--onnx", "m.onnx", "--engine", "b") == ["ONX002"]
    write("m.onnx", graphs.build_network(OTHER))
    [closest] = cli("check", "m.xml", "--format", "json").findings
    assert closest["rule"] == "ONX001" and 'engine 1 ("b")' in closest["message"]


@pytest.mark.parametrize(
    ("name", "text"),
    [("m.vectors.csv", "in0,in1,out0\n1,1,3\n"), ("bmllint.toml", '[[models]]\nfiles = ["*.onnx"]\ninputs = 2\n')],
)
def test_an_onnx_file_alone_needs_vectors_or_a_table(cli, write, name, text):
    write("m.onnx", UNCONVERTIBLE)
    assert "ONX012" not in cli("check", ".").out + cli("check", "--skip-non-models", "m.onnx").out
    assert run_check(cli, "m.onnx") == ["ONX012"]
    write(name, text)
    assert "ONX012" in run_check(cli, ".")
    assert "ONX012" in run_check(cli, "--skip-non-models", "m.onnx")
    assert "ONX012" in run_check(cli, "--skip-non-models", name)


def test_vectors_that_only_the_onnx_file_has_are_run(cli, write):
    write("xml/m.xml", build_network_xml(LEFT)), write("onnx/m.onnx", graphs.build_network(LEFT))
    write("onnx/m.vectors.csv", "in0,in1,out0\n1,1,30\n")
    assert sorted(run_check(cli, ".")) == ["ONX002", "VEC001"]
