"""Runs rules on the subjects of one file and collects their findings."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from bmllint.core.formatting import truncate_text
from bmllint.diagnostics.coverage import CheckKind, Coverage, CoverageStatus, PlcCall
from bmllint.diagnostics.finding import FileLine, Finding, GraphLocation, Location, Severity, Span, TextLocation
from bmllint.diagnostics.instance_subject import InstanceSubject
from bmllint.linter.context import Context
from bmllint.linter.events import Crash
from bmllint.linter.registry import Rule, RuleSet
from bmllint.model.declaration import AnyModel
from bmllint.model.engine import Engine
from bmllint.workspace.problems import CannotCheck
from bmllint.xml.document import Document


class PendingFinding(NamedTuple):
    rule: Rule
    finding: Finding
    severity: Severity | None  # None if the rule is disabled but blocking
    engine: str  # the engine's label in a merged file, otherwise empty
    affected_engines: Sequence[str] = ()  # the labels of the engines that the message itself names
    instance: str = ""  # the PLC instance of an InstanceSubject


class UsedEvidence(NamedTuple):
    """Evidence that a model was checked against. `source` is a path, or the bytes of an in-memory source."""

    kind: str  # "vectors", "onnx", "output-range" or "plc"
    source: str | bytes | None
    engines: tuple[int, ...]  # IDs of the covered engines; empty for a file that is only hashed


class Checker:
    """The state of one file's check. `coverage` records what ran and what did not."""

    def __init__(self, rules: RuleSet, context: Context, document: Document) -> None:
        self.rules = rules
        self.context = context
        self.document = document
        self.model: AnyModel | None = None
        self.pending_findings: list[PendingFinding] = []
        self.coverage: list[Coverage] = []
        self.evidence: list[UsedEvidence] = []
        self.vector_count = 0
        self.incomplete = False
        self.blocking_rule_crashed = False
        self.failure: Exception | None = None  # the exception that aborted the pipeline
        self._crashed: set[str] = set()

    @property
    def engines(self) -> list[Engine]:
        return self.context.engines

    @property
    def is_broken(self) -> bool:
        """Whether errors prevent parsing the file or building one of its engines."""
        model = self.model
        return model is None or (not model.unsupported_layout and len(self.engines) < max(len(model.parameters), 1))

    def run_rules(self, subject: object, engine: str = "", affected_engines: Sequence[str] = ()) -> None:
        start, instance, max_severity = len(self.pending_findings), "", Severity.ERROR
        if isinstance(subject, InstanceSubject):
            subject, instance, max_severity = subject
        for rule in self.rules.get_subject_rules(type(subject)):
            is_superseded = (
                rule.gives_way_to
                and len(self.pending_findings) > start
                and self._is_superseded(rule, self.pending_findings[start:])
            )
            # A superseded blocking rule runs hidden, so that the built engines do not depend on the rule selection.
            if is_superseded and not rule.blocking:
                continue
            try:
                for finding in rule.check(subject, self.context) if rule.takes_context else rule.check(subject):
                    _validate_finding(finding)
                    severity = None if is_superseded else self.rules.get_severity(rule)
                    severity = max_severity if severity is Severity.ERROR else severity
                    self.pending_findings.append(
                        PendingFinding(rule, finding, severity, engine, affected_engines, instance)
                    )
            except (Exception, SystemExit) as error:
                self.blocking_rule_crashed |= rule.blocking
                self.report_crash(f"rule {rule.code} ({rule.name})", error)

    def run_rules_on_each(self, subjects: Iterable[object], engine: str = "") -> None:
        for subject in subjects:
            self.run_rules(subject, engine)

    def add_coverage(
        self,
        check: CheckKind,
        status: CoverageStatus,
        reason: StrEnum,
        subject: str = "",
        *,
        engine: int | None = None,
        files: Iterable[str] = (),
        call: PlcCall | None = None,
        **parameters: Any,
    ) -> None:
        self.coverage.append(Coverage(check, status, reason, engine, subject, parameters, tuple(files), call))

    def add_unchecked(self, check: CheckKind, reason: StrEnum, subject: str = "", **parameters: Any) -> None:
        self.add_coverage(check, CoverageStatus.NOT_CHECKED, reason, subject, **parameters)

    def add_checked(self, check: CheckKind, reason: StrEnum, subject: str = "", **parameters: Any) -> None:
        self.add_coverage(check, CoverageStatus.CHECKED, reason, subject, **parameters)

    def report_incomplete(self, reason: CannotCheck) -> None:
        self.incomplete = True
        self.run_rules(reason)

    def report_crash(self, component: str, error: BaseException) -> None:
        self.incomplete = True
        if component not in self._crashed:
            self._crashed.add(component)
            self.run_rules(Crash(component, truncate_text(f"{type(error).__name__}: {error}", 200)))

    def _is_superseded(self, rule: Rule, earlier: Iterable[PendingFinding]) -> bool:
        """Return True if a rule in `rule.gives_way_to` has a visible finding of at least the same severity."""
        severity = self.rules.get_severity(rule) or rule.severity
        return any(
            e.rule.code in rule.gives_way_to and e.severity and e.severity.rank >= severity.rank for e in earlier
        )


def _validate_finding(finding: Finding) -> None:
    if not (isinstance(finding, Finding) and isinstance(finding.message, str)):
        raise TypeError(f"a rule must yield Finding objects, not {type(finding).__name__}")
    for location in (finding.place, *(location for location, _ in finding.related)):
        if not isinstance(location, Location | GraphLocation | Span | TextLocation | FileLine | None):
            raise TypeError(f"a finding needs a Location, such as node.at(), not {type(location).__name__}")
