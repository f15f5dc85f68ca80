"""A model's inputs, the workspace of several arguments, skipped files, and the overwrite guard."""

import os
import shutil

import pytest

from bmllint.cli.main import main
from bmllint.core.errors import UsageError
from bmllint.runner.output_validation import reject_protected_output
from bmllint.workspace.discovery import Discovery
from bmllint.workspace.registry import resolve_model_inputs
from bmllint.workspace.skipped_files import SkippedFile, SkipReason
from bmllint.workspace.workspace import Workspace
from tests.conftest import ROOT, read_valid_model

MODEL = read_valid_model("hand-mlp")


@pytest.fixture(autouse=True)
def enter_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_inputs_list_configured_files_in_place_of_paired_ones(write):
    for name in ("a.xml", "a.vectors.csv", "a.onnx", "rows.csv"):
        write(name, MODEL)
    write("bmllint.toml", 'vectors = "rows.csv"')
    inputs = resolve_model_inputs("a.xml", Workspace({}))
    assert inputs.list_files() == ["a.xml", "rows.csv", "a.onnx", "bmllint.toml"]


def test_arguments_outside_git_form_one_workspace(tmp_path):
    for source, target in (("models", "first/models"), ("Plc", "second/Plc"), ("Plc", "unnamed/Plc")):
        shutil.copytree(ROOT / "corpus" / "press" / source, tmp_path / target)
    workspace = Workspace({})
    Discovery(["first/models", "second"], workspace)
    plc_files = resolve_model_inputs(os.path.join("first", "models", "force.xml"), workspace).plc_files
    assert os.path.join("second", "Plc", "MAIN.TcPOU") in plc_files
    assert not any("unnamed" in path for path in plc_files)


def test_skipped_files_omit_the_inputs_of_models(write):
    for name in ("a.xml", "a.onnx", "a.bml", "old.xml", "detector.onnx", "binary.bml"):
        write(name, MODEL)
    write("io.xml", "<EtherCATConfig/>")
    write("bmllint.toml", 'exclude = ["old.xml"]')
    assert set(Discovery([], Workspace({})).list_skipped_files()) == {
        SkippedFile("old.xml", SkipReason.EXCLUDED, "bmllint.toml"),
        SkippedFile("io.xml", SkipReason.OTHER_XML),
        SkippedFile("detector.onnx", SkipReason.UNSELECTED_ONNX),
        SkippedFile("binary.bml", SkipReason.BINARY_MODEL),
    }


@pytest.mark.parametrize("name", ["-x.xml", "--output=a.xml", "-h.xml"])
def test_existing_file_with_a_leading_dash_is_a_path(name, write, capfd):
    write(name, MODEL[:400])
    assert main(["check", name]) == 1
    assert name in capfd.readouterr().out
    assert not os.path.exists("a.xml")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("b.xml", MODEL),
        ("b.csv", MODEL),
        ("b.xml", "version https://git-lfs.github.com/spec/v1\n"),
        ("b.ONNX", "x"),
        ("MAIN.TcPOU", "x"),
        ("bmllint.toml", "x"),
    ],
    ids=lambda value: value[:12],
)
def test_vectors_never_replace_a_source_file(name, content, write):
    write(name, content)
    with pytest.raises(UsageError, match="choose another file for the vectors"):
        reject_protected_output(name, "vectors")


def test_only_vectors_replace_vectors(write):
    write("a.vectors.csv", "in0,out0\n")
    reject_protected_output("a.vectors.csv", "vectors")
    with pytest.raises(UsageError, match="is a vectors file"):
        reject_protected_output("a.vectors.csv", "report")
