"""Every measure of one run, and of one seat in it.

A measure is `None` where it does not apply, and `Undecided` where the run does not settle it.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from market.analysis.measures import bubbles, learning
from market.analysis.measures.bias import BiasTest
from market.analysis.measures.prices import Floats, PricePath
from market.analysis.measures.rule_fit import Rule, fit_rule
from market.analysis.measures.series import Series
from market.analysis.measures.unknowns import (
    SHARE,
    UNBOUNDED,
    Bounds,
    Reason,
    Undecided,
    with_nulls,
)
from market.economy import Economy
from market.record.spans import Span
from market.record.state import RunState

Row = dict[str, Any]

DEVIATIONS = ("rd", "rdmax", "rad", "gd", "gad")
PRICE_MEASURES = (*DEVIATIONS, "iqr", "std", "bubble", "bubble_mean")
SHAPE_MEASURES = ("start_period", "peak_period", "time_to_peak", "half_life", "speculative")
FORECAST_MEASURES = ("bias", "dispersion_error", "common_error", "earnings")
PAPERS_MEASURES = (*PRICE_MEASURES, *SHAPE_MEASURES, *FORECAST_MEASURES)
MEASURES = (*PAPERS_MEASURES, *learning.MEASURES, "forecast_error")
SEAT_MEASURES = (
    "earnings",
    "squared_error",
    "bias",
    "price_weight",
    "own_weight",
    "fundamental_weight",
    "trend",
)
TABLE_2 = ("rd", "rdmax", "iqr", "bubble", "time_to_peak", "half_life", "speculative", "bias")
YES_OR_NO = ("bubble", "bubble_mean", "speculative", "converged")
SPEC_EVIDENCE = ("growth_rates", "speculative_p")
MARKS = ("capped", "repeated", "clipped")
CENT = 0.01


def limits(measure: str) -> Bounds:
    """The values that a measure, of a run or of a seat, can take in any market."""
    if measure in (*YES_OR_NO, "bias", "coordination"):
        return SHARE
    if measure in ("rd", "rdmax", "gd"):
        return Bounds(-1.0, math.inf)
    if measure == "earnings":
        return Bounds(0.0, Economy.best_payoff)
    if measure in Rule._fields:
        return UNBOUNDED
    return Bounds(0.0, math.inf)


def measure_run(series: Series, bias: BiasTest, *, so_far: bool = False) -> Row:
    """The measures of the periods that count, which may be `Undecided`.

    With `so_far`, an unfinished run's averages, such as RD, are those of the periods that it has.
    A yes or no stays undecided until the run has settled it.
    """
    skipped = series.since - 1
    row = _measure(series.path, series.forecasts[skipped:], bias, so_far)
    for name in ("start_period", "peak_period"):
        row[name] = _later(row[name], skipped)
    marks = {mark: None if series.marks is None else series.marks[mark] for mark in MARKS}
    progress = {"periods": series.prices.size, "finished": series.finished}
    return row | progress | marks | {"missed": series.missed}


def measure_path(
    prices: Floats, forecasts: Floats, course: Sequence[Economy], bias: BiasTest
) -> Row:
    """The measures of a whole path, null where undecided. `course` has each period's economy."""
    return with_nulls(_measure(PricePath.whole(prices, course), forecasts, bias, so_far=False))


def has_a_bubble(state: RunState) -> bool | None:
    """Whether a run has a bubble. `None` if that is undecided, or its economy has none."""
    path = Series.of(state).path
    verdict = bubbles.stays_above(path) if state.settings.base_economy.can_bubble else None
    return None if isinstance(verdict, Undecided) else verdict


def _later(period: int | Undecided | None, periods: int) -> int | Undecided | None:
    if isinstance(period, Undecided):
        low, high = period.bounds
        return Undecided(period.reason, Bounds(low + periods, high + periods))
    return None if period is None else period + periods


def _measure(path: PricePath, forecasts: Floats, bias: BiasTest, so_far: bool) -> Row:
    row: Row = dict.fromkeys((*MEASURES, "category", *SPEC_EVIDENCE))
    if not path.course:
        return row
    if path.is_finished or (so_far and path.prices.size):
        row |= _deviations(path.prices, path.fundamentals[: path.prices.size])
        row |= _spread(path.prices)
        row |= _forecast_measures(path.prices, forecasts, path.course[0], bias)
    else:
        row |= _undecided_averages(path, has_seats=forecasts.shape[1] > 0)
    row |= learning.convergence(path)
    if path.course[0].can_bubble:
        row |= bubbles.bubble_measures(path)
    if not path.fundamental_known:
        row |= {name: Undecided(Reason.NO_FUNDAMENTAL, limits(name)) for name in DEVIATIONS}
    return row


def _deviations(prices: Floats, fundamentals: Floats) -> Row:
    """How far the prices lie from the fundamental (the paper's A.4)."""
    deviations = (prices - fundamentals) / fundamentals
    row = {
        "rd": float(deviations.mean()),
        "rdmax": float(deviations.max()),
        "rad": float(np.abs(deviations).mean()),
    }
    if prices.min() > 0:
        logs = np.log(prices / fundamentals)
        row |= {"gd": float(np.expm1(logs.mean())), "gad": float(np.expm1(np.abs(logs).mean()))}
    return row


def _spread(prices: Floats) -> Row:
    lower, upper = np.percentile(prices, [25, 75])
    return {
        "iqr": float(upper - lower),
        "std": float(prices.std(ddof=1)) if prices.size > 1 else None,
    }


def _undecided_averages(path: PricePath, has_seats: bool) -> Row:
    """The averages of an unfinished run, each with the bounds that the rest of it leaves."""
    # A deviation is most extreme where the rest is at the bottom, the fundamental or the top.
    endings = [
        _deviations(path.completed(rest), path.fundamentals)
        for rest in (CENT, path.fundamentals, path.highest)
    ]
    bounds = dict.fromkeys(("iqr", "std"), Bounds(0.0, float(path.highest.max())))
    for name in endings[0]:
        values = [ending[name] for ending in endings]
        bounds[name] = Bounds(min(values), max(values))
    if has_seats:
        of_forecasts = (*FORECAST_MEASURES, *learning.AGREEMENT, "forecast_error")
        bounds |= {name: limits(name) for name in of_forecasts}
    return {name: Undecided(Reason.UNFINISHED, bounds[name]) for name in bounds}


def _forecast_measures(prices: Floats, forecasts: Floats, economy: Economy, bias: BiasTest) -> Row:
    if not np.isfinite(forecasts).any():
        return {}
    answered = np.isfinite(forecasts).any(axis=1)
    dispersion = float(np.nanvar(forecasts[answered], axis=1).mean())  # Equation 3
    common = float(((np.nanmean(forecasts[answered], axis=1) - prices[answered]) ** 2).mean())
    errors = forecasts - prices[:, None]
    biased = share_biased(prices, forecasts, economy.horizon, bias)
    return learning.agreement(forecasts, common, dispersion) | {
        "bias": Undecided(Reason.TOO_SHORT) if biased is None else biased,
        "forecast_error": float(np.nanmean(np.abs(errors))),
        "dispersion_error": dispersion,
        "common_error": common,
        "earnings": _mean_earnings(errors, economy),
    }


def share_biased(prices: Floats, forecasts: Floats, horizon: int, bias: BiasTest) -> float | None:
    """The share of biased seats, leaving out any that missed too many forecasts to be tested.

    `None` if the run itself is too short for the test.
    """
    verdicts = [bias.rejects(prices, of_one_seat, horizon) for of_one_seat in forecasts.T]
    if None in verdicts and not bias.can_tell(prices.size, horizon):
        return None
    tested = len(verdicts) - verdicts.count(None)
    return verdicts.count(True) / tested if tested else None


def measure_span(series: Series, span: Span, bias: BiasTest) -> Row:
    """The measures of the forecasts that the span's occupant made."""
    scored = series.scored(span)
    prices = series.prices[scored]
    forecasts = series.forecasts[scored, span.seat - 1]
    errors = (forecasts - prices)[np.isfinite(forecasts)]
    p = bias.p_value(prices, forecasts, span.horizon)
    rule = fit_rule(series, span)
    return {
        "forecasts": errors.size,
        "earnings": _mean_earnings(errors, series.settings.base_economy) if errors.size else None,
        "squared_error": float((errors**2).mean()) if errors.size else None,
        "bias": None if p is None else p < bias.level,
        "bias_p": p,
        **(rule._asdict() if rule else dict.fromkeys(Rule._fields)),
    }


def _mean_earnings(errors: Floats, economy: Economy) -> float:
    made = errors[np.isfinite(errors)]
    return sum(map(economy.payoff, made.tolist())) / made.size
