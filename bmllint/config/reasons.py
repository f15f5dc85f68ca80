"""The reason codes for checks that a configuration file or an option has disabled or relaxed."""

from enum import StrEnum


class ConfigReason(StrEnum):
    """`files` are the affected models. The parameter `origin` is the configuration file, or None for an option."""

    EVIDENCE_RULES_WEAKENED = "evidence-rules-weakened"  # changes
    EVIDENCE_DISABLED = "evidence-disabled"
    EVIDENCE_REPLACED = "evidence-replaced"
    SETTINGS_WEAKENED = "settings-weakened"  # outer_files, changes
    LIMIT_REPLACED = "limit-replaced"  # subject: the key, old_value, new_value, reference
    MODEL_EXCLUDED = "model-excluded"  # evidence: names of file types, or "contract"
    NOT_READ = "configuration-not-read"  # no files


class SettingChange(StrEnum):
    """The `kind` of an entry of `changes`. Each entry also has a `key` and a `value`."""

    RULES_DISABLED = "rules-disabled"  # value: the rule codes
    SEVERITY_LOWERED = "severity-lowered"  # value: the rule codes
    TOLERANCE_RAISED = "tolerance-raised"
    VERSION_RAISED = "version-raised"
    DISABLED = "disabled"
    REPLACED = "replaced"
    NARROWED = "narrowed"
