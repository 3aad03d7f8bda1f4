"""A loopback provider's own bill, at $1 a million prompt tokens and $10 a million of output."""

import json
import threading
from collections import Counter
from typing import NamedTuple

from tests.support.provider import Raw, error, sse

PRICES = {"input_price": 1, "output_price": 10}
SHORT_TOKENS = 100
ACCEPTED = ("short", "long", "uncounted", "uncounted long")
"""Whole answers. The long ones reasoned, unseen, for almost all of `max_tokens`."""
WHOLE = (*ACCEPTED, "too long")
BROKEN = ("cut", "cut after counts", "overloaded")


class Charge(NamedTuple):
    seed: int
    behaviour: str
    dollars: float
    key: str


class Biller:
    """A script for the provider. `behaviours` are met in turn, from a place that the seed gives.

    So what a request meets does not depend on the order in which requests arrive.
    """

    def __init__(self, behaviours=("short",)):
        self.behaviours = behaviours
        self.charges = []
        self.on_call = lambda: None
        self.closed_keys = set()
        self._calls_by_seed = Counter()
        self._lock = threading.Lock()

    @property
    def dollars(self):
        return sum(charge.dollars for charge in self.charges)

    def close(self, key):
        """From now on, calls with this key are refused and cost nothing."""
        with self._lock:
            self.closed_keys.add(key)

    def __call__(self, call):
        key = call.headers.get("authorization", "").removeprefix("Bearer ")
        with self._lock:
            if key in self.closed_keys:
                return error(401)
            turn = call.seed + self._calls_by_seed[call.seed]
            self._calls_by_seed[call.seed] += 1
            behaviour = self.behaviours[turn % len(self.behaviours)]
            prompt_tokens = len(json.dumps(call.body["messages"])) // 3
            output_tokens = _output_tokens(behaviour, call)
            cost = (prompt_tokens + 10 * output_tokens) / 1e6 if output_tokens else 0.0
            self.charges.append(Charge(call.seed, behaviour, cost, key))
            self.on_call()
        return _response(behaviour, call, prompt_tokens, output_tokens)


def _output_tokens(behaviour, call):
    limit = call.body.get("max_tokens") or call.body["max_completion_tokens"]
    if behaviour == "overloaded":
        return 0
    if behaviour == "short":
        return SHORT_TOKENS
    if behaviour == "uncounted":
        return len(call.answer) // 2
    # A server whose stream is cut goes on writing.
    return limit - 1 if behaviour in ACCEPTED else limit


def _response(behaviour, call, prompt_tokens, output_tokens):
    if behaviour == "overloaded":
        return error(503, headers={"Retry-After": "0"})
    if behaviour == "cut":
        return "cut"
    choice = {"delta": {"content": call.answer}}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": output_tokens}
    if behaviour == "cut after counts":
        usage["completion_tokens"] = SHORT_TOKENS  # a running total, as Gemini sends
    else:
        choice["finish_reason"] = "length" if behaviour == "too long" else "stop"
    counts = {} if behaviour.startswith("uncounted") else {"usage": usage}
    return Raw(sse([{"choices": [choice], **counts}]))
