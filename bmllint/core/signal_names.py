"""The user's names for a model's inputs and outputs."""

from collections.abc import Sequence
from typing import NamedTuple, SupportsFloat

from bmllint.core.formatting import escape_control_characters, format_vector, truncate_text


class SignalNames(NamedTuple):
    """Names in the PLC's order. `inputs` or `outputs` is empty if no names are configured for it."""

    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()

    def drop_mismatched(self, input_count: int | None, output_count: int | None) -> SignalNames:
        """Drop the names whose count differs from the model's. The contract rules report that mismatch."""
        return SignalNames(
            *(names if len(names) == size else () for names, size in zip(self, (input_count, output_count)))
        )

    def format_input(self, index: int) -> str:
        """Return a label such as "input 0 (speed)"."""
        return _format_signal("input", index, self.inputs)

    def format_output(self, index: int) -> str:
        return _format_signal("output", index, self.outputs)

    def format_input_vector(self, values: Sequence[SupportsFloat], max_items: int = 24, digits: int = 9) -> str:
        """Format one input vector, such as "[speed=0.5, load=20]"."""
        return format_vector(values, max_items, digits, [_format_name(name) for name in self.inputs[:max_items]])


def _format_signal(noun: str, index: int, names: Sequence[str]) -> str:
    return f"{noun} {index} ({_format_name(names[index])})" if names else f"{noun} {index}"


def _format_name(name: str) -> str:
    return escape_control_characters(truncate_text(name, 40))
