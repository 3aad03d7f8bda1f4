"""Opens a class's models once, for all of its groups."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Protocol

from backends.catalogue import resolve
from backends.model_spec import ModelSpec
from backends.protocol import Booking, ChatModel, ModelProvider, Sharing, Update
from market.classroom.journal import Opened
from market.errors import InputError
from market.play.cost import require_prices
from market.play.seating import fill_seats
from market.prompts.observation import Observation
from market.seats.base import Absent


class SharingProvider(Protocol):
    """A provider whose local models can serve several markets at once, as `ModelPool`'s can."""

    async def share(self, markets: Sequence[Sequence[Booking]], sharing: Sharing) -> int: ...

    async def open(
        self, bookings: Sequence[Booking], lane: int | None = None
    ) -> list[ChatModel]: ...


class OpenModels:
    """A `ModelProvider` that hands out models which are open already.

    A group never asks the real provider, which would unload any model that this one group has
    replaced, from under the others.
    """

    def __init__(self, bookings: Sequence[Booking], models: Sequence[ChatModel]) -> None:
        self._models_by_spec: dict[ModelSpec, list[ChatModel]] = defaultdict(list)
        for booking, model in zip(bookings, models, strict=True):
            self._models_by_spec[booking.spec].append(model)

    async def open(self, bookings: Sequence[Booking]) -> list[ChatModel]:
        # A model that has replaced another seat has more seats than it was opened for.
        next_model = {spec: cycle(models) for spec, models in self._models_by_spec.items()}
        return [next(next_model[booking.spec]) for booking in bookings]


class SharedModels:
    """The models of the line-up, loaded for every group.

    Local models get a lane for each group if memory allows. Groups that share a lane take turns,
    by the lock that each local seat has.
    """

    def __init__(self, provider: SharingProvider, groups: int) -> None:
        self._provider = provider
        self._groups = groups
        self._lanes: list[OpenModels] = []

    async def load(
        self, header: Opened, budget: float | None, on_loading: Callable[[int, Update], None]
    ) -> None:
        """Check every seat of the line-up, and load its models. Raises as `take_seats` would."""
        settings = header.settings
        _, models = await fill_seats(
            settings, header.templates, self, on_loading, _nobody, settings.code_files
        )
        tariffs = {seat: model.tariff for seat, model in models.items()}
        are_all_free = all(tariff and tariff.is_free for tariff in tariffs.values())
        if budget:
            require_prices(settings, tariffs)
        elif header.terms.groups == "auto" and not are_all_free:
            raise InputError(
                "With --groups auto, anyone who has the address can open more groups, whose models "
                "you pay for. Give a --budget, or a number of groups."
            )

    async def open(self, bookings: Sequence[Booking]) -> list[ChatModel]:
        """Open the line-up's models in every lane, and return those of the first."""
        lane_count = 1
        if self._groups > 1 and any(resolve(booking.spec.model).is_local for booking in bookings):
            sharing = Sharing(self._groups, only_if_faster=False, exact=False)
            lane_count = await self._provider.share([bookings], sharing)

        if lane_count == 1:
            self._lanes = [OpenModels(bookings, await self._provider.open(bookings))]
        else:
            for lane in range(lane_count):
                self._lanes.append(OpenModels(bookings, await self._provider.open(bookings, lane)))
        return await self._lanes[0].open(bookings)

    def for_group(self, number: int) -> ModelProvider:
        return self._lanes[(number - 1) % len(self._lanes)]


async def _nobody(seat: int, seen: Observation) -> Absent:
    """The `Person` of the seats that are taken only to check them."""
    return Absent()
