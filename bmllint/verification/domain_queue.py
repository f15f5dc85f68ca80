"""A priority queue of open subdomains, with a fixed capacity."""

import numpy as np

from bmllint.core.array_types import Array


class DomainQueue:
    """Rows of fp32 numbers, each with an upper bound. Rows keep their slots, so only those taken are copied."""

    def __init__(self, width: int, capacity: int) -> None:
        self._rows = np.empty((capacity, width), np.float32)
        self._upper_bounds = np.empty(0)
        self._slots = np.empty(0, np.intp)  # the row index of each upper bound
        self._free = np.empty(0, np.intp)  # slots that were in use before

    def __len__(self) -> int:
        return len(self._slots)

    @property
    def free_capacity(self) -> int:
        return len(self._rows) - len(self)

    @property
    def max_bound(self) -> float:
        return float(self._upper_bounds.max(initial=-np.inf))

    def compute_quantile(self, fraction: float) -> float:
        return float(np.sort(self._upper_bounds)[int(fraction * len(self))])

    def add(self, rows: Array, upper_bounds: Array) -> None:
        reused, unused = self._free[: len(rows)], len(self) + len(self._free)
        slots = np.concatenate([reused, np.arange(unused, unused + len(rows) - len(reused))])
        self._rows[slots], self._free = rows, self._free[len(rows) :]
        self._slots, self._upper_bounds = np.append(self._slots, slots), np.append(self._upper_bounds, upper_bounds)

    def take(self, count: int, lowest: bool) -> tuple[Array, Array]:
        """Remove and return the `count` rows with the highest upper bounds, or with the `lowest`."""
        chosen = np.ones(len(self), bool)
        if count < len(self):
            chosen[np.argpartition(self._upper_bounds if lowest else -self._upper_bounds, count)[count:]] = False
        taken = self._rows[self._slots[chosen]], self._upper_bounds[chosen]
        self._remove(chosen)
        return taken

    def prune(self, threshold: float) -> float:
        """Remove the rows whose upper bound is at most `threshold`, and return the maximum of those bounds."""
        chosen = self._upper_bounds <= threshold
        max_removed = float(self._upper_bounds[chosen].max(initial=-np.inf))
        self._remove(chosen)
        return max_removed

    def _remove(self, chosen: Array) -> None:
        self._free = np.append(self._free, self._slots[chosen])
        self._slots, self._upper_bounds = self._slots[~chosen], self._upper_bounds[~chosen]
