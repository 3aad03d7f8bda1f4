"""Against closed forms, other libraries, and simulated data whose truth is known."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from market.analysis.bias import BiasTest
from market.analysis.statistics import exact_interval, holm, student_interval
from spirits_tui import api
from tests.analysis.support import run_command

BUBBLE = [60, 61, 63, 68, 80, 110, 200, 400, 500, 400, 100]
CALM = [60] * len(BUBBLE)


def write(path, **groups):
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
def test_the_exact_interval_covers_every_true_share(trials):
    intervals = [exact_interval(successes, trials) for successes in range(trials + 1)]
    assert (
        pytest.approx(np.array(proportion_confint(range(trials + 1), trials, method="beta")))
        == np.array(intervals).T
    )
    for share in np.linspace(0.01, 0.99, 50):
        covering = [
            successes for successes, (low, high) in enumerate(intervals) if low <= share <= high
        ]
        assert stats.binom.pmf(covering, trials, share).sum() >= 0.95


def test_students_interval_covers_with_six_runs():
    samples = np.random.default_rng(0).normal(3, 2, (600, 6))
    assert np.mean(
        [low < 3 < high for low, high in map(student_interval, samples)]
    ) == pytest.approx(0.95, abs=0.02)


def test_holms_correction():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])
    assert holm([0.04]) == [0.04]


def test_six_bubbles_of_six_do_not_prove_a_share_of_one(tmp_path, capsys):
    path = write(tmp_path / "lab.csv", a=[BUBBLE] * 6)
    rows = {
        row["measure"]: row
        for row in run_command(capsys, "analyse", path, "--table", "intervals", "--json").json
    }
    assert (rows["bubble"]["low"], rows["bubble"]["high"]) == pytest.approx((0.025 ** (1 / 6), 1))
    assert (rows["half_life"]["low"], rows["half_life"]["method"]) == (None, "none")
    assert rows["rd"]["t_low"] < rows["rd"]["low"] < rows["rd"]["mean"]


@pytest.mark.parametrize(
    ("alternative", "p"), [("two-sided", 14 / 231), ("greater", 7 / 231), ("less", 1)]
)
def test_shares_get_fishers_test(tmp_path, alternative, p):
    """6 of 6 against 2 of 6: the hypergeometric chance of so lopsided a table is 28 / 924."""
    runs = api.load_runs(write(tmp_path / "lab.csv", a=[BUBBLE] * 6, b=[BUBBLE] * 2 + [CALM] * 4))
    [row] = runs.compare("a", "b", measures="bubble", alternative=alternative).to_dict("records")
    assert (row["test"], row["p"], row["effect"]) == (
        "Fisher",
        pytest.approx(p),
        pytest.approx(4 / 6),
    )


def test_many_comparisons_get_effect_sizes_and_one_correction(tmp_path, capsys):
    generator = np.random.default_rng(1)
    groups = {
        name: generator.normal(mean, 5, (8, 4)).round(2)
        for name, mean in (("a", 60), ("b", 62), ("c", 70))
    }
    path = write(tmp_path / "lab.csv", **groups)
    flags = (
        "--group",
        "a",
        "--group",
        "b",
        "--group",
        "c",
        "--measure",
        "rd",
        "--measure",
        "iqr",
        "--json",
    )
    rows = run_command(capsys, "compare", path, *flags).json
    assert [row["p_holm"] for row in rows] == pytest.approx(
        holm([row["p"] for row in rows])
    ) and len(rows) == 4
    a, b = (groups[name].mean(axis=1) + np.arange(8) / 100 for name in "ab")
    assert rows[0]["effect"] == pytest.approx(
        np.mean([np.sign(x - y) for x, y in itertools.product(a, b)])
    )
    assert rows[0]["p"] == pytest.approx(stats.mannwhitneyu(a, b).pvalue)
    assert rows[0]["difference"] == pytest.approx((a.mean() - b.mean()) / 60)


def test_the_tables_say_what_half_and_spec_rest_on(tmp_path, capsys):
    sudden = [50] * 7 + [200, 900, 950, 940]
    path = write(tmp_path / "lab.csv", a=[BUBBLE, sudden])
    [row] = run_command(capsys, "analyse", path, "--table", "evidence", "--json").json
    assert [row[key] for key in ("bubbles", "never_halved", "few_growth_rates", "speculative")] == [
        2,
        1,
        1,
        0.5,
    ]
    note = " ".join(run_command(capsys, "analyse", path).out.split())
    assert (
        "never halved: a (1 of 2)" in note
        and "For 1 of 2 bubbles, SPEC rests on 3 growth rates or fewer" in note
    )


def rational_forecaster(generator, persistence):
    """The price is AR(1) around 60, and the forecast is its expectation two periods ahead."""
    gaps = np.zeros(102)
    for t in range(1, 102):
        gaps[t] = persistence * gaps[t - 1] + generator.normal()
    return 60 + gaps[-50:], 60 + persistence**2 * gaps[-52:-2]


@pytest.mark.parametrize(("persistence", "share"), [(0, 0.05), (0.8, 0.25)])
def test_the_bias_test_rejects_too_many_rational_forecasters_where_prices_persist(
    persistence, share
):
    generator = np.random.default_rng(0)
    verdicts = [
        BiasTest().rejects(*rational_forecaster(generator, persistence)) for _ in range(1000)
    ]
    assert np.mean(verdicts) == pytest.approx(share, abs=0.04)
