"""The class labels of a classifier, as its ONNX graph lists them."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from bmllint.core.formatting import format_exact, format_list, quote_text

type Label = float | str


class ClassLabels(NamedTuple):
    """One label per class, in class order. Engines, proofs and comparisons compute with `numbers` only.

    `words` is empty if the labels are numbers. Otherwise the number of a word is its index, which is inferred to be
    what the PLC gets.
    """

    numbers: tuple[float, ...] = ()
    words: tuple[str, ...] = ()

    @classmethod
    def from_values(cls, values: Iterable[Any]) -> ClassLabels:
        """Convert a one-dimensional sequence of numbers, or of `str` or `bytes`."""
        items = [item.decode(errors="backslashreplace") if isinstance(item, bytes) else item for item in values]
        if any(isinstance(item, str) for item in items):
            return cls(tuple(map(float, range(len(items)))), tuple(map(str, items)))
        return cls(tuple(map(float, items)))

    @property
    def values(self) -> tuple[Label, ...]:
        """The labels as the graph outputs them."""
        return self.words or self.numbers

    def find_number(self, label: Label) -> float | None:
        """Return the number of the class that `label` names, or None if there is no such class.

        A word has precedence. If any word is a numeral, such as "1", a number can only name a word.
        """
        if label in self.words:
            return self.numbers[self.words.index(str(label))]
        number, numerals = _parse_number(label), list(map(_parse_number, self.words))
        if number is None:
            return None
        if any(numeral is not None for numeral in numerals):
            return self.numbers[numerals.index(number)] if number in numerals else None
        return number if number in self.numbers else None

    def find_word(self, number: float) -> str | None:
        return self.words[self.numbers.index(number)] if self.words and number in self.numbers else None

    def format_label(self, number: float) -> str:
        """Return the number, preceded by its word if it has one, as in `'worn' (2)`."""
        word = self.find_word(number)
        return format_exact(number) if word is None else f"{quote_text(word)} ({format_exact(number)})"

    def format_labels(self, numbers: Iterable[float], conjunction: str = "or", max_count: int = 12) -> str:
        return format_list(map(self.format_label, numbers), max_count, conjunction)


def format_label_value(label: Label) -> str:
    """Format a label of a setting, which is not resolved against a model."""
    return quote_text(label) if isinstance(label, str) else format_exact(label)


def _parse_number(label: Label) -> float | None:
    with suppress(ValueError):
        return float(label)
    return None
