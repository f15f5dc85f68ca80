import json
import re
from urllib.parse import unquote

import jsonschema
import pytest
from junitparser import Error, Failure, JUnitXml

from bmllint.reports.formats import FORMATS, is_report
from tests.conftest import EXTERNAL_DATA, needs_external_data, read_valid_model

NAME = "Prüf stand/axis, 50%;x].xml"
HOSTILE = "&#10;::error::x&#13;##vso[task.complete]%0A ##[error][/b]&#x9b;2J&lt;b&gt;]]&gt;"
BROKEN = read_valid_model("hand-mlp").replace('"3.1.230217.0"', f'"{HOSTILE}"').replace("int64_Axis", "uint_Axis")


@pytest.fixture(autouse=True)
def project(write):
    write(NAME, BROKEN)
    write("good.xml", read_valid_model("hand-svr"))


@needs_external_data
def test_sarif_matches_its_schema(cli, write):
    write("good.vectors.csv", "in0,out0\n0,5\n")
    schema = json.loads((EXTERNAL_DATA / "peers" / "sarif-schema-2.1.0.json").read_text(encoding="utf-8"))
    jsonschema.validate(cli("check", ".", "missing.xml", "--format", "sarif").json, schema)


def test_sarif(cli):
    [run] = cli("check", "--format", "sarif").json["runs"]
    assert [(r["ruleId"], r["level"]) for r in run["results"]] == [("VER001", "error"), ("TYP003", "warning")]
    location = run["results"][1]["locations"][0]["physicalLocation"]
    assert re.fullmatch(r"[\w%/.]+", uri := location["artifactLocation"]["uri"], re.ASCII)
    assert unquote(uri) == NAME
    region = location["region"]
    assert (
        BROKEN.split("\n")[region["startLine"] - 1][region["startColumn"] - 1 : region["endColumn"] - 1]
        == 'uint_Axis="3"'
    )
    for result in run["results"]:
        rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
        assert rule["id"] == result["ruleId"]
        assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))


def test_sarif_doubles_braces_and_has_the_fingerprint_that_github_reads(cli, write):
    def get_first_result():
        return cli("check", "m.xml", "--format", "sarif").json["runs"][0]["results"][0]

    text = read_valid_model("hand-mlp").replace('"3.1.230217.0"', '"{0}"')
    write("m.xml", text)
    before = get_first_result()
    assert '"{{0}}"' in before["message"]["text"]
    write("m.xml", text.replace("<CustomAttributes>", "\n\n<CustomAttributes>"))
    assert get_first_result()["locations"] != before["locations"]
    assert (
        get_first_result()["partialFingerprints"]["primaryLocationLineHash"]
        == before["partialFingerprints"]["primaryLocationLineHash"]
    )


def test_msvc_has_one_line_for_each_finding_with_its_full_path(cli, tmp_path):
    *findings, _note, verdict = cli("check", NAME, "--format", "msvc").out.splitlines()
    parsed = [re.fullmatch(r"(.+)\((\d+),(\d+)\): (error|warning) (\w+): .+", line).groups() for line in findings]
    assert [(line, severity, rule) for _, line, _, severity, rule in parsed] == [
        ("9", "error", "VER001"),
        ("5", "warning", "TYP003"),
    ]
    assert {path for path, *_ in parsed} == {str(tmp_path / NAME)}
    assert verdict.startswith("Failed: ")


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("model", ["good.xml", NAME])
def test_generated_report_is_recognized(cli, tmp_path, name, model):
    cli("check", model, "--format", name, "--output", "report")
    assert is_report((tmp_path / "report").read_bytes())


@pytest.mark.parametrize(
    "text",
    [
        "",
        read_valid_model("axis"),
        '{"version": "1.0", "name": "files"}',
        "[1, 2]",
        '<?xml version="1.0"?>\n<testsuites name="pytest"/>',
        "<!DOCTYPE html>\n<html><title>Acceptance</title></html>",
        "Passed: 0 errors, 0 warnings (1 file, 1 engine, 0 vectors)\nSigned on Monday.\n",
    ],
    ids=lambda text: text[:12],
)
def test_other_files_are_not_recognized_as_reports(text):
    assert not is_report(text.encode())


def test_junit(cli, write):
    write("warned.xml", read_valid_model("hand-mlp").replace("int64_Axis", "uint_Axis"))

    def get_outcomes(*arguments):
        cli("check", *arguments, "--format", "junit", "--output", "out/junit.xml")
        [suite] = JUnitXml.fromfile("out/junit.xml")
        assert suite.tests == len(list(suite))
        return {case.name: [type(result) for result in case.result] for case in suite}

    assert get_outcomes(".", "gone.xml") == {"good.xml": [], "warned.xml": [], NAME: [Failure], "gone.xml": [Error]}
    assert get_outcomes("warned.xml", "--fail-on", "warning") == {"warned.xml": [Failure]}
    assert list(get_outcomes("out/junit.xml", "--skip-non-models")) == ["no models"]


def test_github(cli):
    commands = [
        re.fullmatch(r"::(\w+) (.*?)::(.*)", line) for line in cli("check", "--format", "github").out.splitlines()
    ]
    error, warning = filter(None, commands)
    properties = {key: unquote(value) for key, value in (pair.split("=") for pair in warning[2].split(","))}
    assert (error[1], warning[1]) == ("error", "warning")
    assert properties == {
        "file": NAME,
        "line": "5",
        "endLine": "5",
        "col": "28",
        "endColumn": "41",
        "title": "TYP003 unknown-prefix",
    }
    assert "%0A " in unquote(error[3])
    assert unquote(warning[3]).startswith(f"{NAME}:5:28: TYP003 ")


def test_azure(cli):
    commands = re.findall(r"##vso\[task\.logissue (.*?)\](.*)", cli("check", "--format", "azure").out)
    properties = [dict(pair.split("=") for pair in listed.rstrip(";").split(";")) for listed, _ in commands]
    assert [(p["type"], p["code"], p["linenumber"]) for p in properties] == [
        ("error", "VER001", "9"),
        ("warning", "TYP003", "5"),
    ]
    assert properties[0]["sourcepath"].replace("%5D", "]").replace("%3B", ";").replace("%AZP25", "%") == NAME


def test_gitlab_fingerprints_differ_and_survive_unrelated_edits(cli, write):
    twice = BROKEN.replace("str_Plant", "u_Plant")
    write(NAME, twice)
    before = cli("check", "./Prüf stand", "--format", "gitlab").json
    assert {issue["location"]["path"] for issue in before} == {NAME}
    assert len({issue["fingerprint"] for issue in before}) == 3
    write(NAME, twice.replace("<CustomAttributes>", '<CustomAttributes>\n<New v_a="1"/>\n').replace("0.125", "0.25"))
    after = {issue["fingerprint"]: issue for issue in cli("check", "--format", "gitlab").json}
    for issue in before:
        assert after[issue["fingerprint"]]["location"]["lines"]["begin"] == issue["location"]["lines"]["begin"] + 2


@pytest.mark.parametrize("name", FORMATS)
def test_text_from_a_model_never_becomes_a_command(cli, write, name):
    write("##vso[task.complete].xml", BROKEN.replace("<Line ", "\n##vso[task.complete]\n::error::x\n<Line "))
    run = cli("check", "--format", name, "--diff")
    text = run.out + run.err
    assert run.code == 1
    assert not re.search(r"##vso\[task\.complete|##\[|^\s*::error::|[\x1b\x9b\r]", text, re.MULTILINE)


def test_one_run_gives_the_console_and_several_files(cli, tmp_path):
    run = cli("check", "--report", "json:a.json", "--report", "gitlab:reports/b.json")
    assert "error[VER001]" in run.out
    assert json.loads((tmp_path / "a.json").read_text())["summary"]["errors"] == 1
    assert len(json.loads((tmp_path / "reports" / "b.json").read_text())) == 2


@pytest.mark.parametrize(
    "arguments",
    [
        ("--output", "good.xml"),
        ("--report", "json:./good.vectors.csv"),
        ("--vectors", "v.csv", "--output", "v.csv"),
        ("--output", "bmllint.toml"),
        ("--output", "a.txt", "--report", "json:a.txt"),
        ("--report", "jason:a.json"),
        ("--report", "json"),
    ],
)
def test_no_report_overwrites_an_input(cli, write, tmp_path, arguments):
    for name in ("good.vectors.csv", "v.csv", "bmllint.toml"):
        write(name, "# kept\n")
    before = {path: path.read_bytes() for path in tmp_path.glob("*.*")}
    assert cli("check", *arguments).code == 2
    assert {path: path.read_bytes() for path in tmp_path.glob("*.*")} == before
