"""What a run is likely to cost, and costs in words. `meter.py` keeps the budget."""

from collections.abc import Mapping
from typing import NamedTuple

from backends.protocol import Tariff, Usage
from market.errors import InputError
from market.play.seating import conversation_for
from market.prompts.templates import Templates
from market.record.state import Bill
from market.seats.kinds.model import ModelSettings
from market.settings.market import MarketSettings
from market.text import counted, short_count

Tariffs = Mapping[int, Tariff | None]
"""By seat. Seats without a model are left out, and `None` is an unknown price."""


class Habits(NamedTuple):
    """Assumed sizes, in tokens a call. They are round guesses, not measurements of any provider."""

    chars_per_token: float
    answer: int
    reasoning: int


TERSE = Habits(4.0, 60, 100)
USUAL = Habits(3.0, 200, 1000)
WORDY = Habits(2.3, 500, 5000)
EFFORT_SCALE = {"off": 0.4, "low": 0.4, "medium": 1.0, "high": 3.0}


class Estimate(NamedTuple):
    low: float
    high: float
    unpriced_seats: int

    def __str__(self) -> str:
        if not self.high:
            return "unknown" if self.unpriced_seats else "free"
        unknown = (
            f", and unknown for {counted(self.unpriced_seats, 'seat')}"
            if self.unpriced_seats
            else ""
        )
        return f"{dollars(self.low)} to {dollars(self.high)}{unknown}"


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${max(amount, 0.0001):.4f}"


def describe_cost(bill: Bill, budget: float | None = None) -> str:
    """Such as `$1.20`, or `$1.20 to $1.45 of $2.00`. Empty for a run that has cost nothing."""
    if not (bill.at_most or budget):
        return "cost unknown" if bill.unpriced_calls else ""
    words = dollars(bill.dollars)
    if dollars(bill.at_most) != words:
        words += f" to {dollars(bill.at_most)}"
    if bill.unpriced_calls:
        words += f" + {bill.unpriced_calls} unpriced"
    return f"{words} of {dollars(budget)}" if budget else words


def describe_seat_bill(bill: Bill) -> str:
    """Empty unless something is known to have been paid."""
    if not bill.at_most:
        return ""
    tokens = bill.usage.prompt + bill.usage.output
    return describe_cost(bill) + (f"  {short_count(tokens)} tok" if tokens else "")


def describe_bill(bill: Bill) -> str:
    usage = bill.usage
    parts = []
    if usage != Usage() or not bill.uncounted_calls:
        parts.append(f"{usage.prompt:,} prompt tokens ({usage.cached:,} cached)")
        parts.append(f"{usage.output:,} output ({usage.reasoning:,} reasoning)")
    if bill.uncounted_calls:
        parts.append(f"{counted(bill.uncounted_calls, 'call')} without full token counts")
    if cost := describe_cost(bill):
        parts.append(cost)
    return ", ".join(parts)


def call_cost(
    settings: MarketSettings,
    templates: Templates,
    number: int,
    tariff: Tariff,
    period: int,
    habits: Habits,
) -> float:
    """What one call by seat `number` in `period` is likely to cost."""
    seat = settings.seat(number)
    assert isinstance(seat, ModelSettings)
    conversation = conversation_for(settings, templates, number)
    messages = conversation.longest(settings.model_copy(update={"periods": period}), number)
    prompt = sum(len(message.content) for message in messages) / habits.chars_per_token
    return tokens_cost(
        prompt + conversation.quoted_replies(period) * habits.answer, seat, tariff, habits
    )


def tokens_cost(prompt: float, seat: ModelSettings, tariff: Tariff, habits: Habits) -> float:
    """Of one call with so many prompt tokens."""
    thinking = habits.reasoning * EFFORT_SCALE[seat.reasoning] if tariff.thinks else 0
    output = habits.answer + thinking
    return prompt * tariff.input + min(output, seat.max_tokens or output) * tariff.output


def estimate(
    settings: MarketSettings, templates: Templates, tariffs: Tariffs, first_period: int = 1
) -> Estimate:
    """The cost of the periods from `first_period` on.

    Prompts grow evenly, so the middle one stands for all.
    """
    middle = (first_period + settings.periods + 1) // 2
    periods = settings.periods - first_period + 1
    paid = {number: tariff for number, tariff in tariffs.items() if tariff and not tariff.is_free}
    low, high = (
        periods
        * sum(
            call_cost(settings, templates, number, tariff, middle, habits)
            for number, tariff in paid.items()
        )
        for habits in (TERSE, WORDY)
    )
    return Estimate(low, high, sum(tariff is None for tariff in tariffs.values()))


def require_prices(settings: MarketSettings, tariffs: Tariffs) -> None:
    for number, tariff in tariffs.items():
        if tariff is None:
            raise InputError(
                f"The price of {settings.seat(number).short_name} is unknown, so a budget cannot "
                "be kept. Give that seat input_price and output_price (US dollars per million "
                "tokens; 0 if it is free), or drop the budget."
            )
