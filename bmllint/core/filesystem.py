"""File input and output. An OSError is converted to a UsageError."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from typing import Any, BinaryIO, NamedTuple

from bmllint.core.errors import UsageError
from bmllint.core.read_log import log_read

STDIN = "-"
VECTORS_SUFFIX = ".vectors.csv"
LFS_POINTER = b"version https://git-lfs"  # the prefix of a Git LFS pointer file
MAX_FILE_BYTES = 1_000_000_000
MAX_SYMLINK_DEPTH = 40  # Linux's MAXSYMLINKS


class InMemoryFile(NamedTuple):
    """File content passed through the Python API: ONNX as bytes, vectors as arrays or a DataFrame."""

    name: str  # for messages, such as "<vectors>"
    content: Any


@contextmanager
def open_input(path: str) -> Iterator[BinaryIO]:
    try:
        if path == STDIN:
            yield sys.stdin.buffer
            return
        with open(path, "rb", buffering=0) as file:
            yield file
    except OSError as error:
        raise UsageError(f"cannot read {path}: {describe_os_error(path, error)}") from None


def describe_os_error(path: str, error: OSError, is_writing: bool = False) -> str:
    """Return the cause of `error`. Windows reports EACCES for a directory and for a locked file too."""
    if os.path.isdir(path):
        return "it is a directory"
    if sys.platform == "win32" and isinstance(error, PermissionError):
        from bmllint.core.windows_files import is_locked

        if is_locked(path, is_writing):
            return "it is locked by another program; close it there"
    return str(error.strerror or error)


def read_bytes(path: str) -> bytes:
    with open_input(path) as file:
        size = 0 if path == STDIN else os.fstat(file.fileno()).st_size
        if size <= MAX_FILE_BYTES:
            # Pipes and devices report size 0 and may be unbounded.
            data = file.read() if size else _read_stream(file)
            if len(data) <= MAX_FILE_BYTES:
                return log_read(path, data)
    raise UsageError(f"cannot read {path}: it is larger than the limit of {MAX_FILE_BYTES // 10**6:,} MB")


def _read_stream(file: BinaryIO) -> bytes:
    content = BytesIO()
    while content.tell() <= MAX_FILE_BYTES and (block := file.read(1 << 20)):
        content.write(block)
    return content.getvalue()


def decode_text(data: bytes) -> str:
    """Decode `data` as UTF-8, or in the encoding that its byte order mark indicates."""
    return data.decode(json.detect_encoding(data), "replace")


def is_same_file(first: str, second: str) -> bool:
    try:
        return os.path.samefile(first, second)
    except OSError:
        return get_canonical_path(first) == get_canonical_path(second)


def get_canonical_path(path: str) -> str:
    """Return the same text for all spellings of `path`. Symlinks are resolved, and letter case is folded on Windows."""
    return os.path.normcase(os.path.realpath(path))


def restore_letter_case(path: str) -> str:
    """Return `path` in the letter case that it has on a Windows volume. Symlinks and separators are unchanged."""
    directory, name = os.path.split(path)
    if os.name != "nt" or not path:
        return path
    suffix = os.path.realpath(path)[-len(path) :]
    if os.path.normcase(suffix) == os.path.normcase(path):
        return "".join(typed if typed == "/" else actual for typed, actual in zip(path, suffix))
    if directory == path:  # a mapped or substituted drive
        return path.upper() if path[1:2] == ":" else path
    with suppress(OSError):  # `path` passes through a link, a mapped drive or ".."
        real_name = os.path.basename(os.path.realpath(path))
        names = os.listdir(directory or os.curdir) if os.path.islink(path) or os.path.isjunction(path) else [real_name]
        name = next((each for each in names if os.path.normcase(each) == os.path.normcase(name)), name)
    return restore_letter_case(directory) + path[len(directory) : len(path) - len(name)] + name


def make_absolute_path(path: str) -> str:
    """Return the absolute `path` with the same text for each letter case of it and of the working directory."""
    return restore_letter_case(os.path.abspath(path))


def reject_unreplaceable_file(path: str) -> None:
    """Raise UsageError if `path` is read-only, or has hard links, which a replacement would leave unchanged."""
    try:
        file_stat = os.stat(path)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {describe_os_error(path, error)}") from None
    if not (file_stat.st_mode & 0o222 and os.access(path, os.W_OK)):  # access() is always true for root
        raise UsageError(f"cannot write {path}: it is read-only")
    if file_stat.st_nlink > 1:
        raise UsageError(f"cannot write {path}: it has {file_stat.st_nlink} hard links, and only one would change")


def reject_input_overwrite(output: str, inputs: Iterable[str]) -> None:
    if os.path.isfile(output) and any(is_same_file(output, path) for path in inputs):
        raise UsageError(f"{output} is an input of this run; choose another file for the output")


def is_stream(path: str) -> bool:
    """Return True if `path` is a pipe, a device, or a file descriptor such as /dev/stdout, even if redirected."""
    return _find_descriptor_link(path) is not None or (os.path.exists(path) and not os.path.isfile(path))


def _find_descriptor_link(path: str) -> str | None:
    """Return the file descriptor entry, such as /proc/123/fd/1, that the symlink chain of `path` passes through."""
    for _ in range(MAX_SYMLINK_DEPTH):
        directory, name = os.path.split(path)
        directory = os.path.realpath(directory)
        if name.isdecimal() and directory.startswith(("/dev/", "/proc/")) and directory.endswith("/fd"):
            return os.path.join(directory, name)
        if not os.path.islink(path):
            break
        path = os.path.join(directory, os.readlink(path))
    return None


def write_atomically(path: str, blocks: Iterable[bytes]) -> None:
    """Replace the file `path` atomically, preserving its owner, permissions and symlinks. Append to a stream."""
    try:
        if is_stream(path):
            _write_to_stream(path, blocks)
        else:
            _replace_file(os.path.realpath(path), blocks)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {describe_os_error(path, error, is_writing=True)}") from None


def _write_to_stream(path: str, blocks: Iterable[bytes]) -> None:
    directory, name = os.path.split(_find_descriptor_link(path) or "")
    # A reopened stream has a separate file offset, so later output would overwrite `blocks`.
    target = os.dup(int(name)) if directory == os.path.realpath("/dev/fd") else path
    with suppress(BrokenPipeError), open(target, "ab") as stream:  # the reader may close the pipe early
        stream.writelines(blocks)


def _replace_file(target: str, blocks: Iterable[bytes]) -> None:
    import shutil

    temporary_path = os.path.join(os.path.dirname(target), f".bmllint-{os.urandom(6).hex()}.tmp")
    os.makedirs(os.path.dirname(target), exist_ok=True)
    try:
        with open(temporary_path, "xb") as file:
            file.writelines(blocks)
        if not os.path.exists(target):
            os.replace(temporary_path, target)
        elif _set_owner(temporary_path, os.stat(target)):
            shutil.copystat(target, temporary_path)  # on Linux, this includes access control lists
            os.utime(temporary_path)
            if sys.platform == "win32":
                from bmllint.core.windows_files import copy_attributes

                copy_attributes(target, temporary_path)
            os.replace(temporary_path, target)
        else:
            shutil.copyfile(temporary_path, target)
    finally:
        with suppress(OSError):
            os.chmod(temporary_path, 0o600)  # Windows cannot remove a read-only file
        with suppress(OSError):
            os.remove(temporary_path)


def _set_owner(path: str, expected_stat: os.stat_result) -> bool:
    """Give `path` the owner and group of `expected_stat`. Return False if chown fails, as it does without root."""
    actual_stat = os.stat(path)
    if (actual_stat.st_uid, actual_stat.st_gid) != (expected_stat.st_uid, expected_stat.st_gid):
        try:
            os.chown(path, expected_stat.st_uid, expected_stat.st_gid)
        except OSError:
            return False
    return True


def make_relative_path(path: str, directory: str = os.curdir) -> str:
    try:
        return os.path.relpath(path, directory)
    except ValueError:  # on another Windows drive
        return path


def find_git_root(directory: str) -> str | None:
    """Return the root of the innermost git working tree that contains the absolute path `directory`."""
    while not os.path.exists(os.path.join(directory, ".git")):
        if directory == (directory := os.path.dirname(directory)):
            return None
    return directory
