"""What `sees`, `history` and `signal_sd` tell a seat is true, and is all that they tell it."""

import csv
import io
import re
import statistics
from pathlib import Path

import pytest

from market.data.export import write_csv
from market.errors import InputError
from market.play.run import Run
from market.play.seating import conversation_for
from market.prompts.information import FACTS
from market.record.runfile import read_run
from market.record.signals import signal_for
from market.record.treatment import changes_in_words, treatment_of
from market.settings.changes import apply_assignments, apply_seat_changes
from market.settings.plan import build_plan
from market.settings.reach import left_out_remarks
from tests.support.scripted import Scripted, answer, finish, new_run, play

LAYOUTS = ["paper", "compact", "brief"]
ECONOMIES = [
    {"economy": "asset"},
    {"economy": "asset", "horizon": 1, "price_noise": 1},
    {"economy": "positive", "horizon": 2},
    {"economy": "negative", "fundamental": 55},
]
EVERYTHING = {"sees": list(FACTS), "signal_sd": 5}
NUMBER = r"-?\d+\.\d\d\b"


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)


def sent(state, seat, period):
    messages = state.seats[seat].attempts[period][-1].messages
    return "\n".join(message.content for message in messages)


def all_prompts(state):
    periods = range(1, len(state.prices) + 1)
    return [sent(state, seat, period) for seat in state.settings.model_seats for period in periods]


def rows_after(heading, text):
    """Return the numbers of each row in the list under a heading, by period."""
    if heading not in text:
        return {}
    rows = {}
    for line in text[text.index(heading) :].split("\n\n")[0].splitlines()[1:]:
        period, values = re.fullmatch(r".* period (\d+): (.*)", line).groups()
        rows[int(period)] = [float(value) for value in re.findall(NUMBER, values)]
    return rows


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("economy", ECONOMIES)
async def test_every_statement_is_true_before_and_after_a_shock(tmp_path, layout, economy):
    events = [{"period": 3, "fundamental": 87.5}]
    market = EVERYTHING | economy | {"layout": layout, "events": events}
    state = (await play(tmp_path, seats="2xqwen3-14b,rule:trend", **market)).state
    horizon = state.horizon
    for period in range(1, 5):
        text = sent(state, 2, period)
        fundamental = 87.5 if period >= 3 else economy.get("fundamental", 60)
        assert re.findall(f"It is ({NUMBER})", text) == [f"{fundamental:.2f}"]
        assert ("changed in period 3" in text) == (period >= 3)
        assert "There are 3 advisors" in text
        assert ("You have seat 2." in text) == (period > 1)

        # The equation, read as it is written, gives this period's price and the fundamental.
        [equation] = re.findall("price of a period is (.*), where F", text)
        target = period + 1 if "next period's price" in text else period
        mean = statistics.mean(seat.forecasts[target - 1] for seat in state.seats.values())
        price = eval(equation, {"F": mean}) + state.noise[period - 1]
        assert max(price, 0) == pytest.approx(state.prices[period - 1], abs=0.00501)
        assert eval(equation, {"F": fundamental}) == pytest.approx(fundamental)
        assert ("A random amount" in text) == any(state.noise)

        forecasts = rows_after("The forecasts of all", text)
        means = rows_after("The average of all advisors' forecasts, yours", text)
        targets = list(range(1, period + horizon - 1)) if period > 1 else []
        assert list(forecasts) == list(means) == targets
        for target in targets:
            given = [seat.forecasts[target - 1] for seat in state.seats.values()]
            assert forecasts[target] == pytest.approx(given, abs=0.00501)
            assert means[target] == pytest.approx([statistics.mean(given)], abs=0.00501)

        signals = state.seats[2].signals
        expected = {earlier: [signals[earlier].value] for earlier in range(1, period + 1)}
        assert rows_after("Your private readings", text) == expected


@pytest.mark.parametrize("fact", FACTS)
async def test_a_fact_comes_alone_and_only_to_its_seat(tmp_path, fact):
    phrases = {
        "mean_forecast": "forecasts, yours included",
        "forecasts": "in the order of their seats",
        "seat_count": "There are 2 advisors",
        "equation": "(F + 3) / 1.05",
        "fundamental": "It is 60.00",
    }
    seats = [{"model": "qwen3-14b", "sees": [fact]}, {"model": "qwen3-14b"}]
    informed = (await play(tmp_path, seats=seats)).state
    plain = (await play(tmp_path, seats="2xqwen3-14b")).state
    assert [name for name, phrase in phrases.items() if phrase in sent(informed, 1, 4)] == [fact]
    assert sent(informed, 2, 4) == sent(plain, 2, 4)


async def test_a_shock_that_leaves_the_fundamental_alone_is_not_given_away(tmp_path):
    events = [{"period": 2, "interest": 0.1, "dividend": 6}]
    state = (await play(tmp_path, seats="1xqwen3-14b", sees="fundamental", events=events)).state
    assert "changed" not in sent(state, 1, 4)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("economy", ECONOMIES[::2] + ECONOMIES[3:])
@pytest.mark.parametrize(("history", "memory"), [(1, 3), (3, 2), (2, 0)])
async def test_nothing_older_than_the_history_is_sent(tmp_path, layout, economy, history, memory):
    market = EVERYTHING | economy | {"layout": layout, "history": history, "memory": memory}
    state = (await play(tmp_path, seats="2xqwen3-14b", periods=7, seed=2, **market)).state
    first = 7 - history
    messages = state.seats[1].attempts[7][-1].messages
    questions = "\n".join(message.content for message in messages if message.role == "user")
    questions = re.sub("Your answer in period .*", "", questions)  # its own remembered words

    older = state.prices[: first - 1]
    for seat in state.seats.values():
        older += seat.forecasts[: first - 1]
    older += [state.seats[1].signals[period].value for period in range(1, first)]
    # These set the last price that is hidden.
    older.append(state.seats[2].forecasts[first + state.horizon - 3])
    shown = set(re.findall(NUMBER, questions))
    assert shown & {f"{number:.2f}" for number in older} == set()
    assert shown >= {f"{price:.2f}" for price in state.prices[first - 1 : 6]}
    assert all(int(period) >= first for period in re.findall(r"points in period (\d)", questions))
    assert "A question shows only the latest" in messages[0].content
    if layout == "paper":
        assert sum(message.role == "assistant" for message in messages) == memory


def test_signals_are_unbiased_independent_and_scaled():
    def errors(sd, seat):
        market = {"seats": "2xqwen3-14b", "signal_sd": sd, "periods": 1000, "seed": 3}
        settings = build_plan(market).settings
        return [signal_for(settings, seat, period).value - 60 for period in range(1, 1001)]

    first, second = errors(5, 1), errors(5, 2)
    assert abs(statistics.mean(first)) < 0.5 and 4.6 < statistics.stdev(first) < 5.4
    assert abs(statistics.correlation(first, second)) < 0.1
    assert abs(statistics.correlation(first[1:], first[:-1])) < 0.1
    assert errors(10, 1) == pytest.approx([2 * error for error in first], abs=0.02)
    assert set(errors(0, 1)) == {0}


async def test_signals_move_no_other_random_number_and_are_exported(tmp_path):
    market = {"seats": "qwen3-14b,rule:trend", "noise": 3, "price_noise": 1}
    plain = (await play(tmp_path, **market)).state
    state = read_run((await play(tmp_path, signal_sd=5, **market)).path)
    assert state.prices == plain.prices

    out = io.StringIO()
    write_csv([state], out)
    rows = list(csv.DictReader(io.StringIO(out.getvalue())))
    told = rows_after("Your private readings", sent(state, 1, 4))
    exported = [float(row["signal"]) for row in rows if row["seat"] == "1"]
    assert exported == [told[period][0] for period in (1, 1, 2, 3, 4)]
    assert {(row["signal"], "signal" in row["settings"]) for row in rows[1::2]} == {("", False)}


async def test_a_run_resumed_at_any_line_sends_the_same_prompts(tmp_path):
    market = EVERYTHING | {"history": 2, "wording": 3, "periods": 3}
    whole = await play(tmp_path, seats="2xqwen3-14b", **market)
    lines = whole.path.read_bytes().splitlines(True)
    for count in range(1, len(lines)):
        path = tmp_path / f"cut-{count}.jsonl"
        path.write_bytes(b"".join(lines[:count]) + lines[count][:25])
        assert all_prompts((await finish(Run.resume(path))).state) == all_prompts(whole.state)


async def test_a_stored_sample_carries_on_with_the_same_signals_and_prompts(tmp_path):
    whole = Path(__file__).parents[1] / "fixtures" / "additions" / "information.jsonl"
    cut = tmp_path / "cut.jsonl"
    cut.write_text("".join(whole.read_text().splitlines(True)[:-5]))
    assert all_prompts((await finish(Run.resume(cut))).state) == all_prompts(read_run(whole))


async def test_a_fork_keeps_the_signals_that_were_given_and_invents_none(tmp_path):
    seats = [{"model": "qwen3-14b", "signal_sd": 5}, {"model": "qwen3-14b"}] * 2
    parent = await play(tmp_path, seats=seats)
    fork = Run.fork(parent.path, 3, tmp_path)
    changes = {"1.signal_sd": 1, "2.signal_sd": 5, "3.signal_sd": "none"}
    reseeded = apply_assignments(fork.state.settings, {"seed": 9}, 3)
    fork.change(apply_seat_changes(reseeded, changes))
    state = read_run((await finish(fork)).path)

    before = rows_after("Your private", sent(parent.state, 1, 2))
    assert before.items() < rows_after("Your private", sent(state, 1, 4)).items()
    assert sent(state, 1, 4).count("(but with standard deviation 5)") == 2
    assert list(rows_after("Your private", sent(state, 2, 4))) == [3, 4]
    assert "eading" not in sent(state, 3, 4)
    assert "seat 1 signal_sd=1, seat 2 signal_sd=5" in changes_in_words(state)


async def test_a_python_seat_gets_the_same_facts(tmp_path):
    def insider(seen, rng):
        assert len(seen.prices) == len(seen.earnings) == min(2, seen.period - 1)
        assert seen.first_period + len(seen.prices) == seen.period
        assert "fundamental" not in seen.information
        return seen.information["signal"] + len(seen.information["mean_forecasts"])

    market = {"sees": "mean_forecast", "signal_sd": 2, "history": 2, "periods": 5}
    seat = (await play(tmp_path, seats=[insider, "rule:naive"], **market)).state.seats[1]
    rows_shown = [0, 2, 3, 2, 2]
    expected = [seat.signals[period].value + rows for period, rows in enumerate(rows_shown, 1)]
    assert seat.forecasts[1:] == pytest.approx(expected)


@pytest.mark.parametrize("layout", LAYOUTS)
async def test_the_longest_prompt_allows_for_the_information(tmp_path, layout):
    provider = Scripted(lambda seat, request: answer(request, 987.65, ""))
    market = EVERYTHING | {"layout": layout, "memory": 0, "periods": 12}
    state = (await play(tmp_path, provider, **market)).state
    conversation = conversation_for(state.settings, state.header.templates, 1)
    estimate = sum(len(message.content) for message in conversation.longest(state.settings, 1))
    assert len(sent(state, 1, 12)) <= estimate < 1.15 * len(sent(state, 1, 12))


async def test_own_templates_can_use_the_values_but_not_drop_or_steal_them(tmp_path):
    (tmp_path / "information.jinja").write_text("")
    (tmp_path / "question.jinja").write_text("Worth {{ fundamental | money }}?")
    market = {"seats": "1xqwen3-14b", "templates": str(tmp_path)}
    state = (await play(tmp_path, sees="fundamental", **market)).state
    assert sent(state, 1, 2).endswith("Worth 60.00?")
    with pytest.raises(InputError, match="'fundamental' is undefined"):
        build_plan(market)
    with pytest.raises(InputError, match="never use what signal_sd gives"):
        build_plan(market | {"sees": "fundamental", "signal_sd": 1})

    run = new_run(tmp_path, sees="fundamental", **market)
    run.change(apply_seat_changes(run.state.settings, {"1.sees": "fundamental+equation"}))
    with pytest.raises(InputError, match="never use what sees = equation gives"):
        await finish(run)


async def test_a_seat_that_cannot_use_a_setting_is_refused_or_marked(tmp_path):
    with pytest.raises(InputError, match=r"\(rule:trend\) cannot use sees"):
        build_plan({"seats": "rule:trend", "sees": "equation"})
    with pytest.raises(InputError, match="cannot use history, which is for language models and Py"):
        build_plan({"seats": [{"model": "human", "history": 2}, {"model": "qwen3-14b"}]})

    state = (await play(tmp_path, seats="qwen3-14b,rule:trend", sees="equation")).state
    [remark] = left_out_remarks(state.settings.seats)
    assert remark.startswith("Seat 2 (rule:trend) will play without sees")
    assert treatment_of(state)["sees"] == "equation, none"
    with pytest.raises(InputError, match="seat 2: rule:trend cannot use signal_sd"):
        apply_seat_changes(state.settings, {"2.signal_sd": 1})
    assert apply_seat_changes(state.settings, {"2": "qwen3-8b"}).seat(2).sees == ("equation",)


@pytest.mark.parametrize(
    "written",
    ["Fundamental, seat-count", '["seat_count", "fundamental"]', "seat_count+fundamental"],
)
def test_facts_can_be_written_in_any_usual_way(written):
    seat = build_plan({"seats": "qwen3-14b"}, {"sees": written}).settings.seat(1)
    assert seat.sees == ("seat_count", "fundamental")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"sees": "fundamentals"}, "Did you mean.*fundamental"),
        ({"sees": 3}, "write a list"),
        ({"history": 0}, "history = 0"),
        ({"history": True}, "true and false"),
        ({"signal_sd": -1}, "signal_sd = -1"),
        ({"signal_sd": "nan"}, "signal_sd = nan"),
    ],
)
def test_bad_values_are_refused(setting, message):
    with pytest.raises(InputError, match=message):
        build_plan({"seats": "qwen3-14b"} | setting)
