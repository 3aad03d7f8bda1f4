"""Keeps the fake provider's own bill, against which tests check what the program shows.

It charges $1 a million prompt tokens, and $10 a million output tokens. Each call meets one of
these behaviours:

    short             a whole answer of 100 tokens
    long              a whole answer, after hidden reasoning that used nearly all of `max_tokens`
    uncounted         a whole answer, sent without its token counts
    uncounted long    a long answer, sent without its token counts
    too long          an answer that is ended by `max_tokens`
    cut               a connection that drops in mid-answer
    cut after counts  a stream that ends early, after a running total of tokens
    overloaded        status 503, which costs nothing
"""

import json
import threading
from collections import Counter
from typing import NamedTuple

from tests.support.provider import Raw, error, sse

PRICES = {"input_price": 1, "output_price": 10}
SHORT_TOKENS = 100
CHARACTERS_PER_PROMPT_TOKEN = 3
ACCEPTED = ("short", "long", "uncounted", "uncounted long")
"""The behaviours that give an answer which the market accepts."""
WHOLE = (*ACCEPTED, "too long")
"""The behaviours whose reply arrives in full, and so must be kept and never paid for again."""
BROKEN = ("cut", "cut after counts", "overloaded")
"""The behaviours that make the client try again."""


class Charge(NamedTuple):
    seed: int
    behaviour: str
    dollars: float
    key: str


class Biller:
    """A script for the fake provider that records what each call costs.

    A request's seed chooses its first behaviour, and each retry takes the next one. So what a
    request meets does not depend on the order in which requests arrive.
    """

    def __init__(self, behaviours=("short",)):
        self.behaviours = behaviours
        self.charges = []
        self.on_call = lambda: None
        self._closed_keys = set()
        self._calls_by_seed = Counter()
        self._lock = threading.Lock()

    @property
    def dollars(self):
        return sum(charge.dollars for charge in self.charges)

    def close(self, key):
        """Refuse all further calls with this API key, at no cost."""
        with self._lock:
            self._closed_keys.add(key)

    def __call__(self, call):
        key = call.headers.get("authorization", "").removeprefix("Bearer ")
        with self._lock:
            if key in self._closed_keys:
                return error(401)
            behaviour = self._next_behaviour(call.seed)
            prompt_tokens = len(json.dumps(call.body["messages"])) // CHARACTERS_PER_PROMPT_TOKEN
            output_tokens = _output_tokens(behaviour, call)
            dollars = _dollars(prompt_tokens, output_tokens)
            self.charges.append(Charge(call.seed, behaviour, dollars, key))
            self.on_call()
        return _response(behaviour, call, prompt_tokens, output_tokens)

    def _next_behaviour(self, seed):
        turn = seed + self._calls_by_seed[seed]
        self._calls_by_seed[seed] += 1
        return self.behaviours[turn % len(self.behaviours)]


def _output_tokens(behaviour, call):
    limit = call.body.get("max_tokens") or call.body["max_completion_tokens"]
    if behaviour == "overloaded":
        return 0
    if behaviour == "short":
        return SHORT_TOKENS
    if behaviour == "uncounted":
        return len(call.answer) // 2
    if behaviour in ("long", "uncounted long"):
        return limit - 1
    # A server whose stream is cut goes on writing, and charges for it.
    return limit


def _dollars(prompt_tokens, output_tokens):
    if not output_tokens:
        return 0.0  # a call that was turned away is not charged for its prompt
    return (PRICES["input_price"] * prompt_tokens + PRICES["output_price"] * output_tokens) / 1e6


def _response(behaviour, call, prompt_tokens, output_tokens):
    if behaviour == "overloaded":
        return error(503, headers={"Retry-After": "0"})
    if behaviour == "cut":
        return "cut"

    choice = {"delta": {"content": call.answer}}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": output_tokens}
    if behaviour == "cut after counts":
        usage["completion_tokens"] = SHORT_TOKENS  # a running total, as Gemini sends
    elif behaviour == "too long":
        choice["finish_reason"] = "length"
    else:
        choice["finish_reason"] = "stop"

    event = {"choices": [choice]}
    if not behaviour.startswith("uncounted"):
        event["usage"] = usage
    return Raw(sse([event]))
