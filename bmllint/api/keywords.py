"""Parses the keywords of the Python API: the command's options, and the keys of a [[models]] table."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from bmllint.api.model_source import resolve_model_source
from bmllint.config.loader import CONFIG_NAME, ConfigParser
from bmllint.config.patterns import PathPatterns
from bmllint.config.settings import DIFF_OPTIONS, OPTIONS, Contract, parse_options
from bmllint.config.validators import (
    convert_to_builtin,
    make_choice_parser,
    parse_file_path,
    parse_with_label,
    require_type,
)
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import InMemoryFile
from bmllint.core.formatting import format_suggestion, quote_text
from bmllint.families.registry import FAMILY_KEYS

_ORIGIN = "the keyword arguments"
_CONTRACT_KEYS = ("family", "inputs", "outputs", "engines", "attributes")
_TABLE_KEYS = (*_CONTRACT_KEYS, "files", "plc-instances", "requirements", "recordings", "per-engine", *DIFF_OPTIONS)


def parse_keywords(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields of Settings that `keywords` set, and "files" as PathPatterns. None values are skipped."""
    known = [key.replace("-", "_") for key in (*OPTIONS, *_TABLE_KEYS)]
    for name in keywords:
        if name.replace("-", "_") not in known:
            raise UsageError(f"unknown option {quote_text(name)}{format_suggestion(name, known)}")
    options = _normalize_keywords(keywords)
    table = {key: options.pop(key) for key in _TABLE_KEYS if key in options}
    fields = parse_options(options, "{}")
    table_fields = _KeywordParser().parse_table(table) if table else {}
    if recordings := table_fields.pop("recordings", ()):
        fields["recordings"] = (*recordings, *fields.get("recordings", ()))
    return fields | table_fields


def _normalize_keywords(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Return `keywords` with the keys and value types of TOML, and with in-memory evidence as InMemoryFile."""
    table = {}
    for name, value in keywords.items():
        key = str(name).replace("_", "-")
        if value is None:
            continue
        if key == "vectors" and not isinstance(value, str | os.PathLike):
            value = InMemoryFile("<vectors>", value)
        elif key == "onnx" and not isinstance(value, bool):
            value = resolve_model_source(value, "ONNX source")
        elif key in _TABLE_KEYS:
            value = convert_to_builtin(value)
        table[key] = value
    return table


class _KeywordParser(ConfigParser):
    """Parses keywords as a [[models]] table whose paths are relative to the working directory."""

    def __init__(self) -> None:
        super().__init__(CONFIG_NAME)

    def parse_table(self, table: Mapping[str, Any]) -> dict[str, Any]:
        contract, fields = self._parse_model_fields(table, _ORIGIN)
        if contract.family is not None:
            parse_with_label("family", make_choice_parser(*FAMILY_KEYS), contract.family)
        if "files" in fields:
            fields["files"] = PathPatterns(fields["files"], self.directory, anchored=True)
        return fields if contract == Contract(_ORIGIN) else fields | {"contracts": (contract,)}

    def _parse_fields(self, table: Any, parsers: Mapping[str, Callable[[Any], Any]]) -> dict[str, Any]:
        options = _normalize_keywords(require_type(table, Mapping, "a dict"))
        for key in options:
            if key not in parsers:
                names = [name.replace("-", "_") for name in parsers]
                raise UsageError(f"unknown key {quote_text(key.replace('-', '_'))}{format_suggestion(key, names, 0)}")
        return super()._parse_fields(options, parsers)

    def _require_table_array(self, tables: Any, header: str) -> None:
        require_type(tables, list, "a list of dicts")

    def _parse_input_path(self, value: Any) -> Any:
        return value if isinstance(value, InMemoryFile) else parse_file_path(value)
