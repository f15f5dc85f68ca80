"""Tests every format on results that are constructed directly."""

import json
from xml.etree import ElementTree

import jsonschema
import pytest
from lxml import html

from bmllint.diagnostics.finding import RelatedLocation, ReportedFinding, Severity, SourceRange
from bmllint.plc.coverage import PlcReason
from bmllint.reports import formats
from bmllint.reports.notebook import Findings
from bmllint.results.check_result import FileResult, RuleDocumentation, RunResult
from bmllint.results.coverage import CheckKind, Coverage, CoverageStatus
from bmllint.vectors.coverage import VectorsReason
from tests.conftest import EXTERNAL_DATA, needs_external_data

IN_SOURCE = ReportedFinding(
    "PLC900",
    "input-count",
    Severity.ERROR,
    "MAIN.fbModel passes 1 input, but the model takes 14",
    "Plc/MAIN.TcPOU",
    SourceRange(127, 20, 127, 26, ("count := ", "nCount", ",")),
    [
        RelatedLocation("its only value", SourceRange(33, 26, 33, 27, ("nCount : UDINT := ", "1", ";"))),
        RelatedLocation("declared here", SourceRange(7, 5, 7, 9, ("<", "Size", "/>")), "models/force.xml"),
    ],
    "pass 14",
)
IN_GRAPH = IN_SOURCE._replace(path="force.onnx", location=SourceRange(part='node "Gemm_3"'), related=[])
RULES = {
    "PLC900": RuleDocumentation("PLC900", "input-count", Severity.ERROR, "manual", False, "Counts must match.", {})
}
PROGRAM = [
    FileResult("models/force.xml", elsewhere=[IN_SOURCE]),
    FileResult(IN_SOURCE.path, [IN_SOURCE], is_model=False),
]


def make_unchecked(subject):
    return Coverage(CheckKind.VECTORS, CoverageStatus.NOT_CHECKED, VectorsReason.NO_ROWS, subject=subject)


def make_run_result(*files, coverage=()):
    return RunResult(files, 0, Severity.ERROR, RULES, coverage=coverage)


def render(name, *files, coverage=()):
    return formats.render_report(name, make_run_result(*files, coverage=coverage)).decode()


def test_a_finding_in_plc_source_as_text():
    assert render("text", *PROGRAM).splitlines() == [
        "error[PLC900] MAIN.fbModel passes 1 input, but the model takes 14",
        "   --> Plc/MAIN.TcPOU:127:20",
        "127 | count := nCount,",
        "    |          ^^^^^^",
        " 33 | nCount : UDINT := 1;",
        "    |                   - its only value",
        "   --> models/force.xml:7: declared here",
        "help: pass 14",
        "",
        "Failed: 1 error, 0 warnings (1 file, 0 engines, 0 vectors)",
    ]


@pytest.mark.parametrize("name", formats.FORMATS)
def test_every_format_includes_related_locations(name):
    text = render(name, *PROGRAM)
    for expected in ("MAIN.TcPOU", "127", "33", "its only value", "models/force.xml", "declared here", "pass 14"):
        assert expected in text


def test_a_model_fails_by_a_finding_in_another_file_which_counts_once():
    cases = ElementTree.fromstring(render("junit", *PROGRAM)).iter("testcase")
    assert [case[0].tag for case in cases] == ["failure", "failure"]
    page = html.fromstring(render("html", *PROGRAM))
    assert page.xpath("//*[@id='overview']/tbody/@data-status") == ["failed", "failed"]
    assert "In Plc/MAIN.TcPOU:" in page.get_element_by_id("file-models/force.xml").text_content()
    report = json.loads(render("json", *PROGRAM))
    model, source = report["files"]
    assert (model["result"], model["findings"], model["elsewhere"]) == ("failed", [], source["findings"])
    assert source["findings"][0]["path"] == "Plc/MAIN.TcPOU"
    assert (report["summary"]["files"], report["summary"]["errors"]) == (1, 1)


@pytest.mark.parametrize("name", formats.FORMATS)
def test_graph_location_has_name_and_no_line(name):
    text = render(name, FileResult(IN_GRAPH.path, [IN_GRAPH]))
    assert "Gemm_3" in text
    assert not any(line in text for line in ("onnx:1", "onnx(1", "line=", "linenumber=", "startLine"))


@needs_external_data
def test_sarif_matches_schema_for_all_location_types():
    schema = json.loads((EXTERNAL_DATA / "peers" / "sarif-schema-2.1.0.json").read_text(encoding="utf-8"))
    text = render("sarif", *PROGRAM, FileResult(IN_GRAPH.path, [IN_GRAPH]), coverage=[make_unchecked("feed.bml")])
    jsonschema.validate(json.loads(text), schema)


@pytest.mark.parametrize("name", [name for name, report_format in formats.FORMATS.items() if report_format.has_summary])
def test_passing_run_lists_notes_and_unchecked_items(name):
    parameters = {"instances": ["MAIN.fbModel"]}
    calls = Coverage(CheckKind.PLC, CoverageStatus.CHECKED, PlcReason.INSTANCES_CHECKED, parameters=parameters)
    file = FileResult("m.xml", coverage=[make_unchecked("the second engine"), calls])
    text = render(name, file, coverage=[make_unchecked("feed.bml, which is binary")])
    for expected in ("the second engine", "the calls of MAIN.fbModel", "feed.bml, which is binary"):
        assert expected in text


def test_identical_notes_are_grouped():
    files = [FileResult(f"{number}.xml", coverage=[make_unchecked("engine 1")]) for number in range(1000)]
    assert render("text", *files).splitlines()[:-1] == [
        "note: 0.xml, 1.xml, 2.xml, 3.xml, 4.xml and 995 more: not checked: engine 1 against vectors"
    ]


def test_a_notebook_gets_a_list_that_shows_as_a_table():
    finding = IN_SOURCE._replace(message="<script>alert(1)</script>")
    result = make_run_result(FileResult(finding.path, [finding], coverage=[make_unchecked("engine 1")]))
    findings = Findings(result, lambda: result)
    assert findings == [finding]
    page = html.fromstring(findings._repr_html_())
    assert not page.xpath("//script")
    cells = [cell.text_content() for cell in page.iter("td")]
    assert cells[:3] == ["error", "PLC900 input-count", "Plc/MAIN.TcPOU:127:20"]
    assert cells[3].startswith(finding.message)
    assert "not checked: engine 1 against vectors" in page.text_content()
    passed = make_run_result(FileResult("m.xml"))
    assert "Passed" in Findings(passed, lambda: passed)._repr_html_()
