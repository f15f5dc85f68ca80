import subprocess
from pathlib import Path

import pytest

from tests.conftest import VALID
from tests.support.plc_projects import (
    BUFFERS,
    WEAR,
    main,
    make_model_program,
    render_load,
    render_predict,
    save_files,
    save_project,
)

COMMENT = "// bmllint: ignore[PLC010] stub"


def save_program(count, comment, variables="", more=""):
    save_project(make_model_program(variables, f"{render_predict(count)} {comment}\n{more}"))


@pytest.mark.parametrize(
    ("comment", "rules"),
    [
        (COMMENT, []),
        ("(* bmllint: ignore[call-dimensions] stub *)", []),
        ("// see the ticket; BMLLINT:ignore[plc010] stub", []),
        ("// bmllint: ignore[PLC011, PLC010] stub", ["SUP001"]),
        ("// bmllint: ignore[PLC010]", ["SUP002"]),
        ("(* bmllint: ignore[PLC010] *)", ["SUP002"]),
        ("// bmllint: ignore[PLC] stub", ["PLC010", "SUP002"]),
        ("// bmllint: ignore stub", ["PLC010", "SUP002"]),
        (f"\n{COMMENT}", ["PLC010", "SUP001"]),
        (f"sText := '{COMMENT}';", ["PLC010"]),
        ("// bmllint: fine", ["PLC010"]),
    ],
)
def test_comment_suppresses_its_rule_on_its_line(cli, comment, rules):
    save_program("3", comment, "sText : STRING;")
    assert cli("check", "--format", "json").rules == rules


def test_reason_is_in_the_record(cli):
    save_program("3", "(* bmllint: ignore[PLC010] sensor 4 is not installed *)")
    [suppressed] = [each for file in cli("check", "--format", "json").json["files"] for each in file["suppressed"]]
    assert (suppressed["suppressed_by"], suppressed["reason"]) == ("comment", "sensor 4 is not installed")
    assert "1 finding suppressed by a comment" in cli("check").out.splitlines()[-1]


@pytest.mark.parametrize(
    ("arguments", "is_reported"),
    [
        ([], True),
        (["Plc/MAIN.TcPOU"], True),
        (["--ignore", "PLC011"], True),
        (["models/force.xml"], False),
        (["--ignore", "PLC010"], False),
    ],
    ids=str,
)
def test_unused_comment_is_reported_only_if_the_rule_ran_on_every_model(cli, arguments, is_reported):
    save_program("4", COMMENT, "fb2 : FB_MllPrediction;", render_load(WEAR, "fb2") + render_predict("9", "fb2"))
    assert ("SUP001" in cli("check", *arguments, "--format", "json").rules) is is_reported


def test_comment_on_an_unknown_argument_is_not_unused(cli):
    save_program("nCount", COMMENT, "nCount AT %I* : UDINT;")
    assert cli("check", "--format", "json").rules == []


def test_comment_is_not_unused_if_the_model_is_invalid(cli):
    save_program("4", COMMENT)
    Path("models/force.xml").write_text(Path("models/force.xml").read_text().replace('vals="', 'vals="x', 1))
    run = cli("check", "--format", "json")
    assert (run.code, "SUP001" in run.rules) == (1, False)


@pytest.mark.parametrize(
    ("path", "pattern", "rules"),
    [
        ("bmllint.toml", "Plc/*.TcPOU", []),
        ("Plc/bmllint.toml", "MAIN.TcPOU", []),
        ("bmllint.toml", "Plc/Other.TcPOU", ["PLC010"]),
        ("other/bmllint.toml", "*.TcPOU", ["PLC010"]),
    ],
)
@pytest.mark.parametrize("argument", [".", "models/force.xml"])
def test_per_file_ignores_apply_to_the_file_of_the_finding(cli, argument, path, pattern, rules):
    subprocess.run(["git", "init", "-q"], check=True)
    save_program("3", "")
    save_files({path: f'[per-file-ignores]\n"{pattern}" = ["call-dimensions"]'})
    run = cli("check", argument, "--format", "json")
    assert (run.rules, run.json["summary"]["suppressed"]["per-file-ignores"]) == (rules, int(not rules))
    assert rules or Path(path) in [Path(each["path"]) for each in run.json["files"][0]["evidence"]]


@pytest.mark.parametrize("report_format", ["text", "github", "azure", "msvc"])
def test_quiet_prints_only_the_last_line_of_a_passing_run(cli, report_format):
    full = cli("check", VALID, "--format", report_format).out.splitlines()
    assert len(full) > 1
    assert cli("check", VALID, "--format", report_format, "--quiet").out.splitlines() == full[-1:]


def test_quiet_keeps_errors_and_complete_report_files(cli):
    save_program("3", "")
    run = cli("check", "--quiet", "--report", "text:report.txt")
    assert (run.code, "error[PLC010]" in run.out, "note:" in run.out) == (1, True, False)
    assert "note:" in Path("report.txt").read_text()


def test_configuration_beside_plc_source_is_an_input_of_its_models(cli):
    subprocess.run(["git", "init", "-q"], check=True)
    save_program("3", "")
    save_files({"Plc/bmllint.toml": "[per-file-ignores]"})
    assert cli("check", "Plc/bmllint.toml", "--format", "json").rules == ["PLC010"]


def test_unchecked_instance_of_another_project_does_not_hide_an_unused_comment(cli):
    save_program("4", COMMENT)
    unknown = main(f"fb : FB_MllPrediction; {BUFFERS} sPath AT %I* : STRING;", render_load("sPath") + render_predict())
    save_project(unknown, directory="Other")
    assert cli("check", "--format", "json").rules == ["SUP001"]
