"""Removes the findings of one check that a comment, `per-file-ignores` or the baseline suppresses."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from hashlib import sha256

from bmllint.core.formatting import truncate_text
from bmllint.diagnostics.finding import ReportedFinding, Severity, TextLocation
from bmllint.linter.checker import Checker, PendingFinding, UsedEvidence
from bmllint.linter.events import MissingEvidence
from bmllint.linter.finding_resolver import resolve_each
from bmllint.linter.registry import Rule
from bmllint.linter.suppression_comments import SuppressionComment, parse_suppression_comments
from bmllint.linter.suppression_scope import FileIgnore, SuppressionScope
from bmllint.results.baseline import BaselineEntry, to_entry_path
from bmllint.results.coverage import NumbersReason
from bmllint.results.suppression import SuppressedFinding, SuppressionKind

# These findings measure one model against its evidence, so accepting one says nothing about a retrained model.
_CONTENT_BOUND_CODE = re.compile(r"(?:VEC|RNG|REC)\d+|ONX00[1-7]|RUN004")
_QUOTED_NAME = re.compile(r'"([^"]*)"')

type _Candidates = dict[int, tuple[PendingFinding, ReportedFinding]]  # by index in `pending_findings`
type _Matches = Iterator[tuple[int, SuppressedFinding]]


def suppress_findings(checker: Checker, scope: SuppressionScope, is_model: bool) -> list[SuppressedFinding]:
    """Remove the suppressed findings from `checker`, and return them."""
    is_unevaluated = is_model and _is_unevaluated(checker)
    pending = {
        index: entry
        for index, entry in enumerate(checker.pending_findings)
        if scope.may_suppress(entry.finding) and _is_suppressible(entry, checker, is_unevaluated)
    }
    candidates = dict(zip(pending, zip(pending.values(), resolve_each(list(pending.values()), checker))))
    suppressed: dict[int, SuppressedFinding] = {}
    # The generators are lazy, so each one sees only the candidates that the earlier ones left.
    for matches in (
        _match_comments(candidates),
        _match_file_ignores(candidates, scope.file_ignores),
        _match_baseline(candidates, scope, checker, is_model),
    ):
        for index, finding in list(matches):
            suppressed[index] = finding
            del candidates[index]
    checker.pending_findings = [each for index, each in enumerate(checker.pending_findings) if index not in suppressed]
    origins = {each.origin for each in suppressed.values() if each.kind is SuppressionKind.PER_FILE_IGNORES}
    for origin in sorted(origins.difference(checker.context.settings.configuration_files)):
        checker.evidence.append(UsedEvidence("related-configuration", origin, ()))
    return sorted(suppressed.values(), key=lambda each: (each.finding.path, each.finding.get_sort_key()))


def _is_unevaluated(checker: Checker) -> bool:
    return not checker.engines or any(record.reason is NumbersReason.INVALID_ENGINES for record in checker.coverage)


def _is_suppressible(entry: PendingFinding, checker: Checker, is_unevaluated: bool) -> bool:
    """A model that cannot be evaluated keeps the findings that may be the cause."""
    if not (entry.severity and (entry.rule.is_ignorable or entry.rule.subject is MissingEvidence)):
        return False
    if not is_unevaluated or isinstance(entry.finding.place, TextLocation):
        return True
    return not (entry.rule.blocking or (entry.severity is Severity.ERROR and not checker.engines))


def _match_comments(candidates: _Candidates) -> _Matches:
    @cache
    def index_comments(text: str) -> dict[int, list[SuppressionComment]]:
        by_line: dict[int, list[SuppressionComment]] = {}
        for comment in parse_suppression_comments(text):
            by_line.setdefault(comment.line, []).append(comment)
        return by_line

    for index, (entry, finding) in candidates.items():
        if isinstance(location := entry.finding.place, TextLocation):
            comments = index_comments(location.text).get(finding.line, ())
            if comment := next((each for each in comments if each.names_rule(finding.rule, finding.name)), None):
                yield index, SuppressedFinding(finding, SuppressionKind.COMMENT, finding.path, comment.reason)


def _match_file_ignores(candidates: _Candidates, file_ignores: Sequence[FileIgnore]) -> _Matches:
    @cache
    def find_origin(path: str, code: str) -> str | None:
        return next((each.origin for each in file_ignores if code in each.codes and each.matches_file(path)), None)

    for index, (entry, finding) in candidates.items():
        if entry.rule.is_ignorable and (origin := find_origin(finding.path, finding.rule)):
            yield index, SuppressedFinding(finding, SuppressionKind.PER_FILE_IGNORES, origin)


def _match_baseline(candidates: _Candidates, scope: SuppressionScope, checker: Checker, is_model: bool) -> _Matches:
    """Each entry suppresses one finding. Among entries with the same key, one with the same message is preferred."""
    if not (baseline := scope.baseline):
        return
    current = dict(_iter_current_entries(candidates, baseline, checker, is_model))
    available: dict[tuple[str, ...], dict[str, list[BaselineEntry]]] = {}
    for entry in reversed(scope.entries):
        available.setdefault(entry.key, {}).setdefault(entry.message, []).append(entry)
    matched: dict[int, BaselineEntry] = {}
    for is_exact in (True, False):
        for index, entry in current.items():
            by_message = available.get(entry.key)
            if by_message and index not in matched:
                message = entry.message if is_exact else next(reversed(by_message))
                if message in by_message:
                    matched[index] = by_message[message].pop()
                    if not by_message[message]:
                        del by_message[message]
    for index, entry in (current | matched if scope.is_writing else matched).items():
        yield index, SuppressedFinding(candidates[index][1], SuppressionKind.BASELINE, baseline, entry.reason, entry)


def _iter_current_entries(
    candidates: _Candidates, baseline: str, checker: Checker, is_model: bool
) -> Iterator[tuple[int, BaselineEntry]]:
    convert_path = cache(lambda path: to_entry_path(path, baseline))
    compute_digest = cache(lambda: sha256(checker.document.data).hexdigest())
    for index, (entry, finding) in candidates.items():
        if finding.severity is not Severity.INFO:
            file, model = convert_path(finding.path), convert_path(checker.context.path)
            digest = compute_digest() if is_model and _is_bound_to_content(entry.rule) else ""
            yield (
                index,
                BaselineEntry(
                    file,
                    "" if model == file else model,
                    finding.rule,
                    entry.engine,
                    finding.anchor,
                    truncate_text(_extract_subject(entry), 200),
                    digest,
                    finding.message,
                ),
            )


def _is_bound_to_content(rule: Rule) -> bool:
    """The subject's module also identifies a plugin's rule about a comparison."""
    return bool(_CONTENT_BOUND_CODE.fullmatch(rule.code)) or rule.subject.__module__.startswith("bmllint.comparison.")


def _extract_subject(entry: PendingFinding) -> str:
    """Distinguish the findings of one rule at one anchor, without depending on numbers or wording."""
    quoted = _QUOTED_NAME.findall(entry.finding.message.partition("; did you mean")[0])
    # The spelling of a path depends on the working directory.
    names = [os.path.basename(name) if os.path.isfile(name) else name for name in quoted]
    if isinstance(location := entry.finding.place, TextLocation):
        names = ["".join(location.text[location.span.start : location.span.end].lower().split()), *names[:1]]
    return ", ".join(names)
