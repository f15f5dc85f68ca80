"""The example files in the manuals of format versions 1 (commit 2284fba) and 2 (a71fd42) keep their meaning."""

import os
import re
from pathlib import Path

import pytest

from bmllint.workspace.workspace import Workspace
from tests.conftest import read_valid_model


@pytest.mark.parametrize("name", ["bmllint.toml", "pyproject.toml"])
@pytest.mark.parametrize(("version", "input_names"), [(1, ()), (2, ("speed", "temperature"))])
def test_released_configuration_opens(cli, write, name, version, input_names):
    text = (Path(__file__).parent / "released" / f"version-{version}.toml").read_text(encoding="utf-8")
    if name == "pyproject.toml":
        text = "[tool.bmllint]\n" + re.sub(r"(?m)^\[+", r"\g<0>tool.bmllint.", text)
    write(name, text.encode())
    workspace = Workspace({})
    settings = workspace.get_settings("models/axis1.xml")
    [contract] = settings.contracts
    assert (contract.family, contract.inputs, contract.outputs, contract.engines) == ("mlp", 2, 1, ("left", "right"))
    assert (settings.names.inputs, len(settings.requirements)) == (input_names, version - 1)
    assert (settings.vectors, str(settings.output_range)) == (os.path.join("tests", "axes.csv"), "-80:80")
    assert str(settings.apply_engine_overrides("right").output_range) == "-60:60"
    assert workspace.get_settings("models/constant-1.xml").ignore == ("idle-neurons", "NUM010")
    assert workspace.is_excluded("archive/m.xml") and workspace.is_excluded("models/m_old.xml")
    write("other.xml", read_valid_model("hand-svr"))
    assert "PLC005" in cli("check", "--format", "json").rules  # exit code 2 would print no report
