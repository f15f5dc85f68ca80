"""Detects the format of a model and parses it into a document."""

import os
from typing import TYPE_CHECKING

from bmllint.xml.document import Document

if TYPE_CHECKING:
    from bmllint.onnx.external_data import ExternalDataReader

_START_OF_ONNX = b"\x08"  # protobuf tag of ir_version; this byte is illegal in XML


def open_document(path: str, data: bytes, read_beside: ExternalDataReader | None = None) -> Document:
    """Parse XML or ONNX. `read_beside` reads ONNX external data; the default reads it relative to `path`."""
    name = path.lower()
    if not (name.endswith(".onnx") or (data.startswith(_START_OF_ONNX) and not name.endswith(".xml"))):
        return Document(data)
    from bmllint.onnx.document import OnnxDocument
    from bmllint.onnx.external_data import create_external_reader

    return OnnxDocument(data, read_beside or create_external_reader(path if os.path.isfile(path) else None))
