"""Bounds the labels of a k-means over a box.

Cluster k is impossible if, for some convex combination of rival clusters, score_k minus the combined score is negative
on the whole box. That difference is affine, so its maximum is exact. The combinations are the dual solutions of the
linear program for the cluster's margin: any of them gives a sound bound, and the best one gives the exact margin.
"""

import numpy as np

from bmllint.core.array_types import Array
from bmllint.families.kmeans.engine import KMeansEngine
from bmllint.model.bounder import (
    FP64_TINY,
    Bounder,
    BoxBounds,
    apply_margin_signs,
    choose_midpoint_splits,
    compute_centre_and_radius,
)
from bmllint.model.engine import FP64_ROUNDING

_MAX_RIVALS = 32  # per box, the clusters nearest to its centre
_DUAL_STEPS = 24


class KMeansBounder(Bounder):
    def __init__(self, engine: KMeansEngine) -> None:
        self._engine = engine
        self.labels = engine.labels
        self._rival_count = min(len(self.labels), _MAX_RIVALS)
        self.row_cost = 0.2 * engine.multiply_adds + 10 * len(self.labels)
        self.call_cost = 5e4 + engine.multiply_adds
        step_cost = 4 * engine.multiply_adds + 6 * len(self.labels) * self._rival_count
        self._box_cost = engine.multiply_adds * self._rival_count + _DUAL_STEPS * step_cost

    def compute_bounds(self, lower: Array, upper: Array) -> BoxBounds:
        engine = self._engine
        centre, radius = compute_centre_and_radius(lower, upper)
        scores = engine.compute_decision_function(centre)
        margins, gradients = self._bound_margins(scores, radius)
        magnitudes = (np.abs(centre) + radius) @ np.abs(engine.weights).T + np.abs(engine.squared_norms)
        rounding_error = 8 * (engine.input_count + self._rival_count + 4) * FP64_ROUNDING
        margins += rounding_error * magnitudes.max(axis=1, keepdims=True) + FP64_TINY
        is_possible = margins >= 0
        output_lower = np.where(is_possible, self.labels, np.inf).min(axis=1, keepdims=True)
        output_upper = np.where(is_possible, self.labels, -np.inf).max(axis=1, keepdims=True)
        may_overflow = ~np.isfinite(4 * magnitudes).all(axis=1)
        for bound in (output_lower, output_upper, margins):
            bound[may_overflow] = np.nan
        split_scores = radius * (np.abs(gradients) * is_possible[..., None]).sum(axis=1)
        return BoxBounds(
            output_lower,
            output_upper,
            margins,
            np.zeros((len(lower), 1, engine.input_count)),
            choose_midpoint_splits(lower, upper, split_scores),
            np.full(len(lower), self._box_cost),
            2e4 * (self._rival_count + 3 * _DUAL_STEPS),
        )

    def _bound_margins(self, scores: Array, radius: Array) -> tuple[Array, Array]:
        """Return upper bounds on the margins, (boxes, clusters), and their gradients, (boxes, clusters, inputs).

        Each rival is tried alone, and then the dual variables are optimized by exponentiated subgradient descent.
        """
        weights = self._engine.weights
        rivals = np.argsort(-scores, axis=1)[:, : self._rival_count]
        rival_weights = weights[rivals]  # (boxes, rivals, inputs)
        leads = scores[..., None] - np.take_along_axis(scores, rivals, axis=1)[:, None]  # (boxes, clusters, rivals)
        is_self = rivals[:, None] == np.arange(len(weights))[:, None]
        spreads = np.concatenate(
            [np.abs(weights - rival[:, None]) @ radius[..., None] for rival in rival_weights.swapaxes(0, 1)], axis=2
        )
        pairwise = np.where(is_self, np.inf, leads + spreads)
        margins = pairwise.min(axis=2)
        gradients = np.broadcast_to(weights, (len(scores), *weights.shape))
        if self._rival_count == 1:
            return margins, gradients
        scale = spreads.mean(axis=2, keepdims=True) + FP64_TINY
        logits = (margins[..., None] - pairwise) / scale
        for step in range(_DUAL_STEPS):
            duals = np.exp(logits - logits.max(axis=2, keepdims=True))
            duals /= duals.sum(axis=2, keepdims=True)
            gradients = weights - duals @ rival_weights
            vertices = np.sign(gradients) * radius[:, None]  # the maximizers, relative to the centre
            own_gain = (vertices * weights).sum(axis=2, keepdims=True)
            vertex_leads = leads + own_gain - vertices @ rival_weights.mT
            margins = np.fmin(margins, (duals * vertex_leads).sum(axis=2))
            logits -= 2 * vertex_leads / (scale * np.sqrt(step + 1))
        return margins, gradients

    def compute_class_margins(self, inputs: Array, outputs: Array) -> Array:
        scores = self._engine.compute_decision_function(inputs)
        is_nearest = np.arange(len(self.labels)) == scores.argmax(axis=1, keepdims=True)
        runner_up = np.where(is_nearest, -np.inf, scores).max(axis=1, keepdims=True)
        margins = scores - np.where(is_nearest, runner_up, scores.max(axis=1, keepdims=True))
        return apply_margin_signs(np.nan_to_num(margins), is_nearest & ~np.isnan(outputs))
