import shutil
import tomllib
from pathlib import Path

import pytest

from corpus import plc_writer as twincat
from tests.conftest import ROOT, read_valid_model


@pytest.fixture
def tables(cli):
    def run_init():
        assert cli("init").code == 0
        return tomllib.loads(Path("bmllint.toml").read_text(encoding="utf-8"))["models"]

    return run_init


def test_init_writes_what_the_models_are_and_overwrites_nothing(cli, write, tmp_path):
    assert cli("init").code == 2
    write("Prüf [1]/a, b.xml", read_valid_model("axis"))
    write("merged.xml", read_valid_model("merged-axes"))
    write("broken.xml", "")
    assert "broken.xml has errors" in cli("init").out
    written = (tmp_path / "bmllint.toml").read_text(encoding="utf-8")
    merged, axis = tomllib.loads(written)["models"]
    assert merged == {"files": ["merged.xml"], "family": "mlp", "inputs": 2, "outputs": 1, "engines": ["left", "right"]}
    assert axis["attributes"] == {"Line/Plant": "str", "Line/Axis": "int64", "MetaInfo/InputRange": "arrfp64"}
    assert cli("check", "Prüf [1]", "merged.xml").code == 0
    write("Prüf [1]/a, b.xml", read_valid_model("hand-svr"))
    assert set(cli("check", "Prüf [1]", "--format", "json").rules) == {"PLC001", "PLC002", "PLC004"}
    assert cli("init").code == 2
    assert (tmp_path / "bmllint.toml").read_text(encoding="utf-8") == written


def test_names_come_from_the_header_of_the_vectors(cli, tables, write):
    write("m.xml", read_valid_model("hand-mlp"))
    write("m.vectors.csv", "speed;load;Drehmoment\n2;1;12,25\n0;0;52,25\n")
    [table] = tables()
    assert (table["inputs"], table["outputs"]) == (["speed", "load"], ["Drehmoment"])
    assert cli("check").code == 0


@pytest.mark.parametrize("header", ["", "in0,in1,out0\n"])
def test_numbered_columns_give_no_names(tables, write, header):
    write("m.xml", read_valid_model("hand-mlp"))
    write("m.vectors.csv", header + "2,1,12.25\n")
    [table] = tables()
    assert (table["inputs"], table["outputs"]) == (2, 1)


def test_names_come_from_the_inputs_of_the_onnx_source(tables, write):
    from onnx import TensorProto, helper

    inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, 1]) for name in ("speed", "load")]
    output = helper.make_tensor_value_info("y", TensorProto.FLOAT, [None, 1])
    graph = helper.make_graph([helper.make_node("Add", ["speed", "load"], ["y"])], "sum", inputs, [output])
    write("m.xml", read_valid_model("hand-mlp"))
    write("m.onnx", helper.make_model(graph).SerializeToString())
    [table] = tables()
    assert (table["inputs"], table["outputs"]) == (["speed", "load"], 1)


def test_keys_known_from_plc_source_are_omitted(tables, tmp_path):
    shutil.copytree(ROOT / "corpus" / "press", tmp_path, dirs_exist_ok=True)
    (tmp_path / "models" / "force.vectors.csv").unlink()
    assert tables() == [{"files": ["models/force.xml"], "family": "mlp"}]


def test_keys_unknown_in_plc_source_are_written(tables, write):
    declaration = "PROGRAM MAIN VAR fb : FB_MllPrediction; n AT %I* : UDINT; x : ARRAY[1..9] OF REAL; y : REAL;"
    declaration += " sName : STRING; sValue : STRING; nLength : UDINT; END_VAR"
    body = """fb.stPredictionParameter.MlModelFilepath := 'C:/models/axis.xml';
        fb.Predict(ADR(x), n, E_MLLDT_FP32_REAL, ADR(y), 1, E_MLLDT_FP32_REAL, 0, 0);
        fb.GetCustomAttribute_str(sName, sValue, SIZEOF(sValue), ADR(nLength));"""
    for name, text in twincat.build_project(twincat.build_pou(declaration, body)).items():
        write(name, text)
    write("axis.xml", read_valid_model("axis"))
    [table] = tables()
    assert table.keys() == {"files", "family", "inputs", "attributes"}


def test_subdirectory_of_repository_gets_nested_configuration(cli, tables, monkeypatch, tmp_path, write):
    write("bmllint.toml", "")
    monkeypatch.chdir(write("press/!new.xml", read_valid_model("hand-mlp")).parent)
    assert cli("init").code == 2
    (tmp_path / ".git").mkdir()
    assert len(tables()) == 1
    write("press/!new.xml", read_valid_model("hand-svr"))
    assert "PLC001" in cli("check", "--format", "json").rules
