"""An inverted index from literal fragments to patterns, so that a path is not matched against every pattern."""

from collections import Counter
from collections.abc import Collection, Iterable


class PatternIndex:
    """Indexes each pattern by its rarest fragment: a substring of "/NAME/" for a component of every matching path."""

    def __init__(self, entries: Iterable[tuple[int, Collection[str]]]) -> None:
        """Each entry has the key that `find_candidates` returns, and the fragments of one pattern."""
        entries = list(entries)
        frequencies = Counter(fragment for _, fragments in entries for fragment in fragments)
        self._keys_by_fragment: dict[str, list[int]] = {}
        for key, fragments in entries:
            rarest = min(fragments, key=lambda fragment: (frequencies[fragment], -len(fragment)), default="/")
            self._keys_by_fragment.setdefault(rarest, []).append(key)
        self._lengths = set(map(len, self._keys_by_fragment))
        self._keys_by_name: dict[str, set[int]] = {}

    def find_candidates(self, path_variants: Iterable[str]) -> list[int]:
        """Return, in ascending order, a superset of the keys whose patterns match one of the normalized paths."""
        if not self._lengths:
            return []
        names = {name for path in path_variants for name in path.split("/")}
        return sorted({key for name in names for key in self._find_keys(name)})

    def _find_keys(self, name: str) -> set[int]:
        if name not in self._keys_by_name:
            text = f"/{name}/"
            self._keys_by_name[name] = {
                key
                for length in self._lengths
                for start in range(len(text) - length + 1)
                for key in self._keys_by_fragment.get(text[start : start + length], ())
            }
        return self._keys_by_name[name]
