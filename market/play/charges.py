"""The most that a call can cost, and what it cost when the server did not say."""

from backends.protocol import Completion, CostRange, Request, Tariff
from market.play.cost import TERSE

FRAMING_TOKENS = 16
"""Servers add a few tokens around each message."""
SCHEMA_TOKENS = 100


def ceiling(request: Request, tariff: Tariff) -> float:
    """The cost of a call whose reply reaches `max_tokens`, in US dollars."""
    return _prompt_ceiling(request, tariff) + tariff.max_tokens * tariff.output


def range_of_reply(request: Request, reply: Completion, tariff: Tariff) -> CostRange:
    """What a whole reply cost, where the server gave no token counts or its model has no price."""
    if reply.usage:
        # Another model than the one asked for has answered, and only the latter's price is known.
        counted_cost = reply.usage.prompt * tariff.input + reply.usage.output * tariff.output
        return CostRange(least=counted_cost, most=max(counted_cost, ceiling(request, tariff)))
    least = visible_cost(request, len(reply.thinking) + len(reply.text), tariff)
    # Reasoning is billed although it is hidden or summarised, so the text sets no upper limit.
    if tariff.thinks or reply.thinking or reply.finish != "stop":
        output_tokens = tariff.max_tokens
    else:
        output_tokens = min(_most_tokens_in(reply.text), tariff.max_tokens)
    most = _prompt_ceiling(request, tariff) + output_tokens * tariff.output
    return CostRange(least=least, most=max(least, most))


def range_of_failure(
    request: Request, counted_cost: float | None, streamed_chars: int, tariff: Tariff
) -> CostRange:
    """What a call cost that broke off.

    The server may have gone on writing after the last thing that reached us, so even the token
    counts that it had sent by then are only a lower limit.
    """
    if counted_cost is not None:
        least = counted_cost
    elif streamed_chars:
        least = visible_cost(request, streamed_chars, tariff)
    else:
        least = 0.0  # the server may never have begun
    return CostRange(least=least, most=max(least, ceiling(request, tariff)))


def visible_cost(request: Request, reply_chars: int, tariff: Tariff) -> float:
    """The cost of the prompt and of the text that came back, at few tokens for their length."""
    prompt_chars = sum(len(message.content) for message in request.messages)
    return (prompt_chars * tariff.input + reply_chars * tariff.output) / TERSE.chars_per_token


def _prompt_ceiling(request: Request, tariff: Tariff) -> float:
    tokens = sum(_most_tokens_in(message.content) for message in request.messages)
    return (tokens + SCHEMA_TOKENS) * tariff.input


def _most_tokens_in(text: str) -> int:
    """A token is at least a byte. A table of digits comes close to that in some tokenizers."""
    return len(text.encode(errors="replace")) + FRAMING_TOKENS
