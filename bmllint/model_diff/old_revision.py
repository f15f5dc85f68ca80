"""Sources of the old versions of many models, keyed by the path of the new file."""

import filecmp
import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from bmllint.config.settings import Settings
from bmllint.model_diff.gate_settings import fill_missing_settings
from bmllint.workspace.registry import detect_file_type
from bmllint.workspace.workspace import Workspace


class OldConfiguration(NamedTuple):
    """What the old configuration says about one model. Without `settings`, the new ones apply to both versions."""

    settings: Settings | None = None
    is_excluded: bool = False
    error: str | None = None  # why the configuration cannot be read


class OldVersionSource(Protocol):
    errors: dict[str, str]  # the reason for each path that could not be listed

    def list_files(self) -> Iterable[str]:
        """Return the paths of all old files outside hidden directories."""

    def is_unchanged(self, path: str) -> bool:
        """Return True if `path` is unchanged. False is inconclusive."""

    def fetch(self, paths: Sequence[str]) -> None:
        """Make `get_old_file(path)` readable for each of the `paths` that has an old version."""

    def load_configurations(self, paths: Sequence[str]) -> dict[str, OldConfiguration]:
        """Return the old configuration of those `paths` that have one."""

    def select_settings(self, old: Settings, new: Settings) -> tuple[Settings, Settings]:
        """Return the old and new settings to compare."""

    def select_models(self, paths: Sequence[str]) -> set[str]:
        """Return the fetched `paths` whose old version is a model under the old configuration."""

    def get_old_file(self, path: str) -> str: ...

    def get_old_name(self, path: str) -> str:
        """Return the display name of the old version of `path`."""

    def filter_ignored(self, added: list[str]) -> list[str]: ...


class DirectorySource:
    def __init__(self, old: str, new: str, workspace: Workspace) -> None:
        self._old, self._new, self._workspace = os.path.normpath(old), new, workspace
        self.errors: dict[str, str] = {}

    def list_files(self) -> Iterable[str]:
        return [rebase_path(path, self._old, self._new) for path in self._workspace.walk_files(self._old)]

    def is_unchanged(self, path: str) -> bool:
        try:
            return filecmp.cmp(self.get_old_file(path), path, shallow=False)
        except OSError:
            return False

    def fetch(self, paths: Sequence[str]) -> None:
        pass

    def load_configurations(self, paths: Sequence[str]) -> dict[str, OldConfiguration]:
        # The old directory is often an archive that `exclude` covers, so only the new path's exclusion counts.
        return {
            path: OldConfiguration(
                self._workspace.get_settings(self.get_old_file(path)), self._workspace.is_excluded(path)
            )
            for path in paths
        }

    def select_settings(self, old: Settings, new: Settings) -> tuple[Settings, Settings]:
        return fill_missing_settings(old, new)

    def select_models(self, paths: Sequence[str]) -> set[str]:
        return {path for path in paths if is_model_file(self.get_old_file(path), self._workspace)}

    def get_old_file(self, path: str) -> str:
        return rebase_path(path, self._new, self._old)

    def get_old_name(self, path: str) -> str:
        return self.get_old_file(path)

    def filter_ignored(self, added: list[str]) -> list[str]:
        return added


def is_model_file(path: str, workspace: Workspace) -> bool:
    """Return True if `path` exists, and a directory scan would take it for a model."""
    file_type = detect_file_type(path)
    return os.path.isfile(path) and (file_type is None or file_type.is_model(path, workspace, named=False))


def rebase_path(path: str, old_root: str, new_root: str) -> str:
    """Return the path that has the same position relative to `new_root` as `path` has to `old_root`."""
    return os.path.normpath(os.path.join(new_root, os.path.relpath(path, old_root)))
