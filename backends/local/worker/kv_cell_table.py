"""Tracks which sequences own which cells of a pooled KV cache, and keeps the cells in order.

llama.cpp's C interface does not tell how full the pool is, or where a token's cell lies. So every
change to the pool goes through one of these classes, which mirrors it in Python.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from backends.local.worker.native import Context, Row

MAX_CELLS_PER_MOVE = 256
"""Compaction copies cells through a buffer, which this limit keeps small."""
SPARE_SEQUENCES = 2
"""The sequences that a pool needs besides those of the seats.

The first takes padding rows, and is scratch space while cells move. The second holds dead cells.
"""


@dataclass(eq=False, slots=True)
class Cell:
    """One cached token."""

    position: int
    """The token's index in its sequence, not the cell's place in the pool."""
    owners: set[int]
    """The sequences that contain it: several for a shared prefix, and none for a dead cell."""


class CellTable:
    """The table of a pool's cells. llama.cpp may put a new cell wherever it finds room."""

    def __init__(self, context: Context, sequences: int) -> None:
        """Track `context`, which must have `sequences + SPARE_SEQUENCES` sequences."""
        self._context = context
        # The extra list is for the sequence that takes padding rows.
        self._by_sequence: list[list[Cell]] = [[] for _ in range(sequences + 1)]
        self.live_cells = 0
        """How many cells have an owner. A shared cell counts once."""

    def length_of(self, sequence: int) -> int:
        """Return how many tokens the sequence holds."""
        return len(self._by_sequence[sequence])

    def decode(self, rows: Sequence[Row]) -> None:
        """Evaluate a batch, which adds one cell for each of its rows."""
        cells = [Cell(row.position, {row.sequence}) for row in rows]
        self._before_adding(cells)
        self._context.decode(rows)
        for row, cell in zip(rows, cells, strict=True):
            self._by_sequence[row.sequence].append(cell)
        self.live_cells += len(rows)

    def truncate(self, sequence: int, length: int) -> None:
        """Keep only the sequence's first `length` tokens. Other owners keep the cells it shared."""
        if length >= self.length_of(sequence):
            return
        dead_cells = []
        for cell in self._by_sequence[sequence][length:]:
            cell.owners.remove(sequence)
            if not cell.owners:
                dead_cells.append(cell)
        if dead_cells:
            self._before_dropping(sequence, dead_cells)
        self.live_cells -= len(dead_cells)
        self._context.cut(sequence, length)
        del self._by_sequence[sequence][length:]

    def share_prefix(self, source: int, target: int, length: int) -> None:
        """Replace what `target` holds with the first `length` tokens of `source`.

        Nothing is copied: the cells gain a second owner.
        """
        self.truncate(target, 0)
        self._context.share(source, target, 0, length)
        self._by_sequence[target] = self._by_sequence[source][:length]
        for cell in self._by_sequence[target]:
            cell.owners.add(target)

    def _before_adding(self, cells: list[Cell]) -> None:
        """Let a subclass act before llama.cpp places these new cells."""

    def _before_dropping(self, sequence: int, cells: list[Cell]) -> None:
        """Let a subclass act before llama.cpp frees these cells, the last ones of `sequence`."""


class OrderedCellTable(CellTable):
    """A table that keeps every sequence's cells in the pool in the order of its tokens.

    llama.cpp sums attention over a sequence's cells in pool order, and puts a new token into the
    first free cell. If a cell in the middle were freed, a later token could land before an earlier
    one. The sum would then round differently, depending on the history of the cache.

    So the pool is only appended to. A dead cell stays occupied until the pool is full, and then the
    pool is compacted, which closes all the gaps at once and keeps the order.
    """

    def __init__(self, context: Context, sequences: int) -> None:
        super().__init__(context, sequences)
        self._scratch_sequence = sequences
        self._dead_cell_sequence = sequences + 1
        self._pool: list[Cell] = []
        """Every occupied cell, live or dead, in the order in which llama.cpp stores them."""

    def _before_adding(self, cells: list[Cell]) -> None:
        if len(self._pool) + len(cells) > self._context.length:
            self._compact()
        self._pool += cells

    def _before_dropping(self, sequence: int, cells: list[Cell]) -> None:
        # llama.cpp frees a cell when its last sequence lets go, so hand these to a spare sequence.
        start = cells[0].position
        end = cells[-1].position + 1
        self._context.share(sequence, self._dead_cell_sequence, start, end)

    def _compact(self) -> None:
        """Free the dead cells, and move the live ones down over the gaps in their present order."""
        self._context.cut(self._dead_cell_sequence, 0)

        first_gap = 0
        while self._pool[first_gap].owners:
            first_gap += 1

        cells_to_move = [cell for cell in self._pool[first_gap:] if cell.owners]
        for group in _movable_groups(cells_to_move):
            start = group[0].position
            end = group[-1].position + 1
            self._context.move_down(group[0].owners, start, end, self._scratch_sequence)
        self._pool[first_gap:] = cells_to_move


def _movable_groups(cells: list[Cell]) -> Iterator[list[Cell]]:
    """Split live cells into groups that can each be moved with one call.

    A group is a stretch of neighbours with the same owners. Since every sequence is in order, their
    positions are then consecutive.
    """
    group: list[Cell] = []
    for cell in cells:
        if group and (cell.owners != group[0].owners or len(group) == MAX_CELLS_PER_MOVE):
            yield group
            group = []
        group.append(cell)
    if group:
        yield group
