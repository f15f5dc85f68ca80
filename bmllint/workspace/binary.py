"""Binary models (.bml), whose format is not readable. One without an XML twin is checked through its ONNX source."""

from collections.abc import Iterable, Iterator, Sequence

from bmllint.config.settings import Settings
from bmllint.diagnostics.coverage import CheckKind, Coverage, CoverageStatus
from bmllint.workspace.file_type import FileType
from bmllint.workspace.skipped_files import BinaryReason, SkipReason
from bmllint.workspace.workspace import Workspace


class BinaryFileType(FileType):
    name, display_name, suffixes = "binary", "a binary model", (".bml",)

    def is_model(self, path: str, workspace: Workspace, named: bool) -> bool:
        return named and not workspace.find_binary_source(path)  # the check then reports the file type

    def find_dependent_models(self, path: str, workspace: Workspace) -> Iterable[str]:
        return filter(None, [workspace.find_binary_source(path)])

    def find_evidence(self, model: str, settings: Settings, workspace: Workspace) -> str | None:
        return workspace.find_binary_twin(model)

    def get_skip_reason(self, path: str, workspace: Workspace) -> SkipReason | None:
        source = workspace.find_binary_source(path)
        is_covered = workspace.find_sibling_file(path, ".xml") or (source and not workspace.is_excluded(source))
        return None if is_covered else SkipReason.BINARY_MODEL

    def check_files(self, paths: Sequence[str], models: Sequence[str], workspace: Workspace) -> Iterator[Coverage]:
        for path in paths:
            if self.get_skip_reason(path, workspace):
                yield Coverage(CheckKind.FILE, CoverageStatus.NOT_CHECKED, BinaryReason.MODEL, subject=path)
