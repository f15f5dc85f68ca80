"""Captures file contents as they are read, so that a hash describes the bytes that a check used."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_active_log: ContextVar[ReadLog | None] = ContextVar("read_log", default=None)


class ReadLog:
    """The last content read from each file whose name does not end with one of `ignored_suffixes`."""

    def __init__(self, ignored_suffixes: tuple[str, ...] = ()) -> None:
        self.ignored_suffixes = ignored_suffixes
        self.contents: dict[str, bytes] = {}  # by absolute path


@contextmanager
def activate_read_log(log: ReadLog | None) -> Iterator[None]:
    """Send reads to `log` instead of the enclosing log. None captures nothing."""
    token = _active_log.set(log)
    try:
        yield
    finally:
        _active_log.reset(token)


def get_active_read_log() -> ReadLog | None:
    return _active_log.get()


def log_read(path: str, content: bytes) -> bytes:
    """Add `content` to the active log, and return it."""
    if (log := _active_log.get()) and not path.lower().endswith(log.ignored_suffixes):
        log.contents[os.path.abspath(path)] = content
    return content
