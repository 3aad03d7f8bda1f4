"""A seat taken by a language model."""

from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any, Self

from pydantic import Field, model_validator

from backends.protocol import ChatModel, Completion, Finish, ModelSpec, Report, Request
from market.files import absolute
from market.prompts.conversation import Conversation
from market.prompts.reader import Unreadable, read_reply, reply_shape
from market.prompts.templates import Layout, Templates
from market.seats.base import Outcome, Place, Question, Response, Seat, SeatSettings
from market.text import storable

HOUSEKEEPING = {
    "label",
    "stands_for",
    "timeout",
    "retries",
    "requests_per_minute",
    "api_key_env",
    "input_price",
    "output_price",
}
"""Settings that cannot change what a seat answers."""
FORMAT_1_TREATMENT = {
    *("model", "temperature", "top_p", "top_k", "min_p", "reasoning", "thinking_budget"),
    *("max_tokens", "grammar", "low_memory", "json_schema", "base_url", "memory", "instruction"),
}
FORMAT_1_RULE_SETTINGS = {"noise": 0.0, "gain": 2.0}
"""Journals are found by a hash of the treatment, so these two tables never change."""
BAD_ENDINGS: dict[Finish, tuple[Outcome, str]] = {
    "length": ("cut-off", "it was cut off at the length limit (keep it shorter)"),
    "refusal": ("refused", "it was a refusal"),
    "blocked": ("blocked", "it was blocked by a content filter"),
    "broken": ("unreadable", "it did not end normally"),
}


@dataclass(frozen=True)
class ModelSeat:
    model: ChatModel
    conversation: Conversation

    async def respond(self, question: Question, report: Report) -> Response:
        messages = self.conversation.messages(question.seen, question.problem)
        shape = reply_shape(question.seen.forecasts_due)
        reply = await self.model.complete(
            Request(messages=messages, seed=question.seed, shape=shape), report
        )
        reply = made_storable(reply)
        if reply.finish in BAD_ENDINGS:
            outcome, problem = BAD_ENDINGS[reply.finish]
            return Response(reply, outcome=outcome, problem=problem, messages=messages)
        try:
            forecasts, justification = read_reply(reply.text, shape.number_keys)
        except Unreadable as error:
            return Response(reply, outcome="unreadable", problem=str(error), messages=messages)
        return Response(reply, forecasts, justification, messages=messages)


def made_storable(reply: Completion) -> Completion:
    return reply.model_copy(
        update={"text": storable(reply.text), "thinking": storable(reply.thinking)}
    )


class ModelSettings(ModelSpec, SeatSettings):
    memory: int = Field(
        default=2,
        ge=0,
        le=1000,
        description="How many past periods' prompts and answers it sees, without thinking.",
    )
    instruction: str = Field(
        default="", max_length=100_000, description="Text added to its system prompt."
    )

    @model_validator(mode="after")
    def _both_prices(self) -> Self:
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("input_price and output_price go together. Give both, or neither.")
        return self

    @property
    def treatment(self) -> dict[str, Any]:
        """What can change the seat's answers.

        A setting added since format 1 counts only once it is used.
        """
        of_rules = {
            key: dict(self.dormant).get(key, value) for key, value in FORMAT_1_RULE_SETTINGS.items()
        }
        in_use = self.model_dump(exclude={*HOUSEKEEPING, "dormant"}, exclude_defaults=True)
        return self.model_dump(include=FORMAT_1_TREATMENT) | of_rules | in_use

    @classmethod
    def anchored(cls, table: dict[str, Any], folder: Path) -> dict[str, Any]:
        scheme, _, location = str(table.get("model")).partition(":")
        if scheme.strip().lower() != "gguf" or not location:
            return table
        return table | {"model": f"gguf:{absolute(location.strip(), folder)}"}

    @staticmethod
    def short_name_of(model: str) -> str:
        scheme, _, location = model.partition(":")
        return PurePath(location).stem if scheme in ("gguf", "hf") else location or model

    def conversation(self, templates: Templates, layout: Layout) -> Conversation:
        return Conversation(templates, layout, self.memory, self.instruction)

    def take(self, place: Place) -> Seat:
        assert place.model
        return ModelSeat(place.model, self.conversation(place.templates, place.layout))


SETTINGS = ModelSettings
