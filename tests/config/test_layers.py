"""Several configuration files in one repository."""

import os

import pytest

from bmllint.config.patterns import PathPatterns
from tests.conftest import VALID, read_valid_model

MODEL = read_valid_model("hand-mlp")  # 2 inputs. Over -1:1, its output reaches 92.25 at (1, -1).
WARNED = MODEL.replace("int64_Axis", "uint_Axis")
WRONG_VECTORS = "in0,in1,out0\n2,1,99\n"
THREE_INPUTS = '[[models]]\nfiles = ["%s"]\ninputs = 3\n'

needs_symlinks = pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")


@pytest.fixture(autouse=True)
def repository(tmp_path):
    (tmp_path / ".git").mkdir()


@pytest.fixture
def rules(cli):
    return lambda *arguments: cli("check", "--format", "json", *arguments).rules


@pytest.mark.parametrize(
    ("directory", "path"), [(".", "."), ("press", "."), ("saw", "../press"), ("press/models", "m.xml")]
)
def test_every_file_up_to_the_root_applies_from_any_working_directory(
    rules, write, monkeypatch, tmp_path, directory, path
):
    write("press/models/m.xml", WARNED)
    write("bmllint.toml", 'runtime-version = "3.1.200902.0"\n' + THREE_INPUTS % "**/m.xml")
    write("press/pyproject.toml", '[[tool.bmllint.models]]\nfiles = ["models"]\nfamily = "svm"\n')
    write("saw/bmllint.toml", 'ignore = ["TYP003"]')
    monkeypatch.chdir(tmp_path / directory)
    assert sorted(rules(path)) == ["PLC001", "PLC002", "TYP003", "VER004"]


def test_inner_option_overrides_and_run_keys_come_from_the_working_directory(cli, rules, write):
    write("press/m.xml", WARNED)
    write("bmllint.toml", 'runtime-version = "3.1.200902.0"\n[severity]\nTYP003 = "error"')
    write("press/bmllint.toml", 'runtime-version = "3.1.230301.0"\nfail-on = "warning"\n[severity]\nTYP = "warning"')
    run = cli("check")
    assert (run.code, rules()) == (0, ["TYP003"])
    assert f"with the settings of bmllint.toml: {os.path.join('press', 'bmllint.toml')} lowers TYP" in run.out
    assert "raises runtime-version to 3.1.230301.0" in run.out
    assert rules("--config", "bmllint.toml") == ["TYP003", "VER004"]


def test_working_directory_config_applies_outside_its_directory(rules, write, monkeypatch):
    write("models/m.xml", MODEL)
    monkeypatch.chdir(
        write("ci/bmllint.toml", 'runtime-version = "3.1.200902.0"\n' + THREE_INPUTS % "../models/*").parent
    )
    assert sorted(rules("../models")) == sorted(rules("bmllint.toml")) == ["PLC002", "VER004"]


def test_outside_a_repository_only_the_working_directory_config_is_read(cli, write, tmp_path):
    (tmp_path / ".git").rmdir()
    write("press/m.xml", MODEL)
    write("press/bmllint.toml", THREE_INPUTS % "m.xml")
    run = cli("check")
    assert (run.code, "bmllint.toml expects; outside a git repository" in run.out) == (0, True)


def test_a_submodule_is_part_of_its_repository(rules, write, monkeypatch):
    write("bmllint.toml", THREE_INPUTS % "supplier/*.xml")
    write("supplier/bmllint.toml", "")
    write("supplier/.git", "gitdir: ../.git/modules/supplier\n")
    monkeypatch.chdir(write("supplier/m.xml", MODEL).parent)
    assert rules() == ["PLC002"]


@pytest.mark.parametrize(
    "inner_config", ['output-range = "-500:500"', '[[models]]\nfiles = ["*"]\noutput-range = ":500"']
)
def test_output_range_of_every_config_is_checked(rules, write, inner_config):
    write("press/m.xml", MODEL)
    write("bmllint.toml", 'input-range = "-1:1"\noutput-range = ":90"')
    write("press/bmllint.toml", inner_config)
    assert rules() == ["RNG001"]
    assert rules("--output-range", ":500") == []


def test_per_engine_range_does_not_replace_the_outer_range(rules, write):
    write("press/m.xml", read_valid_model("merged-axes"))
    write("bmllint.toml", 'input-range = "-3:3,0:100"\noutput-range = ":0"')
    tables = "".join(f'[models.per-engine.{side}]\noutput-range = ":500"\n' for side in ("left", "right"))
    write("press/bmllint.toml", '[[models]]\nfiles = ["m.xml"]\n' + tables)
    assert rules() == ["RNG001"] * 2


@pytest.mark.parametrize(
    ("suppression", "expected_message"),
    [
        ('ignore = ["VEC"]', "switches off VEC001"),
        ('select = ["TAG"]', "switches off VEC001"),
        ('per-file-ignores = { "*.xml" = ["vector-mismatch"] }', "switches off VEC001"),
        ('severity = { VEC001 = "info" }', "lowers VEC001"),
        ('exclude = ["*"]', "excludes, although there is evidence: a vectors file"),
        ("atol = 100", "sets atol to 100"),
    ],
)
def test_checks_disabled_by_a_nested_config_are_reported(cli, write, suppression, expected_message):
    write("ours.xml", MODEL)
    write("supplier/m.xml", MODEL)
    write("supplier/m.vectors.csv", WRONG_VECTORS)
    assert cli("check").code == 1
    write("supplier/bmllint.toml", suppression)
    run = cli("check")
    assert run.code == 0
    assert f"{os.path.join('supplier', 'bmllint.toml')} {expected_message}" in run.out


def test_disabled_vectors_are_not_counted(cli):
    run = cli("check", VALID / "hand-mlp.xml", "--ignore", "VEC001")
    assert "not checked: the vectors" in run.out and "an option switches off VEC001" in run.out
    assert "0 vectors" in run.out


def test_excluded_directory_may_contain_an_invalid_configuration(cli, write):
    write("m.xml", MODEL)
    write("bmllint.toml", 'exclude = ["old"]')
    write("old/bmllint.toml", "= nonsense")
    write("old/m.xml", "")
    assert cli("check").code == 0


def test_required_evidence_can_only_be_added_to(cli, rules, write):
    write("supplier/m.xml", MODEL)
    write("bmllint.toml", 'require = ["vectors"]')
    write("supplier/bmllint.toml", 'require = []\nignore = ["RUN"]')
    assert rules() == ["RUN004"]
    write("supplier/m.vectors.csv", (VALID / "hand-mlp.vectors.csv").read_bytes())
    assert rules() == []
    assert rules("--require", "onnx,output-range,plc") == ["RUN004"] * 3
    assert rules("--require", "output-range", "--input-range", "-1:1", "--output-range", ":500") == []
    assert "required, but VEC001 is switched off" in cli("check", "--ignore", "VEC").out


def test_evidence_is_required_for_every_engine(cli, write):
    write("m.xml", read_valid_model("merged-axes"))
    write("m.vectors.csv", "\n".join((VALID / "merged-axes.vectors.csv").read_text().splitlines()[:7]))
    assert cli("check").code == 0
    assert 'vectors are required, but engine 1 ("right") has none' in cli("check", "--require", "vectors").out


@needs_symlinks
def test_a_file_is_matched_by_its_given_and_its_real_path(cli, rules, write, tmp_path):
    write("a/m.xml", MODEL)
    (tmp_path / "models").symlink_to("a")
    (tmp_path / "a" / "up").symlink_to("..")
    (tmp_path / "current.xml").symlink_to("a/m.xml")
    write("bmllint.toml", THREE_INPUTS % "models/*.xml")
    assert rules("a", "models") == ["PLC002"]
    assert cli("check", "--format", "json").json["summary"]["files"] == 2
    write("bmllint.toml", THREE_INPUTS % "a/*.xml")
    assert rules("models/m.xml") == rules("current.xml") == ["PLC002"]


@pytest.mark.parametrize(
    ("patterns", "matched", "others"),
    [
        (["old"], ["old", "x/OLD/a.xml"], ["older/a.xml", "../old/a.xml"]),
        (["/old/"], ["old/a.xml"], ["old", "x/old/a.xml"]),
        (["old/*", "!old/live.xml"], ["old/a.xml", "old/deep/a.xml"], ["old/live.xml"]),
        (["a/*.xml"], ["a/b.xml"], ["a/c/b.xml", "x/a/b.xml"]),
        (["a/**/b.xml", "./c.xml"], ["a/b.xml", "a/1/2/b.xml", "c.xml"], ["x/c.xml"]),
        (["../m/*.xml"], ["../m/a.xml"], ["m/a.xml"]),
        (["a\\*.xml", "#1", "\\!x"], ["a/b.xml", "#1/a.xml", "!x/a.xml"], ["x/a.xml"]),
        (["v[12].xml", "a[[]1].xml"], ["v1.xml", "a[1].xml"], ["v3.xml", "a1.xml"]),
        (["Line [2]/*.xml"], ["Line [2]/a.xml"], ["Line 2/a.xml"]),
        (["."], ["a.xml", "x/a.xml"], ["../a.xml"]),
    ],
)
def test_patterns(tmp_path, patterns, matched, others):
    (tmp_path / "Line [2]").mkdir()
    path_patterns = PathPatterns(patterns, str(tmp_path))
    assert [path for path in matched + others if path_patterns.match(str(tmp_path / path))] == matched


def test_a_bare_name_in_files_is_anchored_and_an_absolute_path_works(tmp_path):
    path_patterns = PathPatterns(["*.xml", str(tmp_path / "x" / "b.xml")], str(tmp_path), anchored=True)
    assert [path_patterns.match(str(tmp_path / path)) for path in ("a.xml", "x/a.xml", "x/b.xml")] == [
        True,
        False,
        True,
    ]


@pytest.mark.parametrize("directory", [".", "press"])
def test_both_files_of_a_directory_apply_in_any_letter_case(rules, write, directory):
    write("press/m.xml", MODEL)
    write(f"{directory}/pyproject.toml", '[[tool.bmllint.models]]\nfiles = ["**/m.xml"]\ninputs = 3')
    write(f"{directory}/Bmllint.TOML", '[[models]]\nfiles = ["**/m.xml"]\nfamily = "svm"')
    assert sorted(rules()) == ["PLC001", "PLC002"]


def test_overridden_vectors_file_is_reported(cli, write):
    write("m.xml", MODEL)
    write("m.vectors.csv", "2,1,99.5\n")
    write("other.csv", "2,1,12.25\n")
    write("bmllint.toml", 'vectors = "other.csv"')
    run = cli("check")
    assert (run.code, "a vectors file with the name of m.xml: bmllint.toml sets" in run.out) == (0, True)
    assert "not checked" not in cli("check", "--vectors", "m.vectors.csv").out


@pytest.mark.parametrize(("key", "description"), [("onnx", "an ONNX model"), ("plc", "the PLC program")])
def test_disabled_discovery_is_reported(cli, write, key, description):
    write("m.xml", MODEL)
    write("m.onnx", "")
    write("bmllint.toml", f"{key} = false")
    [note] = cli("check", "--format", "json").json["summary"]["unchecked"]
    assert note.startswith(description) and note.endswith(f"bmllint.toml turns {key} off")


def test_a_run_without_a_model_lists_the_skipped_files(cli, write):
    write("m.bml", "")
    run = cli("check")
    assert (run.code, "m.bml" in run.err) == (2, True)
