"""Conditions, evidence and engine results in the JSON and HTML reports."""

import hashlib
import os
import threading

import pytest
from lxml import html

from corpus import xml_writer as writer

CONFIGURATION = """
runtime-version = "3.1.241103.0"

[[models]]
files = ["m.xml"]
inputs = ["speed"]
outputs = ["torque"]
input-range = "-1.375:1.625"
output-range = ":47.5"
atol = 0.00123
"""
REQUIREMENTS = """
[[models.requirements]]
name = "gentle in reverse"
input-range = "-1:0"
output-range = ":0.5"

[[models.requirements]]
name = "gentle forwards"
input-range = "0:1"
output-range = ":0.5"
"""


def make_linear_document(*slopes, **keywords):
    return writer.render_document(*(writer.build_mlp([([[slope]], [0.0], "identity")]) for slope in slopes), **keywords)


def compute_digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def get_table_rows(page, title):
    [table] = page.xpath(f"//h3[.='{title}']/following-sibling::table[1]")
    return [[" ".join(cell.itertext()) for cell in row] for row in table.xpath("tr | tbody/tr")]


@pytest.fixture
def reports(cli, tmp_path):
    """The first file of the JSON report, and the page."""

    def run(*arguments):
        done = cli("check", *arguments, "--format", "json", "--report", "html:report.html")
        return done.json["files"][0], html.fromstring((tmp_path / "report.html").read_bytes())

    return run


def test_conditions_and_evidence(reports, write):
    model, configuration = write("m.xml", make_linear_document(2)), write("bmllint.toml", CONFIGURATION)
    vectors = write("m.vectors.csv", "speed,torque\n0.5,1.0005\n1.25,2.5\n4.0,8.0\n")
    file, page = reports("m.xml")

    conditions = file["conditions"]
    assert (conditions["input_range"], conditions["output_range"]) == ([[-1.375, 1.625]], [[None, 47.5]])
    assert (conditions["atol"], conditions["runtime_version"]) == (0.00123, "3.1.241103.0")
    assert (conditions["input_names"], conditions["configuration_files"]) == (["speed"], ["bmllint.toml"])
    assert file["sha256"] == compute_digest(model)
    used = [
        ["vectors", "m.vectors.csv", compute_digest(vectors)],
        ["configuration", "bmllint.toml", compute_digest(configuration)],
    ]
    assert [list(evidence.values()) for evidence in file["evidence"]] == used == get_table_rows(page, "Files used")
    [comparison] = file["comparisons"]
    assert (comparison["largest_difference"], comparison["tolerance"]) == pytest.approx((0.0005, 0.00123))
    assert dict(get_table_rows(page, "Conditions")) == {
        "Input range": "input 0 (speed): -1.375 to 1.625",
        "Output limits": "output 0 (torque): at most 47.5",
        "Tolerance": "absolute 0.00123",
        "Runtime version": "3.1.241103.0",
        "Configuration": "bmllint.toml",
    }
    assert "leaves out 1 of 3 rows" in page.text_content()
    assert "Response to input 0 (speed)" in page.text_content()


def test_a_range_from_an_attribute_is_stated_in_numbers(reports, write):
    write("m.xml", make_linear_document(2, custom=['<Meta arrfp64_Range="-3,4.5"/>']))
    file, page = reports("m.xml", "--input-range", "Meta/Range")
    assert file["conditions"]["input_range"] == [[-3, 4.5]]
    assert dict(get_table_rows(page, "Conditions"))["Input range"].endswith(
        '-3 to 4.5 from the custom attribute "Meta/Range"'
    )


def test_a_changed_severity_is_a_condition(reports, write):
    write("bmllint.toml", '[severity]\nRNG002 = "warning"\n')
    file, page = reports(write("m.xml", make_linear_document(2)))
    assert file["conditions"]["severity"] == {"RNG002": "warning"}
    assert dict(get_table_rows(page, "Conditions"))["Severities changed"] == "RNG002: warning"


def test_every_model_lists_unchecked_items(reports, write):
    write("bare.xml", make_linear_document(2))
    write("m.xml", make_linear_document(2))
    write("m.vectors.csv", writer.render_vectors([0.5], [1.0]))
    file, page = reports("bare.xml", "m.xml", "missing.xml")
    assert file["missing_evidence"] == ["vectors", "onnx", "output-range", "plc", "runtime-version"]
    unchecked = {
        section.findtext("summary/h2"): section.find_class("unchecked")[0].text_content()
        for section in page.find_class("file")
    }
    assert "no vectors were given" in unchecked["bare.xml"]
    assert "vectors" not in unchecked["m.xml"]
    assert "limits on the outputs" in unchecked["m.xml"]
    assert unchecked["missing.xml"] == "everything, since the check failed"


def test_a_merged_file_has_a_result_for_each_engine(reports, write):
    text = make_linear_document(1, 2, 3, references=["left", "middle", "right"])
    write("m.vectors.csv", writer.render_vectors([0.53125] * 3, [0.53125, 7.53125, 1.59375], range(3)))
    file, page = reports(write("m.xml", text))
    results = [(engine["reference"], engine["result"], engine["rules"]) for engine in file["engine_results"]]
    assert results == [("left", "passed", []), ("middle", "failed", ["VEC001"]), ("right", "passed", [])]
    assert get_table_rows(page, "Engines")[:2] == [
        ["Failed", 'engine 1 ("middle")', "VEC001", "vectors"],
        ["Passed", 'engine 0 ("left")', "none", "vectors"],
    ]


def test_no_engine_passes_in_a_file_that_the_runtime_cannot_load(reports, write):
    file, _ = reports(write("m.xml", make_linear_document(1, 2)), "--runtime-version", "3.1.200902.0")
    assert [engine["result"] for engine in file["engine_results"]] == ["failed", "failed"]


def test_settings_of_one_engine_are_stated(reports, write):
    write("m.xml", make_linear_document(1, 2, references=["left", "right"]))
    write("bmllint.toml", '[[models]]\nfiles = ["m.xml"]\ninput-range = "0:1"\nper-engine.right.input-range = "0:7"\n')
    file, page = reports("m.xml")
    left, right = file["engine_results"]
    assert (left["conditions"], right["conditions"]["input_range"]) == (None, [[0, 7]])
    assert dict(get_table_rows(page, "Conditions"))["Engine settings"].split() == [
        "engine",
        "1",
        '("right")',
        "Input",
        "range:",
        "every",
        "input:",
        "0",
        "to",
        "7",
    ]


def test_requirements_are_listed_by_name(cli, reports, write):
    write("m.xml", make_linear_document(2))
    write("bmllint.toml", CONFIGURATION + REQUIREMENTS)
    file, page = reports("m.xml")
    results = [(gate["name"], gate["result"]) for gate in file["gates"]]
    assert results == [(None, "proved"), ("gentle in reverse", "proved"), ("gentle forwards", "broken")]
    assert file["gates"][2]["reached"] == [[0, 2]]
    assert get_table_rows(page, "Limits and requirements")[0][:3] == [
        "Broken",
        'Requirement "gentle forwards"',
        "input 0 (speed): 0 to 1",
    ]
    for name in ("text", "junit", "github"):
        text = cli("check", "m.xml", "--format", name).out
        assert 'requirement "gentle in reverse" is proved' in text
        assert 'requirement "gentle forwards" is broken' in text


def test_the_summary_states_the_loosest_of_many_agreements(cli, write):
    for number in range(8):
        write(f"m{number}.xml", make_linear_document(2))
        write(f"m{number}.vectors.csv", writer.render_vectors([0.5], [1.004 if number == 5 else 1.001]))
    assert (
        "m0.xml: 1 vector agrees (largest difference 0.001, tolerance 0.01)"
        in cli("check", "m0.xml", "--atol", "0.01").out
    )
    note, _verdict = cli("check", "--atol", "0.01").out.splitlines()
    assert "m5.xml: 1 vector agrees (largest difference 0.004, tolerance 0.01)" in note


def test_vectors_whose_rule_is_switched_off_are_no_evidence(reports, write):
    write("m.vectors.csv", writer.render_vectors([0.5], [1.0]))
    file, _ = reports(write("m.xml", make_linear_document(2)), "--ignore", "VEC001")
    assert (file["comparisons"], file["engine_results"][0]["evidence"]) == ([], [])
    assert "the vectors, since VEC001 is switched off" in file["unchecked"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_read_again_for_its_hash(reports, write, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    content = writer.render_vectors([0.5], [1.0]).encode()
    threading.Thread(target=pipe.write_bytes, args=[content], daemon=True).start()
    file, _ = reports(write("m.xml", make_linear_document(2)), "--vectors", "pipe")
    assert file["evidence"] == [{"kind": "vectors", "path": "pipe", "sha256": hashlib.sha256(content).hexdigest()}]
