"""Seats that are no language model: those that show their arithmetic, and those that refuse."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from market.asking.forecasting.arithmetic import explanation
from market.asking.moment import moment_of
from market.errors import InputError
from market.games.forecasting.rules import ForecastRule
from market.record.runfile import read_run
from market.seats.stand_in.anchor import FIXED_LEVEL, FOLLOWER, REPEATER, Anchor
from market.seats.stand_in.seat import load_stand_in
from spirits_tui import api
from tests.support.arithmetic import check_working
from tests.support.command import spirits
from tests.support.people import people, play_class
from tests.support.scripted import Scripted, new_run

STAND_IN = Path(__file__).parents[1] / "fixtures" / "additions" / "trend.json"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def workings(path):
    """Check every answer of a run, and return all the text."""
    state = read_run(path)
    texts = []
    for number, seat in state.seats.items():
        for period, answer in enumerate(seat.answers, 1):
            texts.append(explanation(moment_of(state, number, period)))
            check_working(texts[-1], answer.forecasts[-1])
    return "\n".join(texts)


@pytest.mark.parametrize(
    "market",
    [
        {"noise": 3, "gain": 9.87654321, "events": [{"period": 9, "dividend": 4}]},
        {"gain": -0.5, "economy": "negative", "horizon": 1},
    ],
)
def test_every_rules_arithmetic_gives_its_recorded_forecast(market):
    seats = ",".join(ForecastRule.descriptions)
    text = workings(api.run_market(seats=seats, periods=20, seed=1, **market))
    if "noise" in market:
        assert "Kept within 0 and the cap" in text and "Plus random noise" in text
        assert "3 / 0.05 = 60.00" in text and "4 / 0.05 = 80.00" in text


@pytest.mark.parametrize("anchor", [FOLLOWER, REPEATER, FIXED_LEVEL, Anchor(0.2, 0.2)])
def test_a_stand_ins_arithmetic_gives_its_recorded_forecast(monkeypatch, request, anchor):
    monkeypatch.setattr("market.seats.stand_in.analogues.learn_anchor", lambda examples: anchor)
    # Under the name of one of the paper's models, it may give up its level and follow the trend.
    monkeypatch.setattr("market.seats.stand_in.names.find_file", lambda name: STAND_IN)
    monkeypatch.setattr("market.seats.stand_in.seat.GIVING_UP_FACTOR", 0.5)
    load_stand_in.cache_clear()
    request.addfinalizer(load_stand_in.cache_clear)
    seats = f"standin:{STAND_IN},standin:o3,2xrule:trend"
    text = workings(api.run_market(seats=seats, gain=5, periods=25, seed=2))
    assert "It makes the recorded move" in text and "Its opening forecast" in text
    assert ("follow the trend" in text) == anchor.keeps_to_a_level


def test_arithmetic_that_would_give_another_forecast_is_not_shown(tmp_path):
    stand_in = Path(shutil.copy(STAND_IN, tmp_path))
    path = api.run_market(seats=f"rule:trend,standin:{stand_in}", periods=4, seed=1)
    moment = moment_of(read_run(path), 1, 3)
    with pytest.raises(InputError, match=r"forecast 7\.00, but its arithmetic now gives"):
        explanation(replace(moment, answer=replace(moment.answer, forecasts=(7.0,))))
    stand_in.write_text(stand_in.read_text() + " ")
    with pytest.raises(InputError, match="has changed since"):
        api.ask_seat(path, seat=2, period=3)


def test_a_rule_needs_no_question_and_its_draws_follow_its_noise():
    path = api.run_market(seats=[{"model": "rule:naive", "noise": 2}, "rule:naive"], seed=1)
    forecast = read_run(path).seats[1].answers[4].forecasts[-1]
    check_working(spirits("ask", path, "--seat", 1, "--period", 5).stdout.strip(), forecast)

    noisy = api.redraw_answer(path, 400, seat=1, period=5)
    assert noisy.forecast.mean() == pytest.approx(read_run(path).prices[3], abs=0.3)
    assert noisy.forecast.std() == pytest.approx(2, rel=0.1)
    assert set(noisy.given_forecast) == {forecast}
    steady = api.redraw_answer(path, 3, seat=2, period=5)
    assert list(steady.price) == list(steady.given_price)
    assert "the seed does not affect" in steady.attrs["note"]


@pytest.mark.parametrize("what", [["Why?"], ["--again", 3]])
def test_python_code_is_not_run_and_imported_data_are_refused(tmp_path, what):
    code = tmp_path / "mine.py"
    sign = tmp_path / "was-run"
    code.write_text(f"open({str(sign)!r}, 'w').close()\ndef guess(seen, rng):\n    return 60\n")
    path = api.run_market(seats=f"python:{code}:guess,rule:naive", periods=3)
    sign.unlink()
    refusal = spirits("ask", path, "--seat", 1, "--period", 2, *what, status=2)
    assert "was Python code, which is not run again" in refusal.stderr and not sign.exists()

    spirits("export", path, "--out", tmp_path / "lab.csv")
    refusal = spirits("ask", tmp_path / "lab.csv", "--seat", 2, "--period", 2, *what, status=2)
    assert "Imported data have no record" in refusal.stderr


async def test_a_person_and_a_forks_imported_periods_are_refused(tmp_path):
    async def person(seat, seen):
        return (50.0,) * seen.forecasts_due

    run = new_run(tmp_path, seats="human,rule:naive")
    await run.take_seats(Scripted(), person)
    await run.step()
    run.close()
    with pytest.raises(InputError, match="was a person"):
        api.ask_seat(run.path, "Why?", seat=1, period=1)
    with pytest.raises(InputError, match="was imported"):
        api.redraw_answer(STAND_IN.with_name("continued.jsonl"), seat=1, period=1)


async def test_a_fill_in_is_refused_as_one_and_counts_in_the_price_of_anothers_draw(tmp_path):
    run = await play_class(tmp_path, person=people(absent={(1, 1), (1, 3)}), periods=4)
    for period in (1, 3):
        with pytest.raises(InputError, match="did not answer in time"):
            api.ask_seat(run.path, "Why?", seat=1, period=period)
    draws = api.redraw_answer(run.path, 1, seat=4, period=3)
    assert list(draws.price) == [run.state.prices[2]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--seat", 7, "--period", 2, "Why?"], "this run has 6 seats"),
        (["--seat", 1, "--period", 51, "Why?"], "from 1 to 50"),
        (["--seat", 1, "--period", 0, "Why?"], "from 1 to 50"),
        (["--seat", 1, "--period", 2, " "], "The question is empty"),
        (["--seat", 1, "--period", 2], "What is the stock worth?"),
        (["--seat", 1, "--period", 2, "--again", 0], "1 to 1,000 draws"),
        (["--seat", 1, "--period", 2, "--again", 2, "Why?"], "either questions or --again"),
        (["--seat", 1, "--period", 2, "--budget", "nan", "Why?"], "US dollars above 0"),
    ],
)
def test_bad_input_names_its_remedy(arguments, message):
    assert message in spirits("ask", "smollm3-bubble", *arguments, status=2).stderr


@pytest.mark.parametrize(
    "argument", [{"seat": "1"}, {"period": 2.5}, {"again": 2.5}, {"budget": "1"}]
)
def test_an_argument_of_the_wrong_type_is_named(argument):
    [name] = argument
    with pytest.raises(InputError, match=f"{name} is a .*number"):
        api.redraw_answer("smollm3-bubble", **{"seat": 1, "period": 2} | argument)
