"""The public names for rules, in addition to those of `bmllint`. Each submodule exports one topic's subjects."""

from bmllint.core.array_types import Array
from bmllint.core.formatting import (
    PLC_STRING_LENGTH,
    find_closest_match,
    format_count,
    format_distinct_pair,
    format_list,
    format_number,
    format_suggestion,
    format_vector,
    quote_text,
    truncate_text,
)
from bmllint.core.twincat_version import TwinCatVersion, parse_version
from bmllint.diagnostics.finding import FileLine, TextLocation
from bmllint.linter.events import (
    BuiltEngines,
    Crash,
    InvalidSuppression,
    MissingEvidence,
    NotEvaluated,
    UnusedSuppression,
)
from bmllint.linter.registry import import_submodules
from bmllint.model.engine import FP32_ROUNDING, OutputKind
from bmllint.model.parameters import Dimension
from bmllint.workspace.problems import CannotCheck, OrphanedVectors, UnmatchedTable
