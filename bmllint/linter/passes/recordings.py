"""Checks a model against its recordings."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from bmllint.comparison.recording import OutputLimit, check_recording
from bmllint.comparison.recording_results import RecordingResult, UnreadableRecording
from bmllint.config.settings import Recording
from bmllint.core.errors import TableError, UsageError
from bmllint.diagnostics.coverage import CheckKind
from bmllint.linter.checker import Checker, UsedEvidence
from bmllint.linter.context import Context
from bmllint.linter.passes.gates import iter_gate_specs
from bmllint.model.engine import Engine
from bmllint.model.engine_index import EngineIndex
from bmllint.model.input_box import resolve_input_box
from bmllint.results.recordings import RecordingReason
from bmllint.vectors.recording_reader import read_recording
from bmllint.workspace.problems import CannotCheck


def check_recordings(checker: Checker) -> None:
    context = checker.context
    for recording in _merge_duplicates(context.settings.recordings):
        try:
            results = _check_engines(recording, context)
        except (TableError, UsageError) as error:
            checker.add_unchecked(CheckKind.RECORDING, RecordingReason.UNREADABLE, files=[recording.file])
            if isinstance(error, TableError):
                checker.run_rules(UnreadableRecording(recording.file, str(error), error.line))
            else:
                checker.report_incomplete(CannotCheck(str(error)))
            continue
        checker.evidence.append(UsedEvidence("recording", recording.file, tuple(r.engine.id for r in results)))
        context.recordings += results
        for result in results:
            label = context.model.format_engine_label(result.engine.declared)
            checker.run_rules(result, label)
            _add_coverage(checker, result, label)
    recorded = {result.engine for result in context.recordings}
    labels = [
        context.model.format_engine_label(engine.declared) for engine in context.engines if engine not in recorded
    ]
    if recorded and labels:
        checker.add_unchecked(CheckKind.RECORDING, RecordingReason.NO_RECORDING, labels=labels)


def _merge_duplicates(recordings: Sequence[Recording]) -> list[Recording]:
    """An entry that names no columns and no engine, such as --recording FILE, refines the entries of that file."""
    merged: list[Recording] = []
    for recording in recordings:
        path = os.path.realpath(recording.file)
        same_file = [index for index, other in enumerate(merged) if os.path.realpath(other.file) == path]
        if same_file and recording._replace(valid_column=None, lag=None) == Recording(recording.file):
            overrides = {
                key: value for key in ("valid_column", "lag") if (value := getattr(recording, key)) is not None
            }
            for index in same_file:
                merged[index] = merged[index]._replace(**overrides)
        elif recording not in merged:
            merged.append(recording)
    return merged


def _check_engines(recording: Recording, context: Context) -> list[RecordingResult]:
    engine_index = EngineIndex(context.model.addresses.values())
    engines = {engine.id: engine for engine in context.engines}
    selector = context.settings.default_engine if recording.engine is None else recording.engine
    if (default_engine := engines.get(engine_index.find_engine_id(selector))) is None:
        raise UsageError(f"cannot use {recording.file}: its engine cannot be evaluated")
    loaded = read_recording(recording, default_engine, engine_index)
    results = []
    engine_ids = [default_engine.id] if loaded.columns.engine is None else np.unique(loaded.engine_ids).tolist()
    for engine in filter(None, map(engines.get, engine_ids)):
        settings, limits = context.get_engine_settings(engine), list(_iter_output_limits(engine, context))
        tolerance = (settings.atol, settings.rtol)
        results.append(check_recording(loaded, engine, context.get_input_box(engine), limits, tolerance, recording.lag))
    return results


def _iter_output_limits(engine: Engine, context: Context) -> Iterator[OutputLimit]:
    """Yield the engine's gates. The gates pass reports those that do not fit the model."""
    for spec in iter_gate_specs(context.get_engine_settings(engine)):
        with suppress(UsageError):
            box = limits = None
            if spec.input_range:
                box = resolve_input_box(spec.input_range, context.model, engine, context.get_input_box(engine))
            if spec.output_range:
                limits = spec.output_range.expand_pairs(engine.output_count, "output", engine.names.outputs)
            numbers = [
                number for number in map(engine.class_labels.find_number, spec.labels or ()) if number is not None
            ]
            yield OutputLimit(spec.title, box, limits, numbers)


def _add_coverage(checker: Checker, result: RecordingResult, label: str) -> None:
    recording, columns = result.recording, result.recording.columns
    add_checked, add_unchecked = (
        partial(add, CheckKind.RECORDING, subject=label, engine=result.engine.id, files=[recording.path])
        for add in (checker.add_checked, checker.add_unchecked)
    )
    if outputs := result.outputs:
        summary = outputs.summary
        add_checked(
            RecordingReason.OUTPUTS_COMPARED,
            row_count=summary.row_count,
            mismatch_count=summary.mismatch_count,
            difference=summary.difference if math.isfinite(summary.difference) else None,
            tolerance=summary.tolerance,
            compared_as=summary.compared_as,
            lag=outputs.lag,
            is_lag_given=result.is_lag_given,
            invalid_count=result.invalid_count,
            lag_count=result.lag_count,
            output_columns=[columns.names[column] for column in columns.outputs],
            valid_column=recording.valid_column,
        )
    elif columns.outputs:
        add_unchecked(RecordingReason.NO_ROWS)
    else:
        add_unchecked(RecordingReason.NO_OUTPUTS, unused_columns=[columns.names[column] for column in columns.surplus])
    add_checked(
        RecordingReason.INPUTS_CHECKED,
        row_count=len(result.checked_rows),
        has_range=result.input_box is not None,
        input_columns=[columns.names[column] for column in columns.inputs],
    )
    if result.input_box is None:
        add_unchecked(RecordingReason.NO_RANGE)
