"""The results of comparing an engine with its ONNX source. Each is an event for rules."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from bmllint.core.array_types import Array
from bmllint.diagnostics.finding import Edit, GraphLocation
from bmllint.model.engine import AffineTransform, Engine

if TYPE_CHECKING:
    from bmllint.comparison.results import ComparisonResult
    from bmllint.model.parameter_comparison import ComparisonCounts, ParameterDifference


class ParitySample(NamedTuple):
    """Both models' outputs for the same inputs. `omitted_transforms` names the transformations not applied."""

    inputs: Array
    comparison: ComparisonResult
    omitted_transforms: tuple[str, ...]  # "input", "output"
    is_outside_range: bool = False

    @property
    def agrees(self) -> bool:
        return not self.comparison.mismatch_mask.any()


class OnnxAgreement(NamedTuple):
    """The engine agrees. If there is a `sample`, `sampling_reason` says why the parameters were inconclusive."""

    source: str
    engine: Engine
    parameter_count: int  # the number of equal parameters
    unconfirmed: tuple[str, ...]  # the transformations that the source lacks
    sample: ParitySample | None = None
    sampling_reason: str = ""
    rounded: tuple[str, ...] = ()  # the transformations that agree with the source to five digits only
    excludes_nan: bool = False  # the source has a branch direction for nan, which the XML cannot represent


class OnnxMismatch(NamedTuple):
    """The engine differs. If `counts` is None, the parameters could not be paired, and `reason` says why."""

    source: str
    engine: Engine
    counts: ComparisonCounts | None
    sample: ParitySample | None
    reason: str = ""


class MissingScaler(NamedTuple):
    source: str
    engine: Engine
    direction: str  # "input" or "output"
    scaling: AffineTransform
    is_only_fault: bool
    fix: Sequence[Edit] = ()  # inserts every missing transformation


class InfiniteThresholds(NamedTuple):
    """A list of split thresholds, at `location`, of which `infinite_count` are inf or -inf."""

    location: GraphLocation
    infinite_count: int


class CopiedThresholds(NamedTuple):
    """The source tests x < t where the engine tests x <= t."""

    source: str
    engine: Engine
    threshold_count: int
    example: ParameterDifference
    sample: ParitySample | None


class InputOrderMismatch(NamedTuple):
    """The engine takes the source's inputs in the order `actual`, but `origin` lists them as `expected`."""

    source: str
    engine: Engine
    actual: Sequence[str]
    expected: Sequence[str]
    origin: str


class IncomparableSource(NamedTuple):
    source: str
    reason: str
    is_requested: bool
    is_damaged: bool = False  # unreadable, not valid ONNX, or a Git LFS pointer


type ParityResult = OnnxAgreement | OnnxMismatch | MissingScaler | CopiedThresholds | InputOrderMismatch
