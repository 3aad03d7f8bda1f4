"""Says, before a market opens, what code it will run and which hosts it will call."""

from collections.abc import Iterable

from backends.catalogue import resolve
from backends.model_spec import ModelSpec
from backends.remote.access import endpoint_for
from market.seats.kinds.python import code_in_words
from market.settings.market import MarketSettings
from market.text import one_line


def describe_code_and_hosts(markets: Iterable[MarketSettings]) -> list[str]:
    """Return a sentence for each Python file that the markets run, and each host that they call."""
    markets = list(markets)
    return describe_code(markets) + describe_hosts(markets)


def describe_code(markets: Iterable[MarketSettings]) -> list[str]:
    """Return a sentence for each Python file that the markets run."""
    files: set[str] = set()
    for market in markets:
        files |= market.code_files
    return [one_line(f"It runs the code in {code_in_words(file)}.") for file in sorted(files)]


def describe_hosts(markets: Iterable[MarketSettings]) -> list[str]:
    """Return a sentence for each host that the markets call, with the key that goes to it."""
    seats: list[ModelSpec] = []
    for market in markets:
        seats.extend(market.model_seats.values())
    return describe_hosts_of_seats(seats)


def describe_hosts_of_seats(seats: Iterable[ModelSpec]) -> list[str]:
    """Return a sentence for each host that these seats call, with the key that goes to it."""
    sentences = []
    for seat in dict.fromkeys(seats):
        if resolve(seat.model).is_local:
            continue
        endpoint = endpoint_for(seat)
        key = f"the key in {endpoint.key_variable}" if endpoint.key_variable else "no key"
        sentence = one_line(f"It calls {endpoint.host}, with {key}.")
        if sentence not in sentences:
            sentences.append(sentence)
    return sentences
