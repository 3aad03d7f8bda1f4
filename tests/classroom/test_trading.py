"""A class that trades, over real sockets: what is taken, what is refused and what is shown."""

import asyncio
import json
import signal

from market.record.runfile import read_run
from tests.support.classroom import Site, as_sent, host_process, hosted, next_message, refusal
from tests.support.command import spirits

TRADING = {"game": "trading", "dividends": [1.0], "buyback": 20, "periods": 3}
"""A share always pays 1, and is always worth 20."""


async def test_a_trader_sees_what_became_of_their_orders(tmp_path):
    async with hosted(tmp_path, "2xhuman", market=TRADING) as site:
        ann, bob = await site.join_all("Ann", "Bob")
        view = await ann.trade(1, ("buy", 3, "16,50"), (" Buy", "1", 10), ("sell", 1, 40))
        assert (view["status"], view["cash"], view["shares"]) == ("waiting", 100, 4)
        assert [order["filled"] for order in view["turns"][0]["orders"]] == [None] * 3
        await bob.trade(1, ("sell", 2, 15.5))

        view = await ann.until(period=2)
        assert (view["prices"], view["volumes"], view["dividends"]) == ([16], [2], [1])
        assert (view["cash"], view["shares"]) == (77.4, 6)
        [turn] = view["turns"]
        assert [order["filled"] for order in turn["orders"]] == [2, 0, 0]
        assert turn["settlement"] == {"interest": 3.4, "dividends": 6, "cash": 77.4, "shares": 6}

        await ann.trade(2)
        await site.host.control("fill")
        assert [turn["missed"] for turn in (await ann.until(period=3))["turns"]] == [False, False]
        view = await bob.until(period=3)
        assert (view["turns"][1]["missed"], view["turns"][1]["forecast"]) == (True, None)
        assert (view["volumes"], view["shares"]) == ([2, 0], 2)
        assert (await refusal(bob.answer(2, 15, orders=[]))).code == "too-late"


async def test_bad_orders_are_refused_whole_with_the_reason_and_use_up_no_attempt(tmp_path):
    good = ("buy", 1, 1)
    refused_orders = [
        (None, '"orders"'),
        ("hold", "as a list"),
        ([["buy", 1, 14]], '"side", "quantity" and "limit"'),
        ([as_sent(good)[0] | {"all_or_none": True}], "nothing else"),
        (as_sent(good, ("short", 1, 14)), "order 2: an order's side"),
        (as_sent(("buy", 1.5, 14)), "whole number"),
        (as_sent(("buy", True, 14)), "whole number"),
        (as_sent(("buy", "1,000", 0.01)), "could be 1 or 1000"),
        (as_sent(("buy", 1, 14.205)), "two decimals"),
        (as_sent(("sell", 1, "14.205")), "could be 14.205 or 14205"),
        (as_sent(("sell", 1, 0)), "from 0.01"),
        (as_sent(("sell", 1, 10**400)), "from 0.01"),
        (as_sent(("buy", 5, 20), ("buy", 1, 0.01)), "could cost 100.01, and you have only 100.00"),
        (as_sent(("sell", 3, 20), ("sell", 2, 30)), "sell 5 shares, and you have only 4"),
        (as_sent(("buy", 1, 20), ("sell", 1, 20)), "trade with yourself"),
        (as_sent(*[good] * 21), "the most is 20"),
    ]
    async with hosted(tmp_path, "2xhuman", market=TRADING) as site:
        ann, _ = await site.join_all("Ann", "Bob")
        await ann.until(status="asked")
        for orders, reason in refused_orders:
            refused = await refusal(ann.answer(1, 15, orders=orders))
            assert (refused.status, refused.code) == (400, "bad-orders")
            assert reason in refused.message
        assert (await refusal(ann.answer(1, orders=[]))).code == "bad-forecast"

        async with ann.page() as page:
            answer = {"type": "answer", "period": 1, "forecasts": [15]}
            await page.send(json.dumps(answer | {"orders": as_sent(("sell", 5, 20))}))
            assert (await next_message(page, type="error"))["error"] == "bad-orders"
            await page.send(json.dumps(answer | {"orders": as_sent(("buy", 5, 20))}))
            await next_message(page, status="waiting")
    [attempt] = read_run(tmp_path / "group-1.jsonl").seats[1].attempts[1]
    assert attempt.orders[0].quantity == 5


async def test_a_class_that_forecasts_takes_no_orders(tmp_path):
    async with hosted(tmp_path, "human,rule:naive") as site:
        ann = await site.join("Ann")
        await ann.until(status="asked")
        refused = await refusal(ann.answer(1, 50, 50, orders=as_sent(("buy", 1, 50))))
        assert "only forecasts" in refused.message


async def test_a_market_without_orders_does_not_show_the_fundamental_as_its_quote(tmp_path):
    market = TRADING | {"buyback": 31, "periods": 4}
    async with hosted(tmp_path, "2xhuman", market=market, timeout=1000) as site:
        ann, bob = await site.join_all("Ann", "Bob")
        for period, orders in enumerate([(), (), [("buy", 1, 7)]], 1):
            await asyncio.gather(ann.trade(period, *orders), bob.trade(period))
        views = [await ann.until(period=4), await site.projector.state()]
        welcome = await site.call("api/welcome")
    assert views[0]["prices"] == views[1]["groups"][0]["prices"] == [None, None, 7]
    first_quote = read_run(tmp_path / "group-1.jsonl").prices[0]
    assert first_quote == 29.05 and "29.0" not in json.dumps([views, welcome])


async def test_people_with_unlike_endowments_read_one_welcome_in_tradings_words(tmp_path):
    market = TRADING | {"cash": [472, 292], "shares": [1, 2], "talk": "all"}
    texts = {"title": "Mine", "cash": "Geld", "trading-name-intro": "Handeln Sie."}
    async with hosted(tmp_path, "2xhuman", market=market, timeout=1000, texts=texts) as site:
        welcome = await site.call("api/welcome")
        ann, bob = await site.join_all("Ann", "Bob")
        holdings = [await person.until(status="asked") for person in (ann, bob)]
        [notice] = (await site.host.state())["host"]["notices"]
    assert [(view["cash"], view["shares"]) for view in holdings] == [(472, 1), (292, 2)]
    instructions = json.dumps(welcome["instructions"])
    assert "you send no orders" in instructions and "with your answer" in instructions
    assert "JSON" not in instructions
    answers = [item["choices"][item["correct"]]["key"] for item in welcome["questions"]]
    assert answers == ["check-price-market", "check-order-lapses", "check-result-wealth"]
    shown = [welcome["texts"][key] for key in ("title", "cash", "name-intro")]
    assert shown == ["Trade shares", "Geld", "Handeln Sie."]
    assert notice.endswith("Replace trading-title.")


async def test_a_free_seat_goes_to_a_rule_that_trades_and_never_to_a_stand_in(tmp_path):
    async with hosted(tmp_path, "3xhuman", market=TRADING) as site:
        ann = await site.join("Ann")
        for name, reason in (("standin:qwen3-14b", "cannot trade"), ("rule:naive", "Its rules")):
            assert reason in (await refusal(site.host.control("start", **{"with": name}))).message
        substitutes = (await site.host.state())["host"]["substitutes"]
        await site.host.control("replace", group=1, seat=2, **{"with": substitutes[0]})
        await site.host.control("start", **{"with": substitutes[1]})
        await ann.trade(1)
        await ann.until(period=2)


async def test_orders_outlive_kill_9_and_count_once_however_often_they_are_sent(tmp_path):
    command = ("trading", "--seats", "2xhuman", "--periods", 2, "--out", tmp_path / "class")
    pay = ("--rate", "1/100", "--currency", "EUR")
    with host_process(*command, *pay) as first:
        site = Site(first.url)
        ann, bob = await site.join_all("Ann", "Bob")
        before = await ann.trade(1, ("buy", 2, 15))
        first.send_signal(signal.SIGKILL)
        first.wait()
        await site.http.aclose()
        assert "final wealth of 172, for which --rate 1/100 pays 1.72 EUR" in first.stderr.read()

    with host_process(*command, *pay) as second:
        ann.site = bob.site = site = Site(second.url)
        assert await ann.answer(1, 15, orders=as_sent(("buy", 2, 15))) == before
        refused = await refusal(ann.answer(1, 15, orders=[]))
        assert refused.code == "already-answered" and "buy 2 at 15.00" in refused.message
        await bob.trade(1, ("sell", 4, 15))
        await ann.until(period=2)
        assert (await ann.answer(1, 15, orders=as_sent(("buy", 2, 15))))["shares"] == 6
        await site.http.aclose()


def test_a_spare_stand_in_is_refused_before_the_class_opens(tmp_path):
    folder = tmp_path / "class"
    seats = ("--seats", "2xhuman", "--spare-seat", "standin:qwen3-14b")
    done = spirits("host", "trading", "--port", 0, "--out", folder, *seats, status=2)
    assert "cannot trade" in " ".join(done.stderr.split()) and not folder.exists()
