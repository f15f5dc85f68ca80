"""Finds the models that a commit takes away from a PLC program. The current source no longer leads to them."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from bmllint.core.errors import UsageError
from bmllint.core.filesystem import read_bytes
from bmllint.workspace.git_changes import GitChanges
from bmllint.workspace.registry import PLC_FILE_TYPE
from bmllint.workspace.workspace import Workspace

_STRING_LITERAL = re.compile(rb"'([^'\n]*)'")
_MODEL_SUFFIX = re.compile(r"\.(?:xml|bml)$")


def find_formerly_called_models(plc_paths: Sequence[str], changes: GitChanges, workspace: Workspace) -> list[str]:
    """Return the XML files that have no caller, and that a string in the previous PLC source names."""
    plc_paths = [path for path in plc_paths if not workspace.is_excluded(path)]
    if not plc_paths:
        return []
    sources = [*changes.read_previous_versions(plc_paths), *_read_project_sources(plc_paths, workspace)]
    literals = {literal for source in sources for literal in _STRING_LITERAL.findall(source)}
    stems = {_get_stem(literal.decode(errors="replace")) for literal in literals}
    candidates = [
        path
        for path in workspace.list_files(workspace.find_search_root(plc_paths[0]))
        if path.lower().endswith(".xml") and _get_stem(path) in stems and not workspace.is_excluded(path)
    ]
    return [path for path in candidates if not _has_caller(path, workspace)]


def _has_caller(model: str, workspace: Workspace) -> bool:
    callers = PLC_FILE_TYPE.find_evidence(model, workspace.get_settings(model), workspace)
    return bool(callers and callers.links)


def _read_project_sources(plc_paths: Sequence[str], workspace: Workspace) -> Iterator[bytes]:
    """Yield the source below each changed file's project: the name may be in a file that is no longer used."""
    directories = dict.fromkeys(_find_project_directory(path, workspace) for path in plc_paths)
    for directory in filter(None, directories):
        for path in filter(PLC_FILE_TYPE.matches_path, workspace.walk_files(directory)):
            with suppress(UsageError):  # the check of the project reports it
                yield read_bytes(path)


def _find_project_directory(path: str, workspace: Workspace) -> str | None:
    names = [path]  # a deleted project file is not listed
    while path:
        path = os.path.dirname(path)
        names += workspace.list_directory(path).files
        if any(name.lower().endswith(PLC_FILE_TYPE.project_suffixes) for name in names):
            return path or os.curdir
    return None


def _get_stem(path: str) -> str:
    return _MODEL_SUFFIX.sub("", path.replace("\\", "/").rpartition("/")[2].lower())
