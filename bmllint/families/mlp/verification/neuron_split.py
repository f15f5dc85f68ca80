"""Branch and bound that splits pre-activation intervals (beta-CROWN), for networks with many inputs."""

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.mlp.verification.beta_crown import (
    DualVariables,
    OptimizedRelaxation,
    StepSizes,
    certify_bound,
    optimize_duals,
)
from bmllint.families.mlp.verification.crown import MULTIPLY_ADD_COST, CrownPass, LinearBounds
from bmllint.families.mlp.verification.objective import Objective
from bmllint.families.mlp.verification.optimizable_relaxation import LineOptimizer
from bmllint.families.mlp.verification.subdomain_search import SubdomainBounds, SubdomainSearch, bisect_intervals

_STEPS, _SMALL_ROUND_STEPS, _FIRST_STEPS = 5, 12, 40  # in a small batch, steps cost less than more splits
_MAX_TIGHTENED_SUBDOMAINS = (
    32  # small batches are near the root, where tighter intermediate bounds are worth their cost
)
_TIGHTENING_BUDGET = 3e7  # per round
_STALLED_STEPS = 16  # extra steps when bounds stall: the duals have not converged, and splitting does not help
_LAYER_STEPS, _MAX_LAYER_COST = 24, 1e8
_LAYER_WEIGHT = 1.6  # score factor for splits after the first layer
_CUT_COST = 0.4  # per neuron, relative to a ReLU


class NeuronSplitSearch(SubdomainSearch):
    """A subdomain's state holds the row index and the value of its next split, followed by the dual variables."""

    _step_sizes: StepSizes | None = None

    @property
    def state_size(self) -> int:
        return 2 + DualVariables.count_rows(self.objective)

    @property
    def batch_size(self) -> int:
        return int(np.clip(16_000 // self.interval_count, 8, 256))

    def is_splittable(self, subdomains: Array) -> Array:
        return np.isfinite(subdomains).all(axis=0)

    def split_subdomains(self, subdomains: Array, upper_bounds: Array) -> tuple[Array, Array]:
        """A subdomain without unstable neurons is not split: its bound is exact once the duals converge."""
        rows, split_values = (
            subdomains[2 * self.interval_count].astype(np.intp),
            subdomains[2 * self.interval_count + 1],
        )
        is_unsplit = rows == 0
        divided = bisect_intervals(
            subdomains[:, ~is_unsplit], self.interval_count, rows[~is_unsplit], split_values[~is_unsplit]
        )
        return np.hstack([divided, subdomains[:, is_unsplit]]), np.concatenate(
            [np.tile(upper_bounds[~is_unsplit], 2), upper_bounds[is_unsplit]]
        )

    def bound_subdomains(self, lower: list[Array], upper: list[Array], state: Array) -> SubdomainBounds:
        objective, subdomain_count = self.objective, state.shape[1]
        crown_pass = CrownPass(
            objective,
            lower,
            upper,
            _TIGHTENING_BUDGET * (subdomain_count <= _MAX_TIGHTENED_SUBDOMAINS),
            forward_mode=False,
        )
        duals, steps = (
            DualVariables.from_rows(state[2:], objective),
            _STEPS if subdomain_count > self.batch_size else _SMALL_ROUND_STEPS,
        )
        steps += int(_STALLED_STEPS * self.stalled_fraction)
        if self._step_sizes is None:
            self._step_sizes, steps = self._initialize_duals(crown_pass, lower, upper, duals), _FIRST_STEPS
            for depth in range(1, len(objective.hidden)):
                self._tighten_layer(depth, lower, upper)
        optimizers, optimized, linear_bounds = self._optimize_and_certify(
            objective, crown_pass, lower, upper, duals, self._step_sizes, steps
        )
        by_layer, split_values = zip(
            *(
                lines.score_splits(*arguments)
                for lines, *arguments in zip(optimizers, optimized.layer_coefficients, optimized.pre_activations)
            )
        )
        scores = np.vstack([score * _LAYER_WEIGHT ** min(depth, 1) for depth, score in enumerate(by_layer)])
        chosen = scores.argmax(axis=0), np.arange(subdomain_count)
        state[0], state[1] = (
            np.where(scores[chosen] > 0, self.input_count + chosen[0], 0),
            np.vstack(split_values)[chosen],
        )
        return SubdomainBounds(linear_bounds.upper_bounds[0], linear_bounds, duals.point)

    def _optimize_and_certify(
        self,
        objective: Objective,
        crown_pass: CrownPass,
        lower: list[Array],
        upper: list[Array],
        duals: DualVariables,
        step_sizes: StepSizes,
        steps: int,
    ) -> tuple[list[LineOptimizer], OptimizedRelaxation, LinearBounds]:
        lower_fp32, upper_fp32 = ([endpoints.astype(np.float32) for endpoints in side] for side in (lower, upper))
        optimizers = [
            relaxation.create_optimizer(*endpoints)
            for relaxation, *endpoints in zip(objective.relaxations, lower_fp32[1:], upper_fp32[1:])
        ]
        optimized = optimize_duals(objective, optimizers, lower_fp32, upper_fp32, duals, step_sizes, steps)
        self.cost += crown_pass.cost + _estimate_bounding_cost(objective, crown_pass.subdomain_count, steps)
        return optimizers, optimized, certify_bound(objective, crown_pass, lower, upper, duals, optimized.slopes)

    def _initialize_duals(
        self, crown_pass: CrownPass, lower: list[Array], upper: list[Array], duals: DualVariables
    ) -> StepSizes:
        duals.point[:], duals.mix[:] = crown_pass.centre, 1 / len(duals.mix)
        mix = duals.mix.astype(np.float64)[:, None]
        linear_bounds, _ = crown_pass.bound_objective(np.hstack([mix, -mix]))
        return StepSizes.from_bounds(lower, upper, float(max(linear_bounds.upper_bounds.sum() / 2, 1e-30)))

    def _tighten_layer(self, depth: int, lower: list[Array], upper: list[Array]) -> None:
        """Optimize both bounds of each pre-activation in hidden layer `depth`, on copies of the root domain."""
        layer_lower, layer_upper = lower[depth + 1], upper[depth + 1]
        copy_count = 2 * len(layer_upper)
        if _estimate_bounding_cost(self.objective, copy_count, _LAYER_STEPS) > _MAX_LAYER_COST:
            return
        objective = self.objective.create_layer_objective(depth)
        step_sizes = StepSizes.from_bounds(
            lower[: depth + 1], upper[: depth + 1], float(max((layer_upper - layer_lower).mean() / 2, 1e-30))
        )
        lower, upper = (
            [endpoints.repeat(copy_count, axis=1) for endpoints in side[: depth + 1]] for side in (lower, upper)
        )
        crown_pass = CrownPass(objective, lower, upper, 0, forward_mode=False)
        duals = DualVariables.from_rows(
            np.zeros((DualVariables.count_rows(objective), copy_count), np.float32), objective
        )
        duals.point[:], duals.mix[:] = crown_pass.centre, np.eye(copy_count)
        *_, linear_bounds = self._optimize_and_certify(
            objective, crown_pass, lower, upper, duals, step_sizes._replace(mix=0), _LAYER_STEPS
        )
        upper_bounds, negated_lower_bounds = np.split(linear_bounds.upper_bounds.T, 2)
        np.fmin(layer_upper, upper_bounds, out=layer_upper)
        np.fmax(layer_lower, -negated_lower_bounds, out=layer_lower)


def _estimate_bounding_cost(objective: Objective, subdomain_count: int, steps: int) -> float:
    neuron_cost = sum(relaxation.cost * width for relaxation, width in zip(objective.relaxations, objective.widths[1:]))
    neuron_cost += _CUT_COST * objective.starts_with_relu * objective.widths[1]
    subdomain_cost = 18 * neuron_cost + MULTIPLY_ADD_COST * objective.multiply_adds
    return (steps + 5) * (1.2e5 * len(objective.hidden) + subdomain_count * subdomain_cost)
