"""The base class of the input file types."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from bmllint.config.settings import Settings
from bmllint.diagnostics.coverage import Coverage
from bmllint.workspace.skipped_files import SkipReason
from bmllint.workspace.workspace import Workspace


class FileSubject(NamedTuple):
    """A rule subject in a non-model file."""

    path: str
    subject: object


class FileType:
    name: str
    display_name: str  # in messages, such as "a vectors file"
    suffixes: tuple[str, ...]  # in lower case
    project_suffixes: tuple[str, ...] = ()  # project files, whose models a directory check includes

    def matches_path(self, path: str) -> bool:
        return path.lower().endswith(self.suffixes)

    def is_model(self, path: str, workspace: Workspace, named: bool) -> bool:
        """Return True to check the file as a model. `named` is False in a directory scan and the hook."""
        return False

    def get_skip_reason(self, path: str, workspace: Workspace) -> SkipReason | None:
        """Return why a file that is not a model goes unchecked, or None if that needs no mention."""
        return None

    def is_protected(self, path: str) -> bool:
        """Return True if a report must not overwrite this file, even if the run does not read it."""
        return True

    def find_dependent_models(self, path: str, workspace: Workspace) -> Iterable[str]:
        """Return the models that a change to this file affects."""
        return ()

    def find_evidence(self, model: str, settings: Settings, workspace: Workspace) -> Any:
        """Return the evidence of this type that is discovered for `model` without configuration."""
        return None

    def check_files(
        self, paths: Sequence[str], models: Sequence[str], workspace: Workspace
    ) -> Iterable[FileSubject | Coverage]:
        """Check the non-model `paths` of this type, once per run. A Coverage records a skipped check."""
        return ()
