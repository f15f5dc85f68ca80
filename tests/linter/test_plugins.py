"""The plugin that the docs show is the one tested here."""

import os
import re
import subprocess
import sys
import zipfile

import pytest

from tests.conftest import FAULTY, ROOT, VALID, read_valid_model, run_process

PAGE = (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8")
RULE, PACKAGING = (re.search(rf"```{kind}\n(.*?)```", PAGE, re.DOTALL)[1] for kind in ("python", "toml"))
YIELD = "    yield Finding('a house rule')\n"


def test_a_local_file(cli, write):
    plugin = write("house_rules.py", "from __future__ import annotations\n" + RULE)
    run = cli("check", VALID / "hand-svr.xml", VALID / "axis.xml", "--plugin", plugin, "--format", "json")
    assert (run.code, run.rules) == (1, ["ACME001"])
    assert cli("check", VALID / "hand-svr.xml", "--plugin", plugin, "--ignore", "plant-missing").code == 0
    assert "traced" in cli("explain", "ACME001", "--plugin", plugin).out


def test_an_installed_package(write, tmp_path):
    write("package/house_rules.py", RULE)
    write("package/pyproject.toml", PACKAGING)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", "site", "./package"]
    subprocess.run(pip, cwd=tmp_path, check=True)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    assert run_process("check", VALID / "hand-svr.xml", "--format", "json", env=environment).rules == ["ACME001"]
    assert (
        "NUM005"
        in run_process("check", FAULTY / "NUM005-negative-gamma.xml", "--format", "json", env=environment).rules
    )


def test_a_package_in_a_zip_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "site.zip", "w") as archive:
        archive.writestr("house_rules.py", RULE)
        archive.writestr("house-1.0.dist-info/METADATA", "Name: house")
        archive.writestr("house-1.0.dist-info/entry_points.txt", "[bmllint.rules]\nhouse = house_rules")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site.zip")}
    assert run_process("check", VALID / "hand-svr.xml", "--format", "json", env=environment).rules == ["ACME001"]


@pytest.mark.parametrize("body", ["yield 1 / 0", "yield 'text'", "raise SystemExit(0)", "yield Finding('x', model)"])
def test_a_crashed_rule_is_reported_and_the_rest_still_run(cli, write, body):
    plugin = write("crash.py", RULE[: RULE.index("    if ")] + f"    {body}\n")
    run = cli(
        "check",
        write("m.xml", read_valid_model("hand-mlp").replace('s="10"', 's="0"')),
        "--plugin",
        plugin,
        "--format",
        "json",
    )
    assert (run.code, run.rules) == (2, ["RUN002", "NUM003"])
    assert "ACME001" in run.findings[0]["message"]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("import missing_module", "ModuleNotFoundError"),
        ("x = 1", "defines no rule"),
        (RULE.replace("ACME001", "MLP004"), "another rule already uses"),
        (RULE.replace("model: Model", "model"), "must annotate"),
        (RULE.replace("model: Model", "model: str"), "never"),
        (RULE.replace("Model,", "Bounds,").replace(": Model", ": Bounds"), "Bounds is not a rule subject"),
        (RULE.replace("Model,", "Node,").replace(": Model", ": Node"), "Node is not a rule subject"),
        (RULE.replace("@rule", "class Own(Model): ...\n@rule").replace(": Model", ": Own"), "Own is not a rule"),
        (RULE.replace(": Model", ": Model, context, limit"), "only a subject and a Context"),
        (RULE + RULE.replace("ACME001", "ACME002").replace("plant-", "line-"), "ACME001 would never run"),
        (RULE.replace("ERROR", "ERROR, gives_way_to=['ACME001']"), "cycle through ACME001"),
    ],
)
def test_invalid_plugin_is_rejected(cli, write, text, expected_message):
    run = cli("check", VALID / "axis.xml", "--plugin", write("plugin.py", text))
    assert run.code == 2
    assert expected_message in run.err


@pytest.mark.parametrize("subject", ["AnyModel", "CustomAttribute", "Parameters", "Mlp", "Matrix", "MlpEngine"])
def test_documented_subject_is_dispatched(cli, write, subject):
    plugin = write("house.py", RULE.replace("Model", subject).split("    if ")[0] + YIELD)
    assert "ACME001" in cli("check", VALID / "hand-mlp.xml", "--plugin", plugin, "--format", "json").rules


@pytest.mark.parametrize("code", ["RUN900", "RUNTIME001"])
def test_plugin_code_may_start_with_run(cli, write, code):
    plugin = write("house.py", RULE.replace("ACME001", code))
    arguments = ("check", VALID / "hand-svr.xml", "--plugin", plugin, "--format", "json")
    assert (cli(*arguments).code, cli(*arguments).rules) == (1, [code])
    assert cli(*arguments, "--ignore", code).rules == cli(*arguments, "--select", "VEC").rules == []
    write("bmllint.toml", f'severity = {{ {code} = "warning" }}')
    assert (cli(*arguments).code, cli(*arguments).rules) == (0, [code])


def test_a_warning_never_hides_an_error(cli, write):
    overflow = FAULTY / "NUM006-non-finite-output.xml"
    plugin = write("house.py", RULE.replace("Model", "Engine").replace("ERROR", "WARNING").split("    if ")[0] + YIELD)
    assert cli("check", overflow, "--plugin", plugin, "--format", "json").rules == ["NUM006", "ACME001"]
    # A negative gamma overflows far from the data. NUM005 supersedes NUM006 unless its severity is lowered.
    arguments = ("check", FAULTY / "NUM005-negative-gamma.xml", "--input-range", "0:100", "--format", "json")
    assert cli(*arguments).rules == ["NUM005"]
    write("bmllint.toml", 'severity = { NUM005 = "warning" }')
    assert cli(*arguments).rules == ["NUM006", "NUM005"]
