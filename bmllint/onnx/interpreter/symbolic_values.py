"""The symbolic values of a graph's tensors, for one input row."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from bmllint.core.array_types import Array
from bmllint.model.engine import AffineTransform
from bmllint.model.family import Family
from bmllint.model.parameters import Parameters
from bmllint.onnx.graph import Graph, GraphNode, InvalidGraphError
from bmllint.onnx.interpreter.declarations import DeclarationBuilder

MAX_TENSOR_SIZE = 100_000  # per row of a symbolic tensor
_MAX_PADDING_VALUES = 50_000_000

# One element of a symbolic tensor: source[column] * scale + offset.
AFFINE_ELEMENT = np.dtype([("column", np.intp), ("scale", np.float64), ("offset", np.float64)])


class UnsupportedGraphError(Exception):
    """No engine can represent this tensor. `description` is a noun phrase, such as "a tree classifier"."""

    def __init__(self, description: str, convertible: bool = False, required_width: int | None = None) -> None:
        self.description = description
        self.convertible = convertible  # according to the operator list in the TF38x0 manual
        self.required_width = required_width
        self.node: GraphNode | None = None


@dataclass(frozen=True, eq=False)
class Estimator(ABC):
    """The model that the nodes executed so far compute."""

    family: ClassVar[Family]
    ignores_unused_inputs: ClassVar[bool] = True  # whether the inputs that `remap_inputs` adds have no effect
    node: GraphNode  # the last node that contributed to it
    input_mapping: Array  # dtype AFFINE_ELEMENT, shape (inputs,)
    is_derived: bool  # whether its parameters were computed from the stored ones, and so have rounding error

    @property
    def output_count(self) -> int:
        return 1

    @property
    def has_label_output(self) -> bool:
        return False

    @property
    def has_probability_output(self) -> bool:
        """Whether each output is a one-vs-rest class probability."""
        return False

    def select_outputs(self, columns: Array) -> Self:
        raise UnsupportedGraphError("a graph that repeats an output")

    def fold_input_scaling(self, scaling: AffineTransform) -> Self | None:
        """Return an equivalent estimator with `scaling` folded into its parameters, or None if impossible."""
        return None

    def fold_output_scaling(self, scaling: AffineTransform) -> Self | None:
        return None

    @abstractmethod
    def remap_inputs(self, columns: Array, width: int) -> Self:
        """Return an equivalent estimator with `width` inputs, of which it reads `columns`."""

    @abstractmethod
    def build_declaration(self, builder: DeclarationBuilder) -> Parameters:
        """Return the declaration that an equivalent XML file would have."""


class ConstantTensor(NamedTuple):
    values: Array
    part: str  # its description in a finding


class SymbolicTensor(NamedTuple):
    """Affine functions of the outputs of `source`, or of the graph's inputs if `source` is None."""

    source: Estimator | None
    elements: Array  # dtype AFFINE_ELEMENT, in the tensor's shape
    dtype: np.dtype[Any] | None = None  # the element type; the executor sets it if an operator does not
    is_fp32: bool = False  # whether the values are rounded to fp32, even if a Cast has widened `dtype` since

    def get_row(self, width: int | None = None) -> Array:
        """Return the elements as a vector. They must lie along the last axis, and number `width` if given."""
        if self.elements.ndim == 0 or self.elements.shape[-1] != self.elements.size:
            raise UnsupportedGraphError("a graph that takes its input as a sequence or an image")
        if width not in (None, self.elements.size):
            raise UnsupportedGraphError(
                f"a node that needs {width:,} values, but gets {self.elements.size:,}", required_width=width
            )
        return self.elements.ravel()

    @property
    def is_identity(self) -> bool:
        """Whether the tensor equals the outputs of `source`, unscaled and in order."""
        elements = self.elements.ravel()
        return (
            self.source is not None
            and is_in_order(elements, self.source.output_count)
            and extract_scaling(elements) is None
        )


class SymbolicLabel(NamedTuple):
    """A class label that was selected from `scores`."""

    scores: SymbolicTensor
    labels: Array | None = None  # the label for each element of `scores`; None for one flag per score
    is_default_threshold: bool = True  # False for flags other than probability > 0.5


class SvmScores(NamedTuple):
    """The decision function of an SVM classifier, or a value derived from it. The PLC does not output it."""


class PartialResult:
    """Base class for a family's value that is not affine and not yet a model, such as the squared norm of a row."""


type SymbolicValue = ConstantTensor | SymbolicTensor | SymbolicLabel | SvmScores | PartialResult | UnsupportedGraphError


class ExecutionState(Protocol):
    """The tensors of `graph` that have been computed so far, by name, and the node that produced each."""

    graph: Graph
    producers: dict[str, GraphNode]
    values: dict[str, SymbolicValue]


def create_elements(columns: Array) -> Array:
    elements = np.zeros(columns.shape, AFFINE_ELEMENT)
    elements["column"], elements["scale"] = columns, 1
    return elements


def create_output(estimator: Estimator, shape: tuple[int, ...]) -> SymbolicTensor:
    return SymbolicTensor(estimator, create_elements(np.arange(estimator.output_count).reshape(shape)))


def is_in_order(elements: Array, width: int) -> bool:
    return np.array_equal(elements["column"], np.arange(width))


def extract_scaling(elements: Array) -> AffineTransform | None:
    is_scaled = (elements["scale"] != 1).any() or elements["offset"].any()
    return AffineTransform(elements["scale"].copy(), elements["offset"].copy()) if is_scaled else None


def scatter_columns(matrix: Array, columns: Array, width: int) -> Array:
    """Return a matrix with `width` columns that has `matrix` at `columns`, and zeros elsewhere."""
    if len(matrix) * width - matrix.size > _MAX_PADDING_VALUES:
        raise InvalidGraphError(
            f"it takes {width:,} inputs and uses only {len(columns):,}; export it with only the used inputs"
        )
    padded = np.zeros((len(matrix), width), matrix.dtype)
    padded[:, columns] = matrix
    return padded
