"""Files that a run found and did not check."""

from enum import Enum, StrEnum
from typing import NamedTuple


class SkipReason(Enum):
    """The values are public: they appear in the JSON report."""

    EXCLUDED = "excluded"
    OTHER_XML = "other-xml"
    UNSELECTED_ONNX = "unselected-onnx"  # neither a model's source, nor selected by a table or vectors
    BINARY_MODEL = "binary-model"  # a .bml file without an XML or ONNX file of the same name


class BinaryReason(StrEnum):
    """Coverage reasons. The record's `subject` is the path of the file that was not checked."""

    MODEL = "binary-model"
    VECTORS = "vectors-of-binary-model"  # parameters: model
    PARAMETERS = "source-of-binary-model"  # parameters: source, which was checked instead
    UNKNOWN_LAYOUT = "source-of-unknown-layout"  # parameters: source, which replaced the parameters of the XML file


class SkippedFile(NamedTuple):
    path: str
    reason: SkipReason
    configuration: str | None = None  # the file that excludes `path`
