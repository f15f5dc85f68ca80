"""Source discovery, and the linking of PLC instances to models."""

import os
from pathlib import Path

import pytest

from bmllint.core.directory_cache import DirectoryCache
from bmllint.plc.program import read_program
from bmllint.plc.syntax import project as project_module
from corpus.plc_writer import build_dut, build_gvl, build_interface, build_method, build_pou, build_project
from tests.support.plc_projects import (
    BUFFERS,
    FORCE,
    MODELS,
    main,
    make_mlp_xml,
    make_model_program,
    make_wrapper_block,
    render_load,
    render_predict,
    run_plc_check,
    save_files,
    save_project,
)

WRONG = make_model_program("", render_predict("5"))
FITS, MISFITS = make_mlp_xml(4, 2), make_mlp_xml(3, 2)
BY_OPERATOR = main(f"fb : FB_MllPrediction; s : STRING; {BUFFERS}", render_load("s") + render_predict("5"))


@pytest.fixture(autouse=True)
def repository(tmp_path):
    (tmp_path / ".git").mkdir()


def make_loading_program(path, variables=""):
    return main(f"fb : FB_MllPrediction; u : STRING; {variables} {BUFFERS}", render_load(path) + render_predict())


def replace_in_file(path, old, new):
    data = Path(path).read_bytes()
    assert old.encode() in data
    Path(path).write_bytes(data.replace(old.encode(), new.encode()))


@pytest.mark.parametrize(
    "named", ["models", "Plc", "models/force.xml", "Plc/MAIN.TcPOU", "Plc/G.TcGVL", "Plc/T.TcDUT", "Plc/Plc.plcproj"]
)
@pytest.mark.parametrize("flags", [[], ["--skip-non-models"]])
def test_checking_source_or_model_gives_the_same_finding(cli, named, flags):
    save_project(WRONG, build_gvl("G", "VAR_GLOBAL END_VAR"), build_dut("TYPE T : INT; END_TYPE"))
    result = run_plc_check(cli, *flags, named)
    assert (result.rules, result.code) == (["PLC010"], 1)


def test_from_another_working_directory(cli, monkeypatch):
    save_project(WRONG)
    monkeypatch.chdir("models")
    assert run_plc_check(cli, "force.xml").rules == run_plc_check(cli, "../Plc/MAIN.TcPOU").rules == ["PLC010"]


def test_outside_a_repository_only_the_checked_directory_is_searched(cli):
    os.rmdir(".git")
    save_project(WRONG)
    assert run_plc_check(cli, ".").rules == run_plc_check(cli, "models/force.xml").rules == ["PLC010"]
    assert run_plc_check(cli, "models").rules == []


@pytest.mark.parametrize("named", ["models/wear.xml", "Plc/Old.TcPOU", "Other/MAIN.TcPOU"])
def test_hook_ignores_findings_of_unrelated_files(cli, named):
    save_project(WRONG)
    save_project(main(), directory="Other")
    save_files({"Plc/Old.TcPOU": WRONG[1]})
    assert cli("check", "--skip-non-models", named).code == 0


def test_a_note_names_its_project(cli):
    save_project(BY_OPERATOR)
    assert f"in {Path('Plc/Plc.plcproj')}, the model that MAIN.fb loads" in cli("check", "models/force.xml").out


LINKS = {
    "longest match": (r"'C:\Boot\saw\force.xml'", "far/away/saw/force.xml", "Plc/force.xml"),
    "nearest file": (r"'C:\Boot\force.xml'", "Plc/data/force.xml", "other/force.xml"),
    "letter case": (r"'c:\BOOT\Saw\FORCE.XML'", "sAW/Force.xml", "press/force.xml"),
    "binary twin": (r"'C:\saw\force.BML'", "saw/force.xml", "press/force.xml"),
    "whole name": (r"'C:\force.xml'", "a/force.xml", "Plc/old_force.xml"),
    "unknown start": (r"CONCAT(u, 'saw/force.xml')", "saw/force.xml", "Plc/force.xml"),
    "relative path": (r"'..\saw\.\force.xml'", "saw/force.xml", "Plc/force.xml"),
    "spaces and umlauts": (r"'C:\My Models\Säge 1.xml'", "My Models/säge 1.xml", "Plc/Säge 1.xml"),
    "copy of a TcCOM object": (r"'C:\Boot\force.xml'", "data/force.xml", "Plc/_MLInstall/force.xml"),
}


@pytest.mark.parametrize("name", LINKS)
def test_the_right_model_is_linked(cli, name):
    path, meant, other = LINKS[name]
    save_project(make_loading_program(path), models={meant: FITS, other: MISFITS})
    assert run_plc_check(cli).rules == []
    save_files({meant: MISFITS, other: FITS})
    assert run_plc_check(cli).rules == ["PLC010"]


@pytest.mark.parametrize(
    "path", ["''", "CONCAT(u, '.xml')", "CONCAT(u, 'orce.xml')", r"CONCAT('C:\models\', u)", r"'C:\models\'"]
)
def test_incomplete_filename_matches_no_model(cli, path):
    save_project(make_loading_program(path), models={"models/force.xml": MISFITS})
    result = run_plc_check(cli)
    assert result.rules == [] and "the model that MAIN.fb loads" in result.text


def test_an_excluded_model_is_not_replaced_by_its_namesake(cli):
    save_project(make_loading_program(r"'C:\old\force.xml'"), models={"old/force.xml": FITS, "new/force.xml": MISFITS})
    save_files({"bmllint.toml": 'exclude = ["old/**"]'})
    assert run_plc_check(cli).rules == []


@pytest.mark.parametrize("suffix", [".bml", ".onnx"])
def test_a_model_in_another_form_is_not_missing(cli, suffix):
    save_project(make_loading_program(FORCE), models={"models/wear.xml": FITS, f"models/force{suffix}": "x"})
    result = run_plc_check(cli, "Plc/MAIN.TcPOU", "models/wear.xml")
    assert result.rules == [] and "is there only as" in result.text


def test_a_renamed_model_is_noticed_by_the_hook(cli):
    save_project(make_loading_program(FORCE), models={"models/force_v2.xml": FITS})
    assert run_plc_check(cli, "--skip-non-models", "models/force_v2.xml").rules == ["PLC020"]


def test_other_xml_is_no_model(cli):
    save_project(make_loading_program(FORCE), models={"Plc/force.xml": "<Recipe/>", "data/force.xml": MISFITS})
    assert run_plc_check(cli).rules == ["PLC010"]


@pytest.mark.parametrize(
    "listed",
    [
        r"POUs\MAIN.TcPOU",
        r"pous\main.tcpou",
        r".\X\..\POUs\MAIN.TcPOU",
        r"PO%55s/MAIN.TcPOU",
        r"..\Plc\POUs\MAIN.TcPOU",
    ],
)
def test_path_variants_of_a_listed_file(cli, listed):
    save_project(("POUs/MAIN.TcPOU", WRONG[1]))
    replace_in_file("Plc/Plc.plcproj", r"POUs\MAIN.TcPOU", listed)
    assert run_plc_check(cli, "--skip-non-models", "Plc/POUs/MAIN.TcPOU").rules == ["PLC010"]


@pytest.mark.parametrize(
    ("item", "flag", "rules"),
    [
        (r'Folder Include="pous"', "true", []),
        (r'Folder Include="POUs\Old\"', "True", []),
        (r'Folder Include="POUs\Old"', "false", ["PLC010"]),
        (r'Folder Include="POUs\Ol"', "true", ["PLC010"]),
        (r'SubObject Include="MAIN.Trial"', "true", []),
    ],
)
def test_excluded_from_the_build(cli, item, flag, rules):
    save_project(
        (
            "POUs/Old/MAIN.TcPOU",
            make_model_program("", render_predict(), build_method("METHOD Trial", render_predict("5")))[1],
        )
    )
    tag = item.split()[0]
    replace_in_file(
        "Plc/Plc.plcproj", "</ItemGroup>", f"<{item}><ExcludeFromBuild>{flag}</ExcludeFromBuild></{tag}></ItemGroup>"
    )
    assert run_plc_check(cli).rules == rules


FILE_ENCODINGS = {
    "no mark and LF": lambda text: text[1:].replace("\r\n", "\n").encode(),
    "UTF-16": lambda text: text[1:].replace("utf-8", "utf-16").encode("utf-16"),
    "Windows-1252": lambda text: text[1:].encode("cp1252"),
    "as it is": str.encode,
}


@pytest.mark.parametrize("form", FILE_ENCODINGS)
def test_location_is_independent_of_file_encoding(cli, form):
    _, text = make_model_program("(* Größe € *)", "// Maß\n(* ä *) " + render_predict("5"))
    save_project(("MAIN.TcPOU", FILE_ENCODINGS[form](text)))
    (finding,) = run_plc_check(cli).findings
    assert text.splitlines()[finding["line"] - 1][finding["column"] - 1 :].startswith("5, ")


def test_missing_source_file(cli):
    save_project(main("fb : FB_MllPrediction;", render_load()), build_pou("PROGRAM Caller"))
    os.remove("Plc/Caller.TcPOU")
    assert run_plc_check(cli).rules == ["PLC022"]


def test_malformed_project_file(cli):
    save_project(WRONG)
    save_project(main(), directory="Other")
    for directory in ("Plc", "Other"):
        replace_in_file(f"{directory}/Plc.plcproj", "  <ItemGroup>", "<<<<<<< HEAD\r\n  <ItemGroup>")
    (finding,) = run_plc_check(cli).findings
    assert finding["rule"] == "PLC022" and "merge conflict" in finding["message"]


@pytest.mark.parametrize(
    ("setting", "rules"),
    [
        ("false", []),
        ("true", ["PLC010"]),
        ('["Plc/**"]', ["PLC010"]),
        ('["Plc/*.plcproj"]', ["PLC010"]),
        ('"Plc"', ["PLC010"]),
        ('["Other/**"]', []),
    ],
)
def test_plc_narrows_the_search(cli, setting, rules):
    save_project(WRONG)
    save_project(make_model_program("", render_predict()), directory="Other")
    save_files({"bmllint.toml": f"plc = {setting}"})
    assert run_plc_check(cli).rules == rules


def test_unmatched_plc_option_is_reported(cli):
    save_project(WRONG)
    save_files({"bmllint.toml": 'plc = ["Pcl/**"]'})
    assert "plc matches no .plcproj" in run_plc_check(cli).text


def write_models_table(*lines):
    save_files({"bmllint.toml": "\n".join(("[[models]]", 'files = ["models/force.xml"]', *lines))})


@pytest.mark.parametrize("named", [".", "models/force.xml", "Plc/MAIN.TcPOU", "bmllint.toml"])
def test_a_table_links_an_instance(cli, named):
    save_project(BY_OPERATOR)
    write_models_table('plc-instances = ["main.FB"]')
    result = run_plc_check(cli, "--skip-non-models", named)
    assert result.rules == ["PLC010"] and "the model that MAIN.fb loads" not in result.text


def test_a_table_links_all_instances_in_a_block(cli):
    wrapper = make_wrapper_block("FB_Model", "VAR_INPUT n : UDINT; END_VAR", "fb.Configure();" + render_predict("n"))
    save_project(
        wrapper, main("a : ARRAY[1..2] OF FB_Model; ab : FB_Model;", "a[1](n := 4); a[2](n := 5); ab(n := 6);")
    )
    write_models_table('plc-instances = ["MAIN.a"]')
    assert [finding["message"].split()[0] for finding in run_plc_check(cli).findings] == ["MAIN.a[2].fb"]


def test_a_table_that_names_no_instance_fails(cli):
    save_project(BY_OPERATOR)
    write_models_table('plc-instances = ["MAIN.fbb"]')
    result = run_plc_check(cli)
    assert result.code and "did you mean" in result.findings[0]["message"]


@pytest.mark.parametrize(
    ("source", "rules"),
    [
        (make_model_program("", render_predict()), []),
        (make_model_program(), ["RUN004"]),
        (BY_OPERATOR, ["RUN004"]),
    ],
)
def test_a_call_can_be_required(cli, source, rules):
    save_project(source)
    write_models_table('require = ["plc"]')
    assert run_plc_check(cli).rules == rules


def test_only_files_that_can_matter_are_parsed(cli, monkeypatch):
    """The bystander has all the names of the others, and reads the same program and list."""
    names = "n, i, nState : INT; fb : TON; s : STRING;"
    bystander = build_pou(
        f"FUNCTION_BLOCK FB_Other VAR {names} END_VAR",
        "(* the main part *) n := G.k; i := MAIN.k; Run();",
        build_method("METHOD Run", ""),
    )
    sources = [
        build_interface("INTERFACE I_Model", build_method("METHOD Run")),
        make_wrapper_block(
            "FB_Model IMPLEMENTS I_Model",
            "VAR_INPUT s : STRING; END_VAR VAR nState : INT; END_VAR",
            "",
            build_method(
                "METHOD Run",
                f"CASE nState OF 0: {render_load('s')} nState := 1; 1: {render_predict('G.n')} END_CASE",
            ),
        ),
        build_gvl("G", "{attribute 'qualified_only'} VAR_GLOBAL n : UDINT := 4; k : INT; model : I_Model; END_VAR"),
        main("a : FB_Model; k : INT;", f"a.s := {FORCE}; G.model := a;"),
        build_pou("PROGRAM User", "G.model.Run();"),
    ]
    save_files({**MODELS, **build_project(bystander, *sources)})
    parsed, read_source_object = [], project_module.read_source_object
    monkeypatch.setattr(
        project_module, "read_source_object", lambda file: parsed.append(file.path) or read_source_object(file)
    )
    (instance,) = read_program("Plc.plcproj", DirectoryCache()).instances
    assert instance.calls[0].arguments["nDataInpDim"].values == (4,)
    assert sorted(parsed) == sorted(name for name, _ in sources)
