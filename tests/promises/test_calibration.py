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
from market.analysis.inference.crossing import find_crossing
from market.analysis.inference.equivalence import means_equivalence, shares_equivalence
from market.analysis.inference.intervals import mean_interval, modes_of
from market.analysis.inference.power import MAX_RUNS, Goal, fewest_runs, fisher_power, shift_power
from market.analysis.inference.share_difference import p_paired_shares, p_unpaired_shares
from market.analysis.inference.two_groups import p_value
from market.analysis.inference.variance_share import variance_share
from market.analysis.inference.variety import entropy_interval, spread_interval
from market.analysis.measures import published
from market.analysis.measures.bias import BiasTest
from market.analysis.measures.bubbles import bubble_measures
from market.analysis.measures.prices import PricePath
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rule_fit import fit_rule
from market.analysis.measures.series import Series
from market.analysis.measures.unknowns import Bounds, Readings, Reason, Undecided
from market.analysis.tables.by_name import TABLES, make_table
from market.analysis.tables.compare import compare_with_first
from market.analysis.tables.comparisons import compare_groups
from market.analysis.tables.distance import Profile, distance_interval
from market.analysis.tables.effects import Pair, paired_interval
from market.games.forecasting.economy import PAPER_ECONOMY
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


@pytest.fixture(scope="module")
def trading_runs(tmp_path_factory):
    path = api.run_market("trading", seed=1, out=tmp_path_factory.mktemp("trading") / "t.jsonl")
    return [Series.of(read_run(path))]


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
    tables.append(compare_groups(groups, ["rd", "bubble"], "two-sided", None, True, equivalent=0.5))
    tables.append(make_table("variance", groups, against="seats"))
    tables.append(make_table("tipping", groups, against="seats"))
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


# The mean and the standard deviation of a bubble's RAD. The first is that of the people in Henning
# et al., and the second that of six trend followers with a little noise.
TRADING_BUBBLES = [(1.3, 0.3), (19.0, 10.0)]


def trading_rads(rng, bubble, rate, size):
    """The calm runs are like those of the models in Henning et al."""
    mean, sd = bubble
    bubbles = rng.gamma((mean / sd) ** 2, sd**2 / mean, size)
    return np.where(rng.random(size) < rate, bubbles, rng.normal(0.1, 0.03, size))


@calibrates(Procedure.TRADING_TWO_HUMPS)
@pytest.mark.parametrize("runs", [3, 10, 40])
@pytest.mark.parametrize("bubble", TRADING_BUBBLES)
@pytest.mark.parametrize("rate", [0, 0.1, 0.4, 0.9])
def test_the_interval_of_a_trading_markets_rad_covers(rng, trading_runs, runs, bubble, rate):
    humps = modes_of("rad", trading_runs)
    samples = trading_rads(rng, bubble, rate, (400, runs))
    intervals = [mean_interval(readings(sample), "rad", humps) for sample in samples]
    assert {interval.procedure for interval in intervals} == {Procedure.TRADING_TWO_HUMPS}
    assert coverage(intervals, 0.1 * (1 - rate) + bubble[0] * rate) >= 0.93


@calibrates(Procedure.TRADING_SPREAD)
@pytest.mark.parametrize("runs", [6, 30])
@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_the_interval_of_a_trading_markets_spread_covers(rng, trading_runs, runs, rate):
    mean, sd = bubble = TRADING_BUBBLES[1]
    humps = modes_of("rd", trading_runs)
    samples = trading_rads(rng, bubble, rate, (300, runs)).tolist()
    variance = rate * sd**2 + (1 - rate) * 0.03**2 + rate * (1 - rate) * (mean - 0.1) ** 2
    intervals = [spread_interval(values, humps) for values in samples]
    assert coverage(intervals, math.sqrt(variance)) >= 0.93


def test_the_bubble_that_trading_runs_may_have_missed_is_as_large_as_their_cash_allows():
    terms = {"cash": [50, 700], "shares": [4, 2], "dividends": 1, "interest": 0, "buyback": 8}
    runs = [Series.of(read_run(api.run_market("trading", periods=2, **terms)))]
    # The fundamental is 10 and then 9, and the richest seat has 700 and then 702.
    assert modes_of("rad", runs) == pytest.approx((0, (690 + 693) / (10 + 9)))
    assert modes_of("peak_price", runs) == (0, 702)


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


# Variety, distance and tipping points


@calibrates(Procedure.ENTROPY)
@pytest.mark.parametrize("runs", [5, 20])
def test_the_entropys_interval_covers_even_and_lopsided_shares(rng, runs):
    table_8 = [0.3, 0.18, 0.3, 0.12, 0.1, 0]
    for shares in ([1 / 6] * 6, [0.9] + [0.02] * 5, table_8, *rng.dirichlet([0.4] * 6, 3)):
        samples = rng.multinomial(runs, shares, 120).tolist()
        truth = stats.entropy(shares, base=2) - 1e-9
        assert coverage(map(entropy_interval, samples), truth) >= 0.93
    assert entropy_interval([20, 0, 0, 0, 0, 0]).bounds.high < 1.25


@calibrates(Procedure.SPREAD, Procedure.SPREAD_TWO_HUMPS)
@pytest.mark.parametrize("runs", [6, 30])
def test_the_interval_for_a_spread_covers_it(rng, runs):
    normal = [spread_interval(values, None) for values in rng.normal(0, 2, (300, runs))]
    assert 0.92 <= coverage(normal, 2) <= 0.995
    for rate in (0.03, 0.15, 0.5, 0.9):
        samples = two_humps(rng, rate, (150, runs)).tolist()
        intervals = [spread_interval(values, Bounds(0, 6)) for values in samples]
        assert coverage(intervals, math.sqrt(rd_variance(rate))) >= 0.93


def rd_variance(rate):
    return rate * 1.5**2 + (1 - rate) * 0.2**2 + rate * (1 - rate) * (BUBBLE_RD - CALM_RD) ** 2


@calibrates(Procedure.DISTANCE)
@pytest.mark.parametrize(("rate", "target_rate"), [(0.1, 0.8), (0.5, 0.5), (0.95, 0.05)])
def test_a_distances_interval_covers_it(rng, groups, rate, target_rate):
    def measures(rd, bubble):
        return {"rd": rd, "rdmax": 2.5 * rd, "iqr": 100 * rd, "bubble": bubble}

    def profile(rate):
        has_bubble = rng.random(15) < rate
        intervals = {}
        for name, values in measures(np.abs(rd_of(rng, has_bubble)), has_bubble).items():
            humps = modes_of(name, groups[0].runs)
            intervals[name] = mean_interval(readings(values), name, humps).bounds
        return Profile({}, intervals, 60)

    ends = [published.position(measures(mean_rd(p), p), 60) for p in (rate, target_rate)]
    truth = np.linalg.norm(ends[0] - ends[1])
    intervals = [distance_interval(profile(rate), profile(target_rate)) for _ in range(60)]
    assert np.mean([low <= truth <= high for low, high in intervals]) >= 0.95
    assert (np.median([low for low, _ in intervals]) > 0) == (truth > 0)


def draws_with_shared_seeds(rng, runs, cells, shared):
    """Return normal draws by seed and cell. `shared` is the correlation within a seed."""
    of_seeds = math.sqrt(shared) * rng.normal(size=(runs, 1))
    return of_seeds + math.sqrt(1 - shared) * rng.normal(size=(runs, cells))


@calibrates(Procedure.CROSSING)
@pytest.mark.parametrize("shared", [0, 0.95])
@pytest.mark.parametrize("steepness", [0.3, 1.5, 50, -1.5])
def test_a_crossings_interval_covers_it_however_steep_and_whatever_seeds_share(
    rng, shared, steepness
):
    truth = 2.98
    rates = stats.norm.cdf(steepness * (np.arange(7) - truth))
    crossings = []
    for _ in range(100):
        bubbles = draws_with_shared_seeds(rng, 17, 7, shared) < stats.norm.ppf(rates)
        crossings.append(find_crossing(dict(enumerate(map(readings, bubbles.T)))))
    found = [crossing for crossing in crossings if crossing.value is not None]
    assert len(found) >= 85
    assert np.mean([low <= truth <= high for _, _, (low, high), *_ in found]) >= 0.93
    assert np.mean([crossing.value for crossing in found]) == pytest.approx(truth, abs=0.5)


# Shares of variance


def simulated_shares(rng, rates, runs, shared, measure, count):
    results = []
    while len(results) < count:
        bubbles = draws_with_shared_seeds(rng, runs, len(rates), shared) < stats.norm.ppf(rates)
        values = rd_of(rng, bubbles) if measure == "rd" else bubbles.astype(float)
        if np.ptp(values):
            results.append(variance_share([dict(enumerate(cell)) for cell in values.T], True))
    return results


@pytest.fixture
def few_permutations(monkeypatch):
    monkeypatch.setattr("market.analysis.inference.variance_share.PERMUTATIONS", 99)


@calibrates(Procedure.PERMUTATION)
@pytest.mark.parametrize("shared", [0, 0.7])
def test_a_setting_without_effect_gets_no_share_and_is_seldom_rejected(
    rng, few_permutations, shared
):
    # Two runs give no interval, which keeps this quick. A plain R squared would be 0.44.
    results = simulated_shares(rng, [0.5] * 5, 2, shared, "rd", 300)
    assert np.mean([result.p <= 0.05 for result in results]) <= 0.075
    assert np.mean([result.share for result in results]) == pytest.approx(0, abs=0.06)


@calibrates(Procedure.VARIANCE_SHARE)
@pytest.mark.parametrize(
    ("rates", "runs", "shared", "measure"),
    [
        ([0.1, 0.9], 5, 0, "bubble"),
        ([0.05, 0.05, 0.05, 0.05, 0.5], 15, 0.6, "bubble"),
        ([0.2, 0.3, 0.5, 0.7, 0.8], 4, 0.6, "rd"),
        ([0.2, 0.3, 0.5, 0.7, 0.8], 12, 0, "rd"),
    ],
)
def test_a_share_of_variance_is_unbiased_and_its_interval_covers_it(
    rng, few_permutations, rates, runs, shared, measure
):
    rates = np.array(rates)
    between, within = rates.var(), np.mean(rates * (1 - rates))
    if measure == "rd":
        between, within = mean_rd(rates).var(), rd_variance(rates).mean()
    truth = between / (between + within)
    results = simulated_shares(rng, rates, runs, shared, measure, 70)
    assert np.mean([low <= truth <= high for _, (low, high), _ in results]) >= 0.92
    assert np.mean([result.share for result in results]) == pytest.approx(truth, abs=0.07)


# Equivalence


def decided(values):
    return [Bounds(float(value), float(value)) for value in values]


@calibrates(Procedure.ALIKE_MEANS, Procedure.ALIKE_PAIRED_MEANS)
@pytest.mark.parametrize("is_paired", [False, True])
def test_means_a_margin_apart_are_called_alike_in_one_study_of_twenty(rng, is_paired):
    called_alike = []
    for _ in range(600):
        a, b = draws_with_shared_seeds(rng, 12, 2, 0.6 * is_paired).T
        test = means_equivalence(decided(a + 2), decided(b), 2, is_paired, None)
        assert (test.p < 0.05) == (test.interval.low > -2 and test.interval.high < 2)
        called_alike.append(test.p < 0.05)
    assert 0.03 <= np.mean(called_alike) <= 0.075


@calibrates(Procedure.ALIKE_TWO_HUMPS, Procedure.ALIKE_PAIRED_TWO_HUMPS)
@pytest.mark.parametrize("is_paired", [False, True])
@pytest.mark.parametrize("rates", [(0.15, 0.02), (0.7, 0.3)])
def test_a_few_missed_bubbles_do_not_make_groups_alike(rng, is_paired, rates):
    margin = mean_rd(rates[0]) - mean_rd(rates[1])
    p_values = []
    for _ in range(250):
        bubbles = draws_with_shared_seeds(rng, 15, 2, 0.8 * is_paired) < stats.norm.ppf(rates)
        a, b = map(decided, rd_of(rng, bubbles).T)
        p_values.append(means_equivalence(a, b, margin, is_paired, Bounds(CALM_RD, BUBBLE_RD)).p)
    assert np.mean(np.array(p_values) < 0.05) <= 0.07


def outcomes(yes, runs):
    return [1] * yes + [0] * (runs - yes)


@calibrates(Procedure.ALIKE_SHARES)
@pytest.mark.parametrize("margin", [0.15, 0.4])
def test_shares_a_margin_apart_are_seldom_called_alike(margin):
    n, m = 14, 20
    passes = np.zeros((n + 1, m + 1))
    for x, y in np.ndindex(passes.shape):
        passes[x, y] = p_unpaired_shares(outcomes(x, n), outcomes(y, m), margin) < 0.05
    sizes = []
    for share in np.linspace(0, 1 - margin, 40):
        chances = stats.binom.pmf(range(n + 1), n, share + margin)
        sizes.append(chances @ passes @ stats.binom.pmf(range(m + 1), m, share))
    assert 0.035 <= max(sizes) <= 0.0505
    assert shares_equivalence(decided([0] * 300), decided([0] * 250), 0.05, False).p < 0.001


@calibrates(Procedure.ALIKE_PAIRED_SHARES)
@pytest.mark.parametrize("margin", [0.1, 0.4])
def test_paired_shares_a_margin_apart_are_seldom_called_alike(margin):
    n = 22
    passing = []
    for ups, downs in np.ndindex(n + 1, n + 1):
        first, second = outcomes(ups, n), outcomes(downs, n)[::-1]
        if ups + downs <= n and p_paired_shares(first, second, margin) < 0.05:
            passing.append((ups, downs, n - ups - downs))
    sizes = []
    for down in np.linspace(1e-6, (1 - margin) / 2 - 1e-6, 40):
        chances = [down + margin, down, 1 - 2 * down - margin]
        sizes.append(stats.multinomial.pmf(passing, n, chances).sum())
    assert 0.035 <= max(sizes) <= 0.0505
