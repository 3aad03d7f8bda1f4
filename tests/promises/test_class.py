"""A class loses no answer, shows nobody a secret, and pays what its run files say.

People join, answer, repeat themselves and drop out at random, the host meddles, and the server
crashes with answers under way. No two forecasts are equal, so the run files alone show whose each
one is. A feature that a class's people or host can use joins this test by adding a move to `MOVES`.
The same moves are made in a class that trades.
"""

import asyncio
import itertools
import json
import random
import shutil
from contextlib import AsyncExitStack, suppress
from decimal import ROUND_HALF_UP, Decimal

import pytest

from market.record.runfile import read_run
from market.text import fingerprint
from tests.support.classroom import Caller, Refused, as_sent, hosted, people_in
from tests.support.scripted import Scripted, answer

SEATS = "2xhuman,qwen3-14b"
GROUPS = 2
CAP, FUNDAMENTAL, SLOPE, SEED = 777.125, 53.125, 0.8125, 918273
PRIVATE_NEWS, REASON = "For seat 2 alone.", "A model's reason."
RATE, FEE = "0.0037", "1.50"


def message_with(forecasts):
    """Return words that belong to these forecasts alone, and do not give them away."""
    return fingerprint(list(forecasts), length=12).translate(
        str.maketrans("0123456789", "ghijklmnop")
    )


class Person(Caller):
    def __init__(self, site, token, name):
        super().__init__(site, token)
        self.name = name
        self.sent = set()
        self.acknowledged = []
        """Each is a period and its forecasts."""
        self.went_over_cap = False
        self.views = []

    async def state(self):
        self.views.append(await super().state())
        return self.views[-1]


class Lesson:
    def __init__(self, folder, seed):
        self.folder = folder
        self.rng = random.Random(seed)
        self.people = []
        self.serials = itertools.count(1)
        self.server = AsyncExitStack()
        self.in_step = self.rng.random() < 0.5
        self.market = {
            "economy": "positive",
            "horizon": 1 + seed % 2,
            "periods": 8,
            "cap": CAP,
            "fundamental": FUNDAMENTAL,
            "slope": SLOPE,
            "seed": SEED,
            "talk": "all" if seed >= 3 else "off",
            "events": [{"period": 2, "news": PRIVATE_NEWS, "seats": [2]}],
        }

    def models_reply(self, seat, request):
        return answer(request, 51.0625, REASON)

    async def open(self):
        models = Scripted(self.models_reply)
        terms = {"groups": GROUPS, "in_step": self.in_step, "rate": RATE, "fee": FEE}
        opening = hosted(self.folder, SEATS, market=self.market, provider=models, **terms)
        self.site = await self.server.enter_async_context(opening)
        for person in self.people:
            person.site = self.site

    def new_forecasts(self, person, count):
        """Return forecasts that nobody has sent before. No price has as many decimals."""
        forecasts = [round(50.00001 + next(self.serials) / 100, 5) for _ in range(count)]
        person.sent.update(forecasts)
        return forecasts

    async def send(self, person, period, forecasts, **more):
        return await person.answer(period, *forecasts, **more)

    async def answer_if_asked(self, person):
        view = await person.state()
        if view["due"]:
            forecasts = self.new_forecasts(person, view["due"])
            message = message_with(forecasts)
            person.views.append(await self.send(person, view["period"], forecasts, message=message))
            person.acknowledged.append((view["period"], forecasts))

    async def control(self, action, **details):
        with suppress(Refused):
            await self.site.host.control(action, **details)

    # The moves

    async def join(self):
        name = f"Person{next(self.serials)}X"
        try:
            self.people.append(Person(self.site, (await self.site.join(name)).token, name))
        except Refused as refused:
            assert refused.code == "class-full"

    async def some_answer(self):
        some = [person for person in self.people if self.rng.random() < 0.6]
        await asyncio.gather(*map(self.answer_if_asked, some))

    async def repeat_or_contradict(self):
        person = self.rng.choice(self.people)
        if person.acknowledged and (await person.state())["status"] != "removed":
            period, forecasts = self.rng.choice(person.acknowledged)
            await self.send(person, period, forecasts)
            with pytest.raises(Refused, match="already-answered"):
                await self.send(person, period, [49.5] * len(forecasts))

    async def ask_too_much(self):
        person = self.rng.choice(self.people)
        view = await person.state()
        if view["due"]:
            assert (await person.answer(view["period"], *[5000] * view["due"]))["cap"] == CAP
            person.went_over_cap = True

    async def drop_out(self):
        await self.control("fill", group=self.rng.randint(1, GROUPS), seat=self.rng.randint(1, 2))

    async def free_a_seat(self):
        await self.control("free", group=self.rng.randint(1, GROUPS), seat=self.rng.randint(1, 2))

    async def meddle(self):
        await self.control(self.rng.choice(["start", "pause", "step", "resume", "resume"]))

    async def crash(self):
        """Keep the files as they are at a moment when answers are under way, and start again."""
        at_the_crash = self.folder.with_name("at-the-crash")
        answering = asyncio.gather(*map(self.answer_if_asked, self.people))
        for _ in range(self.rng.randrange(60)):
            await asyncio.sleep(0)
        shutil.copytree(self.folder, at_the_crash)
        known_by_then = [(list(p.acknowledged), list(p.views)) for p in self.people]
        await answering
        await self.server.aclose()

        for person, known in zip(self.people, known_by_then, strict=True):
            person.acknowledged, person.views = known
        shutil.rmtree(self.folder)
        at_the_crash.rename(self.folder)
        for file in [self.folder / "class.journal", *self.folder.glob("*.jsonl")]:
            with file.open("a") as cut_short:
                cut_short.write('{"ev' * self.rng.randint(0, 1))
        await self.open()

    async def play(self):
        await self.open()
        await self.join()
        for move in self.rng.choices(list(MOVES), list(MOVES.values()), k=50):
            await getattr(self, move.__name__)()

    async def finish(self):
        await self.control("resume")
        while (await self.site.host.state())["phase"] != "finished":
            await self.join()
            await self.control("start")
            await asyncio.gather(*map(self.answer_if_asked, self.people))
        for person in self.people:
            await person.state()


MOVES = {
    Lesson.join: 6,
    Lesson.some_answer: 10,
    Lesson.repeat_or_contradict: 3,
    Lesson.ask_too_much: 1,
    Lesson.drop_out: 3,
    Lesson.free_a_seat: 2,
    Lesson.meddle: 3,
    Lesson.crash: 1.5,
}
"""Each move, with its weight."""


def check_nothing_is_lost(person, state, seat):
    for period, forecasts in person.acknowledged:
        assert list(seat.answers[period - 1].forecasts) == forecasts
    for view in person.views:
        assert view["prices"] == state.prices[: len(view["prices"])]
        for shown, stored in zip(view["forecasts"], seat.forecasts, strict=False):
            assert shown in (None, stored)


def check_messages(person, state, seat_number):
    """A message is kept with its answer, and the others see it in the next period and only then."""
    talks = bool(state.settings.talking_seats)
    for period, forecasts in person.acknowledged:
        expected = message_with(forecasts) if talks else ""
        assert state.talk.said(period, seat_number).message == expected
    for view in person.views:
        if view["talk"]:
            other_seat = 3 - seat_number
            text = state.talk.said(view["period"] - 1, other_seat).message
            assert view["talk"]["messages"] == [{"seat": other_seat, "text": text}] * bool(text)


def without_points(view):
    completion = view["completion"] and view["completion"] | {"points": None}
    return view | {"points": None, "total_points": None, "completion": completion}


def check_nothing_leaks(person, seat_number, lesson):
    secrets = [FUNDAMENTAL, SLOPE, SEED // 10, REASON, "qwen", 51.0625, lesson.site.host.token]
    for other in lesson.people:
        if other is not person:
            secrets += [other.name, other.token, *other.sent]
    if not person.went_over_cap:
        secrets.append(CAP)
    if seat_number != 2:
        secrets.append(PRIVATE_NEWS)
    # Points have so many digits that any might turn up in them. They are checked with the pay.
    seen = json.dumps([without_points(view) for view in person.views])
    assert not [secret for secret in secrets if str(secret) in seen]


def check_pay(person, row, seat):
    pairs = zip(seat.forecasts, seat.earnings, strict=False)
    points = sum(earned for forecast, earned in pairs if forecast in person.sent)
    bonus = (Decimal(points) * Decimal(RATE)).quantize(Decimal("0.01"), ROUND_HALF_UP)
    assert float(row["points"]) == pytest.approx(points)
    assert Decimal(row["payment"]) == Decimal(FEE) + bonus
    last_view = person.views[-1]
    if last_view["status"] == "finished":
        assert last_view["total_points"] == pytest.approx(points)
        assert last_view["completion"]["payment"] == float(row["payment"])


@pytest.mark.parametrize("seed", range(6))
async def test_a_class_loses_nothing_leaks_nothing_and_pays_what_its_files_say(tmp_path, seed):
    lesson = Lesson(tmp_path / "class", seed)
    async with lesson.server:
        await lesson.play()
        await lesson.finish()
        results = await lesson.site.host.control("reveal", stage="results")

    rows = people_in(lesson.folder)
    for standing in results["leaderboard"]:
        if standing["kind"] == "person":
            assert standing["points"] == pytest.approx(float(rows[standing["name"]]["points"]))
    assert list(rows) == [person.name for person in lesson.people]
    assert sum(float(row["points"]) for row in rows.values()) > 0
    for person in lesson.people:
        row = rows[person.name]
        check_nothing_leaks(person, int(row["seat"]), lesson)
        if row["run_file"]:
            assert person.name not in (lesson.folder / row["run_file"]).read_text()
            state = read_run(lesson.folder / row["run_file"])
            check_nothing_is_lost(person, state, state.seats[int(row["seat"])])
            check_messages(person, state, int(row["seat"]))
            check_pay(person, row, state.seats[int(row["seat"])])

    # Analysis credits no two people's forecasts to one occupant.
    for file in lesson.folder.glob("*.jsonl"):
        state = read_run(file)
        for span in [*state.spans(1), *state.spans(2)]:
            answers = state.seats[span.seat].answers
            forecasts = {answers[period - 1].forecasts[-1] for period in span.periods}
            assert sum(bool(person.sent & forecasts) for person in lesson.people) <= 1

    # No forecast was made up: each is somebody's, or is marked as a fill-in.
    sent = set().union(*(person.sent for person in lesson.people))
    for file in lesson.folder.glob("*.jsonl"):
        state = read_run(file)
        assert state.finished
        for given in [*state.seats[1].answers, *state.seats[2].answers]:
            assert (given.mark == "filled") != sent.issuperset(given.forecasts)


# A class that trades

INTEREST = Decimal("0.05")
MODELS_LIMIT = 987.65


class TradingLesson(Lesson):
    def __init__(self, folder, seed):
        super().__init__(folder, seed)
        kept = {key: self.market[key] for key in ("periods", "seed", "events")}
        terms = {"cash": [100, 250.5], "shares": [4, 2], "buyback": 31.07}
        self.market = kept | terms | {"game": "trading", "talk": "all" if seed % 2 else "off"}
        self.orders = {}
        """The orders that went with each forecast."""

    def models_reply(self, seat, request):
        orders = as_sent(("sell", 1, MODELS_LIMIT))
        return json.dumps({"justification": REASON, "prediction": 51.0625, "orders": orders})

    async def send(self, person, period, forecasts, **more):
        [forecast] = forecasts
        if forecast not in self.orders:
            self.orders[forecast] = self.affordable_orders(person.views[-1])
        return await person.answer(period, forecast, orders=self.orders[forecast], **more)

    def affordable_orders(self, view):
        bid = self.rng.randint(1000, 3000) / 100
        buy = ("buy", self.rng.randint(0, int(view["cash"] / (bid + 0.01))), bid)
        sell = ("sell", self.rng.randint(0, view["shares"]), round(bid + 0.01, 2))
        return as_sent(*(order for order in (buy, sell) if order[1]))

    async def ask_too_much(self):
        person = self.rng.choice(self.people)
        view = await person.state()
        if view["due"]:
            for order in (("buy", 1, view["cash"] + 0.01), ("sell", view["shares"] + 1, 5)):
                with pytest.raises(Refused, match="bad-orders"):
                    await person.answer(view["period"], 15, orders=as_sent(order))


def check_no_order_is_lost(person, lesson, state, seat):
    for period, [forecast] in person.acknowledged:
        given = seat.answers[period - 1]
        assert given.forecasts == (forecast,)
        assert [order.model_dump() for order in given.orders] == lesson.orders[forecast]
    for view in person.views:
        played = len(view["prices"])
        for shown, price in zip(view["prices"], state.prices, strict=False):
            assert shown == price
        if played:
            trade = seat.trades[played - 1]
            assert (view["cash"], view["shares"]) == (trade.cash, trade.shares)
        for turn, trade in zip(view["turns"][:played], seat.trades, strict=False):
            if turn:
                assert tuple(order["filled"] for order in turn["orders"]) == trade.fills


def check_only_their_own_orders_are_shown(person, lesson, state):
    for view in person.views:
        for turn in filter(None, view["turns"]):
            assert turn["missed"] or turn["forecast"] in person.sent
            shown = as_sent(*(list(order.values())[:3] for order in turn["orders"]))
            assert shown == lesson.orders.get(turn["forecast"], [])
    seen = json.dumps([view | {"completion": None} for view in person.views])
    assert "wealth" not in seen and "earnings" not in seen
    assert not [value for value in state.settings.fundamentals if f"{value:.4f}"[:-1] in seen]


def wealth_by_the_file(person, row, state):
    """Return what the holding after a person's last answer comes to, if it is never traded."""
    seat = state.seats[int(row["seat"])]
    forecasts = enumerate(seat.forecasts, 1)
    answered = [period for period, forecast in forecasts if forecast in person.sent]
    if row["status"] == "removed" and not answered:
        return 0
    played = len(state.trades)
    last = min(max(answered, default=int(row["first_period"]) - 1), played)
    cash, shares = state.settings.base_economy.opening_holding(int(row["seat"]))
    if last:
        cash, shares = seat.trades[last - 1].cash, seat.trades[last - 1].shares
    cash = Decimal(str(cash))
    for trade in state.trades[last:]:
        cash += to_the_cent(cash * INTEREST) + shares * Decimal(str(trade.dividend))
    if state.finished and row["status"] == "finished":
        assert float(cash + shares * Decimal("31.07")) == seat.trades[-1].wealth
    share_value = 31.07 if state.finished else state.settings.fundamentals[played]
    return cash + shares * to_the_cent(Decimal(str(share_value)))


def to_the_cent(amount):
    return amount.quantize(Decimal("0.01"), ROUND_HALF_UP)


@pytest.mark.parametrize("seed", range(6))
async def test_a_class_that_trades_keeps_the_same_promises(tmp_path, seed):
    lesson = TradingLesson(tmp_path / "class", seed)
    async with lesson.server:
        await lesson.play()
        rooms_view = json.dumps(await lesson.site.projector.state())
        await (lesson.control("end") if seed % 3 == 2 else lesson.finish())
        results = await lesson.site.host.control("reveal", stage="results")
    assert not [
        word for word in ("limit", "cash", "shares", "points", "qwen") if word in rooms_view
    ]

    rows = people_in(lesson.folder)
    states = {file.name: read_run(file) for file in lesson.folder.glob("*.jsonl")}
    assert any(trade.volume for state in states.values() for trade in state.trades)
    for standing in results["leaderboard"]:
        if standing["kind"] == "person":
            assert standing["points"] == float(rows[standing["name"]]["points"])
    for person in lesson.people:
        row = rows[person.name]
        state = states.get(row["run_file"])
        check_nothing_leaks(person, int(row["seat"]), lesson)
        wealth = wealth_by_the_file(person, row, state) if state and state.trades else 0
        assert Decimal(row["points"]) == wealth
        assert Decimal(row["payment"]) == Decimal(FEE) + to_the_cent(wealth * Decimal(RATE))
        if state:
            check_no_order_is_lost(person, lesson, state, state.seats[int(row["seat"])])
            check_messages(person, state, int(row["seat"]))
            check_only_their_own_orders_are_shown(person, lesson, state)

    # No order was made up: each answer is somebody's, or is a fill-in that holds.
    for state in states.values():
        for given in [*state.seats[1].answers, *state.seats[2].answers]:
            sent = [] if given.mark == "filled" else lesson.orders[given.forecasts[0]]
            assert [order.model_dump() for order in given.orders] == sent
