"""Verifies the configured gates: output ranges, labels and requirements."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bmllint.comparison.results import VectorsComparison
from bmllint.config.ranges import SignalRange
from bmllint.config.settings import Settings
from bmllint.core.array_types import Box
from bmllint.core.class_labels import Label, format_label_value
from bmllint.core.errors import UsageError
from bmllint.core.formatting import format_list, format_suggestion
from bmllint.core.progress import show_progress_bar
from bmllint.linter.checker import Checker, UsedEvidence
from bmllint.linter.gate_events import DeclaredRange, GateEvent, InvalidRangeAttribute
from bmllint.model.engine import Engine
from bmllint.model.input_box import RangeAttributeError, resolve_input_box
from bmllint.results.coverage import CheckKind, EvidenceReason, GateReason
from bmllint.results.gate_result import GateResult, GateStatus, format_gate_name
from bmllint.verification.specification import Specification
from bmllint.workspace.problems import CannotCheck


class _GateKey(NamedTuple):
    """Identifies a gate across engines. The fields are the parameters of its coverage record."""

    name: str | None
    origin: str | None
    has_labels: bool


class GateSpec(NamedTuple):
    """One configured gate, with either an output range or labels."""

    name: str | None
    origin: str | None
    input_range: SignalRange | None  # None selects the model's input range
    output_range: SignalRange | None = None
    labels: tuple[Label, ...] | None = None

    @property
    def title(self) -> str:
        return format_gate_name(*self.key)

    @property
    def key(self) -> _GateKey:
        return _GateKey(self.name, self.origin, self.labels is not None)


def check_gates(checker: Checker) -> None:
    gate_pass = _GatePass(checker)
    for engine in checker.engines:
        gate_pass.check_engine(engine)
    gate_pass.record_coverage()


def record_skipped_gates(checker: Checker) -> None:
    """Record each configured gate of a model that has no engine."""
    settings = checker.context.settings
    variants = [settings, *map(settings.apply_engine_overrides, settings.per_engine)]
    for key in dict.fromkeys(spec.key for variant in variants for spec in iter_gate_specs(variant)):
        checker.add_unchecked(CheckKind.GATE, EvidenceReason.NOT_EVALUATED, **key._asdict())


class _GatePass:
    """Engines usually share gates, so problems that prevent a proof are collected and reported once."""

    def __init__(self, checker: Checker) -> None:
        self._checker, self._context = checker, checker.context
        self._problems: dict[InvalidRangeAttribute | CannotCheck, None] = {}
        self._unverified: dict[_GateKey, None] = {}
        self._verified_engine_ids: defaultdict[_GateKey, set[int]] = defaultdict(set)
        self._covered_engine_ids: set[int] = set()
        self._comparisons: defaultdict[Engine, list[VectorsComparison]] = defaultdict(list)
        for comparison in self._context.comparisons:
            self._comparisons[comparison.engine].append(comparison)

    def check_engine(self, engine: Engine) -> None:
        checker, context = self._checker, self._context
        settings, label = context.get_engine_settings(engine), context.model.format_engine_label(engine.declared)
        engine_box = None
        try:
            if settings.input_range:
                engine_box = resolve_input_box(settings.input_range, context.model, engine)
                checker.run_rules(DeclaredRange(engine, engine_box, self._comparisons[engine]), label)
        except UsageError as error:
            self._add_problem(error, str(error))
        for spec in iter_gate_specs(settings):
            lacks_range = settings.input_range and not engine_box and (not spec.input_range or spec.input_range.names)
            result = None
            try:
                if not (context.interrupted or lacks_range):
                    result = self._verify_gate(spec, engine, engine_box, settings.effort)
            except UsageError as error:
                self._add_problem(error, f"cannot prove {spec.title}: {error}")
            if result is None:
                self._unverified[spec.key] = None
                continue
            context.gates.append(result)
            checker.run_rules(GateEvent(engine, result), label)
            if result.status is GateStatus.UNDECIDED:
                self._unverified[spec.key] = None
            else:
                self._verified_engine_ids[spec.key].add(engine.id)
            # Only a finite limit over the full input range satisfies `require = ["output-range"]`.
            if not spec.input_range and (result.labels or np.isfinite(result.limits or ()).any()):
                self._covered_engine_ids.add(engine.id)

    def record_coverage(self) -> None:
        checker = self._checker
        for problem in self._problems:
            if isinstance(problem, CannotCheck):
                checker.report_incomplete(problem)
            else:
                checker.run_rules(problem)
        checker.incomplete |= self._context.interrupted
        for key in self._unverified:
            checker.add_unchecked(CheckKind.GATE, GateReason.NOT_VERIFIED, **key._asdict())
        for key, engine_ids in self._verified_engine_ids.items():
            checker.add_checked(CheckKind.GATE, GateReason.VERIFIED, engine_count=len(engine_ids), **key._asdict())
        if self._covered_engine_ids:
            checker.evidence.append(UsedEvidence("output-range", None, tuple(sorted(self._covered_engine_ids))))

    def _add_problem(self, error: UsageError, message: str) -> None:
        """An invalid range attribute is a finding about the model; any other error is a usage error."""
        self._problems[
            InvalidRangeAttribute(message) if isinstance(error, RangeAttributeError) else CannotCheck(message)
        ] = None

    def _verify_gate(self, spec: GateSpec, engine: Engine, engine_box: Box | None, effort: float) -> GateResult | None:
        """Validate the gate, then verify it. Return None if no enabled rule would report the result."""
        from bmllint.verification.verifier import prove_bounds

        box = (
            resolve_input_box(spec.input_range, self._context.model, engine, engine_box)
            if spec.input_range
            else engine_box
        )
        if box is None:
            raise UsageError("a proof needs an input range; give input-range too")
        names, classes = engine.names, engine.class_labels
        limits = spec.output_range and spec.output_range.expand_pairs(engine.output_count, "output", names.outputs)
        labels = _resolve_labels(spec.labels, engine) if spec.labels else None
        if not self._checker.rules.get_subject_rules(GateEvent):
            return None
        vectors = [comparison.inputs for comparison in self._comparisons[engine]]
        with show_progress_bar(f"Proving {spec.title}") as advance:
            bounds = prove_bounds(
                engine, *box, Specification(limits, labels), effort, np.vstack(vectors) if vectors else None, advance
            )
        pairs = tuple(zip(box[0].tolist(), box[1].tolist()))
        return GateResult(
            spec.name, spec.origin, engine.id, engine.reference, names, pairs, limits, labels, effort, bounds, classes
        )


def iter_gate_specs(settings: Settings) -> Iterator[GateSpec]:
    for name, origin, input_range, output_range, labels in (
        (None, None, None, settings.output_range, settings.labels),
        *((None, outer.origin, None, outer.output_range, outer.labels) for outer in settings.outer_limits),
        *(
            (requirement.name, None, requirement.input_range, requirement.output_range, requirement.labels)
            for requirement in settings.requirements
        ),
    ):
        if output_range:
            yield GateSpec(name, origin, input_range, output_range=output_range)
        if labels:
            yield GateSpec(name, origin, input_range, labels=labels)


def _resolve_labels(labels: Sequence[Label], engine: Engine) -> tuple[float, ...]:
    """Return the numbers of `labels`. An unknown label often indicates 1-based numbering, so it is an error."""
    classes = engine.class_labels
    if not classes.numbers:
        cause = "its only output is a value" if engine.output_count == 1 else "its outputs are values"
        raise UsageError(f"the model is no classifier, since {cause}; use output-range")
    numbers = list(map(classes.find_number, labels))
    if unknown := [label for label, number in zip(labels, numbers) if number is None]:
        is_index = engine.output_count > 1 and not engine.declared.class_labels.numbers
        hint = ", which is the index of the largest output" if is_index else ""
        if word := next((label for label in unknown if isinstance(label, str)), None):
            hint += format_suggestion(word, classes.words) if classes.words else "; only an ONNX source has words"
        raise UsageError(
            f"the model has no label {format_list(map(format_label_value, unknown), conjunction='or')}; "
            f"its answer is {classes.format_labels(sorted(set(classes.numbers)))}{hint}"
        )
    return tuple(dict.fromkeys(number for number in numbers if number is not None))
