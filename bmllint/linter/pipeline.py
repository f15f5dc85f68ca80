"""The stages of one file's check:

bytes -> document -> schema -> declaration -> structural rules -> engines -> numeric rules -> evidence

For an ONNX model, the graph rules replace the schema and the structural rules.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np

from bmllint.config.settings import Settings
from bmllint.core.filesystem import InMemoryFile
from bmllint.core.formatting import format_list
from bmllint.diagnostics.finding import Severity
from bmllint.families.xml_model import Model
from bmllint.linter.blocking import ALL_ENGINES, attribute_to_engines, group_blocking_findings
from bmllint.linter.checker import Checker, PendingFinding, UsedEvidence
from bmllint.linter.context import Context
from bmllint.linter.events import BuiltEngines, NotEvaluated
from bmllint.linter.passes.driver import check_evidence
from bmllint.linter.passes.source import import_source_dimensions, import_source_labels
from bmllint.linter.registry import RuleSet, select_rules
from bmllint.model.declaration import AnyModel
from bmllint.results.coverage import CheckKind, FileReason, NumbersReason, RulesReason, RuntimeReason, StructureReason
from bmllint.workspace.document_loader import open_document
from bmllint.workspace.model_inputs import ModelInputs
from bmllint.xml.document import Document, DocumentFormat

if TYPE_CHECKING:
    from bmllint.onnx.document import OnnxDocument
    from bmllint.onnx.external_data import ExternalDataReader

type PipelineStage = Callable[[Checker], None]


def check_document(inputs: ModelInputs, document: Document, rules: RuleSet) -> Checker:
    context = Context(inputs.path, inputs.settings, inputs)
    return run_stages_or_raise(Checker(rules, context, document), MODEL_STAGES + EVIDENCE_STAGES)


def load_structure(
    path: str,
    data: bytes,
    settings: Settings | None = None,
    read_beside: ExternalDataReader | None = None,
    source: str | InMemoryFile | None = None,
) -> Checker:
    """Build the declaration and the engines, without the numeric rules and the evidence passes.

    An XML file takes its labels, and the dimensions of an unknown layout, from the ONNX file `source`.
    """
    context = Context(path, (Settings(names=settings.names) if settings else Settings())._replace(onnx=source))
    checker = Checker(select_rules(()), context, open_document(path, data, read_beside))
    read_declaration = partial(_read_declaration, frugal=False)
    stages = (read_declaration, import_source_dimensions, _check_structure, _build_engines, import_source_labels)
    return run_stages_or_raise(checker, stages)


def run_stages(checkers: Sequence[Checker], stages: Iterable[PipelineStage]) -> None:
    """Run each stage on all files before the next stage. CPU cache locality makes this about 25% faster."""
    # Invalid models overflow. The rules report that, so numpy's warnings are suppressed.
    with np.errstate(all="ignore"):
        for stage in stages:
            for checker in checkers:
                try:
                    if checker.failure is None:
                        stage(checker)
                except Exception as error:
                    checker.failure = error


def run_stages_or_raise(checker: Checker, stages: Iterable[PipelineStage]) -> Checker:
    """Run `stages`, then re-raise the exception of any failed stage, including an earlier one."""
    run_stages([checker], stages)
    if checker.failure:
        raise checker.failure
    return checker


def _read_declaration(checker: Checker, frugal: bool = True) -> None:
    document = checker.document
    if checker.rules.disabled_codes:
        checker.add_unchecked(CheckKind.RULES, RulesReason.DISABLED, codes=checker.rules.disabled_codes)
    if document.unreadable:
        checker.run_rules(document.unreadable)
        checker.add_unchecked(CheckKind.FILE, FileReason.UNREADABLE)
        _fail_if_hidden(
            checker, [entry.rule.code for entry in checker.pending_findings if not _is_reported_as_error(entry)]
        )
    else:
        model: AnyModel | None
        if document.format is DocumentFormat.ONNX:
            model = cast("OnnxDocument", document).model
        else:
            assert document.root is not None
            model = Model(document.root, frugal)
        assert model
        checker.model = checker.context.model = model


def _check_structure(checker: Checker) -> None:
    if isinstance(checker.model, Model):
        _check_xml(checker.model, checker)
    elif checker.model:
        _check_graph(checker)


def _check_graph(checker: Checker) -> None:
    from bmllint.linter.passes.onnx import check_thresholds, drop_xml_only_vectors

    document = cast("OnnxDocument", checker.document)
    assert document.model
    model = document.model
    checker.run_rules_on_each([model.conversion, model])
    check_thresholds(checker, model)
    checker.add_checked(CheckKind.STRUCTURE, StructureReason.GRAPH)
    if model.further_outputs:
        checker.add_unchecked(CheckKind.STRUCTURE, StructureReason.FURTHER_OUTPUTS, outputs=model.further_outputs)
    if model.unsupported_layout:
        checker.add_unchecked(CheckKind.NUMBERS, NumbersReason.UNSUPPORTED_GRAPH, model.unsupported_layout[0])
    if checker.context.settings.runtime_version:
        checker.add_unchecked(CheckKind.RUNTIME, RuntimeReason.NOT_CONVERTED)
    drop_xml_only_vectors(checker)
    directory = os.path.dirname(checker.context.path)
    checker.evidence += [
        UsedEvidence("weights", os.path.join(directory, name), (0,)) for name in document.external_files
    ]


def _check_xml(model: Model, checker: Checker) -> None:
    checker.run_rules_on_each(model.parse_errors)
    checker.run_rules(model)
    checker.run_rules_on_each(model.custom_attributes)
    if model.distributor:
        checker.run_rules(model.distributor)
    for parameters in model.parameters:
        checker.run_rules_on_each([*parameters.get_matrices(), parameters], model.format_engine_label(parameters))
    if checker.pending_findings and len(model.parameters) > 1:
        checker.pending_findings = attribute_to_engines(model, checker.pending_findings)
    checker.add_checked(CheckKind.STRUCTURE, StructureReason.SCHEMA)
    if model.unsupported_layout:
        checker.add_unchecked(CheckKind.STRUCTURE, StructureReason.UNKNOWN_LAYOUT, model.unsupported_layout[0])
    else:
        checker.add_checked(CheckKind.STRUCTURE, StructureReason.CONSISTENCY)


def _build_engines(checker: Checker) -> None:
    if (model := checker.model) is None:
        return
    blocking = group_blocking_findings(model, checker.pending_findings)
    global_blocking = blocking.get(ALL_ENGINES, [])
    unbuilt = []
    for parameters in model.parameters:
        if global_blocking or parameters in blocking or checker.blocking_rule_crashed:
            unbuilt.append(parameters)
        elif parameters in model.addresses and (engine := model.build_engine(parameters)):
            if any(names := checker.context.settings.names):
                engine.names = names.drop_mismatched(engine.input_count, engine.output_count)
            checker.context.engines.append(engine)
    checker.context.engines.sort(key=lambda engine: engine.id)
    if unbuilt or global_blocking:
        is_partial = len(unbuilt) < len(model.parameters)
        labels = [model.format_engine_label(parameters) for parameters in unbuilt if is_partial]
        checker.add_unchecked(CheckKind.NUMBERS, NumbersReason.INVALID_ENGINES, labels=labels)
        causes = {label: blocking[parameters] for label, parameters in zip(labels, unbuilt)} or {
            "": global_blocking + [entry for parameters in unbuilt for entry in blocking.get(parameters, [])]
        }
        for label, entries in causes.items():
            if not any(map(_is_reported_as_error, entries)):
                _fail_if_hidden(checker, [entry.rule.code for entry in entries], label)


def _is_reported_as_error(entry: PendingFinding) -> bool:
    return entry.severity is Severity.ERROR


def _fail_if_hidden(checker: Checker, codes: list[str], engine: str = "") -> None:
    if codes:
        checker.run_rules(
            NotEvaluated(f"it breaks {format_list(sorted(set(codes)))}, which this run does not count as an error"),
            engine,
        )


def _check_numbers(checker: Checker) -> None:
    engines = checker.context.engines
    for engine in engines:
        checker.run_rules(engine, checker.context.model.format_engine_label(engine.declared))
    if engines:
        checker.run_rules(BuiltEngines(engines))
        checker.add_checked(CheckKind.NUMBERS, NumbersReason.SAMPLED, engine_count=len(engines))


MODEL_STAGES: tuple[PipelineStage, ...] = (
    _read_declaration,
    import_source_dimensions,
    _check_structure,
    _build_engines,
    _check_numbers,
)
EVIDENCE_STAGES: tuple[PipelineStage, ...] = (import_source_labels, check_evidence)
