"""Sentences for the coverage records of checks that the configuration has disabled or relaxed."""

from collections.abc import Iterable, Mapping
from typing import Any

from bmllint.config.reasons import ConfigReason, SettingChange
from bmllint.core.formatting import format_list, quote_text
from bmllint.diagnostics.coverage import Coverage
from bmllint.linter.passes.registry import EVIDENCE_KINDS

_EVIDENCE_NAMES = {
    "vectors": "a vectors file",
    "onnx": "an ONNX model",
    "plc": "PLC source",
    "contract": "a [[models]] table",
}
_CHANGE_TEMPLATES = {
    SettingChange.RULES_DISABLED: "switches off {value}",
    SettingChange.SEVERITY_LOWERED: "lowers {value}",
    SettingChange.TOLERANCE_RAISED: "sets {key} to {value:g}",
    SettingChange.VERSION_RAISED: "raises {key} to {value}",
    SettingChange.DISABLED: "turns {key} off",
    SettingChange.REPLACED: "sets another {key}",
    SettingChange.NARROWED: "narrows the check with {key}",
}


def format_configuration_record(record: Coverage) -> str:
    """Return the text that follows "not checked:" for a record with a ConfigReason."""
    parameters, models = record.parameters, format_list(record.files, 3)
    origin = parameters["origin"] or "an option"
    match ConfigReason(record.reason):
        case ConfigReason.EVIDENCE_RULES_WEAKENED:
            name = next(kind.display_name for kind in EVIDENCE_KINDS if kind.name == record.check)
            return f"{name}, for {models}: {origin} {_format_changes(parameters['changes'])}"
        case ConfigReason.EVIDENCE_DISABLED if record.check == "plc":
            return f"the PLC program, for {models}: {origin} turns plc off"
        case ConfigReason.EVIDENCE_DISABLED:
            return f"{_EVIDENCE_NAMES[record.check]} with the name of {models}: {origin} turns {record.check} off"
        case ConfigReason.EVIDENCE_REPLACED:
            name = _EVIDENCE_NAMES[record.check]
            return f"{name} with the name of {models}: {origin} sets {record.check} to another file"
        case ConfigReason.SETTINGS_WEAKENED:
            outer_files = parameters["outer_files"]
            outer = f"the settings of {format_list(outer_files)}" if outer_files else "the default settings"
            return f"{models} with {outer}: {origin} {_format_changes(parameters['changes'])}"
        case ConfigReason.LIMIT_REPLACED:
            reference = parameters["reference"]
            engine = "" if reference is None else f"the engine {quote_text(reference)} of "
            return (
                f"{record.subject} {parameters['old_value']}, for {engine}{models}: "
                f"{origin} replaces it with {parameters['new_value']}"
            )
        case ConfigReason.MODEL_EXCLUDED:
            evidence = format_list(_EVIDENCE_NAMES[name] for name in parameters["evidence"])
            return f"{models}, which {origin} excludes" + (f", although there is evidence: {evidence}" * bool(evidence))
        case ConfigReason.NOT_READ:
            return f"what {origin} expects; outside a git repository, only the working directory's file is read"


def _format_changes(changes: Iterable[Mapping[str, Any]]) -> str:
    return "; ".join(
        _CHANGE_TEMPLATES[change["kind"]].format(
            key=change["key"], value=format_list(value) if isinstance(value := change["value"], tuple) else value
        )
        for change in changes
    )
