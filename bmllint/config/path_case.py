"""Resolves a configured path in any letter case, as Windows does."""

import os
from contextlib import suppress


class PathCaseResolver:
    def __init__(self) -> None:
        self._names_by_directory: dict[str, dict[str, str]] = {}

    def resolve_path(self, path: str) -> str:
        """Return the spelling of `path` on disk. An exact match takes precedence; missing components are unchanged."""
        missing_names = []
        while os.path.basename(path) and not os.path.lexists(path):
            path, name = os.path.split(path)
            missing_names.append(name)
        for name in reversed(missing_names):
            if not os.path.lexists(os.path.join(path, name)):
                name = self._list_names(path).get(name.lower(), name)
            path = os.path.join(path, name)
        return path

    def _list_names(self, directory: str) -> dict[str, str]:
        """Map the lower-case name of each entry to its name on disk."""
        if directory not in self._names_by_directory:
            names = self._names_by_directory[directory] = {}
            with suppress(OSError):  # the reader of the file reports it
                names.update((name.lower(), name) for name in sorted(os.listdir(directory or os.curdir)))
        return self._names_by_directory[directory]
