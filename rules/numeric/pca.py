"""Faults of a PCA that are visible in its parameters."""

import numpy as np

from bmllint import Finding, rule
from bmllint.plugin import FP32_ROUNDING, format_list, format_number
from bmllint.plugin.onnx_families import PcaEngine

from ..common import INFERRED, WARNING, Findings, format_remaining_count

_ORTHONORMALITY_TOLERANCE = 1e-3  # scikit-learn's solvers stay below 1e-4 in fp32
_MIN_DEVIATION_RATIO = 16 * FP32_ROUNDING


@rule("NUM040", "components-not-orthonormal", WARNING, evidence=INFERRED, gives_way_to=("NUM001",))
def check_components_not_orthonormal(engine: PcaEngine) -> Findings:
    """The components of a PCA should have length 1 and be orthogonal to each other.

    Why: Every PCA has this property, so a component was changed or damaged after training.
    Example: A component with the values 0.6 and 8 in place of 0.6 and 0.8
    Cure: Export the model again.
    """
    components = engine.components
    lengths = np.linalg.norm(components, axis=1)
    if len(invalid := np.flatnonzero(np.abs(lengths - 1) > _ORTHONORMALITY_TOLERANCE)):
        index = int(invalid[0])
        message = f"component {index} has the length {format_number(lengths[index])}, but that of a PCA is 1"
        yield Finding(message + format_remaining_count(len(invalid), "component"), engine.declared.components.at(index))
        return
    # More components than inputs cannot be orthogonal, so one more row is sufficient.
    leading = components[: engine.input_count + 1]
    products = np.triu(leading @ leading.T, 1)
    first, second = map(int, np.unravel_index(np.abs(products).argmax(), products.shape))
    if abs(products[first, second]) > _ORTHONORMALITY_TOLERANCE:
        message = (
            f"components {first} and {second} are not orthogonal: "
            f"their dot product is {format_number(products[first, second])}"
        )
        yield Finding(message, engine.declared.components.at(second))


@rule("NUM041", "whitened-noise", WARNING, evidence=INFERRED)
def check_whitened_noise(engine: PcaEngine) -> Findings:
    """A whitened component should have a variance above rounding error.

    Why: Whitening divides a component by its standard deviation. If the training data did not vary in that direction,
    the output is amplified noise, and a small change of an input makes it very large.
    Example: PCA(whiten=True) with all components, on data with a constant or duplicated column
    Cure: Train with fewer components, or scale the inputs first if their units differ widely.
    """
    factors = np.abs(engine.whitening)
    if factors.all() and (noisy := np.flatnonzero(factors * _MIN_DEVIATION_RATIO > factors.min()).tolist()):
        message = (
            f"whitening multiplies {'component' if len(noisy) == 1 else 'components'} {format_list(noisy)} by up to "
            f"{format_number(factors.max())}, but component {factors.argmin()} by {format_number(factors.min())}, "
            "so it amplifies rounding errors"
        )
        help_text = f"train with n_components={len(factors) - len(noisy)}, or scale the inputs first"
        yield Finding(message, engine.declared.whitening.at(), help=help_text)
