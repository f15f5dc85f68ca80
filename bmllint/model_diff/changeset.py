"""Compares two files, or the models of two sets of files."""

import os
from collections.abc import Callable, Iterable, Sequence

from bmllint.core.errors import UsageError
from bmllint.core.filesystem import STDIN, InMemoryFile
from bmllint.model_diff.compare import compare_models
from bmllint.model_diff.configuration_diff import find_configuration_changes
from bmllint.model_diff.file_matching import FilePair, match_files
from bmllint.model_diff.gate_settings import fill_missing_settings, select_stricter_settings
from bmllint.model_diff.old_revision import DirectorySource, OldVersionSource
from bmllint.model_diff.result import ChangeSet, ChangeStatus, Difference, ModelChange
from bmllint.model_diff.snapshot import ModelSnapshot
from bmllint.workspace.discovery import Discovery
from bmllint.workspace.registry import resolve_model_inputs
from bmllint.workspace.workspace import Workspace

# Like `map`; the command brings one that uses several processes.
type Mapper = Callable[[Callable[[FilePair], ModelChange | None], Sequence[FilePair]], Iterable[ModelChange | None]]


def compare_files(old: str | InMemoryFile, new: str | InMemoryFile, workspace: Workspace) -> Difference:
    """Compare two models. An `InMemoryFile` has the bytes of an XML or ONNX file."""
    old_inputs, new_inputs = (
        resolve_model_inputs(path if isinstance(path, str) else STDIN, workspace, ["vectors"]) for path in (old, new)
    )
    # A candidate model is often outside the directories that the configuration covers.
    is_candidate = old_inputs.settings.contracts and not new_inputs.settings.contracts
    old_settings, settings = fill_missing_settings(
        old_inputs.settings, (old_inputs if is_candidate else new_inputs).settings
    )
    inputs = new_inputs._replace(
        settings=select_stricter_settings(old_settings, settings),
        paired_vectors=new_inputs.paired_vectors or old_inputs.paired_vectors,
    )
    changes = find_configuration_changes(old_settings, settings)
    return compare_models(ModelSnapshot.read(old, inputs), ModelSnapshot.read(new, inputs), changes)


def compare_directories(old: str, new: str, workspace: Workspace, mapper: Mapper) -> ChangeSet:
    models = map(os.path.normpath, Discovery([new], workspace).models)
    return compare_all(old, new, models, DirectorySource(old, new, workspace), workspace, mapper)


def compare_all(
    old: str,
    new: str,
    models: Iterable[str],
    old_source: OldVersionSource,
    workspace: Workspace,
    mapper: Mapper,
) -> ChangeSet:
    pairs, decided, unchanged = match_files(models, old_source, workspace)
    if not (pairs or decided or unchanged):
        raise UsageError(f"no model found in {old} or {new}; a gate does not pass by comparing nothing")
    compared = list(filter(None, mapper(_compare_pair, pairs)))
    changes = sorted(compared + decided, key=lambda model: model.path)
    return ChangeSet(old, new, changes, unchanged + len(pairs) - len(compared))


def _compare_pair(pair: FilePair) -> ModelChange | None:
    """Return None if only formatting, encoding or spelling differ."""
    path, inputs, old_file, old_name, moved_from, configuration_changes = pair
    try:
        new = ModelSnapshot.read(path, inputs)
        if old_file is None:
            return ModelChange(
                path,
                ChangeStatus.ADDED,
                note=new.describe(),
                is_evaluable=new.is_evaluable,
                has_limit=inputs.settings.max_change is not None,
            )
        difference = compare_models(ModelSnapshot.read(old_file, inputs, old_name), new, configuration_changes)
    except UsageError as error:
        return ModelChange(path, ChangeStatus.FAILED, moved_from, note=str(error))
    if moved_from:
        return ModelChange(path, ChangeStatus.MOVED, moved_from, difference)
    return (
        ModelChange(path, ChangeStatus.CHANGED, None, difference, has_limit=difference.has_limit)
        if difference.changed
        else None
    )
