"""Links the files that `bmllint generate` wrote to their models. They are found by name, before any is read."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from bmllint.config.merge import merge_layers
from bmllint.core.directory_cache import list_ancestors
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import decode_text, make_relative_path, read_bytes
from bmllint.workspace.file_type import FileSubject
from bmllint.workspace.generated_problems import OrphanedCode
from bmllint.workspace.model_inputs import GeneratedCode
from bmllint.workspace.onnx import OnnxFileType
from bmllint.workspace.workspace import Workspace

if TYPE_CHECKING:
    from bmllint.plc.generated_header import GeneratedFile

STRUCT_SUFFIX = "puts.tcdut"  # of ST_NAMEInputs.TcDUT and ST_NAMEOutputs.TcDUT


class _GeneratedIndex(NamedTuple):
    files_by_model: dict[str, list[GeneratedFile]]  # by identity
    models_by_file: dict[str, list[str]]  # by identity
    orphans: list[GeneratedFile]


def find_generated_code(model: str, workspace: Workspace) -> GeneratedCode | None:
    configurations = workspace.configurations
    if workspace.get_settings(model).plc is False or not (index := _get_index(model, workspace)).files_by_model:
        return None
    files = index.files_by_model.get(workspace.get_identity(model))
    if not (files and (configurations.is_discovery_enabled or configurations.list_loaded())):
        return None
    settings = merge_layers([layer for layer in workspace.get_layers(model) if layer.origin is not None])
    config = None if configurations.is_discovery_enabled else configurations.list_loaded()[0].path
    return GeneratedCode(files, settings, config)


def find_source_models(path: str, workspace: Workspace) -> list[str]:
    """Return the models against which `path` is checked, if it is a generated file."""
    if not path.lower().endswith((STRUCT_SUFFIX, ".tcpou")):
        return []
    return _get_index(path, workspace).models_by_file.get(workspace.get_identity(path), [])


def find_orphaned_code(paths: Sequence[str], workspace: Workspace) -> Iterator[FileSubject]:
    """Yield each block without a model, if `paths` has one of its files or a deleted file named like its model."""
    roots = {workspace.find_search_root(path) for path in paths}
    orphans = [file for root in sorted(roots) for file in workspace.compute_once(_build_index, root, workspace).orphans]
    if not orphans:
        return
    identities, names = set(map(workspace.get_identity, paths)), set(map(os.path.basename, paths))
    by_block: dict[tuple[str, str], GeneratedFile] = {}
    for file in orphans:
        is_in_run = workspace.get_identity(file.path) in identities or os.path.basename(file.model_path) in names
        if is_in_run and workspace.get_settings(file.path).plc is not False:
            by_block.setdefault((file.name, file.model_path), file)
    for file in by_block.values():
        yield FileSubject(file.path, OrphanedCode(file.name, file.model_path, file.locate_field("model")))


def resolve_source_model(file: GeneratedFile) -> str | None:
    """Return the model that the header names. A moved or copied file finds it from the nearest common ancestor."""
    directory = os.path.realpath(os.path.dirname(file.path))
    tail = re.sub(r"^(?:\.\./)*", "", file.model_path)
    candidates = [os.path.join(directory, file.model_path), *(os.path.join(a, tail) for a in list_ancestors(directory))]
    if file.model_path.lower().endswith(".onnx"):  # the source may be removed after the conversion
        candidates += [f"{os.path.splitext(candidate)[0]}.xml" for candidate in candidates]
    return next((make_relative_path(path) for path in map(os.path.normpath, candidates) if os.path.isfile(path)), None)


def _get_index(path: str, workspace: Workspace) -> _GeneratedIndex:
    return workspace.compute_once(_build_index, workspace.find_search_root(path), workspace)


def _build_index(search_root: str, workspace: Workspace) -> _GeneratedIndex:
    index = _GeneratedIndex({}, {}, [])
    for file in _iter_generated_files(workspace.list_files(search_root), workspace):
        if (source := resolve_source_model(file)) is None:
            index.orphans.append(file)
            continue
        models = index.models_by_file[workspace.get_identity(file.path)] = _list_checked_models(source, workspace)
        for model in models:
            index.files_by_model.setdefault(workspace.get_identity(model), []).append(file)
    return index


def _list_checked_models(source: str, workspace: Workspace) -> list[str]:
    """Return `source`, or its converted XML if `source` is an ONNX file that is checked only as the XML's source."""
    onnx = OnnxFileType()
    with suppress(UsageError):  # only a run that checks `source` reports its invalid configuration
        if onnx.matches_path(source) and not onnx.is_model(source, workspace, named=False):
            return onnx.find_dependent_models(source, workspace) or [source]
    return [source]


def _iter_generated_files(paths: Sequence[str], workspace: Workspace) -> Iterator[GeneratedFile]:
    structs = [path for path in paths if path[-len(STRUCT_SUFFIX) :].lower() == STRUCT_SUFFIX]
    matches = [re.fullmatch(r"st_(\w+?)(?:in|out)puts\.tcdut", os.path.basename(path).lower()) for path in structs]
    if not any(matches):
        return
    pou_names = {f"fb_{match[1]}{suffix}.tcpou" for match in matches if match for suffix in ("", "tests")}
    pous = [path for path in paths if os.path.basename(path).lower() in pou_names]
    for path in map(make_relative_path, (*pous, *(path for path, match in zip(structs, matches) if match))):
        with suppress(UsageError):  # the PLC analysis reports an unreadable file
            if not workspace.is_excluded(path) and "// bmllint-" in (text := decode_text(read_bytes(path))):
                from bmllint.plc.generated_header import parse_generated_file

                if file := parse_generated_file(path, text):
                    yield file
