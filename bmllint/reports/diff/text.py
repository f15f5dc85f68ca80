"""The terminal report of `diff`."""

from collections.abc import Iterator

from bmllint.core.formatting import escape_control_characters
from bmllint.core.terminal import StyledLine
from bmllint.model_diff.result import ChangeSet, Difference
from bmllint.reports.diff import messages


def render_lines(result: Difference | ChangeSet) -> Iterator[StyledLine]:
    if isinstance(result, Difference):
        yield from _render_difference(result)
    else:
        yield from _render_changeset(result)
    headline, detail = messages.format_verdict(result)
    style = "bold red" if not result.acceptable else "bold yellow" if result.changed else "bold green"
    yield [(headline, style), (f": {detail}", "")]


def _render_difference(difference: Difference) -> Iterator[StyledLine]:
    yield [("old: ", "bold"), (difference.old, "")]
    yield [("new: ", "bold"), (difference.new, "")]
    yield []
    for section in messages.build_sections(difference, escape_control_characters):
        yield [(section.title, section.style)]
        # The dash prevents model text at the start of a line, which a CI agent could parse as a command.
        yield from ([("  - ", "dim"), (item, "")] for item in section.items)
        yield []


def _render_changeset(changes: ChangeSet) -> Iterator[StyledLine]:
    for model in changes.models:
        if model.difference and model.difference.changed:
            yield from _render_difference(model.difference)
    if changes.models:
        yield [("Models", "bold")]
        for model in messages.sort_by_severity(changes.models):
            outcome = (messages.format_outcome(model), "yellow" if model.acceptable else "bold red")
            yield [
                ("  - ", "dim"),
                (f"{model.path}: ", ""),
                outcome,
                (f": {messages.format_reason(model, escape_control_characters)}", ""),
            ]
        yield []
