"""A comparison that stops early keeps each row's verdict, and reports its count as a lower bound."""

import numpy as np
import pytest
from sklearn.svm import SVC

import bmllint
from bmllint.comparison.outputs import compare_outputs
from bmllint.comparison.print_precision import PrintPrecision
from corpus import xml_writer as writer
from tests.support.synthetic_models import generate_merged_model, generate_mlp_layers


def render_model(kind, rng):
    if kind == "numbers":
        return writer.render_document(writer.build_mlp(generate_mlp_layers(rng, [3, 8, 2])))
    inputs = rng.normal(size=(90, 3))
    return writer.render_document(writer.convert_sklearn(SVC().fit(inputs, inputs.argmax(axis=1))))


@pytest.mark.parametrize("kind", ["numbers", "labels"])
@pytest.mark.parametrize("fault_fraction", [0, 0.003, 0.5])
@pytest.mark.parametrize("limit", [1, 50])
def test_decided_rows_keep_the_verdict_of_the_full_comparison(kind, fault_fraction, limit):
    rng = np.random.default_rng(0)
    [engine] = bmllint.load(render_model(kind, rng).encode()).get_engines(None)
    exact_inputs = rng.normal(size=(3000, 3))
    expected = engine.predict(exact_inputs) + (rng.random((3000, 1)) < fault_fraction)
    inputs = exact_inputs.round(3)  # many rows then agree only through the input term
    cells = [list(map(repr, column[:50].tolist())) for column in np.hstack([inputs, expected]).T]
    arguments = engine, inputs, expected, (None, None), PrintPrecision(cells, inputs, expected)
    full, limited = compare_outputs(*arguments), compare_outputs(*arguments, mismatch_limit=limit)
    decided = np.delete(np.arange(3000), limited.undecided_rows)
    assert (limited.mismatch_mask[decided] == full.mismatch_mask[decided]).all()
    assert not limited.mismatch_mask[limited.undecided_rows].any()
    assert limited.summarize().mismatch_count >= min(limit, full.summarize().mismatch_count)
    assert limited.summarize().tolerance == pytest.approx(full.summarize().tolerance, rel=0.1)
    if fault_fraction == 0:
        assert (len(decided), limited.rounding_only_count) == (3000, full.rounding_only_count)
    if fault_fraction == 0.5:
        assert len(decided) < 2000


@pytest.mark.parametrize(
    ("row_count", "extent"),
    [(4000, "4,000 of 4,000 rows disagree)"), (9000, "at least 2,048 of 9,000 rows disagree, and at most 9,000)")],
)
def test_report_marks_a_lower_bound(cli, write, row_count, extent):
    rng = np.random.default_rng(0)
    model = write("model.xml", render_model("numbers", rng))
    write("model.vectors.csv", writer.render_vectors(rng.normal(size=(row_count, 3)), rng.normal(size=(row_count, 2))))
    [file] = cli("check", model, "--format", "json").json["files"]
    [comparison] = file["comparisons"]
    assert f"; {extent}" in file["findings"][0]["message"]
    assert comparison["wrong_rows"] + comparison["undecided_rows"] == row_count
    assert comparison["wrong_rows_is_lower_bound"] == extent.startswith("at least")


def test_each_shown_engine_gets_its_cause(cli, write):
    rng = np.random.default_rng(0)
    model = write("model.xml", generate_merged_model(rng, 30))
    loaded, inputs = bmllint.load(model), rng.normal(size=(30, 5, 3))
    outputs = np.vstack([loaded.predict(rows, engine=index) for index, rows in enumerate(inputs)])
    vectors = writer.render_vectors(np.vstack(inputs)[:, [1, 0, 2]], outputs, np.repeat(np.arange(30), 5))
    write("model.vectors.csv", vectors)
    [file] = cli("check", model, "--format", "json").json["files"]
    assert [comparison["wrong_rows"] for comparison in file["comparisons"]] == [5] * 30
    assert {"input 0 and input 1 are swapped" in finding["message"] for finding in file["findings"]} == {True}
