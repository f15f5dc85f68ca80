import shutil

import numpy as np
import pytest

from corpus import xml_writer as writer
from tests.conftest import FAULTY, VALID, read_valid_model


@pytest.mark.parametrize("name", ["axis", "merged-axes", "hand-svc", "hand-trees"])
def test_text(cli, golden, tmp_path, name):
    shutil.copy(VALID / f"{name}.xml", tmp_path)
    run = cli("info", f"{name}.xml")
    assert run.code == 0
    golden(f"info-{name}.txt", run.out)


def test_json_counts_what_the_arrays_hold(cli, write):
    core = writer.build_mlp([(np.ones((4, 3)), np.ones(4), "relu"), (np.ones((2, 4)), np.ones(2), "identity")])
    custom = ['<Line str_Plant="Süd" bool_On="true"><Axis arrint_Ids="1,2"/></Line>']
    text = writer.render_document(core, core, references=["left", None], custom=custom, after=([2, 3], [0, 1]))
    metadata = cli("info", write("m.xml", text), "--format", "json").json
    assert (metadata["inputs"], metadata["outputs"], metadata["data_type"], metadata["licence"]) == (
        3,
        2,
        "fp32",
        "TF3810",
    )
    assert (metadata["parameters"], metadata["memory_bytes"], metadata["multiply_adds"]) == (2 * 26, 2 * 26 * 4, 20)
    assert [(engine["id"], engine["reference"]) for engine in metadata["engines"]] == [(0, "left"), (1, None)]
    assert metadata["input_transformation"] is None
    assert metadata["output_transformation"] == {"scalings": [2, 3], "offsets": [0, 1]}
    assert [list(attribute.values()) for attribute in metadata["custom_attributes"]] == [
        ["Line/Plant", "str", "Süd", "GetCustomAttribute_str"],
        ["Line/On", "bool", True, None],
        ["Line/Axis/Ids", "arrint64", [1, 2], "GetCustomAttribute_array"],
    ]


def test_a_large_file_fits_one_screen_and_json_has_all(cli, write):
    cores = [writer.build_mlp([([[number + 1.0]], [0.0], "tanh")]) for number in range(1000)]
    custom = [f'<Item{number} str_Text="{"x" * 200}"/>' for number in range(2000)]
    path = write("m.xml", writer.render_document(*cores, custom=custom, description={"modelDesc": "long " * 1000}))
    text = cli("info", path).out
    assert len(text.splitlines()) < 45
    assert max(map(len, text.splitlines())) < 260
    assert "994 more" in text
    assert "1,988 more" in text
    metadata = cli("info", path, "--format", "json").json
    assert (len(metadata["engines"]), len(metadata["custom_attributes"])) == (1000, 2000)


def test_a_broken_model_shows_what_can_be_read(cli, write):
    run = cli("info", write("m.xml", read_valid_model("axis").replace('int64_rows="6"', 'int64_rows="7"')))
    assert run.code == 1
    for expected in ("FrictionTorque", "6 neurons (tanh)", "Line/Plant", "cannot be evaluated", "has 1 error"):
        assert expected in run.out


def test_unknown_layout_is_reported(cli):
    run = cli("info", FAULTY / "MOD005-unchecked-layout.xml")
    assert run.code == 0
    assert "layout is not known" in run.out


def test_files_that_cannot_be_read(cli, write):
    truncated = cli("info", write("m.xml", read_valid_model("axis")[:900]))
    assert (truncated.code, truncated.out) == (1, "")
    assert "XML001" in truncated.err
    assert cli("info", "absent.xml").code == 2


@pytest.mark.parametrize("format_name", ["text", "json"])
def test_faulty_corpus_does_not_crash(cli, format_name):
    for path in sorted(FAULTY.glob("*.xml")):
        run = cli("info", path, "--format", format_name)
        assert run.code in (0, 1), (path.name, run.err)


@pytest.mark.parametrize("format_name", ["text", "json"])
def test_model_text_is_escaped(cli, write, format_name):
    hostile = "&#10;::error::x ##vso[task.complete] &#x9b;31m"
    text = read_valid_model("axis").replace("FrictionTorque", hostile).replace("Süd", hostile)
    out = cli("info", write("m.xml", text), "--format", format_name).out
    assert "task.complete" in out
    assert "##vso[" not in out
    assert "\x9b" not in out
    assert not any(line.lstrip().startswith("::") for line in out.splitlines())


def test_the_calls_in_the_plc_program_are_listed(cli, tmp_path):
    shutil.copytree(VALID.parent / "press", tmp_path, dirs_exist_ok=True)
    [call] = cli("info", "models/force.xml", "--format", "json").json["callers"]
    assert (call["instance"], call["method"]) == ("MAIN.fbForce", "Predict")
    assert "fbForce.Predict(" in (tmp_path / call["path"]).read_text(encoding="utf-8").splitlines()[call["line"] - 1]
