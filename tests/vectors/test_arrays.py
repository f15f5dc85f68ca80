"""Vectors in arrays and DataFrames, and the files that write_vectors makes of them."""

import re

import numpy as np
import pandas as pd
import pytest

import bmllint
from bmllint.core.errors import UsageError
from tests.conftest import VALID

MODEL = VALID / "hand-mlp.xml"
X, Y = [[2, 1], [0, 0], [-4, 2], [0.5, 0]], [12.25, 52.25, -12.75, 57.25]
FRAME = pd.DataFrame(X, columns=["speed", "load"], index=[7, 5, 9, 1]).assign(force=Y)
PAIRS = {
    "lists": (X, Y),
    "fp32": (np.float32(X), np.float32(Y)[:, None]),
    "frame and series": (FRAME[["speed", "load"]], FRAME["force"]),
    "two frames": (FRAME[["speed", "load"]], FRAME[["force"]]),
    "unnamed frames": (pd.DataFrame(X), pd.DataFrame(Y)),
    "nullable types": (FRAME[["speed", "load"]].convert_dtypes(), FRAME["force"].convert_dtypes()),
    "text": (FRAME[["speed", "load"]].astype(str), Y),
}


def check_vectors(vectors, **options):
    return [finding.rule for finding in bmllint.check(MODEL, vectors=vectors, **options)]


@pytest.mark.parametrize("kind", PAIRS)
def test_arrays_and_written_file_give_same_findings(tmp_path, kind):
    x, y = PAIRS[kind]
    for expected, expected_rules in ((y, []), (np.asarray(y, float) + 40.25, ["VEC001"])):
        bmllint.write_vectors(tmp_path / "v.csv", x, expected)
        assert check_vectors((x, expected)) == check_vectors(tmp_path / "v.csv") == expected_rules


def test_a_frame_is_read_as_a_file_is(write):
    assert check_vectors(FRAME) == []
    shuffled = FRAME[["force", "load", "speed"]].assign(time=pd.Timestamp("2026-01-05"), note="ok")
    assert check_vectors(shuffled) == ["VEC002"]
    assert check_vectors(shuffled, input_columns=["speed", "load"], output_columns="force") == []
    write("m.xml", MODEL.read_bytes())
    config = write("bmllint.toml", '[[models]]\nfiles = ["m.xml"]\ninputs = ["speed", "load"]\noutputs = ["force"]\n')
    for vectors in (shuffled, (shuffled, shuffled["force"])):
        assert bmllint.check(config.with_name("m.xml"), config=config, vectors=vectors) == []


def test_a_frame_may_have_an_engine_column():
    frame = pd.read_csv(VALID / "merged-axes.vectors.csv")
    assert bmllint.check(VALID / "merged-axes.xml", vectors=frame, select=["VEC"]) == []


def test_a_rounded_frame_is_read_as_rounded():
    frame = pd.read_csv(VALID / "exporter-svr.vectors.csv")
    for rounded in (frame.round(3), frame.astype("float32")):
        assert bmllint.check(VALID / "exporter-svr.xml", vectors=rounded, select=["VEC"]) == []


def test_written_values_round_trip(tmp_path):
    values = np.random.default_rng(0).integers(0, 0x7FF << 52, (200, 3)).view(np.float64) * [1, -1, 1]
    values[0] = [5e-324, np.float32(0.1), 2.0**53 + 2]
    bmllint.write_vectors(tmp_path / "v.csv", values[:, :2], values[:, 2])
    header, *rows = (tmp_path / "v.csv").read_text().splitlines()
    assert header == "in0,in1,out0"
    assert [[float(cell) for cell in row.split(",")] for row in rows] == values.tolist()


@pytest.mark.parametrize("name", ["Öltemperatur [°C]", "a, b", 'the "load"', "a;b", "=1+1", "12", "# rows", "engine"])
def test_column_names_round_trip(tmp_path, name):
    bmllint.write_vectors(tmp_path / "v.csv", pd.DataFrame(X, columns=[name, "load"]), FRAME["force"])
    assert check_vectors(tmp_path / "v.csv", input_columns=[name, "load"]) == []
    assert not (tmp_path / "v.csv").read_text(encoding="utf-8").startswith("=")


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        (X, Y[:3], "x has 4 rows, but y has 3"),
        (X, [1, 2, np.nan, 4], 'row 2: y is "nan"'),
        (FRAME[["speed", "load"]].convert_dtypes().replace(2, pd.NA), Y, 'row 0: "speed" is'),
        (X, ["ok", "ok", None, "ok"], 'row 0: y is "ok"'),
        ([[1, 2], [3]], [1, 2], "x is not a numeric table"),
        (np.zeros((4, 2, 2)), Y, r"x has the shape \(4, 2, 2\)"),
        ([], [], "x is empty"),
    ],
)
def test_unusable_arrays_name_the_cause(tmp_path, x, y, cause):
    [finding] = bmllint.check(MODEL, vectors=(x, y))
    assert finding.rule == "VEC002" and re.search(cause, finding.message)
    with pytest.raises(UsageError, match=cause):
        bmllint.write_vectors(tmp_path / "v.csv", x, y)
    assert not list(tmp_path.iterdir())
