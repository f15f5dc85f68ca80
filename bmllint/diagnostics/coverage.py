"""The record of one check that ran or did not run. Only the reports turn it into a sentence."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from bmllint.diagnostics.finding import SourceRange


class CheckKind(StrEnum):
    """The values are public. Those of the evidence kinds are also the keys of `require`."""

    FILE = "file"
    RULES = "rules"
    STRUCTURE = "structure"
    NUMBERS = "numbers"
    VECTORS = "vectors"
    ONNX = "onnx"
    GATE = "output-range"
    PLC = "plc"
    RECORDING = "recording"
    CONTRACT = "contract"
    RUNTIME = "runtime-version"
    CONFIGURATION = "configuration"


class CoverageStatus(StrEnum):
    CHECKED = "checked"  # ran with its rules enabled, whatever they found
    NOT_CHECKED = "not-checked"


class PlcCall(NamedTuple):
    instance: str
    method: str
    path: str
    location: SourceRange = SourceRange()


class Coverage(NamedTuple):
    """`reason` is a member of the enum of the module that produces the record, and defines the other fields."""

    check: CheckKind
    status: CoverageStatus
    reason: StrEnum
    engine: int | None = None  # the engine ID; None for the whole model or run
    subject: str = ""  # a name, path or engine label
    parameters: Mapping[str, Any] = {}  # JSON-serializable values
    files: tuple[str, ...] = ()
    call: PlcCall | None = None

    @property
    def is_checked(self) -> bool:
        return self.status is CoverageStatus.CHECKED
