"""A .bml file and XML of an unknown layout are checked through their ONNX source."""

import pytest

import bmllint
from corpus import onnx_writer, xml_writer
from tests.support import plc_projects

LAYERS = [([[2.0]], [1.0], "identity")]  # y = 2 x + 1
SOURCE = onnx_writer.build_network(LAYERS)
BINARY = b"$MLlib_BML$\0"
GATE = ("--input-range", "0:1", "--output-range", "0:3.5")
VECTORS = xml_writer.render_vectors([0.123456, 0.512345, 0.987654], [1.246912, 2.02469, 2.975308])
SCALED_VECTORS = xml_writer.render_vectors([0.123456, 0.512345, 0.987654], [3.46912, 11.2469, 20.75308])


def render_unknown_layout(**transformations):
    text = xml_writer.render_document(xml_writer.build_mlp(LAYERS), **transformations)
    return text.replace("mlp_neural_network", "other_model").replace("mlp_fp32_engine", "other_engine")


@pytest.mark.parametrize("arguments", [(), ("m.bml",), ("m.onnx",)])
@pytest.mark.parametrize(
    ("vectors", "code"), [(VECTORS, 0), (SCALED_VECTORS, 1), (None, 1)], ids=["agree", "differ", "none"]
)
def test_gate_of_a_binary_model_needs_agreeing_vectors(cli, write, arguments, vectors, code):
    write("m.onnx", SOURCE)
    write("m.bml", BINARY)
    if vectors:
        write("m.vectors.csv", vectors)
    run = cli("check", *arguments, *GATE)
    assert (run.code, "RNG003" in run.out) == (code, code == 0), run.out
    assert "the parameters and transformations of m.bml" in run.out


def test_configured_source_of_a_binary_model(cli, write):
    write("training/v2.onnx", SOURCE)
    write("plc/m.bml", BINARY)
    write("plc/m.vectors.csv", VECTORS)
    table = '[[models]]\nfiles = ["plc/*.bml"]\nonnx = "training/v2.onnx"\ninput-range = "0:1"\noutput-range = "0:2"'
    write("bmllint.toml", table)
    for path in (".", "plc", "plc/m.bml", "plc/m.vectors.csv", "training/v2.onnx", "bmllint.toml"):
        assert cli("check", path, "--format", "json").rules == ["RNG001"], path


def test_table_of_a_binary_model_applies_to_its_source(cli, write):
    write("onnx/m.onnx", SOURCE)
    write("bml/m.bml", BINARY)
    write("bml/m.vectors.csv", VECTORS)
    write("bmllint.toml", '[[models]]\nfiles = ["bml/*.bml"]\ninput-range = "0:1"\noutput-range = "0:2"')
    for arguments in ((), ("bml",), ("bml/m.vectors.csv",), ("bmllint.toml",)):
        assert cli("check", *arguments, "--format", "json").rules == ["RNG001"]


@pytest.mark.parametrize(
    ("vectors", "errors"), [(SCALED_VECTORS, ["RNG001"]), (VECTORS, ["RNG001", "VEC001"])], ids=["agree", "differ"]
)
def test_unknown_layout_uses_the_source_with_its_own_transformations(cli, write, vectors, errors):
    write("m.onnx", SOURCE)
    write("m.xml", render_unknown_layout(before=([10.0], [0.0])))
    write("m.vectors.csv", vectors)
    findings = cli("check", *GATE, "--format", "json").findings
    assert sorted(finding["rule"] for finding in findings if finding["severity"] == "error") == errors
    for report_format in ("text", "html"):
        report = cli("check", *GATE, "--format", report_format).out
        assert "its source m.onnx was used instead" in report and "ONX002" not in report


def test_unknown_layout_that_lacks_the_scaler_of_its_source_fails(cli, write):
    scaler = onnx_writer.make_node("Scaler", "raw", "x", offset=[5.0], scale=[0.1])
    write("m.onnx", onnx_writer.build_network(LAYERS, before=[scaler], inputs={"raw": ["rows", 1]}))
    write("m.xml", render_unknown_layout())
    assert cli("check").code == 1
    write("m.xml", render_unknown_layout(before=([0.1], [-0.5])))
    assert cli("check").code == 0


@pytest.mark.parametrize(
    ("name", "content"), [("force.xml", render_unknown_layout()), ("force.bml", BINARY)], ids=["xml", "bml"]
)
def test_plc_call_is_checked_against_the_source(cli, write, name, content):
    path = plc_projects.FORCE.replace("force.xml", name)
    variables = f"fb : FB_MllPrediction; {plc_projects.BUFFERS}"
    program = plc_projects.main(variables, plc_projects.render_load(path) + plc_projects.render_predict())
    plc_projects.save_project(program, models={})
    write(f"models/{name}", content)
    write("models/force.onnx", SOURCE)
    assert "PLC010" in cli("check", "--format", "json").rules


def test_load_raises_without_an_engine():
    with pytest.raises(bmllint.ModelError, match="does not know the layout"):
        bmllint.load(render_unknown_layout().encode())
    with pytest.raises(bmllint.ModelError):
        bmllint.load(onnx_writer.insert_unsupported_operator(SOURCE))
