"""Maps XML locations to spans of the source text. Only files with findings need it."""

import codecs
import json
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from bmllint.diagnostics.finding import Location, LocationPart, Span
from bmllint.xml.tree import Element

XML_SPACE = " \t\r\n"

_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]{0,80}encoding\s*=\s*["']([\w.-]+)""")
# An attribute value cannot contain "<", so each one outside comments, CDATA and PIs starts a tag.
_MARKUP = re.compile(
    r"<(?:!--.*?(?:-->|\Z)|!\[CDATA\[.*?(?:\]\]>|\Z)|\?.*?(?:\?>|\Z)|(?P<name>/?[^\s<>/]*))", re.DOTALL | re.ASCII
)
_ATTRIBUTE = re.compile(r"""\s+(?P<name>[^\s=<>/]+)\s*=\s*(?P<quote>["'])""", re.ASCII)
_BLANK = re.compile(r"(?:\s+|<!--.*?-->|<\?.*?\?>)*+", re.DOTALL | re.ASCII)


class SourceMap:
    def __init__(self, data: bytes, root: Element | None) -> None:
        self.root = root
        self.encoding = _detect_encoding(data)
        self._data = data
        self.text = data.decode(self.encoding, "replace")
        self.bom = int(self.text.startswith("\ufeff"))
        self._attributes: dict[int, dict[str, tuple[int, int, int]]] = {}

    def encode(self, text: str) -> bytes | None:
        """Encode the edited `text`, or return None if re-encoding would change bytes outside the edits."""
        return text.encode(self.encoding) if self.text.encode(self.encoding, "replace") == self._data else None

    def find_undecodable_byte(self) -> tuple[int, int] | None:
        """Return the character offset and value of the first byte that is invalid in the file's encoding."""
        try:
            self._data.decode(self.encoding)
        except UnicodeDecodeError as error:
            return len(self._data[: error.start].decode(self.encoding)), self._data[error.start]
        return None

    def iter_tags(self, start: int = 0) -> Iterator[re.Match[str]]:
        # str.find() skips megabytes of numbers many times faster than a regex search.
        while (start := self.text.find("<", start)) >= 0 and (match := _MARKUP.match(self.text, start)):
            start = match.end()
            if match["name"] is not None:
                yield match

    def compute_depth_change(self, tag: re.Match[str]) -> int:
        """Return 1 for a well-formed start tag, -1 for an end tag, and 0 for an empty-element tag."""
        if tag["name"].startswith("/"):
            return -1
        return int(self.text[self._find_tag_end(Span(*tag.span("name"))) - 2] != "/")

    def compute_offset(self, line: int, column: int) -> int:
        newline = next(islice(re.finditer("\n", self.text), line - 2, None), None) if line > 1 else None
        return min((newline.end() if newline else self.bom) + max(column - 1, 0), len(self.text))

    def find_span(self, location: Location | Span) -> Span | None:
        """Return the span of `location`, or None for the end tag of an empty-element tag."""
        if isinstance(location, Span):
            return location
        name = self._name_spans[location.element]
        if location.part is LocationPart.CLOSING_NAME:
            return self._find_closing_name(name)
        if location.part is LocationPart.FOLLOWING_TEXT:
            return self._find_following_text(name)
        # lxml reports a namespace URI where the text has a prefix, so the lookup can fail.
        attribute = self._index_attributes(name).get(location.attribute or "")
        if attribute is None:
            return name
        start, value_start, value_end = attribute
        if location.part is LocationPart.NAME:
            return Span(start, start + len(location.attribute or ""))
        if location.part is LocationPart.VALUE:
            return Span(value_start, value_end)
        if location.item is None:
            return Span(start, value_end + 1)
        return self._find_list_item(value_start, value_end, location.item)

    @cached_property
    def _name_spans(self) -> dict[Element, Span]:
        assert self.root is not None
        opening = (Span(*tag.span("name")) for tag in self.iter_tags() if tag["name"][:1] != "/")
        return dict(zip(self.root.iter(), opening))

    def _index_attributes(self, name: Span) -> dict[str, tuple[int, int, int]]:
        if name.start not in self._attributes:
            spans = self._attributes[name.start] = {}
            position = name.end
            while match := _ATTRIBUTE.match(self.text, position):
                position = self.text.index(match["quote"], match.end()) + 1
                spans[match["name"]] = (match.start("name"), match.end(), position - 1)
        return self._attributes[name.start]

    def _find_tag_end(self, name: Span) -> int:
        ends = (end for _, _, end in self._index_attributes(name).values())
        return self.text.index(">", max(ends, default=name.end)) + 1

    def _find_closing_name(self, name: Span) -> Span | None:
        depth = 0
        for tag in self.iter_tags(name.start - 1):
            depth += self.compute_depth_change(tag)
            if depth == 0:
                return Span(tag.start("name") + 1, tag.end("name")) if tag["name"].startswith("/") else None
        return None

    def _find_following_text(self, name: Span) -> Span:
        for tag in self.iter_tags(name.start - 1):
            blank = _BLANK.match(self.text, self._find_tag_end(Span(*tag.span("name"))))
            start = blank.end() if blank else name.end
            if not self.text.startswith("<", start) or self.text.startswith("<![", start):
                gap = self.text[start : self.text.find("<", start + 1)]
                return Span(start, start + len(gap.rstrip(XML_SPACE)))
        return name

    def _find_list_item(self, start: int, end: int, item: int) -> Span:
        *_, rest = self.text[start:end].split(",", item)
        text = rest.partition(",")[0]
        first = end - len(rest.lstrip(XML_SPACE))
        return Span(first, first + max(len(text.strip(XML_SPACE)), 1))


def _detect_encoding(data: bytes) -> str:
    """Return the encoding that the XML parser used, as a codec name that preserves the byte order mark."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
        return json.detect_encoding(data) + ("-le" if data[0] == 0xFF else "-be")
    declared = _DECLARED_ENCODING.match(data)
    try:
        # A declaration that is readable as ASCII excludes the encodings that are not ASCII-compatible.
        if declared and b"<?xml ".decode(declared[1].decode(), "replace") == "<?xml ":
            return declared[1].decode()
    except LookupError, ValueError:
        pass
    return json.detect_encoding(data).removesuffix("-sig")
