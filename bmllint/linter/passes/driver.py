"""Runs the pass for each kind of evidence that a model has, and reports missing required evidence."""

from collections.abc import Callable

from bmllint.core.errors import UsageError
from bmllint.core.formatting import format_list
from bmllint.linter.checker import Checker, UsedEvidence
from bmllint.linter.events import MissingEvidence, NotEvaluated
from bmllint.linter.passes.registry import GATE, ONNX, PLC, RECORDING, VECTORS, EvidenceKind
from bmllint.linter.passes.source import check_source_transformations, substitute_source_engine
from bmllint.model.declaration import AnyModel
from bmllint.results.coverage import CheckKind, EvidenceReason, RuntimeReason
from bmllint.workspace.problems import CannotCheck
from bmllint.workspace.skipped_files import BinaryReason
from bmllint.xml.document import DocumentFormat


def check_evidence(checker: Checker) -> None:
    """Passes are imported lazily, so a model without evidence does not load them."""
    settings, inputs = checker.context.settings, checker.context.inputs
    present = [kind for kind in (VECTORS, ONNX, GATE, RECORDING) if kind.is_available(inputs)]
    if VECTORS not in present:
        checker.add_unchecked(CheckKind.VECTORS, EvidenceReason.ABSENT)
    if binary := inputs.binary_twin:
        checker.add_unchecked(CheckKind.NUMBERS, BinaryReason.PARAMETERS, binary, source=inputs.path)
        checker.evidence.append(UsedEvidence("model", binary, ()))
    if (model := checker.model) is None:
        if inputs.callers:
            from bmllint.linter.passes.plc import skip_plc

            skip_plc(checker, inputs.callers)
        return
    is_substituted = substitute_source_engine(checker)
    if not checker.engines:
        _report_skipped_passes(model, checker, present)
    else:
        if VECTORS in present:
            from bmllint.linter.passes.vectors import check_vectors

            _run_pass(checker, VECTORS, lambda checker: check_vectors(checker, inputs.paired_vectors))
        if is_substituted:
            _run_pass(checker, ONNX, check_source_transformations)
        elif ONNX in present:
            from bmllint.linter.passes.onnx import check_onnx

            _run_pass(checker, ONNX, check_onnx)
        if GATE in present and binary and not _has_agreeing_vectors(checker):
            _reject_binary_gates(checker, binary)
        elif GATE in present or settings.input_range or settings.per_engine:
            from bmllint.linter.passes.gates import check_gates

            _run_pass(checker, GATE, check_gates)
        if RECORDING in present:
            from bmllint.linter.passes.recordings import check_recordings

            _run_pass(checker, RECORDING, check_recordings)
    if inputs.callers:
        from bmllint.linter.passes.plc import check_plc

        _run_pass(checker, PLC, check_plc)
    if inputs.generated:
        from bmllint.linter.passes.generated import check_generated_code

        check_generated_code(checker, inputs.generated)
    if settings.runtime_version and not settings.runtime_version.is_library:
        checker.add_unchecked(CheckKind.RUNTIME, RuntimeReason.SETUP_VERSION)
    if settings.require and not checker.is_broken:
        _check_required_evidence(model, checker)


def _has_agreeing_vectors(checker: Checker) -> bool:
    """A snapshot does not count, because it was computed from the source itself."""
    comparisons = [comparison for comparison in checker.context.comparisons if not comparison.is_snapshot]
    return bool(comparisons) and not any(comparison.result.mismatch_mask.any() for comparison in comparisons)


def _reject_binary_gates(checker: Checker, binary: str) -> None:
    from bmllint.linter.passes.gates import record_skipped_gates

    record_skipped_gates(checker)
    checker.run_rules(
        NotEvaluated(
            f"{binary} may have transformations that its source lacks, so {GATE.display_name} count only if "
            "vectors of the deployed model agree with the source; add such vectors, or the XML file"
        )
    )


def _report_skipped_passes(model: AnyModel, checker: Checker, present: list[EvidenceKind]) -> None:
    for kind in present:
        if kind is GATE:
            from bmllint.linter.passes.gates import record_skipped_gates

            record_skipped_gates(checker)
        else:
            checker.add_unchecked(CheckKind(kind.name), EvidenceReason.NOT_EVALUATED)
    # For an auto-discovered ONNX source, the warning about the unknown layout is sufficient.
    if model.unsupported_layout and (
        requested := [k for k in present if k is not ONNX or k.is_configured(checker.context.settings)]
    ):
        checker.run_rules(
            NotEvaluated(
                f"its layout is not known, so {format_list(k.display_name for k in requested)} cannot be checked"
            )
        )


def _run_pass(checker: Checker, kind: EvidenceKind, run_pass: Callable[[Checker], None]) -> None:
    evidence_count, vector_count = len(checker.evidence), checker.vector_count
    try:
        run_pass(checker)
    except UsageError as error:
        checker.report_incomplete(CannotCheck(str(error)))
    if kind.deciding_rule in checker.rules.disabled_codes:  # the files can still cause other findings
        checker.evidence[evidence_count:] = [entry._replace(engines=()) for entry in checker.evidence[evidence_count:]]
        checker.vector_count = vector_count


def _check_required_evidence(model: AnyModel, checker: Checker) -> None:
    settings = checker.context.settings
    is_onnx = checker.document.format is DocumentFormat.ONNX
    for kind in (VECTORS, GATE, PLC, RECORDING) if is_onnx else (VECTORS, ONNX, GATE, PLC, RECORDING):
        covered = {engine for evidence in checker.evidence if evidence.kind == kind.name for engine in evidence.engines}
        uncovered = {
            parameters: address for parameters, address in model.addresses.items() if address.id not in covered
        }
        if kind.name in settings.require and (uncovered or not covered):
            is_disabled = (
                kind.is_available(checker.context.inputs) and kind.deciding_rule in checker.rules.disabled_codes
            )
            names = list(map(str, uncovered.values())) if covered else []
            snapshots = [
                comparison.path
                for comparison in checker.context.comparisons
                if kind is VECTORS and comparison.is_snapshot and comparison.engine.id not in covered
            ]
            checker.run_rules(
                MissingEvidence(
                    kind.name, names, kind.deciding_rule if is_disabled else None, next(iter(snapshots), None)
                ),
                affected_engines=list(map(model.format_engine_label, uncovered)) if covered else (),
            )
