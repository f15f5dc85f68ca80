"""The scalers and class labels that `bmllint prepare` removes from a graph, as entries of its metadata_props."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from bmllint.model.engine import AffineTransform

_INPUT_KEY, _OUTPUT_KEY, _LABELS_KEY = "bmllint.input_transform", "bmllint.output_transform", "bmllint.labels"
TRANSFORM_KEYS = (_INPUT_KEY, _OUTPUT_KEY)


class RemovedSteps(NamedTuple):
    """source(x) = output_transform(graph(input_transform(x))). Each transform has one value per graph column."""

    input_transform: AffineTransform | None = None
    output_transform: AffineTransform | None = None
    labels: tuple[float | str, ...] | None = None  # per class of an MLP


def serialize_removed_steps(steps: RemovedSteps) -> dict[str, str]:
    entries = {
        key: json.dumps({name: values.tolist() for name, values in transform._asdict().items()})
        for key, transform in ((_INPUT_KEY, steps.input_transform), (_OUTPUT_KEY, steps.output_transform))
        if transform
    }
    return entries | ({_LABELS_KEY: json.dumps(steps.labels)} if steps.labels else {})


def parse_removed_steps(metadata: Mapping[str, str]) -> RemovedSteps:
    """Raise ValueError for a malformed entry. Its message can follow "cannot read NAME: "."""
    return RemovedSteps(
        _parse_transform(metadata, _INPUT_KEY), _parse_transform(metadata, _OUTPUT_KEY), _parse_labels(metadata)
    )


def _parse_transform(metadata: Mapping[str, str], key: str) -> AffineTransform | None:
    if key not in metadata:
        return None
    match _parse_json(metadata[key]):
        case {"scalings": scalings, "offsets": offsets} if (
            _is_number_list(scalings) and _is_number_list(offsets) and len(scalings) == len(offsets)
        ):
            return AffineTransform(np.array(scalings), np.array(offsets))
    raise ValueError(f'its metadata entry {key} must have equally long lists of numbers, "scalings" and "offsets"')


def _parse_labels(metadata: Mapping[str, str]) -> tuple[Any, ...] | None:
    if _LABELS_KEY not in metadata:
        return None
    labels = _parse_json(metadata[_LABELS_KEY])
    if _is_number_list(labels) or (isinstance(labels, list) and {*map(type, labels)} == {str}):
        return tuple(labels)
    raise ValueError(f"its metadata entry {_LABELS_KEY} must be a list of numbers or a list of strings")


def _parse_json(text: str) -> Any:
    """Return None if `text` is not JSON. All numbers are parsed as floats."""
    try:
        return json.loads(text, parse_int=float)
    except ValueError, RecursionError:
        return None


def _is_number_list(value: Any) -> bool:
    return isinstance(value, list) and {*map(type, value)} == {float} and bool(np.isfinite(value).all())
