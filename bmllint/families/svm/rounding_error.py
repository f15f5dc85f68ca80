"""Estimate the rounding error of an SVM's decision function, and the labels that are possible within it."""

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.svm.engine import SvmEngine
from bmllint.model.rounding_error import FP32_ROUNDING, SAFETY_FACTOR, RoundingModel, has_fp32_values


class SvmRoundingModel(RoundingModel):
    def __init__(self, engine: SvmEngine) -> None:
        self._engine = engine
        self.stores_fp32 = has_fp32_values(engine.vectors, engine.coefficients, engine.rho)

    def estimate_decision_error(self, inputs: Array, in_fp32: Array) -> Array:
        """Propagate independent relative errors to first order. A sensitivity to p is p times the derivative by p."""
        engine = self._engine
        values = engine.evaluate_kernel(inputs)
        if engine.kernel.name == "rbf":
            vector_sensitivity, hyperparameter_sensitivities = self._compute_rbf_sensitivities(values, in_fp32)
        else:
            vector_sensitivity, hyperparameter_sensitivities = self._compute_dot_product_sensitivities(inputs, values)
        parameter_variance = (
            engine.sum_by_class_pair(values**2 + vector_sensitivity**2, engine.coefficients**2) + engine.rho**2
        )
        # Arithmetic in fp32 rounds each term three more times, and the sum after every term.
        arithmetic_variance = in_fp32 * (3 * parameter_variance + self._sum_squared_partial_sums(values))
        # scikit-learn keeps gamma in the type of the training data, and an export prints its shortest representation.
        hyperparameter_error = sum(
            np.abs(engine.sum_by_class_pair(change, engine.coefficients)) for change in hyperparameter_sensitivities
        )
        typical_error = self.get_storage_error(in_fp32) * np.sqrt(parameter_variance + arithmetic_variance)
        return SAFETY_FACTOR * typical_error + 2 * FP32_ROUNDING * hyperparameter_error

    def find_possible_labels(self, response: Array, error: Array) -> Array:
        max_votes = self._engine.count_votes(response + error > 0, response - error <= 0)
        min_votes = self._engine.count_votes(response - error > 0, response + error <= 0)
        tie_break = np.linspace(0.5, 0, max_votes.shape[1])  # a tie goes to the first class
        return max_votes + tie_break >= (min_votes + tie_break).max(axis=1, keepdims=True)

    def _compute_rbf_sensitivities(self, values: Array, in_fp32: Array) -> tuple[Array, list[Array]]:
        """Return the sensitivities of the kernel values to the support vectors and to gamma."""
        vectors, gamma = self._engine.vectors, self._engine.kernel.gamma
        exponents = np.abs(np.log(np.where(values > 0, values, 1)))
        magnitudes = np.abs(vectors)
        # Integers, such as timestamps, are exact in fp64.
        rounded = np.where(
            in_fp32 | self.stores_fp32, magnitudes.max(axis=1), (magnitudes * (vectors % 1 != 0)).max(axis=1)
        )
        return values * np.sqrt(exponents * (4 * abs(gamma) * rounded**2 + exponents)), [values * exponents]

    def _compute_dot_product_sensitivities(self, inputs: Array, values: Array) -> tuple[Array, list[Array]]:
        """Return the sensitivities of the kernel values to the support vectors, and to gamma and coef0."""
        vectors, (name, gamma, coef0, degree) = self._engine.vectors, self._engine.kernel
        magnitudes = np.sqrt(inputs**2 @ (vectors**2).T)
        if name == "linear":
            return magnitudes, []
        products = gamma * inputs @ vectors.T
        slopes = 1 - values**2 if name == "sigmoid" else degree * (products + coef0) ** max(degree - 1, 0)
        return slopes * np.hypot(gamma * magnitudes, products + coef0), [slopes * products, slopes * coef0]

    def _sum_squared_partial_sums(self, values: Array) -> Array:
        """An fp32 sum is rounded after every term, with an error proportional to the partial sum."""
        engine = self._engine
        if len(engine.rho) == 1:
            return (np.cumsum(values * engine.coefficients, axis=1) ** 2).sum(axis=1, keepdims=True)
        # A pair's partial sum rises over one class and falls over the other; 1/12 is that triangle's mean square.
        return len(engine.vectors) / 12 * engine.sum_by_class_pair(np.abs(values), np.abs(engine.coefficients)) ** 2
