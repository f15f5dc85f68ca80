"""Discovery of the evidence files in a directory."""

import pytest

from tests.conftest import VALID, read_valid_model

MODEL = read_valid_model("hand-mlp")
WRONG_VECTORS = "in0,in1,out0\n2,1,99\n"
ERROR_PAGE = "<html><body>Not found</body></html>"


@pytest.fixture
def rules(cli, tmp_path):
    (tmp_path / ".git").mkdir()
    return lambda *arguments: cli("check", "--format", "json", *arguments).rules


def test_vectors_in_other_letter_case_are_used(rules, write):
    write("Axis.XML", MODEL)
    write("axis.Vectors.CSV", WRONG_VECTORS)
    assert rules() == rules("Axis.XML") == rules("--skip-non-models", "axis.Vectors.CSV") == ["VEC001"]


def test_vectors_without_a_model_get_a_warning(cli, rules, write):
    write("axis_v2.xml", MODEL)
    write("axis.vectors.csv", (VALID / "hand-mlp.vectors.csv").read_bytes())
    assert rules() == rules("--skip-non-models", "axis.vectors.csv") == ["VEC010"]
    assert "rename them to axis_v2.vectors.csv" in cli("check").out
    write("elsewhere/bmllint.toml", '[[models]]\nfiles = ["../axis_v2.xml"]\nvectors = "../axis.vectors.csv"')
    assert rules() == []


def test_vectors_of_an_excluded_or_binary_model_are_named_but_no_finding(cli, rules, write):
    write("bmllint.toml", 'exclude = ["old.xml"]')
    for name, content in {"m.xml": MODEL, "old.xml": "", "m.bml": "$MLlib_BML$\0", "feed.bml": "$MLlib_BML$\0"}.items():
        write(name, content)
    for name in ("old", "feed"):
        write(f"{name}.vectors.csv", WRONG_VECTORS)
    assert rules() == []
    summary = cli("check").out
    assert "old.xml, which bmllint.toml excludes" in summary
    assert "not checked: feed.bml" in summary and "not checked: feed.vectors.csv" in summary
    assert "m.bml" not in summary


@pytest.mark.parametrize("sibling", ["axis.vectors.csv", "axis.bml"])
def test_other_xml_with_model_evidence_is_a_corrupt_model(rules, write, sibling):
    write("m.xml", MODEL)
    write("axis.xml", ERROR_PAGE)
    assert rules() == []
    write(sibling, WRONG_VECTORS)
    assert rules() == rules("--skip-non-models", "axis.xml") == ["XML002"]


def test_vectors_that_cannot_be_run_fail(rules, write):
    write("m.xml", read_valid_model("hand-trees").replace("TREE_TYPE_REGRESSOR", "TREE_TYPE_CLASSIFIER"))
    assert rules() == ["MOD005"]
    assert rules("--input-range", "0:1", "--labels", "1") == ["RUN003", "MOD005"]
    write("m.vectors.csv", WRONG_VECTORS)
    assert rules() == ["RUN003", "MOD005"]


def test_changed_file_selects_the_models_whose_configuration_references_it(rules, write):
    write("press/m.xml", MODEL)
    write("other.xml", "")
    write("press/bmllint.toml", '[[models]]\nfiles = ["m.xml"]\nvectors = "../data/log.txt"')
    write("data/log.txt", WRONG_VECTORS)
    assert rules("--skip-non-models", "data/log.txt") == rules("--skip-non-models", "press/bmllint.toml") == ["VEC001"]


def test_a_table_whose_last_model_is_gone_fails_from_the_root(rules, write):
    write("m.xml", MODEL)
    write("press/bmllint.toml", '[[models]]\nfiles = ["force.xml"]\n')
    assert rules() == ["PLC005"]


@pytest.mark.parametrize("name", ["MAIN.TcPOU", "other.onnx", "other.vectors.csv", "other.bml", "x/bmllint.toml"])
def test_a_report_replaces_no_input_of_any_kind(cli, write, name):
    path = write(name, "")
    assert cli("check", VALID / "axis.xml", "--output", name).code == 2
    assert path.read_bytes() == b""


def test_startup_failure_removes_only_stale_bmllint_reports(cli, write, tmp_path):
    reports = ["--report", "html:r.html", "--report", "junit:r.junit", "--format", "json", "--output", "r.json"]
    assert cli("check", write("m.xml", MODEL), *reports).code == 0
    write("notes.txt", "Passed by me")
    assert cli("check", "m.xml", *reports, "--report", "text:notes.txt", "--config", "gone.toml").code == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.xml", "notes.txt"]


def test_a_report_that_a_faulty_configuration_names_is_removed_too(cli, write, tmp_path):
    write("m.xml", MODEL)
    write("bmllint.toml", 'report = ["json:r.json"]')
    assert (cli("check").code, (tmp_path / "r.json").exists()) == (0, True)
    write("bmllint.toml", 'report = ["json:r.json"]\nignroe = []')
    assert (cli("check").code, (tmp_path / "r.json").exists()) == (2, False)
