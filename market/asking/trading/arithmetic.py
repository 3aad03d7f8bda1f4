"""Writes out how a trading rule got its orders, so that a reader can check them by hand.

The rule is given its question again, with the seed that it had. Nothing is shown unless it then
sends the orders in the run file.
"""

from market.asking.moment import Moment
from market.asking.steps import Step, as_number, as_setting, as_term
from market.errors import InputError
from market.games.base import Rule
from market.games.moves import Move, Order
from market.games.trading import money
from market.games.trading.economy import TradingEconomy, as_trading
from market.games.trading.orders import MAX_LIMIT, orders_in_words
from market.games.trading.rules import opening_guess
from market.games.trading.view import TraderView, as_trader
from market.seats.base import Question
from market.seats.kinds.rule import RuleSeat
from market.text import counted


def explanation(moment: Moment) -> str:
    """Return a rule's working, a step to a line, or raise `InputError` if it gives other orders."""
    seat = moment.take_instant_seat()
    if not isinstance(seat, RuleSeat):
        return moment.answer.justification  # a kind of seat that has no working of its own
    question = moment.question(moment.attempts[-1].seed)
    view = as_trader(question.seen)
    move, justification = seat.rule.decide(view, question.economy, question.seed)
    given = orders_in_words(moment.answer.orders)
    if move != moment.answer.move:
        raise InputError(
            f"{moment.heading} chose to {given}, but its arithmetic now gives another answer "
            f"({orders_in_words(move.orders)}). Use the release that played the run, or a run file "
            "that is unedited."
        )

    model = moment.settings.model
    if model == "rule:zero-intelligence":
        steps = _steps_at_random(view, move)
        ending = justification
    else:
        steps = _steps_to_value(seat.rule, question, move.forecasts[0])
        steps += [_step_to_limit(order, move.forecasts[0], view) for order in move.orders]
        ending = f"So it chose to {given}."
    cash, shares = view.holding
    opening = (
        f"This seat is a rule. {seat.rule.descriptions[model]} It had {money.in_words(cash)} in "
        f"cash, and {counted(shares, 'share')}."
    )
    return "\n".join([opening, "", *map(str, steps), "", ending])


def _steps_to_value(rule: Rule, question: Question, forecast: float) -> list[Step]:
    """Return the steps to the rule's forecast, which is also what it takes a share to be worth."""
    if rule.options.model == "rule:fundamental":
        steps = _steps_to_fundamental(as_trading(question.economy))
    else:
        steps = [_step_of_trend(as_trader(question.seen), rule.options.gain, question.seed)]

    if rule.options.noise:
        value, noise = steps[-1].value, rule.noise_for(question.seed)
        name = f"Plus random noise, with a standard deviation of {rule.options.noise:g}"
        steps.append(Step(name, f"{as_number(value)} + {as_term(noise)}", value + noise))
    if not 0 <= steps[-1].value <= MAX_LIMIT:
        steps.append(Step(f"Kept within 0 and {MAX_LIMIT:,}", "", forecast))
    elif as_number(steps[-1].value) != as_number(forecast):
        steps.append(Step("Rounded to the cent", "", forecast))
    return steps


def _steps_to_fundamental(economy: TradingEconomy) -> list[Step]:
    """Return the formula of `TradingEconomy` in three steps."""
    periods_left = economy.periods - economy.period + 1
    dividend, buyback = as_setting(economy.mean_dividend), as_setting(economy.buyback)
    if economy.interest:
        interest = as_setting(economy.interest)
        discount = f"(1 + {interest}) ^ (-{periods_left})"
        dividends_sum = f"{dividend} x (1 - {discount}) / {interest}"
        buyback_sum = f"{buyback} x {discount}"
    else:
        dividends_sum = f"{dividend} x {periods_left}"
        buyback_sum = ""

    buyback_value = economy.buyback * (1 + economy.interest) ** -periods_left
    dividends_value = max(economy.fundamental - buyback_value, 0.0)
    total = f"{as_number(dividends_value)} + {as_number(buyback_value)}"
    name = f"What {counted(periods_left, 'more mean dividend')} would be worth now"
    return [
        Step(name, dividends_sum, dividends_value),
        Step("What the buy-back is worth now", buyback_sum, buyback_value),
        Step("Together, the fundamental", total, economy.fundamental),
    ]


def _step_of_trend(view: TraderView, gain: float, seed: int) -> Step:
    if not view.prices:
        low, high, guess = opening_guess(view, seed)
        return Step(f"With no price yet, a random guess from {low:.2f} to {high:.2f}", "", guess)
    last = view.prices[-1]
    if not view.trades[-1].volume:
        return Step("Nothing traded last period, so the last quote", "", last)
    before = view.prices[-2] if len(view.prices) > 1 else last
    p, q = as_number(last), as_number(before)
    formula = f"{p} + {as_setting(gain)} x ({p} - {q})"
    return Step("The last price, and its change carried on", formula, last + gain * (last - before))


def _step_to_limit(order: Order, value: float, view: TraderView) -> Step:
    cents_above_value = money.to_cents(order.limit) - money.to_cents(value)
    if order.side == "sell":
        if cents_above_value != 1:
            return Step("Its offer, at the highest limit allowed", "", order.limit)
        return Step("Its offer, a cent higher", f"{as_number(value)} + 0.01", order.limit)
    if cents_above_value != -1:
        return Step("Its bid, which is all its cash", "", view.holding.cash)
    return Step("Its bid, a cent lower", f"{as_number(value)} - 0.01", order.limit)


def _steps_at_random(view: TraderView, move: Move) -> list[Step]:
    value = view.economy.in_period(view.period).fundamental
    name = "Twice the value that its instructions give"
    steps = [Step(name, f"2 x {as_number(value)}", 2 * value)]
    for order in move.orders:
        bound = "that or its cash" if order.side == "buy" else "that"
        steps.append(Step(f"A random limit, from a cent up to {bound}", "", order.limit))
    return steps
