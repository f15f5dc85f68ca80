"""The baseline entries and `per-file-ignores` that apply to one check. All types are picklable."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from bmllint.config.patterns import PathPatterns, normalize_path
from bmllint.core.directory_cache import list_ancestors
from bmllint.diagnostics.finding import FileLine, Finding, TextLocation

if TYPE_CHECKING:
    from bmllint.results.baseline import BaselineEntry


class FileIgnore(NamedTuple):
    """One entry of `per-file-ignores`. It applies only below `directory`, or everywhere if that is None."""

    origin: str
    directory: str | None
    files: PathPatterns
    codes: frozenset[str]

    def matches_file(self, path: str) -> bool:
        ancestors = map(normalize_path, list_ancestors(os.path.abspath(path)))
        return self.files.match(path) and (self.directory is None or normalize_path(self.directory) in ancestors)


class SuppressionScope(NamedTuple):
    """If `is_writing`, a finding without an entry gets a new one."""

    file_ignores: Sequence[FileIgnore] = ()
    baseline: str | None = None
    entries: Sequence[BaselineEntry] = ()
    is_writing: bool = False

    def may_suppress(self, finding: Finding) -> bool:
        return bool(self.entries) or self.is_writing or isinstance(finding.place, TextLocation | FileLine)
