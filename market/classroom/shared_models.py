"""Opens a class's models once, for all of its groups."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle
from typing import Protocol

from backends.catalogue import resolve
from backends.model_spec import ModelSpec
from backends.protocol import Booking, ChatModel, ModelProvider, Sharing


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
    """The models of the line-up. Opening it as a `ModelProvider` loads them for every group.

    Local models get a lane for each group if memory allows. Groups that share a lane take turns,
    by the lock that each local seat has.
    """

    def __init__(self, provider: SharingProvider, groups: int) -> None:
        self._provider = provider
        self._groups = groups
        self._lanes: list[OpenModels] = []

    async def open(self, bookings: Sequence[Booking]) -> list[ChatModel]:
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
