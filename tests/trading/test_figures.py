"""Figures, reports and logs of trading runs, alone and beside forecasting."""

import html
import json
import re
from collections import defaultdict
from statistics import fmean

import pytest

from market.record.runfile import read_run
from spirits_tui import api
from tests.support.command import spirits
from tests.support.scripted import Scripted, new_run, play

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# Period 1 trades 2 at 14.60, and period 2 only quotes 16.
BIDS = {1: [("buy", 2, 15), ("buy", 1, 10)], 2: [("buy", 1, 12)]}
ASKS = {1: [("sell", 3, 14.2)], 2: [("sell", 1, 20)]}


@pytest.fixture
async def by_hand(tmp_path):
    seats = [lambda seen, rng: BIDS[seen.period], lambda seen, rng: ASKS[seen.period]]
    terms = {"dividends": 6, "interest": 0, "buyback": 0}
    return await play(tmp_path, game="trading", seats=seats, periods=2, **terms)


@pytest.fixture(scope="module")
def both_games(tmp_path_factory):
    folder = tmp_path_factory.mktemp("both")
    (folder / "study.toml").write_text(
        'repeats = 3\nperiods = 8\nnoise = 1\n[groups]\nmixed = "3xrule:trend,3xrule:fundamental"\n'
        '[sweep]\ngame = ["forecasting", "trading"]\n'
    )
    spirits("study", folder / "study.toml", "--out", folder / "runs", "--headless")
    return folder / "runs"


def lines_of(axes):
    return [line.get_xydata().tolist() for line in axes.lines]


def report_of(source, tmp_path):
    spirits("report", source, "--out", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    return html.unescape(re.sub(r'src="data:[^"]*"', "", page))


async def test_the_figures_of_a_market_that_was_worked_out_by_hand(by_hand):
    runs = api.load_runs(by_hand.path)
    prices = runs.figure("prices")
    assert lines_of(prices.axes[0]) == [[[1, 14.6], [2, 16]], [[2, 16]], [[1, 12], [2, 6]]]
    assert "are 1 of the trading runs' 2 prices" in prices.caption
    assert [bar.get_height() for bar in runs.figure("volume").axes[0].patches] == [2, 0]
    # The buyer has 100 - 29.20 + 6 x 6 in cash after period 1, and its shares expire after 2.
    assert lines_of(runs.figure("wealth").axes[0])[0] == [[0, 148], [1, 194.4], [2, 142.8]]

    [curves] = runs.figure("curves").axes
    demand, supply, _, dot = lines_of(curves)
    assert demand[:4] == [[0, 15], [2, 15], [2, 10], [3, 10]]
    assert supply[:2] == [[0, 14.2], [3, 14.2]] and dot == [[2, 14.6]]
    assert runs.figure(period=2).axes[0].get_title().endswith("Period 2: quote 16.00")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "categories"}, "forecasting game only.*can be prices.*volume"),
        ({"kind": "shares"}, "forecasting game only"),
        ({"kind": "games"}, "needs runs of both games"),
        ({"period": 3}, "no period 3: it has played 2 periods"),
        ({"period": 0}, "no period 0"),
        ({"kind": "wealth", "period": 1}, "--period is for --kind curves"),
        ({"measure": "rd", "human": True}, "Leave out --human"),
        ({"human": True}, "Leave out --human"),
    ],
)
async def test_a_figure_that_does_not_apply_says_why(by_hand, options, message):
    with pytest.raises(api.InputError, match=message):
        api.load_runs(by_hand.path).figure(**options)


def test_mispricing_by_game_is_that_of_the_files(both_games):
    rad_by_game = {"forecasting": [], "trading": []}
    for path in both_games.glob("mixed*.jsonl"):
        state = read_run(path)
        value = {"forecasting": 60, "trading": 14}[state.settings.game]
        rad_by_game[state.settings.game].append(fmean(abs(p / value - 1) for p in state.prices))

    runs = api.load_runs(both_games)
    figure = runs.figure("games")
    _, *markers = lines_of(figure.axes[1])
    assert [mean for [[mean, _]] in markers] == pytest.approx(
        list(map(fmean, rad_by_game.values()))
    )
    assert "The games differ in more than the task" in figure.caption
    assert "lacks mixed, game=forecasting" in runs.figure("volume").caption
    with pytest.raises(api.InputError, match="trading game only"):
        runs.figure("volume", where="game=forecasting")


def test_a_report_of_both_games_has_the_methods_of_each(both_games, tmp_path):
    page = report_of(both_games, tmp_path)
    assert "Mispricing by game" in page and "Hommes" in page and "Henning" in page
    assert page.count("Forecasts were capped") == 1
    assert "Haruvy" not in page  # no share lost its value


async def test_a_report_of_an_unfinished_trading_run_has_nothing_of_forecasting(tmp_path):
    def script(seat, request):
        orders = [{"side": "buy", "quantity": 1, "limit": 2}]
        return json.dumps({"justification": "<b>Cheap</b>", "prediction": 14, "orders": orders})

    run = new_run(tmp_path, "2xqwen3-14b", game="trading", interest=0, buyback=0)
    await run.take_seats(Scripted(script))
    await run.step()
    run.close()
    flags = ("--include-unfinished", "--out", tmp_path / "report.html")
    spirits("report", run.path, *flags)
    page = re.sub(r'src="data:[^"]*"', "", (tmp_path / "report.html").read_text())
    assert page.count("<figure>") == 4
    assert "Period 1: quote 2.00, volume 0" in page and "buy 1 at 2.00" in page
    assert "&lt;b&gt;Cheap" in page
    assert all(name in page for name in ("Henning", "Haruvy", "Suchanek", "Stöckl"))
    assert not any(word in page for word in ("Hommes", "capped", "Rational", "paper&#39;s Fig"))


async def test_a_log_has_the_volume_and_marks_quotes(by_hand):
    first, second, summary = spirits("replay", by_hand.path, "--headless").stdout.splitlines()
    assert first == "period 1/2  price 14.60, volume 2"
    assert second == "period 2/2  quote 16.00, volume 0"
    assert summary.startswith("Shares traded at 14.60, against a fundamental of 12, then 6.")


def test_a_value_that_falls_by_design_is_no_crash(tmp_path):
    flags = ("--headless", "--seed", "1", "--out", tmp_path / "run.jsonl")
    log = spirits("run", "trading-ssw", *flags).stderr
    assert "15 periods of trading" in log and log.count(", volume ") == 15
    assert "a fundamental that fell from 180 to 12" in log
    assert not any(word in log for word in ("crash", "points", "bubble", "shock"))


def test_a_phase_figure_shows_each_cells_mean_rad(tmp_path):
    seats = "{K}xrule:trend,{3-K}xrule:zero-intelligence"
    sweep = {"K": [1, 2], "dividends": [[0.4, 1], [3]]}
    study = {"game": "trading", "seats": seats, "periods": 5, "repeats": 2, "sweep": sweep}
    folder = api.run_study(study | {"seed": 1}, tmp_path, jobs=1)

    rads = defaultdict(list)
    for run in map(read_run, folder.glob("*.jsonl")):
        values = run.settings.fundamentals[:5]
        gaps = [abs(price - value) for price, value in zip(run.prices, values, strict=True)]
        rads[run.labels["K"], run.settings.dividends].append(fmean(gaps) / fmean(values))
    figure = api.load_runs(folder).figure("phase")
    shown = [text.get_text() for text in figure.axes[0].texts if "n=" not in text.get_text()]
    assert sorted(shown) == sorted(f"{fmean(cell):.2f}" for cell in rads.values())
