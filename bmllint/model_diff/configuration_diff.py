"""Finds the changes of a model's configuration that break the PLC program or weaken its checks."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from bmllint.config.ranges import LimitPair, SignalRange
from bmllint.config.settings import Requirement, Settings
from bmllint.core.errors import UsageError
from bmllint.core.formatting import format_number, quote_text
from bmllint.model_diff.gate_settings import broadcast_pair
from bmllint.model_diff.interface_diff import ClassifiedChange
from bmllint.model_diff.result import Change


def find_configuration_changes(old: Settings, new: Settings) -> list[ClassifiedChange]:
    """Return the changed signal names and the loosened settings. A stricter setting is not a change."""
    if old is new:
        return []
    loosened = [*_find_loosened_model_settings(old, new), *_find_loosened_requirements(old, new)]
    loosened += (shared := list(_find_loosened_engine_settings(old, new)))
    for reference in {**old.per_engine, **new.per_engine}:
        changes = _find_loosened_engine_settings(*(side.apply_engine_overrides(reference) for side in (old, new)))
        loosened += [
            change._replace(subject=f"{change.subject} of engine {quote_text(reference)}")
            for change in changes
            if change not in shared
        ]
    return [*_find_name_changes(old, new), *((False, change) for change in loosened)]


def _find_name_changes(old: Settings, new: Settings) -> Iterator[ClassifiedChange]:
    for subject, before, after in zip(("input names", "output names"), old.names, new.names):
        if before and before != after:
            indices = {name.casefold(): index for index, name in enumerate(after)}
            is_reordered = any(
                after[index : index + 1] != (name,) and indices.get(name.casefold(), index) != index
                for index, name in enumerate(before)
            )
            what = "reordered" if is_reordered else "changed" if after else "removed"
            yield is_reordered, Change(subject, what, ", ".join(before), ", ".join(after) or None)


def _find_loosened_model_settings(old: Settings, new: Settings) -> Iterator[Change]:
    if set(old.require) - set(new.require):
        old_kinds, new_kinds = (", ".join(dict.fromkeys(side.require)) or None for side in (old, new))
        yield _make_change("require", old_kinds, new_kinds)
    if old.max_change is None:
        return
    pairs = new.max_change and broadcast_pair(old.max_change, new.max_change)
    if not pairs or any(after > before for before, after in pairs):
        yield _make_change("max-change", old.max_change, new.max_change)
    if new.allow_unproved and not old.allow_unproved:
        yield Change("allow-unproved", "enabled; it applies once the old version has it too")


def _find_loosened_engine_settings(old: Settings, new: Settings) -> Iterator[Change]:
    yield from _compare_input_ranges("input-range", old.input_range, new.input_range, old, new)
    for key, field in (("output-range", "output_range"), ("labels", "labels")):
        old_limits, new_limits = (
            [limit for source in (side, *side.outer_limits) if (limit := getattr(source, field))] for side in (old, new)
        )
        yield from _compare_limits(key, old_limits, new_limits, old, new)
    for key, before, after in (("atol", old.atol, new.atol), ("rtol", old.rtol, new.rtol)):
        # The default tolerance depends on the model, so a value that replaces it may be looser.
        if after is not None and (before is None or after > before):
            yield Change(key, "set" if before is None else "loosened", _format_setting(before), _format_setting(after))


def _find_loosened_requirements(old: Settings, new: Settings) -> Iterator[Change]:
    by_name = {requirement.name: requirement for requirement in new.requirements}
    unnamed = {requirement._replace(name="") for requirement in new.requirements}
    for requirement in old.requirements:
        if requirement._replace(name="") in unnamed:
            continue
        subject = f"requirement {quote_text(requirement.name)}"
        if successor := by_name.get(requirement.name):
            yield from _compare_requirements(subject, requirement, successor, old, new)
        else:
            yield Change(subject, "removed")


def _compare_requirements(
    subject: str, before: Requirement, after: Requirement, old: Settings, new: Settings
) -> Iterator[Change]:
    if after.input_range:  # otherwise the requirement covers the model's whole input range
        old_range = before.input_range or old.input_range
        yield from _compare_input_ranges(f"input-range of {subject}", old_range, after.input_range, old, new)
    for key, field in (("output-range", "output_range"), ("labels", "labels")):
        old_limits, new_limits = (list(filter(None, [getattr(side, field)])) for side in (before, after))
        yield from _compare_limits(f"{key} of {subject}", old_limits, new_limits, old, new)


def _compare_input_ranges(
    subject: str, before: SignalRange | None, after: SignalRange | None, old: Settings, new: Settings
) -> Iterator[Change]:
    """A narrower input range is looser, because every proof then covers fewer inputs."""
    if before and not (after and _is_subrange(before, old.names.inputs, after, new.names.inputs)):
        yield _make_change(subject, before, after, "no longer covers the old range")


def _compare_limits(
    subject: str, old_limits: Sequence[Any], new_limits: Sequence[Any], old: Settings, new: Settings
) -> Iterator[Change]:
    """Yield each old output range or label set that none of `new_limits` implies."""
    for limit in old_limits:
        if not any(map(partial(_is_implied, limit, old, new), new_limits)):
            yield _make_change(subject, limit, next(iter(new_limits), None))


def _is_implied(old_limit: Any, old: Settings, new: Settings, new_limit: Any) -> bool:
    if isinstance(old_limit, SignalRange):
        return _is_subrange(new_limit, new.names.outputs, old_limit, old.names.outputs)
    return set(new_limit) <= set(old_limit)


def _is_subrange(
    inner: SignalRange, inner_names: Sequence[str], outer: SignalRange, outer_names: Sequence[str]
) -> bool:
    """Return True if `outer` contains `inner`. Ranges that cannot be compared must be equal."""
    if inner == outer:
        return True
    if inner.attribute or outer.attribute:
        return False
    try:
        pairs = broadcast_pair(_expand_range(inner, inner_names), _expand_range(outer, outer_names))
    except UsageError:  # a table with an unknown signal name
        return False
    return pairs is not None and all(bound[0] <= low and high <= bound[1] for (low, high), bound in pairs)


def _expand_range(signal_range: SignalRange, names: Sequence[str]) -> tuple[LimitPair, ...]:
    return signal_range.expand_pairs(len(names), "signal", names) if signal_range.names else signal_range.pairs


def _make_change(subject: str, before: object, after: object, what: str = "loosened") -> Change:
    return Change(subject, "removed" if after is None else what, _format_setting(before), _format_setting(after))


def _format_setting(value: object) -> str | None:
    if value is None:
        return None
    if isinstance(value, SignalRange | str):
        return str(value)
    items: tuple[Any, ...] = value if isinstance(value, tuple) else (value,)
    return ",".join(item if isinstance(item, str) else format_number(item) for item in items)
