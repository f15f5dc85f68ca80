"""Beckhoff ML XML."""

from bmllint.core.errors import UsageError
from bmllint.core.filesystem import LFS_POINTER, VECTORS_SUFFIX, decode_text, open_input
from bmllint.workspace.file_type import FileType
from bmllint.workspace.skipped_files import SkipReason
from bmllint.workspace.workspace import Workspace
from bmllint.xml import format_detection as sniff


class XmlFileType(FileType):
    name, display_name, suffixes = "xml", "a model", (".xml",)

    def is_model(self, path: str, workspace: Workspace, named: bool) -> bool:
        """Other XML with sibling vectors or a .bml file counts as a corrupt model, such as a failed download."""
        return (
            named
            or may_be_model(path)
            or any(workspace.find_sibling_file(path, suffix) for suffix in (VECTORS_SUFFIX, ".bml"))
        )

    def get_skip_reason(self, path: str, workspace: Workspace) -> SkipReason | None:
        return SkipReason.OTHER_XML

    def is_protected(self, path: str) -> bool:
        with open_input(path) as file:  # a Git LFS pointer may stand for a model
            return file.read(len(LFS_POINTER)) == LFS_POINTER or contains_model(path)


def may_be_model(path: str) -> bool:
    try:
        return sniff.detect_file_type(path) is not sniff.XmlFileType.OTHER_XML
    except UsageError:  # the check reports the read error
        return True


def contains_model(path: str) -> bool:
    """Return True for a model file. A JSON or text report may quote a model's tags, but does not start with one."""
    with open_input(path) as file:
        return (
            decode_text(file.read(sniff.HEAD_BYTES)).lstrip().startswith("<")
            and sniff.detect_file_type(path) is sniff.XmlFileType.MODEL
        )
