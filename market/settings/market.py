"""Everything that defines a market, validated."""

import itertools
import secrets
from pathlib import PurePath
from typing import Any, Literal, Self, get_args

from pydantic import Field, ValidationInfo, field_validator, model_validator

from backends.protocol import ModelSpec, Record
from market.bubble import BUBBLE_MULTIPLE
from market.errors import suggest

Layout = Literal["paper", "compact", "brief"]
RuleName = Literal["fundamental", "naive", "adaptive", "weak-trend", "strong-trend", "trend", "anchor", "switching"]
RULE_SEATS = tuple(f"rule:{name}" for name in get_args(RuleName))

DEFAULT_SEATS = 6
MAX_SEATS = 12
MAX_IMPORTED_SEATS = 500
MAX_PERIODS = 1000
HOUSEKEEPING = {"timeout", "retries", "requests_per_minute", "api_key_env", "input_price", "output_price"}
"""Settings of a seat that cannot change what it answers."""
FORMAT_1_TREATMENT = {
    *("model", "temperature", "top_p", "top_k", "min_p", "reasoning", "thinking_budget", "max_tokens", "grammar"),
    *("low_memory", "json_schema", "base_url", "memory", "instruction", "noise", "gain"),
}
"""Journals are found by a hash of the treatment, so this set never changes."""


def refuse_booleans(value: Any, info: ValidationInfo, model: type[Record]) -> Any:
    """Left alone, pydantic would read `true` as the number 1."""
    if isinstance(value, bool) and model.model_fields[str(info.field_name)].annotation is not bool:
        raise ValueError("true and false are not values of this setting.")
    return value


class SeatSettings(ModelSpec):
    memory: int = Field(default=2, ge=0, le=MAX_PERIODS)
    instruction: str = Field(default="", max_length=100_000)
    noise: float = Field(default=0.0, ge=0, le=1e6)
    gain: float = Field(default=2.0, ge=-100, le=100)

    @field_validator("*", mode="before")
    @classmethod
    def _typed(cls, value: Any, info: ValidationInfo) -> Any:
        return refuse_booleans(value, info, cls)

    @field_validator("model")
    @classmethod
    def _tidy_model(cls, model: str) -> str:
        scheme, colon, location = (part.strip() for part in model.partition(":"))
        model = f"{scheme.lower()}{colon}{location}" if colon or "." not in scheme[-5:] else scheme
        if scheme.lower() == "rule":
            model = model.lower().replace("_", "-")
            if model not in RULE_SEATS:
                raise ValueError(f"there is no such rule. {suggest(model, RULE_SEATS)}")
        elif f"rule:{model}" in RULE_SEATS:
            raise ValueError(f"write a rule as rule:{model}.")
        return model

    @model_validator(mode="after")
    def _both_prices(self) -> Self:
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("input_price and output_price go together. Give both, or neither.")
        return self

    @property
    def kind(self) -> Literal["rule", "human", "data", "model"]:
        """`data` is a participant in an imported run."""
        if self.model == "human":
            return "human"
        return "rule" if self.model.startswith("rule:") else "data" if self.model.startswith("data:") else "model"

    @property
    def treatment(self) -> dict[str, Any]:
        """What can change the seat's answers. A setting added since format 1 counts only once it is used."""
        in_use = self.model_dump(exclude=HOUSEKEEPING, exclude_defaults=True)
        return self.model_dump(include=FORMAT_1_TREATMENT) | in_use

    @property
    def label(self) -> str:
        return self.label_of(self.model)

    @staticmethod
    def label_of(model: str) -> str:
        """A model's name, short enough for a pane's title."""
        scheme, _, location = model.partition(":")
        if scheme in ("gguf", "hf"):
            return PurePath(location).stem
        return location if scheme in ("openai", "gemini", "data") else model


class MarketSettings(Record):
    seats: tuple[SeatSettings, ...] = Field(max_length=MAX_IMPORTED_SEATS)
    seed: int = Field(default_factory=lambda: secrets.randbelow(1_000_000), ge=0, lt=2**63)
    periods: int = Field(default=50, ge=1, le=MAX_PERIODS)
    layout: Layout = "paper"
    interest: float = Field(default=0.05, ge=1e-6, le=1)
    dividend: float = Field(default=3.0, gt=0, le=1e6)
    cap: float = Field(default=1000.0, gt=0, le=1e12)
    attempts: int = Field(default=5, ge=1, le=100)
    on_failure: Literal["stop", "repeat"] = "stop"
    budget: float | None = Field(default=None, gt=0)

    @field_validator("*", mode="before")
    @classmethod
    def _typed(cls, value: Any, info: ValidationInfo) -> Any:
        return refuse_booleans(value, info, cls)

    @model_validator(mode="after")
    def _one_person(self) -> Self:
        if sum(seat.kind == "human" for seat in self.seats) > 1:
            raise ValueError("One keyboard takes one human seat. Write it like human,5xrule:trend.")
        return self

    @property
    def human_seat(self) -> int | None:
        return next((number for number, seat in enumerate(self.seats, 1) if seat.kind == "human"), None)

    @property
    def fundamental(self) -> float:
        return round(self.dividend / self.interest, 10)

    @property
    def bubble_threshold(self) -> float:
        return BUBBLE_MULTIPLE * self.fundamental

    @property
    def lineup(self) -> str:
        """Such as `5 x qwen3-14b + rule:naive`."""
        stretches = [(label, len(list(same))) for label, same in itertools.groupby(seat.label for seat in self.seats)]
        return " + ".join(f"{count} x {label}" if count > 1 else label for label, count in stretches)

    @property
    def models(self) -> list[str]:
        """The distinct language models, in seat order."""
        return list(dict.fromkeys(seat.model for seat in self.seats if seat.kind == "model"))

    def seat(self, number: int) -> SeatSettings:
        return self.seats[number - 1]

    @property
    def seat_numbers(self) -> range:
        return range(1, len(self.seats) + 1)
