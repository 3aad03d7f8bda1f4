import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from market.record.runfile import read_run
from market.seats.stand_in.analogues import Analogues
from market.seats.stand_in.file import MAX_FORECASTS, RecordedRun, Track, parse
from spirits_tui import api
from tests.analysis.support import serve_authors
from tests.support.command import spirits
from tests.support.shared import PUBLISHED_RUNS, needs
from tests.support.studies import numbers_in, runs_in, study_file

SAMPLES = Path(__file__).parents[1] / "fixtures" / "additions"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def pilot(tmp_path_factory):
    groups = {"wild": "6xrule:trend", "calm": "6xrule:fundamental"}
    study = {"groups": groups, "noise": 1, "repeats": 6, "periods": 30}
    return api.run_study(study, tmp_path_factory.mktemp("pilot"), jobs=1)


@pytest.fixture
def fitted(pilot, tmp_path):
    def fit(group):
        spirits("fit", pilot, "--group", group, "--out", path := tmp_path / f"{group}.json")
        return f"standin:{path}"

    return fit


def test_it_plays_as_its_teacher_did_and_a_seed_repeats_it(fitted):
    for group, bubbles in (("wild", True), ("calm", False)):
        seats = fitted(group)
        first, again, other = (
            api.run_market(seats=seats, seed=seed, periods=30) for seed in (1, 1, 2)
        )
        assert read_run(first).prices == read_run(again).prices != read_run(other).prices
        assert list(api.load_runs(first, other).table("runs").bubble) == [bubbles] * 2


def test_fit_reports_on_runs_that_it_left_out(pilot, tmp_path):
    table = api.load_runs(pilot).fit(tmp_path / "wild.json", groups="wild").set_index("measure")
    error = table.loc["forecast error %"]
    assert 0 < error.stand_in < error.last_price / 2
    assert table.loc["rd"].stand_in == pytest.approx(table.loc["rd"].left_out_runs, rel=0.25)
    assert json.loads((tmp_path / "wild.json").read_text())["of"] == "rule:trend"


def test_every_table_says_how_often_it_was_far_and_none_names_its_teacher(fitted):
    seats = f"1x{fitted('calm')},5xrule:trend"
    runs = api.load_runs([api.run_market(seats=seats, seed=seed, noise=1) for seed in (1, 2)])
    for name in ("main", "errors", "runs", "seats", "models", "rules", "intervals", "switching"):
        assert runs.table(name).far.max() > 0.3, name
    models = runs.table("models").set_index("model")
    assert models.far.notna().to_dict() == {"standin:calm": True, "rule:trend": False}
    assert api.load_runs(runs.forecasts()).table().far[0] == pytest.approx(runs.table().far[0])
    figure = runs.figure(names={"standin": "GPT"})
    assert figure.axes[0].get_title() == "GPT (stand-ins)" and "% of their" in figure.caption


def test_among_its_own_kind_it_is_seldom_far_and_in_another_economy_always(fitted):
    seats = fitted("calm")
    for settings, far in (({}, 0), ({"economy": "negative"}, 1), ({"dividend": 6}, 1)):
        path = api.run_market(seats=seats, seed=1, periods=20, **settings)
        assert api.load_runs(path).table().far[0] == pytest.approx(far, abs=0.05)


def test_a_changed_file_is_not_silently_used_in_a_fork(fitted, tmp_path):
    path = api.run_market(seats=fitted("calm"), seed=1, periods=5)
    shutil.copy(fitted("wild").removeprefix("standin:"), tmp_path / "calm.json")
    with pytest.raises((api.InputError, api.MarketStopped), match="changed"):
        api.fork_run(path, 3)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "is damaged"),
        (lambda text: text.replace('"stand_in":1', '"stand_in":2'), "newer format"),
        (lambda text: text.replace('"periods":[1,', '"periods":[99,'), "lacks the numbers"),
        (lambda text: text.replace('"prices":[', '"prices":[NaN,'), "is damaged"),
    ],
)
def test_a_damaged_file_is_refused(damage, message, tmp_path):
    (path := tmp_path / "bad.json").write_text(damage((SAMPLES / "trend.json").read_text()))
    assert message in spirits("run", "--seats", f"standin:{path}", status=2).stderr


def test_the_first_format_opens_and_plays_as_it_did():
    then = read_run(SAMPLES / "stand-ins.jsonl")
    now = api.run_market(seats=f"2xstandin:{SAMPLES / 'trend.json'}", seed=3, periods=6)
    assert read_run(now).prices == then.prices


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--model", "gpt"], "No seat was taken by 'gpt'"),
        (["--seat", 7], "No run has a seat 7"),
        (["--group", "nobody"], "There is no group 'nobody'"),
    ],
)
def test_fit_names_what_it_cannot_find(pilot, tmp_path, flags, message):
    assert message in spirits("fit", pilot, "--out", tmp_path / "x", *flags, status=2).stderr
    assert not (tmp_path / "x").exists()


def test_a_named_one_needs_the_authors_runs_and_says_how_to_get_them():
    error = spirits("run", "--seats", "standin:qwen3-14b", status=2).stderr
    assert "spirits data fetch authors" in error


def test_a_rehearsal_says_what_to_do_about_a_model_without_a_stand_in(fitted, tmp_path):
    study = study_file(tmp_path, {"ours": "6xsmollm2-135m"}, "periods = 5")
    command = ("study", study, "--out", tmp_path / "runs", "--rehearse")
    assert "--swap smollm2-135m=standin:FILE" in spirits(*command, status=2).stderr
    spirits(*command, "--swap", f"smollm2-135m={fitted('calm')}")
    assert [run.settings.lineup for run in runs_in(tmp_path / "runs").values()] == [
        "6 x standin:calm"
    ]


@pytest.fixture
def authors(monkeypatch):
    labels = pd.read_parquet(PUBLISHED_RUNS.with_name("runs_meta.parquet"))
    with serve_authors(monkeypatch, pd.read_parquet(PUBLISHED_RUNS), labels):
        api.fetch_data()


@needs(PUBLISHED_RUNS)
def test_a_rehearsal_of_the_papers_models_gives_their_bubbles_and_their_price(authors, tmp_path):
    study = {"groups": {"qwen": "qwen3-14b", "gpt": "gpt-4.1"}, "repeats": 10}
    runs = api.load_runs(api.run_study(study, tmp_path / "a", rehearse=True))
    table = runs.table().set_index("group")
    assert table.bubble.to_dict() == {"qwen (stand-ins)": 1, "gpt (stand-ins)": 0}
    assert table.rd["qwen (stand-ins)"] == pytest.approx(3.25, rel=0.25)
    [plan] = runs.power("gpt", measures="bubble", effect=0.5).itertuples()
    assert plan.runs_low == 12 and plan.hours > 1 and np.isfinite(plan.dollars) and plan.dollars > 1
    api.run_study(study, tmp_path / "b", rehearse=True, jobs=1)
    assert numbers_in(tmp_path / "a") == numbers_in(tmp_path / "b")


@needs(PUBLISHED_RUNS)
@pytest.mark.parametrize("name", ["gemini-3-flash", "gemini-2.5-flash"])
def test_a_model_that_forecast_60_does_so_beside_another_and_says_that_it_is_far(authors, name):
    run = read_run(api.run_market(seats=f"5xstandin:{name},standin:qwen3-14b", seed=1))
    assert run.seats[1].forecasts[3:] == pytest.approx([60] * 48, abs=1)
    if name == "gemini-3-flash":  # it has seen no price but 60
        assert set(run.seats[1].forecasts) == {60}
        for price, answer in zip(run.prices, run.seats[1].answers[1:], strict=False):
            assert answer.is_far or abs(price - 60) < 0.5


@needs(PUBLISHED_RUNS)
def test_the_papers_models_give_up_their_level_only_once_the_price_has_doubled(authors):
    run = read_run(api.run_market(seats="standin:gemini-3-flash,5xrule:trend", seed=1, gain=3))
    # The forecast of period t + 1 is made after the price of t - 1.
    after_price = list(zip(run.prices, run.seats[1].forecasts[2:], strict=False))
    assert {forecast for price, forecast in after_price if 30 < price < 120} == {60}
    assert next(forecast for price, forecast in after_price if price > 120) > 120


@needs(PUBLISHED_RUNS)
def test_the_papers_mixed_market_has_calm_runs_and_bubbles(authors, tmp_path):
    models = "qwen3-14b olmo3-7b-think r1-llama-8b gemma3-27b gemini-3-flash gpt-5-mini"
    seats = ",".join(f"standin:{name}" for name in models.split())
    study = api.run_study({"groups": {"mixed": seats}, "repeats": 20, "seed": 1}, tmp_path, jobs=1)
    runs = api.load_runs(study).table("runs")
    assert (runs.category == "no-bubble-low-volatility").mean() == pytest.approx(0.3, abs=0.2)
    assert runs.bubble.mean() == pytest.approx(0.52, abs=0.25)


def stand_in_of(teacher, tmp_path, *, openings=(60,), noise=0.0, periods=50):
    """Write a stand-in that has seen one market of six seats for each opening forecast.

    Each seat forecast `teacher(p, a)`, from the last price p and its own last forecast a.

    Its reach is the one that earlier releases gave every calm record.
    """
    rng = np.random.default_rng(0)
    runs = []
    for number, opening in enumerate(openings):
        forecasts = np.full((periods + 1, 6), float(opening))
        prices = [(opening + 3) / 1.05]
        for target in range(2, periods + 1):
            forecasts[target] = teacher(prices[-1], forecasts[target - 1]) + rng.normal(0, noise, 6)
            prices.append((forecasts[target].mean() + 3) / 1.05)
        asked = list(range(1, periods + 1))
        seats = [{"forecasts": column.tolist(), "periods": asked} for column in forecasts.T]
        runs.append(
            {"run": str(number), "fundamental": 60, "cap": 1000, "prices": prices, "seats": seats}
        )
    content = {"of": "the teacher", "economy": "asset", "horizon": 2, "reach": 0.75, "runs": runs}
    (path := tmp_path / "teacher.json").write_text(json.dumps(content))
    return path


def seated_beside(level, path, tmp_path):
    """The stand-in's seat in a market that five other seats hold near `level`."""
    (tmp_path / "others").mkdir()
    others = stand_in_of(lambda p, a: level, tmp_path / "others", openings=[level])
    seats = f"standin:{path},5xstandin:{others}"
    run = read_run(api.run_market(seats=seats, seed=1, periods=25))
    return run.seats[1], run.prices


@pytest.mark.parametrize("others", [20, 600])
@pytest.mark.parametrize(("level", "noise"), [(60, 0), (80, 0), (60, 1)])
def test_one_that_kept_to_a_level_stays_there_and_says_that_it_is_far(
    level, noise, others, tmp_path
):
    path = stand_in_of(lambda p, a: level, tmp_path, openings=[level], noise=noise)
    seat, _ = seated_beside(others, path, tmp_path)
    assert seat.forecasts == pytest.approx([level] * 26, abs=4 * noise + 1e-9)
    assert [answer.is_far for answer in seat.answers] == [False] + [True] * 24


@pytest.mark.parametrize(
    "teacher",
    [lambda p, a: p, lambda p, a: 0.65 * p + 0.35 * a, lambda p, a: 0.3 * p + 0.7 * a],
    ids=["naive", "adaptive", "slow"],
)
def test_one_that_followed_calm_prices_follows_them_to_a_new_level(teacher, tmp_path):
    path = stand_in_of(teacher, tmp_path, openings=[55, 60, 65], noise=1)
    seat, prices = seated_beside(200, path, tmp_path)
    assert seat.forecasts[-1] == pytest.approx(prices[-1], rel=0.15)


def test_one_that_went_half_way_goes_part_of_the_way(tmp_path):
    path = stand_in_of(lambda p, a: (p + 60) / 2, tmp_path, openings=[40, 60, 80], noise=0.5)
    seat, prices = seated_beside(200, path, tmp_path)
    assert 75 < seat.forecasts[-1] < (prices[-1] + 60) / 2


def test_one_that_always_repeated_its_opening_repeats_its_own(tmp_path):
    path = stand_in_of(lambda p, a: a, tmp_path, openings=[40, 55, 90])
    seat, _ = seated_beside(200, path, tmp_path)
    assert len(set(seat.forecasts)) == 1


def test_far_is_a_field_and_the_justification_says_it_in_words(tmp_path):
    stand_in = stand_in_of(lambda p, a: 60, tmp_path)
    path = api.run_market(seats=f"standin:{stand_in},5xrule:naive", seed=1, periods=2)
    entries = [json.loads(line) for line in path.read_text().splitlines()]
    first, second = (entry for entry in entries if entry.get("seat") == 1 and "outcome" in entry)
    assert "far" not in first and second["far"] is True
    assert second["justification"].startswith(
        "This is a guess, as I have no record of a situation like this. I imitate the teacher, "
        "which forecast 60.00 after a price of 60.00 (recorded market 0, period "
    )


def test_a_file_that_says_far_in_its_justifications_keeps_its_share_and_its_export(tmp_path):
    old_text = (SAMPLES / "stand-ins.jsonl").read_text()
    path = tmp_path / "old.jsonl"
    path.write_text(old_text.replace('"justification":"I do', '"justification":"[far] I do', 3))
    entries = [json.loads(line) for line in path.read_text().splitlines()]
    written = [entry["justification"] for entry in entries if entry["event"] == "attempt"]
    share = np.mean([text.startswith("[far]") for text in written])
    runs = api.load_runs(path)
    assert 0 < share == runs.table().far[0] == api.load_runs(runs.forecasts()).table().far[0]
    assert set(runs.forecasts().justification) == set(written)
    assert not any("[far]" in answer.justification for answer in read_run(path).seats[1].answers)


class CountedPrices(tuple):
    """Counts the prices that are read."""

    reads = 0

    def __iter__(self):
        self.reads += len(self)
        return super().__iter__()

    def __getitem__(self, index):
        prices = super().__getitem__(index)
        self.reads += np.size(prices)
        return prices


def test_loading_reads_each_price_only_a_few_times():
    prices = CountedPrices([60.0] * 2000)
    track = Track(forecasts=(60.0,) * 2001, periods=tuple(range(1, 2001)))
    run = RecordedRun.model_construct(
        run="a", fundamental=60, cap=1000, prices=prices, seats=[track]
    )
    assert len(Analogues([run], horizon=2).examples) == 1999
    assert prices.reads < 10 * len(prices)


def test_a_file_with_too_many_forecasts_is_refused():
    content = json.loads((SAMPLES / "trend.json").read_text())
    content["runs"][0]["seats"][0]["periods"] = [2] * MAX_FORECASTS
    with pytest.raises(api.InputError, match="more than 1,100,000 forecasts"):
        parse(json.dumps(content).encode(), "big.json")
