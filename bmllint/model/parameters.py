"""The base class of the families' engine declarations."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from bmllint.core.class_labels import ClassLabels
from bmllint.core.formatting import format_count
from bmllint.diagnostics.finding import Location
from bmllint.model.matrix import Matrix
from bmllint.xml.node import Node
from bmllint.xml.tree import Element


class Dimension(int):
    """A number of inputs or outputs, with the location that declares it. It unpacks as `size, place`."""

    place: Location

    def __new__(cls, size: int, place: Location) -> Self:
        dimension = super().__new__(cls, size)
        dimension.place = place
        return dimension

    def __getnewargs__(self) -> tuple[int, Location]:  # type: ignore[override]
        return self.size, self.place

    def __bool__(self) -> bool:
        """Return True even for 0, so that `if model.inputs` tests whether the dimension is declared."""
        return True

    def __iter__(self) -> Iterator[int | Location]:
        return iter((self.size, self.place))

    @property
    def size(self) -> int:
        return int(self)


class PipelineStage(NamedTuple):
    """A step from inputs to outputs. If `is_dense`, each of its units reads all units of the previous stage."""

    title: str
    detail: str
    size: int | None
    is_dense: bool = True

    @classmethod
    def from_count(cls, count: int | None, unit: str, detail: str = "", is_dense: bool = True) -> PipelineStage:
        return cls(f"{unit}s" if count is None else format_count(count, unit), detail, count, is_dense)


class Parameters:
    """One engine as the file declares it, contradictions included. The base class represents an unknown layout."""

    class_labels = ClassLabels()  # those of the ONNX graph, if it has any

    def __init__(self, node: Node, configuration: Node) -> None:
        self.node = node
        self.configuration = configuration
        self.full_name: str | None = node.get("engine")
        engine_type, separator, name = (self.full_name or "").partition("::")
        self.engine_type: str = engine_type
        self.merge_name = name if separator else None
        self.inputs: Dimension | None = None
        self.outputs: Dimension | None = None

    @staticmethod
    def find_unsupported_variant(configuration: Element, parameters: Sequence[Element]) -> tuple[str, Location] | None:
        """Return the name and location of a feature whose XML layout is unknown, if the model uses one."""
        return None

    @staticmethod
    def normalize_attribute_value(tag: str, attribute: str, text: str) -> str:
        """Map all equivalent spellings of an attribute value to one."""
        return text

    def list_stages(self, merged: Sequence[Self]) -> list[PipelineStage]:
        """Return the stages that all `merged` engines share, without reading possibly invalid parameters."""
        return []

    def get_matrices(self) -> Sequence[Matrix]:
        """Return the matrices on which the Matrix rules run."""
        return ()

    def locate_output(self, output: int) -> Location:
        """Return the location in the file that best represents output number `output`."""
        return self.node.at()

    def _read_dimension(self, node: Node, name: str) -> Dimension | None:
        return None if node.get(name) is None else Dimension(node.get(name), node.at(name))
