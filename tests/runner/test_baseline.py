import json
import subprocess
from hashlib import sha256
from pathlib import Path

import pytest

import bmllint
from tests.conftest import EXPECTED, FAULTY, read_valid_model
from tests.support.plc_projects import (
    MODELS,
    main,
    make_model_program,
    render_load,
    render_predict,
    save_files,
    save_project,
)

WRITE, USE = ("--write-baseline", "b.json"), ("--baseline", "b.json")
GATE = ("--input-range", "-1:1", "--output-range", "0:0.001")
FORMAT_1 = """{
  "bmllint-baseline": 1,
  "findings": [
    {
      "file": "Plc/MAIN.TcPOU",
      "model": "models/force.xml",
      "rule": "PLC010",
      "anchor": "MAIN.fb.Predict@nDataInpDim",
      "subject": "3",
      "message": "MESSAGE"
    },
    {
      "file": "models/wear.xml",
      "rule": "PLC004",
      "anchor": "MLlib_XML_File/MachineLearningModel/CustomAttributes@",
      "subject": "Line/Owner",
      "message": "MESSAGE"
    },
    {
      "file": "models/wear.xml",
      "rule": "RUN004",
      "sha256": "DIGEST",
      "message": "MESSAGE"
    }
  ]
}
""".replace("DIGEST", sha256(MODELS["models/wear.xml"].encode()).hexdigest())


def save_program(*counts):
    save_project(make_model_program(body="\n".join(map(render_predict, counts))))


def save_attribute_contract(name, more=""):
    table = f'[[models]]\nfiles = ["models/wear.xml"]\nattributes = {{ "{name}" = "str" }}\n{more}'
    save_files({"bmllint.toml": table})


def read_entries():
    return json.loads(Path("b.json").read_text())["findings"]


def test_format_1_is_written_and_read(cli):
    save_program("3")
    save_attribute_contract("Line/Owner", 'require = ["vectors"]')
    assert cli("check", *WRITE).code == 0
    text = Path("b.json").read_bytes().decode()
    for entry in read_entries():
        text = text.replace(json.dumps(entry["message"]), '"MESSAGE"')
    assert text == FORMAT_1
    save_files({"b.json": FORMAT_1})
    run = cli("check", *USE, "--format", "json")
    assert (run.code, run.json["summary"]["suppressed"]["baseline"]) == (0, 3)


@pytest.mark.parametrize(
    ("counts", "error_count"), [(["4", "\n3"], 0), (["3", "3"], 1), (["3", "2"], 1), (["2"], 1)], ids=str
)
def test_entry_suppresses_one_finding_on_any_line(cli, counts, error_count):
    save_program("3")
    cli("check", *WRITE)
    save_program(*counts)
    assert cli("check", *USE, "--format", "json").rules == ["PLC010"] * error_count


def test_finding_about_another_name_is_new(cli):
    save_files(MODELS)
    save_attribute_contract("Line/Owner")
    cli("check", *WRITE)
    save_attribute_contract("Line/Site")
    assert cli("check", *USE, "--format", "json").rules == ["PLC004"]


def test_gate_entry_holds_only_for_the_same_model(cli):
    save_files({"a.xml": (text := MODELS["models/force.xml"])})
    assert [cli("check", *GATE, *option).code for option in ((), WRITE, USE)] == [1, 0, 0]
    save_files({"a.xml": text + "\n"})
    assert cli("check", *GATE, *USE).code == 1


def test_findings_beyond_the_display_limit_are_recorded(cli):
    attributes = ", ".join(f'"Line/A{index}" = "str"' for index in range(25))
    save_files({**MODELS, "bmllint.toml": f'[[models]]\nfiles = ["models/wear.xml"]\nattributes = {{ {attributes} }}'})
    cli("check", *WRITE)
    run = cli("check", *USE)
    assert (run.code, len(read_entries())) == (0, 25)
    assert "25 findings suppressed by the baseline" in run.out.splitlines()[-1]


@pytest.mark.parametrize("name", EXPECTED)
def test_written_baseline_passes_every_model_that_can_be_evaluated(cli, monkeypatch, tmp_path, name):
    monkeypatch.chdir(FAULTY)
    arguments = ["check", name, "--format", "json", "--fail-on", "warning", *EXPECTED[name]["arguments"]]
    written = cli(*arguments, "--write-baseline", tmp_path / "b.json")
    run = cli(*arguments, "--baseline", tmp_path / "b.json")
    assert (run.code, run.rules) == (written.code, written.rules)
    assert run.json["summary"]["obsolete_baseline_entries"] == []
    reasons = {record["reason"] for file in run.json["files"] for record in file["coverage"]}
    if reasons & {"invalid-engines", "file-unreadable"} or name.startswith(("RUN001", "RUN002", "RUN003")):
        assert run.code
    elif run.json["summary"]["engines"]:
        assert run.code == 0


def test_entry_written_by_hand_cannot_pass_an_invalid_model(cli):
    save_files({"a.xml": read_valid_model("hand-mlp").replace('vals="', 'vals="x', 1)})
    [finding] = bmllint.check("a.xml")
    entry = {"file": "a.xml", "rule": finding.rule, "anchor": finding.anchor, "subject": finding.message.split('"')[1]}
    save_files({"b.json": json.dumps({"bmllint-baseline": 1, "findings": [entry]})})
    assert cli("check", *USE).code == 1


@pytest.mark.parametrize(
    ("arguments", "is_obsolete"),
    [
        ([], True),
        (["models/force.xml"], True),
        (["models/wear.xml"], False),
        (["--ignore", "PLC010"], False),
        (["--plc", "false"], False),
    ],
    ids=str,
)
def test_entry_is_obsolete_only_if_its_rule_ran(cli, arguments, is_obsolete):
    save_program("3")
    cli("check", *WRITE)
    save_program("4")
    run = cli("check", *USE, "--fail-on", "warning", *arguments)
    assert (run.code, "the entry for PLC010" in run.out) == (0, is_obsolete)
    cli("check", *WRITE, *arguments)
    assert len(read_entries()) == (not is_obsolete)


def test_entry_is_kept_if_the_run_lacks_its_evidence(cli):
    save_files({"a.xml": MODELS["models/force.xml"]})
    cli("check", *GATE, *WRITE)
    before = read_entries()
    cli("check", *WRITE)
    assert before and read_entries() == before


def test_entries_of_a_deleted_model_are_removed_by_a_run_over_its_directory(cli):
    save_files(MODELS)
    cli("check", "--require", "vectors", *WRITE)
    Path("models/wear.xml").unlink()
    cli("check", "models/force.xml", "--require", "vectors", *WRITE)
    assert len(read_entries()) == 2
    cli("check", "models", "--require", "vectors", *WRITE)
    assert [entry["file"] for entry in read_entries()] == ["models/force.xml"]


def test_reason_is_reported_and_kept(cli):
    save_program("3")
    cli("check", *WRITE)
    save_files({"b.json": Path("b.json").read_text().replace('"rule"', '"reason": "<b>old</b>", "rule"')})
    before = read_entries()
    cli("check", *WRITE)
    assert read_entries() == before
    assert "&lt;b&gt;old&lt;/b&gt;" in cli("check", *USE, "--format", "html").out
    results = cli("check", *USE, "--format", "sarif").json["runs"][0]["results"]
    assert [result["suppressions"] for result in results if result["ruleId"] == "PLC010"] == [
        [{"kind": "external", "status": "accepted", "justification": "<b>old</b>"}]
    ]


def test_key_applies_in_any_directory_in_workers_and_in_python(cli, monkeypatch):
    save_program("3")
    subprocess.run(["git", "init", "-q"], check=True)
    assert not [each for each in bmllint.check(".", write_baseline="b.json") if each.severity == "error"]
    save_files({"bmllint.toml": 'baseline = "b.json"', "models/bmllint.toml": "effort = 2"})
    digest = sha256(Path("b.json").read_bytes()).hexdigest()
    monkeypatch.chdir("models")
    run = cli("check", "--format", "json", "--jobs", "2")
    assert run.code == 0
    [file, _] = run.json["files"]
    assert [each["sha256"] for each in file["evidence"] if each["kind"] == "baseline"] == [digest]
    assert [engine["result"] for engine in file["engine_results"]] == ["passed"]
    assert not [each for each in bmllint.check("force.xml") if each.severity == "error"]


def test_hook_checks_the_models_of_a_changed_baseline(cli):
    save_program("3")
    cli("check", *WRITE)
    save_files({"bmllint.toml": 'baseline = "b.json"'})
    for command in ("init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm t"):
        subprocess.run(["git", *command.split()], check=True)
    save_files({"b.json": '{"bmllint-baseline": 1, "findings": []}'})
    subprocess.run(["git", "add", "."], check=True)
    assert cli("check", "--hook", "--format", "json").rules == ["PLC010"]


@pytest.mark.parametrize("option", ["--baseline", "--write-baseline"])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<xml/>", "not valid JSON"),
        ('{"name": "package"}', "not a baseline"),
        ('{\n<<<<<<< HEAD\n"a": 1}', "merge conflict"),
        ('{"bmllint-baseline": 2, "findings": []}', "upgrade bmllint"),
        ('{"bmllint-baseline": 1, "findings": [{"file": 1, "rule": "X1"}]}', "entry 1"),
    ],
)
def test_invalid_file_is_rejected_and_unchanged(cli, option, content, message):
    save_files({**MODELS, "b.json": content})
    run = cli("check", option, "b.json")
    assert (run.code, message in run.err, Path("b.json").read_text()) == (2, True, content)


def test_missing_baseline_is_an_error(cli):
    save_files(MODELS)
    run = cli("check", *USE)
    assert (run.code, "--write-baseline b.json" in run.err) == (2, True)


@pytest.mark.parametrize("option", [USE, WRITE])
def test_report_cannot_replace_the_baseline(cli, option):
    save_program("3")
    cli("check", *WRITE)
    assert cli("check", *option, "--report", "json:b.json").code == 2
    assert len(read_entries()) == 1


def test_another_missing_model_in_the_same_variable_is_new(cli):
    def save_loading_program(name):
        declaration = f"fb : FB_MllPrediction; sPath : STRING := 'C:/Boot/models/{name}.xml';"
        save_project(main(declaration, render_load("sPath")))

    save_loading_program("force2")
    assert [cli("check", *option).code for option in ((), WRITE, USE)] == [1, 0, 0]
    save_loading_program("force3")
    assert cli("check", *USE).code == 1
