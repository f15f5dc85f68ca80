"""A rule subject that belongs to one function block instance."""

from typing import NamedTuple

from bmllint.diagnostics.finding import Severity


class InstanceSubject(NamedTuple):
    """Rules receive `subject`. Its findings are limited to `max_severity`, and merged with other instances'."""

    subject: object
    instance: str
    max_severity: Severity = Severity.ERROR
