"""Sentences about suppressed findings and baseline entries."""

from collections import Counter
from collections.abc import Iterator

from bmllint.core.formatting import escape_control_characters, format_count, truncate_text
from bmllint.results.check_result import RunResult
from bmllint.results.suppression import ObsoleteEntry, SuppressedFinding, SuppressionKind

_MAX_NAMED_ENTRIES = 50
_KIND_NAMES = {
    SuppressionKind.BASELINE: "the baseline",
    SuppressionKind.COMMENT: "a comment",
    SuppressionKind.PER_FILE_IGNORES: "per-file-ignores",
}


def count_suppressed(result: RunResult) -> dict[SuppressionKind, int]:
    counts = Counter(each.kind for each in result.list_suppressed())
    return {kind: counts[kind] for kind in SuppressionKind}


def format_suppressed_counts(result: RunResult) -> list[str]:
    return [
        f"{format_count(count, 'finding')} suppressed by {_KIND_NAMES[kind]}"
        for kind, count in count_suppressed(result).items()
        if count
    ]


def format_origin(suppressed: SuppressedFinding) -> str:
    return escape_control_characters(f"{_KIND_NAMES[suppressed.kind]} ({suppressed.origin})")


def iter_baseline_notes(result: RunResult) -> Iterator[str]:
    if written := result.written_baseline:
        yield (
            f"wrote {format_count(written.entry_count, 'entry', 'entries')} to the baseline {written.path} "
            f"({written.added_count:,} added, {written.removed_count:,} removed)"
        )
        if result.exit_code:
            yield "a baseline cannot accept a model that cannot be evaluated, or a check that did not finish"
    yield from map(_format_obsolete_entry, result.obsolete_entries[:_MAX_NAMED_ENTRIES])
    if (surplus := len(result.obsolete_entries) - _MAX_NAMED_ENTRIES) > 0:
        yield f"{format_count(surplus, 'more baseline entry is', 'more baseline entries are')} obsolete"


def _format_obsolete_entry(obsolete: ObsoleteEntry) -> str:
    entry = obsolete.entry
    return escape_control_characters(
        f"{obsolete.baseline}: the entry for {entry.rule} in {obsolete.path} is obsolete, and --write-baseline "
        f"removes it: {truncate_text(entry.message, 120)}"
    )
