"""The coverage and the provenance record describe exactly what ran, and on which bytes."""

from hashlib import sha256

import pytest

from bmllint.linter.registry import load_rules
from tests.conftest import VALID, read_valid_model

LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"
MERGED = read_valid_model("merged-axes")
MERGED_VECTORS = (VALID / "merged-axes.vectors.csv").read_text().splitlines(keepends=True)
INVALID_SECOND_ENGINE = MERGED.replace("-1.03432274", "nan")
PLUGIN = """
from pathlib import Path
from bmllint import rule
from bmllint.comparison.results import VectorsComparison

@rule("ACME001", "edits-vectors", "warning")
def edit_vectors(comparison: VectorsComparison):
    for name in ("axis.vectors.csv", "bmllint.toml", "plugin.py"):
        Path(name).write_text("# edited")
    yield from ()
"""


@pytest.fixture
def copy_axis(write):
    def copy_files(*suffixes):
        return [write(f"axis{suffix}", (VALID / f"axis{suffix}").read_bytes()) for suffix in (".xml", *suffixes)]

    return copy_files


def check_json(cli, *arguments):
    return cli("check", "--format", "json", *arguments).json["files"][0]


def get_digests(file):
    return {entry["path"]: entry["sha256"] for entry in file["evidence"]}


@pytest.mark.parametrize(
    ("selector", "claim"),
    [("TYP", "schema"), ("MLP", "against Parameters"), ("NUM", "numbers"), ("VEC001", "vectors"), ("ONX", "axis.onnx")],
)
def test_check_with_disabled_error_rule_is_not_listed_as_checked(cli, copy_axis, selector, claim):
    copy_axis(".onnx", ".vectors.csv")
    complete, reduced = (check_json(cli, *options)["checked"] for options in ((), ("--ignore", selector)))
    assert len(reduced) == len(complete) - 1
    assert reduced == [sentence for sentence in complete if claim not in sentence]


def test_disabled_warning_keeps_the_check(cli, copy_axis):
    copy_axis()
    assert check_json(cli, "--ignore", "NUM017")["checked"] == check_json(cli)["checked"]


def test_missing_vectors_are_reported_with_an_onnx_source(cli, copy_axis):
    copy_axis(".onnx")
    assert "has no vectors" in cli("check").out


def test_digests_are_of_the_bytes_that_were_read(cli, write, copy_axis):
    paths = [*copy_axis(".onnx", ".vectors.csv")[1:], write("bmllint.toml", "atol = 0.01"), write("plugin.py", PLUGIN)]
    expected = {path.name: sha256(path.read_bytes()).hexdigest() for path in paths}
    assert get_digests(check_json(cli, "--plugin", "plugin.py")) == expected
    assert paths[-1].read_text() == "# edited"


def test_vectors_are_hashed_if_their_deciding_rule_is_disabled(cli, copy_axis):
    copy_axis(".vectors.csv")
    file = check_json(cli, "--ignore", "VEC001")
    assert list(get_digests(file)) == ["axis.vectors.csv"] and "vectors" in file["missing_evidence"]


@pytest.mark.parametrize("content", [LFS_POINTER, (VALID / "axis.onnx").read_bytes()[:100], ""])
def test_damaged_paired_source_fails_and_is_hashed(cli, write, copy_axis, content):
    copy_axis()
    digest = sha256(write("axis.onnx", content).read_bytes()).hexdigest()
    file = check_json(cli)
    assert [finding["rule"] for finding in file["findings"]] == ["ONX005"]
    assert (file["result"], get_digests(file)) == ("failed", {"axis.onnx": digest})


@pytest.mark.parametrize(("options", "code"), [((), "TYP007"), (("--ignore", "TYP007"), "RUN003")])
def test_invalid_engine_fails_alone(cli, write, options, code):
    write("m.xml", INVALID_SECOND_ENGINE)
    file = check_json(cli, *options)
    (finding,) = file["findings"]
    assert finding["rule"] == code and finding["message"].startswith('engine 1 ("right"): ')
    assert (file["result"], [engine["result"] for engine in file["engine_results"]]) == ("failed", ["passed", "failed"])


def test_missing_evidence_fails_only_its_engine(cli, write):
    write("m.xml", MERGED)
    write("m.vectors.csv", "".join(line for line in MERGED_VECTORS if not line.startswith("right")))
    file = check_json(cli, "--require", "vectors")
    assert [engine["result"] for engine in file["engine_results"]] == ["passed", "failed"]


def test_requirement_of_invalid_model_is_listed_as_not_checked(cli, write):
    write("m.xml", INVALID_SECOND_ENGINE.replace("0.368439287", "nan"))
    write(
        "bmllint.toml",
        '[[models]]\nfiles = "m.xml"\ninput-range = "0:1"\n'
        '[[models.requirements]]\nname = "no overload"\noutput-range = "-9:9"\n',
    )
    assert any('requirement "no overload"' in sentence for sentence in check_json(cli)["unchecked"])


def test_undecidable_gate_is_an_error_for_any_rule_selection(cli, copy_axis):
    copy_axis()
    assert cli("check", "--output-range", "0:1", "--ignore", "RNG", "--format", "json").rules == ["RUN001"]


def test_precedence_is_transitive():
    """Otherwise, disabling a rule would activate a second rule, which would suppress the findings of a third."""
    precedence = {rule.code: set(rule.gives_way_to) for rule in load_rules(())}
    for code, superseding in precedence.items():
        assert all(precedence[other] <= superseding for other in superseding), code
