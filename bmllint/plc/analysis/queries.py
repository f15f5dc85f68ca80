"""Memoization of the queries of the analysis, and the limit on its steps."""

from collections.abc import Callable
from typing import Any

MAX_STEPS = 1_000_000  # bounds the analysis time of one project


class AnalysisLimitError(Exception):
    pass


class QueryCache:
    def __init__(self) -> None:
        self.steps = 0
        self._cache: dict[tuple[Any, ...], Any] = {}

    def memoize[T](self, cycle_result: T, compute: Callable[..., T], *arguments: Any) -> T:
        """Return the cached `compute(*arguments)`. A recursive query with the same key returns `cycle_result`."""
        self.count_steps(1)
        key = (compute, *arguments)
        if (result := self._cache.get(key, self)) is self:
            self._cache[key] = cycle_result
            result = self._cache[key] = compute(*arguments)
        return result

    def count_steps(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise AnalysisLimitError
