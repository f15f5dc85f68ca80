"""Applies the fixes of findings to the original text."""

from collections.abc import Sequence

from bmllint.diagnostics.finding import Edit, Severity, Span
from bmllint.linter.checker import Checker
from bmllint.linter.pipeline import check_document
from bmllint.linter.registry import select_rules
from bmllint.xml.document import Document

_MAX_ITERATIONS = 20  # one fix can expose another finding
_MISSING_SCALER_RULE = "ONX003"
_EVIDENCE_RULE_PREFIXES = ("VEC", "ONX")


def apply_fixes(checker: Checker) -> tuple[Checker, int]:
    """Return the checker of the fixed content and the number of fixed findings."""
    total = 0
    for _ in range(_MAX_ITERATIONS):
        fixes = _select_fixes(checker)
        data = _apply_edits(checker, fixes) if fixes else None
        if data is None or data == checker.document.data:
            break
        checker = check_document(checker.context.inputs, Document(data), checker.rules)
        total += len(fixes)
    return checker, total


def _select_fixes(checker: Checker) -> list[Sequence[Edit]]:
    """Inserting a scaler changes the outputs, so it comes after all other fixes, and only if the evidence agrees."""
    entries = [entry for entry in checker.pending_findings if entry.finding.fix and entry.severity]
    if fixes := [entry.finding.fix for entry in entries if entry.rule.code != _MISSING_SCALER_RULE]:
        return fixes
    fixes = [entry.finding.fix for entry in entries]
    return fixes if fixes and _agrees_with_evidence(checker, _apply_edits(checker, fixes)) else []


def _agrees_with_evidence(checker: Checker, data: bytes | None) -> bool:
    """Return True if `data` agrees with the vectors and the ONNX source, whichever rules the run selects."""
    if data is None:
        return False
    trial = check_document(checker.context.inputs, Document(data), select_rules(()))
    return not (trial.incomplete or trial.is_broken) and not any(
        entry.rule.code.startswith(_EVIDENCE_RULE_PREFIXES) and entry.rule.severity is Severity.ERROR
        for entry in trial.pending_findings
    )


def _apply_edits(checker: Checker, fixes: Sequence[Sequence[Edit]]) -> bytes | None:
    source = checker.document.source
    replacements: dict[Span, str] = {}
    for edit in (edit for edits in fixes for edit in edits):
        if span := source.find_span(edit.place):
            old = source.text[span.start : span.end]
            replacements.setdefault(span, edit.new if isinstance(edit.new, str) else edit.new(old))
    pieces, offset = [], 0
    for span, new in sorted(replacements.items()):
        if span.start >= offset:  # an overlapping edit is applied in the next iteration
            pieces += [source.text[offset : span.start], new]
            offset = span.end
    return source.encode("".join([*pieces, source.text[offset:]]))
