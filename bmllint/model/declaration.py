"""Model declarations: the content of a file, without consistency checks."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from bmllint.core.formatting import quote_text
from bmllint.diagnostics.finding import GraphLocation, Location
from bmllint.model.engine import AffineTransform, Engine
from bmllint.model.family import Family
from bmllint.model.parameters import Dimension, Parameters
from bmllint.xml.custom_attributes import CustomAttribute
from bmllint.xml.node import Node


class Distributor(NamedTuple):
    node: Node
    parameters: Sequence[Parameters]
    parameters_complete: bool  # False if a reported parse error may have hidden a Parameters element

    @property
    def entries(self) -> Sequence[Node]:
        return self.node.numbered


class EngineAddress(NamedTuple):
    """The ID and reference by which the PLC addresses an engine."""

    id: int
    reference: str | None

    def __str__(self) -> str:
        return f"engine {self.id}" + (f" ({quote_text(self.reference, 30)})" if self.reference else "")


def format_engine_name(parameters: Parameters, address: EngineAddress | None) -> str:
    return str(address) if address else f"engine {quote_text(parameters.full_name or '')}"


class AnyModel:
    """The interface that XML and ONNX models share.

    `family` is None if it is unknown. `unsupported_layout` is the reason and location of an unreadable layout.
    """

    root: Node
    node: Node
    configuration: Node
    parameters: list[Parameters]
    family: Family | None = None
    unsupported_layout: tuple[str, Location | GraphLocation] | None = None
    custom_attributes: Sequence[CustomAttribute] = ()
    custom: Node | None = None
    pti: Node | None = None
    description: Node | None = None
    io_modification: Node | None = None
    input_transformation: Node | None = None
    output_transformation: Node | None = None
    distributor: Distributor | None = None

    @property
    def name(self) -> str | None:
        """The user's name for the model, from ModelDescription."""
        return self.description.get("modelName") if self.description else None

    @property
    def inputs(self) -> Dimension | None:
        return self.parameters[0].inputs if self.parameters else None

    @property
    def outputs(self) -> Dimension | None:
        return self.parameters[0].outputs if self.parameters else None

    def attribute(self, path: str) -> CustomAttribute | None:
        """Return the first custom attribute at `path`, such as "Line/Plant"."""
        name = path.rpartition("/")[2]
        return next(
            (attribute for attribute in self.custom_attributes if attribute.name == name and attribute.path == path),
            None,
        )

    @cached_property
    def addresses(self) -> dict[Parameters, EngineAddress]:
        """The engine addresses in ID order. An engine without an IODistributor entry has none."""
        if self.distributor is None:
            return {self.parameters[0]: EngineAddress(0, None)} if len(self.parameters) == 1 else {}
        by_name = {parameters.merge_name: parameters for parameters in self.parameters if parameters.merge_name}
        return {
            by_name[entry.get("engine_name")]: EngineAddress(entry.number, entry.get("reference") or None)
            for entry in self.distributor.entries
            if entry.get("engine_name") in by_name
        }

    def format_engine_label(self, parameters: Parameters) -> str:
        """Return the engine's name for a finding, or "" if the file has only one engine."""
        return format_engine_name(parameters, self.addresses.get(parameters)) if len(self.parameters) > 1 else ""

    def build_engine(self, parameters: Parameters) -> Engine | None:
        if self.family is None or self.unsupported_layout:
            return None
        engine: Engine = self.family.build_engine(parameters)
        engine.family = self.family
        self.attach_engine(engine, parameters)
        return engine

    def attach_engine(self, engine: Engine, parameters: Parameters) -> None:
        """Give `engine` the address of `parameters` and this model's transformations."""
        engine.id, engine.reference = self.addresses[parameters]
        engine.input_transform, engine.output_transform = (
            _read_transform(self.input_transformation),
            _read_transform(self.output_transformation),
        )


def _read_transform(node: Node | None) -> AffineTransform | None:
    return AffineTransform(node.get("scalings"), node.get("offsets")) if node else None
