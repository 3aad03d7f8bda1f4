"""Says, before a market opens, what code it will run and which hosts it will call."""

from collections.abc import Iterable

from backends.catalogue import resolve
from backends.remote.access import endpoint_for
from market.seats.kinds.python import code_in_words
from market.settings.market import MarketSettings
from market.text import one_line


def describe_reach(markets: Iterable[MarketSettings]) -> list[str]:
    markets = list(markets)
    return describe_code(markets) + describe_hosts(markets)


def describe_code(markets: Iterable[MarketSettings]) -> list[str]:
    files = {file for market in markets for file in market.code_files}
    return [one_line(f"It runs the code in {code_in_words(file)}.") for file in sorted(files)]


def describe_hosts(markets: Iterable[MarketSettings]) -> list[str]:
    seats = dict.fromkeys(seat for market in markets for seat in market.model_seats.values())
    sentences = []
    for seat in seats:
        if not resolve(seat.model).is_local:
            endpoint = endpoint_for(seat)
            key = f"the key in {endpoint.key_variable}" if endpoint.key_variable else "no key"
            sentences.append(one_line(f"It calls {endpoint.host}, with {key}."))
    return list(dict.fromkeys(sentences))
