"""Derives the interface of a model's function block."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bmllint.codegen.literals import FloatType
from bmllint.core.array_types import Box
from bmllint.core.errors import UsageError
from bmllint.core.formatting import format_count
from bmllint.core.plc_identifiers import make_member_names
from bmllint.linter.context import Context
from bmllint.linter.fingerprints import resolve_engine_boxes

_MAX_NAMED_SIGNALS = 64


class Signals(NamedTuple):
    """The inputs or the outputs. `names` is empty if none are configured."""

    size: int
    names: Sequence[str]

    @property
    def members(self) -> list[str]:
        """The struct's members, or an empty list if it has one array."""
        return make_member_names(self.names) if self.size <= _MAX_NAMED_SIGNALS else []


class BlockInterface(NamedTuple):
    inputs: Signals
    outputs: Signals
    data_type: FloatType
    limits: Sequence[Box | None]  # by engine ID, rounded inwards to `data_type`

    @property
    def is_merged(self) -> bool:
        return len(self.limits) > 1


def build_interface(context: Context) -> BlockInterface:
    """`context.engines` must hold every engine of the model, in the order of their IDs."""
    engines, names = context.engines, context.settings.names
    signals = Signals(engines[0].input_count, names.inputs), Signals(engines[0].output_count, names.outputs)
    for noun, (size, configured) in zip(("input", "output"), signals):
        if configured and len(configured) != size:
            raise UsageError(
                f"the configuration names {format_count(len(configured), noun)}, but {context.name} has {size:,}"
            )
    boxes = resolve_engine_boxes(context, context.settings)
    # Trees are trained on fp32 inputs, so an LREAL near a threshold could take the other branch.
    prefers_real = all(engine.precision == "fp32" or not engine.is_smooth for engine in engines)
    data_type = FloatType.REAL if prefers_real and all(map(_has_real_values, filter(None, boxes))) else FloatType.LREAL
    return BlockInterface(*signals, data_type, [data_type.round_inwards(box) if box else None for box in boxes])


def _has_real_values(box: Box) -> bool:
    """Return False if no REAL lies within the range of some input, as for 0.1:0.1."""
    lower, upper = FloatType.REAL.round_inwards(box)
    return bool(np.all(lower <= upper))
