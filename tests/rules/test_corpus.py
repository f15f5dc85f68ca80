import subprocess

import numpy as np
import pytest
import xmlschema
from bmllint_schemas import XSD_PATH
from lxml import etree

import bmllint
from bmllint.linter.registry import load_rules
from corpus.generate import build_faulty_files
from tests.conftest import EXPECTED, EXTERNAL_DATA, FAULTY, VALID, VALID_TEXTS, needs_external_data

SEVERITIES = {rule.code: rule.severity for rule in load_rules(())}
REAL = sorted(EXTERNAL_DATA.glob("models/*/*.xml"))


@pytest.fixture(scope="module")
def schema():
    return etree.XMLSchema(file=XSD_PATH)


@pytest.mark.parametrize("model", sorted(VALID.glob("*.xml")), ids=lambda path: path.stem)
def test_valid_model_passes_with_its_vectors(cli, schema, model):
    run = cli("check", model, "--format", "json")
    assert (run.code, run.rules) == (0, [])
    assert run.json["summary"]["vectors"] == len(model.with_suffix(".vectors.csv").read_text().splitlines()) - 1
    schema.assertValid(etree.parse(model))


@pytest.mark.parametrize("name", EXPECTED)
def test_faulty_model_gives_its_one_finding(cli, monkeypatch, schema, name):
    expected = EXPECTED[name]
    monkeypatch.chdir(FAULTY)
    run = cli("check", name, "--format", "json", *expected["arguments"])
    severity = SEVERITIES[expected["rule"]]
    [finding] = [
        candidate
        for candidate in run.findings
        if candidate["severity"] != "info" or candidate["rule"] == expected["rule"]
    ]
    assert finding["rule"] == expected["rule"]
    assert run.code == (2 if expected["rule"] in ("RUN001", "RUN002") else severity == "error")
    if expected["line"]:
        assert expected["line"] in [location["line"] for location in (finding, *finding["related"])]
    if severity != "error" and name.endswith(".xml"):  # the XSD accepts every file that has no error
        schema.assertValid(etree.parse(name))


def test_every_rule_has_a_faulty_model():
    # ONX002 says that all is well; test_parity.py covers it.
    assert {entry["rule"] for entry in EXPECTED.values()} == set(SEVERITIES) - {"ONX002"}


def test_faulty_models_are_those_that_the_script_makes():
    on_disk = {path.relative_to(FAULTY).as_posix(): path for path in FAULTY.rglob("*") if path.is_file()}
    made = {
        name: text.encode() if isinstance(text, str) else text for name, text in build_faulty_files(VALID_TEXTS).items()
    }
    assert made == {name: path.read_bytes() for name, path in on_disk.items() if "__pycache__" not in name}


@pytest.mark.parametrize(
    "code",
    ["TAG002", "TAG004", "TAG005", "TAG007", "TAG010", "TAG011", "TAG012", "TYP004", "TYP007", "MRG005", "VER001"],
)
def test_xsd_alone_refuses(schema, code):
    [path] = FAULTY.glob(f"{code}-*.xml")
    assert not schema.validate(etree.parse(path))


def test_xsd_is_valid_for_a_second_implementation():
    assert xmlschema.XMLSchema10(XSD_PATH).is_valid(str(VALID / "merged-axes.xml"))


def test_xsd_works_in_xmllint():
    try:
        done = subprocess.run(["xmllint", "--noout", "--schema", XSD_PATH, *VALID.glob("*.xml")], capture_output=True)
    except FileNotFoundError:
        pytest.skip("needs xmllint")
    assert done.returncode == 0, done.stderr


@needs_external_data
@pytest.mark.parametrize("model", REAL, ids=lambda path: path.stem)
def test_real_model_gives_expected_findings(model):
    severities = {finding.severity for finding in bmllint.check(model)} - {"info"}
    assert severities == {"good": set(), "suspicious": {"warning"}, "broken": {"error"}}[model.parent.name]
    if model.parent.name == "good" and not model.stem.startswith("merged"):
        loaded = bmllint.load(model)
        table = np.loadtxt(model.with_suffix(".vectors.csv"), delimiter=",", skiprows=1)
        inputs, expected = np.hsplit(table, [loaded.inputs])
        share = 2e-5 if loaded.family == "mlp" else 1e-6
        np.testing.assert_allclose(loaded.predict(inputs), expected, rtol=0, atol=share * np.abs(expected).max())
