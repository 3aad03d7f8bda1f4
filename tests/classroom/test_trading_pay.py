"""What a class that trades is paid and shown at its end. The amounts were worked out by hand."""

import asyncio
import shutil
from pathlib import Path

import pytest

from market.classroom.classroom import Classroom
from market.classroom.journal import read_journal
from market.record.runfile import read_run
from tests.support.classroom import hosted, people_in
from tests.support.scripted import Scripted

SAMPLE = Path(__file__).parents[1] / "fixtures" / "additions" / "trading-class"
"""A class as the first version that traded wrote it. It is never regenerated."""

# A share pays 1 in each of three periods and 10 at the end, so it is worth 13, 12 and 11.
# Whoever only holds ends with 100 + 4 x 13 = 152.
MARKET = {"game": "trading", "dividends": [1.0], "buyback": 10, "interest": 0, "periods": 3}
PAY = {"rate": "1/8", "fee": "2"}


async def hold(period, *people):
    await asyncio.gather(*(person.trade(period) for person in people))


async def sell(period, seller, buyer, quantity, price):
    await seller.trade(period, ("sell", quantity, price))
    await buyer.trade(period, ("buy", quantity, price))
    await buyer.until(period=period + 1)


def wealth_and_pay(folder):
    return {name: (row["points"], row["payment"]) for name, row in people_in(folder).items()}


async def test_the_debrief_and_the_pay_go_by_final_wealth_to_the_cent(tmp_path):
    async with hosted(tmp_path, "2xhuman", market=MARKET, groups=2, **PAY) as site:
        ann, bob, cy, di = await site.join_all("Ann", "Bob", "Cy", "Di")
        await sell(1, ann, bob, 2, 13.02)
        await sell(2, ann, bob, 2, 12)
        await sell(3, bob, ann, 8, 11)
        await sell(1, cy, di, 1, 26)
        for period in (2, 3):
            await hold(period, cy, di)
        assert (await di.until(status="finished"))["buyback"] == 10
        results = await site.host.control("reveal", stage="results")
        view = await ann.state()

    board = [(row["rank"], row["name"], row["points"]) for row in results["leaderboard"]]
    assert board == [(1, "Cy", 165), (2, "Ann", 152.04), (3, "Bob", 151.96), (4, "Di", 139)]
    assert [row["gain"] for row in results["leaderboard"]] == [13, 0.04, -0.04, -13]
    assert read_run(tmp_path / "group-1.jsonl").trades[-1].wealth == (152.04, 151.96)
    # 152.04 / 8 is 19.005, and half a cent is rounded up.
    assert wealth_and_pay(tmp_path)["Ann"] == ("152.04", "21.01")
    assert (view["completion"]["points"], view["completion"]["payment"]) == (152.04, 21.01)
    assert view["debrief"]["trades"] == {"bought": 8, "sold": 4, "gain": 0.04}
    assert view["debrief"]["fundamentals"] == [13, 12, 11]

    whole_class, first, second = results["comparison"]
    assert [row["turnover"] for row in (whole_class, first, second)] == [13 / 16, 12 / 8, 1 / 8]
    assert second["rad"] == pytest.approx((26 - 12) / 12) and second["bubble"] is None


async def test_someone_who_left_holds_and_a_latecomer_takes_the_seat_as_it_stands(tmp_path):
    async with hosted(tmp_path, "2xhuman", market=MARKET, **PAY) as site:
        _, bob = await site.join_all("Rude", "Bob")
        await site.host.control("free", group=1, seat=1)
        ann = await site.join("Ann")
        await sell(1, ann, bob, 2, 20)
        await ann.until(status="asked")
        await site.host.control("free", group=1, seat=1)
        cy = await site.join("Cy")
        view = await cy.until(status="asked")
        assert (view["cash"], view["shares"], view["turns"]) == (142, 2, [None])
        await sell(2, cy, bob, 2, 2)
        await hold(3, cy, bob)
        await cy.until(status="finished")
        await site.host.control("reveal", stage="results")
        assert (await cy.state())["debrief"]["trades"] == {"bought": 0, "sold": 2, "gain": -20}
    assert wealth_and_pay(tmp_path) == {
        "Rude": ("0.00", "2.00"),
        "Bob": ("158.00", "21.75"),
        "Ann": ("166.00", "22.75"),
        "Cy": ("146.00", "20.25"),
    }


async def test_a_second_seat_adds_only_what_was_gained_in_it(tmp_path):
    async with hosted(tmp_path, "2xhuman", market=MARKET, groups=2, **PAY) as site:
        ann, bob = await site.join_all("Ann", "Bob")
        await sell(1, ann, bob, 2, 20)
        await site.host.control("free", group=1, seat=1)
        _, cy, ann = await site.join_all("Other", "Cy", "Ann")
        await sell(1, ann, cy, 1, 10)
        await site.host.control("end")
        completion = (await ann.state())["completion"]
        results = await site.host.control("reveal", stage="results")
    assert (completion["points"], completion["payment"]) == (152 + 14 - 3, 22.38)
    assert [row["points"] for row in results["leaderboard"] if row["name"] == "Ann"] == [163]


async def test_in_a_class_that_ended_early_shares_count_at_value_and_not_at_a_quote(tmp_path):
    async with hosted(tmp_path, "2xhuman", market=MARKET, **PAY) as site:
        ann, bob = await site.join_all("Ann", "Bob")
        await sell(1, bob, ann, 3, 15)
        await ann.trade(2, ("sell", 1, 1_000_000))
        await bob.trade(2)
        await ann.trade(3, ("sell", 7, 1))  # which never meets a price
        await site.host.control("end")
        view = await ann.state()
        results = await site.host.control("reveal", stage="results")
    assert (view["prices"], view["buyback"]) == ([15, 1_000_000], None)
    assert wealth_and_pay(tmp_path) == {"Ann": ("146.00", "20.25"), "Bob": ("158.00", "21.75")}
    assert results["comparison"][0]["turnover"] == 3 / 8


async def test_wealth_is_paid_only_at_a_rate_that_the_host_gave(tmp_path):
    async with hosted(tmp_path, "2xhuman", market=MARKET | {"periods": 1}, fee="3") as site:
        ann, bob = await site.join_all("Ann", "Bob")
        await hold(1, ann, bob)
        assert (await ann.until(status="finished"))["completion"]["payment"] == 3
        results = await site.host.control("reveal", stage="results")
    assert "144. Without --rate it earns nothing" in results["host"]["notices"][0]
    assert [row["rank"] for row in results["leaderboard"]] == [1, 1]
    # Its one price is the fundamental, but only because nobody sent an order.
    assert results["comparison"][0]["rad"] is None


async def test_the_sample_of_a_stored_class_that_trades_carries_on(tmp_path):
    folder = Path(shutil.copytree(SAMPLE, tmp_path / "class"))
    (folder / "people.csv").unlink()
    (header, *_), _ = read_journal(folder / "class.journal")
    classroom = Classroom(header.plan, header.terms, folder)
    try:
        await classroom.begin(Scripted())
        assert (folder / "people.csv").read_bytes() == (SAMPLE / "people.csv").read_bytes()
        finished, under_way = classroom.groups
        assert finished.is_finished and under_way.state.seats[1].answers[1].orders
        while not under_way.desk.is_open:
            await asyncio.sleep(0)
        assert await classroom.answer(under_way.holder(2), 2, (14.0,), orders=())
    finally:
        await classroom.close()
