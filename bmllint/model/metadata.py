"""Model metadata for PLC programmers, as plain data. A field is None if it could not be read."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from bmllint.core.class_labels import ClassLabels
from bmllint.core.signal_names import SignalNames
from bmllint.model.declaration import AnyModel, EngineAddress, format_engine_name
from bmllint.model.engine import Engine
from bmllint.model.parameters import Parameters, PipelineStage
from bmllint.xml.custom_attributes import CustomAttribute
from bmllint.xml.node import Node
from bmllint.xml.values import to_python_value


class EngineEntry(NamedTuple):
    """One Parameters element, with its address and its engine where it has them."""

    declared: Parameters
    address: EngineAddress | None
    engine: Engine | None

    def __str__(self) -> str:
        return format_engine_name(self.declared, self.address)


class TransformMetadata(NamedTuple):
    scalings: list[float] | None
    offsets: list[float] | None


class EngineMetadata(NamedTuple):
    id: int | None
    reference: str | None
    name: str | None
    architecture: str | None = None  # this and the following fields are None if the engine cannot be evaluated
    parameters: int | None = None
    memory_bytes: int | None = None
    multiply_adds: int | None = None


class AttributeMetadata(NamedTuple):
    path: str
    type: str
    value: Any
    getter: str | None


class ModelMetadata(NamedTuple):
    name: str | None
    description: str | None
    author: str | None
    tags: str | None
    model_version: str | None
    producer: str | None
    producer_version: str | None
    required_version: str | None
    model_name: str | None
    family: str | None
    family_title: str | None
    unknown_layout: str | None
    licence: str | None
    architecture: str | None
    inputs: int | None
    outputs: int | None
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    data_type: str | None
    class_labels: list[int] | None
    input_transformation: TransformMetadata | None
    output_transformation: TransformMetadata | None
    parameters: int | None  # of all engines
    memory_bytes: int | None  # of all engines
    multiply_adds: int | None  # the maximum over all engines
    engines: Sequence[EngineMetadata]
    graph_labels: ClassLabels = ClassLabels()  # the labels that the ONNX graph gives the first engine's classes
    needs_fp32_inputs: bool = False  # by its vectors; only `info` reads those


def list_engine_entries(model: AnyModel, engines: Sequence[Engine]) -> list[EngineEntry]:
    """Return the entries in ID order, followed by those without an address."""
    built = {engine.declared: engine for engine in engines}
    ordered = dict.fromkeys([*model.addresses, *model.parameters])
    return [EngineEntry(declared, model.addresses.get(declared), built.get(declared)) for declared in ordered]


def collect_metadata(model: AnyModel, engines: Sequence[Engine]) -> ModelMetadata:
    engine_metadata = [_collect_engine_metadata(entry) for entry in list_engine_entries(model, engines)]
    is_complete = bool(engines) and len(engines) == len(engine_metadata)
    architectures = {engine.architecture for engine in engine_metadata if engine.architecture}
    declared = " -> ".join(f"{stage.title} ({stage.detail})" for stage in _list_core_stages(model))
    precision = re.search(r"fp32|fp64", model.parameters[0].engine_type) if model.parameters else None
    labels = {int(label) for engine in engines if engine.labels is not None for label in engine.labels}
    names = engines[0].names if engines else SignalNames()
    return ModelMetadata(
        name=model.name,
        description=_read_value(model.description, "modelDesc"),
        author=_read_value(model.description, "modelAuthor"),
        tags=_read_value(model.description, "modelTags"),
        model_version=_read_value(model.description, "modelVersion"),
        producer=_read_value(model.pti, "producer"),
        producer_version=_read_value(model.pti, "producerVersion"),
        required_version=_read_value(model.pti, "requiredVersion"),
        model_name=model.node.get("modelName"),
        family=model.family.key if model.family else None,
        family_title=model.family.title if model.family else None,
        unknown_layout=model.unsupported_layout[0] if model.unsupported_layout else None,
        licence=model.family.licence if model.family else None,
        architecture=architectures.pop() if len(architectures) == 1 else declared or None,
        inputs=model.inputs.size if model.inputs else None,
        outputs=model.outputs.size if model.outputs else None,
        input_names=names.inputs,
        output_names=names.outputs,
        data_type=precision[0] if precision else next((engine.precision for engine in engines), None),
        class_labels=sorted(labels) or None,
        input_transformation=_read_transformation(model.input_transformation),
        output_transformation=_read_transformation(model.output_transformation),
        parameters=sum(engine.parameters or 0 for engine in engine_metadata) if is_complete else None,
        memory_bytes=sum(engine.memory_bytes or 0 for engine in engine_metadata) if is_complete else None,
        multiply_adds=max(engine.multiply_adds for engine in engines) if is_complete else None,
        engines=engine_metadata,
        graph_labels=engines[0].class_labels if engines and engines[0].declared.class_labels.numbers else ClassLabels(),
    )


def collect_attribute_metadata(attribute: CustomAttribute) -> AttributeMetadata:
    return AttributeMetadata(attribute.path, attribute.type, to_python_value(attribute.value), attribute.getter)


def list_pipeline_stages(model: AnyModel, engines: Sequence[Engine] = ()) -> list[PipelineStage]:
    """Return the stages that Configuration declares, so that a model with invalid parameters also has a diagram."""
    inputs, outputs = (dimension.size if dimension else None for dimension in (model.inputs, model.outputs))
    input_stages, output_stages = (
        [PipelineStage("scaling", "and offset", size, is_dense=False)] if node else []
        for node, size in ((model.input_transformation, inputs), (model.output_transformation, outputs))
    )
    first, last = (
        PipelineStage.from_count(inputs, "input", is_dense=False),
        PipelineStage.from_count(outputs, "output", is_dense=False),
    )
    core = _list_core_stages(model)
    return [first, *input_stages, *core, *output_stages, last] if core else []


def _list_core_stages(model: AnyModel) -> list[PipelineStage]:
    return model.parameters[0].list_stages(model.parameters) if model.parameters else []


def _read_value(node: Node | None, name: str) -> Any:
    return to_python_value(node.get(name)) if node else None


def _read_transformation(node: Node | None) -> TransformMetadata | None:
    return TransformMetadata(_read_value(node, "scalings"), _read_value(node, "offsets")) if node else None


def _collect_engine_metadata(entry: EngineEntry) -> EngineMetadata:
    engine_id, reference = entry.address or (None, None)
    if (engine := entry.engine) is None:
        return EngineMetadata(engine_id, reference, entry.declared.full_name)
    arrays = engine.arrays().values()
    # Indices and labels use memory, but are not learned parameters.
    parameter_count = sum(array.size for array in arrays if array.dtype.kind == "f" and array is not engine.labels)
    memory = sum(array.nbytes for array in arrays)
    name = entry.declared.full_name
    return EngineMetadata(
        engine_id, reference, name, engine.describe_architecture(), parameter_count, memory, engine.multiply_adds
    )
