"""Axis limits and ticks, with labels that stay short and distinct at any scale and offset."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.formatting import format_number

_MAX_MAGNITUDE = 1e300  # high - low could overflow beyond this
_MIN_MAGNITUDE = 1e-300
_MAX_LABEL_LENGTH = 7


class Axis(NamedTuple):
    """The value of a tick is its label plus `offset`."""

    low: float = 0
    high: float = 1
    ticks: Sequence[float] = ()
    labels: Sequence[str] = ()
    offset: float = 0

    def normalize(self, values: Array) -> Array:
        """Return (values - low) / (high - low), with NaN for values that cannot be drawn."""
        return (np.where(np.abs(values) < _MAX_MAGNITUDE, values, np.nan) - self.low) / (self.high - self.low)


def build_axis(values: Array, margin: float = 0.06) -> Axis:
    from matplotlib.ticker import MaxNLocator

    drawable = values[np.abs(values) < _MAX_MAGNITUDE]
    low, high = (float(drawable.min()), float(drawable.max())) if drawable.size else (0.0, 0.0)
    pad = margin * (high - low)
    if math.isclose(low, high, rel_tol=1e-11, abs_tol=_MIN_MAGNITUDE):  # drawn as flat
        pad = 0.1 * abs(high) if abs(high) > _MIN_MAGNITUDE else 1
    low, high = low - pad, high + pad
    power = math.floor(math.log10(high - low))
    unit = 10.0**power
    steps = MaxNLocator(4, steps=[1, 2, 5, 10], min_n_ticks=3).tick_values(low / unit, high / unit)
    # Rounded in decimal, so that 0.1 + 0.2 is labelled 0.3.
    ticks = [tick for step in steps if low <= (tick := float(f"{step:.1f}e{power}")) <= high]
    offset = 0.0
    if max(len(_format_label(tick)) for tick in ticks) > _MAX_LABEL_LENGTH and low * high > 0:
        offset = float(f"{round((low + high) / 2 / unit / 10)}e{power + 1}")
    return Axis(low, high, ticks, [_format_label(round(tick - offset, 1 - power)) for tick in ticks], offset)


def _format_label(value: float) -> str:
    positional = format_number(value, 15)
    with_exponent = np.format_float_scientific(value, trim="-", exp_digits=1).replace("+", "")
    return (
        positional
        if len(positional) <= _MAX_LABEL_LENGTH and "e" not in positional
        else min(positional, with_exponent, key=len)
    )
