"""A model loaded for evaluation."""

import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from bmllint.api.call_setup import ConfigArgument, start_call
from bmllint.api.input_columns import convert_inputs, list_column_labels, list_graph_input_names
from bmllint.api.keywords import parse_keywords
from bmllint.api.model_source import ModelSource, read_source, resolve_model_source
from bmllint.config import validators as values
from bmllint.config.ranges import parse_input_range
from bmllint.config.settings import Settings
from bmllint.core.array_types import Array
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import InMemoryFile
from bmllint.core.formatting import format_count, format_suggestion, quote_text
from bmllint.diagnostics.errors import ModelError
from bmllint.diagnostics.finding import Severity
from bmllint.linter.checker import Checker
from bmllint.linter.context import compute_bounds_or_interrupt
from bmllint.linter.finding_resolver import build_file_result
from bmllint.linter.pipeline import load_structure
from bmllint.model.engine import Engine
from bmllint.model.engine_index import EngineIndex
from bmllint.model.input_box import resolve_input_box
from bmllint.workspace.registry import resolve_model_inputs
from bmllint.xml.values import to_python_value

if TYPE_CHECKING:
    from bmllint.verification.result import Bounds


def load(path: ModelSource, *, config: ConfigArgument = None, **options: Any) -> LoadedModel:
    """Load a model from a path, the bytes of a file, or an onnx.ModelProto.

    For a path, configuration is read as by the commands; `config` names the only file to read, and False reads none.
    Keywords are as for `check`; `inputs` gives the signal names by which `predict` selects columns.
    Raises ModelError, with the findings, for a model whose errors prevent evaluation.
    """
    source = resolve_model_source(path)
    workspace = start_call([source], config, fields := parse_keywords(options))
    if isinstance(source, InMemoryFile):
        model = load_with_settings(source.content, workspace.settings, workspace.settings.onnx or None)
    else:
        inputs = resolve_model_inputs(source, workspace, ["onnx", "vectors"])
        model = load_with_settings(source, inputs.settings, inputs.onnx_source)
        model._vectors_path = next(map(os.path.abspath, inputs.list_vectors_files()), None)
    for contract in fields.get("contracts", ()):
        _require_signal_count(contract.inputs, model.inputs, "input")
        _require_signal_count(contract.outputs, model.outputs, "output")
    return model


def _require_signal_count(expected: int | None, actual: int | None, noun: str) -> None:
    if expected and actual is not None and expected != actual:
        raise UsageError(f"{noun}s declares {format_count(expected, noun)}, but the model has {actual:,}")


def load_with_settings(
    source: ModelSource, settings: Settings, onnx_source: str | InMemoryFile | None = None
) -> LoadedModel:
    """Load a model, with the signal names, input range and effort of `settings`, and the labels of `onnx_source`."""
    name, data = read_source(source)
    return LoadedModel(name, load_structure(name, data, settings, source=onnx_source), settings)


def build_model_error(checker: Checker, description: str) -> ModelError:
    errors = [finding for finding in build_file_result(checker).findings if finding.severity is Severity.ERROR]
    if checker.model and checker.model.unsupported_layout and not errors:
        return ModelError(
            f"{description} cannot be evaluated: bmllint does not know the layout of "
            f"{checker.model.unsupported_layout[0]}"
        )
    cause = f": {errors[0].location.part or f'line {errors[0].line}'}: {errors[0].message}" if errors else ""
    return ModelError(f"{description} cannot be evaluated{cause}", errors)


class LoadedModel:
    """A model with the queries that FB_MllPrediction offers in the PLC."""

    def __init__(self, path: str, checker: Checker, settings: Settings) -> None:
        self._engines = {engine.id: engine for engine in checker.engines}
        if checker.model is None or not self._engines:
            raise build_model_error(checker, path)
        self.path = path
        self._checker = checker
        self._settings = settings
        self._vectors_path: str | None = None
        self.declaration = model = checker.model
        self.engine_index = EngineIndex(model.addresses.values())
        self.name: str | None = model.name
        self.family: str | None = model.family.key if model.family else None
        self.inputs: int | None = model.inputs.size if model.inputs else None
        self.outputs: int | None = model.outputs.size if model.outputs else None
        self.references: list[str | None] = [address.reference for address in self.engine_index.addresses]

    def __repr__(self) -> str:
        shape = f"{self.family}, {self.inputs} -> {self.outputs}"
        return f"<LoadedModel {self.path!r}: {shape}, {format_count(len(self.references), 'engine')}>"

    def _repr_html_(self) -> str:
        from bmllint.model.metadata import collect_attribute_metadata, collect_metadata
        from bmllint.reports.notebook_model import render_model

        metadata = collect_metadata(self.declaration, list(self._engines.values()))
        attributes = list(map(collect_attribute_metadata, self.declaration.custom_attributes))
        return render_model(self.path, metadata._replace(input_names=self.input_names), attributes)

    @property
    def input_names(self) -> tuple[str, ...]:
        """The configured names, or else those of an ONNX graph with one input per column. Empty if there are none."""
        engine = next(iter(self._engines.values()))
        return engine.names.inputs or list_graph_input_names(self.declaration, engine.input_count)

    @property
    def output_names(self) -> tuple[str, ...]:
        return next(iter(self._engines.values())).names.outputs

    @cached_property
    def _header_names(self) -> tuple[str, ...]:
        """The input names in the header of the model's vectors file."""
        from bmllint.vectors.loader import read_header_names

        engine = next(iter(self._engines.values()))
        return read_header_names(self._vectors_path, engine, self.engine_index).inputs if self._vectors_path else ()

    def get_engine(self, engine: int | str = 0) -> Engine:
        engine_id = self.engine_index.find_engine_id(engine)
        if engine_id not in self._engines:
            raise build_model_error(self._checker, f"engine {engine_id} of {self.path}")
        return self._engines[engine_id]

    def get_engines(self, only: int | str | None = None) -> list[Engine]:
        """All engines, or `only` one."""
        return [
            self.get_engine(selector) for selector in (range(len(self.references) or 1) if only is None else [only])
        ]

    @property
    def labels(self) -> dict[float | str, float]:
        """Each class label of the first engine, in class order, with its number. Empty unless it is a classifier."""
        classes = next(iter(self._engines.values())).class_labels
        return dict(zip(classes.values, classes.numbers))

    def engine_id(self, reference: str) -> int:
        return self.engine_index.find_by_reference(reference)

    def predict(self, x: ArrayLike, engine: int | str = 0) -> Array:
        """One input gives a vector of outputs; rows of inputs give rows of outputs.

        If the inputs have names, the columns of a DataFrame and the items of a Series are selected by name.
        """
        selected_engine = self.get_engine(engine)
        column_names = self._settings.apply_engine_overrides(selected_engine.reference).input_columns
        signal_names = self._settings.names.inputs or self.input_names
        if not signal_names and (labels := list_column_labels(x)) and set(self._header_names) <= set(labels):
            signal_names = self._header_names
        inputs = convert_inputs(x, signal_names, column_names, selected_engine.input_count)
        if inputs.ndim > 2 or np.atleast_1d(inputs).shape[-1] != selected_engine.input_count:
            raise UsageError(
                f"the model takes rows of {format_count(selected_engine.input_count, 'input')}, "
                f"not the shape {inputs.shape}"
            )
        outputs = selected_engine.predict(inputs.reshape(-1, selected_engine.input_count))
        return outputs if inputs.ndim == 2 else outputs[0]

    def bounds(self, input_range: Any = None, engine: int | str = 0, effort: float | None = None) -> Bounds:
        """Proved output ranges. The input range is written as for --input-range, or as (low, high) pairs.

        `effort` scales the proof's computation budget. `input_range` and `effort` default to the configured values.
        """
        selected_engine = self.get_engine(engine)
        settings = self._settings.apply_engine_overrides(selected_engine.reference)
        signal_range = settings.input_range if input_range is None else parse_input_range(input_range)
        if signal_range is None:
            raise UsageError(f"{self.path} has no input range; pass input_range, or configure input-range")
        effort = settings.effort if effort is None else values.parse_with_label("effort", values.parse_effort, effort)
        box = resolve_input_box(signal_range, self.declaration, selected_engine)
        return compute_bounds_or_interrupt(selected_engine, box, effort)

    @property
    def attributes(self) -> dict[str, Any]:
        """All custom attributes, by path."""
        return {
            attribute.path: to_python_value(attribute.value)
            for attribute in reversed(self.declaration.custom_attributes)
        }

    def attribute(self, path: str) -> Any:
        """A custom attribute by a path such as "Line/Plant". Raises KeyError where there is none."""
        attribute = self.declaration.attribute(path)
        if attribute is None:
            raise KeyError(
                f"the model has no custom attribute {quote_text(path)}{format_suggestion(path, self.attributes)}"
            )
        if attribute.value is None:
            raise ModelError(f"the value of the custom attribute {quote_text(path)} is not a usable {attribute.type}")
        return to_python_value(attribute.value)
