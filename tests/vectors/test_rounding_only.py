"""Rows that agree only through rounding, and labels that rounding leaves ambiguous."""

import numpy as np
import pytest

import bmllint
from bmllint.comparison.vectors import compare_vectors
from bmllint.config.settings import Settings
from bmllint.vectors.loader import read_vectors
from corpus import xml_writer as writer

# Class 1 if the input exceeds 0.52. The printed input 0.5 stands for 0.45 to 0.55, so it allows both classes.
CLASSIFIER = writer.render_document(writer.build_mlp([([[-1], [1]], [0.52, -0.52], "softmax")]))
DOUBLER = writer.render_document(writer.build_mlp([([[2]], [0], "identity")]))


def compare_rows(write, document, rows):
    model, path = bmllint.load(write("m.xml", document)), str(write("m.vectors.csv", "x,y\n" + "\n".join(rows)))
    engine = model.get_engine(0)
    vectors = read_vectors(path, engine, model.engine_index, Settings())
    [comparison] = compare_vectors(path, vectors, [engine], lambda _: Settings())
    return comparison


def test_numbers_that_need_rounding_are_counted(write):
    # Two rows are exact, two need the rounding of the input, and one is wrong.
    comparison = compare_rows(
        write, DOUBLER, ["1.125,2.250", "3.500,7.000", "2.001,4.003", "5.001,10.001", "1.000,3.000"]
    )
    assert (comparison.result.rounding_only_count, comparison.result.mismatch_mask.sum()) == (2, 1)
    assert (comparison.input_columns, comparison.output_columns) == (["x"], ["y"])


def test_full_precision_rows_are_not_counted(write):
    rows = [f"{value!r},{2 * value!r}" for value in np.random.default_rng(0).normal(size=50).tolist()]
    assert compare_rows(write, DOUBLER, rows).result.rounding_only_count == 0


@pytest.mark.parametrize(
    ("ambiguous_rows", "rounding_only_count", "rules"),
    [
        (["0.5,1", "0.5,1"], 2, []),  # exactly a tenth
        (["0.5,1", "0.5,1", "0.5,0"], 2, ["VEC005"]),
        (["0.5,0"] * 3, 0, ["VEC005"]),  # the labels agree, but wrong ones would too
        (["0.500000,0"] * 3, 0, []),
    ],
)
def test_labels_warn_above_a_tenth_of_the_rows(cli, write, ambiguous_rows, rounding_only_count, rules):
    rows = (ambiguous_rows + ["0.1,0", "0.9,1"] * 10)[:20]
    assert compare_rows(write, CLASSIFIER, rows).result.rounding_only_count == rounding_only_count
    run = cli("check", "m.xml", "--select", "VEC", "--format", "json")
    assert run.rules == rules
    assert all("3 of 20 rows" in finding["message"] for finding in run.findings)


def test_ambiguous_labels_of_a_large_file_are_sampled(cli, write):
    compare_rows(write, CLASSIFIER, ["0.1,0", "0.9,1"] * 2000 + ["0.5,0"] * 4000)
    [finding] = cli("check", "m.xml", "--select", "VEC", "--format", "json").findings
    assert "512 of 1,024 sampled rows" in finding["message"]
