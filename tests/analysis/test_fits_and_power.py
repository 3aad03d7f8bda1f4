"""The switching model, standard errors and power, each against an independent answer."""

import itertools

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from market.analysis.inference.power import Goal, fewest_runs, fisher_power, shift_power
from market.record.runfile import read_run
from spirits_tui import api
from tests.analysis.support import CASES
from tests.support.command import spirits

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("economy", ["asset", "positive", "negative"])
@pytest.mark.parametrize("truth", [(0.4, 0.7, 0.9), (0.05, 0.3, 0.5)])
def test_the_switching_model_recovers_the_parameters_that_made_the_runs(economy, truth):
    known = dict(zip(("intensity", "fitness_memory", "inertia"), truth, strict=True))
    settings = {"seats": "1xrule:switching", "economy": economy, "price_noise": 1.5, **known}
    runs = api.load_runs(api.run_market(seed=seed, **settings) for seed in range(4))
    [fit] = runs.table("switching").to_dict("records")
    assert {key: fit[key] for key in known} == pytest.approx(known, rel=0.1)
    assert fit["left_out"] < min(fit[rule] for rule in ("adaptive", "weak_trend", "naive")) / 10
    shares = runs.table("shares").drop(columns=["group", "period"])
    assert shares.sum(axis=1).to_numpy() == pytest.approx(1) and shares.std().max() > 0.02


def test_a_rules_standard_errors_are_those_of_least_squares():
    path = api.run_market(seats="rule:adaptive,rule:weak-trend", seed=1, noise=1, price_noise=2)
    run = read_run(path)
    p = np.array(run.prices) - 60
    forecasts = np.array(run.seats[1].forecasts) - 60
    t = np.arange(3, 50)
    fit = sm.OLS(
        forecasts[t], np.column_stack([p[t - 2], forecasts[t - 1], p[t - 2] - p[t - 3]])
    ).fit()
    row = api.load_runs(path).table("seats").iloc[0]
    assert [row.price_weight, row.own_weight, row.trend] == pytest.approx(fit.params)
    assert [row.price_weight_se, row.own_weight_se, row.trend_se] == pytest.approx(fit.bse)
    assert row.fundamental_weight_se == pytest.approx(fit.t_test([1, 1, 0]).sd.item())


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
@pytest.mark.parametrize(("a", "b", "n"), [(0.8, 0.2, 10), (1, 0.5, 12), (0.3, 0.4, 7)])
def test_the_power_of_a_share_is_the_exact_binomial_sum(a, b, n, alternative):
    exact = sum(
        stats.binom.pmf(x, n, a) * stats.binom.pmf(y, n, b)
        for x, y in itertools.product(range(n + 1), repeat=2)
        if stats.fisher_exact([[x, n - x], [y, n - y]], alternative=alternative).pvalue <= 0.05
    )
    assert fisher_power(a, b, n, Goal(alternative=alternative)) == pytest.approx(exact, abs=1e-9)


def test_the_runs_needed_are_the_fewest_and_none_if_there_is_no_effect():
    goal = Goal()
    fewest = next(n for n in itertools.count(2) if fisher_power(0.7, 0.3, n, goal) >= 0.8)
    assert fewest_runs(lambda n: fisher_power(0.7, 0.3, n, goal), goal) == fewest
    assert fewest_runs(lambda n: shift_power(0, n, goal), goal) is None


def test_a_small_pilot_gives_no_runs_for_a_tiny_effect_and_a_wide_interval_for_a_small_one():
    runs = api.load_runs(CASES / "small-pilot.csv", fundamental=60)
    tiny = runs.power(measures="rd", effect=1e-9)
    assert tiny[["runs", "runs_low", "runs_high", "if_half"]].isna().all(axis=None)
    [small] = runs.power(measures="rd", effect=runs.table("runs").rd.std() / 4).itertuples()
    assert small.runs_low < 264 < small.runs and small.runs_high is None


def test_a_pilot_gives_its_own_hours_and_dollars(provider, tmp_path):
    prices = {"input_price": 1000, "output_price": 1000}
    study = {"groups": {"paid": "2xopenai:m"}, "periods": 3, "repeats": 2, **prices}
    folder = api.run_study(study, tmp_path / "pilot")
    bill = np.mean([read_run(path).bill.dollars for path in folder.glob("*.jsonl")])
    [plan] = api.load_runs(folder).power(measures="bubble", effect=0.5).itertuples()
    assert plan.runs_low == 12 <= plan.runs <= plan.runs_high
    assert plan.dollars == pytest.approx(2 * plan.runs * bill) and bill > 0
    assert plan.hours > 0 and plan.if_half > 2 * plan.runs
    for flags, message in (
        ([], "The pilot has only one group"),
        (["--effect", 0.5], "one --measure"),
        (["--measure", "bubble", "--effect", -0.5], "outside 0 to 1"),
        (["--power", 80], "such as 0.8"),
    ):
        assert message in spirits("power", folder, *flags, status=2).stderr
