"""For rules on ONNX files."""

from bmllint.comparison.onnx.results import (
    CopiedThresholds,
    IncomparableSource,
    InfiniteThresholds,
    InputOrderMismatch,
    MissingScaler,
    OnnxAgreement,
    OnnxMismatch,
    ParitySample,
)
from bmllint.onnx.conversion import ClassifiedNode, Conversion, NodeRole
