import pytest

from backends.protocol import Completion, Usage
from market.errors import InputError
from market.play.run import Run
from market.record.runfile import read_run
from market.seats.kinds.human import parse_forecast
from market.settings.changes import apply_seat_changes
from tests.support.command import spirits
from tests.support.scripted import Scripted, by_seed, finish, play


def paid(seat, request):
    return Completion(text=by_seed(seat, request), model="m", usage=Usage(output=1), cost=1.0)


@pytest.mark.parametrize("period", [1, 2, 6])
async def test_an_unchanged_fork_equals_its_parent_and_pays_only_for_its_own_periods(
    tmp_path, period
):
    parent = await play(
        tmp_path, Scripted(paid), seats="m,rule:switching,rule:trend", noise=2, periods=6
    )
    before = parent.path.read_bytes()
    provider = Scripted(paid)
    child = read_run((await finish(Run.fork(parent.path, period, tmp_path), provider)).path)
    assert child.prices == parent.state.prices == list(child.header.parent.prices)
    assert len(provider.requests[1]) == child.bill.dollars == 7 - period
    assert parent.path.read_bytes() == before


async def test_an_added_instruction_reaches_only_its_seat_from_the_fork_on(tmp_path):
    child = Run.fork((await play(tmp_path)).path, 3, tmp_path)
    provider = Scripted()
    child.change(apply_seat_changes(child.state.settings, {"2.instruction": "Beware of bubbles."}))
    state = (await finish(child, provider)).state
    told = [
        [("Beware" in seat.attempts[t][0].messages[0].content) for t in (2, 3)]
        for seat in state.seats.values()
    ]
    assert told[:2] == [[False, False], [False, True]]


def test_the_fork_and_replay_commands(tmp_path):
    parent = tmp_path / "parent.jsonl"
    child = tmp_path / "child.jsonl"
    spirits("run", "bubble", "--out", parent)
    spirits("fork", parent, "--at", 5, "--seat", "1=rule:fundamental", "--seed", 9, "--out", child)
    old = read_run(parent)
    new = read_run(child)
    assert new.prices[:4] == old.prices[:4] and new.prices[4] != old.prices[4]
    assert [answer.model for answer in new.seats[1].answers[3:5]] == [
        "rule:trend",
        "rule:fundamental",
    ]
    assert "periods 1 to 50" in spirits("fork", parent, "--at", 51, status=2).stderr
    assert "--run" in spirits("replay", tmp_path, status=2).stderr
    assert f"price {new.prices[-1]:.2f}" in spirits("replay", tmp_path, "--run", new.id).stdout
    assert "needs the console" in spirits("run", "take-a-seat", status=2).stderr


def test_a_person_may_use_either_decimal_mark():
    assert [parse_forecast(text) for text in ("62,5", " 62.5 ", "0", "1 050,25")] == [
        62.5,
        62.5,
        0,
        1050.25,
    ]
    for text in ("", "1,000", "-1", "nan", "6 2", "1e999"):
        with pytest.raises(InputError):
            parse_forecast(text)
