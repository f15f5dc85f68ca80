"""Declares every option once, for the command line, configuration files and Python keywords."""

from collections.abc import Callable, Mapping
from enum import IntEnum
from functools import partial
from typing import Any, Literal, NamedTuple

from bmllint.config import validators as values
from bmllint.config.patterns import PathPatterns
from bmllint.config.ranges import SignalRange, parse_input_range, parse_output_range
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import InMemoryFile
from bmllint.core.formatting import format_suggestion, quote_text
from bmllint.core.signal_names import SignalNames
from bmllint.core.twincat_version import TwinCatVersion
from bmllint.diagnostics.finding import Severity

RANGE_METAVAR = "LO:HI[,LO:HI...]"


class OptionScope(IntEnum):
    """The smallest unit for which an option can be set separately."""

    ENGINE = 0
    MODEL = 1
    DIRECTORY = 2
    RUN = 3


class Option(NamedTuple):
    field: str  # the field of Settings that stores the parsed value
    scope: OptionScope
    parse: Callable[[Any], Any]
    metavar: str  # displayed in --help; empty for a flag
    help: str
    is_repeatable: bool = False
    is_configurable: bool = True  # False if it is not a key of configuration files


class Contract(NamedTuple):
    """What the PLC program expects of a model. `origin` identifies the [[models]] table that declares it."""

    origin: str
    family: str | None = None
    inputs: int | None = None
    outputs: int | None = None
    engines: tuple[str, ...] | None = None
    attributes: Mapping[str, str] = {}
    names: SignalNames = SignalNames()


class Requirement(NamedTuple):
    """A named property to prove. Without `input_range`, the model's input range is used."""

    name: str
    input_range: SignalRange | None = None
    output_range: SignalRange | None = None
    labels: tuple[float | str, ...] | None = None


class Recording(NamedTuple):
    """A table of signals that was recorded on the PLC. `lag` is the delay of the outputs in rows; None detects it."""

    file: str
    input_columns: tuple[str, ...] = ()
    output_columns: tuple[str, ...] = ()
    valid_column: str | None = None
    lag: int | None = None
    engine: int | str | None = None
    engine_column: str | None = None


class OuterLimit(NamedTuple):
    """An `output-range` or `labels` of an outer configuration file, checked in addition to the inner file's."""

    origin: str
    output_range: SignalRange | None = None
    labels: tuple[float | str, ...] | None = None


ENGINE, MODEL, DIRECTORY, RUN = OptionScope


class Settings(NamedTuple):
    """The resolved options and configuration for one model."""

    vectors: str | InMemoryFile | None = None
    input_columns: tuple[str, ...] = ()
    output_columns: tuple[str, ...] = ()
    engine_column: str | None = None
    atol: float | None = None
    rtol: float | None = None
    onnx: str | InMemoryFile | Literal[False] | None = None
    engine: int | str | None = None
    runtime_version: TwinCatVersion | None = None
    input_range: SignalRange | None = None
    output_range: SignalRange | None = None
    labels: tuple[float | str, ...] | None = None
    effort: float = 1.0
    require: tuple[str, ...] = ()
    plc: PathPatterns | Literal[False] | None = None
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    recordings: tuple[Recording, ...] = ()
    baseline: str | None = None
    write_baseline: str | None = None
    quiet: bool = False
    skip_non_models: bool = False
    jobs: int | None = None
    format: str = "text"
    output: str | None = None
    report: tuple[tuple[str, str], ...] = ()
    fail_on: Severity = Severity.ERROR
    # Read only by `diff`:
    max_change: tuple[float, ...] | None = None  # one limit for all outputs, or one per output
    allow_unproved: bool = False
    # Set only by configuration files and Python keywords:
    severity: tuple[tuple[tuple[str, Severity], ...], ...] = ()  # per file, outermost first
    contracts: tuple[Contract, ...] = ()
    names: SignalNames = SignalNames()
    requirements: tuple[Requirement, ...] = ()
    outer_limits: tuple[OuterLimit, ...] = ()
    plc_instances: tuple[str, ...] = ()
    per_engine: Mapping[str, Mapping[str, Any]] = {}
    configuration_files: tuple[str, ...] = ()  # outermost first

    @property
    def default_engine(self) -> int | str:
        """The engine for vector rows and ONNX files that do not specify one."""
        return 0 if self.engine is None else self.engine

    def apply_engine_overrides(self, reference: str | None) -> Settings:
        overrides = self.per_engine.get(reference or "")
        return self._replace(**overrides) if overrides else self


# The keys are public: `--KEY` on the command line, `KEY` in TOML, and `KEY` with underscores in Python.
OPTIONS: dict[str, Option] = {
    "vectors": Option(
        "vectors", ENGINE, values.parse_vectors_source, "CSV", "inputs and expected outputs (default: NAME.vectors.csv)"
    ),
    "input-columns": Option(
        "input_columns", ENGINE, values.parse_columns, "NAMES", "your own headers for the inputs, in order"
    ),
    "output-columns": Option(
        "output_columns", ENGINE, values.parse_columns, "NAMES", "your own headers for the outputs, in order"
    ),
    "engine-column": Option(
        "engine_column", MODEL, values.parse_text, "NAME", "your own header for the engine's ID or reference"
    ),
    "atol": Option("atol", ENGINE, values.parse_tolerance, "X", "absolute tolerance, replacing the default"),
    "rtol": Option("rtol", ENGINE, values.parse_tolerance, "X", "relative tolerance, replacing the default"),
    "onnx": Option(
        "onnx", ENGINE, values.parse_onnx_source, "FILE", "the source model to compare with (default: NAME.onnx)"
    ),
    "engine": Option(
        "engine", MODEL, values.parse_engine, "ID|REFERENCE", "the engine that the vectors or the ONNX file are for"
    ),
    "recording": Option(
        "recording",
        MODEL,
        values.parse_file_path,
        "FILE",
        "signals recorded on the PLC, such as a Scope export; the column options then apply to it",
        is_configurable=False,
    ),
    "valid-column": Option(
        "valid_column",
        MODEL,
        values.parse_text,
        "NAME",
        "the recording's column that is true where the outputs are valid",
        is_configurable=False,
    ),
    "lag": Option(
        "lag",
        MODEL,
        partial(values.parse_count, minimum=0),
        "N",
        "rows by which the recorded outputs follow the inputs (default: detected)",
        is_configurable=False,
    ),
    "runtime-version": Option(
        "runtime_version",
        MODEL,
        values.parse_runtime_version,
        "VERSION",
        "of the PLC's ML library or setup, such as 3.1.230301.0",
    ),
    "input-range": Option(
        "input_range",
        ENGINE,
        parse_input_range,
        RANGE_METAVAR,
        "a pair per input, one pair for all, or the path of a custom attribute",
    ),
    "output-range": Option(
        "output_range", ENGINE, parse_output_range, RANGE_METAVAR, "prove that the outputs stay within these limits"
    ),
    "labels": Option("labels", ENGINE, values.parse_labels, "LABELS", "prove that the class is always one of these"),
    "effort": Option(
        "effort", ENGINE, values.parse_effort, "N", "multiplies the work that a proof may take (default: 1)"
    ),
    "require": Option(
        "require",
        MODEL,
        values.parse_evidence_kinds,
        "KINDS",
        "fail without vectors, onnx, output-range, plc or recording",
        is_repeatable=True,
    ),
    "plc": Option(
        "plc", DIRECTORY, values.parse_plc_patterns, "PATTERN", "read only these PLC projects; false reads none"
    ),
    "select": Option(
        "select", MODEL, values.parse_names, "RULES", "only these codes, prefixes or names", is_repeatable=True
    ),
    "ignore": Option(
        "ignore", MODEL, values.parse_names, "RULES", "not these codes, prefixes or names", is_repeatable=True
    ),
    "baseline": Option("baseline", DIRECTORY, values.parse_file_path, "FILE", "pass the findings that this file lists"),
    "write-baseline": Option(
        "write_baseline",
        RUN,
        values.parse_file_path,
        "FILE",
        "record the current errors and warnings in this file",
        is_configurable=False,
    ),
    "quiet": Option("quiet", RUN, values.parse_flag, "", "print only errors, warnings and the last line"),
    "skip-non-models": Option("skip_non_models", RUN, values.parse_flag, "", "skip named files that are not models"),
    "jobs": Option("jobs", RUN, values.parse_count, "N", "processes to use (default: chosen from the workload)"),
    "format": Option("format", RUN, values.parse_text, "FORMAT", "the format of the main report"),
    "output": Option("output", RUN, values.parse_file_path, "FILE", "write the report here"),
    "report": Option(
        "report", RUN, values.parse_reports, "FORMAT:FILE", "a further report; repeatable", is_repeatable=True
    ),
    "fail-on": Option("fail_on", RUN, values.parse_fail_on, "error|warning", "the severity that gives exit code 1"),
}

# Keys of configuration files that only `diff` reads. They are not options of `check`.
DIFF_OPTIONS: dict[str, Option] = {
    "max-change": Option(
        "max_change", MODEL, values.parse_max_change, "X[,X...]", "the largest accepted change of an output"
    ),
    "allow-unproved": Option(
        "allow_unproved", MODEL, values.parse_flag, "", "accept a max-change that is neither proved nor exceeded"
    ),
}
CONFIG_OPTIONS = {key: option for key, option in OPTIONS.items() if option.is_configurable} | DIFF_OPTIONS


def parse_options(options: Mapping[str, Any], label: str = "--{}") -> dict[str, Any]:
    """Validate `options`, named with dashes or underscores, and return Settings fields. None values are skipped."""
    fields = {}
    for name, value in options.items():
        key = name.replace("_", "-")
        if key not in OPTIONS:
            raise UsageError(f"unknown option {quote_text(name)}{format_suggestion(key, OPTIONS)}")
        if value is not None:
            fields[OPTIONS[key].field] = values.parse_with_label(label.format(key), OPTIONS[key].parse, value)
    if "recording" in fields:
        fields["recordings"] = (_pop_recording(fields),)
    for key in ("valid-column", "lag"):
        if OPTIONS[key].field in fields:
            raise UsageError(f"{label.format(key)} applies to a recording; give {label.format('recording')} too")
    return fields


def _pop_recording(fields: dict[str, Any]) -> Recording:
    """Remove the options of the recording from `fields`, so that they do not apply to the vectors."""
    recording = Recording(
        fields.pop("recording"),
        fields.pop("input_columns", ()),
        fields.pop("output_columns", ()),
        fields.pop("valid_column", None),
        fields.pop("lag", None),
        fields.get("engine"),
        fields.pop("engine_column", None),
    )
    if not fields.keys() & {"vectors", "onnx"}:
        fields.pop("engine", None)
    return recording
