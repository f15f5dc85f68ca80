"""Bound the objective by the Lagrangian dual of the split constraints (beta-CROWN, Wang et al. 2021).

Any slopes (alpha) and multipliers (beta) give a sound bound. Therefore `optimize_duals` runs in fp32, and soundness
depends only on `certify_bound`.
"""

from typing import NamedTuple

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.mlp.verification.crown import CrownPass, LinearBounds
from bmllint.families.mlp.verification.cutting_planes import AndersonCut
from bmllint.families.mlp.verification.objective import Objective
from bmllint.families.mlp.verification.optimizable_relaxation import LineOptimizer

_INPUT_RATE, _DUAL_RATE, _CUT_RATE = 0.6, 6.0, 0.6
_MAX_FEEDBACK = 0.25  # primal step * dual step * squared operator norm; above 1 the iteration oscillates
_DAMPING_RECOVERY = 1.3


class DualVariables(NamedTuple):
    """Optimizer state that child subdomains inherit. Lists have one (neurons, subdomains) array per hidden layer."""

    point: Array  # (inputs, subdomains): the maximizer of the relaxed network
    cut_direction: Array  # (inputs, subdomains): see AndersonCut
    mix: Array  # (objective terms, subdomains): convex combination weights
    alphas: list[Array]  # the parameter of each neuron's bounding line
    betas: list[Array]  # of the pre-activation's lower bound if positive, of its upper bound if negative

    @staticmethod
    def count_rows(objective: Objective) -> int:
        return 2 * sum(objective.widths) + len(objective.last.weights)

    @classmethod
    def from_rows(cls, rows: Array, objective: Objective) -> DualVariables:
        """Return views into `rows`, which has shape (count_rows(objective), subdomains)."""
        *blocks, mix = np.split(rows, np.cumsum(objective.widths * 2))
        (point, *alphas), (cut_direction, *betas) = blocks[: len(objective.widths)], blocks[len(objective.widths) :]
        return cls(point, cut_direction, mix, alphas, betas)


class StepSizes(NamedTuple):
    """Step sizes, scaled to the ranges of the inputs, the pre-activations and the objective."""

    point: Array
    cut_direction: Array
    mix: float  # 0 keeps the mix constant
    layers: list[Array]

    @classmethod
    def from_bounds(cls, lower: list[Array], upper: list[Array], span: float) -> StepSizes:
        radii = [(layer_upper - layer_lower) / 2 for layer_lower, layer_upper in zip(lower, upper)]
        scale = span / 4 / max(int(np.count_nonzero(radii[0] > 1e-6 * np.abs(upper[0]))), 1)
        layers = [(_DUAL_RATE * scale / (radius**2 + 1e-20)).astype(np.float32) for radius in radii[1:]]
        point = (_INPUT_RATE * radii[0] ** 2 / scale).astype(np.float32)
        return cls(point, _CUT_RATE / (point + 1e-20), 4 * _DUAL_RATE * scale / span**2, layers)


class OptimizedRelaxation(NamedTuple):
    """Each list has one array of shape (neurons, subdomains) per hidden layer."""

    slopes: list[Array]
    layer_coefficients: list[Array]  # of each neuron's output in the bound (CROWN's A)
    pre_activations: list[Array]  # at DualVariables.point


def optimize_duals(
    objective: Objective,
    optimizers: list[LineOptimizer],
    lower: list[Array],
    upper: list[Array],
    duals: DualVariables,
    step_sizes: StepSizes,
    steps: int,
) -> OptimizedRelaxation:
    """Update `duals` in place by primal-dual hybrid gradient steps (Chambolle and Pock) with adaptive damping.

    Each step is a projected ascent on `duals.point`, then a descent on the dual variables at the extrapolated point.
    """
    *hidden, (last_weights, last_bias) = objective.layers_fp32
    point, cut_direction, mix, alphas, betas = duals
    cut = (
        AndersonCut(hidden[0][0], (lower[0] + upper[0]) / 2, (upper[0] - lower[0]) / 2)
        if objective.starts_with_relu
        else None
    )
    damping = np.ones(point.shape[1], np.float32)
    lines, layer_coefficients, gradient = _backpropagate_lines(objective, optimizers, cut, duals)
    for _ in range(steps):
        moved = np.minimum(np.maximum(point + step_sizes.point * gradient, lower[0]), upper[0])
        extrapolated = activations = 2 * moved - point
        point[:] = moved
        step_norm, all_pre_activations = np.full_like(damping, 1e-30), []
        for layer, (weights, bias) in enumerate(hidden):
            all_pre_activations.append(pre_activations := weights @ activations + bias)
            activations = lines[layer][0] * pre_activations + lines[layer][1]
            if cut and not layer:
                activations += cut.evaluate_cut(cut_direction, extrapolated)
                step_norm += (1 / step_sizes.cut_direction[:, 0]) @ cut.take_step(
                    cut_direction, extrapolated, step_sizes.cut_direction * damping
                ) ** 2
            rate, old = step_sizes.layers[layer] * damping, betas[layer]
            unclipped = pre_activations - old / rate
            new = rate * (np.minimum(np.maximum(unclipped, lower[layer + 1]), upper[layer + 1]) - unclipped)
            change = (
                optimizers[layer].take_step(alphas[layer], layer_coefficients[layer], pre_activations, rate) ** 2
                + (new - old) ** 2
            )
            step_norm += (1 / step_sizes.layers[layer][:, 0]) @ change
            old[:] = new
        if len(mix) > 1 and step_sizes.mix:
            step_norm += (
                _update_mix(mix, last_weights @ activations + last_bias, step_sizes.mix * damping) / step_sizes.mix
            )
        lines, layer_coefficients, new_gradient = _backpropagate_lines(objective, optimizers, cut, duals)
        feedback = step_sizes.point[:, 0] @ (new_gradient - gradient) ** 2 * damping / step_norm
        damping, gradient = np.fmin(damping * np.fmin(_MAX_FEEDBACK / feedback, _DAMPING_RECOVERY), 1), new_gradient
    return OptimizedRelaxation([slope for slope, _ in lines], layer_coefficients, all_pre_activations)


def _backpropagate_lines(
    objective: Objective, optimizers: list[LineOptimizer], cut: AndersonCut | None, duals: DualVariables
) -> tuple[list[tuple[Array, Array]], list[Array], Array]:
    """Return each layer's (slope, offset) and output coefficients, and the gradient with respect to the inputs."""
    *hidden, (last_weights, _) = objective.layers_fp32
    coefficients, lines, layer_coefficients = np.dot(last_weights.T, duals.mix), [], []
    for layer in reversed(range(len(hidden))):
        layer_coefficients.append(coefficients)
        lines.append(optimizers[layer].select_line(duals.alphas[layer], coefficients))
        coefficients = hidden[layer][0].T @ (coefficients * lines[-1][0] + duals.betas[layer])
    if cut:
        coefficients += cut.update_cut(duals.cut_direction, lines[-1][0], layer_coefficients[-1])
    return lines[::-1], layer_coefficients[::-1], coefficients


def _update_mix(mix: Array, pre_activations: Array, rate: Array) -> Array:
    """Shift `mix` in place towards the smallest `pre_activations`. Return the squared step length per subdomain."""
    shifted = np.fmax(mix - rate * (pre_activations - (mix * pre_activations).sum(axis=0)), 1e-9)
    shifted /= shifted.sum(axis=0)
    length = ((shifted - mix) ** 2).sum(axis=0)
    mix[:] = shifted
    return length


def certify_bound(
    objective: Objective,
    crown_pass: CrownPass,
    lower: list[Array],
    upper: list[Array],
    duals: DualVariables,
    slopes: list[Array],
) -> LinearBounds:
    """Compute the bound for `slopes` and `duals` in fp64, including the fp32 rounding error of the network."""
    mix = duals.mix / duals.mix.sum(axis=0, dtype=np.float64)
    constant = (mix * (objective.last.bias[:, None] + crown_pass.errors[-1])).sum(axis=0)
    coefficients, cut_coefficients = np.dot(objective.last.weights.T, mix), np.zeros_like(crown_pass.centre)
    for layer in reversed(range(len(slopes))):
        weights, bias, *_ = objective.hidden[layer]
        slope, beta = slopes[layer].astype(np.float64), duals.betas[layer].astype(np.float64)
        layer_lower, layer_upper = lower[layer + 1], upper[layer + 1]
        endpoints = layer_lower, layer_upper
        if objective.starts_with_relu and not layer:
            cut, slope = AndersonCut(weights, crown_pass.centre, crown_pass.radius), np.clip(slope, 0, 1)
            cut_coefficients = cut.update_cut(
                np.clip(duals.cut_direction, -1, 1, dtype=np.float64), slope, coefficients
            )
            middle, sum_radius = weights @ crown_pass.centre + bias[:, None], cut.sum_radius + crown_pass.errors[0]
            endpoints = (
                np.where(cut.angle > 0, middle - sum_radius, layer_lower),
                np.where(cut.angle > 0, middle + sum_radius, layer_upper),
            )
        terms = objective.relaxations[layer].bound_offset(slope, coefficients, *endpoints)
        terms -= np.minimum(beta * layer_lower, beta * layer_upper)
        # The two terms may cancel, but the fp64 error of their sum grows with each: hence 1e-6 * abs_beta.
        coefficients, abs_beta = coefficients * slope + beta, np.abs(beta)
        terms += (np.abs(coefficients) + 1e-6 * abs_beta) * crown_pass.errors[layer]
        constant += terms.sum(axis=0) + bias @ coefficients
        coefficients = weights.T @ coefficients
    at_centre = constant + (coefficients * crown_pass.centre).sum(axis=0)
    coefficients += cut_coefficients
    return LinearBounds(
        coefficients[:, None],
        at_centre[None],
        (at_centre + (np.abs(coefficients) * crown_pass.radius).sum(axis=0))[None],
    )
