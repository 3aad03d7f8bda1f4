"""What a language model that trades is sent, and how its orders come back through each backend."""

import contextlib
import json
import re

import numpy as np
import pytest

from backends.local.worker.grammar import Grammar
from backends.local.worker.native import Model
from backends.local.worker.vocabulary import Vocabulary
from backends.pool import ModelPool
from backends.protocol import Tariff
from backends.remote.wire import json_schema
from market.errors import InputError, MarketStopped
from market.games.trading.reply import trading_shape
from market.play.cost import estimate_cost
from market.play.file_size import expected_bytes
from market.play.run import Run
from market.play.seating import booking_for
from market.prompts.reader import reply_shape
from market.prompts.talk import SILENT, Voice
from market.settings.changes import apply_assignments, apply_seat_changes
from market.settings.plan import load_plan
from market.settings.stated_economy import check_shared_instructions
from spirits_tui.runtime.local_estimates import cpu_seconds, memory_needed
from tests.market.test_lookahead import OneLocalOnePaid
from tests.support.command import spirits
from tests.support.llama_sources import vocabulary_file
from tests.support.remote import CLAUDE, GEMINI, OPENAI
from tests.support.scripted import Scripted, answer, finish, new_run, play
from tests.support.talk import whole_text, with_texts
from tests.support.tiny_family import TINY
from tests.support.tool_users import call

TRADING = {"game": "trading", "seats": "2xqwen3-14b"}
SSW = {"cash": 472, "dividends": [0, 4, 14, 30], "interest": 0, "buyback": 0, "periods": 15}
LAYOUTS = pytest.mark.parametrize("layout", ["full", "brief"])


def sending(*orders):
    written = [dict(zip(("side", "quantity", "limit"), order, strict=True)) for order in orders]
    return json.dumps({"justification": "Mine.", "prediction": 13.37, "orders": written})


def one_trade_then_a_quote():
    """Seat 2 sells all it has to seat 1 at 20. Then only seat 1 sends an order, and then nobody."""
    replies = {
        1: [sending(("buy", 4, 21)), sending(("sell", 1, 30))],
        2: [sending(("sell", 4, 19))],
    }
    return Scripted(lambda seat, request: replies[seat].pop(0) if replies[seat] else sending())


# Prompts


async def test_the_full_layout_shows_the_seats_own_history_and_remembers_its_turns(tmp_path):
    models = one_trade_then_a_quote()
    await play(tmp_path, models, **TRADING, periods=3, dividends=1, memory=1)
    _, earlier_question, earlier_reply, question = models.requests[1][2].messages
    assert "| 1 | 20.00 | 4 | 1.00 | 13.37 | buy 4 at 21.00 | bought 4 |" in question.content
    assert (
        "| 2 | 30.00 (quote) | 0 | 1.00 | 13.37 | sell 1 at 30.00 | nothing |" in question.content
    )
    assert "period 3 of 3. You have 38.45 in cash and 8 shares." in question.content
    assert earlier_question == models.requests[1][1].messages[-1]
    assert earlier_reply.content == sending(("sell", 1, 30))
    assert "19.00" not in whole_text(models.requests[1][2])  # the other seat's limit


async def test_the_brief_layout_puts_what_all_seats_share_first(tmp_path):
    models = one_trade_then_a_quote()
    await play(tmp_path, models, **TRADING, periods=3, dividends=1, layout="brief")
    shared = (
        "Prices so far:\nPeriod 1: 20.00, 4 traded\n"
        "Period 2: 30.00, only a quote, as nothing traded\n\nIt is period 3 of 3. You "
    )
    buyer, seller = (models.requests[seat][2].messages for seat in (1, 2))
    assert buyer[0] == seller[0] and len(buyer) == 2
    assert buyer[1].content.startswith(
        f"{shared}bought 4 in period 1. You have 38.45 in cash and 8 shares. "
        "At the latest price you can afford to buy no more than 1. "
    )
    assert seller[1].content.startswith(
        f"{shared}sold 4 in period 1. You have 198.45 in cash, half of which would pay for "
        "3 shares at the latest price. You own no shares now. Do you buy some or wait"
    )


def first_order_in(period):
    """Nobody sends an order before `period`, in which seat 1 bids 9."""
    replies = [sending()] * (period - 1) + [sending(("buy", 1, 9))]
    return Scripted(lambda seat, request: replies.pop(0) if seat == 1 and replies else sending())


@LAYOUTS
async def test_there_is_no_price_until_somebody_sends_an_order(tmp_path, layout):
    models = first_order_in(3)
    # With so little cash, `brief` would say how many shares it buys at the fundamental.
    await play(tmp_path, models, **TRADING, periods=4, cash=30, dividends=1, layout=layout)
    for request in models.requests[2][:3]:
        for message in request.messages[1:]:
            if message.role == "user":
                assert "no price yet" in message.content
                assert not re.search("quote|afford|15[.]06", message.content)
    after_the_order = models.requests[2][3].messages[-1].content
    assert "9.00" in after_the_order and "15.06" not in after_the_order


async def test_the_full_table_keeps_the_periods_that_had_no_price(tmp_path):
    models = first_order_in(2)
    await play(tmp_path, models, **TRADING, periods=3, dividends=1)
    *_, earlier_question, _, question = models.requests[2][2].messages
    assert earlier_question == models.requests[2][1].messages[-1]
    assert (
        "| 1 | no price yet | 0 | 1.00 | 13.37 | hold | nothing |\n| 2 | 9.00 (quote) | 0 |"
        in question.content
    )


def test_a_question_that_needs_a_price_after_period_1_is_refused_before_the_run(tmp_path):
    folder = tmp_path / "templates"
    folder.mkdir()
    question = "{% if period > 1 %}It cost {{ history[-1].price }}.{% endif %} Your orders?"
    (folder / "question-trading.jinja").write_text(question)
    with pytest.raises(InputError, match=r"question-trading.*no element -1"):
        load_plan(None, TRADING | {"templates": str(folder)})


@pytest.mark.parametrize(
    ("dividends", "mean"), [([0.4, 1], "0.70"), ([0.1, 0.2], "0.15"), ([0, 0.25], "0.125")]
)
async def test_the_mean_dividend_is_written_as_money_unless_that_rounds_it(
    tmp_path, dividends, mean
):
    models = Scripted()
    await play(tmp_path, models, **TRADING, periods=1, dividends=dividends)
    assert f"so it averages {mean}. " in whole_text(models.requests[1][0])


@LAYOUTS
async def test_the_first_prompt_has_the_markets_terms_and_no_other_number(tmp_path, layout):
    models = Scripted()
    run = new_run(tmp_path, **TRADING | SSW, layout=layout)
    await run.take_seats(models)
    await run.step()
    run.close()
    text = whole_text(models.requests[1][0])
    assert (
        "no interest" in text and "shares are worth nothing" in text and "bought back" not in text
    )
    terms = {"1", "15", "472.00", "4", "0.00", "4.00", "14.00", "30.00"}
    if layout == "full":
        terms |= {"12.00", "0.01", "20"}  # the mean dividend, the least limit and the most orders
    assert set(re.findall(r"\d+(?:\.\d+)?", text)) == terms


@LAYOUTS
async def test_talk_notes_and_tools_are_put_in_a_traders_words(tmp_path, layout):
    def script(seat, request):
        if "returned" not in request.messages[-1].content:
            return call("100 / 14")
        return with_texts(answer(request), message=f"Sell 9 at {seat}!", notes="Mine.")

    models = Scripted(script)
    treatments = {"talk": "all", "notes": True, "tools": "calculator", "layout": layout}
    run = await play(tmp_path, models, **TRADING, **treatments, periods=2)
    request = models.requests[1][-1]
    text = whole_text(request)
    assert 'Seat 2 wrote: "Sell 9 at 2!"' in text and 'period 1: "Mine."' in text
    assert '"prediction", "orders", "message", "notes"' in request.messages[-1].content
    assert not re.search("advisor|work out your forecast|give it as your prediction", text)
    assert len(run.state.tool_uses(1, 2)) == 1 and request.shape.item_list


@pytest.mark.parametrize("takeover", ["inherit", "fresh"])
async def test_a_model_takes_over_from_a_rule_that_made_no_forecast(tmp_path, takeover):
    parent = await play(tmp_path, game="trading", seats="2xrule:zero-intelligence")
    run = Run.fork(parent.path, 3, tmp_path)
    settings = apply_seat_changes(run.state.settings, {"1.model": "qwen3-14b"})
    run.change(apply_assignments(settings, {"takeover": takeover}, period=3))
    models = Scripted()
    await finish(run, models)
    request = models.requests[1][0]
    assert len(request.messages) == {"inherit": 6, "fresh": 2}[takeover]
    assert "| none |" in whole_text(request) and "nan" not in whole_text(request)
    assert f"You have {parent.state.trades[1].cash[0]:.2f} in cash" in request.messages[-1].content


@LAYOUTS
async def test_what_is_read_ahead_is_the_next_prompt_up_to_the_new_price(tmp_path, layout):
    run = new_run(tmp_path, game="trading", seats="qwen3-14b,gpt-6-luna", layout=layout)
    provider = OneLocalOnePaid()
    await run.take_seats(provider)
    await run.step()
    await run.step()
    run.close()
    guessed, asked = provider.read[0][1], provider.requests[1][1].messages
    before_price, _, _ = guessed[-1].content.partition("0.01")
    assert guessed[:-1] == asked[:-1] and before_price.endswith(("| 1 | ", "Period 1: "))
    assert asked[-1].content.startswith(before_price)


@LAYOUTS
async def test_estimates_cover_a_real_run(tmp_path, layout):
    models = Scripted()
    run = await play(tmp_path, models, **TRADING, periods=30, layout=layout)
    settings, templates = run.state.settings, run.state.header.templates
    longest = booking_for(settings, templates, 1, print).longest
    real_length = len(whole_text(models.requests[1][-1]))
    assert real_length < sum(len(message.content) for message in longest) < 1.6 * real_length
    assert 0.6 < expected_bytes(settings, templates) / run.path.stat().st_size < 2

    cost = estimate_cost(settings, templates, dict.fromkeys((1, 2), Tariff(input=1.0)))
    characters = sum(len(whole_text(request)) for request in models.requests[1]) * 2
    assert cost.low < characters / 2.5 < cost.high

    plan = load_plan("trading-smollm3", {"layout": layout})
    assert cpu_seconds(plan) > 0 and 2 < memory_needed(plan).total < 6


# A user's own words

RULES = (
    "You trade for 30 periods. Cash earns 5% interest, and a share pays a dividend of 0.40 or "
    "1.00. At the end it is bought back for 14."
)


def plan_with_instructions(tmp_path, text, **settings):
    path = tmp_path / "instructions.txt"
    path.write_text(text)
    return load_plan(None, TRADING | {"instructions": str(path)} | settings)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dividends": [0.4, 2]}, r"dividends as \[0.4, 1\], and this market has \[0.4, 2\]"),
        ({"interest": 0}, "interest as 5%, and this market has 0%"),
        ({"buyback": 20}, "buyback as 14, and this market has 20. Write {{ buyback }}"),
        ({"periods": 15}, "periods as 30, and this market has 15"),
    ],
)
def test_instructions_that_state_other_terms_are_refused(tmp_path, change, message):
    plan_with_instructions(tmp_path, RULES)
    with pytest.raises(InputError, match=message):
        plan_with_instructions(tmp_path, RULES, **change)
    plan_with_instructions(tmp_path, RULES + f"{{# fixed: {next(iter(change))} #}}", **change)


@pytest.mark.parametrize(
    "text",
    [
        "For 15 periods a share pays a dividend of 0, 4, 14, or 30. There is no interest.",
        "The dividend averages 12, and you see the last 3 periods.",
        '{{ periods }} periods, dividends {{ dividends | join(", ") }}, buy-back {{ buyback }}.',
    ],
)
def test_true_instructions_are_taken(tmp_path, text):
    assert plan_with_instructions(tmp_path, text, **SSW).templates.instructions == text


def test_one_text_for_several_markets_must_follow_what_differs(tmp_path):
    def check(text, *markets):
        plans = [plan_with_instructions(tmp_path, text, **market) for market in markets]
        check_shared_instructions(
            (plan.templates, plan.settings.layout, plan.settings.base_economy) for plan in plans
        )

    with pytest.raises(InputError, match="whose buyback is 14 and 7"):
        check("Handel!", {}, {"buyback": 7})
    check("Handel! {{ buyback }}", {}, {"buyback": 7}, {"cash": 5})
    with pytest.raises(InputError, match="same for the games trading and forecasting"):
        check("Handel!", {}, {"game": "forecasting"})
    by_game = '{% if economy == "trading" %}Trade.{% else %}Forecast.{% endif %}'
    check(by_game, {"game": "forecasting"}, {})


async def test_an_edited_template_is_used_and_one_of_the_other_game_is_refused(tmp_path):
    folder = tmp_path / "templates"
    spirits("templates", folder)
    (folder / "question.jinja").write_text("Forecast.")
    with pytest.raises(InputError, match=r"edit question-trading\.jinja instead"):
        load_plan(None, TRADING | {"templates": str(folder)})

    (folder / "question-trading.jinja").write_text("{{ shares }} {{ history | length }}")
    models = first_order_in(1)
    plan = load_plan(None, TRADING | {"templates": str(folder), "periods": 2})
    await finish(Run.new(plan, tmp_path), models)
    assert models.requests[1][1].messages[-1].content == "4 1"


# Backends


@pytest.mark.parametrize("tools", [[], ["calculator"]])
async def test_every_provider_is_sent_the_schema_of_the_orders(
    tmp_path, provider, other_server, tools
):
    seats = [{"model": model} for model in (OPENAI, GEMINI, CLAUDE)]
    seats.append({"model": "openai:mine", "base_url": f"{other_server.url}/v1"})
    async with ModelPool() as pool:
        market = {"seats": seats, "json_schema": True, "tools": tools, "periods": 3}
        run = await play(tmp_path, pool, game="trading", **market)
    assert all(any(answer.orders for answer in seat.answers) for seat in run.state.seats.values())

    orders = {
        "type": "array",
        "items": {
            "type": "object",
            "properties": {
                "side": {"type": "string", "enum": ["buy", "sell"]},
                "quantity": {"type": "integer"},
                "limit": {"type": "number"},
            },
            "required": ["side", "quantity", "limit"],
            "additionalProperties": False,
        },
    }
    for sent in provider.calls + other_server.calls:
        assert json.dumps(orders) in json.dumps(sent.body), sent.api


def test_a_shape_without_a_list_is_stored_and_sent_as_it_always_was():
    assert "item_list" not in reply_shape(1).model_dump()
    assert list(json_schema(reply_shape(1))["properties"]) == ["justification", "prediction"]


@pytest.fixture(scope="module")
def vocabulary():
    return Vocabulary(Model(vocabulary_file("gpt-2")))


def grammar_takes(vocabulary, shape, text, *, check_classes=False):
    every = np.arange(vocabulary.model.vocab_size)
    grammar = Grammar(vocabulary, shape, text_limit=None)
    try:
        for token in [*vocabulary.model.tokenize(text), vocabulary.model.eos]:
            if check_classes:
                assert np.array_equal(grammar.allowed(), every[grammar.judge(every)])
            if not grammar.allows(token):
                return False
            grammar.accept(token)
        return True
    finally:
        grammar.free()


@pytest.mark.parametrize(
    ("text", "is_taken"),
    [
        (sending(), True),
        (json.dumps(json.loads(sending(("buy", 1, 2), ("sell", 3, 4.55))), indent=2), True),
        # The market refuses these, and the grammar must not turn them into what it would take.
        (sending(("buy", 0, 0), ("sell", -3, -1.5), ("buy", 10**12, 10**9)), True),
        (sending(*[("buy", 1, 2)] * 25), True),
        (sending(("buy", 1.5, 2)), False),
        (sending(("buy", 1, 2.555)), False),
        (sending(("hold", 1, 2)), False),
        (sending().replace("[]", "null"), False),
        (sending(("buy", 1, 2)).replace("}]", "},]"), False),
    ],
)
def test_the_grammar_holds_a_model_to_the_form_alone(vocabulary, text, is_taken):
    assert grammar_takes(vocabulary, trading_shape(SILENT), text) == is_taken


def test_the_classes_of_tokens_allow_what_the_grammar_does(vocabulary):
    shape = trading_shape(Voice("all")).model_copy(update={"tools": ("calculator",)})
    text = with_texts(sending(("buy", 1, 2.5), ("sell", 3, 4)), message="[]")
    assert grammar_takes(vocabulary, shape, text, check_classes=True)
    assert grammar_takes(vocabulary, shape, call("1 + 2"))


async def test_a_local_model_writes_only_replies_of_the_form(tmp_path, tiny_model):
    market = {"seats": f"6x{TINY}", "layout": "brief", "reasoning": "off", "attempts": 20}
    run = new_run(tmp_path, game="trading", **market, periods=2, notes=True)
    async with ModelPool() as pool:
        with contextlib.suppress(MarketStopped):  # its orders are nonsense, and may all be refused
            await finish(run, pool)
    replies = []
    for seat in run.state.seats.values():
        for attempts in seat.attempts.values():
            replies += [attempt.reply for attempt in attempts if attempt.reply.finish == "stop"]
    assert replies
    for reply in replies:
        assert list(json.loads(reply.text)) == ["justification", "prediction", "orders", "notes"]
