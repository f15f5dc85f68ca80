"""The coverage records of the PLC check."""

from enum import StrEnum
from typing import Any

from bmllint.diagnostics.coverage import CheckKind, Coverage, CoverageStatus, PlcCall
from bmllint.diagnostics.finding import SourceRange, TextLocation
from bmllint.diagnostics.line_index import resolve_spans


class PlcReason(StrEnum):
    """Each comment lists the fields that the record sets. A record of the run also has the parameter `project`."""

    INSTANCES_CHECKED = "plc-instances-checked"  # instances
    CALL_CHECKED = "plc-call-checked"  # call, engine (if exactly one), model, engines, is_engine_unknown
    CALL_FOR_OTHER_MODEL = "plc-call-for-other-model"  # call
    CALL_WITHOUT_MODEL = "plc-call-without-model"  # call
    MODEL_NOT_CHECKED = "plc-model-not-checked"  # call, models
    UNANALYSED_CODE = "plc-unanalysed-code"  # subject: the instance, cause, call (if it was parsed)
    UNKNOWN_INSTANCE = "plc-unknown-instance"  # call (without an instance), cause
    UNKNOWN_ARGUMENT = "plc-unknown-argument"  # call, subject: the parameter, cause
    UNKNOWN_BUFFER_LENGTH = "plc-unknown-buffer-length"  # call, subject: the parameter, cause
    UNKNOWN_CONCURRENCY = "plc-unknown-concurrency"  # subject: the instance, cause
    UNKNOWN_MODEL_PATH = "plc-unknown-model-path"  # subject: the instance, cause, has_known_paths
    UNKNOWN_DIMENSIONS = "plc-unknown-model-dimensions"
    NO_PREDICTION = "plc-no-prediction"  # subject: the instance
    OTHER_MODEL_FORMAT = "plc-other-model-format"  # subject: the instance, model
    SHADOWED_BLOCK = "plc-shadowed-block"  # subject: the name of the block
    UNREADABLE_FILE = "plc-unreadable-file"  # subject: the path, cause
    NO_INSTANCE = "plc-no-instance"
    NO_PROJECT = "plc-no-project"


def make_unchecked_record(
    reason: PlcReason, subject: str = "", call: PlcCall | None = None, **parameters: Any
) -> Coverage:
    return Coverage(CheckKind.PLC, CoverageStatus.NOT_CHECKED, reason, None, subject, parameters, call=call)


def locate_call(instance: str, method: str, location: TextLocation) -> PlcCall:
    """Return the call with the lines and columns of `location`, without an excerpt of the source."""
    source_range = resolve_spans(location.text, [location.span])[location.span]
    return PlcCall(instance, method, location.path, SourceRange(*source_range[:4]))
