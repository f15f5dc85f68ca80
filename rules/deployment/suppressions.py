"""Checks the suppression comments in PLC source."""

from bmllint import Finding, rule
from bmllint.plugin import InvalidSuppression, UnusedSuppression, format_suggestion, quote_text

from ..common import WARNING, Findings

_SYNTAX = "write // bmllint: ignore[PLC010] and then the reason, on the line of the finding"


@rule("SUP001", "unused-suppression", WARNING)
def check_unused_suppression(suppression: UnusedSuppression) -> Findings:
    """A suppression comment should suppress a finding on its line.

    Why: A comment that outlives its finding would hide the next fault on that line. It is reported only if the rule
    ran on every model that the project loads.
    Example: nDataInpDim := 3, // bmllint: ignore[PLC010] stub   for a model with 3 inputs
    Cure: Delete the comment, or move it to the line of the finding.
    """
    yield Finding(
        f"this comment suppresses nothing: {suppression.code} has no finding on this line",
        suppression.location,
        help="delete the comment, or move it to the line of the finding",
    )


@rule("SUP002", "invalid-suppression", WARNING)
def check_invalid_suppression(suppression: InvalidSuppression) -> Findings:
    """A suppression comment should name a rule, by its code or name, and give a reason.

    Why: Without a known rule it suppresses nothing. Without a reason, the record cannot say why the finding was
    accepted.
    Example: // bmllint: ignore[PLC10]
    Cure: Write the whole code or name in brackets, and the reason after them.
    """
    name = suppression.rule
    if suppression.is_known_rule:
        message = f"this suppression of {name} gives no reason"
    elif name:
        hint = format_suggestion(name, suppression.known_names)
        message = f"this comment suppresses nothing: there is no rule {quote_text(name)}{hint}"
    else:
        message = "this comment suppresses nothing: it names no rule"
    yield Finding(message, suppression.location, help=_SYNTAX)
