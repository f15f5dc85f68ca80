"""The coverage records of PLC calls, the files that decide them, and the models that a PLC change affects."""

import hashlib
import json
import os
from pathlib import Path

import pytest

from bmllint.workspace.plc import PlcFileType
from bmllint.workspace.workspace import Workspace
from corpus.plc_writer import build_gvl, build_interface
from tests.support.plc_projects import (
    BUFFERS,
    MODELS,
    REAL,
    WEAR,
    main,
    make_mlp_xml,
    make_model_program,
    render_load,
    render_predict,
    run_plc_check,
    save_files,
    save_project,
)

MERGED = {"models/force.xml": make_mlp_xml(4, 2, 2)}
REQUIRE_PLC = {"bmllint.toml": '[[models]]\nfiles = ["models/force.xml"]\nrequire = ["plc"]'}
REJECT_ALL_CALLS = '''
from bmllint import Finding, Severity, rule
from bmllint.plugin.plc import ModelCall


@rule("ACME001", "reject-all-calls", Severity.ERROR)
def reject_call(call: ModelCall):
    """Reports every call that is matched to a model."""
    yield Finding(f"{call.model_path} with {call.argument('nDataInpDim').values}", call.place)
'''


@pytest.fixture(autouse=True)
def repository(tmp_path):
    (tmp_path / ".git").mkdir()


def render_predict_ref(reference):
    return render_predict(engine=reference).replace(".Predict(", ".PredictRef(")


def make_two_model_program(calls):
    body = f"IF b THEN {render_load()} ELSE {render_load(WEAR)} END_IF\n{calls}"
    return main(f"fb : FB_MllPrediction; b AT %I* : BOOL; {BUFFERS}", body)


def find_dependent_names(path):
    return sorted({Path(model).name for model in PlcFileType().find_dependent_models(path, Workspace({}))})


def iter_records(node):
    """Yield the coverage records of a JSON report that have a call."""
    if isinstance(node, dict) and node.get("call"):
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from iter_records(child)


def list_call_records(cli, *arguments):
    return list(iter_records(json.loads(run_plc_check(cli, *arguments).text)))


@pytest.mark.parametrize(
    ("calls", "uncovered"),
    [
        (render_predict(engine="0"), "engine 1"),
        (render_predict_ref("'right'"), "engine 0"),
        (render_predict(engine="0") + "fb.GetEngineIdFromRef('right', k);", "engine 1"),
        (render_predict(engine="0") + render_predict_ref("'right'"), None),
        (f"FOR k := 0 TO 1 DO {render_predict(engine='k')} END_FOR", None),
        (render_predict(engine="sensor"), None),
    ],
)
def test_require_needs_a_prediction_for_each_engine(cli, calls, uncovered):
    save_project(make_model_program("k : UDINT; sensor AT %I* : UDINT;", calls), models=MERGED | REQUIRE_PLC)
    result = run_plc_check(cli)
    assert result.rules == (["RUN004"] if uncovered else [])
    assert all(uncovered in finding["message"] for finding in result.findings)


def test_each_call_is_listed_with_its_location_and_engine(cli):
    save_project(
        make_model_program("", render_predict(engine="1") + "\n" + render_predict_ref("'left'")), models=MERGED
    )
    lines = Path("Plc/MAIN.TcPOU").read_text(encoding="utf-8").splitlines()
    first_line = next(number for number, line in enumerate(lines, 1) if REAL in line)
    records = list_call_records(cli)
    assert [
        (r["status"], r["call"]["instance"], r["call"]["method"], r["call"]["line"], r["engine"]) for r in records
    ] == [
        ("checked", "MAIN.fb", "Predict", first_line, 1),
        ("checked", "MAIN.fb", "PredictRef", first_line + 1, 0),
    ]


@pytest.mark.parametrize(
    ("source", "files", "reason"),
    [
        (main(f"fb : FB_MllPrediction; {BUFFERS}", render_predict()), {}, "plc-call-without-model"),
        (make_model_program("", "{IF defined(X)}" + render_predict() + "{END_IF}"), {}, "plc-unanalysed-code"),
        (
            make_model_program("", render_predict()),
            {"bmllint.toml": 'exclude = ["force.xml"]'},
            "plc-model-not-checked",
        ),
        (make_model_program("", render_predict()), {"models/force.xml": "<<<<<<<"}, "plc-model-not-checked"),
        (make_model_program("", render_predict()), {"bmllint.toml": 'ignore = ["PLC"]'}, "check-disabled"),
    ],
)
def test_an_unchecked_call_is_listed_with_its_reason(cli, source, files, reason):
    save_project(source, models=MODELS | files)
    assert [(r["status"], r["reason"], r["call"]["method"]) for r in list_call_records(cli)] == [
        ("not-checked", reason, "Predict")
    ]


@pytest.mark.parametrize("options", [[], ["--select", "PLC014"], ["--ignore", "PLC010"]])
def test_rule_selection_does_not_change_the_matching(cli, options):
    save_project(make_two_model_program(render_predict("4") + render_predict("9", engine="1")))
    (finding,) = run_plc_check(cli, ".", *options).findings
    assert finding["rule"] == "PLC014" and "wear.xml" in finding["message"]


def test_a_plugin_does_not_change_the_matching(cli):
    calls = render_predict("4") + render_predict("4", data="ADR(aIn[2])") + render_predict("9")
    save_project(make_two_model_program(calls), models=MODELS | {"reject.py": REJECT_ALL_CALLS})
    findings = cli("check", "--plugin", "reject.py", "--format", "json").findings
    messages = sorted(Path(finding["message"]).name for finding in findings if finding["rule"] == "ACME001")
    assert messages == ["force.xml with (4,)", "force.xml with (4,)", "wear.xml with (9,)"]


@pytest.mark.parametrize("options", [[], ["--ignore", "PLC010"]])
def test_the_record_hashes_every_file_that_decides_the_matching(cli, options):
    save_project(make_two_model_program(render_predict("G.n")), build_gvl("G", "VAR_GLOBAL n : UDINT := 4; END_VAR"))
    save_project(main(), directory="Unrelated", models={"Unrelated/other.xml": make_mlp_xml(3, 2)})
    report = run_plc_check(cli, "models/force.xml", *options).text
    paths = ["Plc/Plc.plcproj", "Plc/MAIN.TcPOU", "Plc/G.TcGVL", "models/wear.xml", "Unrelated/MAIN.TcPOU"]
    assert [path for path in paths if hashlib.sha256(Path(path).read_bytes()).hexdigest() in report] == paths[:-1]


def test_the_record_of_a_model_without_callers_hashes_the_analysed_files(cli):
    save_project(make_model_program("", render_predict()))
    report = run_plc_check(cli, "models/wear.xml").text
    for path in ("Plc/Plc.plcproj", "Plc/MAIN.TcPOU"):
        assert hashlib.sha256(Path(path).read_bytes()).hexdigest() in report


@pytest.mark.parametrize("path", ["Plc/MAIN.TcPOU", "Plc/Plc.plcproj"])
def test_deleting_the_caller_affects_the_model_that_requires_it(cli, path):
    save_project(make_model_program("", render_predict()), models=MODELS | REQUIRE_PLC)
    os.remove(path)
    assert find_dependent_names(path) == ["force.xml"]


def test_removing_the_call_affects_the_model_that_requires_it(cli):
    save_project(main(), models=MODELS | REQUIRE_PLC)
    assert run_plc_check(cli, "--skip-non-models", "Plc/MAIN.TcPOU").rules == ["RUN004"]


@pytest.mark.parametrize("name", ["G.TcGVL", "I_Model.TcIO"])
def test_a_deleted_declaration_affects_the_loaded_model(cli, name):
    save_project(make_model_program(), build_gvl("G", "VAR_GLOBAL END_VAR"), build_interface("INTERFACE I_Model"))
    os.remove(f"Plc/{name}")
    assert find_dependent_names(f"Plc/{name}") == ["force.xml"]


def test_a_model_affects_the_other_models_of_its_instance(cli):
    save_project(make_two_model_program(render_predict()))
    assert find_dependent_names("models/wear.xml") == ["force.xml"]
    os.remove("models/wear.xml")
    assert find_dependent_names("models/wear.xml") == ["force.xml"]


def test_the_target_of_a_linked_source_affects_the_model(cli):
    save_project(make_model_program("", render_predict("5")))
    os.rename("Plc/MAIN.TcPOU", "Shared.TcPOU")
    try:
        os.symlink("../Shared.TcPOU", "Plc/MAIN.TcPOU")
    except OSError:
        pytest.skip("symbolic links are not available")
    assert run_plc_check(cli, "--skip-non-models", "Shared.TcPOU").rules == ["PLC010"]


def test_the_plc_setting_of_the_model_applies_when_only_source_is_checked(cli):
    save_project(make_model_program("", render_predict("5")))
    save_files({"Plc/bmllint.toml": "plc = false"})
    assert run_plc_check(cli, "--skip-non-models", "Plc/MAIN.TcPOU").rules == run_plc_check(cli).rules == ["PLC010"]


def test_an_invalid_configuration_of_another_model_is_not_judged(cli):
    save_project(make_model_program("", render_predict("5")))
    save_files({"other/bmllint.toml": "unknown-key = 1", "other/other.xml": make_mlp_xml(3, 2)})
    assert run_plc_check(cli, "models/force.xml").rules == ["PLC010"]
