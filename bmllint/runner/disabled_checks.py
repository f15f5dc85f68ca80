"""Finds the checks that configuration files and options have disabled or weakened."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from bmllint.config.loader import list_configured_files
from bmllint.config.merge import ConfigLayer, merge_layers
from bmllint.config.patterns import normalize_path
from bmllint.config.reasons import ConfigReason, SettingChange
from bmllint.config.settings import CONFIG_OPTIONS, Settings
from bmllint.core.class_labels import format_label_value
from bmllint.core.filesystem import is_same_file
from bmllint.diagnostics.coverage import CheckKind, Coverage, CoverageStatus
from bmllint.diagnostics.finding import Severity
from bmllint.linter.passes.registry import EVIDENCE_KINDS
from bmllint.linter.registry import get_rule_set, load_rules
from bmllint.runner.worker import CheckTask
from bmllint.workspace.discovery import Discovery
from bmllint.workspace.registry import FILE_TYPES, detect_file_type
from bmllint.workspace.workspace import MODEL_SUFFIXES, Workspace

_RULE_FIELDS = frozenset({"select", "ignore", "file_ignores", "severity"})


class _Change(NamedTuple):
    kind: SettingChange
    key: str
    value: Any = None


def find_disabled_checks(tasks: Sequence[CheckTask], discovery: Discovery, plugins: tuple[str, ...]) -> list[Coverage]:
    """Return one record per cause, with the affected models in `files`."""
    workspace = discovery.workspace
    groups: dict[str, tuple[Coverage, list[str]]] = {}

    def add_records(path: str, records: Iterable[Coverage]) -> None:
        for key, record in {repr(record): record for record in records}.items():
            groups.setdefault(key, (record, []))[1].append(path)

    for task in tasks:
        layers = workspace.get_layers(task.path)
        add_records(task.path, _find_weakened_evidence(task, layers, plugins))
        add_records(task.path, _find_overridden_evidence(task, layers, workspace))
        add_records(task.path, _find_weakened_settings(layers, workspace, plugins))
        add_records(task.path, _find_replaced_limits(layers))
    for path, origin in discovery.excluded.items():
        add_records(path, _find_exclusion(path, origin, workspace))
    return [record._replace(files=tuple(paths)) for record, paths in groups.values()]


def _create_record(check: str, reason: ConfigReason, origin: str | None, **parameters: Any) -> Coverage:
    return Coverage(CheckKind(check), CoverageStatus.NOT_CHECKED, reason, parameters={"origin": origin, **parameters})


def _serialize_changes(changes: Iterable[_Change]) -> list[dict[str, Any]]:
    return [{"kind": kind, "key": key, "value": value} for kind, key, value in dict.fromkeys(changes)]


def _find_weakened_rules(before: Settings, after: Settings, plugins: tuple[str, ...]) -> dict[str, SettingChange]:
    """Map the code of each error or warning rule that `after` disables or lowers to that change."""
    old, new = (get_rule_set(settings, plugins).severities for settings in (before, after))
    return {
        code: SettingChange.SEVERITY_LOWERED if code in new else SettingChange.RULES_DISABLED
        for code, level in old.items()
        if level is not Severity.INFO and (code not in new or new[code].rank < level.rank)
    }


def _group_rule_changes(weakened: Mapping[str, SettingChange]) -> list[_Change]:
    return [
        _Change(kind, "rules", tuple(code for code in weakened if weakened[code] is kind))
        for kind in dict.fromkeys(weakened.values())
    ]


def _find_weakened_evidence(
    task: CheckTask, layers: Sequence[ConfigLayer], plugins: tuple[str, ...]
) -> Iterator[Coverage]:
    settings = task.settings
    if not (settings.select or settings.ignore or settings.severity):
        return
    if not (present := [kind for kind in EVIDENCE_KINDS if kind.is_available(task.inputs)]):
        return
    errors = {rule.code for rule in load_rules(plugins) if rule.severity is Severity.ERROR}
    lost = errors & _find_weakened_rules(Settings(), settings, plugins).keys()
    for kind in present:
        codes = {code for code in lost if code.startswith(kind.rule_prefixes)}
        for depth in reversed(range(len(layers) if codes else 0)):
            by_layer = _find_weakened_rules(merge_layers(layers[:depth]), merge_layers(layers[: depth + 1]), plugins)
            if weakened := {code: change for code, change in by_layer.items() if code in codes}:
                codes -= weakened.keys()
                changes = _serialize_changes(_group_rule_changes(weakened))
                yield _create_record(
                    kind.name, ConfigReason.EVIDENCE_RULES_WEAKENED, layers[depth].origin, changes=changes
                )


def _find_overridden_evidence(
    task: CheckTask, layers: Sequence[ConfigLayer], workspace: Workspace
) -> Iterator[Coverage]:
    """Yield the discoverable evidence that an option replaces or disables."""
    settings = task.settings
    if settings.plc is False:
        yield _create_record("plc", ConfigReason.EVIDENCE_DISABLED, _find_origin(layers, "plc"))
    for key in ("vectors", "onnx"):
        if (option_value := getattr(settings, key)) is None or task.content is not None:
            continue
        file_type = next(file_type for file_type in FILE_TYPES if file_type.name == key)
        discovered = file_type.find_evidence(task.path, Settings(), workspace)
        if (
            discovered
            and file_type.matches_path(discovered)
            and not any(is_same_file(discovered, path) for path in list_configured_files(settings))
        ):
            reason = ConfigReason.EVIDENCE_DISABLED if option_value is False else ConfigReason.EVIDENCE_REPLACED
            yield _create_record(key, reason, _find_origin(layers, key))


def _find_origin(layers: Sequence[ConfigLayer], key: str) -> str | None:
    return next(layer.origin for layer in reversed(layers) if key in layer.fields)


def _find_weakened_settings(
    layers: Sequence[ConfigLayer], workspace: Workspace, plugins: tuple[str, ...]
) -> Iterator[Coverage]:
    for depth, layer in enumerate(layers):
        if layer.origin and (depth or workspace.compute_once(workspace.configurations.is_nested, layer.origin)):
            before, after = merge_layers(layers[:depth]), merge_layers(layers[: depth + 1])
            changes = []
            if _RULE_FIELDS & layer.fields.keys():
                changes += _group_rule_changes(_find_weakened_rules(before, after, plugins))
            changes += _find_weakened_options(before._asdict(), after._asdict())
            for reference, overrides in after.per_engine.items():
                changes += _find_weakened_options(
                    before._asdict() | dict(before.per_engine.get(reference, {})), overrides
                )
            if changes:
                yield _create_record(
                    CheckKind.CONFIGURATION,
                    ConfigReason.SETTINGS_WEAKENED,
                    layer.origin,
                    outer_files=before.configuration_files,
                    changes=_serialize_changes(changes),
                )


def _find_weakened_options(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[_Change]:
    for key, option in CONFIG_OPTIONS.items():
        old, new = before[option.field], after.get(option.field)
        if new is None or new == old:
            continue
        if key in ("atol", "rtol") and (old is None or new > old):
            yield _Change(SettingChange.TOLERANCE_RAISED, key, new)
        elif new is False:
            yield from [_Change(SettingChange.DISABLED, key)] if old else ()
        elif key == "runtime-version" and old and (old.is_library != new.is_library or old.number < new.number):
            yield _Change(SettingChange.VERSION_RAISED, key, new.text)
        elif key in ("engine", "plc") or (
            old and key in ("vectors", "onnx", "input-range", "input-columns", "output-columns")
        ):
            yield _Change(SettingChange.REPLACED if old else SettingChange.NARROWED, key)


def _find_replaced_limits(layers: Sequence[ConfigLayer]) -> Iterator[Coverage]:
    """Yield the limits that another in the same file replaces, unless an option replaces them all."""
    for layer in layers:
        for limit in layer.replaced_limits:
            if limit.field in layers[-1].fields:  # the layer of the options
                continue
            old_value, new_value = (
                ",".join(map(format_label_value, value)) if limit.field == "labels" else str(value)
                for value in (limit.old_value, limit.new_value)
            )
            yield _create_record(
                CheckKind.GATE,
                ConfigReason.LIMIT_REPLACED,
                layer.origin,
                old_value=old_value,
                new_value=new_value,
                reference=limit.reference,
            )._replace(subject="labels" if limit.field == "labels" else "output-range")


def _find_exclusion(path: str, origin: str, workspace: Workspace) -> Iterator[Coverage]:
    """Yield a record if the excluded `path` is a model that has evidence, or that a nested file excludes."""
    if not (file_type := detect_file_type(path)) or not path.lower().endswith(MODEL_SUFFIXES):
        return
    path_variants = [normalize_path(variant) for variant in workspace.list_path_variants(path)]
    isolated_workspace = workspace.compute_once(_create_isolated_workspace, origin)
    evidence = [other.name for other in FILE_TYPES if other.find_evidence(path, workspace.settings, isolated_workspace)]
    if any(configuration.match_tables(path_variants) for configuration in workspace.configurations.list_loaded()):
        evidence.append(CheckKind.CONTRACT.value)
    is_nested = workspace.compute_once(workspace.configurations.is_nested, origin)
    if (evidence or is_nested) and file_type.is_model(path, isolated_workspace, named=False):
        yield _create_record(CheckKind.FILE, ConfigReason.MODEL_EXCLUDED, origin, evidence=evidence)


def _create_isolated_workspace(configuration: str) -> Workspace:
    """Return a workspace with only `configuration`: files in directories that it excludes are never loaded."""
    return Workspace({}, configuration)
