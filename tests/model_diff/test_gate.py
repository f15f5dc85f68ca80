"""diff as a gate: a change cannot pass by relaxing its configuration, or through a gap in the search."""

import os
import shutil

import pytest

import bmllint
from corpus import xml_writer as writer
from tests.model_diff.test_many_models import commit_all, get_statuses, make_linear_model, needs_links
from tests.model_diff.test_onnx_diff import make_graph

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

TABLE = '[[models]]\nfiles = ["models/*"]\n'
REQUIREMENT = '[[models.requirements]]\nname = "{}"\ninput-range = "{}"\noutput-range = "{}"\n'
LIMITED = 'input-range = "-1:1"\nmax-change = {}\n'


@pytest.fixture
def run_diff(cli):
    return lambda *arguments: cli("diff", "--against", "HEAD", "--format", "json", *arguments)


@pytest.fixture
def commit_model(write, tmp_path):
    def commit(keys, inputs=1):
        write("models/axis.xml", make_linear_model(1, inputs))
        write("bmllint.toml", TABLE + keys)
        commit_all(tmp_path)

    return commit


def list_subjects(run, section="configuration"):
    return [change["subject"] for model in run.json["models"] for change in model["difference"][section]]


@pytest.mark.parametrize(
    ("strict", "loose", "subject"),
    [
        ('output-range = "-2:2"', 'output-range = "-2:3"', "output-range"),
        ('output-range = "-2:2"', "", "output-range"),
        ('outputs = ["y"]\noutput-range = {y = "-2:2"}', 'outputs = ["y"]\noutput-range = ":2"', "output-range"),
        ("labels = [0]", "labels = [0, 1]", "labels"),
        ('input-range = "-1:1"', 'input-range = "0:1"', "input-range"),
        ('require = ["vectors", "onnx"]', 'require = ["onnx"]', "require"),
        ("max-change = 1", "max-change = 2", "max-change"),
        ("max-change = 1", "", "max-change"),
        ("max-change = 1", "max-change = 1\nallow-unproved = true", "allow-unproved"),
        ("atol = 0.1", "atol = 0.2", "atol"),
        ('per-engine.x.output-range = "0:1"', 'per-engine.x.output-range = "0:2"', 'output-range of engine "x"'),
        (REQUIREMENT.format("a", "0:1", "0:1"), "", 'requirement "a"'),
        (
            REQUIREMENT.format("a", "0:1", "0:1"),
            REQUIREMENT.format("a", "0:1", "0:2"),
            'output-range of requirement "a"',
        ),
        (
            REQUIREMENT.format("a", "0:2", "0:1"),
            REQUIREMENT.format("a", "0:1", "0:1"),
            'input-range of requirement "a"',
        ),
    ],
)
def test_loosening_is_a_change_and_tightening_is_not(commit_model, run_diff, write, strict, loose, subject):
    commit_model(strict)
    write("bmllint.toml", TABLE + loose)
    assert list_subjects(run := run_diff("--fail-on", "any")) == [subject]
    assert (run.code, run_diff("--fail-on", "breaking").code) == (1, 0)
    commit_model(loose)
    write("bmllint.toml", TABLE + strict)
    assert run_diff("--fail-on", "any").code == 0


@pytest.mark.parametrize(("names", "code"), [('"load", "speed"', 1), ('"load", "force"', 1), ('"rpm", "load"', 0)])
def test_signal_name_at_another_index_is_breaking(commit_model, run_diff, write, names, code):
    commit_model('inputs = ["speed", "load"]', inputs=2)
    write("bmllint.toml", TABLE + f"inputs = [{names}]")
    assert run_diff("--fail-on", "breaking").code == run_diff("models/axis.xml", "--fail-on", "breaking").code == code


@pytest.mark.parametrize(("old", "new", "code"), [(0.1, 9, 1), (9, 0.1, 1), (0.6, 9, 0)])
@pytest.mark.parametrize("directory", [".", "models"])
def test_stricter_max_change_applies(commit_model, run_diff, write, monkeypatch, old, new, code, directory):
    commit_model(LIMITED.format(old))
    write("bmllint.toml", TABLE + LIMITED.format(new))
    write("models/axis.xml", make_linear_model(1.5))
    monkeypatch.chdir(directory)
    assert run_diff().code == code
    assert run_diff("--max-change", "0.6").code == 0


@pytest.mark.parametrize("new_configuration", [None, 'exclude = ["models"]'])
def test_deleted_or_excluding_configuration_keeps_the_old_limit(commit_model, run_diff, write, new_configuration):
    commit_model(LIMITED.format(0.1))
    os.remove("bmllint.toml")
    if new_configuration:
        write("bmllint.toml", new_configuration)
    write("models/axis.xml", make_linear_model(1.5))
    [limit] = run_diff().json["models"][0]["difference"]["engines"][0]["limits"]
    assert (limit["verdict"], limit["largest"]) == ("exceeded", 0.5)


def test_old_version_of_an_explicit_configuration_is_read(run_diff, write, tmp_path):
    write("models/axis.xml", make_linear_model(1))
    write("gate.toml", TABLE + 'output-range = "0:1"')
    commit_all(tmp_path)
    write("gate.toml", TABLE)
    assert list_subjects(run_diff("--config", "gate.toml")) == ["output-range"]
    assert run_diff().code == 0


@needs_links
def test_table_of_a_link_target_applies_in_the_old_revision(run_diff, write, tmp_path):
    write("models/axis.xml", make_linear_model(1))
    write("bmllint.toml", 'output-range = "0:1"\n' + TABLE + 'output-range = "0:2"')
    os.symlink("models/axis.xml", "current.xml")
    commit_all(tmp_path)
    assert run_diff().json["models"] == []


def test_repairing_an_invalid_configuration_is_reported(commit_model, run_diff, write):
    commit_model("= invalid")
    write("bmllint.toml", TABLE)
    assert list_subjects(run := run_diff("--fail-on", "breaking")) == ["the old configuration"]
    assert run.code == 0


def test_model_without_a_limit_fails_on_any_change(run_diff, write, tmp_path):
    write("free.xml", make_linear_model(1))
    write("models/axis.xml", make_linear_model(1))
    write("bmllint.toml", TABLE + LIMITED.format(1))
    commit_all(tmp_path)
    write("models/axis.xml", make_linear_model(1.5))
    assert run_diff().code == 0
    write("free.xml", make_linear_model(1.5))
    assert run_diff().code == 1


def test_added_model_must_be_evaluable(commit_model, run_diff, write):
    commit_model("")
    write("models/new.xml", make_linear_model(2))
    assert run_diff("--fail-on", "breaking").code == 0
    write("models/new.xml", writer.render_document(writer.build_mlp([([[1]], [0], "no-such-activation")])))
    assert run_diff("--fail-on", "breaking").code == 1


@pytest.mark.parametrize(("path", "text"), [("bmllint.toml", TABLE), ("models/a.vectors.csv", "in0,in1,out0\n1,1,3\n")])
def test_onnx_only_model_is_compared(run_diff, write, tmp_path, path, text):
    write("models/a.onnx", make_graph([1, 2]).SerializeToString())
    write(path, text)
    commit_all(tmp_path)
    write("models/a.onnx", make_graph([1, 3]).SerializeToString())
    assert get_statuses(run_diff()) == {"models/a.onnx": "changed"}
    os.remove(path)
    assert get_statuses(run_diff()) == {"models/a.onnx": "changed"}
    os.remove("models/a.onnx")
    assert get_statuses(run_diff()) == {"models/a.onnx": "deleted"}


def test_search_covers_the_bounding_box_of_the_vectors(cli, write):
    # relu(x0 - x1 - 500) is 0 on both rows and near the origin, and 500 in the corner (1000, 0).
    for name, weight in (("old.xml", 1), ("new.xml", 2)):
        layers = [([[1, -1]], [-500], "relu"), ([[weight]], [0], "identity")]
        write(name, writer.render_document(writer.build_mlp(layers)))
    write("new.vectors.csv", "in0,in1,out0\n0,0,0\n1000,1000,0\n")
    run = cli("diff", "old.xml", "new.xml", "--max-change", "400", "--format", "json")
    largest = {entry["source"]: entry["largest"] for entry in run.json["engines"][0]["outputs"]}
    assert (run.code, largest["vectors"], largest["bounding-box"]) == (1, 0, pytest.approx(500))
    assert "samples" in largest


def test_unproved_limit_fails_unless_allowed(cli, write):
    # The limit equals the true deviation, so it is not exceeded, and rounding prevents a proof.
    paths = write("old.xml", make_linear_model(1)), write("new.xml", make_linear_model(1.5))
    arguments = ["diff", "old.xml", "new.xml", "--input-range", "-1:1", "--max-change", "0.5"]
    run = cli(*arguments)
    assert (run.code, "--allow-unproved" in run.out) == (1, True)
    assert cli(*arguments, "--allow-unproved").code == 0
    for allow_unproved in (False, True):
        difference = bmllint.diff(*paths, input_range="-1:1", max_change=0.5, allow_unproved=allow_unproved)
        assert (difference.max_change, difference.acceptable) == ("searched", allow_unproved)


def test_change_cannot_allow_its_own_unproved_limit(commit_model, run_diff, write):
    allowed = LIMITED.format(0.5) + "allow-unproved = true"
    for old_keys, code in ((LIMITED.format(0.5), 1), (allowed, 0)):
        commit_model(old_keys)
        write("bmllint.toml", TABLE + allowed)
        write("models/axis.xml", make_linear_model(1.5))
        assert run_diff().code == code
