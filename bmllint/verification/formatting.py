"""Proved bounds as text."""

from bmllint.core.formatting import format_number


def format_proved_bound(value: float, is_upper: bool) -> str:
    """Format `value` with 7 digits, rounded outwards so that the printed bound is also valid."""
    from decimal import ROUND_CEILING, ROUND_FLOOR, Context  # the rules import this module on every run

    return format_number(
        Context(prec=7, rounding=ROUND_CEILING if is_upper else ROUND_FLOOR).create_decimal(repr(value))
    )


def format_proved_range(low: float, high: float) -> str:
    return f"{format_proved_bound(low, is_upper=False)} to {format_proved_bound(high, is_upper=True)}"
