"""Builds a seat's messages, in any layout, from its observation."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

from backends.protocol import Message
from market.economy import Economy
from market.prompts.observation import News, Observation
from market.prompts.templates import Layout, Templates, in_economy


class Bounds(Protocol):
    """What of a market decides how long its prompts can get."""

    @property
    def periods(self) -> int: ...
    @property
    def cap(self) -> float: ...
    @property
    def base_economy(self) -> Economy: ...
    def news_for(self, seat: int, period: int) -> tuple[News, ...]: ...


@cache
def payoff_table(economy: Economy) -> str:
    """Points for each error from 0.10 in steps of 0.05, laid out like the paper's Table 4."""
    errors = [step / 20 for step in range(2, economy.worst_paid_error * 20)]
    cells = [f"{error:.2f} | {math.floor(economy.payoff(error) + 0.5)}" for error in errors]
    cells.append(f"{economy.worst_paid_error:.2f} or more | 0")
    height = math.ceil(len(cells) / 5)
    rows = [
        ["Error | Points"] * 5,
        ["--- | ---"] * 5,
        *(cells[row::height] for row in range(height)),
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


@dataclass(frozen=True)
class Conversation:
    templates: Templates
    layout: Layout
    memory: int
    instruction: str = ""

    def messages(self, seen: Observation, problem: str = "") -> tuple[Message, ...]:
        """The whole request. `problem` is what was wrong with the seat's last attempt."""
        window = range(max(1, seen.period - self.memory), seen.period)
        remembered = {
            period: reply for period in window if (reply := seen.replies[period - 1]) is not None
        }
        messages = [Message(role="system", content=self.system_prompt(seen))]
        if self.layout == "paper":
            for period, reply in remembered.items():
                messages.append(
                    Message(role="user", content=self._question(seen.earlier(period), {}))
                )
                messages.append(Message(role="assistant", content=reply))
        question = self._question(seen, remembered if self.layout == "compact" else {})
        if problem:
            question += "\n\n" + self.templates.render("correction", problem=problem)
        return (*messages, Message(role="user", content=question))

    def instructions(self, seen: Observation) -> str:
        values = _public_facts(seen) | {"payoff_table": payoff_table(seen.economy)}
        if self.templates.instructions:
            return self.templates.own_instructions(**values)
        name = in_economy(f"instructions-{self.layout}", seen.economy)
        return self.templates.render(name, **values)

    def system_prompt(self, seen: Observation) -> str:
        parts = [self.instructions(seen), self._render("format", seen), self.instruction]
        if seen.cap is not None:
            parts.append(self.templates.render("cap", cap=seen.cap))
        return "\n\n".join(part for part in parts if part)

    def quoted_replies(self, period: int) -> int:
        """How many of the seat's own replies that period's request holds."""
        return 0 if self.layout == "brief" else min(self.memory, period - 1)

    def longest(self, settings: Bounds, seat: int = 0) -> tuple[Message, ...]:
        """The last period's request at its widest, with empty remembered replies.

        Each `seat` has forecasts of its own, so two seats' requests part where real ones do.
        """
        problem = "its JSON was not valid (a prediction must be one plain number)"
        return self.messages(_widest(settings, seat), problem)

    def check(self, settings: Bounds) -> None:
        """Raise `InputError` now if a template fails in any period: a run keeps it for good."""
        widest = _widest(settings, 0)
        quoted = self.memory if self.layout == "compact" else 0
        for period in range(1, settings.periods + 1):
            self._question(
                widest.earlier(period), dict.fromkeys(range(max(1, period - quoted), period), "")
            )

    def _question(self, seen: Observation, remembered: dict[int, str]) -> str:
        """News comes first, where it does not change what a local model has read since."""
        news = [self.templates.render("news", period=at, news=text) for at, text in seen.news]
        return "\n\n".join([*news, self._request(seen, remembered)])

    def _request(self, seen: Observation, remembered: dict[int, str]) -> str:
        if seen.period == 1:
            return self._render("opening", seen)
        history = [
            {"period": period, "price": price, "forecast": forecast}
            for period, (price, forecast) in enumerate(
                zip((*seen.prices, None), seen.forecasts, strict=False), 1
            )
        ]
        return self._render(
            "question",
            seen,
            period=seen.period,
            target=seen.target,
            history=history,
            memory=self.memory,
            remembered=[{"period": period, "reply": reply} for period, reply in remembered.items()],
            last_earnings=seen.earnings[-1],
            total_earnings=sum(seen.earnings),
        )

    def _render(self, name: str, seen: Observation, **values: Any) -> str:
        """`paper` and `compact` share all but their instructions, and `brief` has its own."""
        own_name = f"{name}-brief" if self.layout == "brief" else name
        return self.templates.render(
            in_economy(own_name, seen.economy), **_public_facts(seen), **values
        )


def _widest(settings: Bounds, seat: int) -> Observation:
    past = settings.periods - 1
    wide = settings.cap - 0.11
    return Observation(
        period=settings.periods,
        periods=settings.periods,
        economy=settings.base_economy,
        prices=(wide,) * past,
        forecasts=(wide - seat / 100,) * settings.base_economy.target(past) if past else (),
        earnings=(settings.base_economy.best_payoff,) * past,
        replies=("",) * past,
        cap=settings.cap,
        news=settings.news_for(seat, settings.periods),
    )


def _public_facts(seen: Observation) -> dict[str, Any]:
    economy = seen.economy
    return {
        "periods": seen.periods,
        "economy": economy.name,
        "horizon": economy.horizon,
        "noisy": economy.price_noise > 0,
        "highest_opening": economy.opening_range[1],
        **economy.public_facts,
    }
