"""Writes out how a rule or a stand-in got its forecast, so that a reader can check it by hand.

A seat's own justification rounds its numbers to cents, and a stand-in's has no sum at all. So the
seat is given its question again, with the seed that it had, and each step is written with enough
digits. Nothing is shown unless the last step gives the forecast in the run file.
"""

import math
from typing import TYPE_CHECKING

from market.asking.moment import Moment
from market.asking.steps import Step, as_factor, as_number, as_setting, as_term
from market.errors import InputError
from market.games.forecasting import heuristics
from market.games.forecasting.economy import AssetEconomy, as_forecasting
from market.games.forecasting.rules import ForecastRule
from market.seats.base import Question
from market.seats.kinds.rule import RuleSeat, RuleSettings

if TYPE_CHECKING:
    from market.seats.stand_in.analogues import Guess
    from market.seats.stand_in.seat import StandInSeat

HALF_A_CENT = 0.005 + 1e-9
"""A stand-in rounds its forecast to a cent."""


def explanation(moment: Moment) -> str:
    """Return a rule's or a stand-in's working, a step to a line.

    Raises `InputError` if a stand-in's file has gone or changed, or the working gives another
    forecast than the recorded one.
    """
    seat = moment.take_instant_seat()
    question = moment.question(moment.attempts[-1].seed)
    if isinstance(seat, RuleSeat) and isinstance(seat.rule, ForecastRule):
        assert isinstance(moment.settings, RuleSettings)
        opening = f"This seat is a rule. {seat.rule.descriptions[moment.settings.model]}"
        steps = _steps_of_rule(seat.rule, moment.settings, question)
    else:
        # Imported late, because it loads numpy.
        from market.seats.stand_in.seat import StandInSeat

        if not isinstance(seat, StandInSeat):
            return moment.answer.justification  # a kind of seat that has no working of its own
        opening = f"This seat is a stand-in. It said: {moment.answer.justification}"
        steps = _steps_of_stand_in(seat, question)

    unclipped = steps[-1].value
    clipped = min(max(unclipped, 0.0), question.cap)
    if clipped != unclipped:
        steps.append(Step(f"Kept within 0 and the cap of {question.cap:g}", "", clipped))
    if abs(clipped - moment.forecast) > HALF_A_CENT:
        raise InputError(
            f"{moment.heading} forecast {moment.forecast:.2f}, but its arithmetic now gives "
            f"{clipped:.2f}. Use the release that played the run, or a run file that is unedited."
        )
    ending = f"So it forecast {moment.forecast:.2f} for period {moment.target}."
    return "\n".join([opening, "", *map(str, steps), "", ending])


def _steps_of_rule(rule: ForecastRule, settings: RuleSettings, question: Question) -> list[Step]:
    value = rule.apply(question.seen, question.economy, question.seed).value
    economy = question.economy
    if settings.model == "rule:fundamental":
        if isinstance(economy, AssetEconomy):
            division = f"{as_setting(economy.dividend)} / {as_setting(economy.interest)}"
            steps = [Step("Dividend over interest rate", division, value)]
        else:
            steps = [Step("The fundamental", "", value)]
    elif question.seen.period == 1:
        low, high = as_forecasting(economy).opening_range
        steps = [Step(f"With no price yet, a random guess from {low} to {high}", "", value)]
    elif settings.model == "rule:switching":
        steps = _steps_of_switching(rule.switching, value)
    else:
        steps = _steps_from_prices(settings, question, value)

    if settings.noise:
        noise = rule.noise_for(question.seed)
        name = f"Plus random noise, with a standard deviation of {settings.noise:g}"
        steps.append(Step(name, f"{as_number(value)} + {as_term(noise)}", value + noise))
    return steps


def _steps_from_prices(settings: RuleSettings, question: Question, value: float) -> list[Step]:
    """Return the steps of a rule with one formula. `heuristics.py` has the same formulas."""
    seen = question.seen
    p, q = map(as_number, heuristics.last_two(seen.prices))
    match settings.model.removeprefix("rule:"):
        case "naive":
            return [Step("The last price", "", value)]
        case "adaptive":
            blend = f"0.65 x {p} + 0.35 x {as_number(seen.forecasts[-1])}"
            return [Step("The last price and its last forecast", blend, value)]
        case "anchor":
            total = math.fsum(seen.prices)
            mean = total / len(seen.prices)
            formula = f"0.5 x ({as_number(mean)} + {p}) + ({p} - {q})"
            return [
                Step("The mean price", f"{as_number(total)} / {len(seen.prices)}", mean),
                Step("The midpoint, plus the last change", formula, value),
            ]
        case "weak-trend":
            gain = heuristics.WEAK_GAIN
        case "strong-trend":
            gain = heuristics.STRONG_GAIN
        case _:  # "trend"
            gain = settings.gain
    formula = f"{p} + {as_setting(gain)} x ({p} - {q})"
    return [Step("The last price, and its change carried on", formula, value)]


def _steps_of_switching(switching: heuristics.Switching, value: float) -> list[Step]:
    steps = []
    for name, weight, forecast in switching.mixture():
        product = f"{as_factor(weight, of=forecast)} x {as_term(forecast)}"
        steps.append(Step(f"Weight and forecast of the {name} rule", product, weight * forecast))
    total = " + ".join(as_term(step.value) for step in steps)
    return [*steps, Step("Together", total, value)]


def _steps_of_stand_in(seat: "StandInSeat", question: Question) -> list[Step]:
    decision = seat.decide(question)
    if decision.guess:
        return _steps_of_analogy(seat, question, decision.guess)
    if question.seen.period == 1:
        return [Step("Its opening forecast, at this market's scale", "", decision.forecasts[-1])]
    p, q = heuristics.last_two(question.seen.prices)
    formula = f"{as_number(p)} + ({as_number(p)} - {as_number(q)})"
    return [Step("The last price, and its change carried on", formula, p + (p - q))]


def _steps_of_analogy(seat: "StandInSeat", question: Question, guess: "Guess") -> list[Step]:
    """Return the three terms at the top of `analogues.py` as prices and factors, not as logs."""
    from market.seats.stand_in.situations import log_multiple

    seen = question.seen
    fundamental = seen.economy.fundamental
    price_weight, forecast_weight = seat.analogues.anchor
    # Going through `log_multiple` raises a value near zero, as the stand-in did.
    price = fundamental * math.exp(log_multiple(seen.prices[-1], fundamental))
    last_forecast = fundamental * math.exp(log_multiple(seen.forecasts[-1], fundamental))
    ingredients = [
        ("the last price", price, price_weight),
        ("its last forecast", last_forecast, forecast_weight),
        ("the fundamental", fundamental, 1 - price_weight - forecast_weight),
    ]

    names = []
    powers = []
    anchor = 1.0
    for name, value, weight in ingredients:
        if weight:
            names.append(name)
            powers.append(f"{as_number(value)} ^ {as_setting(weight)}")
            anchor *= value**weight
    moved = anchor * math.exp(guess.move)
    corrected = fundamental * math.exp(guess.suggestion)
    return [
        Step(f"It starts from {' and '.join(names)}", " x ".join(powers), anchor),
        _scaling("It makes the recorded move", anchor, moved),
        _scaling("It corrects for how the two situations differ", moved, corrected),
    ]


def _scaling(name: str, before: float, after: float) -> Step:
    return Step(name, f"{as_number(before)} x {as_factor(after / before, of=before)}", after)
