"""Tests that run the examples in the manual."""

import re
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml

from bmllint.config.loader import load_configuration
from tests.conftest import ROOT

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
GIT_IDENTITY = ["-c", "user.name=test", "-c", "user.email=test@example.com"]


def find_code_blocks(page, kind):
    return re.findall(rf"```{kind}\n(.*?)```", PAGES[page].read_text(encoding="utf-8"), re.DOTALL)


DECIMAL = re.compile(r"(-?\d+\.\d+(?:e[+-]?\d+)?|-?\d+e[+-]?\d+)(?![.\d])")


def is_same_line(expected_lines, actual_lines):
    """Compare words and integers exactly, and decimals approximately: fp32 results depend on the machine."""
    expected_lines, actual_lines = (
        DECIMAL.split(line.replace("\\", "/").rstrip()) for line in (expected_lines, actual_lines)
    )
    decimals = [[float(number) for number in parts[1::2]] for parts in (expected_lines, actual_lines)]
    return expected_lines[::2] == actual_lines[::2] and decimals[0] == pytest.approx(decimals[1], rel=1e-4, abs=0)


def matches_output(expected_lines, actual_lines):
    """Return True if `actual_lines` equal `expected_lines`, where "..." matches any number of lines."""
    if not expected_lines:
        return not any(actual_lines)
    if expected_lines[0].strip() == "...":
        return any(matches_output(expected_lines[1:], actual_lines[start:]) for start in range(len(actual_lines) + 1))
    return (
        bool(actual_lines)
        and is_same_line(expected_lines[0], actual_lines[0])
        and matches_output(expected_lines[1:], actual_lines[1:])
    )


@pytest.fixture(autouse=True)
def clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "corpus", tmp_path / "corpus")
    shutil.copytree(ROOT / "corpus" / "valid", tmp_path / "models")
    monkeypatch.chdir(tmp_path)


def test_the_comparison_with_the_manual_can_fail():
    actual_lines = ["Failed: 2 errors", "  reached 61.25"]
    assert matches_output(["Failed: 2 errors", "  reached 61.2501"], actual_lines) and matches_output(
        ["...", "  reached 61.25"], actual_lines
    )
    for mismatch in (["Failed: 3 errors", "..."], ["...", "  reached 62.9"], ["Failed: 2 errors"], []):
        assert not matches_output(mismatch, actual_lines)


@pytest.mark.parametrize("page", [page for page in PAGES if find_code_blocks(page, "console")])
def test_commands_print_what_is_shown(cli, monkeypatch, page):
    """Runs a page from top to bottom: its Python, its commands, and the files that it says to save."""
    text, namespace = PAGES[page].read_text(encoding="utf-8"), {}
    for lead, kind, block in re.findall(r"([^\n]*)\n\n```(\w+)\n(.*?)```", text, re.DOTALL):
        if kind == "toml" and (saved := re.search(r"[Ss]ave this as `(.+?)`", lead)):
            Path(saved[1]).write_text(block, encoding="utf-8")
        elif kind == "python" and page == "hand-over.md":
            exec(block, namespace)
        for command, expected_lines in re.findall(
            r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block * (kind == "console"), re.MULTILINE
        ):
            program, *arguments = shlex.split(command, comments=True)
            if program == "cd":
                monkeypatch.chdir(*arguments)
            elif program == "cp":
                shutil.copytree(*(path.removesuffix("/*") for path in arguments[1:]), dirs_exist_ok=True)
            elif program == "git":
                subprocess.run([program, *GIT_IDENTITY, *arguments], check=True, capture_output=True)
            else:
                run = cli(*arguments)
                assert program == "bmllint"
                assert matches_output(expected_lines.splitlines(), (run.out + run.err).splitlines()), (
                    f"{command}\n{run.out}{run.err}"
                )


def test_ci_recipes_run(cli, monkeypatch):
    monkeypatch.chdir("models")
    recipes = find_code_blocks("hook-and-ci.md", "yaml")
    assert all(map(yaml.safe_load, recipes))
    commands = re.findall(r"bmllint (check[^'\n]*)", "".join(recipes + find_code_blocks("hook-and-ci.md", "groovy")))
    assert len(commands) == 4
    assert [cli(*shlex.split(command)).code for command in commands] == [0] * 4


def test_configuration_examples_load(write):
    for example in find_code_blocks("configuration.md", "toml"):
        assert tomllib.loads(example)
        assert load_configuration(str(write("bmllint.toml", example))).path


def test_python_examples_run(capsys):
    exec("".join(find_code_blocks("python-api.md", "python")), {})
    assert "MLP004" in capsys.readouterr().out


def test_the_rule_reference_is_current(cli):
    message = "run: bmllint rules --format markdown > docs/rules.md"
    assert cli("rules", "--format", "markdown").out == PAGES["rules.md"].read_text(encoding="utf-8"), message


@pytest.mark.parametrize("page", PAGES)
def test_link_targets_exist(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", PAGES[page].read_text(encoding="utf-8"))
    assert [target for target in targets if not (PAGES[page].parent / target).exists()] == []
