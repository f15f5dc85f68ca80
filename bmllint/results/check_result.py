"""The picklable results of a check, which are the only input of the reports."""

from collections.abc import Sequence
from enum import IntEnum, StrEnum
from typing import TYPE_CHECKING, NamedTuple

from bmllint.diagnostics.coverage import Coverage
from bmllint.diagnostics.finding import ReportedFinding, Severity
from bmllint.results.suppression import ObsoleteEntry, SuppressedFinding, WrittenBaseline

if TYPE_CHECKING:
    from bmllint.core.patch import Patch
    from bmllint.results.gate_result import GateResult
    from bmllint.results.plot_data import PlotData
    from bmllint.results.provenance import ProvenanceRecord, VectorsResult


class DetailLevel(IntEnum):
    """The amount of detail in a result. Each level includes the lower ones and takes longer to compute."""

    FINDINGS = 0
    RECORD = 1
    PLOTS = 2


class CheckStatus(StrEnum):
    """The status of a run, file or engine, ordered from worst to best."""

    INCOMPLETE = "incomplete"
    FAILED = "failed"
    WARNINGS = "warnings"
    PASSED = "passed"


class OmittedFindings(NamedTuple):
    """The count of one rule's findings that exceed the display limit."""

    rule: str
    severity: Severity
    finding_count: int


class FileResult(NamedTuple):
    path: str
    findings: Sequence[ReportedFinding] = ()
    omitted: Sequence[OmittedFindings] = ()
    engine_count: int = 0
    vector_count: int = 0
    incomplete: bool = False  # the check itself failed: exit code 2
    fixed: int = 0
    patch: Patch | None = None
    is_model: bool = True  # False for PLC source, configuration files and orphaned vectors
    elsewhere: Sequence[ReportedFinding] = ()  # about this model, but located and counted in another file
    comparisons: Sequence[VectorsResult] = ()
    gates: Sequence[GateResult] = ()
    record: ProvenanceRecord | None = None
    plot_data: PlotData | None = None
    coverage: Sequence[Coverage] = ()
    suppressed: Sequence[SuppressedFinding] = ()  # by this file's check, wherever they are located

    def count_findings(self, severity: Severity) -> int:
        displayed_count = sum(finding.severity is severity for finding in self.findings)
        return displayed_count + sum(omitted.finding_count for omitted in self.omitted if omitted.severity is severity)

    def get_failures(self, fail_on: Severity) -> list[ReportedFinding]:
        return [
            finding for finding in (*self.findings, *self.elsewhere) if finding.severity in (Severity.ERROR, fail_on)
        ]

    def get_status(self, fail_on: Severity) -> CheckStatus:
        if self.incomplete:
            return CheckStatus.INCOMPLETE
        if self.get_failures(fail_on):
            return CheckStatus.FAILED
        return CheckStatus.WARNINGS if self.get_failures(Severity.WARNING) else CheckStatus.PASSED


class RuleDocumentation(NamedTuple):
    """A rule's manual page."""

    code: str
    name: str
    severity: Severity
    evidence: str
    blocking: bool
    summary: str
    sections: dict[str, str]


class ExcludedFile(NamedTuple):
    path: str
    origin: str  # the configuration file that excludes it


class RunResult(NamedTuple):
    files: Sequence[FileResult]
    skipped: int
    fail_on: Severity
    rules: dict[str, RuleDocumentation]  # by code, for the rules that have findings
    coverage: Sequence[Coverage] = ()  # the records that are not specific to one checked file
    excluded_files: Sequence[ExcludedFile] = ()
    skipped_files: Sequence[str] = ()  # XML and ONNX files that were found, but are neither models nor evidence
    obsolete_entries: Sequence[ObsoleteEntry] = ()
    written_baseline: WrittenBaseline | None = None
    is_quiet: bool = False  # line-based reports then omit infos and notes

    @property
    def model_count(self) -> int:
        return sum(file.is_model for file in self.files)

    @property
    def engine_count(self) -> int:
        return sum(file.engine_count for file in self.files)

    @property
    def vector_count(self) -> int:
        return sum(file.vector_count for file in self.files)

    def count_findings(self, severity: Severity) -> int:
        return sum(file.count_findings(severity) for file in self.files)

    def list_suppressed(self) -> list[SuppressedFinding]:
        """Return the suppressed findings. One in PLC source that several models share is listed once."""
        by_finding = {
            (each.finding.path, each.finding.location, each.finding.rule, each.finding.message): each
            for file in self.files
            for each in file.suppressed
        }
        return list(by_finding.values())

    def is_printed(self, finding: ReportedFinding) -> bool:
        return not (self.is_quiet and finding.severity is Severity.INFO)

    @property
    def exit_code(self) -> int:
        if any(file.incomplete for file in self.files):
            return 2
        return int(any(file.get_failures(self.fail_on) for file in self.files))

    @property
    def status(self) -> CheckStatus:
        return (CheckStatus.PASSED, CheckStatus.FAILED, CheckStatus.INCOMPLETE)[self.exit_code]
