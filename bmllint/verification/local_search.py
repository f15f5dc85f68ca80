"""Derivative-free local maximization inside a box, from many start points at once.

In both methods `points` has shape (starts, inputs), and start i maximizes objective `objectives[i]`. They return
nothing: the `evaluate` callback records the best points that it is given.
"""

from collections.abc import Callable

import numpy as np

from bmllint.core.array_types import Array, Box
from bmllint.core.sampling import sample_uniform

type ObjectiveFunction = Callable[[Array], Array]  # from shape (rows, inputs) to (rows, objectives)

LINE_SEARCH_FACTORS = np.array([0.25, 0.5, 1.0, 2.0, 4.0])
MAX_PROBED_INPUTS = 128  # per step of the pattern search
# Step sizes are fractions of the box's radius (pattern search) or width (random search).
_DECAY_AFTER_SUCCESS, _DECAY_AFTER_FAILURE = 0.9, 0.35
_MIN_PATTERN_STEP, _MIN_RANDOM_STEP = 1e-3, 0.004


def run_pattern_search(
    evaluate: ObjectiveFunction, box: Box, points: Array, objectives: Array, step_count: int, initial_step: float
) -> None:
    """Hooke-Jeeves search: probe each input in both directions, then move along the sum of the improving probes."""
    lower, upper = box
    probe_count = min(len(lower), MAX_PROBED_INPUTS)
    scores = _score_candidates(evaluate, objectives, points[:, None])[:, 0]
    step_sizes = np.full(len(points), initial_step)
    for step in range(step_count):
        if not step or probe_count < len(lower):
            probed = (np.arange(probe_count) + step * probe_count) % len(lower)
            unit_offsets = np.where(probed[:, None] == np.arange(len(lower)), upper / 2 - lower / 2, 0)
        offsets = step_sizes[:, None, None] * unit_offsets
        probes = clip_to_box(points[:, None] + np.concatenate([offsets, -offsets], axis=1), box)
        probe_scores = _score_candidates(evaluate, objectives, probes)
        forward, backward = probe_scores[:, :probe_count], probe_scores[:, probe_count:]
        is_ascent = np.maximum(forward, backward) > scores[:, None]
        if (improved := is_ascent.any(axis=1)).any():
            moves = (np.where(forward > backward, 1.0, -1.0) * is_ascent)[:, None] @ offsets
            combined = clip_to_box(points[:, None] + LINE_SEARCH_FACTORS[:, None] * moves, box)
            best_points, best_scores = _select_best(
                np.concatenate([probes, combined], axis=1),
                np.concatenate([probe_scores, _score_candidates(evaluate, objectives, combined)], axis=1),
            )
            points, scores = np.where(improved[:, None], best_points, points), np.maximum(scores, best_scores)
        step_sizes = step_sizes * np.where(improved, _DECAY_AFTER_SUCCESS, _DECAY_AFTER_FAILURE)
        if step_sizes.max() < _MIN_PATTERN_STEP:
            return


def run_random_search(
    evaluate: ObjectiveFunction, box: Box, points: Array, objectives: Array, step_count: int, candidate_count: int
) -> None:
    """Random search with geometrically decreasing steps. Unlike a pattern search, it moves across plateaus."""
    lower, upper = box
    # Sparse steps succeed in high dimensions, and dense steps follow a ridge.
    densities = np.geomspace(1 / len(lower), 1, candidate_count)[:, None]
    for seed, step_size in enumerate(np.geomspace(1, _MIN_RANDOM_STEP, step_count + 1)[1:], 1):
        random_values = sample_uniform(2 * len(points) * candidate_count, len(lower), seed)
        offsets, draws = random_values.reshape(2, len(points), candidate_count, -1)
        offsets *= np.abs(draws) < densities
        offsets[:, 0] = 0  # the current point remains a candidate
        candidates = np.clip(points[:, None] + offsets * (step_size * upper - step_size * lower), lower, upper)
        points, _ = _select_best(candidates, _score_candidates(evaluate, objectives, candidates))


def clip_to_box(points: Array, box: Box) -> Array:
    """Project `points` onto `box`. A nan coordinate becomes the lower limit."""
    return np.fmin(np.fmax(points, box[0]), box[1])


def _score_candidates(evaluate: ObjectiveFunction, objectives: Array, candidates: Array) -> Array:
    """Map `candidates`, shape (starts, count, inputs), to each start's objective, shape (starts, count)."""
    scores = evaluate(candidates.reshape(-1, candidates.shape[2])).reshape(*candidates.shape[:2], -1)
    return scores[np.arange(len(candidates)), :, objectives]


def _select_best(candidates: Array, scores: Array) -> tuple[Array, Array]:
    rows, best = np.arange(len(candidates)), scores.argmax(axis=1)
    return candidates[rows, best], scores[rows, best]
