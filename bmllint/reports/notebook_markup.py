"""HTML fragments for the output of a notebook cell."""

from collections.abc import Iterable

from bmllint.reports.markup import HtmlContent, Markup, render_tag


def render_output(title: str, *content: HtmlContent) -> Markup:
    # The classes keep Jupyter from typesetting $...$ in a model's text as a formula.
    return render_tag("div", render_tag("p", render_tag("b", title)), content, class_="tex2jax_ignore mathjax_ignore")


def render_lines(lines: Iterable[str]) -> list[Markup]:
    """Align `lines` to the left; Jupyter aligns table cells to the right."""
    return [render_tag("div", line, style="text-align:left") for line in lines]
