"""A seat taken by a language model."""

from dataclasses import dataclass

from backends.protocol import ChatModel, Completion, Finish, Report, Request
from market.prompts.conversation import Conversation
from market.prompts.reader import Unreadable, read_reply, reply_shape
from market.record.events import Outcome
from market.seats.base import Question, Response
from market.text import storable

BAD_ENDINGS: dict[Finish, tuple[Outcome, str]] = {
    "length": ("cut-off", "it was cut off at the length limit (keep it shorter)"),
    "refusal": ("refused", "it was a refusal"),
    "blocked": ("blocked", "it was blocked by a content filter"),
}


@dataclass(frozen=True)
class ModelSeat:
    model: ChatModel
    conversation: Conversation

    async def respond(self, question: Question, report: Report) -> Response:
        messages = self.conversation.messages(question.seen, question.problem)
        shape = reply_shape(question.seen.period)
        reply = await self.model.complete(Request(messages=messages, seed=question.seed, shape=shape), report)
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
    return reply.model_copy(update={"text": storable(reply.text), "thinking": storable(reply.thinking)})
