"""The base class of engines: predict(x) = output_transform(core(input_transform(x)))."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from enum import Enum, auto
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from bmllint.core.array_types import Array, Box
from bmllint.core.class_labels import ClassLabels
from bmllint.core.signal_names import SignalNames
from bmllint.diagnostics.finding import Location
from bmllint.model.family import Family
from bmllint.model.matrix import Matrix
from bmllint.model.parameters import Parameters
from bmllint.model.rounding_error import FP32_ROUNDING as FP32_ROUNDING
from bmllint.model.rounding_error import RoundingModel

if TYPE_CHECKING:
    from bmllint.model.bounder import Bounder

FP64_ROUNDING = 2.0**-53
_MAX_PROBE_VALUES = 1_000_000

# Weight decay can leave one ordinary weight among tiny ones, so an outlier must also exceed this absolute value.
MIN_OUTLIER_MAGNITUDE = 100


class OutputKind(Enum):
    """The meaning of an engine's outputs, before the output transformation."""

    VALUES = auto()  # regression
    SCORES = auto()  # one score per class; a single output is the probability of class 1
    LABEL = auto()  # the single output is one of `Engine.labels`


class AffineTransform(NamedTuple):
    scalings: Array
    offsets: Array

    def apply(self, values: Array) -> Array:
        return values * self.scalings + self.offsets

    def invert(self, values: Array) -> Array:
        """Return the inputs that map to `values`. A column with scaling 0 is returned unchanged."""
        is_invertible = self.scalings != 0
        return np.where(is_invertible, (values - self.offsets) / np.where(is_invertible, self.scalings, 1), values)


class InputSamples(NamedTuple):
    """Transformed inputs, shape (rows, inputs). The `typical` rows lie within the model's intended domain."""

    points: Array
    typical: slice


class ParameterFactor(NamedTuple):
    """Parameters that multiply every path from an input to an output."""

    title: str
    values: Array
    matrix: Matrix


class ParameterOutlier(NamedTuple):
    matrix: Matrix
    row: int
    column: int
    neighbour_magnitude: float  # the magnitude of the neighbouring values


class Engine(ABC):
    """An executable model. Its core takes transformed inputs; `predict` computes what the PLC computes."""

    family: Family  # set by the model that builds the engine
    precision: ClassVar[str] = "fp64"
    is_smooth: ClassVar[bool] = True  # whether the decision function is continuous
    multiply_adds: int
    max_width: int  # the maximum number of intermediate values per row
    block_rows: int
    names = SignalNames()
    labels: Array | None = None  # set if and only if the output kind is LABEL

    def __init__(self, declared: Parameters, inputs: int, outputs: int) -> None:
        self.declared = declared
        self.input_count = inputs
        self.output_count = outputs
        self.id = 0
        self.reference: str | None = None
        self.input_transform: AffineTransform | None = None
        self.output_transform: AffineTransform | None = None

    def predict(self, inputs: Array) -> Array:
        """Map raw inputs, shape (rows, inputs), to outputs, shape (rows, outputs), with both transformations."""
        with np.errstate(all="ignore"):
            return self.apply_output_transform(self.predict_core(self.apply_input_transform(inputs)))

    def predict_core(self, inputs: Array) -> Array:
        outputs = np.empty((len(inputs), self.output_count))
        for start in range(0, len(inputs), self.block_rows):
            outputs[start : start + self.block_rows] = self.evaluate_batch(inputs[start : start + self.block_rows])
        return outputs

    def apply_input_transform(self, inputs: Array) -> Array:
        return self.input_transform.apply(inputs) if self.input_transform else inputs

    def invert_input_transform(self, inputs: Array) -> Array:
        return self.input_transform.invert(inputs) if self.input_transform else inputs

    def apply_output_transform(self, outputs: Array) -> Array:
        return self.output_transform.apply(outputs) if self.output_transform else outputs

    def compute_decision_function(self, inputs: Array) -> Array:
        """Return the core's outputs or, if the output is a label, the decision values that determine it."""
        return self.evaluate_batch(inputs)

    @property
    def output_kind(self) -> OutputKind:
        return OutputKind.VALUES if self.labels is None else OutputKind.LABEL

    @property
    def output_labels(self) -> Array:
        """The class labels after the output transformation. Empty unless the output kind is LABEL."""
        return np.empty(0) if self.labels is None else self.apply_output_transform(self.labels)

    @property
    def class_labels(self) -> ClassLabels:
        """The label of each class, in class order. Empty if the outputs cannot be interpreted as a class.

        The numbers of a LABEL engine are its outputs. Otherwise the class is the index of the largest output, and
        the graph's label nodes, if any, map it to a label.
        """
        declared = self.declared.class_labels
        if self.output_kind is OutputKind.LABEL:
            words = declared.words if len(declared.words) == len(self.output_labels) else ()
            return ClassLabels(tuple(map(float, self.output_labels.tolist())), words)
        # A sigmoid output with an output transformation is a regression value.
        is_binary = self.output_kind is OutputKind.SCORES and self.output_transform is None
        class_count = self.output_count if self.output_count > 1 else 2 * is_binary
        return declared if len(declared.numbers) == class_count else ClassLabels.from_values(range(class_count))

    def compute_row_limit(self, max_count: int, budget: float, min_count: int = 8) -> int:
        """Return the number of rows that fit in memory and within `budget` multiply-adds."""
        rows = max(min_count, min(max_count, int(budget // max(self.row_cost, 1))))
        return min(rows, max(_MAX_PROBE_VALUES // self.max_width, 4))

    @property
    def row_cost(self) -> int:
        return self.multiply_adds

    def create_bounder(self) -> Bounder:
        return self.family.create_bounder(self)

    def create_rounding_model(self) -> RoundingModel:
        return self.family.create_rounding_model(self)

    def get_class_prototypes(self) -> Array | None:
        """Return one transformed input that identifies each class, if the class order is arbitrary."""
        return None

    def get_factors(self) -> list[ParameterFactor]:
        return []

    def find_outliers(self) -> Iterator[ParameterOutlier]:
        """Yield parameters that exceed their neighbours by too much to be a result of training."""
        return iter(())

    def compute_input_effects(self) -> Array | None:
        """Return one value per input, which is 0 if the parameters show that the input has no effect."""
        return None

    def is_constant(self, box: Box | None = None) -> bool | None:
        """Return whether the core is constant on `box` (None: everywhere), or None if only evaluation can tell."""
        return None

    def locate_overflow(self, point: Array) -> tuple[Location, str]:
        """Return the location and a description of the overflow for one transformed input `point`."""
        return self.declared.node.at(), "the sum overflows"

    @abstractmethod
    def evaluate_batch(self, inputs: Array) -> Array:
        """Evaluate the core on at most `block_rows` rows of transformed inputs."""

    @abstractmethod
    def sample_inputs(self, count: int, wide: bool = False) -> InputSamples:
        """Return `count` inputs from the data range that the parameters imply. `wide` extends that range."""

    @abstractmethod
    def arrays(self) -> dict[str, Array]:
        """Return the learned parameters by display name."""

    @abstractmethod
    def describe_architecture(self) -> str:
        """Return a one-line description of the structure."""
