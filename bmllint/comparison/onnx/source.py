"""An ONNX file as the source of a model."""

import os
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bmllint.comparison.onnx.runtime import RuntimeSession
from bmllint.core.array_types import Array
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import InMemoryFile, read_bytes
from bmllint.model.engine import Engine
from bmllint.onnx.external_data import create_external_reader
from bmllint.onnx.graph import InvalidGraphError, read_graph
from bmllint.onnx.interpreter.pipeline import Pipeline, extract_pipelines
from bmllint.onnx.interpreter.symbolic_executor import trace_graph
from bmllint.onnx.model import PipelineModel


class SourceVariant(NamedTuple):
    """One way in which an XML file can represent a pipeline of the graph."""

    engine: Engine
    pipeline: Pipeline
    columns: Array  # indices of the graph inputs, in the engine's order

    def predict(self, inputs: Array) -> list[Array]:
        return [self.engine.predict(inputs)]


class OnnxSource:
    """A parsed and traced ONNX file. The constructor raises UsageError if it is unreadable."""

    def __init__(self, file: str | InMemoryFile) -> None:
        self.path = None if isinstance(file, InMemoryFile) else file
        self.display_name = file.name if isinstance(file, InMemoryFile) else file
        self.name = os.path.basename(self.display_name)
        self.data: bytes = file.content if isinstance(file, InMemoryFile) else read_bytes(file)
        try:
            self.graph = read_graph(self.data, create_external_reader(self.path))
            traced = trace_graph(self.graph)
            self.width = traced.width
            self.pipelines, self.unsupported = extract_pipelines(traced)
            # One variant per supported output, with the inputs in graph order.
            self.direct_variants = [
                _build_variant(pipeline.restore_input_order(self.width)) for pipeline in self.pipelines
            ]
        except InvalidGraphError as error:
            raise UsageError(f"cannot read {self.display_name}: {error}") from None

    @property
    def files(self) -> list[str | bytes]:
        if self.path is None:
            return [self.data]
        return [self.path, *(os.path.join(os.path.dirname(self.path), name) for name in self.graph.external_files)]

    @property
    def input_names(self) -> list[str]:
        """One name per input column."""
        names = [graph_input.name for graph_input in self.graph.inputs]
        return names if len(names) == self.width > 1 else [f"input {column}" for column in range(self.width)]

    @property
    def handles_nan(self) -> bool:
        """Whether the graph imputes nan, or sends it to another branch of a tree than the test x <= t would."""
        return any(node.operator == "Imputer" for node in self.graph.nodes) or any(
            getattr(variant.engine, "nan_takes_first", None) is not None for variant in self.direct_variants
        )

    def iter_variants(self, engine: Engine) -> Iterator[SourceVariant]:
        """Yield the variants that `engine` may equal, the most likely first."""
        in_estimator_order = (
            _build_variant(pipeline)
            for pipeline, variant in zip(self.pipelines, self.direct_variants)
            if variant.pipeline is not pipeline
        )
        for variants in (self.direct_variants, in_estimator_order):
            for variant in variants:
                yield variant
                folded = variant.pipeline.fold_scalers(not engine.input_transform, not engine.output_transform)
                if folded is not variant.pipeline:
                    yield _build_variant(folded)

    def predict(self, inputs: Array) -> list[Array]:
        return [variant.engine.predict(inputs) for variant in self.direct_variants]

    @cached_property
    def session(self) -> RuntimeSession:
        return RuntimeSession(self.path or self.data, self.graph, self.display_name, self.unsupported[0].description)


def _build_variant(pipeline: Pipeline) -> SourceVariant:
    model = PipelineModel(pipeline)
    engine = model.build_engine(model.parameters[0])
    assert engine
    return SourceVariant(engine, pipeline, np.array(pipeline.input_mapping["column"]))
