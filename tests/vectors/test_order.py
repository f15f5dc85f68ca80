"""Vectors that fail because signals are in another order."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.svm import SVC, SVR

import bmllint
from corpus import xml_writer as writer


def build_network(x, rng):
    first, second = np.float32(rng.normal(size=(16, x.shape[1])) / 3), np.float32(rng.normal(size=(1, 16)))
    return writer.build_mlp([(first, None, "tanh"), (second, None, "identity")]), np.tanh(x @ first.T) @ second.T


def make_trainer(make, as_labels=False):
    def build(x, rng):
        y = x @ (rng.uniform(0.5, 2, x.shape[1]) * (-1) ** np.arange(x.shape[1]))
        model = make().fit(x, y > 0 if as_labels else y)
        return writer.convert_sklearn(model), model.predict(x) + 0.0

    return build


FAMILIES = {
    "mlp": build_network,
    "svr": make_trainer(SVR),
    "svc": make_trainer(SVC, as_labels=True),
    "forest": make_trainer(lambda: RandomForestRegressor(10, random_state=0)),
}


def get_mismatch_message(family, order, units=False, error=0, **options):
    """Column i of the vectors holds input order[i] of the model."""
    rng = np.random.default_rng(len(order))
    x = rng.normal(size=(100, len(order)))
    core, y = FAMILIES[family](x, rng)
    sizes, centres = 10 ** rng.uniform(-2, 3, len(order)), rng.uniform(-5, 5, len(order))
    model = writer.render_document(core, before=(1 / sizes, -centres) if units else None)
    raw = (x + centres) * sizes if units else x
    findings = bmllint.check(model.encode(), vectors=(raw[:, order], y + error), select=["VEC"], **options)
    return findings[0].message


def make_swapped_order(count, *pairs):
    order = list(range(count))
    for first, second in pairs:
        order[first], order[second] = second, first
    return order


@pytest.mark.parametrize("units", [False, True])
@pytest.mark.parametrize("count", [3, 14, 20])
@pytest.mark.parametrize("family", FAMILIES)
class TestEveryFamily:
    def test_two_swapped_inputs_are_named(self, family, count, units):
        actual = get_mismatch_message(family, make_swapped_order(count, (1, count - 1)), units)
        assert f"all rows agree when input 1 and input {count - 1} are swapped" in actual

    def test_a_rotation_of_three_is_named(self, family, count, units):
        actual = get_mismatch_message(family, [1, 2, 0, *range(3, count)], units)
        assert "input 2 goes to position 0, input 0 goes to position 1, input 1 goes to position 2" in actual

    def test_a_rotation_of_all_is_named(self, family, count, units):
        assert f"input {count - 1} goes to position 0" in get_mismatch_message(family, [*range(1, count), 0], units)


@pytest.mark.parametrize("family", ["mlp", "svr", "forest"])
def test_several_swaps_are_named(family):
    actual = get_mismatch_message(family, make_swapped_order(18, (0, 5), (7, 8), (11, 17)))
    assert "input 0 and input 5 are swapped, input 7 and input 8 are swapped, input 11 and input 17 are" in actual


def test_columns_that_were_reversed_or_sorted_as_text():
    assert "the inputs are in reverse order" in get_mismatch_message("mlp", list(range(16))[::-1])
    assert "input 6 goes to position 2" in get_mismatch_message("mlp", sorted(range(14), key=str))


@pytest.mark.parametrize("family", ["mlp", "svr", "forest"])
def test_permutation_is_reported_only_if_all_rows_agree(family):
    assert "agree when" not in get_mismatch_message(family, make_swapped_order(5, (0, 1)), error=0.01)


def test_single_label_mismatch_reports_no_permutation():
    """Swapping the inputs would fix the last row, and leave the others as they are."""
    model = writer.render_document(writer.convert_sklearn(SVC(kernel="linear").fit([[-2, -1], [2, 1]], [0, 1])))
    x = [[size, size] for size in range(-10, 11) if size] + [[2, -3]]
    [finding] = bmllint.check(model.encode(), vectors=(x, [0] * 10 + [1] * 10 + [0]))
    assert "1 of 21 rows" in finding.message and "swapped" not in finding.message


def test_swapped_signals_have_their_names(cli, write):
    write("m.xml", writer.render_document(writer.build_mlp([([[1, 10], [-1, 3]], None, "identity")])))
    write("bmllint.toml", '[[models]]\nfiles = ["m.xml"]\ninputs = ["speed", "load"]\noutputs = ["force", "heat"]\n')
    rows = "1.25,2,21.25,4.75\n3,5.5,58,13.5\n"
    write("m.vectors.csv", "load,speed,force,heat\n" + rows)
    assert "input 0 (speed) and input 1 (load) are swapped" in cli("check", "m.xml").out
    write("m.vectors.csv", "speed,load,heat,force\n" + rows)
    assert "output 0 (force) and output 1 (heat) are swapped" in cli("check", "m.xml").out


def test_merged_file_reports_only_engine_with_swapped_inputs(write):
    cores = [writer.build_mlp([([weights], None, "identity")]) for weights in ([1, 10, 100], [2, 300, 20])]
    write("m.vectors.csv", "engine,a,b,c,y\nleft,1,2,3,321\nright,1,2,3,942\nleft,4,0,1,104\nright,4,0,1,308\n")
    [finding] = bmllint.check(write("m.xml", writer.render_document(*cores, references=["left", "right"])))
    assert finding.message.startswith('engine 1 ("right")')
    assert "input 1 and input 2 are swapped" in finding.message
