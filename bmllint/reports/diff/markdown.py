"""The Markdown report of `diff`, sized for one pull request comment."""

import re
from collections.abc import Iterable, Iterator

from bmllint.core.formatting import escape_control_characters, format_count
from bmllint.model_diff.result import ChangeSet, Difference
from bmllint.reports.diff import messages

# GitHub rejects comments over 65,536 characters. The margin is for the closing lines and the user's own text.
_MAX_CHARACTERS = 60_000
_MAX_TABLE_CHARACTERS = 40_000
_JSON_HINT = "`--format json` lists all."


def render(result: Difference | ChangeSet) -> str:
    headline, detail = messages.format_verdict(result)
    text = f"### {_format_code_span(result.new)} against {_format_code_span(result.old)}\n\n**{headline}**: {detail}\n"
    if isinstance(result, Difference):
        included, omitted_count = _join_within_limit(_render_sections(result, "####"), _MAX_CHARACTERS - len(text))
        return (
            text
            + included
            + (
                f"\nThe comment has no room for {format_count(omitted_count, 'more section')}; {_JSON_HINT}\n"
                if omitted_count
                else ""
            )
        )
    if not result.models:
        return text
    text += _render_table(result)
    return text + _render_details(result, _MAX_CHARACTERS - len(text))


def _render_table(changes: ChangeSet) -> str:
    models = messages.sort_by_severity(changes.models)
    outcomes = (
        messages.format_outcome(model) if model.acceptable else f"**{messages.format_outcome(model)}**"
        for model in models
    )
    rows = (
        f"| {_format_cell(m.path)} | {outcome} | {messages.format_reason(m, _format_cell)} |\n"
        for m, outcome in zip(models, outcomes)
    )
    included, omitted = _join_within_limit(rows, _MAX_TABLE_CHARACTERS)
    text = f"\n| model | result | main change |\n| --- | --- | --- |\n{included}"
    if omitted:
        failing = sum(not model.acceptable for model in models[-omitted:])
        text += f"\nThe comment has no room for {format_count(omitted, 'more model')}, "
        text += f"of which {failing:,} fail; {_JSON_HINT}\n"
    return text


def _render_details(changes: ChangeSet, max_length: int) -> str:
    blocks = (
        f"\n#### {_format_code_span(model.path)}\n" + "".join(_render_sections(model.difference, "#####"))
        for model in messages.sort_by_severity(changes.models)
        if model.difference and model.difference.changed
    )
    included, omitted_count = _join_within_limit(blocks, max_length)
    if omitted_count:
        included += (
            f"\nThe comment has no room for the details of {format_count(omitted_count, 'more model')}; {_JSON_HINT}\n"
        )
    return included and f"\n<details><summary>Details</summary>\n{included}\n</details>\n"


def _render_sections(difference: Difference, heading: str) -> Iterator[str]:
    for section in messages.build_sections(difference, _format_code_span):
        yield f"\n{heading} {section.title}\n\n" + "".join(f"- {item}\n" for item in section.items)


def _join_within_limit(blocks: Iterable[str], max_length: int) -> tuple[str, int]:
    """Return the leading `blocks` that fit in `max_length` characters, joined, and the number omitted."""
    included, omitted_count = [], 0
    for block in blocks:
        if (max_length := max_length - len(block)) < 0:
            omitted_count += 1
        else:
            included.append(block)
    return "".join(included), omitted_count


def _format_code_span(text: str) -> str:
    """Quote `text` as a code span, the only construct that disables HTML, links and @mentions."""
    text = escape_control_characters(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"


def _format_cell(text: str) -> str:
    """Replace "|", which ends a table cell even in a code span. Renderers disagree on how to escape it."""
    return _format_code_span(text.replace("|", "\N{BROKEN BAR}"))
