"""A parallel `map` that starts worker processes only for large workloads."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from threading import Thread

_FORKS = sys.platform == "linux"
# Cost is measured in bytes, plus a constant per file. A spawned worker costs more, since it repeats all imports.
_BYTES_PER_FILE = 100_000
_BYTES_PER_WORKER = 8_000_000 if _FORKS else 80_000_000
_MAX_WORKERS = 61  # the limit of ProcessPoolExecutor on Windows


def choose_worker_count(file_sizes: Sequence[int], requested: int | None = None) -> int:
    """Return the number of worker processes. A value of 1 or less means that the main process does the work."""
    if requested is None:
        shareable = sum(file_sizes) - max(file_sizes, default=0) + _BYTES_PER_FILE * len(file_sizes)
        requested = min(os.process_cpu_count() or 1, 1 + shareable // _BYTES_PER_WORKER)
    return min(requested, len(file_sizes), _MAX_WORKERS)


def map_in_processes[T, R](function: Callable[[T], R], items: Sequence[T], workers: int) -> Iterator[R]:
    """Like `map`, in the same order. The function, the items and the results must be picklable."""
    if workers <= 1:
        yield from map(function, items)
        return
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork" if _FORKS else "spawn"), _initialize_worker)
    try:
        yield from pool.map(function, items, chunksize=max(len(items) // (workers * 16), 1))
    except BaseException:  # such as Ctrl+C; shutting down would wait for a long proof
        pool.terminate_workers()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def flat_map_in_processes[T, R](function: Callable[[T], Iterable[R]], items: Sequence[T], workers: int) -> Iterator[R]:
    """Map and flatten. Without workers, each result is yielded as soon as it is computed."""
    for results in map_in_processes(function if workers <= 1 else partial(_collect_results, function), items, workers):
        yield from results


def _collect_results[T, R](function: Callable[[T], Iterable[R]], item: T) -> Iterable[R]:
    return list(function(item))


def _initialize_worker() -> None:
    import multiprocessing
    import signal

    def exit_with_main_process() -> None:
        # A killed main process cannot terminate its workers, which would keep its output pipe open.
        if main_process := multiprocessing.parent_process():
            main_process.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the main process handles Ctrl+C
    Thread(target=exit_with_main_process, daemon=True).start()
