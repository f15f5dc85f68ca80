"""The reason codes of the linter's coverage records. Each comment lists the fields that the record sets."""

from enum import StrEnum

from bmllint.diagnostics.coverage import CheckKind, Coverage, CoverageStatus, PlcCall

__all__ = [
    "CheckKind",
    "Coverage",
    "CoverageStatus",
    "EvidenceReason",
    "FileReason",
    "GateReason",
    "NumbersReason",
    "OnnxReason",
    "PlcCall",
    "RulesReason",
    "RuntimeReason",
    "StructureReason",
]


class FileReason(StrEnum):
    UNREADABLE = "file-unreadable"
    INTERRUPTED = "run-interrupted"
    ABORTED = "check-aborted"


class RulesReason(StrEnum):
    DISABLED = "rules-disabled"  # codes
    CHECK_DISABLED = "check-disabled"  # codes: the disabled rules without which `check` is not complete


class StructureReason(StrEnum):
    SCHEMA = "schema"
    CONSISTENCY = "configuration-against-parameters"
    UNKNOWN_LAYOUT = "unknown-layout"  # subject: the layout
    GRAPH = "graph-operators"
    FURTHER_OUTPUTS = "further-graph-outputs"  # outputs


class NumbersReason(StrEnum):
    SAMPLED = "numbers-sampled"  # engine_count
    INVALID_ENGINES = "invalid-engines"  # labels: empty for the whole model
    UNSUPPORTED_GRAPH = "unsupported-graph"  # subject: the kind of model


class EvidenceReason(StrEnum):
    """The reasons that apply to any kind of evidence."""

    ABSENT = "no-evidence"
    NOT_EVALUATED = "model-not-evaluated"  # for a gate: name, origin, has_labels


class OnnxReason(StrEnum):
    COMPARED = "onnx-compared"  # engine, subject: its label in a merged file, source, files
    NOT_COMPARED = "onnx-not-compared"  # labels: empty for the whole model, is_engine_selectable
    VECTORS_OF_XML = "vectors-include-xml-transformations"  # subject: the vectors file, xml_path


class GateReason(StrEnum):
    VERIFIED = "gate-verified"  # name, origin, has_labels, engine_count
    NOT_VERIFIED = "gate-not-verified"  # name, origin, has_labels


class RuntimeReason(StrEnum):
    SETUP_VERSION = "setup-version"
    NOT_CONVERTED = "not-converted"
