"""Shows a trader's orders, and the price and volume that the auction gives with each draw's."""

from collections import Counter
from collections.abc import Sequence

from market.asking.presenter import DOT, OPEN_DOT, Cell, Plotted, Presenter
from market.asking.redraw import Draw, ignores_the_seed
from market.asking.trading.arithmetic import explanation
from market.games.moves import Order, Side
from market.games.trading import money
from market.games.trading.auction import best_limit
from market.games.trading.orders import orders_in_words, shares_traded
from market.text import counted

SIDES_IN_WORDS: dict[frozenset[Side], str] = {
    frozenset({"buy"}): "only bid",
    frozenset({"sell"}): "only offered",
    frozenset({"buy", "sell"}): "did both",
    frozenset(): "held",
}


class TradingPresenter(Presenter):
    columns = ("orders", "forecast", "price", "volume", "net_bought")
    given_columns = ("orders", "forecast", "price", "volume")
    how_question = "How did you choose those orders?"
    list_title = "Each draw's orders, and the price and volume that they would have made"
    list_widths = (20, 22)

    @property
    def deed(self) -> str:
        return f"chose to {orders_in_words(self.moment.answer.orders)}"

    @property
    def headline(self) -> str:
        forecasts = self.moment.answer.move.forecasts
        if not forecasts:
            return f"It {self.deed}"
        return f"It forecast {forecasts[0]:.2f}, and {self.deed}"

    @property
    def table_title(self) -> str:
        return self.moment.heading

    def ready_questions(self) -> list[str]:
        return [
            "What is a share worth?",
            "What do you think the others will do?",
            self.how_question,
            "What would make you change your mind?",
        ]

    def working(self) -> str:
        return explanation(self.moment)

    def cells(self, draw: Draw) -> dict[str, Cell]:
        was_read = draw.is_taken or draw.is_refused
        return {
            "orders": orders_in_words(draw.orders) if was_read else None,
            "forecast": draw.forecast,
            "price": draw.price,
            "volume": draw.trade.volume if draw.trade else None,
            "net_bought": _net_bought(draw),
            "is_quote": not draw.trade.volume if draw.trade else None,
            "best_bid": best_limit([draw.orders], "buy"),
            "best_offer": best_limit([draw.orders], "sell"),
        }

    def in_list(self, draw: Draw) -> tuple[str, str]:
        orders = str(self.cells(draw)["orders"] or "-").replace(", ", "\n")
        if draw.trade is None:
            return orders, ""
        if not draw.trade.volume:
            return orders, f"→ {draw.price:.2f}, a quote"
        return orders, f"→ {draw.price:.2f}, volume {draw.trade.volume:,}"

    def rank(self, draw: Draw) -> tuple[float, ...]:
        """Put the keenest seller first, and the keenest buyer last."""
        net_demand = 0
        for order in draw.orders:
            net_demand += order.quantity if order.side == "buy" else -order.quantity
        return (net_demand, *(order.limit for order in draw.orders))

    def summary(self, draws: Sequence[Draw]) -> list[str]:
        moment = self.moment
        taken = [draw for draw in draws if draw.is_taken]
        sentences = []
        if taken:
            sentences += [*self._about_orders(taken), self._about_auctions(taken)]
        if len({draw.orders for draw in taken}) == 1 and ignores_the_seed(moment, draws):
            sentences.append("With these settings, the seed does not affect this seat's orders.")

        of_all = f"of {counted(len(draws), 'draw')}"
        refused_count = sum(draw.is_refused for draw in draws)
        if refused_count:
            sentences.append(
                f"{refused_count:,} {of_all} sent orders that the market refuses, and made no "
                "price. In a market, the seat would be told why and asked again."
            )
        unreadable_count = len(draws) - len(taken) - refused_count
        if unreadable_count:
            sentences.append(
                f"{unreadable_count:,} {of_all} could not be read, and gave no orders."
            )
        return sentences

    def plotted(self, draws: Sequence[Draw]) -> Plotted:
        orders = _orders_of([draw for draw in draws if draw.is_taken])
        return Plotted(
            {DOT: _limits(orders, "buy"), OPEN_DOT: _limits(orders, "sell")},
            {DOT: "bid", OPEN_DOT: "offer"},
            [order.limit for order in self.moment.answer.orders],
            "a limit given",
            f"The limits that it might have sent in period {self.moment.period}",
        )

    def _about_orders(self, taken: Sequence[Draw]) -> list[str]:
        draws = counted(len(taken), "draw")
        given = f"In the run it {self.deed}."
        if len({draw.orders for draw in taken}) == 1:
            return [f"{draws} chose to {orders_in_words(taken[0].orders)}.", given]

        counts = Counter(frozenset(order.side for order in draw.orders) for draw in taken)
        kinds = [f"{counts[key]:,} {words}" for key, words in SIDES_IN_WORDS.items() if counts[key]]
        sentences = [f"Of {draws}, {', '.join(kinds)}."]
        bids, offers = _limits(_orders_of(taken), "buy"), _limits(_orders_of(taken), "sell")
        if bids:
            sentences.append(f"Bids were at {_span_of_prices(bids)}.")
        if offers:
            sentences.append(f"Offers were at {_span_of_prices(offers)}.")
        return [*sentences, given]

    def _about_auctions(self, taken: Sequence[Draw]) -> str:
        moment = self.moment
        if moment.price is None or moment.trade is None:
            return f"Period {moment.period} has no price yet."
        prices = [draw.price for draw in taken if draw.price is not None]
        volumes = [draw.trade.volume for draw in taken if draw.trade]
        volume_span = f"{min(volumes):,}"
        if max(volumes) > min(volumes):
            volume_span += f" to {max(volumes):,}"
        sentence = (
            f"The price of period {moment.period} would have been {_span_of_prices(prices)} with a "
            f"volume of {volume_span}, and it was {moment.price:.2f} with a volume of "
            f"{moment.trade.volume:,}."
        )
        if 0 in (*volumes, moment.trade.volume):
            sentence += " A price with a volume of 0 is only a quote."
        return sentence


def _net_bought(draw: Draw) -> int | None:
    """Return the shares that the seat would have bought, less those that it would have sold."""
    if draw.trade is None:
        return None
    return shares_traded(draw.orders, draw.trade.fills).net_purchases


def _orders_of(draws: Sequence[Draw]) -> list[Order]:
    return [order for draw in draws for order in draw.orders]


def _limits(orders: Sequence[Order], side: Side) -> list[float]:
    return [order.limit for order in orders if order.side == side]


def _span_of_prices(prices: Sequence[float]) -> str:
    low, high = money.in_words(min(prices)), money.in_words(max(prices))
    return low if low == high else f"{low} to {high}"
