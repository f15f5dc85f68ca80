"""For rules on XML parse errors."""

from bmllint.xml.number_parser import NUMBER_TYPES, NumberErrorKind
from bmllint.xml.parse_errors import (
    InvalidRows,
    InvalidValue,
    ListUnderScalar,
    Misnumbered,
    MisplacedElement,
    MissingAttribute,
    MissingElement,
    MisspeltName,
    OutOfOrder,
    RepeatedAttribute,
    RepeatedElement,
    SchemaViolation,
    StrayText,
    UnknownKeyword,
    UnknownName,
    WrongPrefix,
)
from bmllint.xml.tree import UnreadableFile
from bmllint.xml.values import PREFIXES
