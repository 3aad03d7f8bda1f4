"""One seat's view of a run, from which its prompts and its forecasts are made."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from market.economy import Economy
from market.prompts.information import NO_INFORMATION, Information
from market.prompts.talk import Inbox


class News(NamedTuple):
    """A piece of news, and the period in which it reached the seat."""

    period: int
    text: str


@dataclass(frozen=True, slots=True)
class Observation:
    """The public prices, one seat's own history, and the economy as the market opened.

    It holds no other seat's reply or earnings, and their forecasts only if the seat `sees` them.

    It does hold more than a participant may see: `economy` includes the fundamental, the slope,
    the size of the price noise and the price equation itself. Code that shows an observation to
    a participant must therefore pick out the public parts, as `Conversation` does for a model and
    `Seen` does for a user's function.
    """

    period: int
    """The current period, counted from 1."""
    periods: int
    """The length of the run."""
    economy: Economy
    """The economy before any event. A participant learns of a change only from news or prices."""
    prices: tuple[float, ...] = ()
    """The price of each earlier period. A seat is shown them from `first_shown` on."""
    forecasts: tuple[float, ...] = ()
    """The seat's own forecasts so far, starting with its forecast of period 1."""
    earnings: tuple[float, ...] = ()
    """The seat's points in each earlier period."""
    replies: tuple[str | None, ...] = ()
    """The seat's accepted reply in each earlier period, without thinking, or `None` for none."""
    cap: float | None = None
    """The highest forecast allowed. It is `None` until the seat has forecast above it."""
    information: Information = NO_INFORMATION
    """What the seat's `sees`, `history` and `signal_sd` let it know."""
    news: tuple[News, ...] = ()
    """The news that has reached this seat, oldest first."""
    inboxes: tuple[Inbox, ...] = ()
    """What it was shown in each period in which it had `talk` or `notes`, oldest first."""
    filled_in: frozenset[int] = frozenset()
    """The periods whose entry in `forecasts` is a fill-in, since the seat's person was absent."""

    @property
    def inbox(self) -> Inbox:
        """The messages and notes that the seat reads now, and what it may write."""
        for inbox in reversed(self.inboxes):
            if inbox.period == self.period:
                return inbox
        return Inbox(self.period)

    @property
    def first_shown(self) -> int:
        """The earliest period whose numbers the seat is shown. A short `history` puts it past 1."""
        return self.information.first_shown(self.period)

    @property
    def target(self) -> int:
        """The period whose price the seat must now forecast."""
        return self.economy.target(self.period)

    @property
    def forecasts_due(self) -> int:
        """How many forecasts the seat must now give: two in period 1 at horizon 2, else one."""
        return self.economy.forecasts_due(self.period)

    @property
    def for_functions(self) -> dict[str, Any]:
        """The fields of `Seen` that the game gives a user's function, or withholds from it."""
        return {}

    def earlier(self, period: int) -> Self:
        """Return this seat's view in an earlier period. `cap` stays as it is known now."""
        finished_periods = period - 1
        forecasts_made = self.economy.target(finished_periods) if finished_periods else 0
        return replace(
            self,
            period=period,
            prices=self.prices[:finished_periods],
            forecasts=self.forecasts[:forecasts_made],
            earnings=self.earnings[:finished_periods],
            replies=self.replies[:finished_periods],
            information=self.information.as_remembered_in(self.period),
            news=tuple(news for news in self.news if news.period <= period),
            inboxes=tuple(inbox for inbox in self.inboxes if inbox.period <= period),
            filled_in=frozenset(target for target in self.filled_in if target <= forecasts_made),
        )
