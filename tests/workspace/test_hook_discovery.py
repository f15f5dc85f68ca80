"""The hook gives the verdict of the full check, and checks no model that a commit leaves unaffected."""

import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from bmllint.cli.main import main
from tests.conftest import ROOT, VALID, read_valid_model

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
needs_symlinks = pytest.mark.skipif(os.name == "nt", reason="symlinks need a privilege on Windows")

[MANIFEST] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text(encoding="utf-8"))
MODEL = read_valid_model("hand-mlp")
VECTORS = (VALID / "hand-mlp.vectors.csv").read_text(encoding="utf-8")
WRONG_VECTORS = "in0,in1,out0\n2,1,99\n"
PAIR = {"m/a.xml": MODEL, "m/a.vectors.csv": VECTORS}
PLUGIN = """
from bmllint import Finding, Model, Severity, rule

@rule("ACME001", "plant-missing", Severity.ERROR)
def check_plant(model: Model):
    "Every model must name its plant."
    yield Finding("the model does not name its plant", model.node.at())
"""
TABLE = '[[models]]\nfiles = ["m/a.xml"]\n'


class Symlink(str):
    """The target of a symlink, in place of a file's content."""


def run_git(*arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def stage_files(root, files):
    """Write and stage `files`. The content None deletes a file."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        if isinstance(content, Symlink):
            path.symlink_to(content)
        elif content is not None:
            path.write_text(content, encoding="utf-8")
    run_git("add", "--all")


def list_hook_arguments():
    """Return the arguments that pre-commit derives from the manifest and the staged changes."""
    names = run_git("diff", "--cached", "--name-only", "--diff-filter=ACMRT").splitlines()
    return [*MANIFEST["entry"].split()[1:], *(name for name in names if re.search(MANIFEST["files"], name))]


@pytest.fixture
def commit_files(tmp_path, monkeypatch):
    def commit(files):
        stage_files(tmp_path, files)
        run_git("commit", "--message", "change")

    monkeypatch.chdir(tmp_path)
    run_git("init")
    return commit


BREAKING_COMMITS = {
    "deleted-vectors": (PAIR | {"bmllint.toml": TABLE + 'require = ["vectors"]'}, {"m/a.vectors.csv": None}),
    "deleted-model-with-vectors": (PAIR, {"m/a.xml": None}),
    "deleted-model-of-a-table": ({"m/a.xml": MODEL, "bmllint.toml": TABLE}, {"m/a.xml": None}),
    "renamed-model": (PAIR, {"m/a.xml": None, "n/b.xml": MODEL}),
    "deleted-configured-vectors": (
        {"m/a.xml": MODEL, "rows.log": VECTORS, "bmllint.toml": TABLE + 'vectors = "rows.log"'},
        {"rows.log": None},
    ),
    "edited-vectors-with-unknown-suffix": (
        {"m/a.xml": MODEL, "rows.log": VECTORS, "bmllint.toml": TABLE + 'vectors = "rows.log"'},
        {"rows.log": WRONG_VECTORS},
    ),
    "deleted-configuration": (
        PAIR | {"m/a.vectors.csv": WRONG_VECTORS, "m/bmllint.toml": 'ignore = ["VEC"]'},
        {"m/bmllint.toml": None},
    ),
    "removed-pyproject-table": (
        PAIR | {"m/a.vectors.csv": WRONG_VECTORS, "pyproject.toml": '[tool.bmllint]\nignore = ["VEC"]'},
        {"pyproject.toml": "[tool.other]"},
    ),
    "symlink-chain-to-vectors": (
        PAIR | {"m/a.vectors.csv": Symlink("../hop"), "hop": Symlink("d/rows.log"), "d/rows.log": VECTORS},
        {"d/rows.log": WRONG_VECTORS},
    ),
    "symlink-model-uses-vectors-of-its-target": (
        PAIR | {"release/current.xml": Symlink("../m/a.xml"), "release/bmllint.toml": 'require = ["vectors"]'},
        {"m/a.vectors.csv": None},
    ),
    "symlink-target-deleted": ({"m/a.xml": Symlink("v1.xml"), "m/v1.xml": MODEL}, {"m/v1.xml": None}),
    "symlink-directory-retargeted": (
        {"m/a.xml": MODEL, "d": Symlink("v1"), "v1/r.csv": VECTORS, "v2/r.csv": WRONG_VECTORS}
        | {"bmllint.toml": TABLE + 'vectors = "d/r.csv"'},
        {"d": Symlink("v2")},
    ),
    "symlink-directory-deleted": (
        {"m/a.xml": MODEL, "d": Symlink("v1"), "v1/r.csv": VECTORS, "bmllint.toml": TABLE + 'vectors = "d/r.csv"'},
        {"d": None},
    ),
    "symlink-directory-in-a-table": (
        {"v1/a.xml": MODEL, "m": Symlink("v1"), "bmllint.toml": TABLE + 'family = "mlp"'},
        {"v1/a.xml": read_valid_model("hand-svr")},
    ),
}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[needs_symlinks] * name.startswith("symlink")) for name in BREAKING_COMMITS]
)
def test_hook_fails_as_the_full_check_does(name, commit_files, tmp_path, capfd):
    initial_files, changes = BREAKING_COMMITS[name]
    commit_files(initial_files | {"other/healthy.xml": MODEL})
    assert main(["check", "--fail-on", "warning"]) == 0
    stage_files(tmp_path, changes)
    capfd.readouterr()

    def run_check(arguments):
        exit_code = main([*arguments, "--fail-on", "warning"])
        return exit_code, set(re.findall(r"(?:error|warning)\[(\w+)\]", capfd.readouterr().out))

    expected = run_check(["check"])
    assert expected[0] != 0
    assert run_check(list_hook_arguments()) == expected


def test_unrelated_commit_prints_nothing_and_imports_no_numpy(commit_files, tmp_path):
    unrelated = {"m/README.md": "a", "io.xml": "<EtherCATConfig/>", "pyproject.toml": "[tool.other]"}
    commit_files(PAIR | unrelated | {"m/a.vectors.csv": WRONG_VECTORS, "m/a.onnx": "x", "bmllint.toml": TABLE})
    stage_files(tmp_path, {"m/README.md": "b", "io.xml": None, "pyproject.toml": None, "m/io.xml": "<Device/>"})
    script = "import sys; from bmllint.cli.main import main; sys.exit(main(sys.argv[1:]) or 'numpy' in sys.modules)"
    process = subprocess.run([sys.executable, "-c", script, *list_hook_arguments()], capture_output=True)
    assert (process.returncode, process.stdout, process.stderr) == (0, b"", b"")


def test_model_that_pre_commit_excludes_is_not_checked(commit_files, tmp_path):
    commit_files(PAIR)
    stage_files(tmp_path, {"legacy/truncated.xml": MODEL[:400]})
    assert main(["check", "--hook"]) == 0
    assert main(["check", "--hook", "legacy/truncated.xml"]) == 1


def test_changed_plugin_affects_every_model(commit_files, tmp_path):
    commit_files({"a.xml": MODEL, "house_rules.py": PLUGIN})
    stage_files(tmp_path, {"other.py": "# edited"})
    assert main(["check", "--hook", "--plugin", "house_rules.py"]) == 0
    stage_files(tmp_path, {"house_rules.py": PLUGIN + "# edited"})
    assert main(["check", "--hook", "--plugin", "house_rules.py"]) == 1


def test_revision_range_replaces_the_staged_changes(commit_files, monkeypatch):
    commit_files(PAIR | {"bmllint.toml": TABLE + 'require = ["vectors"]'})
    commit_files({"m/a.vectors.csv": None})
    assert main(["check", "--hook"]) == 0
    monkeypatch.setenv("PRE_COMMIT_FROM_REF", "HEAD~")
    monkeypatch.setenv("PRE_COMMIT_TO_REF", "HEAD")
    assert main(["check", "--hook"]) == 1


@pytest.mark.parametrize(("deleted_name", "code"), [("models/force.xml", "PLC021"), ("Plc/MAIN.TcPOU", "RUN004")])
def test_deletion_is_checked_against_the_plc_project(deleted_name, code, commit_files, tmp_path, capfd):
    shutil.copytree(ROOT / "corpus" / "press", tmp_path, dirs_exist_ok=True)
    commit_files({"other.xml": MODEL, "models/bmllint.toml": 'require = ["plc"]'})
    stage_files(tmp_path, {deleted_name: None})
    for arguments in (["check"], list_hook_arguments()):
        main(arguments)
        assert f"[{code}]" in capfd.readouterr().out
