"""A Python seat that gives reasons, talks and keeps notes."""

import itertools

import pytest

from market.errors import InputError, MarketStopped
from market.play.run import Run
from market.record.runfile import read_run
from tests.support.scripted import Scripted, finish, play
from tests.support.talk import chatty, heard

COUNTER = """
heard = []

def seat(seen, rng):
    heard.extend(message.text for message in seen.messages)
    return {"prediction": 50 + len(heard), "message": f"I heard {len(heard)}: {rng.random()}"}
"""


async def test_a_function_reads_posts_and_keeps_notes(tmp_path):
    def echo(seen, rng):
        return {
            "prediction": (55, 56) if seen.period == 1 else 60,
            "justification": f"Talk is {seen.talk}.",
            "message": ", ".join(f"{seat} said {text}" for seat, text in seen.messages),
            "notes": seen.notes + "x",
        }

    provider = Scripted(chatty)
    run = await play(tmp_path, provider, seats=["1xm", echo], talk="all", notes=True)
    seat = read_run(run.path).seats[2]
    assert seat.forecasts[:3] == [55, 56, 60] and seat.answers[0].justification == "Talk is all."
    assert heard(provider.requests[1][2]) == {2: "1 said m1.1"}
    assert run.state.talk.said(4, 2).notes == "xxxx"


async def test_with_talk_off_a_message_is_marked_and_reaches_nobody(tmp_path):
    def speaker(seen, rng):
        return {"prediction": 60, "message": "Buy."}

    seats = [{"model": "m", "talk": "all", "count": 1}, speaker]
    provider = Scripted(chatty)
    run = await play(tmp_path, provider, seats=seats)
    assert heard(provider.requests[1][1]) == {}
    assert "not passed on" in run.state.talk.said(1, 2).remark


@pytest.mark.parametrize(
    ("result", "words"),
    [
        ({"forecast": 60}, 'has no "prediction"'),
        ({"prediction": 60, "mesage": "Hi"}, "Did you mean .?message"),
        ({"prediction": "60"}, "must be a finite number"),
        ({"prediction": 60, "justification": 5}, "must be text"),
    ],
)
async def test_a_mistaken_result_stops_the_market_and_names_the_cause(tmp_path, result, words):
    with pytest.raises(MarketStopped, match=words):
        await play(tmp_path, seats=[lambda seen, rng: result, "rule:naive"])


async def resumed_from_period_3(run, tmp_path, code):
    cut = tmp_path / "cut.jsonl"
    lines = run.path.read_text().splitlines(True)
    cut.write_text("".join(itertools.takewhile(lambda line: '"period":3' not in line, lines)))
    return await finish(Run.resume(cut, trusted=[str(code)]))


async def test_a_function_that_remembers_messages_catches_up_after_a_resume(tmp_path):
    code = tmp_path / "mine.py"
    code.write_text(COUNTER)
    run = await play(tmp_path, seats=f"3xpython:{code}:seat", talk="all", periods=5)
    resumed = await resumed_from_period_3(run, tmp_path, code)
    assert resumed.state.prices == run.state.prices and len(set(run.state.prices)) == 5
    assert resumed.state.talk.said(5, 1) == run.state.talk.said(5, 1)


async def test_a_function_whose_messages_do_not_repeat_is_not_resumed(tmp_path):
    code = tmp_path / "mine.py"
    code.write_text("import os\n" + COUNTER.replace("rng.random()", "os.urandom(8).hex()"))
    run = await play(tmp_path, seats=f"2xpython:{code}:seat", talk="all")
    with pytest.raises(InputError, match="writes another message"):
        await resumed_from_period_3(run, tmp_path, code)
