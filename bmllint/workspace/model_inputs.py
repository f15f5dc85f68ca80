"""Everything that can change the result of one model."""

from typing import TYPE_CHECKING, NamedTuple

from bmllint.config.settings import Settings
from bmllint.core.filesystem import STDIN, InMemoryFile

if TYPE_CHECKING:
    from bmllint.plc.call_events import ModelCallers
    from bmllint.plc.generated_header import GeneratedFile


class GeneratedCode(NamedTuple):
    """The files that `bmllint generate` wrote for a model. Like that command, `settings` has no options of the run."""

    files: list[GeneratedFile]
    settings: Settings
    config: str | None  # the value of --config


class ModelInputs(NamedTuple):
    """One model's node in the dependency graph. The paired files are found by name, without configuration."""

    path: str
    settings: Settings
    paired_vectors: str | None = None
    paired_onnx: str | None = None  # the source of an XML model, or the converted XML of an ONNX model
    callers: ModelCallers | None = None
    binary_twin: str | None = None  # the .bml file that the PLC loads, if the model is its ONNX source
    generated: GeneratedCode | None = None

    @property
    def plc_files(self) -> tuple[str, ...]:
        """The files of the PLC programs that load the model, and those that decide which calls belong to it."""
        return (*self.callers.files, *self.callers.matching_files) if self.callers else ()

    @property
    def onnx_source(self) -> str | InMemoryFile | None:
        """The configured or discovered source of an XML model."""
        return (self.paired_onnx if self.settings.onnx is None else self.settings.onnx) or None

    def list_vectors_files(self) -> list[str]:
        return self._list_evidence_files("vectors", self.paired_vectors)

    def list_onnx_files(self) -> list[str]:
        return self._list_evidence_files("onnx", self.paired_onnx)

    def list_external_data_files(self) -> list[str]:
        """Return the external data of the model and its ONNX sources. This parses each ONNX file."""
        graphs = [path for path in self.list_onnx_files() if not path.lower().endswith(".xml")]
        graphs += [self.path] if self.path.lower().endswith(".onnx") else []
        if not graphs:
            return []
        from bmllint.onnx.graph import list_external_files  # loads onnx and numpy

        return [path for graph in graphs for path in list_external_files(graph)]

    def list_files(self) -> list[str]:
        """Return the model's path and the path of each of its inputs. A configured file may be missing."""
        paths = (
            self.path,
            *self.list_vectors_files(),
            *self.list_onnx_files(),
            *self.list_external_data_files(),
            *(recording.file for recording in self.settings.recordings),
            *self.plc_files,
            *(file.path for file in (self.generated.files if self.generated else ())),
            *filter(None, [self.binary_twin]),
            *self.settings.configuration_files,
        )
        return [path for path in dict.fromkeys(paths) if path != STDIN]

    def _list_evidence_files(self, option: str, paired_path: str | None) -> list[str]:
        sources = (
            getattr(self.settings, option) or paired_path,
            *(overrides.get(option) for overrides in self.settings.per_engine.values()),
        )
        return list(dict.fromkeys(source for source in sources if isinstance(source, str)))
