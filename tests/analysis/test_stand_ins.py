import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from market.record.runfile import read_run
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
