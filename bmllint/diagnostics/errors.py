"""Exceptions that carry findings."""

from collections.abc import Sequence

from bmllint.core.errors import BmllintError
from bmllint.diagnostics.finding import ReportedFinding


class ModelError(BmllintError):
    """A model that cannot be evaluated or fails its check; `findings` says why."""

    def __init__(self, message: str, findings: Sequence[ReportedFinding] = ()) -> None:
        super().__init__(message)
        self.findings = list(findings)
