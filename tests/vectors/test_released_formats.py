"""Vectors files as the releases 0.1.0 and 0.2.0 wrote them. They have no title row, so they are not snapshots."""

import pytest

from tests.conftest import read_valid_model

NAMES = '[[models]]\nfiles = ["m.xml"]\ninputs = ["speed; rpm", "=load"]\noutputs = ["force"]\n'
MLP_ROWS = (
    "-0.46675676107406616,0.5753706693649292,30.32131290435791\n"
    "-2.568279504776001,0.8550194501876831,16.44088125228882\n"
)
MERGED_ROWS = (
    "0,1.0970685482025146,46.117130279541016,0.7145030498504639\n"
    "1,1.0970685482025146,46.117130279541016,-0.5851171016693115\n"
)


@pytest.mark.parametrize(
    ("model", "configuration", "vectors"),
    [
        pytest.param("hand-mlp", "", "in0,in1,out0\n" + MLP_ROWS, id="0.1.0 numbers"),
        pytest.param("hand-svc", "", "in0,out0\n0.0,7\n0.0,7\n", id="0.1.0 labels"),
        pytest.param("merged-axes", "", "engine,in0,in1,out0\n" + MERGED_ROWS, id="0.1.0 merged"),
        pytest.param("hand-mlp", NAMES, '"speed; rpm",\'=load,force\n' + MLP_ROWS, id="0.2.0 escaped names"),
    ],
)
def test_released_format_is_read_and_satisfies_require(cli, write, model, configuration, vectors):
    write("m.xml", read_valid_model(model))
    write("m.vectors.csv", vectors)
    write("bmllint.toml", 'require = ["vectors"]\n' + configuration)
    run = cli("check", "m.xml", "--format", "json")
    assert (run.rules, run.json["summary"]["vectors"]) == ([], 2)
    assert cli("eval", "m.xml", "--inputs", "m.vectors.csv").out.splitlines()[0] == vectors.splitlines()[0]
