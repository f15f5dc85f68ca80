"""Selects the settings by which a change is judged, so that a change cannot relax its own gate."""

from typing import Any

from bmllint.config.settings import DIFF_OPTIONS, Settings
from bmllint.config.validators import parse_with_label


def parse_gate_options(max_change: Any, allow_unproved: Any, as_keywords: bool = False) -> dict[str, Any]:
    """Return the Settings fields for the values that are not None. They override both configurations."""
    return {
        option.field: parse_with_label(option.field if as_keywords else f"--{key}", option.parse, value)
        for key, value in (("max-change", max_change), ("allow-unproved", allow_unproved))
        if value is not None and (option := DIFF_OPTIONS[key])
    }


def broadcast_pair[T](old: tuple[T, ...], new: tuple[T, ...]) -> list[tuple[T, T]] | None:
    """Pair the per-signal values, repeating a single one. Return None if the lengths are incompatible."""
    count = max(len(old), len(new))
    if {len(old), len(new)} - {1, count}:
        return None
    return list(zip(old * (count // len(old)), new * (count // len(new))))


def select_stricter_settings(old: Settings, new: Settings) -> Settings:
    """Return `new` with the stricter `max-change` and `allow-unproved`, and any `input-range` that it has lost."""
    if old.max_change is None:
        return new
    pairs = broadcast_pair(old.max_change, new.max_change or old.max_change)
    per_engine = dict(new.per_engine)
    for reference, fields in old.per_engine.items():
        if "input_range" in fields and not new.apply_engine_overrides(reference).input_range:
            per_engine[reference] = {**per_engine.get(reference, {}), "input_range": fields["input_range"]}
    return new._replace(
        max_change=new.max_change if pairs is None else tuple(map(min, pairs)),
        allow_unproved=old.allow_unproved and (new.allow_unproved or new.max_change is None),
        input_range=new.input_range or old.input_range,
        per_engine=per_engine,
    )


def fill_missing_settings(old: Settings, new: Settings) -> tuple[Settings, Settings]:
    """For two paths that exist side by side, let one that the configuration does not cover use the other's settings."""
    if _is_uncovered(new, old):
        return old, old
    return (new if _is_uncovered(old, new) else old), new


def _is_uncovered(settings: Settings, other: Settings) -> bool:
    """Return True if `settings` comes from no [[models]] table, and from no file that `other` does not share."""
    return not settings.contracts and set(settings.configuration_files) <= set(other.configuration_files)
