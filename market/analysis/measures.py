"""Every measure of one run, and of one seat in it. A measure that is undefined is `None`."""

from typing import Any

import numpy as np

from market.analysis import bubbles
from market.analysis.bias import BiasTest
from market.analysis.rule_fit import Rule, fit_rule
from market.analysis.series import Floats, Series
from market.bubble import first_bubble
from market.economy import Economy
from market.record.spans import Span

Row = dict[str, Any]

PRICE_MEASURES = ("rd", "rdmax", "rad", "gd", "gad", "iqr", "std", "bubble", "bubble_mean")
SHAPE_MEASURES = ("start_period", "peak_period", "time_to_peak", "half_life", "speculative")
FORECAST_MEASURES = ("bias", "dispersion_error", "common_error", "earnings")
MEASURES = (*PRICE_MEASURES, *SHAPE_MEASURES, *FORECAST_MEASURES)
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
YES_OR_NO = ("bubble", "bubble_mean", "speculative")
SPEC_EVIDENCE = ("growth_rates", "speculative_p")
MARKS = ("capped", "repeated", "clipped")


def measure_run(series: Series, bias: BiasTest) -> Row:
    found = measure_path(series.prices, series.forecasts, series.settings.economy, bias)
    marks = {mark: None if series.marks is None else series.marks[mark] for mark in MARKS}
    return (
        found
        | {"periods": series.prices.size, "finished": series.finished}
        | marks
        | {"missed": series.missed}
    )


def measure_path(prices: Floats, forecasts: Floats, economy: Economy, bias: BiasTest) -> Row:
    f = economy.fundamental
    row: Row = dict.fromkeys((*MEASURES, "category", *SPEC_EVIDENCE))
    if prices.size:
        shape = first_bubble(prices.tolist(), f)
        row |= _mispricing(prices, f)
        row |= {"bubble": shape is not None, "category": bubbles.category(prices, f)}
        if shape:
            growth = bubbles.growth_test(prices, shape, economy)
            row |= {
                "start_period": shape.start,
                "peak_period": shape.peak,
                "time_to_peak": shape.peak - shape.start,
                "half_life": shape.half_life,
                "speculative": growth.speculative,
                "growth_rates": growth.rates,
                "speculative_p": growth.p,
            }
    if np.isfinite(forecasts).any():
        answered = np.isfinite(forecasts).any(axis=1)
        row |= {
            "bias": share_biased(prices, forecasts, bias),
            "dispersion_error": float(np.nanvar(forecasts[answered], axis=1).mean()),  # Equation 3
            "common_error": float(
                ((np.nanmean(forecasts[answered], axis=1) - prices[answered]) ** 2).mean()
            ),
            "earnings": _mean_earnings(forecasts - prices[:, None], economy),
        }
    return row


def share_biased(prices: Floats, forecasts: Floats, bias: BiasTest) -> float | None:
    verdicts = [
        verdict for own in forecasts.T if (verdict := bias.rejects(prices, own)) is not None
    ]
    return verdicts.count(True) / len(verdicts) if verdicts else None


def measure_span(series: Series, span: Span, bias: BiasTest) -> Row:
    """From the forecasts that the span's occupant made."""
    scored = span.scored(series.prices.size)
    prices = series.prices[scored]
    own = series.forecasts[scored, span.seat - 1]
    errors = (own - prices)[np.isfinite(own)]
    p = bias.p_value(prices, own)
    rule = fit_rule(series, span)
    return {
        "forecasts": errors.size,
        "earnings": _mean_earnings(errors, series.settings.economy) if errors.size else None,
        "squared_error": float((errors**2).mean()) if errors.size else None,
        "bias": None if p is None else p < bias.level,
        "bias_p": p,
        **(rule._asdict() if rule else dict.fromkeys(Rule._fields)),
    }


def _mispricing(prices: Floats, f: float) -> Row:
    """The paper's A.4."""
    deviations = (prices - f) / f
    logs = np.log(prices / f) if prices.min() > 0 else None
    lower, upper = np.percentile(prices, [25, 75])
    return {
        "rd": float(deviations.mean()),
        "rdmax": float(deviations.max()),
        "rad": float(np.abs(deviations).mean()),
        "gd": None if logs is None else float(np.expm1(logs.mean())),
        "gad": None if logs is None else float(np.expm1(np.abs(logs).mean())),
        "iqr": float(upper - lower),
        "std": float(prices.std(ddof=1)) if prices.size > 1 else None,
        "bubble_mean": bool(prices.mean() > 2 * f),
    }


def _mean_earnings(errors: Floats, economy: Economy) -> float:
    made = errors[np.isfinite(errors)]
    return sum(map(economy.payoff, made.tolist())) / made.size
