"""Merges the configuration files and the options that apply to one model."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from bmllint.config.loader import Configuration
from bmllint.config.settings import OPTIONS, Contract, OptionScope, OuterLimit, Settings
from bmllint.core.errors import UsageError
from bmllint.core.formatting import quote_text
from bmllint.core.signal_names import SignalNames

_RUN_FIELDS = frozenset(option.field for option in OPTIONS.values() if option.scope is OptionScope.RUN)
_CUMULATIVE_FIELDS = ("contracts", "requirements", "recordings", "require", "plc_instances", "severity", "file_ignores")
_LIMIT_FIELDS = ("output_range", "labels")
_EVIDENCE_FIELDS = ("vectors", "onnx")  # per-engine files are checked in addition to the model's


class ReplacedLimit(NamedTuple):
    """An `output-range` or `labels` that another in the same file replaces, for all engines or for `reference`."""

    field: str
    old_value: Any
    new_value: Any
    reference: str | None = None


class ConfigLayer(NamedTuple):
    """The fields that one file sets for a model. `origin` is None for the layer of the options."""

    origin: str | None
    fields: Mapping[str, Any]
    per_engine: Mapping[str, Mapping[str, Any]] = {}
    replaced_limits: tuple[ReplacedLimit, ...] = ()


def extract_run_fields(configuration: Configuration) -> dict[str, Any]:
    return {key: value for key, value in configuration.fields.items() if key in _RUN_FIELDS}


def build_config_layer(
    configuration: Configuration, path_variants: Sequence[str], top_level: bool = True
) -> ConfigLayer:
    """Return the layer for one file. Later tables override earlier ones, and tables override the top level."""
    fields = {key: value for key, value in configuration.fields.items() if top_level and key not in _RUN_FIELDS}
    if "severity" in fields:
        fields["severity"] = (tuple(fields["severity"].items()),)
    if selectors := configuration.match_ignores(path_variants):
        _update_fields(fields, {"file_ignores": selectors})
    per_engine: dict[str, dict[str, Any]] = {}
    replaced: list[ReplacedLimit] = []
    for table in configuration.match_tables(path_variants):
        replaced += _find_replaced_limits(fields, table.fields)
        _update_fields(
            fields, {"file_ignores" if key == "ignore" else key: value for key, value in table.fields.items()}
        )
        _update_fields(fields, {"contracts": (table.contract,)})
        for reference, engine_fields in table.per_engine.items():
            replaced += _find_replaced_limits(per_engine.setdefault(reference, {}), engine_fields, reference)
            per_engine[reference].update(engine_fields)
    replaced = [
        limit
        for limit in replaced
        if limit.old_value != (fields if limit.reference is None else per_engine[limit.reference])[limit.field]
    ]
    for reference, engine_fields in per_engine.items():
        replaced += _find_replaced_limits(fields, engine_fields, reference)
    return ConfigLayer(configuration.path, fields, per_engine, tuple(replaced))


def _find_replaced_limits(
    fields: Mapping[str, Any], overrides: Mapping[str, Any], reference: str | None = None
) -> list[ReplacedLimit]:
    return [
        ReplacedLimit(key, fields[key], overrides[key], reference)
        for key in _LIMIT_FIELDS
        if key in fields and key in overrides and fields[key] != overrides[key]
    ]


def merge_layers(layers: Sequence[ConfigLayer]) -> Settings:
    """Later layers override earlier ones, except that contracts, requirements and limits accumulate."""
    fields = _merge_fields((layer.origin, layer.fields) for layer in layers)
    if ignored := fields.pop("file_ignores", ()):
        fields["ignore"] = (*fields.get("ignore", ()), *ignored)
    names = SignalNames(*(_merge_names(fields.get("contracts", ()), direction) for direction in ("inputs", "outputs")))
    references = dict.fromkeys(reference for layer in layers for reference in layer.per_engine)
    return Settings(
        **fields,
        names=names,
        per_engine={reference: _merge_engine_fields(layers, reference) for reference in references},
        configuration_files=tuple(layer.origin for layer in layers if layer.origin),
    )


def _merge_names(contracts: Sequence[Contract], direction: str) -> tuple[str, ...]:
    """Return the names of the "inputs" or "outputs". Ranges and columns refer to them, so all tables must agree."""
    origins: dict[tuple[str, ...], str] = {}
    for contract in contracts:
        if names := getattr(contract.names, direction):
            origins.setdefault(names, contract.origin)
    if len(origins) > 1:
        declarations = (f"{origin} has [{', '.join(map(quote_text, names))}]" for names, origin in origins.items())
        raise UsageError(
            f"conflicting names for the {direction} of one model: {', but '.join(declarations)}; "
            "give the same names in the same order, or give them in one table only"
        )
    return next(iter(origins), ())


def _update_fields(fields: dict[str, Any], overrides: Mapping[str, Any]) -> None:
    for key, value in overrides.items():
        fields[key] = (*fields.get(key, ()), *value) if key in _CUMULATIVE_FIELDS else value


def _merge_fields(layers: Iterable[tuple[str | None, Mapping[str, Any]]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    limits: list[tuple[str, str, Any]] = []
    for origin, layer_fields in layers:
        _update_fields(fields, layer_fields)
        if origin:
            limits += [(origin, key, layer_fields[key]) for key in _LIMIT_FIELDS if key in layer_fields]
        else:  # a limit among the options replaces those of the files
            limits = [(file, key, limit) for file, key, limit in limits if key not in layer_fields]
    outer = tuple(OuterLimit(origin, **{key: limit}) for origin, key, limit in limits if limit != fields[key])
    return fields | {"outer_limits": outer}


def _merge_engine_fields(layers: Sequence[ConfigLayer], reference: str) -> dict[str, Any]:
    overrides_by_layer = [layer.per_engine.get(reference, {}) for layer in layers]
    fields = _merge_fields(
        (layer.origin, {k: v for k, v in layer.fields.items() if k not in _EVIDENCE_FIELDS} | dict(engine_fields))
        for layer, engine_fields in zip(layers, overrides_by_layer)
    )
    replaced = {
        key
        for layer, engine_fields in zip(layers, overrides_by_layer)
        for key in _EVIDENCE_FIELDS
        if layer.origin is None and key in layer.fields and key not in engine_fields
    }
    return {key: fields[key] for keys in (*overrides_by_layer, ["outer_limits"]) for key in keys if key not in replaced}
