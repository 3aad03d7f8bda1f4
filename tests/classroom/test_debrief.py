"""What a class is told at its end: fitted rules, revealed seats, ranks and the paper's rows."""

import pytest

from market.analysis.measures import published
from market.classroom.debrief import Debrief, Participant
from market.classroom.revealed import seat_kind
from market.play.run import Run
from market.record.recordings import recordings
from market.record.runfile import read_run
from market.settings.changes import change_seat
from market.settings.plan import load_plan
from tests.support.people import people, play_class
from tests.support.scripted import Scripted

ANN, BOB = Participant("Ann", 1, 1), Participant("Bob", 1, 2)


def chartist_and_fundamentalist(seat, seen):
    """Seat 2 expects 60. The others extrapolate, seat 1 by exactly 0.9 of the last change."""
    if seat == 2:
        return 60.0
    if len(seen.prices) < 2:
        return 40.0 + 15 * len(seen.prices)
    gain = 0.9 if seat == 1 else 2.2
    return min(max(seen.prices[-1] + gain * (seen.prices[-1] - seen.prices[-2]), 1), 900)


async def played(folder, absent=(), seats="3xhuman", **settings):
    person = people(chartist_and_fundamentalist, absent)
    return (await play_class(folder, seats, person, **{"periods": 30} | settings)).state


async def test_fill_ins_do_not_bend_a_persons_rule(tmp_path):
    absent = {(1, period) for period in (1, 2, 7, 8, 15, 21)}
    debrief = Debrief({1: await played(tmp_path, absent)}, [ANN, BOB])
    rule = debrief.rule_of(ANN)
    assert rule.kind == "trend follower"
    assert (rule.price_weight, rule.own_weight, rule.trend) == pytest.approx((1, 0, 0.9), abs=1e-6)
    assert rule.resembles in [row["name"] for row in published.table_2() if published.is_model(row)]
    assert debrief.rule_of(BOB).kind == "fundamentalist"


async def test_someone_who_never_answered_has_no_rule_and_no_points(tmp_path):
    state = await played(tmp_path, {(1, period) for period in range(1, 31)})
    debrief = Debrief({1: state}, [ANN, BOB])
    assert debrief.rule_of(ANN) is None
    rows = [(row.rank, row.name, row.points, row.rule_kind) for row in debrief.leaderboard]
    assert rows == [(1, "Bob", state.seats[2].total(), "fundamentalist"), (2, "Ann", 0, None)]


async def test_two_people_in_one_seat_each_get_their_own_periods(tmp_path):
    def forecast(seat, seen):
        return chartist_and_fundamentalist(2 if seat == 1 and seen.period > 15 else seat, seen)

    state = (await play_class(tmp_path, "3xhuman", people(forecast), periods=30)).state
    first, second = ANN._replace(last_period=15), Participant("Cy", 1, 1, first_period=16)
    debrief = Debrief({1: state}, [first, second])
    assert debrief.rule_of(first).trend == pytest.approx(0.9)
    assert debrief.rule_of(second).kind == "fundamentalist"
    # The forecast made in period 15 is about period 16.
    earnings = state.seats[1].earnings
    points = {row.name: row.points for row in debrief.leaderboard}
    assert points == pytest.approx({"Ann": sum(earnings[:16]), "Cy": sum(earnings[16:])})


async def test_someone_whose_last_group_never_played_keeps_what_they_did_before(tmp_path):
    state = await played(tmp_path)
    moved = Participant("Ann", 2, 1, earlier_seat=ANN)
    debrief = Debrief({1: state}, [moved])
    [row] = debrief.leaderboard
    assert (row.group, row.points) == (1, pytest.approx(state.seats[1].total()))
    assert row.rule_kind == debrief.rule_of(moved).kind == "trend follower"
    assert debrief.rank_of(moved) == 1


async def test_equal_points_share_a_place_across_groups(tmp_path):
    states = {group: await played(tmp_path, seats="2xhuman,rule:naive") for group in (1, 2)}
    twin = ANN._replace(group=2)
    debrief = Debrief(states, [ANN, twin, Participant("Late", 3, 1)])
    assert sorted(row.rank for row in debrief.leaderboard) == [1, 1, 3, 3]
    assert {row.kind for row in debrief.leaderboard} == {"person", "rule"}
    assert debrief.rank_of(ANN) == debrief.rank_of(twin)
    assert debrief.rank_of(Participant("Late", 3, 1)) is None


def test_the_words_are_a_models_own_from_its_bubble(tmp_path):
    state = read_run(recordings()["smollm3-bubble"].unpack(tmp_path))
    for seat in Debrief({1: state}, []).seats(1):
        assert seat.kind == "model"
        assert seat.points == pytest.approx(state.seats[seat.seat].total())
        assert state.prices.index(max(state.prices)) + 1 in [words.period for words in seat.words]
        for words in seat.words:
            answer = state.seats[seat.seat].answers[words.period - 1]
            assert words.forecast == answer.forecasts[-1]
            assert words.text.split()[:4] == answer.justification.split()[:4]


async def test_a_replaced_seat_is_revealed_as_its_present_holder(tmp_path):
    run = Run.new(load_plan(None, {"seats": "2xhuman", "periods": 6}), tmp_path)
    await run.take_seats(Scripted(), people())
    for _ in range(3):
        await run.step()
    run.change(change_seat(run.state.settings, 2, {"model": "rule:naive"}))
    await run.play()
    run.close()
    debrief = Debrief({1: run.state}, [ANN, BOB])
    person, rule = debrief.seats(1)
    earnings = run.state.seats[2].earnings
    assert (person.kind, person.title, person.words) == ("person", "human", [])
    assert (rule.kind, rule.points) == ("rule", pytest.approx(sum(earnings[4:])))
    [bobs_row] = [row for row in debrief.leaderboard if row.name == "Bob"]
    assert bobs_row.points == pytest.approx(sum(earnings[:4]))


async def test_the_class_stands_beside_the_paper_only_in_the_papers_economy(tmp_path):
    state = await played(tmp_path)
    ours, papers_people, *models = Debrief({1: state}, []).comparison
    assert (ours.name, ours.bubble) == ("This class (30 periods)", 0)
    assert ours.rd == pytest.approx(sum(state.prices) / 30 / 60 - 1)
    assert (papers_people.source, papers_people.rd) == ("paper-people", 2.4)
    assert len(models) == 15

    for settings in ({"dividend": 6}, {"economy": "negative"}):
        debrief = Debrief({1: await played(tmp_path, **settings)}, [ANN])
        assert [row.source for row in debrief.comparison] == ["class"]
    assert debrief.comparison[0].bubble is None
    assert debrief.rule_of(ANN).resembles is None


async def test_a_class_that_ended_early_leaves_its_bubbles_unknown(tmp_path):
    states = {1: await played(tmp_path, periods=50)}
    for group, periods in ((2, 2), (3, 0)):
        run = Run.new(load_plan(None, {"seats": "2xhuman"}), tmp_path)
        await run.take_seats(Scripted(), people())
        for _ in range(periods):
            await run.step()
        run.close()
        states[group] = run.state
    debrief = Debrief(states, [Participant("Di", 2, 1), Participant("Ed", 3, 1)])
    assert [(row.name, row.bubble) for row in debrief.comparison[:3]] == [
        ("This class (2 to 50 periods)", None),
        ("Group 1", 0),
        ("Group 2 (2 periods)", None),
    ]
    assert [(row.name, row.rule_kind) for row in debrief.leaderboard] == [("Di", None)]
    assert [seat.words for seat in debrief.seats(3)] == [[], []]


def test_each_kind_of_seat_is_told_apart():
    models = ["human", "qwen3-14b", "openai:o3", "standin:o3", "rule:trend", "python:a.py:f"]
    kinds = ["person", "model", "model", "stand-in", "rule", "program"]
    assert [seat_kind(model) for model in models] == kinds
