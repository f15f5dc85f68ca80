"""One of the two compared models, split into the sections that are classified differently."""

import os
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from bmllint.config.settings import Settings
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import InMemoryFile, read_bytes
from bmllint.core.formatting import format_count
from bmllint.diagnostics.finding import Severity
from bmllint.families.xml_model import Model
from bmllint.linter.finding_resolver import build_file_result
from bmllint.linter.passes.source import import_source_labels
from bmllint.linter.pipeline import load_structure
from bmllint.model.metadata import collect_metadata, list_engine_entries
from bmllint.model_diff.xml_diff import FlatXml, XmlEntry, flatten_xml
from bmllint.workspace.model_inputs import ModelInputs
from bmllint.workspace.workspace import Workspace
from bmllint.xml.node import Node
from bmllint.xml.tree import Element


class XmlSections(NamedTuple):
    """The content of an XML file outside its Parameters elements."""

    custom: FlatXml
    configuration: FlatXml
    transformations: FlatXml
    distributor: FlatXml
    pti: FlatXml
    description: FlatXml
    rest: FlatXml  # all remaining content, so that every change is detected


class ModelSnapshot:
    def __init__(self, path: str, data: bytes, inputs: ModelInputs, name: str | None = None) -> None:
        """Both versions share `inputs`, which supplies the settings and vectors. `name` replaces `path` in reports.

        An XML file takes its labels from the ONNX file of the same name in its own version.
        """
        self._path, self.data, self.inputs = path, data, inputs
        self.file_path = path if os.path.isfile(path) else None
        check = load_structure(path, data, inputs.settings)
        if self.file_path and any(engine.class_labels.numbers for engine in check.engines):
            source = next(iter(list_source_files(path, Workspace({}, False))), None)
            check.context.inputs = check.context.inputs._replace(paired_onnx=source)
            import_source_labels(check)
        result = build_file_result(check)
        self.name = name or result.path
        self.errors = result.get_failures(Severity.ERROR)
        if (model := check.model) is None:
            raise UsageError(f"cannot compare {self.name}: {self.first_error}")
        self.model = model
        self.is_broken = check.is_broken
        self.engines = check.engines
        self.engine_entries = list_engine_entries(model, self.engines)
        self.metadata = collect_metadata(model, self.engines)

    @classmethod
    def read(cls, source: str | InMemoryFile, inputs: ModelInputs, name: str | None = None) -> ModelSnapshot:
        if isinstance(source, InMemoryFile):
            return cls(source.name, source.content, inputs)
        return cls(source, read_bytes(source), inputs, name)

    @property
    def first_error(self) -> str | None:
        if not self.errors:
            return None
        error = self.errors[0]
        position = error.location.part or (error.location.excerpt and f"line {error.line}")
        return f"{position}: {error.message}" if position else error.message

    @property
    def is_evaluable(self) -> bool:
        return bool(self.engines) and not (self.is_broken or self.model.unsupported_layout)

    @cached_property
    def sections(self) -> XmlSections | None:
        """None for an ONNX file."""
        return _split_sections(self.model) if isinstance(self.model, Model) else None

    def read_contents(self) -> list[bytes]:
        """Return the bytes of the file and of its companion files, such as ONNX external data."""
        return [self.data, *map(read_bytes, list_companion_files(self._path))]

    def describe(self) -> str:
        if self.is_broken:
            return f"cannot be evaluated: {self.first_error}"
        if layout := self.model.unsupported_layout:
            return f"cannot be evaluated: bmllint does not know the layout of {layout[0]}"
        metadata = self.metadata
        engines = format_count(len(self.engine_entries), "engine") if len(self.engine_entries) > 1 else None
        return ", ".join(filter(None, [metadata.family_title or metadata.model_name, metadata.architecture, engines]))


def list_source_files(path: str, workspace: Workspace) -> list[str]:
    """Return the ONNX file, if any, that pairs with the XML file `path` by name and supplies its labels."""
    source = workspace.find_paired_file(path, "onnx") if path.lower().endswith(".xml") else None
    return [os.path.normpath(source)] if source else []


def list_companion_files(path: str) -> Iterable[str]:
    return ModelInputs(path, Settings()).list_external_data_files() if os.path.isfile(path) else ()


def _get_element(node: Node | None) -> Element | None:
    return node.element if node else None


def _split_sections(model: Model) -> XmlSections:
    configuration, distributor = model.node.find_child("Configuration"), model.node.find_child("IODistributor")
    parts = [configuration, model.io_modification, distributor, model.pti, model.description]
    covered = {node.element for node in [model.custom, *parts, *(p.node for p in model.parameters)] if node}
    rest = flatten_xml(model.node.element, covered)
    if model.root.element is not model.node.element:
        outer = flatten_xml(model.root.element, {model.node.element})
        rest |= {f"../{path}": entry for path, entry in outer.items()}
    if model.parameters:  # two exporters leave it out
        rest.setdefault("defaultEngine", XmlEntry("", model.parameters[0].engine_type))
    custom = flatten_xml(_get_element(model.custom), free=True)
    return XmlSections._make([custom, *(flatten_xml(_get_element(node)) for node in parts), rest])
