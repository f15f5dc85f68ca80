"""Diagnoses why a file is not well-formed. The parser reports only the position where it stopped."""

import re
import unicodedata
from collections.abc import Iterator

from lxml.etree import _LogEntry

from bmllint.core.formatting import find_closest_match, quote_text, truncate_text
from bmllint.diagnostics.finding import Edit, Span
from bmllint.xml.schema_model import is_format_tag
from bmllint.xml.source_map import SourceMap
from bmllint.xml.tree import MAX_DEPTH, UnreadableFile

UNICODE_SPACES = "\u00a0\u2002\u2003\u2007\u2009\u200b\u202f\u3000"
_TYPOGRAPHIC_QUOTES = "\u201c\u201d\u201e\u2018\u2019\u201a\u2033"

_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?= |\r?$)", re.MULTILINE)
_ATTRIBUTES = rf"""(?:\s+[^\s=<>/"'{UNICODE_SPACES}{_TYPOGRAPHIC_QUOTES}]+\s*=\s*(?:"[^"<]*+"|'[^'<]*+'))*+"""
_WELL_FORMED_ATTRIBUTES = re.compile(_ATTRIBUTES, re.ASCII)
_TAG_END = re.compile(r"\s*(/?)>", re.ASCII)
_PASTED = re.compile(
    rf"""="[^"<{_TYPOGRAPHIC_QUOTES}=]*(?P<closing>[{_TYPOGRAPHIC_QUOTES}])(?=[\s/>])|"[^"<]*"|'[^'<]*'"""
    rf"""|(?P<quoted>[{_TYPOGRAPHIC_QUOTES}][^"<{_TYPOGRAPHIC_QUOTES}]*["{_TYPOGRAPHIC_QUOTES}])|(?P<space>[{UNICODE_SPACES}])"""
)
_OPEN_AT_TAG_END = re.compile(r"""=\s*(?P<quote>["'])(?P<value>[^"'<>]*?)(?<!\s)\s*+/?>\s*\Z""")
_OPEN_BEFORE_NEXT = re.compile(
    r"""=\s*(?P<quote>["'])(?P<value>[^"'<>]*?)(?<!\s)\s++[\w:.\-]++\s*+=\s*(?P=quote)(?![\s/>])"""
)
_VERSION_OR_WORD = re.compile(r"[\w.:\-]+")
_DECODING_ERRORS = ("ERR_INVALID_ENCODING", "ERR_INVALID_CHAR", "ERR_INTERNAL_ERROR")  # the last is libxml2 2.11's
_HELP_BY_ERROR_TYPE = {
    "ERR_ENTITYREF_SEMICOL_MISSING": 'write "&" as &amp;',
    "ERR_NAME_REQUIRED": 'in text, write "&" as &amp; and "<" as &lt;',
    "ERR_LT_IN_ATTRIBUTE": 'in a value, write "<" as &lt;',
    "ERR_DOCUMENT_END": "nothing may follow the root element; to combine models, merge them with the Model Manager",
}


def diagnose_syntax_error(source: SourceMap, error: _LogEntry) -> UnreadableFile:
    offset = source.compute_offset(error.line, error.column)
    error_span = Span(max(offset - 1, source.bom), max(offset, source.bom + 1))
    if error.message.startswith("Excessive depth"):
        return diagnose_excessive_depth(source)
    return (
        _diagnose_merge_conflict(source)
        or _diagnose_encoding(source, error)
        or _diagnose_pasted_text(source)
        or _diagnose_malformed_tag(source, offset)
        or diagnose_zero_byte(source)
        or _make_syntax_error(
            f"the file is not well-formed XML: {truncate_text(error.message.strip(), 160)}",
            error_span,
            _HELP_BY_ERROR_TYPE.get(error.type_name),
        )
    )


def _make_syntax_error(message: str, span: Span, help_text: str | None = None, *fix: Edit) -> UnreadableFile:
    return UnreadableFile("syntax", message, span, help_text, fix)


def diagnose_excessive_depth(source: SourceMap) -> UnreadableFile:
    message = f"elements are nested more than {MAX_DEPTH:,} levels deep, which is more than bmllint reads"
    depth = 0
    for tag in source.iter_tags():
        if depth == MAX_DEPTH and not tag["name"].startswith("/"):
            return UnreadableFile("limit", message, Span(*tag.span("name")))
        depth += source.compute_depth_change(tag)
    return UnreadableFile("limit", message)


def diagnose_zero_byte(source: SourceMap) -> UnreadableFile | None:
    offset = source.text.find("\0")
    if offset < 0:
        return None
    help_text = "the file was probably not written to its end; copy or export the file again"
    return _make_syntax_error(
        "the file contains a zero byte, which XML does not allow", Span(offset, offset + 1), help_text
    )


def _diagnose_merge_conflict(source: SourceMap) -> UnreadableFile | None:
    marker = _CONFLICT.search(source.text)
    if marker is None:
        return None
    help_text = (
        "keep one complete version (git checkout --ours or --theirs); lines of two trained models cannot be mixed"
    )
    return _make_syntax_error("the file contains merge conflict markers", Span(*marker.span()), help_text)


def _diagnose_encoding(source: SourceMap, error: _LogEntry) -> UnreadableFile | None:
    text = source.text
    if (declared := re.match(r"""\ufeff?<\?xml[^>]{0,80}["'](utf-?16)["']""", text, re.I)) and error.line == 1:
        if source.encoding == "utf-8":
            message = "the file declares the encoding UTF-16, but is saved as UTF-8"
            return _make_syntax_error(
                message, Span(*declared.span(1)), 'declare "UTF-8"', Edit(Span(*declared.span(1)), "UTF-8")
            )
    elif blank := re.match(r"\ufeff?(\s+)<\?xml\s", text):
        whitespace_span = Span(*blank.span(1))
        return _make_syntax_error(
            "there is white space before the XML declaration",
            whitespace_span,
            "<?xml must come first",
            Edit(whitespace_span, ""),
        )
    undecodable = source.find_undecodable_byte()
    if undecodable is None or error.type_name not in _DECODING_ERRORS:
        return None
    offset, byte = undecodable
    if offset >= len(text) - 1:
        return None
    letter = bytes([byte]).decode("cp1252", "replace")
    return _make_syntax_error(
        f"byte 0x{byte:02X} is not {source.encoding.upper()}, the file's encoding; "
        f"it was probably saved as Windows-1252 (ANSI), where that is {quote_text(letter)}",
        Span(offset, offset + 1),
        "save the file as UTF-8",
    )


def _iter_tag_extents(source: SourceMap) -> Iterator[tuple[re.Match[str], int]]:
    for tag in source.iter_tags():
        following = source.text.find("<", tag.end())
        yield tag, following if following >= 0 else len(source.text)


def _diagnose_pasted_text(source: SourceMap) -> UnreadableFile | None:
    text = source.text
    if not any(character in text for character in UNICODE_SPACES + _TYPOGRAPHIC_QUOTES):
        return None
    edits = []
    declaration = [(0, text.find("?>"))] if text.startswith("<?xml", source.bom) else []
    broken = [(tag.start(), end) for tag, end in _iter_tag_extents(source) if not _is_well_formed_tag(text, tag)]
    for start, end in declaration + broken:
        for match in _PASTED.finditer(text, start, end):
            if match["space"]:
                edits.append(Edit(Span(*match.span()), " "))
            elif match["quoted"]:
                edits += [Edit(Span(offset, offset + 1), '"') for offset in (match.start(), match.end() - 1)]
            elif match["closing"]:
                edits.append(Edit(Span(*match.span("closing")), '"'))
    if not edits:
        return None
    first = edits[0].place
    assert isinstance(first, Span)
    character = text[first.start]
    actual, expected = ("a typographic quote", "a plain quote")
    if character in UNICODE_SPACES:
        actual, expected = (f"a {unicodedata.name(character).lower()}", "a plain space")
    more = f" ({len(edits)} such characters in all)" if len(edits) > 1 else ""
    message = f"there is {actual} (U+{ord(character):04X}) where XML needs {expected}{more}"
    return _make_syntax_error(
        message, first, "such characters come from text that was pasted from a web page, the manual or Word", *edits
    )


def _find_attributes_end(text: str, tag: re.Match[str]) -> int:
    attributes = _WELL_FORMED_ATTRIBUTES.match(text, tag.end())
    return attributes.end() if attributes else tag.end()


def _is_well_formed_tag(text: str, tag: re.Match[str]) -> bool:
    return tag["name"].isprintable() and bool(_TAG_END.match(text, _find_attributes_end(text, tag)))


def _diagnose_malformed_tag(source: SourceMap, stop: int) -> UnreadableFile | None:
    """Find the first malformed or mismatched tag up to the offset `stop`, where the parser failed."""
    text = source.text
    open_tags: list[re.Match[str]] = []
    for tag, end in _iter_tag_extents(source):
        if tag.start() > stop:
            return None
        tag_end = _TAG_END.match(text, _find_attributes_end(text, tag))
        if tag_end is None:
            if end < len(text) or text.rstrip().endswith(">"):
                return _diagnose_unclosed_quote(text, tag, end)
            return _diagnose_truncation(text, f"the tag <{truncate_text(tag['name'])}>")
        if not tag["name"].startswith("/"):
            open_tags += [] if tag_end[1] else [tag]
        elif open_tags:
            opening = open_tags.pop()
            if opening["name"] != tag["name"][1:]:
                return _diagnose_tag_mismatch(opening, tag, [outer["name"] for outer in open_tags])
    if open_tags and not text[stop:].strip(" \t\r\n\0"):
        return _diagnose_truncation(text, f"<{truncate_text(open_tags[-1]['name'])}>")
    return None


def _diagnose_truncation(text: str, context: str) -> UnreadableFile:
    end = len(text.rstrip(" \t\r\n\0"))
    message = f"the file is truncated: it ends inside {context}"
    return _make_syntax_error(message, Span(end - 1, end), "copy or export it again; the rest is missing")


def _diagnose_unclosed_quote(text: str, tag: re.Match[str], end: int) -> UnreadableFile | None:
    at_tag_end = _OPEN_AT_TAG_END.match(text, text.find("=", _find_attributes_end(text, tag), end), end)
    match = _OPEN_BEFORE_NEXT.search(text, tag.end(), end) or at_tag_end
    if match is None or text.count(match["quote"], tag.end(), end) % 2 == 0:
        return None
    name = text[max(match.start() - 200, tag.end()) : match.start()].split()[-1:]
    insertion_span = Span(match.end("value"), match.end("value"))
    # The end of a value with spaces is ambiguous, and a number may have lost digits along with its quote.
    is_certain = _VERSION_OR_WORD.fullmatch(match["value"]) and "".join(name).startswith("str_")
    return _make_syntax_error(
        f"the value of {truncate_text(''.join(name))} lacks its closing quote",
        Span(match.start("quote"), match.end("value")),
        f"end the value with {match['quote']}",
        *([Edit(insertion_span, match["quote"])] if is_certain else []),
    )


def _diagnose_tag_mismatch(opening: re.Match[str], closing: re.Match[str], outer_names: list[str]) -> UnreadableFile:
    opened, closed = opening["name"], closing["name"][1:]
    start, end = Span(*opening.span("name")), Span(closing.start("name") + 1, closing.end("name"))
    if closed in outer_names:
        message = f"<{truncate_text(opened)}> is never closed: the next closing tag is </{truncate_text(closed)}>"
        return UnreadableFile("syntax", message, start, related=((end, "closes the element around it"),))
    message = f"<{truncate_text(opened)}> is closed by </{truncate_text(closed)}>"
    fix: tuple[Edit, ...] = ()
    if find_closest_match(opened, (closed,), 0.85) and is_format_tag(opened) != is_format_tag(closed):
        fix = (Edit(end, opened) if is_format_tag(opened) else Edit(start, closed),)
    help_text = f"spell both {opened if is_format_tag(opened) else closed}" if fix else None
    return UnreadableFile("syntax", message, end, help_text, fix, ((start, "opened here"),))
