"""A 5% test rejects about 5%, a 95% interval covers about 95%, and 80% power is about 80%.

Each `Procedure` is simulated here with a known truth. To add a test or an interval to the product,
add it to `Procedure`, list it in its table, and mark its simulation with `@calibrates`.
"""

import math
import re
from functools import partial

import numpy as np
import pytest
from scipy import signal, stats

from market.analysis.groups.grouping import make_groups
from market.analysis.groups.statistics import holm
from market.analysis.inference import pilot
from market.analysis.inference.clustered import Clusters
from market.analysis.inference.intervals import mean_interval, modes_of
from market.analysis.inference.power import MAX_RUNS, Goal, fewest_runs, fisher_power, shift_power
from market.analysis.inference.two_groups import p_value
from market.analysis.measures.bias import BiasTest
from market.analysis.measures.bubbles import bubble_measures
from market.analysis.measures.prices import PricePath
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rule_fit import fit_rule
from market.analysis.measures.series import Series
from market.analysis.measures.unknowns import Readings, Reason, Undecided
from market.analysis.tables.by_name import TABLES, make_table
from market.analysis.tables.compare import compare_with_first
from market.analysis.tables.effects import Pair, paired_interval
from market.economy import PAPER_ECONOMY
from market.probes.reasons import agreement, movement
from market.record.runfile import read_run
from spirits_tui import api
from spirits_tui.runtime.planning import runs_needed

GOAL = Goal()
CALM_RD = 0.15
BUBBLE_RD = 5.0
CALIBRATED = set()


def calibrates(*procedures):
    CALIBRATED.update(procedures)
    return lambda test: test


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def groups(tmp_path_factory):
    seats = {"control": "5xrule:trend,rule:fundamental", "calm": "3xrule:naive"}
    study = {"groups": seats, "noise": 2, "repeats": 3, "periods": 20}
    folder = api.run_study(study, tmp_path_factory.mktemp("study"), jobs=1)
    return make_groups(Series.of(read_run(path)) for path in sorted(folder.glob("*.jsonl")))


def readings(values):
    return Readings([float(value) for value in values], [])


def rd_of(rng, has_bubble):
    """Two humps, like those of Qwen3-32B in the authors' runs."""
    size = np.shape(has_bubble)
    return np.where(has_bubble, rng.normal(BUBBLE_RD, 1.5, size), rng.normal(CALM_RD, 0.2, size))


def two_humps(rng, bubble_rate, size):
    return rd_of(rng, rng.random(size) < bubble_rate)


def mean_rd(bubble_rate):
    return CALM_RD + bubble_rate * (BUBBLE_RD - CALM_RD)


def coverage(intervals, truth):
    return np.mean([interval.bounds.low <= truth <= interval.bounds.high for interval in intervals])


def test_every_procedure_has_a_simulation():
    assert set(Procedure) == CALIBRATED


def test_every_table_with_a_test_or_an_interval_states_its_assumption(groups):
    tables = [make_table(name, groups) for name in TABLES if name not in ("switching", "shares")]
    tables.append(compare_with_first(groups, ["rd", "bubble"], "two-sided", None, named=True))
    tables.append(runs_needed(groups, ["rd"], None, GOAL, in_order=True))
    inferential = re.compile(r"p|p_holm|\w+_p|low|high|margin|power|bias_\w+")
    checked = [table for table in tables if any(map(inferential.fullmatch, table.columns))]
    assert len(checked) >= 9
    for table in checked:
        labels = {procedure.label for procedure in table.procedures}
        assert labels and "assum" in table.footnote, table.title
        assert {row["method"] for row in table.rows if "method" in row} <= {*labels, "none"}


# Intervals


@calibrates(Procedure.CLOPPER_PEARSON)
@pytest.mark.parametrize("runs", [1, 6, 20])
def test_a_shares_interval_covers_every_true_share(runs):
    samples = [readings([1] * count + [0] * (runs - count)) for count in range(runs + 1)]
    low, high = np.array([mean_interval(sample, "bubble").bounds for sample in samples]).T
    for share in np.linspace(0.01, 0.99, 50):
        chances = stats.binom.pmf(range(runs + 1), runs, share)
        assert chances[(low <= share) & (share <= high)].sum() >= 0.95


def dependent_normals(rng, runs, sway, seats=6, periods=49):
    """Return a standard normal value for each answer, by run, seat and period.

    `sway` is the share of the variance that is common to a run's answers, to a seat's, and to a
    period's. The last carries over from period to period.
    """
    run_share, seat_share, period_share = sway
    shocks = rng.normal(size=(runs, 1, periods + 20)) * math.sqrt(1 - 0.7**2)
    by_period = signal.lfilter([1], [1, -0.7], shocks)[..., 20:]
    return (
        math.sqrt(run_share) * rng.normal(size=(runs, 1, 1))
        + math.sqrt(seat_share) * rng.normal(size=(runs, seats, 1))
        + math.sqrt(period_share) * by_period
        + math.sqrt(1 - sum(sway)) * rng.normal(size=(runs, seats, periods))
    ).ravel()


def sampled_answers(rng, runs, size):
    """Return the positions of a sample of `dependent_normals`, and its clusters."""
    positions = rng.choice(runs * 6 * 49, size, replace=False)
    return positions, Clusters(*(list(axis) for axis in np.unravel_index(positions, (runs, 6, 49))))


def share_covering(rows, prefix, truth):
    """An interval that is withheld misleads nobody, but no more than a few may be."""
    given = [row for row in rows if row[f"{prefix}low"] is not None]
    assert len(given) > 0.9 * len(rows)
    return np.mean([row[f"{prefix}low"] <= truth <= row[f"{prefix}high"] for row in given])


DEPENDENCE = pytest.mark.parametrize(
    ("runs", "sway"),
    [
        (1, (0, 0, 0)),
        (1, (0, 0.4, 0)),
        (1, (0, 0, 0.5)),
        (1, (0, 0.3, 0.3)),
        (3, (0.3, 0.2, 0.2)),
        (12, (0.3, 0.2, 0.2)),
    ],
    ids=["independent", "seats", "periods", "both", "3 runs", "12 runs"],
)


@calibrates(Procedure.BETWEEN_RUNS, Procedure.WITHIN_A_RUN)
@DEPENDENCE
@pytest.mark.parametrize("true_share", [0.5, 0.85])
def test_the_intervals_of_agreement_cover_though_answers_hang_together(rng, runs, sway, true_share):
    positions, clusters = sampled_answers(rng, runs, 150)
    rows = []
    for _ in range(400):
        says_up = dependent_normals(rng, runs, sway)[positions] > 0
        agrees = dependent_normals(rng, runs, sway)[positions] < stats.norm.ppf(true_share)
        said, borne_out = (np.column_stack([up, ~up]) for up in (says_up, says_up == agrees))
        rows.append(agreement.measures(said.astype(float), borne_out.astype(float), clusters))
    assert share_covering(rows, "", true_share) >= 0.9
    assert share_covering(rows, "excess_", true_share - 0.5) >= 0.9
    if true_share > 0.5 and runs != 3:  # they are not so wide as to say nothing
        assert np.mean([row["excess_low"] > 0 for row in rows]) > 0.7


@DEPENDENCE
def test_the_intervals_of_rewritten_numbers_cover_too(rng, runs, sway):
    positions, clusters = sampled_answers(rng, runs, 60)
    rows = []
    for _ in range(300):
        own, other = (np.exp(dependent_normals(rng, runs, sway)[positions]) for _ in range(2))
        rows.append(movement.measures(other, own, clusters))
    assert share_covering(rows, "", 1) >= 0.9
    assert share_covering(rows, "further_", 0.5) >= 0.9


@calibrates(Procedure.STUDENT)
@pytest.mark.parametrize("runs", [3, 10])
def test_a_plain_interval_covers_the_mean_of_one_hump(rng, runs):
    samples = rng.normal(9, 2, (600, runs)).round()
    intervals = [mean_interval(readings(sample), "time_to_peak") for sample in samples]
    assert coverage(intervals, 9) == pytest.approx(0.95, abs=0.025)


@calibrates(Procedure.TWO_HUMPS)
@pytest.mark.parametrize("runs", [5, 10, 40])
@pytest.mark.parametrize("bubble_rate", [0, 0.1, 0.4, 0.9])
def test_the_interval_of_rd_covers_even_if_the_runs_miss_a_hump(rng, groups, runs, bubble_rate):
    humps = modes_of("rd", groups[0].runs)
    samples = two_humps(rng, bubble_rate, (400, runs))
    intervals = [mean_interval(readings(sample), "rd", humps) for sample in samples]
    assert coverage(intervals, mean_rd(bubble_rate)) >= 0.93
    if runs == 40 and bubble_rate == 0.4:  # where both humps show, the widening costs little
        assert coverage(intervals, mean_rd(bubble_rate)) <= 0.98


def paired_outcomes(rng, rates, pairs, trials, is_coupled):
    """Whether each run has a bubble, by trial, arm and pair. Coupled runs share their luck."""
    luck = rng.random((trials, 1 if is_coupled else 2, pairs))
    return luck < np.array(rates)[:, None]


def as_pairs(treated, control):
    return [Pair(float(a), float(b), (0, 0)) for a, b in zip(treated, control, strict=True)]


@calibrates(Procedure.BONETT_PRICE, Procedure.PAIRED_TWO_HUMPS)
@pytest.mark.parametrize("pairs", [6, 20])
@pytest.mark.parametrize(("rates", "is_coupled"), [((0.6, 0.3), True), ((0.9, 0.1), False)])
def test_the_interval_of_an_effect_covers(rng, pairs, rates, is_coupled):
    of_bubbles = []
    of_rd = []
    for has_bubble in paired_outcomes(rng, rates, pairs, 250, is_coupled):
        rd = rd_of(rng, has_bubble)
        has_both_kinds = 0 < has_bubble.mean() < 1
        gap = rd[has_bubble].mean() - rd[~has_bubble].mean() if has_both_kinds else None
        of_bubbles.append(paired_interval("bubble", as_pairs(*has_bubble), None))
        of_rd.append(paired_interval("rd", as_pairs(*rd), gap))
    assert coverage(of_bubbles, rates[0] - rates[1]) >= 0.93
    assert coverage(of_rd, mean_rd(rates[0]) - mean_rd(rates[1])) >= 0.93


def test_the_interval_of_an_effect_between_calm_groups_is_not_widened(rng):
    trials = rng.normal([[0.3], [0.2]], 0.1, (500, 2, 5))
    intervals = [paired_interval("rd", as_pairs(*trial), None) for trial in trials]
    assert coverage(intervals, 0.1) == pytest.approx(0.95, abs=0.025)


@calibrates(Procedure.RULE_MARGIN)
def test_a_fitted_rules_margins_cover_its_weights():
    path = api.run_market(seats="150xrule:adaptive", noise=1, price_noise=2, periods=14, seed=1)
    series = Series.of(read_run(path))
    rules = [fit_rule(series, span) for span in series.spans]
    truth = {"price_weight": 0.65, "own_weight": 0.35, "fundamental_weight": 0, "trend": 0}
    covered = [
        abs(getattr(rule, term) - weight) <= rule.margin_of(term)
        for rule in rules
        for term, weight in truth.items()
    ]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.03)


# Tests


@calibrates(Procedure.MANN_WHITNEY)
@pytest.mark.parametrize("runs", [5, 20])
def test_like_groups_differ_in_5_percent_of_comparisons(rng, runs, monkeypatch):
    monkeypatch.setattr("gc.collect", lambda: 0)  # statsmodels calls it in each correction
    p_values = [
        p_value(readings(a), readings(b), Procedure.MANN_WHITNEY, "two-sided")
        for a, b in two_humps(rng, 0.4, (600, 2, runs))
    ]
    assert 0.02 <= np.mean(np.less_equal(p_values, 0.05)) <= 0.07
    families = np.reshape(p_values, (-1, 6))
    assert np.mean([min(holm(list(family))) <= 0.05 for family in families]) <= 0.1


@calibrates(Procedure.FISHER)
@pytest.mark.parametrize("runs", [5, 12])
def test_like_shares_differ_in_at_most_5_percent_of_comparisons(runs):
    samples = [readings([1] * count + [0] * (runs - count)) for count in range(runs + 1)]
    rejects = [
        [p_value(a, b, Procedure.FISHER, "two-sided") <= 0.05 for a in samples] for b in samples
    ]
    for share in (0.1, 0.3, 0.5):
        chances = stats.binom.pmf(range(runs + 1), runs, share)
        assert 0 < chances @ rejects @ chances <= 0.05


@pytest.mark.parametrize("test", [Procedure.FISHER, Procedure.MANN_WHITNEY])
def test_runs_that_fail_in_bubbles_make_no_difference_and_no_false_interval(rng, test):
    rejections = []
    intervals = []
    for whole, failing in rng.random((150, 2, 20)) < 0.7:
        has_failed = failing & (rng.random(20) < 0.8)
        undecided = [Undecided(Reason.UNFINISHED)] * has_failed.sum()
        survivors = Readings(readings(failing[~has_failed]).values, undecided)
        rejections.append(p_value(readings(whole), survivors, test, "two-sided") <= 0.05)
        intervals.append(mean_interval(survivors, "bubble"))
    assert np.mean(rejections) <= 0.05 and coverage(intervals, 0.7) >= 0.95


def share_speculative(rng, growth, noise):
    """Of bubbles in which ln(p - f) grows at this mean rate, with independent noise."""
    verdicts = []
    for rates in rng.normal(math.log(growth), noise, (400, 50)):
        prices = (60 + 60 * np.exp(rates.cumsum())).round(2)
        prices[np.maximum.accumulate(prices) > 955] = 60
        verdicts.append(
            bubble_measures(PricePath.whole(prices, [PAPER_ECONOMY] * 50)).get("speculative")
        )
    return Readings.of(verdicts).mean


@calibrates(Procedure.GROWTH)
def test_few_rational_bubbles_are_called_speculative_and_most_faster_ones_are(rng):
    for noise in (0.002, 0.02):
        assert 0.01 <= share_speculative(rng, 1.05, noise) <= 0.075
    assert share_speculative(rng, 1.2, 0.02) > 0.9


def persistent_prices(rng, persistence, periods, horizon, trials=500):
    """AR(1) prices around 60, and the rational forecast of each from `horizon` periods before."""
    gaps = signal.lfilter([1], [1, -persistence], rng.normal(size=(trials, periods + 100)))
    known = gaps[:, -periods - horizon : -horizon]
    return 60 + gaps[:, -periods:], 60 + persistence**horizon * known


def share_rejected(test, prices, forecasts, horizon=2):
    return np.mean([test.rejects(*run, horizon) for run in zip(prices, forecasts, strict=True)])


@calibrates(Procedure.BIAS_ROBUST)
@pytest.mark.parametrize("persistence", [0, 0.5, 0.8, 0.9])
@pytest.mark.parametrize(("periods", "horizon"), [(50, 2), (50, 1), (20, 2), (200, 2)])
def test_at_most_a_tenth_of_rational_forecasters_are_called_biased(
    rng, persistence, periods, horizon
):
    prices, forecasts = persistent_prices(rng, persistence, periods, horizon)
    rejected = share_rejected(BiasTest(), prices, forecasts, horizon)
    assert rejected <= 0.1
    assert rejected >= 0.01 or periods < 50


def test_most_biased_forecasters_are_called_biased(rng):
    prices, rational = persistent_prices(rng, 0.8, 50, 2, trials=200)
    error = np.std(prices - rational)
    assert share_rejected(BiasTest(), prices, rational + error) > 0.95
    assert share_rejected(BiasTest(), prices, 60 + 2 * (rational - 60)) > 0.75


@calibrates(Procedure.BIAS_CLASSIC, Procedure.BIAS_HC3, Procedure.BIAS_HAC)
@pytest.mark.parametrize(("errors", "most"), [("classic", 0.08), ("hc3", 0.09), ("hac", 0.15)])
def test_the_other_bias_tests_need_the_independence_that_they_state(rng, errors, most):
    test = BiasTest(errors=errors)
    independent = persistent_prices(rng, 0.3, 50, 1, trials=200)
    persistent = persistent_prices(rng, 0.9, 50, 2, trials=100)
    assert share_rejected(test, *independent, 1) <= most
    assert share_rejected(test, *persistent) > 0.15


# Power


def planned_runs(outlook):
    """The estimate and its interval, with over `MAX_RUNS` as infinite."""
    counts = [fewest_runs(partial(power, goal=GOAL), GOAL) for power in outlook[:3]]
    return [count or math.inf for count in counts]


def rejected_by_ranks(draw_a, draw_b, runs, trials):
    runs = min(runs, MAX_RUNS)
    test = stats.mannwhitneyu(draw_a((trials, runs)), draw_b((trials, runs)), axis=1)
    return np.mean(test.pvalue <= 0.05)


@pytest.mark.parametrize(("runs", "shift"), [(4, 3), (6, 2), (20, 0.9)])
def test_the_power_of_ranks_is_that_of_the_test_itself(rng, runs, shift):
    draws = (partial(rng.normal, mean, 1) for mean in (0, shift))
    assert shift_power(shift, runs, GOAL) == pytest.approx(
        rejected_by_ranks(*draws, runs, 1500), abs=0.06
    )


@calibrates(Procedure.POWER_FOR_A_GIVEN_EFFECT)
@pytest.mark.parametrize("pilot_runs", [5, 15])
@pytest.mark.parametrize("shape", ["one hump", "two humps"])
def test_studies_planned_for_a_given_effect_find_it_four_times_in_five(rng, pilot_runs, shape):
    if shape == "one hump":
        effect, truly_needed = 0.25, 264
        draw_a, draw_b = (partial(rng.normal, mean, 1) for mean in (0, effect))
    else:
        effect, truly_needed = mean_rd(0.7) - mean_rd(0.4), 57
        draw_a, draw_b = (partial(two_humps, rng, rate) for rate in (0.4, 0.7))
    outlooks = (pilot.for_a_given_difference(draw_a(pilot_runs), effect) for _ in range(100))
    plans = list(map(planned_runs, outlooks))
    powers = [rejected_by_ranks(draw_a, draw_b, runs, 10) for runs, _, _ in plans]
    assert np.mean(powers) == pytest.approx(0.8, abs=0.08)
    assert np.mean([low <= truly_needed <= high for _, low, high in plans]) >= 0.87


@pytest.mark.parametrize(("share", "effect"), [(0.2, 0.4), (0.9, -0.4)])
def test_studies_planned_for_a_given_change_of_share_find_it_four_times_in_five(share, effect):
    counts = [count for count in range(11) if 0 <= count / 10 + effect <= 1]
    pilots = [readings([1] * count + [0] * (10 - count)) for count in counts]
    plans = [planned_runs(pilot.for_a_given_change_of_share(sample, effect)) for sample in pilots]
    powers = [fisher_power(share, share + effect, runs, GOAL) for runs, _, _ in plans]
    weights = stats.binom.pmf(counts, 10, share)
    assert np.average(powers, weights=weights) == pytest.approx(0.8, abs=0.06)


@calibrates(Procedure.POWER_FOR_THE_PILOTS_EFFECT)
def test_studies_planned_for_the_pilots_own_difference_find_it_four_times_in_five(rng):
    draw_a, draw_b = (partial(rng.normal, mean, 1) for mean in (0, 1))
    pilots = ((list(draw_a(8)), list(draw_b(8))) for _ in range(100))
    plans = [planned_runs(pilot.for_the_pilots_difference(*groups)) for groups in pilots]
    powers = [
        rejected_by_ranks(draw_a, draw_b, runs, 10) for runs, _, _ in plans if runs < math.inf
    ]
    assert len(powers) > 70 and np.mean(powers) == pytest.approx(0.8, abs=0.08)
    assert np.mean([low <= 18 <= high for _, low, high in plans]) >= 0.93


def test_studies_planned_for_the_pilots_own_shares_find_them_four_times_in_five(rng):
    pilots = rng.random((30, 2, 12)) < [[0.2], [0.8]]
    outlooks = (pilot.for_the_pilots_shares(*map(readings, groups)) for groups in pilots)
    counts = [fewest_runs(partial(outlook.expected, goal=GOAL), GOAL) for outlook in outlooks]
    powers = [fisher_power(0.2, 0.8, runs, GOAL) for runs in counts if runs]
    assert np.mean(powers) == pytest.approx(0.8, abs=0.1)
