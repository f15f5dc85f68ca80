"""Finds the models to check from the paths on the command line."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from bmllint.core.filesystem import STDIN
from bmllint.core.path_arguments import expand_glob
from bmllint.diagnostics.coverage import Coverage
from bmllint.workspace.file_type import FileSubject, FileType
from bmllint.workspace.generated import STRUCT_SUFFIX, find_orphaned_code, find_source_models
from bmllint.workspace.problems import CannotCheck
from bmllint.workspace.registry import FILE_TYPES, ONNX_DATA_FILE_TYPE, PLC_FILE_TYPE, detect_file_type
from bmllint.workspace.skipped_files import SkippedFile, SkipReason
from bmllint.workspace.workspace import MODEL_SUFFIXES, Workspace


class Discovery:
    """`models` also includes unreadable files and files that may be corrupt models."""

    def __init__(self, paths: Sequence[str], workspace: Workspace) -> None:
        self.workspace = workspace
        self.excluded: dict[str, str] = {}  # path -> the configuration file that excludes it
        self._models: dict[str, str] = {}  # by identity
        self._other_files: dict[FileType, dict[str, str]] = {
            file_type: {} for file_type in FILE_TYPES
        }  # non-model files
        self._unreadable: list[FileSubject] = []
        self._add_arguments(paths)
        self.models = list(self._models.values())
        self._add_aliases()
        self.skipped = sum(
            len(paths) for file_type, paths in self._group_other_files().items() if file_type.name == "xml"
        )

    def check_other_files(self) -> Iterator[FileSubject | Coverage]:
        """Yield the problems of the non-model files, and records of skipped checks."""
        yield from self._unreadable
        files = [model for model in self.models if model != STDIN]
        for file_type, paths in self._group_other_files().items():
            yield from file_type.check_files(paths, files, self.workspace)
            if file_type is PLC_FILE_TYPE:
                yield from find_orphaned_code(paths, self.workspace)

    def list_skipped_files(self) -> list[SkippedFile]:
        """Return the files with a model suffix that are excluded, or are neither a model nor the input of one."""
        skipped_files = [
            SkippedFile(path, SkipReason.EXCLUDED, configuration)
            for path, configuration in self.excluded.items()
            if path.lower().endswith((*MODEL_SUFFIXES, ".bml"))
            and self.workspace.get_identity(path) not in self._models
        ]
        for file_type, paths in self._group_other_files().items():
            skipped_files += [
                SkippedFile(path, reason)
                for path in paths
                if (reason := file_type.get_skip_reason(path, self.workspace))
            ]
        return skipped_files

    def _group_other_files(self) -> dict[FileType, list[str]]:
        return {
            file_type: [path for key, path in paths_by_identity.items() if key not in self._models]
            for file_type, paths_by_identity in self._other_files.items()
        }

    def _add_arguments(self, paths: Sequence[str]) -> None:
        expanded_paths = [
            (path, path != argument) for argument in paths or [os.curdir] for path in expand_glob(argument)
        ]
        self.workspace.set_arguments([path for path, _ in expanded_paths if path != STDIN])
        for path, matched in expanded_paths:
            if path != STDIN and os.path.isdir(path):
                self._add_directory(os.path.normpath(path))
            else:
                self._add_file(path, named=not (matched or self.workspace.settings.skip_non_models))

    def _add_aliases(self) -> None:
        """Add each model's paths through directory symlinks, so that its settings do not depend on the arguments."""
        workspace = self.workspace
        if not workspace.configurations.list_loaded():
            return
        for identity, model in self._models.items():
            if model != STDIN and workspace.find_repository_root(os.path.dirname(model)):
                for path in workspace.find_paths_through(model):
                    if workspace.get_identity(path) == identity and not workspace.is_excluded(path):
                        self._add_model(path)

    def _add_directory(self, directory: str) -> None:
        known_errors, projects = self.workspace.get_read_errors(), []
        for path in self.workspace.walk_files(directory):
            if (file_type := detect_file_type(path)) and not self._is_excluded(path):
                self._classify_file(path, file_type, named=False)
                if path.lower().endswith(".bml"):  # its source may be in a sibling directory
                    projects.append(file_type.find_dependent_models(path, self.workspace))
                if file_type.project_suffixes and path.lower().endswith(file_type.project_suffixes):
                    projects.append(file_type.find_dependent_models(path, self.workspace))
                if path.lower().endswith(STRUCT_SUFFIX):
                    projects.append(find_source_models(path, self.workspace))
        self._add_models(chain(*projects))
        for path, reason in self.workspace.get_read_errors().items():
            if path not in known_errors and not self.workspace.is_excluded(os.path.join(path, "any.xml")):
                self._unreadable.append(FileSubject(path, CannotCheck(f"cannot read {path or os.curdir}: {reason}")))

    def _add_file(self, path: str, named: bool) -> None:
        """Add a model, or the models that depend on a non-model file."""
        if path == STDIN or not os.path.exists(path):
            self._add_model(path)
        elif named or not self._is_excluded(path):
            file_type = detect_file_type(path)
            is_model = file_type and self._classify_file(path, file_type, named)
            if not (is_model and named):  # in the hook, an ONNX file may be both a model and the source of one
                self._add_dependents(path, file_type, named)

    def _add_dependents(self, path: str, file_type: FileType | None, named: bool) -> None:
        # ONNX external data may have any name.
        models = list((file_type or ONNX_DATA_FILE_TYPE).find_dependent_models(path, self.workspace))
        if not path.lower().endswith(".xml"):
            models += self.workspace.find_models_using(path)
        models += find_source_models(path, self.workspace)
        self._add_models(models)
        if named and not (file_type or models):
            self._add_model(path)

    def _add_models(self, paths: Iterable[str]) -> None:
        for path in paths:
            if (file_type := detect_file_type(path)) and not self._is_excluded(path):
                self._classify_file(path, file_type, named=False)

    def _classify_file(self, path: str, file_type: FileType, named: bool) -> bool:
        if is_model := file_type.is_model(path, self.workspace, named):
            self._add_model(path)
        else:
            self._add_other_file(path, file_type)
        return is_model

    def _add_other_file(self, path: str, file_type: FileType) -> None:
        self._other_files[file_type].setdefault(self.workspace.get_identity(path), path)

    def _add_model(self, path: str) -> None:
        if (first := self._models.setdefault(self.workspace.get_identity(path), path)) != path:
            aliases = self.workspace.aliases.setdefault(first, [])
            aliases += [path] if path not in aliases else []

    def _is_excluded(self, path: str) -> bool:
        if configuration := self.workspace.configurations.find_excluding_config(path):
            self.excluded[path] = configuration.path
        return configuration is not None
