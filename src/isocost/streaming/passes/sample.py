"""A sample of bounded size that keeps rare classes, and does not depend on how the table is cut in chunks."""

from dataclasses import dataclass

import numpy as np

from isocost.base.arrays import Floats
from isocost.streaming.passes.census import Census, Coder, Positions
from isocost.streaming.passes.chunks import Chunks
from isocost.tables.roles.scores import Roles
from isocost.tables.table import FileTable, concatenate

# Fixed numbers, not this machine's memory, so that a table gives the same rule everywhere.
IN_MEMORY_ROWS = 5_000_000
IN_MEMORY_SCORES = 20_000_000
SAMPLE_ROWS = 1_000_000
SAMPLE_SCORES = 6_000_000

_ROWS_FOR_EACH_CLASS = 50
_MOST_SCORES = 50_000_000
_STREAM = 0x150C057  # keeps the draws apart from those of a user who made the data with the same seed


def sample_size(rows: int, score_columns: int) -> int:
    """How many of a table's labelled rows are held in memory."""
    if rows <= min(IN_MEMORY_ROWS, IN_MEMORY_SCORES // score_columns):
        return rows
    for_classes = min(_ROWS_FOR_EACH_CLASS * score_columns, _MOST_SCORES // score_columns)
    return min(rows, SAMPLE_ROWS, max(SAMPLE_SCORES // score_columns, for_classes))


def score_count(roles: Roles, table: FileTable) -> int:
    """How many scores a row has."""
    return (
        max(map(len, roles.score_values(table.take(slice(100)))), default=0) + 1
        if roles.paired
        else len(roles.scores)
    )


def sampling_rates(sizes: Floats, rows: int) -> Floats:
    """Each class's chance of being drawn: half of the sample follows the mix, and half is shared evenly."""
    quotas = rows / 2 * (sizes / sizes.sum() + 1 / len(sizes))
    rates: Floats = np.minimum(quotas / sizes, 1.0)
    return rates


def draw_sample(
    chunks: Chunks, roles: Roles, census: Census, rows: int, seed: int
) -> tuple[FileTable, Floats]:
    """At most about `rows` labelled rows, and how many of the table's rows each stands for."""
    coder = census.coder(census.classes)
    rates = sampling_rates(coder.totals(census.rows), rows)
    draw = _Draw(coder, np.append(rates, 0.0), census.positions, seed)
    table = concatenate(list(chunks.map(draw, roles.names, roles.numeric, "Sampling")))
    return table, 1 / rates[coder(table)]


def read_whole(chunks: Chunks, roles: Roles) -> FileTable:
    return concatenate(list(chunks.map(_unchanged, roles.names, roles.numeric, "Reading")))


def read_if_small(chunks: Chunks, roles: Roles) -> FileTable | None:
    """All the rows, unless they turn out to be too many to hold."""
    tables, rows = [], 0
    for table in chunks.map(_unchanged, roles.names, roles.numeric, "Reading"):
        tables.append(table)
        rows += len(table)
        if sample_size(rows, score_count(roles, table)) < rows:
            return None
    return concatenate(tables)


def _unchanged(chunk: FileTable) -> FileTable:
    return chunk


@dataclass(frozen=True, eq=False)
class _Draw:
    coder: Coder
    rates: Floats
    positions: Positions
    seed: int

    def __call__(self, chunk: FileTable) -> FileTable:
        draws = row_draws(chunk, self.positions, self.seed)
        return chunk.take((draws < self.rates.take(self.coder(chunk))).nonzero()[0])


def row_draws(chunk: FileTable, positions: Positions, seed: int) -> Floats:
    """Row i of the table gets draw i of one stream, whichever chunk it is in."""
    stream = np.random.PCG64([seed, _STREAM])
    stream.advance(positions.rows_before(chunk) if len(chunk) else 0)
    return np.random.Generator(stream).random(len(chunk))
