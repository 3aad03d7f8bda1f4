"""`spirits analyse`, `compare` and `report`, and the Python API, on a folder of runs."""

import asyncio
import json
import re

import pytest
from scipy.stats import mannwhitneyu

from market.analysis.formats.writers import render
from market.analysis.groups.grouping import make_groups
from market.analysis.measures.series import Series
from market.analysis.tables.by_name import TABLES, make_table
from market.record.runfile import read_run
from spirits_tui import api
from tests.analysis.support import json_output
from tests.support.command import spirits
from tests.support.scripted import play

HOSTILE = "=<script>a_b|$\\x$%\x1b</script>"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for seed in range(4):
        asyncio.run(play(folder, seats="rule:trend", periods=50, seed=seed, name="trend"))
        asyncio.run(
            play(
                folder,
                seats="rule:adaptive",
                periods=50,
                seed=seed,
                noise=1 + seed % 2,
                name=HOSTILE,
            )
        )
    cut = asyncio.run(play(folder, seats="rule:trend", periods=50, seed=9, name="trend")).path
    cut.write_text("".join(cut.read_text().splitlines(True)[:30]))
    return folder


def test_json_counts_what_is_unfinished_clipped_or_pooled(runs):
    done = spirits("analyze", runs, "--json")
    printed = json.loads(done.stdout)
    trend = printed["groups"][0]
    assert (list(printed), len(printed["runs"])) == (["runs", "groups"], 9)
    assert (trend["group"], trend["runs"], trend["unfinished"], trend["bubble"]) == (
        "trend",
        4,
        1,
        1,
    )
    assert trend["rd"] == pytest.approx(sum(run["rd"] for run in printed["runs"][:4]) / 4)
    assert all(words in done.stderr for words in ("1 unfinished run", "clipped", "differ in noise"))
    assert json_output("analyse", runs, "--include-unfinished")["groups"][0]["runs"] == 5


def test_filtering_and_grouping_by_any_label(runs):
    conditions = ("--where", "group!=tr*", "--where", "temperature=1.0")
    groups = json_output("analyse", runs, "--by", "Noise", *conditions)["groups"]
    assert {group["group"]: group["runs"] for group in groups} == {"1": 2, "2": 2}
    assert "Did you mean noise" in spirits("analyse", runs, "--by", "noize", status=2).stderr


@pytest.mark.parametrize("name", TABLES)
def test_every_table_fits_80_columns_and_keeps_text_inert(runs, name):
    table = make_table(name, make_groups(Series.of(read_run(path)) for path in runs.iterdir()))
    assert table.rows and max(map(len, render(table, "table").splitlines())) <= 80
    assert len(json.loads(render(table, "json"))) == len(table.rows)
    assert not re.search(r"(^|,)=|\x1b", render(table, "csv"), re.M)
    assert "<script" not in render(table, "markdown").replace("\\<", "")
    assert not re.search(r"(?<!\\)[_$%<]", render(table, "latex").partition("\n")[2])


def test_compare(runs):
    arguments = ("compare", runs, "--group", "trend", "--group", "script", "--json")
    [row] = json.loads(spirits(*arguments, "--alternative", "greater").stdout)
    # The unfinished run could yet have the lowest RD of all.
    worst = mannwhitneyu([0, 5, 6, 7, 8], [1, 2, 3, 4], alternative="greater")
    assert (row["u"], row["undecided_a"], row["p"]) == (16, 1, pytest.approx(worst.pvalue))
    [row] = json.loads(spirits(*arguments, "--seat", 1).stdout)
    assert (row["measure"], row["runs_a"], row["u"]) == ("earnings", 4, 0)
    assert (
        "--group A --group B" in spirits("compare", runs, "--alternative", "less", status=2).stderr
    )


def test_the_report_stands_alone(runs, tmp_path):
    spirits(
        "report",
        runs,
        "--out",
        tmp_path / "r.html",
        "--pdf",
        tmp_path / "figures",
        "--title",
        HOSTILE,
    )
    page = (tmp_path / "r.html").read_text()
    assert page.count("data:image/svg+xml") == len(list(tmp_path.glob("figures/*.pdf"))) == 4
    assert not re.search(r"<script|\x1b|https?://", page)
    assert "Seats: 6 x rule:trend" in page and "1 unfinished run" in page
    assert (
        "never overwritten"
        in spirits("report", runs, "--out", tmp_path / "r.html", status=2).stderr
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_methods_give_an_api_seat_no_setting_of_local_models(provider, tmp_path):
    runs = api.load_runs(api.run_market(seats="openai:m", periods=3))
    page = runs.report(tmp_path / "report.html").read_text()
    assert "temperature 1" in page and not re.search("cache_type|window_cache|grammar", page)


async def test_the_api_works_inside_a_running_event_loop(tmp_path):
    path = api.run_market(seats="rule:fundamental", periods=5, out=tmp_path / "r.jsonl")
    path.write_text("".join(path.read_text().splitlines(True)[:10]))
    with pytest.warns(UserWarning, match="unfinished"):
        assert api.load_runs(path).table()["runs"].tolist() == [0]
    runs = api.load_runs(api.resume_run(path))
    assert (len(runs), runs.table("runs")["rd"].tolist(), len(runs.forecasts())) == (1, [0], 36)
    with pytest.raises(api.InputError, match="Did you mean periods"):
        api.run_market("bubble", period=3)


def test_a_stopped_market_tells_the_api_where_it_is(provider):
    provider.answer_with(401)
    with pytest.raises(api.MarketStopped) as stop, pytest.warns(UserWarning, match="Expected cost"):
        api.run_market(seats="gpt-6-luna", periods=1)
    assert read_run(stop.value.path).unanswered == list(stop.value.seats)
