"""The provenance of a result: the files and settings that a model was checked against. All types are picklable."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from bmllint.config.ranges import LimitPair
from bmllint.core.signal_names import SignalNames
from bmllint.diagnostics.finding import Severity
from bmllint.model.declaration import EngineAddress

if TYPE_CHECKING:
    from bmllint.comparison.results import ComparisonSummary

type SignalRanges = Sequence[LimitPair]  # one for each signal


class VectorsResult(NamedTuple):
    engine: EngineAddress
    path: str
    tightness: ComparisonSummary
    input_columns: Sequence[str] = ()  # the column names, or 1-based positions if the file has no header
    output_columns: Sequence[str] = ()
    rounding_only_count: int = 0  # rows that agree only within the rounding of the printed inputs
    is_snapshot: bool = False  # written by `bmllint eval`


class CheckConditions(NamedTuple):
    """The settings that may differ between the engines of a file."""

    input_range: SignalRanges | None
    input_range_attribute: str | None
    output_range: SignalRanges | None
    labels: Sequence[float | str] | None
    atol: float | None
    rtol: float | None
    effort: float


class EvidenceFile(NamedTuple):
    kind: str
    path: str | None  # None for in-memory evidence
    sha256: str | None  # None for a file that the check did not read and that is unreadable or a stream


class RequirementRecord(NamedTuple):
    """A configured requirement. A range maps each signal name to its limits, or lists the limits by position."""

    name: str
    input_range: SignalRanges | dict[str, LimitPair] | None
    output_range: SignalRanges | dict[str, LimitPair] | None
    labels: Sequence[float | str] | None


class EngineRecord(NamedTuple):
    address: EngineAddress | None  # None if the PLC cannot address the engine
    label: str
    evaluated: bool
    rules: Sequence[str]  # codes of the rules with errors or warnings for this engine
    severities: frozenset[Severity]
    evidence: Sequence[str]  # the kinds that it was checked against
    conditions: CheckConditions


class ProvenanceRecord(NamedTuple):
    sha256: str
    size: int
    names: SignalNames
    conditions: CheckConditions
    runtime_version: str | None
    required: Sequence[str]
    severities: dict[str, Severity]  # overrides from the configuration
    evidence: Sequence[EvidenceFile]
    missing: Sequence[str]  # the kinds of evidence that were not used
    engines: Sequence[EngineRecord]
    shared_severities: frozenset[Severity]  # of the findings that name no engine
    requirements: Sequence[RequirementRecord] = ()  # all that are configured, whether or not they were verified

    @property
    def configuration_files(self) -> list[str | None]:
        return [file.path for file in self.evidence if file.kind == "configuration"]
