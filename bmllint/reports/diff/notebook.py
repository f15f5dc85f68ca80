"""The return type of `bmllint.diff`."""

from bmllint.model_diff.result import Difference
from bmllint.reports.diff import messages
from bmllint.reports.markup import render_table
from bmllint.reports.notebook_markup import render_lines, render_output


class NotebookDifference(Difference):
    """A Difference that a notebook shows as a table."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        rows = [
            (section.title, render_lines([item]))
            for section in messages.build_sections(self, str)  # render_table escapes the text
            for item in section.items
        ]
        return render_output(
            ": ".join(messages.format_verdict(self)),
            render_lines([f"{self.new} against {self.old}"]),
            render_table(("Part", "Change"), rows) if rows else None,
        )
