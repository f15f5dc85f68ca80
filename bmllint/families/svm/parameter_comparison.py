"""Compares two SVMs, vector by vector."""

from functools import partial

import numpy as np

from bmllint.core.formatting import format_list
from bmllint.diagnostics.finding import Location
from bmllint.families.svm.declaration import KERNEL_PARAMETERS
from bmllint.families.svm.engine import SvmEngine, get_class_pairs
from bmllint.model.parameter_comparison import (
    ComparisonCounts,
    InputSteering,
    compare_matrices,
    compare_settings,
    compute_row_keys,
    match_keys,
    sum_counts,
)


def structures_differ(actual: SvmEngine, expected: SvmEngine) -> bool:
    return _get_structure(actual) != _get_structure(expected)


def compare_parameters(actual: SvmEngine, expected: SvmEngine, tolerance: float) -> ComparisonCounts:
    declared, configuration = actual.declared, actual.declared.configuration
    vectors, coefficients = declared.get_matrices()

    def create_probe(*vector: int) -> InputSteering:
        return lambda _: np.concatenate([actual.vectors[[*vector]], expected.vectors[[*vector]]])

    def describe_vector(vector: int, column: int) -> tuple[str, Location, InputSteering]:
        return (
            f"{actual.names.format_input(column)} of support vector {vector + 1}",
            vectors.at(vector, column),
            create_probe(vector),
        )

    def describe_coefficient(row: int, vector: int) -> tuple[str, Location, InputSteering]:
        which = f"coefficient {row + 1}" if len(actual.coefficients) > 1 else "the coefficient"
        return f"{which} of support vector {vector + 1}", coefficients.at(row, vector), create_probe(vector)

    def describe_rho(pair: int, _: int) -> tuple[str, Location, InputSteering]:
        classes = [int(side[pair]) for side in get_class_pairs(len(actual.coefficients) + 1)]
        description = f"rho of the classes {format_list(classes)}" if len(actual.rho) > 1 else "rho"
        return description, declared.probability.at("rhoConstants", pair), create_probe()

    def describe_label(index: int, _: int) -> tuple[str, Location, InputSteering]:
        return f"the label of class {index}", declared.info.at("classLabels", index), create_probe()

    def describe_kernel(name: str, *_: int) -> tuple[str, Location, InputSteering]:
        return name, configuration.at(name), create_probe()

    counts = [
        compare_settings("the kernel", actual.kernel.name, expected.kernel.name, configuration.at("kernelFunction"))
    ]
    for name in KERNEL_PARAMETERS[configuration.get("kernelFunction")] if not counts[0].differing else ():
        actual_values, expected_values = (
            np.array([[getattr(engine.kernel, name)]], np.float64) for engine in (actual, expected)
        )
        counts.append(compare_matrices(actual_values, expected_values, tolerance, partial(describe_kernel, name)))
    if actual.class_slices and actual.labels is not None and expected.labels is not None:
        actual_sizes, expected_sizes = map(_format_class_sizes, (actual, expected))
        location = declared.info.at("numSVsPerClass")
        counts.append(compare_settings("the number of vectors per class", actual_sizes, expected_sizes, location))
        counts.append(compare_matrices(actual.labels[:, None], expected.labels[:, None], 0, describe_label))
    counts.append(compare_matrices(actual.vectors, expected.vectors, tolerance, describe_vector))
    counts.append(compare_matrices(actual.coefficients, expected.coefficients, tolerance, describe_coefficient))
    counts.append(compare_matrices(actual.rho[:, None], expected.rho[:, None], tolerance, describe_rho))
    return sum_counts(counts)


def align_parameters(actual: SvmEngine, expected: SvmEngine) -> SvmEngine:
    """Return `expected` with the support vectors of each class permuted into the order of `actual`."""
    actual_values, expected_values = (
        compute_row_keys(np.hstack([engine.vectors, engine.coefficients.T])) for engine in (actual, expected)
    )
    classes = expected.class_slices or [slice(0, len(expected_values))]
    order = np.concatenate(
        [members.start + match_keys(actual_values[members], expected_values[members]) for members in classes]
    )
    numbers = expected.vectors[order], expected.coefficients[:, order], expected.rho
    return SvmEngine(expected.declared, expected.kernel, *numbers, expected.labels, expected.class_sizes)


def _format_class_sizes(engine: SvmEngine) -> str:
    return ", ".join(str(members.stop - members.start) for members in engine.class_slices)


def _get_structure(engine: SvmEngine) -> tuple[object, ...]:
    return engine.vectors.shape, engine.coefficients.shape, engine.labels is None, engine.class_sizes is None
