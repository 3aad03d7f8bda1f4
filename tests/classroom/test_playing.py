"""Joining and answering, over real HTTP and WebSockets."""

import asyncio
import errno
import json
import os

import pytest

from market.record.runfile import read_run
from tests.support.classroom import hosted, next_message, people_in, refusal


async def test_groups_play_to_ordinary_run_files_with_their_own_seeds(tmp_path):
    async with hosted(tmp_path, groups=2) as site:
        people = await site.join_all("Ann", "Bob", "Cem", "Dee")
        forecasts = [40.0, 45.0, 61.5, 70.0]
        views = await asyncio.gather(*map(lambda p, f: p.play_to_the_end(f), people, forecasts))
        assert (await site.host.state())["phase"] == "finished"

    first, second = (read_run(tmp_path / f"group-{number}.jsonl") for number in (1, 2))
    assert first.finished and second.finished
    assert (first.settings.seed, second.settings.seed) == (1, 2)
    assert second.seats[1].forecasts == [61.5] * 5
    assert [view["prices"] for view in views] == [first.prices] * 2 + [second.prices] * 2
    assert views[2]["points"] == second.seats[1].earnings
    assert views[2]["last_miss"] == pytest.approx(61.5 - second.prices[-1])
    assert "Cem" not in (tmp_path / "group-2.jsonl").read_text()
    assert people_in(tmp_path)["Cem"]["run_file"] == "group-2.jsonl"


async def test_a_page_gets_its_whole_view_and_answers_over_its_socket(tmp_path):
    async with hosted(tmp_path) as site:
        ann = await site.join("Ann")
        async with ann.page() as page:
            assert (await next_message(page))["status"] == "lobby"
            bob = await site.join("Bob")
            assert (await next_message(page, status="asked"))["targets"] == [1, 2]

            answer = json.dumps({"type": "answer", "period": 1, "forecasts": ["47,5", 50]})
            await page.send(answer)
            assert (await next_message(page, status="waiting"))["forecasts"] == [47.5, 50]
            await page.send(answer)  # a repeat is acknowledged too
            assert (await next_message(page))["forecasts"] == [47.5, 50]
            await page.send(json.dumps({"type": "answer", "period": 1, "forecasts": [1, 2]}))
            assert (await next_message(page))["error"] == "already-answered"
            await page.send('{"type": "ping"}')
            assert await next_message(page) == {"type": "pong"}

            await bob.play(1)
            assert len((await next_message(page, status="asked", period=2))["prices"]) == 1


async def test_an_answer_counts_once_however_often_it_is_sent(tmp_path):
    async with hosted(tmp_path) as site:
        ann, bob = await site.join_all("Ann", "Bob")
        await ann.until(status="asked")
        await asyncio.gather(*(ann.answer(1, 50, 52) for _ in range(5)))
        refused = await refusal(ann.answer(1, 50, 53))
        assert (refused.status, refused.code) == (409, "already-answered")
        assert "50 and 52" in refused.message

        await bob.play(1)
        await ann.until(status="asked", period=2)
        assert (await ann.answer(1, 50, 52))["forecasts"] == [
            50,
            52,
        ]  # it is not taken for period 2
        assert (await refusal(ann.answer(3, 50))).code == "not-asked"
    assert len(read_run(tmp_path / "group-1.jsonl").seats[1].attempts[1]) == 1


async def test_of_two_different_answers_at_once_the_acknowledged_one_is_kept(tmp_path):
    async with hosted(tmp_path) as site:
        ann, _ = await site.join_all("Ann", "Bob")
        await ann.until(status="asked")
        replies = await asyncio.gather(
            ann.answer(1, 1, 2), ann.answer(1, 3, 4), return_exceptions=True
        )
    [view] = [reply for reply in replies if isinstance(reply, dict)]
    assert read_run(tmp_path / "group-1.jsonl").seats[1].forecasts == view["forecasts"]


async def test_what_is_no_forecast_is_refused_and_leaves_no_trace(tmp_path):
    bad = [-1, True, None, "high", "", "nan", "1e999", [50], 10**400]
    async with hosted(tmp_path, "human,rule:naive", market={"horizon": 1}) as site:
        ann = await site.join("Ann")
        await ann.until(status="asked")
        for forecast in bad:
            assert (await refusal(ann.answer(1, forecast))).code == "bad-forecast", forecast
        assert (await refusal(ann.answer(1, "1,050"))).code == "ambiguous-forecast"
        assert "needs 1 forecast" in (await refusal(ann.answer(1, 50, 50))).message
        assert (await refusal(ann.answer(True, 50))).code == "bad-request"
        for period in (0, -1, 10**30):
            assert (await refusal(ann.answer(period, 50))).code == "not-asked"
        for body in ("", "[]", '{"period": 1, "forecasts": [NaN]}', "[" * 3000):
            headers = {"Authorization": f"Bearer {ann.token}"}
            reply = await site.http.post("api/answer", content=body, headers=headers)
            assert reply.status_code == 400, body
    assert not read_run(tmp_path / "group-1.jsonl").seats[1].attempts


async def test_a_person_finds_the_cap_as_a_model_does(tmp_path):
    async with hosted(tmp_path, market={"horizon": 1, "cap": 321, "attempts": 2}) as site:
        ann, bob = await site.join_all("Ann", "Bob")
        assert (await ann.until(status="asked"))["cap"] is None
        for _ in range(3):  # sending it again uses up no attempt
            view = await ann.answer(1, 500)
            assert (view["cap"], view["over_cap"], view["due"]) == (321, True, 1)
        assert (await bob.state())["cap"] is None

        assert (await ann.answer(1, 600))["forecasts"] == [321]
        assert (await ann.answer(1, 600))["status"] == "waiting"
    assert read_run(tmp_path / "group-1.jsonl").seats[1].answers[0].mark == "capped"


async def test_an_answer_that_the_disk_refuses_is_not_acknowledged(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    async with hosted(tmp_path, "human,rule:naive", groups=2) as site:
        ann = await site.join("Ann")
        await ann.until(status="asked")
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", full_disk)
            refused = await refusal(ann.answer(1, 50, 52))
            assert (refused.status, refused.code) == (503, "not-saved")
            assert (await refusal(ann.answer(1, 50, 52))).code == "not-saved"
            assert (await ann.state())["forecasts"] == []
            assert (await refusal(site.join("Bob"))).code == "not-saved"

        await site.host.control("retry")
        await ann.until(status="asked", period=2)
        assert (await ann.answer(1, 50, 52))["forecasts"] == [50, 52]
        await site.join("Cem")
    assert "Bob" not in (tmp_path / "class.journal").read_text()


async def test_joining_needs_a_name_of_ones_own_and_a_free_seat(tmp_path):
    async with hosted(tmp_path) as site:
        for name in ("", " \u200b ", "x" * 41):
            assert (await refusal(site.join(name))).code == "bad-name"
        ann = await site.join(" Ann\x1b[2J\u202e\n<b> ")
        assert (await ann.state())["name"] == "Ann[2J <b>"
        assert (await refusal(site.join("ANN[2j <b>"))).code == "name-taken"

        # A join whose reply was lost is repeated with the same key.
        bob = await site.join("Bob", key="a secret of Bob's page")
        assert (await site.join("Bob", key="a secret of Bob's page")).token == bob.token
        assert (await refusal(site.join("Cem"))).code == "class-full"
        assert not (await site.call("api/welcome"))["has_free_seat"]


async def test_with_auto_a_group_opens_whenever_all_are_full(tmp_path):
    async with hosted(tmp_path, groups="auto") as site:
        people = await site.join_all(*"ABCDE")
        assert [(await person.state())["group"] for person in people] == [1, 1, 2, 2, 3]
        await people[3].until(status="asked")
    async with hosted(tmp_path, groups="auto") as site:
        assert (await (await site.join("F")).until(status="asked"))["group"] == 3


async def test_an_outside_id_consent_and_a_completion_link_serve_a_panel(tmp_path):
    terms = {
        "outside_id": "PROLIFIC_PID",
        "consent": "I agree.",
        "completion_url": "https://panel.invalid/complete?cc=SECRET1",
        "rate": "1/2600",
        "fee": "2,50",
        "currency": "GBP",
    }
    async with hosted(tmp_path, "human,rule:naive", groups=2, **terms) as site:
        assert (await refusal(site.join("A", outside_id="5f3a"))).code == "consent-needed"
        for unusable in (None, "", "{{%PROLIFIC_PID%}}"):
            refused = await refusal(site.join("A", consent=True, outside_id=unusable))
            assert refused.code == "outside-id-needed"
        ann = await site.join("A", consent=True, outside_id="pid5f3a")
        refused = await refusal(site.join("B", consent=True, outside_id="pid5f3a"))
        assert refused.code == "outside-id-taken"

        assert "SECRET1" not in json.dumps([await site.call("api/welcome"), await ann.state()])
        completion = (await ann.play_to_the_end())["completion"]

    row = people_in(tmp_path)["A"]
    points = read_run(tmp_path / "group-1.jsonl").seats[1].total()
    assert points > 0
    assert row["payment"] == f"{2.5 + points / 2600:.2f}" == f"{completion['payment']:.2f}"
    assert (row["outside_id"], row["consented"], row["fee"]) == ("pid5f3a", "yes", "2.50")
    assert completion["url"] == terms["completion_url"]
    assert "pid5f3a" not in (tmp_path / "group-1.jsonl").read_text()
