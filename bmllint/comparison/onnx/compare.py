"""Decides whether an engine equals its ONNX source. Sampling decides what parameter comparison leaves inconclusive."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from bmllint.comparison.onnx.parameters import VariantMatch, find_closest_variant
from bmllint.comparison.onnx.results import (
    CopiedThresholds,
    InputOrderMismatch,
    MissingScaler,
    OnnxAgreement,
    OnnxMismatch,
    ParityResult,
    ParitySample,
)
from bmllint.comparison.onnx.runtime import ComparisonError
from bmllint.comparison.onnx.sampling import (
    Predict,
    Tolerances,
    apply_source_tolerance,
    compare_on_points,
    list_transform_subsets,
    sample_points,
    select_closest,
)
from bmllint.comparison.onnx.source import OnnxSource
from bmllint.core.array_types import Array, Box
from bmllint.core.formatting import format_count, quote_text
from bmllint.model.declaration import AnyModel
from bmllint.model.engine import Engine

_SUBSET_STRIDE = 32
_TIE_START_POINTS = 16


class ParityCheck(NamedTuple):
    """An engine of `model` and its ONNX source. If `box` is given, sample inputs are drawn from it."""

    source: OnnxSource
    engine: Engine
    model: AnyModel
    box: Box | None
    tolerances: Tolerances

    def compare(self, match: VariantMatch | None) -> list[ParityResult]:
        return list(self._compare_parameters(match)) if match else [self._compare_samples()]

    def _compare_parameters(self, match: VariantMatch) -> Iterator[ParityResult]:
        name, engine, counts = self._format_source_name(match), self.engine, match.counts
        if match.difference_count or match.equivalence:
            points = sample_points(engine, self.box, counts.examples)
            sampled = self._sample_match(match, points)
            is_wrong = match.is_definite_mismatch or not sampled.agrees
            if match.unconfirmed and not sampled.agrees and not counts.isolated:
                folded_sample = self._sample_with_folded_transforms(match, points)
                sampled, is_wrong = (folded_sample, False) if folded_sample else (sampled, True)
            if is_wrong:
                yield from self._report_mismatches(match, sampled)
                return
            reason = f"the parameters are equal {match.equivalence}"
            if match.difference_count:
                reason = (
                    f"{counts.differing:,} of {format_count(counts.total, 'parameter')} differ, "
                    "so it is reparameterised"
                )
            agreement = OnnxAgreement(name, engine, counts.total, sampled.omitted_transforms, sampled, reason)
        else:
            excludes_nan = self.source.handles_nan
            agreement = OnnxAgreement(
                name, engine, counts.total, match.unconfirmed, rounded=match.rounded, excludes_nan=excludes_nan
            )
        yield from self._check_input_order(match)
        yield self._report_ties(match) if counts.ties else agreement

    def _sample_with_folded_transforms(self, match: VariantMatch, points: Array) -> ParitySample | None:
        """Return a sample that agrees if the source has the XML's transformations folded into its parameters.

        Constant outputs can agree by coincidence, so they give None.
        """
        if self.box is not None:
            points = np.vstack([points, sample_points(self.engine, None)])
        folded_sample = self._sample_transform_variants(match.variant.predict, points)
        return folded_sample if folded_sample.agrees and np.ptp(self.engine.predict(points), axis=0).any() else None

    def _report_mismatches(self, match: VariantMatch, sampled: ParitySample) -> Iterator[ParityResult]:
        name, engine, counts = self._format_source_name(match), self.engine, match.counts
        for direction, scaling in match.missing:
            yield MissingScaler(name, engine, direction, scaling, not counts.differing)
        if counts.differing:
            if sampled.agrees:
                sampled = self._sample_match(match, sample_points(engine, None, counts.examples, wide=True))
                sampled = sampled._replace(is_outside_range=self.box is not None)
            yield OnnxMismatch(name, engine, counts, None if sampled.agrees else sampled)
        elif not match.missing:
            yield OnnxMismatch(name, engine, None, sampled, f"the parameters are equal only {match.equivalence}")

    def _report_ties(self, match: VariantMatch) -> CopiedThresholds:
        """Report the first split whose tie an input demonstrates. Scalers are skipped: their rounding breaks ties."""
        counts, engine = match.counts, self.engine
        predict_source = lambda inputs: [match.variant.engine.predict_core(inputs)]  # noqa: E731
        start_points = sample_points(engine, self.box)[:_TIE_START_POINTS]
        for tie in counts.tie_examples:
            sampled = compare_on_points(
                engine, predict_source, tie.steer_inputs(start_points), list_transform_subsets(engine)[0], (None, None)
            )
            if not sampled.agrees:
                return CopiedThresholds(self._format_source_name(match), engine, counts.ties, tie, sampled)
        return CopiedThresholds(self._format_source_name(match), engine, counts.ties, counts.tie_examples[0], None)

    def _check_input_order(self, match: VariantMatch) -> Iterator[InputOrderMismatch]:
        graph_order, configured = self.source.input_names, self.engine.names.inputs
        actual_order = [graph_order[column] for column in match.variant.columns]
        expected, origin = (
            (configured, "the configuration") if {*configured} == {*actual_order} else (graph_order, "the graph")
        )
        if actual_order != [name for name in expected if name in actual_order]:
            yield InputOrderMismatch(self.source.name, self.engine, actual_order, expected, origin)

    def _compare_samples(self) -> OnnxAgreement | OnnxMismatch:
        source, engine = self.source, self.engine
        points = sample_points(engine, self.box)
        if source.unsupported:
            reason = f"bmllint cannot read {source.unsupported[0].description}, and ran it in onnxruntime"
            sampled = self._sample_transform_variants(
                source.session.predict, points, source.session.find_integer_columns(engine.input_count)
            )
        else:
            reason = (
                f"the XML is {engine.describe_architecture()}, "
                f"and its source is {source.direct_variants[0].engine.describe_architecture()}"
            )
            if source.width != engine.input_count:
                reason = f"it takes {format_count(source.width, 'input')}, but the XML has {engine.input_count:,}"
                return OnnxMismatch(source.name, engine, None, None, reason)
            try:
                sampled = self._sample_transform_variants(source.predict, points)
            except ComparisonError as error:
                return OnnxMismatch(source.name, engine, None, None, str(error))
            for variant in source.direct_variants:
                sampled = apply_source_tolerance(variant.engine, sampled, self.tolerances)
        if sampled.agrees:
            return OnnxAgreement(source.name, engine, 0, sampled.omitted_transforms, sampled, reason)
        return OnnxMismatch(source.name, engine, None, sampled, reason)

    def _sample_match(self, match: VariantMatch, points: Array) -> ParitySample:
        """Try a subset of `points` first: one mismatch is enough, and a stale model differs on almost any row."""

        def sample_rows(rows: Array) -> ParitySample:
            return compare_on_points(self.engine, match.variant.predict, rows, match.unconfirmed, self.tolerances)

        with suppress(ComparisonError):
            if not (subset_sample := sample_rows(points[::_SUBSET_STRIDE])).agrees:
                return subset_sample
        return sample_rows(points)

    def _sample_transform_variants(
        self, predict: Predict, points: Array, integer_columns: Array | bool = False
    ) -> ParitySample:
        samples = []
        for omitted_transforms in list_transform_subsets(self.engine):
            samples.append(
                compare_on_points(self.engine, predict, points, omitted_transforms, self.tolerances, integer_columns)
            )
            if samples[-1].agrees:
                break
        return select_closest(samples)

    def _format_source_name(self, match: VariantMatch) -> str:
        """Name the source, and the output if it is not the graph's last one."""
        is_last = match.variant.pipeline.outputs == self.source.pipelines[0].outputs and not self.source.unsupported
        return (
            self.source.name
            if is_last
            else f"the output {quote_text(match.variant.pipeline.outputs[0])} of {self.source.name}"
        )


def compare_engines(pairs: Sequence[ParityCheck]) -> dict[Engine, list[ParityResult]]:
    """Return the results of the engines that agree with the source, or those of the closest engine if none does.

    Raises ComparisonError, or UsageError if onnxruntime is required and cannot load the source.
    """
    matches = [(pair, find_closest_variant(pair.engine, pair.model, pair.source)) for pair in pairs]
    matches.sort(key=lambda entry: entry[1].difference_count if entry[1] else math.inf)
    equal = [(pair, match) for pair, match in matches if match and not match.difference_count]
    outcomes = {pair.engine: pair.compare(match) for pair, match in equal or matches}
    agreeing = {
        engine: results
        for engine, results in outcomes.items()
        if not any(isinstance(outcome, OnnxMismatch | MissingScaler) for outcome in results)
    }
    return agreeing or dict([next(iter(outcomes.items()))])
