"""Converts a column of class labels that are words to the numbers that an engine computes with."""

from collections.abc import Callable, Sequence

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.class_labels import ClassLabels
from bmllint.core.errors import TableError
from bmllint.core.formatting import quote_text
from bmllint.vectors.csv_reader import is_numeric_text
from bmllint.vectors.headers import escape_formula

_BOOLEAN_LABELS = {"false": 0.0, "true": 1.0}  # exporters convert boolean classes to 0 and 1


def has_label_words(first_cells: Sequence[str], labels: ClassLabels) -> bool:
    """Return True if an output column that starts with `first_cells` holds words, or numerals that are words."""
    numbers = {cell: _find_label_number(cell, labels) for cell in set(first_cells)}
    if not labels.words:
        return any(number is not None and not is_numeric_text(cell) for cell, number in numbers.items())
    return None not in numbers.values() or any(cell.strip() and not is_numeric_text(cell) for cell in numbers)


def parse_label_cells(cells: Sequence[str], labels: ClassLabels, make_error: Callable[[int, str], TableError]) -> Array:
    """Return the number of each cell's label. `make_error(row, message)` creates the error for an unknown label."""
    numbers = {cell: _find_label_number(cell, labels) for cell in dict.fromkeys(cells)}
    for cell, number in numbers.items():
        if number is None:
            known = labels.format_labels(labels.numbers, "and")
            raise make_error(cells.index(cell), f"the model has no label {quote_text(cell)}; it has {known}")
    return np.fromiter(map(numbers.__getitem__, cells), np.float64, len(cells))


def _find_label_number(cell: str, labels: ClassLabels) -> float | None:
    for word, number in zip(labels.words, labels.numbers):
        if cell in (word, escape_formula(word)):
            return number
    text = cell.strip()
    return labels.find_number(text if labels.words else _BOOLEAN_LABELS.get(text.lower(), text))
