"""Reads tensors from external data files, which must be inside the model's directory."""

import os
from collections.abc import Callable, Mapping
from pathlib import PureWindowsPath

from bmllint.core.errors import UsageError
from bmllint.core.filesystem import MAX_FILE_BYTES, read_bytes
from bmllint.core.formatting import quote_text

# Takes a path relative to the model's directory. Returns the file's content, or raises UsageError.
type ExternalDataReader = Callable[[str], bytes]

_OUTSIDE_DIRECTORY_MESSAGE = "its weights are in {}, but external data is read only from the model's directory or below"
_MAX_INT64_DIGITS = 19


class ExternalData:
    def __init__(self, read_external: ExternalDataReader) -> None:
        self._read_external = read_external
        self.files: dict[str, bytes] = {}
        self._total_tensor_bytes = 0  # tensors may overlap, so this can exceed the file sizes

    def read_tensor(self, entries: Mapping[str, str], shape_byte_count: int | None) -> bytes:
        """Return the bytes that the `location`, `offset` and `length` in `entries` refer to.

        If `length` is absent or 0, `shape_byte_count` applies, and if that is None, the rest of the file.
        """
        name = get_data_path(entries)
        if not is_contained_path(name):
            raise UsageError(_OUTSIDE_DIRECTORY_MESSAGE.format(quote_text(name)))
        if name not in self.files:
            self.files[name] = self._read_external(name)
        content = self.files[name]
        offset, length = entries.get("offset", "0"), entries.get("length")
        if not all(count.isdecimal() and len(count) <= _MAX_INT64_DIGITS for count in (offset, length or "0")):
            raise UsageError(f"the offset or length of a tensor in {quote_text(name)} is not a non-negative integer")
        byte_count = int(length or 0) or shape_byte_count
        end = len(content) if byte_count is None else int(offset) + byte_count
        if end > len(content):
            raise UsageError(
                f"its weights need {end:,} bytes of {quote_text(name)}, which has {len(content):,}; "
                "that file is truncated, a Git LFS pointer, or from another export"
            )
        self._total_tensor_bytes += end - min(int(offset), end)
        if max(self._total_tensor_bytes, sum(map(len, self.files.values()))) > MAX_FILE_BYTES:
            raise UsageError(f"its external data is larger than the limit of {MAX_FILE_BYTES // 10**6:,} MB")
        return content[int(offset) : end]


def get_data_path(entries: Mapping[str, str]) -> str:
    """Return the `location` entry with forward slashes, so that a model from Windows is readable on POSIX."""
    return entries.get("location", "").replace("\\", "/")


def is_contained_path(name: str) -> bool:
    path = PureWindowsPath(name)  # also recognises drive letters
    return bool(name) and not path.anchor and ".." not in path.parts and name.isprintable()


def create_external_reader(model_path: str | None) -> ExternalDataReader:
    """Return a reader for the directory of `model_path`. With None (an in-memory model), every read fails."""

    def read_file(name: str) -> bytes:
        if model_path is None:
            raise UsageError(f"its weights are in {quote_text(name)}; load the model with them, or pass its path")
        directory = os.path.realpath(os.path.dirname(model_path))
        path = os.path.realpath(os.path.join(directory, name))
        if not path.startswith(os.path.join(directory, "")):
            raise UsageError(_OUTSIDE_DIRECTORY_MESSAGE.format(f"{quote_text(name)}, a link to another directory"))
        if not os.path.isfile(path):
            raise UsageError(f"its weights are in {quote_text(name)}, which is missing from its directory")
        return read_bytes(path)

    return read_file
