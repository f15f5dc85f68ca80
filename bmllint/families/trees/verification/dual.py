"""A Lagrangian dual bound on the maximum of a tree ensemble.

Each constraint has a multiplier m >= 0, which is subtracted from its leaves and added to its
cells. An input that reaches such a leaf lies in such a cell, so this never lowers the sum. The sum of each tree's
best leaf and each variable's best cell is therefore an upper bound, whatever the multipliers are.

For the minimum of several sums, such as a class's lead over each rival, any convex combination of them is bounded.
"""

import math
from typing import NamedTuple

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.trees.cells import CellEnsemble, sum_over_ranges
from bmllint.families.trees.verification.constraints import Constraints
from bmllint.model.bounder import FP64_TINY
from bmllint.model.engine import FP64_ROUNDING

_CELL_TEMPERATURE = 2.0  # relative to that of the leaves, per square root of the constraints per variable
_STEP_SIZE, _MOMENTUM = 1.0, 0.8
_MIN_MASS = 1e-6  # damps the steps of constraints that no softmax weight reaches
_LOGIT_STEP, _LOGIT_DECAY, _MIN_LOGIT = 0.1, 0.11, -12.0
_MIXTURE_STEP = 0.3
_ITERATION_COST, _RANGE_COST, _STATE_COST = 6e4, 8, 12


class Multipliers(NamedTuple):
    constraints: Array  # non-negative
    mixture: Array  # the weight of each sum; non-negative, with a total of 1
    cell_logits: Array  # the centre of the smoothing; it does not enter the bound


class DualSolution(NamedTuple):
    multipliers: Multipliers
    masses: Array  # per state: its softmax weight within its group
    iteration_count: int


class DualProblem:
    """A subdomain. Its states are the remaining leaves and then the remaining cells; a group is a tree or a variable.

    `state_ids` and `constraint_ids` refer to the problem that `from_constraints` returned.
    """

    def __init__(
        self,
        values: Array,
        offsets: Array,
        group_bounds: Array,
        tree_count: int,
        constraints: Constraints,
        ids: tuple[Array, Array],
    ) -> None:
        self.values, self.offsets = values, offsets  # (sums, leaves) and (sums,)
        self.group_bounds, self.tree_count, self.constraints = group_bounds, tree_count, constraints
        self.state_ids, self.constraint_ids = ids
        self.leaf_count, self.state_count = values.shape[1], len(self.state_ids)
        self.group_sizes = np.diff(group_bounds)
        self.iteration_cost = (
            _ITERATION_COST
            + _RANGE_COST * (len(self.constraint_ids) + len(constraints.owners))
            + (_STATE_COST + len(values)) * self.state_count
        )

    @classmethod
    def from_constraints(
        cls, ensemble: CellEnsemble, constraints: Constraints, values: Array, offsets: Array
    ) -> DualProblem:
        leaf_count = values.shape[1]
        group_bounds = np.append(ensemble.tree_bounds[:-1], ensemble.cell_bounds + leaf_count)
        constraints = constraints._replace(
            cell_start=constraints.cell_start + leaf_count, cell_end=constraints.cell_end + leaf_count
        )
        ids = np.arange(group_bounds[-1]), np.arange(len(constraints.cell_start))
        return cls(values, offsets, group_bounds, len(ensemble.tree_bounds) - 1, constraints, ids)

    def restrict(self, is_kept: Array) -> DualProblem | None:
        """Keep only the states `is_kept`, less the leaves that lose all their cells. Return None if infeasible."""
        counts = _count_preceding(is_kept)
        cell_start, cell_end, owners, leaf_start, leaf_end = self.constraints
        is_empty = (counts.take(cell_start) == counts.take(cell_end)).take(owners)
        is_kept = is_kept & (sum_over_ranges(leaf_start[is_empty], leaf_end[is_empty], self.state_count) == 0)
        counts = _count_preceding(is_kept)
        group_bounds = counts[self.group_bounds]
        if not np.diff(group_bounds).all():
            return None
        is_boundary = np.zeros(group_bounds[-1] + 1, bool)
        is_boundary[group_bounds] = True
        cell_start, cell_end, leaf_start, leaf_end = map(counts.take, (cell_start, cell_end, leaf_start, leaf_end))
        # A constraint without leaves, or one that allows every cell, is redundant.
        allows_all = is_boundary.take(cell_start) & is_boundary.take(cell_end)
        ranges = np.flatnonzero((leaf_start < leaf_end) & ~allows_all.take(owners))
        is_active = np.zeros(len(cell_start), bool)
        is_active[owners := owners.take(ranges)] = True
        active, owners = np.flatnonzero(is_active), _count_preceding(is_active).take(owners)
        return DualProblem(
            self.values[:, is_kept[: self.leaf_count]],
            self.offsets,
            group_bounds,
            self.tree_count,
            Constraints(cell_start[active], cell_end[active], owners, leaf_start[ranges], leaf_end[ranges]),
            (self.state_ids[is_kept], self.constraint_ids[active]),
        )

    def optimize(self, start: Multipliers, temperatures: Array, target: float) -> DualSolution:
        """Minimize the bound with smoothed maxima, one step per temperature, until it is below `target`.

        Each step moves a multiplier by the relative excess of its leaves' softmax weight over its cells', with
        momentum. The cells' logits accumulate their scores, as in a proximal method, which removes most of the bias
        of their higher temperature.
        """
        multipliers, mixture, cell_logits = start
        if self.leaf_count == self.tree_count:  # the sums are constant
            mixture = np.eye(len(mixture))[(self.values.sum(axis=1) + self.offsets).argmin()]
        # All constraints of a variable move its cells at once, so a stable step needs a smoother maximum there.
        variable_count = max(len(self.group_sizes) - self.tree_count, 1)
        cell_factor = 1 + _CELL_TEMPERATURE * math.sqrt(len(multipliers) / variable_count)
        velocity = np.zeros_like(multipliers)
        cell_starts = self.group_bounds[self.tree_count : -1] - self.leaf_count
        leaf_values, cumulative = mixture @ self.values, np.zeros(self.state_count + 1)
        cell_start, cell_end, owners, leaf_start, leaf_end = self.constraints
        for iteration_count, temperature in enumerate(temperatures.tolist(), 1):  # noqa: B007
            masses, maxima = self._compute_reduced_costs(multipliers, leaf_values)
            masses[: self.leaf_count] *= 1 / temperature
            cell_scores = masses[self.leaf_count :] / (cell_factor * temperature)
            logits = cell_logits + cell_scores
            shifts = np.maximum.reduceat(logits, cell_starts).repeat(self.group_sizes[self.tree_count :])
            masses[self.leaf_count :] = logits - shifts
            cell_logits = np.maximum((1 - _LOGIT_DECAY) * cell_logits + _LOGIT_STEP * (logits - shifts), _MIN_LOGIT)
            np.exp(np.maximum(masses, -60, out=masses), out=masses)
            masses /= np.add.reduceat(masses, self.group_bounds[:-1]).repeat(self.group_sizes)
            if maxima.sum() + mixture @ self.offsets < target:
                break
            np.cumsum(masses, out=cumulative[1:])
            range_masses, steps, totals = cumulative.take(leaf_end), np.zeros_like(velocity), cumulative.take(cell_end)
            range_masses -= cumulative.take(leaf_start)
            np.add.at(steps, owners, range_masses)
            totals -= cumulative.take(cell_start)
            steps, totals = steps - totals, np.add(steps, totals, out=totals)
            totals += _MIN_MASS
            steps /= totals
            steps *= _STEP_SIZE * temperature
            velocity *= _MOMENTUM
            velocity += steps
            updated = np.maximum(multipliers + velocity, 0)
            np.subtract(updated, multipliers, out=velocity)
            multipliers = updated
            if len(mixture) > 1:
                mixture = self._update_mixture(mixture, masses, temperature)
                leaf_values = mixture @ self.values
        return DualSolution(Multipliers(multipliers, mixture, cell_logits), masses, iteration_count)

    def _update_mixture(self, mixture: Array, masses: Array, temperature: float) -> Array:
        """Take a step of exponentiated gradient descent, which favours the sums that are lowest under `masses`."""
        sums = self.values @ masses[: self.leaf_count] + self.offsets
        gradient = sums - mixture @ sums
        scale = max(float(np.abs(gradient).max()), 10 * temperature * self.tree_count)
        mixture = mixture * np.exp(-_MIXTURE_STEP * gradient / scale) + 1e-6
        return mixture / mixture.sum()

    def _compute_reduced_costs(self, multipliers: Array, leaf_values: Array) -> tuple[Array, Array]:
        """Return each state's score less the maximum of its group, and those maxima."""
        cell_start, cell_end, owners, leaf_start, leaf_end = self.constraints
        steps = np.zeros(self.state_count + 1)
        penalties = multipliers.take(owners)
        np.subtract.at(steps, leaf_start, penalties)
        np.add.at(steps, leaf_end, penalties)
        np.add.at(steps, cell_start, multipliers)
        np.subtract.at(steps, cell_end, multipliers)
        scores = steps[:-1].cumsum()
        scores[: self.leaf_count] += leaf_values
        maxima = np.maximum.reduceat(scores, self.group_bounds[:-1])
        scores -= maxima.repeat(self.group_sizes)
        return scores, maxima

    def prove_state_bounds(self, multipliers: Multipliers) -> Array:
        """Return, per state, an upper bound on the exact objective of every input that has that leaf or cell.

        The multipliers are rounded down to a grid on which all their partial sums are exact. Every other intermediate
        result is at most 2 * `magnitude`, and each bound depends on fewer than `step_count` roundings.
        """
        total = float(multipliers.constraints.take(self.constraints.owners).sum())
        peaks = np.maximum.reduceat(np.abs(self.values).max(axis=0), self.group_bounds[: self.tree_count])
        magnitude = peaks.sum() + np.abs(self.offsets).max() + 2 * total
        if not magnitude < 1e300 or not np.isfinite(multipliers.mixture).all():
            return np.full(self.state_count, np.inf)
        grid = math.ldexp(1, max(math.frexp(total)[1] - 49, -1000))
        exact_multipliers = np.floor(multipliers.constraints / grid) * grid
        reduced_costs, maxima = self._compute_reduced_costs(exact_multipliers, multipliers.mixture @ self.values)
        step_count = len(maxima) + 3 * len(self.values) + 8
        allowance = step_count * (4 * FP64_ROUNDING * magnitude + FP64_TINY)
        return reduced_costs + (maxima.sum() + multipliers.mixture @ self.offsets + allowance)

    def choose_split(self, solution: DualSolution) -> tuple[int, int, int]:
        """Return states (start, middle, end) that divide the cells of one variable. There must be a constraint.

        The variable is that with the most multiplier-weighted variance, and the split is at its weighted median.
        """
        cumulative = np.append(0, solution.masses.cumsum())
        masses = cumulative.take(self.constraints.cell_end) - cumulative.take(self.constraints.cell_start)
        groups = np.arange(len(self.group_sizes)).repeat(self.group_sizes).take(self.constraints.cell_start)
        variances = np.nan_to_num(solution.multipliers.constraints * masses * (1 - masses))
        group = np.bincount(groups, np.maximum(variances, FP64_TINY)).argmax()
        start, end = self.group_bounds[group : group + 2].tolist()
        return start, start + 1 + int(np.abs(cumulative[start + 1 : end] - cumulative[start] - 0.5).argmin()), end


def _count_preceding(mask: Array) -> Array:
    counts = np.zeros(len(mask) + 1, np.intp)
    np.cumsum(mask, out=counts[1:])
    return counts
