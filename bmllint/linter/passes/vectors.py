"""Checks a model against its vectors."""

from bmllint.comparison.results import UncoveredEngines, UnreadableVectors, VectorsComparison
from bmllint.comparison.vectors import compare_vectors
from bmllint.core.errors import TableError
from bmllint.diagnostics.coverage import CheckKind, CoverageStatus
from bmllint.linter.checker import Checker, UsedEvidence
from bmllint.model.engine import Engine
from bmllint.model.engine_index import EngineIndex
from bmllint.model.evidence_sources import list_evidence_sources
from bmllint.vectors.coverage import VectorsReason
from bmllint.vectors.loader import get_source_name, read_vectors


def check_vectors(checker: Checker, paired_path: str | None) -> None:
    """`paired_path` is `ModelInputs.paired_vectors`, which applies unless the settings name other vectors."""
    context, engines = checker.context, checker.engines
    engine_index = EngineIndex(context.model.addresses.values())
    by_id = {engine.id: engine for engine in engines}
    is_readable = True
    for source, settings in list_evidence_sources("vectors", context.settings, engines, paired_path):
        try:
            # The engine's label words decode the output column.
            engine = by_id.get(engine_index.find_engine_id(settings.default_engine), engines[0])
            vectors = read_vectors(source, engine, engine_index, settings)
            comparisons = list(compare_vectors(source, vectors, engines, context.get_engine_settings))
        except TableError as error:
            is_readable = False
            _report_unreadable(
                checker, UnreadableVectors(get_source_name(source), str(error), error.line, isinstance(source, str))
            )
            continue
        content = source if isinstance(source, str) else vectors.inputs.tobytes() + vectors.outputs.tobytes()
        # A snapshot is hashed like other vectors, but satisfies `require` for no engine.
        engine_ids = () if vectors.is_snapshot else tuple(comparison.engine.id for comparison in comparisons)
        checker.evidence.append(UsedEvidence("vectors", content, engine_ids))
        context.comparisons += comparisons
        for comparison in comparisons:
            checker.vector_count += len(comparison.inputs)
            checker.run_rules(comparison, context.model.format_engine_label(comparison.engine.declared))
    comparisons_by_engine: dict[Engine, list[VectorsComparison]] = {engine: [] for engine in engines}
    for comparison in context.comparisons:
        comparisons_by_engine[comparison.engine].append(comparison)
    for engine, comparisons in comparisons_by_engine.items():
        if comparisons or is_readable:
            _add_engine_coverage(checker, engine, comparisons)
    uncovered = [engine for engine, comparisons in comparisons_by_engine.items() if not comparisons]
    if uncovered and is_readable and context.settings.engine is None:
        checker.run_rules(UncoveredEngines(uncovered))


def _report_unreadable(checker: Checker, vectors: UnreadableVectors) -> None:
    files = [vectors.path] if vectors.is_file else []
    checker.evidence += [UsedEvidence("vectors", path, ()) for path in files]
    checker.add_coverage(
        CheckKind.VECTORS, CoverageStatus.NOT_CHECKED, VectorsReason.UNREADABLE, vectors.path, files=files
    )
    checker.run_rules(vectors)


def _add_engine_coverage(checker: Checker, engine: Engine, comparisons: list[VectorsComparison]) -> None:
    label = checker.context.model.format_engine_label(engine.declared)
    for comparison in comparisons:
        checker.add_coverage(
            CheckKind.VECTORS,
            CoverageStatus.CHECKED,
            VectorsReason.SNAPSHOT_COMPARED if comparison.is_snapshot else VectorsReason.COMPARED,
            label,
            engine=engine.id,
            files=[comparison.path] if comparison.is_file else [],
            row_count=len(comparison.inputs),
        )
    if all(comparison.is_snapshot for comparison in comparisons):
        checker.add_coverage(
            CheckKind.VECTORS,
            CoverageStatus.NOT_CHECKED,
            VectorsReason.SNAPSHOT_ONLY if comparisons else VectorsReason.NO_ROWS,
            label,
            engine=engine.id,
            files=[comparison.path for comparison in comparisons],
        )
