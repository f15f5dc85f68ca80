"""Resolves a model path on the controller to files of the repository."""

import filecmp
import os
import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from bmllint.core.filesystem import make_relative_path
from bmllint.core.formatting import format_list, quote_text
from bmllint.diagnostics.coverage import Coverage
from bmllint.plc.call_events import MissingModel, PathFault, TruncatedPath, UnloadablePath
from bmllint.plc.call_sites import ModelPath, PredictionInstance
from bmllint.plc.coverage import PlcReason, make_unchecked_record

_LOADABLE = (".xml", ".bml")
SUFFIXES = (*_LOADABLE, ".onnx")
_FILE_SUFFIX = re.compile(r"\.[a-z]\w*$")


class ModelResolution(NamedTuple):
    """The result of resolving the model paths of one instance."""

    models: dict[str, bool]  # model path -> whether the match is unambiguous
    faults: list[PathFault]
    unchecked: list[Coverage]
    loads_unknown: bool  # the instance may also load a model that is not in `models`


def _split_path(path: str) -> list[str]:
    return os.path.normpath(re.sub(r"[\\/]+", "/", path.lower())).replace(os.sep, "/").split("/")


def get_stem(path: str) -> str:
    """Return the lower-case file name of `path` without its suffix. Both separators are accepted."""
    return os.path.splitext(_split_path(path)[-1])[0]


def is_bare_suffix(path: ModelPath) -> bool:
    """Return True if an unknown prefix may be part of the file name of `path`."""
    return not (path.is_whole or re.search(r"[\\/]", path.tail))


def _count_common_prefix(first: Iterable[str], second: Iterable[str]) -> int:
    count = 0
    for one, other in zip(first, second):
        if one != other:
            break
        count += 1
    return count


def _split_directory(path: str) -> list[str]:
    return _split_path(os.path.abspath(path))[:-1]


def count_common_directories(first: str, second: str) -> int:
    return _count_common_prefix(_split_directory(first), _split_directory(second))


def _select_best(paths: Sequence[str], compute_score: Callable[[list[str]], tuple[int, ...]]) -> list[str]:
    scores = [compute_score(_split_directory(path)) for path in paths]
    best = max(scores, default=None)
    return [path for path, score in zip(paths, scores) if score == best]


def _find_longest_suffix_matches(paths: Sequence[str], directories: Sequence[str]) -> list[str]:
    return _select_best(paths, lambda candidate: (_count_common_prefix(reversed(candidate), reversed(directories)),))


def find_nearest_paths(origin: str, paths: Sequence[str]) -> list[str]:
    """Return the `paths` that share the longest directory prefix with `origin`, preferring the shallowest."""
    origin_directories = _split_directory(origin)
    return _select_best(paths, lambda candidate: (_count_common_prefix(candidate, origin_directories), -len(candidate)))


class ModelResolver:
    """An index of model files by stem. `rank(path)` is 0 for a non-model, 1 for a low-priority model, else 2.

    `find_source(path)` returns the ONNX file that is checked instead of a .bml file.
    """

    def __init__(
        self, files: Iterable[str], rank: Callable[[str], int], find_source: Callable[[str], str | None]
    ) -> None:
        self._rank = rank
        self._find_source = find_source
        self._by_stem: dict[str, list[str]] = {}
        for path in files:
            self._by_stem.setdefault(get_stem(path), []).append(path)

    def resolve_instance(self, instance: PredictionInstance, project: str) -> ModelResolution:
        resolution = ModelResolution({}, [], [], False)
        resolution.faults.extend(unloadable := list(_iter_unloadable_paths(instance, self._by_stem)))
        paths = [path for path in instance.paths if self._has_complete_filename(path)]
        # Drop paths that are a suffix of another: they arise while a directory variable is still empty.
        paths = [p for p in paths if not any(o.tail != p.tail and _has_path_suffix(o.tail, p.tail) for o in paths)]
        loads_unknown = any(not path.is_whole for path in instance.paths if not self._has_complete_filename(path))
        for path in paths:
            loads_unknown |= not self._resolve_path(instance, path, project, resolution)
        reason = instance.path_unknown_because
        if loads_unknown or not (paths or unloadable):
            incomplete_paths = [
                quote_text(path.tail) for path in instance.paths if not self._has_complete_filename(path)
            ]
            reason = reason or (
                f"{format_list(incomplete_paths, 2)} holds no whole name of a model file" if incomplete_paths else None
            )
        if reason:
            resolution.unchecked.append(
                make_unchecked_record(
                    PlcReason.UNKNOWN_MODEL_PATH, instance.name, cause=reason, has_known_paths=bool(paths)
                )
            )
        return resolution._replace(loads_unknown=loads_unknown or bool(reason or unloadable))

    def list_rejected_files(self, instance: PredictionInstance) -> list[str]:
        """Return the XML files that have the name of a model of `instance`, but whose content is not a model."""
        stems = dict.fromkeys(get_stem(path.tail) for path in instance.paths)
        return [path for stem in stems for path in self._by_stem.get(stem, ()) if not self._rank(path)]

    def _has_complete_filename(self, path: ModelPath) -> bool:
        """Return True if `path` has a complete file name.

        After an unknown prefix, a bare name must be the stem of one model and the suffix of no other.
        """
        stem, suffix = os.path.splitext(_split_path(path.tail)[-1])
        if not is_bare_suffix(path):
            return suffix in _LOADABLE
        matching_stems = [
            candidate
            for candidate in self._by_stem
            if candidate.endswith(stem) and self._find_checkable_models(candidate)
        ]
        return suffix in _LOADABLE and matching_stems == [stem]

    def _find_models(self, stem: str, suffix: str) -> list[str]:
        return [path for path in self._by_stem.get(stem, ()) if path.lower().endswith(suffix) and self._rank(path)]

    def _find_checkable_models(self, stem: str) -> list[str]:
        """Return the XML models named `stem`, or else the .bml files that have an ONNX source."""
        return self._find_models(stem, ".xml") or list(filter(self._find_source, self._find_models(stem, ".bml")))

    def _find_best_matches(self, stem: str, directories: Sequence[str], project: str) -> list[str]:
        longest = _find_longest_suffix_matches(self._find_checkable_models(stem), directories)
        best = max(map(self._rank, longest), default=0)
        matches = find_nearest_paths(project, [path for path in longest if self._rank(path) == best])
        return [
            make_relative_path(self._find_source(path) or path) if path.lower().endswith(".bml") else path
            for path in matches
        ]

    def _resolve_path(
        self, instance: PredictionInstance, path: ModelPath, project: str, resolution: ModelResolution
    ) -> bool:
        """Add the models or faults of `path` to `resolution`. Return True if it matches a model."""
        *directories, name = _split_path(path.tail)
        stem = os.path.splitext(name)[0]
        if path.cut:
            resolution.faults.append(TruncatedPath(instance.name, path, path.cut))
        if models := self._find_best_matches(stem, directories, project):
            is_sure = not path.is_shared and all(filecmp.cmp(models[0], other, False) for other in models[1:])
            resolution.models.update({model: is_sure or resolution.models.get(model, False) for model in models})
            return True
        if others := self._find_models(stem, ".bml") or self._find_models(stem, ".onnx"):
            resolution.unchecked.append(
                make_unchecked_record(PlcReason.OTHER_MODEL_FORMAT, instance.name, model=others[0])
            )
        else:
            sibling_models = self._find_models_in_directory(directories[-1]) if directories else []
            resolution.faults.append(MissingModel(instance.name, path, sibling_models))
        return False

    def _find_models_in_directory(self, name: str) -> list[str]:
        files = (path for paths in self._by_stem.values() for path in paths if path.lower().endswith(_LOADABLE))
        return [path for path in files if _split_directory(path)[-1] == name and self._rank(path)]


def _iter_unloadable_paths(instance: PredictionInstance, model_stems: Container[str]) -> Iterator[UnloadablePath]:
    """Yield the paths that name a file of another type, except those that may be the first part of a path."""
    paths = {path.tail.lower().rstrip(): path for path in instance.paths if path.tail.strip()}
    is_complete = not instance.path_unknown_because and all(path.is_whole for path in instance.paths)
    for tail, path in paths.items():
        suffix = match[0] if (match := _FILE_SUFFIX.search(tail)) else ""
        if suffix:
            is_unloadable = suffix not in _LOADABLE and not any(
                other.startswith((f"{tail}\\", f"{tail}/", f"{tail}.")) for other in paths
            )
        else:
            is_final = not path.uses_initial_value or get_stem(tail) in model_stems
            is_unloadable = is_complete and is_final and len(paths) == 1 and not tail.endswith(("\\", "/"))
        if is_unloadable:
            yield UnloadablePath(instance.name, path, suffix)


def _has_path_suffix(path: str, end: str) -> bool:
    components, suffix_components = _split_path(path), [name for name in _split_path(end) if name]
    return len(components) > len(_split_path(end)) and components[-len(suffix_components) :] == suffix_components
