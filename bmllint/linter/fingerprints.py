"""Digests of the model properties that generated code depends on. Weights are not among them."""

import json
from collections.abc import Iterable

from bmllint.config.settings import Settings
from bmllint.core.array_types import Box
from bmllint.core.filesystem import read_bytes
from bmllint.linter.context import Context
from bmllint.model.evidence_sources import list_evidence_sources
from bmllint.model.input_box import resolve_input_box
from bmllint.plc.generated_header import Aspect, compute_digest


def compute_fingerprints(context: Context, settings: Settings, aspects: Iterable[Aspect]) -> dict[Aspect, str]:
    """Raise UsageError if the input range or the vectors of `settings` cannot be read."""
    return {
        aspect: compute_digest(json.dumps(_describe_aspect(aspect, context, settings)).encode()) for aspect in aspects
    }


def resolve_engine_boxes(context: Context, settings: Settings) -> list[Box | None]:
    """Return the input range of each of `context.engines`."""
    ranges = [settings.apply_engine_overrides(engine.reference).input_range for engine in context.engines]
    return [
        resolve_input_box(input_range, context.model, engine) if input_range else None
        for engine, input_range in zip(context.engines, ranges)
    ]


def _describe_aspect(aspect: Aspect, context: Context, settings: Settings) -> object:
    engines = context.engines
    match aspect:
        case Aspect.INPUTS:
            return engines[0].input_count, settings.names.inputs
        case Aspect.OUTPUTS:
            return engines[0].output_count, settings.names.outputs
        case Aspect.ENGINES:
            return [(engine.id, engine.reference) for engine in engines] if len(engines) > 1 else None
        case Aspect.INPUT_RANGE:
            # Adding 0.0 converts -0.0 to 0.0.
            return [box and [(side + 0.0).tolist() for side in box] for box in resolve_engine_boxes(context, settings)]
        case Aspect.VECTORS:
            sources = list_evidence_sources("vectors", settings, engines, context.inputs.paired_vectors)
            engine_settings = [settings.apply_engine_overrides(engine.reference) for engine in engines]
            return [_describe_vectors(*source) for source in sources], [(s.atol, s.rtol) for s in engine_settings]


def _describe_vectors(path: str, settings: Settings) -> object:
    """Line endings are ignored, because git converts them."""
    digest = compute_digest(read_bytes(path).replace(b"\r\n", b"\n").rstrip())
    return digest, settings.input_columns, settings.output_columns, settings.engine_column, settings.engine
