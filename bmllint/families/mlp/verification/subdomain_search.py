"""Branch and bound for one target: split queued subdomains until no upper bound exceeds the cutoff."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.sampling import sample_uniform
from bmllint.families.mlp.verification import projected_gradient
from bmllint.families.mlp.verification.activation_relaxation import FP32_MAX
from bmllint.families.mlp.verification.crown import MULTIPLY_ADD_COST, LinearBounds
from bmllint.families.mlp.verification.objective import Objective
from bmllint.model.bounder import ObjectiveSearch
from bmllint.model.engine import FP32_ROUNDING
from bmllint.verification.domain_queue import DomainQueue

_START_POINT_COUNT = 24  # of the best candidates, and the same number of random points
_LOCAL_SEARCH_FRACTION = 0.06  # of the total cost
_PRUNED_FRACTION = 0.2  # of a full queue, when the threshold may be relaxed
_STEP_SIZES = np.array([1, 0.5, 0.1], np.float32)  # fractions of the subdomain radius, assigned cyclically


class SubdomainBounds(NamedTuple):
    upper_bounds: Array
    linear_bounds: LinearBounds  # each is an upper bound on the objective
    points: Array  # (inputs, candidates): counterexample candidates


class SubdomainSearch(ObjectiveSearch):
    """A subdomain is an fp32 column: lower bounds on the inputs and pre-activations, upper bounds, then state."""

    has_local_search = True

    def __init__(self, objective: Objective, lower: Array, upper: Array, memory_limit: float) -> None:
        self.objective = objective
        self.input_count, self.interval_count = len(lower), sum(objective.widths)
        endpoints = np.cumsum(objective.widths)
        self.layers = [slice(end - width, end) for end, width in zip(endpoints, objective.widths)]
        self.lower, self.upper = -_round_up_to_fp32(-lower)[:, None], _round_up_to_fp32(upper)[:, None]
        self._memory_limit = memory_limit
        self._queue: DomainQueue
        self._threshold, self._cutoff, self._pruned_bound = -np.inf, -np.inf, -np.inf
        self._round_count, self._local_search_cost = 0, 0.0
        self.stalled_fraction = 0.0  # of the last batch, whose bound did not improve on the parent's
        self.upper_bound, self.cost, self.is_stalled = np.inf, 0.0, False

    @property
    @abstractmethod
    def batch_size(self) -> int:
        """The number of subdomains to split per round."""

    @property
    @abstractmethod
    def state_size(self) -> int:
        """The number of rows of a subdomain after its bounds."""

    @abstractmethod
    def split_subdomains(self, subdomains: Array, upper_bounds: Array) -> tuple[Array, Array]:
        """Return child subdomains that cover `subdomains`, and the upper bound that each inherits."""

    @abstractmethod
    def bound_subdomains(self, lower: list[Array], upper: list[Array], state: Array) -> SubdomainBounds:
        """Bound the objective. May tighten the pre-activation bounds and update `state`, both in place."""

    @abstractmethod
    def is_splittable(self, subdomains: Array) -> Array: ...

    def advance(self, threshold: float, may_relax: bool, starts: Array) -> Array:
        subdomains, inherited = self._pop_subdomains(threshold, may_relax) if self._round_count else self._create_root()
        self._round_count += 1
        if not len(inherited):
            self._update_bound()
            return np.empty((0, self.input_count))
        bounds = subdomains[: 2 * self.interval_count].astype(np.float64)
        lower, upper = bounds[: self.interval_count], bounds[self.interval_count :]
        result = self.bound_subdomains(
            [lower[rows] for rows in self.layers],
            [upper[rows] for rows in self.layers],
            subdomains[2 * self.interval_count :],
        )
        self.stalled_fraction = float(np.mean(~(result.upper_bounds < inherited)))
        upper_bounds = np.fmin(result.upper_bounds, inherited)
        if (upper_bounds > self._cutoff).any() and self._cutoff > -np.inf:
            shrink_boxes(lower[: self.input_count], upper[: self.input_count], result.linear_bounds, self._cutoff)
            self._pruned_bound = max(self._pruned_bound, self._cutoff)
        upper_bounds[(lower > upper).any(axis=0)] = -np.inf
        np.fmax(subdomains[: self.interval_count], -_round_up_to_fp32(-lower), out=subdomains[: self.interval_count])
        np.fmin(
            subdomains[self.interval_count : 2 * self.interval_count],
            _round_up_to_fp32(upper),
            out=subdomains[self.interval_count : 2 * self.interval_count],
        )
        is_open = (upper_bounds > self._cutoff) & self.is_splittable(subdomains)
        self._pruned_bound = max(self._pruned_bound, upper_bounds[~is_open].max(initial=-np.inf))
        self._queue.add(subdomains.T[is_open], upper_bounds[is_open])
        self.cost += 4e5 + 5 * subdomains.size + 20 * len(self._queue)
        self._update_bound()
        return self._find_candidates(result.points, subdomains, starts).T.astype(np.float64)

    def _create_root(self) -> tuple[Array, Array]:
        root = np.zeros((2 * self.interval_count + self.state_size, 1), np.float32)
        root[: self.interval_count], root[self.interval_count : 2 * self.interval_count] = -FP32_MAX, FP32_MAX
        root[: self.input_count], root[self.interval_count : self.interval_count + self.input_count] = (
            self.lower,
            self.upper,
        )
        self._queue = DomainQueue(len(root), max(int(self._memory_limit // root.nbytes), 16 * self.batch_size))
        return root, np.array([np.inf])

    def _pop_subdomains(self, threshold: float, may_relax: bool) -> tuple[Array, Array]:
        queue = self._queue
        if threshold != self._threshold:
            self._threshold, self._cutoff = (
                threshold,
                max(self._cutoff, self.objective.find_cutoff(threshold, queue.max_bound)),
            )
            self.cost += 3e5
        is_nearly_full = queue.free_capacity < 8 * self.batch_size
        if (is_nearly_full and may_relax) or queue.free_capacity < self.batch_size:
            self._cutoff, is_nearly_full = max(self._cutoff, queue.compute_quantile(_PRUNED_FRACTION)), False
        self._pruned_bound = max(self._pruned_bound, queue.prune(self._cutoff))
        # Subdomains with the lowest bounds are pruned soonest, which frees queue capacity.
        subdomains, upper_bounds = queue.take(self.batch_size, lowest=is_nearly_full)
        subdomains, upper_bounds = (
            self.split_subdomains(np.ascontiguousarray(subdomains.T), upper_bounds)
            if len(upper_bounds)
            else (subdomains, upper_bounds)
        )
        return subdomains, upper_bounds

    def _update_bound(self) -> None:
        worst_bound = max(self._pruned_bound, self._queue.max_bound, -FP32_MAX)
        self.upper_bound = float(
            np.fmin(self.upper_bound, self.objective.convert_to_target(np.array([worst_bound]))[0])
        )
        self.is_stalled = not len(self._queue)

    def _find_candidates(self, points: Array, subdomains: Array, starts: Array) -> Array:
        """Return counterexample candidates. Within its budget, run PGD from the best `points` and from random ones."""
        points = np.hstack([points, starts.T] if self._round_count == 1 else [points], dtype=np.float32)
        values, _ = projected_gradient.compute_value_and_gradient(self.objective, points)
        best = np.argsort(-values, kind="stable")[:_START_POINT_COUNT]
        point_cost = MULTIPLY_ADD_COST * self.objective.multiply_adds + 8 * self.interval_count
        self.cost += len(values) * point_cost
        if self._local_search_cost > _LOCAL_SEARCH_FRACTION * self.cost:
            return points[:, best[:2]]
        columns = np.concatenate([best, np.arange(_START_POINT_COUNT)]) % subdomains.shape[1]
        lower, upper = (
            subdomains[: self.input_count, columns],
            subdomains[self.interval_count : self.interval_count + self.input_count, columns],
        )
        radius = np.abs(upper / 2 - lower / 2)
        start_points = (
            lower / 2
            + upper / 2
            + radius * sample_uniform(self.input_count, len(columns), self._round_count).astype(np.float32)
        )
        start_points[:, : len(best)] = points[:, best]
        cost = projected_gradient.STEP_COUNT * (len(columns) * point_cost + 3e4 * len(self.layers))
        self.cost, self._local_search_cost = self.cost + cost, self._local_search_cost + cost
        return projected_gradient.run_gradient_ascent(
            self.objective, start_points, radius * np.resize(_STEP_SIZES, len(columns)), self.lower, self.upper
        )


def shrink_boxes(lower: Array, upper: Array, linear_bounds: LinearBounds, cutoff: float) -> None:
    """Contract each box in place to the bounding box of the region where every linear bound is >= `cutoff`."""
    max_distance = (linear_bounds.upper_bounds - cutoff) / np.abs(linear_bounds.slopes)
    new_lower = np.fmax.reduce(np.where(linear_bounds.slopes > 0, upper[:, None] - max_distance, -np.inf), axis=1)
    new_upper = np.fmin.reduce(np.where(linear_bounds.slopes < 0, lower[:, None] + max_distance, np.inf), axis=1)
    np.fmax(lower, new_lower, out=lower)
    np.fmin(upper, new_upper, out=upper)


def _round_up_to_fp32(values: Array) -> Array:
    return (values + np.abs(values) * (2 * FP32_ROUNDING)).astype(np.float32)


def bisect_intervals(subdomains: Array, interval_count: int, rows: Array, split_values: Array) -> Array:
    """Return two children per subdomain, with the interval at index `rows` split at `split_values`."""
    count = subdomains.shape[1]
    children = np.hstack([subdomains, subdomains])
    children[interval_count + rows, np.arange(count)] = children[rows, count + np.arange(count)] = split_values
    return children
