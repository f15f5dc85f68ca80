"""Tighten the pre-activation bounds by backward linear bound propagation (CROWN, Zhang et al. 2018)."""

from typing import NamedTuple

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.mlp.verification.affine_layer import AffineLayer
from bmllint.families.mlp.verification.objective import Objective
from bmllint.families.mlp.verification.optimizable_relaxation import BoundingLines, NeuronRelaxation

MULTIPLY_ADD_COST = 0.11
_LAYER_WEIGHT = 0.6  # score decay per layer: an early relaxation gap also widens the later layers
_TIGHTENED_QUANTILE = 0.8  # the fraction of subdomains in which every unstable neuron gets a backward pass


class LinearBounds(NamedTuple):
    """Upper bounds at_centre + slopes . (x - centre). `at_centre` has shape (bounds, subdomains)."""

    slopes: Array  # (inputs, bounds, subdomains)
    at_centre: Array
    upper_bounds: Array  # (bounds, subdomains): the maximum over the subdomain's box


class _CrownLayer(NamedTuple):
    """The neurons of a layer that are active in some subdomain. `lines` includes the pre-activation rounding error."""

    weights: Array
    bias: Array
    lines: BoundingLines
    generators: Array | None  # (neurons, inputs, subdomains): from the forward pass


class CrownPass:
    """One pass over a batch of subdomains. It tightens `lower` and `upper` in place; index 0 holds the input box."""

    def __init__(self, objective: Objective, lower: list[Array], upper: list[Array], budget: float, forward_mode: bool):
        """`budget` limits the cost of the backward passes. `forward_mode` also propagates a zonotope."""
        self.centre, self.radius = (lower[0] + upper[0]) / 2, (upper[0] - lower[0]) / 2
        self.subdomain_count = lower[0].shape[1]
        self.errors: list[Array] = []  # per layer, the fp32 error of the pre-activations
        self.relaxed: list[_CrownLayer] = []
        self.cost = 0.0
        self._row_cost = 0.0  # of one backward pass in one subdomain
        self._active: Array | slice = slice(None)
        self._linear = self.centre, np.zeros_like(self.centre), None
        if forward_mode:
            self._linear = self.centre, np.zeros_like(self.centre), np.eye(len(lower[0]))[:, :, None] * self.radius
        input_lower, input_upper = lower[0], upper[0]
        for layer, relaxation, layer_lower, layer_upper in zip(
            objective.hidden, objective.relaxations, lower[1:], upper[1:]
        ):
            error = self._record_rounding_error(layer, input_lower, input_upper)
            centre = layer.weights @ ((input_lower + input_upper) / 2) + layer.bias[:, None]
            _intersect_intervals(
                layer_lower, layer_upper, centre, layer.abs_weights @ ((input_upper - input_lower) / 2) + error
            )
            if budget:
                self._relax_layer(layer, relaxation, layer_lower, layer_upper, budget / len(objective.hidden))
            input_lower, input_upper = relaxation.bound_outputs(layer_lower, layer_upper)
            self.cost += 6e4 + self.subdomain_count * (
                20 * relaxation.cost * len(layer_upper) + 3 * MULTIPLY_ADD_COST * layer.weights.size
            )
        self._last = objective.last
        self._record_rounding_error(objective.last, input_lower, input_upper)

    def bound_objective(self, mix: Array) -> tuple[LinearBounds, list[Array]]:
        """Bound linear combinations of the objective's terms. `mix` has shape (terms, bounds, subdomains).

        Also return the coefficients of each hidden layer's outputs.
        """
        layer_coefficients: list[Array] = []
        constant = (mix * (self._last.bias[:, None] + self.errors[-1])[:, None]).sum(axis=0)
        return self._propagate_backward(
            _multiply_stacked(self._last.weights[:, self._active].T, mix), constant, layer_coefficients
        ), layer_coefficients[::-1]

    def score_inputs(self, layer_coefficients: list[Array]) -> Array:
        """Attribute the relaxation gaps of one bound to the inputs. Return shape (inputs, subdomains)."""
        split_scores = np.zeros_like(self.radius)
        for depth, (coefficients, (_, _, lines, generators)) in enumerate(zip(layer_coefficients, self.relaxed), 1):
            if generators is not None:
                magnitudes, gaps = (
                    np.abs(generators),
                    _LAYER_WEIGHT**depth * np.abs(coefficients[:, 0]) * lines.offset_gap,
                )
                split_scores += contract_columns(magnitudes, gaps / (magnitudes.sum(axis=1) + 1e-100))
        return split_scores

    def _record_rounding_error(self, layer: AffineLayer, input_lower: Array, input_upper: Array) -> Array:
        self.errors.append(np.ascontiguousarray(layer.bound_rounding_error(np.maximum(-input_lower, input_upper).T).T))
        return self.errors[-1]

    def _relax_layer(
        self, layer: AffineLayer, relaxation: NeuronRelaxation, lower: Array, upper: Array, budget: float
    ) -> None:
        weights, bias, error = layer.weights[:, self._active], layer.bias[:, None], self.errors[-1]
        centre, radius, generators = self._linear
        if generators is not None:
            centre, radius, generators = (
                weights @ centre + bias,
                np.abs(weights) @ radius + error,
                _multiply_stacked(weights, generators),
            )
            _intersect_intervals(lower, upper, centre, radius + np.abs(generators).sum(axis=1))
            self.cost += (
                self.subdomain_count * (len(self.centre) + 2) * (5 * len(lower) + MULTIPLY_ADD_COST * weights.size)
            )
        if self.relaxed:
            self._tighten_loosest(weights, layer.bias, relaxation.estimate_gap(lower, upper), lower, upper, budget)
        is_dead = (upper <= 0).all(axis=1) & (layer.activation.name == "relu")
        active = self._active = np.flatnonzero(~is_dead)
        slope, offset, slope_gap, offset_gap = relaxation.compute_lines(lower[active], upper[active])
        if generators is not None:  # a zonotope needs parallel lines, so both get the upper slope
            upper_slope = slope + slope_gap
            generators = generators[active]
            centre, radius = (
                upper_slope * centre[active] + offset + offset_gap / 2,
                upper_slope * radius[active] + offset_gap / 2,
            )
            self._linear = centre, radius, generators * upper_slope[:, None]
        error = error[active]
        lines = BoundingLines(slope, offset - slope * error, slope_gap, offset_gap + (2 * slope + slope_gap) * error)
        self.relaxed.append(_CrownLayer(weights[active], layer.bias[active], lines, generators))
        self._row_cost += 6 * len(active) + MULTIPLY_ADD_COST * len(active) * weights.shape[1]
        self.cost += 2e5 + 35 * relaxation.cost**2 * slope.size

    def _tighten_loosest(
        self, weights: Array, bias: Array, gaps: Array, lower: Array, upper: Array, budget: float
    ) -> None:
        counts = np.sort(np.count_nonzero(gaps, axis=0))
        count = int(
            min(
                counts[int(_TIGHTENED_QUANTILE * self.subdomain_count)],
                budget / (2 * self.subdomain_count * self._row_cost + 1),
            )
        )
        if count:
            neurons, subdomain_indices = np.argsort(-gaps, axis=0)[:count], np.arange(self.subdomain_count)
            coefficients, bias, error = (
                weights.T.take(neurons, axis=1),
                bias[neurons],
                self.errors[-1][neurons, subdomain_indices],
            )
            bounds = self._propagate_backward(
                np.hstack([coefficients, -coefficients]), np.vstack([error + bias, error - bias]), []
            )
            upper[neurons, subdomain_indices] = np.fmin(upper[neurons, subdomain_indices], bounds.upper_bounds[:count])
            lower[neurons, subdomain_indices] = np.fmax(lower[neurons, subdomain_indices], -bounds.upper_bounds[count:])
            self.cost += 25 * gaps.size

    def _propagate_backward(
        self, coefficients: Array, constant: Array, layer_coefficients: list[Array]
    ) -> LinearBounds:
        """Bound constant + coefficients . (latest outputs). Append each layer's coefficients, last layer first."""
        for weights, bias, lines, _ in reversed(self.relaxed):
            layer_coefficients.append(coefficients)
            scaled = np.maximum(coefficients, 0)
            constant = (
                constant + contract_columns(coefficients, lines.offset) + contract_columns(scaled, lines.offset_gap)
            )
            scaled *= lines.slope_gap[:, None]
            scaled += coefficients * lines.slope[:, None]
            constant += _multiply_stacked(bias[None], scaled)[0]
            coefficients = _multiply_stacked(weights.T, scaled)
        self.cost += constant.size * self._row_cost + 5e4 * len(self.relaxed)
        at_centre = constant + contract_columns(coefficients, self.centre)
        return LinearBounds(coefficients, at_centre, at_centre + contract_columns(np.abs(coefficients), self.radius))


def contract_columns(rows: Array, values: Array) -> Array:
    """Contract `rows` (n, bounds, subdomains) with `values` (n, subdomains) over n."""
    return np.einsum("nrp,np->rp", rows, values)


def _multiply_stacked(matrix: Array, stack: Array) -> Array:
    _, row_count, subdomain_count = stack.shape
    return (matrix @ stack.reshape(len(stack), row_count * subdomain_count)).reshape(
        len(matrix), row_count, subdomain_count
    )


def _intersect_intervals(lower: Array, upper: Array, centre: Array, radius: Array) -> None:
    np.fmax(lower, centre - radius, out=lower)
    np.fmin(upper, centre + radius, out=upper)
