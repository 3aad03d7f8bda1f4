"""Builds the messages that a model seat is sent, from its observation.

Every request starts with a system prompt. What follows depends on the layout:

    paper     each remembered question and reply as a turn of its own, then the new question
    compact   one question, which quotes the remembered replies
    brief     one short question, which quotes no reply
"""

import math
from collections.abc import Sized
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Protocol

from backends.protocol import Message
from market.economy import Economy
from market.prompts.information import FACTS_BY_PERIOD, Access, invented_information
from market.prompts.observation import News, Observation
from market.prompts.talk import Voice
from market.prompts.talk_prompts import (
    fullest_inboxes,
    inbox_text,
    longest_addition_to_reply,
    talk_rules,
)
from market.prompts.templates import (
    Layout,
    Templates,
    name_in_economy,
    name_in_wording,
    require_wording,
)
from market.prompts.tool_turns import OfferedTool, ToolPrompts, ToolTurn

PAYOFF_TABLE_COLUMNS = 5
PAYOFF_ROWS_PER_UNIT_OF_ERROR = 20
SAMPLE_PROBLEM = "its JSON was not valid (a prediction must be one plain number)"
"""Stands in for what was wrong with an attempt, when the length of a request is estimated."""


class PromptSettings(Protocol):
    """The parts of `MarketSettings` that decide how long a prompt can get."""

    @property
    def periods(self) -> int: ...
    @property
    def seats(self) -> Sized: ...
    @property
    def cap(self) -> float: ...
    @property
    def base_economy(self) -> Economy: ...
    def news_for(self, seat: int, period: int) -> tuple[News, ...]: ...
    def voice(self, seat: int) -> Voice: ...
    @property
    def talking_seats(self) -> list[int]: ...


@cache
def payoff_table(economy: Economy) -> str:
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


@dataclass(frozen=True)
class Conversation:
    """Builds one seat's requests. It keeps no history, since the observation has all of it."""

    templates: Templates
    layout: Layout
    memory: int
    """How many of its latest periods the seat is reminded of."""
    instruction: str = ""
    """Text that is added to this seat's system prompt, such as a persona."""
    tools: tuple[OfferedTool, ...] = ()
    wording: int = field(default=1, kw_only=True)
    access: Access = field(default=Access(), kw_only=True)
    """What the seat may know. Only estimates need it, since an observation brings its own."""

    @property
    def tool_prompts(self) -> ToolPrompts:
        return ToolPrompts(self.templates, self.layout, self.tools)

    def messages(
        self, seen: Observation, problem: str = "", tool_turns: tuple[ToolTurn, ...] = ()
    ) -> tuple[Message, ...]:
        """Return the whole request. `problem` says what was wrong with the seat's last attempt."""
        remembered_replies = {}
        for period in self._remembered_periods(seen.period):
            reply = seen.replies[period - 1]
            if reply is not None:
                remembered_replies[period] = reply

        messages = [Message(role="system", content=self.system_prompt(seen))]
        if self.layout == "paper":
            for period, reply in remembered_replies.items():
                earlier_question = self._user_prompt(seen.earlier(period), {})
                messages.append(Message(role="user", content=earlier_question))
                messages.append(Message(role="assistant", content=reply))

        replies_to_quote = remembered_replies if self.layout == "compact" else {}
        question = self._user_prompt(seen, replies_to_quote, self.information(seen))
        messages += self.tool_prompts.from_question_on(question, seen, tool_turns)
        if problem:
            correction = self.templates.render("correction", problem=problem)
            messages[-1] = Message(role="user", content=f"{messages[-1].content}\n\n{correction}")
        return tuple(messages)

    def instructions(self, seen: Observation) -> str:
        """Return the experiment's instructions: the user's own if given, or else the template's."""
        variables = _public_variables(seen) | {"payoff_table": payoff_table(seen.economy)}
        if self.templates.instructions:
            return self.templates.own_instructions(**variables)
        return self.templates.render(
            self._variant(f"instructions-{self.layout}", seen), **variables
        )

    def information(self, seen: Observation, *, latest_only: bool = False) -> str:
        """Return what the seat is told beyond the usual, or "" if nothing.

        It covers all periods that the seat may see, so remembered questions do not repeat it.
        With `latest_only` each list has just its newest row, for a person's small screen.
        """
        if not seen.information.access:
            return ""
        variables = _public_variables(seen) | seen.information.facts(seen.period)
        if latest_only:
            for name in variables.keys() & FACTS_BY_PERIOD:
                variables[name] = variables[name][-1:]
        return self.templates.render("information", period=seen.period, **variables)

    def system_prompt(self, seen: Observation) -> str:
        """Return the instructions, the reply format, the seat's instruction and any cap note."""
        parts = [
            self.instructions(seen),
            self._history_note(seen),
            self._render("format", seen),
            self.instruction,
        ]
        parts.insert(-1, talk_rules(self.templates, self.layout, seen))
        parts.insert(-1, self.tool_prompts.for_system_prompt())
        if seen.cap is not None:
            parts.append(self.templates.render("cap", cap=seen.cap))
        return "\n\n".join(part for part in parts if part)

    def quoted_replies(self, period: int) -> int:
        """Return how many of the seat's own earlier replies that period's request holds."""
        if self.layout == "brief":
            return 0
        return min(self.memory, period - 1)

    def longest(
        self, settings: PromptSettings, seat: int = 0, tool_turns: tuple[ToolTurn, ...] = ()
    ) -> tuple[Message, ...]:
        """Return a request as long as the run's last, for estimates of memory, time and cost.

        The remembered replies hold no justification, and `quoted_replies` says how many there are.
        Each `seat` gets different forecasts, so two seats' requests share only the prefix that
        real ones would.
        """
        return self.messages(self.longest_observation(settings, seat), SAMPLE_PROBLEM, tool_turns)

    def longest_observation(self, settings: PromptSettings, seat: int = 0) -> Observation:
        information = invented_information(
            self.access,
            settings.base_economy,
            seat=seat,
            seat_count=len(settings.seats),
            period=settings.periods,
            number=settings.cap - 0.11,
        )
        return replace(_longest_observation(settings, seat), information=information)

    def check(self, settings: PromptSettings) -> None:
        """Render the question of every period, and raise `InputError` if a template fails.

        A run keeps its templates to the end, so a fault must be found before it starts.
        """
        last_observation = self.longest_observation(settings)
        self.tool_prompts.check(last_observation)
        for period in range(1, settings.periods + 1):
            replies_to_quote = {}
            if self.layout == "compact":
                replies_to_quote = dict.fromkeys(self._remembered_periods(period), "")
            # `earlier` would keep to the short history of the last period.
            seen = replace(
                last_observation.earlier(period), information=last_observation.information
            )
            self._user_prompt(seen, replies_to_quote, self.information(seen))

    def _history_note(self, seen: Observation) -> str:
        """Return the limit of a short history, without which the instructions would be untrue."""
        if seen.information.access.history is None:
            return ""
        return self.templates.render("history", **_public_variables(seen))

    def _remembered_periods(self, period: int) -> range:
        return range(max(1, period - self.memory), period)

    def _user_prompt(
        self, seen: Observation, replies_to_quote: dict[int, str], information: str = ""
    ) -> str:
        """Return the seat's news and `information`, followed by the period's question."""
        # News comes first because it stays the same from period to period, and a local model
        # reuses its KV cache only for the unchanged start of a prompt.
        parts = []
        for news in seen.news:
            parts.append(self.templates.render("news", period=news.period, news=news.text))
        if information:
            parts.append(information)
        parts.append(self._question(seen, replies_to_quote))
        parts.append(inbox_text(self.templates, self.layout, seen))
        return "\n\n".join(part for part in parts if part)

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

    def _render(self, name: str, seen: Observation, **variables: Any) -> str:
        """Render the variant of the template `name` that suits this layout and economy."""
        # Apart from their instructions, `paper` and `compact` use the same templates.
        if self.layout == "brief":
            name = f"{name}-brief"
        # The system prompt gets only the facts that instructions may use.
        facts = {} if name.startswith("format") else seen.information.facts(seen.period)
        variables = _public_variables(seen) | facts | variables
        return self.templates.render(self._variant(name, seen), **variables)

    def _variant(self, name: str, seen: Observation) -> str:
        require_wording(self.wording, self.layout, seen.economy)
        return name_in_wording(name_in_economy(name, seen.economy), self.wording)


def _longest_observation(settings: PromptSettings, seat: int) -> Observation:
    """Invent an observation of the last period, whose numbers have as many digits as they can."""
    economy = settings.base_economy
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


def _public_variables(seen: Observation) -> dict[str, Any]:
    """Return the facts about the market that a template may use.

    The `Economy` itself is never passed to a template, because it would reveal the fundamental.
    """
    economy = seen.economy
    return {
        "periods": seen.periods,
        "economy": economy.name,
        "horizon": economy.horizon,
        "noisy": economy.price_noise > 0,
        "highest_opening": economy.opening_range[1],
        **economy.public_facts,
        **seen.information.standing_facts(seen.period),
    }
