"""Seats that give back what a run file says was answered, so that the engine can ask them again.

A language model's seat is the real one around a model that repeats the recorded reply. So its
prompt is rendered, and its reply read, by the code that plays markets. A rule is simply asked,
and so is a stand-in whose file is in the package.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace

from backends.protocol import Completion, Identity, Report, Request, Tariff
from market.games.base import Replies
from market.prompts.reader import TEXT_KEY
from market.prompts.reply_json import Unreadable
from market.prompts.talk import MESSAGE_KEY, NOTES_KEY, Said, said_by
from market.prompts.tool_calls import ToolRequest
from market.record.entries import Attempt, Substitution, ToolCalled, ToolReturned
from market.record.state import RunState
from market.seats.base import Place, Question, Response, Seat, SeatSettings
from market.seats.kinds.human import HumanSettings
from market.seats.kinds.model import ModelSeat, ModelSettings
from market.seats.kinds.rule import RuleSettings
from market.seats.kinds.standin import StandInSettings
from market.seats.tools.names import CALCULATOR, functions_among
from market.seats.tools.toolbox import Toolbox, ToolOutput, offered_tools

SeatEntry = Attempt | ToolCalled | ToolReturned | Substitution
"""The entries that a seat's turn makes, apart from faults."""


class CannotFollow(Exception):
    """The entry cannot be what the seat gave. The message says why, and can follow a colon."""


def recorded_seat(state: RunState, entry: SeatEntry, stand_ins: Mapping[str, bytes]) -> Seat:
    """Return the seat of `entry`, ready to answer. `stand_ins` has files by their hashes."""
    settings = state.settings.seat(entry.seat)
    templates = state.header.templates
    if isinstance(settings, RuleSettings):
        return settings.take(
            Place(entry.seat, state.game, templates, state.settings.layout, None, None)
        )
    if isinstance(settings, StandInSettings) and settings.sha256 in stand_ins:
        return settings.take_from(stand_ins[settings.sha256], settings.short_name)
    if isinstance(settings, ModelSettings):
        toolbox = RecordedToolbox(settings.tools, state.sources, entry)
        conversation = settings.conversation(state.game, templates, state.settings.layout)
        conversation = replace(conversation, tools=toolbox.offered)
        return ModelSeat(RecordedModel(entry), conversation, toolbox, state.game.replies)
    return RecordedAnswer(settings, entry, state.game.replies)


def _reply_in(entry: SeatEntry) -> Completion:
    if isinstance(entry, Substitution):
        raise CannotFollow("an answer was put in for a seat that the market would have asked")
    if isinstance(entry, ToolReturned):
        raise CannotFollow("a tool's result follows no call")
    return entry.reply


class RecordedModel:
    """A `ChatModel` whose reply is the recorded one."""

    tariff = Tariff()

    def __init__(self, entry: SeatEntry) -> None:
        self._entry = entry
        self.identity: Identity = {}

    async def complete(self, request: Request, report: Report) -> Completion:
        return _reply_in(self._entry)


class RecordedToolbox(Toolbox):
    """Runs the calculator. For a user's function, which is never run, it gives the record."""

    def __init__(
        self, tools: tuple[str, ...], sources: Mapping[str, str], entry: SeatEntry
    ) -> None:
        super().__init__((), entry.seat, trusted=())
        for function in functions_among(tools):
            if function.sha256 not in sources:
                raise CannotFollow(f"the run has no copy of the tool {function.name}")
        try:
            self.offered = offered_tools(tools, sources)  # this parses the code, and runs none
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise CannotFollow("the run's copy of a tool is not Python code") from error
        self._entry = entry

    async def run(self, request: ToolRequest, seen: object) -> ToolOutput:
        if not isinstance(self._entry, ToolReturned):
            raise CannotFollow("the seat's call to a tool has no result")
        if request.tool == CALCULATOR:
            return await super().run(request, seen)
        return ToolOutput(self._entry.text, self._entry.failed)


@dataclass(frozen=True)
class RecordedAnswer:
    """A seat that cannot be asked again: a person, a user's function or a missing stand-in.

    Each of these stores its answer as JSON in the reply too, and that is read here.
    """

    settings: SeatSettings
    entry: SeatEntry
    replies: Replies

    async def respond(self, question: Question, report: Report) -> Response:
        entry = self.entry
        if isinstance(entry, Substitution) and isinstance(self.settings, HumanSettings):
            return Response(Completion(text="", model="human"), absent=True)
        # These seats are not billed, and only answer under their own name.
        reply = Completion(text=_reply_in(entry).text, model=self.settings.short_name)
        if not isinstance(entry, Attempt):
            raise CannotFollow("only a language model can call a tool")

        try:
            values = json.loads(reply.text)
            move = self.replies.read_back(values, question.seen)
        except Unreadable as error:
            raise CannotFollow(str(error)) from None
        except (ValueError, AttributeError, RecursionError):
            raise CannotFollow("the reply is not a JSON object") from None

        said = said_by(question.seen.inbox.voice, values.get(MESSAGE_KEY), values.get(NOTES_KEY))
        if entry.said:  # its remark is about text that was cut, and so is not in the reply
            said = (said or Said()).model_copy(update={"remark": entry.said.remark})
        far = entry.far and isinstance(self.settings, StandInSettings)
        return Response.of(reply, move, values.get(TEXT_KEY, ""), far=far, said=said)
