"""Keeps the fake provider's own bill for seats whose discount may or may not be granted.

The list prices are those of `billing.py`. The calls meet these turns, in a cycle:

    cheap         a short reply in the flex tier, or with its instructions read from the cache
    dear          a reply of `max_tokens` in the standard tier, or with them written to the cache
    cut           the same as dear, but the stream ends before the reply does
    turned away   no capacity, which costs nothing
"""

import itertools
import json
import threading

from tests.support.billing import CHARACTERS_PER_PROMPT_TOKEN, PRICES, SHORT_TOKENS
from tests.support.provider import FINISH_INDEX, Raw, error, sse
from tests.support.streams import anthropic_error, anthropic_events, responses_events

TURNS = ("cheap", "dear", "cut", "turned away")
SEATS = {
    "flex": {"model": "gpt-6-luna", "service_tier": "flex"},
    "flex summaries": {"model": "gpt-6-luna", "service_tier": "flex", "thinking_summary": True},
    "claude": {"model": "anthropic:claude-opus-5-6"},
}


class DiscountBiller:
    """A script for the fake provider that adds up what its calls cost, in `dollars`."""

    def __init__(self, turns):
        self.dollars = 0.0
        self._turns = itertools.cycle(turns)
        self._lock = threading.Lock()

    def __call__(self, call):
        with self._lock:
            turn = next(self._turns)
            if turn == "turned away":
                return _turn_away(call)
            serve = _serve_claude if call.api == "anthropic" else _serve_openai
            events, dollars = serve(call, is_cheap=turn == "cheap")
            self.dollars += dollars
        if turn == "cut":
            events = events[: FINISH_INDEX[call.api]]
        return Raw(sse(events))


def _turn_away(call):
    if call.api == "anthropic":
        return Raw(anthropic_error("overloaded_error"), 529)
    return error(429, type="resource_unavailable")


def _serve_claude(call, is_cheap):
    instructions = _tokens(call.body["system"])
    rest = _tokens(call.body["messages"])
    output = SHORT_TOKENS if is_cheap else call.body["max_tokens"]
    cache_count = "cache_read_input_tokens" if is_cheap else "cache_creation_input_tokens"
    opening = {"input_tokens": rest, cache_count: instructions, "output_tokens": 1}
    events = anthropic_events(call.model, "Hm.", [call.answer], opening, {"output_tokens": output})
    return events, _list_price(rest + instructions * (0.1 if is_cheap else 1.25), output)


def _serve_openai(call, is_cheap):
    call.served_tier = "flex" if is_cheap else "default"
    prompt = _tokens(call.body.get("input") or call.body["messages"])
    limit = call.body.get("max_output_tokens") or call.body["max_completion_tokens"]
    output = SHORT_TOKENS if is_cheap else limit
    if call.api == "responses":
        usage = {"input_tokens": prompt, "output_tokens": output}
        events = responses_events(
            call.model, ["Hm."], [call.answer], usage=usage, service_tier=call.served_tier
        )
    else:
        events = call.events()
        events[-1]["usage"] = {"prompt_tokens": prompt, "completion_tokens": output}
    return events, _list_price(prompt, output) * (0.5 if is_cheap else 1)


def _tokens(messages):
    return len(json.dumps(messages)) // CHARACTERS_PER_PROMPT_TOKEN


def _list_price(prompt_tokens, output_tokens):
    return (PRICES["input_price"] * prompt_tokens + PRICES["output_price"] * output_tokens) / 1e6
