"""Refuses a study that would pay for one treatment under two names."""

from functools import cache

from backends.catalogue import resolve
from backends.remote.route import Route
from market.errors import InputError
from market.record.effect import effect_of
from market.record.spans import Pairs, as_set
from market.seats.base import SeatSettings
from market.seats.kinds.model import ModelSettings
from market.study.cells import Cell, Study


def check_arms_differ(study: Study) -> None:
    """Raise if two markets differ only in settings that their API models are known to ignore.

    What only a reply can show is caught later, where the groups are compared.
    """
    if all(resolve(model).is_local for model in study.models):
        return
    expected_effect = cache(_expected_effect)  # for this call only, since it reads the environment
    first_with_effect: dict[object, Cell] = {}
    for cell in study.cells:
        settings = cell.plan.settings
        market = settings.model_dump_json(exclude={"seats", "seed", "budget"})
        seats = tuple(map(expected_effect, settings.seats))
        effect = market, cell.plan.templates.model_dump_json(), cell.first_period, seats
        earlier = first_with_effect.setdefault(effect, cell)
        if earlier is not cell:
            _refuse_if_set_differently(earlier, cell)


def _expected_effect(seat: SeatSettings) -> Pairs:
    settings = as_set(seat).settings
    if not isinstance(seat, ModelSettings) or resolve(seat.model).is_local:
        return settings
    route = Route.expected(seat)
    parameters = route.parameters()
    return effect_of(dict(settings), {"parameters": parameters.sent}, route.unhonoured(parameters))


def _refuse_if_set_differently(first: Cell, second: Cell) -> None:
    for seat, other in zip(first.plan.settings.seats, second.plan.settings.seats, strict=True):
        differing = [name for name, _ in set(as_set(seat).settings) - set(as_set(other).settings)]
        if differing:
            raise InputError(
                f"'{first.name}' and '{second.name}' would be one treatment, since that change of "
                f"{' and '.join(sorted(differing))} makes no difference to {seat.short_name}. "
                "Leave one of them out, fix the setting with --set, or use another model."
            )
