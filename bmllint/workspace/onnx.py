"""ONNX files: the source of a model, or a model before its conversion."""

import mmap
import os
import re

from bmllint.config.settings import Settings
from bmllint.core.directory_cache import list_ancestors
from bmllint.core.filesystem import VECTORS_SUFFIX, is_same_file, make_relative_path
from bmllint.workspace.file_type import FileType
from bmllint.workspace.skipped_files import SkipReason
from bmllint.workspace.workspace import Workspace
from bmllint.workspace.xml import may_be_model


class OnnxFileType(FileType):
    name, display_name, suffixes = "onnx", "an ONNX model", (".onnx",)

    def is_model(self, path: str, workspace: Workspace, named: bool) -> bool:
        """A discovered ONNX file is a model if it has a table or vectors that its converted XML does not share.

        So is the source of a .bml file that has no XML file.
        """
        if named:
            return not _find_configured_models(path, workspace)
        if workspace.find_binary_twin(path) and not _find_configured_models(path, workspace):
            return True
        tables, vectors = workspace.get_settings(path).contracts, workspace.find_sibling_file(path, VECTORS_SUFFIX)
        if not (tables or vectors):
            return False
        converted = self.find_dependent_models(path, workspace) or _find_configured_models(path, workspace)
        if not converted or (
            vectors and not workspace.find_sibling_file(path, ".xml") and not workspace.find_models_using(vectors)
        ):
            return True
        shared = [table for model in converted for table in workspace.get_settings(model).contracts]
        return any(all(table is not other for other in shared) for table in tables)

    def find_dependent_models(self, path: str, workspace: Workspace) -> list[str]:
        return [
            model
            for model in find_converted_candidates(path, workspace)
            if may_be_model(model) and is_same_file(_find_source(model, workspace) or model, path)
        ]

    def get_skip_reason(self, path: str, workspace: Workspace) -> SkipReason | None:
        is_source = workspace.find_models_using(path) or any(
            workspace.get_settings(model).onnx is None for model in self.find_dependent_models(path, workspace)
        )
        return None if is_source else SkipReason.UNSELECTED_ONNX

    def find_evidence(self, model: str, settings: Settings, workspace: Workspace) -> str | None:
        """Return the ONNX source of an XML model, or the converted XML of an ONNX model."""
        if self.matches_path(model):
            return workspace.find_sibling_file(model, ".xml")
        if settings.onnx is not None:
            return None
        source = _find_source(model, workspace)
        if source is None and os.path.islink(model):
            source = _find_source(make_relative_path(os.path.realpath(model)), workspace)
        return source


class OnnxDataFileType(FileType):
    """ONNX external data. Any file name is legal; `suffixes` lists the common ones."""

    name, display_name = "onnx-data", "the external data of an ONNX model"
    suffixes = (".data", ".onnx_data", ".bin", ".pb", ".weight", ".weights")

    def is_model(self, path: str, workspace: Workspace, named: bool) -> bool:
        return named and not (self.find_dependent_models(path, workspace) or workspace.find_models_using(path))

    def is_protected(self, path: str) -> bool:
        return path.lower().endswith((".onnx.data", ".onnx_data"))

    def find_dependent_models(self, path: str, workspace: Workspace) -> list[str]:
        onnx, models = OnnxFileType(), []
        for graph in workspace.compute_once(_list_ancestor_onnx_files, os.path.dirname(path), workspace):
            dependents = [*onnx.find_dependent_models(graph, workspace), *workspace.find_models_using(graph)]
            dependents += [graph] if onnx.is_model(graph, workspace, named=False) else []
            if (
                dependents
                and _may_reference(graph, path)
                and any(
                    is_same_file(data_path, path) for data_path in workspace.compute_once(_list_external_files, graph)
                )
            ):
                models += dependents
        return models


def find_converted_candidates(path: str, workspace: Workspace) -> list[str]:
    """Return the XML files whose name and directory can pair them with the ONNX file `path`."""
    candidates = (workspace.find_sibling_file(path, ".xml"), workspace.find_in_sibling_directory(path, "xml"))
    return list(filter(None, candidates))


def _list_external_files(graph: str) -> list[str]:
    from bmllint.onnx.graph import list_external_files  # loads onnx and numpy

    return list_external_files(graph)


def _may_reference(graph: str, data_path: str) -> bool:
    """Return False if the ONNX file `graph` cannot name `data_path`. Unlike parsing, this does not import numpy."""
    try:
        with open(graph, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            name = os.fsencode(os.path.basename(data_path))
            if content.find(b"location") < 0:  # the key of a tensor's external_data entry
                return False
            return re.search(re.escape(name), content, re.IGNORECASE) is not None
    except OSError, ValueError:  # unreadable or empty
        return False


def _find_source(model: str, workspace: Workspace) -> str | None:
    return workspace.find_paired_file(model, "onnx")


def _find_configured_models(path: str, workspace: Workspace) -> list[str]:
    """Return the XML files for which an option or a configuration file sets `path` as the source."""
    return [model for model in workspace.find_models_using(path) if model.lower().endswith(".xml")]


def _list_ancestor_onnx_files(directory: str, workspace: Workspace) -> list[str]:
    """Return the ONNX files that may reference a file in `directory`: external data is in or below their own."""
    search_root, paths = os.path.abspath(workspace.find_search_root(os.path.join(directory, ""))), []
    for ancestor in list_ancestors(os.path.abspath(directory)):
        paths += workspace.compute_once(_list_onnx_files, ancestor, workspace)
        if ancestor == search_root:
            break
    return paths


def _list_onnx_files(absolute_directory: str, workspace: Workspace) -> list[str]:
    directory = "" if (directory := make_relative_path(absolute_directory)) == os.curdir else directory
    names = filter(OnnxFileType().matches_path, workspace.list_directory(directory).files)
    return [os.path.join(directory, name) for name in names]
