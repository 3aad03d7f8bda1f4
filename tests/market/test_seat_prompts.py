"""A seat with `instructions` or a `layout` of its own."""

import pytest

from market.errors import InputError
from market.play.run import Run
from market.record.runfile import read_run
from market.record.treatment import changes_in_words, treatment_of
from market.settings.changes import apply_assignments, apply_seat_changes
from market.settings.plan import build_plan, load_plan, to_toml
from market.study.design import load_study
from tests.support.scripted import finish

MARKET = """
periods = 3
[[seats]]
model = "qwen3-14b"
instructions = "mine.txt"
[[seats]]
model = "qwen3-14b"
layout = "Brief"
[[seats]]
model = "qwen3-14b"
"""


@pytest.fixture
def market(tmp_path):
    (tmp_path / "mine.txt").write_text("It pays {{ dividend | number }}.\r\n", encoding="utf-16")
    (tmp_path / "market.toml").write_text(MARKET)
    return tmp_path / "market.toml"


def openings(state, period):
    """Return the first three words that each seat was sent."""
    prompts = [seat.attempts[period][-1].messages[0].content for seat in state.seats.values()]
    return [" ".join(prompt.split()[:3]) for prompt in prompts]


async def test_seats_keep_their_own_prompts_without_the_file(market, tmp_path):
    run = await finish(Run.new(load_plan(market), tmp_path))
    assert openings(run.state, 1) == ["It pays 3.", "You advise a", "# Your role"]
    assert treatment_of(run.state)["seat_instructions"].startswith("mine.txt#")
    assert str(tmp_path / "mine") not in run.path.read_text()

    (tmp_path / "mine.txt").unlink()
    fork = await finish(Run.fork(run.path, 2, tmp_path))
    assert openings(fork.state, 3) == openings(run.state, 3)
    market.write_text(to_toml(load_plan_of(run.state)))
    assert load_plan(market).settings == run.state.settings


def load_plan_of(state):
    return build_plan(state.settings.model_dump(exclude_none=True))


async def test_a_fork_changes_them_and_says_so(market, tmp_path):
    run = await finish(Run.new(load_plan(market), tmp_path))
    fork = Run.fork(run.path, 2, tmp_path)
    changes = {"1.instructions": "none", "2.instructions": "mine.txt", "3.layout": "brief"}
    fork.change(apply_seat_changes(fork.state.settings, changes, tmp_path))
    state = read_run((await finish(fork)).path)
    assert openings(state, 2) == ["# Your role", "It pays 3.", "You advise a"]
    label = changes_in_words(state)
    assert "seat 2 seat_instructions=mine.txt#" in label and "seat 3 seat_layout=brief" in label


def test_a_flag_is_stronger_than_a_seats_table(market):
    assert load_plan(market, {"layout": "compact"}).settings.seat(2).seat_layout is None
    changed = apply_assignments(load_plan(market).settings, {"layout": "compact"}, 2)
    assert changed.seat(2).seat_layout is None


def test_a_rule_keeps_them_for_a_successor(market, tmp_path):
    plan = load_plan(market)
    as_rule = apply_seat_changes(plan.settings, {"1": "rule:naive"})
    stored = type(as_rule).model_validate_json(as_rule.model_dump_json())
    assert apply_seat_changes(stored, {"1": "qwen3-14b"}) == plan.settings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("The dividend is 4.", "seat 1: Your instructions give the dividend as 4"),
        ("It is worth {{ fundamental }}.", "'fundamental' is undefined"),
        (" ", "is empty"),
    ],
)
def test_a_seats_instructions_are_checked_like_the_markets(market, tmp_path, text, message):
    (tmp_path / "mine.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        load_plan(market)


def test_a_study_sweeps_them_and_checks_them(market, tmp_path):
    study = tmp_path / "study.toml"
    (tmp_path / "plain.txt").write_text("Guess.")
    sweep = 'seats = "qwen3-14b"\n[sweep]\n"1.instructions" = ["mine.txt", "plain.txt"]\n'
    study.write_text(sweep)
    seats = [cell.plan.settings.seat(1) for cell in load_study(study).cells]
    assert [seat.seat_instructions.name for seat in seats] == ["mine.txt", "plain.txt"]

    study.write_text(sweep + "dividend = [3, 4]\n")
    with pytest.raises(InputError, match="same for markets whose dividend is 3 and 4"):
        load_study(study)
    study.write_text('seats = "qwen3-14b"\n[sweep]\n"1.wording" = [2]\nlayout = ["compact"]\n')
    with pytest.raises(InputError, match="no wording 2 of the compact"):
        load_study(study)
