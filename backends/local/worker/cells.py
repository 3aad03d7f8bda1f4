"""The cells of a shared key-value cache, kept in an order that makes sums repeatable.

llama.cpp adds up attention over a sequence's cells in the order in which they lie, and puts a new
token into the first free cell. A gap would let a later token lie before an earlier one, and change
the rounding. So gaps are closed before anything is added, and every sequence's cells always lie in
the order of its tokens.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from backends.local.worker.native import Context, Row

LONGEST_MOVE = 256
"""Cells move through a buffer, which this keeps small."""


@dataclass(eq=False, slots=True)
class Cell:
    index: int
    position: int
    owners: set[int]


class Cells:
    def __init__(self, context: Context, sequences: int) -> None:
        """`context` has one more sequence than `sequences`, which is used for moving cells."""
        self._context = context
        self._scratch = sequences
        self._cells: list[Cell] = []
        self._of: list[list[Cell]] = [[] for _ in range(sequences + 1)]
        self._first_gap = 0
        self.used = 0

    def held(self, sequence: int) -> int:
        return len(self._of[sequence])

    def decode(self, rows: Sequence[Row]) -> None:
        self._close_gaps()
        self._context.decode(rows)
        for row in rows:
            cell = Cell(len(self._cells), row.position, {row.sequence})
            self._cells.append(cell)
            self._of[row.sequence].append(cell)
        self.used = self._first_gap = len(self._cells)

    def cut(self, sequence: int, length: int) -> None:
        if length >= self.held(sequence):
            return
        self._context.cut(sequence, length)
        for cell in self._of[sequence][length:]:
            cell.owners.remove(sequence)
            if not cell.owners:
                self.used -= 1
                self._first_gap = min(self._first_gap, cell.index)
        del self._of[sequence][length:]

    def share(self, source: int, target: int, length: int) -> None:
        """Make the start of `source` all that `target` holds. Nothing is copied."""
        self.cut(target, 0)
        self._context.share(source, target, 0, length)
        self._of[target] = self._of[source][:length]
        for cell in self._of[target]:
            cell.owners.add(target)

    def _close_gaps(self) -> None:
        above = [cell for cell in self._cells[self._first_gap :] if cell.owners]
        for run in _runs(above):
            self._context.move_down(
                run[0].owners, run[0].position, run[-1].position + 1, self._scratch
            )
        for index, cell in enumerate(above, self._first_gap):
            cell.index = index
        self._cells[self._first_gap :] = above


def _runs(cells: list[Cell]) -> Iterator[list[Cell]]:
    """Neighbouring cells with the same owners and consecutive tokens, which move together."""
    run: list[Cell] = []
    for cell in cells:
        if run and (cell.owners != run[0].owners or len(run) == LONGEST_MOVE):
            yield run
            run = []
        run.append(cell)
    if run:
        yield run
