"""A transformation is compared with the source's scaler by its effect, and --fix inserts a missing one."""

import re

import numpy as np
import pytest

import bmllint
from corpus.onnx_writer import build_network, make_node
from tests.support.onnx_pairs import HIDDEN, LAYERS, OUTPUT, RAW, build_network_xml, get_message

ROWS = np.array([[10.0, 18.0], [13.0, 25.0], [6.0, 21.0]])
MEAN, DEVIATION = np.array([10.123456, 20.0]), np.array([3.0, 8.0])
OUTPUT_SCALER = np.array([2.0, 4.0]), np.array([100.0, -1.0])


def build_source(mean=MEAN, layers=LAYERS):
    before = [make_node("Sub", "raw mean", "centered"), make_node("Div", "centered deviation", "x")]
    after = [make_node("Mul", "y scale", "m"), make_node("Add", "m offset", "z")]
    scale, offset = OUTPUT_SCALER
    return build_network(layers, before, after, RAW, "z", mean=mean, deviation=DEVIATION, scale=scale, offset=offset)


def build_scaled_xml(mean):
    return build_network_xml(before=(1 / DEVIATION, -mean / DEVIATION), after=OUTPUT_SCALER)


def write_files(directory, text, source, vector_error=0.0):
    hidden = np.tanh((ROWS - MEAN) / DEVIATION @ HIDDEN[0].T + HIDDEN[1])
    outputs = (hidden @ OUTPUT[0].T + OUTPUT[1]) * OUTPUT_SCALER[0] + OUTPUT_SCALER[1] + vector_error
    np.savetxt(directory / "m.vectors.csv", np.c_[ROWS, outputs], delimiter=",", header="x0,x1,y0,y1", comments="")
    (directory / "m.onnx").write_bytes(source)
    (directory / "m.xml").write_bytes(text.encode())
    return directory / "m.xml"


@pytest.mark.parametrize(
    ("mean", "error", "expected"),
    [
        (10.123456, 0, "ONX002 .* for every input"),
        (10.123456, 5e-5, "ONX002 .* to five digits"),
        (10.123456, 0.01, "ONX001 the offset of input 0"),
        (2345678.0, 3.0, "ONX001 the offset of input 0"),
    ],
)
def test_scaler_is_judged_by_its_effect(mean, error, expected):
    means = np.array([mean, 20.0])
    message = get_message(build_scaled_xml(means + np.array([error, 0])), build_source(means))
    assert re.match(expected, message)
    assert ("for every input" in message) == (error == 0)


def test_json_has_the_mismatching_input(cli, tmp_path):
    path = write_files(tmp_path, build_scaled_xml(MEAN + 1), build_source())
    [data] = (
        finding["data"] for finding in cli("check", path, "--format", "json").findings if finding["rule"] == "ONX001"
    )
    for key, model in (("outputs", path), ("source_outputs", path.with_suffix(".onnx"))):
        np.testing.assert_allclose(data[key], bmllint.load(model).predict(data["inputs"]), rtol=1e-6)
    assert data["outputs"] != data["source_outputs"]


def replace_auxiliary(text, replacement):
    return re.sub(r"(?s)<AuxiliarySpecifications>.*</AuxiliarySpecifications>", replacement, text)


UNSCALED = build_network_xml()
LAYOUTS = {
    "plain": UNSCALED,
    "crlf-and-spaces": UNSCALED.replace("\n", "\r\n").replace("\t", "  "),
    "one-line": re.sub(r">\s+<", "><", UNSCALED),
    "no-auxiliary": replace_auxiliary(UNSCALED, ""),
    "empty-auxiliary": replace_auxiliary(UNSCALED, "<AuxiliarySpecifications />"),
    "has-output": build_network_xml(after=OUTPUT_SCALER),
    "has-input": build_network_xml(before=(1 / DEVIATION, -MEAN / DEVIATION)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_fix_inserts_the_missing_transformations(cli, tmp_path, layout):
    path = write_files(tmp_path, LAYOUTS[layout], build_source())
    assert cli("check", path, "--fix").code == 0
    [finding] = bmllint.check(path, select=["ONX", "VEC", "TAG"])[:1]
    assert "for every input" in finding.message
    fixed = path.read_bytes().decode()
    if layout == "crlf-and-spaces":
        assert "\r\n        <InputTransformation " in fixed and fixed.count("\n") == fixed.count("\r\n")
    if layout.startswith("has-"):
        assert {*LAYOUTS[layout].splitlines()} < {*fixed.splitlines()}


@pytest.mark.parametrize("fault", ["vectors", "vectors-not-selected", "weights", "other-transformation"])
def test_fix_changes_nothing_unless_all_else_agrees(cli, tmp_path, fault):
    text = build_scaled_xml(MEAN + 1) if fault == "other-transformation" else UNSCALED
    layers = [HIDDEN, (OUTPUT[0] + np.eye(2, 3), *OUTPUT[1:])] if fault == "weights" else LAYERS
    path = write_files(tmp_path, text, build_source(layers=layers), vector_error=fault.startswith("vectors"))
    selection = ["--select", "ONX003"] if fault == "vectors-not-selected" else []
    assert cli("check", path, "--fix", *selection).code == 1
    assert path.read_bytes().decode() == text
