"""Adapts `CellSearch` to the verifier's objectives."""

from abc import ABC, abstractmethod

import numpy as np

from bmllint.core.array_types import Array, Box
from bmllint.families.trees.cells import CellEnsemble
from bmllint.families.trees.engine import TreeEngine
from bmllint.families.trees.link import bound_exp
from bmllint.families.trees.verification.ascent import SETUP_COST, CoordinateAscent, count_leaf_tests
from bmllint.families.trees.verification.search import CellSearch
from bmllint.model.engine import FP64_ROUNDING

_MAX_LEAF_TESTS = 3_000_000
_MAX_DUAL_LEAVES = 128  # per tree; input splitting is tighter on deeper trees
_MIN_DUAL_VARIABLES = 5  # and with fewer variables
_NODE_COST = 300


class EnsembleCache:
    """Builds the cells of each subset of the trees once, for all objectives on `box`."""

    def __init__(self, engine: TreeEngine, box: Box) -> None:
        self._engine, self._box = engine, box
        self._entries: dict[bytes, tuple[CellEnsemble, CoordinateAscent] | None] = {}

    def get_ensemble(self, trees: Array) -> tuple[tuple[CellEnsemble, CoordinateAscent] | None, float]:
        """Return the structures for the tree indices `trees`, or None if they are too large, and the cost."""
        key, cost = trees.tobytes(), 0.0
        if key not in self._entries:
            self._entries[key], cost = self._build_ensemble(trees)
        return self._entries[key], cost

    def _build_ensemble(self, trees: Array) -> tuple[tuple[CellEnsemble, CoordinateAscent] | None, float]:
        if not len(trees) or len(self._engine.values) > _MAX_LEAF_TESTS / 2:
            return None, 0
        ensemble = CellEnsemble(self._engine, self._engine.roots[trees], self._box)
        cost, test_count = _NODE_COST * len(ensemble.branch_variables), count_leaf_tests(ensemble)
        if not 0 < test_count <= _MAX_LEAF_TESTS:
            return None, cost
        return (ensemble, CoordinateAscent(ensemble)), cost + SETUP_COST * test_count


class TreeObjectiveSearch(ABC):
    """An `ObjectiveSearch`. Its first round only searches for counterexamples."""

    has_local_search = True

    def __init__(self, cache: EnsembleCache) -> None:
        self.upper_bound, self.cost, self.is_stalled = np.inf, 0.0, False
        self._cache = cache
        self._search: CellSearch | None = None

    def advance(self, threshold: float, may_settle: bool, starts: Array) -> Array:
        if (search := self._search) is None:
            return self._start_search(starts)
        cost = search.cost
        points = search.advance(self._convert_threshold(threshold))
        self.upper_bound = float(np.fmin(self.upper_bound, self._convert_bound(search.upper_bound)))
        self.cost, self.is_stalled = self.cost + search.cost - cost, search.is_finished
        return starts[:0] if points is None else points

    def _start_search(self, starts: Array) -> Array:
        structures, cost = self._cache.get_ensemble(self._select_trees(starts))
        self.cost += cost
        if structures is None:
            self.is_stalled = True
            return starts[:0]
        ensemble, ascent = structures
        self._search = CellSearch(ensemble, ascent, *self._compute_leaf_values(ensemble))
        points = self._search.search_from_points(starts)
        self.cost += self._search.cost
        is_deep = len(ensemble.leaf_nodes) > _MAX_DUAL_LEAVES * (len(ensemble.tree_bounds) - 1)
        self.is_stalled = is_deep or len(ensemble.variables) < _MIN_DUAL_VARIABLES
        return points

    @abstractmethod
    def _select_trees(self, starts: Array) -> Array:
        """Return the indices of the trees on which the objective depends."""

    @abstractmethod
    def _compute_leaf_values(self, ensemble: CellEnsemble) -> tuple[Array, Array]:
        """Return the `values` and `offsets` of the `CellSearch`."""

    @abstractmethod
    def _convert_threshold(self, threshold: float) -> float:
        """Return approximately the largest bound of the `CellSearch` that converts to at most `threshold`."""

    @abstractmethod
    def _convert_bound(self, bound: float) -> float:
        """Return a bound on the objective, with the engine's rounding errors, from one of the `CellSearch`."""


class OutputSearch(TreeObjectiveSearch):
    """Maximizes `sign` times the transformed output of a regressor."""

    def __init__(self, engine: TreeEngine, cache: EnsembleCache, sign: int) -> None:
        super().__init__(cache)
        self._engine, self._sign = engine, sign
        is_reversed = engine.output_transform is not None and engine.output_transform.scalings[0] < 0
        self._direction = -sign if is_reversed else sign  # in which the sum of the leaves moves
        self._allowance = 0.0

    def _select_trees(self, starts: Array) -> Array:
        return np.arange(len(self._engine.roots))

    def _compute_leaf_values(self, ensemble: CellEnsemble) -> tuple[Array, Array]:
        values, base = self._engine.values[ensemble.leaf_nodes], self._engine.base[:1]
        magnitude = np.maximum.reduceat(np.abs(values), ensemble.tree_bounds[:-1]).sum() + abs(base[0])
        # The engine's sum rounds once per tree, in any order.
        self._allowance = 4 * len(ensemble.tree_bounds) * FP64_ROUNDING * magnitude
        return self._direction * values[None], self._direction * base

    def _convert_threshold(self, threshold: float) -> float:
        value, transform = np.array([self._sign * threshold]), self._engine.output_transform
        value = transform.invert(value) if transform else value
        value = np.log(np.fmax(value, 0)) if self._engine.has_exp_link else value
        return float(self._direction * value[0] - 64 * self._allowance)

    def _convert_bound(self, bound: float) -> float:
        value = self._direction * np.nextafter([bound + self._allowance], np.inf)
        value = bound_exp(value, self._direction) if self._engine.has_exp_link else value
        return float(self._sign * self._engine.apply_output_transform(value)[0])


def find_extreme_points(engine: TreeEngine, box: Box, starts: Array, restart_count: int) -> Array:
    """Return the results of `restart_count` coordinate ascents in each direction, without proving a bound."""
    structures, _ = EnsembleCache(engine, box).get_ensemble(np.arange(len(engine.roots)))
    if structures is None:
        return starts[:0]
    values = engine.values[structures[0].leaf_nodes][None]
    searches = [CellSearch(*structures, sign * values, np.zeros(1)) for sign in (1, -1)]
    subsets = [starts[index::restart_count] for index in range(min(restart_count, len(starts)))]
    return np.concatenate([search.search_from_points(subset) for search in searches for subset in subsets])
