"""Selects the rows of a Scope export in which the channels in use have a sample."""

from collections.abc import Iterator, Sequence

import numpy as np

from bmllint.core.errors import TableError
from bmllint.core.formatting import quote_text
from bmllint.vectors.csv_reader import Block, CsvBlock, CsvTable, RegularBlock
from bmllint.vectors.scope_export import ScopeChannel


def iter_sample_blocks(table: CsvTable, columns: Sequence[int]) -> Iterator[Block]:
    """Yield the blocks of `table`. Raise TableError if the channels in `columns` were not sampled together."""
    if not table.scope:
        yield from table.iter_blocks()
        return
    table.scope.require_common_sample_time(columns)
    channels = [table.scope.channels[column] for column in columns]
    row_count = 0
    for block in table.iter_blocks():
        if samples := _drop_blank_rows(block, table.width, columns):
            _require_common_times(samples, table.width, channels)
            row_count += len(samples.lines)
            yield samples
    if not row_count:
        raise TableError(f"the channel {quote_text(channels[0].name)} has no samples")


def _drop_blank_rows(block: Block, width: int, columns: Sequence[int]) -> Block | None:
    """Drop the rows that hold only samples of other, faster channels."""
    if isinstance(block, RegularBlock) and block.numbers is not None:
        return block
    cells = block.cells
    if all(map(str.strip, cells[columns[0] :: width])):
        return block
    samples = zip(*(cells[column::width] for column in columns))
    rows = [row for row, row_cells in enumerate(samples) if "".join(row_cells).strip()]
    kept_cells = [cell for row in rows for cell in cells[row * width : (row + 1) * width]]
    return CsvBlock([block.lines[row] for row in rows], kept_cells) if rows else None


def _require_common_times(block: Block, width: int, channels: Sequence[ScopeChannel]) -> None:
    first, *others = {channel.time_column: channel for channel in channels}.values()
    if isinstance(block, RegularBlock) and (numbers := block.numbers) is not None:
        others = [c for c in others if not np.array_equal(numbers[:, c.time_column], numbers[:, first.time_column])]
    for other in others:
        first_times, other_times = (block.cells[channel.time_column :: width] for channel in (first, other))
        for line, *times in zip(block.lines, first_times, other_times) if first_times != other_times else ():
            if not _is_same_time(*times):
                statements = (
                    f"{quote_text(channel.name)} has "
                    + (f"the time {quote_text(time)}" if time.strip() else "no sample")
                    for channel, time in zip((first, other), times)
                )
                raise TableError(f"the channels were not sampled together: {', but '.join(statements)}", line)


def _is_same_time(first: str, second: str) -> bool:
    try:
        return first == second or float(first.replace(",", ".")) == float(second.replace(",", "."))
    except ValueError:
        return False
