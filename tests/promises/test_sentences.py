"""Every sentence that the console states can be checked against the run file.

The checks read the file's JSON themselves, and share no code with the product. A sentence that no
check knows fails the test, so a new one must bring its own. Those of the trading game are in
`support/trading_sentences.py`.
"""

import asyncio
import html
import json
import random
import re
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from market.analysis.story.explanation import explain
from market.analysis.story.facts import bubbles_of
from market.analysis.story.headlines import compare_with_fundamental
from market.analysis.story.moments import moments_of
from market.analysis.story.summary import summarise
from market.fitting.cures import SCREENING_SEED_OFFSETS, Search
from market.play.run import Run
from market.record.recordings import recordings
from market.record.runfile import read_run
from market.settings.changes import apply_assignments, apply_seat_changes
from spirits_tui.web.share.page import replay_page
from tests.support import trading_sentences
from tests.support.command import spirits
from tests.support.people import people
from tests.support.scripted import Scripted, finish, new_run, play
from tests.support.shared_page import data_in

NUMBER = r"([\d,]+(?:\.\d+)?)"
SEATS = r"[Ss]eats? (\d+(?:(?:, | and )\d+)*)(?: \([^)]*\))?"
CHECKS = {}


class RunFacts:
    """The plain facts of a finished run of rules and people, all by period or seat from 1."""

    def __init__(self, path):
        lines = [json.loads(line) for line in path.read_text().splitlines()]
        market = [line for line in lines if "settings" in line][-1]["settings"]
        cleared = [line for line in lines if line["event"] == "period"]
        self.price = {line["period"]: line["price"] for line in cleared}
        self.kind = dict(enumerate(market["seats"], 1))
        self.total = {
            seat: sum(line["earnings"][seat - 1] for line in cleared) for seat in self.kind
        }
        self.events = market.get("events", [])
        self.cap = market["cap"]
        self.forecast = defaultdict(dict)
        self.first_at_cap = {}
        self.clipped = 0
        self.absent = []
        for line in lines:
            if line["event"] == "substitution":
                assert line["reason"] == "filled"
                self.absent.append(line["seat"])
            if line["event"] == "attempt":
                self.forecast[line["period"]][line["seat"]] = line["forecasts"][-1]
                self.clipped += line["clipped"]
                if line["clipped"] and line["forecasts"][-1] == self.cap:
                    self.first_at_cap.setdefault(line["seat"], line["period"])
        self.terms = {0: {key: market[key] for key in ("interest", "dividend")}}
        for period in self.price:
            self.terms[period] = dict(self.terms[period - 1])
            for event in self.events_in(period):
                self.terms[period] |= {key: event[key] for key in self.terms[0] if event[key]}
        self.fundamental = {
            period: terms["dividend"] / terms["interest"] for period, terms in self.terms.items()
        }
        # One letter a period: H where the price is above a bubble's threshold.
        self.high = "".join(
            "H" if self.price[t] > 5 * self.fundamental[t] else "." for t in self.price
        )
        self.bubbles = [range(m.start() + 1, m.end() + 1) for m in re.finditer("H{3,}", self.high)]
        self.peaks = [self.top_of(stretch) for stretch in self.bubbles]

    def top_of(self, stretch):
        peak = max(stretch, key=self.price.get)
        while self.price.get(peak + 1, 0) > self.price[peak]:
            peak += 1
        return peak

    @property
    def can_bubble(self):
        room = ""
        for period in self.price:
            interest, dividend = self.terms[period].values()
            room += (
                "H"
                if (self.cap + dividend) / (1 + interest) > 5 * self.fundamental[period]
                else "."
            )
        return "HHH" in room and room.count(".") < 3

    def events_in(self, period):
        return [event for event in self.events if event["period"] == period]

    def first_below_half(self, peak):
        later = [t for t in self.price if t > peak and self.price[t] < self.price[peak] / 2]
        return min(later, default=None)

    def leading_kind(self, start, peak):
        """The seats with equal settings whose mean forecast was the highest as a bubble began."""
        periods = range(start, min(start + 3, peak + 1))
        kinds = {tuple(s for s in self.kind if self.kind[s] == kind) for kind in self.kind.values()}
        return max(
            kinds, key=lambda seats: fmean(self.forecast[t][s] for t in periods for s in seats)
        )


def checks(pattern):
    """Register the check of a sentence. In its pattern, # is a number and @ a list of seats."""

    def register(check):
        CHECKS[re.compile(pattern.replace("#", NUMBER).replace("@", SEATS))] = check

    return register


def number(text):
    return float(text.replace(",", ""))


def seats(text):
    return tuple(map(int, re.findall(r"\d+", text)))


@checks(r"No bubble formed\.")
def _(file):
    assert not file.bubbles and file.can_bubble


@checks(
    r"The cap keeps a bubble, which is 3 periods in a row above "
    r"(?:#|5 times the fundamental), out of reach\."
)
def _(file, level):
    assert not file.can_bubble and (
        not level or number(level) == pytest.approx(5 * file.fundamental[1])
    )


@checks(
    r"The price (stayed|moved) between # and #, "
    r"against a fundamental [^.]*?(?:\.\d[^.]*?)*, and ended at #\."
)
def _(file, verb, low, high, last):
    prices = list(file.price.values())
    assert list(map(number, (low, high, last))) == [min(prices), max(prices), prices[-1]]
    has_crashed = any(file.first_below_half(period) for period in file.price)
    assert (verb == "moved") == (has_crashed or "H" in file.high)
    assert has_crashed == ("It crashed" in file.summary)


@checks(r"It crashed from # in period # to # in period #\.")
def _(file, top, start, bottom, end):
    assert (file.price[int(start)], file.price[int(end)]) == (number(top), number(bottom))
    assert int(start) < int(end) and number(bottom) < number(top) / 2


@checks(
    r"It has been above #( times the fundamental)? for the last # periods?, "
    r"and 3 in a row make a bubble\."
)
def _(file, level, is_multiple, periods):
    assert file.high.endswith("." + "H" * int(periods))
    assert number(level) == pytest.approx(5 if is_multiple else 5 * file.fundamental[1])


@checks(r"It passed #( times the fundamental)?, but never for the 3 periods in a row of a bubble\.")
def _(file, level, is_multiple):
    assert "H" in file.high and (is_multiple or max(file.price.values()) > number(level))


@checks(r"A bubble is 3 periods in a row above #( times the fundamental)?\.")
def _(file, level, is_multiple):
    assert number(level) == pytest.approx(5 if is_multiple else 5 * file.fundamental[1])


@checks(r"# bubbles formed, with peaks in periods ([\d, ]+)\.")
def _(file, count, periods):
    assert (int(count), list(seats(periods))) == (len(file.bubbles), file.peaks)


@checks(
    r"(?:A bubble|The first) began in period #, (?:peaked at|reached) # in period #, "
    r"# times the fundamental, and ([a-z \d]+)\."
)
def _(file, start, top, peak, times, ending):
    file.start, peak = int(start), int(peak)
    assert (peak, number(top)) == (file.peaks[0], file.price[peak])
    assert number(times) == pytest.approx(file.price[peak] / file.fundamental[peak], abs=0.051)
    assert all(file.price[t] > file.fundamental[t] for t in range(file.start, file.bubbles[0][0]))
    assert file.start == 1 or file.price[file.start - 1] <= file.fundamental[file.start - 1]
    if crash := file.first_below_half(peak):
        assert ending.startswith(f"fell by half within {crash - peak} period")
    else:
        assert ending == (
            "had not turned by the end" if peak == len(file.price) else "never fell by half"
        )


@checks(r"As it began, the highest forecasts came(?:, on average,)? from @\.")
def _(file, who):
    assert seats(who) == file.leading_kind(file.start, file.peaks[0])


@checks(r"As it began, all seats were of one kind \((\S+)\)\.")
def _(file, model):
    assert (
        all(kind == file.kind[1] for kind in file.kind.values()) and file.kind[1]["model"] == model
    )


@checks(r"In period # (came a shock .*?, and |)(all seats were sent news|no news was sent)\.")
def _(file, period, change, told):
    assert (told == "all seats were sent news") == any(
        e["news"] for e in file.events_in(int(period))
    )
    check_shock(file, int(period), change)


def check_shock(file, period, words):
    before, after = file.fundamental[period - 1], file.fundamental[period]
    assert file.events_in(period)
    assert (f"fundamental {before:g} to {after:g}" in words) == (f"{before:g}" != f"{after:g}")
    if rate := re.search(f"interest {NUMBER}%", words):
        assert number(rate[1]) == pytest.approx(100 * file.terms[period]["interest"])
    if dividend := re.search(f"dividend {NUMBER}", words):
        assert number(dividend[1]) == file.terms[period]["dividend"]


@checks(r"# seats ran into the cap, first @ in period #\.")
def _(file, count, who, period):
    assert (int(count), int(period)) == (len(file.first_at_cap), min(file.first_at_cap.values()))
    assert set(seats(who)) == {seat for seat, t in file.first_at_cap.items() if t == int(period)}


@checks(r"In period #, @ ran into the cap\.")
def _(file, period, who):
    assert file.first_at_cap == dict.fromkeys(seats(who), int(period))


@checks(r"The market capped, clipped or repeated # forecasts?\.")
def _(file, count):
    assert number(count) == file.clipped


@checks(r"The market filled in # answers? that @ did not give in time\.")
def _(file, count, who):
    assert (number(count), list(seats(who))) == (len(file.absent), sorted(set(file.absent)))


@checks(r"The most was earned by @: # points(?: each)?\.")
def _(file, who, points):
    best = round(max(file.total.values()))
    assert number(points) == best
    assert set(seats(who)) == {seat for seat, total in file.total.items() if round(total) == best}


def check_summary(file, summary):
    file.summary = rest = summary
    while rest:
        matches = [(pattern.match(rest), check) for pattern, check in CHECKS.items()]
        matches = [(match, check) for match, check in matches if match]
        assert matches, f"no check knows the start of: {rest}"
        match, check = min(matches, key=lambda pair: pair[0].end())
        check(file, *match.groups())
        rest = rest[match.end() :].strip()
    assert ("ran into the cap" in summary) == bool(file.first_at_cap)
    assert ("filled in" in summary) == bool(file.absent)
    assert all(f"In period {event['period']} " in summary for event in file.events)


def check_moment(file, moment):
    period, kind, words = moment
    if kind == "peak":
        assert period in file.peaks and f"{file.price[period]:.2f}" in words
    elif kind == "crash":
        assert period in map(file.first_below_half, file.peaks)
        assert f"to {file.price[period]:.2f}" in words
    elif kind == "cap":
        hit = sorted(seat for seat, first in file.first_at_cap.items() if first == period)
        named = re.match(SEATS, words)
        assert list(seats(named[1])) == hit if named else words.startswith(f"{len(hit)} seats")
    elif kind == "start":
        peak = min(peak for peak in file.peaks if peak >= period)
        if named := re.search(SEATS, words):
            assert seats(named[1]) == file.leading_kind(period, peak)
    else:
        check_shock(file, period, words)


RULES = ["trend", "trend", "trend", "strong-trend", "anchor", "naive"]
SHOCKS = [
    {"interest": 0.1},
    {"interest": 0.9},
    {"dividend": 1},
    {"dividend": 10},
    {"interest": 0.1, "dividend": 6},
    {"news": "Sell"},
]
markets = st.fixed_dictionaries(
    {
        "seats": st.lists(st.sampled_from(RULES).map("rule:{}".format), min_size=2, max_size=6),
        "noise": st.sampled_from([0, 2]),
        "gain": st.sampled_from([1.5, 2.0, 3.0]),
        "cap": st.sampled_from([200, 400, 1000, 1000]),
        "seed": st.integers(0, 99),
        "periods": st.sampled_from([12, 30]),
    }
)
later_shocks = st.dictionaries(st.integers(2, 11), st.sampled_from(SHOCKS), max_size=2)


async def played_with_shocks(folder, market, shocks, person=None):
    run = new_run(folder, **market)
    await run.take_seats(Scripted(), person)
    while not run.state.finished:
        period = run.state.period
        run.change(apply_assignments(run.state.settings, shocks.get(period, {}), period))
        await run.step()
    run.close()
    return run


@given(markets, later_shocks)
@settings(max_examples=100)
def test_the_summary_and_the_charts_marks_agree_with_the_file(market, shocks):
    with tempfile.TemporaryDirectory() as folder:
        run = asyncio.run(played_with_shocks(Path(folder), market, shocks))
        file = RunFacts(run.path)
    check_summary(file, summarise(run.state))
    for moment in moments_of(run.state, len(run.state.prices)):
        check_moment(file, moment)


@given(markets, later_shocks, st.sets(st.tuples(st.integers(1, 2), st.integers(1, 12))))
@settings(max_examples=30)
def test_nothing_that_is_said_takes_a_fill_in_for_a_forecast(market, shocks, absent):
    def bold(seat, seen):
        return min(1.3 * seen.prices[-1] if seen.prices else 70.0, market["cap"])

    market = market | {"seats": ["human", "human", *market["seats"][:4]]}
    with tempfile.TemporaryDirectory() as folder:
        run = asyncio.run(played_with_shocks(Path(folder), market, shocks, people(bold, absent)))
        file = RunFacts(run.path)
    # The file's facts have no forecast where there was a fill-in, so a check that needs one fails.
    check_summary(file, summarise(run.state))
    for moment in moments_of(run.state, len(run.state.prices)):
        check_moment(file, moment)


@given(markets, later_shocks)
@settings(max_examples=15)
def test_a_shared_page_agrees_with_the_file(market, shocks):
    with tempfile.TemporaryDirectory() as folder:
        run = asyncio.run(played_with_shocks(Path(folder), market, shocks))
        file = RunFacts(run.path)
        page = replay_page(read_run(run.path))
    check_summary(file, html.unescape(re.search(r"What happened</h2>\s*<p>(.*?)</p>", page)[1]))

    data = data_in(page)
    assert data["chart"]["prices"] == list(file.price.values())
    [fundamental] = [line for line in data["chart"]["background"] if line["kind"] == "fundamental"]
    for period, shown in enumerate(data["periods"], 1):
        price = file.price[period]
        assert number(shown["price"]) == price
        assert fundamental["values"][period - 1] == pytest.approx(file.fundamental[period])
        assert shown.get("inBubble", False) == file.high[:period].endswith("HHH")
        for seat, row in enumerate(shown["seats"], 1):
            assert row["said"][-1] == [f"{file.forecast[period][seat]:.2f}", period + 1]
            if period > 1:
                error = file.forecast[period - 1][seat] - price
                assert number(row["error"]) == pytest.approx(error, abs=0.0051)
    totals = [number(row["total"]) for row in data["periods"][-1]["seats"]]
    assert totals == pytest.approx(list(file.total.values()), abs=0.51)


@given(markets, later_shocks)
@settings(max_examples=10)
def test_the_fork_that_a_what_if_offers_does_what_it_promised(market, shocks):
    async def promise_and_fork(folder):
        run = await played_with_shocks(folder, market | {"gain": 3.0}, shocks)
        if not bubbles_of(run.state):
            return
        best = (await Search(run.state, bubbles_of(run.state)[0].start).cure()).best
        replay = best.replays[0]
        child = Run.fork(run.path, best.at, folder)
        replaced = dict.fromkeys(best.seats, "rule:fundamental")
        reseeded = child.state.settings.model_copy(update={"seed": replay.settings.seed})
        child.change(apply_seat_changes(reseeded, replaced))
        parent, fork = RunFacts(run.path), RunFacts((await finish(child)).path)
        assert list(fork.price.values())[: len(replay.prices)] == replay.prices
        if "H" not in fork.high[best.at - 1 :]:
            assert not fork.bubbles
            removed = f"The fork removed {len(parent.bubbles)} bubble"
            assert (removed in summarise(child.state)) == fork.can_bubble

    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(promise_and_fork(Path(folder)))


async def test_all_that_is_said_of_a_trading_run_agrees_with_its_file(tmp_path):
    used = set()
    for seed in range(30):
        rng = random.Random(seed)
        seat_count = 100 if seed == 0 else rng.randint(2, 6)
        parent, fork = await trading_sentences.play_family(tmp_path, rng, seat_count)
        parent_file = trading_sentences.TradingFile(parent)
        files = {parent: parent_file, fork: trading_sentences.TradingFile(fork, parent_file)}
        for path, file in files.items():
            state = read_run(path)
            used |= file.check_summary(summarise(state))
            for period in file.price:
                for wording in explain(state, period):
                    used |= file.check_period(period, wording)
                used |= file.check_period(period, compare_with_fundamental(state, period))
            for moment in moments_of(state, len(state.prices)):
                file.check_moment(*moment)
            if seed < 8:
                file.check_page(data_in(replay_page(state)))
    assert used == set(trading_sentences.CHECKS), "the markets must call for every sentence"


def test_clipped_rules_ran_into_the_cap_as_well_as_a_model(tmp_path):
    summary = summarise(read_run(recordings()["model-among-trend-followers"].unpack(tmp_path)))
    assert "seats 1, 2, 3, 4, 5 and 6 ran into the cap" in summary
    assert "from seats 2, 3, 4, 5 and 6 (rule:trend)" in summary


async def test_a_cure_is_confirmed_on_other_seeds_and_its_table_agrees_with_its_sentence(tmp_path):
    run = await play(tmp_path, seats="5xrule:trend,rule:naive", noise=0.5, periods=25)
    cure = await Search(run.state, 25).cure()
    assert cure.sentence.startswith("One of the 5 seats of rule:trend")
    confirming_seeds = {replay.settings.seed for replay in cure.best.replays}
    assert len(confirming_seeds) == 30
    assert confirming_seeds.isdisjoint(
        run.state.settings.seed + draw for draw in SCREENING_SEED_OFFSETS
    )
    assert f"in {cure.trials[cure.best.seats[0], cure.best.at].score} replays" in cure.sentence
    low = [max(replay.prices[cure.best.at - 1 :]) <= 300 for replay in cure.best.replays]
    assert (
        cure.best.stopped == sum(low) and f"peak was {cure.best.median_peak:.0f}" in cure.sentence
    )


def test_nothing_is_said_of_a_fundamental_that_the_data_do_not_give(tmp_path):
    prices = [400, 500, 600, 700, 100]
    rows = [f"{period},{price}" for period, price in enumerate(prices, 1)]
    (tmp_path / "prices.csv").write_text("\n".join(["period,price", *rows]))
    told = spirits("replay", tmp_path / "prices.csv", "--prices-only").stdout.splitlines()[-1]
    assert told.startswith("The price moved between 100.00 and 700.00, and ended at 100.00.")
    assert "no bubble can be told" in told and "began" not in told


async def test_a_shock_that_lifts_the_threshold_hides_neither_the_peak_nor_a_bubble(tmp_path):
    async def measured(period):
        market = {"seats": "6xrule:trend", "noise": 2, "periods": 30}
        run = await play(tmp_path, **market, events=[{"period": period, "dividend": 10}])
        [row] = json.loads(spirits("analyse", run.path, "--table", "runs", "--json").stdout)
        return row, summarise(run.state)

    row, summary = await measured(14)
    assert row["peak_period"] == 14 and "peaked at 961.90 in period 14" in summary
    row, summary = await measured(5)
    assert row["bubble"] is None and "No bubble" not in summary
