"""What cannot be known is null, never 0 or false, and tables count it and give bounds.

The properties here go over every measure, table and kind of figure, so a new one joins them by
being listed in `MEASURES`, `TABLES` or `KINDS`.
"""

import asyncio
import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from market.analysis.formats.writers import render
from market.analysis.groups.grouping import make_groups
from market.analysis.measures.bias import BiasTest
from market.analysis.measures.bubbles import decide_bubble
from market.analysis.measures.rows import ALL_MEASURES, MEASURES, measure_run
from market.analysis.measures.series import Series
from market.analysis.measures.unknowns import Undecided
from market.analysis.tables.by_name import TABLE_NAMES, TABLES, applies_to, make_table
from market.errors import InputError
from market.record.runfile import read_run
from market.report.gallery import KINDS, draw
from market.report.page import build_report
from market.settings.plan import build_plan
from market.study.design import Amendments, build_study
from market.study.folder import StudyFolder
from market.study.results import findings, measured_groups
from spirits_tui import api
from spirits_tui.console.screens.study.outcomes import describe_group_outcome
from tests.support.command import spirits
from tests.support.people import absences, people, play_class
from tests.support.scripted import play

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

STUDY = {
    "groups": {"control": "6xrule:trend", "calm": "6xrule:naive"},
    "noise": 1,
    "repeats": 5,
    "periods": 20,
    "tables": "main,effects",
    "compare": "bubble",
}


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    run = asyncio.run(play(tmp_path_factory.mktemp("run"), seats="2xrule:naive", periods=14))
    return Series.of(run.state)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """A study in which every run of `control` has a bubble, and none of `calm` has."""
    folder = api.run_study(STUDY, tmp_path_factory.mktemp("study"), jobs=1)
    assert list(api.load_runs(folder).table().bubble) == [1, 0]
    return folder


def cut(path, periods):
    """Truncate a run file after so many periods."""
    lines = path.read_text().splitlines(True)
    ends = [number for number, line in enumerate(lines) if json.loads(line)["event"] == "period"]
    path.write_text("".join(lines[: ends[periods - 1] + 1]))


@pytest.fixture(scope="module")
def failing(whole, tmp_path_factory):
    """Of `control`'s five runs, one ends, one stops in its bubble, and three stop before theirs."""
    folder = shutil.copytree(whole, tmp_path_factory.mktemp("failing") / "study")
    for repeat, periods in enumerate([18, 2, 2, 2]):
        cut(folder / f"control-00{repeat}.jsonl", periods)
    return folder


LEVELS = st.sampled_from([0.01, 30, 59, 60, 61, 130, 299, 301, 400, 700, 955])


@given(st.lists(LEVELS, min_size=14, max_size=14), st.integers(0, 13))
def test_an_unfinished_run_says_nothing_that_its_end_contradicts(template, prices, played):
    forecasts = np.column_stack([np.roll(prices, 1), np.roll(prices, 2)])
    ended = replace(template, prices=np.array(prices, float), forecasts=forecasts)
    stopped = replace(ended, prices=ended.prices[:played], forecasts=forecasts[:played])
    truth, so_far = (measure_run(series, BiasTest()) for series in (ended, stopped))
    for name in MEASURES:
        if not isinstance(so_far[name], Undecided):
            assert so_far[name] == truth[name], name
        elif isinstance(truth[name], int | float):
            low, high = so_far[name].bounds
            assert low - 1e-9 <= truth[name] <= high + 1e-9, name


def test_undecided_cannot_be_mistaken_for_no(template):
    undecided = measure_run(replace(template, prices=template.prices[:3]), BiasTest())["bubble"]
    with pytest.raises(TypeError, match="neither true nor false"):
        bool(undecided)


@pytest.mark.parametrize("flags", [[], ["--include-unfinished"]])
def test_a_decided_run_counts_and_the_others_give_bounds(failing, flags):
    done = spirits("analyse", failing, "--json", *flags)
    printed = json.loads(done.stdout)
    control = printed["groups"][0]
    parts = [control[f"bubble{part}"] for part in ("", "_undecided", "_low", "_high")]
    assert parts == [1, 3, 0.4, 1]
    bubbles = [run["bubble"] for run in printed["runs"] if run["group"] == "control"]
    assert (bubbles.count(True), bubbles.count(None)) == (2, 3)
    assert "between 0.40 and 1.00" in done.stderr
    assert "0.40–1.00" in spirits("analyse", failing, *flags).stdout


def test_every_bound_and_interval_allows_for_what_the_runs_went_on_to_do(whole, failing):
    truth, seen = (api.load_runs(folder) for folder in (whole, failing))
    true_means, means = (runs.table().iloc[0] for runs in (truth, seen))
    for name in ("rd", "rdmax", "iqr", "bubble", "time_to_peak", "bias"):
        assert means[f"{name}_low"] <= true_means[name] <= means[f"{name}_high"], name
    for name in ("intervals", "effects"):
        true_rows, rows = (
            runs.table(name).set_index(["group", "measure"]) for runs in (truth, seen)
        )
        estimate = true_rows["effect" if name == "effects" else "mean"]
        assert not (rows.low > estimate).any() and not (rows.high < estimate).any()
        assert rows.undecided.sum() > 0
    true_test, test = (runs.compare(measures=["bubble", "rd"]) for runs in (truth, seen))
    assert list(test.undecided_a) == [3, 4] and (test.p >= true_test.p).all()
    assert true_test.p[0] < 0.05 < test.p[0]


@pytest.mark.parametrize("name", sorted(TABLES.keys() - {"rational"}))
def test_every_table_and_its_latex_note_count_the_undecided_runs(failing, name):
    assert "undecided in" in api.load_runs(failing).latex(name).rpartition(r"\parbox")[2]


@pytest.mark.parametrize("kind", KINDS)
def test_every_caption_gives_the_bounds(failing, kind):
    caption = api.load_runs(failing).figure(kind).caption
    assert "undecided in 3 of 5 runs" in caption and "between 0.40 and 1.00" in caption


def test_a_studys_own_results_count_them_too(failing):
    folder = StudyFolder(build_study(dict(STUDY), failing / "study", Amendments()), failing)
    folder.survey()
    main, effects, test = findings(folder.study, measured_groups(folder))
    assert (main.rows[0]["bubble_low"], main.rows[0]["bubble_high"]) == (0.4, 1)
    assert (effects.rows[0]["undecided"], test.rows[0]["undecided_a"]) == (3, 3)
    control = folder.study.cells[0]
    headline = describe_group_outcome(
        control, [slot for slot in folder.slots if slot.cell is control]
    )
    assert headline.startswith("a bubble in 2 of 5 runs, and 3 undecided")


def test_a_run_that_was_played_again_to_its_end_is_not_undecided(whole, failing):
    assert not api.load_runs(failing, whole).table().bubble_undecided.any()


@given(
    dividend=st.sampled_from([1, 3, 9, 10, 60]),
    cap=st.sampled_from([100, 311, 313, 1000, 1e4]),
    periods=st.integers(1, 6),
)
def test_no_bubble_is_said_only_where_there_could_have_been_one(dividend, cap, periods):
    terms = {"seats": "rule:naive", "dividend": dividend, "cap": cap, "periods": periods}
    settings = build_plan(terms).settings
    economy = settings.base_economy
    is_possible = periods >= 3 and economy.price([cap]) > 5 * economy.fundamental
    verdict = decide_bubble(settings, [economy.fundamental] * periods)
    assert settings.can_reach_bubble() == is_possible
    assert verdict is False if is_possible else isinstance(verdict, Undecided)


def test_a_sweep_past_the_caps_reach_gives_null_and_says_so_first(tmp_path):
    study = {"seats": "6xrule:trend", "periods": 25, "sweep": {"dividend": [3, 10, 60]}}
    with pytest.warns(UserWarning) as warned:
        runs = api.load_runs(api.run_study(study, tmp_path, jobs=1))
    remarks = " ".join(str(warning.message) for warning in warned)
    assert "above 1000, which the cap" in remarks and "1200 is above the cap of 1000" in remarks
    for table in (runs.table(), api.load_runs(runs.forecasts()).table()):
        assert table.bubble[0] == 1 and table.bubble[1:].isna().all() and table.rd.notna().all()
        assert "the cap keeps the price from" in table.attrs["note"]
    assert runs.table("categories").iloc[1:]["no-bubble-volatility"].isna().all()
    assert (
        "dividend=10: the share of runs with a bubble is undecided"
        in runs.figure("outcome").caption
    )
    with pytest.raises(InputError, match="Raise the cap"):
        runs.compare("dividend=3", "dividend=10", measures="bubble")
    with pytest.warns(UserWarning, match="1200 is above the cap"):
        api.run_market(seats="rule:naive", dividend=60, periods=3)


def test_a_cap_that_hid_three_periods_or_more_leaves_the_bubble_undecided(tmp_path):
    parent = api.run_market(seats="rule:naive", periods=12, seed=1)
    early, late = (api.fork_run(parent, at, cap=200) for at in (10, 11))
    bubbles = [api.load_runs(fork).table("runs").bubble[0] for fork in (early, late)]
    assert bubbles[0] is None and bubbles[1] is not None and not bubbles[1]


def without_fundamental(folder, placeholder):
    """The study's runs as outside data that do not give the fundamental."""
    runs = []
    for path in sorted(folder.glob("*.jsonl")):
        state = read_run(path)
        state.fundamental_known = False
        series = Series.of(state)
        settings = series.settings.model_copy(update={"dividend": placeholder})
        runs.append(replace(series, settings=settings, imported=True))
    return make_groups(runs)


def all_that_is_shown(groups):
    shown = {name: render(make_table(name, groups), "json") for name in TABLES}
    for kind in KINDS:
        try:
            figure, caption, _ = draw(kind, groups)
        except InputError as error:
            shown[f"figure {kind}"] = str(error)
        else:
            drawn = [line.get_xydata().tolist() for axes in figure.axes for line in axes.lines]
            shown[f"figure {kind}"] = caption, drawn, [axes.get_ylim() for axes in figure.axes]
    return shown


def test_nothing_depends_on_a_fundamental_that_is_not_known(whole):
    groups = without_fundamental(whole, placeholder=3)
    assert all_that_is_shown(groups) == all_that_is_shown(without_fundamental(whole, 0.7))
    summary = groups[0].summary
    assert {name for name in MEASURES if summary[name] is not None} == {
        *("iqr", "std", "bias", "forecast_error", "dispersion_error", "common_error"),
        *("earnings", "coordination", "forecast_spread"),
    }
    assert [summary[name] for name in ("rd_low", "bubbles", "bubble-early")] == [None] * 3
    page, _ = build_report(groups, "Report", [], pdf=False)
    assert "the data do not give the fundamental" in page and "dividend 3" not in page


ABSENT = absences([1, 2], periods=20, every=7) | {(3, period) for period in range(1, 21)}


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    """Two groups in which seats 1 and 2 are sometimes absent, and seat 3 always is."""
    folder = tmp_path_factory.mktemp("class")
    for seed in (1, 2):
        market = {"seed": seed, "periods": 20, "noise": 1}
        asyncio.run(play_class(folder, person=people(absent=ABSENT), **market))
    return folder


def test_nothing_but_the_price_depends_on_what_was_filled_in(classes, whole):
    def groups(disturbance):
        paths = [*classes.glob("*.jsonl"), *whole.glob("control-*.jsonl")]
        states = [read_run(path) for path in sorted(paths)]
        for state in states:
            for seat in state.seats.values():
                for period in range(1, len(seat.forecasts) + 1):
                    seat.forecasts[period - 1] += disturbance * seat.is_filled_in(period)
        return make_groups(map(Series.of, states))

    # A line's gaps are NaN, which is equal to itself only as text.
    assert repr(all_that_is_shown(groups(0))) == repr(all_that_is_shown(groups(500)))


def test_a_person_who_never_answered_has_no_measures(classes):
    seats = api.load_runs(classes).table("seats")
    absent = seats[seats.seat == 3]
    assert absent[["earnings", "squared_error", "bias", "trend"]].isna().all(axis=None)
    assert (list(absent.forecasts), list(absent.filled)) == ([0, 0], [20, 20])
    assert seats[seats.seat == 1].trend.tolist() == pytest.approx([0.4, 0.4], abs=0.1)


@pytest.mark.parametrize("name", sorted(TABLES.keys() - {"rational", "effects"}))
def test_every_table_counts_the_fill_ins(classes, name):
    table = make_table(name, make_groups(Series.of(read_run(path)) for path in classes.iterdir()))
    assert "filled" in table.columns and "A fill-in takes the place" in table.footnote
    for row in table.rows:
        runs = 1 if "run" in table.all_columns else 2
        seats = [row["seat"]] if "seat" in table.all_columns else [1, 2, 3]
        if row.get("model", "human") != "human":
            seats = []
        assert row["filled"] == runs * sum(seat in seats for seat, _ in ABSENT)


@pytest.mark.parametrize("kind", KINDS)
def test_every_caption_counts_the_fill_ins(classes, kind):
    caption = api.load_runs(classes).figure(kind).caption
    assert f"Fill-ins were {2 * len(ABSENT)} of the people's 120 answers." in caption


def test_variety_gives_bounds_for_undecided_runs_and_nothing_for_one_run(failing, whole):
    control = api.load_runs(failing).table("variety").iloc[0]
    assert (control.undecided, control.entropy_low) == (4, 0) and control.entropy_high > 2.3
    assert control[["entropy", "unlike", "rd_sd", "rd_sd_high"]].isna().all()
    single = api.load_runs(whole / "calm-000.jsonl").table("variety").iloc[0]
    assert single[["entropy", "entropy_low", "unlike", "rd_sd"]].isna().all()


def test_undecided_runs_never_help_two_groups_to_look_alike(failing):
    runs = api.load_runs(failing)
    assert runs.compare(measures="earnings", equivalent=100).p[0] > 0.5
    [test] = runs.compare(measures="bubble", equivalent=0.9).to_dict("records")
    assert (test["alike"], test["undecided_a"], test["high"]) == ("not shown", 3, 1)


@pytest.fixture(scope="module")
def failing_sweep(tmp_path_factory):
    """A sweep in which all runs at gain 2 have a bubble, and most of those stop before it."""
    sweep = {"gain": [0, 2], "noise": [1, 2]}
    study = {"name": "s", "seats": "2xrule:trend", "repeats": 4, "periods": 24, "sweep": sweep}
    folder = api.run_study(study, tmp_path_factory.mktemp("sweep"), jobs=1)
    assert list(api.load_runs(folder).table("tipping", against="gain").tips_at) == [1, 1]
    for pattern in ("s-gain-2-noise-1-00[01].jsonl", "s-gain-2-noise-2-*.jsonl"):
        for path in folder.glob(pattern):
            cut(path, 2)
    return api.load_runs(folder)


def test_undecided_runs_leave_a_crossing_and_a_test_of_variance_unknown(failing_sweep):
    tipping = failing_sweep.table("tipping", against="gain")
    assert tipping.tips_at.isna().all() and list(tipping.undecided) == [2, 4]
    assert "depends on the undecided runs" in tipping.attrs["note"]
    variance = failing_sweep.table("variance", against="gain", measures="bubble")
    assert variance[["low", "high", "p"]].isna().all(axis=None) and np.isnan(variance.share[1])


def test_a_phase_figure_gives_no_colour_to_a_cell_that_no_run_decides(failing_sweep):
    figure = failing_sweep.figure("phase")
    texts = {text.get_position(): text.get_text() for text in figure.axes[0].texts}
    assert (texts[0, 0], texts[1, 0], texts[1, 1]) == ("0.00", "0.50\N{EN DASH}1.00", "-")
    assert "undecided in 4 of 4 runs" in figure.caption


# Trading

TRADING_STUDY = {
    "game": "trading",
    "groups": {
        "control": "2xrule:trend,2xrule:zero-intelligence",
        "random": "4xrule:zero-intelligence",
    },
    "repeats": 3,
    "periods": 10,
    "buyback": 0,
}


@pytest.fixture(scope="module")
def trading(tmp_path_factory):
    return api.run_study(TRADING_STUDY, tmp_path_factory.mktemp("trading"), jobs=1)


@pytest.fixture(scope="module")
def failing_trading(trading, tmp_path_factory):
    folder = shutil.copytree(trading, tmp_path_factory.mktemp("failing") / "study")
    cut(folder / "control-000.jsonl", 4)
    return folder


def test_an_unfinished_trading_run_says_nothing_that_its_end_contradicts(trading):
    for path in trading.glob("*.jsonl"):
        state = read_run(path)
        truth = measure_run(Series.of(state), BiasTest())
        for played in range(10):
            so_far = measure_run(Series.of(state, played), BiasTest())
            for name in ALL_MEASURES:
                if not isinstance(so_far[name], Undecided):
                    assert so_far[name] == truth[name], name
                elif isinstance(truth[name], int | float):
                    low, high = so_far[name].bounds
                    assert low - 1e-9 <= truth[name] <= high + 1e-9, name


@pytest.mark.parametrize("name", sorted({*TABLE_NAMES} - {"rational", "tipping", "variance"}))
def test_every_table_counts_the_undecided_trading_runs_or_refuses(failing_trading, name):
    groups = make_groups(Series.of(read_run(path)) for path in failing_trading.glob("*.jsonl"))
    if not applies_to(name, groups):
        with pytest.raises(InputError, match="for the forecasting game only"):
            make_table(name, groups)
        return
    table = make_table(name, groups)
    assert "undecided in 1 of 3 runs" in table.footnote
    for style in ("table", "json", "csv", "markdown", "latex", "journal"):
        assert not re.search(r"\b(nan|inf|infinity)\b", render(table, style), re.I)


def test_an_unfinished_run_has_no_final_wealth_or_turnover_even_if_it_is_included(failing_trading):
    runs = api.load_runs(failing_trading / "control-000.jsonl")
    seats = runs.table("seats", include_unfinished=True)
    assert len(seats) == 4 and seats[["wealth", "gain", "trade_profit"]].isna().all(axis=None)
    [run] = runs.table("runs", include_unfinished=True).to_dict("records")
    assert run["turnover"] is None and run["rad"] > 0
    test = api.load_runs(failing_trading).compare(
        "control", "random", seat=1, include_unfinished=True
    )
    assert (test.measure[0], test.runs_a[0], test.undecided_a[0]) == ("gain", 2, 1)


def test_traders_who_give_no_forecast_have_no_measure_of_forecasts(trading):
    runs = api.load_runs(list(trading.glob("random-*.jsonl")))
    of_runs = ["consistency", "forecast_error", "bias", "common_error", "coordination"]
    assert runs.table("runs")[of_runs].isna().all(axis=None)
    of_seats = ["consistency", "forecast_error", "squared_error", "bias"]
    assert runs.table("seats")[of_seats].isna().all(axis=None)
    assert "missed" not in runs.table().columns


def test_what_only_forecasting_has_is_null_in_trading_and_the_reverse(trading, whole):
    runs = api.load_runs(trading, whole)
    each_run = runs.table("runs").groupby("game")
    only_forecasting = ["earnings", "speculative", "category"]
    assert each_run.get_group("trading")[only_forecasting].isna().all(axis=None)
    only_trading = [*set(ALL_MEASURES) - set(MEASURES), "quotes", "refused"]
    assert each_run.get_group("forecasting")[only_trading].isna().all(axis=None)
    each_seat = runs.table("seats").groupby("game")
    assert each_seat.get_group("trading")[["earnings", "trend"]].isna().all(axis=None)
    assert each_seat.get_group("forecasting")[["wealth", "gain"]].isna().all(axis=None)


def test_a_market_without_any_order_is_not_taken_for_a_well_priced_one():
    runs = api.load_runs(api.run_market("trading", seats=[lambda seen, rng: []] * 2, periods=5))
    [run] = runs.table("runs").to_dict("records")
    assert {run[name] for name in ("rd", "rad", "peak_price", "converged", "bubble")} == {None}
    assert (run["turnover"], run["quotes"]) == (0, 5)
    assert "no trader sent an order" in runs.table().attrs["note"]
