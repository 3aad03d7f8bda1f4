"""The forecasting game's part of a prompt: which templates it uses, and their values."""

import math
from functools import cache
from typing import Any

from backends.protocol import ReplyShape
from market.economy import Economy
from market.errors import InputError
from market.games.forecasting.economy import ForecastEconomy, as_forecasting
from market.prompts.conversation import Conversation, PromptSettings
from market.prompts.observation import Observation
from market.prompts.reader import reply_shape
from market.prompts.talk_prompts import fullest_inboxes, longest_addition_to_reply
from market.prompts.templates import Layout, shipped_texts

PAYOFF_TABLE_COLUMNS = 5
PAYOFF_ROWS_PER_UNIT_OF_ERROR = 20
ROLES_THAT_DEPEND_ON_THE_ECONOMY = ("instructions", "opening", "question")
ROLES_THAT_DEPEND_ON_THE_WORDING = ("instructions", "format", "opening", "question")

_PAPER_AND_COMPACT_TEMPLATES = (
    "cap",
    "correction",
    "format",
    "instructions-compact",
    "instructions-paper",
    "opening",
    "question",
)
LAYOUT_TEMPLATES = {
    "paper": _PAPER_AND_COMPACT_TEMPLATES,
    "compact": _PAPER_AND_COMPACT_TEMPLATES,
    "brief": (
        "cap",
        "correction",
        "format-brief",
        "instructions-brief",
        "opening-brief",
        "question-brief",
    ),
}
"""The templates that make up each layout's wording.

Stored runs are compared by a hash of these templates, so a released list must never change. That
is why `paper` and `compact` each list the other's instructions.
"""


class ForecastConversation(Conversation):
    layouts = ("paper", "compact", "brief")

    @classmethod
    def template_names(cls, layout: Layout, economy: Economy, wording: int = 1) -> list[str]:
        names = [name_in_economy(name, economy) for name in LAYOUT_TEMPLATES[layout]]
        if wording == 1:
            return names
        reworded = [name_in_wording(name, wording) for name in names]
        return [name for name in reworded if name in shipped_texts()]

    def template_for(self, role: str, economy: Economy) -> str:
        require_wording(self.wording, self.layout, economy)
        # Apart from their instructions, `paper` and `compact` use the same templates.
        has_own_template = role == "instructions" or self.layout == "brief"
        name = f"{role}-{self.layout}" if has_own_template else role
        return name_in_wording(name_in_economy(name, economy), self.wording)

    def _reply_shape(self, seen: Observation) -> ReplyShape:
        return reply_shape(seen.forecasts_due, seen.inbox.voice)

    def _game_variables(self, seen: Observation) -> dict[str, Any]:
        economy = as_forecasting(seen.economy)
        return {
            "economy": economy.name,
            "horizon": economy.horizon,
            "noisy": economy.price_noise > 0,
            "highest_opening": economy.opening_range[1],
        }

    def _instruction_variables(self, seen: Observation) -> dict[str, Any]:
        return {"payoff_table": payoff_table(as_forecasting(seen.economy))}

    def _question(self, seen: Observation, replies_to_quote: dict[int, str]) -> str:
        if seen.period == 1:
            return self._render("opening", seen)
        if seen.first_shown >= seen.period:
            return self.templates.render("forgotten", period=seen.period, target=seen.target)

        # At horizon 2 the seat has already forecast the current period, which has no price yet.
        prices = (*seen.prices, None)
        history = []
        for period, (price, forecast) in enumerate(zip(prices, seen.forecasts, strict=False), 1):
            history.append({"period": period, "price": price, "forecast": forecast})
        if seen.first_shown > 1:
            del history[: seen.first_shown - 1]
            if self.layout == "brief" and not seen.economy.is_papers_kind:
                # That template finds the rows with a price by counting from period 1.
                history = [row for row in history if row["price"] is not None]
        remembered = []
        for period, reply in replies_to_quote.items():
            remembered.append({"period": period, "reply": reply})

        return self._render(
            "question",
            seen,
            period=seen.period,
            target=seen.target,
            history=history,
            memory=self.memory,
            remembered=remembered,
            last_earnings=seen.earnings[-1],
            total_earnings=sum(seen.earnings),
        )

    def _invent_last_observation(self, settings: PromptSettings, seat: int) -> Observation:
        economy = as_forecasting(settings.base_economy)
        finished_periods = settings.periods - 1
        forecasts_made = economy.target(finished_periods) if finished_periods else 0
        long_price = settings.cap - 0.11  # such as 999.89
        long_forecast = long_price - seat / 100
        voice = settings.voice(seat)
        return Observation(
            period=settings.periods,
            periods=settings.periods,
            economy=economy,
            prices=(long_price,) * finished_periods,
            forecasts=(long_forecast,) * forecasts_made,
            earnings=(economy.best_payoff,) * finished_periods,
            replies=(longest_addition_to_reply(voice, seat),) * finished_periods,
            cap=settings.cap,
            news=settings.news_for(seat, settings.periods),
            inboxes=fullest_inboxes(voice, len(settings.talking_seats), settings.periods, seat),
        )


@cache
def payoff_table(economy: ForecastEconomy) -> str:
    """Return a Markdown table of the points for each error, laid out like the paper's Table 4.

    The errors start at 0.10 and rise in steps of 0.05, down one column and then the next.
    """
    cells = []
    for step in range(2, economy.worst_paid_error * PAYOFF_ROWS_PER_UNIT_OF_ERROR):
        error = step / PAYOFF_ROWS_PER_UNIT_OF_ERROR
        points = math.floor(economy.payoff(error) + 0.5)  # `round` would take halves to even
        cells.append(f"{error:.2f} | {points}")
    cells.append(f"{economy.worst_paid_error:.2f} or more | 0")

    rows = [["Error | Points"] * PAYOFF_TABLE_COLUMNS, ["--- | ---"] * PAYOFF_TABLE_COLUMNS]
    height = math.ceil(len(cells) / PAYOFF_TABLE_COLUMNS)
    for row_index in range(height):
        rows.append(cells[row_index::height])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def name_in_economy(name: str, economy: Economy) -> str:
    """Return the name of the template that takes the place of `name` in this economy."""
    if name.startswith(ROLES_THAT_DEPEND_ON_THE_ECONOMY) and not economy.is_papers_kind:
        return f"{name}-other"
    return name


def name_in_wording(name: str, wording: int) -> str:
    """Return the name of the template that takes the place of `name` in this wording."""
    if wording != 1 and name.startswith(ROLES_THAT_DEPEND_ON_THE_WORDING):
        return f"{name}-w{wording}"
    return name


def require_wording(wording: int, layout: str, economy: Economy) -> None:
    """Raise `InputError` unless this wording has been written for the layout and the economy."""
    if wording == 1:
        return
    if not economy.is_papers_kind:
        raise InputError(
            f"There is no wording {wording} for the {economy.name} economy at horizon "
            f"{economy.horizon}. Wordings 2 to 5 describe the asset market at horizon 2, so use "
            "that, or wording 1."
        )
    if layout == "compact":
        raise InputError(
            f"There is no wording {wording} of the compact layout. Use the paper or the brief "
            "layout, or wording 1."
        )
