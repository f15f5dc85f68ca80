"""The return type of `bmllint.check`."""

import os
from collections.abc import Callable

from bmllint.core.errors import UsageError
from bmllint.core.filesystem import write_atomically
from bmllint.core.formatting import escape_control_characters
from bmllint.core.terminal import render_plain_text
from bmllint.diagnostics.errors import ModelError
from bmllint.diagnostics.finding import ReportedFinding, Severity
from bmllint.reports.formats import render_report
from bmllint.reports.locations import format_detail_lines, format_location
from bmllint.reports.summary import render_summary
from bmllint.results.check_result import RunResult
from bmllint.results.suppression import SuppressedFinding

_MAX_ROWS = 200
_MAX_MESSAGE_FINDINGS = 10


class Findings(list[ReportedFinding]):
    """A list that a notebook shows as a table, with the summary of its run."""

    def __init__(self, result: RunResult, compute_full_result: Callable[[], RunResult]) -> None:
        """`compute_full_result` returns `result` with the records and plots that only the HTML report needs."""
        super().__init__(finding for file in result.files for finding in file.findings)
        self._result = result
        self._compute_full_result = compute_full_result
        self._html: str | None = None

    @property
    def passed(self) -> bool:
        """Whether the command would exit with 0."""
        return self._result.exit_code == 0

    @property
    def suppressed(self) -> list[SuppressedFinding]:
        """The findings that a baseline, a comment or `per-file-ignores` has suppressed."""
        return self._result.list_suppressed()

    def raise_for_errors(self) -> None:
        """Raise ModelError, with the findings that fail the check, unless it has passed."""
        if self.passed:
            return
        result = self._result
        failures = [
            finding
            for file in result.files
            for finding in file.findings
            if finding.severity in (Severity.ERROR, result.fail_on)
        ]
        lines = [
            f"{format_location(each.path, each.location)}: {each.severity}[{each.rule}]: {each.message}"
            for each in failures[:_MAX_MESSAGE_FINDINGS]
        ]
        verdict = render_plain_text(render_summary(result)).splitlines()[-1]
        raise ModelError("\n".join([verdict, *map(escape_control_characters, lines)]), failures)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """Return the report of `--format html`, and write it to `path` if given.

        The first call repeats the check to compute the plots. It raises UsageError if the inputs have changed.
        """
        if path is not None and not os.fspath(path).lower().endswith((".html", ".htm")):
            raise UsageError(f"path must end in .html, not {os.fspath(path)}")
        if self._html is None:
            self._html = render_report("html", self._compute_full_result()).decode()
        if path is not None:
            write_atomically(os.fspath(path), [self._html.encode()])
        return self._html

    def _repr_html_(self) -> str:
        from bmllint.reports.markup import render_table
        from bmllint.reports.notebook_markup import render_lines, render_output

        *notes, verdict = render_plain_text(render_summary(self._result)).splitlines()
        rows = [
            (
                finding.severity,
                f"{finding.rule} {finding.name}",
                format_location(finding.path, finding.location),
                render_lines([finding.message, *format_detail_lines(finding)]),
            )
            for finding in self[:_MAX_ROWS]
        ]
        if len(self) > len(rows):
            notes.insert(0, f"The table shows the first {len(rows)} of {len(self):,} findings.")
        return render_output(
            verdict,
            render_table(("Severity", "Rule", "Location", "Finding"), rows) if rows else None,
            render_lines(notes),
        )
