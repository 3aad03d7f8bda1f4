"""Refuses prompts that would mislead a seat, or leave out a treatment that it was given."""

from dataclasses import replace

from market.economy import Economy
from market.errors import InputError
from market.prompts.conversation import Conversation
from market.prompts.information import Access
from market.prompts.templates import Layout, Templates
from market.seats.base import SeatSettings
from market.seats.kinds.model import ModelSettings
from market.seats.knowledge import KNOWLEDGE_KEYS, OwnWords
from market.settings.market import MarketSettings
from market.settings.stated_economy import check_instructions

PERIODS_TRIED = 3
"""Enough periods for every kind of information to have something to say."""


def reader_settings(seat: SeatSettings) -> ModelSettings:
    """Return a model's own settings, or else those of a model that is told what the seat is."""
    if isinstance(seat, ModelSettings):
        return seat
    values = {key: getattr(seat, key) for key in KNOWLEDGE_KEYS if key in type(seat).model_fields}
    return ModelSettings(model=ModelSettings.example, **values)


def check_prompts(settings: MarketSettings, templates: Templates) -> None:
    """Raise `InputError` if the market's instructions or some seat's prompts cannot be used."""
    check_instructions(templates, settings.layout, settings.base_economy)
    check_seat_prompts(settings, templates)


def instructions_in_use(
    settings: MarketSettings, templates: Templates
) -> list[tuple[Templates, Layout, Economy]]:
    """Return what makes up the market's instructions, and those of each seat that has its own."""
    economy = settings.base_economy
    in_use = [(templates, settings.layout, economy)]
    for seat in dict.fromkeys(settings.seats):
        if isinstance(seat, OwnWords) and (seat.seat_instructions or seat.seat_layout):
            own_templates = templates.with_instructions(seat.seat_instructions)
            in_use.append((own_templates, seat.seat_layout or settings.layout, economy))
    return in_use


def check_seat_prompts(settings: MarketSettings, templates: Templates) -> None:
    """Check the prompts of each seat that reads. Seats that are told alike are checked once."""
    checked: set[tuple[object, ...]] = set()
    for number, seat in enumerate(settings.seats, 1):
        if not isinstance(seat, OwnWords):
            continue
        reader = reader_settings(seat)
        is_model = isinstance(seat, ModelSettings)
        told = (is_model, *(getattr(reader, key) for key in KNOWLEDGE_KEYS))
        if told in checked:
            continue
        checked.add(told)
        try:
            _check_reader(reader, settings, templates, is_model=is_model)
        except InputError as error:
            raise InputError(f"seat {number}: {error}") from error


def _check_reader(
    seat: ModelSettings, settings: MarketSettings, templates: Templates, *, is_model: bool
) -> None:
    conversation = seat.conversation(settings.rules_of_game, templates, settings.layout)
    economy = settings.base_economy
    conversation.template_for("instructions", economy)  # which refuses a wording that is missing
    if seat.wording != 1 and conversation.templates.instructions:
        raise InputError(
            f"Wording {seat.wording} rewords the shipped instructions, and yours would replace "
            "them. Use wording 1, or leave out your instructions."
        )
    if seat.seat_instructions or seat.seat_layout or seat.wording != 1:
        check_instructions(conversation.templates, conversation.layout, economy, seat.wording)
    if conversation.templates.are_shipped:
        return

    short_market = settings.model_copy(update={"periods": PERIODS_TRIED})
    text = _all_that_is_read(conversation, short_market, is_model=is_model)
    for setting, less_access in _with_one_fact_less(conversation.access).items():
        without_it = replace(conversation, access=less_access)
        try:
            is_told = _all_that_is_read(without_it, short_market, is_model=is_model) != text
        except InputError:
            is_told = True  # a template cannot do without the value, so it uses it
        if not is_told:
            raise InputError(
                f"Your templates never use what {setting} gives, so the seat would not be told "
                "it. Put it back into information.jinja, or remove the setting."
            )


def _all_that_is_read(
    conversation: Conversation, settings: MarketSettings, *, is_model: bool
) -> str:
    seen = conversation.longest_observation(settings)
    if is_model:
        return "\n".join(message.content for message in conversation.messages(seen))
    # A person has a screen in place of the questions.
    return conversation.instructions(seen) + conversation.information(seen)


def _with_one_fact_less(access: Access) -> dict[str, Access]:
    """Return the access without each of its facts in turn, by the setting that gives the fact."""
    lesser = {}
    for fact in access.sees:
        others = tuple(other for other in access.sees if other != fact)
        lesser[f"sees = {fact}"] = replace(access, sees=others)
    if access.signal_sd is not None:
        lesser["signal_sd"] = replace(access, signal_sd=None)
    return lesser
