"""Letter case, locks, attributes and shell quoting on Windows. The portable scenarios also run elsewhere."""

import os
import shutil
import stat
import subprocess
import sys
from contextlib import contextmanager

import pytest

import bmllint
from bmllint.cli import check
from tests.conftest import FAULTY, VALID
from tests.support.plc_projects import make_model_program, render_predict, run_plc_check, save_project

needs_windows = pytest.mark.skipif(sys.platform != "win32", reason="needs a Windows file system")
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

MODEL = (VALID / "axis.xml").read_bytes()
OTHER_MODEL = (VALID / "hand-svc.xml").read_bytes()
FIXABLE = (FAULTY / "TAG007-misspelt-name.xml").read_bytes()


@contextmanager
def lock_file(path):
    import _winapi

    handle = _winapi.CreateFile(str(path), _winapi.GENERIC_READ, 0, 0, _winapi.OPEN_EXISTING, 0, 0)
    try:
        yield
    finally:
        _winapi.CloseHandle(handle)


def commit_files():
    for command in ("init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -qm old"):
        subprocess.run(["git", *command.split()], check=True)


@needs_windows
@pytest.mark.parametrize("swaps_working_directory", [False, True])
def test_letter_case_does_not_change_the_record(cli, write, tmp_path, monkeypatch, swaps_working_directory):
    write(".git/HEAD", "")
    write("bmllint.toml", 'ignore = ["TAG007"]')
    path = write("Models/Axis.xml", FIXABLE)
    expected = cli("check", path, "--format", "json")
    if swaps_working_directory:
        monkeypatch.chdir(str(tmp_path).swapcase())
    actual = cli("check", path if swaps_working_directory else str(path).swapcase(), "--format", "json")
    assert "TAG007" not in expected.rules
    assert actual.json["files"] == expected.json["files"]


@needs_windows
@pytest.mark.parametrize("is_repository", [False, True])
def test_letter_case_does_not_drop_the_plc_check(cli, write, tmp_path, monkeypatch, is_repository):
    save_project(make_model_program("", render_predict("5")))
    if is_repository:
        write(".git/HEAD", "")
    expected = run_plc_check(cli, "models", "Plc").rules
    monkeypatch.chdir(str(tmp_path).swapcase())
    assert expected
    assert run_plc_check(cli, tmp_path / "MODELS", "plc").rules == expected
    if is_repository:  # only then does one model find the project
        findings = bmllint.check(tmp_path / "MODELS" / "FORCE.XML")
        assert [finding.rule for finding in findings if finding.rule.startswith("PLC")] == expected


@needs_windows
def test_diff_of_directories_pairs_names_in_any_letter_case(cli, write):
    write("old/Press/Axis.xml", MODEL)
    write("new/press/axis.xml", OTHER_MODEL)
    result = cli("diff", "OLD", "New", "--fail-on", "breaking")
    assert result.code == 1
    assert "1 model changed" in result.out
    assert "added" not in result.out.splitlines()[-1]
    write("new/press/axis.xml", MODEL)
    assert cli("diff", "OLD", "New").code == 0


@needs_windows
@needs_git
@pytest.mark.parametrize("argument", ["Models", "MODELS/AXIS.XML", "."])
@pytest.mark.parametrize("is_renamed", [False, True])
def test_diff_against_revision_ignores_letter_case(cli, write, tmp_path, monkeypatch, argument, is_renamed):
    write("models/axis.xml", MODEL)
    commit_files()
    if is_renamed:
        os.rename("models", "temporary")
        os.rename("temporary", "MODELS")
    monkeypatch.chdir(str(tmp_path).swapcase())
    assert cli("diff", "--against", "HEAD", argument).code == 0
    write("models/axis.xml", OTHER_MODEL)
    assert cli("diff", "--against", "HEAD", "--fail-on", "breaking", argument).code == 1


@needs_git
def test_diff_against_revision_expands_wildcards(cli, write):
    write("a.xml", MODEL)
    write("b.xml", MODEL)
    commit_files()
    write("b.xml", OTHER_MODEL)
    assert cli("diff", "--against", "HEAD", "--fail-on", "breaking", "*.xml").code == 1


@needs_windows
@pytest.mark.parametrize("command", ["check", "info"])
def test_locked_model_is_reported_as_locked(cli, write, command):
    with lock_file(write("m.xml", MODEL)):
        result = cli(command, "m.xml")
    assert result.code == 2
    assert "locked by another program" in result.out + result.err


@needs_windows
def test_fix_leaves_an_open_file_unchanged(cli, write, tmp_path):
    path = write("m.xml", FIXABLE)
    with path.open("rb"):
        result = cli("check", "m.xml", "--fix")
    assert "locked by another program" in result.out
    assert (result.code, path.read_bytes(), os.listdir(tmp_path)) == (2, FIXABLE, ["m.xml"])


@needs_windows
def test_fix_keeps_file_attributes(cli, write):
    import ctypes

    path = write("m.xml", FIXABLE)
    assert ctypes.windll.kernel32.SetFileAttributesW(str(path), stat.FILE_ATTRIBUTE_HIDDEN)
    cli("check", "m.xml", "--fix")
    assert path.read_bytes() != FIXABLE
    assert path.stat().st_file_attributes & stat.FILE_ATTRIBUTE_HIDDEN


@pytest.mark.parametrize("reason", ["read-only", "2 hard links"])
def test_fix_refuses_a_protected_file(cli, write, reason):
    path = write("m.xml", FIXABLE)
    path.chmod(stat.S_IREAD) if reason == "read-only" else os.link(path, "link.txt")
    result = cli("check", "m.xml", "--fix")
    assert (result.code, path.read_bytes()) == (2, FIXABLE)
    assert reason in result.out


@pytest.mark.parametrize(
    "command", ["info", "eval", "bounds --input-range 0:1 --effort 1", "diff axis.xml", "generate --output-directory g"]
)
def test_wildcard_must_match_one_model(cli, write, command):
    write("axis.xml", MODEL)
    assert cli(*command.split(), "ax*.xml").code == 0
    write("axle.xml", MODEL)
    assert cli(*command.split(), "ax*.xml").code == 2


def test_prepare_expands_wildcards(cli, write):
    write("a.onnx", "")
    write("b.onnx", "")
    assert "must match one file, but matches 2" in cli("prepare", "*.onnx", "--output", "core.onnx").err


def test_powershell_quote_is_removed(cli, write, tmp_path):
    write("my models/axis.xml", MODEL)
    assert cli("diff", "my models", 'my models"').code == 0
    assert cli("generate", "my models/axis.xml", "--output-directory", 'my code"').code == 0
    assert (tmp_path / "my code").is_dir()
    assert "remove its trailing backslash" in cli("check", 'my models" --fix').err


@pytest.mark.parametrize("name", ["axis.xml", "axis.vectors.csv"])
def test_file_deleted_after_discovery_is_named(cli, write, monkeypatch, name):
    def delete_and_run(*arguments):
        os.remove(name)
        return run_checks(*arguments)

    write("axis.xml", MODEL)
    cli("eval", "axis.xml", "--output", "axis.vectors.csv")
    run_checks = check.run_checks
    monkeypatch.setattr(check, "run_checks", delete_and_run)
    result = cli("check")
    assert result.code == 2
    assert f"cannot read {name}: No such file" in result.out + result.err
