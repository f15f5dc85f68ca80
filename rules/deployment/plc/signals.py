"""Rules on the signals that a prediction receives: their order and their precision."""

import re
from collections.abc import Sequence

from bmllint import Context, rule
from bmllint.plugin import format_count, format_list
from bmllint.plugin.plc import Buffer, Fp64TreeInput, ModelCall

from ...common import INFERRED, WARNING, Findings
from .messages import get_declaration_note, make_argument_finding

_TYPE_PREFIX = re.compile(r"^_*[a-z]{1,3}(?:_|(?=[A-Z]))")  # as in fSpeed, lrSpeed or in_speed


@rule("PLC025", "member-order", WARNING, evidence=INFERRED)
def check_member_order(call: ModelCall, context: Context) -> Findings:
    """The members of a struct that is passed to Predict must be in the order of the configured signal names.

    Why: Predict reads the buffer by position, so each value would reach the input of another signal.
    Example: a struct with fLoad and then fSpeed, for inputs = ["speed", "load"]
    Cure: Reorder the members, or correct the names in the [[models]] table.
    """
    sizes = (dimension.size if dimension else None for dimension in (call.model.inputs, call.model.outputs))
    names_by_direction = context.settings.names.drop_mismatched(*sizes)
    for parameter, noun, names in zip(("pDataInp", "pDataOut"), ("input", "output"), names_by_direction):
        argument = call.argument(parameter)
        orders = [_match_members(buffer, names) for buffer in argument.values]
        if names and orders and all(order != sorted(order) for order in orders):
            buffer, order = argument.values[0], orders[0]
            position = next(position for position, index in enumerate(order) if position != index)
            message = (
                f"{call.instance} passes {buffer.members[position]} as {noun} {position} of {call.model_path}, "
                f"which is {names[position]}; the members are the {noun} names in another order"
            )
            expected = (buffer.members[order.index(index)] for index in range(len(order)))
            help_text = f"declare the members in the order {format_list(expected, 12)}"
            yield make_argument_finding(argument, message, help_text, get_declaration_note(buffer))


def _match_members(buffer: Buffer, names: Sequence[str]) -> list[int]:
    """Return the index in `names` of each leading member, or [] unless the members are a permutation of `names`."""
    members = buffer.members[: len(names)]
    for keys in (names, [_TYPE_PREFIX.sub("", name) for name in names]):
        indices = {_normalize_name(name): index for index, name in enumerate(keys)}
        order = [
            indices.get(_normalize_name(member), indices.get(_normalize_name(_TYPE_PREFIX.sub("", member)), -1))
            for member in members
        ]
        if sorted(order) == list(range(len(names))):
            return order
    return []


def _normalize_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


@rule("PLC026", "lreal-tree-input", WARNING, evidence=INFERRED)
def check_lreal_tree_input(subject: Fp64TreeInput) -> Findings:
    """A tree ensemble whose vectors agree only with inputs rounded to fp32 should be called with REAL.

    Why: The trained model rounded its inputs to fp32. An LREAL input near a threshold takes the other branch.
    Example: fmtDataInpType := ETcMllDataType.E_MLLDT_FP64_LREAL for a scikit-learn forest
    Cure: Use an input buffer of REAL with E_MLLDT_FP32_REAL.
    """
    call = subject.call
    message = (
        f"{call.instance} passes LREAL to {call.model_path}, whose vectors agree only with inputs rounded to fp32; "
        f"with LREAL, another leaf is reached in {subject.affected_row_count:,} of "
        f"{format_count(subject.row_count, 'row')}"
    )
    finding = make_argument_finding(
        call.argument("fmtDataInpType"), message, "use an input buffer of REAL with E_MLLDT_FP32_REAL"
    )
    rows = [(subject.first_row, "the first such row")] if subject.first_row else []
    yield finding._replace(related=[*finding.related[:3], *rows])
