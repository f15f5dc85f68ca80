"""The results of a model comparison, as plain data. The reports read nothing else."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from bmllint.core.signal_names import SignalNames


class Change(NamedTuple):
    """`what` contains only bmllint's text. The other fields may contain model text, which reports must escape."""

    subject: str
    what: str
    old: str | None = None
    new: str | None = None


class OutputDeviation(NamedTuple):
    """The deviation between old and new outputs over a set of inputs, and the input that maximizes it."""

    source: str  # "vectors", "bounding-box" (of the vectors), "range" or "samples"
    rows: int
    largest: float
    mean: float
    output: int
    input: list[float]
    old: float
    new: float
    old_span: float  # of that output, over all rows
    other_class: int | None  # for classifiers: the rows whose class has changed
    is_label: bool  # the output is a label, so the size of a deviation is meaningless


class LimitStatus(StrEnum):
    """The result of the --max-change check, ordered from worst to best."""

    EXCEEDED = "exceeded"
    UNMEASURED = "unmeasured"  # one of the two engines cannot be evaluated
    SEARCHED = "searched"  # no deviation above the limit was found
    PROVED = "proved"  # no deviation above the limit exists in the input range

    @property
    def fails(self) -> bool:
        return self in (LimitStatus.EXCEEDED, LimitStatus.UNMEASURED)


def find_worst_status(statuses: Iterable[LimitStatus | None]) -> LimitStatus | None:
    present = set(statuses)
    return next((status for status in LimitStatus if status in present), None)


class LimitResult(NamedTuple):
    """The --max-change result for one output, with the largest deviation that was found."""

    output: int
    limit: float
    verdict: LimitStatus
    source: str  # as in OutputDeviation
    largest: float
    input: list[float]
    old: float
    new: float
    has_range: bool = False  # an input range was given, so a proof was attempted
    is_unproved: bool = False  # only searched for, although a proof is required


class EngineChanges(NamedTuple):
    """The changes of one engine, identified by its address in the new file."""

    label: str
    id: int | None
    reference: str | None
    changes: Sequence[Change]
    outputs: Sequence[OutputDeviation]
    limits: Sequence[LimitResult]
    names: SignalNames


class Difference(NamedTuple):
    old: str
    new: str
    breaking: Sequence[Change]
    metadata: Sequence[Change]
    shared: Sequence[Change]  # Configuration and the transformations, which all engines use
    engines: Sequence[EngineChanges]
    unchanged_engines: int
    warnings: Sequence[Change]
    max_change: LimitStatus | None  # None without a limit, or where no engine has changed
    configuration: Sequence[Change] = ()  # loosened settings, and signal names that changed without reordering
    has_limit: bool = False  # max-change applies, from the option or the configuration

    @property
    def changed(self) -> bool:
        return bool(self.breaking or self.metadata or self.shared or self.engines or self.configuration)

    @property
    def is_unproved(self) -> bool:
        """Whether a limit that requires a proof was neither proved nor exceeded."""
        return any(limit.is_unproved for engine in self.engines for limit in engine.limits)

    @property
    def acceptable(self) -> bool:
        """Whether nothing breaks, and max-change holds."""
        return not (self.breaking or self.is_unproved or (self.max_change and self.max_change.fails))

    @property
    def fails_by_default(self) -> bool:
        """The verdict without --fail-on: any change fails, unless max-change limits it."""
        return not self.acceptable if self.has_limit else self.changed


class ChangeStatus(StrEnum):
    CHANGED = "changed"
    ADDED = "added"
    DELETED = "deleted"
    MOVED = "moved"
    FAILED = "failed"  # could not be compared


class ModelChange(NamedTuple):
    """One model among many. `note` says what an added model is, or why the comparison failed."""

    path: str
    status: ChangeStatus
    old_path: str | None = None  # of a moved model
    difference: Difference | None = None
    note: str | None = None
    is_evaluable: bool = True  # of an added model
    has_limit: bool = False

    @property
    def breaking(self) -> bool:
        return self.status in (ChangeStatus.DELETED, ChangeStatus.MOVED) or bool(
            not self.is_evaluable or (self.difference and self.difference.breaking)
        )

    @property
    def max_change(self) -> LimitStatus | None:
        return self.difference.max_change if self.difference else None

    @property
    def acceptable(self) -> bool:
        return (self.status is ChangeStatus.ADDED and self.is_evaluable) or (
            self.status is ChangeStatus.CHANGED and self.difference is not None and self.difference.acceptable
        )


class ChangeSet(NamedTuple):
    """The models that differ between two directories, or between a revision and the working tree."""

    old: str
    new: str
    models: Sequence[ModelChange]
    unchanged_models: int

    @property
    def changed(self) -> bool:
        return bool(self.models)

    @property
    def breaking(self) -> bool:
        return any(model.breaking for model in self.models)

    @property
    def max_change(self) -> LimitStatus | None:
        return find_worst_status(model.max_change for model in self.models)

    @property
    def acceptable(self) -> bool:
        return all(model.acceptable for model in self.models)

    @property
    def is_unproved(self) -> bool:
        return any(model.difference and model.difference.is_unproved for model in self.models)

    @property
    def fails_by_default(self) -> bool:
        """The verdict without --fail-on: each changed model fails, unless max-change limits its change."""
        return not all(model.has_limit and model.acceptable for model in self.models)

    @property
    def incomplete(self) -> bool:
        return any(model.status is ChangeStatus.FAILED for model in self.models)
