"""Finds the models whose inputs a commit changes."""

import os
from collections.abc import Sequence

from bmllint.config.loader import CONFIG_NAME, has_configuration_name
from bmllint.config.patterns import normalize_path
from bmllint.core.filesystem import VECTORS_SUFFIX
from bmllint.workspace.discovery import Discovery
from bmllint.workspace.former_calls import find_formerly_called_models
from bmllint.workspace.git_changes import GitChanges
from bmllint.workspace.onnx import find_converted_candidates
from bmllint.workspace.registry import CONFIGURATION_FILE_TYPE, PLC_FILE_TYPE, detect_file_type
from bmllint.workspace.workspace import MODEL_SUFFIXES, Workspace

_MODEL_OR_BINARY_SUFFIXES = (*MODEL_SUFFIXES, ".bml")
_PAIRED_SUFFIXES = (VECTORS_SUFFIX, *_MODEL_OR_BINARY_SUFFIXES)


class HookDiscovery(Discovery):
    """Adds the changes that pre-commit does not pass: deletions, symlinks, submodules and files of unknown type.

    Other changed files count only if they are arguments, so that the hook's `exclude` pattern has effect.
    """

    def __init__(self, paths: Sequence[str], workspace: Workspace, plugins: Sequence[str] = ()) -> None:
        self._plugin_identities = {identity for plugin in plugins for identity in workspace.trace_path(plugin)}
        super().__init__(paths, workspace)

    def _add_arguments(self, paths: Sequence[str]) -> None:
        changes = GitChanges()
        changed_paths = changes.list_paths()
        unpassed_paths = [
            path
            for path in changed_paths
            if os.path.islink(path) or not (os.path.isfile(path) and detect_file_type(path))
        ]
        included_paths = dict.fromkeys((*map(os.path.normpath, paths), *unpassed_paths))
        for path in included_paths:
            for spelling in (path, *self.workspace.find_paths_through(path)):
                self._add_changed_path(spelling)
        for path in filter(has_configuration_name, changed_paths):
            if self._is_removed_configuration(path, changes):
                self._add_directory(directory := os.path.dirname(path) or os.curdir)
                self._add_models(self.workspace.find_paths_through(directory))
        plc_paths = [path for path in changed_paths if path in included_paths and PLC_FILE_TYPE.matches_path(path)]
        self._add_models(find_formerly_called_models(plc_paths, changes, self.workspace))
        if self._plugin_identities and self._plugin_identities & set(map(self.workspace.get_identity, changed_paths)):
            self._add_directory(os.curdir)
        for model in list(self._models.values()):  # a symlink to a model also uses the files beside its target
            self._add_models(self.workspace.find_paths_through(model))

    def _add_changed_path(self, path: str) -> None:
        if os.path.isdir(path):
            self._add_directory(path)
            self._add_models(self.workspace.find_models_using(path))
        elif os.path.exists(path):
            self._add_file(path, named=False)
        else:
            self._add_models([path] if os.path.islink(path) else [])
            self._add_deleted_file(path)
        if path.lower().endswith(_MODEL_OR_BINARY_SUFFIXES) and not self.workspace.is_excluded(path):
            self._add_models(PLC_FILE_TYPE.find_dependent_models(path, self.workspace))
            if self.workspace.get_identity(path) in self._models or path.lower().endswith(".bml"):
                self._add_paired_files(path)

    def _add_deleted_file(self, path: str) -> None:
        if self.workspace.is_excluded(path):
            return
        file_type = detect_file_type(path)
        if file_type is not CONFIGURATION_FILE_TYPE:
            self._add_dependents(path, file_type, named=False)
        is_model_name = path.lower().endswith(_MODEL_OR_BINARY_SUFFIXES)
        if is_model_name or file_type is PLC_FILE_TYPE:
            self._add_other_file(path, PLC_FILE_TYPE)
        if path.lower().endswith(_PAIRED_SUFFIXES):
            self._add_paired_files(path)
        if is_model_name:
            path_variants = list(map(normalize_path, self.workspace.list_path_variants(path)))
            for configuration in self.workspace.configurations.list_loaded():
                if configuration.match_tables(path_variants):
                    self._add_other_file(configuration.path, CONFIGURATION_FILE_TYPE)

    def _add_paired_files(self, path: str) -> None:
        """Add the files with the same stem: each one affects whether the others are models, evidence or orphans."""
        stem_path = path[: -len(".csv")] if path.lower().endswith(VECTORS_SUFFIX) else path
        paired_paths = [self.workspace.find_sibling_file(stem_path, suffix) for suffix in _PAIRED_SUFFIXES]
        if path.lower().endswith(".onnx"):
            paired_paths += find_converted_candidates(path, self.workspace)
        self._add_models(filter(None, paired_paths))

    def _is_removed_configuration(self, path: str, changes: GitChanges) -> bool:
        """Return True for a deleted configuration file, or a pyproject.toml that has lost its [tool.bmllint]."""
        workspace = self.workspace
        if not workspace.configurations.is_discovery_enabled or workspace.is_excluded(path):
            return False
        loaded = {workspace.get_identity(each.path) for each in workspace.configurations.list_loaded()}
        if workspace.get_identity(path) in loaded or not os.path.isdir(os.path.dirname(path) or os.curdir):
            return False
        return os.path.basename(path).lower() == CONFIG_NAME or any(
            b"tool.bmllint" in content for content in changes.read_previous_versions([path])
        )
