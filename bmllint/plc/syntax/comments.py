"""Lists the Structured Text comments of a TwinCAT source file."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from re import finditer
from typing import NamedTuple

from bmllint.plc.syntax.lexer import SourceError, iter_tokens
from bmllint.plc.syntax.twincat_xml import CodeText, SourceFile, SourceObject, read_source_object


class Comment(NamedTuple):
    """`start` and `end` are offsets in the file, and lines count from 1. `text` has no delimiters."""

    text: str
    start: int
    end: int
    line: int
    end_line: int
    is_trailing: bool  # code precedes it on its line


def list_comments(file_text: str) -> list[Comment]:
    """Return the comments in file order. Those after a lexical error, or in damaged XML, are omitted."""
    line_ends = [match.start() for match in finditer(r"\r\n?|\n", file_text)]
    comments: list[Comment] = []
    with suppress(SourceError):
        for code in _iter_code_texts(read_source_object(SourceFile("", file_text))):
            with suppress(SourceError):
                comments.extend(_iter_comments(code, line_ends))
    return sorted(comments, key=lambda comment: comment.start)


def _iter_code_texts(source_object: SourceObject) -> Iterator[CodeText]:
    yield source_object.declaration
    if not source_object.is_graphical:
        yield source_object.body
    for child in source_object.children:
        yield from _iter_code_texts(child)


def _iter_comments(code: CodeText, line_ends: list[int]) -> Iterator[Comment]:
    text, code_end = code.text, 0
    for token in iter_tokens(text):
        if token.kind not in ("comment", "line_comment"):
            code_end = token.end
            continue
        content = text[token.start + 2 : token.end - (2 if token.kind == "comment" else 0)]
        start, end = code.get_location(token.start, token.end).span
        lines = (bisect_left(line_ends, offset) + 1 for offset in (start, end - 1))
        is_trailing = bool(code_end) and text.find("\n", code_end, token.start) < 0
        yield Comment(content.strip(), start, end, next(lines), next(lines), is_trailing)
