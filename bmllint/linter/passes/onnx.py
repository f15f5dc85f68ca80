"""Checks a model against its ONNX source."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bmllint.comparison.onnx.results import IncomparableSource, InfiniteThresholds, MissingScaler, ParityResult
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import InMemoryFile, is_same_file, read_bytes
from bmllint.families.xml_model import Model
from bmllint.linter.checker import Checker, UsedEvidence
from bmllint.model.declaration import AnyModel
from bmllint.model.engine import Engine
from bmllint.model.engine_index import EngineIndex
from bmllint.model.evidence_sources import list_evidence_sources
from bmllint.results.coverage import CheckKind, OnnxReason
from bmllint.xml.document import Document

if TYPE_CHECKING:
    from bmllint.onnx.model import OnnxModel


def check_onnx(checker: Checker) -> None:
    context = checker.context
    engine_index = EngineIndex(context.model.addresses.values())
    configured_sources = list_evidence_sources("onnx", context.settings, checker.engines)
    compared: list[Engine] = []
    for path_or_bytes, settings in configured_sources:
        engine_id = engine_index.find_engine_id(settings.default_engine)
        compared += _compare_with_source(
            checker, path_or_bytes, [engine for engine in checker.engines if engine.id == engine_id], True
        )
    paired = context.inputs.paired_onnx
    if paired and not any(
        isinstance(path_or_bytes, str) and is_same_file(path_or_bytes, paired)
        for path_or_bytes, _ in configured_sources
    ):
        compared += _compare_with_source(
            checker, paired, [e for e in checker.engines if context.get_engine_settings(e).onnx is None], False
        )
    compared_ids = {engine.id for engine in compared}
    if others := [engine for engine in checker.engines if engine.id not in compared_ids]:
        checker.add_unchecked(
            CheckKind.ONNX,
            OnnxReason.NOT_COMPARED,
            labels=[label for engine in others if (label := context.model.format_engine_label(engine.declared))],
            is_engine_selectable=bool(context.settings.onnx) and len(checker.engines) > 1,
        )


def check_thresholds(checker: Checker, model: OnnxModel) -> None:
    checker.run_rules_on_each(
        InfiniteThresholds(values.place, values.non_finite_count) for values in model.infinite_thresholds
    )


def drop_xml_only_vectors(checker: Checker) -> None:
    """Skip an ONNX model's discovered vectors if its sibling XML adds a transformation, which they include."""
    context = checker.context
    xml_path, vectors_path = context.inputs.paired_onnx, context.inputs.paired_vectors
    context.inputs = context.inputs._replace(paired_onnx=None)
    if xml_path and vectors_path and not context.settings.vectors and _adds_transformation(xml_path, context.model):
        checker.add_unchecked(CheckKind.VECTORS, OnnxReason.VECTORS_OF_XML, vectors_path, xml_path=xml_path)
        context.inputs = context.inputs._replace(paired_vectors=None)


def _adds_transformation(xml: str, source: AnyModel) -> bool:
    try:
        document = Document(read_bytes(xml))
    except UsageError:  # reported by the XML file's check
        return False
    if document.root is None:
        return False
    converted = Model(document.root)
    return bool(
        (converted.input_transformation and not source.input_transformation)
        or (converted.output_transformation and not source.output_transformation)
    )


def _compare_with_source(
    checker: Checker, path_or_bytes: str | InMemoryFile, engines: Sequence[Engine], is_explicit: bool
) -> list[Engine]:
    """Compare the source with `engines`, any of which may match it. Return the engines that have a result."""
    from bmllint.comparison.onnx.compare import ParityCheck, compare_engines
    from bmllint.comparison.onnx.runtime import ComparisonError
    from bmllint.comparison.onnx.source import OnnxSource

    if not engines:
        return []
    context = checker.context
    source = None
    try:
        source = context.compute_once(OnnxSource, path_or_bytes)
        pairs = []
        for engine in engines:
            engine_settings = context.get_engine_settings(engine)
            pairs.append(
                ParityCheck(
                    source,
                    engine,
                    context.model,
                    context.get_input_box(engine),
                    (engine_settings.atol, engine_settings.rtol),
                )
            )
        outcomes = compare_engines(pairs)
    except (ComparisonError, UsageError) as reason:
        if is_explicit and isinstance(reason, UsageError):
            raise
        checker.run_rules(
            IncomparableSource(
                path_or_bytes.name if isinstance(path_or_bytes, InMemoryFile) else path_or_bytes,
                str(reason),
                is_explicit,
                is_damaged=source is None,
            )
        )
        return []
    paths = [file for file in source.files if isinstance(file, str)]
    for engine, results in outcomes.items():
        label = context.model.format_engine_label(engine.declared)
        checker.run_rules_on_each(_attach_fixes(checker, results), label)
        checker.add_checked(
            CheckKind.ONNX, OnnxReason.COMPARED, label, engine=engine.id, files=paths, source=source.display_name
        )
    ids = tuple(engine.id for engine in outcomes)
    checker.evidence += [UsedEvidence("onnx", file, ids) for file in source.files]
    return list(outcomes)


def _attach_fixes(checker: Checker, results: list[ParityResult]) -> list[ParityResult]:
    """Add the edit that inserts the missing scalers, if all other parameters were compared and are equal.

    The engines of a merged file share the transformations, so the source of one engine does not determine them.
    """
    model = checker.context.model
    scalers = [result for result in results if isinstance(result, MissingScaler) and result.is_only_fault]
    if not (scalers and isinstance(model, Model)) or model.unsupported_layout or len(model.parameters) > 1:
        return results
    from bmllint.comparison.onnx.transformation_fix import create_insertion

    fix = [create_insertion(checker.document.source, model, scalers)]
    return [result._replace(fix=fix) if isinstance(result, MissingScaler) else result for result in results]
