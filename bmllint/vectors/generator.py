"""Evaluates inputs in blocks and formats the results as rows of a vectors file."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from bmllint.core.array_types import Array, Box
from bmllint.core.sampling import sample_box
from bmllint.model.engine import Engine, OutputKind
from bmllint.model.engine_index import EngineIndex
from bmllint.vectors.reader import group_rows_by_engine
from bmllint.vectors.writer import format_csv_rows

SAMPLE_ROWS = 32


@np.errstate(all="ignore")
def sample_inputs(engine: Engine, box: Box | None) -> Array:
    """Sample inputs with finite outputs, rounded to fp32 so that a PLC REAL represents them exactly."""
    raw = (
        sample_box(*box, SAMPLE_ROWS)
        if box
        else engine.invert_input_transform(engine.sample_inputs(SAMPLE_ROWS).points)
    )
    inputs = np.where(np.abs(raw) < 1e38, raw.astype(np.float32), raw)
    if box:
        inputs = np.clip(inputs, *box)
    finite = np.isfinite(engine.predict(inputs)).all(axis=1) & np.isfinite(inputs).all(axis=1)
    return inputs[finite] if finite.any() else inputs


def generate_csv_rows(
    blocks: Iterable[tuple[Array, Array]], get_engine: Callable[[int], Engine], engine_index: EngineIndex
) -> Iterator[bytes]:
    """Yield CSV rows for each block of (engine IDs, inputs). Rows of a merged model start with the engine."""
    is_merged = len(engine_index.addresses) > 1
    prefixes = {
        address.id: engine_index.format_selector(address.id).encode() + b"," for address in engine_index.addresses
    }
    for engine_ids, inputs in blocks:
        first_engine = get_engine(int(engine_ids[0]))
        table = np.empty((len(inputs), first_engine.input_count + first_engine.output_count))
        table[:, : first_engine.input_count] = inputs
        for engine_id, rows in group_rows_by_engine(engine_ids) if is_merged else [(0, slice(None))]:
            table[rows, first_engine.input_count :] = get_engine(engine_id).predict(inputs[rows])
        text = format_csv_rows(table)
        if first_engine.output_kind is OutputKind.LABEL:
            text = text.replace(b".0\n", b"\n")
        if is_merged:
            text = b"".join(map(bytes.__add__, map(prefixes.__getitem__, engine_ids.tolist()), text.splitlines(True)))
        yield text
