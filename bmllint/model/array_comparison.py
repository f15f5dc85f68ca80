"""Compares the parameter arrays of two engines whose parameters have a fixed order."""

from functools import partial

from bmllint.diagnostics.finding import Location
from bmllint.model.engine import Engine
from bmllint.model.parameter_comparison import ComparisonCounts, InputSteering, compare_matrices, sum_counts


def compare_arrays(actual: Engine, expected: Engine, tolerance: float) -> ComparisonCounts:
    """The `arrays` of both engines must have the same names and shapes, with one or two axes."""

    def describe_element(name: str, axis_count: int, *index: int) -> tuple[str, Location, InputSteering]:
        return f"element {list(index[:axis_count])} of the {name}", actual.declared.node.at(), lambda points: points[:0]

    counts = []
    for (name, values), expected_values in zip(actual.arrays().items(), expected.arrays().values(), strict=True):
        shape, describe = (len(values), -1), partial(describe_element, name, values.ndim)
        counts.append(compare_matrices(values.reshape(shape), expected_values.reshape(shape), tolerance, describe))
    return sum_counts(counts)
