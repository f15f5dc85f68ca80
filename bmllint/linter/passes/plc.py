"""Checks a model against the calls of the PLC instances that load it."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, cast

from bmllint.core.array_types import Array
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import read_bytes
from bmllint.diagnostics.coverage import CheckKind, CoverageStatus, PlcCall
from bmllint.diagnostics.finding import FileLine
from bmllint.families.xml_model import Model
from bmllint.linter.checker import Checker, UsedEvidence
from bmllint.linter.context import Context
from bmllint.linter.registry import select_rules
from bmllint.model.declaration import AnyModel, EngineAddress
from bmllint.plc.call_events import (
    Call,
    Fp64TreeInput,
    ModelCall,
    ModelCallers,
    ModelLink,
    attach_instance,
    list_unchecked_calls,
)
from bmllint.plc.call_sites import PREDICTIONS, CallSite, PredictionInstance
from bmllint.plc.coverage import PlcReason, locate_call, make_unchecked_record
from bmllint.workspace.document_loader import open_document
from bmllint.workspace.problems import CannotCheck

if TYPE_CHECKING:
    from bmllint.onnx.document import OnnxDocument

# The built-in rules that decide whether a call fits a model. They apply whatever the run selects or plugins add.
_MATCHING_RULES = tuple(f"PLC{number:03}" for number in range(10, 19))
_BINARY_FEATURES = {"nEngineId": "engines", "sEngineRef": "engines", "sCustomAttributeName": "custom attributes"}
_LREAL = 70  # E_MLLDT_FP64_LREAL


def check_plc(checker: Checker) -> None:
    callers = checker.context.inputs.callers
    assert callers
    model = checker.context.model
    for message in callers.unknown_names:
        checker.report_incomplete(CannotCheck(message))
    _add_input_files(checker, callers)
    checked_instances = []
    for link in callers.links:
        instance = link.instance
        checker.coverage += instance.unchecked
        if _check_instance(checker, link):
            checked_instances.append(instance.name)
        elif not instance.unchecked:
            checker.coverage.append(make_unchecked_record(PlcReason.NO_PREDICTION, instance.name))
    if not checked_instances:
        return
    if not (model.inputs and model.outputs):
        checker.coverage.append(make_unchecked_record(PlcReason.UNKNOWN_DIMENSIONS))
    checker.add_coverage(
        CheckKind.PLC, CoverageStatus.CHECKED, PlcReason.INSTANCES_CHECKED, instances=checked_instances
    )


def skip_plc(checker: Checker, callers: ModelCallers) -> None:
    """Record the calls of a model whose file cannot be read."""
    _add_input_files(checker, callers)
    for link in callers.links:
        checker.coverage += list_unchecked_calls(link.instance, [checker.context.name])


def _add_input_files(checker: Checker, callers: ModelCallers) -> None:
    """Add the files that the record hashes. They cover no engine."""
    checker.evidence += [UsedEvidence("plc", path, ()) for path in callers.files]
    checker.evidence += [
        UsedEvidence("model" if path.lower().endswith((".xml", ".onnx")) else "related-configuration", path, ())
        for path in callers.matching_files
    ]


def _check_instance(checker: Checker, link: ModelLink) -> bool:
    """Check the calls of one instance. Return True if a prediction call was checked against the model."""
    instance, model, path = link.instance, checker.context.model, checker.context.name
    if checker.context.inputs.binary_twin:
        instance = instance._replace(calls=[_drop_binary_arguments(checker, instance, site) for site in instance.calls])
    sites = list(instance.calls)
    matched_calls = sites
    if link.other_models or link.loads_unknown or not all(site.is_sure for site in sites):
        sites = list(map(_add_default_values, sites))
        matched_calls = _select_matching_calls(checker, link, sites)
    matched_ids = set(map(id, matched_calls))
    for declared_site, site in zip(instance.calls, sites):
        call = locate_call(instance.name, site.method, site.place)
        if id(site) in matched_ids:
            model_call = ModelCall(instance, site, model, path)
            for subject in (model_call, *_find_fp64_tree_input(checker.context, model_call, declared_site)):
                checker.run_rules(attach_instance(subject, instance))
            _add_checked_call(checker, call, declared_site)
        else:
            checker.run_rules(attach_instance(Call(instance, site), instance))
            checker.coverage.append(make_unchecked_record(PlcReason.CALL_FOR_OTHER_MODEL, call=call))
    return any(map(_is_prediction, matched_calls))


def _drop_binary_arguments(checker: Checker, instance: PredictionInstance, site: CallSite) -> CallSite:
    """Make the arguments unknown that refer to what a .bml file may have in addition to its ONNX source."""
    arguments = dict(site.arguments)
    for parameter, feature in _BINARY_FEATURES.items():
        if (argument := arguments.get(parameter)) and argument.values and 0 not in argument.values:
            cause = f"the {feature} of {checker.context.inputs.binary_twin} cannot be read"
            arguments[parameter] = argument._replace(values=(), defaults=(), unknown_because=cause)
            call = locate_call(instance.name, site.method, site.place)
            checker.coverage.append(make_unchecked_record(PlcReason.UNKNOWN_ARGUMENT, parameter, call, cause=cause))
    return site._replace(arguments=arguments)


def _find_fp64_tree_input(context: Context, call: ModelCall, site: CallSite) -> list[Fp64TreeInput]:
    """Return a subject for the first vectors of a called engine that need fp32 inputs, if `call` passes LREAL."""
    if call.argument("fmtDataInpType").values != (_LREAL,):
        return []
    engines = _find_called_engines(site, list(context.model.addresses.values()))
    for index, comparison in enumerate(context.comparisons):
        if engines is None or comparison.engine.id in engines:
            rows = context.compute_once(_find_fp32_only_rows, context, index)
            if len(rows):
                first_row = FileLine(comparison.path, int(comparison.lines[rows[0]])) if comparison.is_file else None
                return [Fp64TreeInput(call, len(rows), len(comparison.inputs), first_row)]
    return []


def _find_fp32_only_rows(context: Context, comparison_index: int) -> Array:
    from bmllint.comparison.input_rounding import find_fp32_only_rows

    return find_fp32_only_rows(context.comparisons[comparison_index])


def _add_checked_call(checker: Checker, call: PlcCall, site: CallSite) -> None:
    """Record `call` with its engines. Only a prediction covers them for `require`."""
    addresses = list(checker.context.model.addresses.values())
    engines = _find_called_engines(site, addresses)
    is_engine_unknown = engines is None and _is_prediction(site)
    if engines is None:
        engines = [address.id for address in addresses] if is_engine_unknown else []
    checker.add_coverage(
        CheckKind.PLC,
        CoverageStatus.CHECKED,
        PlcReason.CALL_CHECKED,
        engine=engines[0] if len(engines) == 1 else None,
        files=[call.path],
        call=call,
        model=checker.context.name,
        engines=engines,
        is_engine_unknown=is_engine_unknown,
    )
    if _is_prediction(site):
        checker.evidence.append(UsedEvidence("plc", call.path, tuple(engines)))


def _find_called_engines(site: CallSite, addresses: Sequence[EngineAddress]) -> list[int] | None:
    """Return the IDs of the engines that `site` may address, or None if it has no known ID or reference."""
    argument = site.arguments.get("nEngineId") or site.arguments.get("sEngineRef")
    if not (argument and argument.values):
        return None
    for values in (argument.values, argument.defaults):
        if engines := [address.id for address in addresses if address.id in values or address.reference in values]:
            return engines
    return []


def _select_matching_calls(checker: Checker, link: ModelLink, sites: Sequence[CallSite]) -> list[CallSite]:
    """Return the calls that apply to this model. If others may be loaded, one matching prediction suffices."""
    instance, model = link.instance, checker.context.model
    error_counts = {id(site): _count_model_errors(checker, instance, site, model) for site in sites}
    predictions = sorted(filter(_is_prediction, sites), key=lambda site: error_counts[id(site)])
    fitting = [site for site in predictions if not error_counts[id(site)]]
    read_cached = cache(_read_declaration)

    def matches_other_model(site: CallSite) -> bool:
        others = filter(None, map(read_cached, link.other_models))
        return any(not _count_model_errors(checker, instance, site, other) for other in others)

    def is_for_other_model(site: CallSite) -> bool:
        is_ambiguous = site.is_selective or not link.is_sure
        return not site.is_sure or (is_ambiguous and (link.loads_unknown or matches_other_model(site)))

    if not (fitting or link.is_sure) and any(map(matches_other_model, predictions)):
        return []
    getters = [
        site for site in sites if not (_is_prediction(site) or (error_counts[id(site)] and is_for_other_model(site)))
    ]
    # If no call fits, report the closest one that does not belong to another model.
    return (fitting or sorted(predictions, key=matches_other_model)[:1]) + getters


def _count_model_errors(checker: Checker, instance: PredictionInstance, site: CallSite, model: AnyModel) -> int:
    """Return the number of errors that `site` has with `model`, minus those that it has without a model."""

    def count_errors(subject: Call) -> int:
        trial = Checker(select_rules((), _MATCHING_RULES), checker.context, checker.document)
        trial.run_rules(subject)
        return sum(entry.rule.code in _MATCHING_RULES for entry in trial.pending_findings)

    return max(count_errors(ModelCall(instance, site, model, "")) - count_errors(Call(instance, site)), 0)


def _read_declaration(path: str) -> AnyModel | None:
    try:
        document = open_document(path, read_bytes(path))
    except UsageError:
        return None
    if path.lower().endswith(".onnx"):
        return cast("OnnxDocument", document).model
    return None if document.root is None else Model(document.root)


def _is_prediction(site: CallSite) -> bool:
    return site.method in PREDICTIONS


def _add_default_values(site: CallSite) -> CallSite:
    """Add initial values: a variable may be assigned for one model and keep its initial value for another."""
    arguments = {
        name: argument._replace(values=(*argument.values, *argument.defaults))
        for name, argument in site.arguments.items()
    }
    return site._replace(arguments=arguments)
