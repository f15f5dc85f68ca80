"""Parses tree tables in chunks of attributes, so that the time is linear in the number of trees.

A table has two attributes per tree. libxml2 2.11, which lxml's Windows wheels contain, takes quadratic time in the
number of attributes of one element. So all but the first `CHUNK_SIZE` attributes are parsed as temporary elements.
"""

import re

from lxml import etree

CHUNK_SIZE = 256  # attributes

_CHUNK_TAG = "bmllint-attribute-chunk"
_TABLE_START = re.compile(rb"<(?:SplitValues|SplitVars|ChildNodes)(?=\s)")
# Only numbered attributes match, so that a namespace declaration is never moved.
_CHUNK = re.compile(rb"""(?:\s++\w++(?<=\d)\s*+=\s*+(?:"[^"]*+"|'[^']*+')){1,%d}+""" % CHUNK_SIZE)
_TAG_END = re.compile(rb"\s*/?>")
_MIN_CHUNK_COUNT = 8  # a table with fewer chunks takes libxml2 2.11 less than 15 ms
_MIN_FILE_SIZE = 3 * _MIN_CHUNK_COUNT * CHUNK_SIZE * len('int_ND_1="1"')


class ModelParser(etree.XMLParser):
    """A parser that expands no entities and opens no files. `chunks` has the further attributes of each large table."""

    def __init__(self) -> None:
        super().__init__(  # type: ignore[call-arg]  # the lxml stubs declare these on __new__
            huge_tree=True,
            resolve_entities=False,
            no_network=True,
            collect_ids=False,
            remove_blank_text=True,
            remove_comments=True,
            remove_pis=True,
        )
        self.chunks: dict[etree._Element, list[etree._Element]] = {}


def get_chunks(element: etree._Element) -> list[etree._Element]:
    """Return the mutable list of detached elements that store the further attributes of `element`."""
    parser = element.getroottree().parser
    return parser.chunks.get(element, []) if isinstance(parser, ModelParser) else []


def parse_in_chunks(data: bytes) -> etree._Element | None:
    """Return the root of `data`, or None if it has no large table or is not well formed."""
    if len(data) < _MIN_FILE_SIZE or b"<SplitValues" not in data:
        return None
    pieces, chunk_count = _split_tables(data)
    if not chunk_count:
        return None
    parser = ModelParser()
    try:
        root = etree.fromstring(b"".join(pieces), parser)
    except etree.XMLSyntaxError:
        return None
    chunks = list(root.iter(_CHUNK_TAG))
    if len(chunks) != chunk_count:  # a table in a comment, CDATA section or namespace
        return None
    for chunk in chunks:
        table, parent = next(chunk.itersiblings("SplitValues", "SplitVars", "ChildNodes"), None), chunk.getparent()
        if table is None or parent is None:
            return None
        parser.chunks.setdefault(table, []).append(chunk)
        parent.remove(chunk)
    for table, table_chunks in parser.chunks.items():
        names = [name for element in (table, *table_chunks) for name in element.attrib]
        if len(set(names)) < len(names):
            return None
    return root


def _split_tables(data: bytes) -> tuple[list[bytes | memoryview], int]:
    """Return the pieces of `data` with chunk elements inserted before each large table, and the number of chunks."""
    view = memoryview(data)
    pieces: list[bytes | memoryview] = []
    copied_end = position = chunk_count = 0
    while table := _TABLE_START.search(data, position):
        spans, position = [], table.end()
        while chunk := _CHUNK.match(data, position):
            spans.append(chunk.span())
            position = chunk.end()
        if len(spans) >= _MIN_CHUNK_COUNT and _TAG_END.match(data, position):
            pieces.append(view[copied_end : table.start()])
            for start, end in spans[1:]:
                pieces += [b"<" + _CHUNK_TAG.encode(), view[start:end], b"/>"]
            pieces.append(view[table.start() : spans[0][1]])
            copied_end = position
            chunk_count += len(spans) - 1
    return [*pieces, view[copied_end:]], chunk_count
