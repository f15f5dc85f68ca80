"""The reports state what the coverage records say, as sentences and as data."""

import re
import shutil

import pytest
from lxml import html

from bmllint.reports.coverage import format_coverage, list_unchecked
from bmllint.results.coverage import CheckKind, Coverage, CoverageStatus
from bmllint.vectors.coverage import VectorsReason
from corpus import xml_writer as writer
from tests.conftest import VALID, read_valid_model

REQUIREMENT = """[[models]]
files = ["m.xml"]
inputs = ["speed", "load"]
input-range = "-3:3,0:100"
[[models.requirements]]
name = "gentle"
input-range = { load = ":20" }
output-range = ":40"
"""


def read_table(cli, title, *options):
    page = html.fromstring(cli("check", "--format", "html", *options).out)
    rows = page.xpath("//h3[.=$title]/following-sibling::table[1]/tbody/tr", title=title)
    return [[" ".join(cell.itertext()) for cell in row] for row in rows]


def test_counterexample_has_every_input(cli, write):
    slopes = [(-1.0) ** index for index in range(150)]
    write("m.xml", writer.render_document(writer.build_mlp([([slopes], [0.0], "identity")])))
    options = ("--input-range", "-1:1", "--output-range", ":149.5")
    [counterexample] = cli("check", "--format", "json", *options).json["files"][0]["gates"][0]["counterexamples"]
    assert counterexample == {"input": pytest.approx(slopes), "output": 0, "value": pytest.approx(150), "limit": 149.5}
    [(_, violation, point)] = read_table(cli, "Counterexamples", *options)
    assert violation.endswith("above 149.5")
    assert list(map(float, point.split(", "))) == counterexample["input"]


def test_counterexample_of_a_forbidden_label(cli):
    options = ("--input-range", "-9:9", "--format", "json")
    *allowed, forbidden = cli("bounds", VALID / "hand-svc.xml", *options).json["labels"]["possible"]
    labels = ",".join(map(str, allowed))
    gate = cli("check", VALID / "hand-svc.xml", "--labels", labels, *options).json["files"][0]["gates"][0]
    assert [(entry["value"], entry["output"]) for entry in gate["counterexamples"]] == [(forbidden, None)]


def test_excluded_and_skipped_files_are_named_and_counted(cli, write):
    write("m.xml", read_valid_model("axis"))
    write("retired.xml", read_valid_model("axis"))
    write("other.xml", "<other/>")
    write("detector.onnx", (VALID / "axis.onnx").read_bytes())
    write("bmllint.toml", 'exclude = ["retired.xml"]')
    assert "; 1 other XML file skipped; 1 ONNX file skipped; 1 file excluded)" in cli("check").out
    summary = cli("check", "--format", "json").json["summary"]
    assert summary["excluded_files"] == [{"path": "retired.xml", "excluded_by": "bmllint.toml"}]
    assert sorted(summary["skipped_files"]) == ["detector.onnx", "other.xml"]
    assert {row[0] for row in read_table(cli, "Excluded and skipped files")} == {
        "retired.xml",
        "detector.onnx",
        "other.xml",
    }


def test_requirement_of_an_invalid_model_is_listed(cli, write):
    write("m.xml", read_valid_model("axis").replace('int64_rows="6"', 'int64_rows="7"'))
    write("bmllint.toml", REQUIREMENT)
    [requirement] = cli("check", "--format", "json").json["files"][0]["conditions"]["requirements"]
    assert (requirement["name"], requirement["input_range"]) == ("gentle", {"load": [None, 20]})
    [(status, title, input_range, outputs)] = read_table(cli, "Limits and requirements")
    assert (status, title, input_range) == ("Not checked", 'Requirement "gentle"', "load: at most 20")
    assert "at most 40" in outputs


@pytest.mark.parametrize(("options", "status"), [((), "checked"), (("--ignore", "PLC"), "not-checked")])
def test_each_plc_call_is_listed(cli, tmp_path, options, status):
    shutil.copytree(VALID.parent / "press", tmp_path, dirs_exist_ok=True)
    records = cli("check", "--format", "json", *options).json["files"][0]["coverage"]
    [record] = [record for record in records if record["call"]]
    call = record["call"]
    assert (record["status"], call["instance"], call["method"], call["line"]) == (status, "MAIN.fbForce", "Predict", 25)
    [(shown_status, name, location, _)] = read_table(cli, "PLC calls", *options)
    assert (shown_status.lower().replace(" ", "-"), name) == (status, "MAIN.fbForce.Predict")
    assert re.match(r"Plc.MAIN\.TcPOU:25:", location)


def test_snapshot_and_columns_are_reported(cli, write):
    write("m.xml", read_valid_model("axis"))
    write("inputs.csv", "speed,load\n0.5,20\n")
    assert cli("eval", "m.xml", "--inputs", "inputs.csv", "--output", "m.vectors.csv").code == 0
    assert "a snapshot that bmllint eval wrote" in cli("check").out
    [comparison] = cli("check", "--format", "json").json["files"][0]["comparisons"]
    assert (comparison["snapshot"], len(comparison["input_columns"])) == (True, 2)
    [(source, columns, *_)] = read_table(cli, "Vectors")
    assert "snapshot" in source
    assert " and ".join(comparison["input_columns"]) in columns


def test_vectors_records_of_several_engines_give_one_sentence():
    records = [
        Coverage(CheckKind.VECTORS, CoverageStatus.NOT_CHECKED, VectorsReason.NO_ROWS, engine, f"engine {engine}")
        for engine in (1, 2)
    ]
    assert format_coverage(records[0]) == "engine 1 against vectors"
    assert list_unchecked(records) == ["engine 1 and engine 2 against vectors"]
