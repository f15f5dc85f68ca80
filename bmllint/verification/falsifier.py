"""The search for inputs that maximize each objective. Their scores are lower bounds on the true maxima."""

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.sampling import sample_box
from bmllint.model.bounder import Bounder, compute_midpoint
from bmllint.model.engine import Engine
from bmllint.verification.local_search import LINE_SEARCH_FACTORS, MAX_PROBED_INPUTS, clip_to_box, run_pattern_search

_SEED_ROWS, _SEED_BUDGET = 192, 5e7
_STARTS_PER_OBJECTIVE = 4
_MAX_STEPS = 24
_DIGITS = np.arange(1, 14)
_CALL_COST = 1e5
_MAX_STEP_NUMBERS = 2**21  # limits the memory of one local search step


class Falsifier:
    """The best raw input so far for each objective.

    The objectives are the outputs, then the negated outputs, then the class margins. All are maximized.
    """

    def __init__(self, engine: Engine, bounder: Bounder, lower: Array, upper: Array) -> None:
        self.engine, self.bounder = engine, bounder
        self._box = lower, upper
        self.objective_count = 2 * engine.output_count + len(bounder.labels)
        self.scores = np.full(self.objective_count, -np.inf)
        self.points = np.tile(np.clip(compute_midpoint(lower, upper), lower, upper), (self.objective_count, 1))
        self.cost = 0.0
        self._row_cost = bounder.row_cost + 20 * (engine.input_count + self.objective_count)
        self.seeds = self._choose_seeds()
        self._seed_scores = self.evaluate_candidates(self.seeds)

    def add_seeds(self, known_inputs: Array) -> None:
        """Evaluate `known_inputs` without charging their cost, and add the best of them to the seeds."""
        cost, rows = self.cost, max(_MAX_STEP_NUMBERS // (self.engine.input_count + self.objective_count), 1)
        for start in range(0, len(known_inputs), rows):
            self.evaluate_candidates(known_inputs[start : start + rows])
        best = np.array(list(dict.fromkeys(map(tuple, self.points.tolist()))))
        self.seeds, self._seed_scores = (
            np.vstack([self.seeds, best]),
            np.vstack([self._seed_scores, self.evaluate_candidates(best)]),
        )
        self.cost = cost

    def _choose_seeds(self) -> Array:
        rows = int(np.clip(_SEED_BUDGET // self._row_cost, 8, _SEED_ROWS))
        # If the box is much wider than the training data, only the model's samples hit its non-constant region.
        model_samples = self.engine.invert_input_transform(self.engine.sample_inputs(rows // 4).points)
        return np.concatenate([sample_box(*self._box, rows), clip_to_box(model_samples, self._box)])

    def evaluate(self, points: Array) -> tuple[Array, Array]:
        """Return the outputs, shape (rows, outputs), and the class margins, shape (rows, classes)."""
        inputs = self.engine.apply_input_transform(points)
        outputs = self.engine.predict_core(inputs)
        return self.engine.apply_output_transform(outputs), self.bounder.compute_class_margins(inputs, outputs)

    def _compute_scores(self, points: Array) -> Array:
        """Return scores of shape (rows, objectives). A nan output scores infinity."""
        outputs, margins = self.evaluate(points)
        scores = np.concatenate([outputs, -outputs, margins], axis=1)
        if np.isnan(outputs).any():  # margins are never nan
            scores[np.isnan(scores)] = np.inf
        return scores

    def evaluate_candidates(self, points: Array) -> Array:
        """Return the scores of `points`, and keep the best point of each objective."""
        points = clip_to_box(points, self._box)
        scores = self._compute_scores(points)
        best_scores = scores.max(axis=0)
        if (improved := best_scores > self.scores).any():
            self.scores[improved] = best_scores[improved]
            self.points[improved] = points[scores[:, improved].argmax(axis=0)]
        self.cost += len(points) * self._row_cost + self.bounder.call_cost + _CALL_COST
        return scores

    def round_best_points(self) -> None:
        """Round each best point to the fewest digits that keep its score, or half of a class margin."""
        digits = _DIGITS[:, None, None]
        if len(digits) * self.objective_count * (self._row_cost + 100 * self.engine.input_count) > _SEED_BUDGET:
            return
        decimals = digits - np.ceil(np.log10(np.abs(self.points)))
        up, down = 10 ** np.maximum(decimals, 0), 10 ** np.maximum(-decimals, 0)
        rounded = np.round(self.points * up / down) / up * down
        candidates = clip_to_box(np.where(np.isfinite(rounded), rounded, self.points), self._box)
        scores = self._compute_scores(candidates.reshape(-1, self.engine.input_count)).reshape(
            len(digits), self.objective_count, -1
        )
        min_scores = np.where(
            np.arange(self.objective_count) < 2 * self.engine.output_count, self.scores, self.scores / 2
        )
        is_enough = scores.diagonal(axis1=1, axis2=2) >= min_scores
        objectives = np.flatnonzero(is_enough.any(axis=0))
        self.points[objectives] = candidates[is_enough.argmax(axis=0)[objectives], objectives]

    def run_local_search(self, objectives: Array, budget: float, from_seeds: bool) -> None:
        """Run a pattern search from the best points and, with `from_seeds`, from the next best seeds."""
        if not len(objectives):
            return
        probed = min(self.engine.input_count, MAX_PROBED_INPUTS)
        rows = 2 * probed + len(LINE_SEARCH_FACTORS)
        starts = self.points[objectives]
        if from_seeds:
            runners_up = np.argsort(-self._seed_scores[:, objectives], axis=0, kind="stable")[1:_STARTS_PER_OBJECTIVE]
            starts = np.concatenate([starts, self.seeds[runners_up.ravel()]])
        budget_limit = max(budget // (rows * self._row_cost * _MAX_STEPS / 2), 2)
        memory_limit = max(_MAX_STEP_NUMBERS // (rows * (self.engine.input_count + self.objective_count)), 1)
        points = starts[: int(min(budget_limit, memory_limit))]
        objectives = np.resize(objectives, len(points))
        step_cost = len(points) * rows * self._row_cost + 2 * self.bounder.call_cost
        steps = int(min(budget // step_cost, _MAX_STEPS))
        if not steps or not len(points):
            return
        run_pattern_search(self.evaluate_candidates, self._box, points, objectives, steps, 0.5 if from_seeds else 0.1)
