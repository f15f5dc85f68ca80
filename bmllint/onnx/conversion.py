"""The events for rules that check an ONNX file before its conversion."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from bmllint.diagnostics.finding import GraphLocation

KMEANS_METADATA = {"sklearn_model": "KMeans"}  # the metadata_props by which the converter recognises a k-means


class NodeRole(Enum):
    """The role of a node that the converter's operator list does not cover."""

    UNLISTED = auto()  # a computation that is not in the list
    CONSTANT = auto()
    SCALER = auto()
    JOINS_INPUTS = auto()  # concatenates or selects inputs
    RESHAPES = auto()
    SECOND_BRANCH = auto()
    TREE_ZIPMAP = auto()
    ONE_VS_REST = auto()
    STRICT_SPLITS = auto()
    UNTAGGED_KMEANS = auto()  # the last node of a k-means whose model lacks KMEANS_METADATA
    MLP_LABEL = auto()  # turns the scores of an MLP into a label or a map
    UNLISTED_TREES = auto()  # the TreeEnsemble operator of ai.onnx.ml opset 5


class ClassifiedNode(NamedTuple):
    operator: str
    place: GraphLocation


class UnsupportedPart(NamedTuple):
    """The reason why an output has no engine. `description` is a noun phrase, such as "a graph with Conv"."""

    description: str
    place: GraphLocation
    convertible: bool  # according to the operator list in the TF38x0 manual


class NonFiniteValues(NamedTuple):
    """The nan and infinite values of one tensor or attribute."""

    name: str
    place: GraphLocation
    first_value: float
    first_index: tuple[int, ...]
    non_finite_count: int
    size: int


class Conversion(NamedTuple):
    """The properties of an ONNX file that determine whether the converter accepts it."""

    nodes: dict[NodeRole, list[ClassifiedNode]]
    unsupported: UnsupportedPart | None
    non_finite: Sequence[NonFiniteValues]
    producer: str
    inputs: Sequence[str]
