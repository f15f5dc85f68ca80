import pytest

import bmllint
from tests.conftest import VALID, read_valid_model

WARNED = read_valid_model("hand-mlp").replace("int64_Axis", "uint_Axis")


@pytest.fixture
def rules(cli):
    return lambda *arguments: cli("check", "--format", "json", *arguments).rules


@pytest.mark.parametrize(("name", "table"), [("bmllint.toml", ""), ("pyproject.toml", "[tool.bmllint]\n")])
def test_config_is_discovered_in_ancestors_and_paths_are_relative_to_it(rules, write, monkeypatch, name, table):
    write(name, ("\ufeff" + table + 'runtime-version = "3.1.200902.0"\r\nvectors = "data/v.csv"').encode())
    write("data/v.csv", "in0,in1,out0\n2,1,99\n")
    write("plc/pyproject.toml", "[tool.other]\n")
    monkeypatch.chdir(write("plc/m.xml", read_valid_model("hand-mlp")).parent)
    assert rules() == ["VER004", "VEC001"]
    assert rules("--runtime-version", "3.1.230217.0d", "--vectors", VALID / "hand-mlp.vectors.csv") == []


def test_exclude_severity_and_ignores(cli, rules, write):
    for name in ("a.xml", "legacy/b.xml", "x/old/c.xml", "d.XML"):
        write(name, WARNED)
    config = (
        'exclude = ["old"]\n[severity]\nTYP003 = "error"\nTYP = "info"\n[per-file-ignores]\n"legacy/*" = ["TYP003"]\n'
    )
    write("bmllint.toml", config + '[[models]]\nfiles = ["d.xml"]\nignore = ["unknown-prefix"]\n')
    run = cli("check", "--format", "json")
    assert [(file["path"][-5:], len(file["findings"])) for file in run.json["files"]] == [
        ("a.xml", 1),
        ("d.XML", 0),
        ("b.xml", 0),
    ]
    assert (run.code, run.findings[0]["severity"]) == (1, "error")
    assert rules("x/old/c.xml") == ["TYP003"]
    assert rules("x/old/c.xml", "--skip-non-models") == []


def test_no_setting_lets_a_model_pass_that_cannot_be_evaluated(cli, rules, write):
    write("m.xml", read_valid_model("hand-mlp").replace("0.5,2,-1", "0.5,nan,-1"))
    assert rules("--select", "VER") == rules("--ignore", "TYP,RUN") == rules("--ignore", "ALL") == ["RUN003"]
    write("bmllint.toml", '[severity]\nTYP007 = "warning"\nRUN = "info"')
    assert rules() == ["RUN003", "TYP007"]
    write("m.xml", "")
    assert cli("check", "--ignore", "XML").code == 1


def test_select_and_ignore_take_codes_prefixes_and_names(rules, write):
    write("m.xml", WARNED.replace("3.1.230217.0", "3.1").replace("<PTI ", '<PTI str_x="" '))
    assert rules("--select", "ver,unknown-prefix") == ["VER001", "TYP003"]
    assert rules("--select", "T", "--select", "VER001", "--ignore", "TAG00") == ["VER001", "TYP003"]


@pytest.mark.parametrize(
    ("config", "expected_message"),
    [
        ('runtime_version = "3.1.200902.0"', 'did you mean "runtime-version"'),
        ('runtime-version = "3.1.42"', "four numbers"),
        ('ignore = ["layer-cont"]', 'did you mean "layer-count"'),
        ('[per-file-ignores]\n"none.xml" = ["MPL004"]', 'did you mean "MLP004"'),
        ('[severity]\nVER001 = "warn"', 'did you mean "warning"'),
        ('plugin = ["evil.py"]', "never runs code"),
        ('output = "../elsewhere.txt"', "outside"),
        ('report = ["text:.git/hooks/pre-commit"]', "hidden"),
        ("atol = true", "atol: expected a finite number"),
        ('[models]\nfiles = ["m.xml"]', "double brackets"),
        ("[[models]]\ninputs = 2", "needs files"),
        ('[[models]]\nfiles = ["m.xml"]\ninput = 2', 'did you mean "inputs"'),
        ('[[models]]\nfiles = ["m.xml"]\nfail-on = "warning"', "belongs at the top"),
        ('[[models]]\nfiles = ["m.xml"]\nattributes = { a = "double" }', "expected str, bool"),
        ('require = ["vector"]', "expected vectors, onnx"),
        ('[[models]]\nfiles = ["m.xml"]\ninputs = ["a", "a"]', "used twice"),
        ('[[models]]\nfiles = ["m.xml"]\ninputs = []', "a name for each signal"),
        ('[[models]]\nfiles = ["m.xml"]\n[[models.requirements]]\nlabels = [1]', "needs a name"),
        ('[[models]]\nfiles = ["m.xml"]\n[[models.requirements]]\nname = "x"', "nothing to prove"),
        ('[[models]]\nfiles = ["m.xml"]\n[models.requirements]\nname = "x"', "double brackets"),
        ('vectors = "C:\\Users\\v.csv"', "forward slashes"),
        ('vectors = "data\\test.csv"', "forward slashes"),
        ('exclude = ["old\\backup"]', "forward slashes"),
        ('report = ["json:out\\report.json"]', "forward slashes"),
        ('per-file-ignores = { "models\\front.xml" = ["NUM"] }', "forward slashes"),
        ('[[models]]\nfiles = ["models\\net.xml"]', "forward slashes"),
    ],
)
def test_invalid_configuration_exits_2_with_a_hint(cli, write, config, expected_message):
    write("m.xml", read_valid_model("hand-mlp"))
    write("bmllint.toml", config)
    run = cli("check")
    assert run.code == 2
    assert run.err.startswith("bmllint: bmllint.toml")
    assert expected_message in run.err


CONTRACT = """
[[models]]
files = ["models/**/axis*.xml"]
family = "mlp"
inputs = 2
outputs = 1
engines = %s
input-range = [[-3, 3], [0, 100]]
output-range = "-50:50"
"""


@pytest.mark.parametrize(
    ("engines", "expected_message"),
    [
        ('["right", "left"]', "it has ID 1; Predict with ID 0 would not run it"),
        ('["left", "right", "top"]', "PredictRef would not find it"),
        ('["left"]', "has 2 engines, but the PLC expects 1"),
    ],
)
def test_contract_violation_describes_the_runtime_effect(cli, write, engines, expected_message):
    write("models/axis1.XML", read_valid_model("merged-axes"))
    write("axis-elsewhere.xml", read_valid_model("hand-svr"))
    write("bmllint.toml", CONTRACT % '["left", "right"]')
    assert cli("check").code == 0
    write("bmllint.toml", CONTRACT % engines)
    run = cli("check")
    assert run.code == 1
    assert expected_message in run.out


def test_evidence_is_configured_per_engine(cli, rules, write):
    write("models/axis1.xml", read_valid_model("merged-axes"))
    header, *rows = (row.partition(",")[2] for row in (VALID / "merged-axes.vectors.csv").read_text().splitlines())
    write("left.csv", "\n".join([header, *rows[:6]]))
    write("right.csv", "\n".join([header, *rows[6:]]))
    contract = CONTRACT % '["left", "right"]' + '[models.per-engine.left]\nvectors = "left.csv"\n'
    write("bmllint.toml", contract)
    assert rules() == ["VEC003"]
    write("bmllint.toml", contract + '[models.per-engine.right]\nvectors = "right.csv"\noutput-range = "0:0.1"')
    findings = [finding for finding in bmllint.check("models", config="bmllint.toml") if finding.severity != "info"]
    assert [finding.message.partition(" reaches")[0] for finding in findings] == ['engine 1 ("right"): output 0'] * 2
    assert rules("--output-range", "-50:50") == []
    write("bmllint.toml", contract + '[models.per-engine.rigth]\nvectors = "right.csv"')
    assert 'did you mean "right"' in cli("check").out


def test_table_patterns_match_files_on_disk_not_only_checked_files(cli, write):
    write("models/axis1.xml", read_valid_model("merged-axes"))
    write("other.xml", read_valid_model("hand-svr"))
    write("bmllint.toml", CONTRACT % '["left", "right"]')
    assert cli("check", "other.xml").code == 0
    write("models/axis1.xml", "<TcSmProject/>")
    run = cli("check", "other.xml", "--format", "json")
    assert (run.code, run.rules, run.findings[0]["line"]) == (1, ["PLC005"], 3)
