"""The files of a git revision, resolved through that revision's symlinks and submodules."""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from hashlib import sha1
from io import BytesIO
from pathlib import PurePath
from typing import NamedTuple

from bmllint.core.errors import UsageError
from bmllint.core.filesystem import find_git_root, make_relative_path, read_bytes
from bmllint.core.formatting import quote_text
from bmllint.model_diff.git import find_tree, make_unknown_revision_error, run_git, split_records

_DIRECTORY, _LINK, _SUBMODULE = "040000", "120000", "160000"  # git's modes
_MAX_SYMLINKS = 40


class _TreeEntry(NamedTuple):
    mode: str
    id: str
    repository: str


class Revision:
    """Paths are absolute working tree paths. Old versions are copied to `temporary_directory`."""

    def __init__(self, name: str, start_path: str, temporary_directory: str) -> None:
        if not name or name.startswith(("-", "^")) or ".." in name:
            raise UsageError(f"--against: {quote_text(name)} is no git revision; name one commit, such as origin/main")
        self.name, self.root, self._temporary_directory = (
            name,
            _find_top_repository(start_path),
            os.path.realpath(temporary_directory),
        )
        if (tree := find_tree(self.root, name)) is None:
            raise make_unknown_revision_error(self.root, name)
        self._trees: dict[str, str] = {}
        self._entries = {self.root: _TreeEntry(_DIRECTORY, tree, self.root)}
        self._children: dict[str, list[str]] = defaultdict(list)
        self._link_targets: dict[str, str] = {}
        self._spellings: dict[str, str] = {}  # git's letter case, which may differ from the working tree's on Windows
        self._load(self.root, tree)

    def to_worktree_path(self, path: str) -> str:
        """Resolve the symlinks of `path` only until it enters the working tree."""
        parts = PurePath(os.path.abspath(path)).parts
        for count in range(1, len(parts) + 1):
            if PurePath(start := os.path.realpath(os.path.join(*parts[:count]))).is_relative_to(self.root):
                return os.path.join(start, *parts[count:])
        raise UsageError(f"{path} lies outside the repository {self.root}")

    def resolve(self, path: str) -> str | None:
        """Return the target of `path` in the revision, which may be outside the repository, or None if it has none."""
        if (entry := self._entries.get(path)) and entry.mode not in (_LINK, _SUBMODULE):
            return path  # git lists no entry below a symlink
        current, pending, links = self.root, list(PurePath(path).relative_to(self.root).parts[::-1]), 0
        while pending:
            current = os.path.normpath(os.path.join(current, pending.pop()))
            if current not in self._entries:
                current = self._spellings.get(os.path.normcase(current), current)
            if (entry := self._entries.get(current)) is None:
                if PurePath(current).is_relative_to(self.root):
                    return None
                current = os.path.realpath(current)
            elif entry.mode == _SUBMODULE:
                self._load_submodule(current, entry)
            elif entry.mode == _LINK:
                if (links := links + 1) > _MAX_SYMLINKS:
                    return None
                pending += PurePath(self._link_targets[current]).parts[::-1]
                current = os.path.dirname(current)
        return current

    def list_files(self, directory: str, errors: dict[str, str]) -> Iterator[str]:
        """Yield the files under `directory`. Changed submodules that cannot be read are added to `errors`."""
        pending: list[tuple[str, tuple[str, ...]]] = [(directory, ())]
        while pending:
            path, ancestors = pending.pop()
            try:
                real = self.resolve(path)
            except UsageError as error:
                if run_git(self.root, "diff", "--name-only", self._trees[self.root], "--", f":(literal){path}"):
                    errors[path] = str(error)
                continue
            if real not in self._children:
                yield from [path] if real else []
            elif real not in ancestors:  # symlinks may form a cycle
                pending += [
                    (os.path.join(path, name), (*ancestors, real)) for name in self._list_visible_children(real)
                ]

    def list_names(self, directory: str) -> list[str]:
        """Return the names of the entries of `directory` in the revision."""
        return self._children.get(self.resolve(directory) or "", [])

    def _list_visible_children(self, directory: str) -> Iterator[str]:
        for name in self._children[directory]:
            is_file = self._entries[os.path.join(directory, name)].mode not in (_DIRECTORY, _LINK, _SUBMODULE)
            if not name.startswith("._" if is_file else "."):
                yield name

    def is_unchanged(self, path: str) -> bool:
        """Return True if `path` is unchanged. False is inconclusive, because git may filter a file (Git LFS)."""
        real = self.resolve(path)
        if real is None:
            return False
        if not os.path.isfile(path):
            return path in self._sparse and self._is_unchanged_in_index(path)
        if (entry := self._entries.get(real)) is None:
            # A file outside the repository is a valid old version only if the symlink now has another target.
            if real == os.path.realpath(path):
                raise UsageError(
                    f"{make_relative_path(path)} leads out of the repository, so git has no old version of it"
                )
            return False
        data = read_bytes(path)
        return _compute_blob_id(data) == entry.id or _compute_blob_id(data.replace(b"\r\n", b"\n")) == entry.id

    def _is_unchanged_in_index(self, path: str) -> bool:
        if path not in self._entries or self._entries[path].id != self._sparse[path]:
            raise UsageError(f"{make_relative_path(path)} has changed, but this sparse checkout leaves it out")
        return True

    @cached_property
    def _sparse(self) -> dict[str, str]:
        """The IDs of the files that a sparse checkout leaves out. They are not deleted."""
        listed = (
            record.partition("\t") for record in split_records(run_git(self.root, "ls-files", "-z", "-t", "--stage"))
        )
        return {
            os.path.normpath(os.path.join(self.root, name)): header.split()[2]
            for header, _, name in listed
            if header[0] == "S"
        }

    def get_copy_path(self, path: str) -> str:
        return os.path.normpath(os.path.join(self._temporary_directory, "files", os.path.relpath(path, self.root)))

    def check_out(self, paths: Iterable[str]) -> None:
        """Write `get_copy_path(path)` for each of the `paths` that is a file in the revision."""
        sources = {path: real for path in paths if (real := self.resolve(path)) and real not in self._children}
        names: dict[str, set[str]] = defaultdict(set)
        for real in sources.values():
            if entry := self._entries.get(real):
                names[entry.repository].add(os.path.relpath(real, entry.repository).replace(os.sep, "/"))
        # With a separate index, git applies the revision's filters to all files in one call.
        index = os.path.join(self._temporary_directory, "index")
        for repository, relative_paths in names.items():
            run_git(repository, "-c", "core.splitIndex=false", "read-tree", self._trees[repository], index=index)
            prefix = os.path.normpath(self.get_copy_path(repository)).replace(os.sep, "/") + "/"
            listed = b"".join(os.fsencode(name) + b"\0" for name in relative_paths)
            run_git(
                repository, "checkout-index", "-f", "-z", "--stdin", f"--prefix={prefix}", stdin=listed, index=index
            )
        for path, real in sources.items():
            source = self.get_copy_path(real) if real in self._entries else real
            if os.path.normcase(path) != os.path.normcase(real) and os.path.isfile(source):
                os.makedirs(os.path.dirname(self.get_copy_path(path)), exist_ok=True)
                shutil.copyfile(source, self.get_copy_path(path))

    def list_ignored(self) -> set[str]:
        """Return the untracked files and directories that git currently ignores."""
        listed = run_git(self.root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        return {os.path.normpath(os.path.join(self.root, name)) for name in split_records(listed)}

    def _load(self, repository: str, tree: str) -> None:
        self._trees[repository] = tree
        self._children.setdefault(repository, [])
        links = []
        for record in split_records(run_git(repository, "ls-tree", "-r", "-t", "-z", tree)):
            header, _, name = record.partition("\t")
            mode, _, object_id = header.split()
            path = os.path.normpath(os.path.join(repository, name))
            self._entries[path] = _TreeEntry(mode, object_id, repository)
            self._children[os.path.dirname(path)].append(os.path.basename(path))
            self._spellings[os.path.normcase(path)] = path
            links += [path] if mode == _LINK else []
        if links:
            request = "".join(f"{self._entries[path].id}\n" for path in links)
            response = BytesIO(run_git(repository, "cat-file", "--batch=%(objectsize)", stdin=request.encode()))
            for path in links:
                self._link_targets[path] = os.fsdecode(response.read(int(response.readline()) + 1)[:-1])

    def _load_submodule(self, path: str, entry: _TreeEntry) -> None:
        display_path = make_relative_path(path)
        if find_git_root(path) != path:
            raise UsageError(
                f"the submodule {display_path} is not checked out; run: git submodule update --init --recursive"
            )
        if (tree := find_tree(path, entry.id)) is None:
            raise UsageError(
                f'the submodule lacks its old commit; run: git -C "{display_path}" fetch origin {entry.id}'
            )
        self._entries[path] = _TreeEntry(_DIRECTORY, tree, path)
        self._load(path, tree)


def _find_top_repository(path: str) -> str:
    """Return the root of the outermost repository, or of the submodule that contains the working directory."""
    start = path if os.path.isdir(path) and not os.path.islink(path) else os.path.dirname(path)
    root = find_git_root(os.path.abspath(start)) or find_git_root(os.path.realpath(path))
    if root is None:
        raise UsageError(f"--against needs a git repository, and {os.path.abspath(path)} is in none")
    root = os.path.realpath(root)
    while not PurePath(os.path.realpath(os.curdir)).is_relative_to(root):
        if not (outer := run_git(root, "rev-parse", "--show-superproject-working-tree").rstrip(b"\n")):
            break
        root = os.path.realpath(os.fsdecode(outer))
    return root


def _compute_blob_id(data: bytes) -> str:
    digest = sha1(b"blob %d\0" % len(data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()
