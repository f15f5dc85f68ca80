"""The hook under the real pre-commit, in a repository laid out like a TwinCAT project."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.conftest import ROOT, VALID, read_valid_model

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

MODEL = "Presse Süd, Linie 2/Modelle/Achse 1.XML"
VECTORS = "Presse Süd, Linie 2/Modelle/Achse 1.vectors.csv"
WRONG_VECTORS = "in0,in1,out0\n2,1,99\n"
IDENTITY = {f"GIT_{role}_{key}": "test@example.com" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}


@pytest.fixture
def run(tmp_path):
    environment = os.environ | IDENTITY | {"PRE_COMMIT_HOME": str(tmp_path / "cache"), "PYTHONUTF8": "1"}

    def run_in(*command, directory="plant"):
        done = subprocess.run(
            command, cwd=tmp_path / directory, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        return done.returncode, done.stdout.decode(errors="replace")

    return run_in


@pytest.fixture
def hook_repository(run, write, tmp_path):
    """A repository with a commit of the working tree, and a second repository with a project to check."""
    for name in ("bmllint", "rules", "schemas"):
        shutil.copytree(ROOT / name, tmp_path / "hook" / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, tmp_path / "hook")
    write(f"plant/{MODEL}", read_valid_model("hand-mlp").replace("int64_Axis", "uint_Axis"))
    write(f"plant/{VECTORS}", (VALID / "hand-mlp.vectors.csv").read_bytes())
    write(
        "plant/Presse Süd, Linie 2/Modelle/Achse 1_plcopen.xml",
        '<project xmlns="http://www.plcopen.org/xml/tc6_0200"/>',
    )
    write("plant/Presse Süd, Linie 2/_Config/IO/Gerät 1.xml", '<?xml version="1.0"?><EtherCATConfig/>')
    write("plant/Presse Süd, Linie 2/PLC/MAIN.TcPOU", "<TcPlcObject/>")
    for directory in ("hook", "plant"):
        run("git", "init", directory=directory)
        run("git", "add", ".", directory=directory)
    assert run("git", "commit", "-m", "hook", directory="hook")[0] == 0
    return tmp_path / "hook"


def test_try_repo(run, write, hook_repository):
    write("plant/cut short.xml", read_valid_model("axis")[:900])
    run("git", "add", ".")
    code, output = run(sys.executable, "-m", "pre_commit", "try-repo", hook_repository, "bmllint", "--all-files")
    assert code == 1, output
    assert "the file is truncated" in output
    assert "1 error, 1 warning (2 files, 1 engine, 3 vectors; 2 other XML files skipped)" in output


def test_a_good_commit_passes_and_a_bad_one_is_blocked(run, write, hook_repository, tmp_path):
    revision = run("git", "rev-parse", "HEAD", directory="hook")[1].strip()
    hooks = f"repos:\n- repo: {hook_repository.as_posix()}\n  rev: '{revision}'\n"
    hooks += "  hooks:\n  - id: bmllint\n    args: [--jobs=1]\n"
    write("plant/.pre-commit-config.yaml", hooks)
    run(sys.executable, "-m", "pre_commit", "install")

    def commit(name=None, content=None):
        if name:
            write(f"plant/{name}", content)
        run("git", "add", ".")
        outcome = run("git", "commit", "-m", "change")
        run("git", "reset", "--hard")
        return outcome

    code, output = commit()
    assert (code, "warning[TYP003]" in output) == (0, True), output
    assert commit("Presse Süd, Linie 2/more.xml", "<TcSmProject/>")[0] == 0
    for name, content, reason in [
        (MODEL, read_valid_model("hand-mlp").replace("0.5,2,-1", "0.5,nan,-1"), '"nan", which is not finite'),
        (VECTORS, WRONG_VECTORS, "expects 99"),
        ("bmllint.toml", '[[models]]\nfiles = ["**/Achse*.xml"]\ninputs = 3\n', "the PLC expects 3"),
    ]:
        code, output = commit(name, content)
        assert (code, reason in output, MODEL in output) == (1, True, True), output

    press = shutil.copytree(ROOT / "corpus" / "press", tmp_path / "plant" / "press")
    faulty = (press / "Plc" / "MAIN.TcPOU").read_bytes()
    assert commit("press/Plc/MAIN.TcPOU", faulty.replace(b"UDINT := 1", b"UDINT := 4"))[0] == 0
    for name, content in [("press/Plc/MAIN.TcPOU", faulty), ("press/models/force.xml", read_valid_model("hand-svr"))]:
        code, output = commit(name, content)
        assert (code, "error[PLC010] MAIN.fbForce" in output) == (1, True), output
