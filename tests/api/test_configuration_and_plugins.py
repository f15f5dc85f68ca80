"""The Python API reads the configuration as the commands do, and loads plugins afresh for each call."""

import os
import sys

import pytest

import bmllint
from bmllint.linter.registry import load_registry, reset_plugins
from tests.conftest import read_valid_model

MODEL = read_valid_model("hand-mlp")
TABLE = '[[models]]\nfiles = ["*.xml"]\n'
PLUGIN = """from bmllint import Finding, Model, Severity, rule
LIMIT = 9

@rule("ACME001", "input-count", Severity.ERROR)
def check_input_count(model: Model):
    if model.inputs.size > LIMIT:
        yield Finding("too many inputs")
"""


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch, write):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    write(".git/HEAD", "")
    write("line/m.xml", MODEL)
    yield
    reset_plugins()


def list_rules(source="line/m.xml", **keywords):
    return [finding.rule for finding in bmllint.check(source, **keywords) if finding.severity != "info"]


def lower_limit(path):
    """Edit `path`, keeping the size and modification time by which Python validates its bytecode."""
    stat = path.stat()
    path.write_bytes(path.read_bytes().replace(b"LIMIT = 9", b"LIMIT = 1"))
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))


def test_check_reads_nested_configuration_for_a_path(write):
    write("line/bmllint.toml", TABLE + "inputs = 4")
    assert list_rules() == list_rules(".") == ["PLC002"]
    assert list_rules(config=False) == []
    assert list_rules(config=write("other.toml", 'require = ["vectors"]')) == ["RUN004"]
    write("line/bmllint.toml", TABLE + "inputs = 2")
    assert list_rules() == []


def test_bytes_use_only_an_explicit_configuration(write):
    write("bmllint.toml", 'require = ["vectors"]')
    assert list_rules(MODEL.encode()) == []
    assert list_rules(MODEL.encode(), config="bmllint.toml") == list_rules(MODEL.encode(), config=True) == ["RUN004"]


def test_configured_reports_are_not_written(write, tmp_path):
    write("bmllint.toml", 'format = "json"\noutput = "report.json"')
    assert list_rules() == []
    assert not (tmp_path / "report.json").exists()


@pytest.mark.parametrize(
    "call", [bmllint.check, bmllint.load, lambda path, **keywords: bmllint.diff(path, path, **keywords)]
)
def test_invalid_configuration_raises_unless_disabled(write, call):
    write("line/bmllint.toml", "efort = 1")
    with pytest.raises(bmllint.UsageError, match="efort"):
        call("line/m.xml")
    with pytest.raises(bmllint.UsageError, match="config: expected a path"):
        call("line/m.xml", config=3)
    call("line/m.xml", config=False)


def test_load_uses_the_configured_names_and_range(write):
    write("line/bmllint.toml", TABLE + 'inputs = ["speed", "load"]\ninput-range = "2:2,1:1"')
    model = bmllint.load("line/m.xml")
    [configured], [by_name] = model.bounds().outputs, model.bounds({"speed": (0, 0), "load": (0, 0)}).outputs
    assert (configured.reached_low, by_name.reached_low) == (12.25, 52.25)  # from hand-mlp.vectors.csv
    with pytest.raises(bmllint.UsageError, match="no input range"):
        bmllint.load("line/m.xml", config=False).bounds()


def test_diff_uses_the_configured_limit(write):
    write("line/new.xml", MODEL.replace("4,0.125", "4,0.625"))  # adds 0.5 before the output scaling of 10
    write("line/bmllint.toml", 'input-range = "-1:1"\nmax-change = 4')
    assert not bmllint.diff("line/m.xml", "line/new.xml").acceptable
    assert bmllint.diff("line/m.xml", "line/new.xml", max_change=6).acceptable
    assert bmllint.diff("line/m.xml", "line/new.xml", config=False).acceptable


def test_edited_plugin_file_is_reloaded(write):
    plugin = write("house.py", PLUGIN)
    assert list_rules(plugins=[plugin]) == []
    lower_limit(plugin)
    assert list_rules(plugins=plugin) == ["ACME001"]
    assert list_rules() == []


def test_sibling_module_of_a_plugin_is_reloaded_and_listed(write, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    limits = write("house_limits.py", "LIMIT = 9")
    write("house.py", PLUGIN.replace("LIMIT = 9", "from house_limits import LIMIT"))
    assert list_rules(plugins=["house.py"]) == []
    lower_limit(limits)
    assert list_rules(plugins=["house.py"]) == ["ACME001"]
    assert load_registry(("house.py",)).plugin_files == ("house.py", str(limits))


def test_plugin_installed_or_edited_between_calls_is_loaded(write, tmp_path, monkeypatch):
    assert list_rules() == []
    plugin = write("site/house_package.py", PLUGIN)
    write("site/house-1.0.dist-info/METADATA", "Name: house")
    write("site/house-1.0.dist-info/entry_points.txt", "[bmllint.rules]\nhouse = house_package")
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert list_rules(select="ACME") == []
    lower_limit(plugin)
    assert list_rules() == ["ACME001"]
    assert load_registry(()).plugin_files == (str(plugin),)
