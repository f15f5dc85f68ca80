"""Compares the working tree with a git revision."""

import os
from collections.abc import Iterable, Sequence
from tempfile import TemporaryDirectory

from bmllint.config.settings import Settings
from bmllint.core.directory_cache import list_ancestors
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import make_relative_path
from bmllint.core.formatting import quote_text
from bmllint.model_diff.changeset import Mapper, compare_all
from bmllint.model_diff.compare import compare_models
from bmllint.model_diff.file_matching import resolve_pair_inputs
from bmllint.model_diff.git_configuration import RevisionConfiguration
from bmllint.model_diff.git_tree import Revision
from bmllint.model_diff.old_revision import OldConfiguration, is_model_file, rebase_path
from bmllint.model_diff.result import ChangeSet, Difference
from bmllint.model_diff.snapshot import ModelSnapshot, list_companion_files, list_source_files
from bmllint.workspace.discovery import Discovery
from bmllint.workspace.workspace import Workspace


def compare_file(name: str, path: str, workspace: Workspace) -> Difference:
    with TemporaryDirectory(prefix="bmllint-") as temporary_directory:
        revision = Revision(name, path, temporary_directory)
        old_source, worktree_path = RevisionSource(revision, (), workspace), revision.to_worktree_path(path)
        configuration = old_source.load_configurations([worktree_path]).get(worktree_path)
        inputs, changes = resolve_pair_inputs(path, configuration, old_source, workspace)
        new = ModelSnapshot.read(path, inputs)
        old_file = path
        paths = [worktree_path, *list_source_files(worktree_path, workspace)]
        if not all(map(old_source.is_unchanged, [*paths, *list_companion_files(worktree_path)])):
            old_source.fetch(paths)
            old_file = old_source.get_old_file(worktree_path)
        if not os.path.isfile(old_file):
            raise UsageError(
                f"{path} does not exist in the revision {quote_text(name)}, so there is nothing to compare with"
            )
        old = ModelSnapshot.read(old_file, inputs, old_source.get_old_name(path))
        return compare_models(old, new, changes)  # reads the old external data in temporary_directory


def compare_many(name: str, paths: Sequence[str], workspace: Workspace, mapper: Mapper) -> ChangeSet:
    """Compare the models under `paths`, or the whole working tree if `paths` is empty."""
    with TemporaryDirectory(prefix="bmllint-") as temporary_directory:
        revision = Revision(name, paths[0] if paths else os.curdir, temporary_directory)
        worktree_paths = [revision.to_worktree_path(path) for path in paths] or [revision.root]
        # A path that exists only in the revision was deleted. Any other missing path is a pattern or an error.
        present = [
            make_relative_path(worktree_path)
            for worktree_path in worktree_paths
            if os.path.lexists(worktree_path) or not revision.resolve(worktree_path)
        ]
        models = map(make_relative_path, Discovery(present, workspace).models if present else ())
        old_source = RevisionSource(
            revision, [make_relative_path(worktree_path) for worktree_path in worktree_paths], workspace
        )
        return compare_all(name, "working tree", models, old_source, workspace, mapper)


class RevisionSource:
    """The `OldVersionSource` for a git revision."""

    def __init__(self, revision: Revision, paths: Sequence[str], workspace: Workspace) -> None:
        self._revision, self._paths = revision, paths
        self._configuration = RevisionConfiguration(revision, workspace)
        self._listed_files: list[str] = []
        self._converted_models: list[str] = []  # those with a configured ONNX source
        self.errors: dict[str, str] = {}

    def list_files(self) -> Iterable[str]:
        errors: dict[str, str] = {}
        for root in self._paths:
            for path in self._revision.list_files(os.path.abspath(root), errors):
                self._listed_files.append(path)
                yield make_relative_path(path)
        self.errors = {make_relative_path(directory): reason for directory, reason in errors.items()}

    def is_unchanged(self, path: str) -> bool:
        return self._revision.is_unchanged(os.path.abspath(path))

    def fetch(self, paths: Sequence[str]) -> None:
        revision, requested = self._revision, [os.path.abspath(path) for path in paths]
        revision.check_out(requested)
        revision.check_out(
            rebase_path(companion, os.path.dirname(revision.get_copy_path(path)), os.path.dirname(path))
            for path in requested
            for companion in list_companion_files(revision.get_copy_path(path))
        )

    def load_configurations(self, paths: Sequence[str]) -> dict[str, OldConfiguration]:
        loaded = self._configuration.load([os.path.abspath(path) for path in paths])
        self._converted_models = [
            path
            for path, (settings, _, _) in loaded.items()
            if settings and (settings.onnx or any(fields.get("onnx") for fields in settings.per_engine.values()))
        ]
        return {path: configuration for path in paths if (configuration := loaded.get(os.path.abspath(path)))}

    def select_settings(self, old: Settings, new: Settings) -> tuple[Settings, Settings]:
        return old, new

    def select_models(self, paths: Sequence[str]) -> set[str]:
        if not paths:
            return set()
        # Whether a file was a model depends on the files with its stem, and on the models that name it as their source.
        stems = {os.path.splitext(os.path.basename(path))[0].lower() for path in paths}
        related = [path for path in self._listed_files if _get_stems(os.path.basename(path)) & stems]
        has_onnx = any(path.lower().endswith(".onnx") for path in paths)
        self._revision.check_out(related + self._converted_models * has_onnx)
        old_files = {path: self.get_old_file(path) for path in paths}
        try:
            with self._configuration.open_workspace() as workspace:
                return {path for path in paths if is_model_file(os.path.relpath(old_files[path]), workspace)}
        except UsageError:  # the old configuration cannot be read
            return {path for path in paths if is_model_file(old_files[path], Workspace({}, False))}

    def get_old_file(self, path: str) -> str:
        return self._revision.get_copy_path(os.path.abspath(path))

    def get_old_name(self, path: str) -> str:
        return f"{self._revision.name}:{path}"

    def filter_ignored(self, added: list[str]) -> list[str]:
        ignored = set(map(os.path.normcase, self._revision.list_ignored() if added else ()))
        return [
            path
            for path in added
            if path in self._paths or ignored.isdisjoint(list_ancestors(os.path.normcase(os.path.abspath(path))))
        ]


def _get_stems(path: str) -> set[str]:
    """For NAME.vectors.csv, return NAME.vectors and NAME."""
    stem = os.path.splitext(path.lower())[0]
    return {stem, os.path.splitext(stem)[0]}
