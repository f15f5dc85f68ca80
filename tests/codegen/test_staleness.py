"""How check treats generated code."""

import hashlib
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.conftest import VALID
from tests.support.plc_projects import make_mlp_xml

TABLE = '[[models]]\nfiles = ["models/*.xml"]\ninputs = ["a", "b"]\noutputs = ["y"]\ninput-range = "-1:1"\natol = 9\n'


@pytest.fixture(autouse=True)
def repository(cli, write):
    write("bmllint.toml", TABLE)
    write("models/m.xml", make_mlp_xml(2, 1, engines=2))
    write("models/m.vectors.csv", "engine,a,b,y\n0,0.5,0.25,1\n1,0.25,0.5,1\n")
    subprocess.run(["git", "init", "-q"], check=True)
    assert cli("generate", "models/m.xml", "--output-directory", "Plc 1/Gen", "--name", "Press", "--tests").code == 0


@pytest.fixture
def check(cli):
    def list_findings(*arguments):
        findings = cli("check", *arguments, "--format", "json").findings
        return [finding for finding in findings if finding["rule"].startswith("GEN")]

    return list_findings


def replace_in_file(name, old, new):
    content = Path(name).read_bytes()
    assert old.encode() in content
    Path(name).write_bytes(content.replace(old.encode(), new.encode()))


@pytest.mark.parametrize(
    ("name", "old", "new", "file", "aspect"),
    [
        ("bmllint.toml", '"a", "b"', '"b", "a"', "FB_Press.", "inputs"),
        ("bmllint.toml", '["y"]', '["y"]\nrtol = 1', "FB_PressTests.", "vectors"),
        ("bmllint.toml", "-1:1", "-1:2", "FB_Press.", "input range"),
        ("models/m.xml", "left", "upper", "FB_Press.", "engines"),
        ("models/m.vectors.csv", "0.25,1", "0.25,2", "FB_PressTests.", "vectors"),
    ],
)
def test_stale_code_fails_until_the_given_command_runs(cli, check, name, old, new, file, aspect):
    assert check() == []
    replace_in_file(name, old, new)
    [finding] = check()
    assert (finding["rule"], finding["severity"]) == ("GEN001", "error")
    assert finding["message"].startswith(file) and f"model's {aspect} changed" in finding["message"]
    assert cli(*shlex.split(finding["help"].removeprefix("run: bmllint").replace("\\", "/"))).code == 0
    assert check() == []


def test_weights_line_endings_and_options_do_not_matter(check, write):
    replace_in_file("models/m.xml", "0.125", "0.25")
    replace_in_file("models/m.vectors.csv", "\n", "\r\n")
    other = write("other.csv", "engine,a,b,y\n0,0,0,0\n")
    assert check() == check("models/m.xml", "--input-range", "0:1", "--vectors", other) == []


@pytest.mark.parametrize(
    "arguments",
    [["models/m.xml"], ["Plc 1"], ["Plc 1/Gen/ST_PressOutputs.TcDUT"], ["--hook", "Plc 1/Gen/FB_Press.TcPOU"]],
)
def test_invocation_does_not_matter(check, arguments):
    replace_in_file("bmllint.toml", "-1:1", "-1:2")
    assert check(*arguments) == check() != []


def test_record_has_the_generated_files(cli):
    report = cli("check", "--format", "json").out
    assert [hashlib.sha256(path.read_bytes()).hexdigest() in report for path in Path("Plc 1/Gen").iterdir()] == [
        True
    ] * 4


def test_moved_files_keep_their_model(check):
    shutil.move("Plc 1/Gen", "POUs")
    assert check() == []
    replace_in_file("bmllint.toml", "-1:1", "-1:2")
    assert [finding["rule"] for finding in check()] == ["GEN001"]


def test_renamed_model_leaves_one_orphan(check):
    subprocess.run(["git", "add", "."], check=True)
    subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-qm", "a"], check=True)
    subprocess.run(["git", "mv", "models/m.xml", "models/n.xml"], check=True)
    assert [finding["rule"] for finding in check() + check("--hook", "models/n.xml")] == ["GEN002"] * 2


def test_code_from_onnx_is_checked_against_the_converted_model(cli, check, write):
    write("bmllint.toml", 'input-range = "-1:1"')
    shutil.rmtree("Plc 1")
    shutil.copy(VALID / "axis.onnx", "models")
    assert cli("generate", "models/axis.onnx", "--output-directory", "Plc").code == 0
    assert "Boot\\axis.xml'" in Path("Plc/FB_Axis.TcPOU").read_text(encoding="utf-8")
    shutil.copy(VALID / "axis.xml", "models")
    assert check() == []
    write("bmllint.toml", 'input-range = "-1:2"')
    assert "axis.xml --output-directory" in check()[0]["help"]
    assert cli("generate", "models/axis.xml", "--output-directory", "Plc").code == 0
