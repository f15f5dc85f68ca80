"""Measures the deviation between the outputs of two engines, and checks it against --max-change."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from bmllint.config.ranges import SignalRange
from bmllint.core.array_types import Array, Box
from bmllint.core.errors import UsageError
from bmllint.core.formatting import format_count
from bmllint.core.sampling import sample_box
from bmllint.model.engine import Engine, OutputKind
from bmllint.model.engine_index import EngineIndex
from bmllint.model.input_box import resolve_input_box
from bmllint.model_diff.deviation_search import DeviationSearch
from bmllint.model_diff.result import LimitResult, LimitStatus, OutputDeviation
from bmllint.model_diff.snapshot import ModelSnapshot

_MAX_ROWS, _MIN_ROWS = 2048, 32
_BUDGET = 2e9  # multiply-adds, shared among the engines of a file
_ROWS_OF_ALL_ENGINES = 200_000
_MAX_NUMBERS = 4_000_000
_QUICK_ROUNDS, _THOROUGH_ROUNDS, _THOROUGH_STARTS = 3, 40, 4
_PROOF_EFFORT = 0.25  # relative to a requirement's proof, per engine, for up to ten engines


class DeviationChecker:
    """Holds the user's inputs and limits for the new model."""

    def __init__(self, old: ModelSnapshot, new: ModelSnapshot, is_needed: bool) -> None:
        """Always validate the options. Read automatically discovered vectors only if `is_needed`."""
        self._engine_count, settings = len(new.engines), new.inputs.settings
        self._settings = {engine: settings.apply_engine_overrides(engine.reference) for engine in new.engines}
        ranges = {engine: engine_settings.input_range for engine, engine_settings in self._settings.items()}
        self._boxes = {
            engine: _resolve_box(input_range, old, new, engine) for engine, input_range in ranges.items() if input_range
        }
        self._vectors = _read_vectors(new) if is_needed or settings.vectors else {}
        self._allow_unproved, max_change = settings.allow_unproved, settings.max_change
        self._limits = None if max_change is None else _broadcast_limits(max_change, new.engines[0].output_count)

    def measure(self, old: Engine, new: Engine) -> tuple[list[OutputDeviation], list[LimitResult]]:
        max_rows = min(_MAX_ROWS, _ROWS_OF_ALL_ENGINES // self._engine_count, _MAX_NUMBERS // new.input_count)
        rows = min(engine.compute_row_limit(max_rows, _BUDGET / self._engine_count, _MIN_ROWS) for engine in (old, new))
        searches, proved = [], np.zeros(new.output_count, bool)
        if new.id in self._vectors:
            searches.append(DeviationSearch("vectors", old, new, self._vectors[new.id]))
        if box := self._boxes.get(new):
            searches.append(search := self._search_box("range", old, new, box, rows, searches))
            proved = self._refine_search(search, box, rows, can_prove=True)
        else:
            if searches and (bounding_box := _compute_bounding_box(searches[0].inputs)):
                searches.append(search := self._search_box("bounding-box", old, new, bounding_box, rows, searches))
                self._refine_search(search, bounding_box, rows, can_prove=False)
            searches.append(DeviationSearch("samples", old, new, _sample_inputs(old, new, rows)))
        requires_proof = box is not None and not self._allow_unproved
        limits = (
            []
            if self._limits is None
            else _check_limits(searches, self._limits, proved, box is not None, requires_proof)
        )
        return [search.summarize_deviation() for search in searches], limits

    @staticmethod
    def _search_box(
        source: str, old: Engine, new: Engine, box: Box, rows: int, earlier: Sequence[DeviationSearch]
    ) -> DeviationSearch:
        search = DeviationSearch(source, old, new, sample_box(*box, rows))
        # The engines' samples hit narrow features, such as the peak at a support vector.
        candidates = [_sample_inputs(old, new, rows // 4), *(other.points for other in earlier)]
        search.evaluate_candidates(np.clip(np.concatenate(candidates), *box))
        return search

    def _refine_search(self, search: DeviationSearch, box: Box, rows: int, can_prove: bool) -> Array:
        """Search `box` for large deviations, and return whether each output's limit is proved."""
        limits = self._limits
        search.run_local_search(box, search.max_deviations.argmax(keepdims=True), 1, _QUICK_ROUNDS, rows // 4)
        proved = np.zeros(len(search.max_deviations), bool)
        if limits is None:
            return proved
        if search.old.output_kind is OutputKind.LABEL:
            search.search_class_boundaries(rows // 16)
        if can_prove and (search.max_deviations <= limits).all():
            from bmllint.model_diff.deviation_proof import prove_limits

            effort = self._settings[search.new].effort * _PROOF_EFFORT * min(10 / self._engine_count, 1)
            proved = prove_limits(search, box, limits, effort)
        nearest_first = np.argsort(-np.nan_to_num(search.max_deviations / limits), kind="stable")
        if len(undecided := nearest_first[~proved[nearest_first]]):
            search.run_local_search(box, undecided, _THOROUGH_STARTS, _THOROUGH_ROUNDS, rows // 8)
        return proved


def _broadcast_limits(max_change: Sequence[float], outputs: int) -> Array:
    if len(max_change) not in (1, outputs):
        raise UsageError(
            f"--max-change has {len(max_change)} values, but the model has {format_count(outputs, 'output')}; "
            "give one value for each, or one for all, with decimal points"
        )
    return np.resize(max_change, outputs)


def _compute_bounding_box(inputs: Array) -> Box | None:
    """Return the bounding box of the finite rows of `inputs`, or None if it has no more than one point."""
    finite_rows = inputs[np.isfinite(inputs).all(axis=1)]
    if not len(finite_rows):
        return None
    lower, upper = finite_rows.min(axis=0).astype(np.float64), finite_rows.max(axis=0).astype(np.float64)
    return (lower, upper) if (lower < upper).any() else None


def _sample_inputs(old: Engine, new: Engine, rows: int) -> Array:
    return np.concatenate(
        [engine.invert_input_transform(engine.sample_inputs(max(rows // 2, 2)).points) for engine in (old, new)]
    )


def _check_limits(
    searches: list[DeviationSearch], limits: Array, proved: Array, has_range: bool, requires_proof: bool
) -> list[LimitResult]:
    results = []
    for output, limit in enumerate(limits.tolist()):
        if limit < np.inf:
            search = max(searches, key=lambda search: search.max_deviations[output])
            largest, old, new = (
                float(values[output]) for values in (search.max_deviations, search.old_outputs, search.new_outputs)
            )
            status = LimitStatus.PROVED if proved[output] else LimitStatus.SEARCHED
            status = LimitStatus.EXCEEDED if largest > limit else status
            results.append(
                LimitResult(
                    output,
                    limit,
                    status,
                    search.source,
                    largest,
                    search.points[output].tolist(),
                    old,
                    new,
                    has_range,
                    requires_proof and status is LimitStatus.SEARCHED,
                )
            )
    return results


def _resolve_box(input_range: SignalRange, old: ModelSnapshot, new: ModelSnapshot, engine: Engine) -> Box:
    """Use the old model's range attribute if the new model lacks it, as an ONNX file does."""
    only_old = (
        input_range.attribute
        and old.model.attribute(input_range.attribute)
        and not new.model.attribute(input_range.attribute)
    )
    return resolve_input_box(input_range, (old if only_old else new).model, engine)


def _read_vectors(snapshot: ModelSnapshot) -> dict[int, Array]:
    """Return the inputs by engine ID. Rows without an engine apply to all, unless the settings select one."""
    settings, paired_vectors = snapshot.inputs.settings, snapshot.inputs.paired_vectors
    if not (settings.vectors or paired_vectors or settings.per_engine):
        return {}
    from bmllint.model.evidence_sources import list_evidence_sources
    from bmllint.vectors.loader import read_inputs
    from bmllint.vectors.reader import group_rows_by_engine

    engine_index = EngineIndex(snapshot.model.addresses.values())
    inputs_by_engine: dict[int, list[Array]] = defaultdict(list)
    for source, source_settings in list_evidence_sources("vectors", settings, snapshot.engines, paired_vectors):
        inputs, engine_ids = read_inputs(source, snapshot.engines[0], engine_index, source_settings)
        if engine_ids is not None:
            for engine_id, rows in group_rows_by_engine(engine_ids):
                inputs_by_engine[engine_id].append(inputs[rows])
        else:
            for engine_id in (
                [engine.id for engine in snapshot.engines]
                if source_settings.engine is None
                else [engine_index.find_engine_id(source_settings.engine)]
            ):
                inputs_by_engine[engine_id].append(inputs)
    return {
        engine_id: blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
        for engine_id, blocks in inputs_by_engine.items()
    }
