"""How PLC findings appear in reports."""

import re
from pathlib import Path

import pytest

import bmllint
from bmllint.reports.formats import FORMATS
from corpus.plc_writer import build_gvl
from tests.conftest import ROOT
from tests.support.plc_projects import (
    BUFFERS,
    main,
    make_mlp_xml,
    make_model_program,
    render_load,
    render_predict,
    run_plc_check,
    save_files,
    save_project,
)


@pytest.fixture
def wrong_count(cli):
    """Return the line and column of the argument. Its value is defined on line 5 of the global variable list."""
    save_project(
        build_gvl("G", "VAR_GLOBAL CONSTANT\nn : UDINT := 5;\nEND_VAR"),
        make_model_program("", "\n" + render_predict("G.n")),
    )
    lines = Path("Plc/MAIN.TcPOU").read_text(encoding="utf-8").splitlines()
    return next((number, line.index("G.n") + 1) for number, line in enumerate(lines, 1) if "G.n" in line)


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_carries_the_finding(cli, wrong_count, name):
    run = cli("check", "--format", name)
    assert run.code == 1
    for words in ("PLC010", "MAIN.fb passes 5 inputs", "MAIN.TcPOU", "force.xml", str(wrong_count[0])):
        assert words in run.out.replace("\\.", ".")


def test_finding_has_argument_origin_and_model_locations(cli, wrong_count):
    (finding,) = run_plc_check(cli).findings
    assert (finding["line"], finding["column"]) == wrong_count
    assert [Path(other["path"]).name for other in finding["related"]] == ["G.TcGVL", "force.xml"]
    assert finding["related"][0]["line"] == 5


def test_msvc_gives_the_full_path(cli, wrong_count):
    line, column = wrong_count
    assert cli("check", "--format", "msvc").out.startswith(
        f"{Path('Plc/MAIN.TcPOU').absolute()}({line},{column}): error PLC010: "
    )


def test_the_python_api_and_worker_processes_agree(cli, wrong_count):
    save_files({f"more/{number}.xml": make_mlp_xml(2, 1) for number in range(300)})
    assert run_plc_check(cli, ".", "--jobs", "2").rules == ["PLC010"]
    assert [finding.rule for finding in bmllint.check("models/force.xml") if finding.rule[:3] == "PLC"] == ["PLC010"]


def test_a_fault_of_the_call_alone_is_reported_once_for_several_models(cli):
    twin_path = r"'C:\models\twin.xml'"
    body = f"IF b THEN {render_load()} ELSE {render_load(twin_path)} END_IF {render_predict(caller='1')}"
    save_project(main(f"fb : FB_MllPrediction; b : BOOL; {BUFFERS}", body))
    save_files({"models/twin.xml": make_mlp_xml(4, 2)})
    assert run_plc_check(cli).rules == ["PLC015"]


def test_source_is_escaped_in_terminal_output(cli):
    save_project(make_model_program("", render_load(r"'C:\models\$1B[31m$0A::error::x.xml'")))
    out = cli("check").out
    assert "PLC020" in out and "\x1b" not in out and "\n::error" not in out


def test_the_plugin_in_the_manual(cli):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "plc.md").read_text(encoding="utf-8"), re.DOTALL)
    save_files({"call_rules.py": code})
    for engines, rules in ((1, []), (2, ["ACME002"])):
        save_project(make_model_program("", render_predict()), models={"models/force.xml": make_mlp_xml(4, 2, engines)})
        assert cli("check", "--plugin", "call_rules.py", "--format", "json").rules == rules
