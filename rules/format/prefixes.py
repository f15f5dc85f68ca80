"""Prefix typing: every attribute's value must be of the type that its prefix names."""

import re

from bmllint import Finding, rename, rule, set_value
from bmllint.plugin import format_count, format_suggestion, quote_text
from bmllint.plugin.xml import (
    NUMBER_TYPES,
    PREFIXES,
    InvalidRows,
    InvalidValue,
    ListUnderScalar,
    NumberErrorKind,
    RepeatedAttribute,
    WrongPrefix,
)

from ..common import ERROR, INFERRED, MANUAL, OBSERVED, WARNING, Findings, format_name, format_tag

_DECIMAL_COMMA = re.compile(r"\s*[+-]?[0-9]+,[0-9]+(?:[eE][+-]?[0-9]+)?\s*")
_DIVERGED = (
    "training diverged, or a value was divided by zero (such as a feature without variance); train and export again"
)


@rule("TYP001", "missing-prefix", ERROR, evidence=MANUAL, blocking=True)
def check_missing_prefix(error: WrongPrefix) -> Findings:
    """Every attribute except modelName and defaultEngine needs a type prefix.

    Why: The prefix tells the PLC how to read the value.
    Example: <Line Plant="Verl"/>
    Cure: Write str_Plant, int64_Count, fp64_Limit and so on. --fix adds the prefix of a known attribute.
    """
    if not error.prefix:
        example = error.correction or f"str_, bool_, int64_, fp64_ or arrfp64_ before {format_name(error.location)}"
        fix = rename(error.location, example) if error.certain else ()
        yield Finding(f"{format_name(error.location)} has no type prefix: write {example}", error.location, fix=fix)


@rule("TYP002", "wrong-prefix", ERROR, evidence=OBSERVED, blocking=True)
def check_wrong_prefix(error: WrongPrefix) -> Findings:
    """An attribute of the format must have the prefix of its type.

    Why: With another prefix, the value does not have the type that the engine needs.
    Example: fp64_numLayers="2"
    Cure: Use the prefix in the message. --fix does this if the value stays the same.
    """
    if error.prefix and error.correction:
        kind = "the wrong" if error.prefix in PREFIXES else "an unknown"
        fix = rename(error.location, error.correction) if error.certain else ()
        yield Finding(
            f"{format_name(error.location)} has {kind} prefix: write {error.correction}", error.location, fix=fix
        )


@rule("TYP003", "unknown-prefix", WARNING, evidence=INFERRED)
def check_unknown_prefix(error: WrongPrefix) -> Findings:
    """A custom attribute should have a known prefix.

    Why: The manual does not list all prefixes, so this one may be allowed. But bmllint cannot check the value.
    Example: float_Limit="1.5"
    Cure: Use str, bool, int8, int16, int32, int64, fp32 or fp64, with arr before it for a list of numbers.
    """
    if error.prefix and not error.correction:
        normalized_prefix = {"float": "fp64", "double": "fp64", "real": "fp32", "lreal": "fp64"}.get(
            error.prefix.lower(), error.prefix
        )
        hint = format_suggestion(normalized_prefix, sorted(PREFIXES), 0.65)
        yield Finding(
            f"{format_name(error.location)} has the unknown type prefix {quote_text(error.prefix)}{hint}",
            error.location,
        )


def _describe_invalid_value(error: InvalidValue) -> str:
    items = error.items
    subject = f"{format_name(error.location)} of {format_tag(error.location)}"
    if items.item_count > 1:
        subject = f"value {items.item + 1:,} of {items.item_count:,} in {subject}"
    more = f" ({items.invalid_count:,} of its values are unusable)" if items.invalid_count > 1 else ""
    if not items.text.strip():
        return f"{subject} is empty{more}"
    description = f"{subject} is {quote_text(items.text, 40)}"
    if items.problem is NumberErrorKind.OVERFLOW:
        kind = NUMBER_TYPES[error.type]
        return f"{description}, which overflows {error.type} ({kind.low} to {kind.high}){more}"
    if items.problem is NumberErrorKind.NON_FINITE:
        overflows = re.fullmatch(r"[0-9.eE+-]+", items.text)
        return f"{description}, which {f'overflows {error.type} and ' if overflows else ''}is not finite{more}"
    expected = "true or false" if error.type == "bool" else "a whole number" if "int" in error.type else "a number"
    return f"{description}, which is not {expected}{more}"


def _build_value_finding(error: InvalidValue) -> Finding:
    text = error.items.text
    if error.items.problem is NumberErrorKind.NON_FINITE:
        return Finding(_describe_invalid_value(error), error.location, help=None if error.custom else _DIVERGED)
    if error.type == "bool" and text.strip().lower() in ("true", "false"):
        return Finding(
            _describe_invalid_value(error), error.location, fix=set_value(error.location, text.strip().lower())
        )
    help_text = None
    if not text.isascii():
        help_text = "it contains a special character, such as a no-break space or a dash pasted from a web page or Word"
    elif re.search(r"[0-9][;\s]+[+-]?[0-9]", text[:200]):
        help_text = "the values of a list are separated by commas"
    return Finding(_describe_invalid_value(error), error.location, help=help_text)


@rule("TYP004", "bad-value", ERROR, evidence=MANUAL, blocking=True)
def check_bad_value(error: InvalidValue) -> Findings:
    """A value must be of the type that its prefix names.

    Why: The PLC may reject any other value, or read a wrong number.
    Example: int_numLayers="two", bool_usesBias="True"
    Cure: Write true or false, integers, and decimal numbers with a point.
    """
    if error.items.problem is NumberErrorKind.MALFORMED:
        yield _build_value_finding(error)


@rule("TYP005", "integer-overflow", ERROR, evidence=MANUAL, blocking=True)
def check_integer_overflow(error: InvalidValue) -> Findings:
    """An integer must fit its type.

    Why: The type cannot store this number, so the PLC would not get it.
    Example: int8_Speed="300"
    Cure: Use a wider type, or correct the value.
    """
    if error.items.problem is NumberErrorKind.OVERFLOW:
        yield _build_value_finding(error)


@rule("TYP006", "list-under-scalar", ERROR, evidence=MANUAL, blocking=True)
def check_list_under_scalar(error: ListUnderScalar) -> Findings:
    """A prefix without arr takes one number, written with a decimal point.

    Why: A comma separates values, so "0,5" does not mean 0.5.
    Example: fp64_gamma="0,5", fp64_offsets="0.1,0.2"
    Cure: Use a decimal point, or put arr before the prefix of a list.
    """
    raw_name = error.location.attribute or ""
    description = f"{format_name(error.location)} is {quote_text(error.text, 40)}"
    as_list = f"a list needs the name arr{format_name(error.location)}"
    if _DECIMAL_COMMA.fullmatch(error.text) and raw_name.startswith("fp"):
        help_text = f"write {quote_text(error.text.replace(',', '.'), 40)}" + (
            f"; {as_list}" if error.list_allowed else ""
        )
        yield Finding(f"{description}, with a decimal comma", error.location, help=help_text)
    elif error.list_allowed:
        is_certain = error.text.count(".") > 1 or (
            error.text.count(",") > 1 and not re.fullmatch(r"\d+(,\d{3})+[.\d]*", error.text)
        )
        fix = rename(error.location, "arr" + raw_name) if is_certain else ()
        yield Finding(
            f"{description}, a list, but its prefix is for a single number", error.location, help=as_list, fix=fix
        )
    else:
        yield Finding(f"{description}, but it takes a single number", error.location)


@rule("TYP007", "non-finite", ERROR, evidence=OBSERVED, blocking=True)
def check_non_finite(error: InvalidValue) -> Findings:
    """The model's numbers must be finite in their type.

    Why: The exporters write nan and inf without a warning. A single one can make every output nan.
    Example: <Row1 arrfp32_vals="nan, 0.25"/>, or 1e39 as fp32
    Cure: Find out why training diverged or what was divided by zero, and train again.
    """
    if error.items.problem is NumberErrorKind.NON_FINITE and not error.custom:
        yield _build_value_finding(error)


@rule("TYP008", "non-finite-custom-value", WARNING, evidence=INFERRED)
def check_non_finite_custom_value(error: InvalidValue) -> Findings:
    """A custom attribute's numbers should be finite in their type.

    Why: The model still runs, but the PLC program that reads the value gets no usable number.
    Example: fp64_Loss="nan"
    Cure: Write a finite number, or leave the attribute out.
    """
    if error.items.problem is NumberErrorKind.NON_FINITE and error.custom:
        yield _build_value_finding(error)


@rule("TYP009", "ambiguous-attribute", ERROR, evidence=INFERRED, blocking=True)
def check_ambiguous_attribute(error: RepeatedAttribute) -> Findings:
    """An element must not have the same attribute name with two prefixes.

    Why: It is not known which of the two values the PLC would use.
    Example: <Configuration int_numLayers="2" int64_numLayers="3" ...>
    Cure: Remove one, or rename it.
    """
    message = (
        f"{quote_text(error.name)} is given twice, as {format_name(error.first)} and as {format_name(error.location)}"
    )
    yield Finding(message, error.location, [(error.first, "the other occurrence")])


@rule("TYP010", "unusable-rows", ERROR, evidence=OBSERVED, blocking=True)
def check_unusable_rows(error: InvalidRows) -> Findings:
    """Many rows of one matrix, or many trees, have values that are not finite or are not numbers.

    Why: This is one finding instead of many of TYP004, TYP005 or TYP007. Usually the training diverged.
    Example: Every row of a layer reads "nan, nan, nan".
    Cure: Find out why training diverged, and train again.
    """
    first = _build_value_finding(error.first)
    message = f"{first.message}; the same error is in {format_count(len(error.others), 'more list')}"
    yield first._replace(message=message, related=[(other.location, "also here") for other in error.others[:3]])
