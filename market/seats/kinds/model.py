"""A seat taken by a language model."""

from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any, Self

from pydantic import Field, model_validator

from backends.model_spec import ModelSpec
from backends.protocol import ChatModel, Completion, Finish, Report, Request
from market.files import absolute
from market.games.base import Game, Replies
from market.games.moves import Outcome
from market.prompts.conversation import Conversation
from market.prompts.observation import Observation
from market.prompts.reader import read_said
from market.prompts.reply_json import Unreadable
from market.prompts.templates import Layout, Templates
from market.prompts.tool_calls import ToolRequest, read_call
from market.prompts.tool_turns import MAX_CALLS
from market.seats.base import Place, Question, Response, Seat
from market.seats.kinds.python import Seen
from market.seats.knowledge import ExtraInformation, OwnWords, ShortHistory, access_of
from market.seats.talking import NotesSettings
from market.seats.tools.setting import ToolSettings
from market.seats.tools.toolbox import Toolbox, ToolOutput, offered_tools
from market.text import storable

SETTINGS_WITHOUT_EFFECT = {
    "label",
    "stands_for",
    "timeout",
    "retries",
    "requests_per_minute",
    "service_tier",
    "api_key_env",
    "input_price",
    "output_price",
}
"""The settings that cannot change what a seat answers."""

# A probe finds its stored replies by a hash of `ModelSettings.treatment`. These two tables keep
# that hash as it was in run-file format 1, so they must never change.
FORMAT_1_TREATMENT = {
    "model",
    "temperature",
    "top_p",
    "top_k",
    "min_p",
    "reasoning",
    "thinking_budget",
    "max_tokens",
    "grammar",
    "low_memory",
    "json_schema",
    "base_url",
    "memory",
    "instruction",
}
FORMAT_1_RULE_DEFAULTS = {"noise": 0.0, "gain": 2.0}

BAD_ENDINGS: dict[Finish, tuple[Outcome, str]] = {
    "length": ("cut-off", "it was cut off at the length limit (keep it shorter)"),
    "refusal": ("refused", "it was a refusal"),
    "blocked": ("blocked", "it was blocked by a content filter"),
    "broken": ("unreadable", "it did not end normally"),
}
"""For each abnormal end of a reply, the attempt's outcome and what the model is told."""


@dataclass(frozen=True)
class ModelSeat:
    model: ChatModel
    conversation: Conversation
    toolbox: Toolbox
    replies: Replies

    async def respond(self, question: Question, report: Report) -> Response:
        messages = self.conversation.messages(question.seen, question.problem, question.tool_turns)
        voice = question.seen.inbox.voice
        shape = self.replies.shape(question.seen)
        tool_names = tuple(tool.name for tool in self.toolbox.offered)
        calls_left = MAX_CALLS - len(question.tool_turns)
        if tool_names and calls_left:
            shape = shape.model_copy(update={"tools": tool_names})
        request = Request(messages=messages, seed=question.seed, shape=shape)
        reply = with_storable_text(await self.model.complete(request, report))

        # A reply that did not end normally is never read, even if it holds a whole object.
        if reply.finish in BAD_ENDINGS:
            outcome, problem = BAD_ENDINGS[reply.finish]
            return Response(reply, outcome=outcome, problem=problem, messages=messages)
        try:
            if tool_names:
                list_key = shape.item_list.key if shape.item_list else ""
                call = read_call(reply.text, tool_names, calls_left, voice, list_key)
                if call:
                    return Response(reply, call=call, messages=messages)
            move, justification = self.replies.read(reply.text, question.seen)
        except Unreadable as error:
            return Response(reply, outcome="unreadable", problem=str(error), messages=messages)
        said = read_said(reply.text, voice)
        return Response.of(reply, move, justification, messages=messages, said=said)

    async def run_tool(self, request: ToolRequest, seen: Observation) -> ToolOutput:
        """Run one of the seat's tools. A user's function sees only what a Python seat would."""
        return await self.toolbox.run(request, Seen.of(seen))


def with_storable_text(reply: Completion) -> Completion:
    """Return a copy of the reply whose text and thinking can be written as UTF-8."""
    return reply.model_copy(
        update={"text": storable(reply.text), "thinking": storable(reply.thinking)}
    )


class ModelSettings(
    OwnWords, ShortHistory, ExtraInformation, ModelSpec, NotesSettings, ToolSettings
):
    """A model's sampling settings, from `ModelSpec`, and the settings that shape its prompts."""

    memory: int = Field(
        default=2,
        ge=0,
        le=1000,
        description=(
            "How many of its past periods' prompts and answers the model is shown. Its thinking is "
            "left out."
        ),
    )
    instruction: str = Field(
        default="",
        max_length=100_000,
        description="Text that is added to the model's system prompt, such as a persona.",
    )

    @model_validator(mode="after")
    def _require_both_prices(self) -> Self:
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("input_price and output_price go together. Give both, or neither.")
        return self

    @property
    def treatment(self) -> dict[str, Any]:
        """The settings that can change the seat's answers, with their values.

        The settings of format 1 are always included. A newer one is included only if it is not at
        its default, so that adding a setting does not change the hash of existing treatments.
        """
        treatment = self.model_dump(include=FORMAT_1_TREATMENT)
        dormant = dict(self.dormant)
        for key, default in FORMAT_1_RULE_DEFAULTS.items():
            treatment[key] = dormant.get(key, default)
        not_default = self.model_dump(
            exclude={*SETTINGS_WITHOUT_EFFECT, "dormant"}, exclude_defaults=True
        )
        return treatment | not_default

    @classmethod
    def resolve_files(cls, table: dict[str, Any], folder: Path) -> dict[str, Any]:
        """Make the path in `gguf:PATH` absolute."""
        scheme, _, location = str(table.get("model")).partition(":")
        if scheme.strip().lower() != "gguf" or not location:
            return table
        return table | {"model": f"gguf:{absolute(location.strip(), folder)}"}

    @staticmethod
    def short_name_of(model: str) -> str:
        """Drop the scheme, and a file's folder and suffix: `gguf:/models/a.gguf` gives `a`."""
        scheme, _, location = model.partition(":")
        if scheme in ("gguf", "hf"):
            return PurePath(location).stem
        return location or model

    def conversation(self, game: Game, templates: Templates, layout: Layout) -> Conversation:
        """Return the builder of this seat's prompts, given the market's templates and layout."""
        return game.conversation(
            templates.with_instructions(self.seat_instructions),
            self.seat_layout or layout,
            self.memory,
            self.instruction,
            offered_tools(self.tools),
            wording=self.wording,
            access=access_of(self),
        )

    def take(self, place: Place) -> Seat:
        assert place.model
        toolbox = Toolbox(self.tools, place.number, place.trusted)
        conversation = self.conversation(place.game, place.templates, place.layout)
        conversation = replace(conversation, tools=toolbox.offered)
        return ModelSeat(place.model, conversation, toolbox, place.game.replies)


SETTINGS = ModelSettings
