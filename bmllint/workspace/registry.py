"""The registry of input file types."""

from collections.abc import Container

from bmllint.core.filesystem import STDIN
from bmllint.workspace.binary import BinaryFileType
from bmllint.workspace.configuration import ConfigurationFileType
from bmllint.workspace.file_type import FileType
from bmllint.workspace.generated import find_generated_code
from bmllint.workspace.model_inputs import ModelInputs
from bmllint.workspace.onnx import OnnxDataFileType, OnnxFileType
from bmllint.workspace.plc import PlcFileType
from bmllint.workspace.vectors import VectorsFileType
from bmllint.workspace.workspace import Workspace
from bmllint.workspace.xml import XmlFileType

ONNX_DATA_FILE_TYPE = OnnxDataFileType()
PLC_FILE_TYPE = PlcFileType()
CONFIGURATION_FILE_TYPE = ConfigurationFileType()
FILE_TYPES: tuple[FileType, ...] = (
    XmlFileType(),
    VectorsFileType(),
    OnnxFileType(),
    ONNX_DATA_FILE_TYPE,
    PLC_FILE_TYPE,
    BinaryFileType(),
    CONFIGURATION_FILE_TYPE,
)


def detect_file_type(path: str) -> FileType | None:
    for file_type in FILE_TYPES:
        if file_type.matches_path(path):
            return file_type
    return None


def resolve_model_inputs(model: str, workspace: Workspace, only: Container[str] | None = None) -> ModelInputs:
    """Return the model's settings and input files. `only` restricts the discovered file types, by name."""
    settings = workspace.get_settings(model)
    if model == STDIN:
        return ModelInputs(model, settings)
    file_types = FILE_TYPES if only is None else [file_type for file_type in FILE_TYPES if file_type.name in only]
    discovered = {
        file_type.name: evidence
        for file_type in file_types
        if (evidence := file_type.find_evidence(model, settings, workspace))
    }
    vectors, onnx, callers, binary = map(discovered.get, ("vectors", "onnx", "plc", "binary"))
    generated = find_generated_code(model, workspace) if PLC_FILE_TYPE in file_types else None
    return ModelInputs(model, settings, vectors, onnx, callers, binary, generated)
