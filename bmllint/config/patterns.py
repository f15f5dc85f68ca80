"""File patterns in gitignore's syntax, relative to a configuration file. Letter case is ignored, as on Windows."""

import os
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from bmllint.config.pattern_index import PatternIndex
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import make_relative_path
from bmllint.core.formatting import quote_text

_WILDCARD = re.compile(r"[*?]|\[.*\]|\[")
_BRACKET_EXPRESSION = re.compile(r"\[([!^]?+)(\]?+(?:\[:\w+:\]|[^]])*+)\]")
# Paths are matched in lower case, so "upper" equals "lower".
_POSIX_CLASSES = {
    "alnum": "a-z0-9",
    "alpha": "a-z",
    "blank": " \t",
    "cntrl": "\x01-\x1f\x7f",
    "digit": "0-9",
    "graph": '"-~!',
    "lower": "a-z",
    "print": " -~",
    "punct": ':-@"-/!^-`{-~[-^',
    "space": " \t-\r",
    "upper": "a-z",
    "xdigit": "0-9a-f",
}


def normalize_path(absolute_path: str) -> str:
    """Return `absolute_path` in lower case with forward slashes, the form in which paths are matched."""
    return absolute_path.replace("\\", "/").lower()


class PathPattern(NamedTuple):
    source: str
    directory: str  # the base of `names`
    prefixes: frozenset[str]  # `directory`, normalized, with and without symlinks resolved
    names: tuple[str, ...]  # the components, in fnmatch syntax; "**" matches zero or more components
    is_negated: bool
    is_directory_only: bool

    def list_fragments(self) -> list[str]:
        """Return the literal fragments for a PatternIndex."""
        return [fragment for name in self.names for fragment in _WILDCARD.split(f"/{name}/") if fragment.strip("/")]

    def find_matching_depths(self, path: str) -> set[int]:
        """Return the component count of each match among the normalized file `path` and its ancestors."""
        if not self.names:
            return set()
        names = path.split("/")
        depths = {prefix.count("/") for prefix in self.prefixes if path.startswith(prefix)}
        for pattern in self.names:
            if pattern == "**" and depths:
                depths = set(range(min(depths), len(names) + 1))
            else:
                depths = {depth + 1 for depth in depths if depth < len(names) and _match_name(names[depth], pattern)}
        return depths - {len(names)} if self.is_directory_only else depths


def _match_name(name: str, pattern: str) -> bool:
    return fnmatchcase(name, pattern) if _WILDCARD.search(pattern) else name == pattern


class PathPatterns:
    """A list of patterns with negations. Unless `anchored`, a bare name matches at any depth."""

    def __init__(self, source: Iterable[str], directory: str, anchored: bool = False) -> None:
        self.source_texts = tuple(source)
        self.patterns = [_parse_pattern(pattern, directory, anchored) for pattern in self.source_texts]

    def __bool__(self) -> bool:
        return bool(self.patterns)

    def match(self, path: str) -> bool:
        return self.match_any([normalize_path(os.path.abspath(path)), normalize_path(os.path.realpath(path))])

    def match_any(self, path_variants: Sequence[str]) -> bool:
        """Match one file, given as the normalized absolute paths `path_variants`. The later pattern decides."""
        decisive = max((self._find_decisive_pattern(path) for path in set(path_variants)), default=-1)
        return decisive >= 0 and not self.patterns[decisive].is_negated

    def find_matching_patterns(self, path_variants: Sequence[str]) -> set[int]:
        """Return the indices of the patterns that match the file or an ancestor, regardless of negations."""
        return {
            index
            for path in set(path_variants)
            for index in self._find_candidates(path)
            if self.patterns[index].find_matching_depths(path)
        }

    def list_root_directories(self) -> list[str]:
        """Return the directories that contain every possible match."""
        return sorted({pattern.directory for pattern in self.patterns})

    @cached_property
    def _index(self) -> PatternIndex:
        return PatternIndex(enumerate(pattern.list_fragments() for pattern in self.patterns))

    def _find_candidates(self, path: str) -> Iterable[int]:
        return self._index.find_candidates([path]) if len(self.patterns) > 4 else range(len(self.patterns))

    def _find_decisive_pattern(self, path: str) -> int:
        """Return the index of the pattern that decides `path`, or -1.

        As in git, the last match decides each ancestor, and a matched directory includes its contents. Unlike in git,
        a negation also applies below a directory that an earlier pattern matches.
        """
        last_match_by_depth = {
            depth: index
            for index in self._find_candidates(path)
            for depth in self.patterns[index].find_matching_depths(path)
        }
        decisive = -1
        for _, index in sorted(last_match_by_depth.items()):
            if index > decisive or self.patterns[decisive].is_negated:
                decisive = index
        return decisive


def index_pattern_lists(pattern_lists: Iterable[PathPatterns]) -> PatternIndex:
    """Return an index whose keys are positions in `pattern_lists`."""
    return PatternIndex(
        (position, pattern.list_fragments())
        for position, pattern_list in enumerate(pattern_lists)
        for pattern in pattern_list.patterns
        if not pattern.is_negated
    )


def _parse_pattern(source: str, directory: str, anchored: bool) -> PathPattern:
    text = re.sub(r"^(!|\\(?=[!#]))", "", source).replace("\\", "/").rstrip(" ")
    if os.path.splitdrive(text)[0] or normalize_path(text).startswith(normalize_path(directory).rstrip("/") + "/"):
        text = "/" + make_relative_path(text, directory).replace("\\", "/")
    names = [name for name in text.split("/") if name not in ("", ".")]
    anchored = anchored or "/" in text.rstrip("/")
    while names and names[0] == "..":
        directory, names, anchored = os.path.dirname(directory), names[1:], True
    is_directory_only = text.endswith("/") and bool(names)
    # If a path with that literal name exists, "[" does not start a bracket expression.
    names = [
        name.lower().replace("[", "[[]")
        if "[" in name and os.path.lexists(os.path.join(directory, *names[:depth]))
        else _translate_name(name.lower(), source)
        for depth, name in enumerate(names, 1)
    ]
    if names[-1:] == ["**"] or (not names and text.strip("/")):  # the contents of a directory
        names = [*names[:-1], "**", "*"]
    if names and not anchored:
        names.insert(0, "**")
    prefixes = frozenset(normalize_path(path).rstrip("/") + "/" for path in (directory, os.path.realpath(directory)))
    return PathPattern(source, directory, prefixes, tuple(names), source.startswith("!"), is_directory_only)


def _translate_name(name: str, source: str) -> str:
    """Translate one component of the pattern `source` from gitignore syntax to fnmatch syntax."""

    def translate_bracket_expression(match: re.Match[str]) -> str:
        members = re.sub(r"\[:(\w+):\]", lambda posix_class: _POSIX_CLASSES[posix_class[1]], match[2])
        return f"[{'!' if match[1] else ''}{members}]"

    if name.startswith("**") and not name.strip("*"):
        return "**"
    try:
        return _BRACKET_EXPRESSION.sub(translate_bracket_expression, name)
    except KeyError as error:
        raise UsageError(
            f"{quote_text(source)} is not a valid file pattern: unknown character class {quote_text(error.args[0])}"
        ) from None
