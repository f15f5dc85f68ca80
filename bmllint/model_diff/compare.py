"""Combines the interface, parameter and output comparisons of two models."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from bmllint.core.errors import UsageError
from bmllint.core.formatting import quote_text
from bmllint.core.signal_names import SignalNames
from bmllint.model.metadata import EngineEntry
from bmllint.model_diff import interface_diff as interface
from bmllint.model_diff.interface_diff import ClassifiedChange, EnginePairing
from bmllint.model_diff.output_deviation import DeviationChecker
from bmllint.model_diff.parameter_diff import find_engine_changes, find_shared_changes
from bmllint.model_diff.result import (
    Change,
    Difference,
    EngineChanges,
    LimitResult,
    LimitStatus,
    OutputDeviation,
    find_worst_status,
)
from bmllint.model_diff.snapshot import ModelSnapshot, XmlSections
from bmllint.model_diff.xml_diff import find_xml_changes


@np.errstate(all="ignore")
def compare_models(
    old: ModelSnapshot, new: ModelSnapshot, configuration_changes: Sequence[ClassifiedChange] = ()
) -> Difference:
    """Compare two models under the settings of `new`."""
    pairing = interface.pair_engines(old.engine_entries, new.engine_entries)
    shared = list(find_shared_changes(old, new))
    classified = list(_classify_changes(old, new, pairing))
    changes = {new_item: find_engine_changes(old, new, old_item, new_item) for old_item, new_item in pairing.pairs}
    changed_pairs = [(old_item, new_item) for old_item, new_item in pairing.pairs if shared or changes[new_item]]
    graph_changes = []
    if not (old.sections or new.sections) and old.engines and new.engines:
        from bmllint.model_diff.graph_diff import find_graph_changes  # loads onnx

        is_explained = bool(changed_pairs) or any(is_breaking for is_breaking, _ in classified)
        graph_changes = list(find_graph_changes(old, new, is_explained))
        classified += [(True, change) for is_breaking, change in graph_changes if is_breaking]
    warnings = list(_check_model_version(old, new)) if shared or changed_pairs else []
    try:
        measured = _measure_deviations(old, new, changed_pairs)
    except UsageError as error:
        # Vectors and ranges often do not fit after a breaking change; report that change instead.
        if not any(breaking_flag for breaking_flag, _ in (*classified, *configuration_changes)):
            raise
        measured = {}
        warnings.append(Change("the outputs", "are not compared", None, str(error)))
    engines, statuses = [], [LimitStatus.UNMEASURED] * bool(graph_changes)
    shared += [change for is_breaking, change in graph_changes if not is_breaking]
    for _, entry in changed_pairs:
        outputs, limits = measured.get(entry, ([], []))
        statuses += [limit.verdict for limit in limits] if outputs else [LimitStatus.UNMEASURED]
        if changes[entry] or outputs:
            engine_id, reference = entry.address or (None, None)
            names = entry.engine.names if entry.engine else SignalNames()
            engines.append(EngineChanges(str(entry), engine_id, reference, changes[entry], outputs, limits, names))

    if classified or shared or engines or (new.is_broken and not old.is_broken):
        classified[:0] = _check_evaluable(new, bool(shared or engines))
    elif new.errors:
        warnings.append(Change("both files", "have errors, such as", None, new.errors[0].message))
    if bool(old.sections) != bool(new.sections):
        warnings.append(Change("versions and custom attributes", "are not compared, since an ONNX file has none"))
    breaking, metadata = (
        [change for breaking_flag, change in classified if breaking_flag is is_breaking]
        for is_breaking in (True, False)
    )
    unchanged = len(pairing.pairs) - len(engines)
    if shared and not (old.sections and new.sections) and not (old.engines and new.engines):
        unchanged = 0  # only the bytes were compared, and they differ
    breaking += [change for is_breaking, change in configuration_changes if is_breaking]
    configuration = [change for is_breaking, change in configuration_changes if not is_breaking]
    has_limit = new.inputs.settings.max_change is not None
    status = find_worst_status(statuses) if has_limit else None
    return Difference(
        old.name, new.name, breaking, metadata, shared, engines, unchanged, warnings, status, configuration, has_limit
    )


def _measure_deviations(
    old: ModelSnapshot, new: ModelSnapshot, pairs: Sequence[tuple[EngineEntry, EngineEntry]]
) -> dict[EngineEntry, tuple[list[OutputDeviation], list[LimitResult]]]:
    if not new.engines or (old.metadata.inputs, old.metadata.outputs) != (new.metadata.inputs, new.metadata.outputs):
        return {}
    engines = {
        new_item: (old_item.engine, new_item.engine)
        for old_item, new_item in pairs
        if old_item.engine and new_item.engine
    }
    checker = DeviationChecker(old, new, is_needed=bool(engines))
    return {entry: checker.measure(*pair) for entry, pair in engines.items()}


def _classify_changes(old: ModelSnapshot, new: ModelSnapshot, pairing: EnginePairing) -> Iterator[ClassifiedChange]:
    yield from interface.find_signature_changes(old.metadata, new.metadata)
    addresses = list(interface.find_address_changes(pairing))
    yield from addresses
    yield from interface.find_label_changes(pairing)
    if old.sections and new.sections:
        yield from _find_section_changes(old.sections, new.sections, bool(addresses))
        yield from _find_error_changes(old, new)


def _find_section_changes(old: XmlSections, new: XmlSections, addresses_changed: bool) -> Iterator[ClassifiedChange]:
    others = [*find_xml_changes(old.description, new.description, "ModelDescription/")]
    others += find_xml_changes(old.rest, new.rest)
    if not addresses_changed:  # otherwise these would duplicate the address changes
        others += find_xml_changes(old.distributor, new.distributor, "IODistributor/")
    yield from ((False, change) for change in others)
    yield from interface.find_producer_changes(old.pti, new.pti)
    yield from interface.find_attribute_changes(old.custom, new.custom)


def _find_error_changes(old: ModelSnapshot, new: ModelSnapshot) -> Iterator[ClassifiedChange]:
    """The reader recovers from a misspelt tag, so only its error shows that the file has changed."""
    if not new.is_broken and (new_error := _find_exclusive_error(new, old)):
        # With an unsupported layout no engine is built, so the error is assumed to be blocking.
        yield bool(new.model.unsupported_layout), Change("the new file", "has a new error", None, new_error)
    if fixed_error := _find_exclusive_error(old, new):
        yield False, Change("the new file", "no longer has the error", fixed_error)


def _find_exclusive_error(snapshot: ModelSnapshot, other: ModelSnapshot) -> str | None:
    shared = {error.rule for error in other.errors}
    return next((error.message for error in snapshot.errors if error.rule not in shared), None)


def _check_evaluable(new: ModelSnapshot, parameters_changed: bool) -> Iterator[ClassifiedChange]:
    if new.is_broken:
        yield True, Change("the new file", "cannot be evaluated", None, new.first_error)
    elif new.model.unsupported_layout and parameters_changed:
        what = "cannot be evaluated, so its dimensions may have changed; bmllint does not know the layout of"
        yield True, Change("the new file", what, None, new.model.unsupported_layout[0])


def _check_model_version(old: ModelSnapshot, new: ModelSnapshot) -> Iterator[Change]:
    old_item, new_item = old.metadata.model_version, new.metadata.model_version
    if old_item is None or new_item is None:
        return
    old_parts, new_parts = ([int(part) for part in re.findall(r"[0-9]{1,18}", text)] for text in (old_item, new_item))
    if old_item == new_item:
        yield Change(
            "str_modelVersion", "is unchanged, although the parameters have changed", None, quote_text(new_item)
        )
    elif new_parts and new_parts < old_parts:
        yield Change(
            "str_modelVersion",
            "is lower, although the parameters have changed",
            quote_text(old_item),
            quote_text(new_item),
        )
