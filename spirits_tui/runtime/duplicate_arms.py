"""Refuses a study that would pay twice for the same experiment under two names.

For example, a sweep over `temperature` compares nothing if the API model accepts no temperature.
An "arm" is one group of the study at one point of its sweep, which `market.study` calls a `Cell`.
"""

from functools import cache

from backends.catalogue import resolve
from backends.remote.claude import is_claude_without_sampling
from backends.remote.route import Route
from market.errors import InputError
from market.record.effect import effect_of
from market.record.spans import Pairs, occupant_from_settings
from market.seats.base import SeatSettings
from market.seats.kinds.model import ModelSettings
from market.study.definition import Cell, Study


def check_arms_differ(study: Study) -> None:
    """Raise `InputError` if two arms differ only in settings that their API models ignore.

    This goes by what is known before any call. What only a reply can show is caught later, where
    the groups are compared.
    """
    if all(resolve(model).is_local for model in study.models):
        return
    _refuse_sweep_of_claudes_temperature(study)
    # The result depends on the environment, so it is cached for this call only.
    effective_settings = cache(_effective_settings)

    first_cell_by_treatment: dict[object, Cell] = {}
    for cell in study.cells:
        settings = cell.plan.settings
        # This is all that the models' answers can depend on, apart from the seed.
        treatment = (
            settings.model_dump_json(exclude={"seats", "seed", "budget"}),
            cell.plan.templates.model_dump_json(),
            cell.first_period,
            tuple(effective_settings(seat) for seat in settings.seats),
        )
        if treatment in first_cell_by_treatment:
            _refuse_if_set_differently(first_cell_by_treatment[treatment], cell)
        else:
            first_cell_by_treatment[treatment] = cell


def _refuse_sweep_of_claudes_temperature(study: Study) -> None:
    """Raise `InputError` if a sweep varies the temperature of a Claude seat, which has none.

    The arms may still differ through the other seats. But their names would say that this seat's
    temperature differed too.
    """
    first_temperatures: dict[object, float] = {}
    for cell in study.cells:
        other_values = [item for item in cell.swept.items() if not item[0].endswith("temperature")]
        for number, seat in cell.plan.settings.model_seats.items():
            place = (cell.group, *other_values, number)
            is_varied = first_temperatures.setdefault(place, seat.temperature) != seat.temperature
            if is_varied and _is_claude_without_temperature(seat):
                raise InputError(
                    f"{seat.short_name} takes no temperature, so the sweep would not change seat "
                    f"{number} of '{cell.group}'. Sweep another setting, such as reasoning, or "
                    'only the temperature of other seats, as in "2-3.temperature" = [0.5, 1].'
                )


def _is_claude_without_temperature(seat: ModelSettings) -> bool:
    entry = resolve(seat.model)
    if entry.is_local:
        return False
    return entry.scheme == "anthropic" or is_claude_without_sampling(entry.location)


def _effective_settings(seat: SeatSettings) -> Pairs:
    """Return a seat's settings as they are expected to take effect.

    For an API model, that is after its provider has dropped or replaced those it does not accept.
    """
    settings = occupant_from_settings(seat).settings
    if not isinstance(seat, ModelSettings) or resolve(seat.model).is_local:
        return settings
    route = Route.expected(seat)
    parameters = route.parameters()
    return effect_of(dict(settings), {"parameters": parameters.sent}, route.unhonoured(parameters))


def _refuse_if_set_differently(first: Cell, second: Cell) -> None:
    """Raise `InputError` if the user gave different settings to two arms that come out the same.

    Arms with the very same settings are allowed, since the user can see that they are the same.
    """
    seat_pairs = zip(first.plan.settings.seats, second.plan.settings.seats, strict=True)
    for first_seat, second_seat in seat_pairs:
        only_in_first = set(occupant_from_settings(first_seat).settings) - set(
            occupant_from_settings(second_seat).settings
        )
        if only_in_first:
            names = " and ".join(sorted(name for name, _ in only_in_first))
            raise InputError(
                f"'{first.name}' and '{second.name}' would be one treatment, since that change of "
                f"{names} makes no difference to {first_seat.short_name}. Leave one of them out, "
                "fix the setting with --set, or use another model."
            )
