"""Fills a market's seats, booking models from whichever provider it is handed."""

from collections.abc import Callable
from functools import partial

from backends.protocol import Booking, ChatModel, ModelProvider, Report, Update
from market.errors import InputError
from market.prompts.conversation import Conversation
from market.prompts.templates import Templates
from market.seats.base import Seat
from market.seats.kinds.human import HumanSeat, Person
from market.seats.kinds.model import ModelSeat
from market.seats.kinds.rule import RuleSeat
from market.settings.market import MarketSettings


def conversation_for(settings: MarketSettings, templates: Templates, number: int) -> Conversation:
    seat = settings.seat(number)
    return Conversation(templates, settings.layout, seat.memory, seat.instruction)


def booking_for(settings: MarketSettings, templates: Templates, number: int, report: Report) -> Booking:
    conversation = conversation_for(settings, templates, number)
    longest = conversation.longest(settings, number)
    return Booking(settings.seat(number), longest, conversation.quoted_replies(settings.periods), report)


async def fill_seats(
    settings: MarketSettings,
    templates: Templates,
    provider: ModelProvider,
    report: Callable[[int, Update], None],
    person: Person | None,
) -> tuple[dict[int, Seat], dict[int, ChatModel]]:
    """Every seat by its number, and the models behind those that have one."""
    seats: dict[int, Seat] = {}
    conversations, bookings = {}, []
    for number, seat in enumerate(settings.seats, 1):
        if seat.kind == "rule":
            seats[number] = RuleSeat(seat)
        elif seat.kind == "human":
            if person is None:
                raise InputError(
                    f"Seat {number} is human, which needs the console. Use a terminal, without --headless."
                )
            seats[number] = HumanSeat(person)
        elif seat.kind == "data":
            raise InputError(f"Seat {number} holds imported data, which cannot forecast. Replay or analyse it instead.")
        else:
            conversations[number] = conversation_for(settings, templates, number)
            bookings.append(booking_for(settings, templates, number, partial(report, number)))
    models = dict(zip(conversations, await provider.open(bookings), strict=True))
    seats |= {number: ModelSeat(model, conversations[number]) for number, model in models.items()}
    return seats, models
