"""An ONNX file as a document."""

import numpy as np

from bmllint.onnx.external_data import ExternalDataReader
from bmllint.onnx.graph import InvalidGraphError, read_graph
from bmllint.onnx.interpreter.symbolic_executor import trace_graph
from bmllint.onnx.model import OnnxModel
from bmllint.xml.document import Document, DocumentFormat
from bmllint.xml.tree import UnreadableFile


class OnnxDocument(Document):
    """`model` is None if the file is `unreadable`."""

    format = DocumentFormat.ONNX

    def __init__(self, data: bytes, read_external: ExternalDataReader) -> None:
        self._read_external = read_external
        self.model: OnnxModel | None = None
        self.external_files: list[str] = []
        super().__init__(data)

    def _parse_data(self) -> UnreadableFile | None:
        try:
            graph = read_graph(self.data, self._read_external)
            with np.errstate(all="ignore"):
                self.model = OnnxModel(trace_graph(graph))
        except InvalidGraphError as error:
            return UnreadableFile("onnx", f"cannot read the ONNX model: {error}")
        self.external_files = graph.external_files
        return None
