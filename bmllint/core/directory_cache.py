"""Cached directory listings and repository roots. Each directory is scanned once per run."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from bmllint.core.filesystem import MAX_SYMLINK_DEPTH, find_git_root, make_absolute_path, read_bytes


def list_ancestors(directory: str) -> list[str]:
    """Return the absolute path `directory` and all its ancestors, innermost first."""
    directories = [directory]
    while (parent := os.path.dirname(directories[-1])) != directories[-1]:
        directories.append(parent)
    return directories


class DirectoryEntries(NamedTuple):
    """The entry names of one directory. `files` and `directories` are sorted."""

    files: list[str]
    directories: list[str]
    links: set[str]
    error: str | None = None


class DirectoryCache:
    def __init__(self) -> None:
        self._listings: dict[str, DirectoryEntries] = {}
        self._by_lower_case: dict[str, dict[str, list[str]]] = {}
        self._real_paths: dict[str, str] = {}
        self._directories_from_root: dict[str, list[str]] = {}
        self._traces: dict[str, set[str]] = {}
        self._working_root: str | None = None
        self._working_root = self._find_outer_root(make_absolute_path(os.curdir))

    def list_directory(self, directory: str) -> DirectoryEntries:
        if directory not in self._listings:
            self._listings[directory] = _scan_directory(directory or os.curdir)
        return self._listings[directory]

    def find_file(self, directory: str, name: str) -> str | None:
        """Return the path of the file `name`, ignoring case as Windows does. An exact match takes precedence."""
        if directory not in self._by_lower_case:
            by_lower_case = self._by_lower_case[directory] = {}
            for file_name in self.list_directory(directory).files:
                by_lower_case.setdefault(file_name.lower(), []).append(file_name)
        names = self._by_lower_case[directory].get(name.lower())
        if not names:
            return None
        stem = name.partition(".")[0]
        return os.path.join(
            directory, max(names, key=lambda file_name: (file_name == name, file_name.startswith(stem)))
        )

    def find_sibling_file(self, path: str, suffix: str) -> str | None:
        """Return the existing file whose path is `path` with its last suffix replaced by `suffix`."""
        directory, name = os.path.split(path)
        return self.find_file(directory, os.path.splitext(name)[0] + suffix)

    def walk_files(self, directory: str, include_environments: bool = True) -> Iterator[str]:
        """Yield the files under `directory` in a stable order, skipping hidden directories.

        Each directory symlink is followed once. Unless `include_environments` is set, node_modules and Python
        virtual environments are skipped too.
        """
        pending, followed = [directory], set()
        while pending:
            current = pending.pop()
            prefix = "" if current == os.curdir else os.path.join(current, "")
            files, directories, links, _ = self.list_directory("" if current == os.curdir else current)
            if not include_environments and ("pyvenv.cfg" in files or os.path.basename(current) == "node_modules"):
                continue
            yield from [prefix + name for name in files]
            for name in reversed(directories):
                if name in links:
                    link, ancestors = (
                        (self.resolve_directory(current), name),
                        list_ancestors(self.resolve_directory(current)),
                    )
                    if link in followed or self.resolve_directory(prefix + name) in ancestors:
                        continue
                    followed.add(link)
                if not name.startswith("."):
                    pending.append(prefix + name)

    def get_read_errors(self) -> dict[str, str]:
        """Return the error message for each directory that could not be scanned."""
        return {directory: entries.error for directory, entries in self._listings.items() if entries.error}

    def resolve_directory(self, directory: str) -> str:
        if directory not in self._real_paths:
            self._real_paths[directory] = os.path.realpath(directory)
        return self._real_paths[directory]

    def is_link(self, path: str) -> bool:
        directory, name = os.path.split(path)
        return name in self.list_directory(directory).links

    def has_seen_link(self) -> bool:
        """Return True if any directory scanned so far contains a symlink."""
        return any(entries.links for entries in self._listings.values())

    def get_canonical_path(self, path: str) -> str:
        """Return `path` with its directory resolved. A symlink in the last component is not resolved."""
        directory, name = os.path.split(path)
        return os.path.join(self.resolve_directory(directory), name)

    def get_identity(self, path: str) -> str:
        """Return a key that is equal for all spellings of one directory entry, which need not exist.

        A symlink to a file has its own identity, because its name selects its evidence.
        """
        directory, name = os.path.split(path)
        listed_name = os.path.basename(self.find_file(directory, name) or name)
        if listed_name != name and os.path.lexists(path):  # the file system ignores case
            name = listed_name
        return os.path.normcase(os.path.join(self.resolve_directory(directory), name))

    def trace_path(self, path: str, depth: int = 0) -> set[str]:
        """Return the identity of each directory entry that resolving `path` visits, including symlink targets."""
        directory, name = os.path.split(path if os.path.isabs(path) else os.path.join(os.getcwd(), path))
        if not name or depth > MAX_SYMLINK_DEPTH:
            return set()
        if directory not in self._traces:
            self._traces[directory] = self.trace_path(directory, depth)
        entry = os.path.join(self.resolve_directory(directory), name)
        visited = {*self._traces[directory], self.get_identity(entry)}
        if os.path.islink(entry) or os.path.isjunction(entry):
            target = os.path.join(os.path.dirname(entry), os.readlink(entry).removeprefix("\\\\?\\"))
            visited |= self.trace_path(target.rstrip(os.sep), depth + 1)
        return visited

    def list_path_variants(self, path: str, *aliases: str) -> list[str]:
        """Return the absolute paths of a file: as given, with its directory resolved, fully resolved, and `aliases`."""
        canonical_path = self.get_canonical_path(path)
        real_path = os.path.realpath(canonical_path) if self.is_link(path) else canonical_path
        return [os.path.abspath(path), canonical_path, real_path, *map(os.path.abspath, aliases)]

    def list_directories_from_root(self, directory: str) -> list[str]:
        """Return the directories from the git root down to the absolute `directory`; empty outside a repository."""
        if directory not in self._directories_from_root:
            ancestors = list_ancestors(make_absolute_path(directory))
            root = self._find_outer_root(ancestors[0])
            self._directories_from_root[directory] = ancestors[ancestors.index(root) :: -1] if root else []
        return self._directories_from_root[directory]

    def find_repository_root(self, directory: str) -> str | None:
        return next(iter(self.list_directories_from_root(os.path.abspath(directory))), None)

    def _find_outer_root(self, directory: str) -> str | None:
        """Return the git root. A submodule, or a clone inside the working repository, uses the enclosing root."""
        if self._working_root in list_ancestors(directory):
            return self._working_root
        root = find_git_root(directory)
        while root and _is_submodule(root) and (outer_root := find_git_root(os.path.dirname(root))) not in (None, root):
            root = outer_root
        return root


def _is_submodule(root: str) -> bool:
    git_path = os.path.join(root, ".git")
    return os.path.isfile(git_path) and b"/modules/" in read_bytes(git_path)


def _scan_directory(directory: str) -> DirectoryEntries:
    files, directories, links = [], [], set()
    try:
        with os.scandir(directory) as entries:
            for entry in entries:
                if entry.is_file(follow_symlinks=False):
                    files.append(entry.name)
                elif entry.is_symlink() or entry.is_junction():
                    links.add(entry.name)
                    if os.path.isdir(entry):
                        directories.append(entry.name)
                    elif os.path.isfile(entry) or not os.path.exists(entry):  # reading a FIFO would block
                        files.append(entry.name)
                elif entry.is_dir():
                    directories.append(entry.name)
    except OSError as error:
        return DirectoryEntries([], [], set(), error.strerror)
    # macOS writes an AppleDouble file "._name" for each file on non-native file systems.
    return DirectoryEntries(sorted([name for name in files if not name.startswith("._")]), sorted(directories), links)
