"""The trading game's part of a shared page: orders, holdings and curves. trading.js shows it."""

from collections import defaultdict
from statistics import fmean

from market.analysis.story.large_markets import colour_numbers
from market.analysis.story.trading.curves import view_of_curves
from market.analysis.story.trading.period import TradingPeriod, trading_period
from market.analysis.story.words import informative_name
from market.games.moves import Order
from market.games.trading.economy import as_trading
from market.games.trading.orders import orders_in_words
from market.record.marks import Mark
from market.record.state import RunState
from market.settings.market import MarketSettings
from market.text import numbers_in_words
from spirits_tui.web.share.periods import Fields, commentary, pane, without_blanks

CREDIT = (
    "whose call market follows Henning et al. (2025, arXiv 2502.15800) and, where a share's value "
    "falls, Haruvy, Lahav and Noussair (2007)"
)
NOTE_BY_MARK: dict[Mark, str] = {"filled": "The person gave no answer, so the seat sent no orders."}


def terms_of(settings: MarketSettings) -> list[tuple[str, str]]:
    economy = as_trading(settings.base_economy)

    def dealt(amounts: tuple[float, ...]) -> str:
        listed = ", ".join(map(numbers_in_words, amounts))
        return f"{listed}, dealt to the seats in turn" if len(amounts) > 1 else listed

    dividend = " or ".join(map(numbers_in_words, economy.dividends))
    if len(economy.dividends) > 1:
        dividend += ", each equally likely"
    return [
        ("Opening cash", dealt(economy.cash)),
        ("Opening shares", dealt(economy.shares)),
        ("Dividend a period", dividend),
        ("Interest on cash", f"{100 * economy.interest:.12g}% a period"),
        ("Buy-back of a share at the end", numbers_in_words(economy.buyback)),
    ]


def periods_of(state: RunState) -> list[Fields]:
    """Describe each period that has a price."""
    return [_period(state, period) for period in range(1, len(state.prices) + 1)]


def _period(state: RunState, period: int) -> Fields:
    facts = trading_period(state, period)
    trade = state.trades[period - 1]
    colour_by_seat = colour_numbers(state.settings_in(period))
    richest, poorest = max(trade.wealth), min(trade.wealth)
    seats = []
    for number, seat in state.seats.items():
        answer = seat.answers[period - 1]
        own = trade.of_seat(number)
        net_purchases = facts.bought.get(number, 0) - facts.sold.get(number, 0)
        cells = {
            "name": informative_name(answer.occupant.title),
            "orders": list(map(_order_and_fill, answer.orders, own.fills)),
            "traded": f"{net_purchases:+,}" if net_purchases else "",
            "cash": f"{own.cash:,.2f}",
            "shares": f"{own.shares:,}",
            "wealth": f"{own.wealth:,.2f}",
            "leads": own.wealth == richest > poorest,
            "colour": colour_by_seat[number],
        }
        seats.append(without_blanks(cells | pane(state, number, period, NOTE_BY_MARK)))

    fields = commentary(state, period) | {
        "isQuote": facts.is_quote,
        "curves": _curves(facts),
        "footnotes": [_about_wealth(facts)],
        "seats": seats,
    }
    if state.settings.is_large:
        fields["kinds"] = _kinds_of_seat(state, period)
    return without_blanks(fields)


def _order_and_fill(order: Order, filled: int) -> tuple[str, str, str]:
    """Return an order's side, its words, and what became of it."""
    result = "not filled"
    if filled:
        result = "filled" if filled == order.quantity else f"{filled:,} filled"
    return order.side, orders_in_words([order]), result


def _about_wealth(facts: TradingPeriod) -> str:
    value = "the quote" if facts.is_quote else "the price"
    if facts.buyback is not None:
        value = f"the buy-back of {facts.buyback:.2f}"
    return f"Cash includes dividends and interest. Wealth is cash plus shares at {value}."


def _curves(facts: TradingPeriod) -> Fields:
    """Return each curve as [limit, shares at that limit or better] pairs, and what to show."""
    view = view_of_curves(facts.demand_curve, facts.supply_curve, facts.price, facts.fundamental)
    return {
        "demand": [(step.limit, step.end) for step in facts.demand_curve],
        "supply": [(step.limit, step.end) for step in facts.supply_curve],
        "price": facts.price,
        "volume": facts.volume,
        "fundamental": facts.fundamental,
        "view": (view.shares, round(view.low, 3), round(view.high, 3)),
    }


def _kinds_of_seat(state: RunState, period: int) -> list[Fields]:
    """Return the averages of each kind of seat, which a large market shows in place of rows."""
    trades_by_title = defaultdict(list)
    for number, seat in enumerate(state.settings_in(period).seats, 1):
        trades_by_title[informative_name(seat.title)].append(state.seats[number].trades[period - 1])
    kinds = []
    for title, trades in trades_by_title.items():
        kinds.append(
            {
                "name": f"{len(trades)} × {title or 'seats'}",
                "cash": f"{fmean(trade.cash for trade in trades):,.2f}",
                "shares": f"{fmean(trade.shares for trade in trades):,.1f}",
                "wealth": f"{fmean(trade.wealth for trade in trades):,.2f}",
            }
        )
    return kinds
