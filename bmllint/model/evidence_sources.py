"""Lists the evidence files of a model and of each of its engines."""

from collections.abc import Iterable
from typing import Any, Literal

from bmllint.config.settings import Settings
from bmllint.model.engine import Engine


def list_evidence_sources(
    option: Literal["vectors", "onnx"], settings: Settings, engines: Iterable[Engine], default: str | None = None
) -> list[tuple[Any, Settings]]:
    """Return the model's source for `option`, or else `default`, followed by the `per-engine` sources.

    A source is a path or an InMemory. The `engine` of the settings paired with it is the engine that it applies to.
    """
    model_source = getattr(settings, option) or default
    sources = [(model_source, settings)] if model_source else []
    for engine in engines:
        if source := settings.per_engine.get(engine.reference or "", {}).get(option):
            sources.append((source, settings.apply_engine_overrides(engine.reference)._replace(engine=engine.id)))
    return sources
