"""Each rounding allowance of --max-change and of the tree sum is necessary. The oracle is `fractions.Fraction`."""

from fractions import Fraction

import numpy as np
import pytest

from bmllint.linter.pipeline import load_structure
from bmllint.model.difference import subtract_engines
from bmllint.model_diff.deviation_proof import prove_limits
from bmllint.model_diff.deviation_search import DeviationSearch
from corpus import xml_writer

BOX = np.array([-1.0]), np.array([1.0])
POINTS = np.array([[-1.0], [-0.25], [0.25], [1.0]])
EPSILON = 2.0**-52  # the spacing of fp64 numbers above 1
LARGE = 2.0**30


def make_stump(leaf, threshold=0.0):
    """Return a constant tree. The difference engine merges only stumps with equal `threshold`."""
    return [threshold, leaf, leaf], [0, 0, 0], [1, 0, 0], [2, 0, 0]


def build_engine(stumps, **transforms):
    document = xml_writer.render_document(xml_writer.build_trees(stumps, 1), **transforms)
    (engine,) = load_structure("model.xml", document.encode()).engines
    # The XML writer may print too few digits for these leaves.
    engine.values = np.concatenate([stump[0] for stump in stumps], dtype=np.float64)
    return engine


def compute_exact_deviations(new, old):
    pairs = zip(new.predict(POINTS).ravel().tolist(), old.predict(POINTS).ravel().tolist())
    return [Fraction(new_output) - Fraction(old_output) for new_output, old_output in pairs]


def is_limit_proved(new, old, limit):
    search = DeviationSearch("range", old, new, POINTS)
    search.max_deviations[:] = -np.inf
    search.evaluate_candidates = lambda inputs: None  # no counterexample may end the proof early
    with np.errstate(all="ignore"):
        return prove_limits(search, BOX, np.array([limit]), 0.01)[0]


CANCELLING_STUMPS = [make_stump(LARGE), make_stump(0.75 * EPSILON * LARGE, 0.5), make_stump(-LARGE)]
# Adding each small leaf to 1 rounds up by almost half a unit in the last place.
LONG_SUM_STUMPS = [make_stump(1.0), *[make_stump(0.51 * EPSILON, 0.5)] * 400, make_stump(-1.0)]


@pytest.mark.parametrize("swap", [False, True], ids=["error in new", "error in old"])
@pytest.mark.parametrize(
    ("stumps", "output_transform"),
    [
        pytest.param(CANCELLING_STUMPS, None, id="cancellation"),
        pytest.param(LONG_SUM_STUMPS, None, id="many trees"),
        pytest.param(CANCELLING_STUMPS, ([2.0**20], [0.0]), id="output scaling"),
        pytest.param([make_stump(0.75 * EPSILON * LARGE, 0.5)], ([1.0], [LARGE]), id="output offset"),
    ],
)
def test_difference_engine_allows_for_rounding_of_both_engines(stumps, output_transform, swap):
    new, old = (build_engine(trees, after=output_transform) for trees in (stumps, [make_stump(0.0)]))
    if swap:
        new, old = old, new
    deviations = compute_exact_deviations(new, old)
    difference, allowance = subtract_engines(new, old, BOX)
    predicted = difference.predict(POINTS).ravel().tolist()
    error = max(abs(deviation - Fraction(value)) for deviation, value in zip(deviations, predicted))
    assert 0 < error <= Fraction(allowance)

    max_deviation = max(map(abs, deviations))
    assert not is_limit_proved(new, old, float(max_deviation - error / 2))
    assert is_limit_proved(new, old, float(max_deviation) + 2 * allowance)


@pytest.mark.parametrize("swap", [False, True])
def test_separate_bounds_allow_for_rounding_of_their_difference(swap):
    # Different input transforms prevent a difference engine.
    new, old = build_engine([make_stump(1.0)], before=([2.0], [0.0])), build_engine([make_stump(-(2.0**-60))])
    if swap:
        new, old = old, new
    assert subtract_engines(new, old, BOX) is None
    max_deviation = max(map(abs, compute_exact_deviations(new, old)))
    assert max_deviation > 1
    assert float(max_deviation) == 1
    assert not is_limit_proved(new, old, 1.0)
    assert is_limit_proved(new, old, 1 + 8 * EPSILON)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("stumps", [CANCELLING_STUMPS, LONG_SUM_STUMPS], ids=["cancellation", "many trees"])
def test_tree_bounds_contain_exact_and_computed_sums(stumps, sign):
    leaves = [sign * stump[0][1] for stump in stumps]
    engine = build_engine([make_stump(leaf) for leaf in leaves])
    with np.errstate(all="ignore"):
        bounds = engine.create_bounder().compute_bounds(BOX[0][None], BOX[1][None])
    for total in (sum(map(Fraction, leaves)), *map(Fraction, engine.predict(POINTS).ravel().tolist())):
        assert Fraction(bounds.lower.item()) <= total <= Fraction(bounds.upper.item())
