"""SVM inference in fp64, as in LIBSVM."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.formatting import format_count, format_number
from bmllint.core.sampling import sample_around_origin
from bmllint.diagnostics.finding import Location
from bmllint.families.svm.declaration import KERNEL_PARAMETERS, Svm
from bmllint.model.engine import MIN_OUTLIER_MAGNITUDE, Engine, InputSamples, ParameterFactor, ParameterOutlier

_MAX_OUTLIER_COLUMNS = 200
_OUTLIER_RATIO = 10_000  # data has heavier tails than weights


class Kernel(NamedTuple):
    name: str
    gamma: float = 1.0
    coef0: float = 0.0
    degree: int = 1


@lru_cache(maxsize=8)
def get_class_pairs(classes: int) -> tuple[Array, Array]:
    """(0, 1), (0, 2), ..., (1, 2), ... as two arrays."""
    first, second = np.triu_indices(classes, 1)
    return first, second


def sum_pairs(by_class: Array) -> Array:
    """Reduce shape (classes, rows, classes - 1, ...) to the one-vs-one sums, shape (rows, pairs, ...)."""
    first, second = get_class_pairs(len(by_class))
    return (by_class[first, :, second - 1] + by_class[second, :, first]).swapaxes(0, 1)


def compute_power(base: Array, exponent: int) -> Array:
    """Exponentiation by squaring, which is much faster than numpy.power."""
    result = np.ones_like(base) if exponent == 0 else base
    for bit in f"{exponent:b}"[1:]:
        result = result * result
        if bit == "1":
            result *= base
    return result


class SvmEngine(Engine):
    declared: Svm

    def __init__(
        self,
        declared: Svm,
        kernel: Kernel,
        vectors: Array,
        coefficients: Array,
        rho: Array,
        labels: Array | None,
        class_sizes: Array | None,
    ) -> None:
        super().__init__(declared, vectors.shape[1], 1)
        self.kernel = kernel
        self.vectors = vectors
        self.coefficients = coefficients
        self.rho = rho
        self.labels = labels
        self.class_sizes = class_sizes
        self.multiply_adds = vectors.size + coefficients.size
        self.max_width = max(*vectors.shape, len(rho))
        self.block_rows = max(32, 2**17 // self.max_width)

    @classmethod
    def build(cls, svm: Svm) -> SvmEngine:
        vectors, coefficients = (matrix.values for matrix in svm.get_matrices())
        required = KERNEL_PARAMETERS[svm.configuration.get("kernelFunction")]
        kernel = Kernel(svm.kernel_name, **{parameter: svm.configuration.get(parameter) for parameter in required})
        labels = class_sizes = None
        if svm.is_classifier:
            labels, class_sizes = svm.info.get("classLabels").astype(np.float64), svm.info.get("numSVsPerClass")
        elif svm.is_one_class:
            labels = np.array([1.0, -1.0])
        return cls(svm, kernel, vectors, coefficients, svm.probability.get("rhoConstants"), labels, class_sizes)

    def evaluate_batch(self, inputs: Array) -> Array:
        decisions = self.compute_decision_function(inputs)
        if self.labels is None:
            return decisions
        wins = decisions > 0
        winners = self.count_votes(wins, ~wins).argmax(axis=1)  # a tie goes to the first class
        return np.where(np.isfinite(decisions).all(axis=1), self.labels[winners], np.nan)[:, None]

    def compute_decision_function(self, inputs: Array) -> Array:
        return self.sum_by_class_pair(self.evaluate_kernel(inputs), self.coefficients) - self.rho

    def evaluate_kernel(self, inputs: Array) -> Array:
        name, gamma, coef0, degree = self.kernel
        if name == "rbf":
            centre, centred, half_norms = self._centred_vectors
            inputs = inputs - centre
            exponents = np.dot(inputs, centred.T)
            exponents -= half_norms
            exponents -= 0.5 * np.einsum("ij,ij->i", inputs, inputs)[:, None]
            np.minimum(exponents, 0, out=exponents)
            exponents *= 2 * gamma
            return np.exp(exponents, out=exponents)
        products = np.dot(inputs, self.vectors.T)
        if name == "linear":
            return products
        products *= gamma
        products += coef0
        return np.tanh(products, out=products) if name == "sigmoid" else compute_power(products, degree)

    @cached_property
    def _centred_vectors(self) -> tuple[Array, Array, Array]:
        """Expanding |x - s|^2 around the vectors' median avoids catastrophic cancellation for unscaled inputs."""
        sample = self.vectors[:: max(len(self.vectors) // 5, 1)]
        centre = np.sort(sample, axis=0)[len(sample) // 2]  # the median is robust to a corrupt value
        centred = self.vectors - centre
        return centre, centred, 0.5 * np.einsum("ij,ij->i", centred, centred)

    @cached_property
    def class_slices(self) -> list[slice]:
        sizes = [] if self.class_sizes is None else self.class_sizes.tolist()
        return [slice(start, end) for start, end in pairwise(accumulate(sizes, initial=0))]

    def sum_by_class_pair(self, values: Array, coefficients: Array) -> Array:
        """Sum `values` (rows, vectors), weighted by `coefficients` (classes - 1, vectors), to shape (rows, pairs)."""
        if len(self.rho) == 1:
            return np.dot(values, coefficients.T)
        by_class = np.array([np.dot(values[:, members], coefficients[:, members].T) for members in self.class_slices])
        return sum_pairs(by_class)

    def count_votes(self, for_first: Array, for_second: Array) -> Array:
        """Count the votes, shape (rows, classes), from two boolean arrays of shape (rows, pairs)."""
        assert self.labels is not None
        first, second = get_class_pairs(len(self.labels))
        vote_matrix = np.zeros((len(for_first), len(self.labels), len(self.labels)), bool)
        vote_matrix[:, first, second] = for_first
        vote_matrix[:, second, first] = for_second
        return vote_matrix.sum(axis=2)

    def sample_inputs(self, count: int, wide: bool = False) -> InputSamples:
        subset = self.vectors[np.arange(count // 2) * len(self.vectors) // (count // 2)]
        lower, upper = np.minimum.reduce(subset), np.maximum.reduce(subset)
        radius = np.where(upper > lower, (upper - lower) / 2, np.abs(upper) + 1)
        around = (
            sample_around_origin(count - len(subset), self.input_count, (1.0, 3.0, 0.01) if wide else (1.0,)) * radius
        )
        return InputSamples(np.concatenate([subset, around + (lower + upper) / 2]), slice(len(subset)))

    def get_factors(self) -> list[ParameterFactor]:
        vectors, coefficients = self.declared.get_matrices()
        factors = [ParameterFactor("coefficients", self.coefficients, coefficients)]
        return (
            factors
            if self.kernel.name == "rbf"
            else [*factors, ParameterFactor("support vectors", self.vectors, vectors)]
        )

    def find_outliers(self) -> Iterator[ParameterOutlier]:
        if len(self.vectors) <= 3 or max(self.vectors.max(), -self.vectors.min()) <= MIN_OUTLIER_MAGNITUDE:
            return
        magnitudes = np.abs(self.vectors)
        peaks = magnitudes.max(axis=0)
        for column in np.argsort(-peaks)[:_MAX_OUTLIER_COLUMNS].tolist():
            row = int(magnitudes[:, column].argmax())
            others = np.delete(magnitudes[:, column], row)
            is_sparse = 2 * np.count_nonzero(others) <= len(others)
            if not is_sparse and peaks[column] > max(MIN_OUTLIER_MAGNITUDE, _OUTLIER_RATIO * others.max()):
                yield ParameterOutlier(self.declared.get_matrices()[0], row, column, float(others.max()))

    def compute_input_effects(self) -> Array | None:
        return None if self.kernel.name == "rbf" else np.logical_or.reduce(self.vectors)

    def locate_overflow(self, point: Array) -> tuple[Location, str]:
        if self.kernel.name == "polynomial":
            return self.declared.configuration.at("degree"), "the kernel or its weighted sum overflows"
        return super().locate_overflow(point)

    def arrays(self) -> dict[str, Array]:
        arrays = {"support vectors": self.vectors, "coefficients": self.coefficients, "rho": self.rho}
        if self.class_sizes is not None and self.labels is not None:
            arrays |= {"class labels": self.labels, "vectors per class": self.class_sizes}
        return arrays

    def describe_architecture(self) -> str:
        name, gamma, coef0, degree = self.kernel
        settings = {"rbf": [gamma], "sigmoid": [gamma, coef0], "polynomial": [gamma, coef0, degree]}.get(name, [])
        detail = ", ".join(
            f"{key} {format_number(value)}" for key, value in zip(("gamma", "coef0", "degree"), settings)
        )
        task = (self.declared.operation or "").removeprefix("SVM_TYPE_").lower().replace("_", "-")
        classes = f" of {len(self.class_slices)} classes" if self.class_slices else ""
        kernel = f"{name} kernel" + (f" ({detail})" if detail else "")
        return f"{task}{classes}, {kernel}, {format_count(len(self.vectors), 'support vector')}"
