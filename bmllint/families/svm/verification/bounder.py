"""Bound the output of an SVM, or its possible labels, from bounds on its kernel sums."""

from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.sampling import sample_box
from bmllint.families.svm.engine import SvmEngine, get_class_pairs
from bmllint.families.svm.verification.dot_product_kernels import PolynomialBounder, SigmoidBounder
from bmllint.families.svm.verification.global_bounds import DecisionBounds, GlobalBoundSearch
from bmllint.families.svm.verification.kernel_bounder import KernelBounder, KernelSumBounds
from bmllint.families.svm.verification.rbf_kernel import RbfBounder
from bmllint.model.bounder import (
    FP64_MAX,
    FP64_TINY,
    Bounder,
    BoxBounds,
    ObjectiveSearch,
    apply_margin_signs,
    choose_midpoint_splits,
)

# Limits for global bounds: with fewer inputs, input splitting is tighter; larger models need too much memory.
_MIN_INPUTS, _MAX_VECTORS, _MAX_CLASSES = 7, 10_000, 12
_SIGN_SAMPLES = 128
_KERNEL_BOUNDERS: dict[str, Callable[[SvmEngine], KernelBounder]] = {
    "linear": PolynomialBounder,
    "polynomial": PolynomialBounder,
    "sigmoid": SigmoidBounder,
    "rbf": RbfBounder,
}


class SvmBounder(Bounder):
    def __init__(self, engine: SvmEngine) -> None:
        self._engine = engine
        self.kernel_bounder = kernel_bounder = _KERNEL_BOUNDERS[engine.kernel.name](engine)
        self.labels = np.empty(0) if engine.labels is None else engine.labels
        self._underflow = FP64_TINY * (len(engine.vectors) + kernel_bounder.vector_weights.sum())
        vector_count, pair_count = len(engine.vectors), len(engine.rho)
        self.row_cost = (7 * vector_count + 0.08 * engine.multiply_adds + 40 * pair_count) * (
            2 if len(self.labels) else 1
        )
        self.call_cost = 3e4 + 2e4 * len(self.labels) + engine.multiply_adds
        moment_cost = engine.coefficients.size * (6 + 0.07 * kernel_bounder.terms.count)
        self._box_cost = (
            vector_count * kernel_bounder.vector_cost
            + moment_cost
            + pair_count * (200 + 25 * kernel_bounder.terms.count)
        )
        self._overhead = 5e5 + 1e5 * len(self.labels) + 2e4 * engine.input_count + 3 * engine.multiply_adds

    def compute_bounds(self, input_lower: Array, input_upper: Array) -> BoxBounds:
        sum_bounds = self.kernel_bounder.bound_sums(input_lower, input_upper)
        output_lower, output_upper, unknown = self._bound_decisions(sum_bounds)
        margins = np.empty((len(input_lower), 0))
        if len(self.labels):
            margins = self._bound_margins(output_lower, output_upper)
            output_lower = np.where(margins >= 0, self.labels, np.inf).min(axis=1, keepdims=True)
            output_upper = np.where(margins >= 0, self.labels, -np.inf).max(axis=1, keepdims=True)
        for bound in (output_lower, output_upper, margins):
            bound[unknown] = np.nan
        splits, cost = (
            choose_midpoint_splits(input_lower, input_upper, sum_bounds.split_scores),
            np.full(len(input_lower), self._box_cost),
        )
        return BoxBounds(output_lower, output_upper, margins, sum_bounds.slopes[:, :1], splits, cost, self._overhead)

    def create_searches(self, targets: Array, input_lower: Array, input_upper: Array) -> dict[int, ObjectiveSearch]:
        engine = self._engine
        is_too_large = len(engine.vectors) > _MAX_VECTORS or len(self.labels) > _MAX_CLASSES
        if is_too_large or np.count_nonzero(input_lower < input_upper) < _MIN_INPUTS:
            return {}
        decision_lower, decision_upper, unknown = self._bound_decisions(
            self.kernel_bounder.bound_sums(input_lower[None], input_upper[None])
        )
        if unknown[0]:
            return {}
        decisions = DecisionBounds(self.kernel_bounder, input_lower, input_upper, decision_lower[0], decision_upper[0])
        if len(self.labels):
            return self._create_class_searches(targets, decisions, sample_box(input_lower, input_upper, _SIGN_SAMPLES))
        return {target: self._create_output_search(decisions, 1 - 2 * target) for target in targets.tolist()}

    def _create_output_search(self, decisions: DecisionBounds, sign: int) -> ObjectiveSearch:
        """Return the search for an upper bound on `sign` times the transformed output."""
        output_transform = self._engine.output_transform
        core_sign = -sign if output_transform and output_transform.scalings[0] < 0 else sign
        bound = decisions.upper if core_sign > 0 else decisions.lower
        return GlobalBoundSearch(
            decisions,
            decisions.tighten_bounds({0: core_sign}),
            lambda: sign * self._engine.apply_output_transform(bound)[0],
        )

    def _create_class_searches(
        self, targets: Array, decisions: DecisionBounds, samples: Array
    ) -> dict[int, ObjectiveSearch]:
        """A class is excluded by pairs whose vote is constant on the box, so all classes share the steps."""
        values = self._engine.compute_decision_function(samples)
        is_above, is_below = (values > 0).all(axis=0), (values <= 0).all(axis=0)
        one_sided = np.flatnonzero(is_above | is_below).tolist()
        steps = decisions.tighten_bounds({pair: 1 if is_below[pair] else -1 for pair in one_sided})
        could_lose = ~self._can_win(np.where(is_above, 1, -1)[None], np.where(is_below, -1, 1)[None])[0]

        def bound_margin(class_index: int) -> float:
            return self._bound_margins(decisions.lower[None], decisions.upper[None])[0, class_index]

        first_class_target = 2 * self._engine.output_count
        excludable = [
            target
            for target in targets.tolist()
            if target >= first_class_target and could_lose[target - first_class_target]
        ]
        return {
            target: GlobalBoundSearch(decisions, steps, partial(bound_margin, target - first_class_target))
            for target in excludable
        }

    def compute_class_margins(self, inputs: Array, outputs: Array) -> Array:
        if not len(self.labels):
            return np.empty((len(inputs), 0))
        block_size = self._engine.block_rows
        blocks = (
            self._engine.compute_decision_function(inputs[start : start + block_size])
            for start in range(0, len(inputs), block_size)
        )
        margins = np.concatenate([self._compute_min_margins(values, -values) for values in blocks])
        return apply_margin_signs(margins, outputs == self.labels)

    def _bound_decisions(self, sum_bounds: KernelSumBounds) -> tuple[Array, Array, Array]:
        """Return lower and upper bounds, shape (boxes, pairs), and a mask of the boxes for which they are invalid."""
        # An overflowing partial sum may give inf - inf, so only ranges well below the fp64 maximum are valid.
        ranges = [
            np.where(np.abs(endpoints).max(axis=0) < FP64_MAX / 4, endpoints, np.nan)
            for endpoints in map(np.array, sum_bounds.ranges)
        ]
        lower = reduce(np.fmax, [endpoints[0] for endpoints in ranges]) - self._underflow - self._engine.rho
        upper = reduce(np.fmin, [endpoints[1] for endpoints in ranges]) + self._underflow - self._engine.rho
        return lower, upper, sum_bounds.may_overflow | ~(np.isfinite(lower) & np.isfinite(upper)).all(axis=1)

    def _bound_margins(self, lower: Array, upper: Array) -> Array:
        return apply_margin_signs(self._compute_min_margins(upper, -lower), self._can_win(lower, upper))

    def _can_win(self, lower: Array, upper: Array) -> Array:
        """A class needs more votes than the minimum of each earlier class, and at least that of each later class."""
        min_votes = self._engine.count_votes(lower > 0, upper <= 0)
        max_votes = self._engine.count_votes(upper > 0, lower <= 0)
        tie_break = np.tri(len(self.labels), k=-1, dtype=int)
        return (max_votes[:, :, None] >= min_votes[:, None] + tie_break).all(axis=2)

    def _compute_min_margins(self, for_first: Array, for_second: Array) -> Array:
        """Return each class's minimum margin over the other classes, shape (rows, classes)."""
        first, second = get_class_pairs(len(self.labels))
        margins = np.full((len(for_first), len(self.labels), len(self.labels)), np.inf)
        margins[:, first, second], margins[:, second, first] = for_first, for_second
        return margins.min(axis=2)
