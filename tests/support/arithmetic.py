"""Checks the working of a rule or a stand-in as a reader with a calculator would."""

import re

import pytest

STEP = re.compile(r"[^:]+: (?:(?P<expression>[-+x/^(). \d]+) = )?(?P<value>-?[\d.]+)")
ROUNDING = 0.001


def check_working(text, recorded_forecast):
    """Assert that each sum is right, and that the last gives the forecast. Return the sums."""
    _opening, steps, ending = text.split("\n\n")
    expressions = []
    for line in steps.splitlines():
        step = STEP.fullmatch(line)
        value = float(step["value"])
        if step["expression"]:
            expressions.append(step["expression"])
            result = eval(step["expression"].replace("x", "*").replace("^", "**"))
            assert result == pytest.approx(value, abs=ROUNDING), line
    assert value == pytest.approx(recorded_forecast, abs=0.005 + ROUNDING), text
    assert f"{recorded_forecast:.2f}" in ending
    return expressions
