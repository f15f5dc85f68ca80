"""Finds the variant of the ONNX source whose parameters are closest to an engine's."""

from collections.abc import Iterator
from typing import NamedTuple

from bmllint.comparison.onnx.scalers import compare_scalers
from bmllint.comparison.onnx.source import OnnxSource, SourceVariant
from bmllint.model.declaration import AnyModel
from bmllint.model.engine import AffineTransform, Engine
from bmllint.model.parameter_comparison import ComparisonCounts, sum_counts

_MAX_ISOLATED_DIFFERENCES = 2  # an equivalent parameterisation changes more values than this
_ROUNDING_RTOL = 1e-5  # relative tolerance for a value that was computed, or printed with six digits


class VariantMatch(NamedTuple):
    """The comparison with one variant. `equivalence` is a phrase such as "in another order", or "" if direct."""

    variant: SourceVariant
    counts: ComparisonCounts
    missing: list[tuple[str, AffineTransform]]  # scalers of the source that the engine lacks
    unconfirmed: tuple[str, ...]  # the engine's transformations that the source lacks
    equivalence: str = ""
    rounded: tuple[str, ...] = ()  # the transformations that agree with the source to five digits only

    @property
    def difference_count(self) -> int:
        return self.counts.differing + len(self.missing)

    @property
    def is_definite_mismatch(self) -> bool:
        """Whether the differences rule out an equivalent parameterisation.

        An equivalent one would compensate a change in one part of the model by a change in another.
        """
        counts = self.counts
        is_one_part = counts.array_count == 1 and not self.missing
        return bool(
            self.difference_count and (counts.isolated or counts.differing <= _MAX_ISOLATED_DIFFERENCES or is_one_part)
        )


def find_closest_variant(engine: Engine, model: AnyModel, source: OnnxSource) -> VariantMatch | None:
    """Return the match with the fewest differences, or None if no variant has the engine's structure."""
    best = None
    for match in _iter_matches(engine, model, source):
        if best is None or match.difference_count < best.difference_count:
            best = match
        if not best.difference_count:
            break
    return best


def _iter_matches(engine: Engine, model: AnyModel, source: OnnxSource) -> Iterator[VariantMatch]:
    for variant in source.iter_variants(engine):
        source_engine = variant.engine
        if type(source_engine) is not type(engine) or source_engine.input_count != engine.input_count:
            continue
        if engine.family.structures_differ(engine, source_engine):
            continue
        transforms = [
            ("input", engine.input_transform, source_engine.input_transform, model.input_transformation),
            ("output", engine.output_transform, source_engine.output_transform, model.output_transformation),
        ]
        missing = [(direction, expected) for direction, actual, expected, _ in transforms if expected and not actual]
        unconfirmed = tuple(direction for direction, actual, expected, _ in transforms if actual and not expected)
        scalers = {
            direction: compare_scalers(engine, direction, actual, expected, node)
            for direction, actual, expected, node in transforms
            if actual and expected and node
        }
        rounded = tuple(direction for direction, scaler in scalers.items() if not scaler.is_exact)
        for equivalence, core_counts in _compare_core_parameters(engine, variant):
            counts = sum_counts([core_counts, *(scaler.counts for scaler in scalers.values())])
            yield VariantMatch(variant, counts, missing, unconfirmed, equivalence, rounded)


def _compare_core_parameters(engine: Engine, variant: SourceVariant) -> Iterator[tuple[str, ComparisonCounts]]:
    rtol, equivalence = 0.0, ""
    if variant.pipeline.estimator.is_derived:
        rtol, equivalence = _ROUNDING_RTOL, "once the scaling in the graph is folded into them"
    yield equivalence, (direct := engine.family.compare_parameters(engine, variant.engine, rtol))
    if direct.differing > _MAX_ISOLATED_DIFFERENCES:
        yield (
            equivalence or "in another order",
            engine.family.compare_parameters(engine, engine.family.align_parameters(engine, variant.engine), rtol),
        )
        if (
            not rtol
            and (rounded := engine.family.compare_parameters(engine, variant.engine, _ROUNDING_RTOL)).differing
            < direct.differing / 2
        ):
            yield "to five digits", rounded
