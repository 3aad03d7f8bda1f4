"""Bounds on what a call costs, for the times when no exact cost is to be had.

An upper bound is needed before every call, so that the meter can reserve it. Both bounds are needed
after a call for which the server gave no full token counts. All amounts are US dollars.
"""

from backends.protocol import Completion, CostRange, Request, Tariff
from market.play.cost import TERSE

FRAMING_TOKENS = 16
"""An allowance for the tokens that a server adds around each message."""
SCHEMA_TOKENS = 100
"""An allowance for the JSON schema that may be sent with a prompt."""


def max_cost(request: Request, tariff: Tariff) -> float:
    """Return the most that a call can cost, which is when its reply reaches `max_tokens`.

    That is at the highest prices: those of writing to the cache, and of the standard tier.
    """
    return _max_prompt_cost(request, tariff) + tariff.max_tokens * tariff.highest_output


def range_of_reply(request: Request, reply: Completion, tariff: Tariff) -> CostRange:
    """Return bounds on the cost of a reply that arrived whole, but without a cost."""
    if reply.usage:
        # The tokens were counted, so the cost is missing because another model or tier answered
        # than the one asked for. The only price at hand is that of the one asked for.
        counted_cost = reply.usage.prompt * tariff.input + reply.usage.output * tariff.output
        return CostRange(least=counted_cost, most=max(counted_cost, max_cost(request, tariff)))

    least = _min_cost_of_text(request, len(reply.thinking) + len(reply.text), tariff)
    # Reasoning is billed although it is hidden or summarised, so the text sets no upper limit.
    if tariff.thinks or reply.thinking or reply.finish != "stop":
        output_tokens = tariff.max_tokens
    else:
        output_tokens = min(_max_tokens_in(reply.text), tariff.max_tokens)
    most = _max_prompt_cost(request, tariff) + output_tokens * tariff.highest_output
    return CostRange(least=least, most=max(least, most))


def range_of_failure(
    request: Request, counted_cost: float | None, streamed_chars: int, tariff: Tariff
) -> CostRange:
    """Return bounds on the cost of a call that broke off.

    `counted_cost` is by the token counts that the server had sent, if any. The server may have gone
    on writing after the last thing that reached us, so even that is only a lower bound.
    """
    if counted_cost is not None:
        least = counted_cost
    elif streamed_chars:
        least = _min_cost_of_text(request, streamed_chars, tariff)
    else:
        least = 0.0  # the server may never have begun
    return CostRange(least=least, most=max(least, max_cost(request, tariff)))


def _min_cost_of_text(request: Request, reply_chars: int, tariff: Tariff) -> float:
    """Return a low estimate for the prompt and the text that came back, from their lengths."""
    prompt_chars = sum(len(message.content) for message in request.messages)
    input_price = tariff.input if tariff.cache_read is None else tariff.cache_read
    return (prompt_chars * input_price + reply_chars * tariff.output) / TERSE.chars_per_token


def _max_prompt_cost(request: Request, tariff: Tariff) -> float:
    tokens = sum(_max_tokens_in(message.content) for message in request.messages)
    return (tokens + SCHEMA_TOKENS) * tariff.highest_input


def _max_tokens_in(text: str) -> int:
    """Return an upper bound on the tokens in a message, which is one for each byte.

    That is not as loose as it looks: some tokenizers come close to it on a table of digits.
    """
    return len(text.encode(errors="replace")) + FRAMING_TOKENS
