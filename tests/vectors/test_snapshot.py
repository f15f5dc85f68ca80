"""The snapshot title row, and the files that `eval --force` must not replace."""

import subprocess
import sys

import pytest

from tests.conftest import VALID, read_valid_model

REQUIRE_VECTORS = 'require = ["vectors"]\n'


@pytest.fixture
def model(write):
    return write("m.xml", read_valid_model("hand-mlp"))


@pytest.mark.parametrize(
    ("output", "is_marked"), [("m.vectors.csv", True), ("Other.VECTORS.csv", True), ("table.csv", False)]
)
def test_only_a_vectors_file_gets_the_title(cli, model, output, is_marked):
    assert cli("eval", model, "--output", output).code == 0
    lines = model.with_name(output).read_text().splitlines()
    assert lines[0].startswith("# bmllint snapshot") == is_marked
    assert lines[int(is_marked) :] == cli("eval", model).out.splitlines()


def test_configured_vectors_file_gets_the_title(cli, model, write):
    write("bmllint.toml", REQUIRE_VECTORS + '[[models]]\nfiles = ["m.xml"]\nvectors = "table.csv"\n')
    assert cli("eval", model, "--output", "table.csv").code == 0
    assert cli("check", model, "--format", "json").rules == ["RUN004"]


def test_stdout_redirected_to_the_vectors_file_gets_the_title(model):
    with (path := model.with_name("m.vectors.csv")).open("wb") as stdout:
        subprocess.run([sys.executable, "-m", "bmllint", "eval", model], stdout=stdout, check=True)
    assert path.read_text().startswith("# bmllint snapshot")


RESAVE = {
    "unchanged": lambda title, body: f"{title}\n{body}",
    "padded title": lambda title, body: f"\ufeff{title},,\n{body}".replace("\n", "\r\n").encode(),
    "german": lambda title, body: f'"{title}";;\n' + body.replace(",", ";").replace(".", ","),
    "split at spaces": lambda title, body: f"{title.replace(' ', ',')}\n{body}",
    "second title": lambda title, body: f"Axis 3\n\n{title}\n\n{body}",
    "unicode text": lambda title, body: f"{title}\t\t\n{body.replace(',', '\t')}".encode("utf-16"),
}


@pytest.mark.parametrize("form", RESAVE)
def test_snapshot_is_compared_but_does_not_satisfy_require(cli, model, write, form):
    cli("eval", model, "--output", "m.vectors.csv")
    title, _, body = model.with_name("m.vectors.csv").read_text().partition("\n")
    write("m.vectors.csv", RESAVE[form](title, body))
    run = cli("check", model, "--format", "json")
    assert (run.rules, run.json["summary"]["vectors"]) == ([], 32)
    write("bmllint.toml", REQUIRE_VECTORS)
    assert cli("check", model, "--format", "json").rules == ["RUN004"]
    write("m.vectors.csv", body)
    assert cli("check", model, "--format", "json").rules == []


def test_snapshot_detects_a_changed_model(cli, model, write):
    cli("eval", model, "--output", "m.vectors.csv")
    write("m.xml", model.read_text().replace("0.5,2,-1", "0.5,3,-1"))
    run = cli("check", model)
    assert run.code == 1 and "VEC001" in run.out and "bmllint eval --force" in run.out


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("other.xml", (VALID / "hand-svr.xml").read_bytes()),
        ("other.onnx", (VALID / "axis.onnx").read_bytes()),
        ("MAIN.TcPOU", b'<TcPlcObject><POU Name="MAIN"/></TcPlcObject>'),
    ],
    ids=["model", "onnx", "plc"],
)
def test_force_does_not_overwrite_unrelated_sources(cli, model, write, name, content):
    path = write(name, content)
    assert cli("eval", model, "--output", path, "--force").code == 2
    assert path.read_bytes() == content
