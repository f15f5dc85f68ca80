"""Classifies the models of two file sets as unchanged, changed, added, deleted or moved."""

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from hashlib import sha256
from typing import NamedTuple

from bmllint.core.errors import UsageError
from bmllint.core.filesystem import read_bytes
from bmllint.linter.pipeline import load_structure
from bmllint.model_diff.configuration_diff import find_configuration_changes
from bmllint.model_diff.gate_settings import select_stricter_settings
from bmllint.model_diff.interface_diff import ClassifiedChange
from bmllint.model_diff.old_revision import OldConfiguration, OldVersionSource
from bmllint.model_diff.result import Change, ChangeStatus, ModelChange
from bmllint.model_diff.snapshot import list_companion_files, list_source_files
from bmllint.workspace.model_inputs import ModelInputs
from bmllint.workspace.registry import resolve_model_inputs
from bmllint.workspace.workspace import MODEL_SUFFIXES, Workspace
from bmllint.workspace.xml import may_be_model


class FilePair(NamedTuple):
    """A model that may have changed. An added one has no old file."""

    path: str
    inputs: ModelInputs
    old_file: str | None = None
    old_name: str = ""
    moved_from: str | None = None
    configuration_changes: Sequence[ClassifiedChange] = ()


class FileMatches(NamedTuple):
    pairs: list[FilePair]
    decided: list[ModelChange]  # deleted models and unreadable paths
    unchanged: int


def match_files(models: Iterable[str], old_source: OldVersionSource, workspace: Workspace) -> FileMatches:
    """Match the current `models` with the files of `old_source`."""
    current_paths = set(models)
    old_paths = {path for path in old_source.list_files() if path.lower().endswith(MODEL_SUFFIXES)}
    spellings = {os.path.normcase(path): path for path in current_paths}
    old_paths = {spellings.get(os.path.normcase(path), path) for path in old_paths}
    errors = _collect_listing_errors(old_source, workspace)
    configurations = old_source.load_configurations(sorted(old_paths | current_paths))
    unchanged, candidates = 0, []
    for path in sorted(current_paths | old_paths):
        is_current, configuration = path in current_paths, configurations.get(path)
        is_excluded = not is_current and workspace.is_excluded(path)
        if is_excluded and (configuration is None or configuration.settings is None or configuration.is_excluded):
            continue
        try:
            related = [*list_companion_files(path), *list_source_files(path, workspace)] if is_current else []
            if (
                not all(map(old_source.is_unchanged, [path, *related]))
                or is_excluded
                or (configuration and resolve_pair_inputs(path, configuration, old_source, workspace)[1])
            ):
                candidates.append(path)
            else:
                unchanged += is_current
        except UsageError as error:
            if not is_excluded:
                errors[path] = str(error)
    sources = [source for path in candidates for source in list_source_files(path, workspace)]
    old_source.fetch(list(dict.fromkeys(candidates + sources)))

    old_models = {path for path in candidates if path in current_paths and _may_be_model(old_source.get_old_file(path))}
    old_models |= old_source.select_models([path for path in candidates if path not in old_models])
    origins: dict[str, str] = {}  # the old path by the new one
    added, removed = [], []
    for path in candidates:
        if path in old_models and (path in current_paths or _may_be_model(path)):
            origins[path] = path
        elif path in old_models:
            removed.append(path)
        elif path in current_paths:
            added.append(path)
    added = old_source.filter_ignored(added)
    origins |= _find_moves({path: old_source.get_old_file(path) for path in removed}, added)

    pairs = [
        FilePair(path, resolve_model_inputs(path, workspace, ["vectors"])) for path in added if path not in origins
    ]
    for path, old in origins.items():
        inputs, changes = resolve_pair_inputs(path, configurations.get(old), old_source, workspace)
        if path not in current_paths and workspace.is_excluded(path):
            changes.append((False, Change("exclude", "now covers the model")))
        old_file, old_name = old_source.get_old_file(old), old_source.get_old_name(old)
        pairs.append(FilePair(path, inputs, old_file, old_name, None if old == path else old, changes))
    decided = [ModelChange(path, ChangeStatus.DELETED) for path in set(removed).difference(origins.values())]
    decided += [ModelChange(path, ChangeStatus.FAILED, note=reason) for path, reason in errors.items()]
    return FileMatches(pairs, decided, unchanged)


def resolve_pair_inputs(
    path: str, old: OldConfiguration | None, old_source: OldVersionSource, workspace: Workspace
) -> tuple[ModelInputs, list[ClassifiedChange]]:
    """Return the inputs by which the model `path` is judged, and the changes of its configuration."""
    inputs = resolve_model_inputs(path, workspace, ["vectors"])
    if old and old.error:
        return inputs, [
            (False, Change("the old configuration", "cannot be read, so its limits do not apply", old.error))
        ]
    if old is None or old.settings is None:
        return inputs, []
    old_settings, settings = old_source.select_settings(old.settings, inputs.settings)
    inputs = inputs._replace(settings=select_stricter_settings(old_settings, settings))
    return inputs, find_configuration_changes(old_settings, settings)


def _collect_listing_errors(old_source: OldVersionSource, workspace: Workspace) -> dict[str, str]:
    errors = {
        path: f"cannot read {path}: {reason}"
        for path, reason in workspace.get_read_errors().items()
        if os.path.isdir(path)
    }
    errors |= old_source.errors
    return {path: reason for path, reason in errors.items() if not workspace.is_excluded(os.path.join(path, "any.xml"))}


def _may_be_model(path: str) -> bool:
    """Return True for an existing ONNX file, and for an XML file that is not another kind of document."""
    return os.path.isfile(path) and (path.lower().endswith(".onnx") or may_be_model(path))


def _find_moves(removed: Mapping[str, str], added: Sequence[str]) -> dict[str, str]:
    """Return the old path of each added model with the bytes, parameters or file name of a removed model."""
    origins: dict[str, str] = {}
    for compute_key in _MOVE_KEYS:
        taken = set(origins.values())
        if len(origins) in (len(removed), len(added)):
            break
        unmatched: dict[Hashable, list[str]] = defaultdict(list)
        for path, old_file in removed.items():
            if path not in taken and (key := _try_compute_key(compute_key, old_file)):
                unmatched[key].append(path)
        for path in added:
            if unmatched and path not in origins and (same := unmatched.get(_try_compute_key(compute_key, path))):
                origins[path] = same.pop(0)
    return origins


def _try_compute_key(compute_key: Callable[[str], Hashable], path: str) -> Hashable:
    try:
        return compute_key(path)
    except UsageError:  # the comparison reports the read error
        return None


def _hash_file(path: str) -> bytes:
    return sha256(read_bytes(path)).digest()


def _hash_parameters(path: str) -> Hashable:
    engines = load_structure(path, read_bytes(path)).engines
    return tuple(sha256(array.tobytes()).digest() for engine in engines for array in engine.arrays().values())


def _get_file_name(path: str) -> str:
    return os.path.basename(path).lower()


# In order of decreasing reliability.
_MOVE_KEYS: tuple[Callable[[str], Hashable], ...] = (
    lambda path: (_get_file_name(path), _hash_file(path)),
    _hash_file,
    _hash_parameters,
    _get_file_name,
)
