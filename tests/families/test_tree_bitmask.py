"""Large batches, which use bitmask tables, against an independent traversal."""

import numpy as np
import pytest

from bmllint.families.trees.bitmask import create_bitmask_evaluator
from bmllint.families.trees.thresholds import ThresholdIndex
from tests.support.random_trees import build_classifier, build_regressor, find_leaves, generate_table

THRESHOLDS = (-np.inf, -1e300, *np.linspace(-1, 1, 41), 1e-320, 1e-9, 2e-9, np.inf)


def sample_points(rng, row_count=4500):
    points = rng.choice(THRESHOLDS, (row_count, 5))
    return np.choose(rng.integers(3, size=points.shape), [points, np.nextafter(points, 9), np.nextafter(points, -9)])


@pytest.mark.parametrize("depth", [1, 3, 4, 5, 6])
def test_large_batch_reaches_the_same_leaves(depth):
    rng = np.random.default_rng(depth)
    table, points = generate_table(rng, 70, 5, depth, THRESHOLDS), sample_points(rng)
    engine = build_regressor(table, 5, base=2.0)
    assert create_bitmask_evaluator(engine)
    expected = table.values[find_leaves(table, points)].sum(axis=1) + 2
    np.testing.assert_allclose(engine.predict(points)[:, 0], expected, rtol=0, atol=1e-12)
    points[0] = np.nan
    assert engine.predict(points)[0, 0] == pytest.approx(table.values[find_leaves(table, points[:1])].sum() + 2)


@pytest.mark.parametrize("is_forest", [False, True])
def test_labels_do_not_depend_on_the_batch_size(is_forest):
    rng = np.random.default_rng(0)
    engine = build_classifier(rng, generate_table(rng, 150, 5, 4, THRESHOLDS), 5, 3, is_forest)
    points = sample_points(rng)
    np.testing.assert_array_equal(
        engine.predict(points), np.vstack([engine.predict(part) for part in np.split(points, 9)])
    )


def test_larger_trees_get_no_tables():
    assert create_bitmask_evaluator(build_regressor(generate_table(np.random.default_rng(0), 5, 5, 9), 5)) is None


@pytest.mark.parametrize("thresholds", [[0.0], [np.inf], THRESHOLDS, np.geomspace(1e-30, 1e30, 500), [1e-320, 2e-320]])
def test_threshold_index_equals_searchsorted(thresholds):
    thresholds = np.unique(thresholds)
    values = np.concatenate([thresholds, *(np.nextafter(thresholds, end) for end in (-np.inf, np.inf)), THRESHOLDS])
    np.testing.assert_array_equal(ThresholdIndex(thresholds).count_below(values), thresholds.searchsorted(values))
