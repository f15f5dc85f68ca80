"""Branch and bound with input splitting, for the class margins of networks with few inputs."""

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.mlp.verification.crown import CrownPass, LinearBounds, contract_columns
from bmllint.families.mlp.verification.subdomain_search import SubdomainBounds, SubdomainSearch, bisect_intervals

_SUBDOMAIN_BUDGET = 4e6  # for tightening the pre-activation bounds of one subdomain
_MIN_SUBDOMAINS = 12  # below this batch size, the fixed cost of a round dominates
_MIXING_STEPS = 6
_GRADIENT_SCORE_WEIGHT = 0.05  # decides the split where the relaxations are exact


class InputSplitSearch(SubdomainSearch):
    """A subdomain's state holds the split score of each input, per unit of width."""

    @property
    def state_size(self) -> int:
        return self.input_count

    @property
    def batch_size(self) -> int:
        return int(np.clip(10_000 // self.interval_count, 8, 256))

    def is_splittable(self, subdomains: Array) -> Array:
        return self._score_splits(subdomains)[0].max(axis=0) > 0

    def _score_splits(self, subdomains: Array) -> tuple[Array, Array]:
        """Return the split scores and split values, each of shape (inputs, subdomains)."""
        lower, upper = (
            subdomains[: self.input_count],
            subdomains[self.interval_count : self.interval_count + self.input_count],
        )
        middle = lower / 2 + upper / 2
        return np.where(
            (lower < middle) & (middle < upper), subdomains[2 * self.interval_count :] * (upper - lower), 0
        ), middle

    def split_subdomains(self, subdomains: Array, upper_bounds: Array) -> tuple[Array, Array]:
        while True:
            scores, middle = self._score_splits(subdomains)
            chosen = scores.argmax(axis=0)
            subdomains = bisect_intervals(
                subdomains, self.interval_count, chosen, middle[chosen, np.arange(len(chosen))]
            )
            upper_bounds = np.tile(upper_bounds, 2)
            if len(upper_bounds) >= _MIN_SUBDOMAINS:
                return subdomains, upper_bounds

    def bound_subdomains(self, lower: list[Array], upper: list[Array], state: Array) -> SubdomainBounds:
        term_count, subdomain_count = len(self.objective.last.weights), state.shape[1]
        crown_pass = CrownPass(
            self.objective, lower, upper, _SUBDOMAIN_BUDGET * max(subdomain_count, _MIN_SUBDOMAINS), forward_mode=True
        )
        linear_bounds, layer_coefficients = crown_pass.bound_objective(
            np.eye(term_count)[:, :, None].repeat(subdomain_count, axis=2)
        )
        if term_count > 1:
            mixed, layer_coefficients = crown_pass.bound_objective(
                _optimize_mix(linear_bounds, crown_pass.radius)[:, None]
            )
            linear_bounds = LinearBounds(*(np.concatenate(pair, axis=-2) for pair in zip(mixed, linear_bounds)))
        slopes = linear_bounds.slopes[:, 0]
        split_scores = _GRADIENT_SCORE_WEIGHT * np.abs(slopes) * crown_pass.radius + crown_pass.score_inputs(
            layer_coefficients
        )
        state[:] = np.fmax(split_scores / split_scores.max(axis=0), 1e-6) / (crown_pass.radius + 1e-30)
        self.cost += crown_pass.cost + 3e5
        corners = crown_pass.centre + np.sign(slopes) * crown_pass.radius
        return SubdomainBounds(
            np.fmin.reduce(linear_bounds.upper_bounds), linear_bounds, np.hstack([crown_pass.centre, corners])
        )


def _optimize_mix(linear_bounds: LinearBounds, radius: Array) -> Array:
    """Find convex weights, shape (terms, subdomains), that minimize the bound on mix . z by Frank-Wolfe steps.

    Any weights are sound, because min(z) <= mix . z.
    """
    term_indices = np.arange(len(linear_bounds.upper_bounds))[:, None]
    best = mix = (term_indices == linear_bounds.upper_bounds.argmin(axis=0)).astype(np.float64)
    best_bound = np.full(radius.shape[1], np.inf)
    for step in range(_MIXING_STEPS):
        corner = np.sign((linear_bounds.slopes * mix).sum(axis=1)) * radius
        values = linear_bounds.at_centre + contract_columns(linear_bounds.slopes, corner)
        upper_bound = (values * mix).sum(axis=0)
        best, best_bound = np.where(upper_bound < best_bound, mix, best), np.fmin(upper_bound, best_bound)
        mix = mix + ((term_indices == values.argmin(axis=0)) - mix) / (step + 2)
    return best
