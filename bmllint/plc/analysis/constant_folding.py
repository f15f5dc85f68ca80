"""Constant folding of operators and standard functions."""

import math
import operator
import re
from collections.abc import Callable
from functools import reduce
from typing import Any

from bmllint.core.formatting import PLC_STRING_LENGTH
from bmllint.plc.analysis.abstract_values import Address, StringValue, Unknown
from bmllint.plc.call_sites import Truncation

type Constant = float | StringValue | Address | Unknown

_CONVERSION = re.compile(r"(?:\w+_)?to_(\w+)")
_MAX_TAIL_LENGTH = 1000  # well above the 255 characters of a model path
_MAX_MAGNITUDE = 2**64  # no PLC integer type is wider than 64 bits
_RANGES = {
    name: range(-(2 ** (bits - 1)), 2 ** (bits - 1)) if is_signed else range(2**bits)
    for bits, signed, unsigned in (
        (8, "sint", "usint byte"),
        (16, "int", "uint word"),
        (32, "dint", "udint dword"),
        (64, "lint xint", "ulint lword uxint"),
    )
    for is_signed, names in ((True, signed), (False, unsigned))
    for name in names.split()
}


def _divide(left: float, right: float) -> float:
    if isinstance(left, int) and isinstance(right, int):
        return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)
    return left / right


_NUMERIC_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "mod": lambda left, right: left - right * _divide(left, right),
    "**": math.pow,
    "expt": math.pow,
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": lambda value, bits: value << min(bits, 64),
    "shr": operator.rshift,
    "abs": abs,
    "min": min,
    "max": max,
    "limit": lambda low, value, high: min(max(value, low), high),
    "trunc": math.trunc,
    "trunc_int": math.trunc,
}


def is_known_operation(name: str) -> bool:
    return name in _NUMERIC_OPERATORS or name in ("concat", "len", "move") or bool(_CONVERSION.fullmatch(name))


def fold_operation(name: str, operands: list[Constant]) -> Constant:
    if name == "concat" and operands:
        return reduce(_concatenate_strings, operands)
    match name, operands:
        case "move", [operand]:
            return operand
        case "+" | "-", [Address(access_path, offset), distance] if isinstance(distance, int):
            return Address(access_path, offset + (distance if name == "+" else -distance))
        case "+", [distance, Address(access_path, offset)] if isinstance(distance, int):
            return Address(access_path, offset + distance)
        case "len", [StringValue(tail, True, _, None)]:
            return len(tail)
        case "=" | "<>", [StringValue(left, True, _, None), StringValue(right, True, _, None)]:
            return int((left == right) == (name == "="))
        case _, [operand] if conversion := _CONVERSION.fullmatch(name):
            return convert_constant(operand, conversion[1])
    try:
        if all(isinstance(operand, int | float) for operand in operands):
            result = _NUMERIC_OPERATORS[name](*operands)
            if abs(result) <= _MAX_MAGNITUDE:
                return result + 0
    except ArithmeticError, KeyError, TypeError, ValueError:
        pass
    return next(
        (operand for operand in operands if isinstance(operand, Unknown)),
        Unknown(f"{name.upper()} is not followed there"),
    )


def convert_constant(content: Constant, type_key: str) -> Constant:
    if isinstance(content, int | float):
        if type_key in ("real", "lreal"):
            return float(content)
        if type_key == "string" and isinstance(content, int):
            return make_string_value(str(content))
        if type_key in _RANGES and abs(content) <= _MAX_MAGNITUDE:
            rounded = content if isinstance(content, int) else int(math.copysign(abs(content) + 0.5, content))
            return rounded if rounded in _RANGES[type_key] else Unknown(f"{content} is no {type_key.upper()}")
    if isinstance(content, Unknown) or (isinstance(content, StringValue) and type_key in ("string", "wstring")):
        return content
    return Unknown(f"the conversion to {type_key.upper()} is not followed")


def make_string_value(text: str) -> StringValue:
    return StringValue(text, True, len(text))


def _concatenate_strings(left: Constant, right: Constant) -> Constant:
    if not isinstance(right, StringValue):
        return right if isinstance(right, Unknown) else Unknown("CONCAT is given no string")
    if not isinstance(left, StringValue):
        return right._replace(is_whole=False) if right.tail else left
    length = left.min_length + right.min_length
    cut = left.cut or right.cut
    if cut is None and length > PLC_STRING_LENGTH:
        cut = Truncation("the result of CONCAT", PLC_STRING_LENGTH, length, None)
    tail = left.tail + right.tail if right.is_whole else right.tail
    # Only the suffix identifies the model; the limit bounds memory under repeated concatenation.
    return StringValue(
        tail[-_MAX_TAIL_LENGTH:], left.is_whole and right.is_whole and len(tail) <= _MAX_TAIL_LENGTH, length, cut
    )
