"""Compares two tree classifiers whose nodes are numbered alike."""

import numpy as np

from bmllint.core.array_types import Array
from bmllint.diagnostics.finding import Location
from bmllint.families.tree_classifier.engine import TreeClassifierEngine
from bmllint.families.trees.parameter_comparison import compare_ensembles
from bmllint.model.parameter_comparison import (
    ComparisonCounts,
    InputSteering,
    compare_matrices,
    compare_settings,
    sum_counts,
)


def has_different_structure(actual: TreeClassifierEngine, expected: TreeClassifierEngine) -> bool:
    return not (
        len(actual.labels) == len(expected.labels)
        and np.array_equal(actual.trees.children, expected.trees.children)
        and actual.weights.values.shape == expected.weights.values.shape
        and np.array_equal(np.asarray(actual.tree_classes), np.asarray(expected.tree_classes))
    )


def compare_classifiers(
    actual: TreeClassifierEngine, expected: TreeClassifierEngine, tolerance: float
) -> ComparisonCounts:
    location = actual.declared.node.at()

    def compare_by_class(title: str, first: Array, second: Array) -> ComparisonCounts:
        def describe(row: int, column: int) -> tuple[str, Location, InputSteering]:
            return f"{title} of class {column}", location, lambda points: points[:0]

        return compare_matrices(first, second, tolerance, describe)

    actual_labels, expected_labels = (
        engine.class_labels.format_labels(engine.class_labels.numbers) for engine in (actual, expected)
    )
    counts = [
        compare_ensembles(actual.trees, expected.trees, tolerance),
        compare_by_class("the base value", actual.base[None], expected.base[None]),
        compare_settings("the list of labels", actual_labels, expected_labels, location),
    ]
    if actual.tree_classes is None:
        leaves = actual.trees.is_leaf
        counts.append(compare_by_class("a leaf weight", actual.weights.values[leaves], expected.weights.values[leaves]))
    return sum_counts(counts)
