"""HTML builder that escapes every string except `Markup`."""

from collections.abc import Iterable, Sequence
from html import escape

from bmllint.core.formatting import escape_control_characters


class Markup(str):
    """A string that is already escaped HTML."""


HtmlContent = str | None | Iterable["HtmlContent"]


def _to_html(content: HtmlContent) -> str:
    if isinstance(content, str):
        return content if isinstance(content, Markup) else escape(escape_control_characters(content))
    return "".join(map(_to_html, content or ()))


def render_tag(name: str, /, *content: HtmlContent, **attributes: object) -> Markup:
    """Render an element. `class_` becomes class, `data_rules` becomes data-rules, and None attributes are omitted."""
    attribute_text = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_to_html(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{attribute_text}>" + ("" if name in ("meta", "input") else f"{_to_html(content)}</{name}>"))


def render_table(headings: Sequence[str], rows: Iterable[Iterable[HtmlContent]]) -> Markup:
    """Each cell carries its heading in data-title, for the stacked layout on narrow screens."""
    head = render_tag("tr", (render_tag("th", heading) for heading in headings))
    body = (
        render_tag("tr", (render_tag("td", cell, data_title=title) for title, cell in zip(headings, row)))
        for row in rows
    )
    return render_tag("table", render_tag("thead", head), render_tag("tbody", body), class_="stacked")


def render_labelled_rows(rows: Iterable[tuple[str, HtmlContent]]) -> Markup:
    return render_tag(
        "table",
        (render_tag("tr", render_tag("th", label), render_tag("td", text)) for label, text in rows),
        class_="facts",
    )


def render_list(items: Iterable[HtmlContent], css_class: str) -> Markup:
    return render_tag("ul", (render_tag("li", item) for item in items), class_=css_class)


def render_note(text: str) -> Markup:
    return render_tag("p", text, class_="note")
