"""Path file types, member order, input precision, and findings that several instances share."""

import shutil
from pathlib import Path

import pytest

from corpus.onnx_writer import build_network
from corpus.plc_writer import build_dut, build_pou
from tests.conftest import FAULTY
from tests.support.plc_projects import (
    BUFFERS,
    main,
    make_model_program,
    make_wrapper_block,
    render_load,
    render_predict,
    run_plc_check,
    save_project,
)


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (r"'C:\models\force.xlm'", ["PLC023"]),
        (r"'C:\models\force'", ["PLC023"]),
        (r"'C:\models\force.json'", ["PLC023"]),
        (r"CONCAT(sTyped, '\force.txt')", ["PLC023"]),
        (r"'C:\models\force.ONNX'", ["PLC024"]),
        ("CONCAT(sTyped, '.onnx')", ["PLC024"]),
        (r"'C:\models\FORCE.BML'", []),
        ("''", []),
        (r"CONCAT('C:\models\', sEmpty)", []),
        (r"CONCAT('C:\models\force_', sEmpty)", []),
        (r"CONCAT('C:\models.v2\force', sTyped)", []),
        ("CONCAT(sTyped, 'force')", []),
    ],
)
def test_path_must_name_a_loadable_file(cli, path, expected):
    variables = f"fb : FB_MllPrediction; sTyped : STRING; sEmpty : STRING := ''; {BUFFERS}"
    save_project(main(variables, render_load(path) + render_predict()))
    assert run_plc_check(cli).rules == expected


@pytest.mark.parametrize("name", ["absent.xml", "force.txt"])
def test_unit_test_may_load_a_bad_path(cli, name):
    body = render_load(rf"'C:\models\{name}'")
    suite = build_pou("FUNCTION_BLOCK FB_Test EXTENDS TcUnit.FB_TestSuite VAR fb : FB_MllPrediction; END_VAR", body)
    save_project(suite, main("suite : FB_Test;", "TcUnit.RUN();"))
    assert [finding["severity"] for finding in run_plc_check(cli).findings] == ["warning"]


@pytest.mark.parametrize(
    ("members", "expected"),
    [
        ("fSpeed, fLoad, fOilTemp, fAge", []),
        ("fLoad, fSpeed, fOilTemp, fAge", ["PLC025"]),
        ("speed, load, age, oil_temp", ["PLC025"]),
        ("in_load, in_speed, in_oil_temp, in_age, spare", ["PLC025"]),
        ("fLoad, fSpeed, fOther, fAge", []),
    ],
)
def test_struct_members_follow_the_signal_names(cli, members, expected):
    struct = build_dut(f"TYPE ST_In : STRUCT {members} : REAL; END_STRUCT END_TYPE")
    save_project(struct, make_model_program("st : ST_In;", render_predict(data="ADR(st)")))
    table = '[[models]]\nfiles = ["models/force.xml"]\ninputs = ["speed", "load", "oil_temp", "age"]'
    Path("bmllint.toml").write_text(table)
    assert run_plc_check(cli).rules == expected


@pytest.mark.parametrize(("first_output", "needs_fp32"), [("3.0000", True), ("2.0000", False)])
def test_lreal_is_reported_only_if_the_vectors_need_fp32(cli, first_output, needs_fp32):
    shutil.copytree(FAULTY / "PLC026-lreal-tree-input", ".", dirs_exist_ok=True)
    vectors = Path("sample-models/sample.vectors.csv")
    vectors.write_text(vectors.read_text().replace("3.0000", first_output))
    assert run_plc_check(cli).rules == ["PLC026"] * needs_fp32
    assert ("REAL (fp32) is recommended" in cli("info", "sample-models/sample.xml").out) == needs_fp32


@pytest.mark.parametrize(("path", "rule"), [(r"'C:\models\force.xml'", "PLC010"), (r"'C:\models\gone.xml'", "PLC020")])
def test_one_wrong_line_is_one_finding_with_its_instances(cli, path, rule):
    station = make_wrapper_block("FB_Station", "", render_load(path) + render_predict("3"))
    loop = "FOR i := 1 TO 20 DO a[i](); END_FOR spare();"
    save_project(station, main("a : ARRAY[1..20] OF FB_Station; spare : FB_Station; i : INT;", loop))
    [finding] = run_plc_check(cli).findings
    assert finding["rule"] == rule
    assert finding["message"].startswith("MAIN.a[1].fb ")
    assert finding["message"].endswith("the same applies to MAIN.a[2..20].fb and MAIN.spare.fb")


def test_two_wrong_lines_stay_two_findings(cli):
    station = make_wrapper_block("FB_Station", "VAR_INPUT n : UDINT; END_VAR", render_load() + render_predict("n"))
    save_project(station, main("a, b : FB_Station;", "a(n := 3);\nb(n := 3);"))
    assert run_plc_check(cli).rules == ["PLC010", "PLC010"]


@pytest.mark.parametrize(("count", "expected"), [("4", []), ("3", ["PLC010"])])
def test_binary_model_is_checked_against_its_source_except_for_engines_and_attributes(cli, count, expected):
    source = build_network([([[1.0, 2.0, 3.0, 4.0], [4.0, 3.0, 1.0, 2.0]], [0.0, 1.0], "identity")])
    body = "fb.GetCustomAttribute_fp64('Meta/Gain', fGain);" + render_predict(count, engine="1")
    models = {"models/force.onnx": source, "models/force.bml": b"$MLlib_BML$\0"}
    save_project(make_model_program("fGain : LREAL;", body), models=models)
    Path("bmllint.toml").write_text('require = ["plc"]')
    result = run_plc_check(cli)
    assert result.rules == expected
    assert "the custom attributes of models/force.bml cannot be read" in result.text
