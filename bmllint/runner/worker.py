"""Checks models, from bytes to results. The runner is picklable for use in worker processes."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from bmllint.config.settings import Settings
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import read_bytes, reject_unreplaceable_file, write_atomically
from bmllint.core.read_log import ReadLog, activate_read_log
from bmllint.linter.registry import get_rule_set
from bmllint.linter.suppression_scope import SuppressionScope
from bmllint.results.check_result import DetailLevel, FileResult
from bmllint.results.coverage import CheckKind, FileReason
from bmllint.results.suppression import SuppressedFinding
from bmllint.workspace.model_inputs import ModelInputs
from bmllint.workspace.problems import CannotCheck

if TYPE_CHECKING:
    from bmllint.linter.checker import Checker
    from bmllint.xml.document import Document


class CheckInterrupted[R](KeyboardInterrupt):
    """A KeyboardInterrupt that carries the partial result."""

    def __init__(self, result: R) -> None:
        self.result = result


class CheckTask(NamedTuple):
    """One model to check. `content` is set for an in-memory model."""

    path: str
    settings: Settings
    content: bytes | None = None
    resolved_inputs: ModelInputs | None = None  # None for a model without paired files
    suppressions: SuppressionScope = SuppressionScope()

    @classmethod
    def from_inputs(cls, inputs: ModelInputs) -> CheckTask:
        return cls(inputs.path, inputs.settings, None, inputs)

    @property
    def inputs(self) -> ModelInputs:
        return self.resolved_inputs or ModelInputs(self.path, self.settings)

    def read_document(self) -> Document:
        from bmllint.workspace.document_loader import open_document  # loads lxml

        return open_document(self.path, read_bytes(self.path) if self.content is None else self.content)


class _StartedCheck(NamedTuple):
    checker: Checker
    read_log: ReadLog | None
    suppressions: SuppressionScope


class CheckRunner(NamedTuple):
    """The methods import the pipeline lazily: it loads numpy, which a run without models does not need."""

    plugins: tuple[str, ...] = ()
    fix: bool = False
    diff: bool = False
    detail: DetailLevel = DetailLevel.FINDINGS

    def check_model(self, task: CheckTask, document: Document | None = None) -> FileResult:
        return next(self._iter_results([self._start_check(task, document)]))

    def check_batch(self, tasks: Sequence[CheckTask]) -> Iterator[FileResult]:
        return self._iter_results([self._start_check(task) for task in tasks])

    def check_subjects(self, task: CheckTask, subjects: Iterable[object]) -> FileResult:
        """Run the rules on the `subjects` of a non-model file."""
        from bmllint.linter.finding_resolver import build_file_result

        checker = self._create_checker(task.inputs)
        for subject in subjects:
            checker.report_incomplete(subject) if isinstance(subject, CannotCheck) else checker.run_rules(subject)
        suppressed = _apply_suppressions(checker, task.suppressions, is_model=False)
        return build_file_result(checker, is_model=False, suppressed=suppressed)

    def _start_check(self, task: CheckTask, document: Document | None = None) -> _StartedCheck:
        read_log = ReadLog() if self.detail >= DetailLevel.RECORD else None
        try:
            with activate_read_log(read_log):
                document = document or task.read_document()
            checker = self._create_checker(task.inputs, document)
        except Exception as error:
            (checker := self._create_checker(task.inputs)).failure = error
        return _StartedCheck(checker, read_log, task.suppressions)

    def _iter_results(self, checks: list[_StartedCheck]) -> Iterator[FileResult]:
        from bmllint.linter.finding_resolver import build_file_result
        from bmllint.linter.pipeline import EVIDENCE_STAGES, MODEL_STAGES, run_stages, run_stages_or_raise

        run_stages([check.checker for check in checks], MODEL_STAGES)
        while checks:
            checker, read_log, suppressions = checks.pop(0)  # release them afterwards: the evidence may be large
            try:
                with activate_read_log(read_log):
                    checker, fields = self._finalize_check(
                        run_stages_or_raise(checker, EVIDENCE_STAGES), read_log, suppressions
                    )
                result = build_file_result(checker, **fields)
            except Exception as error:
                result = build_file_result(self._create_failed_checker(checker, error))
            if checker.context.interrupted:
                raise CheckInterrupted(result)
            yield result

    def _finalize_check(
        self, checker: Checker, read_log: ReadLog | None, suppressions: SuppressionScope
    ) -> tuple[Checker, dict[str, Any]]:
        """Return the checker after any fixes, and the optional fields of its result."""
        checker, fields = self._fix_file(checker) if self.fix or self.diff else (checker, {})
        fields["suppressed"] = _apply_suppressions(checker, suppressions, is_model=True)
        if self.detail or checker.context.comparisons or checker.context.gates:
            from bmllint.linter.provenance import build_result_details

            fields |= build_result_details(checker, self.detail, read_log)
        return checker, fields

    def _fix_file(self, checker: Checker) -> tuple[Checker, dict[str, Any]]:
        from bmllint.core.patch import make_patch
        from bmllint.runner.fix import apply_fixes

        path, document = checker.context.path, checker.document
        fixed, count = apply_fixes(checker)
        if count and self.diff:
            return checker, {"patch": make_patch(path, document.data, fixed.document.data, document.source.encoding)}
        if count:
            try:
                reject_unreplaceable_file(path)
                write_atomically(path, [fixed.document.data])
                return fixed, {"fixed": count}
            except UsageError as error:
                checker.report_incomplete(CannotCheck(str(error)))
        return checker, {}

    def _create_failed_checker(self, aborted: Checker, error: Exception) -> Checker:
        checker = self._create_checker(aborted.context.inputs)
        checker.add_unchecked(CheckKind.FILE, FileReason.ABORTED)
        if isinstance(error, UsageError):
            checker.report_incomplete(CannotCheck(str(error)))
        else:
            checker.report_crash("bmllint", error)
        return checker

    def _create_checker(self, inputs: ModelInputs, document: Document | None = None) -> Checker:
        from bmllint.linter.checker import Checker
        from bmllint.linter.context import Context
        from bmllint.xml.document import Document

        context = Context(inputs.path, inputs.settings, inputs)
        return Checker(get_rule_set(inputs.settings, self.plugins), context, document or Document(b""))


def _apply_suppressions(checker: Checker, scope: SuppressionScope, is_model: bool) -> Sequence[SuppressedFinding]:
    if not any(scope.may_suppress(entry.finding) for entry in checker.pending_findings):
        return ()
    from bmllint.linter.suppression import suppress_findings

    return suppress_findings(checker, scope, is_model)
