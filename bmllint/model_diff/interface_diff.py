"""What the PLC program relies on: dimensions, engine addresses, custom attributes and the required version."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from bmllint.core.class_labels import ClassLabels
from bmllint.core.formatting import format_value, format_vector, quote_text
from bmllint.core.twincat_version import parse_version
from bmllint.model.engine import Engine
from bmllint.model.metadata import EngineEntry, ModelMetadata
from bmllint.model_diff.result import Change
from bmllint.model_diff.xml_diff import FlatXml, find_xml_changes

type ClassifiedChange = tuple[bool, Change]  # True where the change can break the PLC program

# In order of decreasing reliability. A key of None matches nothing.
_PAIRING_KEYS: tuple[Callable[[EngineEntry], Hashable], ...] = (
    lambda entry: entry.address and entry.address.reference,
    lambda entry: entry.address and entry.address.id,
    lambda entry: entry.declared.full_name or "",
)


class EnginePairing(NamedTuple):
    pairs: list[tuple[EngineEntry, EngineEntry]]
    removed: list[EngineEntry]
    added: list[EngineEntry]


def pair_engines(old: Sequence[EngineEntry], new: Sequence[EngineEntry]) -> EnginePairing:
    partners: dict[EngineEntry, EngineEntry] = {}
    for compute_key in _PAIRING_KEYS:
        unmatched: dict[Hashable, deque[EngineEntry]] = defaultdict(deque)
        taken = set(partners.values())
        for entry in old:
            if entry not in taken and (key := compute_key(entry)) is not None:
                unmatched[key].append(entry)
        for entry in new:
            if entry not in partners and (queue := unmatched.get(compute_key(entry))):
                partners[entry] = queue.popleft()
    taken = set(partners.values())
    return EnginePairing(
        [(partners[entry], entry) for entry in new if entry in partners],
        [entry for entry in old if entry not in taken],
        [entry for entry in new if entry not in partners],
    )


def find_address_changes(pairing: EnginePairing) -> Iterator[ClassifiedChange]:
    for entry in pairing.removed:
        yield True, Change(str(entry), "removed")
    for old, new in pairing.pairs:
        if old.address and new.address:
            if old.address.id != new.address.id:
                yield True, Change(str(old), "changed its ID", str(old.address.id), str(new.address.id))
            if old.address.reference != new.address.reference:
                before, after = (
                    quote_text(name) if name else "none" for name in (old.address.reference, new.address.reference)
                )
                yield (
                    bool(old.address.reference),
                    Change(f"engine {old.address.id}", "changed its reference", before, after),
                )
        elif old.address or new.address:
            yield bool(old.address), Change(str(old), "lost its ID" if old.address else "gained an ID")
    for entry in pairing.added:
        yield False, Change(str(entry), "added")


def find_signature_changes(old: ModelMetadata, new: ModelMetadata) -> Iterator[ClassifiedChange]:
    signatures = [
        {"family": metadata.family_title or metadata.model_name, "inputs": metadata.inputs, "outputs": metadata.outputs}
        for metadata in (old, new)
    ]
    for subject, before in signatures[0].items():
        after = signatures[1][subject]
        # An unreadable value is reported as an error of its file.
        if before is not None and after is not None and str(before).lower() != str(after).lower():
            yield True, Change(subject, "changed", format_value(before), format_value(after))


def find_label_changes(pairing: EnginePairing) -> Iterator[ClassifiedChange]:
    """The PLC program relies on each label's number, and on the class of each score."""
    for old, new in pairing.pairs:
        if old.engine and new.engine:
            # An XML file without a source has no graph labels, which is no evidence of a change.
            has_graph_labels = bool(old.declared.class_labels.numbers and new.declared.class_labels.numbers)
            before, after = (_get_labels(engine, has_graph_labels) for engine in (old.engine, new.engine))
            if before == after:
                after = _match_prototypes(old.engine, new.engine) or after
            if before != after:
                verb = "reordered" if set(before.values) == set(after.values) else "changed"
                formatted = (_format_labels(labels) for labels in (before, after))
                yield (
                    True,
                    Change(str(new), f"{verb} its class labels", *formatted),
                )


def _match_prototypes(old: Engine, new: Engine) -> ClassLabels | None:
    """Return the label that `new` gives to each class of `old`, if that is a permutation of the labels."""
    prototypes = old.get_class_prototypes()
    if prototypes is None or old.input_count != new.input_count or new.labels is None:
        return None
    labels = new.predict(old.invert_input_transform(prototypes))[:, 0].tolist()
    return ClassLabels.from_values(labels) if sorted(labels) == sorted(old.output_labels.tolist()) else None


def _get_labels(engine: Engine, has_graph_labels: bool) -> ClassLabels:
    return engine.class_labels if has_graph_labels else ClassLabels.from_values(engine.output_labels)


def _format_labels(labels: ClassLabels) -> str:
    if labels.words:
        return f"[{labels.format_labels(labels.numbers, 'and', 20)}]"
    return format_vector(labels.numbers, 20, 17) if labels.numbers else "none"


def find_attribute_changes(old: FlatXml, new: FlatXml) -> Iterator[ClassifiedChange]:
    prefix = "custom attribute "
    retyped = {path for path in old.keys() & new.keys() if old[path].type != new[path].type}
    for path, entry in old.items():
        if path in retyped:
            formatted = (f"{content[path].type} {content[path]}" for content in (old, new))
            yield entry.is_attribute, Change(prefix + path, "changed its type", *formatted)
    before, after = ({path: entry for path, entry in content.items() if path not in retyped} for content in (old, new))
    for change in find_xml_changes(before, after, prefix):
        path = change.subject.removeprefix(prefix)
        yield path not in new and old[path].is_attribute, change


def find_producer_changes(old: FlatXml, new: FlatXml) -> Iterator[ClassifiedChange]:
    for change in find_xml_changes(old, new, "PTI/"):
        yield change.subject == "PTI/requiredVersion" and _may_require_newer_version(old, new), change


def _may_require_newer_version(old: FlatXml, new: FlatXml) -> bool:
    if "requiredVersion" not in new:
        return False
    before, after = (
        parse_version(pti["requiredVersion"].text if "requiredVersion" in pti else "") for pti in (old, new)
    )
    return not (before and after and before.is_library == after.is_library and after.number <= before.number)
