"""Turns a market's settings into seats that can be asked, opening the models that they need."""

from collections.abc import Callable, Collection
from functools import partial

from backends.protocol import Booking, ChatModel, ModelProvider, Report, Update
from market.errors import InputError
from market.prompts.conversation import Conversation
from market.prompts.templates import Templates
from market.prompts.tool_turns import MAX_CALLS
from market.seats.base import Person, Place, Seat
from market.seats.tools.toolbox import Toolbox
from market.settings.market import MarketSettings
from market.settings.prompt_checks import check_seat_prompts, reader_settings


def conversation_for(settings: MarketSettings, templates: Templates, number: int) -> Conversation:
    """Return the conversation that renders the prompts of seat `number`.

    For a seat that is not a language model, it is that of a model that is told the same.
    """
    return reader_settings(settings.seat(number)).conversation(
        settings.rules_of_game, templates, settings.layout
    )


def booking_for(
    settings: MarketSettings, templates: Templates, number: int, report: Report
) -> Booking:
    """Return the request for a seat's model, with its longest prompt, so the fit can be checked."""
    spec = reader_settings(settings.seat(number))
    conversation = conversation_for(settings, templates, number)
    tool_turns = conversation.tool_prompts.sample_turns(MAX_CALLS, longest=True)
    longest_prompt = conversation.longest(settings, number, tool_turns)
    quoted_replies = conversation.quoted_replies(settings.periods)

    def bookings_in_other_layouts() -> dict[str, Booking]:
        """Return the alternatives that the backend may suggest if this booking does not fit."""
        if not conversation.templates.are_shipped or spec.seat_layout:
            return {}  # a user's own prompts were written for their layout
        bookings: dict[str, Booking] = {}
        for layout in conversation.layouts:
            is_written = layout != "compact" or not settings.has_other_wordings
            if layout != settings.layout and is_written:
                other_settings = settings.model_copy(update={"layout": layout})
                bookings[layout] = booking_for(other_settings, templates, number, report)
        return bookings

    return Booking(spec, longest_prompt, quoted_replies, report, bookings_in_other_layouts)


def require_at_most_one_person(settings: MarketSettings) -> None:
    """Raise `InputError` if the market has more people than one keyboard can take."""
    human_seats = settings.human_seats
    if len(human_seats) > 1:
        other_seat = "standin:FILE" if settings.rules_of_game.has_stand_ins else "MODEL"
        raise InputError(
            f"This market has {len(human_seats)} human seats, and one keyboard takes one. "
            "`spirits host` opens a market to several people, and the same command carries on a "
            "class. To fork or resume a group without its people, give their seats to others, as "
            f"with --seat human=rule:trend or --seat human={other_seat}."
        )


async def fill_seats(
    settings: MarketSettings,
    templates: Templates,
    provider: ModelProvider,
    report: Callable[[int, Update], None],
    person: Person | None,
    trusted: Collection[str] = (),
) -> tuple[dict[int, Seat], dict[int, ChatModel]]:
    """Return every seat, and the models behind the model seats, both by seat number.

    `report` hears how the loading of each seat's model goes. `trusted` lists the files whose code
    may be run.
    """
    if person is None:
        require_at_most_one_person(settings)
    check_seat_prompts(settings, templates)  # a fork or a resume may have changed them

    def take_seat(number: int, model: ChatModel | None) -> Seat:
        place = Place(
            number,
            game=settings.rules_of_game,
            templates=templates,
            layout=settings.layout,
            model=model,
            person=person,
            trusted=trusted,
        )
        return settings.seat(number).take(place)

    # Seats without a model go first, so that a mistake in one shows before any slow download.
    model_seats = settings.model_seats
    seats = {}
    for number in settings.seat_numbers:
        if number not in model_seats:
            seats[number] = take_seat(number, model=None)
        else:
            Toolbox(model_seats[number].tools, number, trusted)  # and so does one in a tool

    bookings = []
    for number in model_seats:
        bookings.append(booking_for(settings, templates, number, partial(report, number)))
    models = dict(zip(model_seats, await provider.open(bookings), strict=True))
    for number, model in models.items():
        seats[number] = take_seat(number, model)
    return seats, models
