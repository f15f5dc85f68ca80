"""Parses bytes into an element tree, or diagnoses why they cannot be parsed."""

import threading
from collections.abc import Iterable
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING

from lxml import etree

from bmllint.core.formatting import quote_text
from bmllint.diagnostics.finding import Location, SourceRange, Span
from bmllint.diagnostics.line_index import resolve_spans
from bmllint.xml.chunked_tables import ModelParser, parse_in_chunks
from bmllint.xml.format_detection import XmlFileType, detect_format
from bmllint.xml.tree import MAX_DEPTH, Element, UnreadableFile, get_tag

if TYPE_CHECKING:
    from bmllint.xml.source_map import SourceMap

_DEEP = etree.XPath("/*" * 9)  # a pre-check that typical models fail, ten times faster than _TOO_DEEP
_TOO_DEEP = etree.XPath("/*" * (MAX_DEPTH + 1))


class _ThreadLocalParser(threading.local):
    def __init__(self) -> None:
        self.parser = ModelParser()


_thread_local = _ThreadLocalParser()


class DocumentFormat(StrEnum):
    XML = "xml"
    ONNX = "onnx"


class Document:
    """The bytes of a file, with either its parsed `root` or the reason why it is `unreadable`."""

    format = DocumentFormat.XML

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.root: Element | None = None
        self.unreadable = self._parse_data()

    @cached_property
    def source(self) -> SourceMap:
        from bmllint.xml.source_map import SourceMap

        return SourceMap(self.data, self.root)

    def resolve_locations(self, locations: Iterable[Location | Span]) -> dict[Location | Span, SourceRange]:
        spans = {location: span for location in locations if (span := self.source.find_span(location))}
        ranges = resolve_spans(self.source.text, spans.values()) if spans else {}
        return {location: ranges[span] for location, span in spans.items()}

    def _parse_data(self) -> UnreadableFile | None:
        detection = detect_format(self.data)
        if detection.kind is not XmlFileType.MODEL:
            return UnreadableFile("not-a-model", detection.reason, help=detection.help)
        if detection.doctype:
            return self._reject_doctype()
        parser = _thread_local.parser
        try:
            if (root := parse_in_chunks(self.data)) is None:
                root = etree.fromstring(self.data, parser)
        except etree.XMLSyntaxError:
            from bmllint.xml.syntax_errors import diagnose_syntax_error

            return diagnose_syntax_error(self.source, parser.error_log.filter_from_errors()[0])
        if root.getroottree().docinfo.doctype:
            return self._reject_doctype()
        # lxml for Windows bundles an older libxml2, which has no depth limit and treats a zero byte as end of file.
        if _DEEP(root) and _TOO_DEEP(root):
            from bmllint.xml.syntax_errors import diagnose_excessive_depth

            return diagnose_excessive_depth(self.source)
        self.root = root
        if b"\0" in self.data:
            from bmllint.xml.syntax_errors import diagnose_zero_byte

            if error := diagnose_zero_byte(self.source):
                return error
        if get_tag(root).startswith("{"):
            namespace = etree.QName(root).namespace or ""
            message = f"the model is in the XML namespace {quote_text(namespace)}, but the format has none"
            return UnreadableFile("not-a-model", message, Location(root), "remove the xmlns attribute")
        return None

    def _reject_doctype(self) -> UnreadableFile:
        start = max(self.source.text.find("<!DOCTYPE"), 0)
        message = "the file has a DOCTYPE, which a model must not have; bmllint did not read it"
        return UnreadableFile("doctype", message, Span(start, start + 9), "remove the DOCTYPE; no exporter writes one")
