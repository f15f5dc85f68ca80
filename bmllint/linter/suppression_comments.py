"""Parses `bmllint: ignore[RULE] reason` in the comments of PLC source."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from bmllint.diagnostics.finding import Span

MARKER = "bmllint"
_DIRECTIVE = re.compile(
    rf"{MARKER}[ \t]*:[ \t]*ignore\b(?:[ \t]*\[(?P<rules>[^\[\]\r\n]*)\])?(?P<reason>(?:(?!{MARKER}[ \t]*:).)*)",
    re.IGNORECASE | re.DOTALL,
)


class SuppressionComment(NamedTuple):
    """One rule of one directive. `rule` is the code or name as written, and empty if the directive names none."""

    rule: str
    reason: str
    line: int  # on which the comment starts
    span: Span

    def names_rule(self, code: str, name: str) -> bool:
        return self.rule.lower() in (code.lower(), name.lower())


@lru_cache(maxsize=16)
def parse_suppression_comments(file_text: str) -> list[SuppressionComment]:
    return list(_iter_comments(file_text)) if MARKER in file_text.lower() else []


def _iter_comments(file_text: str) -> Iterator[SuppressionComment]:
    from bmllint.plc.syntax.comments import list_comments

    for comment in list_comments(file_text):
        end = comment.end - len("*)") if file_text.startswith("(*", comment.start) else comment.end
        for directive in _DIRECTIVE.finditer(file_text, comment.start, end):
            reason = " ".join(directive["reason"].split()).lstrip(":- ")
            names = (
                list(re.compile(r"[^\s,]+").finditer(file_text, *directive.span("rules"))) if directive["rules"] else []
            )
            for name in names:
                yield SuppressionComment(name[0], reason, comment.line, Span(*name.span()))
            if not names:
                yield SuppressionComment("", reason, comment.line, Span(directive.start(), directive.start("reason")))
