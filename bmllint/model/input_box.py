"""Conversion of a configured input range to a box for one engine."""

import numpy as np

from bmllint.config.ranges import SignalRange, parse_input_range
from bmllint.core.array_types import Box
from bmllint.core.errors import UsageError
from bmllint.core.formatting import format_list, format_suggestion, quote_text
from bmllint.model.declaration import AnyModel
from bmllint.model.engine import Engine


class RangeAttributeError(UsageError):
    """The model lacks the attribute that should hold its input range, or the attribute does not fit."""


def resolve_input_box(input_range: SignalRange, model: AnyModel, engine: Engine, model_box: Box | None = None) -> Box:
    """Return the limits of `input_range`, with those of `model_box` on each unbounded side."""
    if input_range.attribute:
        try:
            return resolve_input_box(_read_range_attribute(input_range.attribute, model), model, engine)
        except UsageError as error:
            raise RangeAttributeError(str(error)) from None
    limits = np.array(input_range.expand_pairs(engine.input_count, "input", engine.names.inputs)).T
    if model_box:
        limits = np.where(np.isfinite(limits), limits, model_box)
    lower, upper = limits
    if unbounded_inputs := np.flatnonzero(~np.isfinite(limits).all(axis=0)).tolist():
        raise UsageError(
            f"the input range does not limit {format_list(map(engine.names.format_input, unbounded_inputs))} "
            "on both sides; "
            "give the model an input-range that limits every input"
        )
    if empty_inputs := np.flatnonzero(lower > upper).tolist():
        raise UsageError(
            f"the range of {engine.names.format_input(empty_inputs[0])} lies outside the model's own input range"
        )
    return lower, upper


def _read_range_attribute(path: str, model: AnyModel) -> SignalRange:
    attribute = model.attribute(path)
    if attribute is None:
        hint = format_suggestion(path, [candidate.path for candidate in model.custom_attributes[:1000]])
        raise UsageError(f"the model has no custom attribute {quote_text(path)} to take the input range from{hint}")
    if not isinstance(attribute.value, np.ndarray) or len(attribute.value) % 2:
        raise UsageError(
            f"the custom attribute {quote_text(path)} is no input range: expected an array of low, high pairs"
        )
    return parse_input_range(attribute.value.reshape(-1, 2).tolist())
