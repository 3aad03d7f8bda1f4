"""Plays random trading markets, and checks each sentence about one against its file.

The checks read the file's JSON themselves, and share no code with the product.
"""

import json
import re
from collections import Counter, defaultdict
from statistics import fmean

from pytest import approx

from market.games.moves import Move, Order
from market.play.run import Run
from market.seats.base import Absent
from market.settings.changes import apply_assignments, apply_seat_changes
from tests.support.scripted import Scripted, new_run

NUMBER = r"([-+]?\d[\d,]*(?:\.\d+)?)"
SEATS = r"([Ss]eats? \d+(?:(?:, | and )\d+)*|\d+ seats)(?: \([^)]*\))?"
CHECKS = {}

TERMS = (
    {},
    {"cash": [472, 292, 112], "shares": [1, 2, 3], "dividends": [0, 4, 14, 30]}
    | {"interest": 0, "buyback": 0},
    {"cash": 2000, "dividends": [0, 1], "interest": 0.02, "buyback": 3},
)
SHOCKS = ({"interest": 0.1}, {"dividends": [2, 3]}, {"buyback": 40}, {"news": "Sell."})
RULES = ("rule:trend", "rule:fundamental", "rule:zero-intelligence")


def careless_people(rng):
    """Return people who are often absent, overdraw, or choose the same limits as each other."""
    level = rng.choice([5, 14, 90])
    chance_of_holding = rng.choice([0.1, 0.1, 0.9])

    async def person(seat, seen):
        if rng.random() < 0.05:
            return Absent()
        if rng.random() < chance_of_holding:
            return Move()
        limit = level + rng.choice([-1, 0, 0, 1.01])
        side = rng.choice(["buy", "sell"])
        most = int(seen.holding.cash // limit) if side == "buy" else seen.holding.shares
        quantity = min(rng.randint(1, 3), most)
        return Move(orders=(Order(side=side, quantity=quantity, limit=limit),) if most else ())

    return person


async def play_on(run, rng, last_period):
    def model(seat, request):
        quantity = 9999 if rng.random() < 0.2 and "9999" not in request.messages[-1].content else 0
        orders = [{"side": "sell", "quantity": quantity, "limit": 14}] if quantity else []
        return json.dumps({"justification": "Because.", "prediction": 14, "orders": orders})

    await run.take_seats(Scripted(model), careless_people(rng))
    chance_of_shock = rng.choice([0, 0, 0.1, 0.5])
    while run.state.period <= last_period:
        if run.state.period > 1 and rng.random() < chance_of_shock:
            run.change(apply_assignments(run.state.settings, rng.choice(SHOCKS), run.state.period))
        await run.step()
    run.close()
    return run.path


async def play_family(folder, rng, seat_count):
    """Play a run and a fork of it with a seat swapped, and return both files. Either may stop."""
    kinds = rng.choice([RULES, RULES[:2], ("human",), ("human", "human", "qwen3-14b", *RULES)])
    seats = rng.choices(RULES if seat_count > 6 else kinds, k=seat_count)
    periods = 4 if seat_count > 6 else 10
    market = {"seed": rng.randrange(999), "periods": periods, "attempts": 9} | rng.choice(TERMS)
    parent_ends = rng.choice([periods, periods, 3])
    parent = await play_on(new_run(folder, seats, game="trading", **market), rng, parent_ends)

    fork = Run.fork(parent, rng.randint(2, parent_ends), folder)
    fork.change(apply_seat_changes(fork.state.settings, {1: rng.choice(RULES)}))
    fork_ends = rng.choice([periods, periods, fork.state.period])
    return parent, await play_on(fork, rng, fork_ends)


class TradingFile:
    """The plain facts of a trading run, all by period or seat from 1."""

    def __init__(self, path, parent=None):
        lines = [json.loads(line) for line in path.read_text().splitlines()]
        self.parent = parent
        self.fork_period = parent and lines[0]["parent"]["period"]
        market = [line for line in lines if "settings" in line][-1]["settings"]
        self.periods = market["periods"]
        cleared = [line for line in lines if line["event"] == "period"]
        self.price = {line["period"]: line["price"] for line in cleared}
        self.trade = {line["period"]: line["trade"] for line in cleared}
        self.traded = [period for period in self.price if self.trade[period]["volume"]]
        self.wealth = dict(enumerate(cleared[-1]["trade"]["wealth"], 1))
        self.events = [e for e in market.get("events", []) if e["period"] in self.price]

        self.absent = [line["seat"] for line in lines if line["event"] == "substitution"]
        self.refused = [line["seat"] for line in lines if line.get("outcome") == "bad-orders"]
        self.orders = defaultdict(list)
        for line in lines:
            if line.get("outcome") == "accepted":
                fills = self.trade[line["period"]]["fills"][line["seat"] - 1]
                for order, filled in zip(line.get("orders", []), fills, strict=True):
                    self.orders[line["period"]].append(
                        order | {"seat": line["seat"], "got": filled}
                    )

        self.terms = {0: {key: market[key] for key in ("interest", "dividends", "buyback")}}
        for period in self.price:
            self.terms[period] = dict(self.terms[period - 1])
            for event in self.events_in(period):
                self.terms[period] |= {key: event[key] for key in self.terms[0] if event.get(key)}
        self.value = {period: self.value_under(self.terms[period], period) for period in self.price}
        self.gap = {period: self.price[period] - self.value[period] for period in self.price}

    def events_in(self, period):
        return [event for event in self.events if event["period"] == period]

    def value_under(self, terms, period):
        value = terms["buyback"]
        for _ in range(period, self.periods + 1):
            value = (value + fmean(terms["dividends"])) / (1 + terms["interest"])
        return value

    def rad_and_rd(self, periods):
        mean_value = fmean(self.value[period] for period in periods)
        gaps = [self.gap[period] / mean_value for period in periods]
        return fmean(map(abs, gaps)), fmean(gaps)

    def side(self, side):
        """The orders on one side, in the period that is being checked."""
        return [order for order in self.orders[self.now] if order["side"] == side]

    def curves_at(self, price):
        demand = sum(order["quantity"] for order in self.side("buy") if order["limit"] >= price)
        supply = sum(order["quantity"] for order in self.side("sell") if order["limit"] <= price)
        return demand, supply

    def best_limits(self):
        bids, asks = ([order["limit"] for order in self.side(side)] for side in ("buy", "sell"))
        return max(bids, default=None), min(asks, default=None)

    def tied_orders(self):
        """The orders of several seats at one limit, of which some but not all shares traded."""
        by_limit = defaultdict(list)
        for order in self.orders[self.now]:
            by_limit[order["side"], order["limit"]].append(order)
        for orders in by_limit.values():
            got, wanted = (sum(order[key] for order in orders) for key in ("got", "quantity"))
            if 0 < got < wanted and len({order["seat"] for order in orders}) > 1:
                return orders
        return []

    def widest(self, sign):
        """The traded period with the widest gap on one side, if that is wide enough to tell."""
        period = max(self.traded, key=lambda t: round(sign * self.gap[t], 6), default=None)
        if period and sign * self.gap[period] >= fmean(self.value.values()) / 4:
            return period
        return None

    def check_text(self, text):
        """Check every sentence, and return the checks that were used."""
        used = set()
        while text:
            matches = [(pattern.match(text), check) for pattern, check in CHECKS.items()]
            matches = [(match, check) for match, check in matches if match]
            assert matches, f"no check knows the start of: {text}"
            match, check = max(matches, key=lambda pair: pair[0].end())
            check(self, *map(number_or_text, match.groups()))
            used.add(match.re)
            text = text[match.end() :].strip()
        return used

    def check_summary(self, summary):
        assert ("After " in summary) == (len(self.price) < self.periods)
        assert ("filled in" in summary) == bool(self.absent)
        assert ("refused" in summary) == bool(self.refused)
        assert ("furthest above" in summary) == bool(self.widest(1))
        assert ("furthest below" in summary) == bool(self.widest(-1))
        assert "quote" in summary or len(self.traded) == len(self.price)
        assert ("the fork" in summary) == bool(self.parent)
        return self.check_text(summary)

    def check_period(self, period, text):
        self.now = period
        assert ("quote" in text) == (period not in self.traded)
        if text.startswith("Demand and supply"):
            assert ("a lot decided" in text) == bool(self.tied_orders())
            assert ("Then " in text) == (period == self.periods)
        return self.check_text(text)

    def check_moment(self, period, kind, words):
        if kind in ("shock", "news"):
            check_shock(self, period, words)
            return
        price, value = map(number_or_text, re.findall(NUMBER, words))
        assert period in self.traded and price == self.price[period]
        assert value == to_the_cent(self.value[period])
        if kind == "peak":
            assert period == self.widest(1)
        else:
            assert kind == "fall"
            check_fall(self, period)

    def check_page(self, data):
        assert data["chart"]["prices"] == list(self.price.values())
        assert data["chart"]["volumes"] == [trade["volume"] for trade in self.trade.values()]
        if self.parent:
            quotes = [period for period in self.parent.price if period not in self.parent.traded]
            assert data["chart"]["background"][0]["quotes"] == quotes
        for period, shown in enumerate(data["periods"], 1):
            self.check_period(period, shown["explanation"])
            assert shown.get("isQuote", False) == (period not in self.traded)
            for index, curve in enumerate(("demand", "supply")):
                limits = sorted({order["limit"] for order in self.side(("buy", "sell")[index])})
                expected = [[limit, self.curves_at(limit)[index]] for limit in limits]
                assert sorted(shown["curves"][curve]) == expected
            for seat, row in enumerate(shown["seats"], 1):
                for key in ("cash", "shares", "wealth"):
                    assert number_or_text(row[key]) == self.trade[period][key][seat - 1]
                orders = [order for order in self.orders[period] if order["seat"] == seat]
                assert row.get("orders", []) == list(map(order_on_page, orders))


def order_on_page(order):
    result = {0: "not filled", order["quantity"]: "filled"}.get(order["got"])
    words = "{side} {quantity} at {limit:.2f}".format(**order)
    return [order["side"], words, result or f"{order['got']} filled"]


def number_or_text(text):
    return float(text.replace(",", "")) if text and re.fullmatch(NUMBER, text) else text


def to_the_cent(value):
    return approx(value, abs=0.00501)


def are_named(words, seats):
    """Return whether the words list exactly these seats, or count them."""
    numbers = list(map(int, re.findall(r"\d+", words)))
    return numbers == ([len(set(seats))] if words.endswith("seats") else sorted(set(seats)))


def checks(pattern):
    """Register the check of a sentence. In its pattern, # is a number and @ some seats."""

    def register(check):
        CHECKS[re.compile(pattern.replace("#", NUMBER).replace("@", SEATS))] = check

    return register


# A period


@checks(
    r"(?:Demand and supply cross at #, which is the price"
    r"|The most shares can trade from # to #, so the price is the midpoint, #)\."
)
def _(file, only, low, high, price):
    limits = [order["limit"] for order in file.orders[file.now]]
    most = max(min(file.curves_at(limit)) for limit in limits)
    best = [limit for limit in limits if min(file.curves_at(limit)) == most]
    assert (only or low, only or high) == (min(best), max(best))
    assert (only or price) == file.price[file.now] == to_the_cent((min(best) + max(best)) / 2)


@checks(r"(?:There|At #,) demand is # and supply #, so # shares? trades?\.")
def _(file, price, demand, supply, volume):
    assert price in (None, file.price[file.now])
    assert (demand, supply) == file.curves_at(file.price[file.now])
    assert volume == min(demand, supply) == file.trade[file.now]["volume"]


@checks(r"# shares? trades? at #\.")
def _(file, volume, price):
    assert (volume, price) == (file.trade[file.now]["volume"], file.price[file.now])


@checks(r"((?:Seat|\d+ seats)[^.;]* bought[^.;]*); ([^.]*)\.")
def _(file, buyers, sellers):
    for side, words in (("buy", buyers), ("sell", sellers)):
        got = Counter()
        for order in file.side(side):
            got += Counter({order["seat"]: order["got"]})
        one_by_one = re.findall(r"[Ss]eat (\d+) \w+ (\d+)", words)
        if one_by_one:
            assert {int(seat): int(shares) for seat, shares in one_by_one} == got
            continue
        who, shares = re.fullmatch(SEATS + r" \w+(?: (\d+) each)?", words).groups()
        assert are_named(who, got) and (not shares or set(got.values()) == {int(shares)})


@checks(r"@ (bid|asked) # alike, and a lot decided between them\.")
def _(file, who, verb, limit):
    tied = file.tied_orders()
    assert are_named(who, [order["seat"] for order in tied])
    assert (tied[0]["side"], tied[0]["limit"]) == ({"bid": "buy", "asked": "sell"}[verb], limit)


@checks(
    r"(?:The best bid, #, is below the best ask, #, so nothing trades\. # is only a quote: their "
    r"midpoint|Bid #, ask #: no trade, so # is only a quote)\."
)
def _(file, *numbers):
    bid, ask, quote = filter(None, numbers)
    assert (bid, ask) == file.best_limits() and bid < ask
    assert quote == file.price[file.now] == to_the_cent((bid + ask) / 2)


@checks(r"(No[a-z ]+)(?:, so nothing trades\.|: no trade, so) # is only a quote(?:: ([a-z ]+))?\.")
def _(file, cause, quote, source):
    bid, ask = file.best_limits()
    if bid:
        causes, true_source, value = ("Nobody offered to sell", "No seller"), "the best bid", bid
    elif ask:
        causes, true_source, value = ("Nobody bid to buy", "No buyer"), "the best ask", ask
    else:
        causes = ("Nobody sent an order", "No orders")
        true_source = "the price before" if file.now > 1 else "the opening fundamental"
        value = file.price.get(file.now - 1, file.value[1])
    assert not (bid and ask) and cause in causes and source in (None, true_source)
    assert quote == file.price[file.now] == to_the_cent(value)


@checks(r"(Each share pays|Dividend) #(?:, and cash earns #%)?\.")
def _(file, form, dividend, interest):
    assert dividend == file.trade[file.now]["dividend"]
    assert form == "Dividend" or (interest or 0) == approx(100 * file.terms[file.now]["interest"])


@checks(r"Then (?:each share is bought back at #|the shares expire, worth nothing)\.")
def _(file, buyback):
    assert file.now == file.periods and (buyback or 0) == file.terms[file.now]["buyback"]


@checks(r"A share's fundamental value is #\. The (?:price|quote) is (?:just|#% (\w+)) that\.")
def _(file, value, percent, direction):
    assert value == to_the_cent(file.value[file.now])
    gap = (percent or 0) * (-1 if direction == "below" else 1)
    assert gap == approx(100 * file.gap[file.now] / file.value[file.now], abs=0.501)


# The summary


@checks(r"After # of # periods:")
def _(file, played, planned):
    assert (played, planned) == (len(file.price), file.periods)


@checks(
    r"(Shares traded|No share changed hands, so every price is only a quote\. The quotes were) "
    r"(?:at #|between # and #), against a fundamental (of|that fell|that moved) ((?:[^.]|\.\d)*)\."
)
def _(file, start, only, low, high, verb, stated):
    assert (start == "Shares traded") == bool(file.traded)
    prices = [file.price[period] for period in file.traded or file.price]
    assert (only or low, only or high) == (min(prices), max(prices))
    values = list(file.value.values())
    numbers = list(map(number_or_text, re.findall(NUMBER, str(stated).replace(", ", " "))))
    assert [numbers[0], numbers[-1]] == to_the_cent([values[0], values[-1]])
    assert verb != "that fell" or values == sorted(values, reverse=True)
    assert verb != "of" or all(to_the_cent(value) in numbers for value in values)


@checks(r"On average the price missed the fundamental by #% of its mean \(RAD #, RD #\)\.")
def _(file, percent, rad, rd):
    assert (rad, rd) == to_the_cent(file.rad_and_rd(file.price))
    assert percent / 100 == to_the_cent(file.rad_and_rd(file.price)[0])


@checks(
    r"It traded furthest (above|below) value in period #, at # for a share worth #"
    r"(?:, and was back down to # in period #)?\."
)
def _(file, direction, period, price, value, later_price, later):
    assert period == file.widest(1 if direction == "above" else -1)
    assert price == file.price[period] and value == to_the_cent(file.value[period])
    if later:
        assert later_price == file.price[later]
        check_fall(file, later)


def check_fall(file, period):
    peak = file.widest(1)
    assert period > peak and period in file.traded
    assert file.price[period] < file.price[peak] and file.gap[period] < file.gap[peak] / 2


@checks(
    r"In periods # to # the price was above 5 times the fundamental"
    r"(?:, though in # of them it was only a quote)?\."
)
def _(file, first, last, quotes):
    periods = range(int(first), int(last) + 1)
    assert len(periods) >= 3 and all(file.price[t] > 5 * file.value[t] for t in periods)
    assert (quotes or 0) == sum(period not in file.traded for period in periods)


@checks(r"# shares? changed hands, with # in the market: a turnover of #\.")
def _(file, volume, outstanding, turnover):
    assert volume == sum(trade["volume"] for trade in file.trade.values())
    assert outstanding == sum(file.trade[1]["shares"])
    assert turnover == to_the_cent(volume / outstanding)


@checks(r"In # periods? nothing traded, and RAD and RD count the quote\.")
def _(file, quotes):
    assert quotes == len(file.price) - len(file.traded)


@checks(r"In period # (came a shock \(.*?\), and |)(all seats were sent news|no news was sent)\.")
def _(file, period, change, told):
    assert told.startswith("all") == any(event["news"] for event in file.events_in(period))
    check_shock(file, int(period), change)


def check_shock(file, period, words):
    terms = file.terms[period]
    assert file.events_in(period)
    # What the fundamental lost by growing older is no part of the shock.
    expected = [file.value_under(file.terms[period - 1], period), file.value[period]]
    moved = re.search(f"fundamental {NUMBER} to {NUMBER}", words)
    stated = list(map(number_or_text, moved.groups())) if moved else [expected[1]] * 2
    assert stated == approx(expected, abs=0.00501 if moved else 0.01)
    assert all(value == round(value, 2) for value in stated) or not moved
    assert "interest" not in words or f"interest {100 * terms['interest']:g}%" in words
    assert "buy-back" not in words or f"buy-back {terms['buyback']:g}," in words
    assert "dividend" not in words or "dividend {:g} or {:g},".format(*terms["dividends"]) in words


@checks(r"Events followed in # more periods?\.")
def _(file, count):
    assert count == len({event["period"] for event in file.events}) - 3


@checks(r"The market refused the orders of @, # times? in all\.")
def _(file, who, count):
    assert are_named(who, file.refused) and count == len(file.refused)


@checks(r"The market filled in # answers? that @ did not give in time\.")
def _(file, count, who):
    assert are_named(who, file.absent) and count == len(file.absent)


@checks(
    r"(?:Final|With shares at the last (price|quote),) wealth "
    r"(?:is # for every seat|runs from # for @ to # for @)\."
)
def _(file, last, same, least, poorest, most, richest):
    assert (last is None) == (len(file.price) == file.periods)
    assert not last or (last == "price") == (len(file.price) in file.traded)
    if same:
        assert set(file.wealth.values()) == {same}
        return
    assert (least, most) == (min(file.wealth.values()), max(file.wealth.values()))
    for amount, who in ((least, poorest), (most, richest)):
        assert are_named(who, [seat for seat in file.wealth if file.wealth[seat] == amount])


@checks(r"Up to period #, the fork's prices are its parent's\.")
def _(file, last):
    assert last == min(len(file.price), len(file.parent.price))
    assert all(file.price[t] == file.parent.price[t] for t in range(1, int(last) + 1))


@checks(
    r"From the fork to period #: RAD # \(parent #\), RD # \(parent #\)\."
    r"(?: That counts # quotes? \(parent #\)\.)?"
)
def _(file, last, rad, parents_rad, rd, parents_rd, quotes, parents_quotes):
    assert last == min(len(file.price), len(file.parent.price))
    periods = range(file.fork_period, int(last) + 1)
    assert (rad, rd) == to_the_cent(file.rad_and_rd(periods))
    assert (parents_rad, parents_rd) == to_the_cent(file.parent.rad_and_rd(periods))
    for run, count in ((file, quotes), (file.parent, parents_quotes)):
        assert (count or 0) == sum(period not in run.traded for period in periods)
