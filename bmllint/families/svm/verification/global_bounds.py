"""Bound an SVM on the whole input box without splitting, for models with many inputs."""

from collections.abc import Callable, Iterator

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.sampling import sample_box
from bmllint.families.svm.engine import get_class_pairs
from bmllint.families.svm.verification.kernel_bounder import KernelBounder
from bmllint.families.svm.verification.power_series import SeriesBounds
from bmllint.model.bounder import compute_centre_and_radius

_ASCENT_STEPS = 50
_ASCENT_ELEMENTS = 25_000  # kernel values per step
_MAX_START_POINTS = 96


class DecisionBounds:
    """Bounds `lower` and `upper`, shape (pairs,), on the decision function over one box."""

    def __init__(
        self, kernel_bounder: KernelBounder, input_lower: Array, input_upper: Array, lower: Array, upper: Array
    ) -> None:
        self._kernel_bounder, self._engine, self._input_lower, self._input_upper = (
            kernel_bounder,
            kernel_bounder.engine,
            input_lower,
            input_upper,
        )
        self.lower, self.upper = lower, upper
        self.pending_candidates: list[Array] = []  # local extrema, each of shape (points, inputs)
        self._series: dict[int, SeriesBounds | None] = {}
        self._mixed_sign_pairs: set[int] = set()

    def tighten_bounds(self, signs: dict[int, int]) -> Iterator[float]:
        """Tighten `upper` for the pairs with sign 1 and `lower` for those with -1. Yield the cost of each step."""
        for pair, sign in signs.items():
            if self._is_undecided(pair):
                yield self._run_gradient_ascent(pair, sign)
        for level in SeriesBounds.LEVELS:
            for pair, sign in signs.items():
                if self._is_undecided(pair) and pair not in self._series:
                    yield self._initialize_series(pair)
                if self._is_undecided(pair) and (bounds := self._series[pair]):
                    for cost in bounds.tighten_bounds(sign, level):
                        self._intersect_bounds(pair, -bounds.get_upper_bound(-1), bounds.get_upper_bound(1))
                        yield cost
                        if not self._is_undecided(pair):
                            break

    def _is_undecided(self, pair: int) -> bool:
        """A classifier's pair is decided once its sign is proved constant, or is observed to vary."""
        return self._engine.labels is None or (
            self.lower[pair] <= 0 < self.upper[pair] and pair not in self._mixed_sign_pairs
        )

    def _run_gradient_ascent(self, pair: int, sign: int) -> float:
        """Run multi-start projected gradient ascent, and return its cost.

        Half of the starts are the support vectors with the largest weights, since a narrow kernel is flat elsewhere.
        """
        engine, lower, upper, weights = (
            self._engine,
            self._input_lower,
            self._input_upper,
            sign * self._get_pair_weights(pair),
        )
        start_count = int(np.clip(_ASCENT_ELEMENTS // len(weights), 8, _MAX_START_POINTS))
        heaviest = engine.vectors[np.argsort(-weights, kind="stable")[: 4 * start_count]]
        starts = [np.clip(heaviest, lower, upper), sample_box(lower, upper, 4 * start_count)]
        points = np.vstack(
            [
                candidates[np.argsort(-engine.evaluate_kernel(candidates) @ weights)[: start_count // 2]]
                for candidates in starts
            ]
        )
        values, slopes = self._kernel_bounder.compute_value_and_gradient(weights, points)
        radius, step_size = upper / 2 - lower / 2, np.full((len(points), 1), 0.5)
        for _ in range(_ASCENT_STEPS):
            direction = np.where(np.where(slopes > 0, points < upper, points > lower), slopes * radius, 0)
            direction = np.nan_to_num(direction / np.abs(direction).max(axis=1, keepdims=True))
            moved = np.clip(points + step_size * direction * radius, lower, upper)
            new_values, new_slopes = self._kernel_bounder.compute_value_and_gradient(weights, moved)
            improved = (new_values > values)[:, None]
            points, slopes = np.where(improved, moved, points), np.where(improved, new_slopes, slopes)
            values, step_size = (
                np.fmax(values, new_values),
                np.where(improved, np.minimum(1.3 * step_size, 2), step_size / 2),
            )
        self.pending_candidates.append(points)
        if values.max() > sign * engine.rho[pair]:
            self._mixed_sign_pairs.add(pair)
        return (_ASCENT_STEPS + 8) * (len(points) * len(weights) * (25 + 0.3 * engine.input_count) + 2e5)

    def _initialize_series(self, pair: int) -> float:
        weights = self._get_pair_weights(pair)
        lower, upper, cost = self._kernel_bounder.bound_globally(weights)
        self._intersect_bounds(pair, lower, upper)
        series = self._kernel_bounder.build_series(
            weights, *compute_centre_and_radius(self._input_lower, self._input_upper)
        )
        self._series[pair] = SeriesBounds(series) if series else None
        return cost + 2e6 + 1e4 * len(weights)

    def _intersect_bounds(self, pair: int, lower: float, upper: float) -> None:
        """`lower` and `upper` bound the kernel sum, before rho is subtracted."""
        rho = self._engine.rho[pair]
        self.lower[pair], self.upper[pair] = (
            np.fmax(self.lower[pair], lower - rho),
            np.fmin(self.upper[pair], upper - rho),
        )

    def _get_pair_weights(self, pair: int) -> Array:
        engine = self._engine
        if len(engine.rho) == 1:
            return engine.coefficients[0]
        first, second = (int(classes[pair]) for classes in get_class_pairs(len(engine.class_slices)))
        weights = np.zeros(len(engine.vectors))
        for members, row in ((engine.class_slices[first], second - 1), (engine.class_slices[second], first)):
            weights[members] = engine.coefficients[row, members]
        return weights


class GlobalBoundSearch:
    """A TargetSearch that consumes the steps of `DecisionBounds.tighten_bounds`, which searches may share."""

    has_local_search = False

    def __init__(self, decisions: DecisionBounds, steps: Iterator[float], get_upper_bound: Callable[[], float]) -> None:
        self._pending_candidates, self._steps, self._get_upper_bound = (
            decisions.pending_candidates,
            steps,
            get_upper_bound,
        )
        self.upper_bound, self.cost, self.is_stalled = np.inf, 0.0, False

    def advance(self, threshold: float, may_relax: bool, starts: Array) -> Array:
        cost = next(self._steps, None)
        self.is_stalled = cost is None
        self.cost += (cost or 0) + 3e5
        self.upper_bound = float(np.fmin(self.upper_bound, self._get_upper_bound()))
        return self._pending_candidates.pop() if self._pending_candidates else starts[:0]
