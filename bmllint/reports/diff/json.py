"""The JSON report of `diff`. Every key is public, and is written out so that renaming a field cannot change it."""

from collections.abc import Iterable
from typing import Any

from bmllint.model_diff.result import (
    Change,
    ChangeSet,
    Difference,
    EngineChanges,
    LimitResult,
    ModelChange,
    OutputDeviation,
)
from bmllint.reports.common import to_json, to_json_number


def render(result: Difference | ChangeSet) -> str:
    return to_json(_serialize_changeset(result) if isinstance(result, ChangeSet) else _serialize_difference(result))


def _serialize_changeset(changeset: ChangeSet) -> dict[str, Any]:
    return {
        "changed": changeset.changed,
        "breaking": changeset.breaking,
        "max_change": changeset.max_change,
        "unproved": changeset.is_unproved,
        "old": changeset.old,
        "new": changeset.new,
        "models": [_serialize_model(model) for model in changeset.models],
        "unchanged_models": changeset.unchanged_models,
    }


def _serialize_model(model: ModelChange) -> dict[str, Any]:
    return {
        "breaking": model.breaking,
        "path": model.path,
        "status": model.status,
        "old_path": model.old_path,
        "difference": _serialize_difference(model.difference) if model.difference else None,
        "note": model.note,
    }


def _serialize_difference(difference: Difference) -> dict[str, Any]:
    return {
        "changed": difference.changed,
        "old": difference.old,
        "new": difference.new,
        "breaking": _serialize_changes(difference.breaking),
        "metadata": _serialize_changes(difference.metadata),
        "shared": _serialize_changes(difference.shared),
        "engines": [_serialize_engine(engine) for engine in difference.engines],
        "unchanged_engines": difference.unchanged_engines,
        "warnings": _serialize_changes(difference.warnings),
        "max_change": difference.max_change,
        "unproved": difference.is_unproved,
        "configuration": _serialize_changes(difference.configuration),
    }


def _serialize_changes(changes: Iterable[Change]) -> list[dict[str, Any]]:
    return [
        {"subject": change.subject, "what": change.what, "old": change.old, "new": change.new} for change in changes
    ]


def _serialize_engine(engine: EngineChanges) -> dict[str, Any]:
    return {
        "label": engine.label,
        "id": engine.id,
        "reference": engine.reference,
        "changes": _serialize_changes(engine.changes),
        "outputs": [_serialize_deviation(deviation) for deviation in engine.outputs],
        "limits": [_serialize_limit(limit) for limit in engine.limits],
        "names": {"inputs": engine.names.inputs, "outputs": engine.names.outputs},
    }


def _serialize_deviation(deviation: OutputDeviation) -> dict[str, Any]:
    return {
        "source": deviation.source,
        "rows": deviation.rows,
        "largest": to_json_number(deviation.largest),
        "mean": to_json_number(deviation.mean),
        "output": deviation.output,
        "input": list(map(to_json_number, deviation.input)),
        "old": to_json_number(deviation.old),
        "new": to_json_number(deviation.new),
        "old_span": to_json_number(deviation.old_span),
        "other_class": deviation.other_class,
        "is_label": deviation.is_label,
    }


def _serialize_limit(limit: LimitResult) -> dict[str, Any]:
    return {
        "output": limit.output,
        "limit": to_json_number(limit.limit),
        "verdict": limit.verdict,
        "unproved": limit.is_unproved,
        "source": limit.source,
        "largest": to_json_number(limit.largest),
        "input": list(map(to_json_number, limit.input)),
        "old": to_json_number(limit.old),
        "new": to_json_number(limit.new),
    }
