"""The Structured Text lexer and the token stream that the parsers consume."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

MAX_NESTING = 50

_STRUCTURE = """if then elsif else end_if case of end_case for do end_for while end_while repeat until end_repeat return
    exit continue jmp __try __catch __finally __endtry end_var end_struct end_union end_type"""
STRUCTURE_WORDS = frozenset(_STRUCTURE.split())
_KEYWORDS = STRUCTURE_WORDS | {"and", "and_then", "or", "or_else", "xor", "not", "mod", "to", "by"}

_TOKEN = re.compile(
    r"""\s*+(?:
        (?P<line_comment>//[^\n]*)
      | (?P<comment>\(\*)
      | (?P<pragma>\{(?:[^}']++|'[^'\n]*+'|')*+\})
      | (?P<string>'(?:[^'$]++|\$.)*+'|"(?:[^"$]++|\$.)*+")
      | (?P<time>l?t(?:ime)?\#-?[\w.]+|l?(?:d|date|dt|tod|date_and_time|time_of_day)\#\d(?:[-:.]?\d)*)
      | (?P<name>[^\W\d]\w*|`[^`\n]+`)
      | (?P<number>\d+\#\w+|\d[\d_]*(?:\.\d[\d_]*)?(?:e[+-]?\d+)?)
      | (?P<address>%[a-z]+(?:\*|\d+(?:\.\d+)*))
      | (?P<conflict><{7}|={7}|>{7})
      | (?P<symbol>:=|=>|<=|>=|<>|\*\*|\.\.|\S)
    )""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_COMMENT_MARK = re.compile(r"\(\*|\*\)")
_CONDITION_MARK = re.compile(r"\{\s*(if|end_if)\b", re.IGNORECASE)
_NEVER_CLOSED = {"'": "a string", '"': "a string", "{": "a pragma"}


class SourceError(Exception):
    def __init__(self, reason: str, offset: int) -> None:
        super().__init__(reason)
        self.reason = reason
        self.offset = offset


class Token(NamedTuple):
    kind: str
    key: str  # the text in lower case
    start: int
    end: int


def iter_tokens(text: str) -> Iterator[Token]:
    """Yield the tokens of `text`, including comments and pragmas."""
    offset = 0
    while match := _TOKEN.match(text, offset):
        kind = match.lastgroup or ""
        start, offset = match.span(kind)
        key = match[kind].lower()
        if kind == "comment":
            offset = _find_comment_end(text, start)
        elif kind == "conflict":
            raise SourceError("it holds a merge conflict", start)
        elif key in _NEVER_CLOSED:
            raise SourceError(f"{_NEVER_CLOSED[key]} is never closed", start)
        yield Token(kind, key, start, offset)


def _find_comment_end(text: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(text, start):
        depth += 1 if mark[0] == "(*" else -1
        if not depth:
            return mark.end()
    raise SourceError("a comment is never closed", start)


class TokenStream:
    """A token stream. Pragmas and the spans of {IF} ... {END_IF} are stored separately from the tokens."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens: list[Token] = []
        self.position = 0
        self._pragmas: dict[int, list[str]] = {}
        self._conditional_starts: list[int] = []
        self._conditional_ends: list[int] = []
        self._open_conditions = 0
        self._depth = 0
        self._tokenize()
        self._conditional_ends.append(len(text))
        self.tokens += [Token("end", "", len(text), len(text))] * 3  # padding for lookahead
        self.token = self.tokens[0]

    @property
    def previous_end(self) -> int:
        return self.tokens[self.position - 1].end

    @property
    def pragmas(self) -> str:
        """The pragmas before the current token, in lower case."""
        return "".join(self._pragmas.get(self.position, ()))

    def peek(self, ahead: int = 1) -> Token:
        return self.tokens[self.position + ahead]

    def advance(self) -> Token:
        token = self.token
        if token.kind != "end":
            self.position += 1
            self.token = self.tokens[self.position]
        return token

    def accept(self, *keys: str) -> bool:
        return self.token.key in keys and bool(self.advance())

    def expect(self, key: str) -> None:
        if not self.accept(key):
            raise self.make_error(f"{key.upper()} is expected")

    def parse_identifier(self) -> Token:
        if self.token.kind != "name" or self.token.key in _KEYWORDS:
            raise self.make_error("a name is expected")
        return self.advance()

    def skip_to(self, keys: frozenset[str]) -> None:
        while self.token.kind != "end" and self.token.key not in keys:
            self.advance()

    def get_token_text(self, token: Token) -> str:
        return self.text[token.start : token.end]

    def is_conditional(self, start: int, end: int) -> bool:
        last = bisect_left(self._conditional_starts, end) - 1
        return last >= 0 and self._conditional_ends[last] > start

    def make_error(self, reason: str) -> SourceError:
        return SourceError(reason, self.token.start)

    @contextmanager
    def enter_nesting_level(self) -> Iterator[None]:
        if self._depth >= MAX_NESTING:
            raise self.make_error(f"it is nested more than {MAX_NESTING} levels deep")
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def _tokenize(self) -> None:
        for token in iter_tokens(self.text):
            if token.kind == "pragma":
                self._add_pragma(token.key, token.start)
            elif token.kind not in ("comment", "line_comment"):
                self.tokens.append(token)

    def _add_pragma(self, pragma: str, start: int) -> None:
        mark = _CONDITION_MARK.match(pragma)
        if mark is None:
            self._pragmas.setdefault(len(self.tokens), []).append(pragma)
        elif mark[1] == "if":
            self._conditional_starts += [] if self._open_conditions else [start]
            self._open_conditions += 1
        elif self._open_conditions:
            self._open_conditions -= 1
            self._conditional_ends += [] if self._open_conditions else [start]
