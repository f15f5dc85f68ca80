"""Upper-bound thresholds that terminate each objective."""

import numpy as np

from bmllint.core.array_types import Array
from bmllint.model.bounder import FP64_TINY
from bmllint.model.engine import OutputKind
from bmllint.verification.falsifier import Falsifier
from bmllint.verification.specification import Specification, get_class_labels


class TerminationThresholds:
    """Without a specification, each upper bound must approach the best score. With one, it must decide it."""

    def __init__(self, falsifier: Falsifier, specification: Specification | None) -> None:
        engine = falsifier.engine
        self._falsifier, self.bound_count = falsifier, 2 * engine.output_count
        self.has_specification = specification is not None
        self._opposites = np.roll(np.arange(self.bound_count), engine.output_count)  # of each output objective
        self.noise = np.zeros(self.bound_count)  # gaps caused by the rounding allowance
        self.refines_violations = True  # whether to keep tightening the bound of a violated limit
        labels = np.array(get_class_labels(engine)[: len(falsifier.bounder.labels)])
        self._limits = np.full(self.bound_count, np.inf if specification else -np.inf)
        self._is_class_checked = np.full(len(labels), specification is None)
        if specification and specification.limits is not None:
            lower, upper = np.array(specification.limits, np.float64).T
            self._limits = np.concatenate([upper, -lower])
        if specification and specification.labels is not None:
            self._is_class_checked = ~np.isin(labels, list(specification.labels))
        if engine.output_kind is OutputKind.LABEL:  # the possible classes determine the output range
            self._is_class_checked |= (labels > self._limits[0]) | (-labels > self._limits[1])
            self._limits[:] = np.inf

    @property
    def widths(self) -> Array:
        """The width of the reached output range, for each output objective."""
        scores = self._falsifier.scores
        widths = scores[: self.bound_count] + scores[self._opposites]
        return np.where(np.isfinite(widths), widths, 0)

    @property
    def is_violated(self) -> bool:
        scores, margins = self._split_scores()
        return bool((scores > self._limits).any() or (self._is_class_checked & (margins >= 0)).any())

    def compute_thresholds(self, tolerance: float) -> Array:
        """Return the upper bound that terminates each objective. `tolerance` is a fraction of the reached range."""
        scores, margins = self._split_scores()
        near_best = (
            scores + tolerance * self.widths if self.refines_violations or not self.has_specification else np.inf
        )
        output_thresholds = np.maximum(np.where(scores > self._limits, near_best, self._limits), scores + self.noise)
        return np.concatenate([output_thresholds, np.where(self._is_class_checked & (margins < 0), -FP64_TINY, np.inf)])

    def _split_scores(self) -> tuple[Array, Array]:
        """Return the best scores of the output objectives, and the best class margins."""
        return self._falsifier.scores[: self.bound_count], self._falsifier.scores[self.bound_count :]
