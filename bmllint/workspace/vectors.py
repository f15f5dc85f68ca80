"""NAME.vectors.csv, which belongs to the model NAME."""

import os
from collections.abc import Iterable, Iterator, Sequence

from bmllint.config.settings import Settings
from bmllint.core.filesystem import VECTORS_SUFFIX, make_relative_path
from bmllint.diagnostics.coverage import CheckKind, Coverage, CoverageStatus
from bmllint.workspace.file_type import FileSubject, FileType
from bmllint.workspace.problems import OrphanedVectors
from bmllint.workspace.skipped_files import BinaryReason
from bmllint.workspace.workspace import Workspace


class VectorsFileType(FileType):
    name, display_name, suffixes = "vectors", "a vectors file", (VECTORS_SUFFIX,)

    def find_dependent_models(self, path: str, workspace: Workspace) -> Iterable[str]:
        models = [model for suffix in (".xml", ".onnx") if (model := _find_model(path, suffix, workspace))]
        binary = None if models else _find_model(path, ".bml", workspace)
        return [source] if binary and (source := workspace.find_binary_source(binary)) else models[:1]

    def find_evidence(self, model: str, settings: Settings, workspace: Workspace) -> str | None:
        vectors_path = workspace.find_sibling_file(model, VECTORS_SUFFIX)
        if vectors_path is None and workspace.is_link(model):
            vectors_path = workspace.find_sibling_file(make_relative_path(os.path.realpath(model)), VECTORS_SUFFIX)
        if vectors_path is None and (binary := workspace.find_binary_twin(model)):
            vectors_path = workspace.find_sibling_file(binary, VECTORS_SUFFIX)
        return vectors_path

    def check_files(
        self, paths: Sequence[str], models: Sequence[str], workspace: Workspace
    ) -> Iterator[FileSubject | Coverage]:
        for path in paths:
            if self.find_dependent_models(path, workspace) or workspace.find_models_using(path):
                continue
            if binary := _find_model(path, ".bml", workspace):
                yield Coverage(
                    CheckKind.VECTORS,
                    CoverageStatus.NOT_CHECKED,
                    BinaryReason.VECTORS,
                    subject=path,
                    parameters={"model": binary},
                )
            else:
                directory = os.path.dirname(path)
                xml_names = [
                    name for name in workspace.list_directory(directory).files if name.lower().endswith(".xml")
                ]
                without_vectors = [
                    name
                    for name in xml_names
                    if not workspace.find_sibling_file(os.path.join(directory, name), VECTORS_SUFFIX)
                ]
                yield FileSubject(
                    path, OrphanedVectors(os.path.basename(path)[: -len(VECTORS_SUFFIX)], without_vectors[:200])
                )


def _find_model(path: str, suffix: str, workspace: Workspace) -> str | None:
    return workspace.find_sibling_file(path[: -len(".csv")], suffix)
