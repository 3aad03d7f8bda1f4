"""What people are told, beside what models are told; and what they are paid."""

import json
import re
from decimal import Decimal

import pytest

from market.classroom.payments import fee_and_bonus
from market.classroom.terms import Terms
from market.errors import InputError
from spirits_tui.web.server.texts import all_texts, read_replacements
from tests.support.classroom import hosted, people_in
from tests.support.command import spirits
from tests.support.scripted import Scripted

ASSET = {"interest": 0.04, "dividend": 3.3}
OTHER = {"fundamental": 82.5, "price_noise": 0.37}
ECONOMIES = {"asset": ASSET, "positive": OTHER | {"slope": 0.813}, "negative": OTHER}


def words(text):
    return re.findall(r"\w+", text)


def text_of(blocks):
    parts = []
    for block in blocks:
        parts += [block["text"], *block["items"], *map(" ".join, block["rows"])]
    return " ".join(parts)


@pytest.mark.parametrize("horizon", [1, 2])
@pytest.mark.parametrize("economy", ECONOMIES)
async def test_people_read_what_the_models_read_and_no_secret(tmp_path, economy, horizon):
    market = {"economy": economy, "horizon": horizon, "cap": 987, **ECONOMIES[economy]}
    models = Scripted()
    async with hosted(tmp_path, "human,qwen3-14b", market=market, provider=models) as site:
        welcome = await site.call("api/welcome")
        ann = await site.join("Ann")
        await ann.play(1)
        view = await ann.until(status="asked", period=2)

    told = words(text_of(welcome["instructions"]))
    prompt = words(models.requests[1][0].messages[0].content)
    assert len(told) > 300 and told == prompt[: len(told)]
    assert "7 00 or more 0" in " ".join(told)  # the payoff table, which ends the instructions
    assert not re.search(r"82\.5\b|0\.813|0\.37|987", json.dumps(welcome))

    question = welcome["questions"][0]
    periods_ahead = view["targets"][0] - len(view["prices"])
    assert question["choices"][question["correct"]]["text"].endswith(str(7 + periods_ahead))


async def test_news_reaches_a_person_when_and_where_it_reaches_a_model(tmp_path):
    events = [
        {"period": 2, "news": "For seats 1 and 3.", "seats": [1, 3]},
        {"period": 3, "dividend": 6},
    ]
    models = Scripted()
    async with hosted(
        tmp_path, "2xhuman,qwen3-14b", market={"events": events}, provider=models
    ) as site:
        ann, bob = await site.join_all("Ann", "Bob")
        await ann.play(1)
        await site.host.control("pause")
        await bob.play(1)
        assert (await ann.until(period=2))["news"] == []  # the period is not open yet
        await site.host.control("resume")
        view = await ann.until(status="asked")
        assert view["news"] == [{"period": 2, "text": "For seats 1 and 3."}]
        assert (await bob.state())["news"] == []
        assert (await site.call("api/welcome"))["facts"]["dividend"] == 3
    has_news = ["For seats 1" in request.messages[-1].content for request in models.requests[1]]
    assert has_news == [False, True]


async def test_a_paid_class_with_a_deadline_states_its_own_terms(tmp_path):
    async with hosted(tmp_path, timeout=30, rate="0.001") as site:
        told = text_of((await site.call("api/welcome"))["instructions"])
    assert "30 seconds" in told and "latest price is put in" in told
    assert "Dutch guilder" not in told


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_a_host_can_translate_every_text(tmp_path, encoding):
    file = tmp_path / "de.toml"
    lines = [
        'send = "Übermitteln"  ',
        'check_points = "Was bringt Punkte?"',
        'instructions-text = """',
        "# Ihre Rolle",
        "- <b>Preis</b> schätzen",
        '"""',
    ]
    file.write_bytes("\r\n".join(lines).encode(encoding))
    async with hosted(tmp_path / "class", texts=read_replacements(file)) as site:
        welcome = await site.call("api/welcome")
    assert (welcome["texts"]["send"], welcome["texts"]["close"]) == ("Übermitteln", "Close")
    assert welcome["questions"][1]["text"] == "Was bringt Punkte?"
    heading, bullets = welcome["instructions"]
    assert (heading["text"], bullets["items"]) == ("Ihre Rolle", ["<b>Preis</b> schätzen"])


def test_the_printed_texts_can_be_given_back_and_a_slip_is_named(tmp_path):
    file = tmp_path / "texts.toml"
    file.write_text(spirits("texts").stdout)
    assert read_replacements(file) == all_texts()
    for line, cause in [
        ('sendd = "x"', "Did you mean send?"),
        ("send = 3", "text in quotes"),
        ('group = "Gruppe {gruppe}"', "It may have {group}"),
    ]:
        file.write_text(line)
        with pytest.raises(InputError, match=re.escape(cause)):
            read_replacements(file)


@pytest.mark.parametrize(
    ("points", "rate", "bonus"),
    [(1005, "0.001", "1.01"), (2675, "0,001", "2.68"), (13, "1/2600", "0.01"), (4.9, "0.001", "0")],
)
def test_pay_is_exact_and_half_a_cent_goes_up(points, rate, bonus):
    """In floats, 1.005 and 2.675 would both be rounded down."""
    assert fee_and_bonus(points, Terms(rate=rate, fee="2.5")) == (Decimal("2.50"), Decimal(bonus))


async def test_the_list_of_people_holds_no_formula(tmp_path):
    async with hosted(tmp_path, "4xhuman") as site:
        await site.join_all("=1+1", "@A1", "a;=1+1", 'Zoë, "Z"')
    assert list(people_in(tmp_path)) == ["'=1+1", "'@A1", "a;'=1+1", 'Zoë, "Z"']
    assert {row["payment"] for row in people_in(tmp_path).values()} == {""}
