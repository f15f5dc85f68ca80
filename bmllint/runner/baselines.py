"""One baseline file of a run: its entries by checked file, the obsolete ones, and its update."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from bmllint.core.errors import UsageError
from bmllint.core.filesystem import STDIN, is_stream, write_atomically
from bmllint.linter.suppression_scope import SuppressionScope
from bmllint.results.baseline import BaselineEntry, from_entry_path, read_baseline, render_baseline, to_entry_path
from bmllint.results.check_result import FileResult
from bmllint.results.suppression import ObsoleteEntry, WrittenBaseline

# Called with an entry and the paths of its file and checked file. True if the run covers the entry.
type EntryPredicate = Callable[[BaselineEntry, str, str], bool]


class Baseline:
    def __init__(self, path: str, is_writing: bool) -> None:
        self.path = path
        self.is_writing = is_writing
        if is_stream(path) or path == STDIN:
            raise UsageError(f"the baseline must be a regular file, not {path}")
        if not (is_writing or os.path.exists(path)):
            raise UsageError(
                f"the baseline {path} does not exist; create it with bmllint check --write-baseline {path}"
            )
        is_new = is_writing and not (os.path.exists(path) and os.path.getsize(path))
        self.entries = [] if is_new else read_baseline(path)
        self._by_checked_file: dict[str, list[BaselineEntry]] = {}
        for entry in self.entries:
            self._by_checked_file.setdefault(os.path.normcase(entry.checked_file), []).append(entry)

    def extend_scope(self, scope: SuppressionScope, checked_path: str) -> SuppressionScope:
        entries = self._by_checked_file.get(os.path.normcase(to_entry_path(checked_path, self.path)), ())
        return scope._replace(baseline=self.path, entries=entries, is_writing=self.is_writing)

    def find_obsolete_entries(self, files: Sequence[FileResult], was_checked: EntryPredicate) -> list[ObsoleteEntry]:
        return [
            ObsoleteEntry(self.path, path, entry)
            for entry in (Counter(self.entries) - self._count_matches(files)).elements()
            if was_checked(
                entry, path := from_entry_path(entry.file, self.path), from_entry_path(entry.checked_file, self.path)
            )
        ]

    def write_entries(self, files: Sequence[FileResult], obsolete: Iterable[ObsoleteEntry]) -> WrittenBaseline:
        """Add the new findings and remove `obsolete`. All other entries stay as they are."""
        added = self._count_matches(files) - Counter(self.entries)
        removed = Counter(each.entry for each in obsolete)
        entries = Counter(self.entries) - removed + added
        write_atomically(self.path, [render_baseline(entries.elements())])
        return WrittenBaseline(self.path, entries.total(), added.total(), removed.total())

    def _count_matches(self, files: Sequence[FileResult]) -> Counter[BaselineEntry]:
        return Counter(
            each.entry for file in files for each in file.suppressed if each.entry and each.origin == self.path
        )
