"""Searches for inputs that maximize |new(x) - old(x)|."""

import numpy as np

from bmllint.core.array_types import Array, Box
from bmllint.model.class_boundary import bisect_class_boundary
from bmllint.model.engine import Engine, OutputKind
from bmllint.model_diff.result import OutputDeviation
from bmllint.verification.local_search import clip_to_box, run_random_search

_MAX_SEARCHED_OUTPUTS = 8
_BISECTION_STEPS = 24
# With fewer rows per round, many engines share the budget. With fewer multiply-adds, the random search suffices.
_MIN_ASCENT_ROWS, _MIN_ASCENT_MULTIPLY_ADDS = 128, 24


class DeviationSearch:
    """The maximum deviation of each output so far. Means and class counts use only the initial `inputs`."""

    def __init__(self, source: str, old: Engine, new: Engine, inputs: Array) -> None:
        self.source, self.old, self.new, self.inputs = source, old, new, inputs
        self.max_deviations = np.full(new.output_count, -1.0)
        self.points = np.zeros((new.output_count, new.input_count))
        self.old_outputs, self.new_outputs = np.zeros((2, new.output_count))
        self._initial_results = self._evaluate(inputs)

    def evaluate_candidates(self, inputs: Array) -> Array:
        """Return the deviations, shape (rows, outputs), and keep the maximum of each output."""
        return self._evaluate(inputs)[0]

    def _evaluate(self, inputs: Array) -> tuple[Array, Array, Array]:
        old_outputs, new_outputs = self.old.predict(inputs), self.new.predict(inputs)
        same = (old_outputs == new_outputs) | (np.isnan(old_outputs) & np.isnan(new_outputs))
        deviations = np.where(same, 0, np.abs(new_outputs - old_outputs))
        deviations[np.isnan(deviations)] = np.inf
        outputs = np.flatnonzero(deviations.max(axis=0) > self.max_deviations)
        rows = deviations.argmax(axis=0)[outputs]
        self.max_deviations[outputs], self.points[outputs] = deviations[rows, outputs], inputs[rows]
        self.old_outputs[outputs], self.new_outputs[outputs] = old_outputs[rows, outputs], new_outputs[rows, outputs]
        return deviations, old_outputs, new_outputs

    def run_local_search(self, box: Box, outputs: Array, start_count: int, round_count: int, rows: int) -> None:
        """Run a random search from the best inputs of the first `outputs`, with about `rows` candidates per round."""
        if not self.new.is_smooth and rows >= _MIN_ASCENT_ROWS and self.new.multiply_adds >= _MIN_ASCENT_MULTIPLY_ADDS:
            self._search_difference_engine(box, start_count)
        outputs = outputs[:_MAX_SEARCHED_OUTPUTS]
        runners_up = np.argsort(-self._initial_results[0][:, outputs], axis=0, kind="stable")[1:start_count]
        points = np.concatenate([self.points[outputs], self.inputs[runners_up.ravel()]])
        candidate_count = max(rows // len(points), 4)
        run_random_search(
            self.evaluate_candidates, box, points, np.resize(outputs, len(points)), round_count, candidate_count
        )

    def _search_difference_engine(self, box: Box, restart_count: int) -> None:
        """Run the family's own local search on new(x) - old(x). For trees, that is an exact coordinate ascent."""
        from bmllint.model.difference import subtract_engines

        if (subtraction := subtract_engines(self.new, self.old, box)) is None:
            return
        engine = subtraction.engine
        lower, upper = np.sort(engine.apply_input_transform(np.array(box)), axis=0)
        starts = engine.apply_input_transform(np.concatenate([self.points, self.inputs]))
        with np.errstate(all="ignore"):
            points = engine.create_bounder().find_extreme_points(lower, upper, starts, restart_count)
        if len(points):
            self.evaluate_candidates(clip_to_box(engine.invert_input_transform(points), box))

    def search_class_boundaries(self, rows: int) -> None:
        """Bisect towards the old engine's class boundaries, because labels differ only between the two boundaries."""
        points = np.concatenate([self.inputs[:rows], self.points])
        labels = self.old.predict(points)
        partners = points[(labels != labels.T).argmax(axis=1)]
        bisect_class_boundary(lambda inputs: self._evaluate(inputs)[1], points, partners, labels, _BISECTION_STEPS)

    def summarize_deviation(self) -> OutputDeviation:
        old, new, output = self.old, self.new, int(self.max_deviations.argmax())
        deviations, old_outputs, new_outputs = self._initial_results
        other_class = None
        if _predicts_class(old) and _predicts_class(new):
            differs = old_outputs.argmax(axis=1) != new_outputs.argmax(axis=1) if new.output_count > 1 else deviations
            other_class = int(np.count_nonzero(differs))
        return OutputDeviation(
            self.source,
            len(deviations),
            float(self.max_deviations[output]),
            float(deviations[:, output].mean()),
            output,
            self.points[output].tolist(),
            float(self.old_outputs[output]),
            float(self.new_outputs[output]),
            float(np.ptp(old_outputs[:, output])),
            other_class,
            old.output_kind is new.output_kind is OutputKind.LABEL,
        )


def _predicts_class(engine: Engine) -> bool:
    """Return True if the output is a label, or the argmax of the outputs is one."""
    return engine.output_kind is OutputKind.LABEL or (
        engine.output_kind is OutputKind.SCORES and engine.output_count > 1
    )
