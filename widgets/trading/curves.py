"""The supply and demand curves of one period, and where they cross."""

from statistics import median_high

from rich.text import Text

from market.analysis.story.trading.curves import Curve
from market.analysis.story.trading.period import TradingPeriod, trading_period
from market.record.state import RunState
from market.text import counted
from widgets.axis import value_axis
from widgets.chart import MIN_HEIGHT, MIN_WIDTH
from widgets.chart_data import ChartData, Point, Series
from widgets.colours import Colours, colours_of
from widgets.drawn import CachedLinesWidget
from widgets.layers import Layer, legend_of
from widgets.plot import Plot
from widgets.quotes import QUOTE_SIGN

CROSSING_SIGN = "●"
VOLUMES_ON_AXIS = 5
MIN_SHARES_ON_AXIS = 12
"""The share axis stops at so many times the volume, or at this if it is more."""
NEAR_SHARE_OF_PRICE = 0.3
NEAR_MEDIAN_DISTANCES = 4
"""The price axis covers each limit that is near the price by either of these two measures."""
MIN_PRICE_SPAN = 0.04
PRICE_MARGIN = 0.06
"""The room above and below the outermost limits, as a share of the distance between them."""
BEFORE_ANY_ORDERS = "The bids and asks appear here once the first period clears."


class CurvesChart(CachedLinesWidget[TradingPeriod | str]):
    """Draws price against shares. A period without orders gets a sentence instead."""

    def show_run(self, state: RunState, cleared: int) -> None:
        """Show the orders of period `cleared`, which is 0 before the first price."""
        if not self._inputs_changed(state, cleared, self.app.theme, self.size):
            return
        if not cleared:
            self.border_title = "Supply and demand"
            self.border_subtitle = None
            self.show(BEFORE_ANY_ORDERS)
            return
        facts = trading_period(state, cleared)
        self.border_title = _title(facts, self._border_room)
        self.border_subtitle = (
            _legend(facts, self._border_room, self.size.height, colours_of(self.app)) or None
        )
        self.show(facts if facts.levels else "Nobody sent an order.")

    def draw(
        self, facts: TradingPeriod | str, width: int, height: int, colours: Colours
    ) -> list[Text]:
        if isinstance(facts, str):
            lines = self._wrap(Text(facts, colours.muted), width)
            for line in lines:
                line.rstrip()
                line.align("center", width)
            return [Text() for _ in range((height - len(lines)) // 2)] + lines
        if width < MIN_WIDTH or height < MIN_HEIGHT:
            return []
        return Plot(curves_chart(facts, colours), width, height, colours).lines()


def curves_chart(facts: TradingPeriod, colours: Colours) -> ChartData:
    """Return the curves of a period with orders, on axes that keep the crossing readable."""
    low, high = _price_range(facts)
    last_share = _last_share(facts, low, high)
    # Each curve ends by leaving the chart: below its last bid, or above its last ask.
    beyond = 100 * (high - low)
    demand = _corners(facts.demand_curve, last_share, low - beyond)
    supply = _corners(facts.supply_curve, last_share, high + beyond)

    price_colour = colours.warning if facts.is_quote else colours.price
    series = [Series(((0, facts.price),), price_colour, "level", labelled=True)]
    if facts.volume:
        series.append(Series(((facts.volume, 0),), colours.faint, "moment", "┊"))
    sign = QUOTE_SIGN if facts.is_quote else CROSSING_SIGN
    series += [
        Series(demand, f"bold {colours.buy}", "steps"),
        Series(supply, f"bold {colours.sell}", "steps"),
        Series(((facts.volume, facts.price),), f"bold {price_colour}", "marks", sign),
    ]
    return ChartData(tuple(series), last_share, low, high, first=0)


def _share_limit(facts: TradingPeriod) -> int:
    """Return how far the share axis may go. Orders far behind the crossing matter little."""
    # Without a crossing, the shorter curve gives the scale. A bid at a cent can be for millions.
    shorter_curve = min(
        curve[-1].end for curve in (facts.demand_curve, facts.supply_curve) if curve
    )
    return max(VOLUMES_ON_AXIS * (facts.volume or shorter_curve), MIN_SHARES_ON_AXIS)


def _price_range(facts: TradingPeriod) -> tuple[float, float]:
    """Return the ends of the price axis. A far limit is left out, as it flattens the rest."""
    steps = (*facts.demand_curve, *facts.supply_curve)
    share_limit = _share_limit(facts)
    limits = [step.limit for step in steps if step.start < share_limit]
    usual_distance = median_high(abs(limit - facts.price) for limit in limits)
    reach = max(NEAR_SHARE_OF_PRICE * facts.price, NEAR_MEDIAN_DISTANCES * usual_distance)
    covered = [facts.price, *(limit for limit in limits if abs(limit - facts.price) <= reach)]
    # These limits set the price, so they show however far off they are.
    setting_the_price = facts.crossing or (facts.best_bid, facts.best_ask)
    covered += [limit for limit in setting_the_price if limit]

    low, high = min(covered), max(covered)
    margin = max(PRICE_MARGIN * (high - low), (MIN_PRICE_SPAN - (high - low)) / 2)
    return max(low - margin, 0), high + margin


def _last_share(facts: TradingPeriod, low: float, high: float) -> int:
    """Return the end of the share axis, which is just past the last step that is in view."""
    steps = (*facts.demand_curve, *facts.supply_curve)
    last_in_view = max(step.end for step in steps if low <= step.limit <= high)
    return min(last_in_view + 1 + last_in_view // 20, _share_limit(facts))


def _corners(steps: Curve, last_share: int, end_price: float) -> tuple[Point, ...]:
    """Return the corners of a curve, as far as `last_share`."""
    corners: list[Point] = []
    for limit, start, end in steps:
        corners += [(start, limit), (min(end, last_share), limit)]
        if end >= last_share:
            return tuple(corners)
    if steps:
        corners.append((steps[-1].end, end_price))
    return tuple(corners)


def _title(facts: TradingPeriod, width: int) -> str:
    """Return the longest title that fits. Each says what traded, and at exactly what price."""
    if facts.is_quote:
        outcome = "no trade"
    else:
        outcome = f"{counted(facts.volume, 'share')} at {facts.price:.2f}"
    for title in (
        f"Supply and demand, period {facts.period}: {outcome}",
        f"Period {facts.period}: {outcome}",
    ):
        if len(title) <= width:
            return title
    return outcome.capitalize()


def _legend(facts: TradingPeriod, width: int, height: int, colours: Colours) -> Text:
    """Name the curves, and the furthest limit above and below the price axis."""
    if not facts.levels:
        return Text()
    entries = [
        Text("━ demand" if facts.demand_curve else "no bids", colours.buy),
        Text("━ supply" if facts.supply_curve else "no asks", colours.sell),
    ]
    # Round ticks can take the axis beyond the range that was asked for.
    axis = value_axis(*_price_range(facts), rows=max(height, MIN_HEIGHT) - 1)
    lowest, highest = facts.levels[0], facts.levels[-1]
    if not axis.holds(highest.price):
        entries.append(Text(f"↑{highest.price:.2f}", colours.muted))
    if not axis.holds(lowest.price):
        entries.append(Text(f"↓{lowest.price:.2f}", colours.muted))
    if facts.crossing and facts.crossing[0] < facts.crossing[1]:
        midpoint = "{} middle of {:.2f}-{:.2f}".format(CROSSING_SIGN, *facts.crossing)
        entries.append(Text(midpoint, colours.price))
    entries.append(Text("shares →", colours.muted))
    return legend_of([Layer([], entry) for entry in entries], width)
