"""Withdraws the coverage of checks that ran with a disabled error rule."""

from collections.abc import Iterator, Sequence
from enum import StrEnum

from bmllint.diagnostics.coverage import CheckKind, Coverage, CoverageStatus
from bmllint.diagnostics.finding import Severity
from bmllint.linter.registry import RuleSet, load_rules
from bmllint.results.coverage import NumbersReason, RulesReason, StructureReason

# The code prefixes of the rules that a check consists of, by reason or else by kind.
_RULE_PREFIXES: dict[StrEnum, tuple[str, ...]] = {
    StructureReason.SCHEMA: ("XML", "TAG", "TYP", "VER001", "ENG", "MRG"),
    StructureReason.CONSISTENCY: ("MOD", "MAT", "MLP", "SVM", "TRE"),
    StructureReason.GRAPH: ("ONX01",),
    NumbersReason.SAMPLED: ("NUM",),
    CheckKind.VECTORS: ("VEC001",),
    CheckKind.ONNX: ("ONX001", "ONX003"),
    CheckKind.GATE: ("RNG001", "RNG005"),
    CheckKind.PLC: ("PLC01",),
    CheckKind.RECORDING: ("REC001", "REC003", "REC004", "REC005"),
}


def apply_rule_selection(records: Sequence[Coverage], rules: RuleSet) -> Sequence[Coverage]:
    """Return `records`, with the status NOT_CHECKED for each check that has a disabled error rule."""
    if not rules.disabled_codes:
        return records
    disabled = [r.code for r in load_rules(()) if r.severity is Severity.ERROR and rules.get_severity(r) is None]
    return list(_iter_effective_records(records, disabled))


def _iter_effective_records(records: Sequence[Coverage], disabled_codes: Sequence[str]) -> Iterator[Coverage]:
    seen = set()
    for record in records:
        prefixes = _RULE_PREFIXES.get(record.reason) or _RULE_PREFIXES.get(record.check, ())
        codes = [code for code in disabled_codes if code.startswith(prefixes)]
        if not (record.is_checked and codes):
            yield record
        elif (key := (record.check, record.call, *codes)) not in seen:
            seen.add(key)
            yield Coverage(
                record.check,
                CoverageStatus.NOT_CHECKED,
                RulesReason.CHECK_DISABLED,
                parameters={"codes": codes},
                call=record.call,
            )
