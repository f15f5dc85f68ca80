"""The Lagrangian dual and the coordinate ascent, against enumeration of all cells.

BMLLINT_SEEDS multiplies the number of ensembles.
"""

import os
from fractions import Fraction

import numpy as np
import pytest

from bmllint.families.tree_classifier.margin_search import MarginSearch
from bmllint.families.trees.cells import CellEnsemble
from bmllint.families.trees.thresholds import widen_for_fp32_inputs
from bmllint.families.trees.verification.constraints import build_constraints
from bmllint.families.trees.verification.dual import DualProblem, Multipliers
from bmllint.families.trees.verification.objective_search import EnsembleCache, OutputSearch
from bmllint.model.engine import AffineTransform
from bmllint.model_diff.deviation_search import DeviationSearch
from bmllint.verification.verifier import prove_bounds
from tests.support.random_trees import (
    build_classifier,
    build_regressor,
    enumerate_cell_points,
    find_leaves,
    generate_table,
    sum_exactly,
)

SEEDS = range(20 * int(os.environ.get("BMLLINT_SEEDS", "1")))
INPUT_COUNT = 6
POINTS = enumerate_cell_points(INPUT_COUNT)
BOX = -np.ones(INPUT_COUNT), np.ones(INPUT_COUNT)


@pytest.fixture(autouse=True)
def ignore_float_errors():
    with np.errstate(all="ignore"):
        yield


def iter_rounds(search, threshold):
    """Yield the candidate points of each round until `search` stalls or reaches `threshold`."""
    while not search.is_stalled and search.upper_bound > threshold:
        yield search.advance(threshold, False, POINTS[::50])


def test_every_round_bounds_the_maximum_and_the_last_reaches_it():
    closed_count = 0
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        table, sign = generate_table(rng, rng.integers(3, 12), INPUT_COUNT, rng.integers(2, 5)), (-1) ** seed
        engine = build_regressor(table, INPUT_COUNT, rng.normal(), has_exp_link=seed % 5 == 0)
        engine.output_transform = AffineTransform(*rng.normal(size=(2, 1)))
        lower = np.where(rng.random(INPUT_COUNT) < 0.15, -0.5, -1)  # -0.5 is a threshold
        sums = table.values[find_leaves(table, POINTS.clip(lower, 1))].sum(axis=1) + engine.base
        outputs = sign * engine.output_transform.apply(np.exp(sums) if engine.has_exp_link else sums)
        maximum, margin = outputs.max(), 1e-6 * np.ptp(outputs)
        search, reached = OutputSearch(engine, EnsembleCache(engine, (lower, BOX[1])), sign), -np.inf
        while not search.is_stalled and search.upper_bound > reached + margin:
            points = search.advance(reached + margin, False, POINTS[::50])
            assert search.upper_bound >= maximum, seed
            assert (points >= lower).all() and (points <= 1).all()
            reached = max(reached, (sign * engine.predict(points)).max(initial=-np.inf))
        closed_count += search.upper_bound <= reached + margin
    assert closed_count >= 0.8 * len(SEEDS)


def test_deviation_search_reaches_the_exact_maximum():
    rng = np.random.default_rng(0)
    old, new = (build_regressor(generate_table(rng, 40, 9, 4), 9) for _ in range(2))
    points = enumerate_cell_points(9)
    search = DeviationSearch("range", old, new, points[:1])
    search.run_local_search((-np.ones(9), np.ones(9)), np.array([0]), 1, 0, 512)
    assert search.max_deviations[0] == pytest.approx(np.abs(new.predict(points) - old.predict(points)).max())


def test_limit_below_the_maximum_is_never_proved():
    for seed in SEEDS:
        rng = np.random.default_rng([1, seed])
        table = generate_table(rng, 8, INPUT_COUNT, 3)
        engine = build_regressor(table, INPUT_COUNT)
        maximum = engine.predict(POINTS).max()
        search = OutputSearch(engine, EnsembleCache(engine, BOX), 1)
        for _ in zip(range(12), iter_rounds(search, np.nextafter(maximum, -np.inf))):
            assert search.upper_bound >= maximum, seed


@pytest.mark.parametrize("is_forest", [False, True])
def test_margin_search_excludes_only_unreachable_classes(is_forest):
    excluded_count = unreachable_count = 0
    for seed in SEEDS:
        rng = np.random.default_rng([2, seed])
        table, class_count = generate_table(rng, 10, INPUT_COUNT, 2), 8 if is_forest else 2 + seed % 3
        engine = build_classifier(rng, table, INPUT_COUNT, class_count, is_forest)
        reachable, class_index = set(engine.predict(POINTS).ravel().tolist()), seed % class_count
        search = MarginSearch(engine, EnsembleCache(engine.trees, BOX), class_index)
        for _ in zip(range(10), iter_rounds(search, -1e-300)):
            assert search.upper_bound >= 0 or class_index not in reachable, seed
        unreachable_count += class_index not in reachable
        excluded_count += search.upper_bound < 0
        assert set(prove_bounds(engine, *BOX, effort=0.003).possible_labels) >= reachable, seed
    assert excluded_count >= (1 if is_forest else 0.5 * unreachable_count) > 0  # the dual cannot decide a tied vote


def test_dual_allowance_covers_rounding():
    """Leaves of very different sizes and large multipliers maximize the rounding error of the bound."""
    for seed in SEEDS:
        rng = np.random.default_rng([3, seed])
        table = generate_table(rng, 12, 2, 2)
        table.values[table.left_children == 0] *= 10.0 ** rng.integers(-8, 9, (table.left_children == 0).sum())
        engine = build_regressor(table, 2)
        ensemble = CellEnsemble(engine, engine.roots, (-np.ones(2), np.ones(2)))
        constraints, values = build_constraints(ensemble), table.values[ensemble.leaf_nodes]
        problem = DualProblem.from_constraints(ensemble, constraints, values[None], np.array([0.1]))
        multipliers = rng.random(len(constraints.cell_start)) * 10.0 ** rng.integers(-8, 9) * (seed % 2)
        bound = problem.prove_state_bounds(Multipliers(multipliers, np.ones(1), np.empty(0))).max()
        leaves = find_leaves(table, enumerate_cell_points(2))
        assert Fraction(bound) >= max(sum_exactly([*table.values[row], 0.1]) for row in leaves), seed
        if not multipliers.any():
            assert Fraction(bound) >= sum_exactly([*np.maximum.reduceat(values, ensemble.tree_bounds[:-1]), 0.1])


def test_output_allowance_covers_any_summation_order():
    """Each small leaf is just over half an ulp of the first, so every addition in tree order rounds up."""
    table = generate_table(np.random.default_rng(0), 200, INPUT_COUNT, 1)
    table.values[table.left_children == 0] = 1.01 * 2.0**-53
    engine = build_regressor(table, INPUT_COUNT, base=1.0)
    search = OutputSearch(engine, EnsembleCache(engine, BOX), 1)
    search.advance(1.0, False, POINTS[:1])
    rounded_sum = np.cumsum([1.0, *[1.01 * 2.0**-53] * 200])[-1]
    exact_sum = sum_exactly([1.0, *[1.01 * 2.0**-53] * 200])
    assert Fraction(rounded_sum) > exact_sum
    assert search._convert_bound(float(exact_sum)) >= rounded_sum


def test_score_errors_cover_the_fp32_sum():
    for seed in SEEDS:
        rng = np.random.default_rng([4, seed])
        table = generate_table(rng, 60, 2, 1)
        engine = build_classifier(rng, table, 2, 3, is_forest=True)
        for leaves in find_leaves(table, enumerate_cell_points(2)):
            for weights, error in zip(engine.weights.values[leaves].T, engine.score_errors):
                assert abs(Fraction(float(np.cumsum(weights, dtype=np.float32)[-1])) - sum_exactly(weights)) <= error


def test_widened_thresholds_equal_fp32_rounding():
    limit = float(np.finfo(np.float32).max)
    thresholds = np.array([0.0, 0.1, 1.0, -1.0, 3 + 2**-22, 1e-45, -1e-45, limit, -limit, 1e39, -1e39, np.inf, -np.inf])
    limits = widen_for_fp32_inputs(thresholds)
    for inputs in (limits, np.nextafter(limits, np.inf), np.nextafter(limits, -np.inf), thresholds):
        np.testing.assert_array_equal(inputs <= limits, inputs.astype(np.float32).astype(np.float64) <= thresholds)
