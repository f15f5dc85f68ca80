"""Adapts matplotlib's SVG to the page's theme colours and Content-Security-Policy."""

from lxml import etree

from bmllint.reports.markup import Markup

_KEPT_STYLES = ("fill", "stroke", "opacity", "text-anchor")
_THEME = ("ink", "muted", "line", "red", "proved", *(f"series{number}" for number in range(6)))
# matplotlib accepts only literal colours, so each variable of report.css has a placeholder colour.
_PLACEHOLDER_COLORS = {name: f"#0000{number:02x}" for number, name in enumerate(_THEME, 1)}
_VARIABLES = {placeholder: f"var(--{name})" for name, placeholder in _PLACEHOLDER_COLORS.items()}


def get_color(name: str) -> str:
    return _PLACEHOLDER_COLORS[name]


def to_inline_svg(drawing: bytes, id_prefix: str, label: str) -> Markup:
    """Prefix IDs with `id_prefix`, and convert inline styles, which the policy forbids, to attributes."""
    svg = etree.fromstring(drawing, etree.XMLParser(remove_blank_text=True, remove_comments=True))
    etree.strip_elements(svg, "{*}style", "{*}metadata")
    ids = {node.get("id"): f"{id_prefix}{n}" for n, node in enumerate(svg.iterfind(".//{*}defs/*[@id]"))}
    for node in svg.iter():
        node.tag = etree.QName(node).localname
        attributes = dict(node.items())
        node.attrib.clear()
        for name, value in attributes.items():
            if name == "style":
                for key, _, setting in (part.strip().partition(": ") for part in value.split(";")):
                    if key.startswith(_KEPT_STYLES):
                        node.set(key, _VARIABLES.get(setting, setting))
            elif name.endswith("href"):
                node.set("href", f"#{ids[value[1:]]}")
            elif name == "clip-path":
                node.set(name, f"url(#{ids[value[5:-1]]})")
            elif name != "id":
                node.set(name, " ".join(value.split()))
            elif value in ids:
                node.set(name, ids[value])
    view = svg.attrib["viewBox"]
    svg.attrib.clear()
    svg.attrib.update({"viewBox": view, "class": "plot", "role": "img", "aria-label": label})
    etree.cleanup_namespaces(svg)
    return Markup(etree.tostring(svg, encoding="unicode"))
