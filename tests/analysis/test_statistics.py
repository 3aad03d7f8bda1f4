"""Against closed forms, other libraries, and simulated data whose truth is known."""

import itertools
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from market.analysis.groups.statistics import censored_mean, holm
from market.analysis.inference.intervals import exact_interval
from market.analysis.measures.unknowns import Bounds
from spirits_tui import api
from tests.analysis.support import CASES, json_output
from tests.support.command import spirits

BUBBLE = [60, 61, 63, 68, 80, 110, 200, 400, 500, 400, 100]
CALM = [60] * len(BUBBLE)


def write_prices(path, **groups):
    """Write each group's price paths as a CSV file. Runs differ by a cent, so none is a copy."""
    rows = [
        (name, number, period, price + number / 100)
        for name, paths in groups.items()
        for number, prices in enumerate(paths)
        for period, price in enumerate(prices, 1)
    ]
    table = pd.DataFrame(rows, columns=["group", "run", "period", "price"])
    table.assign(fundamental=60).to_csv(path, index=False)
    return path


@pytest.mark.parametrize("trials", [1, 6, 20])
def test_the_exact_interval_is_clopper_and_pearsons(trials):
    intervals = [exact_interval([1] * yes + [0] * (trials - yes)) for yes in range(trials + 1)]
    reference = np.array(proportion_confint(range(trials + 1), trials, method="beta"))
    assert pytest.approx(reference) == np.array(intervals).T


def test_holms_correction():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])
    assert holm([0.04]) == [0.04]


def test_six_bubbles_of_six_do_not_prove_a_share_of_one(tmp_path):
    path = write_prices(tmp_path / "lab.csv", a=[BUBBLE] * 6)
    rows = {row["measure"]: row for row in json_output("analyse", path, "--table", "intervals")}
    assert (rows["bubble"]["low"], rows["bubble"]["high"]) == pytest.approx((0.025 ** (1 / 6), 1))
    assert (rows["half_life"]["low"], rows["half_life"]["method"]) == (None, "none")
    assert rows["rd"]["t_low"] < rows["rd"]["mean"] < rows["rd"]["t_high"] < rows["rd"]["high"]


@pytest.mark.parametrize(
    ("alternative", "p"), [("two-sided", 14 / 231), ("greater", 7 / 231), ("less", 1)]
)
def test_shares_get_fishers_test(tmp_path, alternative, p):
    """6 of 6 against 2 of 6: the hypergeometric chance of so lopsided a table is 28 / 924."""
    runs = api.load_runs(
        write_prices(tmp_path / "lab.csv", a=[BUBBLE] * 6, b=[BUBBLE] * 2 + [CALM] * 4)
    )
    [row] = runs.compare("a", "b", measures="bubble", alternative=alternative).to_dict("records")
    assert (row["test"], row["p"], row["effect"]) == (
        "Fisher",
        pytest.approx(p),
        pytest.approx(4 / 6),
    )


def test_many_comparisons_get_effect_sizes_and_one_correction(tmp_path):
    generator = np.random.default_rng(1)
    groups = {
        name: generator.normal(mean, 5, (8, 4)).round(2)
        for name, mean in (("a", 60), ("b", 62), ("c", 70))
    }
    path = write_prices(tmp_path / "lab.csv", **groups)
    group_flags = ("--group", "a", "--group", "b", "--group", "c")
    rows = json_output("compare", path, *group_flags, "--measure", "rd", "--measure", "iqr")
    assert len(rows) == 4
    assert [row["p_holm"] for row in rows] == pytest.approx(holm([row["p"] for row in rows]))
    a, b = (groups[name].mean(axis=1) + np.arange(8) / 100 for name in "ab")
    assert rows[0]["effect"] == pytest.approx(
        np.mean([np.sign(x - y) for x, y in itertools.product(a, b)])
    )
    assert rows[0]["p"] == pytest.approx(stats.mannwhitneyu(a, b).pvalue)
    assert rows[0]["difference"] == pytest.approx((a.mean() - b.mean()) / 60)


def test_the_tables_say_what_half_and_spec_rest_on(tmp_path):
    sudden = [50] * 7 + [200, 900, 950, 940]
    path = write_prices(tmp_path / "lab.csv", a=[BUBBLE, sudden])
    [row] = json_output("analyse", path, "--table", "evidence")
    expected = {"bubbles": 2, "never_halved": 1, "few_growth_rates": 1, "speculative": 0.5}
    assert {key: row[key] for key in expected} == expected
    note = " ".join(spirits("analyse", path).stdout.split())
    assert "never halved: a (1 of 2; with them, at least 2.00" in note
    assert "3 growth rates or fewer: a (1 of 2; up to 1.00)" in note
    [main] = json_output("analyse", path, "--table", "main")
    assert (main["speculative_undecided"], main["half_life_censored"]) == (1, 2)
    runs = json_output("analyse", path, "--table", "runs")
    assert [run["speculative"] for run in runs] == [True, None]


def test_the_censored_half_life_recovers_the_true_one():
    generator = np.random.default_rng(0)
    half_lives, watched = generator.integers(1, [[21], [26]], (2, 2000))
    has_halved = half_lives <= watched
    unended = [Bounds(periods + 1, np.inf) for periods in watched[~has_halved]]
    assert half_lives[has_halved].mean() < 9
    assert censored_mean(half_lives[has_halved], unended) == pytest.approx(10.5, abs=0.3)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_one_near_period_is_no_convergence_but_following_a_drift_is():
    falling = pd.read_csv(CASES / "falling-fundamental.csv")
    assert api.load_runs(falling).table("convergence").converged[0] == 0
    following = falling.assign(price=[150, 150, 81, 70, 61, 50])
    assert api.load_runs(following).table("convergence").periods_to_converge[0] == 3


def test_a_rule_fitted_to_noise_says_so():
    wild = api.run_market(seats="20xrule:naive", noise=15, periods=12, seed=1)
    steady = api.run_market(seats="rule:weak-trend", noise=0.1, price_noise=2, seed=1)
    assert api.load_runs(wild).table("rules").margin.median() > 1
    assert api.load_runs(steady).table("rules").margin[0] < 0.1


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_sweeps_effects_are_against_its_first_point(tmp_path):
    study = {"seats": "2xrule:trend", "noise": 1, "repeats": 3, "periods": 9}
    runs = api.load_runs(api.run_study(study | {"sweep": {"gain": [0, 1, 2]}}, tmp_path, jobs=1))
    effects = runs.table("effects").query("measure == 'rd'")
    rd = runs.table().rd
    assert list(effects.gain) == [1, 2] and effects.against.str.endswith("gain=0").all()
    assert list(effects.effect) == pytest.approx(list(rd[1:] - rd[0]))
    with pytest.raises(api.InputError, match="these runs make one"):
        runs.table("effects", where="gain=1")


def test_groups_come_in_their_studys_order_or_that_of_their_numbers(tmp_path):
    groups = {"some": "rule:naive", "most": "rule:trend", "none": "rule:fundamental"}
    folder = api.run_study({"groups": groups, "periods": 4}, tmp_path / "study", jobs=1)
    with warnings.catch_warnings(action="ignore"):
        assert list(api.load_runs(folder).table().group) == list(groups)
    path = write_prices(tmp_path / "lab.csv", k10=[CALM], k2=[CALM], k3=[BUBBLE])
    assert list(api.load_runs(path).table().group) == ["k2", "k3", "k10"]
