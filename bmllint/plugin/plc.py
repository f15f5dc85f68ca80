"""For rules on the calls of a PLC program."""

from bmllint.plc.call_events import Call, Fp64TreeInput, MissingModel, ModelCall, TruncatedPath, UnloadablePath
from bmllint.plc.call_sites import DATA_TYPES, Argument, Buffer, CallSite, DataType, MemorySegment, UnreadableSource
