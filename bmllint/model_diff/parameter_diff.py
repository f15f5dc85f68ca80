"""Changes in an engine's parameters, and in the settings that all engines share."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.formatting import format_count, truncate_text
from bmllint.model.difference import expand_transform
from bmllint.model.engine import Engine
from bmllint.model.metadata import EngineEntry
from bmllint.model_diff.result import Change
from bmllint.model_diff.snapshot import ModelSnapshot
from bmllint.model_diff.xml_diff import find_array_change, find_xml_changes, flatten_xml


def find_shared_changes(old: ModelSnapshot, new: ModelSnapshot) -> Iterator[Change]:
    if old.sections and new.sections:
        yield from find_xml_changes(old.sections.configuration, new.sections.configuration, "Configuration/")
        yield from find_xml_changes(old.sections.transformations, new.sections.transformations)
    elif old.engines and new.engines:
        yield from _compare_arrays(
            _get_transform_arrays(old.engines[0]), _get_transform_arrays(new.engines[0]), as_fp32=True
        )
    elif old.read_contents() != new.read_contents():
        yield Change("the file", "has other bytes, and one version cannot be evaluated")


def _get_transform_arrays(engine: Engine) -> dict[str, Array]:
    transforms = (
        ("InputTransformation", engine.input_transform, engine.input_count),
        ("OutputTransformation", engine.output_transform, engine.output_count),
    )
    return {
        f"{tag}/{name}": values
        for tag, transform, size in transforms
        for name, values in expand_transform(transform, size)._asdict().items()
    }


def find_engine_changes(
    old: ModelSnapshot, new: ModelSnapshot, before: EngineEntry, after: EngineEntry
) -> Sequence[Change]:
    if old.sections and new.sections:
        return _compare_xml_engines(before, after)
    return _compare_onnx_engines(before, after, new_is_onnx=new.sections is None)


def _compare_xml_engines(old: EngineEntry, new: EngineEntry) -> Sequence[Change]:
    if (
        old.engine
        and new.engine
        and (changes := list(_compare_architecture_and_arrays(old.engine, new.engine, as_fp32=False)))
    ):
        return changes
    # The element has more content than the arrays, and an invalid or unsupported engine has no arrays.
    old_content, new_content = (flatten_xml(entry.declared.node.element) for entry in (old, new))
    if old.address and new.address and old.declared.engine_type == new.declared.engine_type:
        # The rest of the name only links an engine to its address, which is compared on its own.
        old_content.pop("engine", None)
        new_content.pop("engine", None)
    return list(find_xml_changes(old_content, new_content, "Parameters/"))


def _compare_onnx_engines(old: EngineEntry, new: EngineEntry, new_is_onnx: bool) -> Sequence[Change]:
    """Between two engines of which at least one is from an ONNX file, which holds fp32 numbers."""
    if not (old.engine and new.engine):
        return []
    actual, expected = (old.engine, new.engine) if new_is_onnx else (new.engine, old.engine)
    is_comparable = actual.family is expected.family and actual.input_count == expected.input_count
    if not is_comparable or actual.family.structures_differ(actual, expected):
        return list(_compare_architecture_and_arrays(old.engine, new.engine, as_fp32=True))
    # The arrays cannot be compared directly, because the two formats may number the nodes differently.
    counts = actual.family.compare_parameters(actual, expected, 0)
    changes = []
    for example in [*counts.examples, *counts.tie_examples[:1]]:
        what = "changed" if example in counts.examples else "changed between x < t and x <= t"
        changes.append(
            Change(example.description, what, *(example.actual, example.expected)[:: 1 if new_is_onnx else -1])
        )
    if (count := counts.differing + counts.ties) > len(changes):
        changes.insert(
            0, Change("parameters", f"differ in {count:,} of {format_count(counts.total, 'value')}, such as these")
        )
    return changes


def _compare_architecture_and_arrays(old: Engine, new: Engine, as_fp32: bool) -> Iterator[Change]:
    shapes = old.describe_architecture(), new.describe_architecture()
    if shapes[0] != shapes[1]:
        yield Change("architecture", "changed", *(f"({truncate_text(shape, 200)})" for shape in shapes))
    yield from _compare_arrays(old.arrays(), new.arrays(), as_fp32)


def _compare_arrays(old: Mapping[str, Array], new: Mapping[str, Array], as_fp32: bool) -> Iterator[Change]:
    for name in {**old, **new}:
        if name not in old or name not in new:
            yield Change(name, "added" if name in new else "removed")
            continue
        before, after = old[name], new[name]
        if as_fp32 and before.dtype.kind == "f":
            before, after = before.astype(np.float32), after.astype(np.float32)
        if change := find_array_change(name, before, after):
            yield change
