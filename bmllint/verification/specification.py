"""The property to verify."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from bmllint.model.engine import Engine


class Specification(NamedTuple):
    """Allowed output ranges and labels. None means unconstrained."""

    limits: Sequence[tuple[float, float]] | None = None  # per output; a side without a limit is infinite
    labels: Collection[float] | None = None  # the allowed labels


def get_class_labels(engine: Engine) -> list[float]:
    """Return the label of each class, or [] if the outputs cannot be interpreted as a class."""
    return list(engine.class_labels.numbers)
