"""Reader for the XML container of .TcPOU, .TcGVL and .TcDUT files."""

from bisect import bisect_right
from typing import NamedTuple
from xml.parsers import expat

from bmllint.diagnostics.finding import Span, TextLocation
from bmllint.plc.syntax.lexer import MAX_NESTING, SourceError

_MEMBERS = ("Method", "Action", "Transition", "Property", "Get", "Set")
_OBJECTS = frozenset(("POU", "GVL", "DUT", "Itf", "EnumerationTextList", *_MEMBERS))


class SourceFile(NamedTuple):
    path: str
    text: str

    def get_location(self, start: int, end: int, anchor: str = "") -> TextLocation:
        return TextLocation(self.path, self.text, Span(start, end), anchor)


class CodeText:
    """The text of an XML element, with a map from text offsets to file offsets."""

    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self._pieces: list[str] = []
        self._starts = [0]
        self._file_offsets: list[int] = []
        self._included: dict[int, TextLocation] = {}

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    def add(self, piece: str, file_offset: int) -> None:
        self._pieces.append(piece)
        self._starts.append(self._starts[-1] + len(piece))
        self._file_offsets.append(file_offset)

    def include(self, piece: str, location: TextLocation) -> int:
        """Append `piece`, which comes from `location` in another file, and return its offset."""
        self.add("\n", 0)
        self._included[offset := self._starts[-1]] = location
        self.add(piece, 0)
        return offset

    def get_location(self, start: int, end: int, anchor: str = "") -> TextLocation:
        if self._included and (included := self._included.get(self._starts[bisect_right(self._starts, start) - 1])):
            return included
        return self.file.get_location(
            self._to_file_offset(start), self._to_file_offset(max(end - 1, start)) + 1, anchor
        )

    def _to_file_offset(self, offset: int) -> int:
        piece = min(bisect_right(self._starts, offset), len(self._pieces)) - 1
        return self._file_offsets[piece] + offset - self._starts[piece] if self._pieces else 0


class SourceObject:
    """An object of a file, such as a POU or one of its methods."""

    def __init__(self, tag: str, name: str, file: SourceFile) -> None:
        self.tag = tag
        self.name = name
        self.declaration = CodeText(file)
        self.body = CodeText(file)
        self.is_graphical = False  # then the body holds the texts in the diagram
        self.children: list[SourceObject] = []


class _TwinCatXmlReader:
    """expat reports byte offsets, so it is given one byte per character to obtain character offsets."""

    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self.top = SourceObject("", "", file)
        self._open: list[tuple[str, SourceObject, CodeText | None]] = [("", self.top, None)]
        self._parser = parser = expat.ParserCreate("iso-8859-1")
        parser.StartElementHandler = self._handle_start_tag
        parser.EndElementHandler = lambda tag: self._open.pop()
        parser.CharacterDataHandler = self._handle_text
        parser.StartDoctypeDeclHandler = lambda *details: self._raise_error("it has a DOCTYPE")
        try:
            parser.Parse(file.text.encode("latin-1", "replace"), True)
        except expat.ExpatError as error:
            conflict = file.text.find("\n<<<<<<<")
            if conflict >= 0:
                raise SourceError("it holds a merge conflict", conflict + 1) from None
            reason = f"its XML is damaged ({expat.ErrorString(error.code)})"
            raise SourceError(reason, max(parser.ErrorByteIndex, 0)) from None

    def _raise_error(self, reason: str) -> None:
        raise SourceError(reason, self._parser.CurrentByteIndex)

    def _handle_start_tag(self, tag: str, attributes: dict[str, str]) -> None:
        outer, source_object, code = self._open[-1]
        if outer == "Implementation" and tag != "ST":
            source_object.is_graphical = True
        if code is None and tag in _OBJECTS:
            if len(self._open) > MAX_NESTING:
                self._raise_error(f"it is nested more than {MAX_NESTING} levels deep")
            source_object.children.append(source_object := SourceObject(tag, attributes.get("Name", tag), self.file))
        elif code is None and (tag == "Declaration" or outer == "Implementation"):
            code = source_object.declaration if tag == "Declaration" else source_object.body
        self._open.append((tag, source_object, code))

    def _handle_text(self, piece: str) -> None:
        if code := self._open[-1][2]:
            offset = self._parser.CurrentByteIndex
            code.add(self.file.text[offset : offset + len(piece)] if "?" in piece else piece, offset)


def read_source_object(file: SourceFile) -> SourceObject:
    top = _TwinCatXmlReader(file).top
    if not top.children:
        raise SourceError("it holds no POU, GVL or DUT", 0)
    return top.children[0]
