"""Parses numbers and comma-separated number lists."""

import math
import re
import sys
import threading
from array import array
from collections.abc import Iterable
from enum import Enum
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import simdjson

from bmllint.core.array_types import Array

_SPACE = " \t\r\n"
_INTEGER = re.compile(r"[+-]?[0-9]+")
_DECIMAL = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
# As C, Python, MATLAB and older Microsoft runtimes print them.
_NON_FINITE = r"(?i)[+-]?(?:s?nan(?:\(\w*\))?|inf(?:inity)?|1\.#(?:INF|IND|[QS]NAN)\w*(?:[+-]\d+)?)"
_GROUP_CHARACTERS = 8192  # approximate text length per batched decoder call
_NUMBER_CHARACTERS = b"0123456789+-.eE," + _SPACE.encode()


class NumberType(NamedTuple):
    name: str
    is_integer: bool
    low: float
    high: float


def _make_integer_type(name: str, bits: int) -> NumberType:
    return NumberType(name, True, -(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def _make_float_type(name: str, largest: float) -> NumberType:
    return NumberType(name, False, -largest, largest)


INT64 = _make_integer_type("int64", 64)
FP64 = _make_float_type("fp64", sys.float_info.max)
FP32 = _make_float_type("fp32", math.nextafter(2.0**128 - 2.0**103, 0))  # the largest value that does not round to inf
NUMBER_TYPES = {"int": INT64, "int64": INT64, "fp64": FP64, "fp32": FP32} | {
    f"int{bits}": _make_integer_type(f"int{bits}", bits) for bits in (8, 16, 32)
}


class NumberErrorKind(Enum):
    MALFORMED = "malformed"
    OVERFLOW = "overflow"
    NON_FINITE = "non-finite"


class InvalidItems(NamedTuple):
    """The first invalid item of a list, with the counts of invalid items and of all items."""

    problem: NumberErrorKind
    item: int
    text: str
    invalid_count: int
    item_count: int


class ParsedLists(NamedTuple):
    """Concatenated lists. An invalid list keeps its length and is filled with zeros."""

    values: Array
    lengths: list[int]
    invalid: dict[int, InvalidItems]


def parse_number(text: str, number_type: NumberType) -> float | NumberErrorKind:
    if number_type is INT64 and len(text) < 19 and text.isdigit() and text.isascii():  # fast path: 18 digits fit
        return int(text)
    text = text.strip(_SPACE)
    if not (_INTEGER if number_type.is_integer else _DECIMAL).fullmatch(text):
        return (
            NumberErrorKind.NON_FINITE
            if not number_type.is_integer and re.fullmatch(_NON_FINITE, text)
            else NumberErrorKind.MALFORMED
        )
    # int() rejects thousands of digits, and float() is precise enough to detect the overflow.
    value = int(text) if number_type.is_integer and len(text) < 1000 else float(text)
    if number_type.low <= value <= number_type.high:
        return int(value) if number_type.is_integer else value
    return NumberErrorKind.OVERFLOW if number_type.is_integer else NumberErrorKind.NON_FINITE


class _ThreadLocalDecoder(threading.local):
    def __init__(self) -> None:
        self.parse: Any = simdjson.Parser().parse


_decoder = _ThreadLocalDecoder()


def parse_lists(texts: Iterable[str], number_type: NumberType) -> ParsedLists:
    """Decode comma-separated lists into one float64 or int64 array."""
    packed, lengths, invalid = bytearray(), [], {}
    texts = iter(texts)
    for first in texts:
        # A decoder call costs as much as parsing twenty numbers, so short lists are batched.
        group = [first, *islice(texts, _GROUP_CHARACTERS // (len(first) + 16))]
        if len(group) > 1 and (decoded := _parse_json(",".join(group), number_type)):
            packed += decoded
            lengths += [text.count(",") + 1 for text in group]
            continue
        for text in group:
            values = _parse_json(text, number_type) or _parse_items(text, number_type)
            if isinstance(values, InvalidItems):
                invalid[len(lengths)], values = values, memoryview(bytes(8 * values.item_count))
            packed += values
            lengths.append(values.nbytes // 8)
    lists = ParsedLists(np.frombuffer(packed, np.int64 if number_type.is_integer else np.float64), lengths, invalid)
    if number_type is not FP64 and number_type is not INT64 and lengths:
        _reject_out_of_range(lists, number_type)
    return lists


def _parse_json(text: str, number_type: NumberType) -> memoryview | None:
    """Parse `text` with simdjson, or return None. JSON's number grammar is a subset of the format's."""
    if "[" in text:  # simdjson would flatten nested brackets
        return None
    try:
        return memoryview(_decoder.parse(f"[{text}]").as_buffer(of_type="i" if number_type.is_integer else "d"))
    except ValueError, TypeError, RuntimeError:
        return None


def _parse_items(text: str, number_type: NumberType) -> memoryview | InvalidItems:
    items = text.split(",")
    values = _parse_with_builtins(text, items, number_type) or _parse_itemwise(items, number_type)
    return values if isinstance(values, InvalidItems) else memoryview(values)


def _parse_with_builtins(text: str, items: list[str], number_type: NumberType) -> array[Any] | None:
    """Parse non-JSON forms such as +1.5, .5 and 007. Over _NUMBER_CHARACTERS, Python's grammar is the format's."""
    if not text.isascii() or text.encode().translate(None, _NUMBER_CHARACTERS):
        return None
    try:
        values: array[Any] = array("q", map(int, items)) if number_type.is_integer else array("d", map(float, items))
    except ValueError, OverflowError:
        return None
    return values if number_type.is_integer or np.isfinite(np.frombuffer(values)).all() else None


def _parse_itemwise(items: list[str], number_type: NumberType, chunk_size: int = 4096) -> InvalidItems | array[Any]:
    values: array[Any] = array("q" if number_type.is_integer else "d")
    first, count = None, 0
    for start in range(0, len(items), chunk_size):
        chunk = items[start : start + chunk_size]
        if len(items) > chunk_size and (decoded := _parse_with_builtins("".join(chunk), chunk, number_type)):
            values += decoded
            continue
        # A diverged model repeats "nan" millions of times, so each distinct item is parsed once.
        parsed = {item: parse_number(item, number_type) for item in set(chunk)}
        problems = {item: problem for item, problem in parsed.items() if isinstance(problem, NumberErrorKind)}
        if not problems:
            values.extend(map(parsed.__getitem__, chunk))
            continue
        flags = list(map(problems.__contains__, chunk))
        count += sum(flags)
        if first is None:
            item = chunk[flags.index(True)]
            first = (problems[item], start + flags.index(True), item.strip(_SPACE))
    return InvalidItems(*first, count, len(items)) if first else values


def _reject_out_of_range(lists: ParsedLists, number_type: NumberType) -> None:
    values = lists.values
    if not number_type.is_integer and np.vdot(values, values) < number_type.high**2:  # fast path: max|x| <= L2 norm
        return
    outside = ((values < number_type.low) | (values > number_type.high)).nonzero()[0]
    if not len(outside):
        return
    ends = np.cumsum(lists.lengths)
    list_indices, first_indices, counts = np.unique(
        np.searchsorted(ends, outside, "right"), return_index=True, return_counts=True
    )
    problem = NumberErrorKind.OVERFLOW if number_type.is_integer else NumberErrorKind.NON_FINITE
    for list_index, index, count in zip(list_indices.tolist(), outside[first_indices].tolist(), counts.tolist()):
        length = lists.lengths[list_index]
        item = index - int(ends[list_index]) + length
        lists.invalid[list_index] = InvalidItems(problem, item, str(values[index]), count, length)
    values[outside] = 0
