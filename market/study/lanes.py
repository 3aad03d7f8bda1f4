"""Lets several runs on one machine share the same local models.

A lane is the place of one run among those that a machine plays at once. The backend keeps each
lane's prompts apart in the KV cache, and moves all lanes forward in one batch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from backends.protocol import Booking, ChatModel, ModelProvider, Sharing
from market.play.seating import booking_for
from market.study.definition import Cell
from market.study.executor import Jobs, Machine
from market.study.folder import Slot


class Lanes:
    """The lanes of one machine, for runs that all need the same local models, or none.

    How many runs fit is known only once the models are loaded. So there is one lane at first, and
    the run that takes it loads the models for all.
    """

    def __init__(
        self,
        machine: Machine,
        local_models: tuple[str, ...],
        cells: Sequence[Cell],
        run_count: int,
        jobs: Jobs,
        on_count_known: Callable[[], None],
    ) -> None:
        """Prepare for the `run_count` runs of `cells` that this machine is expected to play."""
        self.local_models = local_models
        self.count = 1
        """How many runs may play at once."""
        if jobs.most and not local_models:
            self.count = jobs.most
        most_at_once = min(jobs.most, run_count) if jobs.most else run_count
        self._sharing = Sharing(most_at_once, only_if_faster=jobs.most is None, exact=jobs.exact)
        self._must_measure_count = bool(local_models) and most_at_once > 1
        self._machine = machine
        self._cells = cells
        self._on_count_known = on_count_known
        self._lane_of_slot: dict[Slot, int] = {}

    def take(self, slot: Slot) -> ModelProvider:
        """Give a run the lowest free lane, and return the provider of its models."""
        lane = 0
        while lane in self._lane_of_slot.values():
            lane += 1
        self._lane_of_slot[slot] = lane
        return _LaneProvider(self, lane)

    def leave(self, slot: Slot) -> None:
        del self._lane_of_slot[slot]

    async def open(self, bookings: Sequence[Booking], lane: int) -> list[ChatModel]:
        """Open the models of the run in `lane`. The first call also settles `count`."""
        if self._must_measure_count:
            # The lanes must have room for the longest prompts of any cell that will use them.
            markets = [bookings, *map(_bookings_of, self._cells)]
            self.count = await self._machine.share(markets, self._sharing)
            self._must_measure_count = False
            self._on_count_known()
        is_shared = bool(self.local_models) and self.count > 1
        return await self._machine.open(bookings, lane if is_shared else None)


@dataclass(frozen=True)
class _LaneProvider:
    """The `ModelProvider` of the run in one lane."""

    lanes: Lanes
    lane: int

    async def open(self, bookings: Sequence[Booking]) -> list[ChatModel]:
        return await self.lanes.open(bookings, self.lane)


def _bookings_of(cell: Cell) -> list[Booking]:
    settings = cell.plan.settings
    bookings = []
    for seat in settings.model_seats:
        bookings.append(booking_for(settings, cell.plan.templates, seat, lambda update: None))
    return bookings
