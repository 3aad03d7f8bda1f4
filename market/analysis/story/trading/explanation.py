"""Explaining how the seats' orders made one period's price."""

from market.analysis.story.trading.period import TradingPeriod, trading_period
from market.economy import Economy
from market.record.state import RunState
from market.settings.market import MarketSettings
from market.text import counted, seats_listed

MAX_TRADERS_NAMED = 3


def opening(state: RunState) -> str:
    return "Each seat sends orders. The price is where the most shares can trade."


def kind_of_market(settings: MarketSettings) -> list[str]:
    return ["trading"]


def worth(economy: Economy) -> str:
    return f"A share's fundamental value is {economy.fundamental:.2f}."


def explain(state: RunState, period: int) -> list[str]:
    facts = trading_period(state, period)
    return _explain_quote(facts) if facts.is_quote else _explain_trade(facts)


def _explain_trade(facts: TradingPeriod) -> list[str]:
    price = f"{facts.price:.2f}"
    low, high = facts.crossing or (facts.price, facts.price)
    if low == high:
        crossing = f"Demand and supply cross at {price}, which is the price."
    else:
        crossing = (
            f"The most shares can trade from {low:.2f} to {high:.2f}, so the price is the "
            f"midpoint, {price}."
        )
    shares = counted(facts.volume, "share")
    verb = "trades" if facts.volume == 1 else "trade"
    curves = f"demand is {facts.demand:,} and supply {facts.supply:,}, so {shares} {verb}."
    who = f"{_who(facts.bought, 'bought').capitalize()}; {_who(facts.sold, 'sold')}."
    who_and_how = f"{who} {_tie_in_words(facts)}".rstrip()
    payments = payments_in_words(facts)
    return [
        f"{crossing} There {curves} {who_and_how} {payments}",
        f"At {price}, {curves} {who_and_how} {payments}",
        f"At {price}, {curves} {who} {_dividend(facts)}",
        f"At {price}, {curves} {_dividend(facts)}",
        f"{shares} {verb} at {price}. {_dividend(facts)}",
    ]


def _who(shares_by_seat: dict[int, int], verb: str) -> str:
    """Say who traded on one side, as in `seat 1 bought 2 and seat 4 bought 1`."""
    seats = list(shares_by_seat)
    amounts = set(shares_by_seat.values())
    if len(seats) == 1:
        return f"seat {seats[0]} {verb} {amounts.pop():,}"
    if len(amounts) == 1:
        return f"{seats_listed(seats, MAX_TRADERS_NAMED)} {verb} {amounts.pop():,} each"
    if len(seats) > MAX_TRADERS_NAMED:
        return f"{counted(len(seats), 'seat')} {verb}"
    *others, last = [f"seat {seat} {verb} {shares:,}" for seat, shares in shares_by_seat.items()]
    return f"{', '.join(others)} and {last}"


def _tie_in_words(facts: TradingPeriod) -> str:
    tie = facts.tie
    if not tie:
        return ""
    verb = "bid" if tie.side == "buy" else "asked"
    who = seats_listed(tie.seats, MAX_TRADERS_NAMED).capitalize()
    return f"{who} {verb} {tie.limit:.2f} alike, and a lot decided between them."


def _explain_quote(facts: TradingPeriod) -> list[str]:
    bid, ask = facts.best_bid, facts.best_ask
    if bid and ask:
        cause = f"The best bid, {bid:.2f}, is below the best ask, {ask:.2f}"
        short_cause = f"Bid {bid:.2f}, ask {ask:.2f}"
        source = "their midpoint"
    elif bid:
        cause, short_cause, source = "Nobody offered to sell", "No seller", "the best bid"
    elif ask:
        cause, short_cause, source = "Nobody bid to buy", "No buyer", "the best ask"
    else:
        cause, short_cause = "Nobody sent an order", "No orders"
        source = "the price before" if facts.period > 1 else "the opening fundamental"

    price = f"{facts.price:.2f}"
    reason = f"{cause}, so nothing trades. {price} is only a quote: {source}."
    short_reason = f"{short_cause}: no trade, so {price} is only a quote."
    return [
        f"{reason} {payments_in_words(facts)}",
        f"{reason} {_dividend(facts)}",
        f"{short_reason} {_dividend(facts)}",
        short_reason,
    ]


def payments_in_words(facts: TradingPeriod) -> str:
    """Say what shares and cash paid after trading, and after the last period what shares fetch."""
    words = f"Each share pays {facts.dividend:.2f}"
    if facts.interest:
        words += f", and cash earns {100 * facts.interest:.12g}%"
    if facts.buyback is None:
        return f"{words}."
    if facts.buyback:
        return f"{words}. Then each share is bought back at {facts.buyback:.2f}."
    return f"{words}. Then the shares expire, worth nothing."


def _dividend(facts: TradingPeriod) -> str:
    return f"Dividend {facts.dividend:.2f}."
