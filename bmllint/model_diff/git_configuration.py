"""Resolves the configuration of a git revision, in a temporary copy of the files that determine it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from pathlib import PurePath

from bmllint.config.loader import has_configuration_name
from bmllint.config.settings import Settings
from bmllint.core.directory_cache import list_ancestors
from bmllint.core.errors import UsageError
from bmllint.model_diff.git_tree import Revision
from bmllint.model_diff.old_revision import OldConfiguration
from bmllint.workspace.workspace import Workspace


class RevisionConfiguration:
    """Paths are absolute working tree paths. The options of `workspace` apply to the revision too."""

    def __init__(self, revision: Revision, workspace: Workspace) -> None:
        self._revision, self._resolver = revision, workspace.configurations
        self._working_directory = os.path.realpath(os.curdir)
        config = None if self._resolver.is_discovery_enabled else self._resolver.working_config
        # The file that --config names, if it is in the repository
        self._explicit_path = config.real_path if config and self._is_in_repository(config.real_path) else None

    def load(self, paths: Sequence[str]) -> dict[str, OldConfiguration]:
        """Return the old configuration of each of the `paths` to which a file of the revision applies."""
        targets = {path: target for path in paths if (target := self._revision.resolve(path))}
        if not (files := self._list_configuration_files([*targets, *targets.values()])):
            return {}
        self._revision.check_out(files)
        configurations = {}
        try:
            with self.open_workspace() as workspace:
                for path, target in targets.items():
                    if configuration := self._resolve(path, target, workspace):
                        configurations[path] = configuration
        except UsageError as error:
            return dict.fromkeys(targets, OldConfiguration(error=str(error)))
        return configurations

    def _resolve(self, path: str, target: str, workspace: Workspace) -> OldConfiguration | None:
        copy_path = self._revision.get_copy_path(path)
        if target != path and self._is_in_repository(target):  # the copy has no symlinks
            workspace.aliases[copy_path] = [self._revision.get_copy_path(target)]
        try:
            if workspace.is_excluded(copy_path):
                return OldConfiguration(is_excluded=True)
            settings: Settings = workspace.get_settings(copy_path)
        except UsageError as error:
            return OldConfiguration(error=str(error))
        return OldConfiguration(settings) if settings.configuration_files else None

    @contextmanager
    def open_workspace(self) -> Iterator[Workspace]:
        """Yield a workspace of the files copied so far, inside the copy of the working directory."""
        revision, directory = self._revision, self._working_directory
        os.makedirs(revision.get_copy_path(os.path.join(revision.root, ".git")), exist_ok=True)  # marks the root
        if self._is_in_repository(directory):
            os.makedirs(directory := revision.get_copy_path(directory), exist_ok=True)
        explicit_copy = self._explicit_path and revision.get_copy_path(self._explicit_path)
        with chdir(directory):
            if self._resolver.is_discovery_enabled:
                yield Workspace(self._resolver.options)
            elif explicit_copy and os.path.isfile(explicit_copy):
                yield Workspace(self._resolver.options, os.path.relpath(explicit_copy))
            else:
                yield Workspace(self._resolver.options, False)

    def _list_configuration_files(self, paths: Sequence[str]) -> list[str]:
        if not self._resolver.is_discovery_enabled:
            return [self._explicit_path] if self._explicit_path else []
        parents = {self._working_directory, *map(os.path.dirname, paths)}
        directories = {directory for parent in parents for directory in list_ancestors(parent)}
        return [
            os.path.join(directory, name)
            for directory in filter(self._is_in_repository, directories)
            for name in self._revision.list_names(directory)
            if has_configuration_name(name)
        ]

    def _is_in_repository(self, path: str) -> bool:
        return PurePath(path).is_relative_to(self._revision.root)
