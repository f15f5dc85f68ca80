"""Messages shared by the text and Markdown reports of `diff`."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from bmllint.core.formatting import format_count, format_distinct_pair, format_number, truncate_text
from bmllint.core.signal_names import SignalNames
from bmllint.model_diff.result import (
    Change,
    ChangeSet,
    ChangeStatus,
    Difference,
    EngineChanges,
    LimitResult,
    LimitStatus,
    ModelChange,
    OutputDeviation,
)

_MAX_CHANGES = 20
_MAX_ENGINES = 10
_SOURCES = {
    "vectors": "row{} of the vectors",
    "bounding-box": "input{} within the bounding box of the vectors",
    "range": "input{} within the range",
    "samples": "sample input{}",
}
_SEARCHED = {
    "vectors": "only searched for in the vectors; a proof needs an input range",
    "bounding-box": "only searched for in the bounding box of the vectors; a proof needs an input range",
    "samples": "only searched for on sample inputs; a proof needs an input range",
}
_UNPROVED = (
    "--max-change is neither proved nor exceeded in the input range. Raise --effort, or accept the search with "
    "--allow-unproved (allow-unproved = true in the configuration), as most retrainings with many inputs must. "
    "That gives up the guarantee: a search can miss an input with a larger change"
)
_VERDICTS = {
    LimitStatus.EXCEEDED: "an output moves by more than --max-change",
    LimitStatus.UNMEASURED: "a move cannot be measured, so --max-change fails",
    LimitStatus.SEARCHED: "no move beyond --max-change was found, but it was only searched for",
    LimitStatus.PROVED: "--max-change is proved for the whole input range",
}

type Escaper = Callable[[str], str]  # escapes model text for one output format


class DiffSection(NamedTuple):
    title: str
    style: str
    items: list[str]


def format_verdict(result: Difference | ChangeSet) -> tuple[str, str]:
    """Return the headline and its supporting detail."""
    if isinstance(result, ChangeSet):
        statuses = Counter(model.status for model in result.models)
        counts = [(statuses[status], status.replace("failed", "not compared")) for status in ChangeStatus]
        counts.append((result.unchanged_models, "unchanged"))
        detail = ", ".join(f"{format_count(count, 'model')} {word}" for count, word in counts if count)
    else:
        detail = _format_counts(result) or "at most layout, encoding or spelling differ"
    if result.max_change and not (result.is_unproved and result.max_change is LimitStatus.SEARCHED):
        detail += f"; {_VERDICTS[result.max_change]}"
    return _format_headline(result), detail + (f"; {_UNPROVED}" if result.is_unproved else "")


def _format_headline(result: Difference | ChangeSet) -> str:
    if isinstance(result, ChangeSet) and result.incomplete:
        return "Incomplete"
    if result.breaking:
        return "Breaking"
    if not result.acceptable:
        if result.max_change is LimitStatus.SEARCHED:
            return "Not proved"
        return "Moves too far" if result.max_change is LimitStatus.EXCEEDED else "Not measured"
    return "Changed, not breaking" if result.changed else "No change in meaning"


def _format_counts(difference: Difference) -> str:
    counts = [
        (len(difference.breaking), "breaking change", None),
        (len(difference.metadata), "change of metadata", "changes of metadata"),
        (len(difference.shared), "change of shared settings", "changes of shared settings"),
        (len(difference.configuration), "change of bmllint's configuration", "changes of bmllint's configuration"),
        (len(difference.engines), "engine changed", "engines changed"),
        (difference.unchanged_engines * difference.changed, "engine unchanged", "engines unchanged"),
    ]
    return ", ".join(format_count(*count) for count in counts if count[0])


def sort_by_severity(models: Sequence[ModelChange]) -> list[ModelChange]:
    return sorted(models, key=lambda model: (model.acceptable, model.max_change is not LimitStatus.SEARCHED))


def format_outcome(model: ModelChange) -> str:
    """Return the status of `model` in one or two words."""
    if model.status is ChangeStatus.FAILED:
        return "not compared"
    if model.status is ChangeStatus.CHANGED and model.difference and not model.acceptable:
        return f"changed, {_format_headline(model.difference).lower()}"
    return f"{model.status}, breaking" if model.breaking else model.status


def format_reason(model: ModelChange, escape: Escaper) -> str:
    """Return the most important change of `model`."""
    if model.note is not None:
        return escape(truncate_text(model.note, 300))
    if model.difference is None:
        return "a PLC program that loads it will fail"
    main_change = _format_main_change(model.difference, escape)
    if model.difference.configuration:
        loosened = _format_first_change(model.difference.configuration, escape)
        is_only_change = not model.difference._replace(configuration=()).changed
        main_change = loosened if is_only_change else f"{main_change}; {loosened}"
    return f"from {escape(model.old_path)}; {main_change}" if model.old_path else main_change


def _format_first_change(changes: Sequence[Change], escape: Escaper) -> str:
    return _format_changes(changes[:1], escape)[0] + (f", and {len(changes) - 1:,} more" if len(changes) > 1 else "")


def _format_main_change(difference: Difference, escape: Escaper) -> str:
    if difference.breaking:
        return _format_first_change(difference.breaking, escape)
    if difference.max_change is LimitStatus.UNMEASURED:
        return _VERDICTS[difference.max_change]
    engine = max(difference.engines, key=_get_engine_priority, default=None)
    if engine is None or not engine.outputs:
        return _format_counts(difference) or "no change in meaning"
    prefix = f"in {escape(engine.label)}, " if len(difference.engines) + difference.unchanged_engines > 1 else ""
    if engine.limits:
        return prefix + _format_limit(max(engine.limits, key=_get_limit_priority), engine.names, escape)
    return prefix + next(
        _format_deviation(max(engine.outputs, key=lambda deviation: deviation.largest), engine.names, escape)
    )


def build_sections(difference: Difference, escape: Escaper) -> Iterator[DiffSection]:
    for title, style, changes in (
        ("Breaks the PLC program", "bold red", difference.breaking),
        ("bmllint's configuration", "bold yellow", difference.configuration),
        ("Metadata", "bold", difference.metadata),
        ("Configuration and transformations", "bold", difference.shared),
    ):
        if changes:
            yield DiffSection(title, style, _format_changes(changes, escape))
    engines = difference.engines
    if len(engines) > _MAX_ENGINES:
        engines = sorted(engines, key=_get_engine_priority, reverse=True)
    for engine in engines[:_MAX_ENGINES]:
        deviations = [
            item for deviation in engine.outputs for item in _format_deviation(deviation, engine.names, escape)
        ]
        items = _format_changes(engine.changes, escape) + deviations + _format_limits(engine, escape)
        yield DiffSection(f"In {escape(engine.label)}", "bold", items)
    if rest := engines[_MAX_ENGINES:]:
        largest = max(map(_get_max_deviation, rest))
        moved = f", with outputs that move by up to {format_number(largest, 3)}" if all(e.outputs for e in rest) else ""
        yield DiffSection("In other engines", "bold", [f"{len(rest):,} more changed{moved}; --format json lists all"])
    if difference.warnings:
        yield DiffSection("Warnings", "bold yellow", _format_changes(difference.warnings, escape))


def _get_max_deviation(engine: EngineChanges) -> float:
    """Return the largest output deviation, or infinity if it could not be measured."""
    return max((deviation.largest for deviation in engine.outputs), default=math.inf)


def _get_engine_priority(engine: EngineChanges) -> tuple[tuple[int, float], float]:
    return max(map(_get_limit_priority, engine.limits), default=(0, 0)), _get_max_deviation(engine)


def _get_limit_priority(limit: LimitResult) -> tuple[int, float]:
    return -list(LimitStatus).index(limit.verdict), limit.largest / limit.limit if limit.limit else math.inf


def _format_changes(changes: Sequence[Change], escape: Escaper) -> list[str]:
    items = []
    for subject, what, old, new in changes[:_MAX_CHANGES]:
        values = " -> ".join(escape(truncate_text(value, 300)) for value in (old, new) if value is not None)
        items.append(f"{escape(truncate_text(subject, 120))} {what}{': ' if values else ''}{values}")
    return items + _format_omitted(len(changes))


def _format_omitted(count: int) -> list[str]:
    return [f"and {count - _MAX_CHANGES:,} more; --format json lists all"] if count > _MAX_CHANGES else []


def _format_output(index: int, names: SignalNames, escape: Escaper) -> str:
    return escape(names.format_output(index)) if names.outputs else names.format_output(index)


def _format_witness(deviation: OutputDeviation | LimitResult, names: SignalNames, escape: Escaper) -> str:
    before, after = format_distinct_pair(deviation.old, deviation.new)
    return f"at the input {escape(names.format_input_vector(deviation.input, 12))}: {escape(before)} -> {escape(after)}"


def _format_deviation(deviation: OutputDeviation, names: SignalNames, escape: Escaper) -> Iterator[str]:
    where = f"on {deviation.rows:,} {_SOURCES[deviation.source].format('s' * (deviation.rows != 1))}"
    if deviation.largest == 0:
        yield f"the outputs are the same {where}"
        return
    if deviation.is_label and not deviation.other_class:
        yield f"the class is the same {where}, but a closer search found a change"
    elif deviation.other_class is not None:
        yield f"the class changes {format_count(deviation.other_class, 'time')} {where}"
    if not deviation.is_label:
        scale = (
            f"{format_number(deviation.mean, 3)} on average; the old values span {format_number(deviation.old_span, 3)}"
        )
        output = _format_output(deviation.output, names, escape)
        yield f"{output} moves by up to {format_number(deviation.largest, 3)} {where} ({scale})"
    yield f"{'for instance' if deviation.is_label else 'most'} {_format_witness(deviation, names, escape)}"


def _format_limits(engine: EngineChanges, escape: Escaper) -> list[str]:
    limits = engine.limits
    if len(limits) > _MAX_CHANGES:
        limits = sorted(limits, key=_get_limit_priority, reverse=True)
    return [
        _format_limit(limit, engine.names, escape)
        + (f", {_format_witness(limit, engine.names, escape)}" if limit.verdict.fails else "")
        for limit in limits[:_MAX_CHANGES]
    ] + _format_omitted(len(limits))


def _format_limit(limit: LimitResult, names: SignalNames, escape: Escaper) -> str:
    output, allowed = _format_output(limit.output, names, escape), format_number(limit.limit)
    # Use enough digits that the rounded deviation stays on the same side of the limit.
    exceeds = limit.largest > limit.limit
    digits = next((d for d in range(3, 17) if (float(format_number(limit.largest, d)) > limit.limit) == exceeds), 17)
    deviation_text = format_number(limit.largest, digits)
    if exceeds:
        return f"{output} moves by {deviation_text}, more than the limit {allowed}"
    if limit.verdict is LimitStatus.PROVED:
        method = "proved for the whole input range"
    else:
        method = "only searched for in the input range, without a proof" if limit.has_range else _SEARCHED[limit.source]
    return f"{output} moves by {deviation_text}, within the limit {allowed}: {method}"
