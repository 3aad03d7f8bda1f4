"""The host's actions, the models that play beside people, and the debrief."""

import asyncio
import json

import pytest

from backends.pool import ModelPool
from backends.protocol import BackendError
from market.classroom.journal import BudgetChanged, latest_budget, read_journal
from market.errors import InputError
from market.record.runfile import read_run
from tests.support.billing import PRICES
from tests.support.classroom import hosted, refusal
from tests.support.scripted import Scripted, by_seed
from tests.support.tiny_family import TINY

SOLO = "human,rule:naive"


def statuses(view):
    return [group["status"] for group in view["groups"]]


async def test_a_class_waits_for_its_host_and_then_starts_whatever_fills(tmp_path):
    async with hosted(tmp_path, SOLO, groups=2, starts_when_full=False) as site:
        assert (await refusal(site.host.control("start"))).code == "cannot-do-that"
        ann = await site.join("Ann")
        assert (await refusal(ann.answer(1, 50, 50))).code == "not-asked"
        assert (await site.host.state())["phase"] == "lobby"
        await site.host.control("start")
        await ann.play(1)
        await (await site.join("Bob")).play(1)


async def test_a_pause_holds_groups_between_periods_and_a_step_plays_one(tmp_path):
    async with hosted(tmp_path, SOLO) as site:
        ann = await site.join("Ann")
        await ann.until(status="asked")
        await site.host.control("pause")
        assert (await ann.play(1))["paused"]
        await site.host.until(lambda view: statuses(view) == ["held"])
        assert (await refusal(ann.answer(2, 50))).code == "not-asked"

        await site.host.control("step")
        assert not (await ann.until(status="asked"))["paused"]
        await ann.play(2)
        view = await site.host.until(lambda view: statuses(view) == ["held"])
        assert view["groups"][0]["period"] == 3
        await site.host.control("resume")
        await ann.play_to_the_end()


async def test_groups_in_step_start_together_and_wait_for_each_other(tmp_path):
    async with hosted(tmp_path, SOLO, groups=3, in_step=True) as site:
        ann, bob = await site.join_all("Ann", "Bob")
        assert (await ann.state())["status"] == "lobby"
        cem = await site.join("Cem")
        await ann.play(1)
        await bob.play(1)
        await site.host.until(lambda view: statuses(view) == ["held", "held", "playing"])
        await cem.play(1)
        await ann.play(2)

        await site.host.control("free", group=3, seat=1)  # an empty group holds up nobody
        await asyncio.gather(ann.play_to_the_end(), bob.play_to_the_end())


async def test_a_failed_seat_stops_only_its_group_until_it_is_replaced(tmp_path):
    is_down = False

    def script(seat, request):
        if is_down:
            raise BackendError("The server is down.")
        return by_seed(seat, request)

    seats = "human,qwen3-14b"
    provider = Scripted(script)
    async with hosted(tmp_path, seats, provider=provider, groups=2, in_step=True) as site:
        ann, bob = await site.join_all("Ann", "Bob")
        await ann.play(1)
        await site.host.control("pause")
        await bob.play(1)
        await site.host.until(lambda view: statuses(view) == ["held", "held"])
        is_down = True
        await site.host.control("step", group=1)
        await ann.play(2)
        view = await site.host.until(lambda view: statuses(view)[0] == "stopped")
        assert view["host"]["groups"][0]["failed_seats"] == [2]
        assert "The server is down" in view["host"]["groups"][0]["problem"]
        assert "down" not in json.dumps([await ann.state(), await site.projector.state()])

        is_down = False
        await site.host.control("resume")
        await bob.play_to_the_end()
        # A page on the web can bring in neither a new bill nor a user's code.
        for name in ("gpt-5-mini", "python:mine.py", "human", "rule:nonsense"):
            refused = await refusal(site.host.control("replace", group=1, seat=2, **{"with": name}))
            assert refused.code == "cannot-do-that"
        await site.host.control("replace", group=1, seat=2, **{"with": "rule:naive"})
        await ann.play_to_the_end()

    answers = read_run(tmp_path / "group-1.jsonl").seats[2].answers
    assert [answer.model for answer in answers] == ["qwen3-14b"] + ["rule:naive"] * 3


async def test_a_freed_seat_can_go_to_a_rule_in_mid_period(tmp_path):
    async with hosted(tmp_path) as site:
        ann, _ = await site.join_all("Ann", "Bob")
        await ann.until(status="asked")
        replace = {"group": 1, "seat": 2, "with": "rule:trend"}
        assert "Free it first" in (await refusal(site.host.control("replace", **replace))).message
        await site.host.control("free", group=1, seat=2)
        await site.host.control("replace", **replace)
        await ann.play_to_the_end()
    answers = read_run(tmp_path / "group-1.jsonl").seats[2].answers
    assert [(answer.model, answer.mark) for answer in answers[:2]] == [
        ("human", "filled"),
        ("rule:trend", None),
    ]


async def test_groups_share_a_local_model(tmp_path, tiny_model):

    market = {"periods": 2, "layout": "brief"}
    async with (
        ModelPool() as pool,
        hosted(tmp_path, f"human,{TINY}", market=market, provider=pool, groups=2) as site,
    ):
        ann, bob = await site.join_all("Ann", "Bob")
        # One group does without the model, which must stay loaded for the other.
        await site.host.control("replace", group=1, seat=2, **{"with": "rule:naive"})
        await ann.play_to_the_end()
        await bob.play_to_the_end()
    answers = read_run(tmp_path / "group-2.jsonl").seats[2].answers
    assert [answer.model for answer in answers] == [TINY] * 2


async def test_actions_that_make_no_sense_are_refused_with_the_reason(tmp_path):
    async with hosted(tmp_path) as site:
        for action, details, reason in [
            ("free", {"group": 0, "seat": 1}, "groups are 1 to 1"),
            ("free", {"group": 1, "seat": 9}, "seats are 1 to 3"),
            ("free", {"group": 1, "seat": 1}, "Nobody holds"),
            ("fill", {"seat": 1}, "which group"),
            ("extend", {}, "no deadlines"),
            ("extend", {"seconds": -1}, "seconds"),
            ("pause", {"group": 1}, "whole class"),
            ("retry", {}, "No group has stopped"),
            ("dance", {}, "action"),
        ]:
            assert reason in (await refusal(site.host.control(action, **details))).message


async def test_the_debrief_comes_stage_by_stage_and_only_after_the_game(tmp_path):
    async with hosted(tmp_path, "human,qwen3-14b", groups=3) as site:
        ann, bob = await site.join_all("Ann", "Bob")
        await ann.play_to_the_end()
        await bob.play(1)
        await bob.until(status="asked", period=2)
        assert "give the game away" in (await refusal(site.host.control("reveal"))).message
        await site.host.control("end")
        assert (await bob.state())["status"] == "finished"
        assert (await refusal(bob.answer(2, 50))).code == "not-asked"
        assert (await refusal(site.join("Cem"))).code == "class-full"

        shown = []
        for _ in range(4):
            room, debrief = await site.projector.state(), (await ann.state())["debrief"] or {}
            in_room = [room["fundamentals"], room["groups"][0]["seats"], room["leaderboard"]]
            to_ann = [debrief.get(part) for part in ("fundamentals", "seats", "rank")]
            assert list(map(bool, in_room)) == list(map(bool, to_ann))
            shown.append(sum(map(bool, in_room)))
            await site.host.control("reveal")

    assert shown == [0, 1, 2, 3]
    assert room["fundamentals"] == [60] * 4 and room["host"] is None
    assert debrief["seats"][1]["words"][0]["text"] == "Because."
    assert {row["name"] for row in room["leaderboard"]} == {"Ann", "Bob", "qwen3-14b"}
    assert "Bob" not in json.dumps(debrief)


@pytest.mark.parametrize("economy", ["asset", "negative"])
async def test_a_class_that_ends_before_its_first_price_still_has_a_debrief(tmp_path, economy):
    async with hosted(tmp_path, market={"economy": economy}, groups=2) as site:
        ann, _, unstarted = await site.join_all("Ann", "Bob", "Cem")
        await ann.play(1)
        await site.host.control("end")
        assert (await site.host.control("reveal", stage="results"))["leaderboard"] == []
        for person in (ann, unstarted):
            view = await person.state()
            assert (view["status"], view["debrief"]["rank"]) == ("finished", None)


async def test_groups_that_run_out_of_money_go_on_with_a_larger_budget(tmp_path, provider):
    seats = "human,openai:m"
    market = {**PRICES, "max_tokens": 2000, "layout": "brief"}
    async with ModelPool() as pool:
        with pytest.raises(InputError, match="Give a --budget"):
            async with hosted(tmp_path, seats, market=market, provider=pool, groups="auto"):
                pass

        market["budget"] = 0.001
        async with hosted(tmp_path, seats, market=market, provider=pool) as site:
            ann = await site.join("Ann")
            await ann.play(1)
            view = await site.host.until(lambda view: statuses(view) == ["stopped"])
            assert "budget" in view["host"]["groups"][0]["problem"] and not provider.calls
            await site.host.control("retry", budget=5)
            await ann.play(2)

        async with hosted(tmp_path, seats, market=market, provider=pool) as site:
            assert (await site.host.state())["host"]["budget"] == 5
        with pytest.raises(InputError, match="budget"):  # dropping it would lift the limit
            async with hosted(tmp_path, seats, market=market | {"budget": None}, provider=pool):
                pass


async def test_a_budget_given_at_a_restart_holds_until_another_is_given(tmp_path, provider):
    async def budget_when_opened_with(budget, raised_to=None):
        market = {**PRICES, "budget": budget}
        async with (
            ModelPool() as pool,
            hosted(tmp_path, "human,openai:m", market=market, provider=pool) as site,
        ):
            if raised_to:
                site.hosting.classroom.record(BudgetChanged(budget=raised_to))
            in_force = (await site.host.state())["host"]["budget"]
        assert latest_budget(read_journal(tmp_path / "class.journal")[0]) == in_force
        return in_force

    assert await budget_when_opened_with(3) == 3
    assert await budget_when_opened_with(5, raised_to=8) == 8
    assert await budget_when_opened_with(5) == 8  # the same command again
    assert await budget_when_opened_with(3) == 3


async def test_a_users_function_plays_in_each_group_with_a_memory_of_its_own(tmp_path):
    code = tmp_path / "counter.py"
    code.write_text(
        "calls = []\ndef forecast(seen, rng):\n    calls.append(1)\n    return len(calls)\n"
    )
    options = {"seats": f"human,python:{code}:forecast", "market": {"horizon": 1}, "groups": 2}
    async with hosted(tmp_path / "class", **options) as site:
        ann, bob = await site.join_all("Ann", "Bob")
        await bob.play_to_the_end()
        await ann.play(1)
    async with hosted(tmp_path / "class", **options) as ann.site:
        await ann.play_to_the_end()
    for file in (tmp_path / "class").glob("*.jsonl"):
        assert read_run(file).seats[2].forecasts == [1, 2, 3, 4]
