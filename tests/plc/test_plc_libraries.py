"""Applications joined to the library projects of their repository."""

import json
from pathlib import Path

import pytest

from corpus.plc_writer import build_dut, build_gvl, build_pou, build_task
from tests.support.plc_projects import (
    BUFFERS,
    main,
    make_model_program,
    make_wrapper_block,
    render_load,
    render_predict,
    render_reference,
    run_plc_check,
    save_linked_project,
)

pytestmark = pytest.mark.usefixtures("in_tmp_path")

WRAPPER = make_wrapper_block("FB_Model", "VAR_INPUT n : UDINT; END_VAR", render_load() + render_predict("n"))
SIZES = build_gvl("Sizes", "VAR_GLOBAL CONSTANT cCount : UDINT := 7; END_VAR")
SIZED_WRAPPER = make_wrapper_block("FB_Model", "", render_load() + render_predict("Sizes.cCount"))


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)


def save_application(count, type_name="FB_Model", **reference):
    program = main(f"model : {type_name};", f"model(n := {count});")
    save_linked_project("App", program, build_task("Task", "MAIN"), references=[render_reference("Lib", **reference)])


@pytest.mark.parametrize("type_name", ["FB_Model", "ML.FB_Model"])
@pytest.mark.parametrize(("count", "expected"), [(4, []), (3, ["PLC010"])])
def test_library_wrapper_is_checked_for_the_application_instance(cli, type_name, count, expected):
    save_linked_project("Lib", WRAPPER)
    save_application(count, type_name, namespace="ML")
    result = run_plc_check(cli)
    assert result.rules == expected
    assert "MAIN.model.fb" in result.text


@pytest.mark.parametrize("path", ["Lib/FB_Model.TcPOU", "Lib/Lib.plcproj", "App/Task.TcTTO", "models/force.xml"])
def test_hook_checks_the_application_for_each_file(cli, path):
    save_linked_project("Lib", WRAPPER)
    save_application(3)
    assert run_plc_check(cli, "--skip-non-models", path).rules == ["PLC010"]


def test_record_hashes_library_and_task_files(cli):
    save_linked_project("Lib", WRAPPER)
    save_application(4)
    text = run_plc_check(cli, "models/force.xml").text
    assert all(json.dumps(path) in text for path in ("Lib/Lib.plcproj", "Lib/FB_Model.TcPOU", "App/Task.TcTTO"))


def test_plc_option_selects_applications_and_keeps_their_libraries(cli):
    save_linked_project("Lib", WRAPPER)
    save_application(3)
    Path("bmllint.toml").write_text('plc = ["App/**"]')
    assert run_plc_check(cli).rules == ["PLC010"]


def test_library_of_another_company_is_unread(cli):
    save_linked_project("Lib", WRAPPER)
    save_application(3, company="Other")
    assert run_plc_check(cli).rules == []


def test_library_of_a_library_is_joined(cli):
    save_linked_project("Core", WRAPPER)
    outer = build_pou("FUNCTION_BLOCK FB_Outer VAR_INPUT n : UDINT; END_VAR VAR m : FB_Model; END_VAR", "m(n := n);")
    save_linked_project("Lib", outer, references=[render_reference("Core")])
    save_application(3, "Lib.FB_Outer")
    [finding] = run_plc_check(cli).findings
    assert finding["message"].startswith("MAIN.model.m.fb passes 3 inputs")


@pytest.mark.parametrize(("value", "expected"), [("4", []), ("2 * 2", []), ("3", ["PLC010"]), ("GVL.cOwn", [])])
def test_application_overrides_a_library_parameter(cli, value, expected):
    save_linked_project("Lib", SIZES, SIZED_WRAPPER)
    own_list = build_gvl("GVL", "VAR_GLOBAL CONSTANT cOwn : UDINT := 4; END_VAR")
    reference = render_reference("Lib", parameters=[("SIZES", "CCOUNT", value)])
    save_linked_project("App", main("model : FB_Model;", "model();"), own_list, references=[reference])
    result = run_plc_check(cli)
    assert result.rules == expected
    for finding in result.findings:
        origin = finding["related"][0]
        assert origin["path"] == "App/App.plcproj"
        assert "<Value>3<" in Path(origin["path"]).read_text().splitlines()[origin["line"] - 1]


def test_each_application_has_its_own_overrides(cli):
    save_linked_project("Lib", SIZES, SIZED_WRAPPER)
    for title, value in (("Right", 4), ("Wrong", 5)):
        reference = render_reference("Lib", parameters=[("Sizes", "cCount", value)])
        save_linked_project(title, main(f"fb{title} : FB_Model;", f"fb{title}();"), references=[reference])
    [finding] = run_plc_check(cli).findings
    assert finding["message"].startswith("MAIN.fbWrong.fb passes 5 inputs")


@pytest.mark.parametrize(("type_name", "expected"), [("Lib.ST_Sample", []), ("ST_Sample", ["PLC011"])])
def test_own_type_shadows_the_library_type(cli, type_name, expected):
    save_linked_project("Lib", build_dut("TYPE ST_Sample : STRUCT a : ARRAY[1..4] OF REAL; END_STRUCT END_TYPE"))
    own_type = build_dut("TYPE ST_Sample : STRUCT a : ARRAY[1..2] OF REAL; END_STRUCT END_TYPE")
    program = make_model_program(f"st : {type_name};", render_predict(data="ADR(st)"))
    save_linked_project("App", program, own_type, references=[render_reference("Lib")])
    assert run_plc_check(cli).rules == expected


def test_program_of_a_library_task_is_checked_without_the_overrides(cli):
    demo = make_model_program("", render_predict("Sizes.cCount"))
    save_linked_project("Lib", SIZES, demo, build_task("Demo", "MAIN"))
    save_linked_project("App", main(), references=[render_reference("Lib", parameters=[("Sizes", "cCount", 5)])])
    [finding] = run_plc_check(cli).findings
    assert (finding["severity"], finding["message"].partition(",")[0]) == ("error", "MAIN.fb passes 7 inputs")


def test_projects_that_reference_each_other_are_still_checked(cli):
    save_linked_project("Lib", WRAPPER, references=[render_reference("App")])
    save_application(3)
    assert run_plc_check(cli).rules == ["PLC010"]


@pytest.mark.parametrize("argument", [".", "models/force.xml"])
def test_summary_reports_a_reference_without_an_instance(cli, argument):
    save_linked_project("App", main(), references=[render_reference("Tc3_MLL")])
    run = cli("check", argument)
    assert (run.code, "references Tc3_MLL but no FB_MllPrediction instance" in run.out) == (0, True)


@pytest.mark.parametrize(
    "source",
    [
        ("FB_Chart.TcPOU", f'<TcPlcObject Version="1.2.0.0"><POU Name="FB_Chart">{"QUJD" * 40}</POU></TcPlcObject>'),
        ("FB_Chart.TcPOU", "QUJD" * 40),
        ("FB_Chart.st", "FUNCTION_BLOCK FB_Chart END_FUNCTION_BLOCK"),
    ],
    ids=["encoded object", "encoded file", "other suffix"],
)
def test_summary_reports_an_unsupported_source_format(cli, source):
    save_linked_project("App", make_model_program("", render_predict()), source)
    run = cli("check", ".")
    assert (run.code, f"{source[0]}, which cannot be read" in run.out) == (0, True)


@pytest.mark.parametrize(("parameters", "expected"), [((), ["PLC010"]), ([("Sizes", "cCount", 4)], [])])
def test_unused_library_block_is_checked_unless_its_parameters_are_overridden(cli, parameters, expected):
    save_linked_project("Lib", SIZES, SIZED_WRAPPER)
    save_linked_project("App", main(), references=[render_reference("Lib", parameters=parameters)])
    assert run_plc_check(cli).rules == expected


@pytest.mark.parametrize(
    "reference",
    [
        '<LibraryReference Include="lib,1.2.0,Example"><Namespace>ML</Namespace></LibraryReference>',
        '<LibraryReference Include="Lib, newest (Example)"><Namespace>ML</Namespace></LibraryReference>',
        render_reference("Slot", "ML")
        + '<PlaceholderResolution Include="Slot"><Resolution>Lib, 1.0 (Example)</Resolution></PlaceholderResolution>',
    ],
    ids=["commas", "parentheses", "resolved placeholder"],
)
def test_reference_spellings(cli, reference):
    save_linked_project("Lib", WRAPPER)
    save_linked_project("App", main("model : ml.FB_Model;", "model(n := 3);"), references=[reference])
    assert run_plc_check(cli).rules == ["PLC010"]


@pytest.mark.parametrize(
    "count",
    ["cCount", "Sizes.cCount", "Lib.cCount", "Lib.Sizes.cCount", ".cCount", "Lib.E_Size.Large", "Lib.F_Count()"],
)
def test_library_value_reaches_a_call_in_the_application(cli, count):
    enumeration = build_dut("TYPE E_Size : (Large := 7); END_TYPE")
    save_linked_project("Lib", SIZES, enumeration, build_pou("FUNCTION F_Count : UDINT", "F_Count := 7;"))
    save_linked_project("App", make_model_program("", render_predict(count)), references=[render_reference("Lib")])
    [finding] = run_plc_check(cli).findings
    assert "passes 7 inputs" in finding["message"]


def test_qualified_only_reference_hides_unqualified_names(cli):
    save_linked_project("Lib", SIZES)
    reference = render_reference("Lib", settings="<QualifiedOnly>true</QualifiedOnly>")
    save_linked_project("App", make_model_program("", render_predict("cCount")), references=[reference])
    assert run_plc_check(cli).rules == []


def test_library_code_resolves_names_in_the_library(cli):
    save_linked_project("Lib", build_gvl("Sizes", "VAR_GLOBAL CONSTANT cCount : UDINT := 4; END_VAR"), SIZED_WRAPPER)
    save_linked_project("App", SIZES, main("model : FB_Model;", "model();"), references=[render_reference("Lib")])
    result = run_plc_check(cli)
    assert (result.rules, "plc-unknown-argument" in result.text) == ([], False)


def test_task_may_call_a_library_program(cli):
    program = build_pou(
        f"PROGRAM PRG_Model VAR fb : FB_MllPrediction; {BUFFERS} END_VAR", render_load() + render_predict("3")
    )
    save_linked_project("Lib", program)
    save_linked_project("App", build_task("Task", "Lib.PRG_Model"), references=[render_reference("Lib")])
    assert [finding["severity"] for finding in run_plc_check(cli).findings] == ["error"]


def test_same_block_name_in_library_and_application(cli):
    save_linked_project("Lib", WRAPPER)
    derived = build_pou("FUNCTION_BLOCK FB_Model EXTENDS Lib.FB_Model", "SUPER^();")
    program = main("model : FB_Model;", "model(n := 3);")
    save_linked_project("App", derived, program, references=[render_reference("Lib")])
    assert run_plc_check(cli).rules == ["PLC010"]


def test_instantiated_library_gives_no_note_of_its_own(cli):
    save_linked_project("Lib", WRAPPER, references=[render_reference("Tc3_MLL")])
    save_application(4)
    assert "not checked:" not in cli("check", ".").out


def test_unreadable_library_file_is_one_finding_for_all_applications(cli):
    save_linked_project("Lib", make_wrapper_block("FB_Model", "", "IF bReady THEN " + render_predict()))
    for title in ("First", "Second"):
        save_linked_project(title, main("model : FB_Model;", "model();"), references=[render_reference("Lib")])
    assert run_plc_check(cli).rules == ["PLC022"]
