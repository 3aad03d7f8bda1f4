"""Builds the messages that a model seat is sent, from its observation.

Every request starts with a system prompt. What follows depends on the layout:

    paper     each remembered question and reply as a turn of its own, then the new question
    full      the same, in the trading game
    compact   one question, which quotes the remembered replies
    brief     one short question, which quotes no reply

Each game has a subclass of `Conversation`, which picks the templates and asks the question.
"""

from abc import ABC, abstractmethod
from collections.abc import Sized
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Protocol

from backends.protocol import Message, ReplyShape
from market.economy import Economy
from market.prompts.information import FACTS_BY_PERIOD, Access, invented_information
from market.prompts.observation import News, Observation
from market.prompts.talk import Voice
from market.prompts.talk_prompts import inbox_text, talk_rules
from market.prompts.templates import Layout, Templates
from market.prompts.tool_turns import OfferedTool, ToolPrompts, ToolTurn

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


@dataclass(frozen=True)
class Conversation(ABC):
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

    layouts: ClassVar[tuple[Layout, ...]]
    """The layouts that have been written for the game."""
    extra_answer_tokens: ClassVar[int] = 0
    """A guess at the tokens that an answer has beside its justification and its forecast."""

    @classmethod
    @abstractmethod
    def template_names(cls, layout: Layout, economy: Economy, wording: int = 1) -> list[str]:
        """Return the names of the templates that make up a market's wording, by which runs are
        compared. Those of news and of treatments are not among them."""

    @classmethod
    def treatment_template(cls, name: str) -> str:
        """Return the template that takes the place of one such as `talk-rules` in this game."""
        return name

    @abstractmethod
    def template_for(self, role: str, economy: Economy) -> str:
        """Return the name of this seat's `instructions`, `format`, `opening` or `question`.

        Raises `InputError` if none has been written for its layout and its wording.
        """

    @abstractmethod
    def _reply_shape(self, seen: Observation) -> ReplyShape:
        """Return the form of an answer, of which a seat is reminded after it has used a tool."""

    @abstractmethod
    def _game_variables(self, seen: Observation) -> dict[str, Any]:
        """Return the game's facts that any template may use, beside the economy's public ones."""

    def _instruction_variables(self, seen: Observation) -> dict[str, Any]:
        """Return the values that only the instructions get."""
        return {}

    @abstractmethod
    def _question(self, seen: Observation, replies_to_quote: dict[int, str]) -> str:
        """Return the period's question."""

    @abstractmethod
    def _invent_last_observation(self, settings: PromptSettings, seat: int) -> Observation:
        """Invent a view of the last period, whose numbers have as many digits as they can."""

    def with_result_guessed(self, seen: Observation) -> Observation:
        """Add a placeholder for what the current period comes to, for reading ahead."""
        return replace(seen, prices=(*seen.prices, 0.0))

    @property
    def tool_prompts(self) -> ToolPrompts:
        return ToolPrompts(
            self.templates, self.layout, self.tools, self.treatment_template, self._reply_shape
        )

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
        if self.layout in ("paper", "full"):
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
        variables = self._public_variables(seen) | self._instruction_variables(seen)
        if self.templates.instructions:
            return self.templates.own_instructions(**variables)
        return self.templates.render(self.template_for("instructions", seen.economy), **variables)

    def information(self, seen: Observation, *, latest_only: bool = False) -> str:
        """Return what the seat is told beyond the usual, or "" if nothing.

        It covers all periods that the seat may see, so remembered questions do not repeat it.
        With `latest_only` each list has just its newest row, for a person's small screen.
        """
        if not seen.information.access:
            return ""
        variables = self._public_variables(seen) | seen.information.facts(seen.period)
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
        talk_template = self.treatment_template("talk-rules")
        parts.insert(-1, talk_rules(self.templates, talk_template, self.layout, seen))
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
        return replace(self._invent_last_observation(settings, seat), information=information)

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
        return self.templates.render("history", **self._public_variables(seen))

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
        inbox_template = self.treatment_template("talk-inbox")
        parts.append(inbox_text(self.templates, inbox_template, self.layout, seen))
        return "\n\n".join(part for part in parts if part)

    def _render(self, role: str, seen: Observation, **variables: Any) -> str:
        """Render the template that has this role for the seat."""
        # The system prompt gets only the facts that instructions may use.
        facts = {} if role == "format" else seen.information.facts(seen.period)
        variables = self._public_variables(seen) | facts | variables
        return self.templates.render(self.template_for(role, seen.economy), **variables)

    def _public_variables(self, seen: Observation) -> dict[str, Any]:
        """Return the facts about the market that a template may use.

        The `Economy` itself is never passed to a template, since it would reveal the fundamental.
        """
        return {
            "periods": seen.periods,
            **self._game_variables(seen),
            **seen.economy.public_facts,
            **seen.information.standing_facts(seen.period),
        }
