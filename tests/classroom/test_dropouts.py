"""Deadlines, fill-ins, and seats that change hands."""

import asyncio

import pytest

from market.classroom import deadlines
from market.record.runfile import read_run
from tests.support.classroom import hosted, next_message, people_in, refusal

NEVER = 80_000
"""A timeout that no test reaches."""
ONE_AHEAD = {"horizon": 1, "periods": 8}


def marks(folder, seat, group=1):
    return [answer.mark for answer in read_run(folder / f"group-{group}.jsonl").seats[seat].answers]


async def test_a_deadline_gives_a_marked_fill_in_that_earns_nothing(tmp_path):
    async with hosted(tmp_path, "human,rule:naive", timeout=0.02) as site:
        ann = await site.join("Ann")
        view = await ann.until(status="finished")
        assert (await refusal(ann.answer(2, 50))).code == "too-late"

    assert marks(tmp_path, 1) == ["filled"] * 4
    assert view["fill_ins"] == [50, 50, *view["prices"][:3]]
    assert (view["forecasts"], view["points"]) == ([None] * 5, [None] * 4)
    row = people_in(tmp_path)["Ann"]
    assert (row["answered"], row["filled_in"], float(row["points"])) == ("0", "4", 0)


@pytest.mark.parametrize("way_back", ["a late answer", "a reload"])
async def test_a_dropout_stops_holding_up_the_group_and_can_come_back(
    tmp_path, monkeypatch, way_back
):
    monkeypatch.setattr(deadlines, "SECONDS_FOR_THE_AWAY", 0.01)
    async with hosted(tmp_path, market=ONE_AHEAD, timeout=NEVER) as site:
        ann, bob = await site.join_all("Ann", "Bob")
        for period in (1, 2):
            await ann.play(period)
            await site.host.control("fill")
        await ann.play(3)  # Bob is away now, so this period ends without the host
        await ann.until(status="asked", period=4)
        assert (await bob.state())["away"]

        if way_back == "a reload":
            async with bob.page() as page:
                await next_message(page)
        else:
            assert (await refusal(bob.answer(3, 50))).code == "too-late"
        await ann.play(4)
        view = await bob.state()
        assert not view["away"] and view["seconds_left"] > NEVER / 2
        await bob.answer(4, 55)
    assert marks(tmp_path, 2) == ["filled", "filled", "filled", None]


async def test_when_everyone_is_away_nobody_is_hurried(tmp_path, monkeypatch):
    monkeypatch.setattr(deadlines, "SECONDS_FOR_THE_AWAY", 0)
    async with hosted(tmp_path, market=ONE_AHEAD, timeout=NEVER) as site:
        ann, _ = await site.join_all("Ann", "Bob")
        for period in (1, 2):
            await ann.until(status="asked", period=period)
            await site.host.control("fill", group=1)
        view = await ann.until(lambda view: view["period"] > 2 and view["status"] != "waiting")
        assert view["period"] == 3 and view["away"] and view["seconds_left"] > NEVER / 2


async def test_a_pause_stops_the_clock_and_an_extension_adds_to_it(tmp_path):
    async with hosted(tmp_path, timeout=1000) as site:
        ann, bob = await site.join_all("Ann", "Bob")
        await ann.until(status="asked")
        await site.host.control("pause")
        before = (await ann.state())["seconds_left"]
        assert 1000 < before <= 2000  # period 1 asks for two forecasts
        await asyncio.sleep(0.15)
        await site.host.control("extend", group=1, seat=1, seconds=500)
        assert (await ann.state())["seconds_left"] == pytest.approx(before + 500)
        assert (await bob.state())["seconds_left"] == before


async def test_a_seat_that_changes_hands_pays_each_for_their_own_periods(tmp_path):
    market = {"periods": 5, "cap": 200}
    async with hosted(tmp_path, market=market, rate="0.01") as site:
        ann, bob = await site.join_all("Ann", "Bob")
        playing = asyncio.create_task(ann.play_to_the_end(59))
        await bob.play(1, 57)
        await bob.play(2, 58)
        await bob.play(3, 999)  # so he knows of the cap, which his successor must not
        await site.host.control("pause")
        await site.host.control("free", group=1, seat=2)
        assert (await bob.state())["status"] == "removed"
        assert (await refusal(bob.answer(3, 50))).code == "removed"

        cem = await site.join("Cem")
        view = await cem.state()
        assert (view["due"], view["forecasts"], view["cap"]) == (1, [None] * 3, None)
        assert (await refusal(cem.answer(2, 58))).code == "not-asked"
        await site.host.control("resume")
        view = await cem.play_to_the_end(60)
        await playing

    earnings = read_run(tmp_path / "group-1.jsonl").seats[2].earnings
    assert all(earnings)
    assert view["points"] == [None, None, None, *earnings[3:]]
    rows = people_in(tmp_path)
    assert float(rows["Bob"]["points"]) == pytest.approx(sum(earnings[:3]))
    assert float(rows["Cem"]["points"]) == pytest.approx(sum(earnings[3:]))
    assert (rows["Bob"]["status"], rows["Cem"]["first_period"]) == ("removed", "3")


async def test_someone_who_lost_their_token_gets_their_seat_and_points_back(tmp_path):
    async with hosted(tmp_path, "human,rule:naive", groups=2) as site:
        ann = await site.join("Ann")
        await ann.play(1)
        before = await ann.until(status="asked", period=2)
        async with ann.page() as old_page:
            await next_message(old_page)
            await site.host.control("free", group=1, seat=1)
            new_phone = await site.join("ann")
            assert (await next_message(old_page, type="error"))["error"] == "bad-token"
        assert await new_phone.state() == before
        assert (await refusal(ann.state())).code == "bad-token"
    assert list(people_in(tmp_path)) == ["Ann"]


async def test_a_group_that_never_fills_plays_with_fill_ins_until_someone_comes(tmp_path):
    async with hosted(tmp_path, market=ONE_AHEAD, groups=2, start_after=0.01) as site:
        ann = await site.join("Ann")
        await ann.play(1)
        await ann.until(status="asked", period=2)
        latecomer = await site.join("Bob")
        await asyncio.gather(ann.play_to_the_end(), latecomer.play_to_the_end())
        assert (await site.host.state())["phase"] == "finished"
    assert marks(tmp_path, 2) == ["filled"] + [None] * 7
    assert not (tmp_path / "group-2.jsonl").exists()


async def test_a_spare_seat_takes_what_is_free_at_the_start(tmp_path):
    async with hosted(tmp_path, "3xhuman", spare_seat="rule:trend") as site:
        ann = await site.join("Ann")
        await site.host.control("start")
        assert (await refusal(site.join("Bob"))).code == "class-full"
        await ann.play_to_the_end()
    state = read_run(tmp_path / "group-1.jsonl")
    assert state.header.settings.lineup == "human + 2 x rule:trend" and not state.changes
