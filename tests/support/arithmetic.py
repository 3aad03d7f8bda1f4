"""Checks the working of a rule or a stand-in as a reader with a calculator would."""

import re

import pytest

from market.games.trading.orders import orders_in_words

STEP = re.compile(r"[^:]+: (?:(?P<expression>[-+x/^(). \d]+) = )?(?P<value>-?[\d.]+)")
ROUNDING = 0.001


def check_working(text, recorded_forecast):
    """Assert that each sum is right, and that the last gives the forecast. Return the sums."""
    _opening, steps, ending = text.split("\n\n")
    expressions, values = _check_sums(steps)
    assert values[-1] == pytest.approx(recorded_forecast, abs=0.005 + ROUNDING), text
    assert f"{recorded_forecast:.2f}" in ending
    return expressions


def check_traders_working(text, answer):
    """Assert that each sum is right, and that the last steps give the forecast and the limits."""
    _opening, steps, ending = text.split("\n\n")
    _, values = _check_sums(steps)
    recorded = [*answer.move.forecasts, *(order.limit for order in answer.orders)]
    assert values[len(values) - len(recorded) :] == recorded, text
    assert ending.endswith(f"{orders_in_words(answer.orders)}.")


def _check_sums(steps):
    expressions = []
    values = []
    for line in steps.splitlines():
        step = STEP.fullmatch(line)
        value = float(step["value"])
        values.append(value)
        if step["expression"]:
            expressions.append(step["expression"])
            result = eval(step["expression"].replace("x", "*").replace("^", "**"))
            assert result == pytest.approx(value, abs=ROUNDING), line
    return expressions, values
