"""Parses and validates one option value from the command line, TOML or Python."""

import math
import os
import re
from collections.abc import Callable
from typing import Any, Literal

from bmllint.config.patterns import PathPatterns
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import InMemoryFile
from bmllint.core.formatting import format_list, format_suggestion, quote_text
from bmllint.core.twincat_version import TwinCatVersion, parse_version
from bmllint.diagnostics.finding import Severity

EVIDENCE_KINDS = ("vectors", "onnx", "output-range", "plc", "recording")
MAX_EFFORT = 100_000


def require_type(value: Any, expected_type: Any, description: str) -> Any:
    if not isinstance(value, expected_type) or (isinstance(value, bool) and expected_type is not bool):
        raise UsageError(f"expected {description}, not {quote_text(str(value))}")
    return value


def parse_text(value: Any) -> str:
    return require_type(value, str, "text")


def convert_to_builtin(value: Any) -> Any:
    """Convert a tuple, a numpy value or a pandas Index to the type that TOML would give."""
    return value.tolist() if hasattr(value, "tolist") else list(value) if isinstance(value, tuple) else value


def parse_text_list(value: Any) -> tuple[str, ...]:
    value = convert_to_builtin(value)
    return (value,) if isinstance(value, str) else tuple(map(parse_text, require_type(value, list | set, "a list")))


def parse_names(value: Any) -> tuple[str, ...]:
    return tuple(name.strip() for item in parse_text_list(value) for name in item.split(",") if name.strip())


def parse_columns(value: Any) -> tuple[str, ...]:
    """Split text at commas outside brackets, since "aIn[0,1]" is one name. A list item may contain any comma."""
    if not isinstance(value, str):
        return parse_text_list(value)
    return tuple(filter(None, map(str.strip, re.split(r",(?![^\[\]]*\])", value))))


def parse_file_path(value: Any) -> str:
    path = os.fspath(require_type(value, str | os.PathLike, "a path"))
    if not path or "\0" in path:
        raise UsageError(f"expected a path, not {quote_text(path)}")
    return path


def parse_count(value: Any, minimum: int = 1) -> int:
    number = int(value) if isinstance(value, str) and value.isdecimal() and len(value) < 19 else value
    if require_type(number, int, "a whole number") < minimum:
        raise UsageError(f"expected a number from {minimum}, not {number}")
    return number


def parse_tolerance(value: Any) -> float:
    try:
        if not isinstance(value, bool) and 0 <= float(value) < math.inf:
            return float(value)
    except TypeError, ValueError, OverflowError:
        pass
    raise UsageError(f"expected a finite number from 0, such as 1e-4, not {quote_text(str(value))}")


def parse_max_change(value: Any) -> tuple[float, ...]:
    """Parse "0.5", "0.5,2", a number or a sequence of numbers. "inf" means no limit for that output."""
    try:
        items = value.split(",") if isinstance(value, str) else list(value) if hasattr(value, "__iter__") else [value]
        if items and all(not isinstance(item, bool) and float(item) >= 0 for item in items):
            return tuple(map(float, items))
    except TypeError, ValueError, OverflowError:
        pass
    raise UsageError(
        f"expected a number from 0, or one for each output, such as 0.5 or 0.5,2, not {quote_text(str(value))}"
    )


def make_choice_parser(*choices: str) -> Callable[[Any], str]:
    def parse_choice(value: Any) -> str:
        if value not in choices:
            hint = format_suggestion(str(value), choices)
            raise UsageError(f"expected {format_list(choices, 20, 'or')}, not {quote_text(str(value))}{hint}")
        return value

    return parse_choice


def parse_runtime_version(value: Any) -> TwinCatVersion:
    version = parse_version(parse_text(value))
    if version is None:
        raise UsageError(
            f"{quote_text(value)} is not a valid version; a version has four numbers, such as 3.1.230301.0"
        )
    return version


def parse_reports(value: Any) -> tuple[tuple[str, str], ...]:
    pairs = [item.partition(":")[::2] for item in parse_text_list(value)]
    if not all(path for _, path in pairs):
        raise UsageError("expected FORMAT:FILE, such as junit:report.xml")
    return tuple((name, parse_file_path(path)) for name, path in pairs)


def parse_with_label(label: str, parse: Callable[[Any], Any], value: Any) -> Any:
    try:
        return parse(value)
    except UsageError as error:
        raise UsageError(f"{label}: {error}") from None


def parse_flag(value: Any) -> bool:
    return require_type(value, bool, "true or false")


def parse_engine(value: Any) -> int | str:
    return require_type(value, int | str, "an engine's ID or reference")


def parse_fail_on(value: Any) -> Severity:
    return Severity(make_choice_parser("error", "warning")(value))


def parse_evidence_kinds(value: Any) -> tuple[str, ...]:
    return tuple(map(make_choice_parser(*EVIDENCE_KINDS), parse_names(value)))


def parse_vectors_source(value: Any) -> str | InMemoryFile:
    return value if isinstance(value, InMemoryFile) else parse_file_path(value)


def parse_onnx_source(value: Any) -> str | InMemoryFile | Literal[False]:
    return False if value is False else parse_vectors_source(value)


def parse_plc_patterns(value: Any, directory: str = os.curdir) -> PathPatterns | Literal[False] | None:
    """Return the patterns of the PLC projects to read, None for all projects, or False for none."""
    if value in (True, False, "true", "false"):
        return None if value in (True, "true") else False
    return PathPatterns(parse_text_list(value), os.path.abspath(directory)) or False


def _parse_label(item: Any) -> float | str:
    """Return a finite number, or a word. Raise ValueError or TypeError for anything else."""
    try:
        number = float(item)
    except ValueError:
        if isinstance(item, str) and item.strip():
            return str(item)
        raise
    if isinstance(item, bool) or not math.isfinite(number):
        raise ValueError(item)
    return number


def parse_labels(value: Any) -> tuple[float | str, ...]:
    try:
        items = parse_names(value) if isinstance(value, str) else list(value) if hasattr(value, "__iter__") else [value]
        if items:
            return tuple(dict.fromkeys(map(_parse_label, items)))
    except TypeError, ValueError, OverflowError:
        pass
    raise UsageError(f"expected class labels, such as 2,3 or good,worn, not {quote_text(str(value))}")


def parse_effort(value: Any) -> float:
    try:
        if not isinstance(value, bool) and 0 < float(value) <= MAX_EFFORT:
            return float(value)
    except TypeError, ValueError, OverflowError:
        pass
    raise UsageError(f"expected a number above 0 and up to {MAX_EFFORT:,}, such as 10, not {quote_text(str(value))}")
