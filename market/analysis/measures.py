"""Every measure of one run, and of one seat in it. A measure that is undefined is `None`."""

from typing import Any

import numpy as np

from market import rules
from market.analysis import bubbles
from market.analysis.bias import BiasTest
from market.analysis.rule_fit import Rule, fit_rule
from market.analysis.series import Floats, Series
from market.bubble import first_bubble

Row = dict[str, Any]

PRICE_MEASURES = ("rd", "rdmax", "rad", "gd", "gad", "iqr", "std", "bubble", "bubble_mean")
SHAPE_MEASURES = ("start_period", "peak_period", "time_to_peak", "half_life", "speculative")
FORECAST_MEASURES = ("bias", "dispersion_error", "common_error", "earnings")
MEASURES = (*PRICE_MEASURES, *SHAPE_MEASURES, *FORECAST_MEASURES)
SEAT_MEASURES = ("earnings", "squared_error", "bias", "price_weight", "own_weight", "fundamental_weight", "trend")
MARKS = ("capped", "repeated", "clipped")


def measure_run(series: Series, bias: BiasTest) -> Row:
    found = measure_path(series.prices, series.forecasts, series.fundamental, series.settings.interest, bias)
    return found | {"periods": series.prices.size, "finished": series.finished} | {m: series.marks[m] for m in MARKS}


def measure_path(prices: Floats, forecasts: Floats, f: float, interest: float, bias: BiasTest) -> Row:
    row: Row = dict.fromkeys((*MEASURES, "category"))
    if prices.size:
        shape = first_bubble(prices.tolist(), f)
        row |= _mispricing(prices, f)
        row |= {"bubble": shape is not None, "category": bubbles.category(prices, f)}
        if shape:
            row |= {
                "start_period": shape.start,
                "peak_period": shape.peak,
                "time_to_peak": shape.peak - shape.start,
                "half_life": shape.half_life,
                "speculative": bubbles.is_speculative(prices, shape, f, interest),
            }
    if forecasts.size:
        verdicts = [verdict for own in forecasts.T if (verdict := bias.rejects(prices, own)) is not None]
        row |= {
            "bias": sum(verdicts) / len(verdicts) if verdicts else None,
            "dispersion_error": float(forecasts.var(axis=1).mean()),  # Equation 3
            "common_error": float(((forecasts.mean(axis=1) - prices) ** 2).mean()),
            "earnings": _mean_earnings(forecasts - prices[:, None]),
        }
    return row


def measure_seat(series: Series, seat: int, bias: BiasTest) -> Row:
    own, rule = series.forecasts[:, seat - 1], fit_rule(series, seat)
    return {
        "seat": seat,
        "model": series.settings.seat(seat).label,
        "earnings": _mean_earnings(own - series.prices),
        "squared_error": float(((own - series.prices) ** 2).mean()),
        "bias": bias.rejects(series.prices, own),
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


def _mean_earnings(errors: Floats) -> float:
    return sum(map(rules.earnings, errors.ravel().tolist())) / errors.size
