"""A trader's reply gives exactly the orders that it meant, or is refused with a reason."""

import json
import random

import pytest

from market.games.moves import Move, Order
from market.games.trading.reply import read_trading_reply
from market.prompts.reply_json import Unreadable
from market.prompts.talk import SILENT, Voice
from market.prompts.tool_calls import read_call

BID = '{"side": "buy", "quantity": 2, "limit": 14.2}'
ASK = '{"side": "sell", "quantity": 1, "limit": 19}'
BUYS = Move((14.5,), (Order(side="buy", quantity=2, limit=14.2),))


def reply(orders=f"[{BID}]", more=""):
    return f'{{"justification": "Cheap.", "prediction": 14.5, "orders": {orders}{more}}}'


def with_order(side='"buy"', quantity="2", limit="14.2", more=""):
    return reply(f'[{{"side": {side}, "quantity": {quantity}, "limit": {limit}{more}}}]')


def read(text, voice=SILENT):
    return read_trading_reply(text, voice).move


@pytest.mark.parametrize(
    "text",
    [
        reply(),
        f"Here you are:\n```json\n{reply()}\n```\nGood luck!",
        f"<think>{reply('[]')} No, I will sell.</think>{reply()}",
        reply() + "\n" + reply(),
        with_order('" BUY"', '"2"', '"14.20"'),
        with_order(quantity="2.0"),
        '{"Orders": [{"Limit": 14.2, "Side": "buy", "Quantity": 2}], "Prediction": "14.5"}',
        reply().replace("Cheap.", "Sorry, I meant to sell 3 at 20 instead."),
        reply(more=', "tool": null, "input": null, "confidence": 0.8, "buyback": 14'),
        reply() + " So I buy 2 shares at 14.20.",
        reply() + " The buy-back was 14.",
        reply() + "\n\nI am buying 2 shares at 14.20 because the fundamental value is 14.",
        reply() + " Note: I do not sell any shares this period.",
        reply(more=', "action": "Buy"'),
        with_order(more=', "reason": "It is worth 15."'),
        "I could sell, but I will not. " + reply(),
    ],
)
def test_what_surrounds_one_clear_answer_does_not_matter(text):
    assert read(text) == BUYS


def test_an_empty_list_holds_and_equal_orders_are_both_kept():
    assert read(reply("[]") + " I hold.") == Move((14.5,))
    assert read(reply("[]", ', "action": "hold"')) == Move((14.5,))
    assert read(reply("[]") + " I hold, neither buying nor selling.") == Move((14.5,))
    assert read(reply(f"[{BID}, {BID}]")).orders == BUYS.orders * 2


def test_orders_in_prose_must_pair_each_quantity_with_its_own_limit():
    both = reply(f"[{BID}, {ASK}]")
    assert len(read(f"{both} I buy 2 at 14.20 and sell 1 share for $19.").orders) == 2
    with pytest.raises(Unreadable, match="doubt about its orders"):
        read(f"{both} I buy 1 at 14.20 and sell 2 shares for $19.")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{"prediction": 14.5}', r'no "orders" key \(to hold, give "orders": \[\]\)'),
        (f'{{"orders": [{BID}]}}', 'no "prediction" key'),
        (f'{{"answer": {reply()}}}', 'no "orders" key'),
        (f'{{"prediction": 14.5}} {{"orders": [{BID}]}}', 'no "orders" key'),
        (reply() + ' {"prediction": 14.5}', 'no "orders" key'),
        *((reply(value), "not a list") for value in ("null", '"hold"', "{}", BID, "0", "false")),
        *((reply(f"[{item}]"), "not a JSON object") for item in ("null", '"hold"', "[]", "2")),
        (reply('[["buy", 2, 14.2]]'), "not a JSON object"),
        (reply(f"[{', '.join([BID] * 21)}]"), "21 orders, and the most is 20"),
        (reply("[{}]"), 'no "side".*to hold'),
        (reply(more=', "orders": []'), "more than one list"),
        (reply() + reply(f"[{ASK}]"), "more than one list"),
        (reply() + reply().replace("14.5", "15"), "more than one answer"),
        (reply() + " {'orders': []}", "more than one answer"),
        (with_order(more=', "Limit": 15'), '"limit" more than once'),
        (reply('[{"side": "buy", "quantity": 2, "price": 14.2}]'), 'no "limit"'),
        (with_order(more=', "type": "market"'), "key that was not asked for"),
        (with_order(more=', "prediction": 20'), "key that was not asked for"),
        *((with_order(side), "side was not.*to hold") for side in ('"hold"', "null", '"buy/sell"')),
        (with_order(quantity="0"), "whole number.*to hold"),
        *(
            (with_order(quantity=value), "whole number of 1 or more$")
            for value in ("1.5", "-2", "true", '"all"', '"1,000"', "[2]", "1e999", "NaN")
        ),
        *((with_order(limit=value), "not a price") for value in ("0", "null", '"market"')),
        *((with_order(limit=value), "limit was not one plain") for value in ('"$14"', '"14,2"')),
        (with_order(more=', "reason": {"limit": 15}'), "key that was not asked for"),
        (with_order(limit="14.205"), "two decimals"),
        (with_order(limit="14,20"), "not valid .every number"),
        (with_order(limit="14 * 1.05"), "not valid"),
        (reply()[:-2], "not valid"),
        (reply(more=', "final_orders": []'), "outside"),
        (reply(more=f', "plan": {{"later": [{ASK}]}}'), "outside"),
        (reply("[]", ', "action": "buy"'), "outside"),
        (reply(more=', "action": "hold"'), "outside"),
        (reply(f"[{BID}, {ASK}]", ', "action": "buy"'), "outside"),
        (reply(more=', "note": "Cancel that."'), "outside"),
        (reply() + ASK, "outside"),
        *(
            (f"{reply()} {prose}", "doubt")
            for prose in (
                "Sorry, I will sell.",
                "Make it 3.",
                "The limit should be 14.5.",
                "I buy 14 shares.",
                "Cancel the order.",
                "Actually, I hold.",
                "I won't buy.",
                "I will not sell below 15.",
                "I do not buy back, I sell.",
                "Actually, let's go with three.",
                "Sorry, 14.5.",
                "I'll pass this round.",
                "I buy 2 as well as 3 at 13.",
                "I buy 2 because I have 4 shares, and 3 at 13.",
                "I buy because the limit is 13.",
                "I buy 2 at 14.20 because I expect 16.",
                "Ignore that.",
                "I expect 14.2.",
                "<think>Better to sell.</think>",
            )
        ),
        (reply("[]") + " I buy 2 at 14.20.", "doubt"),
        ("For example: " + reply(), "doubt"),
        (reply(more=', "final_prediction": 20'), "doubt about its forecast"),
    ],
)
def test_what_is_unclear_is_refused_with_the_reason(text, reason):
    with pytest.raises(Unreadable, match=reason):
        read(text)


def test_a_message_may_say_other_than_the_orders_do():
    text = reply(more=', "message": "Sell 4 at 9, all of you!", "notes": "Cancel my bid next."')
    assert read(text, Voice("all", notes=True)) == BUYS
    with pytest.raises(Unreadable):
        read(text)


def test_a_call_that_comes_with_orders_is_refused():
    def read_with(orders, calls_left=1):
        text = f'{{"tool": "calculator", "input": "1", "prediction": null, "orders": {orders}}}'
        return read_call(text, ["calculator"], calls_left, list_key="orders")

    assert read_with("null") == read_with("[]") == ("calculator", "1")
    with pytest.raises(Unreadable, match="both called a tool and gave orders"):
        read_with(f"[{BID}]")
    with pytest.raises(Unreadable, match="give your forecast and your orders"):
        read_with("null", calls_left=0)


def random_answer(rng):
    orders = []
    for _ in range(rng.randint(0, 4)):
        side = rng.choice(["buy", "sell"])
        limit = rng.randint(1, 10 ** rng.randint(1, 7)) / 100
        orders.append({"side": side, "quantity": rng.randint(1, 300), "limit": limit})
    return {"justification": "Buy 7 at 3.", "prediction": rng.randint(0, 9999) / 100} | {
        "orders": orders
    }


def move_of(answer):
    return Move((answer["prediction"],), tuple(Order(**order) for order in answer["orders"]))


def test_any_layout_of_an_answer_is_read_exactly_and_no_part_of_one_is_read():
    rng = random.Random(1)
    for _ in range(300):
        answer = random_answer(rng)
        text = json.dumps(answer, indent=rng.choice([None, 1, "\t"]), sort_keys=rng.random() < 0.5)
        assert read(rng.choice(["", "Sure!\n", "```json\n"]) + text) == move_of(answer)
        with pytest.raises(Unreadable):
            read(text[: rng.randrange(len(text))])


def test_two_different_answers_are_never_read_as_one():
    rng = random.Random(2)
    for _ in range(300):
        first = random_answer(rng)
        other_orders = random_answer(rng)["orders"]
        if other_orders == first["orders"]:
            continue
        second = first | {"orders": other_orders}
        for text in (
            json.dumps(first) + rng.choice(["", "\n", " or "]) + json.dumps(second),
            json.dumps(first) + str(second),
            json.dumps(first | {rng.choice(["final", "ORDERS", "x"]): second}),
        ):
            with pytest.raises(Unreadable):
                read(text)


def test_a_damaged_reply_is_refused_or_gives_what_a_json_parser_finds_in_it():
    rng = random.Random(3)
    accepted = 0
    for _ in range(3000):
        text = json.dumps(random_answer(rng))
        place = rng.randrange(len(text))
        text = text[:place] + rng.choice(["", *'[]{}",.-0 e:']) + text[place + rng.randint(0, 1) :]
        try:
            move = read(text)
        except Unreadable:
            continue
        accepted += 1
        answer, _ = json.JSONDecoder().raw_decode(text, text.index('{"' if '{"j' in text else "{"))
        orders = next(value for value in answer.values() if isinstance(value, list))
        written = [[str(value).strip() for value in order.values()] for order in orders]
        assert [(order.side, order.quantity, order.limit) for order in move.orders] == [
            (side, float(quantity), float(limit)) for side, quantity, limit in written
        ], text
    assert 300 < accepted < 2700
