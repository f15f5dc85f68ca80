"""The model arguments of the Python API: a path, the bytes of a file, or an onnx.ModelProto."""

import os
from typing import Protocol, runtime_checkable

from bmllint.core.errors import UsageError
from bmllint.core.filesystem import InMemoryFile, read_bytes
from bmllint.core.formatting import quote_text


@runtime_checkable
class SerializableProto(Protocol):
    """Matches onnx.ModelProto without the slow import of onnx."""

    def SerializeToString(self) -> bytes: ...


type ModelSource = str | os.PathLike[str] | bytes | bytearray | memoryview | SerializableProto


def resolve_model_source(source: ModelSource, name: str = "model") -> str | InMemoryFile:
    """Return a path, or the bytes with a display name such as <model>."""
    match source:
        case str() if source.lstrip("\ufeff \t\r\n").startswith("<") and not os.path.exists(source):
            raise UsageError(f"{quote_text(source)} is no path; give XML as bytes, such as text.encode()")
        case str() | os.PathLike():
            return os.fspath(source)
        case bytes() | bytearray() | memoryview():
            return InMemoryFile(f"<{name}>", bytes(source))
        case SerializableProto():
            return InMemoryFile(f"<{name}>", source.SerializeToString())
    raise UsageError(f"expected a path, bytes or an onnx.ModelProto as the {name}, not {type(source).__name__}")


def read_source(source: ModelSource, name: str = "model") -> tuple[str, bytes]:
    """Return the display name and the content."""
    resolved = resolve_model_source(source, name)
    return (resolved.name, resolved.content) if isinstance(resolved, InMemoryFile) else (resolved, read_bytes(resolved))
