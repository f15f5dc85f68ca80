"""The compiled files of one .plcproj as bytes, searchable by identifier without parsing."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from bmllint.core.directory_cache import DirectoryCache
from bmllint.core.filesystem import decode_text
from bmllint.plc.syntax.plcproj import read_manifest, read_source

_CODE_SUFFIXES = (".tcpou", ".tcgvl", ".tcdut", ".tcio", ".tctleo")
_TASK_SUFFIX = ".tctto"
# Visualizations, text lists, image pools, recipes, alarms and class diagrams: no calls of a function block.
_RESOURCE_SUFFIXES = (".tcvis", ".tcvmo", ".tcgtlo", ".tctlo", ".tcipo", ".tcrmo", ".tcrdo", ".tccd", ".tmc")
_OBJECT_NAME = re.compile(rb'<(?:pou|gvl|dut|itf|enumerationtextlist)\s[^<>]{0,200}?name=["\']([^"\']+)')
_BASE64_BODY = re.compile(rb"<implementation[^<>]*>\s*(?:<(?!st\b)\w[^<>]*>\s*){0,3}(?:<!\[cdata\[)?[a-z0-9+/]{60}")
_PLAIN_VERSION = b'<tcplcobject version="1.1'  # TwinCAT writes 1.2.0.0 for an object that is saved as Base64
_SHARED_FRAGMENT = "mll"  # every run searches for FB_MllPrediction and for bmllint comments; one scan serves both
_TASK_NAME = re.compile(r"<Task\s[^<>]{0,200}?Name=[\"']([^\"']+)")
_TASK_PROGRAM = re.compile(r"<PouCall\b[^<>]*>\s*<Name>\s*([^<\s]+)")


class PlcTask(NamedTuple):
    name: str
    path: str
    programs: tuple[str, ...]  # in lower case, possibly qualified by a namespace


class SourceIndex:
    """`unreadable_files` maps each listed file that cannot be opened to the reason."""

    def __init__(self, path: str, directory_cache: DirectoryCache) -> None:
        self.path = path
        self.manifest = read_manifest(path, directory_cache)
        self.contents: dict[str, bytes] = {}  # in lower case
        self.tasks: list[PlcTask] = []
        self.unreadable_files: dict[str, str] = {}
        self._other_files: list[str] = []
        self._directory_cache = directory_cache
        self._matches: dict[tuple[str, bytes], list[str]] = {}
        self._is_loaded = False

    def load_files(self) -> None:
        """Read the listed files on the first call. Before that, only `manifest` is filled."""
        if self._is_loaded:
            return
        self._is_loaded = True
        for listed in self.manifest.files:
            if listed.lower().endswith((*_CODE_SUFFIXES, _TASK_SUFFIX)):
                self._load_file(listed)
            elif not (self.manifest.unreadable or listed.lower().endswith(_RESOURCE_SUFFIXES)):
                self._other_files.append(listed)

    @cached_property
    def files(self) -> frozenset[str]:
        """The .plcproj and the source files that it compiles, including missing ones."""
        return frozenset((self.path, *self.contents, *self.unreadable_files, *(task.path for task in self.tasks)))

    @cached_property
    def paths_by_object(self) -> dict[bytes, str]:
        names = ((_OBJECT_NAME.search(content, 0, 2000), path) for path, content in self.contents.items())
        return {name[1]: path for name, path in names if name}

    @cached_property
    def unsupported_files(self) -> dict[str, str]:
        """The listed files in a format whose code cannot be searched, with the reason."""
        reasons = dict.fromkeys(self._other_files, "its file type is not supported")
        named = set(self.paths_by_object.values())
        for path, content in self.contents.items():
            if path not in named or b"<declaration" not in content:
                reasons[path] = "its format is not supported; it may be saved as Base64"
            elif not (b"<st>" in content and _PLAIN_VERSION in content) and _BASE64_BODY.search(content):
                reasons[path] = "a body in it is saved as Base64"
        return reasons

    def find_files(self, key: str, after: bytes = b"", suffix: str = "") -> list[str]:
        """Return the files whose name ends in `suffix`, and in which the pattern `after` follows the identifier."""
        if (query := (key, after + suffix.encode())) not in self._matches:
            paths = self.paths_by_suffix.get(suffix, ()) if suffix else self._list_candidates(key)
            self._matches[query] = search_files(self.contents, key, after, paths)
        return self._matches[query]

    def _list_candidates(self, key: str) -> Iterable[str]:
        return self._paths_with_shared_fragment if _SHARED_FRAGMENT in key else self.contents

    @cached_property
    def _paths_with_shared_fragment(self) -> list[str]:
        fragment = _SHARED_FRAGMENT.encode()
        return [path for path, content in self.contents.items() if fragment in content]

    @cached_property
    def paths_by_suffix(self) -> dict[str, list[str]]:
        return {end: [path for path in self.contents if path[-6:].lower() == end] for end in (".tcgvl", ".tcdut")}

    def _load_file(self, path: str) -> None:
        try:
            try:
                data = read_source(path)
            except FileNotFoundError:
                data = read_source(path := self._resolve_path_case(path))
        except OSError as error:
            self.unreadable_files[path] = str(error.strerror)
            return
        if path.lower().endswith(_TASK_SUFFIX):
            self.tasks.append(_parse_task(path, decode_text(data)))
        else:
            self.contents[path] = (decode_text(data).encode() if b"\0" in data[:4] else data).lower()

    def _resolve_path_case(self, path: str) -> str:
        directory, name = os.path.split(path)
        if name and not os.path.isdir(directory or os.curdir):
            directory = self._resolve_path_case(directory)
        if not os.path.isdir(directory or os.curdir):
            return path
        name = next(
            (
                entry
                for entry in self._directory_cache.list_directory(directory).directories
                if entry.lower() == name.lower()
            ),
            name,
        )
        return self._directory_cache.find_file(directory, name) or os.path.join(directory, name)


def get_search_word(key: str) -> bytes:
    """Return the longest ASCII word in `key`, since bytes.lower() folds only ASCII."""
    return max(re.findall(rb"\w*", key.encode()), key=len)


def search_files(contents: Mapping[str, bytes], key: str, after: bytes, paths: Iterable[str]) -> list[str]:
    """Return the `paths` in whose content the pattern `after` follows the identifier `key`."""
    word = get_search_word(key)
    search = re.compile(rb"%b\b(?<!\w%b)%b" % (word, word, after)).search
    return [path for path in paths if (offset := contents[path].find(word)) >= 0 and search(contents[path], offset)]


def _parse_task(path: str, text: str) -> PlcTask:
    match = _TASK_NAME.search(text)
    name = match[1] if match else os.path.splitext(os.path.basename(path))[0]
    return PlcTask(name, path, tuple(program.lower() for program in _TASK_PROGRAM.findall(text)))
