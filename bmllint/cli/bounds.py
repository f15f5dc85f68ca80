"""bmllint bounds"""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from functools import partial
from typing import NamedTuple

from bmllint.api.loaded_model import LoadedModel, load_with_settings
from bmllint.cli.arguments import CommandParser, load_model_inputs
from bmllint.config.settings import Settings
from bmllint.core import terminal
from bmllint.core.array_types import Array, Box
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import STDIN
from bmllint.core.progress import show_progress_bar, track_progress
from bmllint.model.engine import Engine
from bmllint.model.input_box import resolve_input_box
from bmllint.reports.bounds import BoundsReport, EngineBounds
from bmllint.runner.process_pool import choose_worker_count, map_in_processes
from bmllint.vectors.loader import read_inputs_by_engine
from bmllint.verification.result import Bounds
from bmllint.verification.verifier import prove_bounds
from bmllint.workspace.model_inputs import ModelInputs

EXAMPLES = """bounds axis.xml --input-range -1:1,0:100
bounds axis.xml --input-range MetaInfo/InputRange --engine left
bounds axis.xml --effort 10      with the input range from bmllint.toml"""

_PROOF_BYTES = 500_000  # the quickest proofs take as long as checking a file of this size
_engines_by_id: dict[int, Engine] = {}  # engines are not picklable, so a worker inherits or loads them


class _ProofTask(NamedTuple):
    engine_id: int
    box: Box
    known_inputs: Array | None


def add_arguments(parser: CommandParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_options("input-range", "effort")
    parser.add_options("engine", help="one engine of a merged file (default: all of them together)")
    parser.add_options("jobs")
    parser.add_formats("text", "json")
    parser.add_config()


def run_command(arguments: Namespace) -> int:
    inputs = load_model_inputs(arguments, arguments.model, ["vectors", "onnx"])
    settings = inputs.settings
    model = load_with_settings(arguments.model, settings, inputs.onnx_source)
    # The configuration key `engine` applies to vectors, so only --engine selects an engine here.
    boxes = {engine: _get_input_box(model, engine, settings) for engine in model.get_engines(arguments.engine)}
    vector_inputs = _read_vector_inputs(model, list(boxes), inputs)
    results: list[EngineBounds] = []
    with suppress(KeyboardInterrupt):
        proofs = track_progress(_iter_proofs(inputs, boxes, vector_inputs), len(boxes), "Engines")
        for (engine, box), bounds in zip(boxes.items(), proofs, strict=True):
            results.append(EngineBounds(engine.id, engine.reference, tuple(zip(*box)), bounds))
            if bounds.interrupted:
                break
    report = BoundsReport(results, len(boxes), (first := next(iter(boxes))).names, first.class_labels)
    if arguments.format == "json":
        terminal.write_stdout([report.render_json().encode()])
    else:
        terminal.print_lines(report.render_lines(with_input_range=not arguments.input_range))
    if report.interrupted:
        raise KeyboardInterrupt
    return 0


def _iter_proofs(inputs: ModelInputs, boxes: dict[Engine, Box], vector_inputs: dict[int, Array]) -> Iterator[Bounds]:
    """Yield the bounds of each engine in `boxes`, in order. Many engines are distributed over worker processes."""
    tasks = [_ProofTask(engine.id, box, vector_inputs.get(engine.id)) for engine, box in boxes.items()]
    can_reload = os.path.isfile(inputs.path) and inputs.path != STDIN
    workers = choose_worker_count([_PROOF_BYTES] * len(tasks), inputs.settings.jobs) if can_reload else 1
    _engines_by_id.update({engine.id: engine for engine in boxes})
    try:
        prove = partial(_prove_engine, inputs, workers <= 1)
        yield from map_in_processes(prove, tasks, workers)
    finally:
        _engines_by_id.clear()


def _prove_engine(inputs: ModelInputs, shows_progress: bool, task: _ProofTask) -> Bounds:
    settings = inputs.settings
    if not _engines_by_id:  # in a spawned worker
        model = load_with_settings(inputs.path, settings, inputs.onnx_source)
        _engines_by_id.update({engine.id: engine for engine in model.get_engines(None)})
    engine = _engines_by_id[task.engine_id]
    effort = settings.apply_engine_overrides(engine.reference).effort
    with show_progress_bar("Proving") if shows_progress else nullcontext(lambda fraction: None) as advance:
        return prove_bounds(engine, *task.box, effort=effort, known_inputs=task.known_inputs, progress=advance)


def _get_input_box(model: LoadedModel, engine: Engine, settings: Settings) -> Box:
    if not (input_range := settings.apply_engine_overrides(engine.reference).input_range):
        engine_label = model.declaration.format_engine_label(engine.declared) or model.path
        raise UsageError(f"{engine_label} has no input range; give --input-range, or input-range in the configuration")
    return resolve_input_box(input_range, model.declaration, engine)


def _read_vector_inputs(model: LoadedModel, engines: list[Engine], inputs: ModelInputs) -> dict[int, Array]:
    """Return the vectors' inputs by engine ID. They only seed the falsifier, so a read error is not fatal."""
    try:
        return read_inputs_by_engine(engines, model.engine_index, inputs.settings, inputs.paired_vectors)
    except UsageError as error:
        terminal.print_lines([[(f"note: the vectors were not tried as inputs: {error}", "")]], sys.stderr)
        return {}
