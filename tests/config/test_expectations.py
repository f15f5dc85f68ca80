"""A configuration file affects only its own models, and none of its expectations is dropped silently."""

import os

import pytest

from bmllint.config.loader import load_configuration
from bmllint.config.patterns import PathPatterns
from bmllint.workspace.workspace import Workspace
from tests.conftest import VALID, read_valid_model

MODEL = read_valid_model("hand-mlp")  # 2 inputs. Over -1:1, its output reaches 92.25 at (1, -1).
TABLE = '[[models]]\nfiles = ["m.xml"]\n'


@pytest.fixture(autouse=True)
def repository(tmp_path):
    (tmp_path / ".git").mkdir()


@pytest.mark.parametrize(
    ("config", "expected_code"),
    [('[[models]]\nfiles = ["retired.xml"]', 1), ("= nonsense", 2), ("unknown = 1", 2), ('ignore = ["NOPE"]', 2)],
)
def test_faulty_configuration_fails_only_runs_that_cover_it(cli, write, config, expected_code):
    write("press/m.xml", MODEL)
    write("press/m.vectors.csv", (VALID / "hand-mlp.vectors.csv").read_bytes())
    write("saw/m.xml", MODEL)
    write("saw/Plc.plcproj", "<Project/>")
    write("saw/bmllint.toml", config)
    for arguments in (["press"], ["press/m.xml"], ["--skip-non-models", "press/m.vectors.csv"]):
        assert cli("check", *arguments).code == 0
    for path in (".", "saw", "saw/m.xml", "saw/bmllint.toml"):
        assert cli("check", path).code == expected_code


@pytest.mark.parametrize(("config", "expected_code"), [(TABLE, 1), ("= nonsense", 2)])
def test_configuration_without_models_is_judged_with_its_directory(cli, write, config, expected_code):
    write("press/m.xml", MODEL)
    write("saw/bmllint.toml", config)
    assert cli("check").code == expected_code


def test_working_configuration_is_judged_for_models_that_its_patterns_can_match(cli, write, monkeypatch):
    write("press/m.xml", MODEL)
    monkeypatch.chdir(write("saw/bmllint.toml", TABLE).parent)
    assert cli("check", "../press").code == 0
    assert cli("check", "../press", "--config", "bmllint.toml").code == 1
    write("saw/bmllint.toml", '[[models]]\nfiles = ["../press/renamed.xml"]')
    assert cli("check", "../press").code == 1


@pytest.mark.parametrize(
    ("content", "expected_error"),
    [
        ('name = {{ name }}\ndependencies = ["bmllint"]', ""),
        ("name = {{ name }}\n# see [tool.bmllint]\n[tool.bmllint-helper]", ""),
        ('[[models]]\nname = "bert"\nfiles = ["weights.bin"]', ""),
        ("name = {{ name }}\n[tool.bmllint]", "not valid TOML"),
        ('name = {{ name }}\n[[ tool."bmllint".models ]]', "not valid TOML"),
        ("name = {{ name }}\n[tool]\nbmllint.atol = 1", "not valid TOML"),
        (TABLE + "inputs = 2", "write [[tool.bmllint.models]]"),
        ("[tool.bmllint]\n" + TABLE, "write [[tool.bmllint.models]]"),
        (
            '[[tool.bmllint.models]]\nfiles = ["m.xml"]\n[[models.requirements]]\nname = "x"\nlabels = [1]',
            "write [[tool.bmllint.models.requirements]]",
        ),
    ],
)
def test_pyproject_is_rejected_only_for_our_tables(cli, write, content, expected_error):
    write("m.xml", MODEL)
    write("pyproject.toml", content)
    run = cli("check")
    assert run.code == (2 if expected_error else 0)
    assert expected_error in run.err


@pytest.mark.parametrize(
    ("patterns", "expected_locations"),
    [
        ('"m.xml", "*.xml", "!absent.xml"', []),
        ('"m.xml", "n.xml"', [(4, 20)]),
        ('"other.xml", "m.xml", "x/*"', [(4, 11), (4, 33)]),
        ('"m.xml", "!*.xml"', [(4, 11)]),
    ],
)
def test_each_pattern_must_match_a_model(cli, write, patterns, expected_locations):
    write("m.xml", MODEL)
    write("other.xml", "<TcSmProject/>")
    write("bmllint.toml", f"{TABLE}[[models]]\nfiles = [{patterns}]")
    run = cli("check", "--format", "json")
    assert run.rules == ["PLC005"] * len(expected_locations)
    assert [(finding["line"], finding["column"]) for finding in run.findings] == expected_locations


def test_onnx_file_matches_a_pattern_even_if_it_contains_xml(cli, write):
    write("m.xml", MODEL)
    write("other.onnx", b"<TcSmProject/>")
    write("bmllint.toml", '[[models]]\nfiles = ["other.onnx"]')
    assert cli("check", "m.xml").code == 0


@pytest.mark.parametrize(
    ("inputs", "expected_code"), [('["a", "b"]', 0), ("2", 0), ('["b", "a"]', 2), ('["a", "c"]', 2)]
)
def test_signal_names_of_all_tables_must_agree(cli, write, inputs, expected_code):
    write("press/m.xml", MODEL)
    write("bmllint.toml", '[[models]]\nfiles = ["press"]\ninputs = ["a", "b"]')
    write("press/bmllint.toml", f"{TABLE}inputs = {inputs}")
    run = cli("check")
    assert run.code == expected_code
    assert (f"table 1 of {os.path.join('press', 'bmllint.toml')} has" in run.err) == bool(expected_code)


@pytest.mark.parametrize("header", ["", TABLE])
def test_limit_replaced_within_one_file_is_reported(cli, write, header):
    write("m.xml", MODEL)
    config = f'{header}input-range = "-1:1"\noutput-range = "-500:90"\n{TABLE}output-range = "-500:500"\n'
    write("bmllint.toml", config)
    assert "output-range -500:90, for m.xml: bmllint.toml replaces it with -500:500" in cli("check").out
    assert "replaces" not in cli("check", "--output-range", ":500").out
    write("bmllint.toml", config.replace(":90", ":500"))
    assert "replaces" not in cli("check").out


def test_replaced_labels_and_engine_limits_are_recorded(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("bmllint.toml", f"labels = [1]\n{TABLE}labels = [1, 2]\n[models.per-engine.left]\nlabels = [3]")
    assert Workspace({}).get_layers("m.xml")[0].replaced_limits == (
        ("labels", (1,), (1, 2), None),
        ("labels", (1, 2), (3,), "left"),
    )


def test_configured_paths_resolve_in_any_letter_case(write):
    vectors, onnx = write("Data/Test.csv", ""), write("Data/Net.ONNX", "")
    path = write("bmllint.toml", "vectors = 'data\\test.CSV'\nonnx = 'DATA/net.onnx'\noutput = 'data/report.txt'")
    fields = load_configuration(str(path)).fields
    assert vectors.samefile(fields["vectors"]) and onnx.samefile(fields["onnx"])
    assert vectors.parent.samefile(os.path.dirname(fields["output"]))


def test_diff_keys_are_set_per_model_and_are_not_options_of_check(cli, write):
    write("m.xml", MODEL)
    write("bmllint.toml", f"max-change = 0.5\n{TABLE}max-change = [1, inf]\nallow-unproved = true")
    settings, other = map(Workspace({}).get_settings, ("m.xml", "other.xml"))
    assert (settings.max_change, settings.allow_unproved) == ((1, float("inf")), True)
    assert (other.max_change, other.allow_unproved) == ((0.5,), False)
    assert cli("check", "--max-change", "1").code == 2
    write("bmllint.toml", "max-change = -1")
    assert "max-change: expected a number from 0" in cli("check").err


@pytest.mark.parametrize("pattern", ["", "/", "!", "*/"])
def test_degenerate_pattern_matches_no_top_level_file(tmp_path, pattern):
    assert not PathPatterns([pattern], str(tmp_path)).match(str(tmp_path / "m.xml"))
