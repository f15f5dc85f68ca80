"""Parses input and output ranges."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from bmllint.core.errors import UsageError
from bmllint.core.formatting import format_count, format_list, format_number, format_suggestion, quote_text

_LIMIT = re.compile(r"[+-]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf)", re.IGNORECASE)
_ATTRIBUTE_PATH = re.compile(r"[^\W\d][^:,]*")

type LimitPair = tuple[float, float]

UNLIMITED = (-math.inf, math.inf)


class SignalRange(NamedTuple):
    """(low, high) pairs, or the path of a custom attribute that contains them.

    A range written as a table has one entry of `names` per pair, and does not constrain the other signals.
    """

    pairs: tuple[LimitPair, ...] = ()
    attribute: str | None = None
    names: tuple[str, ...] = ()

    def __str__(self) -> str:
        pairs = [f"{format_number(low)}:{format_number(high)}" for low, high in self.pairs]
        return self.attribute or ",".join(map("=".join, zip(self.names, pairs)) if self.names else pairs)

    def expand_pairs(self, count: int, noun: str, signals: Sequence[str] = ()) -> tuple[LimitPair, ...]:
        """Return `count` pairs, one per signal. A name in `signals` that the table omits is unlimited."""
        if self.names:
            return self._expand_named_pairs(noun, signals)
        if len(self.pairs) not in (1, count):
            raise UsageError(
                f"the {noun} range has {len(self.pairs)} pairs, but the model has {format_count(count, noun)}; "
                "give one pair for each, or one for all"
            )
        return self.pairs * (count // len(self.pairs))

    def _expand_named_pairs(self, noun: str, signals: Sequence[str]) -> tuple[LimitPair, ...]:
        for name in self.names:
            if not signals:
                raise UsageError(
                    f"the {noun} range names {quote_text(name)}, but the {noun}s have no names; "
                    f"give a name for each {noun} of the model in {noun}s = [...]"
                )
            if name not in signals:
                hint = format_suggestion(name, signals) or f"; the {noun}s are {format_list(map(quote_text, signals))}"
                raise UsageError(
                    f"the {noun} range names {quote_text(name)}, which is not an {noun} of the model{hint}"
                )
        table = dict(zip(self.names, self.pairs))
        return tuple(table.get(name, UNLIMITED) for name in signals)


def parse_input_range(value: Any) -> SignalRange:
    """Parse a finite range or an attribute path. In a table, an omitted limit defaults to the model's range."""
    if isinstance(value, str) and _ATTRIBUTE_PATH.fullmatch(value.strip()):
        return SignalRange(attribute=value.strip())
    parsed = parse_output_range(value)
    if not (parsed.names or all(math.isfinite(limit) for pair in parsed.pairs for limit in pair)):
        raise UsageError("an input range needs a finite limit on both sides")
    return parsed


def parse_output_range(value: Any) -> SignalRange:
    """Parse "LO:HI,LO:HI", a pair of numbers, a list of either, or a table by name. An omitted limit is infinite."""
    if isinstance(value, Mapping) and value:
        return SignalRange(tuple(_parse_table_entry(*entry) for entry in value.items()), names=tuple(map(str, value)))
    return SignalRange(_parse_pairs(value))


def _parse_table_entry(name: Any, value: Any) -> LimitPair:
    try:
        pair, *others = _parse_pairs(value)
    except UsageError as error:
        raise UsageError(f"{quote_text(str(name))}: {error}") from None
    if others:
        raise UsageError(f"{quote_text(str(name))} takes one LO:HI pair, not {len(others) + 1}")
    return pair


def _parse_pairs(value: Any) -> tuple[LimitPair, ...]:
    items = value.split(",") if isinstance(value, str) else value
    try:
        items = list(items)
        if items and not isinstance(items[0], str) and not hasattr(items[0], "__len__"):
            items = [items]
        pairs = tuple(_parse_pair(item) for item in items)
    except TypeError, ValueError, OverflowError:
        pairs = ()
    if not pairs:
        raise UsageError(
            f"{quote_text(str(value))} is not a valid range; write LO:HI with decimal points, "
            "such as -1.5:2 or 0:1,0:80"
        )
    for low, high in pairs:
        if not low <= high:
            raise UsageError(
                f"the range {format_number(low)}:{format_number(high)} is empty: its lower limit must come first"
            )
    return pairs


def _parse_pair(item: Any) -> LimitPair:
    low, high = item.replace("\u2212", "-").split(":") if isinstance(item, str) else item
    return _parse_limit(low, -math.inf), _parse_limit(high, math.inf)


def _parse_limit(value: Any, default: float) -> float:
    if isinstance(value, str) and not value.strip():
        return default
    if isinstance(value, bool) or (isinstance(value, str) and not _LIMIT.fullmatch(value.strip())):
        raise ValueError(value)
    return float(value)
