"""The result of the PLC analysis: plain data on each FB_MllPrediction instance, which rules check."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from bmllint.diagnostics.coverage import Coverage
from bmllint.diagnostics.finding import TextLocation


class DataType(NamedTuple):
    """A member of ETcMllDataType. `plc_types` are the PLC types that can store it, the usual one first."""

    name: str
    size: int = 0
    plc_types: tuple[str, ...] = ()


DATA_TYPES = {
    0: DataType("E_MLLDT_UNDEFINED"),
    10: DataType("E_MLLDT_INT8_SINT", 1, ("SINT",)),
    20: DataType("E_MLLDT_INT16_INT", 2, ("INT", "UINT", "WORD")),
    30: DataType("E_MLLDT_INT32_DINT", 4, ("DINT", "UDINT", "DWORD")),
    40: DataType("E_MLLDT_INT64_LINT", 8, ("LINT", "ULINT", "LWORD")),
    50: DataType("E_MLLDT_FP16", 2, ("WORD", "UINT", "INT")),
    55: DataType("E_MLLDT_FP16B", 2, ("WORD", "UINT", "INT")),
    60: DataType("E_MLLDT_FP32_REAL", 4, ("REAL",)),
    70: DataType("E_MLLDT_FP64_LREAL", 8, ("LREAL",)),
    99: DataType("E_MLLDT_SPECIAL"),
}

PREDICTIONS = ("Predict", "PredictRef")

type Origin = tuple[TextLocation, str]


class PointerFault(NamedTuple):
    """A buffer argument that is the address of the pointer `pointer_name`, or null if that is None."""

    pointer_name: str | None
    declaration: TextLocation | None = None


class UnassignedElements(NamedTuple):
    """The passed elements of an input buffer that are never assigned. `assignment` sets another element."""

    names: tuple[str, ...]
    assignment: TextLocation


class TaskConflict(NamedTuple):
    """`task` runs a prediction with the ID that `other_task` passes at `other_place`."""

    concurrency_id: int
    task: str
    other_task: str
    other_place: TextLocation


class Argument[T](NamedTuple):
    """A call argument. `values` contains every possible value, and is empty if any of them is unknown."""

    place: TextLocation
    values: tuple[T, ...]
    origins: tuple[Origin, ...] = ()  # where the values come from
    unknown_because: str | None = None
    defaults: tuple[T, ...] = ()  # the values before its variables are first assigned
    loop_values: tuple[T, ...] = ()  # of a pointer: its values in the first and last iteration of a loop
    pointer_fault: PointerFault | None = None
    unassigned: UnassignedElements | None = None


class MemorySegment(NamedTuple):
    """Contiguous bytes of one type. `type` is None if any type is valid, as in a union."""

    type: str | None
    size: int
    name: str  # the variable or member in which the segment starts
    place: TextLocation


class ArrayMember(NamedTuple):
    """The array member of a struct in which a buffer starts. `size` counts the bytes from that address to its end."""

    name: str
    size: int
    place: TextLocation
    next_member: str


class Buffer(NamedTuple):
    """The memory from an address onwards. Unless `is_complete`, undescribed memory follows; `rest` may say why."""

    name: str
    segments: tuple[MemorySegment, ...]
    is_complete: bool = True
    rest: str | None = None
    members: tuple[str, ...] = ()  # the consecutive scalar struct members from the address on
    array_member: ArrayMember | None = None

    @property
    def size(self) -> int:
        return sum(segment.size for segment in self.segments)

    def can_hold(self, size: int) -> bool:
        return self.size >= size or not self.is_complete


class CallSite(NamedTuple):
    method: str
    place: TextLocation
    arguments: Mapping[str, Argument[Any]]
    is_selective: bool = False  # control-dependent on a condition that also selects the instance's model path
    is_sure: bool = True  # False if the call may be on another instance, or intended for another model
    is_executed: bool = True  # False if it runs only in a PROGRAM that nothing calls
    task_conflict: TaskConflict | None = None
    # Only the first prediction of an instance has these two.
    lacks_configure: bool = False
    temporary_variable: Origin | None = None  # the declaration and name of the local variable that holds the instance


class Truncation(NamedTuple):
    """The truncation of a string of `length` characters in a variable of `capacity` characters."""

    variable_name: str
    capacity: int
    length: int
    origin: Origin | None  # None for a string of the library


class ModelPath(NamedTuple):
    """A value of MlModelFilepath. Unless `is_whole`, an unknown prefix precedes `tail`."""

    tail: str
    is_whole: bool
    place: TextLocation
    origins: tuple[Origin, ...] = ()
    cut: Truncation | None = None
    is_shared: bool = False  # flows through a variable that also holds the paths of other instances
    uses_initial_value: bool = False  # an operator may change a part of it at run time
    is_executed: bool = True  # False if it is assigned in a PROGRAM that nothing calls


class PredictionInstance(NamedTuple):
    name: str
    paths: Sequence[ModelPath] = ()
    path_unknown_because: str | None = None
    max_concurrency: Argument[int] | None = None  # None: nothing sets it
    calls: Sequence[CallSite] = ()
    unchecked: Sequence[Coverage] = ()
    is_executed: bool = True  # False if it belongs to a PROGRAM that nothing calls
    is_test: bool = False  # it belongs to a TcUnit test suite


class UnreadableSource(NamedTuple):
    reason: str
    place: TextLocation
    is_past_limit: bool = False  # the source may be valid, but exceeds an analysis limit


class PlcProgram(NamedTuple):
    """The FB_MllPrediction instances and the unreadable source of one .plcproj."""

    path: str
    files: frozenset[str]  # the .plcproj and the source files that it compiles, including missing ones
    instances: Sequence[PredictionInstance] = ()
    unreadable: Sequence[UnreadableSource] = ()
    unchecked: Sequence[Coverage] = ()
    model_names: frozenset[str] = frozenset()  # the stems of the model files that unreadable source may name
    parsed_files: frozenset[str] = frozenset()  # the source files that the analysis needed
    missing_files: frozenset[str] = frozenset()  # those of `files` that cannot be opened
    marked_files: frozenset[str] = frozenset()  # the source files that may have a suppression comment
