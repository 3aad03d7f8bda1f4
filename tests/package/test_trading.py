"""Packages of trading runs: what their documents say, and how a changed trade is reported."""

import asyncio
import json

import pytest

from market.package.manifest import PackedRun
from market.package.verify.findings import Differs, Verification
from market.package.verify.run_file import check_run_file
from spirits_tui import api
from tests.support.classroom import hosted
from tests.support.packages import pack, places_of, rows_of
from tests.support.scripted import Scripted, play

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def refused_at_first(seat, request):
    """Offer far too many shares, and one when told why that was refused."""
    quantity = 1 if "you offered to sell" in request.messages[-1].content else 99
    orders = [{"side": "sell", "quantity": quantity, "limit": 13}]
    return json.dumps({"justification": "Dear.", "prediction": 13, "orders": orders})


@pytest.fixture
def run(tmp_path):
    market = {"game": "trading", "seats": "qwen3-14b,2xrule:fundamental", "periods": 3}
    return asyncio.run(play(tmp_path / "runs", Scripted(refused_at_first), **market))


def test_the_documents_and_the_data_are_those_of_a_call_market(run, tmp_path):
    package = pack(run.path, out=tmp_path / "package")
    assert api.verify(package)
    readme, guide, methods = (
        (package / name).read_text() for name in ("README.md", "GUIDE-LLM.md", "record/methods.md")
    )
    assert "1 run of a call-market experiment" in readme
    assert "rejected: 3 bad-orders" in readme and "were: 3 bad-orders" in guide
    for untrue in ("learning-to-forecast", "Hommes", "the cap", "capped", "payoff"):
        assert untrue not in readme + guide + methods

    [row] = rows_of(package / "data/tidy/runs.csv")
    assert (row["game"], row["refused"], float(row["turnover"])) == ("trading", "3", 3 / 12)
    [attrition] = rows_of(package / "record/attrition.csv")
    assert attrition["bad-orders"] == "3" and "over-cap" not in attrition
    rows = rows_of(package / "data/tidy/forecasts.csv")
    assert [float(row["cash"]) for row in rows[-3:]] == list(run.state.trades[-1].cash)
    described = {
        (row["table"], row["variable"]) for row in rows_of(package / "data/tidy/codebook.csv")
    }
    for table in ("forecasts", "runs"):
        columns = rows_of(package / f"data/tidy/{table}.csv")[0]
        assert {(table, column) for column in columns} <= described
    [request] = (package / "design/prompts").glob("request-*.txt")
    assert run.state.seats[1].attempts[1][0].messages[0].content in request.read_text()


def test_a_package_of_both_games_compares_them_unasked(run, tmp_path):
    asyncio.run(play(tmp_path / "runs", seats="rule:trend", periods=3))
    package = pack(tmp_path / "runs", out=tmp_path / "package", exhibits=None)
    exhibits = {path.stem for path in (package / "exhibits").glob("*.json")}
    assert {"table-games", "figure-games", "table-wealth", "table-earnings"} <= exhibits


def test_a_class_that_traded_passes_without_its_names(tmp_path):
    async def trade():
        market = {"game": "trading", "periods": 2}
        async with hosted(tmp_path / "class", "2xhuman", market=market) as site:
            ann, bob = await site.join_all("Annika", "Bobbin")
            await ann.trade(1, ("buy", 3, "16,50"))
            await bob.trade(1, ("sell", 2, 15.5))
            await ann.trade(2)
            await site.host.control("fill")
            await ann.until(status="finished")

    asyncio.run(trade())
    package = pack(tmp_path / "class", out=tmp_path / "package")
    result = api.verify(package)
    assert result and result.checked["holds that the market put in"] == 1
    assert "shares" in (package / "design/class-1/instructions.txt").read_text()
    assert not places_of(["Annika", "Bobbin"], package)


@pytest.mark.parametrize(
    ("event", "place", "words", "seat"),
    [
        ("attempt", ("orders", 0, "limit"), "the orders are not what the reply says", 1),
        ("period", ("price",), "the price does not follow from the orders", None),
        ("period", ("trade", "dividend"), "the dividend does not follow from the seed", None),
        ("period", ("trade", "fills", 1, 0), "the fills do not follow", 2),
        ("period", ("trade", "cash", 2), "the cash does not follow", 3),
    ],
)
def test_a_change_is_named_with_its_seat(run, event, place, words, seat):
    entries = [json.loads(line) for line in run.path.read_text().splitlines()]
    value = next(
        entry for entry in entries if entry["event"] == event and entry.get("seat", 1) == 1
    )
    for key in place[:-1]:
        value = value[key]
    value[place[-1]] += 1
    run.path.write_text("".join(json.dumps(entry) + "\n" for entry in entries))

    packed = PackedRun(file=run.path.name, id=run.state.id)
    with pytest.raises(Differs, match=words) as caught:
        check_run_file(run.path.parent, packed, {}, Verification())
    assert caught.value.difference.seat == seat
