"""Formats text and numbers for messages, and escapes text taken from input files."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, SupportsFloat

PLC_STRING_LENGTH = 255

# Azure Pipelines interprets ##vso[ and GitHub Actions interprets ##[ anywhere in a line of output.
CI_COMMAND = re.compile(r"#(?=#(?:vso)?\[)", re.IGNORECASE)


def escape_control_characters(text: str) -> str:
    """Escape non-printable characters and CI logging commands in `text`."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
    return CI_COMMAND.sub("# ", text) if "##" in text else text


def truncate_text(text: str, width: int = 60) -> str:
    return text if len(text) <= width else f"{text[: width - 13]}...{text[-10:]}"


def quote_text(text: str, width: int = 60) -> str:
    return f'"{escape_control_characters(truncate_text(text, width))}"'


def format_count(count: int, noun: str, plural_noun: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural_noun or noun + 's'}"


def format_list(items: Iterable[object], max_items: int = 6, conjunction: str = "and") -> str:
    words = [truncate_text(str(item)) for item in items]
    if len(words) > max_items:
        return f"{', '.join(words[:max_items])} and {len(words) - max_items:,} more"
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else "".join(words)


def format_number(value: SupportsFloat, digits: int = 7) -> str:
    return f"{float(value) + 0.0:.{digits}g}"


def format_exact(value: SupportsFloat) -> str:
    """Return the shortest text that parses back to `value`."""
    return repr(float(value) + 0.0).removesuffix(".0")


def format_distinct_pair(first: SupportsFloat, second: SupportsFloat) -> tuple[str, str]:
    """Format `first` and `second` with enough significant digits to distinguish them."""

    def is_distinct(digits: int) -> bool:
        return format_number(first, digits) != format_number(second, digits)

    digits = next((digits for digits in range(7, 17) if is_distinct(digits - 1) and is_distinct(digits)), 17)
    return format_number(first, digits), format_number(second, digits)


def format_vector(
    values: Iterable[SupportsFloat], max_items: int = 24, digits: int = 9, names: Sequence[str] = ()
) -> str:
    """Format up to `max_items` of `values` as a list. With `digits` >= 17, each value round-trips exactly."""
    formatted = [format_number(v, digits) if digits < 17 else format_exact(v) for v in values]
    formatted[: len(names)] = [f"{name}={text}" for name, text in zip(names, formatted)]
    rest = f", ... {len(formatted) - max_items:,} more" if len(formatted) > max_items else ""
    return f"[{', '.join(formatted[:max_items])}{rest}]"


@lru_cache(maxsize=1024)
def find_closest_match(word: str, candidates: tuple[str, ...], cutoff: float = 0.75) -> str | None:
    """Return the candidate most similar to `word`, ignoring case, or None if no similarity reaches `cutoff`."""
    from difflib import get_close_matches

    by_lower_case = {candidate.lower(): candidate for candidate in candidates}
    word = word[:200].lower()
    matches = get_close_matches(word, by_lower_case, 30, cutoff)
    # difflib scores a transposition as low as two substitutions, so anagrams are ranked first.
    matches.sort(key=lambda match: (match != word, sorted(match) != sorted(word)))
    return by_lower_case[matches[0]] if matches else None


def format_suggestion(word: str, candidates: Iterable[str], cutoff: float = 0.5) -> str:
    match = find_closest_match(word, tuple(candidates), cutoff)
    return f"; did you mean {quote_text(match)}?" if match else ""


def format_value(value: Any, max_items: int = 6) -> str:
    if isinstance(value, list):
        rest = f", ... {len(value) - max_items:,} more]" if len(value) > max_items else "]"
        return (str(value[:max_items]) if isinstance(value[0], int) else format_vector(value[:max_items], digits=7))[
            :-1
        ] + rest
    if isinstance(value, str):
        return quote_text(value)
    if isinstance(value, float):
        return format_number(value, 15)
    return "unreadable" if value is None else str(value).lower()
