"""The baseline file. It is stored data: a change to its keys or to their meaning needs a new `FORMAT_VERSION`."""

import json
import os
from collections.abc import Iterable
from typing import Any, NamedTuple

from bmllint.core.errors import UsageError
from bmllint.core.filesystem import decode_text, make_relative_path, read_bytes
from bmllint.core.formatting import quote_text

FORMAT_VERSION = 1
_VERSION_KEY = "bmllint-baseline"
_ENTRY_KEYS = ("file", "model", "rule", "engine", "anchor", "subject", "sha256", "message", "reason")


class BaselineEntry(NamedTuple):
    """One accepted finding. The fields are in the order of `_ENTRY_KEYS`; paths are relative to the baseline file."""

    file: str  # in which the finding is reported
    model: str  # whose check reports it; empty if that is `file`
    rule: str
    engine: str
    anchor: str
    subject: str  # the marked code of a finding in PLC source, and the names that the message quotes
    sha256: str  # of the model; empty if the entry holds for any content
    message: str
    reason: str = ""  # written by the user

    @property
    def checked_file(self) -> str:
        return self.model or self.file

    @property
    def key(self) -> tuple[str, ...]:
        """What identifies a finding among those of `checked_file`. It contains no line number and no wording."""
        return os.path.normcase(self.file), self.rule, self.engine, self.anchor, self.subject, self.sha256


def to_entry_path(path: str, baseline_path: str) -> str:
    """Return `path` as an entry stores it, independently of the working directory and of symlinks."""
    return make_relative_path(os.path.realpath(path), _get_directory(baseline_path)).replace(os.sep, "/")


def from_entry_path(entry_path: str, baseline_path: str) -> str:
    return make_relative_path(os.path.join(_get_directory(baseline_path), entry_path))


def _get_directory(baseline_path: str) -> str:
    return os.path.realpath(os.path.dirname(baseline_path))


def render_baseline(entries: Iterable[BaselineEntry]) -> bytes:
    findings = [{key: value for key, value in zip(_ENTRY_KEYS, entry) if value} for entry in sorted(entries)]
    text = json.dumps({_VERSION_KEY: FORMAT_VERSION, "findings": findings}, indent=2, ensure_ascii=False)
    return f"{text}\n".encode(errors="backslashreplace")


def read_baseline(path: str) -> list[BaselineEntry]:
    text = decode_text(read_bytes(path))
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = "it has a merge conflict" if "\n<<<<<<<" in text else f"it is not valid JSON ({error})"
        raise UsageError(f"{path} is not a baseline file: {cause}") from None
    if not (isinstance(content, dict) and _VERSION_KEY in content):
        raise UsageError(f'{path} is not a baseline file: it has no key "{_VERSION_KEY}"')
    if (version := content[_VERSION_KEY]) != FORMAT_VERSION:
        raise UsageError(
            f"{path} has the baseline format {quote_text(str(version))}, but this bmllint reads format "
            f"{FORMAT_VERSION}; upgrade bmllint"
        )
    if not isinstance(findings := content.get("findings"), list):
        raise UsageError(f'{path}: "findings" must be a list')
    return [_parse_entry(item, f"{path}: entry {number}") for number, item in enumerate(findings, 1)]


def _parse_entry(item: Any, label: str) -> BaselineEntry:
    if not (isinstance(item, dict) and item.get("file") and item.get("rule")):
        raise UsageError(f'{label} must be an object with "file" and "rule"')
    for key, value in item.items():
        if key not in _ENTRY_KEYS:
            raise UsageError(f"{label} has the unknown key {quote_text(key)}")
        if not isinstance(value, str) or "\0" in value:
            raise UsageError(f"{label}: {quote_text(key)} must be text")
    return BaselineEntry(*(item.get(key, "") for key in _ENTRY_KEYS))
