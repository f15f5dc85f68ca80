"""The comment lines that tie a generated file to its model. They are in the declaration, which TwinCAT preserves."""

import re
from collections.abc import Mapping
from enum import StrEnum
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import quote, unquote

from bmllint.diagnostics.finding import Span, TextLocation

_FIELD = re.compile(r"^// bmllint-([a-z-]+): (\S+)", re.MULTILINE)
_CHECKSUM = re.compile(r"(?<=^// bmllint-checksum: )\S+", re.MULTILINE)
# What TwinCAT may change when it saves a file, apart from white space.
_EDITOR_METADATA = re.compile(
    r'<LineIds\b[^<>]*>(?:\s*<LineId\b[^<>]*>)*\s*</LineIds>| (?:Id|ProductVersion)="[^"]*"|\ufeff'
)
_DIGEST_LENGTH = 16


class Aspect(StrEnum):
    """A property of a model that generated code depends on. The value is its key in the header."""

    INPUTS = "inputs"
    OUTPUTS = "outputs"
    INPUT_RANGE = "input-range"
    ENGINES = "engines"
    VECTORS = "vectors"


class GeneratedFile(NamedTuple):
    path: str
    text: str
    name: str  # the value of --name
    model_path: str  # relative to the directory that the file was written to, with forward slashes
    fingerprints: Mapping[Aspect, str]

    @property
    def is_edited(self) -> bool:
        return insert_checksum(self.text) != self.text

    def locate_field(self, key: str) -> TextLocation:
        match = next(match for match in _FIELD.finditer(self.text) if match[1] == key)
        return TextLocation(self.path, self.text, Span(*match.span()), f"bmllint-{key}")


def compute_digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:_DIGEST_LENGTH]


def format_header(name: str, model_path: str, fingerprints: Mapping[Aspect, str]) -> str:
    """Return the header, with a placeholder for `insert_checksum`."""
    fields = [("name", name), ("model", quote(model_path, errors="surrogateescape")), *fingerprints.items()]
    lines = [f"// bmllint-{key}: {value}" for key, value in (*fields, ("checksum", "-"))]
    return "\n".join(['// Written by "bmllint generate". Do not edit it; "bmllint check" reads these lines.', *lines])


def insert_checksum(text: str) -> str:
    """Set the header's checksum to that of the rest of `text`, without white space and TwinCAT's metadata."""
    content = "".join(_EDITOR_METADATA.sub("", _CHECKSUM.sub("", text, count=1)).split())
    return _CHECKSUM.sub(compute_digest(content.encode()), text, count=1)


def parse_generated_file(path: str, text: str) -> GeneratedFile | None:
    """Return None if `text` has no complete header."""
    fields = dict(reversed(_FIELD.findall(text)))
    if not fields.keys() >= {"name", "model", "checksum"}:
        return None
    fingerprints = {aspect: fields[aspect] for aspect in Aspect if aspect in fields}
    model_path = unquote(fields["model"], errors="surrogateescape")
    return GeneratedFile(path, text, fields["name"], model_path, fingerprints)
