"""Each wording states every fact, and keeps the same secrets."""

import difflib
import itertools
import re

import pytest

from market.errors import InputError
from market.games.forecasting.prompts import payoff_table
from market.play.seating import booking_for, conversation_for
from market.prompts.observation import Observation
from market.prompts.templates import WORDINGS
from market.settings.changes import apply_assignments
from market.settings.plan import build_plan
from tests.support.scripted import finish, new_run

# Odd values, so that a number in a prompt can have only one source. The fundamental is 57.5.
MARKET = {"seats": "11xqwen3-14b", "periods": 36, "interest": 0.08, "dividend": 4.6, "cap": 777}
PRICES = (41.11, 52.22, 43.33, 64.44)
FORECASTS = (45.12, 46.23, 47.34, 48.45, 49.56)
EARNINGS = (872.0, 348.0, 871.0, 19.0)

# A fact is stated if one sentence, or two in a row, match all of its patterns.
FACTS_OF_BOTH = {
    "role": ("advis", "pension fund"),
    "task and length": ("forecast", "37 (successive |consecutive )?periods"),
    "no other task": ("only|all you|all we ask|whole job|no other duty|solely", "forecast"),
    "two investments": ("split|divide|share|spread|allocat|partly", "stock|the two"),
    "interest": ("account", "8% (interest )?per period", "interest"),
    "dividend": ("dividend", "uncertain", "average", r"4\.6 guilders per period"),
    "other advisors": ("other funds|number of (other )?large pension funds", "advis"),
    "forecast and demand": ("higher", "forecast", "demand"),
    "clearing": ("price", "demand equal|demand for the stock equals", "supply"),
    "fixed supply": ("fixed supply|supply never changes|supply of the stock is (fixed|constant)",),
    "pay": ("accuracy", "alone|nothing (else|but)|only|solely"),
    "closer is better": (
        "closer|nearer|smaller error|greater accuracy",
        "more|larger|greater|bett",
    ),
    "format": ("one JSON object", "nothing else"),
    "reasons": ("justification", "sentence"),
    "plain number": ("plain number",),
}
FACTS = {
    "brief": FACTS_OF_BOTH
    | {"no points": ("error of 7 or more", "nothing"), "one line": ("on one line",)},
    "paper": FACTS_OF_BOTH
    | {
        "size": ("large sum|great deal of money|lot of money|substantial capital|plenty",),
        "no risk": ("account", "risk.free|no risk|free of risk"),
        "known rate": ("interest", "fixed", "know"),
        "return": ("return", "uncertain", "changes in its price"),
        "varying dividend": ("dividend", "var(y|ies) over time"),
        "economists": ("economists", r"4\.6"),
        "only the price": ("only the price", "dividends"),
        "horizon": ("two periods ahead",),
        "opening": ("periods 1 and 2", "very likely", "between 0 and 100"),
        "first result": ("price.* period 1", "earn", "all participants|every"),
        "second result": ("period 3", "price.* period 2", "earnings"),
        "prices known": ("prices? (and your total earnings )?up to period t-2",),
        "forecasts known": ("own forecasts up to period t-1",),
        "earnings known": ("total earnings up to period t-2",),
        "participants": ("participant in (this|the) experiment", "advis"),
        "secret strategy": ("exact (investment )?strategy", "not|nobody", "other"),
        "best investment": ("best|as well as", "forecast"),
        "larger share": ("higher", "larger", "share"),
        "exchange rate": ("1300 points", "1 Dutch guilder"),
        "full sentences": ("full sentences", "guilders"),
    },
}
HINTS = re.compile(
    r"fundamental|intrinsic|fair|true value|equilibri|bubble|crash|trend|momentum|\bris(e|ing)"
    r"|\bfall(s|ing)\b|grow|revert|stable|discount|divided by|average forecast|\bcap\b|maximum"
    r"|\b(six|eleven)\b",
    re.I,
)
every_wording = pytest.mark.parametrize("wording", WORDINGS)
both_layouts = pytest.mark.parametrize("layout", ["paper", "brief"])


def prompts(layout, wording):
    """Return the system prompt without its payoff table, the opening, and a later question."""
    plan = build_plan(MARKET | {"layout": layout, "wording": wording})
    economy = plan.settings.base_economy
    conversation = conversation_for(plan.settings, plan.templates, 1)
    seen = Observation(5, 36, economy, PRICES, FORECASTS, EARNINGS, (None,) * 4)
    system, question = (message.content for message in conversation.messages(seen))
    opening = conversation.messages(seen.earlier(1))[1].content
    assert (payoff_table(economy) in system) == (layout == "paper")
    return system.replace(payoff_table(economy), ""), opening, question


def numbers_in(text):
    return set(re.findall(r"\d+(?:\.\d+)?", re.sub(r"Article \d", "", text)))


@both_layouts
@every_wording
def test_every_fact_is_stated(layout, wording):
    system, opening, _ = prompts(layout, wording)
    sentences = re.split(r"(?<=[.?])\s+|\n+", system)
    passages = [" ".join(pair) for pair in itertools.pairwise(sentences)]
    missing = []
    for fact, patterns in FACTS[layout].items():
        if not any(all(re.search(each, text, re.I) for each in patterns) for text in passages):
            missing.append(fact)
    assert missing == []
    for words in ("periods 1 and 2", "very likely", "between 0 and 100 guilders", "open"):
        assert words in opening
    assert re.findall(r'"(\w+)"', opening) == ["justification", "prediction_1", "prediction_2"]


@both_layouts
@every_wording
def test_it_has_the_numbers_of_the_first_wording_and_no_hint(layout, wording):
    for text, first_text in zip(prompts(layout, wording), prompts(layout, 1), strict=True):
        assert numbers_in(text) == numbers_in(first_text)
        assert numbers_in(text).isdisjoint({"57.5", "57.50", "777", "11", "1.08"})
        assert not HINTS.search(text)


@both_layouts
@every_wording
def test_each_number_of_a_question_stands_by_its_period(layout, wording):
    question = prompts(layout, wording)[2]
    for period, price in enumerate(PRICES, 1):
        line = next(line for line in question.splitlines() if str(price) in line)
        forecast = {str(FORECASTS[period - 1])} if layout == "paper" else set()
        assert numbers_in(line) == {str(period), str(price)} | forecast
    assert re.search(r"forecast.* period 6|price be in period 6", question, re.I)
    if layout == "brief":
        assert re.search(r"4\.01 (too high|above|over).* 15\.99 (too low|below|under)", question)


@both_layouts
def test_the_wordings_really_differ(layout):
    words = [prompts(layout, wording)[0].split() for wording in WORDINGS]
    for one, other in itertools.combinations(words, 2):
        assert difflib.SequenceMatcher(None, one, other, autojunk=False).ratio() < 0.5


@pytest.mark.parametrize(
    ("market", "message"),
    [
        ({"layout": "compact"}, "no wording 2 of the compact layout"),
        ({"economy": "positive"}, "no wording 2 for the positive economy"),
        ({"horizon": 1}, "asset economy at horizon 1"),
        ({"wording": 6}, "wording = 6"),
        ({"seats": "rule:trend"}, "cannot use wording"),
    ],
)
def test_a_wording_that_does_not_exist_is_refused(market, message):
    with pytest.raises(InputError, match=message):
        build_plan({"seats": "qwen3-14b", "wording": 2} | market)


async def test_a_change_to_a_layout_without_the_wording_is_refused_and_never_offered(tmp_path):
    run = new_run(tmp_path, wording=2)
    booking = booking_for(run.state.settings, run.state.header.templates, 1, print)
    assert list(booking.in_other_layouts()) == ["brief"]
    run.change(apply_assignments(run.state.settings, {"layout": "compact"}, 1))
    with pytest.raises(InputError, match="no wording 2 of the compact"):
        await finish(run)


def test_the_users_own_text_and_a_wording_never_cancel_each_other(tmp_path):
    market = {"seats": "qwen3-14b", "wording": 2}
    (tmp_path / "mine.txt").write_text("Forecast.")
    with pytest.raises(InputError, match="yours would replace"):
        build_plan(market | {"instructions": str(tmp_path / "mine.txt")})

    market["templates"] = str(tmp_path)
    (tmp_path / "question.jinja").write_text("Well?")
    with pytest.raises(InputError, match=r"edit question-w2\.jinja instead"):
        build_plan(market)
    (tmp_path / "question-w2.jinja").write_text("Well?")
    (tmp_path / "instructions-paper-w2.jinja").write_text("The dividend is 9.")
    with pytest.raises(InputError, match="give the dividend as 9"):
        build_plan(market)
