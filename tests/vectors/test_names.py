"""Columns that are found by the names of the signals."""

import pytest

from tests.conftest import read_valid_model

LOG = "time,force,load,speed\n08:00,12.25,1,2\n08:01,52.25,0,0\n"


@pytest.fixture(autouse=True)
def project(write):
    write("m.xml", read_valid_model("hand-mlp"))
    write("bmllint.toml", '[[models]]\nfiles = ["m.xml"]\ninputs = ["speed", "load"]\noutputs = ["force"]\n')


@pytest.mark.parametrize(
    "text",
    [
        LOG,
        LOG.upper(),
        "Test bench 3\n\n" + LOG.replace(",", ";").replace(".", ","),
        "in0,in1,out0\n2,1,12.25\n0,0,52.25\n",
        "2,1,12.25\n0,0,52.25\n",
    ],
)
def test_named_columns_are_selected_and_others_ignored(cli, write, text):
    path = write("m.vectors.csv", text)
    assert "2 vectors agree" in cli("check", "m.xml").out
    assert cli("eval", "m.xml", "--inputs", path)[1:] == ("speed,load,force\n2.0,1.0,12.25\n0.0,0.0,52.25\n", "")


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("sped,load,force", 'no column "speed"; did you mean "sped"?'),
        ("speed,load,torque", 'no column "force"'),
        ("a,b,c", 'no column "speed"; it has "a", "b" and "c"'),
        ("speed,load,force,load", '"load" twice'),
    ],
)
def test_a_missing_name_is_never_replaced_by_a_position(cli, write, header, cause):
    write("m.vectors.csv", f"{header}\n2,1,12.25\n")
    run = cli("check", "m.xml")
    assert run.code == 1 and cause in run.out


def test_a_mismatch_uses_the_names(cli, write):
    write("m.vectors.csv", LOG.replace("12.25", "99.25"))
    printed = cli("check", "m.xml").out
    assert "output 0 (force) is 12.25" in printed and "input [speed=2, load=1]" in printed


def test_eval_says_when_it_took_named_columns_by_position(cli, write):
    write("bmllint.toml", "")
    run = cli("eval", "m.xml", "--inputs", write("log.csv", "speed,load\n2,1\n"))
    assert run.out == "in0,in1,out0\n2.0,1.0,12.25\n"
    assert '"speed" and "load" as inputs' in run.err


@pytest.mark.parametrize("header", ["time,speed,load", "time,speed,load,force", "time,speed,load,out0"])
def test_eval_refuses_more_named_columns_than_inputs(cli, write, header):
    write("bmllint.toml", "")
    path = write("log.csv", f"{header}\n9,2,1{',0' * (header.count(',') - 2)}\n")
    run = cli("eval", "m.xml", "--inputs", path, "--output", "out.csv")
    assert run.code == 2 and not path.with_name("out.csv").exists()
    assert all(text in run.err for text in ('"time"', '"speed"', '"load"', "--input-columns"))
    assert cli("eval", "m.xml", "--inputs", path, "--input-columns", "speed,load").out.endswith("\n2.0,1.0,12.25\n")
