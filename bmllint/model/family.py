"""The interface of a model family. `bmllint.families.registry` lists the implementations."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

from bmllint.core.array_types import Array, Box
from bmllint.model.parameters import Parameters

if TYPE_CHECKING:  # not loaded by a run that neither verifies nor compares
    from bmllint.model.bounder import Bounder
    from bmllint.model.parameter_comparison import ComparisonCounts
    from bmllint.model.rounding_error import RoundingModel


class DifferenceEngine[EngineT = Any](NamedTuple):
    """On the box that it was built for, new(x) - old(x) is within `allowance` of the proved bounds of `engine`."""

    engine: EngineT
    allowance: float


class Family[EngineT = Any](Protocol):
    """A model type, such as MLP or SVM, and the algorithms for its engine class `EngineT`.

    Implementations import each algorithm inside the method, so that a run loads only those that it uses.
    """

    key: str  # the value of `family` in the configuration and in JSON
    title: str
    licence: str
    min_setup_version: str  # the minimum TwinCAT setup version
    rule_prefix: str  # of the family's rule codes
    declaration_class: type[Parameters]
    conditional_setup_version: tuple[str, str] | None = None  # a higher minimum version, and the models that need it
    takes_integers: bool = True  # whether the prediction buffers may have an integer data type

    @abstractmethod
    def build_engine(self, declaration: Any, /) -> EngineT:
        """Build the engine for an instance of the family's declaration class that has no blocking finding."""

    @abstractmethod
    def create_bounder(self, engine: EngineT) -> Bounder:
        """Return the object that proves output bounds of `engine` over boxes."""

    @abstractmethod
    def create_rounding_model(self, engine: EngineT) -> RoundingModel:
        """Return the object that estimates the rounding error of the decision function of `engine`."""

    @abstractmethod
    def structures_differ(self, actual: EngineT, expected: EngineT) -> bool:
        """Return True if the parameters of the two engines cannot be paired."""

    @abstractmethod
    def compare_parameters(self, actual: EngineT, expected: EngineT, tolerance: float) -> ComparisonCounts:
        """Compare with `expected`, which was read from ONNX. `tolerance` is relative; 0 allows print precision."""

    @abstractmethod
    def align_parameters(self, actual: EngineT, expected: EngineT) -> EngineT:
        """Return `expected` with its neurons, support vectors or trees permuted into the order of `actual`."""

    def subtract_engines(self, new: EngineT, old: EngineT, box: Box) -> DifferenceEngine[EngineT] | None:
        """Return one engine that computes new(x) - old(x) on `box`, or None if the two cannot be merged."""
        return None

    def bound_deviation(self, new: EngineT, old: EngineT, box: Box) -> Array | None:
        """Return a cheap upper bound on |new(x) - old(x)| over `box`, shape (outputs,), or None if there is none."""
        return None


@runtime_checkable
class XmlFamily[EngineT = Any](Family[EngineT], Protocol):
    """A family that also has a layout in Beckhoff ML XML."""

    model_name: str  # the value of modelName
    engine_type: str  # the value of str_engine, without the merge name
    xsd_prefix: str  # of the XSD types <prefix>Configuration and <prefix>Parameters
