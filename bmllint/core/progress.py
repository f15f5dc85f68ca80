"""Progress bars on standard error, displayed only on a terminal and after a delay."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from bmllint.core.formatting import escape_control_characters, truncate_text

if TYPE_CHECKING:
    from rich.progress import Progress

_DISPLAY_DELAY_SECONDS = 0.5

_display_pid: int | None = None  # a forked worker must not draw


def enable_progress() -> None:
    """Enable progress bars in this process. Only the CLI calls this, so the Python API never draws them."""
    global _display_pid
    _display_pid = os.getpid() if sys.stderr and sys.stderr.isatty() else None


@contextmanager
def show_progress_bar(description: str) -> Iterator[Callable[[float], None]]:
    """Yield a callback that takes the completed fraction, from 0 to 1. Bars may be nested."""
    start_time, task = time.monotonic(), None

    def update_progress(fraction: float) -> None:
        nonlocal task
        if task is not None:
            _get_progress_display().update(task, completed=min(fraction, 1))
        elif _display_pid == os.getpid() and fraction < 1 and time.monotonic() - start_time > _DISPLAY_DELAY_SECONDS:
            task = _get_progress_display().add_task(escape_control_characters(truncate_text(description, 50)), total=1)
            _get_progress_display().update(task, completed=fraction)
            _get_progress_display().start()

    try:
        yield update_progress
    finally:
        if task is not None:
            _get_progress_display().remove_task(task)
            if not _get_progress_display().tasks:
                _get_progress_display().stop()
                _get_progress_display.cache_clear()


def track_progress[T](items: Iterable[T], total: int, description: str = "Checking") -> Iterator[T]:
    with show_progress_bar(description) as update_progress:
        for completed_count, item in enumerate(items, 1):
            yield item
            update_progress(completed_count / total)


@cache
def _get_progress_display() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    # Markup is disabled because rich would interpret the brackets in a file name.
    columns = TextColumn("{task.description}", markup=False), BarColumn(20), TaskProgressColumn(), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
