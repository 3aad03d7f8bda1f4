"""Estimates what a run will cost, and puts costs into words.

Nothing here limits spending. `meter.py` keeps the budget.
"""

from collections.abc import Mapping
from typing import NamedTuple

from backends.protocol import Tariff, Usage
from market.errors import InputError
from market.play.seating import conversation_for
from market.prompts.talk_prompts import longest_addition_to_reply
from market.prompts.templates import Templates
from market.prompts.tool_turns import MAX_CALLS
from market.record.bill import Bill
from market.seats.kinds.model import ModelSettings
from market.seats.talking import voice_of
from market.settings.market import MarketSettings
from market.text import counted, short_count

Tariffs = Mapping[int, Tariff | None]
"""The prices of each model seat, by seat number. `None` means that they are unknown."""


class TokenAssumptions(NamedTuple):
    """Assumptions about how many tokens a call takes. They are round guesses, not measurements."""

    chars_per_token: float
    answer: int
    """Tokens in the answer."""
    reasoning: int
    """Tokens of reasoning at medium effort, for a model that reasons."""
    cache_hits: float
    """The share of calls that find their instructions in the cache, for a seat that asks for it.

    The other calls write them to it, which costs more than not caching them.
    """
    tool_calls: int
    """How many calls a seat that has tools makes in a period."""


# An estimate runs from the first of these to the last.
TERSE = TokenAssumptions(
    chars_per_token=4.0, answer=60, reasoning=100, cache_hits=1.0, tool_calls=0
)
USUAL = TokenAssumptions(
    chars_per_token=3.0, answer=200, reasoning=1000, cache_hits=0.5, tool_calls=1
)
WORDY = TokenAssumptions(
    chars_per_token=2.3, answer=500, reasoning=5000, cache_hits=0.0, tool_calls=MAX_CALLS
)

REASONING_SCALE = {"off": 0.4, "low": 0.4, "medium": 1.0, "high": 3.0}
"""Reasoning tokens at each effort, as a multiple of those at medium.

`off` counts as `low`, since it is looked up only for a model that reasons all the same.
"""


class CostEstimate(NamedTuple):
    """A low and a high estimate in US dollars, for the seats whose prices are known."""

    low: float
    high: float
    unpriced_seats: int

    def __str__(self) -> str:
        if not self.high:
            return "unknown" if self.unpriced_seats else "free"
        words = f"{dollars(self.low)} to {dollars(self.high)}"
        if self.unpriced_seats:
            words += f", and unknown for {counted(self.unpriced_seats, 'seat')}"
        return words


def dollars(amount: float) -> str:
    """Write an amount as `$1.20`, or below ten cents as `$0.0123`. Only zero shows as zero."""
    if amount >= 0.1 or not amount:
        return f"${amount:,.2f}"
    return f"${max(amount, 0.0001):.4f}"


def describe_cost(bill: Bill, budget: float | None = None) -> str:
    """Describe a bill as `$1.20` or `$1.20 to $1.45 of $2.00`.

    The text is empty if nothing was paid and there is no budget.
    """
    if not bill.at_most and not budget:
        return "cost unknown" if bill.unpriced_calls else ""
    words = dollars(bill.dollars)
    if dollars(bill.at_most) != words:
        words += f" to {dollars(bill.at_most)}"
    if bill.unpriced_calls:
        words += f" + {bill.unpriced_calls} unpriced"
    if budget:
        words += f" of {dollars(budget)}"
    return words


def describe_seat_bill(bill: Bill) -> str:
    """Describe a bill briefly, as in `$0.42  12.3k tok`. It is empty if no payment is known."""
    if not bill.at_most:
        return ""
    words = describe_cost(bill)
    tokens = bill.usage.prompt + bill.usage.output
    if tokens:
        words += f"  {short_count(tokens)} tok"
    return words


def describe_bill(bill: Bill) -> str:
    """Describe a bill in full, with its token counts."""
    usage = bill.usage
    parts = []
    # "0 prompt tokens" would mislead if the calls were merely not counted.
    if usage != Usage() or not bill.uncounted_calls:
        parts.append(f"{usage.prompt:,} prompt tokens ({usage.cached:,} cached)")
        # A count of 0 is left out, since some servers do not count the thinking that they bill.
        reasoning = f" ({usage.reasoning:,} reasoning)" if usage.reasoning else ""
        parts.append(f"{usage.output:,} output{reasoning}")
    if bill.uncounted_calls:
        parts.append(f"{counted(bill.uncounted_calls, 'call')} without full token counts")
    calls_at_unknown_price = bill.ranged_calls - bill.uncounted_calls
    if calls_at_unknown_price:
        parts.append(f"{counted(calls_at_unknown_price, 'call')} at an uncertain price")
    cost = describe_cost(bill)
    if cost:
        parts.append(cost)
    return ", ".join(parts)


def middle_period(first_period: int, last_period: int) -> int:
    """Return the period halfway between two, rounded up.

    Prompts grow evenly from period to period, so this one's prompt has about the mean length.
    """
    return (first_period + last_period + 1) // 2


def call_cost(
    settings: MarketSettings,
    templates: Templates,
    number: int,
    tariff: Tariff,
    period: int,
    assumed: TokenAssumptions,
) -> float:
    """Estimate the cost of one answer by seat `number` in `period`, with any calls to tools."""
    seat = settings.seat(number)
    assert isinstance(seat, ModelSettings)
    conversation = conversation_for(settings, templates, number)
    # The prompt of `period` is the longest prompt of a run that ends there.
    shortened = settings.model_copy(update={"periods": period})
    assumed = assumed._replace(answer=assumed.answer + conversation.extra_answer_tokens)
    quoted_tokens = conversation.quoted_replies(period) * assumed.answer

    # Each call to a tool is one more request, which repeats the whole prompt.
    tool_turns = conversation.tool_prompts.sample_turns(assumed.tool_calls)
    cost = 0.0
    for calls_made in range(len(tool_turns) + 1):
        messages = conversation.longest(shortened, number, tool_turns[:calls_made])
        written_tokens = sum(len(message.content) for message in messages) / assumed.chars_per_token
        instruction_tokens = len(messages[0].content) / assumed.chars_per_token
        prompt_tokens = written_tokens + quoted_tokens
        cost += tokens_cost(prompt_tokens, seat, tariff, assumed, instruction_tokens)
    return cost


def tokens_cost(
    prompt: float,
    seat: ModelSettings,
    tariff: Tariff,
    assumed: TokenAssumptions,
    instructions: float | None = None,
) -> float:
    """Estimate the cost of one call whose prompt has `prompt` tokens.

    `instructions` says how many of them can be cached. Without it, all are taken to be.
    """
    output_tokens: float = assumed.answer
    output_tokens += len(longest_addition_to_reply(voice_of(seat))) / assumed.chars_per_token
    if tariff.thinks:
        output_tokens += assumed.reasoning * REASONING_SCALE[seat.reasoning]
    if seat.max_tokens:
        output_tokens = min(output_tokens, seat.max_tokens)
    cost = prompt * tariff.input + output_tokens * tariff.output
    if tariff.cache_read is None or tariff.cache_write is None:
        return cost

    hits = assumed.cache_hits
    cached_price = hits * tariff.cache_read + (1 - hits) * tariff.cache_write
    cached_tokens = prompt if instructions is None else instructions
    return cost + cached_tokens * (cached_price - tariff.input)


def estimate_cost(
    settings: MarketSettings, templates: Templates, tariffs: Tariffs, first_period: int = 1
) -> CostEstimate:
    """Estimate the cost of the periods from `first_period` on, if no attempt fails."""
    typical_period = middle_period(first_period, settings.periods)
    period_count = settings.periods - first_period + 1

    def total_cost(assumed: TokenAssumptions) -> float:
        seat_costs = []
        for number, tariff in tariffs.items():
            if tariff and not tariff.is_free:
                cost = call_cost(settings, templates, number, tariff, typical_period, assumed)
                seat_costs.append(cost)
        return period_count * sum(seat_costs)

    unpriced_seats = sum(tariff is None for tariff in tariffs.values())
    return CostEstimate(total_cost(TERSE), total_cost(WORDY), unpriced_seats)


def require_prices(settings: MarketSettings, tariffs: Tariffs) -> None:
    """Raise `InputError` if some model's price is unknown, since a budget needs all of them."""
    for number, tariff in tariffs.items():
        if tariff is None:
            raise InputError(
                f"The price of {settings.seat(number).short_name} is unknown, so a budget cannot "
                "be kept. Give that seat input_price and output_price (US dollars per million "
                "tokens; 0 if it is free), or drop the budget."
            )
