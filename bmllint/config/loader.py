"""Loads bmllint.toml, or [tool.bmllint] in pyproject.toml. A configuration cannot name code to run."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from bmllint.config.path_case import PathCaseResolver
from bmllint.config.patterns import PathPatterns, index_pattern_lists
from bmllint.config.settings import CONFIG_OPTIONS, OPTIONS, Contract, OptionScope, Recording, Requirement, Settings
from bmllint.config.validators import (
    make_choice_parser,
    parse_count,
    parse_file_path,
    parse_names,
    parse_plc_patterns,
    parse_text,
    parse_text_list,
    parse_with_label,
)
from bmllint.core.directory_cache import list_ancestors
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import decode_text, make_absolute_path, make_relative_path, read_bytes
from bmllint.core.formatting import format_suggestion, quote_text
from bmllint.core.signal_names import SignalNames
from bmllint.diagnostics.finding import Severity

CONFIG_NAME = "bmllint.toml"
CONFIG_NAMES = (CONFIG_NAME, "pyproject.toml")

_NUMERIC = ("int8", "int16", "int32", "int64", "fp32", "fp64")
_ATTRIBUTE_TYPES = ("str", "bool", *_NUMERIC, *(f"arr{kind}" for kind in _NUMERIC))
_FORWARD_SLASH_HINT = "write paths with forward slashes"
_COMMAND_LINE_ONLY = ("plugin", "plugins", "fix", "diff", "config", "write-baseline")
# Detects tool.bmllint in a pyproject.toml that is not valid TOML.
_TOOL_TABLE = (
    r"""(?m)^[ \t\[]*["']?tool["']?[ \t]*(?:\.[ \t]*["']?|=.*\b|\](?s:.*?)^[ \t]*["']?)bmllint["']?[ \t]*[].=]"""
)

# The internal field that stores the value of each configuration key.
FIELD_BY_KEY = {key: option.field for key, option in (OPTIONS | CONFIG_OPTIONS).items()} | {
    "exclude": "exclude",
    "severity": "severity",
    "per-file-ignores": "per_file_ignores",
    "models": "models",
    "files": "files",
    "family": "family",
    "inputs": "inputs",
    "outputs": "outputs",
    "engines": "engines",
    "attributes": "attributes",
    "plc-instances": "plc_instances",
    "per-engine": "per_engine",
    "requirements": "requirements",
    "name": "name",
    "recordings": "recordings",
    "file": "file",
}


class ModelTable(NamedTuple):
    files: PathPatterns
    contract: Contract
    fields: dict[str, Any]
    per_engine: dict[str, dict[str, Any]]

    def list_evidence_files(self) -> list[str]:
        return [path for fields in (self.fields, *self.per_engine.values()) for path in extract_evidence_paths(fields)]


def extract_evidence_paths(fields: Mapping[str, Any]) -> list[str]:
    paths = [path for key in ("vectors", "onnx", "baseline") if isinstance(path := fields.get(key), str)]
    return paths + [recording.file for recording in fields.get("recordings", ())]


def list_configured_files(settings: Settings) -> list[str]:
    return [
        path
        for fields in (settings._asdict(), *settings.per_engine.values())
        for path in extract_evidence_paths(fields)
    ]


class Configuration:
    """One parsed configuration file. An invalid file has no fields, and `error` is raised once a run covers it."""

    def __init__(self, path: str, fields: dict[str, Any], error: UsageError | None = None) -> None:
        self.path = path
        self.error = error
        self.directory = os.path.dirname(make_absolute_path(path))
        self.real_path = os.path.realpath(path)
        self.exclude: PathPatterns | None = fields.pop("exclude", None)
        self.per_file_ignores: Sequence[tuple[PathPatterns, tuple[str, ...]]] = fields.pop("per_file_ignores", ())
        self.tables: Sequence[ModelTable] = fields.pop("models", ())
        self.fields = fields
        self.table_index = index_pattern_lists(table.files for table in self.tables)
        self._ignore_index = index_pattern_lists(files for files, _ in self.per_file_ignores)

    def raise_if_invalid(self) -> None:
        if self.error:
            raise self.error

    def match_tables(self, path_variants: Sequence[str]) -> list[ModelTable]:
        candidates = (self.tables[index] for index in self.table_index.find_candidates(path_variants))
        return [table for table in candidates if table.files.match_any(path_variants)]

    def match_ignores(self, path_variants: Sequence[str]) -> list[str]:
        """Return the rule selectors of the `per-file-ignores` entries that match the file."""
        candidates = (self.per_file_ignores[index] for index in self._ignore_index.find_candidates(path_variants))
        return [selector for files, selectors in candidates if files.match_any(path_variants) for selector in selectors]

    def iter_rule_selectors(self) -> Iterator[str]:
        for fields in (self.fields, *(table.fields for table in self.tables)):
            yield from (*fields.get("select", ()), *fields.get("ignore", ()))
        yield from self.fields.get("severity", ())
        yield from (selector for _, selectors in self.per_file_ignores for selector in selectors)


def has_configuration_name(path: str) -> bool:
    return os.path.basename(path).lower() in CONFIG_NAMES


def load_configuration(path: str) -> Configuration:
    config = read_configuration(path)
    if config is None:
        raise UsageError(f"{path} has no [tool.bmllint] table")
    return config


def read_report_fields(path: str | None) -> Mapping[str, Any]:
    """Read only `output` and `report` from `path` or the nearest file, even if its other keys are invalid."""
    paths = (
        [path]
        if path
        else [os.path.join(directory, name) for directory in list_ancestors(os.getcwd()) for name in CONFIG_NAMES]
    )
    candidates = (read_configuration(candidate, ("output", "report")) for candidate in filter(os.path.isfile, paths))
    return next((candidate.fields for candidate in candidates if candidate), {})


def read_configuration(path: str, keys: Sequence[str] = ()) -> Configuration | None:
    """Return None for a pyproject.toml without [tool.bmllint]. If `keys` is given, ignore all other keys."""
    is_pyproject = os.path.basename(path).lower() == "pyproject.toml"
    source = decode_text(read_bytes(path))
    if is_pyproject and "bmllint" not in source and not ("models" in source and "files" in source):
        return None
    import tomllib

    try:
        table = tomllib.loads(source)
    except (ValueError, RecursionError) as error:
        if is_pyproject and not re.search(_TOOL_TABLE, source):
            return None
        raise UsageError(f"{path} is not valid TOML: {error}{_format_toml_hint(source)}") from None
    if is_pyproject and (not keys or "models" in keys):
        _reject_unprefixed_tables(path, table.get("models"))
    tool = table.get("tool")
    if isinstance(tool, dict) and "bmllint" in tool and (is_pyproject or len(table) == 1):
        table = tool["bmllint"]
    elif is_pyproject:
        return None
    if keys and isinstance(table, dict):
        table = {key: value for key, value in table.items() if key in keys}
    return parse_with_label(path, ConfigParser(path).parse_configuration, table)


def _reject_unprefixed_tables(path: str, models: Any) -> None:
    """Reject the top-level value `models` of a pyproject.toml if it has our format. Other tools may use the name."""
    model_keys = FIELD_BY_KEY.keys() - {"name", "file", "files"}
    headers = {
        "requirements": "[[{}models.requirements]]",
        "recordings": "[[{}models.recordings]]",
        "per-engine": "[{}models.per-engine.REFERENCE]",
    }
    for table in models if isinstance(models, list) else [models]:
        if not isinstance(table, dict):
            continue
        other_keys = table.keys() - {"files"}
        # A majority of known keys suffices, since one may be misspelt.
        if "files" in table and len(other_keys & model_keys) >= len(other_keys - model_keys):
            header = "[[{}models]]"
        elif table is models and table and table.keys() <= headers.keys():
            header = headers[next(iter(table))]
        else:
            continue
        raise UsageError(
            f"{path}: {header.format('')} would be ignored; in pyproject.toml, write {header.format('tool.bmllint.')}"
        )


def _format_toml_hint(source: str) -> str:
    if any(character in source for character in "\u201c\u201d\u201e\u2018\u2019\xa0"):
        return "; it contains typographic quotes or no-break spaces, as pasted text does"
    return f"; {_FORWARD_SLASH_HINT}" if "\\" in source else ""


def _parse_table(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise UsageError(f"expected a table, not {quote_text(str(value))}")
    return value


def _make_table_parser(parse: Callable[[Any], Any]) -> Callable[[Any], dict[str, Any]]:
    return lambda table: {
        key: parse_with_label(quote_text(key), parse, value) for key, value in _parse_table(table).items()
    }


def _reject_escapes(path: str) -> str:
    """Reject control characters in `path`, which result from a backslash in a double-quoted TOML string."""
    if set(path) & set("\b\t\n\f\r"):
        raise UsageError(f"TOML reads the backslash in {quote_text(path)} as an escape sequence; {_FORWARD_SLASH_HINT}")
    return path


def _parse_paths(value: Any) -> tuple[str, ...]:
    return tuple(map(_reject_escapes, parse_text_list(value)))


def _parse_attribute_type(value: Any) -> str:
    return make_choice_parser(*_ATTRIBUTE_TYPES)(value + "64" if value in ("int", "arrint") else value)


def _parse_signals(value: Any) -> int | tuple[str, ...]:
    if not isinstance(value, list):
        return parse_count(value)
    signal_names = tuple(name.strip() for name in parse_text_list(value))
    if not (signal_names and all(signal_names)):
        raise UsageError('expected a number, or a name for each signal, such as ["speed", "load"]')
    _reject_duplicates(signal_names)
    return signal_names


def _reject_duplicates(signal_names: Sequence[str]) -> None:
    if repeated := [name for name, occurrences in Counter(signal_names).items() if occurrences > 1]:
        raise UsageError(f"the name {quote_text(repeated[0])} is used twice")


class ConfigParser:
    """Parses the tables of the configuration file `path`."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.directory = os.path.dirname(make_absolute_path(path))
        self._case_resolver = PathCaseResolver()
        self.options = {key: option.parse for key, option in CONFIG_OPTIONS.items()} | {
            "vectors": self._parse_input_path,
            "baseline": self._parse_input_path,
            "onnx": lambda value: False if value is False else self._parse_input_path(value),
            "plc": lambda value: parse_plc_patterns(value, self.directory),
            "output": self._parse_output_path,
            "report": lambda value: tuple(
                (name, self._parse_output_path(path)) for name, path in CONFIG_OPTIONS["report"].parse(value)
            ),
        }

    def parse_configuration(self, table: Any) -> Configuration:
        extra_parsers = {
            "exclude": self._parse_patterns,
            "severity": _make_table_parser(lambda value: Severity(make_choice_parser(*Severity)(value))),
            "per-file-ignores": lambda value: [
                (self._parse_patterns(key), codes) for key, codes in _make_table_parser(parse_names)(value).items()
            ],
            "models": self._parse_model_tables,
        }
        return Configuration(self.path, self._parse_fields(table, self.options | extra_parsers))

    def _parse_patterns(self, value: Any) -> PathPatterns:
        return PathPatterns(_parse_paths(value), self.directory)

    def _parse_fields(self, table: Any, parsers: Mapping[str, Callable[[Any], Any]]) -> dict[str, Any]:
        fields = {}
        for key, value in _parse_table(table).items():
            if key in _COMMAND_LINE_ONLY:
                raise UsageError(f"{key} is for the command line only: configuration never runs code or changes models")
            if key not in parsers:
                is_top_level_key = key in self.options or key in ("exclude", "severity")
                hint = (
                    "; it belongs at the top, above the first [table]"
                    if is_top_level_key
                    else format_suggestion(key, parsers, 0)
                )
                raise UsageError(f"unknown key {quote_text(key)}{hint}")
            fields[FIELD_BY_KEY[key]] = parse_with_label(key, parsers[key], value)
        return fields

    def _require_table_array(self, tables: Any, header: str) -> None:
        if not isinstance(tables, list):
            raise UsageError(f"write [[{header}]], with double brackets")

    def _parse_model_tables(self, tables: Any) -> tuple[ModelTable, ...]:
        self._require_table_array(tables, "models")
        return tuple(
            parse_with_label(f"table {n}", partial(self._parse_model_table, n), t) for n, t in enumerate(tables, 1)
        )

    def _parse_model_table(self, number: int, table: Any) -> ModelTable:
        contract, fields = self._parse_model_fields(table, f"[[models]] table {number} of {self.path}")
        if not fields.get("files"):
            raise UsageError('it needs files, such as files = ["models/*.xml"]')
        return ModelTable(
            PathPatterns(fields.pop("files"), self.directory, anchored=True),
            contract,
            fields,
            fields.pop("per_engine", {}),
        )

    def _parse_model_fields(self, table: Any, origin: str) -> tuple[Contract, dict[str, Any]]:
        """Return the expectations of a [[models]] table, and its other fields."""
        per_engine = {
            key: self.options[key] for key, option in CONFIG_OPTIONS.items() if option.scope is OptionScope.ENGINE
        }
        expectations = {
            "family": parse_text,
            "inputs": _parse_signals,
            "outputs": _parse_signals,
            "engines": parse_text_list,
            "attributes": _make_table_parser(_parse_attribute_type),
        }
        extra_parsers = {
            "files": _parse_paths,
            "plc-instances": parse_text_list,
            "requirements": self._parse_requirements,
            "recordings": self._parse_recordings,
            "per-engine": _make_table_parser(lambda value: self._parse_fields(value, per_engine)),
        }
        options = {key: parse for key, parse in self.options.items() if CONFIG_OPTIONS[key].scope <= OptionScope.MODEL}
        fields = self._parse_fields(table, options | expectations | extra_parsers)
        expected = {key: fields.pop(FIELD_BY_KEY[key]) for key in expectations if FIELD_BY_KEY[key] in fields}
        named = {
            direction: signal_names
            for direction in ("inputs", "outputs")
            if isinstance(signal_names := expected.get(direction), tuple)
        }
        expected |= {direction: len(signal_names) for direction, signal_names in named.items()}
        contract = Contract(
            origin=origin,
            family=expected.get("family"),
            inputs=expected.get("inputs"),
            outputs=expected.get("outputs"),
            engines=expected.get("engines"),
            attributes=expected.get("attributes", {}),
            names=SignalNames(named.get("inputs", ()), named.get("outputs", ())),
        )
        return contract, fields

    def _parse_requirements(self, tables: Any) -> tuple[Requirement, ...]:
        self._require_table_array(tables, "models.requirements")
        requirements = tuple(
            parse_with_label(f"table {n}", self._parse_requirement, table) for n, table in enumerate(tables, 1)
        )
        _reject_duplicates([requirement.name for requirement in requirements])
        return requirements

    def _parse_requirement(self, table: Any) -> Requirement:
        parsers = {"name": parse_text} | {key: self.options[key] for key in ("input-range", "output-range", "labels")}
        fields = self._parse_fields(table, parsers)
        if not fields.get("name", "").strip():
            raise UsageError('it needs a name, such as name = "hot parts are rejected"')
        if not fields.keys() & {"output_range", "labels"}:
            raise UsageError(f"{quote_text(fields['name'])} states nothing to prove; give it output-range or labels")
        return Requirement(fields["name"], fields.get("input_range"), fields.get("output_range"), fields.get("labels"))

    def _parse_recordings(self, tables: Any) -> tuple[Recording, ...]:
        self._require_table_array(tables, "models.recordings")
        return tuple(parse_with_label(f"table {n}", self._parse_recording, table) for n, table in enumerate(tables, 1))

    def _parse_recording(self, table: Any) -> Recording:
        keys = ("input-columns", "output-columns", "valid-column", "lag", "engine", "engine-column")
        fields = self._parse_fields(table, {"file": self._parse_input_path} | {key: OPTIONS[key].parse for key in keys})
        if "file" not in fields:
            raise UsageError('it needs a file, such as file = "scope/run1.csv"')
        return Recording(**fields)

    def _parse_path(self, value: Any) -> str:
        path = parse_file_path(_reject_escapes(parse_text(value)))
        return make_relative_path(os.path.join(self.directory, path.replace("\\", "/")))

    def _parse_input_path(self, value: Any) -> str:
        return self._case_resolver.resolve_path(self._parse_path(value))

    def _parse_output_path(self, value: Any) -> str:
        """Reject hidden and external paths, so that an untrusted configuration cannot overwrite them."""
        directory, name = os.path.split(self._parse_path(value))
        path = os.path.join(self._case_resolver.resolve_path(directory), name)
        inside = make_relative_path(os.path.realpath(path), os.path.realpath(self.directory))
        if os.path.isabs(inside) or any(part.startswith(".") for part in inside.split(os.sep)):
            raise UsageError(
                f"{quote_text(value)} is hidden or outside this file's directory; give it on the command line"
            )
        return path
